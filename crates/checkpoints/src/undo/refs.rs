//! Works out and applies the changes to refs and to the index that revert a set of records.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use gatepost_core::paths::{self, Bytes};
use gatepost_core::{Result, files};
use gatepost_repo::location::Worktree;
use gatepost_repo::{ObjectId, Repo};

use crate::change::{RefChange, RefKey};
use crate::git_state::{build_git_command, get_operation_directory, is_operation_file};
use crate::record::{CallRecord, Origin};
use crate::restore::{RestoreReport, ensure_fallback_branch};

type Refs = BTreeMap<RefKey, Bytes>;

pub(super) struct RefPlan<'a> {
    repo: &'a Repo,
    worktree: &'a Worktree,
    current: Refs,
    target: Refs,
    /// The refs that already have the value from before the records. They are never written.
    reverted_keys: BTreeSet<&'a RefKey>,
    /// The changes that cannot be reverted, each with the id of its record and its index in it.
    rejected: Vec<(u64, usize, &'a RefChange)>,
}

fn is_operation_progress(key: &RefKey) -> bool {
    matches!(key, RefKey::OperationFile(name) if get_operation_directory(name).is_some())
}

fn resolve_head(refs: &Refs) -> Option<&Bytes> {
    refs.get(&refs.get(&RefKey::HeadBranch).cloned().map_or(RefKey::HeadCommit, RefKey::Branch))
}

/// The branches or tags in `refs` that git does not allow beside `key`, such as `a` and `a/b/c` for `a/b`.
fn list_name_conflicts(refs: &Refs, key: &RefKey) -> Vec<RefKey> {
    let (name, constructor): (_, fn(Bytes) -> RefKey) = match key {
        RefKey::Branch(name) => (name.0.as_slice(), RefKey::Branch),
        RefKey::Tag(name) => (name.0.as_slice(), RefKey::Tag),
        _ => return Vec::new(),
    };
    let to_key = |name: &[u8]| constructor(Bytes(name.into()));
    let ancestors = name.find_iter("/").map(|end| to_key(&name[..end])).filter(|key| refs.contains_key(key));
    // `0` is the byte after `/`.
    let descendants = refs.range(to_key(&[name, b"/"].concat())..to_key(&[name, b"0"].concat()));
    ancestors.chain(descendants.map(|(key, _)| key.clone())).collect()
}

/// The refs that an earlier undo has taken back past all of `records`, each with the value that the newest left.
fn find_reverted_refs<'a>(current: &Refs, records: &'a [CallRecord]) -> BTreeMap<&'a RefKey, Option<&'a Bytes>> {
    let mut history = BTreeMap::<_, Vec<_>>::new();
    for change in records.iter().rev().flat_map(|record| &record.changes.refs) {
        history.entry(&change.key).or_default().push(change);
    }
    let is_reverted = |changes: &Vec<&RefChange>| {
        changes.array_windows().all(|[earlier, later]| earlier.after == later.before)
            && changes.first().is_some_and(|oldest| oldest.before.as_ref() == current.get(&oldest.key))
    };
    let is_head = |key: &RefKey| matches!(key, RefKey::HeadBranch | RefKey::HeadCommit);
    let is_head_reverted = history.iter().all(|(key, changes)| !is_head(key) || is_reverted(changes));
    history.retain(|key, changes| is_reverted(changes) && (is_head_reverted || !is_head(key)));
    history.into_iter().filter_map(|(key, changes)| Some((key, changes.last()?.after.as_ref()))).collect()
}

impl<'a> RefPlan<'a> {
    /// `records` are sorted newest first.
    pub fn new(repo: &'a Repo, worktree: &'a Worktree, current: Refs, records: &'a [CallRecord]) -> Self {
        // The plan for a reverted ref starts where the records left it, so that each of their changes still applies.
        let (reverted, mut target) = (find_reverted_refs(&current, records), current.clone());
        target.retain(|key, _| !reverted.contains_key(key));
        target.extend(reverted.iter().filter_map(|(&key, &value)| Some((key.clone(), value?.clone()))));
        Self { repo, worktree, current, target, reverted_keys: reverted.into_keys().collect(), rejected: Vec::new() }
    }

