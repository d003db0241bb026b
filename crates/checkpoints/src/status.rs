//! Answers `git status` from a checkpoint that has just been taken, so that the worktree is not scanned twice.
//!
//! The checkpoint only rules out the files that have the bytes and the mode of their index entry. Git is asked about
//! all other paths.

use std::collections::BTreeSet;

use gatepost_core::debug;
use gatepost_core::paths::RepoPath;
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::{IndexChildren, Repo, Status};
use gix::index::entry::{Flags, Mode};

use crate::recorder::WorktreeDirectory;
use crate::scan::FileCache;
use crate::version::Version;

/// Git matches each index entry against each pathspec, so with more of them a whole scan is faster.
const MAX_PATHSPECS: usize = 64;

/// What `git status` lists without ignored files, or `None` if the caller has to run it. The caller must have just
/// taken a checkpoint of the whole `worktree`, without errors.
pub fn list_uncommitted(repo: &Repo, worktree: &Worktree) -> Option<Vec<Status>> {
    let directory = WorktreeDirectory::for_worktree(&repo.state(), &worktree.id);
    let paths = list_possible_changes(repo, worktree, directory.load_cache(&directory.load_calls().ok()?).ok()??)?;
    debug!("the checkpoint of {} limits the status to {} paths", worktree.id, paths.len());
    if paths.is_empty() {
        return Some(Vec::new());
    }
    Status::list(Git::in_worktree(worktree), &Vec::from_iter(paths.iter().map(RepoPath::as_bytes)), false).ok()
}

/// Paths that contain every uncommitted change. `None` if there are more than [`MAX_PATHSPECS`].
fn list_possible_changes(repo: &Repo, worktree: &Worktree, mut cache: FileCache) -> Option<BTreeSet<RepoPath>> {
    let index = repo.read_index_at(&worktree.git_dir.join("index")).ok()?;
    let mut ignore_rules = repo.load_ignore_rules(worktree).ok()?;
    let mut paths: BTreeSet<_> = cache.header.git.staged.keys().cloned().collect();
    let mut pending = vec![(RepoPath::default(), index.entries())];
    while let Some((directory, entries)) = pending.pop().filter(|_| paths.len() <= MAX_PATHSPECS) {
        let tracked = IndexChildren::new(&index, directory.as_bytes(), entries);
        let mut is_visited = vec![false; tracked.children.len()];
        for (name, node) in std::mem::take(cache.get_entries(&directory)) {
            let is_directory = node.version.is_directory();
            let may_have_changed = match tracked.find_child(&name, is_directory) {
                _ if name == ".git" => false,
                Some(child_index) => {
                    is_visited[child_index] = true;
                    let entries = tracked.children[child_index].entries;
                    if is_directory && node.partial.is_none() {
                        pending.push((directory.join(&name), entries));
                        continue;
                    }
                    node.is_racy || !matches_entry(&node.version, entries.first()?)
                }
                None => {
                    let path = directory.join(&name);
                    let is_directory = path.to_absolute(&worktree.root).symlink_metadata().ok()?.is_dir();
                    !ignore_rules.is_ignored(&path, is_directory).ok()?
                }
            };
            paths.extend(may_have_changed.then(|| directory.join(&name)));
        }
        let unvisited = std::iter::zip(&tracked.children, is_visited).filter(|(_, is_visited)| !is_visited);
        let is_expected_on_disk = |entry: &gix::index::Entry| !entry.flags.contains(Flags::SKIP_WORKTREE);
        let missing = unvisited.filter(|(child, _)| child.entries.iter().any(is_expected_on_disk));
        paths.extend(missing.map(|(child, _)| directory.join(child.name)));
    }
    (paths.len() <= MAX_PATHSPECS).then_some(paths)
}

fn matches_entry(version: &Version, entry: &gix::index::Entry) -> bool {
    let (mode, content) = match version {
        Version::File { mode, content } => {
            (if mode & 0o100 == 0 { Mode::FILE } else { Mode::FILE_EXECUTABLE }, content)
        }
        Version::Symlink { content } => (Mode::SYMLINK, content),
        _ => return false,
    };
    (mode, content.id.0) == (entry.mode, entry.id) && !entry.flags.intersects(Flags::STAGE_MASK | Flags::INTENT_TO_ADD)
}
