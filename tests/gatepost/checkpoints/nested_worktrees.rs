//! A call in a worktree whose directory contains other worktrees.

use std::fs::File;
use std::time::Duration;

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use super::{create_repo_with_work, read_timeline, run_python};

fn create_nested_worktree() -> (Checkout, Checkout) {
    let repo = create_repo_with_work();
    repo.sh("git worktree add -q nested/linked").assert_success();
    let nested = repo.create_subdirectory("nested/linked");
    (repo, nested)
}

#[test]
fn agent_undoes_unpredicted_removal_with_the_latest_edits() {
    let (repo, nested) = create_nested_worktree();
    let agent = Agent::start(&repo, "one");
    for code in [r#"shutil.rmtree("nested/linked")"#, r#"os.system("git worktree remove -f linked")"#] {
        nested.write("a.txt", code).write("draft.txt", code);
        run_python(&agent, code);
        assert!(!nested.root.exists());
        agent.sh("gatepost undo").assert_success();
        assert_eq!([nested.read("a.txt"), nested.read("draft.txt")], [code; 2]);
    }
}

#[test]
fn undo_of_a_stash_in_a_nested_worktree_restores_its_files_and_keeps_the_entry() {
    let (repo, nested) = create_nested_worktree();
    nested.write("a.txt", "edited\n").write("draft.txt", "draft\n");
    run_python(&Agent::start(&repo, "one"), r#"os.system("git -C nested/linked stash -uq")"#);
    repo.sh("gatepost undo").assert_success();
    assert_eq!([nested.read("a.txt"), nested.read("draft.txt")], ["edited\n", "draft\n"]);
    repo.sh("git stash list").assert_success().assert_contains("WIP on linked");
}

#[test]
fn timeline_of_the_outer_worktree_lists_an_overwritten_file_of_a_nested_one() {
    let (repo, nested) = create_nested_worktree();
    nested.write("draft.txt", "draft\n");
    run_python(&Agent::start(&repo, "one"), r#"open("nested/linked/draft.txt", "w")"#);
    repo.sh("gatepost timeline --all").assert_success().assert_contains("draft.txt");
}

#[test]
fn edits_in_a_nested_worktree_are_not_attributed_to_the_outer_call() {
    let (repo, nested) = create_nested_worktree();
    let (agent, peer) = (Agent::start(&repo, "one"), Agent::start(&nested, "peer"));
    agent.perform_call(agent.build_call("Bash", json!({ "command": "make" })), || {
        run_python(&peer, r#"open("peer.txt", "w")"#);
        nested.write("person.txt", "draft\n");
    });
    let rows = read_timeline(&repo, "");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["session"])), ["peer"]);
}

/// Adds a second nested worktree, takes a checkpoint of both, and returns the held locks of those checkpoints.
fn lock_two_nested_checkpoints(repo: &Checkout, agent: &Agent) -> Vec<File> {
    repo.sh("git worktree add -q nested/second").assert_success();
    run_python(agent, "pass");
    let paths = repo.sh("grep -l repo/nested/ .git/gatepost/checkpoints/worktrees/*/calls.json").run().stdout;
    let locks = Vec::from_iter(paths.lines().map(|path| File::open(repo.path(path).with_file_name("lock")).unwrap()));
    locks.iter().for_each(|lock| lock.lock().unwrap());
    assert_eq!(locks.len(), 2);
    locks
}

#[test]
fn slow_checkpoint_of_one_nested_worktree_does_not_skip_another() {
    let (repo, _) = create_nested_worktree();
    let agent = Agent::start(&repo, "one");
    let locks = lock_two_nested_checkpoints(&repo, &agent);
    let paths = ["nested/linked/a.txt", "nested/second/a.txt"];
    paths.iter().for_each(|path| _ = repo.write(path, "latest\n"));
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(700));
        drop(locks);
    });
    run_python(&agent, r#"shutil.rmtree("nested")"#);
    repo.sh("gatepost undo").assert_success();
    assert_eq!(paths.map(|path| repo.read(path)), ["latest\n"; 2]);
}

#[test]
fn nested_worktree_that_the_timeout_skips_is_reported() {
    let (repo, _) = create_nested_worktree();
    let agent = Agent::start(&repo, "one");
    let _locks = lock_two_nested_checkpoints(&repo, &agent);
    agent.evaluate_command("make").assert_failed_open("\"linked\"").assert_contains("\"second\"");
}

#[test]
fn worktree_in_an_excluded_directory_or_moved_without_git_is_covered() {
    let (repo, _) = create_nested_worktree();
    repo.sh("git worktree add -q node_modules/cached && mv nested/linked nested/moved").assert_success();
    let paths = ["node_modules/cached/a.txt", "nested/moved/a.txt"];
    paths.iter().for_each(|path| _ = repo.write(path, "latest\n"));
    run_python(&Agent::start(&repo, "one"), &format!("[os.remove(path) for path in {paths:?}]"));
    assert_eq!(read_timeline(&repo, "").len(), 2);
}

#[test]
fn bare_undo_restores_what_a_call_deleted_in_a_nested_worktree() {
    let (repo, nested) = create_nested_worktree();
    let agent = Agent::start(&repo, "one");
    run_python(&agent, r#"open("older.txt", "w")"#);
    nested.write("drafts/draft.txt", "draft\n");
    let files = nested.snapshot_files(&[]);
    run_python(&agent, r#"shutil.rmtree("nested/linked/drafts"); os.remove("nested/linked/b.txt")"#);
    agent.sh("gatepost undo").assert_success();
    nested.assert_unchanged(&files, &[]);
    assert!(repo.path("older.txt").exists());
}
