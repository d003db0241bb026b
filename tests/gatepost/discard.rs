use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::holds::start_in_shared_worktree;
use crate::{OTHERS_WORK, create_installed_repo};

const PEER_WORK: &str = "discard/peer-work";

const DISCARD_COMMANDS: [&str; 13] = [
    "git read-tree --reset -u HEAD",
    "git reset --hard",
    "git-reset --hard HEAD",
    "git checkout -- dir",
    "git checkout dir/c.txt",
    "git restore --staged --worktree .",
    "git reset HEAD && git checkout -- .",
    "git switch --discard-changes main",
    "git checkout -f",
    "git rm -rf dir",
    "git wipe",
    "rm -r dir",
    "cd dir && git restore '*.txt'",
];

fn create_repo_with_subdirectory() -> Checkout {
    let repo = create_installed_repo();
    repo.write("dir/c.txt", "old\n").commit().assert_success();
    repo.sh("git config alias.wipe 'reset --hard'").assert_success();
    repo
}

#[test]
fn discard_verdict_depends_on_change_owner() {
    let repo = create_repo_with_subdirectory();
    let (agent, peer) = (Agent::start(&repo, "agent"), Agent::start(&repo, "peer"));
    DISCARD_COMMANDS.iter().for_each(|command| agent.evaluate_command(command).assert_allowed());
    repo.sh("gatepost undo --list").assert_success().assert_contains("no snapshot");

    repo.write("dir/c.txt", "the person's\n");
    DISCARD_COMMANDS
        .iter()
        .for_each(|command| _ = agent.evaluate_command(command).assert_asked(OTHERS_WORK).assert_contains("dir/c.txt"));
    repo.sh("git checkout -q .").assert_success();
    agent.send_stop();

    peer.edit_file("dir/c.txt", "old", "theirs").assert_allowed();
    DISCARD_COMMANDS.iter().for_each(|command| {
        _ = agent.evaluate_command(command).assert_denied(PEER_WORK).assert_contains("session peer")
    });
    DISCARD_COMMANDS.iter().for_each(|command| peer.evaluate_command(command).assert_allowed());
}

#[test]
fn preexisting_changes_are_not_owned_by_session() {
    let repo = create_installed_repo();
    let linked = repo.add_worktree("linked");
    for checkout in [&repo, &linked] {
        checkout.replace("a.txt", "line 1.", "the person's");
        std::thread::sleep(std::time::Duration::from_millis(20));
        let agent = Agent::start(checkout, "agent");
        agent.edit_file("a.txt", "line 5.", "five");
        agent.evaluate_command("git checkout a.txt").assert_asked(OTHERS_WORK);
        agent.send_event("SessionEnd", json!({ "reason": "clear" }));
    }
    let agent = Agent::start(&linked, "later");
    linked.write("made-by-a-program.txt", "x");
    agent.run_command("git clean -f").assert_allowed();
}

#[test]
fn clean_counts_ignored_files_but_not_caches() {
    let repo = create_installed_repo();
    let linked = repo.add_worktree("linked");
    linked.write(".gitignore", ".env\nnode_modules\ntarget\n").commit().assert_success();
    linked.write("node_modules/x/y.js", "x").write("target/CACHEDIR.TAG", "x");
    let agent = Agent::start(&repo, "agent");
    agent.evaluate_command("git -C ../linked clean -fdx; git worktree remove ../linked").assert_allowed();
    linked.write(".env", "SETTING=1\n");
    agent.evaluate_command("git -C ../linked clean -fd; git -C ../linked clean -ndx; git -C ../linked clean -dx; rm -rf ../linked/target").assert_allowed();
    for command in
        ["git -C ../linked clean -fdx", "git -C ../linked clean -fX", "git worktree remove linked", "rm -rf ../linked"]
    {
        agent.evaluate_command(command).assert_asked(OTHERS_WORK).assert_contains("\".env\".");
    }
}

/// The last commit is the first session's, and the one before it is the second's.
fn start_with_two_commits() -> (Agent, Agent) {
    let (_, first, second) = start_in_shared_worktree();
    second.run_command("git commit -qm Earlier --allow-empty --only").assert_allowed();
    first.run_command("git commit -qam Mine").assert_allowed();
    (first, second)
}

#[test]
fn dropping_own_commit_is_undoable() {
    let (first, _second) = start_with_two_commits();
    first.run_command("git reset -q --hard HEAD^").assert_allowed();
    first.sh("gatepost undo && git log -1 --format=%s && grep five a.txt").assert_success().assert_contains("Mine");
}

