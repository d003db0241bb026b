//! Cmdlets that create, copy, move and remove files and directories.

use gatepost_core::paths::from_bytes;

use super::{CmdletCall, session};
use crate::file_system::{Node, SymlinkMode};
use crate::powershell::value::{Value, fold_case};
use crate::powershell::{PowerShellInterpreter, paths};
use crate::programs::copy::{self, CopyOptions};
use crate::run::{ShellState, Status};
use crate::text::{self, Text};
use crate::{Content, WriteMode};

/// PowerShell refuses to remove or move the current directory or its ancestors.
fn is_in_use(state: &ShellState, name: &[u8]) -> bool {
    state.cwd().is_some_and(|cwd| cwd.starts_with(from_bytes(name)))
}

pub fn remove_item(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    session::set_environment(shell, state, call);
    let (recurses, is_forced) = (call.bound.is_switch_set("recurse"), call.bound.is_switch_set("force"));
    let mut names = Vec::new();
    for name in call.resolve_paths(shell, state).into_iter().flatten().filter(|name| !is_in_use(state, name)) {
        let searches = recurses && (call.bound.has("include") || call.bound.has("exclude"));
        if searches && matches!(shell.get_node(&name, SymlinkMode::NoFollow), Node::Directory(_)) {
            names.extend(shell.list_descendants(&name, usize::MAX, is_forced).into_iter().rev());
        }
        names.push(name);
    }
    // With `-Recurse`, PowerShell does not apply `-Filter`.
    let include_parameters: &[&str] = if recurses { &["include"] } else { &["include", "filter"] };
    for name in names.iter().filter(|name| call.passes_filters(name, include_parameters)) {
        let Some(path) = shell.interpreter.resolve_name(state, name, SymlinkMode::NoFollow) else { continue };
        let is_nonempty = shell.interpreter.file_system.is_directory(&path)
            && !shell.interpreter.file_system.list_directory(&path).is_empty();
        if is_nonempty && !recurses {
            // PowerShell prompts here, which is a terminating error in a non-interactive session.
            state.status = Status::Failure;
            break;
        }
        let keeps_excluded = is_nonempty && call.bound.has("exclude");
        // Without `-Force` a hidden directory is not removed, but its contents are.
        if (is_forced || is_nonempty || !shell.is_hidden(name)) && !keeps_excluded {
            shell.interpreter.report_removal(&path, recurses);
        }
    }
    Some(())
}

/// Calls `callback` with each source and the value of `parameter`. A script block value is run for each source.
fn for_each_source(
    shell: &mut PowerShellInterpreter,
    state: &mut ShellState,
    call: &CmdletCall,
    parameter: &str,
    callback: impl Fn(&mut PowerShellInterpreter, &ShellState, Option<&[u8]>, &[u8]) -> Option<()>,
) -> Option<()> {
    for source in call.resolve_paths(shell, state) {
        if source.as_ref().is_some_and(|source| !call.passes_filters(source, &["include", "filter"])) {
            continue;
        }
        let value = match call.bound.get(parameter) {
            Some(Value::Script(script)) => {
                shell.evaluate_for_item(state, script, &source.clone().map_or(Value::Unknown, Value::Item)).to_text()
            }
            Some(value) => value.to_text(),
            None => b".".to_vec(),
        };
        callback(shell, state, source.as_deref(), &value);
    }
    (!call.bound.is_switch_set("passthru")).then_some(())
}

/// Returns the absolute destination path for `source`.
fn resolve_destination(
    shell: &PowerShellInterpreter,
    state: &ShellState,
    source: Option<&[u8]>,
    argument: &[u8],
) -> Option<Text> {
    let name = shell.to_absolute_path(state, argument)?;
    let is_file = !source.is_some_and(|source| shell.is_directory(source));
    let is_directory = shell.is_directory(&name) || is_file && paths::to_forward_slashes(argument).ends_with(b"/");
    if is_directory { Some(paths::join(&name, &paths::get_file_name(source?))) } else { Some(name) }
}

