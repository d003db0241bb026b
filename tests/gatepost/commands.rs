use gatepost_fixtures::Agent;
use serde_json::json;

use crate::{create_installed_repo, create_repo};

#[test]
fn config_prints_default_of_unset_key() {
    let repo = create_repo();
    repo.write("gatepost.json", "{\"trunk\": \"main\"}");
    repo.sh("gatepost config directPush").assert_success().assert_contains("nobody");
}

#[test]
fn config_changes_only_named_key() {
    let repo = create_repo();
    repo.write("gatepost.json", r#"{"trunk": "main", "exclude": {"ascii": ["x"]}}"#);
    let script = "gatepost config ascii.level strict && gatepost config 'ascii.paths.*.ps1' hazards && gatepost config protectedRefs 'release/*' \
                  && gatepost config trunk 2027 && gatepost config --unset exclude.ascii && gatepost config placeholder.markers '[\"a\",\"b\"]'";
    repo.sh(script).assert_success();
    let expected = json!({ "trunk": "2027", "exclude": {}, "ascii": { "level": "strict", "paths": { "*.ps1": "hazards" } },
                           "protectedRefs": ["release/*"], "placeholder": { "markers": ["a", "b"] } });
    assert_eq!(repo.sh("cat gatepost.json").assert_success().parse_json().to_string(), expected.to_string());
}

#[test]
fn local_key_is_merged_over_shared_policy() {
    let repo = create_repo();
    repo.write("gatepost.json", r#"{"ascii": {"level": "strict", "paths": {"*.ps1": "hazards"}}}"#);
    repo.sh("gatepost config --local ascii.level hazards && gatepost config ascii")
        .assert_success()
        .assert_contains("\"level\": \"hazards\"")
        .assert_contains("*.ps1");
}

#[test]
fn config_rejects_invalid_key_or_value() {
    let repo = create_repo();
    repo.sh("gatepost config directpush people").assert_exit_code(2).assert_contains("did you mean \"directPush\"");
    repo.sh("gatepost config directPush peple").assert_exit_code(2).assert_contains("did you mean \"people\"");
    repo.sh("gatepost config gates.asci").assert_exit_code(2).assert_contains("did you mean \"ascii\"");
    assert!(!repo.path("gatepost.json").exists() && !repo.path(".git/gatepost").exists());
}

#[test]
fn unset_local_key_exits_1() {
    let repo = create_repo();
    repo.sh("gatepost config --local trunk").assert_exit_code(1);
    assert!(!repo.path("gatepost.json").exists() && !repo.path(".git/gatepost").exists());
}

#[test]
fn agent_cannot_change_local_policy() {
    let repo = create_repo();
    repo.sh("gatepost config --local directPush anyone")
        .as_agent()
        .assert_exit_code(1)
        .assert_contains("only a person");
    assert!(!repo.path("gatepost.json").exists() && !repo.path(".git/gatepost").exists());
}

#[test]
fn status_reports_uninstalled_clone() {
    let repo = create_repo();
    repo.sh("gatepost status --verbose")
        .assert_success()
        .assert_contains("the defaults")
        .assert_contains("not installed")
        .assert_contains("No agent session");
}

#[test]
fn status_lists_holds_of_live_sessions() {
    let repo = create_installed_repo();
    let (primary_agent, mut linked_agent) =
        (Agent::start(&repo, "near"), Agent::start(&repo.add_worktree("linked"), "far"));
    primary_agent.edit_file("a.txt", "line 5.", "five");
    primary_agent.send_stop();
    linked_agent.checkout.write("new\x1b.txt", "x");
    let output = repo.sh("gatepost status --verbose").assert_success();
    output
        .assert_contains("registered; ")
        .assert_contains("live, idle")
        .assert_contains("holds a.txt")
        .assert_contains("worktree \"linked\" on branch \"linked\"")
        .assert_contains("holds new\\u{1b}.txt");
    linked_agent.kill();
    let sessions = repo.sh("gatepost status --json").assert_success().parse_json()["sessions"].take();
    assert_eq!(
        (&sessions[0]["holds"][0]["path"], &sessions[1]["liveness"], &sessions[1]["holds"]),
        (&json!("a.txt"), &json!("gone"), &json!([]))
    );
}

#[test]
fn log_with_corrupt_line_gives_partial_listing() {
    let repo = create_installed_repo();
    repo.sh("mv .git/gatepost/log.jsonl .git/gatepost/log.1.jsonl").assert_success();
    repo.sh("gatepost off && echo corrupt >> .git/gatepost/log.jsonl && gatepost on").assert_success();
    repo.sh("gatepost log -n 3")
        .assert_exit_code(2)
        .assert_contains("installed")
        .assert_contains(" off ")
        .assert_contains(" on ")
        .assert_contains("log.jsonl line 2")
        .assert_not_contains("log.1.jsonl");
}
