//! Shell strings: bytes in which `UNKNOWN_MARKER` represents a part that is known only at run time.
//!
//! The marker survives joining, splitting and reparsing, so `sh -c "git -C $X reset"` is still a git call.

use bstr::ByteSlice;
use gix::glob::wildmatch;

pub type Text = Vec<u8>;

/// ASCII SUB. A name that actually contains this byte is treated as unknown.
pub const UNKNOWN_MARKER: u8 = 0x1a;

pub fn unknown() -> Text {
    vec![UNKNOWN_MARKER]
}

/// ASCII GS.
const DOWNLOAD_DELIMITER: u8 = 0x1d;

/// Returns the unknown text that represents what the call at `index` of [`crate::Effects::commands`] downloads.
pub fn format_download(index: usize) -> Text {
    [&[UNKNOWN_MARKER, DOWNLOAD_DELIMITER], index.to_string().as_bytes(), &[DOWNLOAD_DELIMITER]].concat()
}

/// The inverse of [`format_download`].
pub fn parse_download_index(text: &[u8]) -> Option<usize> {
    let rest = text.trim_ascii().strip_prefix(&[UNKNOWN_MARKER, DOWNLOAD_DELIMITER])?;
    parse_number(rest.strip_suffix(&[DOWNLOAD_DELIMITER])?)
}

pub fn is_known(text: &[u8]) -> bool {
    !text.contains(&UNKNOWN_MARKER)
}

pub fn as_known(text: &[u8]) -> Option<&[u8]> {
    is_known(text).then_some(text)
}

/// Returns `text` as a string, or `None` if a part of it is known only at run time.
pub fn to_known_string(text: &[u8]) -> Option<String> {
    as_known(text).map(to_lossy_string)
}

pub fn to_lossy_string(text: &[u8]) -> String {
    text.to_str_lossy().into_owned()
}

/// Returns `text` with `*` for each `UNKNOWN_MARKER`.
pub fn to_starred_string(text: &[u8]) -> String {
    text.to_str_lossy().replace(char::from(UNKNOWN_MARKER), "*")
}

/// Converts `text` to UTF-8 for the parser. Invalid bytes become `UNKNOWN_MARKER`.
pub fn to_parser_source(text: &[u8]) -> String {
    let mut source = String::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        source.push_str(chunk.valid());
        source.extend(chunk.invalid().first().map(|_| char::from(UNKNOWN_MARKER)));
    }
    source
}

pub fn parse_number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    text.to_str().ok()?.parse().ok()
}

/// Whether `word` is in the whitespace-separated `list`.
pub fn is_listed(word: &[u8], list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.as_bytes() == word)
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The two sides of `NAME=value`.
pub fn parse_assignment(word: &[u8]) -> Option<(&str, &[u8])> {
    let (name, value) = word.split_once_str("=")?;
    let is_name = !name.first()?.is_ascii_digit() && name.iter().copied().all(is_name_byte);
    Some((name.to_str().ok().filter(|_| is_name)?, value))
}

/// Whether what is written to the file `name` reaches the caller of the command line.
pub fn is_output_device(name: &[u8]) -> bool {
    let descriptor = name.strip_prefix(b"/dev/fd/").or_else(|| name.strip_prefix(b"/proc/self/fd/"));
    matches!(name, b"/dev/stdout" | b"/dev/stderr" | b"/dev/tty") || matches!(descriptor, Some(b"1" | b"2"))
}

pub fn base_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").find(|part| !part.is_empty()).unwrap_or(path)
}

pub fn join_path(directory: &[u8], name: &[u8]) -> Text {
    let separator = if directory.is_empty() || directory.ends_with(b"/") { "" } else { "/" };
    [directory, separator.as_bytes(), name].concat()
}

/// Whether a shell pattern matches all of `text`. `*` also matches `/`.
pub fn matches_pattern(pattern: &[u8], text: &[u8]) -> bool {
    wildmatch(pattern.as_bstr(), text.as_bstr(), wildmatch::Mode::empty())
}

/// Splits at blanks and removes quotes, without expanding anything.
pub fn split_quoted(text: &[u8]) -> Vec<Text> {
    shlex::bytes::split(text).unwrap_or_else(|| vec![unknown()])
}

/// Resolves the backslash escapes of `$'...'` and `printf`.
pub fn unescape(text: &[u8]) -> Text {
    let (mut out, mut rest) = (Text::new(), text);
    while let Some((before, after)) = rest.split_once_str("\\").filter(|(_, after)| !after.is_empty()) {
        out.extend(before);
        let (skipped, max_digits, radix) = match after[0] {
            b'0'..=b'7' => (0, 3, 8),
            b'x' => (1, 2, 16),
            b'u' => (1, 4, 16),
            b'U' => (1, 8, 16),
            _ => (1, 0, 16),
        };
        let digits = after[skipped..].iter().take(max_digits).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) = digits.fold((0, 0), |(count, value), digit| (count + 1, value * radix + digit));
        rest = &after[skipped + count..];
        match (after[0], b"abefnrtv\\'\"".find_byte(after[0])) {
            (_, Some(index)) => out.push(b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\""[index]),
            (b'c', _) => out.push(UNKNOWN_MARKER),
            (other, _) if count == 0 => out.extend([b'\\', other]),
            (b'u' | b'U', _) => out.extend(char::from_u32(value).unwrap_or(UNKNOWN_MARKER.into()).to_string().bytes()),
            _ => out.push(value as u8),
        }
    }
    out.extend(rest);
    out
}