#[test]
fn dropping_peer_commit_is_denied_until_peer_exits() {
    let (mut first, second) = start_with_two_commits();
    second.evaluate_command("git reset --hard HEAD^").assert_denied(PEER_WORK).assert_contains("session first");
    first.kill();
    second.evaluate_command("git reset --hard HEAD^").assert_asked(OTHERS_WORK);
}

#[test]
fn dropping_unapplied_stash_entry_asks() {
    let repo = create_installed_repo();
    repo.replace("a.txt", "line 1.", "the person's").sh("rm b.txt && git stash -q").assert_success();
    let agent = Agent::start(&repo, "agent");
    agent.evaluate_command("git stash drop").assert_asked(OTHERS_WORK).assert_contains("the stash entry");
    agent.evaluate_command("git stash clear").assert_asked(OTHERS_WORK);
    agent.evaluate_command("git stash apply && git stash drop").assert_asked("stash/others-entry");
    repo.sh("git stash apply -q").assert_success();
    agent.evaluate_command("git stash drop").assert_allowed();
}

#[test]
fn removing_worktree_or_repository_checks_all_contents() {
    let repo = create_installed_repo();
    let (agent, linked) = (Agent::start(&repo, "agent"), repo.add_worktree("linked"));
    linked.write("new.txt", "work\n");
    agent.evaluate_command("git worktree remove ../linked").assert_allowed();
    agent
        .evaluate_command("git worktree remove --force ../linked")
        .assert_asked(OTHERS_WORK)
        .assert_contains("new.txt");
    linked.sh("git switch -q --detach && git add . && git commit -qm Detached").assert_success();
    agent
        .evaluate_command("git worktree remove ../linked")
        .assert_asked(OTHERS_WORK)
        .assert_contains("1 commit on no branch");
    agent.evaluate_command("git worktree prune").assert_allowed();
    repo.sh("mv ../linked ../unmounted").assert_success();
    agent.evaluate_command("git worktree prune").assert_asked(OTHERS_WORK);

    agent.evaluate_command("rm -rf .git").assert_asked("discard/unsaved");
    let _peer = Agent::start(&repo, "peer");
    agent.evaluate_command("rm -rf ../repo").assert_denied(PEER_WORK);
    agent.evaluate_command("rm -f .git/index.lock").assert_allowed();
}

#[test]
fn concurrent_subagents_are_peers() {
    let repo = create_installed_repo();
    let mut agent = Agent::start(&repo, "parent");
    agent.subagent = Some("one".to_owned());
    agent.send_event("SubagentStart", json!({}));
    agent.edit_file("a.txt", "line 5.", "five").assert_allowed();
    agent.subagent = Some("two".to_owned());
    agent.evaluate_command("git checkout .").assert_denied(PEER_WORK).assert_contains("subagent one");
    agent.evaluate_command("git add -A").assert_denied("stage/held-file");
    agent.subagent = Some("one".to_owned());
    agent.send_event("SubagentStop", json!({}));
    agent.subagent = Some("two".to_owned());
    agent.evaluate_command("git add -A && git checkout -f").assert_allowed();
}

#[test]
fn removal_of_nested_repository_asks() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    repo.sh("git clone -q ../repo.git nested").assert_success();
    agent.evaluate_command("rm -rf nested").assert_asked("discard/unsaved").assert_contains("nested/.git");
}

#[test]
fn moving_directory_with_held_file_is_denied() {
    let repo = create_repo_with_subdirectory();
    let (agent, peer) = (Agent::start(&repo, "agent"), Agent::start(&repo, "peer"));
    peer.edit_file("dir/c.txt", "old", "theirs").assert_allowed();
    agent.evaluate_command("git mv dir lib").assert_denied(PEER_WORK);
    agent.evaluate_command("git stash push -- $(./x)").assert_denied("stash/held-file");
    repo.sh("for file in .git/gatepost/holds/*; do echo corrupt > $file; done").assert_success();
    agent.evaluate_command("mv dir lib").assert_failed_open("the record is corrupt");
}

#[test]
fn session_owns_its_conflict_but_not_unrelated_edits() {
    let repo = create_installed_repo();
    repo.add_worktree("other").replace("a.txt", "line 5.", "theirs").commit().assert_success();
    repo.replace("a.txt", "line 5.", "ours").commit().assert_success();
    let agent = Agent::start(&repo, "agent");
    agent.run_command("! git rebase other").assert_allowed();
    let conflicted = repo.read("a.txt");
    agent.run_command("git checkout --theirs a.txt").assert_allowed();
    repo.sh("gatepost undo").assert_success();
    assert_eq!(repo.read("a.txt"), conflicted);
    repo.replace("b.txt", "line 1.", "the person's");
    agent.run_command("git rebase --abort").assert_asked(OTHERS_WORK).assert_contains("\"b.txt\".");
    repo.sh("gatepost undo && git status").assert_success().assert_contains("rebase in progress");
    assert!(repo.read("b.txt").contains("the person's"));
}

