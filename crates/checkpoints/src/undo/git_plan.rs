//! Reverts the refs and the index of one repository: the worktree's own, or that of a submodule.

use std::collections::{BTreeMap, BTreeSet};

use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;

use super::index::IndexPlan;
use super::refs::RefPlan;
use super::stash_order::restore_stash_order;
use crate::change::{IndexChange, RefKey};
use crate::git_state::{GitState, list_tags, open_submodule};
use crate::record::CallRecord;
use crate::restore::RestoreReport;
use crate::store::Store;

/// A repository, with the records to revert in it, newest first.
pub(super) struct GitTarget<'a> {
    pub repo: &'a Repo,
    pub worktree: &'a Worktree,
    pub records: &'a [CallRecord],
    /// Only the index entries below these paths are reverted, and no refs. Empty means everything.
    pub paths: &'a [RepoPath],
}

pub(super) struct GitPlan<'a> {
    target: GitTarget<'a>,
    refs: RefPlan<'a>,
    index_changes: Vec<&'a IndexChange>,
    /// The ids of the records that moved HEAD, if HEAD cannot be moved back. Their checkouts must stay too.
    pub retained_checkouts: BTreeSet<u64>,
}

impl<'a> GitPlan<'a> {
    pub fn new(target: GitTarget<'a>, state: &GitState) -> Result<Self> {
        let GitTarget { repo, worktree, records, paths } = target;
        let mut current_refs = state.refs.clone();
        if records.iter().flat_map(|record| &record.changes.refs).any(|it| matches!(it.key, RefKey::Tag(_))) {
            current_refs.extend(list_tags(repo)?);
        }
        let mut refs = RefPlan::new(repo, worktree, current_refs, records);
        let (mut index_changes, mut retained_checkouts) = (Vec::new(), BTreeSet::new());
        for record in records {
            let changes = record.changes.index.iter().rev();
            if !paths.is_empty() {
                let moves_head = record.changes.refs.iter().any(|change| change.key == RefKey::HeadCommit);
                index_changes
                    .extend(changes.filter(|it| !moves_head && paths.iter().any(|path| it.key.is_within(path))));
            } else if refs.revert_record(record) {
                index_changes.extend(changes);
            } else {
                retained_checkouts.insert(record.id);
            }
        }
        Ok(Self { target, refs, index_changes, retained_checkouts })
    }

    pub fn apply(&self, store: &Store, is_dry_run: bool, report: &mut RestoreReport) -> Result<()> {
        let (GitTarget { repo, worktree, records, paths }, ref_changes) = (&self.target, self.refs.list_changes());
        let index_plan = IndexPlan::new(repo, worktree, &self.index_changes, &ref_changes, report)?;
        if is_dry_run {
            let index_paths = index_plan.iter().flat_map(|plan| plan.updates.keys());
            report.messages.extend(index_paths.map(|path| format!("would restore {path} in the index")));
            report.messages.extend(ref_changes.iter().map(|change| format!("would restore {}", change.key)));
            return self.refs.report_rejected(report, |_, _, _| Ok(None));
        }
        index_plan.map_or(Ok(()), |plan| plan.apply(store, report))?;
        self.refs.apply(report)?;
        if paths.is_empty() { restore_stash_order(repo, worktree, records) } else { Ok(()) }
    }
}

/// A submodule, with its part of the records to revert.
pub(super) struct SubmoduleTarget {
    pub path: RepoPath,
    opened: Result<(Repo, Worktree)>,
    records: Vec<CallRecord>,
}

impl SubmoduleTarget {
    /// Outer submodules come first.
    pub fn list_all(parent: &Worktree, records: &[CallRecord]) -> Vec<Self> {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            for submodule in record.changes.submodules.iter().rev() {
                let (branch, changes) = (submodule.branch.clone(), submodule.changes.clone());
                by_path.entry(&submodule.path).or_default().push(CallRecord { branch, changes, ..record.clone() });
            }
        }
        let open = |(path, records): (&RepoPath, _)| Self {
            path: path.clone(),
            opened: open_submodule(parent, path),
            records,
        };
        by_path.into_iter().map(open).collect()
    }

    pub fn plan(&self, parent_state: &GitState) -> Result<GitPlan<'_>> {
        let (repo, worktree) = self.opened.as_ref().map_err(Clone::clone)?;
        let state = parent_state.find_submodule(&self.path);
        let state = state.ok_or_else(|| gatepost_core::Error::repository("the latest checkpoint does not have it"))?;
        GitPlan::new(GitTarget { repo, worktree, records: &self.records, paths: &[] }, state)
    }

    /// A failure is reported as a conflict, so that the rest of the undo continues.
    pub fn apply(&self, plan: Result<GitPlan>, store: &Store, is_dry_run: bool, report: &mut RestoreReport) {
        let mut own = RestoreReport::default();
        if let Err(error) = plan.and_then(|plan| plan.apply(store, is_dry_run, &mut own)) {
            own.conflicts.push(format!("its refs and index cannot be restored: {error}"));
        }
        let add_prefix = |line| format!("submodule {}: {line}", self.path);
        report.messages.extend(own.messages.into_iter().map(add_prefix));
        report.conflicts.extend(own.conflicts.into_iter().map(add_prefix));
    }
}
