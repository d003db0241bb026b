//! Finds credentials under one layer of base64.

use std::ops::Range;

use base64::Engine;

use super::credentials;
use super::key_pattern::Alphabet;
use super::lenient_base64::{LENIENT_DECODER, to_standard_digit};
use super::report::Candidate;

const BASE64_DIGITS: Alphabet = Alphabet::EITHER_BASE64;
/// The shortest key in the table, plain and encoded.
const MIN_DECODED_LENGTH: usize = 20;
const MIN_ENCODED_LENGTH: usize = 27;
/// Encoders wrap at 60 columns or more.
const MIN_WRAPPED_LINE_LENGTH: usize = 60;

pub(super) fn find_encoded_credentials(text: &str, candidates: &mut Vec<Candidate>) {
    let (mut block, mut decoded) = (Base64Block::default(), Vec::new());
    let mut position = 0;
    while let Some(start) = find_next_run(text.as_bytes(), position) {
        position = block.read_at(text.as_bytes(), start);
        if !block.may_encode_text() {
            continue;
        }
        // Try each alignment: the preceding text, such as a URL path, may consist of base64 digits too.
        for alignment in 0..4 {
            let digits = &block.digits[alignment..];
            decoded.clear();
            let decodable_length = digits.len() - usize::from(digits.len() % 4 == 1);
            if LENIENT_DECODER.decode_vec(&digits[..decodable_length], &mut decoded).is_err() {
                continue;
            }
            for (offset, plain) in find_text_runs(&decoded) {
                credentials::find_candidates(b"", plain, &mut |inner| {
                    let digit = |byte: usize| alignment + (offset + byte) * 4 / 3;
                    let range = block.to_text_range(digit(inner.range.start)..digit(inner.range.end));
                    let normalized = Some(inner.secret(plain).to_owned());
                    candidates.push(Candidate { range, normalized, is_encoded: true, ..inner });
                });
            }
        }
    }
}

/// Returns the start of the next run of `MIN_ENCODED_LENGTH` digits. Searching each window backwards skips most text.
fn find_next_run(text: &[u8], mut position: usize) -> Option<usize> {
    while let Some(last_gap) =
        text.get(position..position + MIN_ENCODED_LENGTH)?.iter().rposition(|&byte| !BASE64_DIGITS.contains(byte))
    {
        position += last_gap + 1;
    }
    Some(position)
}

fn find_text_runs(bytes: &[u8]) -> impl Iterator<Item = (usize, &str)> {
    let is_text = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n' | b'\r' | b'\t');
    let mut position = 0;
    std::iter::from_fn(move || {
        while let Some(last_gap) =
            bytes.get(position..position + MIN_DECODED_LENGTH)?.iter().rposition(|byte| !is_text(byte))
        {
            position += last_gap + 1;
        }
        let start = position;
        position += bytes[position..].iter().take_while(|byte| is_text(byte)).count();
        Some((start, str::from_utf8(&bytes[start..position]).ok()?))
    })
}

/// A base64 value with its line wrapping removed.
#[derive(Default)]
struct Base64Block {
    digits: Vec<u8>,
    /// Where each line starts, in `digits` and in the text.
    lines: Vec<(usize, usize)>,
}

impl Base64Block {
    /// Reads the block that starts at `position`, and returns its end offset.
    fn read_at(&mut self, text: &[u8], mut position: usize) -> usize {
        self.digits.clear();
        self.lines.clear();
        loop {
            let length = BASE64_DIGITS.count_leading(&text[position..]);
            self.lines.push((self.digits.len(), position));
            self.digits.extend(text[position..position + length].iter().copied().map(to_standard_digit));
            position += length;
            let Some(gap) = match_line_break(&text[position..]).filter(|_| length >= MIN_WRAPPED_LINE_LENGTH) else {
                return position;
            };
            position += gap;
        }
    }

    /// Encoded text has many letters of both cases. Most long identifiers, paths and hashes do not.
    fn may_encode_text(&self) -> bool {
        let uppercase_count = self.digits.iter().filter(|digit| digit.is_ascii_uppercase()).count();
        let lowercase_count = self.digits.iter().filter(|digit| digit.is_ascii_lowercase()).count();
        (uppercase_count * 5 > self.digits.len() && lowercase_count > 1)
            || (uppercase_count > 20 && lowercase_count > 20)
    }

    fn to_text_range(&self, digits: Range<usize>) -> Range<usize> {
        let locate = |digit: usize| {
            let (line_digit, line_offset) = self.lines[self.lines.partition_point(|line| line.0 <= digit) - 1];
            line_offset + digit - line_digit
        };
        locate(digits.start)..locate(digits.end - 1) + 1
    }
}

/// The length of a leading line break, real or escaped, and of the indentation after it.
fn match_line_break(bytes: &[u8]) -> Option<usize> {
    let ending = ["\n", "\r\n", "\\n", "\\r\\n"].into_iter().find(|ending| bytes.starts_with(ending.as_bytes()))?;
    Some(ending.len() + bytes[ending.len()..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count())
}
