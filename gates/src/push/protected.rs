//! Updates of protected refs.

use gatepost_core::Result;
use gatepost_policy::{DirectPush, Policy};
use gatepost_verdict::{Actor, Finding};

use super::Rule;
use super::finding::{BEHIND_MESSAGE, build_finding, quote_remote_name, suggest_pull};
use crate::context::{PushContext, RefUpdate};

pub(super) fn may_fast_forward(policy: &Policy, actor: Actor) -> bool {
    matches!((policy.direct_push, actor), (DirectPush::Anyone, _) | (DirectPush::People, Actor::Person))
}

pub(super) fn check_protected_ref(push: &PushContext, update: &RefUpdate) -> Result<Option<Finding>> {
    let refuse = |message: String, suggested_command| {
        Ok(Some(build_finding(Rule::ProtectedRef, update, message, suggested_command)))
    };
    let Some(new) = update.new else {
        return refuse("this ref is protected, and cannot be deleted".to_owned(), None);
    };
    let is_fast_forward = update.old.map_or(Ok(true), |old| push.repo.is_reachable(&[new], old))?;
    if (is_fast_forward && may_fast_forward(&push.effective_policy.policy, push.actor))
        || (update.old.is_none() && is_remote_empty(push)?)
    {
        return Ok(None);
    }
    let is_behind =
        update.destination.starts_with(b"refs/heads/") && update.old.is_some_and(|old| !push.repo.has_object(old));
    if is_behind && may_fast_forward(&push.effective_policy.policy, push.actor) {
        return refuse(BEHIND_MESSAGE.to_owned(), suggest_pull(push, update)?);
    }
    let advice = match (is_fast_forward || is_behind, push.actor) {
        (false, _) => ", and this push is no fast-forward; push a branch and open a pull request",
        (true, Actor::Agent) => "; push a branch and open a pull request",
        (true, Actor::Person) => {
            "; push a branch and open a pull request, or let people push here with \
             `gatepost config --local directPush people`"
        }
    };
    if is_behind {
        let message = "the remote has commits that this clone has not fetched, so pull them first";
        return refuse(format!("{message}. This ref is also protected{advice}"), suggest_pull(push, update)?);
    }
    let short_id = new.to_hex_with_len(12);
    let build_push_command =
        |remote| format!("git push {remote} {short_id}:refs/heads/change-{}", new.to_hex_with_len(7));
    let suggested_command =
        quote_remote_name(push).filter(|_| update.destination.starts_with(b"refs/heads/")).map(build_push_command);
    refuse(format!("this ref is protected{advice}"), suggested_command)
}

fn is_remote_empty(push: &PushContext) -> Result<bool> {
    if push.updates.iter().any(|update| update.old.is_some()) {
        return Ok(false);
    }
    Ok(!push.repo.list_remote_refs(push.url)?.keys().any(|name| name.starts_with(b"refs/heads/")))
}