pub fn copy_item(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    for_each_source(shell, state, call, "destination", |shell, state, source, argument| {
        let target = shell.interpreter.resolve_name(
            state,
            &resolve_destination(shell, state, source, argument)?,
            SymlinkMode::NoFollow,
        )?;
        let source = source.and_then(|source| shell.interpreter.resolve_name(state, source, SymlinkMode::Follow));
        if source.as_ref().is_some_and(|source| shell.interpreter.file_system.is_directory(source))
            && !call.bound.is_switch_set("recurse")
        {
            shell.interpreter.file_system.plan_directory(&target);
        } else {
            let should_skip = |path: &std::path::Path| !call.passes_filters(gatepost_core::paths::to_bytes(path), &[]);
            CopyOptions { should_skip: &should_skip, ..CopyOptions::FOLLOWING_SYMLINKS }.report_copy(
                shell.interpreter,
                source,
                target,
            );
        }
        Some(())
    })
}

fn move_to(
    shell: &mut PowerShellInterpreter,
    state: &ShellState,
    source: Option<&[u8]>,
    target: Option<Text>,
    replaces: bool,
) -> Option<()> {
    let is_parent_missing = target.as_ref().is_some_and(|target| !shell.is_directory(&paths::get_parent(target)));
    if source.is_some_and(|source| is_in_use(state, source))
        || is_parent_missing && !shell.interpreter.ran_unknown_program()
    {
        return None;
    }
    let locate = |name: Option<&[u8]>| shell.interpreter.resolve_name(state, name?, SymlinkMode::NoFollow);
    let (source, target) = (locate(source), locate(target.as_deref()));
    copy::report_move(shell.interpreter, source, target, !replaces);
    Some(())
}

pub fn move_item(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    for_each_source(shell, state, call, "destination", |shell, state, source, argument| {
        let target = resolve_destination(shell, state, source, argument);
        move_to(shell, state, source, target, call.bound.is_switch_set("force"))
    })
}

pub fn rename_item(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    // Multiple sources are allowed only from a pipeline.
    (call.input.is_some() || call.resolve_paths(shell, state).len() == 1).then_some(())?;
    for_each_source(shell, state, call, "newname", |shell, state, source, name| {
        let target = text::as_known(name)
            .map(|name| paths::join(&paths::get_parent(source.unwrap_or_default()), &paths::get_file_name(name)));
        let target_exists =
            target.as_ref().is_some_and(|target| shell.get_node(target, SymlinkMode::NoFollow) != Node::Missing);
        move_to(shell, state, Some(source.filter(|_| !target_exists)?), target, false)
    })
}

pub fn new_item(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    session::set_environment(shell, state, call);
    create_items(shell, state, call, &call.bound.text("itemtype").map_or("file".into(), |kind| fold_case(&kind)))
}

pub fn new_directory(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    create_items(shell, state, call, "directory")
}

fn create_items(shell: &mut PowerShellInterpreter, state: &ShellState, call: &CmdletCall, kind: &str) -> Option<()> {
    let value = Value::from_output(call.input_objects("value").unwrap_or_default().to_vec()).to_text();
    for argument in call.bound.get("path").map_or(vec![b".".to_vec()], Value::to_texts) {
        let argument = call.bound.text("name").map(|name| paths::join(&argument, &name)).unwrap_or(argument);
        let name = shell.to_absolute_path(state, &argument)?;
        let path = shell.interpreter.resolve_name(state, &name, SymlinkMode::NoFollow)?;
        if "directory".starts_with(kind) {
            shell.interpreter.file_system.plan_directory(&path);
        } else if call.bound.is_switch_set("force") || !shell.interpreter.file_system.exists(&path) {
            if call.bound.is_switch_set("force") {
                shell.interpreter.file_system.plan_directory(path.parent()?);
            }
            let (symlink_mode, content) = match kind {
                _ if "file".starts_with(kind) => (SymlinkMode::Follow, Content::Literal(value.clone())),
                "symboliclink" | "junction" if text::is_known(&value) => {
                    (SymlinkMode::NoFollow, Content::LinkTo(from_bytes(&paths::to_forward_slashes(&value))))
                }
                _ => (SymlinkMode::NoFollow, Content::Unknown),
            };
            shell.interpreter.report_write_by_name(state, &name, symlink_mode, WriteMode::Replace(content));
        }
        shell.emit(Value::Item(name));
    }
    Some(())
}
