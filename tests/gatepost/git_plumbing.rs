//! Plumbing, aliases and less common git subcommands are evaluated by what they destroy or skip.

use gatepost_fixtures::{Agent, Checkout};

use crate::{OTHERS_WORK, create_installed_repo};

const PEER_WORKTREE: &str = "checkout/peer-worktree";

/// Creates a clone on `main` in which only the branch `topic` has the person's commit, and starts a session in it.
pub fn start_with_topic() -> (Checkout, Agent) {
    let repo = create_installed_repo();
    repo.sh("git switch -qc topic && echo work > topic.txt && git add . && git commit -qm Topic && git switch -q main")
        .assert_success();
    let agent = Agent::start(&repo, "agent");
    (repo, agent)
}

#[track_caller]
pub fn assert_each_asks(agent: &Agent, commands: &[&str], expected_text: &str) {
    for command in commands {
        let reply = agent.evaluate_command(command);
        let is_expected = reply.decision.as_deref() == Some("ask") && reply.text.contains(expected_text);
        assert!(is_expected && reply.text.contains(OTHERS_WORK), "{command}: {reply:#?}");
    }
}

#[track_caller]
pub fn assert_each_passes(agent: &Agent, commands: &[&str]) {
    for command in commands {
        let reply = agent.evaluate_command(command);
        assert!(reply.decision.is_none() && reply.text.is_empty(), "{command}: {reply:#?}");
    }
}

#[test]
fn gitfile_as_git_dir_resolves_to_the_peers_worktree() {
    let repo = create_installed_repo();
    let (agent, _peer) = (Agent::start(&repo, "agent"), Agent::start(&repo.add_worktree("linked"), "peer"));
    agent
        .evaluate_command("git --git-dir=../linked/.git --work-tree=../linked reset --hard")
        .assert_denied(PEER_WORKTREE);
    agent.evaluate_command("GIT_DIR=../linked/.git git commit -m x").assert_denied(PEER_WORKTREE);
    assert_each_passes(&agent, &["git --git-dir=../linked/.git --work-tree=../linked status"]);
}

#[test]
fn subsection_alias_is_expanded() {
    let repo = create_installed_repo();
    repo.sh("git config alias.wipe.command 'reset --hard' && git config alias.peek.command status").assert_success();
    repo.write("a.txt", "the person's\n");
    let agent = Agent::start(&repo, "agent");
    assert_each_asks(&agent, &["git wipe"], "a.txt");
    assert_each_passes(&agent, &["git peek"]);
}

#[test]
fn last_of_an_alias_and_its_subsection_form_is_expanded() {
    let repo = create_installed_repo();
    let aliases = "[alias \"wipe\"]\ncommand = status\n\
                   [alias]\nwipe = reset --hard\npeek = reset --hard\n\
                   [alias \"peek\"]\ncommand = status\n";
    repo.write(".git/config", format!("{}{aliases}", repo.read(".git/config")).as_str());
    repo.write("a.txt", "the person's\n");
    let agent = Agent::start(&repo, "agent");
    assert_each_asks(&agent, &["git wipe"], "a.txt");
    assert_each_passes(&agent, &["git peek"]);
}

#[test]
fn reflog_removal_asks_about_the_stash_entries_that_it_drops() {
    let repo = create_installed_repo();
    repo.sh("echo old > a.txt && GIT_COMMITTER_DATE='2020-01-01T00:00:00Z' git stash -qm old").assert_success();
    repo.sh("echo new > a.txt && git stash -qm new").assert_success();
    let agent = Agent::start(&repo, "agent");
    let drop_newest = [
        "git reflog expire --expire=now --all",
        "git reflog expire --expire-unreachable=now stash",
        "git reflog delete 'stash@{0}'",
        "git update-ref -d refs/stash",
    ];
    assert_each_asks(&agent, &drop_newest, "main: new");
    let reply = agent.evaluate_command("git reflog expire --expire=30.days.ago --all");
    assert!(!reply.assert_asked("main: old").text.contains("main: new"), "{reply:#?}");
    let harmless = [
        "git reflog expire --all",
        "git reflog expire --expire=now main",
        "git reflog expire --expire=2019-01-01 --all",
        "git reflog expire -n --expire=now --all",
    ];
    assert_each_passes(&agent, &harmless);
    assert_eq!(repo.sh("git stash list").assert_success().stdout.lines().count(), 2);
}

#[test]
fn overwriting_an_unmerged_branch_asks() {
    let (_repo, agent) = start_with_topic();
    let destructive = [
        "git worktree add -B topic ../new main",
        "git update-ref refs/heads/topic main",
        "git update-ref -d refs/heads/topic",
        "echo 'delete refs/heads/topic' | git update-ref --stdin",
        "git refs delete refs/heads/topic",
        "git fetch origin +main:topic",
        "git fetch -f . main:refs/heads/topic",
    ];
    assert_each_asks(&agent, &destructive, " on \"topic\" up to");
    let harmless = [
        "git worktree add -B topic ../new topic",
        "git worktree add -B other ../new main",
        "git update-ref refs/heads/other topic",
        "git update-ref -d refs/original/refs/heads/topic",
        "git fetch origin main:topic",
        "git fetch origin '+refs/heads/*:refs/remotes/origin/*'",
    ];
    assert_each_passes(&agent, &harmless);
}

