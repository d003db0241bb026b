//! `gatepost timeline`, and the forms of `gatepost undo`.

use gatepost_fixtures::Agent;
use serde_json::json;

use super::{create_repo_with_work, read_timeline, run_python};
use crate::generate_token;

#[test]
fn timeline_has_a_row_for_each_call_that_changed_something() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "first-session");
    agent.edit_file("b.txt", "line 3.\n", "one\ntwo\n");
    agent.run_command("make --version");
    run_python(&agent, r#"os.remove(".env")"#);
    let rows = read_timeline(&repo, "");
    let summary: Vec<_> = rows.iter().map(|row| json!([row["session"], row["files"]])).collect();
    let expected = [
        json!(["first-session", [{ "path": "b.txt", "change": "modified", "added": 2, "removed": 1 }]]),
        json!(["first-session", [{ "path": ".env", "change": "deleted", "added": 0, "removed": 1 }]]),
    ];
    assert_eq!(summary, expected);
    repo.sh("gatepost timeline")
        .assert_success()
        .assert_contains("session first-se")
        .assert_contains("modified  b.txt  +2 -1");
}

#[test]
fn timeline_filters_by_path_and_by_session() {
    let repo = create_repo_with_work();
    let (one, two) = (Agent::start(&repo, "one"), Agent::start(&repo, "two"));
    one.write_file("sub/x.txt", "x\n");
    two.write_file("y.txt", "y\n");
    assert_eq!(
        read_timeline(&repo.create_subdirectory("sub"), "x.txt").iter().map(|row| &row["session"]).collect::<Vec<_>>(),
        ["one"]
    );
    assert_eq!(
        read_timeline(&repo, "--session tw").iter().map(|row| &row["files"][0]["path"]).collect::<Vec<_>>(),
        ["y.txt"]
    );
}

#[test]
fn stored_command_has_credentials_masked() {
    let repo = create_repo_with_work();
    let token = generate_token(1).1;
    Agent::start(&repo, "one").run_command(&format!("GH_TOKEN={token} make clean"));
    repo.sh("gatepost timeline").assert_success().assert_contains("make clean");
    repo.sh(&format!("grep -r {token} .git/gatepost")).assert_exit_code(1);
}

#[test]
fn undo_keeps_later_edits_in_the_same_file() {
    let repo = create_repo_with_work();
    Agent::start(&repo, "one").edit_file("b.txt", "line 10.\n", "agent\n");
    repo.replace("b.txt", "line 11.\n", "person\n");
    repo.sh("gatepost undo").assert_success();
    assert!(repo.read("b.txt").contains("line 9.\nline 10.\nperson\nline 12.\n"));
}

#[test]
fn conflicting_file_is_left_alone_with_the_path_of_its_saved_version() {
    let repo = create_repo_with_work();
    run_python(&Agent::start(&repo, "one"), r#"os.remove(".env"); os.remove("notes.txt")"#);
    repo.write(".env", "NEWER=1\n");
    let output = repo.sh("gatepost undo").assert_exit_code(1);
    let saved_path = output.stdout.lines().find_map(|line| line.split_once("the saved version is ")).unwrap().1;
    assert_eq!(
        [repo.read(".env"), repo.read(saved_path), repo.read("notes.txt")],
        ["NEWER=1\n", "PORT=1\n", "notes\n"]
    );
}

#[test]
fn undo_with_paths_reverts_only_those() {
    let repo = create_repo_with_work();
    Agent::start(&repo, "one").run_command("make clean");
    repo.sh("gatepost undo 1 -- data").assert_success();
    assert!(repo.path("data/dev.db").exists() && !repo.path(".env").exists());
    repo.sh("gatepost undo 1 -- b.txt").assert_exit_code(2).assert_contains("no selected call changed b.txt");
}

#[test]
fn undo_of_a_session_leaves_other_sessions_edits() {
    let repo = create_repo_with_work();
    let (one, two) = (Agent::start(&repo, "one"), Agent::start(&repo, "two"));
    one.edit_file("b.txt", "line 3.\n", "one\n");
    one.send_stop();
    two.edit_file("b.txt", "line 20.\n", "two\n");
    run_python(&one, r#"open("new.txt", "w"); os.remove("notes.txt")"#);
    repo.sh("gatepost undo --session one").assert_success();
    repo.sh("git diff --numstat b.txt").assert_success().assert_contains("1\t1\tb.txt");
    assert!(repo.read("b.txt").contains("two\n") && repo.path("notes.txt").exists() && !repo.path("new.txt").exists());
}

#[test]
fn undo_of_the_last_turn_leaves_earlier_turns() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    agent.write_file("first.txt", "1\n");
    agent.send_stop();
    agent.write_file("second.txt", "2\n");
    agent.write_file("third.txt", "3\n");
    repo.sh("gatepost undo --session one --last-turn").assert_success();
    assert_eq!(["first.txt", "second.txt", "third.txt"].map(|name| repo.path(name).exists()), [true, false, false]);
}

#[test]
fn dry_run_only_prints_the_diff() {
    let repo = create_repo_with_work();
    Agent::start(&repo, "one").edit_file("b.txt", "line 10.\n", "agent\n");
    let files = repo.snapshot_files(&[".git/"]);
    let diff = repo.sh("gatepost undo --dry-run").assert_success().stdout;
    repo.assert_unchanged(&files, &[".git/"]);
    repo.sh("git apply && git diff --exit-code b.txt").input(diff).assert_success();
}

#[test]
fn undo_can_be_undone() {
    let repo = create_repo_with_work();
    Agent::start(&repo, "one").write_file("new.txt", "work\n");
    repo.sh("gatepost undo").assert_success().assert_contains("`gatepost undo 2` reverts this undo");
    repo.sh("gatepost undo 2").assert_success();
    assert_eq!(repo.read("new.txt"), "work\n");
}

#[test]
fn repeated_undo_reverts_no_further_call() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    agent.write_file("first.txt", "1\n");
    agent.write_file("second.txt", "2\n");
    repo.sh("gatepost undo && gatepost undo").assert_success().assert_contains("is left to undo");
    assert!(repo.path("first.txt").exists());
}

#[test]
fn agent_may_undo_only_its_own_calls() {
    let repo = create_repo_with_work();
    let (one, two) = (Agent::start(&repo, "one"), Agent::start(&repo, "two"));
    one.write_file("first.txt", "1\n");
    two.write_file("second.txt", "2\n");
    one.sh("gatepost undo 2").assert_exit_code(1).assert_contains("only its own calls");
    one.run_command("gatepost undo").assert_allowed();
    assert_eq!(["first.txt", "second.txt"].map(|name| repo.path(name).exists()), [false, true]);
}

#[test]
fn undo_of_a_session_restores_an_edit_between_its_calls() {
    for (first, last, file, expected_exit_code) in
        [("sed -i 1d b.txt", "git checkout -q b.txt", "b.txt", 0), ("echo new > new.txt", "rm new.txt", "new.txt", 1)]
    {
        let repo = create_repo_with_work();
        let agent = Agent::start(&repo, "one");
        agent.run_command(first);
        repo.write(file, repo.read(file) + "the person's\n");
        agent.run_command(last);
        repo.sh("gatepost undo --session one").assert_exit_code(expected_exit_code);
        assert!(repo.read(file).ends_with("the person's\n"), "{last}");
    }
}

#[test]
fn undo_that_changes_nothing_says_so() {
    let repo = create_repo_with_work();
    Agent::start(&repo, "one").run_command("git worktree add -q --detach nested/worktree");
    repo.sh("gatepost undo").assert_success().assert_contains("is left to undo");
}
