//! `git stash`.

use super::action::{Action, Stash, Word};
use super::{SubcommandCall, plumbing, to_word};
use crate::text;

pub fn parse_stash(call: &mut SubcommandCall) -> Action {
    let entry = |index: usize| {
        let name = call.options.operands.get(index)?;
        Some(
            text::parse_number::<u32>(name)
                .map_or(to_word(name), |number| Word::Known(format!("stash@{{{number}}}").into())),
        )
    };
    // A subcommand counts only as the very first argument.
    Action::Stash(match call.args.first().map_or(b"-".as_slice(), Vec::as_slice) {
        [b'-', ..] => parse_push(call, Some(0)),
        b"push" => parse_push(call, Some(1)),
        b"save" => parse_push(call, None),
        b"pop" => Stash::Pop(entry(1)),
        b"apply" => Stash::Apply(entry(1)),
        b"drop" => Stash::Drop(entry(1)),
        b"branch" => Stash::Branch { name: call.operand(1).unwrap_or(Word::Unknown), entry: entry(2) },
        b"clear" => Stash::Clear,
        b"list" | b"show" => return plumbing::parse_query(call),
        b"create" => return Action::Read,
        other => return if text::is_known(other) { Action::Other } else { Action::Unknown },
    })
}

fn parse_push(call: &mut SubcommandCall, first_path: Option<usize>) -> Stash {
    let (paths, options) = (first_path.map(|first| call.collect_pathspecs(first)).unwrap_or_default(), &call.options);
    let extra = options.last_of(&["include-untracked", "all"]);
    Stash::Push {
        paths,
        untracked: extra.is_some(),
        ignored: extra == Some("all"),
        staged_only: options.has("staged"),
        keep_index: options.has("keep-index"),
    }
}
