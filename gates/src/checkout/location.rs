//! Changes in a worktree that is not the caller's to change: a peer's home worktree, or the primary.

use std::path::Path;

use gatepost_coord::session::Activity;
use gatepost_coord::session_list::SessionEntry;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, text};
use gatepost_policy::{Dispatch, Primary};
use gatepost_repo::location::{Location, Worktree};
use gatepost_shell::{Action, Integration, Word};
use gatepost_verdict::Severity;

use super::Rule;
use super::suggestion::suggest_other_worktrees;
use crate::context::GateContext;
use crate::output::{GateOutput, PendingFinding};
use crate::ownership::{ChangeOwner, Completion, find_change_owner};
use crate::target::GitCallContext;

pub(super) fn check_write(
    context: &GateContext,
    output: &mut GateOutput,
    worktree: &Worktree,
    subject: &RepoPath,
    location: &Path,
    completion: Completion,
) -> Result<()> {
    // A session that was allowed to start an operation must be able to complete or cancel it.
    if completion == Completion::Own {
        return Ok(());
    }
    if !worktree.id.is_primary() {
        let home_peer = context
            .peers_based_in(&worktree.id)
            .next()
            .filter(|_| context.session.home_worktree.as_ref() != Some(&worktree.id));
        // After approval, the caller may use the worktree for as long as the peer stays idle.
        let is_transferred = |peer: &SessionEntry| {
            context.session.transfers_received.contains_key(&peer.key) && peer.get_activity() == Activity::Idle
        };
        if let Some(peer) = home_peer.filter(|peer| !is_transferred(peer)) {
            let message = format!("this is in {}, the home of {}", worktree.id, peer.session);
            output.block_for_peer(
                peer,
                &worktree.id,
                PendingFinding::for_path(Rule::PeerWorktree.id(), subject, message),
                "work in your own worktree",
            );
        }
        return Ok(());
    }
    let leftover = find_leftover_directory(&worktree.root, location)
        .map(|directory| format!(" ({} is a leftover directory, not a worktree)", text::format_path(directory)));
    let message_prefix = format!("this is in the primary checkout{}", leftover.unwrap_or_default());
    if context.policy().primary == Primary::ReadOnly {
        output.add_finding(
            Severity::Deny,
            suggest_other_worktrees(
                context,
                PendingFinding::for_path(
                    Rule::ReadOnly.id(),
                    subject,
                    format!("{message_prefix}, which is read-only for agents"),
                ),
            )?,
        );
    } else if let Some(home_worktree) =
        find_home_worktree(context)?.filter(|home_worktree| !home_worktree.id.is_primary())
    {
        let message = format!(
            "{message_prefix}, and this session's home is {}; work in {}",
            home_worktree.id,
            text::format_path(&home_worktree.root)
        );
        let severity = if completion == Completion::Unattributed { Severity::Ask } else { Severity::Deny };
        output.add_finding(severity, PendingFinding::for_path(Rule::Primary.id(), subject, message));
    }
    Ok(())
}

pub(super) fn check_worktree_removal(
    context: &GateContext,
    output: &mut GateOutput,
    worktree: &Worktree,
) -> Result<()> {
    for peer in context.peers_based_in(&worktree.id) {
        let message = format!("this would remove {}, the home of {}", worktree.id, peer.session);
        output.block_for_peer(
            peer,
            &worktree.id,
            PendingFinding::for_command(Rule::PeerWorktree.id(), "a worktree", message),
            "leave it until that session has ended",
        );
    }
    Ok(())
}

/// Tells a session that starts in a leftover directory that it is really in the primary.
pub(super) fn check_session_start(output: &mut GateOutput, start_location: &Location, directory: &Path) {
    let primary = start_location.root.as_ref().filter(|_| start_location.worktree_id().is_primary());
    if let Some(leftover) = primary.and_then(|primary| find_leftover_directory(primary, directory)) {
        let message = format!(
            "{} is a leftover directory, not a worktree: git commands there act on the primary checkout",
            text::format_path(leftover)
        );
        output.add_finding(Severity::Note, PendingFinding::for_command(Rule::Leftover.id(), "this session", message));
    }
}

pub(super) fn check_dispatch(context: &GateContext, output: &mut GateOutput) -> Result<()> {
    if context.policy().dispatch_from_primary == Dispatch::Deny
        && context.session.home_worktree.as_ref().is_some_and(|home_worktree| home_worktree.is_primary())
    {
        let message = "the policy allows no subagent in the primary checkout; start it with isolation \"worktree\"";
        output.add_finding(
            Severity::Deny,
            suggest_other_worktrees(
                context,
                PendingFinding::for_command(Rule::Dispatch.id(), "this subagent", message),
            )?,
        );
    }
    Ok(())
}

/// A merge or pull may update the primary if every peer there is idle and the update touches no held file.
pub(super) fn is_harmless_update(
    context: &GateContext,
    output: &mut GateOutput,
    git_context: &GitCallContext,
    worktree: &Worktree,
    action: &Action,
) -> Result<bool> {
    let Action::Integrate { verb, revisions, .. } = action else { return Ok(false) };
    if !worktree.id.is_primary()
        || context.peers_based_in(&worktree.id).any(|peer| peer.get_activity() != Activity::Idle)
    {
        return Ok(false);
    }
    if !context.may_have_other_holders(&worktree.id)? {
        return Ok(true);
    }
    // What a pull will fetch is not known yet, so the current upstream is used as an approximation.
    let upstream = [Word::Known("@{upstream}".into())];
    let incoming = if *verb == Integration::Merge && !revisions.is_empty() { &revisions[..] } else { &upstream };
    let targets = Vec::from_iter(git_context.resolve_commit(None)?);
    for entry in git_context.list_status(&[], false)? {
        if matches!(find_change_owner(context, worktree, &entry.path, &mut output.errors), ChangeOwner::Peer(_)) {
            for word in incoming {
                if git_context
                    .resolve_commit(Some(word))?
                    .map_or(Ok(true), |tip| context.repo.has_unmerged_change(b"incoming", tip, &entry.path, &targets))?
                {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}

/// Returns the caller's home worktree, unless it has been removed.
fn find_home_worktree<'a>(context: &GateContext<'a>) -> Result<Option<&'a Worktree>> {
    Ok(context
        .session
        .home_worktree
        .as_ref()
        .map(|home_worktree| context.repo.find_worktree(home_worktree))
        .transpose()?
        .flatten())
}

/// Finds the ancestor of `location` in `.claude/worktrees` that is a plain directory of the primary, not a worktree.
fn find_leftover_directory<'a>(primary: &Path, location: &'a Path) -> Option<&'a Path> {
    let client_worktrees = primary.join(".claude/worktrees");
    location.ancestors().find(|directory| directory.parent() == Some(&client_worktrees))
}
