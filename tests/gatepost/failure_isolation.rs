//! A failure in the policy, in one record or in the analysis disables no other check, and lets no discard pass unsaved.

use gatepost_fixtures::{Agent, Checkout, FakeClientSession};
use serde_json::{Value, json};

use crate::holds::{rewrite_session_record, start_in_shared_worktree};
use crate::{
    MARKER, OTHERS_WORK, TEMPORARY, create_installed_repo, create_repo, create_repo_with_policy,
    find_allow_once_command,
};

const PEER_WORK: &str = "discard/peer-work";
const UNSAVED: &str = "discard/unsaved";
const CORRUPT_RECORD: &str = "the record is corrupt";

fn commit_policy(repo: &Checkout, policy: &str) {
    repo.write("gatepost.json", policy)
        .sh("git add gatepost.json && git commit -qnm Policy gatepost.json")
        .assert_success();
}

/// Truncates the hold record of `path`, and returns the record's file name.
fn truncate_hold_record(repo: &Checkout, path: &str) -> String {
    let script = format!("cd .git/gatepost/holds && f=$(grep -lF {path} *) && truncate -s 20 $f && printf %s $f");
    repo.sh(&script).assert_success().stdout
}

/// Makes every lock and checkpoint fail, as a read-only state directory does, but for root too.
fn break_state_directory(repo: &Checkout) {
    repo.sh("cd .git/gatepost && rm -rf mutex checkpoints && touch mutex checkpoints").assert_success();
}

fn start_codex(repo: &Checkout) -> FakeClientSession {
    repo.sh("gatepost install --skip-attacks --agent claude --agent codex").assert_exit_code(2);
    FakeClientSession::new(repo, json!({ "session_id": "codex", "cwd": repo.root }), |command| command)
        .with_settings_file(".codex/hooks.json")
}

/// Returns the reason if the hook refuses `command`.
fn get_refusal(codex: &mut FakeClientSession, command: &str) -> Option<String> {
    let replies = codex.send_event("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": command } }));
    replies.first()?.pointer("/hookSpecificOutput/permissionDecisionReason").and_then(Value::as_str).map(str::to_owned)
}

fn run_allow_once(repo: &Checkout, reason: &str) {
    repo.sh(find_allow_once_command(reason)).assert_success();
}

