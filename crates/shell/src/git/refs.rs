//! Subcommands other than `branch` that update refs or reflogs.

use bstr::ByteSlice;

use super::action::{Action, ResetMode, Stash, Switch, Word};
use super::{SubcommandCall, report_action, to_word, to_words};
use crate::text;

const STASH_NAMES: [&[u8]; 2] = [b"stash", b"refs/stash"];

pub fn parse_update_ref(call: &mut SubcommandCall) -> Action {
    let follows_symref = !call.options.has("no-deref");
    if call.options.has("stdin") {
        for action in read_transaction(call, follows_symref) {
            report_action(call.interpreter, &call.context.state, action);
        }
        return Action::Other;
    }
    match *call.options.operands {
        [name, ..] if call.options.has("d") => classify_update(name, None, follows_symref),
        [name, target, ..] => classify_update(name, Some(target), follows_symref),
        // One unknown operand may expand to several words.
        [name] if !text::is_known(name) => classify_update(name, None, follows_symref),
        _ => Action::Other,
    }
}

/// Parses the instructions that `update-ref --stdin` reads.
fn read_transaction(call: &mut SubcommandCall, follows_symref: bool) -> Vec<Action> {
    let input = call.interpreter.read_file(&call.context.state, b"-");
    // With `-z`, an instruction's values are separate NUL-terminated fields.
    let mut records = input.split_str(if call.options.has("z") { "\0" } else { "\n" });
    let mut actions = Vec::new();
    while let Some(record) = records.next() {
        actions.push(match *record.split_str(" ").collect::<Vec<_>>() {
            [b"update", name, target, ..] => classify_update(name, Some(target), follows_symref),
            [b"update", name] => classify_update(name, records.next(), follows_symref),
            [b"delete", name, ..] => classify_update(name, None, follows_symref),
            [instruction, ..] if !text::is_known(instruction) => classify_update(instruction, None, follows_symref),
            _ => continue,
        });
    }
    actions
}

/// Returns the action that points the ref `name` at `target`. No `target`, or the null id, deletes the ref.
fn classify_update(name: &[u8], target: Option<&[u8]>, follows_symref: bool) -> Action {
    let target = target.filter(|target| target.iter().any(|&byte| byte != b'0')).map(to_word);
    let known_prefix = name.split(|&byte| byte == text::UNKNOWN_MARKER).next().unwrap_or_default();
    match (name, target) {
        (b"HEAD", target @ Some(_)) if follows_symref => {
            Action::Reset { mode: ResetMode::Soft, target, paths: Vec::new() }
        }
        (b"HEAD", target @ Some(_)) => Action::Switch(Switch { target, detach: true, ..Switch::default() }),
        (b"HEAD", None) => Action::UpdateRef { branch: None, target: None },
        (b"refs/stash", None) => Action::Stash(Stash::Clear),
        (_, target) if let Some(branch) = name.strip_prefix(b"refs/heads/") => {
            Action::UpdateRef { branch: Some(to_word(branch)), target }
        }
        (_, target) if !text::is_known(name) && b"refs/heads/".starts_with(known_prefix) => {
            Action::UpdateRef { branch: Some(Word::Unknown), target }
        }
        _ => Action::Other,
    }
}

pub fn parse_refs(call: &mut SubcommandCall) -> Action {
    let follows_symref = !call.options.has("no-deref");
    match *call.options.operands {
        [] | [b"list" | b"exists" | b"verify", ..] => Action::Read,
        [b"update", name, target, ..] => classify_update(name, Some(target), follows_symref),
        [b"delete", name, ..] => classify_update(name, None, follows_symref),
        [b"rename", from, to]
            if let (Some(from), Some(to)) = (from.strip_prefix(b"refs/heads/"), to.strip_prefix(b"refs/heads/")) =>
        {
            Action::RenameBranch { from: Some(to_word(from)), to: to_word(to), force: false, copy: false }
        }
        _ => Action::Other,
    }
}

pub fn parse_symbolic_ref(call: &mut SubcommandCall) -> Action {
    match *call.options.operands {
        [b"HEAD", target] => {
            let branch = target.strip_prefix(b"refs/heads/").unwrap_or(target);
            Action::Switch(Switch { target: Some(to_word(branch)), ..Switch::default() })
        }
        [_] if !call.options.has("delete") => Action::Read,
        _ => Action::Other,
    }
}

pub fn parse_reflog(call: &mut SubcommandCall) -> Action {
    let options = &call.options;
    let (subcommand, names) = options.operands.split_first().unzip();
    let names = names.unwrap_or_default();
    let includes_stash =
        options.has("all") || names.iter().any(|name| STASH_NAMES.contains(name) || !text::is_known(name));
    match subcommand.copied().unwrap_or(b"show") {
        _ if options.has("dry-run") => Action::Read,
        b"expire" if includes_stash => Action::ExpireStash {
            expire: options.value("expire").map(to_word),
            expire_unreachable: options.value("expire-unreachable").map(to_word),
        },
        b"drop" if includes_stash => Action::Stash(Stash::Clear),
        b"delete" => {
            let is_stash_entry = |name: &&&[u8]| {
                name.split_once_str("@{").map_or(!text::is_known(name), |(log, _)| STASH_NAMES.contains(&log))
            };
            for name in names.iter().filter(is_stash_entry) {
                report_action(call.interpreter, &call.context.state, Action::Stash(Stash::Drop(Some(to_word(name)))));
            }
            Action::Other
        }
        b"expire" | b"drop" | b"write" => Action::Other,
        other if text::is_known(other) => Action::Read,
        _ => Action::Unknown,
    }
}

pub fn parse_fetch(call: &mut SubcommandCall) -> Action {
    if call.options.has("dry-run") {
        return Action::Other;
    }
    let refspecs = to_words(call.options.operands.get(1..).unwrap_or_default());
    Action::Fetch { remote: call.operand(0), refspecs, force: call.options.has("force") }
}

pub fn parse_remote(call: &mut SubcommandCall) -> Action {
    match *call.options.operands {
        [] | [b"show" | b"get-url", ..] => Action::Read,
        [b"update", ..] => Action::Fetch { remote: None, refspecs: Vec::new(), force: false },
        _ => Action::Other,
    }
}

pub fn parse_tag(call: &mut SubcommandCall) -> Action {
    if call.options.operands.is_empty() || call.options.has_any(&["list", "verify"]) {
        Action::Read
    } else {
        Action::Other
    }
}

pub fn parse_send_pack(call: &mut SubcommandCall) -> Action {
    if call.options.has("dry-run") { Action::Read } else { Action::SendPack }
}

pub fn parse_filter_repo(call: &mut SubcommandCall) -> Action {
    let options = &call.options;
    if options.has_any(&["analyze", "dry-run", "version"]) {
        return Action::Other;
    }
    Action::FilterRepo { force: options.has("force"), partial: options.has_any(&["partial", "refs"]) }
}
