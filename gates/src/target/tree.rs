//! The files that a recursive removal reaches.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files};
use gatepost_repo::{Kind, ObjectId, Repo};

/// Lists the files that the commit `head` has at or below `path`.
pub(crate) fn list_committed_files(repo: &Repo, head: Option<ObjectId>, path: &RepoPath) -> Result<Vec<RepoPath>> {
    match head.map(|head| repo.find_entry(head, path)).transpose()?.flatten() {
        Some(entry) if entry.kind == Kind::Directory => repo.list_tree_files(entry.id, path),
        entry => Ok(Vec::from_iter(entry.map(|_| path.clone()))),
    }
}

/// Yields `root` and the entries below it, breadth first. Follows no symbolic link, and leaves out each directory that
/// `should_skip` accepts.
pub(crate) fn walk_tree(
    root: &Path,
    mut should_skip: impl FnMut(&Path) -> bool,
) -> impl Iterator<Item = Result<(PathBuf, Metadata)>> {
    let mut pending = VecDeque::from([root.to_owned()]);
    let mut visit_next = move || {
        while let Some(path) = pending.pop_front() {
            let Some(metadata) = files::get_metadata(&path)? else { continue };
            if metadata.is_dir() {
                if should_skip(&path) {
                    continue;
                }
                pending.extend(files::list_directory(&path)?.iter().map(|name| path.join(name)));
            }
            return Ok(Some((path, metadata)));
        }
        Ok(None)
    };
    std::iter::from_fn(move || visit_next().transpose())
}
