//! Reads `ccx.config.json` in a repository that has no `gatepost.json`.

use gatepost_core::{Result, text};
use serde_json::{Map, Value, json};

use crate::parse::parse_json;

pub const FILE_NAME: &str = "ccx.config.json";
const SHARED_KEYS: [&str; 6] = ["trunk", "protectedRefs", "sequences", "docPaths", "worktreeLayout", "setupHook"];
const SEQUENCE_KEYS: [&str; 5] = ["dir", "filePattern", "pad", "indexFile", "indexRowPattern"];

/// The keys that gatepost shares with that file, in our form and not yet validated. Other keys are dropped.
pub(super) fn convert_keys(name: &str, bytes: &[u8]) -> Result<Value> {
    let mut keys = retain_keys(parse_json(name, bytes)?, &SHARED_KEYS);
    if let Some(Value::String(trunk)) = keys.get_mut("trunk") {
        *trunk = trunk.trim_start_matches("refs/remotes/").trim_start_matches("origin/").to_owned();
    }
    // `setupHook` is a script path in ccx and a shell command in gatepost.
    if let Some(Value::String(script)) = keys.get_mut("setupHook") {
        let runner = if script.ends_with(".ps1") { "pwsh -NoProfile -File " } else { "" };
        let directory = if script.contains('/') { "" } else { "./" };
        *script = format!("{runner}{}", text::quote_shell_word(format!("{directory}{script}")));
    }
    for sequence in keys.get_mut("sequences").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
        *sequence = retain_keys(sequence.take(), &SEQUENCE_KEYS);
    }
    if let Some(paths) = keys.get_mut("docPaths").filter(|paths| paths.is_object()) {
        let build_patterns = |key: &str, default: Value, pattern: fn(&str) -> String| {
            let configured = paths.get(key).cloned().unwrap_or(default);
            configured.as_array().into_iter().flatten().filter_map(Value::as_str).map(pattern).collect::<Vec<_>>()
        };
        let prefix_patterns = build_patterns("prefixes", json!(["docs/"]), |prefix| format!("/{prefix}*"));
        *paths = json!(
            [prefix_patterns, build_patterns("suffixes", json!([".md"]), |suffix| format!("*{suffix}"))].concat()
        );
    }
    Ok(keys)
}

/// Keeps only `allowed_keys`. Also drops empty strings and nulls, which mean "unset" in that file.
fn retain_keys(mut value: Value, allowed_keys: &[&str]) -> Value {
    if let Some(keys) = value.as_object_mut() {
        keys.retain(|key, value| allowed_keys.contains(&key.as_str()) && !value.is_null() && *value != "");
    }
    value
}
