//! The structure of hook entries, which every client's settings file shares.

use bstr::ByteSlice;
use gatepost_core::{Context, Error, Result, text};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Map, Value, json};
use toml::Spanned;
use toml::de::DeTable;

pub type Settings = Map<String, Value>;

/// The first line of the plugin that `gatepost install` writes.
pub const PLUGIN_HEADER: &str = "// Written by `gatepost install`, which replaces any change to this file.";

const PARSE_ERROR: &str = "the settings do not parse";

pub(crate) fn parse_json(bytes: &[u8]) -> Result<Settings> {
    let text = text::decode_text(bytes)?;
    if text.trim().is_empty() { Ok(Settings::new()) } else { serde_json::from_str(&text).context(|| PARSE_ERROR) }
}

pub(crate) fn parse_json_with_comments(bytes: &[u8]) -> Result<Settings> {
    match parse_syntax_tree(bytes)?.to_serde_value() {
        None => Ok(Settings::new()),
        Some(Value::Object(settings)) => Ok(settings),
        Some(_) => Err(Error::invalid_input("the top-level value is not an object").with_context(PARSE_ERROR)),
    }
}

pub fn parse_toml(text: &str) -> Result<DeTable<'_>> {
    DeTable::parse(text).map(Spanned::into_inner).context(|| PARSE_ERROR)
}

/// Represents a plugin file as flat settings with one hook, whose command is the file's text. Any edit changes that hook.
pub(crate) fn parse_plugin(bytes: &[u8]) -> Settings {
    let hooks = json!({ "plugin": [{ "command": bytes.to_str_lossy() }] });
    Settings::from_iter([("version".to_owned(), json!(1)), ("hooks".to_owned(), hooks)])
}

/// Parses JSON with comments and no other extension.
pub fn parse_syntax_tree(bytes: &[u8]) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_comments: true,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    CstRootNode::parse(&text::decode_text(bytes)?, &options).context(|| PARSE_ERROR)
}

/// Whether `text` has gatepost's hook command or plugin, from any build and location. `text` need not be valid JSON.
pub fn contains_gate_command(text: &[u8]) -> bool {
    text.starts_with(PLUGIN_HEADER.as_bytes()) || text.contains_str("$state/bin/gatepost-collision-gate")
}

pub fn get_hook_command(hook: &Value) -> &str {
    hook["command"].as_str().or(hook["bash"].as_str()).unwrap_or_default()
}

pub fn is_gatepost_hook(hook: &Value) -> bool {
    contains_gate_command(get_hook_command(hook).as_bytes())
}

/// Returns the items listed for the event named `event`.
pub fn get_event_items<'a>(settings: &'a Settings, event: &str) -> &'a [Value] {
    settings.get("hooks").and_then(|events| events[event].as_array()).map_or(&[], Vec::as_slice)
}

/// Returns the hooks in `item`: those of a group, or else the item itself.
pub fn get_item_hooks(item: &Value) -> &[Value] {
    item["hooks"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice)
}

/// One gatepost hook with its event and matcher.
#[derive(Debug, PartialEq, Eq)]
pub struct HookEntry<'a> {
    pub event: &'a str,
    pub matcher: &'a Value,
    pub hook: &'a Value,
}

pub fn list_gatepost_entries(settings: &Settings) -> Vec<HookEntry<'_>> {
    let mut entries = Vec::new();
    for event in settings.get("hooks").and_then(Value::as_object).into_iter().flat_map(Map::keys) {
        for item in get_event_items(settings, event) {
            let gatepost_hooks = get_item_hooks(item).iter().filter(|hook| is_gatepost_hook(hook));
            entries.extend(gatepost_hooks.map(|hook| HookEntry { event, matcher: &item["matcher"], hook }));
        }
    }
    entries
}

pub fn has_gatepost_entries(settings: &Settings) -> bool {
    !list_gatepost_entries(settings).is_empty()
}
