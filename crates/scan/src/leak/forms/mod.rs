//! The syntactic forms of credentials. Each module matches one, and generates its violation and negative control.

pub(super) mod assignment;
pub(super) mod block;
pub(super) mod header;
pub(super) mod issuer;
pub(super) mod jwt;
pub(super) mod name;
pub(super) mod password;
pub(super) mod token;
pub(super) mod url;

use std::ops::Range;

use fastrand::Rng;

/// A value that a form has matched. The caller assigns its credential kind.
#[derive(Default)]
pub(super) struct ValueMatch {
    pub range: Range<usize>,
    /// The value, if it differs from the text in `range`.
    pub normalized: Option<String>,
    pub public_prefix: &'static str,
    pub is_allowed_in_fixtures: bool,
}

impl ValueMatch {
    fn new(range: Range<usize>) -> Self {
        Self { range, ..Self::default() }
    }

    pub fn new_allowed_in_fixtures(range: Range<usize>) -> Self {
        Self { is_allowed_in_fixtures: true, ..Self::new(range) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sample {
    Violation,
    NegativeControl,
}

/// One of the alternatives in a string of the table.
pub(super) fn choose(alternatives: &'static str, rng: &mut Rng) -> &'static str {
    alternatives.split('|').nth(rng.usize(..alternatives.split('|').count())).unwrap_or_default()
}

/// Whether `before` ends at a word boundary. Escapes such as `\n` and `%3D` count as boundaries.
pub(super) fn is_boundary(before: &[u8]) -> bool {
    if ends_with_ansi_colour(before) {
        return true;
    }
    match before {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., b'%', high, low] | [.., b'\\', b'x', high, low] | [.., b'\\', b'u', b'0', b'0', high, low]
            if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() =>
        {
            true
        }
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Whether `text` ends with an ANSI colour code such as `[32m`, however its escape character is written.
fn ends_with_ansi_colour(text: &[u8]) -> bool {
    let Some(rest) = text.strip_suffix(b"m") else { return false };
    let parameters = rest.iter().rev().take(32).take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
    rest[..rest.len() - parameters].ends_with(b"[")
}
