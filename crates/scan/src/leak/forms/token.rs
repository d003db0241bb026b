//! Keys with a fixed, issuer-specific prefix.

use std::ops::Range;

use fastrand::Rng;

use super::is_boundary;
use super::{Sample, ValueMatch, choose};
use crate::leak::checksum::Checksum;
use crate::leak::key_pattern::{Alphabet, KeyPattern};
use crate::leak::randomness;

/// The maximum distance between a key and one of its `public_markers`.
const CONTEXT_BYTES: usize = 200;
/// The number of base64 digits next to a match that make it part of a block.
const MIN_BLOCK_LENGTH: usize = 40;

#[derive(Clone, Copy, Debug)]
pub(in crate::leak) struct Token {
    /// The pattern before the prefix, for keys whose fixed literal is in the middle.
    pub head: KeyPattern,
    pub prefixes: &'static str,
    pub body: KeyPattern,
    pub checksum: Option<Checksum>,
    /// Strings, separated by `|`, that indicate a public key when they occur near it.
    pub public_markers: &'static str,
}

impl Token {
    pub fn match_at(&self, text: &str, offset: usize, prefix: &'static str) -> Option<ValueMatch> {
        let bytes = text.as_bytes();
        let start = if self.head.0.is_empty() { offset } else { offset - self.head.match_end(&bytes[..offset])? };
        // Telegram's URLs join the token to this word.
        if !is_boundary(&bytes[..start]) && !bytes[..start].ends_with(b"/bot") {
            return None;
        }
        let body_start = offset + prefix.len();
        let end =
            body_start + self.body.0.split('|').find_map(|body| KeyPattern(body).match_start(&bytes[body_start..]))?;
        let body = &text[body_start..end];
        let is_valid = match self.checksum {
            Some(checksum) => checksum.apply_check_digits(prefix, body) == body && !randomness::is_dummy(body),
            // Next to a long head, the body is metadata and check digits.
            None if offset - start > body.len() => randomness::is_random(&text[start..offset]),
            None => randomness::is_random(body),
        };
        let context = &text[text.floor_char_boundary(start.saturating_sub(CONTEXT_BYTES))
            ..text.floor_char_boundary(end + CONTEXT_BYTES)];
        (is_valid && !self.public_markers.split_terminator('|').any(|marker| context.contains(marker))).then(|| {
            ValueMatch { public_prefix: if start == offset { prefix } else { "" }, ..ValueMatch::new(start..end) }
        })
    }

    /// The negative control has an invalid check digit or, without a checksum, a body masked with `X`.
    pub fn generate_sample(&self, sample: Sample, rng: &mut Rng) -> String {
        let (mut head, prefix) = (self.head.generate_realistic(rng), choose(self.prefixes, rng));
        let mut body = KeyPattern(choose(self.body.0, rng)).generate_realistic(rng);
        if let Some(checksum) = self.checksum {
            body = checksum.apply_check_digits(prefix, &body);
            while randomness::is_dummy(&body) {
                body = checksum.apply_check_digits(prefix, &self.body.generate_realistic(rng));
            }
        }
        if sample == Sample::NegativeControl && self.checksum.is_some() {
            let invalid_digit = if body.pop() == Some('0') { '2' } else { '0' };
            body.push(invalid_digit);
        } else if sample == Sample::NegativeControl {
            [head, body] = [head, body].map(|part| part.replace(|c: char| c.is_ascii_alphanumeric(), "X"));
        }
        format!("client = connect(\"{head}{prefix}{body}\")")
    }
}

/// Whether the match at `range` is an identifier, or part of a base64 block, that contains `literal` by chance.
pub(in crate::leak) fn is_coincidence(text: &str, range: &Range<usize>, literal: &str) -> bool {
    let is_in_block = |neighbours: &mut dyn Iterator<Item = u8>| {
        let digits = neighbours.filter(|byte| !b"\r\n".contains(byte)).take(MIN_BLOCK_LENGTH);
        digits.take_while(|&byte| Alphabet::EITHER_BASE64.contains(byte)).count() == MIN_BLOCK_LENGTH
    };
    let value = &text[range.clone()];
    randomness::is_identifier(value.strip_prefix(literal).unwrap_or(value))
        || (literal.bytes().all(|byte| Alphabet::BASE64.contains(byte))
            && (is_in_block(&mut text[..range.start].bytes().rev()) || is_in_block(&mut text[range.end..].bytes())))
}
