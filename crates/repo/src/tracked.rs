//! The files that a worktree's index lists.

use gix::index::entry::Flags;

use crate::location::Worktree;
use crate::{Entry, Repo};
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;

#[derive(Debug, Clone)]
pub struct TrackedFile {
    pub path: RepoPath,
    pub entry: Entry,
    /// Marked assume-unchanged or skip-worktree, so that `git status` never looks at it.
    pub is_hidden_from_status: bool,
}

impl Repo {
    /// Whether the index differs from HEAD at any of `paths`.
    pub fn is_any_staged(&self, worktree: &Worktree, paths: &[RepoPath]) -> Result<bool> {
        let (index, head) =
            (self.read_index_at(&worktree.git_dir.join("index"))?, self.read_head(&worktree.id)?.commit);
        for path in paths {
            let staged = index.entry_by_path(path.as_bytes().into()).map(|entry| (entry.id, entry.mode.bits()));
            let committed = head.map(|head| self.find_leaf(head, path)).transpose()?.flatten();
            if staged != committed.map(|leaf| (leaf.id, u32::from(leaf.mode))) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lists the index entries, sorted by path. A conflicted path appears once per stage.
    pub fn list_tracked_files(&self, worktree: &Worktree) -> Result<Vec<TrackedFile>> {
        let index = self.read_index_at(&worktree.git_dir.join("index"))?;
        let tracked = index.entries().iter().filter_map(|entry| {
            Some(TrackedFile {
                path: RepoPath::new(entry.path(&index)),
                entry: Entry { kind: entry.mode.to_tree_entry_mode()?.kind().into(), id: entry.id },
                is_hidden_from_status: entry.flags.intersects(Flags::ASSUME_VALID | Flags::SKIP_WORKTREE),
            })
        });
        Ok(tracked.collect())
    }
}
