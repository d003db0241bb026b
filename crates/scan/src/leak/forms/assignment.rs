//! Secrets identified by the name they are assigned to: an issuer's name and key pattern, or any random value.

use std::ops::Range;

use fastrand::Rng;

use super::name::Identifier;
use super::{Sample, ValueMatch, choose};
use super::{jwt, password};
use crate::leak::credentials::KindMatch;
use crate::leak::key_pattern::KeyPattern;
use crate::leak::kind::Form;
use crate::leak::table::KINDS;
use crate::leak::{lenient_base64, randomness};

/// The name of every secret ends with one of these.
pub(in crate::leak) const NAME_SUFFIXES: &str =
    "key|key_base|token|secret|password|passwd|passphrase|pass|pwd|credential|credentials|auth";

const VALUE_LENGTHS: Range<usize> = 12..512;
/// For anything but a password. Shorter values are more often ids and short hashes.
const MIN_KEY_LENGTH: usize = 20;
const MAX_LIST_ITEMS: usize = 256;
const MAX_WORD_LENGTH: usize = 15;
/// Prefixes of keys that have their own rule or are public by design, and of hashes, ciphertexts and references
/// to a secret.
const IGNORED_PREFIXES: &str = "pk_ pk. pk- phc_ pub sb_publishable_ AIza AKIA ASIA 0x sha1- sha256 sha384 sha512 \
    md5 pbkdf2 ENC[ AAAAB3Nza AAAAC3Nza arn: urn: vault: ./ ~/ --";

#[derive(Clone, Copy, Debug)]
pub(in crate::leak) struct NamedValue {
    /// Name suffixes, separated by `|`. Case and punctuation are ignored.
    pub names: &'static str,
    pub shape: KeyPattern,
}

impl NamedValue {
    fn matches(&self, name: &Identifier, value: &str) -> bool {
        self.names.split('|').any(|suffix| name.ends_with(suffix))
            && self.shape.match_start(value.as_bytes()) == Some(value.len())
    }

    pub fn generate_sample(&self, sample: Sample, rng: &mut Rng) -> String {
        let (name, value) = (choose(self.names, rng), self.shape.generate_realistic(rng));
        match sample {
            Sample::Violation => format!("{name}=\"{value}\""),
            Sample::NegativeControl => {
                format!("{name}=\"{}\"", value.replace(|c: char| c.is_ascii_alphanumeric(), "0"))
            }
        }
    }
}

/// A name and the literal that is assigned to it.
pub(in crate::leak) struct Assignment<'a> {
    pub name: Identifier<'a>,
    pub value: &'a str,
    pub range: Range<usize>,
}

impl Assignment<'_> {
    /// Returns the first kind in `KINDS` whose name and pattern match, or else the generic kind.
    pub fn match_any_kind(&self) -> Option<KindMatch> {
        let is_named_kind = |form| matches!(form, Form::Named(named) if named.matches(&self.name, self.value));
        match KINDS.iter().find(|kind| is_named_kind(kind.form)) {
            Some(kind) if randomness::is_random(self.value) => Some((kind, ValueMatch::new(self.range.clone()))),
            _ if is_generic_secret(&self.name, self.value) => self.to_generic_match(),
            _ => None,
        }
    }

    pub fn to_generic_match(&self) -> Option<KindMatch> {
        let kind = KINDS.iter().find(|kind| matches!(kind.form, Form::Generic))?;
        Some((kind, ValueMatch::new_allowed_in_fixtures(self.range.clone())))
    }
}

/// Parses the assignment to the name that ends at `name_end`, if its value could be a secret.
pub(in crate::leak) fn find_assigned_secret(text: &str, name_end: usize) -> Option<Assignment<'_>> {
    let range = find_assigned_value(text.as_bytes(), name_end)?;
    let (name, value) = (Identifier::parse_trailing(&text[..name_end]), &text[range.clone()]);
    has_key_characters(value).then_some(Assignment { name, value, range })
}

/// Parses the items of the list that is assigned to the name, singular or plural, that ends at `name_end`.
pub(in crate::leak) fn list_assigned_items(text: &str, name_end: usize) -> impl Iterator<Item = Assignment<'_>> {
    let rest = &text[name_end..];
    let after_name = rest.strip_prefix(['s', 'S']).unwrap_or(rest);
    let items = list_block_items(after_name).chain(list_inline_items(after_name, after_name.len() < rest.len()));
    items
        .take(MAX_LIST_ITEMS)
        .filter(|value| VALUE_LENGTHS.contains(&value.len()) && has_key_characters(value))
        .filter_map(move |value| {
            let (name, range) = (Identifier::parse_trailing(&text[..name_end]), text.substr_range(value)?.into());
            Some(Assignment { name, value, range })
        })
}