    /// Plans to revert the refs of `record`. Returns `false` if the record moved HEAD and HEAD cannot be moved back,
    /// in which case its checkout must not be reverted either.
    pub fn revert_record(&mut self, record: &'a CallRecord) -> bool {
        let changes = || record.changes.refs.iter().enumerate().rev();
        let own_branches: BTreeSet<_> = changes()
            .filter(|(_, change)| change.key == RefKey::HeadBranch)
            .flat_map(|(_, change)| [&change.before, &change.after])
            .chain([&record.branch])
            .flatten()
            .collect();
        let is_about_head = |key: &RefKey| match key {
            RefKey::Branch(name) => own_branches.contains(name),
            key => matches!(key, RefKey::HeadBranch | RefKey::HeadCommit | RefKey::OperationFile(_)),
        };
        let find_changes = |key: RefKey| record.changes.refs.iter().filter(move |change| change.key == key);
        let moves_head = find_changes(RefKey::HeadCommit).chain(find_changes(RefKey::HeadBranch)).next().is_some();

        let mut trial = self.target.clone();
        let mut head_changes = changes().filter(|(_, change)| is_about_head(&change.key));
        let is_revertible = head_changes.all(|(_, change)| self.revert_change(&mut trial, record, change));
        let expected_head =
            find_changes(RefKey::HeadCommit).next().map_or(resolve_head(&self.target), |it| it.before.as_ref());
        let is_branch_free = |name: &Bytes| self.find_other_worktree(name).is_none();
        let can_move_head = is_revertible
            && (!moves_head || resolve_head(&trial) == expected_head)
            && (!moves_head || !self.worktree.is_rebasing() || changes().any(|it| is_operation_progress(&it.1.key)))
            && trial
                .get(&RefKey::HeadBranch)
                .is_none_or(|name| self.target.get(&RefKey::HeadBranch) == Some(name) || is_branch_free(name));
        if can_move_head {
            self.target = trial;
        }
        for (index, change) in changes() {
            let mut target = std::mem::take(&mut self.target);
            let is_reverted = match &change.key {
                key if is_about_head(key) && can_move_head => true,
                RefKey::StashOrder => true,
                // The entry came from another worktree, and may be the only place that has the stashed work.
                RefKey::Stash(_)
                    if change.before.is_none()
                        && record.origin == Origin::Overlap
                        && record.changes.files.is_empty() =>
                {
                    true
                }
                RefKey::Branch(name) if target.get(&RefKey::HeadBranch) == Some(name) => false,
                RefKey::HeadBranch | RefKey::HeadCommit | RefKey::OperationFile(_) => false,
                _ => self.revert_change(&mut target, record, change),
            };
            self.target = target;
            let is_rejected = !is_reverted && !self.reverted_keys.contains(&change.key);
            self.rejected.extend(is_rejected.then_some((record.id, index, change)));
        }
        can_move_head || !moves_head
    }

    fn find_other_worktree(&self, branch: &Bytes) -> Option<&Worktree> {
        self.repo.find_worktree_by_branch(&branch.0).ok()?.filter(|other| other.id != self.worktree.id)
    }

    fn revert_change(&self, refs: &mut Refs, record: &CallRecord, change: &RefChange) -> bool {
        let current = refs.get(&change.key);
        if current == change.before.as_ref() {
            return true;
        }
        let is_available = change.key.get_object(change.before.as_ref()).is_none_or(|it| self.repo.has_object(it));
        // Moving a branch that another worktree has checked out would leave its files behind.
        let is_in_use = matches!(&change.key, RefKey::Branch(name) if current.is_some() && self.find_other_worktree(name).is_some());
        let is_created_by_record = |key: &RefKey| {
            record
                .changes
                .refs
                .iter()
                .any(|it| it.key == *key && it.before.is_none() && it.after.as_ref() == refs.get(key))
        };
        let is_name_free = current.is_some() || list_name_conflicts(refs, &change.key).iter().all(is_created_by_record);
        if current != change.after.as_ref() || !is_available || is_in_use || !is_name_free {
            return false;
        }
        match change.before.clone() {
            Some(value) => refs.insert(change.key.clone(), value),
            None => refs.remove(&change.key),
        };
        true
    }

    /// The changes to make, in an order in which HEAD moves in one step. Removals come last, so that HEAD never names a
    /// missing branch, except for those that free the name of a restored ref.
    pub fn list_changes(&self) -> Vec<RefChange> {
        let keys: BTreeSet<_> = self.current.keys().chain(self.target.keys()).collect();
        let is_detached = !self.target.contains_key(&RefKey::HeadBranch);
        let has_changed =
            |key: &RefKey| !self.reverted_keys.contains(key) && self.current.get(key) != self.target.get(key);
        let mut changes: Vec<_> = keys
            .into_iter()
            .filter(|key| match key {
                RefKey::HeadCommit => is_detached && (has_changed(key) || has_changed(&RefKey::HeadBranch)),
                RefKey::HeadBranch => !is_detached && has_changed(key),
                key => has_changed(key),
            })
            .map(|key| RefChange {
                key: key.clone(),
                before: self.current.get(key).cloned(),
                after: self.target.get(key).cloned(),
            })
            .collect();
        let checked_out = self.current.get(&RefKey::HeadBranch).cloned().map(RefKey::Branch);
        changes.sort_by_key(|change| {
            // The value of a stash entry starts with its time.
            let stash_value = change.after.clone().filter(|_| matches!(change.key, RefKey::Stash(_)));
            let frees_name = change.after.is_none() && !list_name_conflicts(&self.target, &change.key).is_empty();
            (!frees_name, change.after.is_none(), checked_out.as_ref() == Some(&change.key), stash_value)
        });
        changes
    }

