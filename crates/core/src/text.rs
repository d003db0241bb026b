//! Makes untrusted text safe to print: escaped to ASCII, truncated, or quoted for a shell.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use bstr::ByteSlice;
use sha2::Digest;

pub use crate::escape::{escape_and_truncate, escape_to_ascii};

const MAX_QUOTED_NAME_CHARS: usize = 80;

/// Wraps an untrusted name in double quotes, escaping any quotes inside it.
pub fn quote_name(bytes: impl AsRef<[u8]>) -> String {
    let prefix = bytes.as_ref().iter().copied().take(MAX_QUOTED_NAME_CHARS + 4).collect::<Vec<_>>();
    format!("\"{}\"", escape_and_truncate(prefix.replace("\\", "\\\\").replace("\"", "\\\""), MAX_QUOTED_NAME_CHARS))
}

/// Converts `path` to the separator that git and its shell use.
pub fn to_forward_slashes(path: &[u8]) -> Cow<'_, [u8]> {
    if cfg!(windows) { Cow::Owned(path.replace("\\", "/")) } else { Cow::Borrowed(path) }
}

/// Formats a file system `path` for a message.
pub fn format_path(path: &Path) -> String {
    escape_and_truncate(to_forward_slashes(path.as_os_str().as_encoded_bytes()), 400)
}

/// One word of a POSIX shell command, in ASCII, that expands to exactly `bytes`.
pub fn quote_shell_word(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let is_shell_safe = |byte: &u8| byte.is_ascii_alphanumeric() || b"_./:@+-".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(is_shell_safe) {
        return bytes.to_str_lossy().into_owned();
    }
    if bytes.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        return format!("'{}'", bytes.to_str_lossy().replace('\'', r"'\''"));
    }
    let mut format = String::new();
    for &byte in bytes {
        if is_shell_safe(&byte) && byte != b'-' {
            format.push(char::from(byte));
        } else {
            let _ = write!(format, "\\{byte:03o}");
        }
    }
    format!("\"$(printf '{format}')\"")
}

/// [`quote_shell_word`] for a file system path.
pub fn quote_shell_path(path: &Path) -> String {
    quote_shell_word(to_forward_slashes(path.as_os_str().as_encoded_bytes()))
}

/// "1 file", "2 files".
pub fn format_count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and 3 more".
pub fn format_truncated_list(items: &[impl ToString], max_items: usize) -> String {
    let listed = items.iter().take(max_items).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if items.len() > max_items { format!("{listed} and {} more", items.len() - max_items) } else { listed }
}

/// Decodes a settings file as UTF-8, or in the encoding that its byte order mark indicates.
pub fn decode_text(bytes: &[u8]) -> crate::Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (_, encoding, true) => {
            Err(crate::Error::invalid_input(format!("the text is not valid {}", encoding.name()))
                .hint("save it as UTF-8"))
        }
    }
}

/// The SHA-256 of `bytes`, in hex.
pub fn compute_sha256(bytes: impl AsRef<[u8]>) -> String {
    encode_hex(&sha2::Sha256::digest(bytes))
}

pub fn encode_hex(bytes: &[u8]) -> String {
    let mut hex = String::with_capacity(bytes.len() * 2);
    for byte in bytes {
        let _ = write!(hex, "{byte:02x}");
    }
    hex
}

/// Returns the first 24 hex digits of the SHA-256 of `bytes`, for use as a file name.
pub fn compute_short_hash(bytes: impl AsRef<[u8]>) -> String {
    let prefix = sha2::Sha256::digest(bytes).iter().take(12).fold(0, |prefix, &byte| (prefix << 8) | u128::from(byte));
    format!("{prefix:024x}")
}
