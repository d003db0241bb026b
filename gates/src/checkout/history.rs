//! Changes to the branch that a peer works on, and to another owner's commits.

use gatepost_coord::session::Activity;
use gatepost_coord::session_marker::MarkerKind;
use gatepost_core::Result;
use gatepost_repo::ObjectId;
use gatepost_repo::location::Worktree;
use gatepost_shell::{Action, Integration, Stash, Step, Switch, Word};
use gatepost_verdict::Severity;

use super::Rule;
use super::suggestion::suggest_other_worktrees;
use crate::context::GateContext;
use crate::output::{GateOutput, PendingFinding};
use crate::ownership::ChangeOwner;

pub(super) fn switches_branch(context: &GateContext, worktree: &Worktree, action: &Action) -> Result<bool> {
    let is_current = |word: &Word| -> Result<bool> {
        let current = context.repo.read_head(&worktree.id)?.branch;
        Ok(matches!(word, Word::Known(name) if name == "HEAD" || Some(name) == current.as_ref()))
    };
    Ok(match action {
        Action::Switch(Switch { new_branch: Some(_), .. } | Switch { detach: true, .. })
        | Action::Bisect
        | Action::Stash(Stash::Branch { .. }) => true,
        Action::Switch(Switch { target: Some(target), .. }) => !is_current(target)?,
        Action::Integrate { verb: Integration::Rebase, step: Step::Start, revisions, .. } => {
            !revisions.get(1).map_or(Ok(true), is_current)?
        }
        _ => false,
    })
}

pub(super) fn check_branch_switch(
    context: &GateContext,
    output: &mut GateOutput,
    worktree: &Worktree,
    command: &str,
) -> Result<()> {
    let may_have_other_holders = context.may_have_other_holders(&worktree.id)?;
    for peer in context.active_peers() {
        let held = if may_have_other_holders { context.holds.list_held_paths(peer)? } else { Vec::new() };
        let reason = match held.iter().find(|(id, _)| *id == worktree.id) {
            Some((_, path)) => format!("holds {path}"),
            None if peer.key.has_marker(&context.repo.state(), MarkerKind::WroteIn, worktree.id.as_bytes())
                && peer.get_activity() != Activity::Idle =>
            {
                "has written in its current turn".to_owned()
            }
            None => continue,
        };
        let message = format!("this would change the branch of {} under {}, which {reason}", worktree.id, peer.session);
        let finding =
            suggest_other_worktrees(context, PendingFinding::for_command(Rule::BranchSwitch.id(), command, message))?;
        output.block_for_peer(peer, &worktree.id, finding, "or ask the person");
    }
    Ok(())
}

pub(super) fn report_rewrite(
    output: &mut GateOutput,
    worktree: &Worktree,
    command: &str,
    commit: ObjectId,
    owner: &ChangeOwner,
) {
    let build_finding = |rule: Rule, author: String| {
        let commit = commit.to_hex_with_len(10);
        PendingFinding::for_command(
            rule.id(),
            command,
            format!("commit {commit} by {author} would be rewritten or dropped"),
        )
        .with_suggested_command(format!("git show --stat {commit}"))
    };
    if matches!(owner, ChangeOwner::Unknown) {
        output.add_finding(Severity::Ask, build_finding(Rule::OthersCommit, "the user or an ended session".to_owned()));
    }
    let build_peer_finding = |name| build_finding(Rule::PeerCommit, name);
    output.block_for_owner(owner, &worktree.id, build_peer_finding, "make a new commit instead, or ask the person");
}
