//! The git subcommands that move HEAD or restore content.

use super::action::{Action, ResetMode, Restore, Switch, Word};
use super::{SubcommandCall, to_word, to_words};
use crate::options::Options;

/// The pathspec of the whole worktree.
fn root_pathspec() -> Word {
    to_word(b":/")
}

fn parse_revision(text: &[u8]) -> Word {
    to_word(if text == b"-" { b"@{-1}" } else { text })
}

/// Reads operands of the form `[REVISION] [--] [PATH...]`. Without `--`, the first may be either.
fn parse_revision_and_paths(call: &mut SubcommandCall, action: impl Fn(Option<Word>, Vec<Word>) -> Action) -> Action {
    let first = call.options.operands.first().copied().filter(|_| call.options.separator != Some(0));
    let Some(first) = first else { return action(None, call.collect_pathspecs(0)) };
    let is_revision = call.options.separator.is_some()
        || call.options.has("pathspec-from-file")
        || matches!(first, b"-" | b"@" | b"HEAD" | [b'H', b'E', b'A', b'D', b'~' | b'^' | b'@', ..]);
    // No ref's name can start like this.
    let is_path = matches!(first, [b'.' | b'/' | b'*', ..] | b":/") && !first.starts_with(b"...");
    if is_revision {
        action(Some(parse_revision(first)), call.collect_pathspecs(1))
    } else if is_path {
        action(None, call.collect_pathspecs(0))
    } else {
        let (if_revision, if_path) =
            (action(Some(to_word(first)), call.collect_pathspecs(1)), action(None, call.collect_pathspecs(0)));
        Action::Ambiguous { word: to_word(first), if_revision: if_revision.into(), if_path: if_path.into() }
    }
}

pub fn parse_reset(call: &mut SubcommandCall) -> Action {
    let mode = match call.options.last_of(&["hard", "soft", "mixed", "merge", "keep"]) {
        Some("hard") => ResetMode::Hard,
        Some("soft") => ResetMode::Soft,
        Some("merge") => ResetMode::Merge,
        Some("keep") => ResetMode::Keep,
        _ => {
            return parse_revision_and_paths(call, |target, paths| Action::Reset {
                mode: ResetMode::Mixed,
                target,
                paths,
            });
        }
    };
    // Git refuses paths in these modes.
    match (call.options.operands.as_slice(), call.options.separator) {
        ([], _) | ([_], None | Some(1)) => Action::Reset { mode, target: call.operand(0), paths: Vec::new() },
        (operands, _) if to_words(operands).contains(&Word::Unknown) => {
            Action::Reset { mode, target: Some(Word::Unknown), paths: Vec::new() }
        }
        _ => Action::Read,
    }
}

/// `create` and `overwrite` are the subcommand's option names for `-b` and `-B`.
fn parse_switch_options(options: &Options, create: &str, overwrite: &str) -> Switch {
    let target = options.operands.first().copied();
    let branch_name = [create, overwrite, "orphan"].into_iter().find_map(|option| options.value(option));
    // `--track origin/topic` makes `topic`.
    let tracked = target.filter(|_| options.has("track")).and_then(|name| name.splitn(2, |&byte| byte == b'/').last());
    Switch {
        target: target.map(parse_revision),
        new_branch: branch_name.or(tracked).map(to_word),
        resets_branch: options.has(overwrite),
        orphan: options.has("orphan"),
        detach: options.has("detach"),
        force: options.has_any(&["force", "discard-changes"]),
        merge: options.has_any(&["merge", "conflict"]),
    }
}

pub fn parse_switch(call: &mut SubcommandCall) -> Action {
    Action::Switch(parse_switch_options(&call.options, "create", "force-create"))
}

pub fn parse_checkout(call: &mut SubcommandCall) -> Action {
    let switch = parse_switch_options(&call.options, "b", "B");
    if switch.new_branch.is_some() || switch.detach {
        return Action::Switch(switch);
    }
    let (overlay, picks_hunks) = (!call.options.is_negated("overlay"), call.options.has("patch"));
    parse_revision_and_paths(call, |source, mut paths| {
        if paths.is_empty() && picks_hunks {
            paths.push(root_pathspec());
        }
        match (source, paths.is_empty()) {
            (None, true) if !switch.force => Action::Read,
            (target, true) => Action::Switch(Switch { target, ..switch.clone() }),
            (source, false) => {
                Action::Restore(Restore { staged: source.is_some(), source, paths, worktree: true, overlay })
            }
        }
    })
}

pub fn parse_restore(call: &mut SubcommandCall) -> Action {
    let (mut paths, options) = (call.collect_pathspecs(0), &call.options);
    if paths.is_empty() && options.has("patch") {
        paths.push(root_pathspec());
    }
    if paths.is_empty() {
        return Action::Read;
    }
    let staged = options.has("staged");
    let source = options.value("source").or(staged.then_some(b"HEAD")).map(parse_revision);
    Action::Restore(Restore {
        source,
        paths,
        staged,
        worktree: !staged || options.has("worktree"),
        overlay: options.has("overlay"),
    })
}

pub fn parse_checkout_index(call: &mut SubcommandCall) -> Action {
    // These options write outside the tracked paths.
    if call.options.has_any(&["temp", "prefix"]) {
        return Action::Other;
    }
    // Without `--force` it only creates missing files.
    if !call.options.has("force") {
        return Action::ModifyWorktree;
    }
    let paths = match call.options.last_of(&["all", "stdin"]) {
        Some("all") => vec![to_word(b".")],
        Some(_) => call.read_pathspec_file(b"-", call.options.has("z")),
        None => call.collect_pathspecs(0),
    };
    if paths.is_empty() {
        return Action::Read;
    }
    Action::Restore(Restore { source: None, paths, staged: false, worktree: true, overlay: true })
}

pub fn parse_read_tree(call: &mut SubcommandCall) -> Action {
    match (call.options.has("dry-run"), call.options.has("u")) {
        (true, _) => Action::Read,
        (false, true) => Action::ReadTree { trees: to_words(&call.options.operands), force: call.options.has("reset") },
        (false, false) if call.uses_alternate_index() => Action::Other,
        (false, false) if call.options.has("prefix") => Action::ModifyWorktree,
        (false, false) => Action::Reset { mode: ResetMode::Mixed, target: None, paths: vec![root_pathspec()] },
    }
}
