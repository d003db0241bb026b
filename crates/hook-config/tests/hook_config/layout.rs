//! The directory of a clone's hook binaries.

use gatepost_hook_config::layout::{find_program_directory, select_program_directory};

use crate::{create_directory, get_state};

#[test]
fn binaries_are_under_the_hooks_directory() {
    let repo = create_directory();
    assert_eq!(find_program_directory(&get_state(&repo)), repo.path(".git/hooks/gatepost"));
}

#[test]
fn symlinked_hooks_directory_is_avoided() {
    let repo = create_directory();
    repo.sh("mkdir .git shared && ln -s ../shared .git/hooks").assert_success();
    assert_eq!(select_program_directory(&get_state(&repo)), repo.path(".git/gatepost"));
}

#[test]
fn installation_that_was_moved_behind_symlink_stays() {
    let repo = create_directory();
    repo.sh("mkdir -p .git shared/gatepost && ln -s ../shared .git/hooks").assert_success();
    assert_eq!(select_program_directory(&get_state(&repo)), repo.path(".git/hooks/gatepost"));
}

#[test]
fn binaries_in_state_directory_are_used_until_upgrade() {
    let repo = create_directory();
    for directory in [".git/gatepost", ".git/hooks/gatepost"] {
        repo.create_subdirectory(directory).create_subdirectory("bin");
        assert_eq!(find_program_directory(&get_state(&repo)), repo.path(directory));
    }
}
