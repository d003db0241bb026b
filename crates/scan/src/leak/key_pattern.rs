//! The pattern syntax of the rule table, used both to match keys and to generate them.
//!
//! `{hex:32}` is 32 characters of an alphabet, `{digit:8-10}` is 8 to 10, `{uuid}` is a UUID, and anything else is
//! a literal. Runs are greedy and do not backtrack.

use fastrand::Rng;

use super::randomness;

const UUID: &str = "{anyhex:8}-{anyhex:4}-{anyhex:4}-{anyhex:4}-{anyhex:12}";

/// A set of ASCII characters.
#[derive(Clone, Copy)]
pub(super) struct Alphabet(&'static [bool; 256]);

/// `ranges` is a list of byte pairs: the first and the last member of each range.
const fn build_membership_table(ranges: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    let mut index = 0;
    while index < ranges.len() {
        let mut byte = ranges[index];
        while byte <= ranges[index + 1] {
            table[byte as usize] = true;
            byte += 1;
        }
        index += 2;
    }
    table
}

impl Alphabet {
    pub const BASE64: Self = Self(&build_membership_table(b"09AZaz++//"));
    pub const BASE64_URL: Self = Self(&build_membership_table(b"09AZaz--__"));
    pub const EITHER_BASE64: Self = Self(&build_membership_table(b"09AZaz++//--__"));

    fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "digit" => Self(&const { build_membership_table(b"09") }),
            "hex" => Self(&const { build_membership_table(b"09af") }),
            "HEX" => Self(&const { build_membership_table(b"09AF") }),
            "letter" => Self(&const { build_membership_table(b"AZaz") }),
            "lower" => Self(&const { build_membership_table(b"09az") }),
            "UPPER" => Self(&const { build_membership_table(b"09AZ") }),
            "BASE32" => Self(&const { build_membership_table(b"27AZ") }),
            "alnum" => Self(&const { build_membership_table(b"09AZaz") }),
            "dotted" => Self(&const { build_membership_table(b"09AZaz-.__~~") }),
            "dashed" => Self(&const { build_membership_table(b"09af--") }),
            "padded" => Self(&const { build_membership_table(b"09AZaz++//==") }),
            "mixed" => Self(&const { build_membership_table(b"09AZaz++//--__==") }),
            "escaped" => Self(&const { build_membership_table(b"09AZaz++//==%%") }),
            "bar" => Self(&const { build_membership_table(b"||") }),
            "anyhex" => Self(&const { build_membership_table(b"09AFaf") }),
            "url" => Self::BASE64_URL,
            "base64" => Self::BASE64,
            _ => return None,
        })
    }

    pub fn contains(self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }

    /// Returns the number of leading `bytes` that are in the alphabet.
    pub fn count_leading(self, bytes: &[u8]) -> usize {
        bytes.iter().take_while(|&&byte| self.contains(byte)).count()
    }
}

enum Part {
    Literal(&'static str),
    Run { alphabet: Alphabet, min: usize, max: usize },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct KeyPattern(pub &'static str);

impl KeyPattern {
    /// A malformed run parses as a literal, which is not random, so the row's rule test fails.
    fn parse_parts(self) -> impl Iterator<Item = Part> {
        let split_pieces = |pattern: &'static str| pattern.split(['{', '}']).filter(|piece| !piece.is_empty());
        let pieces =
            split_pieces(self.0).flat_map(move |piece| split_pieces(if piece == "uuid" { UUID } else { piece }));
        pieces.map(|piece| parse_run(piece).unwrap_or(Part::Literal(piece)))
    }

    /// The length of the match at the start of `bytes`, if it does not end in the middle of a longer value.
    pub fn match_start(self, bytes: &[u8]) -> Option<usize> {
        let (mut offset, mut is_truncated) = (0, false);
        for part in self.parse_parts() {
            match part {
                Part::Literal(literal) => {
                    offset += bytes[offset..].starts_with(literal.as_bytes()).then_some(literal.len())?;
                    is_truncated = false;
                }
                Part::Run { alphabet, min, max } => {
                    let length = alphabet.count_leading(&bytes[offset..bytes.len().min(offset + max)]);
                    offset += (length >= min).then_some(length)?;
                    is_truncated = bytes.get(offset).is_some_and(|&next| alphabet.contains(next));
                }
            }
        }
        (!is_truncated && !bytes.get(offset).is_some_and(u8::is_ascii_alphanumeric)).then_some(offset)
    }

    /// The length of the match at the end of `bytes`. The pattern must be empty or a single run.
    pub fn match_end(self, bytes: &[u8]) -> Option<usize> {
        let Some(Part::Run { alphabet, min, max }) = self.parse_parts().next() else { return Some(0) };
        let length = bytes.iter().rev().take(max).take_while(|&&byte| alphabet.contains(byte)).count();
        (length >= min).then_some(length)
    }

    /// Generates a random value that matches the pattern.
    pub fn generate(self, rng: &mut Rng) -> String {
        let mut value = String::new();
        for part in self.parse_parts() {
            match part {
                Part::Literal(literal) => value.push_str(literal),
                Part::Run { alphabet, min, max } => {
                    let length = rng.usize(min..=max.min(min + 40));
                    let bytes = std::iter::repeat_with(|| rng.u8(..128)).filter(|&byte| alphabet.contains(byte));
                    value.extend(bytes.take(length).map(char::from));
                }
            }
        }
        value
    }

    /// Generates a matching value that contains a digit and passes `is_random`.
    pub fn generate_realistic(self, rng: &mut Rng) -> String {
        if self.parse_parts().next().is_none() {
            return String::new();
        }
        let mut attempts = std::iter::repeat_with(|| self.generate(rng)).take(100);
        attempts
            .find(|value| {
                value.contains(|c: char| c.is_ascii_digit())
                    && randomness::is_random(value)
                    && !randomness::is_identifier(value)
            })
            .unwrap_or_default()
    }
}

fn parse_run(piece: &str) -> Option<Part> {
    let (name, lengths) = piece.split_once(':')?;
    let (min, max) = lengths.split_once('-').unwrap_or((lengths, lengths));
    Some(Part::Run { alphabet: Alphabet::from_name(name)?, min: min.parse().ok()?, max: max.parse().ok()? })
}
