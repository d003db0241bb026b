//! What is recorded in a worktree for a call that runs in the worktree around it.

use gatepost_checkpoints::change::RefKey;
use gatepost_checkpoints::record::{CallRecord, Origin};
use gatepost_checkpoints::recorder::{CallEvent, CallScope, CallStart};
use gatepost_checkpoints::undo::find_latest_call;
use gatepost_core::paths::Bytes;
use gatepost_repo::location::WorktreeId;

use crate::test_repo::{TestRepo, build_call, with_repo};

fn with_nested_worktree(test: impl FnOnce(&TestRepo, &TestRepo)) {
    let setup = "mkdir -p deep/er; echo c > deep/er/c; git add .; git commit -qm Deep; git branch other; \
                 git worktree add -q nested; sleep 0.03";
    with_repo(setup, |outer| test(outer, &outer.select_worktree("repo/nested")));
}

fn build_outer_call(session: &str) -> CallStart {
    CallStart { scope: CallScope::Deletions, calling_worktree: Some(WorktreeId::default()), ..build_call(session) }
}

fn list_paths(record: &CallRecord) -> Vec<String> {
    record.changes.files.iter().map(|change| change.key.to_string()).collect()
}

#[test]
fn only_deletions_are_attributed_to_the_outer_call() {
    with_nested_worktree(|_, nested| {
        let record = nested.record_call(build_outer_call("one"), "rm deep/er/c; echo person > b");
        assert_eq!(list_paths(&record), ["deep/er/c"]);
    });
}

#[test]
fn record_names_the_calling_worktree_only_if_it_is_another_one() {
    with_nested_worktree(|outer, nested| {
        for (repo, expected) in [(nested, true), (outer, false)] {
            let id = repo.record_call(build_outer_call("one"), "rm a").id;
            let stored = std::fs::read_to_string(repo.open().state().join(format!("checkpoints/calls/{id}.json")));
            assert_eq!(stored.unwrap().contains("\"callingWorktree\""), expected);
        }
    });
}

#[test]
fn checkout_of_another_commit_is_not_attributed_to_the_outer_call() {
    with_nested_worktree(|_, nested| {
        nested.run("echo work > draft");
        let record = nested.record_call(build_outer_call("one"), "git checkout -q HEAD~; rm draft");
        assert_eq!(list_paths(&record), ["draft"]);
    });
}

#[test]
fn deletion_by_a_call_in_the_nested_worktree_is_not_attributed_to_the_outer_call() {
    with_nested_worktree(|_, nested| {
        nested.start_call(build_outer_call("one"));
        assert_eq!(list_paths(&nested.record_call(build_call("peer"), "rm a")), ["a"]);
        assert!(nested.finish_call(&build_outer_call("one")).is_empty());
    });
}

#[test]
fn deletion_by_one_of_two_outer_calls_is_the_latest_call_of_the_outer_worktree() {
    with_nested_worktree(|outer, nested| {
        nested.start_call(build_outer_call("two"));
        nested.record_call(build_outer_call("one"), "rm a");
        let latest = find_latest_call(&outer.open().state(), &WorktreeId::default(), None).unwrap();
        assert_eq!(latest.map(|record| record.origin), Some(Origin::Overlap));
    });
}

#[test]
fn removal_does_not_record_the_earlier_changes_of_shared_refs() {
    with_nested_worktree(|outer, nested| {
        nested.use_recorder(|recorder| recorder.flush_calls());
        outer.run("git branch -qD other");
        let opened = nested.open();
        nested.start_call(build_outer_call("one"));
        outer.run("git worktree remove nested; git branch -qD nested");
        let output =
            TestRepo::use_recorder_of(&outer.open(), opened.location().worktree().unwrap(), |it| it.flush_calls());
        let keys = output.records.iter().flat_map(|record| &record.changes.refs).map(|change| &change.key);
        assert_eq!(Vec::from_iter(keys), [&RefKey::Branch(Bytes("nested".into()))]);
    });
}

#[test]
fn removal_is_undone_with_the_latest_index_and_head() {
    with_nested_worktree(|outer, nested| {
        for script in ["echo staged > a; git add a", "git checkout -qb renamed", "git reset -q --soft HEAD~"] {
            nested.use_recorder(|recorder| recorder.flush_calls());
            let query = "git status -sb; git rev-parse HEAD";
            let expected = nested.run(&format!("{script}; export GIT_OPTIONAL_LOCKS=0; {query}"));
            let worktree = nested.open().location().worktree().unwrap();
            nested.start_call(build_outer_call("one"));
            outer.run("git worktree remove -f nested");
            let output = TestRepo::use_recorder_of(&outer.open(), worktree, |recorder| recorder.flush_calls());
            outer.undo(&[output.records.last().unwrap()]);
            assert_eq!(nested.run(query), expected, "{script}");
        }
    });
}

#[test]
fn deletion_is_not_attributed_to_a_background_command_after_its_turn() {
    with_nested_worktree(|_, nested| {
        let call = CallStart { is_background: true, ..build_outer_call("one") };
        let end_turn = || {
            let event = CallEvent::TurnEnded { has_background_tasks: true };
            nested.use_recorder(|recorder| recorder.handle_event(call.caller.as_ref(), event)).records
        };
        nested.start_call(call.clone());
        nested.finish_call(&call);
        end_turn();
        nested.run("rm a");
        assert!(end_turn().is_empty());
    });
}
