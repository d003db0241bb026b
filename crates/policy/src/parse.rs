//! Parses policy text. An error reports the line, and a valid name if one is similar.

use gatepost_core::{Error, ErrorKind, Result, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::Policy;
use crate::min_version::find_unmet_min_version;

const MAX_POLICY_BYTES: usize = 1 << 20;

const MAX_LISTED_NAMES: usize = 6;
const MAX_COMPARED_NAME_BYTES: usize = 64;

/// Validates one policy file and returns its keys. `name` identifies the file in error messages. A policy for a newer
/// build may have keys that this build rejects.
pub fn parse_policy(name: &str, bytes: &[u8]) -> Result<Value> {
    let keys = parse_json(name, bytes)?;
    if find_unmet_min_version(&keys).is_none() {
        validate_file(name, bytes)?;
    }
    Ok(keys)
}

/// Parses any user-written JSON file, with the same error messages as for a policy.
pub fn parse_as<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
    let text = text::decode_text(bytes)?;
    serde_json::from_str(&text).map_err(|error| explain_json_error(name, &text, &error))
}

pub(super) fn validate_file(name: &str, bytes: &[u8]) -> Result<()> {
    parse_as::<Policy>(name, bytes).map(drop)
}

/// Converts `keys` that were built in memory, so errors have no line number.
pub(super) fn build_policy(name: &str, keys: &Value) -> Result<Policy> {
    // `from_value` would link a second deserializer of `Policy`, of about 100 kB, into every binary.
    serde_json::from_str(&keys.to_string()).map_err(|error| explain_json_error(name, "", &error))
}

pub fn validate_keys(name: &str, keys: &Value) -> Result<()> {
    build_policy(name, keys).map(drop)
}

/// Returns the keys of a policy file without validating them.
pub fn parse_json(name: &str, bytes: &[u8]) -> Result<Value> {
    if bytes.len() > MAX_POLICY_BYTES {
        return Err(Error::limit_exceeded(format!("{name} is over the limit of 1 MiB")));
    }
    let text = text::decode_text(bytes).map_err(|error| error.with_context(name))?;
    if text.trim().is_empty() {
        return Err(Error::policy(format!("{name} is empty")).hint("it must hold a JSON object, such as {}"));
    }
    let keys: Map<String, Value> =
        serde_json::from_str(&text).map_err(|error| explain_json_error(name, &text, &error))?;
    Ok(Value::Object(keys))
}

/// Merges `overlay` into `base` recursively. Arrays are replaced, not concatenated.
pub fn merge_keys(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                merge_keys(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, overlay) => *base = overlay,
    }
}

/// `source` is the text of the file, or empty for keys that were built in memory.
fn explain_json_error(name: &str, source: &str, error: &serde_json::Error) -> Error {
    let message = gatepost_core::error::redact_json_error(error);
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    let line = if source.is_empty() { String::new() } else { format!(" line {}", error.line()) };
    let build_error = |problem: &str| Error::policy(format!("{name}{line}: {problem}"));
    let unknown =
        [("unknown field `", "key"), ("unknown variant `", "value")].into_iter().find_map(|(prefix, noun)| {
            let (actual, expected) = message.strip_prefix(prefix)?.rsplit_once("`, expected ")?;
            let valid: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
            let error = build_error(&format!("unknown {noun} {}", text::quote_name(actual)));
            Some(error.with_kind(ErrorKind::UnknownKey).hint(build_name_hint(actual, &valid)))
        });
    unknown.unwrap_or_else(|| {
        let line = source.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let expects_integer = ["u32", "u64", "usize"].iter().any(|name| message.ends_with(name));
        let base_error = build_error(&text::escape_and_truncate(message, 200));
        match line.as_bytes().get(error.column().saturating_sub(1)) {
            _ if expects_integer => base_error.hint("write a whole number, without quotes or a decimal point"),
            _ if !error.is_syntax() => base_error,
            Some(b'/' | b'#') => base_error.hint("JSON has no comments"),
            Some(b'\'' | 0x80..) => base_error.hint("JSON takes plain double quotes and plain spaces"),
            Some(b'`') => base_error.hint("remove the Markdown fence around it"),
            Some(0) => base_error.hint("save it as UTF-8"),
            _ => base_error,
        }
    })
}

/// Suggests the name in `valid` that is a near match for `actual`, if there is one, and lists `valid` if it is short.
fn build_name_hint(actual: &str, valid: &[&str]) -> String {
    let valid_list = (valid.len() <= MAX_LISTED_NAMES).then(|| valid.join(", "));
    match (find_near_match(actual, valid), valid_list) {
        (Some(name), Some(list)) => format!("did you mean \"{name}\"? (one of: {list})"),
        (Some(name), None) => format!("did you mean \"{name}\"?"),
        (None, Some(list)) => format!("expected one of: {list}"),
        (None, None) => "`gatepost schema` prints the valid ones".to_owned(),
    }
}

/// Apart from case and separators, a near match differs in one character per four, or by a suffix.
fn find_near_match<'a>(actual: &str, valid: &[&'a str]) -> Option<&'a str> {
    let normalize = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let actual = Some(normalize(actual)).filter(|actual| actual.len() <= MAX_COMPARED_NAME_BYTES)?;
    let matches = valid.iter().filter_map(|&name| {
        let candidate = normalize(name);
        let distance = strsim::osa_distance(&actual, &candidate);
        let shorter_length = actual.len().min(candidate.len());
        let differs_by_suffix =
            shorter_length >= 4 && (actual.starts_with(&candidate) || candidate.starts_with(&actual));
        (distance <= (shorter_length / 4).max(1) || differs_by_suffix).then_some((distance, name))
    });
    matches.min().map(|(_, name)| name)
}

/// Deserializes a list of search strings and rejects a blank one, which would match everywhere.
pub(super) fn deserialize_nonblank_words<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Vec<String>, D::Error> {
    let words = Vec::<String>::deserialize(deserializer)?;
    if words.iter().any(|word| word.trim().is_empty()) {
        return Err(serde::de::Error::custom("a blank entry would match everywhere"));
    }
    Ok(words)
}
