//! Finds the literal that belongs to a name, also on another line or in a separate `value` field.

use std::ops::Range;

use super::ScannedText;
use super::file_role::FileRole;
use crate::leak::forms::assignment::{skip_bytes, skip_operator};
use crate::leak::forms::name::Identifier;
use crate::line_context::{self, is_listed};

const VALUE_LENGTHS: Range<usize> = 6..2048;
/// Words that may follow the last word of a secret's name, as in `API_KEY_PROD`.
const QUALIFIERS: &str = "prod production live staging value primary secondary old new v1 v2";
const WHITESPACE: &[u8] = b" \t\r\n";

pub(super) struct Literal<'a> {
    pub name: Identifier<'a>,
    pub name_start: usize,
    pub value: &'a str,
    pub range: Range<usize>,
    pub is_quoted: bool,
    /// The name is itself the value of a field, as in a Kubernetes `name` and `value` pair.
    pub is_paired: bool,
}

/// Parses the literal for the name that ends at `name_end`.
pub(super) fn parse_literal<'a>(scanned: &ScannedText<'a>, name_end: usize) -> Option<Literal<'a>> {
    let text = scanned.text;
    let rest = skip_qualifier(&text.as_bytes()[name_end..])?;
    let paired_value = skip_to_paired_value(rest);
    let (rest, needs_quote) = paired_value
        .map(|value| (value, false))
        .or_else(|| skip_other_operator(rest))
        .or_else(|| skip_operator(rest.strip_prefix(b" string").unwrap_or(rest)))
        .or_else(|| Some((skip_separator(scanned, name_end, rest)?, false)))?;
    let wrapped_value = skip_line_break(rest);
    let rest = wrapped_value.unwrap_or_else(|| skip_bytes(rest, b" \t", 40));
    let (value, length, is_quoted) = match rest {
        [b'b' | b'r' | b'u' | b'@', quote @ (b'"' | b'\''), value @ ..]
        | [quote @ (b'"' | b'\'' | b'`'), value @ ..] => {
            let length = memchr::memchr2(*quote, b'\n', &value[..value.len().min(VALUE_LENGTHS.end)])?;
            (value, (value[length] == *quote).then_some(length)?, true)
        }
        [b'\\', b'"', value @ ..] => {
            let length = memchr::memchr2(b'\\', b'\n', &value[..value.len().min(VALUE_LENGTHS.end)])?;
            (value, value[length..].starts_with(b"\\\"").then_some(length)?, true)
        }
        _ if needs_quote => return None,
        _ if let Some(value) = rest.strip_prefix(b"<![CDATA[") => {
            (value, memchr::memmem::find(&value[..value.len().min(VALUE_LENGTHS.end)], b"]]>")?, true)
        }
        value => (value, measure_unquoted(value, scanned.role())?, false),
    };
    // On its own line, an unquoted word with more text after it is the next statement or a nested key.
    let is_statement = wrapped_value.is_some()
        && !is_quoted
        && !matches!(skip_bytes(&value[length..], b" ", 8), [] | [b'\r' | b'\n' | b'<' | b'#', ..]);
    if !VALUE_LENGTHS.contains(&length) || is_statement {
        return None;
    }
    let (name, start) = (Identifier::parse_trailing(&text[..name_end]), text.len() - value.len());
    Some(Literal {
        name_start: name_end - name.as_str().len(),
        name,
        value: text.get(start..start + length)?,
        range: start..start + length,
        is_quoted,
        is_paired: paired_value.is_some(),
    })
}

/// Skips a trailing number or one of `QUALIFIERS`. Returns `None` if the name continues with any other word.
fn skip_qualifier(rest: &[u8]) -> Option<&[u8]> {
    let tail = match rest {
        [b'a'..=b'z', ..] => return None,
        [b'_' | b'-', tail @ ..] => tail,
        [b'A'..=b'Z' | b'0'..=b'9', ..] => rest,
        _ => return Some(rest),
    };
    let (word, tail) = tail.split_at(tail.iter().take(12).take_while(|byte| byte.is_ascii_alphanumeric()).count());
    let is_number = matches!(word, [b'0'..=b'9'] | [b'0'..=b'9', b'0'..=b'9']);
    let may_be_assigned = matches!(tail, [b' ' | b'=' | b':' | b'"' | b'\'', ..]);
    (may_be_assigned && (is_number || is_listed(str::from_utf8(word).ok()?, QUALIFIERS))).then_some(tail)
}

/// Skips to the value in `NAME\n value: `, `"NAME", "value": `, `NAME</key><string>` and `"NAME" { default = `.
fn skip_to_paired_value(rest: &[u8]) -> Option<&[u8]> {
    let mut rest = skip_bytes(rest, b" \t\r\n\"',{>", 80);
    if rest.starts_with(b"</") {
        rest = skip_bytes(skip_tag(rest)?, WHITESPACE, 80);
    }
    let rest = match rest.strip_prefix(b"<").unwrap_or(rest) {
        [b'v' | b'V', b'a', b'l', b'u', b'e', rest @ ..] => rest,
        rest => rest.strip_prefix(b"default").or_else(|| rest.strip_prefix(b"string"))?,
    };
    match skip_bytes(rest, b"\"' ", 20) {
        [b':' | b'=' | b'>', rest @ ..] => Some(rest),
        _ => None,
    }
}

/// Returns the bytes after the next `>`.
fn skip_tag(rest: &[u8]) -> Option<&[u8]> {
    Some(&rest[rest.iter().take(60).position(|&byte| byte == b'>')? + 1..])
}

