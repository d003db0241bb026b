//! A file, decoded once for all scans.

use std::borrow::Cow;
use std::sync::OnceLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The number of bytes that git reads to classify a file as binary.
const HEAD_BYTES: usize = 8000;

/// The content of a file as text: UTF-8, unless a byte order mark declares UTF-16. The mark is not part of the text,
/// and each invalid sequence becomes U+FFFD.
#[derive(Debug)]
pub struct Text<'a> {
    bytes: &'a [u8],
    /// Lazy, so that a scan which skips binary files does not decode them.
    decoded: OnceLock<Decoded<'a>>,
}

#[derive(Debug)]
struct Decoded<'a> {
    text: Cow<'a, str>,
    /// `text` with LF line endings, if it has CR line endings.
    normalized: Option<String>,
    encoding: &'static Encoding,
    has_errors: bool,
}

/// Splits `text` before its final LF or CRLF, which tools add to a file whatever its other line endings are.
fn split_final_newline(text: &str) -> (&str, &str) {
    text.split_at(text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n')).unwrap_or(text).len())
}

/// Replaces each CR with LF if `text` has CR line endings: it has a CR, and no LF before its end.
fn normalize_line_endings(text: &str) -> Option<String> {
    let (body, final_newline) = split_final_newline(text);
    let has_byte = |byte| memchr::memchr(byte, body.as_bytes()).is_some();
    (!has_byte(b'\n') && has_byte(b'\r')).then(|| body.replace('\r', "\n") + final_newline)
}

impl<'a> Text<'a> {
    pub fn decode(bytes: &'a [u8]) -> Text<'a> {
        Text { bytes, decoded: OnceLock::new() }
    }

    fn get_decoded(&self) -> &Decoded<'a> {
        self.decoded.get_or_init(|| {
            let (text, encoding, has_errors) = UTF_8.decode(self.bytes);
            Decoded { normalized: normalize_line_endings(&text), text, encoding, has_errors }
        })
    }

    /// The text that the rules scan, whose lines end at LF or CRLF. Its offsets are those of [`Self::as_verbatim_str`].
    pub fn as_str(&self) -> &str {
        self.get_decoded().normalized.as_deref().unwrap_or_else(|| self.as_verbatim_str())
    }

    /// The text with its own line endings, even if they are CR.
    pub fn as_verbatim_str(&self) -> &str {
        &self.get_decoded().text
    }

    /// The original bytes, including the byte order mark.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Whether every byte was decoded, so that encoding the text reproduces the file.
    pub fn is_lossless(&self) -> bool {
        !self.get_decoded().has_errors
    }

    pub fn is_utf16(&self) -> bool {
        self.get_decoded().encoding != UTF_8
    }

    /// The byte order mark; empty if the file has none.
    pub fn bom(&self) -> &'a [u8] {
        &self.bytes[..Encoding::for_bom(self.bytes).map_or(0, |(_, length)| length)]
    }

    /// Whether this is an image, an archive, an object file or similar. Text with a stray NUL is not binary.
    pub fn is_binary(&self) -> bool {
        // These formats can start with pages of ASCII.
        if self.bytes.starts_with(b"%PDF-") || self.bytes.starts_with(b"!<arch>\n") {
            return true;
        }
        let head = Text::decode(&self.bytes[..self.bytes.len().min(HEAD_BYTES)]);
        (memchr::memchr(0, head.bytes).is_some() && head.as_str().contains('\0') && head.has_binary_controls())
            || (!self.is_lossless() && self.has_binary_controls())
    }

    /// Like [`Self::is_binary`], but UTF-16 without a byte order mark counts as text.
    pub fn is_binary_ignoring_nul(&self) -> bool {
        let head = self.bytes.iter().copied().take(HEAD_BYTES).filter(|&byte| byte != 0);
        self.is_binary() && Text::decode(&head.collect::<Vec<_>>()).is_binary()
    }

    /// A tenth of compressed data is control characters that text does not use. Compiled files can have fewer.
    fn has_binary_controls(&self) -> bool {
        let text = self.as_str();
        let count = text.bytes().filter(|byte| matches!(byte, 0..=0x06 | 0x0E..=0x1A | 0x1C..=0x1F)).count();
        (count > 2 && count * 32 > self.bytes.len())
            || (count > 16 && self.bytes.len() <= HEAD_BYTES && !self.is_lossless())
    }

    /// Encodes `text` in this file's encoding, without a byte order mark. Restores CR line endings.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let text = match &self.get_decoded().normalized {
            Some(_) => {
                let has_final_newline = self.as_verbatim_str().ends_with('\n');
                let (body, final_newline) = if has_final_newline { split_final_newline(text) } else { (text, "") };
                &(body.replace('\n', "\r") + final_newline)
            }
            None => text,
        };
        match self.get_decoded().encoding {
            encoding if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            encoding if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into(),
        }
    }
}
