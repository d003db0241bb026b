//! Finds the owner of a commit or a stash entry.

use gatepost_coord::authorship::Artifact;
use gatepost_coord::session::{Session, SessionKey};
use gatepost_coord::session_marker::MarkerKind;
use gatepost_core::Result;
use gatepost_repo::{Commit, ObjectId, StashEntry};

use super::changes::ChangeOwner;
use crate::context::GateContext;

/// How far the search for a peer's commit continues once the commits are known not to be all the caller's.
pub(super) const MAX_SEARCHED_COMMITS: usize = 1000;

/// The longest delay between a `MarkerKind::Stashed` marker and the entry that it stands for.
const MAX_STASH_DELAY_SECONDS: u64 = 120;

/// The owner of whatever `is_author` recognizes. A session shares its work with its own subagents.
fn find_owner(context: &GateContext, is_author: impl Fn(&Session) -> bool) -> ChangeOwner {
    if is_author(context.session) {
        return ChangeOwner::Caller;
    }
    if let Some(peer) = context.active_peers().find(|peer| is_author(&peer.session)) {
        return ChangeOwner::Peer(Box::new(peer.clone()));
    }
    let sessions = context.holds.session_list().entries.iter().map(|entry| &entry.session);
    if sessions.filter(|session| !session.is_peer_of(context.session)).any(is_author) {
        ChangeOwner::Caller
    } else {
        ChangeOwner::Unknown
    }
}

fn find_artifact_owner(context: &GateContext, artifact: &Artifact) -> ChangeOwner {
    let is_author = |key: SessionKey| artifact.has_author(&context.repo.state(), &key);
    find_owner(context, |session| is_author(session.key()))
}

/// The session whose command produced exactly the object `id`.
pub(super) fn find_object_owner(context: &GateContext, id: ObjectId) -> ChangeOwner {
    find_artifact_owner(context, &Artifact::Object(id))
}

/// The session that wrote the commit `id`, or the commit that it was rebased from.
pub(super) fn find_commit_owner(context: &GateContext, id: ObjectId) -> Result<ChangeOwner> {
    Ok(find_artifact_owner(
        context,
        &Artifact::from_commit(&context.repo.get_author_timestamp(id)?, &context.repo.read_commit_message(id)?),
    ))
}

/// A live peer if it wrote any of `commits`, the caller if it wrote all of them. Merge commits are skipped.
pub(crate) fn find_commits_owner(context: &GateContext, commits: &[Commit]) -> Result<ChangeOwner> {
    let mut owner = ChangeOwner::Caller;
    for (index, commit) in commits.iter().filter(|commit| commit.parents.len() < 2).enumerate() {
        if index >= MAX_SEARCHED_COMMITS && matches!(owner, ChangeOwner::Unknown) {
            break;
        }
        match find_commit_owner(context, commit.id)? {
            ChangeOwner::Caller => {}
            ChangeOwner::Unknown => owner = ChangeOwner::Unknown,
            peer => return Ok(peer),
        }
    }
    Ok(owner)
}

/// The session whose command created `entry`, or else the one in whose linked home it was created.
pub(crate) fn find_stash_owner(context: &GateContext, entry: &StashEntry) -> ChangeOwner {
    let (repo, state) = (context.repo, context.repo.state());
    let is_probable_author = |session: &Session| {
        let Some(home) = session.home_worktree.as_ref().and_then(|home| repo.find_worktree(home).ok()?) else {
            return false;
        };
        let mut seconds = entry.created_at.saturating_sub(MAX_STASH_DELAY_SECONDS)..=entry.created_at;
        let key = session.key();
        ((!home.id.is_primary() && entry.created_at >= session.entered_at.as_secs())
            || seconds.any(|second| key.has_marker(&state, MarkerKind::Stashed, second.to_string().as_bytes())))
            && repo.could_have_stashed(home, entry) == Ok(true)
    };
    match find_object_owner(context, entry.id) {
        ChangeOwner::Unknown => find_owner(context, is_probable_author),
        owner => owner,
    }
}
