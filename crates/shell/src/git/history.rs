//! The git subcommands that update branches and transfer or integrate commits.

use super::action::{Action, Integration, Step};
use super::{SubcommandCall, to_word, to_words};

pub fn parse_push(call: &mut SubcommandCall) -> Action {
    let options = &call.options;
    if options.has("dry-run") {
        return Action::Read;
    }
    let refspecs = options.operands.get(1..).unwrap_or_default();
    Action::Push {
        remote: call.operand(0).or(options.value("repo").map(to_word)),
        refspecs: to_words(refspecs),
        force: options.has_any(&["force", "force-with-lease", "mirror"])
            || refspecs.iter().any(|spec| spec.starts_with(b"+")),
        delete: options.has("delete"),
    }
}

pub fn parse_branch(call: &mut SubcommandCall) -> Action {
    let options = &call.options;
    let force = options.has_any(&["force", "D", "M", "C"]);
    let listing = ["list", "all", "remotes", "contains", "no-contains", "merged", "no-merged", "points-at"];
    match options.operands.as_slice() {
        _ if options.has("dry-run") => Action::Read,
        _ if options.has_any(&["set-upstream-to", "unset-upstream", "edit-description", "delete-merged"]) => {
            Action::Other
        }
        [] => Action::Read,
        names if options.has_any(&["delete", "D"]) => {
            Action::DeleteBranches { names: to_words(names), force, remote: options.has("remotes") }
        }
        [from @ .., to] if options.has_any(&["move", "M", "copy", "C"]) => {
            let from = from.first().copied().map(to_word);
            Action::RenameBranch { from, to: to_word(to), force, copy: options.has_any(&["copy", "C"]) }
        }
        _ if options.has_any(&listing) => Action::Read,
        [name, ..] if force => Action::ResetBranch { name: to_word(name), target: call.operand(1) },
        [name, ..] => Action::CreateBranch { name: to_word(name), target: call.operand(1) },
    }
}

pub fn parse_integration(call: &mut SubcommandCall, verb: Integration) -> Action {
    let options = &call.options;
    if options.has_any(&["dry-run", "show-current-patch"]) {
        return Action::Read;
    }
    let step = match options.last_of(&["abort", "quit", "skip", "continue", "resolved"]) {
        None => Step::Start,
        Some("abort") => Step::Abort,
        Some("quit") => Step::Quit,
        Some("skip") => Step::Skip,
        Some(_) => Step::Continue,
    };
    for code in options.values("exec") {
        let state = call.context.build_child_state(call.interpreter);
        call.interpreter.run_in_new_shell(&state, code, &[]);
    }
    let revisions = if verb == Integration::Am { Vec::new() } else { to_words(&options.operands) };
    Action::Integrate {
        verb,
        step,
        revisions,
        onto: options.value("onto").map(to_word),
        autostash: options.has("autostash"),
        interactive: verb == Integration::Rebase && options.has("interactive"),
    }
}

pub fn parse_bisect(call: &mut SubcommandCall) -> Action {
    match call.args.first().map_or(b"help".as_slice(), Vec::as_slice) {
        b"help" | b"log" | b"terms" | b"view" | b"visualize" => return Action::Read,
        b"run" => {
            let state = call.context.build_child_state(call.interpreter);
            call.interpreter.run_program(&state, &call.args[1..]);
        }
        _ => {}
    }
    Action::Bisect
}
