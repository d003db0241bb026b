//! Records of version 0.2.0 give the same output and have the same effect.

use gatepost_fixtures::{Agent, FakeClientSession};
use serde_json::json;

use super::fixture::Fixture;
use crate::{MARKER, TEMPORARY};

#[test]
fn sessions_locks_scopes_and_log_give_the_same_output() {
    Fixture::restore("sessions").assert_cases();
}

#[test]
fn year_old_snapshots_restore_byte_for_byte() {
    Fixture::restore_with_age("snapshots", 365 * 24).assert_cases();
}

#[test]
fn year_old_snapshots_survive_an_upgrade_and_new_snapshots() {
    let fixture = Fixture::restore_with_age("snapshots", 365 * 24).upgrade();
    let agent = Agent::start(&fixture.repo, "later");
    agent.write_file("later.txt", "later\n");
    agent.run_command("rm later.txt");
    fixture.repo.sh("gatepost undo && cat later.txt").assert_success().assert_contains("later\n");
    fixture.repo.sh("gatepost undo 2 && cat ../untracked/.env").assert_success().assert_contains("PORT=8080");
}

#[test]
fn worktree_slots_and_transcripts_give_the_same_output() {
    Fixture::restore("worktrees").assert_cases();
}

#[test]
fn local_claims_and_numbers_keep_their_owners() {
    Fixture::restore("claims").assert_cases();
}

#[test]
fn remote_claims_and_numbers_keep_their_owners() {
    Fixture::restore("remote-claims").assert_cases();
}

#[test]
fn evidence_and_waivers_give_the_same_output() {
    Fixture::restore("evidence").assert_cases();
}

#[test]
fn fingerprints_and_exceptions_are_identical() {
    Fixture::restore("findings").assert_cases();
}

#[test]
fn every_policy_key_has_the_same_value() {
    Fixture::restore("policy").assert_cases();
}

#[test]
fn doctor_reports_every_earlier_check() {
    Fixture::restore("doctor").assert_cases();
}

#[test]
fn stored_holds_and_reservations_block_a_new_session() {
    let fixture = Fixture::restore("sessions").upgrade();
    let peer = Agent::start(&fixture.repo, "peer");
    peer.write_file("b.txt", "overwritten\n").assert_denied("collision/held-file");
    peer.write_file("reserved.txt", "overwritten\n").assert_denied("collision/held-file");
    assert_eq!(peer.edit_file("released.txt", "released", "edited").decision, None);
}

#[test]
fn ended_session_regains_its_holds_when_resumed() {
    let fixture = Fixture::restore("sessions").upgrade();
    let _resumed = Agent::start(&fixture.repo, "ended");
    Agent::start(&fixture.repo, "peer").write_file("ended.txt", "overwritten\n").assert_denied("collision/held-file");
}

#[test]
fn resumed_session_keeps_its_stored_state() {
    let fixture = Fixture::restore("sessions").upgrade();
    let resumed = Agent::without_session_start(&fixture.repo.environment.create_directory("repo-parser"), "linked");
    resumed.send_event("SessionStart", json!({ "source": "resume" })).assert_contains("main is frozen");
    for command in ["git stash drop", "git reset --hard HEAD~"] {
        let reply = resumed.evaluate_command(command);
        assert_eq!((reply.decision, reply.user_notice), (None, String::new()), "{command}: {}", reply.text);
    }
}

#[test]
fn deferred_note_is_delivered_after_the_call() {
    let fixture = Fixture::restore("sessions").upgrade();
    let common = json!({ "session_id": "gemini", "cwd": fixture.repo.root });
    let mut gemini =
        FakeClientSession::new(&fixture.repo, common, |command| command).with_settings_file(".gemini/settings.json");
    let replies = gemini.send_event("AfterTool", json!({ "tool_name": "read_file", "tool_input": {} }));
    assert!(json!(replies).to_string().contains("collision/overlap"), "{replies:?}");
}

#[test]
fn approval_permits_a_commit_of_exactly_that_content() {
    let fixture = Fixture::restore("sessions").upgrade();
    let agent = Agent::start(&fixture.repo, "primary");
    agent.sh("git commit -qm Approved LICENSE").assert_success();
    agent.sh("echo more >> LICENSE && git commit -qm Unapproved LICENSE").assert_refused("bypass/protected-path");
}

#[test]
fn finding_overridden_at_commit_passes_the_push() {
    let fixture = Fixture::restore("findings").upgrade();
    fixture.repo.sh("git push -q origin topic").assert_success().assert_contains("leak/aws-access-key");
}

#[test]
fn gates_stay_off_after_an_upgrade() {
    let fixture = Fixture::restore("worktrees");
    fixture.repo.sh("gatepost install --skip-attacks").assert_exit_code(1);
    fixture.repo.write("first.js", MARKER).commit().assert_success();
    fixture.repo.sh("gatepost on").assert_success();
    fixture.repo.write("second.js", MARKER).commit().assert_refused(TEMPORARY);
}
