//! Which record each change goes to, since that decides what an undo of a call reverts.

use gatepost_checkpoints::record::CallRecord;
use gatepost_checkpoints::recorder::{CallEvent, CallScope, CallStart};
use gatepost_checkpoints::undo::{find_latest_call, find_related_records, find_session_calls, flush_open_calls};
use gatepost_core::paths::RepoPath;

use crate::test_repo::{TestRepo, build_call, build_caller, with_repo};

fn build_edit(session: &str, path: &str) -> CallStart {
    CallStart { scope: CallScope::PredictedPaths, predicted_paths: [RepoPath::new(path)].into(), ..build_call(session) }
}

/// The origin, the session and the files of each record, oldest first.
fn describe_records(repo: &TestRepo) -> Vec<String> {
    let describe = |record: CallRecord| {
        let session = record.caller.map(|caller| caller.session);
        let paths = record.changes.files.iter().map(|change| change.key.to_string());
        Vec::from_iter([format!("{:?}", record.origin)].into_iter().chain(session).chain(paths)).join(" ")
    };
    let records = CallRecord::load_all(&repo.open().state()).unwrap();
    Vec::from_iter(records.map(|record| describe(record.unwrap()))).into_iter().rev().collect()
}

fn send_event(repo: &TestRepo, session: &str, event: CallEvent) {
    repo.use_recorder(|recorder| recorder.handle_event(Some(&build_caller(session)), event));
}

#[test]
fn only_a_loss_is_recorded_between_calls() {
    with_repo("echo work > a; git add a; git branch deleted; git branch moved", |repo| {
        repo.record("touch first");
        repo.run("echo person | tee a b new; git add a b; git branch -qD deleted; git branch -f moved $(git commit-tree -m Moved HEAD^{tree})");
        let records = repo.start_call(build_call("one")).records;
        assert_eq!(describe_records(repo), ["Call one first", "Outside a"]);
        assert_eq!([records[0].changes.index.len(), records[0].changes.refs.len()], [1, 1]);
    });
}

#[test]
fn concurrent_calls_get_the_files_that_they_predicted() {
    with_repo("", |repo| {
        let command = CallStart { predicted_paths: ["a", "b"].map(RepoPath::new).into(), ..build_call("one") };
        let calls = [command, build_edit("editor", "b"), build_call("two")];
        calls.iter().for_each(|call| _ = repo.start_call(call.clone()));
        repo.run("echo changed | tee a b new");
        calls.iter().for_each(|call| _ = repo.finish_call(call));
        assert_eq!(describe_records(repo), ["Overlap new", "Call one a", "Call editor b"]);
    });
}

#[test]
fn write_of_a_running_command_is_saved_before_an_edit_replaces_it() {
    with_repo("", |repo| {
        repo.start_call(build_call("one"));
        repo.run("echo command > a");
        repo.record_call(build_edit("editor", "a"), "echo edit > a");
        repo.finish_call(&build_call("one"));
        assert_eq!(describe_records(repo), ["Call editor a", "Call one a"]);
    });
}

#[test]
fn changes_after_a_refused_or_declined_call_are_not_the_calls() {
    with_repo("echo work | tee a b", |repo| {
        repo.start_call(build_call("one"));
        send_event(repo, "one", CallEvent::Refused { call_id: "one" });
        repo.run("rm a");
        repo.start_call(CallStart { is_exclusive: true, ..build_call("two") });
        repo.run("rm b");
        send_event(repo, "two", CallEvent::TurnEnded { has_background_tasks: false });
        assert_eq!(describe_records(repo), ["Outside a", "Outside b"]);
    });
}

#[test]
fn end_of_a_session_closes_only_its_own_calls() {
    with_repo("", |repo| {
        repo.start_call(build_call("two"));
        let predicted_paths = [RepoPath::new("a")].into();
        repo.start_call(CallStart { is_exclusive: true, predicted_paths, ..build_call("one") });
        repo.run("rm a");
        send_event(repo, "one", CallEvent::SessionEnded);
        repo.run("rm b");
        repo.finish_call(&build_call("two"));
        assert_eq!(describe_records(repo), ["Unconfirmed one a", "Call two b"]);
    });
}

#[test]
fn edit_is_recorded_if_a_command_ran_while_it_waited_for_approval() {
    with_repo("", |repo| {
        repo.start_call(build_edit("editor", "b"));
        repo.record("touch new");
        repo.run("echo edit > b");
        repo.finish_call(&build_edit("editor", "b"));
        assert_eq!(describe_records(repo), ["Call one new", "Call editor b"]);
    });
}

