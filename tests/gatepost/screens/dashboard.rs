use gatepost_fixtures::{Agent, Checkout, Terminal};
use insta::assert_snapshot;

use super::create_busy_clone;
use crate::create_installed_repo;

const REFUSED_COMMAND: &str = "git commit --no-verify";

/// `prefix` is the start of the shell command that runs the dashboard.
fn start_dashboard(repo: &Checkout, prefix: &str) -> Terminal {
    let mut terminal = repo.start_in_terminal(&format!("{prefix} gatepost status --watch"), 24);
    terminal.wait_for_text("q quit");
    terminal
}

fn create_repo_with_refusal() -> (Checkout, Agent) {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    agent.evaluate_command(REFUSED_COMMAND).assert_denied("bypass/no-verify");
    (repo, agent)
}

#[test]
fn dashboard_shows_worktrees_refusals_and_timeline() {
    let (repo, agents) = create_busy_clone();
    agents[0].evaluate_command(REFUSED_COMMAND);
    agents[1].run_command("echo 'TAGS = []' > tags.py");
    let mut terminal = start_dashboard(&repo, "exec");
    assert_snapshot!(terminal.to_snapshot(), @r#"
    shop, trunk main: 5 worktrees, 4 sessions, 1 waiting for you

      WORKTREE  SESSION     STATE    CHANGES  COMMITS  CONFLICTS  CHECKS
    > primary   -           -        clean    +0 -0    -          passed
      billing   vat-fix     waiting  1 file   +0 -1    -          failed
        Fix VAT rounding
      docs      api-docs    idle     clean    +1 -1    -          passed
        Document the API
      login     rate-limit  working  2 files  +0 -1    search     not run
        Add rate limits to the login form
      search    tag-index   working  1 file   +1 -1    login      not run
        Index product tags

      Conflicts  login and search: src/app.py

      PENDING REFUSALS
      [ID] login: bypass/no-verify git commit, [AGE]

      CALL  WHEN        WORKTREE  SESSION    COMMAND                     CHANGED
      1     [AGE]       search    tag-index  echo 'TAGS = []' > tags.py  tags.py



    up/down select   tab next list   d diff   q quit
    "#);
    assert_snapshot!(terminal.send_keys("\x1b[B\x1b[Bjd").wait_for_text("q back").to_snapshot(), @r#"
    Changes in worktree "login" since it forked from trunk

    diff --git a/src/app.py b/src/app.py
    index [ID]..[ID] 100644
    --- a/src/app.py
    +++ b/src/app.py
    @@ -2,7 +2,7 @@ line 1.
     line 2.
     line 3.
     line 4.
    -line 5.
    +limits
     line 6.
     line 7.
     line 8.
    untracked: src/limits.py







    q back
    "#);
}

#[test]
fn new_call_appears_and_is_undone_only_after_confirmation() {
    let repo = create_installed_repo();
    let (agent, mut terminal) = (Agent::start(&repo, "agent"), start_dashboard(&repo, "exec"));
    agent.edit_file("a.txt", "line 5.", "five");
    terminal.wait_for_text("CALL").send_keys("\td").wait_for_text("+five").send_keys("qu").wait_for_text("y yes");
    assert_snapshot!(terminal.to_snapshot(), @r#"
    Undo call 1? It would apply this diff

    --- a/a.txt
    +++ b/a.txt
    @@ -2,7 +2,7 @@
     line 2.
     line 3.
     line 4.
    -five
    +line 5.
     line 6.
     line 7.
     line 8.










    y yes   n no
    "#);
    terminal.send_keys("n").wait_for_text("q quit");
    assert!(repo.read("a.txt").contains("five"));
    terminal.send_keys("uy").wait_for_text("undid call 1");
    assert!(repo.read("a.txt").contains("line 5."));
}

#[test]
fn diff_masks_credentials() {
    let (repo, (line, token)) = (crate::create_repo(), crate::generate_token(1));
    let mut terminal = start_dashboard(repo.replace("a.txt", "line 5.\n", &line), "exec");
    assert!(!terminal.send_keys("d").wait_for_text("+key = ").get_raw_output().contains(&token));
}

#[test]
fn person_approves_refusal_once() {
    let (repo, agent) = create_repo_with_refusal();
    let mut terminal = start_dashboard(&repo, "exec");
    assert_snapshot!(terminal.send_keys("\ta").wait_for_text("y yes").to_snapshot(), @r#"
    Approve refusal [ID] once?

    claude-code refused an agent in the primary checkout, [AGE].
      rule:    bypass/no-verify
      subject: git commit

    If you approve, the agent's next attempt at exactly this action passes.
















    y yes   n no
    "#);
    terminal.send_keys("y").wait_for_text("q back");
    assert_eq!(agent.evaluate_command(REFUSED_COMMAND).decision, None);
    agent.evaluate_command(REFUSED_COMMAND).assert_denied("bypass/no-verify");
}

#[test]
fn agent_cannot_approve_refusal() {
    let (repo, agent) = create_repo_with_refusal();
    let mut terminal = start_dashboard(&repo, "CLAUDECODE=1 exec");
    terminal.send_keys("\ta").wait_for_text("only a person").send_keys("ayq").assert_exit_code(0);
    agent.evaluate_command(REFUSED_COMMAND).assert_denied("bypass/no-verify");
}

#[test]
fn every_exit_restores_terminal() {
    let repo = crate::create_repo();
    let script = "stty -g > ../before; sh -c 'echo $$ > ../pid; exec gatepost status --watch'; stty -g > ../after";
    for exit in ["q", "\x03", "INT", "TERM", "HUP", "QUIT"] {
        let mut terminal = repo.start_in_terminal(script, 24);
        assert!(terminal.wait_for_text("q quit").emulate_screen().alternate_screen());
        if exit.len() == 1 {
            terminal.send_keys(exit);
        } else {
            repo.sh(&format!("kill -{exit} $(cat ../pid)")).assert_success();
        }
        terminal.assert_exit_code(0);
        let screen = terminal.emulate_screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor(), "{exit:?}");
        assert_eq!(repo.read("../after"), repo.read("../before"), "{exit:?}");
    }
}
