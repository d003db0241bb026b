//! Cmdlets that list, test or read files.

use bstr::ByteSlice;

use super::CmdletCall;
use crate::file_system::{Node, SymlinkMode};
use crate::powershell::PowerShellInterpreter;
use crate::powershell::paths::{self, has_wildcards, matches_wildcard};
use crate::powershell::value::{Value, fold_case};
use crate::run::ShellState;
use crate::text::{self, Text};

pub fn get_child_item(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    shell.process.needs_output.then_some(())?;
    let (bound, default_path) = (&call.bound, [Value::Text(b".".to_vec())]);
    ["filter", "include", "exclude"].iter().all(|name| bound.get(name).is_none_or(Value::is_known)).then_some(())?;
    let depth = match bound.text("depth") {
        Some(depth) => Some(text::parse_number(&depth)?),
        None => bound.is_switch_set("recurse").then_some(usize::MAX),
    };
    for argument in bound.get("literalpath").map(Value::items).or(call.input_objects("path")).unwrap_or(&default_path) {
        let is_pattern = !bound.has("literalpath") && matches!(argument, Value::Text(name) if has_wildcards(name));
        let (root, matches) = search_items(shell, state, call, &argument.to_text(), is_pattern, depth)?;
        for name in matches.into_iter().filter(|name| call.passes_filters(name, &["include", "filter"])) {
            if bound.is_switch_set(if shell.is_directory(&name) { "file" } else { "directory" }) {
                continue;
            }
            let relative_name = name
                .strip_prefix(paths::join(&root, b"").as_slice())
                .map_or_else(|| paths::get_file_name(&name), Text::from);
            shell.emit(if bound.is_switch_set("name") { Value::Text(relative_name) } else { Value::Item(name) });
        }
    }
    Some(())
}

/// Returns the absolute path of `argument`, and the items that it matches.
fn search_items(
    shell: &PowerShellInterpreter,
    state: &ShellState,
    call: &CmdletCall,
    argument: &[u8],
    is_pattern: bool,
    depth: Option<usize>,
) -> Option<(Text, Vec<Text>)> {
    let (root, shows_hidden) = (shell.to_absolute_path(state, argument)?, call.bound.is_switch_set("force"));
    let matches = match depth {
        None if is_pattern => shell.expand_wildcards(state, argument, shows_hidden)?,
        // Without `-Recurse`, `-Include` is matched against the directory itself.
        None if !call.passes_filters(&root, &["include"]) && call.bound.has("include") => Vec::new(),
        _ if !is_pattern && shell.is_directory(&root) => {
            shell.list_descendants(&root, depth.unwrap_or(0), shows_hidden)
        }
        Some(_) if !is_pattern && call.bound.has("include") => vec![root.clone()],
        // With `-Include`, a pattern is matched only at its own depth. `-File` skips the matching directories.
        Some(depth) if call.bound.has("include") && !selects_all_children(argument) => {
            let list_match = |name: Text| match shell.is_directory(&name) {
                true if call.bound.is_switch_set("file") => Vec::new(),
                true => shell.list_descendants(&name, depth, shows_hidden),
                false => vec![name],
            };
            shell.expand_wildcards(state, argument, shows_hidden)?.into_iter().flat_map(list_match).collect()
        }
        None => Vec::from_iter(
            Some(root.clone()).filter(|name| shell.get_node(name, SymlinkMode::NoFollow) != Node::Missing),
        ),
        // The last component is matched at every depth.
        Some(depth) => {
            let (pattern, directories) =
                (paths::get_file_name(argument), text::join_path(&paths::get_parent(argument), b"."));
            let directories = shell.expand_wildcards(state, &directories, shows_hidden)?;
            let descendants =
                directories.iter().flat_map(|directory| shell.list_descendants(directory, depth, shows_hidden));
            descendants.filter(|name| matches_wildcard(&pattern, &paths::get_file_name(name), false)).collect()
        }
    };
    Some((root, matches))
}

/// Whether `pattern` is `*` in a directory that has no wildcards.
fn selects_all_children(pattern: &[u8]) -> bool {
    paths::get_file_name(pattern) == b"*" && !has_wildcards(&paths::get_parent(pattern))
}

pub fn get_item(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    shell.process.needs_output.then_some(())?;
    for name in call.resolve_paths(shell, state) {
        match name {
            Some(name) if !call.passes_filters(&name, &["include", "filter"]) => {}
            Some(name) if shell.get_node(&name, SymlinkMode::NoFollow) != Node::Missing => {
                shell.emit(Value::Item(name))
            }
            _ => shell.emit(Value::Unknown),
        }
    }
    Some(())
}

pub fn get_content(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    shell.process.needs_output.then_some(())?;
    for name in call.resolve_paths(shell, state) {
        let text = shell.read_file_text(&shell.interpreter.resolve_name(state, &name?, SymlinkMode::Follow)?);
        shell.emit(if call.bound.is_switch_set("raw") { Value::Text(text) } else { Value::from_lines(&text) });
    }
    Some(())
}

pub fn test_path(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let kind = fold_case(&call.bound.text("pathtype").unwrap_or_default());
    let matches_type = |name: &Text| match shell.get_node(name, SymlinkMode::Follow) {
        Node::Missing => false,
        Node::Directory(_) => kind != "leaf",
        _ => kind != "container",
    };
    let exists = call.resolve_paths(shell, state).into_iter().collect::<Option<Vec<_>>>()?.iter().any(matches_type);
    // An unknown program may have created or removed the path.
    (!shell.interpreter.ran_unknown_program()).then(|| shell.emit(Value::Bool(exists)))
}

pub fn join_path(shell: &mut PowerShellInterpreter, _: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let parts = [call.bound.texts("childpath"), call.bound.rest.iter().flat_map(Value::to_texts).collect()].concat();
    let child = parts.join(&b'/').replace("//", "/");
    for directory in call.input_objects("path")? {
        Some(Value::Text(paths::join(&directory.to_text(), &child)))
            .filter(|path| shell.consume_budget(path))
            .map(|path| shell.emit(path))?;
    }
    Some(())
}

pub fn split_path(shell: &mut PowerShellInterpreter, _: &mut ShellState, call: &CmdletCall) -> Option<()> {
    for path in call.input_objects("literalpath").or(call.input_objects("path"))?.iter().map(Value::to_text) {
        shell.emit(Value::Text(
            match ["leaf", "leafbase", "extension"].iter().position(|part| call.bound.is_switch_set(part)) {
                None => paths::get_parent(&path),
                Some(0) => paths::get_file_name(&path),
                Some(1) => paths::split_extension(&path).0,
                Some(_) => paths::split_extension(&path).1,
            },
        ));
    }
    Some(())
}
