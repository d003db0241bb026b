//! Detects a check that runs the code of another checkout, whose result says nothing about this content.

mod editable;
mod links;
mod python;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, text};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
pub(super) use python::PythonImports;

use crate::CheckDefinition;

/// The checkout in which a check runs.
pub(super) struct RunCheckout<'a> {
    definition: CheckDefinition<'a>,
    root: &'a Path,
    /// The worktree that it borrows from. For a run in a worktree, that worktree.
    origin: &'a Location,
    /// The tracked files.
    files: BTreeSet<RepoPath>,
}

/// A path in another checkout.
struct ForeignPath {
    checkout_root: PathBuf,
    /// From `checkout_root`.
    path: RepoPath,
    is_in_same_clone: bool,
}

impl<'a> RunCheckout<'a> {
    /// `repo` is opened at the checkout's `root`.
    pub fn new(repo: &Repo, root: &'a Path, origin: &'a Location, definition: CheckDefinition<'a>) -> Result<Self> {
        let tracked = repo.location().worktree().map(|worktree| repo.list_tracked_files(&worktree)).transpose()?;
        let files = tracked.into_iter().flatten().map(|file| file.path).collect();
        Ok(Self { definition, root, origin, files })
    }

    /// Returns `None` if the resolved `path` is in this checkout, in one of its submodules, or in no checkout.
    fn find_foreign_path(&self, path: &Path) -> Option<ForeignPath> {
        let location = Location::find_containing(path).ok()??;
        let (checkout_root, is_in_same_clone) = (location.root?, location.common_dir == self.origin.common_dir);
        let is_own = checkout_root == self.root || (checkout_root.starts_with(self.root) && !is_in_same_clone);
        let path = RepoPath::from_absolute(&checkout_root, path).filter(|_| !is_own)?;
        Some(ForeignPath { checkout_root, path, is_in_same_clone })
    }

    /// Whether the check covers a file at or below `path` whose name ends with `suffix`.
    fn covers_file_within(&self, path: &RepoPath, suffix: &str) -> bool {
        let candidates = self.files.range(path..).take_while(|file| file.as_bytes().starts_with(path.as_bytes()));
        let mut matches =
            candidates.filter(|file| file.is_within(path) && file.as_bytes().ends_with(suffix.as_bytes()));
        matches.any(|file| self.definition.covers(file))
    }

    /// The words of the check's command, without quotes.
    fn list_command_words(&self) -> impl Iterator<Item = &'a str> {
        self.definition.check.run.split(|character: char| character.is_whitespace() || ";&|()'\"".contains(character))
    }
}

impl ForeignPath {
    /// `cause` names what points at this path.
    fn to_error(&self, cause: &str, repair: &str) -> Error {
        let checkout = text::format_path(&self.checkout_root);
        Error::new(format!("no result is recorded, because {cause} points at another checkout, {checkout}"))
            .hint(repair.to_owned())
    }
}
