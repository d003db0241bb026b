//! Whether committed changes have landed. A rebase or a squash changes commit ids, so content and modes are compared.
//!
//! Only [`Repo::is_merged`] evaluates a whole tip. The per-path queries use the same comparison.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use gix::objs::tree::EntryKind;

use crate::ObjectId;
use crate::{Leaf, Repo, parse_id};
use gatepost_core::Result;
use gatepost_core::lines::{self, LineSet};
use gatepost_core::paths::RepoPath;

/// More paths than this would not fit on every system's command line.
const MAX_PATHSPECS: usize = 100;

/// A change to the content, mode or type of one path.
struct LeafChange {
    path: RepoPath,
    old: Option<Leaf>,
    new: Option<Leaf>,
}

fn is_regular_file(leaf: &Leaf) -> bool {
    [EntryKind::Blob as u16, EntryKind::BlobExecutable as u16].contains(&leaf.mode)
}

impl Repo {
    /// Whether one of `targets` contains everything that `tip` changes relative to `bases`. If `bases` is empty, the
    /// merge base with each target is used. Commits whose changes cancel out have landed only if a target reaches them.
    pub fn is_merged(&self, tip: ObjectId, bases: &[ObjectId], targets: &[ObjectId]) -> Result<bool> {
        'targets: for &target in targets {
            let (mut pending, mut visited) = (vec![tip], BTreeSet::new());
            while let Some(commit) = pending.pop() {
                let merge_base = self.find_merge_base(commit, target)?;
                if merge_base == Some(commit) || !visited.insert(commit) || self.is_ancestor_of_any(commit, bases)? {
                    continue;
                }
                let bases = if commit == tip && !bases.is_empty() { bases } else { merge_base.as_slice() };
                let changes = self.list_leaf_changes(commit, bases)?;
                let has_landed = if changes.is_empty() {
                    // A merge without a net change, such as a squashed branch that merged trunk, depends on its parents.
                    let parents = self.get_parents(commit)?;
                    pending.extend(&parents);
                    parents.len() > 1
                } else {
                    self.filter_unlanded(changes, merge_base, target)?.is_empty()
                };
                if !has_landed {
                    continue 'targets;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// The paths at which `tip` has a change that none of `targets` contains.
    pub fn list_unmerged_paths(&self, tip: ObjectId, targets: &[ObjectId]) -> Result<Vec<RepoPath>> {
        let mut remaining: Option<Vec<RepoPath>> = None;
        for &target in targets {
            let merge_base = if tip == target { Some(tip) } else { self.find_merge_base(tip, target)? };
            let mut changes = self.list_leaf_changes(tip, merge_base.as_slice())?;
            changes.retain(|change| remaining.as_ref().is_none_or(|paths| paths.binary_search(&change.path).is_ok()));
            remaining = Some(self.filter_unlanded(changes, merge_base, target)?);
        }
        Ok(remaining.unwrap_or_default())
    }

    /// Whether [`Self::list_unmerged_paths`] would list `path`, without comparing whole trees. Merge bases are cached under
    /// `cache_key`.
    pub fn has_unmerged_change(
        &self,
        cache_key: &[u8],
        tip: ObjectId,
        path: &RepoPath,
        targets: &[ObjectId],
    ) -> Result<bool> {
        let new = self.find_file_leaf(Some(tip), path)?;
        for &target in targets {
            if self.find_file_leaf(Some(target), path)? == new {
                return Ok(false);
            }
        }
        for (index, &target) in targets.iter().enumerate() {
            let merge_base =
                self.find_merge_base_cached(&[cache_key, format!("/{index}").as_bytes()].concat(), tip, target)?;
            let change = LeafChange { path: path.clone(), old: self.find_file_leaf(merge_base, path)?, new };
            if change.old == new || self.filter_unlanded(vec![change], merge_base, target)?.is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_ancestor_of_any(&self, commit: ObjectId, tips: &[ObjectId]) -> Result<bool> {
        for &tip in tips {
            if self.find_merge_base(commit, tip)? == Some(commit) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The file, link or submodule that `commit` has at `path`.
    fn find_file_leaf(&self, commit: Option<ObjectId>, path: &RepoPath) -> Result<Option<Leaf>> {
        let leaf = commit.map(|commit| self.find_leaf(commit, path)).transpose()?.flatten();
        Ok(leaf.filter(|leaf| leaf.mode != EntryKind::Tree as u16))
    }

    /// The paths at which `tip` differs from every commit of `bases`, in content, mode or type.
    pub fn list_changed_paths(&self, tip: ObjectId, bases: &[ObjectId]) -> Result<Vec<RepoPath>> {
        Ok(self.list_leaf_changes(tip, bases)?.into_iter().map(|change| change.path).collect())
    }

    /// The paths at which `tip` differs from every commit of `bases`, sorted.
    fn list_leaf_changes(&self, tip: ObjectId, bases: &[ObjectId]) -> Result<Vec<LeafChange>> {
        let (first_base, mut changes) = (bases.first().copied(), Vec::new());
        let base_tree = first_base.map(|base| self.get_tree_id(base)).transpose()?;
        'paths: for (path, new) in self.diff_trees(base_tree, self.get_tree_id(tip)?)? {
            for &base in bases.iter().skip(1) {
                if self.find_file_leaf(Some(base), &path)? == new {
                    continue 'paths;
                }
            }
            changes.push(LeafChange { old: self.find_file_leaf(first_base, &path)?, path, new });
        }
        Ok(changes)
    }

    /// The paths of the sorted `changes` that neither `target` nor a commit in `fork..target` contains.
    fn filter_unlanded(
        &self,
        changes: Vec<LeafChange>,
        merge_base: Option<ObjectId>,
        target: ObjectId,
    ) -> Result<Vec<RepoPath>> {
        let (mut missing, mut is_modified_in_target) = (Vec::new(), false);
        for change in changes {
            let current = self.find_file_leaf(Some(target), &change.path)?;
            is_modified_in_target |= current != change.old;
            if !self.contains_change(current, &change)? {
                missing.push(change);
            }
        }
        // A change may have landed, and a later commit may have modified the same lines.
        if let Some(merge_base) = merge_base.filter(|_| is_modified_in_target && !missing.is_empty()) {
            let paths = missing.iter().map(|change| change.path.to_path()).filter(|_| missing.len() <= MAX_PATHSPECS);
            let command = self.git().args(["log", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative"]);
            let command = command.args(["--format=", "--no-show-signature", &format!("{merge_base}..{target}"), "--"]);
            let log = command.args(paths).run()?;
            for [fields, path] in log.split_str("\0").collect::<Vec<_>>().as_chunks().0 {
                if let Ok(index) = missing.binary_search_by(|change| change.path.as_bytes().cmp(path))
                    && let [_, mode, _, id, _] = fields.fields().collect::<Vec<_>>()[..]
                    && let Ok(mode) = u16::from_str_radix(&mode.to_str_lossy(), 8)
                    && self.contains_change((mode != 0).then_some(Leaf { mode, id: parse_id(id)? }), &missing[index])?
                {
                    missing.remove(index);
                }
            }
        }
        Ok(missing.into_iter().map(|change| change.path).collect())
    }

    /// Whether `version` of a path has the mode that `change` sets, and its removed and added lines.
    fn contains_change(&self, version: Option<Leaf>, change: &LeafChange) -> Result<bool> {
        if version == change.new {
            return Ok(true);
        }
        let [old, new, version] = [change.old, change.new, version].map(|leaf| leaf.filter(is_regular_file));
        let (Some(new), Some(version)) = (new, version) else { return Ok(false) };
        if new.mode != old.map_or(EntryKind::Blob as u16, |old| old.mode) && new.mode != version.mode {
            return Ok(false);
        }
        let old_id = old.map(|old| old.id);
        if old_id == Some(new.id) || version.id == new.id {
            return Ok(true);
        } else if old_id == Some(version.id) {
            return Ok(false);
        }
        // `lines::compute_hunks` ignores line terminators. The `$` makes CR and a missing final LF part of the line.
        let read_lines = |id| self.read_blob(id).map(|bytes| bytes.replace("\n", "$\n"));
        let old = old_id.map(read_lines).transpose()?.unwrap_or_default();
        let (new, version) = (read_lines(new.id)?, read_lines(version.id)?);
        let expected = lines::compute_hunks(&old, &new);
        let (removed, absent) =
            (LineSet::from_removed(&expected), LineSet::from_removed(&lines::compute_hunks(&new, &version)));
        Ok(removed.intersection(&LineSet::from_removed(&lines::compute_hunks(&old, &version))) == removed
            && LineSet::from_added(&expected).intersection(&absent).is_empty())
    }
}
