//! Input over a documented limit fails with an error that names the limit, within a memory cap.

use gatepost_fixtures::{Agent, Cmd, Reply};
use serde_json::json;

use crate::{create_installed_repo, create_repo_with_policy};

const MEMORY_LIMIT_PREFIX: &str = "ulimit -d 393216;";

#[test]
fn oversized_files_and_arguments_report_limit() {
    let repo = create_installed_repo();
    let steps = |count, step: &str| format!(r#"{{"steps": [{}]}}"#, vec![step; count].join(","));
    repo.write("steps.json", steps(501, r#"{"id": "a"}"#));
    repo.write("patterns.json", steps(300, &json!({ "id": "a", "allowedWrites": vec!["a"; 7] }).to_string()));
    repo.write("long.json", steps(1, &json!({ "id": "a", "allowedWrites": ["a".repeat(257)] }).to_string()));
    repo.write("deep.json", format!("{{\"a\": {}", "[".repeat(100_000))).write("many.txt", "\u{202e}\n".repeat(5_000));
    let deep_tree_import = format!(
        "commit refs/heads/deep\ncommitter a <a> 0 +0000\ndata 0\nM 644 inline {}f\ndata 0\n",
        "d/".repeat(600)
    );
    repo.sh("truncate -s 4G huge && git fast-import --quiet").input(deep_tree_import).assert_success();
    let report =
        r#"gatepost config --local checks.t '{"run": "truncate -s 4G r.xml", "junit": "r.xml", "paths": ["a.txt"]}'"#;
    for (command, limit) in [
        ("gatepost plan check steps.json", "500 steps"),
        ("gatepost plan check patterns.json", "2000 patterns"),
        ("gatepost plan check long.json", "256 bytes"),
        ("gatepost plan check deep.json", "recursion limit"),
        ("gatepost plan check huge", "1 MiB"),
        ("gatepost-leaks huge", "64 MiB"),
        ("gatepost-ascii many.txt", "4800 not listed"),
        ("gatepost check --range main..deep", "512 directories deep"),
        ("gatepost steer all $(yes | head -n 2001 | tr -d '\n')", "2000 characters"),
        ("gatepost claim take $(yes | head -n 201 | tr -d '\n')", "200 characters"),
        ("gatepost task $(yes | head -n 301 | tr -d '\n')", "300 characters"),
        ("gatepost redact huge", "64 MiB"),
        ("yes | gatepost redact -", "64 MiB"),
        ("gatepost config rules.r.command a$(yes '{a,b}' | head -n 5000 | tr -d '\n')", "256 alternatives"),
        ("gatepost config rules.r.content '((a{1000}){1000}){1000}'", "size limit"),
        ("gatepost lock x --slots 257 -- true", "1..=256"),
        ("git worktree add -q ../w && truncate -s 4G ../w/huge && gatepost worktree remove w --discard", "256 MiB"),
        (&format!("rm huge && echo r.xml > .gitignore && {report} && gatepost verify"), "64 MiB"),
    ] {
        let exit_code = repo.sh(&format!("{MEMORY_LIMIT_PREFIX} {command}")).run().assert_contains(limit).exit_code;
        assert!(matches!(exit_code, Some(1 | 2)), "{command}: {exit_code:?}");
    }
}

#[test]
fn oversized_configuration_file_exits_2() {
    let repo = create_installed_repo();
    for (path, command, limit) in [
        ("gatepost.json", "gatepost config", "1 MiB"),
        (".gatepost-allow", "gatepost check a.txt", "16 MiB"),
        (".gitleaks.toml", "gatepost check a.txt", "16 MiB"),
        (".git/gatepost/scope.json", "gatepost scope", "128 MiB"),
    ] {
        repo.sh(&format!("truncate -s 4G {path}")).assert_success();
        repo.sh(&format!("{MEMORY_LIMIT_PREFIX} {command}")).assert_exit_code(2).assert_contains(limit);
        std::fs::remove_file(repo.path(path)).unwrap();
    }
}

fn build_limited_hook(agent: &Agent, input_pipeline: &str) -> Cmd {
    agent.sh(&format!("{MEMORY_LIMIT_PREFIX} {input_pipeline} gatepost-collision-gate claude-code"))
}

#[test]
fn oversized_payloads_and_commands_fail_open() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    let hook = |input_pipeline| build_limited_hook(&agent, input_pipeline);
    Reply::parse(&hook("yes |").assert_success().stdout).assert_failed_open("64 MiB");
    let exponential_script = "a=x; f() { a=$a$a; f; f; }; f";
    for command in [
        "x".repeat(5 << 20),
        "$(".repeat(20_000),
        format!("touch {}", "{a,b}".repeat(40)),
        exponential_script.to_owned(),
    ] {
        let payload = agent.build_payload("PreToolUse", agent.build_call("Bash", json!({ "command": command })));
        Reply::parse(&hook("").input(payload.to_string()).assert_success().stdout)
            .assert_failed_open("could not check");
    }
}

#[test]
fn edit_of_oversized_file_passes_with_notice() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    repo.sh("truncate -s 4G huge").assert_success();
    let payload = agent.build_payload("PreToolUse", agent.build_edit_call("huge", "a", "b"));
    let reply = Reply::parse(&build_limited_hook(&agent, "").input(payload.to_string()).assert_success().stdout);
    assert!(reply.decision.is_none() && reply.text.is_empty(), "{reply:?}");
    assert_eq!(reply.user_notice, "gatepost: `gatepost undo` does not cover huge (a file over 32 MiB)");
}

#[test]
fn undo_exports_a_file_with_too_many_lines_to_merge() {
    let repo = create_installed_repo();
    let lines = "\n".repeat(1_000_001);
    let agent = Agent::start(repo.write("long.txt", format!("old\n{lines}")), "agent");
    agent.write_file("long.txt", &format!("new\n{lines}"));
    repo.write("long.txt", format!("new\n{lines}later\n"));
    repo.sh(&format!("{MEMORY_LIMIT_PREFIX} gatepost undo"))
        .assert_exit_code(1)
        .assert_contains("the saved version is");
}

#[test]
fn write_rule_matches_the_last_file_of_a_large_removed_directory() {
    let repo = create_repo_with_policy(r#"{"rules": {"generated": {"write": ["*.gen"]}}}"#);
    repo.write("large/z.gen", "").sh("cd large && seq 5001 | xargs touch").assert_success();
    repo.sh("gatepost explain -- rm -r large").run().assert_contains("large/z.gen: rule/generated");
}
