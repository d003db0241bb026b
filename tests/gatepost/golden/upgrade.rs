//! `gatepost install` upgrades each kind of 0.2.0 installation. The last case of each scenario uninstalls, and compares
//! the hooks, git config and client settings with those from before the first installation.

use gatepost_fixtures::FakeClientSession;
use serde_json::json;

use super::fixture::Fixture;
use crate::{MARKER, TEMPORARY};

const CLONE_SETTINGS: &str = ".claude/settings.local.json";

#[track_caller]
fn assert_upgrade_works(fixture: Fixture, claude_settings_path: &str) {
    let mut fixture = fixture.upgrade();
    let repo = &fixture.repo;
    repo.write("a.txt", "changed\n").sh("git commit -qm Change a.txt").assert_success();
    assert_eq!(repo.read(repo.environment.home().join("earlier-hook.log")), "ran\n");
    repo.write("a.txt", MARKER).sh("git commit -qm Change a.txt").assert_refused(TEMPORARY);
    repo.sh("git push origin main").assert_refused("push/protected-ref");

    let common = json!({ "session_id": "upgraded", "cwd": repo.root });
    let mut claude = FakeClientSession::new(repo, common, |command| command).with_settings_file(claude_settings_path);
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": "git commit --no-verify" } });
    let replies = claude.send_event("PreToolUse", call);
    let decisions: Vec<_> = replies.iter().map(|reply| &reply["hookSpecificOutput"]["permissionDecision"]).collect();
    assert_eq!(decisions, ["deny"], "{replies:?}");

    fixture.assert_cases();
}

#[test]
fn upgrade_of_in_place_shims_keeps_every_hook_working() {
    assert_upgrade_works(Fixture::restore("in-place-hooks"), CLONE_SETTINGS);
}

#[test]
fn upgrade_of_forwarding_shims_keeps_every_hook_working() {
    assert_upgrade_works(Fixture::restore("forwarding-hooks"), CLONE_SETTINGS);
}

/// Git before 2.54 ignores hooks in config, so with it this tests an installation from another machine's git.
#[test]
fn upgrade_of_hooks_in_config_keeps_every_hook_working() {
    assert_upgrade_works(Fixture::restore("config-hooks"), CLONE_SETTINGS);
}

#[test]
fn user_installation_upgrades() {
    let fixture = Fixture::restore("user-hooks");
    fixture.repo.sh("gatepost install --user").assert_success();
    assert_upgrade_works(fixture, "../home/tester/.claude/settings.json");
}

#[test]
fn uninstall_without_an_upgrade_restores_the_earlier_files() {
    for scenario in ["in-place-hooks", "forwarding-hooks", "config-hooks", "user-hooks"] {
        Fixture::restore(scenario).assert_cases();
    }
}
