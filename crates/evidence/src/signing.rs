//! Signs records with an HMAC that binds them to a name, a clone and a user.

use std::path::{Path, PathBuf};

use gatepost_core::{Context, Error, Result, files, paths, record, text};
use hmac_sha256::HMAC;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

const KEY_LENGTH: usize = 32;

/// A key derived from the user's secret and the clone's path.
pub(crate) struct SigningKey([u8; 32]);

#[derive(Serialize, Deserialize)]
struct SignedRecord {
    seal: String,
    body: Box<RawValue>,
}

pub(crate) enum ReadResult<T> {
    Absent,
    InvalidSignature,
    Valid(T),
}

/// Depends only on `home`, because a hook may run with fewer environment variables than a terminal.
pub(crate) fn get_key_path(home: &Path) -> PathBuf {
    home.join(".local/state/gatepost/seal.key")
}

impl SigningKey {
    pub fn load(home: &Path, clone: &Path) -> Result<Option<Self>> {
        let file = get_key_path(home);
        match files::read_file(&file)? {
            None => Ok(None),
            Some(secret) if secret.len() == KEY_LENGTH => Ok(Some(Self(HMAC::mac(paths::to_bytes(clone), secret)))),
            Some(_) => Err(Error::corrupt_record(format!("the key {} is corrupt", text::format_path(&file)))
                .hint("remove it, and run the checks again")),
        }
    }

    pub fn load_or_create(home: &Path, clone: &Path) -> Result<Self> {
        if let Some(key) = Self::load(home, clone)? {
            return Ok(key);
        }
        let file = get_key_path(home);
        let _lock = files::Lock::acquire(&file.with_extension("lock"), std::time::Duration::from_secs(10))?;
        if files::get_metadata(&file)?.is_none() {
            let mut secret = [0; KEY_LENGTH];
            getrandom::fill(&mut secret)
                .map_err(|error| Error::io(format!("cannot generate a signing key: {error}")))?;
            // Some users track their home directory in git.
            files::replace_file(&file.with_file_name(".gitignore"), b"*\n")?;
            files::replace_private(&file, &secret)?;
        }
        Self::load(home, clone)?.ok_or_else(|| {
            Error::io(format!("the key {} was deleted while it was being created", text::format_path(&file)))
        })
    }

    fn sign(&self, name: &str, body: &str) -> String {
        text::encode_hex(&HMAC::mac([name, "\0", body].concat(), self.0))
    }

    /// File names depend on the key, so users who share a clone do not overwrite each other's records.
    pub fn record_path(&self, directory: &Path, name: &str) -> PathBuf {
        directory.join(text::compute_short_hash(self.sign(name, "")) + ".json")
    }

    pub fn write_record(&self, directory: &Path, name: &str, body: &impl Serialize) -> Result<()> {
        let body = serde_json::value::to_raw_value(body).context(|| "cannot encode a record")?;
        record::store_record(
            &self.record_path(directory, name),
            &SignedRecord { seal: self.sign(name, body.get()), body },
        )
    }

    pub fn read_record<T: DeserializeOwned>(&self, directory: &Path, name: &str) -> Result<ReadResult<T>> {
        let file = self.record_path(directory, name);
        Ok(match record::load_ignoring_corruption::<SignedRecord>(&file)? {
            Some(SignedRecord { seal: signature, body }) if signature == self.sign(name, body.get()) => {
                ReadResult::Valid(record::parse_json(body.get().as_bytes())?)
            }
            None if !file.exists() => ReadResult::Absent,
            _ => ReadResult::InvalidSignature,
        })
    }
}
