//! Cmdlets that change the shell's own state, or run other code.

use std::path::PathBuf;
use std::rc::Rc;

use gatepost_core::paths::from_bytes;

use super::CmdletCall;
use crate::file_system::SymlinkMode;
use crate::powershell::binding::EvaluatedArgument;
use crate::powershell::syntax::tree::Spelling;
use crate::powershell::value::{Value, fold_case};
use crate::powershell::{PowerShellInterpreter, native};
use crate::run::{self, ShellState, Status};
use crate::{Content, WriteMode, text};

fn change_directory(shell: &mut PowerShellInterpreter, state: &mut ShellState, target: Option<PathBuf>) -> Option<()> {
    let mut states = run::change_directory(shell.interpreter, state.clone(), target).into_iter();
    *state = states.next()?;
    shell.process.forked_states.extend(states);
    Some(())
}

pub fn set_location(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let target = match (call.bound.text("path").as_deref(), call.resolve_paths(shell, state).as_slice()) {
        (Some(b"-"), _) => shell.interpreter.get_variable(state, "OLDPWD"),
        (None, []) if !call.bound.has("literalpath") => shell.to_absolute_path(state, b"~"),
        (_, [name]) => name.clone(),
        _ => {
            state.status = Status::Failure;
            return None;
        }
    };
    change_directory(shell, state, target.as_deref().and_then(text::as_known).map(from_bytes))
}

pub fn push_location(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    Rc::make_mut(&mut state.directory_stack).push(state.cwd.clone());
    if call.resolve_paths(shell, state).is_empty() { Some(()) } else { set_location(shell, state, call) }
}

pub fn pop_location(shell: &mut PowerShellInterpreter, state: &mut ShellState, _: &CmdletCall) -> Option<()> {
    let target = Rc::make_mut(&mut state.directory_stack).pop()?;
    change_directory(shell, state, target)
}

pub fn get_location(shell: &mut PowerShellInterpreter, state: &mut ShellState, _: &CmdletCall) -> Option<()> {
    shell.emit(shell.get_variable(state, "pwd"));
    Some(())
}

pub fn define_name(
    shell: &mut PowerShellInterpreter,
    state: &mut ShellState,
    call: &CmdletCall,
    prefix: &str,
) -> Option<()> {
    let value = Value::from_output(call.input_objects("value").unwrap_or_default().to_vec());
    shell.set_variable(state, &format!("{prefix}{}", fold_case(&call.bound.text("name")?)), value);
    Some(())
}

/// Assigns `-Value`, or null, to the paths on the `Env:` drive.
pub fn set_environment(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    for path in [call.bound.texts("path"), call.bound.texts("literalpath")].concat() {
        if let Some((_, name)) = path.split_at_checked(4).filter(|(drive, _)| drive.eq_ignore_ascii_case(b"env:")) {
            let name = format!("env:{}", text::to_parser_source(name).trim_start_matches(['/', '\\']));
            shell.set_variable(state, &name, call.bound.get("value").cloned().unwrap_or_default());
        }
    }
    Some(())
}

pub fn invoke_expression(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    for code in call.input_objects("command")? {
        shell.run_code(state, &code.to_text(), Vec::new());
    }
    Some(())
}

pub fn invoke_command(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let Value::Script(script) = call.bound.get("scriptblock")? else { return None };
    let arguments = call.bound.get("argumentlist").map(Value::items).unwrap_or_default();
    let evaluated_arguments = arguments.iter().cloned().map(Into::into).collect();
    shell.call_script(state, script, evaluated_arguments, call.input.clone(), call.bound.is_switch_set("nonewscope"));
    None
}

pub fn start_process(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    for name in ["redirectstandardoutput", "redirectstandarderror"].iter().filter_map(|name| call.bound.text(name)) {
        if let Some(name) = shell.to_absolute_path(state, &name) {
            shell.interpreter.report_write_by_name(
                state,
                &name,
                SymlinkMode::Follow,
                WriteMode::Replace(Content::Unknown),
            );
        }
    }
    let mut child = state.clone();
    if let Some(directory) = call.bound.text("workingdirectory") {
        child.cwd = shell.to_absolute_path(state, &directory).map(|directory| from_bytes(&directory));
    }
    // The list is joined and split again, so an argument that contains a space is split.
    let words = native::split_command_line(&call.bound.text("argumentlist").unwrap_or_default());
    let (name, evaluated_arguments) = (
        call.bound.text("filepath")?,
        words.into_iter().map(|word| EvaluatedArgument::Value(Value::Text(word), Spelling::Quoted)).collect(),
    );
    shell.capture_output(false, |shell| shell.run_native_program(&mut child, &name, evaluated_arguments, None));
    None
}
