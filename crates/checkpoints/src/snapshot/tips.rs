//! Restores the branches, detached HEADs and stash entries of a snapshot.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::worktree::locate_worktree;
use super::{Snapshot, Tip, TipName};
use crate::restore::{RestoreReport, ensure_fallback_branch};
use gatepost_core::paths::{self, Bytes, RepoPath};
use gatepost_core::{Result, text};
use gatepost_repo::ObjectId;
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::{Repo, parse_id};

/// The keys of `branch.NAME` that are saved when the branch is about to be deleted.
const BRANCH_CONFIG_KEYS: [&str; 5] = ["remote", "merge", "pushRemote", "rebase", "description"];

enum RefUpdate {
    Applied,
    /// The ref has moved since the snapshot, or git refused the update.
    Rejected,
    /// The checkout would overwrite these files.
    Blocked(Vec<RepoPath>),
}

impl RefUpdate {
    fn from_git_call(call: Git) -> Self {
        if call.run().is_ok() { Self::Applied } else { Self::Rejected }
    }
}

/// The configuration of the branches in `tips` that are about to be deleted, by full key.
pub(super) fn read_branch_config(repo: &Repo, tips: &[Tip]) -> BTreeMap<String, Bytes> {
    let branches = tips.iter().filter_map(|tip| match &tip.name {
        TipName::Branch(name, None) => name.0.to_str().ok(),
        _ => None,
    });
    let keys = branches.flat_map(|branch| BRANCH_CONFIG_KEYS.map(|key| format!("branch.{branch}.{key}")));
    keys.filter_map(|key| repo.get_config(&key).map(|value| (key, Bytes(value.into())))).collect()
}

/// Moves the HEAD of `registered` from `current` to `target`, and keeps all uncommitted changes, staged or not.
fn move_head(repo: &Repo, registered: &Worktree, current: ObjectId, target: ObjectId) -> Result<RefUpdate> {
    let located = locate_worktree(repo.location(), registered);
    let Some(worktree) = located.filter(|worktree| !worktree.has_operation_in_progress()) else {
        return Ok(RefUpdate::Rejected);
    };
    let overwrites = repo.list_overwrites(&worktree, target)?;
    let paths: Vec<_> = overwrites.modified.into_iter().chain(overwrites.untracked).collect();
    if !paths.is_empty() {
        return Ok(RefUpdate::Blocked(paths));
    }
    let (git, [current, target]) = (|| Git::in_worktree(&worktree), [current, target].map(|id| id.to_string()));
    // `git reset --keep` would reset the whole index. A two-tree merge keeps it, and can be repeated after a kill.
    git().args(["update-index", "-q", "--refresh"]).output()?;
    if git().args(["read-tree", "-m", "-u", "--no-recurse-submodules", &current, &target]).run().is_err() {
        return Ok(RefUpdate::Rejected);
    }
    git().args(["update-ref", "-m", "gatepost undo", "HEAD", &target, &current]).run().map(|_| RefUpdate::Applied)
}

impl Snapshot {
    pub(super) fn restore_tip(&self, repo: &Repo, tip: &Tip, index: usize, report: &mut RestoreReport) -> Result<()> {
        let (commit, id) = (tip.commit.as_str(), parse_id(tip.commit.as_bytes())?);
        let (subject, update) = match &tip.name {
            TipName::Former(_) => return Ok(()),
            TipName::Stash(_) if repo.list_stashes()?.iter().any(|entry| entry.id == id) => return Ok(()),
            TipName::Stash(message) => {
                let call = repo.git().args(["stash", "store", "--quiet", "-m"]).arg(paths::from_bytes(&message.0));
                ("the stash entry".to_owned(), RefUpdate::from_git_call(call.arg(commit)))
            }
            TipName::Branch(name, moved_to) => {
                let full_name = [b"refs/heads/", name.0.as_slice()].concat();
                let update_ref = |expected: &str| {
                    let call = repo.git().arg("update-ref").arg(paths::from_bytes(&full_name));
                    RefUpdate::from_git_call(call.args([commit, expected]))
                };
                let update = match (repo.resolve_ref(&full_name)?, repo.find_worktree_by_branch(&name.0)?) {
                    (Some(current), _) if repo.is_reachable(&[current], id)? => return Ok(()),
                    (None, _) => self.restore_branch_config(repo, &name.0).map(|()| update_ref(""))?,
                    (Some(current), _) if Some(current.to_string()) != *moved_to => RefUpdate::Rejected,
                    (Some(current), Some(worktree)) => move_head(repo, worktree, current, id)?,
                    (Some(current), None) => update_ref(&current.to_string()),
                };
                (format!("branch {}", text::quote_name(&name.0)), update)
            }
            TipName::Head(moved_to) => {
                let worktree = repo.find_worktree(&self.worktree)?;
                let head = worktree.map(|worktree| repo.read_head(&worktree.id)).transpose()?;
                let is_detached = head.as_ref().is_some_and(|head| head.branch.is_none());
                let update = match worktree.zip(head.and_then(|head| head.commit)) {
                    Some((_, current)) if repo.is_reachable(&[current], id)? => return Ok(()),
                    Some((worktree, current)) if is_detached && Some(current.to_string()) == *moved_to => {
                        move_head(repo, worktree, current, id)?
                    }
                    _ => RefUpdate::Rejected,
                };
                ("the detached HEAD".to_owned(), update)
            }
        };
        match update {
            RefUpdate::Applied => report.messages.push(format!("restored {subject} at {commit:.10}")),
            RefUpdate::Rejected => {
                if let (branch, true) = ensure_fallback_branch(repo, id, self.id, index)? {
                    let message = format!("{subject} has moved on or is gone, so its commits are on the new branch");
                    report.messages.push(format!("{message} {branch}"));
                }
            }
            RefUpdate::Blocked(paths) => {
                let (branch, _) = ensure_fallback_branch(repo, id, self.id, index)?;
                report.conflicts.push(format!(
                    "{subject} was not moved, because that would overwrite {}; its commits are on the branch {branch}",
                    text::format_truncated_list(&paths, 3)
                ));
            }
        }
        Ok(())
    }

    /// Sets the saved keys of `branch` that have no value now.
    fn restore_branch_config(&self, repo: &Repo, branch: &[u8]) -> Result<()> {
        for key in BRANCH_CONFIG_KEYS.map(|key| format!("branch.{}.{key}", branch.to_str_lossy())) {
            if let Some(value) = self.branch_config.get(&key).filter(|_| repo.get_config(&key).is_none()) {
                repo.git().args(["config", "--local", "--", &key]).arg(paths::from_bytes(&value.0)).run()?;
            }
        }
        Ok(())
    }
}
