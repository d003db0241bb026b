//! Edits the hook entries in the text of a settings file. Comments and formatting elsewhere are preserved.

use gatepost_clients::Layout;
use gatepost_clients::settings::{self, Settings};
use gatepost_core::{Error, Result};
use gatepost_hook_config::entries::ClientHookConfig;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

pub(crate) struct SettingsDocument(CstRootNode);

impl SettingsDocument {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        settings::parse_syntax_tree(bytes).map(Self)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_string().into_bytes()
    }

    pub fn list_comments(&self) -> Vec<String> {
        let (mut comments, mut pending) = (Vec::new(), self.0.children());
        while let Some(node) = pending.pop() {
            comments.extend(node.as_comment().map(|comment| comment.raw_value()));
            pending.extend(node.children());
        }
        comments
    }

    /// Makes the entries of `hook_config` the only gatepost entries.
    pub fn add_entries(&self, hook_config: &ClientHookConfig) -> Result<()> {
        let (profile, root) = (hook_config.client.profile(), self.0.object_value_or_set());
        if profile.layout == Layout::Flat && root.get("version").is_none() {
            root.append("version", 1.into());
        }
        let events = get_or_create_events(&root)?;
        for (_, items) in list_events(&events).filter(|(name, _)| hook_config.client.parse_event(name).is_none()) {
            remove_hooks(items.elements());
        }
        for &(event, name) in profile.events {
            let items = get_or_create_items(&events, name)?;
            let (expected, mut elements) = (hook_config.build_item(event, name), items.elements());
            // An outdated item is replaced at its index, by which a client may identify the hooks that the user trusts.
            let index = elements.iter().position(is_gatepost_item).unwrap_or(elements.len());
            if elements.get(index).and_then(CstNode::to_serde_value).as_ref() == Some(&expected) {
                elements.remove(index);
            } else {
                items.insert(index, to_input_value(expected));
            }
            remove_hooks(elements);
        }
        Ok(())
    }

    /// Makes the group `item` the only one for `event_name` whose command contains `marker`.
    pub fn replace_marked_item(&self, event_name: &str, marker: &str, item: Value) -> Result<()> {
        let items = get_or_create_items(&get_or_create_events(&self.0.object_value_or_set())?, event_name)?;
        if !items.elements().iter().any(|element| element.to_serde_value().as_ref() == Some(&item)) {
            remove_hooks_if(items.elements(), &|hook| settings::get_hook_command(hook).contains(marker));
            items.append(to_input_value(item));
        }
        Ok(())
    }

    /// Also removes the keys that only the entries needed, unless `original` had them.
    pub fn remove_entries(&self, layout: Layout, original: &Settings) {
        let Some(root) = self.0.object_value() else { return };
        let Some(events) = root.object_value("hooks") else { return };
        let original_events = original.get("hooks");
        for (name, items) in list_events(&events) {
            remove_hooks(items.elements());
            if items.elements().is_empty() && original_events.is_none_or(|events| events.get(&name).is_none()) {
                remove_property(&events, &name);
            }
        }
        let is_unneeded = original_events.is_none() && events.properties().is_empty();
        let is_restored = is_unneeded || events.to_serde_value().as_ref() == original_events;
        if is_unneeded {
            remove_property(&root, "hooks");
        }
        if layout == Layout::Flat && is_restored && !original.contains_key("version") {
            remove_property(&root, "version");
        }
    }
}

fn get_or_create_events(root: &CstObject) -> Result<CstObject> {
    root.object_value_or_create("hooks").ok_or_else(|| Error::new("\"hooks\" is not an object"))
}

fn get_or_create_items(events: &CstObject, event_name: &str) -> Result<CstArray> {
    events.array_value_or_create(event_name).ok_or_else(|| Error::new(format!("\"{event_name}\" is not a list")))
}

fn list_events(events: &CstObject) -> impl Iterator<Item = (String, CstArray)> + use<> {
    events.properties().into_iter().filter_map(|event| Some((event.decoded_name()?, event.array_value()?)))
}

fn remove_property(object: &CstObject, name: &str) {
    if let Some(property) = object.get(name) {
        property.remove();
    }
}

/// Whether `node` is a hook that `is_match` accepts, or a group that has only such hooks.
fn is_matching_item(node: &CstNode, is_match: &dyn Fn(&Value) -> bool) -> bool {
    let item = node.to_serde_value().unwrap_or_default();
    let hooks = settings::get_item_hooks(&item);
    !hooks.is_empty() && hooks.iter().all(is_match)
}

fn is_gatepost_item(node: &CstNode) -> bool {
    is_matching_item(node, &settings::is_gatepost_hook)
}

fn remove_hooks(items: Vec<CstNode>) {
    remove_hooks_if(items, &settings::is_gatepost_hook);
}

fn remove_hooks_if(items: Vec<CstNode>, is_match: &dyn Fn(&Value) -> bool) {
    for item in items {
        if is_matching_item(&item, is_match) {
            item.remove();
        } else if let Some(hooks) = item.as_object().and_then(|group| group.array_value("hooks")) {
            remove_hooks_if(hooks.elements(), is_match);
        }
    }
}

fn to_input_value(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(to_input_value).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, value)| (key, to_input_value(value))).collect())
        }
    }
}
