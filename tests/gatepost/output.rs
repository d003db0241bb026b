//! Snapshots of the complete output that a user or an agent sees. `cargo insta review` updates them.

use gatepost_fixtures::{Agent, normalize_output};
use insta::assert_snapshot;

use crate::{MARKER, create_environment, create_installed_repo, create_repo, generate_token};

#[test]
fn refused_commit_names_finding_and_ways_to_proceed() {
    let repo = create_installed_repo();
    repo.write("settings.ini", generate_token(1).0);
    assert_snapshot!(repo.commit().run().to_snapshot(), @r#"
    exit code: 1
    --- stderr
    settings.ini:1:7: leak/github-token: GitHub token (ghs_..., 40 characters) [leak-[ID]]
    if one is a false positive: gatepost allow leak-[ID] --reason "why"
    gatepost: commit refused. Fix it and stage the fix, or pass with GATEPOST_OVERRIDE="reason" git commit ...
    "#);
}

#[test]
fn refused_push_names_protected_ref_and_next_command() {
    let repo = create_installed_repo();
    repo.write("a.txt", "changed\n").commit().assert_success();
    assert_snapshot!(repo.sh("git push origin main").run().to_snapshot(), @r#"
    exit code: 1
    --- stderr
    refs/heads/main: push/protected-ref: this ref is protected; push a branch and open a pull request, or let people push here with `gatepost config --local directPush people`
    next: git push origin [ID]:refs/heads/change-[ID]
    gatepost: push refused. Fix the cause, or pass with GATEPOST_OVERRIDE="reason" git push ...
    error: failed to push some refs to '[TMP]/repo.git'
    "#);
}

#[test]
fn agent_denial_names_holder_of_file() {
    let repo = create_installed_repo();
    let (holder, agent) = (Agent::start(&repo, "holder"), Agent::start(&repo, "agent"));
    holder.edit_file("a.txt", "line 5.", "five").assert_allowed();
    let reply = agent.evaluate_edit("a.txt", "line 20.", "twenty");
    assert_snapshot!(normalize_output(&reply.assert_denied("collision/").text), @r#"
    gatepost: a.txt: collision/held-file: session holder (pid [PID]) in the primary checkout on branch "main" holds this file, at line 5; work on something else until it has committed, or ask the person
    A person can allow this from another terminal: gatepost allow-once [ID]
    next: git -C [TMP]/repo diff HEAD -- a.txt
    The action was refused.
    "#);
}

#[test]
fn agent_question_names_commits_that_would_be_lost() {
    let repo = create_installed_repo();
    repo.sh("git switch -qc topic && git commit -qm Unmerged --allow-empty && git switch -q main").assert_success();
    let reply = Agent::start(&repo, "agent").evaluate_command("git branch -D topic");
    assert_snapshot!(normalize_output(&reply.assert_asked("discard/").text), @r#"gatepost: the user or an ended session would lose 1 commit on "topic" up to [ID]. `gatepost undo` can restore that (git branch -D: discard/others-work)"#);
}

#[test]
fn verbose_install_lists_each_change() {
    let output = create_repo().sh("gatepost install --skip-attacks --verbose").run().to_snapshot();
    let (changes, _doctor_report) = output.split_once("\nRepository: ").unwrap();
    assert_snapshot!(changes, @"
    exit code: 2
    --- stdout
    write [TMP]/repo/.git/hooks/gatepost/bin/gatepost-pre-commit
    write [TMP]/repo/.git/hooks/gatepost/bin/gatepost-push-guard
    write [TMP]/repo/.git/hooks/gatepost/bin/gatepost-collision-gate
    write [TMP]/repo/.git/hooks/gatepost/.gitignore
    write [TMP]/repo/.git/hooks/commit-msg
    write [TMP]/repo/.git/hooks/pre-commit
    write [TMP]/repo/.git/hooks/pre-push
    write [TMP]/repo/.git/hooks/prepare-commit-msg
    write [TMP]/repo/.git/info/exclude
    write [TMP]/repo/.claude/settings.local.json
    ascii level: lookalikes, because 0 of 2 text files read have typographic punctuation or odd spaces. To choose: gatepost config ascii.level LEVEL
    git: shims in git's hooks directory
    ");
}

#[test]
fn log_shows_one_line_per_event() {
    let repo = create_installed_repo();
    repo.write("a.txt", MARKER).commit().assert_refused(crate::TEMPORARY);
    repo.sh("gatepost off && gatepost on").assert_success();
    assert_snapshot!(repo.sh("gatepost log").run().to_snapshot(), @"
    exit code: 0
    --- stdout
    [TIME]  installed   person  install
    [TIME]  refused     person  pre-commit  placeholder/temporary  a.txt
    [TIME]  off         person  switch
    [TIME]  on          person  switch
    ");
}

#[test]
fn config_prints_changed_section() {
    let script = "gatepost config ascii.level strict && gatepost config ascii";
    assert_snapshot!(create_repo().sh(script).run().to_snapshot(), @r#"
    exit code: 0
    --- stdout
    {
      "level": "strict",
      "paths": {}
    }
    --- stderr
    gatepost: agents follow gatepost.json once it is committed on trunk
    "#);
}

#[test]
fn config_suggests_nearest_value() {
    assert_snapshot!(create_repo().sh("gatepost config directPush peple").run().to_snapshot(), @r#"
    exit code: 2
    --- stderr
    gatepost: "directPush": unknown value "peple"; did you mean "people"? (one of: nobody, people, anyone)
    "#);
}

#[test]
fn worktree_list_shows_state_of_each_worktree() {
    let repo = create_repo();
    repo.add_worktree("ahead").write("c.txt", "new\n").commit().assert_success();
    repo.add_worktree("modified").write("a.txt", "changed\n");
    assert_snapshot!(repo.sh("gatepost worktree list").run().to_snapshot(), @r#"
    exit code: 0
    --- stdout
    kept "ahead": [TMP]/ahead, branch "ahead"
      recent: it was last changed [AGE]
      unlanded: branch "ahead" has commits that trunk lacks
    kept "modified": [TMP]/modified, branch "modified"
      dirty: uncommitted changes in "a.txt"
      recent: it was last changed [AGE]
    "#);
}

#[test]
fn explain_lists_effects_before_verdict() {
    let script = "gatepost explain -- 'echo x > c.txt && git commit --no-verify -am Change'";
    assert_snapshot!(create_installed_repo().sh(script).run().to_snapshot(), @"
    exit code: 1
    --- stdout
    effect: write [TMP]/repo/c.txt
    effect: git, in [TMP]/repo: commit, skipping hooks
    git commit: bypass/no-verify: --no-verify skips the gates; run it without that, and fix what the gates report
    verdict: deny
    ");
}

fn run_outside_repository(script: &str) -> String {
    create_environment().create_directory("empty").sh(script).run().to_snapshot()
}

#[test]
fn unknown_command_suggests_nearest_name() {
    assert_snapshot!(run_outside_repository("gatepost instal"), @"
    exit code: 2
    --- stderr
    error: unrecognized subcommand 'instal'

      tip: some similar subcommands exist: 'init', 'uninstall', 'install'

    Usage: gatepost [OPTIONS] <COMMAND>

    For more information, try '--help'.
    ");
}

#[test]
fn missing_argument_prints_usage() {
    assert_snapshot!(run_outside_repository("gatepost claim take"), @"
    exit code: 2
    --- stderr
    error: the following required arguments were not provided:
      <KEY>

    Usage: gatepost claim take <KEY>

    For more information, try '--help'.
    ");
}

#[test]
fn invalid_argument_is_reported_with_cause() {
    assert_snapshot!(run_outside_repository("gatepost worktree new 'a b'"), @"
    exit code: 2
    --- stderr
    error: invalid value 'a b' for '<NAME>': git allows no branch of that name

    For more information, try '--help'.
    ");
}

#[test]
fn command_outside_repository_reports_cause() {
    assert_snapshot!(run_outside_repository("gatepost log"), @"
    exit code: 2
    --- stderr
    gatepost: [TMP]/empty is not in a git repository
    ");
}
