//! Determines which commits the remote of a push lacks although a remote-tracking ref reaches them.

use std::collections::{BTreeSet, HashSet};

use bstr::BString;
use gatepost_core::{Result, parallel, record, text};
use gatepost_policy::Mode;
use gatepost_repo::ObjectId;
use gatepost_repo::{Commit, ExcludedHistory, RefListing};
use gatepost_verdict::Gate;
use serde::{Deserialize, Serialize};

use super::content::ContentScan;
use crate::content::{Report, ScanTrigger};
use crate::context::PushContext;

/// The result of comparing the remote-tracking refs of one remote with the repository at its URL.
#[derive(Serialize, Deserialize)]
struct TrackingRecord {
    /// The URL may contain a password.
    url_hash: String,
    /// The tips of the remote-tracking refs that the repository may lack.
    stale_ids: BTreeSet<String>,
}

pub(super) fn scan_fetched_commits(push: &PushContext) -> Result<Report> {
    let commits = list_fetched_commits(push)?;
    if commits.is_empty() {
        return Ok(Report::default());
    }
    let mut scan =
        ContentScan::new(Some(push.repo), push.effective_policy, push.actor, ScanTrigger::Push, &[Gate::Leak])?;
    scan.scan_fetched_commits(push.repo, &push.list_new_ids(), &commits)
}

/// The commits that this push sends and that came from another repository, newest first. Connects to the remote only
/// if its remote-tracking refs indicate such commits, or may describe another repository.
fn list_fetched_commits(push: &PushContext) -> Result<Vec<Commit>> {
    if push.list_new_ids().is_empty() || push.effective_policy.policy.get_mode(Gate::Leak) == Mode::Off {
        return Ok(Vec::new());
    }
    let remote_name = find_remote_name(push);
    let record_path =
        remote_name.as_ref().map(|name| push.repo.state().join("tracking-refs").join(text::compute_short_hash(name)));
    let record = record_path.as_deref().map(record::load_ignoring_corruption::<TrackingRecord>).transpose()?.flatten();
    let url_hash = text::compute_short_hash(push.url);
    let record = record.filter(|record| record.url_hash == url_hash);
    let is_redirected = remote_name.as_ref().map(|name| may_be_redirected(push, name)).transpose()?.unwrap_or(false);
    if let (Some(name), Some(record), false) = (&remote_name, &record, is_redirected)
        && record.stale_ids.is_empty()
        && !has_other_tracking_refs(push, name)?
    {
        return Ok(Vec::new());
    }
    let tracking_refs = push.repo.list_refs("refs/remotes/")?;
    let mut tracked_branches = remote_name.map(|name| select_branches(&tracking_refs, &name)).unwrap_or_default();
    if let Some(record) = &record {
        tracked_branches.retain(|_, id| !record.stale_ids.contains(&id.to_string()));
    }
    let may_be_outdated = is_redirected || (record.is_none() && !tracked_branches.is_empty());
    if !may_be_outdated
        && (tracked_branches.len() == tracking_refs.len()
            || list_fetched_commits_outside(push, tracked_branches.values())?.is_empty())
    {
        return Ok(Vec::new());
    }
    let listing = push.repo.list_remote_refs(push.url);
    let is_listed = listing.is_ok();
    // Without the listing, more commits are scanned.
    let remote_refs = listing.unwrap_or_default();
    if may_be_outdated {
        // A branch whose remote tip is absent here is taken to have advanced from its remote-tracking ref.
        let is_stale = |name: &BString, tracked_id: &mut ObjectId| {
            remote_refs.get(name).is_none_or(|id| id != tracked_id && push.repo.has_object(*id))
        };
        let stale_ids = tracked_branches.extract_if(.., is_stale).map(|(_, id)| id.to_string());
        let stale_ids = stale_ids.chain(record.into_iter().flat_map(|record| record.stale_ids)).collect();
        if let Some(path) = record_path.filter(|_| is_listed) {
            // Without the record, the next push lists the remote's refs again.
            let _ = record::store_record(&path, &TrackingRecord { url_hash, stale_ids });
        }
    }
    list_fetched_commits_outside(push, tracked_branches.values().chain(remote_refs.values()))
}

/// Git reads every remote-tracking ref for this, and for the unpublished commits, so both are requested at once.
fn has_other_tracking_refs(push: &PushContext, remote_name: &[u8]) -> Result<bool> {
    let repo = push.repo.clone();
    parallel::join(move || repo.has_other_tracking_refs(remote_name), || push.list_unpublished_commits()).0
}

/// Whether `push` may go to another repository than the remote-tracking refs of `remote_name` describe: the remote has
/// a `pushurl`, or lacks a pushed branch that has such a ref.
fn may_be_redirected(push: &PushContext, remote_name: &[u8]) -> Result<bool> {
    let created_refs = push.updates.iter().filter(|update| update.old.is_none());
    for branch in created_refs.filter_map(|update| update.destination.strip_prefix(b"refs/heads/")) {
        if push.repo.resolve_ref(&[b"refs/remotes/", remote_name, b"/", branch].concat())?.is_some() {
            return Ok(true);
        }
    }
    Ok(get_remote_config(push, remote_name, "pushurl").is_some())
}

/// The pushed commits that a remote-tracking ref reaches and `remote_ids` do not.
fn list_fetched_commits_outside<'a>(
    push: &PushContext,
    remote_ids: impl Iterator<Item = &'a ObjectId>,
) -> Result<Vec<Commit>> {
    let (new_ids, old_ids) = (push.list_new_ids(), push.list_old_ids());
    let local_ids: HashSet<_> = push.list_unpublished_commits()?.iter().map(|commit| commit.id).collect();
    let excluded_ids: Vec<_> = remote_ids.copied().chain(old_ids).collect();
    let mut fetched_commits = Vec::new();
    for commit in push.repo.list_commits(&new_ids, ExcludedHistory::Only(&excluded_ids))? {
        // The boundary of a shallow clone has no diff. Git sends it only to a remote that has its parents.
        let is_shallow_boundary = commit.parents.is_empty() && !push.repo.get_parents(commit.id)?.is_empty();
        if !local_ids.contains(&commit.id) && !is_shallow_boundary {
            fetched_commits.push(commit);
        }
    }
    Ok(fetched_commits)
}

/// The configured remote that the push names, directly or by its URL.
fn find_remote_name(push: &PushContext) -> Option<Vec<u8>> {
    let has_url = |name: &[u8]| get_remote_config(push, name, "url").is_some_and(|url| url == push.remote);
    push.repo.list_remotes().into_iter().map(Vec::from).find(|name| name == push.remote || has_url(name))
}

fn get_remote_config(push: &PushContext, remote_name: &[u8], key: &str) -> Option<Vec<u8>> {
    push.repo.get_config(&format!("remote.{}.{key}", String::from_utf8_lossy(remote_name)))
}

/// The remote-tracking refs of `remote_name`, under the names that the branches have on that remote.
fn select_branches(tracking_refs: &RefListing, remote_name: &[u8]) -> RefListing {
    let prefix = [b"refs/remotes/", remote_name, b"/"].concat();
    let branches = tracking_refs.iter().filter_map(|(name, &id)| Some((name.strip_prefix(prefix.as_slice())?, id)));
    branches.map(|(branch, id)| ([b"refs/heads/", branch].concat().into(), id)).collect()
}
