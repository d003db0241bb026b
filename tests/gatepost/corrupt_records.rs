//! A truncated or newer record of checkpoints, landing, tasks or rules is reported with its repair, or rebuilt.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::create_repo_with_policy;

const TRUNCATE_TO_30_BYTES: &str = "truncate -s 30 $F";
const TRUNCATE_LAST_BYTE: &str = "truncate -s -1 $F";
const RAISE_VERSION: &str = r#"sed -i 's/"version":1/"version":99/; 1s/^gatepost files 1/gatepost files 99/' $F"#;
const UPGRADE_HINT: &str = "format version 99, and this build reads up to 1; upgrade gatepost";

const CALL: &str = ".git/gatepost/checkpoints/calls/2.json";
const OPEN_CALLS: &str = ".git/gatepost/checkpoints/worktrees/*/calls.json";
const CHECKPOINT: &str = ".git/gatepost/checkpoints/worktrees/*/files-*";
const OBJECTS: &str = ".git/gatepost/checkpoints/objects/*";
const MANIFEST: &str = ".git/gatepost/snapshots/1/manifest.json";
const METADATA: &str = ".git/gatepost/snapshots/1/metadata.json";
const TASK: &str = ".git/gatepost/task.json";
const ACTIVITY: &str = ".git/gatepost/landing/activity.json";
const RULE_INDEX: &str = ".git/gatepost/rule-index.json";

/// Snapshot 1 has the worktree `removed`. Call 2 has deleted `notes.txt` and `.env`. The branch `topic` can land.
pub(crate) fn create_populated_repo() -> (Checkout, Agent) {
    let policy = json!({ "rules": { "no-seq": { "command": "seq" } }, "checks": { "test": { "run": "true", "before": "push" } } });
    let repo = create_repo_with_policy(&policy.to_string());
    repo.write(".gitignore", ".env\n").commit_without_hooks();
    repo.add_worktree("removed").write("work.txt", "work\n");
    let topic = repo.add_worktree("topic");
    topic.write("first.txt", "first\n").commit_without_hooks();
    repo.sh("gatepost worktree remove removed --discard && gatepost land topic && gatepost task Test").assert_success();
    topic.write("second.txt", "second\n").commit_without_hooks();
    let agent = Agent::start(repo.write("notes.txt", "notes\n").write(".env", "PORT=1\n"), "agent");
    repo.write("draft.txt", "draft\n");
    run_script(&agent, "rm notes.txt .env");
    (repo, agent)
}

/// Runs `script` in a call that no gate can predict.
fn run_script(agent: &Agent, script: &str) {
    let call = agent.build_call("Bash", json!({ "command": "python3 tool.py" }));
    agent.perform_call(call, || _ = agent.checkout.sh(script).assert_success());
}

fn corrupt_files(repo: &Checkout, pattern: &str, corruption: &str) {
    repo.sh(&format!("for F in {pattern}; do test -s $F && {corruption} || exit 1; done")).assert_success();
}

#[test]
fn unreadable_record_names_its_repair_and_stays_intact() {
    let (repo, _agent) = create_populated_repo();
    for (pattern, corruption, command, expected_code, expected_text) in [
        (CALL, TRUNCATE_TO_30_BYTES, "undo", 2, "`gatepost undo --drop 2`"),
        (CALL, RAISE_VERSION, "undo", 2, UPGRADE_HINT),
        (OPEN_CALLS, RAISE_VERSION, "undo", 2, UPGRADE_HINT),
        (CHECKPOINT, RAISE_VERSION, "undo", 2, UPGRADE_HINT),
        (OBJECTS, TRUNCATE_LAST_BYTE, "undo 2 -- notes.txt", 1, "`gatepost timeline notes.txt`"),
        (MANIFEST, TRUNCATE_TO_30_BYTES, "undo 1", 2, "remove the manifest to drop"),
        (MANIFEST, RAISE_VERSION, "undo 1", 2, UPGRADE_HINT),
        (METADATA, TRUNCATE_TO_30_BYTES, "undo 1", 2, "remove the file to restore"),
        (METADATA, RAISE_VERSION, "undo 1", 2, UPGRADE_HINT),
        (TASK, TRUNCATE_TO_30_BYTES, "status", 2, "`gatepost task --clear`"),
        (TASK, RAISE_VERSION, "task Other", 2, UPGRADE_HINT),
        (ACTIVITY, RAISE_VERSION, "land topic", 2, UPGRADE_HINT),
    ] {
        repo.sh(&format!("tar -cf ../intact.tar {pattern}")).assert_success();
        corrupt_files(&repo, pattern, corruption);
        let compute_checksums = || repo.sh(&format!("cksum {pattern}")).assert_success().stdout;
        let expected_checksums = compute_checksums();
        repo.sh(&format!("gatepost {command}")).assert_exit_code(expected_code).assert_contains(expected_text);
        assert_eq!(compute_checksums(), expected_checksums, "{pattern}");
        repo.sh("tar -xf ../intact.tar").assert_success();
    }
    repo.sh("gatepost undo 2 && gatepost undo 1 && gatepost land topic").assert_success();
    let content = repo.sh("cat notes.txt .env ../removed/work.txt second.txt").assert_success().stdout;
    assert_eq!(content, "notes\nPORT=1\nwork\nsecond\n");
}

