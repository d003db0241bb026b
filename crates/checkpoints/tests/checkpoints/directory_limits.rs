//! The limits on the number and the size of the files in an untracked directory.

use gatepost_checkpoints::version::{Exclusion, MAX_DIRECTORY_FILES};
use gatepost_core::paths::RepoPath;

use crate::test_repo::{TestRepo, with_repo};

const TRACKED_DIRECTORY: &str = "mkdir tracked; touch tracked/file; git add tracked; git commit -qm Tracked";
const EXCESSIVE_FILE_COUNT: u64 = MAX_DIRECTORY_FILES + 100;

fn create_empty_files(repo: &TestRepo, directory: &str, file_count: u64) {
    repo.run(&format!("mkdir -p {directory}; cd {directory}; seq {file_count} | xargs touch"));
}

fn create_sparse_files(repo: &TestRepo, directory: &str, mebibytes: u64) {
    let create = format!("dd if=/dev/null of={directory}/sparse-$index bs=1048576 seek={mebibytes}");
    repo.run(&format!("mkdir -p {directory}; for index in 1 2 3 4 5; do {create}; done"));
}

/// Takes a checkpoint, and asserts that the paths it newly excludes as large directories are `expected`.
#[track_caller]
fn assert_new_large_directories(repo: &TestRepo, expected: &[&str]) {
    let exclusions = repo.use_recorder(|recorder| recorder.flush_calls()).new_exclusions;
    let actual = exclusions.into_iter().filter(|(_, reason)| *reason == Exclusion::LargeDirectory);
    let expected = expected.iter().map(|&path| RepoPath::new(path));
    assert_eq!(Vec::from_iter(actual.map(|(path, _)| path)), Vec::from_iter(expected));
}

#[test]
fn directory_at_the_file_limit_is_covered() {
    with_repo("", |repo| {
        create_empty_files(repo, "data", MAX_DIRECTORY_FILES);
        assert_new_large_directories(repo, &[]);
    });
}

#[test]
fn only_the_outermost_untracked_directory_over_the_file_limit_is_excluded() {
    with_repo(&format!("{TRACKED_DIRECTORY}; echo work > tracked/file"), |repo| {
        create_empty_files(repo, "tracked/data/inner", EXCESSIVE_FILE_COUNT);
        assert_new_large_directories(repo, &["tracked/data"]);
        repo.assert_reverted("cat tracked/file", &["rm tracked/file"]);
    });
}

#[test]
fn only_files_that_would_be_copied_count_toward_the_size_limit() {
    with_repo("mkdir oversized; echo work > oversized/notes", |repo| {
        create_sparse_files(repo, "oversized", 33);
        create_sparse_files(repo, "data", 30);
        assert_new_large_directories(repo, &["data"]);
        repo.assert_reverted("cat oversized/notes", &["rm oversized/notes"]);
    });
}

#[test]
fn new_files_in_a_tracked_directory_have_no_limit() {
    with_repo(TRACKED_DIRECTORY, |repo| {
        assert_new_large_directories(repo, &[]);
        create_empty_files(repo, "tracked", EXCESSIVE_FILE_COUNT);
        assert_new_large_directories(repo, &[]);
    });
}

#[test]
fn directory_that_exceeds_the_limit_later_is_partial_until_it_is_tracked() {
    with_repo("", |repo| {
        create_empty_files(repo, "data", MAX_DIRECTORY_FILES);
        assert_new_large_directories(repo, &[]);
        create_empty_files(repo, "data", EXCESSIVE_FILE_COUNT);
        let output = repo.use_recorder(|recorder| recorder.flush_calls());
        let new_path = RepoPath::new("data/unknown");
        assert_eq!(output.coverage.list_unsaved(&new_path), [(&RepoPath::new("data"), Exclusion::LargeDirectory)]);
        repo.run("git add data/1; echo work > data/notes");
        repo.assert_reverted("cat data/notes", &["rm data/notes"]);
    });
}

#[test]
fn large_subdirectory_does_not_exclude_new_files_beside_it() {
    with_repo("mkdir data; touch data/first", |repo| {
        assert_new_large_directories(repo, &[]);
        create_sparse_files(repo, "data/large", 30);
        assert_new_large_directories(repo, &["data/large"]);
        repo.run("echo work > data/notes");
        repo.assert_reverted("cat data/notes", &["rm data/notes"]);
    });
}

#[test]
fn files_of_a_directory_that_falls_below_the_limit_do_not_count_as_created() {
    with_repo("mkdir data; echo work > data/notes", |repo| {
        create_sparse_files(repo, "data", 30);
        let record = repo.record("rm data/sparse-*; touch new data/notes");
        repo.undo_paths(&[&record], &["data"]);
        assert_eq!(repo.0.read("data/notes"), "work\n");
    });
}
