//! Links the `borrow` paths into a temporary checkout, and lists the ignored files that it lacks.

use std::path::Path;

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Error, Result, files, text};
use gatepost_policy::InnerPath;
use gatepost_repo::git::Git;
use gatepost_repo::{Kind, Repo, Status};

pub(super) fn link_borrowed_path(origin: &Repo, copy: &Path, path: &RepoPath) -> Result<()> {
    let Some(worktree) = origin.location().worktree() else { return Ok(()) };
    let (from, to) = (path.to_absolute(&worktree.root), path.to_absolute(copy));
    // A tracked symlink ancestor could point outside `copy`.
    if !from.exists() || paths::resolve_path(&to) != to || files::get_metadata(&to)?.is_some() {
        return Ok(());
    }
    if !origin.is_ignored(&worktree, path)? && !origin.is_ignored(&worktree, &path.join(b"file"))? {
        return Err(
            Error::policy(format!("it borrows {path}, which git does not ignore")).hint("ignore it, or commit it")
        );
    }
    let borrowed_directory =
        BorrowedDirectory { root: &worktree.root, copy, borrowed_path: &paths::resolve_path(&from) };
    if from.is_dir() {
        borrowed_directory.populate_with_links(&from, &to, true)
    } else {
        files::replace_with_link(&to, &from)
    }
}

struct BorrowedDirectory<'a> {
    root: &'a Path,
    copy: &'a Path,
    borrowed_path: &'a Path,
}

impl BorrowedDirectory<'_> {
    /// Creates a real directory of symlinks, so that a check that empties it, like `npm ci`, deletes only the symlinks.
    /// A symlink to the worktree's sources, such as a workspace package, is redirected to the copy's sources.
    fn populate_with_links(&self, from: &Path, to: &Path, is_top: bool) -> Result<()> {
        files::create_private_directory(to)?;
        for name in files::list_directory(from)? {
            let (entry, link) = (from.join(&name), to.join(&name));
            let has_sources = || {
                files::list_directory(&entry)
                    .is_ok_and(|names| names.iter().any(|name| self.resolve_source_link(&entry.join(name)).is_some()))
            };
            match self.resolve_source_link(&entry) {
                Some(source) => files::replace_with_link(&link, &source.to_absolute(self.copy))?,
                None if is_top && has_sources() => self.populate_with_links(&entry, &link, false)?,
                None => files::replace_with_link(&link, &entry)?,
            }
        }
        Ok(())
    }

    fn resolve_source_link(&self, entry: &Path) -> Option<RepoPath> {
        let target = entry
            .is_symlink()
            .then(|| paths::resolve_path(entry))
            .filter(|target| !target.starts_with(self.borrowed_path))?;
        RepoPath::from_absolute(self.root, &target)
    }
}

/// The worktree's ignored files and checked-out submodules that `copy` does not have, if there are any.
pub(super) fn describe_missing_files(origin: &Repo, copy: &Repo, borrowed: &[InnerPath]) -> Result<Option<String>> {
    let Some(worktree) = origin.location().worktree() else { return Ok(None) };
    let ignored = Status::list(Git::in_worktree(&worktree), &[], true)?.into_iter().filter(Status::is_ignored);
    let submodules =
        origin.list_tracked_files(&worktree)?.into_iter().filter(|file| file.entry.kind == Kind::Submodule);
    let is_checked_out = |path: &RepoPath, repo: &Repo| {
        repo.location().root.as_ref().is_some_and(|root| path.to_absolute(root).join(".git").exists())
    };
    let submodules =
        submodules.map(|file| file.path).filter(|path| is_checked_out(path, origin) && !is_checked_out(path, copy));
    let mut missing: Vec<_> = ignored.map(|entry| entry.path).chain(submodules).collect();
    // Agent client settings are in a hidden top-level directory, and no check needs them.
    let is_setting = |path: &RepoPath| {
        path.as_bytes().starts_with(b".") && path.components().count() > 1 && path.as_bytes().ends_with(b".json")
    };
    missing.retain(|path| {
        !is_setting(path) && !borrowed.iter().any(|InnerPath(borrowed_path)| path.is_within(borrowed_path))
    });
    Ok((!missing.is_empty()).then(|| text::format_truncated_list(&missing, 3)))
}
