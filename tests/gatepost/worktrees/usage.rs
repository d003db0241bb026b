use gatepost_fixtures::Agent;

use super::{
    BackgroundProcess, PRUNE, assert_removed, assert_skipped, build_command_with_git_shim, prune_with_control,
};
use crate::{create_installed_repo, create_repo};

#[test]
fn each_usage_indicator_blocks_removal_even_with_discard() {
    let repo = create_installed_repo();
    let names = ["recorded", "registered", "foreign", "inside", "writing", "client", "locked", "dead"];
    let [recorded, registered, foreign, inside, _, _, _, dead] = names.map(|name| repo.add_worktree(name));
    // The fake session's process stays in the primary, so that only its record marks the worktree as used.
    let mut agent = Agent::without_session_start(&repo, "recorded");
    agent.checkout = recorded;
    agent.send_event("SessionStart", serde_json::json!({ "source": "startup" }));
    Agent::start(&dead, "dead").kill();
    let (client, registry) =
        (BackgroundProcess::start(&repo, ""), repo.environment.create_directory("home/tester/.claude/sessions"));
    registry.write(format!("{}.json", client.0.id()), client.build_registry_entry("unhooked", &registered));
    let foreign_entry = serde_json::json!({ "pid": 1, "sessionId": "far", "cwd": foreign.root, "procStart": "1", "pidDomain": "linux:x:pid:[1]" });
    registry.write("1.json", foreign_entry.to_string());
    // Only the code for Linux lists open files.
    let is_portable = std::env::var_os(gatepost_fixtures::PORTABLE_PROCESS_VARIABLE).is_some();
    let writer = if is_portable { "cd ../writing" } else { "exec 3>> ../writing/a.txt" };
    let _processes = [BackgroundProcess::start(&inside, ""), BackgroundProcess::start(&repo, writer)];
    let lock = format!(
        "git worktree lock --reason 'claude session x (pid {} start {})' client",
        client.0.id(),
        client.read_start_time()
    );
    repo.sh(&format!("{lock} && git worktree lock locked")).assert_success();

    let reports = prune_with_control(&repo, 0);
    assert_removed(&reports, "dead");
    for (name, reason) in names.iter().zip(["session", "session", "session", "process", "process", "locked", "locked"])
    {
        assert_skipped(&reports, name, &[reason]);
        repo.sh(&format!("gatepost worktree remove --discard {name}"))
            .assert_exit_code(1)
            .assert_contains(&format!("{reason}: "));
    }
}

#[test]
fn client_worktree_is_pruned_after_lock_process_exits() {
    let repo = create_repo();
    let client = BackgroundProcess::start(&repo, "");
    let reason = format!("claude agent agent-1 (pid {} start {})", client.0.id(), client.read_start_time());
    repo.sh(&format!("git worktree add -q --lock --reason '{reason}' -b worktree-n .claude/worktrees/n"))
        .assert_success();
    assert_skipped(&prune_with_control(&repo, 0), "n", &["locked"]);
    drop(client);
    assert_removed(&prune_with_control(&repo, 0), "n");
}

#[test]
fn session_started_during_prune_blocks_removal_of_its_worktree() {
    let repo = create_repo();
    let [_, second, _] = ["first", "second", "third"].map(|name| repo.add_worktree(name));
    let client = BackgroundProcess::start(&repo, "");
    repo.environment.create_directory("home/tester/.claude/sessions");
    let register_session =
        format!(r#"[ "$1 $2" = "worktree remove" ] && echo "$ENTRY" > ~/.claude/sessions/{}.json"#, client.0.id());
    let reports = build_command_with_git_shim(&repo, &register_session, PRUNE)
        .env("ENTRY", client.build_registry_entry("late", &second))
        .assert_success()
        .parse_json();
    assert_skipped(&reports, "second", &["session"]);
    for name in ["first", "third"] {
        assert_removed(&reports, name);
    }
}

#[test]
fn prune_stops_at_unreadable_session_record() {
    for record in [".git/gatepost/sessions/0123456789abcdef01234567/record.json", "$HOME/.claude/sessions/7.json"] {
        let repo = create_repo();
        for name in ["first", "second", "third"] {
            repo.add_worktree(name);
        }
        let corrupt_record =
            format!(r#"[ "$1 $2" = "worktree remove" ] && mkdir -p $(dirname {record}) && echo '{{"vers' > {record}"#);
        let reports = build_command_with_git_shim(&repo, &corrupt_record, PRUNE).assert_exit_code(2).parse_json();
        assert_removed(&reports, "first");
        for name in ["second", "third"] {
            assert_skipped(&reports, name, &["unknown"]);
        }
        repo.sh("gatepost worktree remove second").assert_exit_code(2).assert_contains("corrupt");
    }
}

#[test]
fn file_held_from_another_worktree_blocks_discard() {
    let repo = create_installed_repo();
    let worktree = repo.add_worktree("visited");
    let primary_agent = Agent::start(&repo, "visitor");
    primary_agent.write_file(worktree.path("a.txt").to_str().unwrap(), "the visitor's\n").assert_allowed();
    repo.sh("gatepost worktree remove visited --discard").assert_exit_code(1).assert_contains("holds \"a.txt\"");
    primary_agent.sh("gatepost worktree remove visited --discard").assert_success();
}