    pub fn apply(&self, report: &mut RestoreReport) -> Result<()> {
        for change in self.list_changes() {
            let verb = if change.after.is_some() { "restored" } else { "removed" };
            match self.apply_change(&change) {
                Ok(()) if is_operation_progress(&change.key) => {
                    let message = "restored the progress of a rebase, cherry-pick or revert".to_owned();
                    if !report.messages.contains(&message) {
                        report.messages.push(message);
                    }
                }
                Ok(()) => report.messages.push(format!("{verb} {}", change.key)),
                Err(error) => report.conflicts.push(format!("{} cannot be {verb}: {error}", change.key)),
            }
        }
        self.report_rejected(report, |commit, id, index| {
            ensure_fallback_branch(self.repo, commit, id, index).map(|it| Some(it.0))
        })
    }

    /// `keep_commit` gives a name to a commit that its ref cannot get back.
    pub fn report_rejected(
        &self,
        report: &mut RestoreReport,
        keep_commit: impl Fn(ObjectId, u64, usize) -> Result<Option<String>>,
    ) -> Result<()> {
        let tips: Vec<_> = self.target.iter().filter_map(|(key, value)| key.get_commit(Some(value))).collect();
        let mut kept_commits = BTreeSet::new();
        for &(id, index, change) in &self.rejected {
            let message = format!("{} has changed since call {id} and is left alone", change.key);
            let commit = change.key.get_commit(change.before.as_ref());
            let message = match commit.filter(|&commit| self.repo.is_reachable(&tips, commit) != Ok(true)) {
                Some(commit) if !self.repo.has_object(commit) => {
                    format!("{} cannot be restored: git has pruned {commit}", change.key)
                }
                Some(commit) if kept_commits.insert(commit) => match keep_commit(commit, id, index)? {
                    Some(branch) => format!("{message}; its earlier commits are on the new branch {branch}"),
                    None => message,
                },
                _ if let (RefKey::Tag(_), Some(object)) = (&change.key, &change.before) => {
                    format!("{message}; it was at {}", object.0)
                }
                _ => message,
            };
            if !report.conflicts.contains(&message) {
                report.conflicts.push(message);
            }
        }
        Ok(())
    }

    fn apply_change(&self, RefChange { key, before, after }: &RefChange) -> Result<()> {
        let git = || build_git_command(self.worktree).with_isolated_config();
        let to_argument = |value: &Option<Bytes>| paths::from_bytes(value.as_ref().map_or(&[][..], |value| &value.0));
        let prefix = if let RefKey::Tag(_) = key { "refs/tags/" } else { "refs/heads/" };
        let to_full_name = |name: &Bytes| paths::from_bytes(&[prefix.as_bytes(), name.0.as_slice()].concat());
        let update_ref = || git().args(["update-ref", "-m", "gatepost undo"]);
        let command = match (key, after) {
            (RefKey::Branch(name) | RefKey::Tag(name), Some(_)) => {
                update_ref().args([to_full_name(name), to_argument(after), to_argument(before)])
            }
            (RefKey::Branch(name) | RefKey::Tag(name), None) => {
                update_ref().args(["--no-deref", "-d"]).args([to_full_name(name), to_argument(before)])
            }
            (RefKey::HeadBranch, Some(name)) => {
                git().args(["symbolic-ref", "-m", "gatepost undo", "HEAD"]).arg(to_full_name(name))
            }
            (RefKey::HeadCommit, Some(_)) => update_ref().args(["--no-deref", "HEAD"]).arg(to_argument(after)),
            (RefKey::BranchConfig(name), Some(_)) => {
                git().args(["config", "--local", "--", name]).arg(to_argument(after))
            }
            (RefKey::Stash(commit), Some(value)) => {
                let subject = paths::from_bytes(value.0.split_once_str(" ").unwrap_or_default().1);
                git().args(["stash", "store", "--quiet", "-m"]).arg(subject).arg(commit.to_string())
            }
            (RefKey::Stash(commit), None) => {
                match self.repo.list_stashes()?.iter().position(|entry| entry.id == commit.0) {
                    Some(index) => git().args(["stash", "drop", "--quiet", &format!("stash@{{{index}}}")]),
                    None => return Ok(()),
                }
            }
            (RefKey::OperationFile(name), _) if is_operation_file(name) => {
                let path = self.worktree.git_dir.join(name);
                if let Some(content) = after {
                    return files::replace_file(&path, &content.0);
                }
                files::remove_file(&path)?;
                if let Some(directory) = get_operation_directory(name) {
                    // This fails until the directory's last file is removed.
                    let _ = std::fs::remove_dir(self.worktree.git_dir.join(directory));
                }
                return Ok(());
            }
            // `IndexPlan` writes the flags.
            _ => return Ok(()),
        };
        command.run().map(drop)
    }
}
