//! Finds installed clones that have no record at their current path: those that have moved, and those that version
//! 0.2.0 installed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gatepost_core::{env, files, paths};
use gatepost_repo::location::Location;

/// The number of directory levels that are searched below the home directory and below a requested directory.
const MAX_SEARCH_DEPTH: usize = 5;

/// Returns the common directory of each clone that this user has installed into and that is in the home directory, in
/// one of `requested_directories`, or next to the clone of one of `known_common_dirs`.
pub(crate) fn find_installed_clones(
    requested_directories: &[PathBuf],
    known_common_dirs: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    for root in env::home_dir().iter().chain(requested_directories) {
        search_directory(&paths::resolve_path(root), MAX_SEARCH_DEPTH, &mut found);
    }
    let parents: BTreeSet<_> =
        known_common_dirs.iter().filter_map(|common_dir| get_clone_directory(common_dir).parent()).collect();
    parents.into_iter().for_each(|parent| search_directory(parent, 1, &mut found));
    found
}

/// The directory by which a person knows the clone of `common_dir`.
pub(crate) fn get_clone_directory(common_dir: &Path) -> &Path {
    common_dir.parent().filter(|_| common_dir.ends_with(".git")).unwrap_or(common_dir)
}

/// Skips hidden directories, caches, symbolic links and unreadable directories. It enters no worktree below
/// `directory`, whose content is not the user's own and may imitate an installed clone.
fn search_directory(directory: &Path, depth: usize, found: &mut BTreeSet<PathBuf>) {
    add_if_installed(directory, found);
    for name in files::list_directory(directory).unwrap_or_default() {
        let child = directory.join(&name);
        if name.as_encoded_bytes().starts_with(b".")
            || !child.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
        {
            continue;
        }
        if depth == 1 || child.join(".git").exists() {
            add_if_installed(&child, found);
        } else if !gatepost_policy::is_known_cache(&child) {
            search_directory(&child, depth - 1, found);
        }
    }
}

/// A bare clone is found through one of its worktrees.
fn add_if_installed(directory: &Path, found: &mut BTreeSet<PathBuf>) {
    if directory.join(".git").exists()
        && let Ok(Some(location)) = Location::find_containing(directory)
        && location.state().is_installed()
        && gix::sec::identity::is_path_owned_by_current_user(location.state().path()).unwrap_or(false)
    {
        found.insert(location.common_dir);
    }
}
