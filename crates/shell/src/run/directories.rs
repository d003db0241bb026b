//! `cd`, `pushd` and `popd`.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
use gatepost_core::paths;

use super::{Interpreter, ShellState, Status};
use crate::file_system::{Node, SymlinkMode};
use crate::options::Options;
use crate::platform;
use crate::text::{self, Text};

pub fn run_cd(interpreter: &mut Interpreter, state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let (options, operands) = Options::parse_leading("L P", args);
    let name = match operands {
        [] => interpreter.get_variable(&state, "HOME"),
        [name] if name == b"-" => interpreter.get_variable(&state, "OLDPWD"),
        [name] => Some(name.clone()),
        _ => return state.finish_with(Status::Failure),
    };
    let name = name.unwrap_or_else(text::unknown);
    let target = match options.last_of(&["L", "P"]) {
        Some("P") => interpreter.resolve_name(&state, &name, SymlinkMode::Follow),
        _ => resolve_directory_name(state.cwd(), &name),
    };
    change_directory(interpreter, state, target)
}

pub fn run_pushd(interpreter: &mut Interpreter, state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let mut stack = state.directory_stack.clone();
    let target = match Options::parse_leading("", args).1 {
        [] => Rc::make_mut(&mut stack).pop().flatten(),
        [name] if !name.starts_with(b"+") => resolve_directory_name(state.cwd(), name),
        _ => None,
    };
    Rc::make_mut(&mut stack).push(state.cwd.clone());
    interpreter.print_unknown();
    let mut states = change_directory(interpreter, state, target);
    for state in states.iter_mut().filter(|state| state.status != Status::Failure) {
        state.directory_stack = stack.clone();
    }
    states
}

pub fn run_popd(interpreter: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    interpreter.print_unknown();
    match Rc::make_mut(&mut state.directory_stack).pop() {
        Some(target) => change_directory(interpreter, state, target.filter(|_| args.is_empty())),
        None => state.finish_with(Status::Failure),
    }
}

fn resolve_directory_name(cwd: Option<&Path>, name: &[u8]) -> Option<PathBuf> {
    resolve_logical_path(cwd, paths::to_bytes(&platform::to_native_path(name)))
}

/// Like bash, removes the component before `..` without checking whether it is a symlink.
pub fn resolve_logical_path(cwd: Option<&Path>, name: &[u8]) -> Option<PathBuf> {
    let name = paths::from_bytes(text::as_known(name)?);
    let mut path = if name.is_absolute() { PathBuf::new() } else { cwd?.to_path_buf() };
    for part in name.components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            Component::CurDir => {}
            _ => path.push(part),
        }
    }
    Some(path)
}

pub fn change_directory(interpreter: &mut Interpreter, state: ShellState, target: Option<PathBuf>) -> Vec<ShellState> {
    let mut entered = ShellState { cwd: target, ..state.clone() };
    let previous = state.cwd().map_or_else(text::unknown, |cwd| paths::to_bytes(cwd).to_vec());
    interpreter.assign_variable(&mut entered, "OLDPWD", vec![previous]);
    let Some(real) = entered.cwd().and_then(|cwd| interpreter.file_system.resolve_path(cwd, SymlinkMode::Follow))
    else {
        return entered.finish_with(Status::LikelySuccess);
    };
    match interpreter.file_system.get_node(&real) {
        Node::Directory(_) => entered.finish_with(Status::Success),
        // An unknown program may have created the directory, and very likely did if its arguments contain the name.
        Node::Missing if interpreter.ran_unknown_program() => {
            let first_missing =
                real.ancestors().take_while(|directory| !interpreter.file_system.exists(directory)).last();
            let name = first_missing.and_then(Path::file_name).unwrap_or_default().as_encoded_bytes();
            if interpreter.unknown_calls.iter().any(|args| args.contains_str(name)) {
                interpreter.file_system.plan_directory(&real);
                return entered.finish_with(Status::LikelySuccess);
            }
            [entered.finish_with(Status::Success), state.finish_with(Status::Failure)].concat()
        }
        _ => state.finish_with(Status::Failure),
    }
}
