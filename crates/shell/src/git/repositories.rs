//! The git subcommands that create, remove or locate repositories and worktrees.

use gatepost_core::paths;

use super::action::{Action, Switch};
use super::{SubcommandCall, to_word};
use crate::file_system::SymlinkMode;
use crate::options::Options;
use crate::run::ShellState;
use crate::text;

/// Lets later commands find the root of a new worktree.
fn plan_worktree(call: &mut SubcommandCall, name: &[u8]) {
    if let Some(root) = call.interpreter.resolve_name(&call.context.state, name, SymlinkMode::Follow) {
        call.interpreter.file_system.plan_directory(&root.join(".git"));
        // The checked-out files are unknown.
        call.interpreter.record_unknown_call(call.args);
    }
}

pub fn parse_init(call: &mut SubcommandCall) -> Action {
    plan_worktree(call, call.options.operands.first().copied().unwrap_or(b"."));
    Action::CreateRepository
}

pub fn parse_clone(call: &mut SubcommandCall) -> Action {
    match *call.options.operands {
        [_, directory] => plan_worktree(call, directory),
        [source] => {
            let name = text::base_name(source).rsplit(|&byte| byte == b':').next().unwrap_or_default();
            plan_worktree(call, name.strip_suffix(b".git").unwrap_or(name));
        }
        _ => {}
    }
    Action::CreateRepository
}

pub fn parse_worktree(call: &mut SubcommandCall) -> Action {
    match *call.options.operands {
        [] | [b"list", ..] => Action::Read,
        [b"prune", ..] if call.options.has("dry-run") => Action::Read,
        [b"prune", ..] => Action::PruneWorktrees,
        [b"remove", name] => Action::RemoveWorktree { worktree: to_word(name), force: call.options.count("force") },
        [b"move", name, destination] => {
            plan_worktree(call, destination);
            Action::MoveWorktree { worktree: to_word(name), destination: to_word(destination) }
        }
        [b"add", directory, ..] => {
            plan_worktree(call, directory);
            parse_worktree_add(call, directory)
        }
        [subcommand, ..] if !text::is_known(subcommand) => Action::Unknown,
        _ => Action::Other,
    }
}

fn parse_worktree_add(call: &SubcommandCall, directory: &[u8]) -> Action {
    let (options, target) = (&call.options, call.operand(2));
    let detach = options.has("detach");
    // Without a revision, git checks out or creates the branch that is named after the directory.
    let default_branch = (target.is_none() && !detach).then(|| text::base_name(directory));
    let checkout = Switch {
        new_branch: options.value("B").or(options.value("b")).or(default_branch).map(to_word),
        resets_branch: options.has("B"),
        orphan: options.has("orphan"),
        target,
        detach,
        ..Switch::default()
    };
    Action::AddWorktree {
        root: call.interpreter.resolve_name(&call.context.state, directory, SymlinkMode::Follow),
        checkout,
    }
}

pub fn parse_submodule(call: &mut SubcommandCall) -> Action {
    let Some((subcommand, rest)) = Options::parse_leading("", call.args).1.split_first() else { return Action::Read };
    match subcommand.as_slice() {
        b"foreach" => {
            let state = ShellState { cwd: None, ..call.context.build_child_state(call.interpreter) };
            match Options::parse_leading("", rest).1 {
                [code] => call.interpreter.run_in_new_shell(&state, code, &[]),
                words => _ = call.interpreter.run_program(&state, words),
            }
            Action::Other
        }
        b"update" | b"deinit" if Options::parse("f,force", rest).has("force") => Action::ForceSubmodules,
        b"status" | b"summary" => Action::Read,
        _ => Action::Other,
    }
}

/// Prints the output of the `rev-parse` options that return a path.
pub fn parse_rev_parse(call: &mut SubcommandCall) -> Action {
    let args: Vec<_> = call.args.iter().map(Vec::as_slice).filter(|arg| !arg.starts_with(b"--path-format")).collect();
    let output_path = match *args {
        [b"--show-toplevel"] => call.context.find_worktree_root(call.interpreter),
        [b"--git-dir" | b"--absolute-git-dir"] => call.context.find_git_dir(call.interpreter),
        [b"--git-common-dir"] => call.context.find_common_dir(call.interpreter),
        [b"--git-path", name] if name == b"config" || name.starts_with(b"hooks") => {
            call.context.find_common_dir(call.interpreter).map(|directory| directory.join(paths::from_bytes(name)))
        }
        _ => None,
    };
    if let Some(path) = output_path {
        call.interpreter.print_line(paths::to_bytes(&path));
    }
    Action::Read
}