#[test]
fn only_deletions_are_attributed_to_a_background_command_after_its_turn() {
    with_repo("echo work > b", |repo| {
        let call = CallStart { is_background: true, ..build_call("one") };
        repo.start_call(call.clone());
        repo.finish_call(&call);
        for script in ["touch new", "echo person > b", "rm a"] {
            repo.run(script);
            send_event(repo, "one", CallEvent::TurnEnded { has_background_tasks: true });
        }
        assert_eq!(describe_records(repo), ["Call one new", "Outside b", "Unconfirmed one a"]);
    });
}

#[test]
fn selection_has_only_the_calls_of_the_session_and_worktree() {
    with_repo("git worktree add -q ../linked", |repo| {
        let linked = repo.select_worktree("linked");
        let (own, call) = (repo.record("touch own"), build_call("two"));
        repo.start_call(call.clone());
        linked.record_call(build_call("three"), "touch peer");
        let related = linked.record_call(call.clone(), "touch related");
        repo.run("rm a");
        let latest = repo.finish_call(&call).remove(0);
        linked.record("touch newest");
        let state = repo.open().state();
        let list_ids = |records: Vec<CallRecord>| Vec::from_iter(records.iter().map(|record| record.id));
        let find_latest = |session| find_latest_call(&state, &own.worktree, session).unwrap().unwrap().id;
        assert_eq!([find_latest(None), find_latest(Some("one"))], [latest.id, own.id]);
        assert_eq!(list_ids(find_related_records(&state, &latest).unwrap()), [related.id]);
        assert_eq!(list_ids(find_session_calls(&state, "tw", false).unwrap()), [latest.id, related.id]);
        assert!(find_session_calls(&state, "t", false).is_err());
    });
}

#[test]
fn flush_records_open_calls_and_deleted_worktrees() {
    with_repo("for name in open deleted idle; do git worktree add -q ../$name; done", |repo| {
        for name in ["repo", "deleted", "idle"] {
            repo.select_worktree(name).run("echo work > a");
            repo.select_worktree(name).use_recorder(|recorder| recorder.flush_calls());
        }
        repo.select_worktree("open").start_call(build_call("one"));
        repo.run("rm -r a ../deleted ../idle/a; echo call > ../open/b");
        assert_eq!(flush_open_calls(&repo.open()), Ok(Vec::new()));
        let mut records = describe_records(repo);
        records.sort();
        assert_eq!(records, ["Outside .git a", "Outside a", "Unconfirmed one b"]);
    });
}

#[test]
fn undo_has_its_own_record_while_a_peers_call_is_open() {
    with_repo("", |repo| {
        let record = repo.record("echo call > a; git add a");
        repo.start_call(build_call("two"));
        repo.undo(&[&record]);
        assert_eq!(describe_records(repo), ["Call one a", "Undo a"]);
        assert!(repo.finish_call(&build_call("two")).is_empty());
    });
}

#[test]
fn state_that_each_edit_reads_does_not_grow_with_earlier_edits() {
    with_repo("echo person > a", |repo| {
        let edit = |name: String| repo.record_call(build_edit("editor", &name), &format!("echo edit > {name}"));
        let records = Vec::from_iter((0..40).map(|number| edit(format!("edited-{number}"))));
        let entry_count =
            repo.run("tail -n 1 .git/gatepost/checkpoints/worktrees/*/calls.json").matches("edited-").count();
        assert!(entry_count < 20, "{entry_count}");
        let expected = (0..40).map(|number| format!("Call editor edited-{number}"));
        assert_eq!(describe_records(repo), Vec::from_iter(expected));
        assert!(!repo.undo(&Vec::from_iter(records.iter().rev())).has_conflicts());
        assert_eq!(repo.run("git status -s"), " M a\n");
    });
}

#[test]
fn change_during_the_wait_for_approval_is_not_the_calls() {
    with_repo("", |repo| {
        repo.start_call(build_call("one"));
        repo.run("echo person > a; sleep 2.1; echo call > b");
        send_event(repo, "one", CallEvent::Finished { call_id: "one", duration: Some(std::time::Duration::ZERO) });
        assert_eq!(describe_records(repo), ["Call one b"]);
    });
}
