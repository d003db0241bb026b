//! Finds the files that a read reaches and that the globs of a `read` rule match.

use std::path::Path;
use std::time::Instant;

use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_policy::{Globs, is_known_cache};
use gatepost_repo::location::{Location, Worktree};
use gatepost_shell::read::FileRead;

use crate::target::walk_tree;

pub struct MatchingReads {
    pub files: Vec<(Worktree, RepoPath)>,
    /// `false` if the deadline passed before the walk of a searched directory had ended.
    pub is_complete: bool,
}

/// Lists the files of the clone at `location` that `read` may print and that one of `globs` matches. It does not open
/// the repository, and so applies no ignore rules.
pub fn list_matching_reads(
    location: &Location,
    read: &FileRead,
    globs: &[&Globs],
    deadline: Instant,
) -> Result<MatchingReads> {
    let mut files = Vec::new();
    let link_path = Some(&read.requested_path).filter(|requested| **requested != read.path);
    for path in [&read.path].into_iter().chain(link_path) {
        let found = Location::find_containing(path)?.filter(|found| found.common_dir == location.common_dir);
        let Some(worktree) = found.and_then(|found| found.worktree()) else { continue };
        let to_relative = |path: &Path| RepoPath::from_absolute(&worktree.root, path).unwrap_or_default();
        let mut add_if_matching = |file: &Path| {
            let file = to_relative(file);
            files.extend(globs.iter().any(|globs| globs.matches(&file)).then(|| (worktree.clone(), file)));
        };
        let Some(search) = &read.search else {
            add_if_matching(path);
            continue;
        };
        let is_searched = |entry: &Path, is_directory| {
            entry == path || entry.strip_prefix(path).is_ok_and(|it| search.includes_entry(it, is_directory))
        };
        let should_skip = |directory: &Path| {
            !(is_searched(directory, true) && globs.iter().any(|globs| globs.may_match_below(&to_relative(directory))))
                || (directory != path && (directory.ends_with(".git") || is_known_cache(directory)))
        };
        // The search also skips what it cannot list.
        for (file, metadata) in walk_tree(path, should_skip).flatten() {
            if Instant::now() >= deadline {
                return Ok(MatchingReads { files, is_complete: false });
            }
            if metadata.is_file() && is_searched(&file, false) {
                add_if_matching(&file);
            }
        }
    }
    Ok(MatchingReads { files, is_complete: true })
}