/// Returns the items of the YAML block list that starts `after_name`.
fn list_block_items(after_name: &str) -> impl Iterator<Item = &str> {
    let list = after_name.strip_prefix(':').and_then(|list| list.trim_start_matches([' ', '\r']).strip_prefix('\n'));
    let lines = list.into_iter().flat_map(str::lines).map(str::trim_ascii).filter(|line| !line.starts_with('#'));
    // An item that is a mapping ends the list, and its own names are evaluated instead.
    let items = lines.map_while(|line| line.strip_prefix("- ")?.split_ascii_whitespace().next());
    items.take_while(|item| !item.ends_with(':')).map(|item| item.trim_matches(['"', '\'']))
}

/// Returns the items of `: [a, b]` or `= ["a", "b"]`, and for a plural name those of `=a,b`.
fn list_inline_items(after_name: &str, is_plural: bool) -> impl Iterator<Item = &str> {
    let operator = skip_bytes(skip_bytes(after_name.as_bytes(), b"\"'", 1), b" ", 40);
    let mut rest = match operator {
        [b'=' | b':', value @ ..] if let [b'[', list @ ..] = skip_bytes(value, b" >", 40) => list,
        [b'=', list @ ..] if is_plural && operator.len() == after_name.len() => skip_bytes(list, b"\"'", 1),
        _ => &[],
    };
    std::iter::from_fn(move || {
        let item = skip_bytes(skip_bytes(rest, b" \t\r\n", 200), b"\"'", 1);
        let is_part = |byte: &&u8| byte.is_ascii_graphic() && !b"\"'`,;:\\()[]{}<>".contains(byte);
        let (value, after) = item.split_at(item.iter().take(VALUE_LENGTHS.end).take_while(is_part).count());
        let is_quoted = matches!(after, [b'"' | b'\'', ..]);
        rest = match skip_bytes(&after[usize::from(is_quoted)..], b" ", 40) {
            [b',', next @ ..] => next,
            [] | [b']' | b'\r' | b'\n' | b'#', ..] => &[],
            _ => return None,
        };
        (is_quoted || (!value.is_empty() && !is_expression(value))).then(|| str::from_utf8(value).ok())?
    })
}

/// Most assigned values are code, and few of those have a digit or many capitals.
pub(in crate::leak) fn has_key_characters(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit())
        || value.bytes().filter(u8::is_ascii_uppercase).count() * 4 >= value.len()
}

pub(in crate::leak) fn has_ignored_prefix(value: &str) -> bool {
    IGNORED_PREFIXES.split(' ').any(|prefix| value.starts_with(prefix))
}

fn is_generic_secret(name: &Identifier, value: &str) -> bool {
    let is_long_enough =
        value.len() >= MIN_KEY_LENGTH || (name.is_password_name() && password::is_strong_password(value));
    is_long_enough && name.is_secret_name() && is_plausible_secret(value)
}

pub(in crate::leak) fn is_plausible_secret(value: &str) -> bool {
    let is_reference = value.starts_with(['$', '%', '@', '<', '{', '['])
        || ["://", "::", "->", "..", "${", "{{", "#{", "%s", "**"].iter().any(|marker| value.contains(marker));
    let count_class = |class: fn(&u8) -> bool| usize::from(value.as_bytes().iter().any(class));
    // Identifiers have short segments, like `aes-256-gcm`. The last group of a UUID has twelve characters.
    let has_long_piece = value.split(['-', '_', '.', ':', '/']).any(|piece| piece.len() >= 12);
    // A GUID in braces is a Windows identifier, not a secret.
    let has_guid = value
        .split_once('{')
        .is_some_and(|(_, rest)| rest.len() == 37 && rest.ends_with('}') && rest.matches('-').count() == 4);
    !is_reference
        && !has_guid
        && has_long_piece
        && count_class(u8::is_ascii_digit) + count_class(u8::is_ascii_lowercase) + count_class(u8::is_ascii_uppercase)
            >= 2
        && !has_ignored_prefix(value)
        && !jwt::has_jwt_format(value)
        && randomness::is_random(value)
        && lenient_base64::decode_text(value).is_none_or(|plain| !plain.is_ascii() || randomness::is_random(&plain))
}

