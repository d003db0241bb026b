use gatepost_fixtures::Terminal;
use insta::assert_snapshot;

use crate::{create_installed_repo, create_repo};

/// Replaces each number with `N`, since every new rule changes the counts.
fn mask_counts(terminal: &Terminal) -> String {
    let snapshot = terminal.to_snapshot();
    let runs = snapshot.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
    runs.map(|run| if run[0].is_ascii_digit() { "N" } else { str::from_utf8(run).unwrap() }).collect()
}

#[test]
fn install_prints_summary_and_surprising_defaults() {
    let terminal = create_repo().run_in_terminal("gatepost install", 0);
    assert_snapshot!(mask_counts(&terminal), @r#"
    gatepost N.N.N is installed
      git:    shims in git's hooks directory
      agents: Claude Code
    The gates are on: N proven, N not applicable.

    Refused by default:                To allow it:
      pushes to main                   gatepost config directPush people
      typographic quotes and dashes    gatepost config ascii.level hazards
      an agent's `TODO` with no issue  gatepost config gates.placeholder warn
    "#);
}

#[test]
fn install_for_every_client_fits_12_lines() {
    let script = "gatepost install --agent claude --agent codex --agent gemini --agent copilot --agent cursor";
    let text = create_repo().run_in_terminal(script, 0).get_text();
    assert_eq!((text.lines().count(), text.matches("still to do").count()), (12, 4), "{text}");
    assert!(text.contains("directPush people"), "{text}");
}

#[test]
fn each_printed_command_removes_its_default_from_summary() {
    let repo = create_repo();
    let output = repo.sh("gatepost install --skip-attacks").assert_exit_code(2);
    let commands: Vec<_> =
        output.stdout.lines().filter_map(|line| Some(&line[line.find("gatepost config")?..])).collect();
    assert_eq!(commands.len(), 3, "{output}");
    for command in commands {
        repo.sh(&format!("{command} && gatepost install --skip-attacks"))
            .assert_exit_code(2)
            .assert_not_contains(command);
    }
}

#[test]
fn doctor_prints_counts_per_gate_and_each_failure() {
    let repo = create_installed_repo();
    repo.sh("echo '{\"disableAllHooks\": true}' > .claude/settings.json").assert_success();
    assert_snapshot!(mask_counts(&repo.run_in_terminal("gatepost doctor", 1)), @r#"
    Repository: [TMP]/repo

    installation  N proven, N broken
    ascii         N proven, N not applicable
    placeholder   N proven, N not applicable
    leak          N proven, N not applicable
    hygiene       N proven
    push          N proven
    collision     N proven
    checkout      N proven, N not applicable
    discard       N proven
    stash         N proven
    stage         N proven, N not applicable
    bypass        N proven, N not applicable
    claim         N not applicable
    sequence      N not applicable
    scope         N proven
    evidence      N proven
    process       N proven
    secret        N proven
    system        N proven
    rule          N proven
    checkpoint    N proven

    Last calls, not counting self-tests:
      never: pre-commit, prepare-commit-msg, commit-msg, pre-push, PreToolUse,
        PostToolUse, PostToolUseFailure, SessionStart, SessionEnd, UserPromptSubmit,
        Stop, SubagentStart, SubagentStop, ConfigChange

    Blind spots:
      - commits and pushes that run no hooks: a person's --no-verify, git am,
        plumbing, programs that do not call git
      - anything done in another clone or on the code host, such as merging a pull
        request
      - what interpreters, compiled programs, cmd.exe and MCP tools will do: their
        writes are seen and restorable only after the call, and their push
        --no-verify is not seen
      - a client that is started without its hooks (--bare, --safe-mode and the
        like), or does not trust them or the directory
      - agent clients that are not configured: their commits and pushes are checked,
        their edits and commands are not
      - intent: the gates run as the same user as the agent, so they stop accidents
        and not attacks

    broken claude-code settings: disableAllHooks is true in
      [TMP]/repo/.claude/settings.json

    The installation is broken: N proven, N broken, N not applicable.
    "#);
}

#[test]
fn verbose_doctor_prints_proven_rows() {
    let repo = create_installed_repo();
    let has_row = |options| {
        repo.run_in_terminal(&format!("gatepost doctor --skip-attacks {options}"), 2).get_text().contains("switch")
    };
    assert_eq!((has_row(""), has_row("--verbose")), (false, true));
}
