//! Git's `pre-push` hook: the remote in the arguments, and one line for each ref on standard input.

use std::io::Read;

use bstr::ByteSlice;
use gatepost_core::{Context, Error, Result, text};
use gatepost_evidence::run::RunObserver;
use gatepost_gates::context::{PushContext, RefUpdate};
use gatepost_gates::dispatch::push::evaluate_push;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::ObjectId;
use gatepost_repo::{Repo, parse_id};
use gatepost_verdict::Exit;

use super::GitHookCall;

pub(super) fn run_push_hook(call: &GitHookCall) -> Exit {
    call.report_and_log(&call.run_gates(|| {
        let updates: Vec<_> = read_input()?.lines().map(parse_update).collect::<Result<_>>()?;
        let [remote, url] = [0, 1].map(|index| call.args.get(index).map_or(&b""[..], |arg| arg.as_encoded_bytes()));
        let repo = Repo::open(call.location.clone())?;
        let effective_policy = EffectivePolicy::load_valid_parts(&repo, call.actor);
        let push = PushContext {
            repo: &repo,
            effective_policy: &effective_policy,
            actor: call.actor,
            remote,
            url,
            updates: &updates,
            unpublished_commits: Default::default(),
        };
        Ok(evaluate_push(&push, call.report_policy_errors(&repo, &effective_policy), RunObserver::CONSOLE))
    }))
}

fn read_input() -> Result<Vec<u8>> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).context(|| "cannot read the refs of the push").map(|_| input)
}

/// Reads the new ids from the input of a server's `pre-receive` hook.
pub fn read_received_tips() -> Result<Vec<ObjectId>> {
    let input = read_input()?;
    let ids = input.lines().map(|line| match line.splitn_str(3, " ").collect::<Vec<_>>()[..] {
        [_old, new, _name] => parse_id(new),
        _ => Err(Error::new(format!("{} is not a line of git's pre-receive protocol", text::quote_name(line)))),
    });
    ids.filter(|id| !id.as_ref().is_ok_and(|id| id.is_null())).collect()
}

fn parse_update(line: &[u8]) -> Result<RefUpdate> {
    // The source is as the user typed it, and may hold spaces.
    let [old, destination, new, source] = line.rsplitn_str(4, " ").collect::<Vec<_>>()[..] else {
        return Err(Error::new(format!("{} is not a line of git's pre-push protocol", text::quote_name(line))));
    };
    let parse_optional_id = |hex| parse_id(hex).map(|id| Some(id).filter(|id| !id.is_null()));
    Ok(RefUpdate {
        source: source.into(),
        new: parse_optional_id(new)?,
        destination: destination.into(),
        old: parse_optional_id(old)?,
    })
}
