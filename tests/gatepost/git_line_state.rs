//! A git call is evaluated against the state that the earlier commands of its line leave.

use gatepost_fixtures::Agent;

use crate::OTHERS_WORK;
use crate::create_installed_repo;
use crate::git_plumbing::{assert_each_asks, assert_each_passes, start_with_topic};

const TOPIC_COMMITS: &str = " on \"topic\" up to";

#[test]
fn reset_applies_to_the_branch_that_the_line_switches_to() {
    let (repo, agent) = start_with_topic();
    let destructive = [
        "git switch topic && git reset --hard main",
        "git checkout topic && git reset --hard HEAD~",
        "git checkout - && git reset --hard main",
        "git switch topic || git switch -c topic; git reset --hard main",
        "git worktree add ../new topic && git -C ../new reset --hard main",
    ];
    assert_each_asks(&agent, &destructive, TOPIC_COMMITS);
    assert_each_passes(&agent, &["git switch topic && git switch - && git reset --hard origin/main"]);

    repo.sh("git switch -q topic").assert_success();
    let harmless = [
        "git switch main && git reset --hard origin/main",
        "git switch -c copy && git reset --hard main",
        "git switch --detach && git reset --hard main",
        "git worktree add -b new ../new && cd ../new && git reset --hard main",
    ];
    assert_each_passes(&agent, &harmless);
    assert_each_asks(&agent, &["git switch missing; git reset --hard main"], TOPIC_COMMITS);
}

#[test]
fn undo_restores_the_branch_that_the_line_switched_to_and_reset() {
    let (repo, agent) = start_with_topic();
    agent.run_command("git switch -q topic && git reset -q --hard main").assert_asked(OTHERS_WORK);
    repo.sh("gatepost undo && git log -1 --format=%s topic").assert_success().assert_contains("Topic");
}

#[test]
fn reset_to_a_ref_that_the_line_fetches_asks_about_unpushed_commits() {
    let (repo, agent) = start_with_topic();
    let commands = [
        "git fetch && git reset --hard FETCH_HEAD",
        "git fetch origin main && git reset --hard FETCH_HEAD",
        "git fetch origin pull/1/head && git reset --hard FETCH_HEAD",
        "git fetch && git reset --hard origin/not-fetched-yet",
    ];
    assert_each_passes(&agent, &commands);
    repo.sh("git switch -q topic && git branch -qu origin/main").assert_success();
    assert_each_asks(&agent, &commands, TOPIC_COMMITS);
}

#[test]
fn refs_that_the_line_deletes_keep_no_commits() {
    let (repo, agent) = start_with_topic();
    repo.sh("git branch copy topic").assert_success();
    assert_each_passes(&agent, &["git branch -D copy"]);
    assert_each_asks(&agent, &["git branch -D copy && git branch -D topic"], TOPIC_COMMITS);
    repo.sh("git branch -qD copy && git push -q origin topic").assert_success();
    assert_each_passes(&agent, &["git branch -D topic"]);
    assert_each_asks(&agent, &["git push origin --delete topic && git branch -D topic"], TOPIC_COMMITS);
}

#[test]
fn refs_that_the_line_creates_keep_commits() {
    let (_repo, agent) = start_with_topic();
    let harmless = [
        "git branch backup topic && git branch -D topic",
        "git merge topic && git branch -D topic",
        "git push origin topic && git branch -D topic",
        "git switch topic && git branch backup && git reset --hard main",
    ];
    assert_each_passes(&agent, &harmless);
}

#[test]
fn commits_are_saved_in_case_the_call_that_keeps_them_fails() {
    let (repo, agent) = start_with_topic();
    agent.run_command("git branch main/invalid topic; git branch -qD topic").assert_allowed();
    repo.sh("gatepost undo && git log -1 --format=%s topic").assert_success().assert_contains("Topic");
}

#[test]
fn dropping_a_commit_that_the_line_creates_loses_only_its_changes() {
    let (repo, agent) = start_with_topic();
    repo.sh("git switch -q topic").assert_success();
    assert_each_passes(&agent, &["git commit --allow-empty -m x && git reset --hard HEAD~"]);
    assert_each_asks(&agent, &["git commit --allow-empty -m x && git reset --hard HEAD~2"], TOPIC_COMMITS);
    repo.write("a.txt", "the person's\n");
    let destructive = [
        "git commit -am x && git reset --hard HEAD^",
        "git switch -c scratch && git commit -am x && git switch topic && git branch -D scratch",
    ];
    assert_each_asks(&agent, &destructive, "a.txt");
    assert_each_passes(&agent, &["git commit -am x && git branch backup && git reset --hard HEAD^"]);
}

#[test]
fn discard_after_a_soft_reset_loses_the_dropped_commits() {
    let (repo, agent) = start_with_topic();
    repo.sh("git switch -q topic").assert_success();
    let destructive = ["git reset --soft HEAD~ && git reset --hard", "git reset HEAD~ && git clean -fd"];
    assert_each_asks(&agent, &destructive, TOPIC_COMMITS);
    agent.run_command("echo own > own.txt && git add own.txt && git commit -qm Own").assert_allowed();
    agent.run_command("git reset -q HEAD~ && git clean -qfd").assert_allowed();
    repo.sh("gatepost undo > /dev/null && git log -1 --format=%s").assert_success().assert_contains("Own");
}

#[test]
fn clean_after_reverting_an_ignore_rule_asks_about_the_unignored_files() {
    let repo = create_installed_repo();
    repo.write(".gitignore", "*.log\n").commit().assert_success();
    repo.write("build.log", "x\n");
    let agent = Agent::start(&repo, "agent");
    agent.write_file(".gitignore", "*.log\n.env\ndata/\nnode_modules\n").assert_allowed();
    repo.write(".env", "SETTING=1\n").write("data/dev.db", "rows\n").write("node_modules/x.js", "x\n");
    let destructive = [
        "git stash && git clean -fd",
        "git reset --hard && git clean -fd",
        "git checkout .gitignore && git clean -fd",
        "echo '*.log' > .gitignore && git clean -fd",
    ];
    assert_each_asks(&agent, &destructive, ": \".env\", \"data\".");
    assert_each_asks(&agent, &["git stash && git clean -f"], ": \".env\".");
    assert_each_asks(&agent, &["rm .gitignore && git clean -fd"], "build.log");
    let harmless = [
        "git clean -fd && git stash",
        "git stash && git stash pop && git clean -fd",
        "git stash && git clean -fd -e .env -e data",
        "git stash push a.txt && git clean -fd",
        "date >> .gitignore && git clean -fd",
    ];
    assert_each_passes(&agent, &harmless);

    agent.run_command("git stash -q && git clean -qfd").assert_asked(OTHERS_WORK);
    assert!(!repo.path(".env").exists());
    repo.sh("gatepost undo").assert_success();
    assert_eq!(repo.read(".env") + &repo.read("data/dev.db"), "SETTING=1\nrows\n");
}

#[test]
fn clean_after_switching_to_a_branch_without_an_ignore_rule_asks() {
    let repo = create_installed_repo();
    repo.sh("git branch old").assert_success();
    repo.write("app/.gitignore", ".env\n").commit().assert_success();
    repo.write("app/.env", "SETTING=1\n");
    let agent = Agent::start(&repo, "agent");
    assert_each_asks(&agent, &["git switch old && git clean -fd"], "app/.env");
    assert_each_passes(
        &agent,
        &["git switch -c new && git clean -fd", "git switch old && git switch - && git clean -fd"],
    );
}
