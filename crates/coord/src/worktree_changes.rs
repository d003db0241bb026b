//! The changes in each worktree that are not on trunk.

use std::collections::{BTreeMap, BTreeSet};

use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, files, parallel};
use gatepost_repo::ObjectId;
use gatepost_repo::location::Worktree;
use gatepost_repo::{Content, Head, Repo};

#[derive(Debug)]
pub struct WorktreeChanges {
    pub worktree: Worktree,
    pub head: Head,
    /// `false` if the worktree is registered but its directory is missing.
    pub exists_on_disk: bool,
    pub uncommitted: BTreeSet<RepoPath>,
    /// Committed, and not merged, rebased or squashed into trunk.
    pub unmerged: BTreeSet<RepoPath>,
    /// Renames on trunk since the merge base. Computed only if one of the changed files is missing from trunk.
    renamed_on_trunk: BTreeMap<RepoPath, RepoPath>,
}

impl WorktreeChanges {
    /// Collects the changes of every worktree, and an error for each worktree that could not be read.
    pub fn collect_all(repo: &Repo, trunk: &[ObjectId]) -> Result<(Vec<Self>, Vec<Error>)> {
        let (worktrees, mut errors) = (repo.worktrees()?, Vec::new());
        let results = parallel::map_expensive_items(worktrees, repo, |repo, worktree| {
            Self::collect_for_worktree(repo, worktree, trunk, worktrees)
                .map_err(|error| error.with_context(&worktree.id))
        });
        Ok((
            results.into_iter().filter_map(|changes| changes.map_err(|error| errors.push(error)).ok()).collect(),
            errors,
        ))
    }

    fn collect_for_worktree(
        repo: &Repo,
        worktree: &Worktree,
        trunk: &[ObjectId],
        all_worktrees: &[Worktree],
    ) -> Result<Self> {
        let (head, exists_on_disk) = (repo.read_head(&worktree.id)?, worktree.root.join(".git").exists());
        let mut statuses = if exists_on_disk { repo.list_uncommitted(worktree)? } else { Vec::new() };
        statuses.retain(|entry| !entry.is_masked(&worktree.root));
        let nested: Vec<_> =
            all_worktrees.iter().filter_map(|other| RepoPath::from_absolute(&worktree.root, &other.root)).collect();
        let mut changes = Self {
            renamed_on_trunk: BTreeMap::new(),
            uncommitted: statuses.into_iter().map(|entry| entry.path).filter(|path| !nested.contains(path)).collect(),
            unmerged: head
                .commit
                .map(|tip| repo.list_unmerged_paths(tip, trunk))
                .transpose()?
                .into_iter()
                .flatten()
                .collect(),
            worktree: worktree.clone(),
            head,
            exists_on_disk,
        };
        for &tip in trunk {
            changes.follow_renames(repo, tip)?;
        }
        Ok(changes)
    }

    fn follow_renames(&mut self, repo: &Repo, trunk: ObjectId) -> Result<()> {
        let Some(head) = self.head.commit.filter(|&head| head != trunk && self.files().next().is_some()) else {
            return Ok(());
        };
        let Some(merge_base) = repo.find_merge_base(head, trunk)?.filter(|&merge_base| merge_base != trunk) else {
            return Ok(());
        };
        let is_deleted_on_trunk =
            |path| Ok(!repo.has_path(Some(trunk), path)? && repo.has_path(Some(merge_base), path)?);
        if self
            .files()
            .map(is_deleted_on_trunk)
            .find(|is_deleted_on_trunk: &Result<bool>| *is_deleted_on_trunk != Ok(false))
            .transpose()?
            .is_some()
        {
            self.renamed_on_trunk.extend(repo.find_renames(merge_base, trunk)?);
        }
        Ok(())
    }

    pub fn path_on_trunk<'a>(&'a self, path: &'a RepoPath) -> &'a RepoPath {
        self.renamed_on_trunk.get(path).unwrap_or(path)
    }

    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        self.uncommitted.union(&self.unmerged)
    }

    /// Returns the content that this worktree would contribute to a merge once everything is committed.
    pub fn read_content(&self, repo: &Repo, path: &RepoPath) -> Result<Content> {
        if !self.uncommitted.contains(path) {
            return repo.read_content(repo.find_file_blob(self.head.commit, path)?);
        }
        let absolute_path = path.to_absolute(&self.worktree.root);
        // Git treats a file that was replaced by a directory as deleted. A submodule is an entry of its own.
        let is_directory = files::get_metadata(&absolute_path)?.is_some_and(|metadata| metadata.is_dir())
            && !absolute_path.join(".git").exists();
        if is_directory { Ok(Content::Absent) } else { Content::read_from_disk(&absolute_path) }
    }
}
