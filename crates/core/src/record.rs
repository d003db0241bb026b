//! State files: JSON objects that carry a format version and are replaced by rename.

use std::path::Path;

use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Context, Error, ErrorKind, Result, files, text};

/// The format version that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;
/// Large enough for a snapshot manifest of several hundred thousand files.
const MAX_RECORD_MIB: u64 = 128;
/// A file of appended records starts over at this size.
const MAX_APPENDED_BYTES: u64 = 32 << 10;

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    body: &'a T,
}

/// Encodes `body` as one line of JSON.
pub fn encode_record<T: Serialize>(body: &T) -> Result<Vec<u8>> {
    let mut line =
        serde_json::to_vec(&Versioned { version: FORMAT_VERSION, body }).context(|| "cannot encode a record")?;
    line.push(b'\n');
    Ok(line)
}

/// Whether `bytes` have a newer format version than this build's. Such a record is never overwritten.
pub fn has_newer_version(bytes: &[u8]) -> bool {
    parse_json::<Header>(bytes).is_ok_and(|header| header.version > FORMAT_VERSION)
}

/// Parses any program's JSON record without a version check.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // `from_slice` would link a second copy of the JSON parser.
    let text = str::from_utf8(bytes).context(|| "the record is corrupt");
    text.and_then(|text| serde_json::from_str(text).context(|| "the record is corrupt"))
        .map_err(|error| error.with_kind(ErrorKind::CorruptRecord))
}

pub fn decode_record<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // `encode_record` writes the version first, so most records need to be parsed only once.
    let is_current = bytes.starts_with(format!(r#"{{"version":{FORMAT_VERSION},"#).as_bytes());
    let version = if is_current { FORMAT_VERSION } else { parse_json::<Header>(bytes)?.version };
    if version > FORMAT_VERSION {
        return Err(Error::newer_version(format!(
            "the record has format version {version}, and this build reads up to {FORMAT_VERSION}"
        ))
        .hint("upgrade gatepost"));
    }
    parse_json(bytes)
}

pub fn load_record<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    files::read_with_size_limit(path, MAX_RECORD_MIB)?
        .map(|bytes| decode_record(&bytes).map_err(|error| error.with_context(text::format_path(path))))
        .transpose()
}

/// Like [`load_record`], for a caller that will overwrite the record: a corrupt record yields `None`.
pub fn load_ignoring_corruption<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = files::read_with_size_limit(path, MAX_RECORD_MIB)? else { return Ok(None) };
    decode_ignoring_corruption(path, &bytes)
}

fn decode_ignoring_corruption<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<Option<T>> {
    match decode_record(bytes) {
        Err(error) if error.kind() == ErrorKind::NewerVersion => Err(error.with_context(text::format_path(path))),
        decoded => Ok(decoded.ok()),
    }
}

pub fn store_record<T: Serialize>(path: &Path, body: &T) -> Result<()> {
    files::replace_file(path, &encode_record(body)?)
}

/// Like [`store_record`] for a record that changes at every call, because a rename over an existing file takes ten
/// times as long as an append. The caller holds a lock. Read the file with [`load_last_appended`].
pub fn append_record<T: Serialize>(path: &Path, body: &T) -> Result<()> {
    let line = encode_record(body)?;
    if files::get_metadata(path)?.is_some_and(|metadata| metadata.len() + line.len() as u64 <= MAX_APPENDED_BYTES) {
        // The newline ends any line that a full disk or a power loss cut short.
        files::append_to_file(path, &[b"\n", &line[..]].concat())
    } else {
        files::replace_file(path, &line)
    }
}

/// Returns the last intact record that [`append_record`] wrote.
pub fn load_last_appended<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = files::read_with_size_limit(path, MAX_RECORD_MIB)?.unwrap_or_default();
    bytes.rsplit_str("\n").find_map(|line| decode_ignoring_corruption(path, line).transpose()).transpose()
}
