use gatepost_fixtures::Agent;
use insta::assert_snapshot;
use serde_json::json;

use super::{create_busy_clone, register_session};
use crate::{create_installed_repo, create_repo};

#[test]
fn status_of_four_agents_is_one_table_within_20_lines() {
    let (repo, agents) = create_busy_clone();
    agents[0].evaluate_command("git commit --no-verify").assert_denied("bypass/no-verify");
    assert_snapshot!(repo.run_in_terminal("gatepost status", 0).to_snapshot(), @r#"
    shop, trunk main: 5 worktrees, 4 sessions, 1 waiting for you

    WORKTREE  SESSION     STATE    CHANGES  COMMITS  CONFLICTS  CHECKS
    primary   -           -        clean    +0 -0    -          passed
    billing   vat-fix     waiting  1 file   +0 -1    -          failed
      Fix VAT rounding
    docs      api-docs    idle     clean    +1 -1    -          passed
      Document the API
    login     rate-limit  working  2 files  +0 -1    search     not run
      Add rate limits to the login form
    search    tag-index   working  1 file   +1 -1    login      not run
      Index product tags

    Conflicts  login and search: src/app.py
    Refused    [ID] login: bypass/no-verify git commit, [AGE]
    "#);

    repo.sh("for key in $(seq 12); do gatepost claim take $key; done").assert_success();
    let output = repo.sh("gatepost status").assert_success();
    assert_eq!(output.assert_contains(" more)").stdout.lines().count(), 20, "{output}");
    assert!(output.stdout.lines().all(|line| line.len() <= 80 && !line.contains('\x1b')), "{output}");
}

#[test]
fn ahead_and_behind_counts_match_git() {
    let repo = create_repo();
    let add_commits = "for n in $(seq $COUNT); do git commit -qm $COUNT-$n --allow-empty; done";
    repo.add_worktree("side").sh(add_commits).env("COUNT", "2").assert_success();
    repo.sh(add_commits).env("COUNT", "3").assert_success();
    let worktree = repo.sh("gatepost status --json").assert_success().parse_json()["worktrees"][1].take();
    let expected = repo.sh("git rev-list --left-right --count side...main").assert_success().stdout;
    assert_eq!(format!("{}\t{}\n", worktree["ahead"], worktree["behind"]), expected);
}

#[test]
fn refusal_and_timeline_name_session_as_client_does() {
    let repo = create_installed_repo();
    let (holder, agent) = (Agent::start(&repo, "holder"), Agent::start(&repo, "agent"));
    register_session(&holder, "fix \"login\"\x1b", "busy");
    holder.edit_file("a.txt", "line 5.", "five");
    let expected_name = r#"session "fix \"login\"\u{1b}" (holder"#;
    agent.evaluate_edit("a.txt", "line 20.", "twenty").assert_denied(expected_name);
    repo.sh("gatepost timeline").assert_success().assert_contains(expected_name);
}

#[test]
fn session_without_registry_entry_waits_from_question_until_next_event() {
    let repo = create_installed_repo();
    repo.sh("git switch -qc topic && git commit -qm Unmerged --allow-empty && git switch -q main").assert_success();
    let agent = Agent::start(&repo, "agent");
    let get_waiting =
        || repo.sh("gatepost status --json").assert_success().parse_json()["sessions"][0]["waiting"].take();
    let call = agent.build_call("Bash", json!({ "command": "git branch -D topic" }));
    agent.perform_call(call, || assert_eq!(get_waiting(), true)).assert_asked("discard/");
    assert_eq!(get_waiting(), false);
}
