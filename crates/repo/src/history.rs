//! Ancestry queries, and the merge or squash in progress.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::ObjectId;
use crate::refs::parse_id;
use crate::{Delta, Repo, Trunk};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Context, Error, Result, files, record, text};

/// A cached merge base. Commits are immutable, so it cannot become stale.
#[derive(Serialize, Deserialize)]
struct CachedMergeBase {
    #[serde(rename = "of")]
    commit_pair: String,
    fork: Option<String>,
}

impl Repo {
    pub fn find_merge_base(&self, left: ObjectId, right: ObjectId) -> Result<Option<ObjectId>> {
        let base = self.gix.merge_base(left, right).context(|| format!("cannot compare commits {left} and {right}"))?;
        Ok(base.map(gix::Id::detach))
    }

    /// [`Self::find_merge_base`], cached under `cache_key` so that a hook does not walk the same history twice.
    pub(super) fn find_merge_base_cached(
        &self,
        cache_key: &[u8],
        left: ObjectId,
        right: ObjectId,
    ) -> Result<Option<ObjectId>> {
        let (file, commit_pair) =
            (self.state().join("forks").join(text::compute_short_hash(cache_key)), format!("{left} {right}"));
        if let Ok(Some(cached)) = record::load_record::<CachedMergeBase>(&file)
            && cached.commit_pair == commit_pair
        {
            return cached.fork.map(|hex| parse_id(hex.as_bytes())).transpose();
        }
        let fork = self.find_merge_base(left, right)?;
        if self.caches_merge_bases && fork.is_some() {
            // The cache is only an optimization, so a write error is ignored.
            let _ = record::store_record(&file, &CachedMergeBase { commit_pair, fork: fork.map(|id| id.to_string()) });
        }
        Ok(fork)
    }

    /// Lists the commits whose content is not new in the commit being created: HEAD, and the commits being merged,
    /// cherry-picked or reverted to. The source of a squash is unknown, so `trunk` is used instead.
    pub fn list_commit_sources(&self, trunk: impl FnOnce() -> Result<Trunk>) -> Result<Vec<ObjectId>> {
        let git_dir = &self.location.git_dir;
        let mut sources: Vec<_> = self.read_head(&self.location.worktree_id())?.commit.into_iter().collect();
        sources.extend(self.read_merge_heads(git_dir)?);
        if git_dir.join("SQUASH_MSG").exists() {
            sources.extend(trunk()?.tips());
        }
        if let Some(message) = files::read_file(&git_dir.join("MERGE_MSG"))? {
            sources.extend(self.resolve_ref(b"CHERRY_PICK_HEAD")?);
            if self.location.worktree().is_some_and(|worktree| worktree.is_rebasing()) {
                sources.extend(self.resolve_ref(b"REBASE_HEAD")?);
            }
            // A revert without conflicts records the reverted commit only in its message.
            if let Some(reverted) = message.lines().find_map(|line| line.strip_prefix(b"This reverts commit ")) {
                let hex = reverted.split(|byte| !byte.is_ascii_hexdigit()).next().unwrap_or_default();
                sources.extend(self.resolve_revision(&[hex, b"^"].concat())?);
            }
        }
        Ok(sources)
    }

    /// Lists the commits of the squash in progress. `SQUASH_MSG` remains after an abandoned squash, so they count only
    /// if one of them changes a staged path.
    pub fn list_squashed_commits(&self) -> Result<Vec<ObjectId>> {
        const MAX_COMPARED_COMMITS: usize = 50;
        let squash_message = files::read_file(&self.location.git_dir.join("SQUASH_MSG"))?.unwrap_or_default();
        let commits: Vec<_> =
            squash_message.lines().filter_map(|line| parse_id(line.strip_prefix(b"commit ")?).ok()).collect();
        if commits.is_empty() {
            return Ok(commits);
        }
        let staged = self.diff_index(self.read_head(&self.location.worktree_id())?.commit.as_slice())?;
        let staged: BTreeSet<_> = staged.changes_from_all_parents().map(|change| &change.path).collect();
        for &commit in commits.iter().take(MAX_COMPARED_COMMITS) {
            if self.diff_against_parents(commit)?.changes_from_all_parents().any(|change| staged.contains(&change.path))
            {
                return Ok(commits);
            }
        }
        Ok(Vec::new())
    }

    /// Diffs `commit` against its parents.
    pub fn diff_against_parents(&self, commit: ObjectId) -> Result<Delta> {
        let mut parents = self.get_parents(commit)?;
        parents.retain(|&parent| self.has_object(parent));
        self.diff_commit(commit, &parents)
    }

    /// The paths that git itself changes when it merges `theirs` into `ours`, those in conflict included.
    pub fn list_paths_changed_by_merge(&self, ours: ObjectId, theirs: ObjectId) -> Result<Vec<RepoPath>> {
        let command =
            self.git().args(["merge-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories"]);
        // A conflict gives exit status 1, with the same output format.
        let listing = command.args([ours, theirs].map(|id| id.to_string())).output()?.stdout;
        let (tree, conflicted) =
            listing.split_once_str("\0").ok_or_else(|| Error::repository("git cannot recompute the merge"))?;
        let changed = self.diff_trees(Some(self.get_tree_id(ours)?), parse_id(tree)?)?;
        Ok(changed.into_iter().map(|(path, _)| path).chain(RepoPath::parse_nul_separated(conflicted)).collect())
    }

    /// The new name of each file that was renamed between two commits.
    pub fn find_renames(&self, from: ObjectId, to: ObjectId) -> Result<BTreeMap<RepoPath, RepoPath>> {
        let command = self.git().args(["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status"]);
        let fields: Vec<_> =
            RepoPath::parse_nul_separated(&command.args([from, to].map(|id| id.to_string())).run()?).collect();
        Ok(fields.as_chunks().0.iter().map(|[_, old, new]| (old.clone(), new.clone())).collect())
    }

    /// How many commits `target` has that `tip` lacks.
    pub fn count_commits_behind(&self, tip: ObjectId, target: ObjectId) -> Result<usize> {
        self.count_commits(&[target], &[tip])
    }

    /// Counts the commits that are reachable from `tips` and not from `hidden`.
    pub fn count_commits(&self, tips: &[ObjectId], hidden: &[ObjectId]) -> Result<usize> {
        if tips.iter().all(|tip| hidden.contains(tip)) {
            return Ok(0);
        }
        let walk = self.gix.rev_walk(tips.iter().copied()).with_hidden(hidden.iter().copied()).all();
        let mut walk = walk.context(|| "cannot count commits")?;
        walk.try_fold(0, |count, commit| commit.map(|_| count + 1)).context(|| "cannot count commits")
    }
}
