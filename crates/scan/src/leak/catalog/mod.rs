//! The credential kinds that are rows of a text file.
//!
//! A Rust table of this size would cost thousands of relocations at every process start. The literals are indexed at
//! compile time, and a row is parsed only when its literal matches.

use std::sync::LazyLock;

use super::anchors::split_at_byte;
use super::forms::is_boundary;
use super::forms::issuer::IssuerKey;
use super::forms::token::Token;
use super::key_pattern::KeyPattern;
use super::kind::{CredentialKind, Form};
use super::table::KINDS;

pub(super) static PREFIX_ROWS: &str = include_str!("prefixes.txt");
const ISSUER_ROWS: &str = include_str!("issuers.txt");
/// No row without a head has a shorter pattern.
const MIN_BODY_LENGTH: usize = 12;
/// A random body has a digit or a capital within this length.
const MAX_INSPECTED_BODY_LENGTH: usize = 64;

/// The kinds of `table.rs`, then those of `prefixes.txt`, then those of `issuers.txt`.
pub(super) static ALL_KINDS: LazyLock<Vec<CredentialKind>> = LazyLock::new(|| {
    let list_rows = |rows: &'static str| rows.lines().filter(|line| is_row(line.as_bytes())).map(split_columns);
    let tokens = list_rows(PREFIX_ROWS).map(|[id, literals, body, title]| CredentialKind {
        id,
        title,
        form: Form::Token(build_token(literals, body)),
    });
    let issuer_keys = list_rows(ISSUER_ROWS).map(|[id, issuers, patterns, title]| CredentialKind {
        id,
        title,
        form: Form::Issuer(IssuerKey { issuers, patterns }),
    });
    KINDS.iter().copied().chain(tokens).chain(issuer_keys).collect()
});

/// The position of a row in `prefixes.txt`.
#[derive(Clone, Copy)]
pub(super) struct PrefixRow {
    pub index: u16,
    pub offset: u16,
    /// The literal is in the middle of the key.
    pub has_head: bool,
}

impl PrefixRow {
    /// Rejects most occurrences of a literal in words and identifiers, without parsing the row.
    pub fn may_match(self, before: &[u8], after: &[u8]) -> bool {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_.~+/=:%".contains(byte);
        let body = || after.iter().take(MAX_INSPECTED_BODY_LENGTH).take_while(is_part);
        self.has_head
            || (is_boundary(before)
                && body().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
                && body().nth(MIN_BODY_LENGTH - 1).is_some())
    }

    pub fn parse_token(self) -> Token {
        let [_, literals, body, _] = split_columns(&PREFIX_ROWS[usize::from(self.offset)..]);
        build_token(literals, body)
    }

    pub fn load_kind(self) -> &'static CredentialKind {
        &ALL_KINDS[KINDS.len() + usize::from(self.index)]
    }
}

pub(super) const fn is_row(line: &[u8]) -> bool {
    !matches!(line, [] | [b'#' | b'\r', ..])
}

/// Returns whether a `row` of `prefixes.txt` has a pattern before its literals, and the `|`-separated literals.
pub(super) const fn extract_literals(row: &[u8]) -> (bool, &[u8]) {
    let column = split_at_byte(split_at_byte(row, b' ').1.trim_ascii_start(), b' ').0;
    if column[0] == b'{' { (true, split_at_byte(column, b'}').1) } else { (false, column) }
}

/// Returns the first three columns of `row`, and the remaining text.
fn split_columns(mut row: &'static str) -> [&'static str; 4] {
    let [id, literals, patterns] = std::array::from_fn(|_| {
        let (column, rest) = row.split_at(row.bytes().take_while(|&byte| byte != b' ').count());
        row = rest.trim_ascii_start();
        column
    });
    [id, literals, patterns, row]
}

fn build_token(literals: &'static str, body: &'static str) -> Token {
    let (head, prefixes) = literals.split_at(literals.find('}').map_or(0, |index| index + 1));
    Token { head: KeyPattern(head), prefixes, body: KeyPattern(body), checksum: None, public_markers: "" }
}