/// Skips the operator before a fallback value, and Make's `::=`. The flag is whether the value must be quoted.
fn skip_other_operator(rest: &[u8]) -> Option<(&[u8], bool)> {
    match skip_bytes(rest, b"\"']) ", 6) {
        [b'|', b'|', rest @ ..] | [b'?', b'?' | b':', rest @ ..] | [b'o', b'r', b' ', rest @ ..] => Some((rest, true)),
        [b':', b':', b':', b'=', rest @ ..] | [b':', b':', b'=', rest @ ..] => Some((rest, false)),
        _ => None,
    }
}

/// Skips XML attributes, or the space in `ENV NAME value`, `--name value`, `Authorization: Token value` and `.netrc`-style files.
fn skip_separator<'a>(scanned: &ScannedText, name_end: usize, rest: &'a [u8]) -> Option<&'a [u8]> {
    let name = || Identifier::parse_trailing(&scanned.text[..name_end]).as_str();
    match rest {
        // `<string name="NAME" translatable="false">`.
        [b'"', b' ', ..] if scanned.text[..name_end - name().len()].ends_with("<string name=\"") => {
            return skip_tag(rest);
        }
        // `"--name", "value"`.
        [b'"' | b'\'', b',', rest @ ..] if name().starts_with("--") => {
            return Some(rest).filter(|it| matches!(it.trim_ascii_start(), [b'"' | b'\'', ..]));
        }
        // Capistrano's `set :name, "value"`.
        [b',', b' ', b'"' | b'\'', ..] if scanned.text[..name_end - name().len()].ends_with("set :") => {
            return Some(&rest[1..]);
        }
        _ => {}
    }
    let [b' ' | b'\t', next, ..] = rest else { return None };
    if *next == b'\n' {
        return None;
    }
    let name = name();
    let before = &scanned.text[..name_end - name.len()];
    if before.ends_with('<') {
        return skip_tag(rest);
    }
    let is_separated = name.starts_with("--")
        || ["ENV ", "setenv ", "setx ", "set -x ", "set -gx ", "set -xg ", "set -Ux ", "set -g ", "set -U "]
            .iter()
            .any(|keyword| before.ends_with(keyword))
        || before
            .trim_end_matches([' ', '"', '\''])
            .strip_suffix(':')
            .is_some_and(|header| header.trim_end_matches(['"', '\'']).ends_with("uthorization"))
        || (scanned.role().has_unquoted_strings() && is_directive(scanned, before, rest))
        || (name == "password" && is_netrc_entry(scanned, before.len()));
    is_separated.then_some(rest)
}

/// Whether a name between `before` and `rest` precedes the last word of a directive, in a format that has directives.
fn is_directive(scanned: &ScannedText, before: &str, rest: &[u8]) -> bool {
    let value = skip_bytes(rest, b" \t", 40);
    let length = value.iter().take(VALUE_LENGTHS.end).take_while(|byte| !byte.is_ascii_whitespace()).count();
    let extension = scanned.file_name().trim_start_matches('.').rsplit_once('.').map(|(_, extension)| extension);
    let keywords = line_context::slice_before(before, before.len()).trim_ascii();
    // After other words, as in `Xauth password VALUE`, a value without a digit may be prose.
    let is_argument = || !keywords.contains(['#', ';', '"', '\'']) && value[..length].iter().any(u8::is_ascii_digit);
    (scanned.role() == FileRole::CredentialStore || matches!(extension, None | Some("conf" | "cfg")))
        && value.get(length) != Some(&b' ')
        && (keywords.is_empty() || is_argument())
}

/// Whether the words before `offset` are `machine HOST login USER`, or `login USER` in a `.netrc` file.
pub(super) fn is_netrc_entry(scanned: &ScannedText, offset: usize) -> bool {
    let before = &scanned.text[scanned.text.floor_char_boundary(offset.saturating_sub(200))..offset];
    let mut keywords = before.split_ascii_whitespace().rev().skip(1).step_by(2);
    match keywords.next() {
        Some("login" | "machine" | "port" | "account") if is_listed(scanned.file_name(), ".netrc _netrc .authinfo") => {
            true
        }
        Some("login") => keywords.next().is_some_and(|keyword| keyword.ends_with("machine")),
        _ => false,
    }
}

/// Skips to an indented next line, if only a YAML block indicator, `(` or `\` is left on this one.
fn skip_line_break(rest: &[u8]) -> Option<&[u8]> {
    match skip_bytes(rest, b" \t|>-(\\\r", 8) {
        [b'\n', indented @ ..] if matches!(indented, [b' ' | b'\t', ..]) => Some(skip_bytes(indented, b" \t", 80)),
        _ => None,
    }
}

/// Returns the length of the unquoted value at the start of `value`, or `None` for a call, an index or a nested key.
fn measure_unquoted(value: &[u8], role: FileRole) -> Option<usize> {
    let value = &value[..value.len().min(VALUE_LENGTHS.end)];
    let mut length;
    if role.has_unquoted_strings() {
        length = value.iter().take_while(|byte| byte.is_ascii_graphic() && !b"\"'<;".contains(byte)).count();
        length -= usize::from(value[..length].ends_with(b","));
    } else {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.-+/~!@#$%^*:|".contains(byte);
        length = value.iter().take_while(is_part).count();
        length += value[length..].iter().take(2).take_while(|&&byte| byte == b'=').count();
    }
    let is_continued = value.get(length).is_some_and(|next| next.is_ascii_alphanumeric() || b"([{".contains(next));
    (!is_continued && !value[..length].ends_with(b":")).then_some(length)
}