#[test]
fn truncated_disposable_records_are_rebuilt() {
    let (repo, agent) = create_populated_repo();
    gatepost_fixtures::wait_until(|| agent.evaluate_command("ls").decision.is_none() && repo.path(RULE_INDEX).exists());
    for corruption in [RAISE_VERSION, TRUNCATE_TO_30_BYTES] {
        corrupt_files(&repo, RULE_INDEX, corruption);
        agent.evaluate_command("seq 3").assert_denied("rule/no-seq");
    }
    let user_files = "~/.local/state/gatepost/checkpoints/*/store-id ~/.cache/gatepost/checkouts/*/ready";
    let clone_files = ["counter", "growth", "id"].map(|name| format!(".git/gatepost/checkpoints/{name}")).join(" ");
    corrupt_files(&repo, &format!("{ACTIVITY} {clone_files} {user_files}"), "truncate -s 1 $F");
    run_script(&agent, "rm draft.txt");
    repo.sh("gatepost undo && gatepost undo 2 && gatepost land topic && gatepost status").assert_success();
    let content = repo.sh("cat draft.txt notes.txt .env second.txt").assert_success().stdout;
    assert_eq!(content, "draft\nnotes\nPORT=1\nsecond\n");
}

#[test]
fn checkpoint_that_is_truncated_during_a_call_is_reported_and_rebuilt() {
    let (repo, agent) = create_populated_repo();
    for (pattern, corruption, has_intact_state) in [
        (CHECKPOINT, TRUNCATE_LAST_BYTE, true),
        (OPEN_CALLS, TRUNCATE_TO_30_BYTES, true),
        (CHECKPOINT, TRUNCATE_TO_30_BYTES, false),
    ] {
        // This change goes in an appended frame.
        run_script(&agent, "echo line >> a.txt");
        let call = agent.build_call("Bash", json!({ "command": "python3 tool.py" }));
        agent.send_event("PreToolUse", call.clone());
        repo.sh("rm draft.txt").assert_success();
        corrupt_files(&repo, pattern, corruption);
        let messages = [agent.send_event("PostToolUse", call), agent.run_command("python3 -V")];
        let messages = messages.map(|reply| reply.user_notice).concat();
        assert!(messages.contains("was corrupt and has been rebuilt"), "{pattern}: {messages}");
        if has_intact_state {
            let timeline = repo.sh("gatepost timeline draft.txt --json -n 1").assert_success();
            repo.sh(&format!("gatepost undo {} -- draft.txt", timeline.parse_json()[0]["id"])).assert_success();
            assert_eq!(repo.read("draft.txt"), "draft\n");
        }
        agent.run_command("python3 -V").assert_allowed();
    }
}

#[test]
fn truncated_object_is_replaced_before_a_snapshot_relies_on_it() {
    let (repo, _agent) = create_populated_repo();
    corrupt_files(&repo, OBJECTS, TRUNCATE_LAST_BYTE);
    repo.add_worktree("later").write("copy.txt", "work\n");
    repo.sh("gatepost worktree remove later --discard && gatepost undo").assert_success();
    assert_eq!(repo.read("../later/copy.txt"), "work\n");
}

#[test]
fn unreadable_request_of_a_live_caller_stops_landing() {
    let (repo, _agent) = create_populated_repo();
    let entry = repo.create_subdirectory(".git/gatepost/landing/queue/1");
    let caller_lock = std::fs::File::create(entry.path("lock")).unwrap();
    caller_lock.lock().unwrap();
    for (content, expected_text) in [("{", "remove that file"), (r#"{"version": 99}"#, UPGRADE_HINT)] {
        entry.write("request.json", content);
        repo.sh("gatepost land topic").assert_exit_code(2).assert_contains(expected_text);
    }
    repo.sh("rm .git/gatepost/landing/queue/1/request.json && gatepost land topic").assert_success();
}