/// Returns the range of the literal assigned to the name that ends at `offset`.
fn find_assigned_value(text: &[u8], offset: usize) -> Option<Range<usize>> {
    let rest = &text[offset..];
    if rest.first()?.is_ascii_alphanumeric() {
        return None;
    }
    let (rest, needs_quote) = skip_operator(rest)?;
    let (quote, value) = match skip_bytes(rest, b" \t", 40) {
        [b'b' | b'r' | b'u' | b'@' | b'\\', quote @ (b'"' | b'\''), value @ ..]
        | [quote @ (b'"' | b'\'' | b'`'), value @ ..] => (Some(*quote), value),
        _ if needs_quote => return None,
        value => (None, value),
    };
    let is_part = |byte: u8| match quote {
        Some(quote) => byte.is_ascii_graphic() && byte != quote && byte != b'\\',
        None => byte.is_ascii_alphanumeric() || b"+/=_-.~!@#$%^*".contains(&byte),
    };
    let length = value.iter().take(VALUE_LENGTHS.end).take_while(|&&byte| is_part(byte)).count();
    let is_complete = match quote {
        Some(quote) => value.get(length) == Some(&quote) || value[length..].starts_with(&[b'\\', quote]),
        None => !matches!(value.get(length), Some(b'(' | b'[' | b'{' | b':')) && !is_expression(&value[..length]),
    };
    let start = text.len() - value.len();
    (VALUE_LENGTHS.contains(&length) && is_complete).then_some(start..start + length)
}

/// Skips the end of a name and its assignment operator. The flag is whether the value must be quoted.
pub(in crate::leak) fn skip_operator(rest: &[u8]) -> Option<(&[u8], bool)> {
    let after_name = skip_bytes(rest, b"\\\"'`]", 3);
    let is_name_quoted = after_name.len() < rest.len();
    Some(match skip_bytes(after_name, b" \t", 40) {
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', rest @ ..] | [b':' | b'?', b'=', rest @ ..] | [b'=' | b'>', rest @ ..] => (rest, false),
        [b':', rest @ ..] => (skip_type_annotation(rest).unwrap_or(rest), false),
        [b',', rest @ ..] if is_name_quoted && is_last_argument(rest) => (rest, true),
        [b'v', b'a', b'l', b'u', b'e', b'=', rest @ ..] | [b'(', rest @ ..] => (rest, true),
        rest @ [b'"' | b'\'', ..] => (rest, true),
        _ => return None,
    })
}

/// Unquoted, `-1i32` is a number, and `a.b` and `A_B` are expressions unless a part is too long for a word.
pub(in crate::leak) fn is_expression(value: &[u8]) -> bool {
    let is_separator = |byte: &u8| matches!(byte, b'.' | b'_');
    (matches!(value, [b'-', b'0'..=b'9', ..]) && value.len() < MIN_KEY_LENGTH)
        || (value.iter().any(is_separator) && value.split(is_separator).all(|piece| piece.len() <= MAX_WORD_LENGTH))
}

/// Whether `rest` starts with a call's last argument, as in `define('NAME', 'value')`, and not with a list item.
fn is_last_argument(rest: &[u8]) -> bool {
    let rest = &rest[..rest.len().min(VALUE_LENGTHS.end)];
    memchr::memchr3(b',', b')', b'\n', rest).is_some_and(|offset| rest[offset] == b')')
}

/// Returns the bytes after the `=` of a type annotation such as `: &'static str =`.
fn skip_type_annotation(rest: &[u8]) -> Option<&[u8]> {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b" &'[]<>?".contains(byte);
    let (annotation, rest) = rest.split_at(rest.iter().take(20).take_while(is_part).count());
    rest.strip_prefix(b"=").filter(|_| annotation.ends_with(b" "))
}

pub(in crate::leak) fn skip_bytes<'a>(bytes: &'a [u8], skipped: &[u8], limit: usize) -> &'a [u8] {
    &bytes[bytes.iter().take(limit).take_while(|byte| skipped.contains(byte)).count()..]
}

/// Generates a value that is detected in an assignment, in a header and in a URL.
pub(super) fn generate_secret(shape: KeyPattern, rng: &mut Rng) -> String {
    let mut attempts = std::iter::repeat_with(|| shape.generate(rng)).take(100);
    let has_digit = |value: &str| value.contains(|c: char| c.is_ascii_digit());
    attempts
        .find(|value| has_digit(value) && is_plausible_secret(value) && password::is_strong_password(value))
        .unwrap_or_default()
}

/// The negative control assigns the same value to the name of a public key.
pub(in crate::leak) fn generate_generic_sample(sample: Sample, rng: &mut Rng) -> String {
    let name = if sample == Sample::Violation { "webhook_secret" } else { "webhook_public_key" };
    format!("{name} = \"{}\"", generate_secret(KeyPattern("{alnum:32}"), rng))
}
