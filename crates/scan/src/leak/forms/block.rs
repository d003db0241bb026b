//! Private keys: base64 lines between an opening and a closing marker, in a key file or quoted in another file.

use fastrand::Rng;
use memchr::memmem;

use super::{Sample, ValueMatch};
use crate::leak::key_pattern::{Alphabet, KeyPattern};
use crate::leak::randomness;

/// An Ed25519 key has 64 digits in PKCS #8, and 48 in PuTTY's format.
const MIN_BODY_LENGTH: usize = 60;
const MIN_PUTTY_BODY_LENGTH: usize = 48;
/// Shorter runs are the words of a header or of the code around the lines, or the last few digits.
const MIN_LINE_LENGTH: usize = 24;
/// The maximum distance between two lines of a key, or between a marker and a line.
const MAX_GAP_BYTES: usize = 300;

#[derive(Clone, Copy, Debug)]
pub(in crate::leak) struct KeyBlock {
    pub opening: &'static str,
    pub closing: &'static str,
}

impl KeyBlock {
    pub fn match_at(&self, text: &str, offset: usize) -> Option<ValueMatch> {
        let start = offset + self.opening.len();
        let rest = &text.as_bytes()[start..];
        // Stop at the next opening marker, to stay linear on a file of only opening markers.
        let rest = &rest[..memmem::find(rest, self.opening.as_bytes()).unwrap_or(rest.len())];
        let length = memmem::find(rest, self.closing.as_bytes())?;
        let min_length = if self.opening.starts_with("BEGIN") { MIN_BODY_LENGTH } else { MIN_PUTTY_BODY_LENGTH };
        let body = read_body(&text[start..start + length], min_length)?;
        Some(ValueMatch {
            normalized: Some(body),
            ..ValueMatch::new(text[..offset].trim_end_matches('-').len()..start + length + 1)
        })
    }

    /// The negative control is a public key.
    pub fn generate_sample(&self, sample: Sample, rng: &mut Rng) -> String {
        let lines: Vec<String> = (0..6).map(|_| KeyPattern("{base64:64}").generate(rng)).collect();
        let (body, closing) = (lines.join("\n"), self.closing);
        let key = match self.opening.strip_prefix("BEGIN ") {
            Some(label) => format!("-----BEGIN {label}\n{body}\n{closing} {label}"),
            None => format!("{}6\n{body}\n{closing} {}", self.opening, KeyPattern("{hex:40}").generate(rng)),
        };
        match sample {
            Sample::Violation => key,
            Sample::NegativeControl => key.replace("PRIVATE", "PUBLIC").replace("Private", "Public"),
        }
    }
}

/// Returns the key's base64 digits without quotes, escapes and line endings, so that quoting does not affect them.
fn read_body(between: &str, min_length: usize) -> Option<String> {
    let bytes = between.as_bytes();
    let mut body = String::new();
    let (mut offset, mut last_line_end) = (0, 0);
    while offset < bytes.len() {
        let run_length = Alphabet::BASE64.count_leading(&bytes[offset..]);
        let skips_escape = run_length > 0 && bytes[offset] != b'/' && offset > 0 && bytes[offset - 1] == b'\\';
        if run_length >= MIN_LINE_LENGTH {
            body.push_str(&between[offset + usize::from(skips_escape)..offset + run_length]);
            last_line_end = offset + run_length;
        }
        offset += run_length.max(1);
        if offset - last_line_end > MAX_GAP_BYTES || bytes[offset..].starts_with(b"...") {
            return None;
        }
    }
    let distinct_count = randomness::count_distinct_bytes(body.as_bytes());
    (body.len() >= min_length && distinct_count > min_length * 2 / 5 && !body.contains("EXAMPLE")).then_some(body)
}
