//! Lets a recorded call use what snapshots have: the listing format, and recreating a removed worktree.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use gatepost_coord::visibility;
use gatepost_core::paths::Bytes;
use gatepost_core::{Error, Result, text};
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;

use super::worktree::{DELETING_CAUSES, locate_worktree};
use super::{OnDisk, SavedFile, Snapshot, Tip, TipName, WORKTREES_LOCK_TIMEOUT, lock_worktrees};
use crate::change::{RefChange, RefKey};
use crate::record::CallRecord;
use crate::restore::RestoreReport;
use crate::version::Version;

fn to_tip(RefChange { key, before, after }: &RefChange) -> Option<Tip> {
    let commit = key.get_commit(before.as_ref())?.to_string();
    let name = match key {
        RefKey::Branch(name) => TipName::Branch(name.clone(), after.as_ref().map(|commit| commit.0.to_string())),
        RefKey::Stash(_) => TipName::Stash(Bytes(before.as_ref()?.0.split_once_str(" ")?.1.into())),
        _ => return None,
    };
    Some(Tip { commit, name })
}

impl Snapshot {
    /// Describes the state before a call in the format of a snapshot. The result is for listing, not for restoring.
    pub fn from_call(record: &CallRecord) -> Self {
        let files = record.changes.files.iter().filter_map(|change| {
            let on_disk = match (&change.before, &change.after) {
                (Some(Version::File { mode, .. }), _) => Some(OnDisk::File { mode: *mode }),
                (Some(Version::Symlink { .. }), _) => Some(OnDisk::Link),
                (None, Some(after)) if !after.is_directory() => None,
                _ => return None,
            };
            let (path, replaceable) = (change.key.clone(), Vec::new());
            Some(SavedFile { path, on_disk, content: None, staged: None, is_conflicted: false, replaceable })
        });
        let mut files: Vec<_> = files.collect();
        files.sort_by(|left, right| left.path.cmp(&right.path));
        Self {
            id: record.id,
            time: record.time,
            cause: record.command.clone(),
            worktree: record.worktree.clone(),
            root: record.root.clone(),
            branch: record.branch.clone(),
            head: record.head.clone(),
            files,
            tips: record.changes.refs.iter().filter_map(to_tip).collect(),
            removed_from: None,
            branch_config: BTreeMap::new(),
        }
    }

    /// The worktree in which to undo `record`. If the call removed it, it is recreated as a clean checkout, except in a
    /// dry run, which then gets `None`.
    pub(crate) fn find_call_worktree(
        repo: &Repo,
        record: &CallRecord,
        is_dry_run: bool,
        report: &mut RestoreReport,
    ) -> Result<Option<Worktree>> {
        let snapshot = Self { cause: DELETING_CAUSES[1].to_owned(), files: Vec::new(), ..Self::from_call(record) };
        let is_same = |worktree: &&Worktree| snapshot.is_original(worktree) || worktree.root == snapshot.root();
        let registered = repo.find_worktree(&record.worktree)?.filter(is_same);
        let located = registered.and_then(|worktree| locate_worktree(repo.location(), worktree));
        let root = text::format_path(&snapshot.root());
        if located.is_some() {
            return Ok(located);
        } else if registered.is_some_and(visibility::is_hidden) {
            let cause = format!("call {} was in {}, and {root} is not mounted here", record.id, record.worktree);
            return Err(Error::usage(cause).hint("undo it in the container or on the host that has that directory"));
        } else if !record.removes_worktree {
            let error =
                Error::usage(format!("call {} was in {}, which is no longer at {root}", record.id, record.worktree));
            return Err(error.hint(
                "if it was moved, run `git worktree repair` in its new directory; \
                 if it was removed, undo that first, with its id from `gatepost undo --list`",
            ));
        } else if is_dry_run {
            report.messages.push(format!("would restore the worktree {root} and its files"));
            return Ok(None);
        }
        let _lock = lock_worktrees(&repo.state(), WORKTREES_LOCK_TIMEOUT)?;
        snapshot.recover_interrupted_operations(repo.location())?;
        let repo = &Repo::open(repo.location().clone())?;
        for (index, tip) in snapshot.tips.iter().enumerate() {
            if matches!(&tip.name, TipName::Branch(name, None) if Some(name) == record.branch.as_ref()) {
                snapshot.restore_tip(repo, tip, index, report)?;
            }
        }
        snapshot.prepare_worktree(repo, report).map(Some)
    }
}