#[test]
fn index_only_version_is_snapshotted_before_unstaging() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    for unstage in ["git reset -q", "git restore --staged a.txt", "git rm -qf --cached a.txt"] {
        repo.sh("echo staged > a.txt && git add a.txt && echo later > a.txt").assert_success();
        agent.run_command(unstage).assert_allowed();
        assert_eq!(
            repo.sh("gatepost undo > /dev/null && git show :a.txt").assert_success().stdout,
            "staged\n",
            "{unstage}"
        );
    }
}

#[test]
fn stash_entry_is_owned_by_creating_session() {
    let repo = create_installed_repo();
    let (agent, peer) = (Agent::start(&repo, "agent"), Agent::start(&repo.add_worktree("linked"), "peer"));
    peer.sh("echo 'by a script' > a.txt && git stash -q").assert_success();
    agent.evaluate_command("git stash drop").assert_denied(PEER_WORK).assert_contains("session peer");
    peer.run_command("git stash drop -q").assert_allowed();
    repo.sh("echo \"the person's\" > a.txt && git stash -q").assert_success();
    agent.evaluate_command("git stash drop").assert_asked(OTHERS_WORK);
}

#[test]
fn worktree_removal_by_tool_or_git_file_is_checked() {
    let linked = create_installed_repo().add_worktree("linked");
    linked.write("new.txt", "the person's\n");
    std::thread::sleep(std::time::Duration::from_millis(20));
    let agent = Agent::start(&linked, "agent");
    let call = |action| agent.build_call("ExitWorktree", json!({ "action": action, "discard_changes": true }));
    let exit_worktree = |action| agent.send_event("PreToolUse", call(action));
    exit_worktree("keep").assert_allowed();
    exit_worktree("remove").assert_asked(OTHERS_WORK).assert_contains("new.txt");
    agent.evaluate_command("rm .git").assert_asked(OTHERS_WORK).assert_contains("new.txt");
    let _same_worktree_peer = Agent::start(&linked, "peer");
    exit_worktree("remove").assert_denied("checkout/peer-worktree");
}

#[test]
fn file_in_the_way_of_a_checked_out_path_is_a_loss() {
    let repo = create_installed_repo();
    repo.write(".gitignore", "*.local\n").write("dir/c.txt", "c\n").commit_without_hooks();
    repo.sh("git switch -qc other && mkdir new && touch new/file added && git add -A && git commit -qnm Add")
        .assert_success();
    let agent = Agent::start(&repo, "agent");
    let restore_commands = ["git reset --hard", "git checkout -- a.txt dir/c.txt", "git restore ."];
    for (setup, commands) in [
        ("rm -r dir; echo work > dir", &restore_commands[..]),
        ("rm a.txt; mkdir a.txt; echo work > a.txt/draft", &restore_commands),
        ("rm a.txt; mkdir a.txt; echo work > a.txt/draft.local", &restore_commands),
        ("git rm -qr dir; echo work > dir", &["git reset --hard"]),
        ("mkdir added; echo work > added/draft", &["git reset --hard other", "git switch -f other"]),
        ("mkdir added; echo work > added/draft.local", &["git switch other"]),
    ] {
        repo.sh(&format!("git switch -qf main && git clean -qfdx -e .claude && {setup}")).assert_success();
        commands.iter().for_each(|command| _ = agent.evaluate_command(command).assert_asked(OTHERS_WORK));
    }
    repo.sh("rm -r added dir a.txt && mkdir a.txt").assert_success();
    agent.evaluate_command("git reset --hard").assert_allowed();
}

#[test]
fn change_in_a_submodule_is_a_loss_only_for_a_recursive_checkout() {
    let repo = create_installed_repo();
    repo.sh("git -c protocol.file.allow=always submodule add -q ../repo.git library").assert_success();
    repo.commit_without_hooks().write("library/a.txt", "work\n");
    let agent = Agent::start(&repo, "agent");
    for command in
        ["git reset --hard", "git checkout -- .", "git -c submodule.recurse restore --no-recurse-submodules ."]
    {
        agent.evaluate_command(command).assert_allowed();
    }
    for command in ["git reset --hard --recurse-submodules", "git -c submodule.recurse checkout .", "git rm -f library"]
    {
        agent.evaluate_command(command).assert_asked(OTHERS_WORK);
    }
    repo.sh("git config submodule.recurse true").assert_success();
    agent.evaluate_command("git reset --hard").assert_asked(OTHERS_WORK);
}
