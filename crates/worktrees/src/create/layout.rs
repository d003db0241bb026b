//! Computes the path of a new worktree.

use std::path::{Path, PathBuf};

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Error, Result, files};
use gatepost_policy::WorktreeLayout;

use super::Name;
use crate::Worktrees;

/// Claude Code's own worktree directory, so that it can also enter gatepost's worktrees.
const NESTED_DIRECTORY: &str = ".claude/worktrees";

impl Worktrees<'_> {
    pub(crate) fn compute_root(&self, name: &Name) -> Result<PathBuf> {
        let (anchor, stem) = match (self.repo.find_primary(), self.effective_policy.policy.worktree_layout) {
            (Some(primary), WorktreeLayout::Nested) => {
                return Ok(paths::resolve_path(&primary.root.join(NESTED_DIRECTORY)).join(name.to_directory_name()));
            }
            (Some(primary), WorktreeLayout::Sibling) => {
                (primary.root.clone(), primary.root.file_name().map(Into::into))
            }
            (None, _) => {
                // `app.git` gives `app-NAME`. A hidden `.bare` gives the sibling `NAME`.
                let bare = &self.repo.location().common_dir;
                let stem = bare.file_stem().filter(|stem| !stem.as_encoded_bytes().starts_with(b"."));
                (bare.clone(), stem.map(std::ffi::OsStr::to_owned))
            }
        };
        let parent = anchor.parent().ok_or_else(|| Error::repository("the clone has no parent directory"))?;
        let mut directory = stem.unwrap_or_default();
        directory.push(if directory.is_empty() { "" } else { "-" });
        directory.push(name.to_directory_name());
        Ok(parent.join(directory))
    }

    /// Keeps a nested worktree out of the primary's `git status` and `git add -A`.
    pub(super) fn hide_from_primary(&self, root: &Path) -> Result<()> {
        let Some(primary) = self.repo.find_primary() else { return Ok(()) };
        let Some(path) = RepoPath::from_absolute(&primary.root, root) else { return Ok(()) };
        let gitignore = root.with_file_name(".gitignore");
        if self.repo.is_ignored(&primary, &path.join(b"file"))? || gitignore.exists() {
            return Ok(());
        }
        files::replace_file(&gitignore, b"*\n")
    }
}
