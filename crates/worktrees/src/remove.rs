//! Removes worktrees: inspect, snapshot, inspect again, then run `git worktree remove`.

use std::time::Duration;

use bstr::ByteSlice;
use gatepost_checkpoints::recorder::discard_checkpoint;
use gatepost_checkpoints::snapshot::{Snapshot, SnapshotRequest, Tip, TipName};
use gatepost_console::progress::Progress;
use gatepost_coord::claims::Claims;
use gatepost_core::paths::{self, Bytes};
use gatepost_core::{Error, Result, files, text};
use gatepost_repo::ObjectId;
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::{ExcludedHistory, parse_id};
use serde::Serialize;

use crate::blocker::{Blocker, BlockerReason};
use crate::inspection::{Assessment, Intent, WorktreeDetails, contents};
use crate::{OPERATION_TIMEOUT, Worktrees};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RemovalOutcome {
    /// A dry run found no blockers.
    Removable,
    Removed,
    Skipped,
    Failed,
}

/// The result for one worktree.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RemovalReport {
    #[serde(flatten)]
    pub assessment: Assessment,
    pub outcome: RemovalOutcome,
    /// The id of the snapshot that restores the worktree.
    pub snapshot: Option<u64>,
    pub branch_deleted: bool,
    pub claims_released: usize,
    /// Errors during or after the removal.
    pub errors: Vec<Error>,
}

impl From<Assessment> for RemovalReport {
    fn from(assessment: Assessment) -> Self {
        let outcome = if assessment.blockers.is_empty() { RemovalOutcome::Removable } else { RemovalOutcome::Skipped };
        Self { assessment, outcome, snapshot: None, branch_deleted: false, claims_released: 0, errors: Vec::new() }
    }
}

