//! Resolves a command-line argument to a linked worktree.

use std::path::{Component, Path};

use gatepost_core::{Error, Result, env, paths, text};
use gatepost_repo::location::Worktree;

use crate::Worktrees;
use crate::create::SlotAssignment;

impl Worktrees<'_> {
    /// Matches `name` against each worktree's assigned name, directory name and path.
    pub fn find_by_name(&self, name: &Path) -> Result<Worktree> {
        let build_error = |reason: &str| {
            Error::usage(format!("{} {reason}", text::quote_name(paths::to_bytes(name))))
                .hint("`gatepost worktree list` shows them")
        };
        if !matches!(name.components().next_back(), Some(Component::Normal(_))) {
            return Err(build_error("is not the name of a worktree"));
        }
        let path = paths::resolve_path(&env::current_dir()?.join(name));
        // A worktree restored from a snapshot without `slot.json` has no recorded name.
        let default_root = name.to_str().and_then(|name| self.compute_root(&name.parse().ok()?).ok());
        let mut candidates = self.list_linked()?;
        candidates.retain(|worktree| {
            let assignment = SlotAssignment::load_for_worktree(worktree).ok().flatten();
            worktree.root == path
                || worktree.root.file_name() == Some(name.as_os_str())
                || assignment.map_or(default_root.as_ref() == Some(&worktree.root), |assignment| {
                    name.as_os_str() == &*assignment.name
                })
        });
        match (candidates.pop(), candidates.is_empty()) {
            (Some(only), true) => Ok(only),
            (Some(_), false) => Err(build_error("names several worktrees, so give the whole path")),
            (None, _) => Err(build_error("is not a linked worktree of this clone")),
        }
    }
}