#[test]
fn policy_error_on_trunk_keeps_default_gates() {
    let (repo, _first, second) = start_in_shared_worktree();
    for (policy, error) in [
        (r#"{"futureKey": 1}"#, "unknown key \"futureKey\""),
        (r#"{"gates": {"futureGate": "off", "discard": "of"}}"#, "did you mean \"off\""),
        (r#"{"checks": {"test": {}}}"#, "has no command"),
        (r#"{"gates": "#, "EOF"),
    ] {
        commit_policy(&repo, policy);
        second.evaluate_command("git reset --hard").assert_denied(PEER_WORK).assert_contains(error);
    }
}

#[test]
fn valid_policy_keys_apply_beside_invalid_ones() {
    let repo = create_installed_repo();
    commit_policy(&repo, r#"{"futureKey": 1, "protectedPaths": ["{a,b}", "b.txt"], "ascii": {"levle": 1}}"#);
    let reply = Agent::start(&repo, "agent").evaluate_edit("b.txt", "line 1.", "one");
    reply
        .assert_asked("bypass/protected-path")
        .assert_contains("futureKey")
        .assert_contains("has braces")
        .assert_contains("levle");
}

#[test]
fn corrupt_local_policy_and_detected_defaults_keep_trunk_policy() {
    let repo = create_repo_with_policy(r#"{"protectedPaths": ["b.txt"]}"#);
    repo.write(".git/gatepost/policy.json", "{").write(".git/gatepost/habits.json", "");
    let reply = Agent::start(&repo, "agent").evaluate_edit("b.txt", "line 1.", "one");
    reply.assert_asked("bypass/protected-path").assert_contains("policy.json").assert_contains("habits.json");
}

#[test]
fn committed_unknown_key_is_only_a_notice_in_commit_hook() {
    let repo = create_installed_repo();
    commit_policy(&repo, r#"{"futureKey": 1}"#);
    repo.write("c.txt", "c\n").commit().assert_success().assert_contains("futureKey");
    repo.write("d.txt", "d\n").commit().as_agent().assert_success().assert_contains("futureKey");
    repo.write("c.rs", MARKER).commit().assert_refused(TEMPORARY);
}

#[test]
fn push_hook_keeps_default_protected_refs_when_every_pattern_is_invalid() {
    let repo = create_installed_repo();
    commit_policy(&repo, r#"{"protectedRefs": [7]}"#);
    repo.sh("git push -q origin HEAD:refs/heads/topic").assert_success().assert_contains("ignoring a policy key");
    repo.sh("git push -q origin HEAD:main").assert_exit_code(1).assert_contains("push/");
}

#[test]
fn truncated_hold_record_is_reported_for_commit_of_its_file() {
    let (repo, first, second) = start_in_shared_worktree();
    let record_name = truncate_hold_record(&repo, "a.txt");
    // The end of the holder's turn must not erase the marker that leads to the record.
    first.send_stop();
    second.evaluate_command("git commit -am All").assert_failed_open(CORRUPT_RECORD).assert_contains(&record_name);
    second
        .sh("git commit -am All")
        .assert_exit_code(1)
        .assert_contains("could not check")
        .assert_contains(&record_name);
}

#[test]
fn plan_check_reports_truncated_hold_record() {
    let (repo, _first, _second) = start_in_shared_worktree();
    let record_name = truncate_hold_record(&repo, "a.txt");
    repo.write("../plan.json", json!({ "steps": [{ "id": "edit", "allowedWrites": ["a.txt"] }] }).to_string());
    repo.sh("gatepost plan check ../plan.json").assert_exit_code(2).assert_contains(&record_name);
}

#[test]
fn hold_release_reports_truncated_hold_record() {
    let (repo, first, _second) = start_in_shared_worktree();
    let record_name = truncate_hold_record(&repo, "a.txt");
    for command in [
        first.sh("gatepost hold release"),
        repo.sh("gatepost hold release --session first"),
        repo.sh("gatepost hold release --all"),
    ] {
        command.assert_exit_code(2).assert_contains(&record_name).assert_not_contains("no such hold");
    }
}

#[test]
fn truncated_hold_record_does_not_affect_other_files() {
    let (repo, first, second) = start_in_shared_worktree();
    first.edit_file("b.txt", "line 5.", "five").assert_allowed();
    second.write_file("own.txt", "own\n").assert_allowed();
    truncate_hold_record(&repo, "a.txt");
    second.evaluate_command("git add own.txt").assert_allowed();
    second
        .evaluate_command("git add -A")
        .assert_denied("stage/held-file")
        .assert_contains("b.txt")
        .assert_contains(CORRUPT_RECORD);
    second.evaluate_command("git reset --hard").assert_denied(PEER_WORK).assert_contains("b.txt");
    second.evaluate_command("git checkout a.txt").assert_asked(OTHERS_WORK).assert_contains(CORRUPT_RECORD);
}

#[test]
fn holder_with_corrupt_session_record_keeps_its_hold() {
    let repo = create_installed_repo();
    let linked = repo.add_worktree("linked");
    let (observer, holder) = (Agent::start(&linked, "observer"), Agent::start(&linked, "holder"));
    holder.edit_file("a.txt", "line 5.", "five");
    rewrite_session_record(&repo, "holder", |_| String::new());
    observer.evaluate_command("git reset --hard").assert_asked(OTHERS_WORK).assert_contains(CORRUPT_RECORD);
}

#[test]
fn unreadable_own_session_record_keeps_gates_on() {
    let (repo, _first, second) = start_in_shared_worktree();
    rewrite_session_record(&repo, "second", |_| r#"{"version": 99}"#.to_owned());
    second.evaluate_command("git reset --hard").assert_denied(PEER_WORK).assert_contains("format version 99");
}

#[test]
fn unwritable_state_directory_still_denies_discard_of_peer_work() {
    let (repo, _first, second) = start_in_shared_worktree();
    break_state_directory(&repo);
    second.evaluate_command("git reset --hard").assert_denied(PEER_WORK).assert_contains("could not check");
}

#[test]
fn unwritable_state_directory_asks_only_if_work_would_be_lost() {
    let (repo, first, _second) = start_in_shared_worktree();
    break_state_directory(&repo);
    first.evaluate_command("git reset --hard").assert_asked(UNSAVED);
    first.evaluate_command("git checkout b.txt").assert_failed_open("could not check");
    first.evaluate_command("rm b.txt").assert_failed_open("could not check");
}

#[test]
fn stale_git_file_does_not_hide_discard_elsewhere() {
    let (repo, _first, mut second) = start_in_shared_worktree();
    let stale = repo.environment.create_directory("stale");
    stale.write(".git", format!("gitdir: {}\n", repo.path(".git/worktrees/gone").display()));
    second
        .evaluate_command("touch ../stale/x; git reset --hard")
        .assert_denied(PEER_WORK)
        .assert_contains("does not exist");
    second.checkout = stale;
    second.evaluate_command("git -C ../repo reset --hard").assert_denied(PEER_WORK);
}

#[test]
fn discard_below_stale_git_file_asks() {
    let repo = create_installed_repo();
    repo.write("old/.git", format!("gitdir: {}\n", repo.path(".git/worktrees/gone").display())).write("old/x", "x");
    let agent = Agent::start(&repo, "agent");
    agent.evaluate_command("rm -rf old").assert_asked(UNSAVED).assert_contains("does not exist");
    agent.evaluate_command("touch old/y").assert_failed_open("does not exist");
}

#[test]
fn discard_asks_when_git_status_fails() {
    let (repo, first, _second) = start_in_shared_worktree();
    repo.write(".git/index", "corrupt");
    first.evaluate_command("git checkout -f").assert_asked(UNSAVED).assert_contains("could not check");
}

#[test]
fn unevaluated_discard_passes_when_policy_lowers_discard_gate() {
    let repo = create_repo_with_policy(r#"{"gates": {"discard": "warn"}}"#);
    repo.write(".git/index", "corrupt");
    Agent::start(&repo, "agent").evaluate_command("git reset --hard").assert_failed_open("could not check");
}

#[test]
fn unevaluated_discard_can_be_allowed_once_for_client_that_cannot_ask() {
    let repo = create_repo();
    let mut codex = start_codex(&repo);
    repo.write(".git/index", "corrupt");
    let reason = get_refusal(&mut codex, "git reset --hard").unwrap();
    assert!(reason.contains(UNSAVED), "{reason}");
    run_allow_once(&repo, &reason);
    assert_eq!(get_refusal(&mut codex, "git reset --hard"), None);
    assert!(get_refusal(&mut codex, "git reset --hard").is_some());
}

#[test]
fn allow_once_does_not_cover_failed_snapshot() {
    let repo = create_repo();
    let mut codex = start_codex(&repo);
    repo.replace("a.txt", "line 5.", "the person's");
    let first_reason = get_refusal(&mut codex, "git reset --hard").unwrap();
    assert!(first_reason.contains(OTHERS_WORK), "{first_reason}");
    run_allow_once(&repo, &first_reason);
    repo.sh("rm -r .git/gatepost/checkpoints && touch .git/gatepost/checkpoints").assert_success();
    let second_reason = get_refusal(&mut codex, "git reset --hard").expect("the discard passed unsaved");
    assert!(second_reason.contains("No copy can be kept"), "{second_reason}");
    run_allow_once(&repo, &second_reason);
    assert_eq!(get_refusal(&mut codex, "git reset --hard"), None);
}

#[test]
fn discard_after_analysis_limit_asks() {
    let (_repo, _first, second) = start_in_shared_worktree();
    let over_limit = format!("{}true{}", "( ".repeat(40), " )".repeat(40));
    for discard in ["git reset --hard", "rm a.txt", "for f in *.txt; do rm \"$f\"; done", "find . -name a.txt -delete"]
    {
        second.evaluate_command(&format!("{over_limit}; {discard}")).assert_asked(UNSAVED);
    }
    for harmless in ["git commit -m \"Use rm (not del)\" b.txt", "git status", "echo rm a.txt"] {
        second.evaluate_command(&format!("{over_limit}; {harmless}")).assert_failed_open("could not check");
    }
}

#[test]
fn evaluated_discard_beside_analysis_limit_does_not_ask() {
    let (repo, first, _second) = start_in_shared_worktree();
    repo.write("deep.sh", format!("{}true{}", "( ".repeat(40), " )".repeat(40)));
    first.evaluate_command("sh deep.sh; git checkout a.txt; rm b.txt").assert_failed_open("could not check");
}

#[test]
fn unanswered_subagent_question_does_not_approve_parent_commit() {
    let repo = create_installed_repo();
    let mut agent = Agent::start(&repo, "agent");
    repo.write("gatepost.json", "{}").sh("git add gatepost.json").assert_success();
    for call in [
        agent.build_edit_call("gatepost.json", "{}", "{ }"),
        agent.build_call("Bash", json!({ "command": "git commit -m Policy" })),
    ] {
        agent.subagent = Some("helper".to_owned());
        agent.send_event("PreToolUse", call).assert_asked("bypass/policy");
        agent.subagent = None;
        agent.evaluate_command("make release").assert_allowed();
        agent.sh("git commit -m Policy").assert_exit_code(1).assert_contains("bypass/policy");
    }
    agent.subagent = Some("helper".to_owned());
    agent.run_command("git commit -m Policy").assert_asked("bypass/policy");
}

#[test]
fn removal_of_directory_with_reincluded_file_is_evaluated() {
    let repo = create_installed_repo();
    repo.write(".gitignore", "*\n!*/\n!*.go\n").write("out/program", "binary");
    let (agent, peer) = (Agent::start(&repo, "agent"), Agent::start(&repo, "peer"));
    peer.write_file("pkg/new.go", "package pkg\n").assert_allowed();
    agent.evaluate_command("rm -rf pkg").assert_denied(PEER_WORK).assert_contains("pkg/new.go");
    agent.evaluate_command("rm -rf out").assert_allowed();
}

#[test]
fn apply_patch_inside_longer_command_is_evaluated() {
    let (repo, _first, _second) = start_in_shared_worktree();
    let mut codex = start_codex(&repo);
    let build_command = |section| format!("apply_patch <<'EOF'\n*** Begin Patch\n{section}\n*** End Patch\nEOF");
    for (section, expected_rule) in [
        ("*** Update File: a.txt\n@@\n-line 9.\n+nine", "collision/held-file"),
        ("*** Update File: a.txt\n*** Move to: c.txt\n@@\n-line 9.\n+nine", "collision/held-file"),
        ("*** Add File: a.txt\n+new", "collision/held-file"),
        ("*** Delete File: a.txt", PEER_WORK),
    ] {
        let reason = get_refusal(&mut codex, &format!("{}\ncargo test", build_command(section)));
        assert!(reason.is_some_and(|reason| reason.contains(expected_rule)), "{section}");
        // Codex sends this form again as a call of its `apply_patch` tool.
        assert_eq!(get_refusal(&mut codex, &build_command(section)), None);
    }
    let other_file = build_command("*** Update File: b.txt\n@@\n-line 9.\n+nine");
    assert_eq!(get_refusal(&mut codex, &format!("true; {other_file}")), None);
}

#[test]
fn git_clean_of_60000_untracked_files_is_never_allowed() {
    let (repo, _first, second) = start_in_shared_worktree();
    repo.sh("seq -f 'file-%g' 60000 | xargs touch").assert_success();
    // The rule depends on whether the checkpoint and the gates finish within their timeouts.
    second.evaluate_command("git clean -fd").assert_asked("discard/");
}

#[test]
fn git_clean_of_many_untracked_files_evaluates_each() {
    let (repo, first, second) = start_in_shared_worktree();
    repo.sh("seq -f 'file-%g' 2000 | xargs touch").assert_success();
    // It sorts last.
    first.write_file("z.txt", "new\n").assert_allowed();
    second
        .evaluate_command("git clean -fd")
        .assert_denied(PEER_WORK)
        .assert_contains("z.txt")
        .assert_contains("and 1992 more");
    second.evaluate_command("git clean -fdx -e /.claude").assert_denied(PEER_WORK).assert_contains("z.txt");
}