impl Worktrees<'_> {
    /// Returns what [`Self::prune`] would do, and earlier failed removals.
    pub fn plan_prune(&self, idle: Duration) -> Result<Vec<RemovalReport>> {
        let failed = self.list_failed_removals()?;
        let mut assessments = self.inspect_all(Intent::Prune { idle })?;
        assessments.retain(|assessment| failed.iter().all(|failed| failed.assessment.path != assessment.path));
        Ok(assessments.into_iter().map(RemovalReport::from).chain(failed).collect())
    }

    /// Calls `on_report` after each worktree, so that an interrupted run has reported what it removed.
    pub fn prune(&self, idle: Duration, mut on_report: impl FnMut(&RemovalReport)) -> Result<Vec<RemovalReport>> {
        let _lock = self.acquire_lock(OPERATION_TIMEOUT)?;
        let mut reports = self.plan_prune(idle)?;
        for report in &mut reports {
            if report.outcome == RemovalOutcome::Removable {
                let _progress = Progress::with_message("gatepost: removing a worktree");
                *report = self.try_remove(&report.assessment.worktree, Intent::Prune { idle });
            }
            on_report(report);
        }
        Ok(reports)
    }

    pub fn remove(&self, name: &std::path::Path, discard: bool) -> Result<RemovalReport> {
        self.remove_by_name(name, Intent::Remove { discard })
    }

    /// Like [`Self::prune`] for one worktree, however recently it was changed.
    pub fn remove_landed(&self, name: &std::path::Path) -> Result<RemovalReport> {
        self.remove_by_name(name, Intent::Prune { idle: Duration::ZERO })
    }

    fn remove_by_name(&self, name: &std::path::Path, intent: Intent) -> Result<RemovalReport> {
        let _lock = self.acquire_lock(OPERATION_TIMEOUT)?;
        let _progress = Progress::with_message("gatepost: removing a worktree");
        Ok(self.try_remove(&self.find_by_name(name)?, intent))
    }

    /// Lists the directories that incomplete removals left and that are no longer worktrees.
    fn list_failed_removals(&self) -> Result<Vec<RemovalReport>> {
        let (registered, mut reports) = (self.list_linked()?, Vec::new());
        for snapshot in Snapshot::load_unfinished_removals(&self.repo.state())? {
            let root = snapshot.root();
            if root.exists() && !(root.join(".git").exists() && registered.iter().any(|other| other.root == root)) {
                let leftover = Worktree { id: snapshot.worktree, git_dir: root.join(".git"), root };
                let assessment = Assessment { branch: snapshot.branch, ..Assessment::new(&leftover) };
                let errors =
                    vec![Error::io("an earlier removal left part of the directory").hint("delete it, or undo")];
                reports.push(RemovalReport {
                    outcome: RemovalOutcome::Failed,
                    snapshot: Some(snapshot.id),
                    errors,
                    ..assessment.into()
                });
            }
        }
        Ok(reports)
    }

    fn try_remove(&self, worktree: &Worktree, intent: Intent) -> RemovalReport {
        let (assessment, snapshot) = self
            .prepare_removal(worktree, intent)
            .unwrap_or_else(|error| (Assessment { blockers: vec![error.into()], ..Assessment::new(worktree) }, None));
        let mut report = RemovalReport { snapshot: snapshot.as_ref().map(|snapshot| snapshot.id), ..assessment.into() };
        let (Some(snapshot), Some(details)) = (&snapshot, &report.assessment.details) else { return report };
        if let Err(error) = self.delete_worktree(worktree, snapshot, !details.contents.changed.is_empty()) {
            return RemovalReport { outcome: RemovalOutcome::Failed, errors: vec![error], ..report };
        }
        report.outcome = RemovalOutcome::Removed;
        match self.delete_branch(details) {
            Ok(is_deleted) => report.branch_deleted = is_deleted,
            Err(error) => report.errors.push(error),
        }
        match Claims::new(self.repo, self.effective_policy).release_worktree_claims(&worktree.id) {
            Ok(released) => report.claims_released = released.len(),
            Err(error) => report.errors.push(error.with_context("its claims are not released")),
        }
        report
    }

    /// Returns a snapshot only if there are no blockers and the worktree did not change while it was being saved.
    fn prepare_removal(&self, worktree: &Worktree, intent: Intent) -> Result<(Assessment, Option<Snapshot>)> {
        let first = self.inspect_thoroughly(worktree, intent)?;
        let Some(details) = first.details.as_ref().filter(|_| first.blockers.is_empty()) else {
            return Ok((first, None));
        };
        let cause = if matches!(intent, Intent::Prune { .. }) { "worktree prune" } else { "worktree remove" };
        let unsaved = details.contents.changed.union(&details.contents.outside_git).cloned();
        let snapshot = self.save_unsynced(&SnapshotRequest {
            paths: unsaved.chain(contents::list_filtered_files(self.repo, worktree)?).collect(),
            tips: self.collect_tips(worktree, details)?,
            removed_from: Some(self.repo.location().worktree_id()),
            ..SnapshotRequest::new(cause, worktree)
        })?;
        snapshot.save_metadata(&self.repo.state(), worktree, details.contents.permissions.clone())?;
        snapshot.sync_to_disk(self.repo)?;
        let mut second = self.inspect_thoroughly(worktree, intent)?;
        if second.blockers.is_empty() && second.details != first.details {
            second.blockers.push(Blocker::new(BlockerReason::Changed, "it was written to while it was being saved"));
        }
        if second.blockers.is_empty() {
            return Ok((second, Some(snapshot)));
        }
        snapshot.delete_permanently(self.repo).map(|()| (second, None))
    }

    /// Returns HEAD's commit, and the tips reachable only from this worktree's refs and reflogs.
    fn collect_tips(&self, worktree: &Worktree, details: &WorktreeDetails) -> Result<Vec<Tip>> {
        let tip = |commit: ObjectId, name| Tip { commit: commit.to_string(), name };
        let branch = details.head.branch.clone().map(Bytes);
        let former = TipName::Former(branch.clone().unwrap_or_else(|| Bytes("HEAD".into())));
        let on_branch = match &branch {
            Some(branch) => self.repo.read_reflog_ids(&[b"refs/heads/", branch.0.as_slice()].concat())?,
            None => Vec::new(),
        };
        let mut commit_ids = self.repo.read_reflog_ids(&[b"worktrees/", worktree.id.as_bytes(), b"/HEAD"].concat())?;
        let own_refs = ["for-each-ref", "--format=%(objectname)", "refs/worktree", "refs/bisect", "refs/rewritten"];
        for id in Git::in_worktree(worktree).args(own_refs).run()?.lines() {
            commit_ids.extend(self.repo.peel_tags(parse_id(id)?)?.commit);
        }
        commit_ids.extend(&on_branch);
        commit_ids.retain(|&id| self.repo.has_object(id));
        let head = Vec::from_iter(details.head.commit);
        let unreachable = self.repo.list_commits(&commit_ids, ExcludedHistory::WithRefsExcept(&head, &[]))?;
        let parents: std::collections::HashSet<_> = unreachable.iter().flat_map(|commit| &commit.parents).collect();
        // Amended or rebased commits were abandoned intentionally, so undo creates no branch for them.
        let others = unreachable.iter().filter(|commit| !parents.contains(&commit.id)).map(|commit| {
            tip(commit.id, if on_branch.contains(&commit.id) { former.clone() } else { TipName::Head(None) })
        });
        let name = branch.map_or_else(|| former.clone(), |branch| TipName::Branch(branch, None));
        Ok(head.iter().map(|&head| tip(head, name.clone())).chain(others).collect())
    }

    /// Git checks again for uncommitted changes. If git fails, there is no fallback.
    fn delete_worktree(&self, worktree: &Worktree, snapshot: &Snapshot, has_changes: bool) -> Result<()> {
        let (state, root) = (self.repo.state(), &worktree.root);
        if worktree.git_dir.join("locked").exists() {
            // The inspection accepts a lock only if its client process has exited.
            self.repo.git().args(["worktree", "unlock"]).arg(root).run()?;
        }
        snapshot.mark_removal_started(&state)?;
        self.repo.git().args(["worktree", "remove"]).args(has_changes.then_some("--force")).arg(root).run()?;
        for path in [root, &worktree.git_dir] {
            if files::get_metadata(path)?.is_some() {
                return Err(Error::io(format!("{} is still there", text::format_path(path))));
            }
        }
        snapshot.mark_removal_finished(&state)?;
        discard_checkpoint(&state, &worktree.id)
    }

    fn delete_branch(&self, details: &WorktreeDetails) -> Result<bool> {
        match details.head.branch.as_ref().filter(|_| details.is_merged && !details.is_protected) {
            Some(branch) if self.repo.find_branch_tip(branch)? == details.head.commit => self
                .repo
                .git()
                .args(["branch", "--quiet", "-D", "--"])
                .arg(paths::from_bytes(branch))
                .run()
                .map(|_| true),
            _ => Ok(false),
        }
    }
}
