//! The binaries that hooks run, and the build that they are copied from.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use gatepost_core::{Context, Error, Result, files, paths, text};
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

const BLAKE3_PREFIX: &str = "blake3:";
const CHUNK_BYTES: usize = 64 << 10;

/// The hash of a binary for a receipt. SHA-256 would take a second on a processor without instructions for it.
pub fn hash_binary(content: &[u8]) -> String {
    format!("{BLAKE3_PREFIX}{}", blake3::hash(content))
}

/// Whether `content` has this hash from a receipt. A hash without a prefix is SHA-256.
pub fn matches_hash(content: &[u8], hash: &str) -> bool {
    hash == if hash.starts_with(BLAKE3_PREFIX) { hash_binary(content) } else { text::compute_sha256(content) }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
pub enum Binary {
    #[serde(rename = "gatepost-pre-commit")]
    #[strum(serialize = "gatepost-pre-commit")]
    Commit,
    #[serde(rename = "gatepost-push-guard")]
    #[strum(serialize = "gatepost-push-guard")]
    Push,
    #[serde(rename = "gatepost-collision-gate")]
    #[strum(serialize = "gatepost-collision-gate")]
    Agent,
}

impl Binary {
    pub fn file_name(self) -> String {
        format!("{self}{}", std::env::consts::EXE_SUFFIX)
    }

    /// The path of the installed copy in the clone that has `state`.
    pub fn installed_path(self, state: &StateDirectory) -> PathBuf {
        self.get_path(&crate::layout::find_program_directory(state))
    }

    pub fn get_path(self, program_directory: &Path) -> PathBuf {
        program_directory.join("bin").join(self.file_name())
    }

    fn find_in_build(self) -> Result<PathBuf> {
        let current_executable = std::env::current_exe().context(|| "cannot find the running program")?;
        Ok(paths::resolve_path(&current_executable).with_file_name(self.file_name()))
    }

    /// Whether the file at `path` equals this build's binary and has `hash`. It reads in chunks, which takes a third of
    /// the time that allocating both files does. `false` after any error.
    pub fn is_current_copy(self, path: &Path, hash: &str) -> bool {
        let compare = || {
            let (mut copy, mut original) = (File::open(path).ok()?, File::open(self.find_in_build().ok()?).ok()?);
            let ([mut chunk, mut expected], mut hasher) = ([0; 2].map(|_| vec![0; CHUNK_BYTES]), blake3::Hasher::new());
            while let length @ 1.. = copy.read(&mut chunk).ok()? {
                original.read_exact(&mut expected[..length]).ok().filter(|()| chunk[..length] == expected[..length])?;
                hasher.update(&chunk[..length]);
            }
            Some(original.read(&mut expected).ok()? == 0 && hash == format!("{BLAKE3_PREFIX}{}", hasher.finalize()))
        };
        compare() == Some(true)
    }

    /// Reads this binary from the directory of the running executable.
    pub fn read_from_build(self) -> Result<Vec<u8>> {
        let path = self.find_in_build()?;
        files::read_file(&path)?.ok_or_else(|| {
            Error::new(format!("{} is missing", text::format_path(&path)))
                .hint("keep all of gatepost's binaries in one directory")
        })
    }
}