#[test]
fn undo_restores_a_branch_that_update_ref_deleted() {
    let (repo, agent) = start_with_topic();
    agent.run_command("git update-ref -d refs/heads/topic").assert_asked(OTHERS_WORK);
    repo.sh("gatepost undo && git log -1 --format=%s topic").assert_success().assert_contains("Topic");
}

#[test]
fn plumbing_that_writes_to_a_peers_worktree_is_denied() {
    let repo = create_installed_repo();
    let (agent, _peer) = (Agent::start(&repo, "agent"), Agent::start(&repo.add_worktree("linked"), "peer"));
    for command in [
        "git update-ref refs/heads/linked main",
        "git -C ../linked symbolic-ref HEAD refs/heads/main",
        "git -C ../linked update-index --force-remove a.txt",
        "git -C ../linked read-tree HEAD",
        "git -C ../linked sparse-checkout set docs",
        "git merge-file ../linked/a.txt a.txt b.txt",
        "git diff --output=../linked/a.txt",
    ] {
        agent.evaluate_command(command).assert_denied(PEER_WORKTREE);
    }
    let harmless = [
        "git -C ../linked symbolic-ref HEAD",
        "git -C ../linked update-index --refresh",
        "GIT_INDEX_FILE=../index git -C ../linked read-tree HEAD",
        "git merge-file -p ../linked/a.txt a.txt b.txt",
        "git -C ../linked lfs ls-files",
    ];
    assert_each_passes(&agent, &harmless);
}

#[test]
fn filter_repo_asks_unless_everything_is_pushed() {
    let (repo, agent) = start_with_topic();
    let command = "git filter-repo --force --invert-paths --path b.txt";
    agent.evaluate_command(command).assert_asked("discard/unsaved").assert_contains("1 unpushed");
    assert_each_passes(&agent, &["git filter-repo --analyze --force"]);
    repo.sh("git push -q origin topic").assert_success();
    assert_each_passes(&agent, &[command]);
    repo.write("a.txt", "the person's\n");
    assert_each_asks(&agent, &[command], "a.txt");
}

#[test]
fn filter_repo_over_a_peers_commit_is_denied() {
    let repo = create_installed_repo();
    let (agent, peer) = (Agent::start(&repo, "agent"), Agent::start(&repo.add_worktree("linked"), "peer"));
    peer.run_command("echo work > new.txt && git add . && git commit -qm Work").assert_allowed();
    agent.evaluate_command("git filter-repo --force --path a.txt").assert_denied("discard/peer-work");
}

#[test]
fn sparse_checkout_asks_about_exactly_the_ignored_files_that_git_removes() {
    let repo = create_installed_repo();
    repo.write(".gitignore", ".env\n");
    let directories = ["kept", "removed", "has-untracked", "has-edit", "has-edit/nested"];
    for directory in directories {
        repo.write(format!("{directory}/file.txt"), "x\n").write(format!("{directory}/.env"), "SETTING=1\n");
    }
    repo.commit().assert_success();
    repo.write("has-untracked/new.txt", "x\n").write("has-edit/file.txt", "edited\n");
    let agent = Agent::start(&repo, "agent");
    assert_each_passes(&agent, &["git sparse-checkout set removed has-edit kept", "git sparse-checkout disable"]);

    let reply = agent.run_command("git sparse-checkout set --cone kept");
    reply.assert_asked(OTHERS_WORK);
    for path in directories.map(|directory| format!("{directory}/.env")) {
        assert_eq!(reply.text.contains(&format!("\"{path}\"")), !repo.path(&path).exists(), "{path}: {reply:#?}");
    }
    repo.sh("gatepost undo").assert_success();
    assert_eq!(repo.read("removed/.env"), "SETTING=1\n");
}

#[test]
fn checkout_over_an_ignored_file_asks() {
    let repo = create_installed_repo();
    repo.write(".gitignore", "local.cfg\n").commit().assert_success();
    repo.sh("git switch -qc old && echo old > local.cfg && git add -f local.cfg && git commit -qm Old && git switch -q main").assert_success();
    let (agent, commands) =
        (Agent::start(&repo, "agent"), ["git switch old", "git checkout old", "git reset --hard old"]);
    assert_each_passes(&agent, &commands);
    repo.write("local.cfg", "old\n");
    assert_each_passes(&agent, &commands);
    repo.write("local.cfg", "the person's\n");
    assert_each_asks(&agent, &commands, "local.cfg");
}

#[test]
fn send_pack_is_denied_because_it_skips_the_pre_push_hook() {
    let (_repo, agent) = start_with_topic();
    agent
        .evaluate_command("git send-pack --force ../repo.git topic:main")
        .assert_denied("bypass/no-verify")
        .assert_contains("git push");
    assert_each_passes(&agent, &["git send-pack --dry-run ../repo.git topic:main"]);
}

#[test]
fn unknown_subcommand_asks_only_before_a_reset_that_may_lose_commits() {
    let (repo, agent) = start_with_topic();
    assert_each_passes(&agent, &["git flow feature start x", "git lfs pull && git reset --hard origin/main"]);
    let command = "git flow feature checkout x && git reset --hard origin/main";
    agent.evaluate_command(command).assert_asked("discard/unknown-target");
    repo.sh("git push -q origin topic").assert_success();
    assert_each_passes(&agent, &[command]);
}
