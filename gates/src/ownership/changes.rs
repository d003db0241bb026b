//! Finds the owner of a file's uncommitted changes.

use std::fmt;

use gatepost_coord::holds::Holder;
use gatepost_coord::session_list::SessionEntry;
use gatepost_coord::session_marker::MarkerKind;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, debug};
use gatepost_repo::location::Worktree;

use crate::context::GateContext;

/// The owner of a file's uncommitted changes.
#[derive(Debug, Clone)]
pub(crate) enum ChangeOwner {
    Caller,
    Peer(Box<SessionEntry>),
    /// A concurrently running subagent of the same session.
    Sibling(String),
    /// The user, a session that has ended, or a program that no hook observed.
    Unknown,
}

impl fmt::Display for ChangeOwner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Caller => f.write_str("the caller"),
            Self::Peer(peer) => peer.session.fmt(f),
            Self::Sibling(id) => write!(f, "subagent {id}"),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

/// Whose work the uncommitted changes to `path` are. Git must have said that there are some. If a record cannot be
/// read, the error is added to `errors` and the owner is unknown, so that the call's other paths are evaluated.
pub(crate) fn find_change_owner(
    context: &GateContext,
    worktree: &Worktree,
    path: &RepoPath,
    errors: &mut Vec<Error>,
) -> ChangeOwner {
    let holders = context.holds.find_holders_of_changed_file(worktree, path).map_err(|error| errors.push(error));
    let owner = select_owner(context, &holders.unwrap_or_default());
    debug!("owner of {path} in {}: {owner}", worktree.id);
    owner
}

fn select_owner(context: &GateContext, holders: &[Holder]) -> ChangeOwner {
    if let Some(holder) = holders.iter().find(|holder| holder.session_entry.session.is_peer_of(context.session)) {
        return ChangeOwner::Peer(Box::new(holder.session_entry.clone()));
    }
    let is_sibling = |other_id: &&String| {
        context.subagent.is_some_and(|caller_id| caller_id != *other_id)
            && context.session.key().has_marker(&context.repo.state(), MarkerKind::Running, other_id.as_bytes())
    };
    match holders.first() {
        Some(holder) if let Some(sibling) = holder.subagent.as_ref().filter(is_sibling) => {
            ChangeOwner::Sibling(sibling.clone())
        }
        Some(holder) if !holder.inherited => ChangeOwner::Caller,
        _ => ChangeOwner::Unknown,
    }
}
