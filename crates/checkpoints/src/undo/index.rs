//! Works out and applies the changes to the entries of an index and to their flags.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;

use crate::change::{Change, IndexChange, IndexFlag, RefChange, RefKey};
use crate::git_state::{Index, build_git_command, list_index_flags, read_index};
use crate::restore::{RestoreReport, write_index};
use crate::store::Store;

pub(super) struct IndexPlan<'a> {
    repo: &'a Repo,
    worktree: &'a Worktree,
    current: Index,
    pub updates: Index,
    /// The target flags of all entries, since writing an entry clears its flags.
    flags: BTreeSet<(RepoPath, IndexFlag)>,
}

fn describe_conflict(path: &RepoPath) -> String {
    format!("{path} has a newer entry in the index, which is left alone")
}

impl<'a> IndexPlan<'a> {
    /// Plans to revert `changes`, which are sorted newest first, and to apply the flags among `ref_changes`. `None`
    /// if there are neither.
    pub fn new(
        repo: &'a Repo,
        worktree: &'a Worktree,
        changes: &[&IndexChange],
        ref_changes: &[RefChange],
        report: &mut RestoreReport,
    ) -> Result<Option<Self>> {
        if changes.is_empty() && !ref_changes.iter().any(|change| matches!(change.key, RefKey::IndexFlag(..))) {
            return Ok(None);
        }
        let mut flags: BTreeSet<_> = list_index_flags(&repo.read_index_at(&worktree.git_dir.join("index"))?).collect();
        let mut current = read_index(worktree)?;
        // A checkpoint records such an entry as a flag only.
        current.retain(|path, _| !flags.contains(&(path.clone(), IndexFlag::IntentToAdd)));
        for change in ref_changes {
            if let RefKey::IndexFlag(path, flag) = &change.key {
                let key = (path.clone(), *flag);
                _ = if change.after.is_some() { flags.insert(key) } else { flags.remove(&key) };
            }
        }
        let get_current = |path: &RepoPath| current.get(path).cloned().unwrap_or_default();
        let (mut updates, mut blocked_paths) = (BTreeMap::new(), BTreeSet::new());
        for Change { key: path, before, after } in changes {
            let entries = updates.entry(path.clone()).or_insert_with(|| get_current(path));
            if entries == after {
                entries.clone_from(before);
                blocked_paths.remove(path);
            } else if entries == before {
                blocked_paths.remove(path);
            } else {
                blocked_paths.insert(path);
            }
        }
        report.conflicts.extend(blocked_paths.into_iter().map(describe_conflict));
        updates.retain(|path, entries| *entries != get_current(path));
        Ok(Some(Self { repo, worktree, current, updates, flags }))
    }

    pub fn apply(mut self, store: &Store, report: &mut RestoreReport) -> Result<()> {
        let updates = std::mem::take(&mut self.updates);
        let skipped_paths = write_index(self.repo, store, self.worktree, &self.current, updates, report)?;
        report.conflicts.extend(skipped_paths.iter().map(describe_conflict));
        self.write_flags()
    }

    fn write_flags(&self) -> Result<()> {
        let index = self.repo.read_index_at(&self.worktree.git_dir.join("index"))?;
        let (current, mut inputs) = (list_index_flags(&index).collect(), BTreeMap::<_, Vec<u8>>::new());
        for key @ (path, flag) in self.flags.symmetric_difference(&current) {
            let entry = index.entry_range(path.as_bytes().as_bstr()).map(|range| &index.entries()[range.start]);
            let is_file = || path.to_absolute(&self.worktree.root).symlink_metadata().is_ok_and(|it| !it.is_dir());
            let arguments = match (flag, self.flags.contains(key)) {
                (IndexFlag::IntentToAdd, true) if entry.is_none() && is_file() => {
                    "add --force --intent-to-add --pathspec-from-file=- --pathspec-file-nul".to_owned()
                }
                (IndexFlag::IntentToAdd, true) => continue,
                (IndexFlag::IntentToAdd, false) => "update-index --force-remove -z --stdin".to_owned(),
                _ if entry.is_none_or(|entry| entry.stage_raw() != 0) => continue,
                (_, true) => format!("update-index --{flag} -z --stdin"),
                (_, false) => format!("update-index --no-{flag} -z --stdin"),
            };
            inputs.entry(arguments).or_default().extend([path.as_bytes(), b"\0"].concat());
        }
        for (arguments, input) in inputs {
            build_git_command(self.worktree).args(arguments.split(' ')).input(input).run()?;
        }
        Ok(())
    }
}
