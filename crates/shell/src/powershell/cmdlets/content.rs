//! Cmdlets that write into files.

use super::CmdletCall;
use crate::file_system::{Node, SymlinkMode};
use crate::powershell::PowerShellInterpreter;
use crate::powershell::value::{Value, fold_case};
use crate::run::ShellState;
use crate::text::{self, Text};
use crate::{Content, WriteMode};

fn build_write_mode(shell: &PowerShellInterpreter, call: &CmdletCall, lines: Vec<Text>, appends: bool) -> WriteMode {
    let line_ending = if call.bound.is_switch_set("nonewline") { b"" } else { shell.newline() };
    let text: Text = lines.iter().flat_map(|line| [line, line_ending].concat()).collect();
    let is_plain = match call.bound.text("encoding").map(|name| fold_case(&name)).as_deref() {
        Some("utf8nobom") => true,
        Some("ascii") => text.is_ascii(),
        // Windows PowerShell adds a byte order mark, or uses another encoding.
        None | Some("utf8" | "utf-8") => !shell.process.on_windows,
        _ => false,
    };
    let content =
        if is_plain && !call.bound.is_switch_set("asbytestream") { Content::Literal(text) } else { Content::Unknown };
    if appends { WriteMode::Append(content) } else { WriteMode::Replace(content) }
}

pub fn set_content(
    shell: &mut PowerShellInterpreter,
    state: &mut ShellState,
    call: &CmdletCall,
    appends: bool,
) -> Option<()> {
    let objects = call.input_objects("value")?;
    let write_mode = build_write_mode(shell, call, objects.iter().map(Value::to_text).collect(), appends);
    for name in call.resolve_targets(shell, state) {
        if shell.is_directory(&name) {
            // Writing to a directory is a terminating error for `Set-Content`, but not for `Add-Content`.
            appends.then_some(())?;
            continue;
        }
        shell.interpreter.report_write_by_name(state, &name, SymlinkMode::Follow, write_mode.clone());
    }
    (!call.bound.is_switch_set("passthru")).then_some(())
}

pub fn clear_content(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    for name in call.resolve_targets(shell, state) {
        if shell.get_node(&name, SymlinkMode::Follow) != Node::Missing {
            shell.interpreter.report_write_by_name(
                state,
                &name,
                SymlinkMode::Follow,
                WriteMode::Replace(Content::Literal(Text::new())),
            );
        }
    }
    Some(())
}

fn write_single_file(
    shell: &mut PowerShellInterpreter,
    state: &ShellState,
    call: &CmdletCall,
    lines: Vec<Text>,
) -> Option<()> {
    let name = match call.bound.text("literalpath") {
        Some(name) => shell.to_absolute_path(state, &name),
        None => shell.expand_single_path(state, &call.bound.text("path")?),
    }?;
    let appends = call.bound.is_switch_set("append");
    if appends || !call.bound.is_switch_set("noclobber") || shell.get_node(&name, SymlinkMode::Follow) == Node::Missing
    {
        let write_mode = build_write_mode(shell, call, lines, appends);
        shell.interpreter.report_write_by_name(state, &name, SymlinkMode::Follow, write_mode);
    }
    Some(())
}

pub fn out_file(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    write_single_file(
        shell,
        state,
        call,
        call.input_objects("inputobject").unwrap_or_default().iter().map(Value::to_display_text).collect(),
    )
}

pub fn tee_object(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let objects = Value::from_output(call.input_objects("inputobject")?.to_vec());
    match call.bound.text("variable") {
        Some(name) => shell.set_variable(state, &fold_case(&name), objects.clone()),
        None => _ = out_file(shell, state, call),
    }
    shell.emit(objects);
    Some(())
}

pub fn export_to_file(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    write_single_file(shell, state, call, vec![text::unknown()])
}

pub fn download_file(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    if !call.bound.has("outfile") {
        shell.emit(Value::Text(shell.interpreter.build_download_text()));
        return Some(());
    }
    let name = shell.to_absolute_path(state, &call.bound.text("outfile")?)?;
    shell.interpreter.report_write_by_name(state, &name, SymlinkMode::Follow, WriteMode::Replace(Content::Unknown));
    Some(())
}
