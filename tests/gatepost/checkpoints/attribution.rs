//! Whose an observed change is, and who is told about it.

use gatepost_fixtures::{Agent, Reply};
use serde_json::json;

use super::{build_python_command, create_repo_with_work, read_timeline, run_python};

/// Runs `command`, and returns the reply to the event after it.
fn run_and_get_reply(agent: &Agent, command: &str) -> Reply {
    let call = agent.build_call("Bash", json!({ "command": command }));
    agent.send_event("PreToolUse", call.clone()).assert_allowed();
    agent.bash(command).assert_success();
    agent.send_event("PostToolUse", call)
}

#[test]
fn output_of_a_program_is_the_sessions_own_to_discard() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    agent.run_command("tar czf x.tgz b.txt").assert_allowed();
    run_python(&agent, r#"open("b.txt", "a").write("formatted\n")"#);
    agent.run_command("rm x.tgz && git restore b.txt").assert_allowed();
}

#[test]
fn output_of_a_program_is_held_against_peers() {
    let repo = create_repo_with_work();
    run_python(&Agent::start(&repo, "ended"), "pass");
    let agent = Agent::start(&repo, "one");
    run_python(&agent, r#"open("b.txt", "a").write("formatted\n")"#);
    Agent::start(&repo, "two").evaluate_edit("b.txt", "line 1.\n", "two\n").assert_denied("collision/held-file");
}

#[test]
fn persons_file_stays_the_persons_after_a_program_changed_it() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    run_python(&agent, r#"open("a.txt", "a").write("formatted\n")"#);
    agent.evaluate_command("git restore a.txt").assert_asked("discard/others-work");
}

#[test]
fn both_sides_are_told_when_a_script_overwrites_a_held_file() {
    let repo = create_repo_with_work();
    let (holder, agent) = (Agent::start(&repo, "holder"), Agent::start(&repo, "one"));
    holder.edit_file("b.txt", "line 3.\n", "held\n");
    let reply = run_and_get_reply(&agent, &build_python_command(r#"open("b.txt", "w")"#));
    reply.assert_note("collision/held-file");
    holder.evaluate_command("ls").assert_contains("changed b.txt").assert_contains("gatepost undo 2 --");
    agent.run_command(&reply.suggested_command()).assert_allowed();
    assert!(repo.read("b.txt").contains("held\n"));
}

#[test]
fn script_that_writes_in_a_peers_worktree_is_reported() {
    let repo = create_repo_with_work();
    let (peer, agent) = (Agent::start(&repo.add_worktree("peer"), "peer"), Agent::start(&repo, "one"));
    let command = r#"python3 -c 'import sys; open(sys.argv[1], "w")' ../peer/a.txt"#;
    run_and_get_reply(&agent, command).assert_note("checkout/peer-worktree");
    peer.evaluate_command("ls").assert_contains("changed a.txt");
}

#[test]
fn script_that_changes_the_same_lines_as_another_worktree_is_reported() {
    let repo = create_repo_with_work();
    let (peer, agent) = (Agent::start(&repo.add_worktree("peer"), "peer"), Agent::start(&repo, "one"));
    peer.edit_file("b.txt", "line 3.\n", "peer\n");
    run_and_get_reply(&agent, &build_python_command(r#"open("b.txt", "w")"#)).assert_note("collision/same-lines");
}

#[test]
fn script_that_writes_outside_the_scope_is_reported() {
    let repo = create_repo_with_work();
    repo.sh("gatepost scope set 'src/**'").assert_success();
    let agent = Agent::start(&repo, "one");
    run_and_get_reply(&agent, &build_python_command(r#"os.mkdir("src"); open("src/x", "w")"#)).assert_allowed();
    run_and_get_reply(&agent, &build_python_command(r#"open("b.txt", "w")"#)).assert_note("scope/");
}

#[test]
fn hook_configuration_that_a_script_deleted_is_reinstalled() {
    let repo = create_repo_with_work();
    let (agent, settings) = (Agent::start(&repo, "one"), repo.read(".claude/settings.local.json"));
    let command = build_python_command(r#"shutil.rmtree(".claude"); os.remove(".git/hooks/pre-commit")"#);
    run_and_get_reply(&agent, &command).assert_contains("that file was restored").assert_contains("pre-commit hook");
    assert_eq!(repo.read(".claude/settings.local.json"), settings);
    repo.write("marker.rs", crate::MARKER).commit().assert_refused(crate::TEMPORARY);
}

#[test]
fn edit_during_a_peers_command_belongs_to_the_editor() {
    let repo = create_repo_with_work();
    let (one, two) = (Agent::start(&repo, "one"), Agent::start(&repo, "two"));
    one.perform_call(one.build_call("Bash", json!({ "command": "make" })), || {
        two.write_file("edited.txt", "two\n");
        repo.write("built.txt", "one\n");
    });
    let rows: Vec<_> =
        read_timeline(&repo, "").iter().map(|row| json!([row["session"], row["files"][0]["path"]])).collect();
    assert_eq!(rows, [json!(["two", "edited.txt"]), json!(["one", "built.txt"])]);
}

#[test]
fn peers_edit_that_a_running_command_destroys_is_restored() {
    let repo = create_repo_with_work();
    let (one, two) = (Agent::start(&repo, "one"), Agent::start(&repo, "two"));
    one.perform_call(one.build_call("Bash", json!({ "command": "make" })), || {
        two.edit_file("b.txt", "line 3.\n", "two\n");
        repo.sh("git restore b.txt").assert_success();
    });
    repo.sh("gatepost undo").assert_success();
    assert!(repo.read("b.txt").contains("two\n"));
}

#[test]
fn change_during_overlapping_commands_is_undoable_without_an_owner() {
    let repo = create_repo_with_work();
    let (one, two) = (Agent::start(&repo, "one"), Agent::start(&repo, "two"));
    one.perform_call(one.build_call("Bash", json!({ "command": "make" })), || _ = two.run_command("make clean"));
    assert_eq!(read_timeline(&repo, "").iter().map(|row| &row["origin"]).collect::<Vec<_>>(), ["overlap"]);
    repo.sh("gatepost undo").assert_success();
    assert_eq!(repo.read(".env"), "PORT=1\n");
}

#[test]
fn persons_edit_after_a_declined_call_is_not_undone() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    agent.write_file("first.txt", "1\n");
    agent.evaluate_command("git reset --hard").assert_asked("discard/others-work");
    repo.write("notes.txt", "newer notes\n");
    agent.send_event("UserPromptSubmit", json!({ "prompt": "no" }));
    repo.sh("gatepost undo").assert_success();
    assert!(repo.read("notes.txt") == "newer notes\n" && !repo.path("first.txt").exists());
}

#[test]
fn commit_in_another_worktree_is_not_part_of_a_call() {
    let repo = create_repo_with_work();
    let (linked, agent) = (repo.add_worktree("linked"), Agent::start(&repo, "one"));
    let call = agent.build_call("Bash", json!({ "command": "make" }));
    agent.perform_call(call, || _ = linked.write("new.txt", "new\n").commit_without_hooks());
    assert!(read_timeline(&repo, "").is_empty());
}
