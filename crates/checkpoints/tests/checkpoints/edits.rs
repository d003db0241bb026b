//! How the checkpoints of an edit tool, which have only its paths, combine with those of the whole worktree.

use gatepost_checkpoints::recorder::{CallScope, CallStart};
use gatepost_core::paths::RepoPath;

use crate::test_repo::{build_call, with_repo};

/// An untracked directory over the size limit, with the file `data/notes`.
const LARGE_DIRECTORY: &str = "mkdir data; echo work > data/notes; \
                               for name in 1 2 3 4 5; do dd if=/dev/null of=data/$name bs=1048576 seek=30; done";

fn build_prediction(scope: CallScope, path: &str) -> CallStart {
    CallStart { scope, predicted_paths: [RepoPath::new(path)].into(), ..build_call("one") }
}

#[test]
fn version_of_an_edit_is_recorded_if_it_is_deleted_outside_calls() {
    with_repo("", |repo| {
        repo.record("touch first");
        for path in ["a", "new"] {
            repo.record_call(build_prediction(CallScope::PredictedPaths, path), &format!("echo edit > {path}"));
            repo.run(&format!("rm {path}"));
            let records = repo.use_recorder(|recorder| recorder.flush_calls()).records;
            repo.undo(&[&records[0]]);
            assert_eq!(repo.0.read(path), "edit\n");
        }
    });
}

#[test]
fn edited_file_in_a_large_directory_does_not_count_as_deleted_later() {
    with_repo(LARGE_DIRECTORY, |repo| {
        repo.record_call(build_prediction(CallScope::PredictedPaths, "data/notes"), "echo edit > data/notes");
        assert!(repo.use_recorder(|recorder| recorder.flush_calls()).records.is_empty());
    });
}

#[test]
fn predicted_file_in_a_large_directory_is_restored() {
    with_repo(LARGE_DIRECTORY, |repo| {
        repo.undo(&[&repo.record_call(build_prediction(CallScope::Worktree, "data/notes"), "rm data/notes")]);
        assert_eq!(repo.0.read("data/notes"), "work\n");
    });
}
