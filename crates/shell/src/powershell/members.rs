//! The properties and methods of strings, files, lists and tables.

use bstr::ByteSlice;

use super::value::Value;
use super::{PowerShellInterpreter, paths};
use crate::file_system::{Node, SymlinkMode};
use crate::run::ShellState;
use crate::text;

impl PowerShellInterpreter<'_, '_> {
    pub(super) fn get_property(&self, state: &ShellState, value: &Value, name: &str) -> Value {
        match (value, name) {
            (Value::Text(text), "content") if text::parse_download_index(text).is_some() => value.clone(),
            (Value::Table(entries), "keys") => {
                Value::from_items(entries.iter().map(|(key, _)| Value::Text(key.clone())))
            }
            (Value::Table(entries), "values") => Value::from_items(entries.iter().map(|(_, value)| value.clone())),
            (Value::Table(entries), _) => {
                let entry = entries.iter().find(|(key, _)| key.eq_ignore_ascii_case(name.as_bytes()));
                entry.map_or(Value::Unknown, |(_, value)| value.clone())
            }
            (_, "count") | (Value::List(_), "length") if value.is_known() => Value::from_count(value.items().len()),
            (_, "count" | "length") if !value.is_known() => Value::Unknown,
            (Value::List(items), _) => Value::from_items(items.iter().map(|item| self.get_property(state, item, name))),
            (Value::Text(text), "length") => Value::from_count(text.to_str_lossy().encode_utf16().count()),
            (Value::Item(path), _) => {
                let is_directory = || {
                    matches!(
                        self.interpreter.file_system.look_up(state.cwd(), path, SymlinkMode::Follow),
                        Node::Directory(_)
                    )
                };
                match name {
                    "fullname" | "path" | "pspath" | "providerpath" => Value::Text(path.clone()),
                    "name" => Value::Text(paths::get_file_name(path)),
                    "basename" if is_directory() => Value::Text(paths::get_file_name(path)),
                    "basename" => Value::Text(paths::split_extension(path).0),
                    "extension" => Value::Text(paths::split_extension(path).1),
                    "directoryname" => Value::Text(paths::get_parent(path)),
                    "directory" | "parent" => Value::Item(paths::get_parent(path)),
                    "psiscontainer" => Value::Bool(is_directory()),
                    _ => Value::Unknown,
                }
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn call_method(
        &mut self,
        state: &mut ShellState,
        value: Value,
        name: &str,
        arguments: &[Value],
    ) -> Value {
        match (&value, name, arguments) {
            (_, "foreach", [Value::Script(script)]) => Value::from_items(
                value.items().iter().map(|item| self.evaluate_for_item(state, script, item)).collect::<Vec<_>>(),
            ),
            (_, "where", [Value::Script(script)]) => {
                Value::List(self.filter_items(state, value.into_items(), |shell, state, item| {
                    shell.evaluate_for_item(state, script, item)
                }))
            }
            (Value::Script(script), "invoke", _) => {
                let evaluated_arguments = arguments.iter().cloned().map(Into::into).collect();
                self.capture_value(|shell| shell.call_script(state, script, evaluated_arguments, None, false))
            }
            (_, "downloadstring", [url]) => {
                self.interpreter.record_command(state, &[b"DownloadString".to_vec(), url.to_text()]);
                Value::Text(self.interpreter.build_download_text())
            }
            (Value::List(items), ..) if name != "contains" => {
                let results = items.iter().map(|item| self.call_method(state, item.clone(), name, arguments));
                Value::from_items(results.collect::<Vec<_>>())
            }
            (Value::Text(_) | Value::Item(_) | Value::Number(_), "tostring", []) => Value::Text(value.to_text()),
            (Value::Table(_), "kill", _) => self.kill_process(state, &value),
            (Value::Item(_), "delete" | "moveto" | "copyto", _) => {
                let arguments = [std::slice::from_ref(&value), arguments].concat();
                self.call_static_method(state, "io.file", name.trim_end_matches("to"), &arguments)
            }
            (Value::Text(text), ..) if text::is_known(text) && arguments.iter().all(Value::is_known) => self
                .call_string_method(text, name, arguments)
                .filter(|value| self.consume_budget(value))
                .unwrap_or(Value::Unknown),
            _ => Value::Unknown,
        }
    }

    fn call_string_method(&self, text: &[u8], name: &str, arguments: &[Value]) -> Option<Value> {
        let texts: Vec<_> = arguments.iter().map(Value::to_text).collect();
        Some(match (name, texts.as_slice()) {
            ("trim" | "trimstart" | "trimend", _) => {
                let trim_characters = texts.concat();
                let should_trim = |character: char| {
                    if trim_characters.is_empty() {
                        character.is_whitespace()
                    } else {
                        trim_characters.chars().take(64).any(|listed_character| listed_character == character)
                    }
                };
                let text = if name == "trimend" { text } else { text.trim_start_with(should_trim) };
                Value::Text(if name == "trimstart" { text } else { text.trim_end_with(should_trim) }.to_vec())
            }
            ("tolower" | "tolowerinvariant", []) => Value::Text(text.to_lowercase()),
            ("toupper" | "toupperinvariant", []) => Value::Text(text.to_uppercase()),
            ("startswith", [part]) => Value::Bool(text.starts_with(part)),
            ("endswith", [part]) => Value::Bool(text.ends_with(part)),
            ("contains", [part]) => Value::Bool(text.contains_str(part)),
            ("replace", [old, new]) if !old.is_empty() => {
                self.join_texts(&text.split_str(old).map(Vec::from).collect::<Vec<_>>(), new)?
            }
            ("split", [separator]) if !separator.is_empty() => {
                Value::from_items(text.split_str(separator).map(|part| Value::Text(part.to_vec())))
            }
            ("substring", [start, length @ ..]) if text.is_ascii() => {
                let rest = text.get(text::parse_number::<usize>(start)?..)?;
                Value::Text(
                    rest.get(..length.first().map_or(Some(rest.len()), |length| text::parse_number(length))?)?.to_vec(),
                )
            }
            _ => return None,
        })
    }
}
