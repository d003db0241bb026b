//! Ownership of commits, stash entries, conflict resolutions and files that two parties have edited.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::holds::start_in_shared_worktree;
use crate::{OTHERS_WORK, create_installed_repo};

const PEER_COMMIT: &str = "checkout/peer-commit";
const OTHERS_COMMIT: &str = "checkout/others-commit";
const OTHERS_ENTRY: &str = "stash/others-entry";
const PRIMARY: &str = "checkout/primary";

const REWRITES: [&str; 7] = [
    "git commit --amend -m Other",
    "git reset --soft HEAD~",
    "git reset HEAD^",
    "git rebase --onto HEAD~ HEAD",
    "git rebase -i HEAD~",
    "git commit --allow-empty -m New && git reset --soft HEAD~2",
    "git commit --allow-empty -m New && git reset --soft @^ && git commit --amend -m Other",
];

/// Ends the session and starts it again in a new process.
fn resume_session(agent: Agent) -> Agent {
    agent.send_event("SessionEnd", json!({ "reason": "prompt_input_exit" }));
    let resumed = Agent::without_session_start(&agent.checkout, &agent.id);
    resumed.send_event("SessionStart", json!({ "source": "resume" }));
    resumed
}

/// A primary checkout and a worktree `topic`. Both change line 5 of `a.txt`, and `topic` also changes `b.txt`.
fn create_conflicting_branches() -> (Checkout, Checkout) {
    let repo = create_installed_repo();
    let topic = repo.add_worktree("topic");
    topic.replace("a.txt", "line 5.", "theirs").replace("b.txt", "line 5.", "theirs").commit_without_hooks();
    repo.replace("a.txt", "line 5.", "ours").commit_without_hooks();
    (repo, topic)
}

#[test]
fn rewriting_a_peers_commit_is_denied() {
    let (_, first, second) = start_in_shared_worktree();
    first.run_command("git commit -qam Mine").assert_allowed();
    for command in REWRITES {
        second.evaluate_command(command).assert_denied(PEER_COMMIT).assert_contains("session first");
    }
    second.sh(&second.evaluate_command(REWRITES[0]).suggested_command()).assert_success().assert_contains("Mine");
}

#[test]
fn rewriting_the_persons_commit_asks() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    repo.replace("a.txt", "line 5.", "five").commit().assert_success();
    for command in REWRITES {
        agent.evaluate_command(command).assert_asked(OTHERS_COMMIT);
    }
    agent
        .evaluate_command("git commit --allow-empty -m New && git commit --amend -m Other && git reset --soft HEAD~")
        .assert_allowed();
    agent.evaluate_command("git reset HEAD~ -- a.txt; git reset HEAD; git pull --rebase").assert_allowed();
}

#[test]
fn own_commit_can_be_rewritten_after_an_amend_a_rebase_and_a_resume() {
    let (repo, topic) = create_conflicting_branches();
    let agent = Agent::start(&repo.add_worktree("own"), "agent");
    agent.run_command("echo new > c.txt && git add c.txt && git commit -qm Mine").assert_allowed();
    agent.run_command("git commit -q --amend -m Reworded").assert_allowed();
    agent.run_command("git rebase -q --onto topic main").assert_allowed();
    assert_eq!(agent.checkout.read("b.txt"), topic.read("b.txt"));
    let agent = resume_session(agent);
    for command in REWRITES.into_iter().chain(["git reset --hard HEAD~"]) {
        agent.evaluate_command(command).assert_allowed();
    }
}

#[test]
fn commits_that_git_generates_for_the_session_can_be_amended() {
    let repo = create_installed_repo();
    repo.add_worktree("topic").replace("b.txt", "line 5.", "five").commit_without_hooks();
    repo.replace("a.txt", "line 5.", "five").commit_without_hooks();
    let agent = Agent::start(&repo, "agent");
    for command in ["git revert --no-edit HEAD", "git cherry-pick topic", "git merge --no-edit topic"] {
        agent.run_command(command).assert_allowed();
        agent.evaluate_command("git commit --amend -m Other").assert_allowed();
    }
}

#[test]
fn fast_forward_does_not_transfer_ownership_of_commits() {
    let repo = create_installed_repo();
    repo.add_worktree("topic").replace("b.txt", "line 5.", "five").commit_without_hooks();
    let agent = Agent::start(&repo, "agent");
    agent.run_command("git merge topic").assert_allowed();
    agent.evaluate_command("git commit --amend -m Other").assert_asked(OTHERS_COMMIT);
    agent.evaluate_command("git reset --soft HEAD~").assert_allowed();
}

#[test]
fn popping_the_persons_entry_asks() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    agent.edit_file("b.txt", "line 1.", "own").assert_allowed();
    agent.run_command("git stash -q").assert_allowed();
    repo.replace("a.txt", "line 1.", "person").sh("git stash -q").assert_success();
    for command in ["git stash pop", "git stash branch other", "git stash apply && git stash drop"] {
        agent.evaluate_command(command).assert_asked(OTHERS_ENTRY);
    }
    agent.evaluate_command("git stash apply").assert_allowed();
    agent.run_command(&agent.evaluate_command("git stash pop").suggested_command()).assert_allowed();
    assert!(repo.read("b.txt").contains("own"));
}

#[test]
fn popping_a_peers_entry_in_the_same_checkout_is_denied() {
    let (_, first, second) = start_in_shared_worktree();
    first.run_command("git stash -q").assert_allowed();
    for command in ["git stash pop", "git stash apply"] {
        second.evaluate_command(command).assert_denied("stash/foreign-entry").assert_contains("session first");
    }
}

#[test]
fn own_entry_can_be_popped_or_dropped_after_a_resume() {
    let (_, first, _second) = start_in_shared_worktree();
    first.run_command("git stash -q").assert_allowed();
    let first = resume_session(first);
    first.evaluate_command("git stash drop").assert_allowed();
    first.run_command("git stash pop -q").assert_allowed();
}

#[test]
fn aborting_over_the_persons_resolution_asks() {
    let (repo, _) = create_conflicting_branches();
    let agent = Agent::start(&repo, "agent");
    for verb in ["merge", "rebase", "cherry-pick"] {
        let (start, abort) = (format!("! git {verb} topic"), format!("git {verb} --abort"));
        for is_started_by_agent in [false, true] {
            if is_started_by_agent {
                agent.run_command(&start).assert_allowed()
            } else {
                _ = repo.sh(&start).assert_success()
            }
            agent.evaluate_command(&abort).assert_allowed();
            repo.write("a.txt", "resolved\n").sh("git add a.txt").assert_success();
            agent.evaluate_command(&abort).assert_asked(OTHERS_WORK).assert_contains("\"a.txt\".");
            agent.evaluate_command("git reset --hard").assert_asked(OTHERS_WORK);
            repo.sh(&abort).assert_success();
        }
    }
}

#[test]
fn abort_over_a_resolution_passes_only_for_its_author() {
    let (repo, _) = create_conflicting_branches();
    let (author, peer) = (Agent::start(&repo, "author"), Agent::start(&repo, "peer"));
    repo.sh("! git merge topic").assert_success();
    author.edit_file("a.txt", "=======", "resolved");
    peer.evaluate_command("git merge --abort").assert_denied("discard/peer-work").assert_contains("session author");
    author.evaluate_command("git merge --abort").assert_allowed();
}

#[test]
fn own_resolution_by_a_command_can_be_aborted() {
    let (repo, _) = create_conflicting_branches();
    let agent = Agent::start(&repo, "agent");
    agent.run_command("! git merge topic").assert_allowed();
    agent.run_command("git checkout --theirs a.txt && git add a.txt").assert_allowed();
    agent.edit_file("b.txt", "line 9.", "nine");
    agent.evaluate_command("git merge --abort; git reset --hard").assert_allowed();
}

#[test]
fn aborting_a_rebase_asks_only_about_the_persons_committed_resolution() {
    let (repo, _) = create_conflicting_branches();
    repo.replace("b.txt", "line 5.", "ours").commit_without_hooks();
    let agent = Agent::start(&repo, "agent");
    let resolve = "echo resolved > a.txt && git add a.txt && ! git rebase --continue";
    agent.run_command("! git rebase topic").assert_allowed();
    agent.run_command(resolve);
    agent.run_command("git rebase --abort").assert_allowed();
    agent.run_command("! git rebase topic").assert_allowed();
    repo.sh(&resolve.replace("resolved", "person")).assert_success();
    agent.evaluate_command("git rebase --abort").assert_asked(OTHERS_COMMIT);
}

#[test]
fn file_that_the_person_edits_after_a_restore_is_not_the_sessions() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    agent.edit_file("a.txt", "line 5.", "five").assert_allowed();
    agent.run_command("git restore a.txt").assert_allowed();
    repo.replace("a.txt", "line 9.", "person");
    agent.evaluate_command("git reset --hard").assert_asked(OTHERS_WORK).assert_contains("a.txt");
}

#[test]
fn persons_edit_of_a_held_file_survives_the_sessions_later_writes() {
    let repo = create_installed_repo();
    for home in [repo.add_worktree("linked"), repo] {
        let agent = Agent::start(&home, "agent");
        for file in ["a.txt", "b.txt"] {
            agent.edit_file(file, "line 5.", "five");
            home.replace(file, "line 9.", "person");
        }
        agent.edit_file("a.txt", "line 20.", "twenty");
        agent.run_command("awk 'BEGIN { print 1 >> \"b.txt\" }'");
        agent.evaluate_command("git restore a.txt").assert_asked(OTHERS_WORK);
        agent.evaluate_command("git restore b.txt").assert_asked(OTHERS_WORK);
    }
}

#[test]
fn mode_change_belongs_to_whoever_made_it() {
    let (repo, first, second) = start_in_shared_worktree();
    first.run_command("chmod +x a.txt").assert_allowed();
    first.run_command("chmod +x b.txt && git add b.txt").assert_allowed();
    first.evaluate_command("git reset --hard").assert_allowed();
    second.evaluate_command("git checkout HEAD -- b.txt").assert_denied("discard/peer-work");
    first.run_command("git reset -q --hard").assert_allowed();
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    repo.sh("chmod +x a.txt").assert_success();
    first.evaluate_command("git reset --hard").assert_asked(OTHERS_WORK);
}

#[test]
fn script_that_writes_a_file_does_not_own_its_earlier_mode_change() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    repo.sh("chmod +x a.txt").assert_success();
    agent.run_command(r#"python3 -c 'open("a.txt", "a").write("more")'"#).assert_allowed();
    agent.evaluate_command("git reset --hard").assert_asked(OTHERS_WORK);
}

#[test]
fn peers_commit_is_searched_among_the_newest_1000() {
    let (repo, first, second) = start_in_shared_worktree();
    first.run_command("git commit -qam Mine").assert_allowed();
    let add_commits = |count: usize| {
        let commit = "commit refs/heads/main\ncommitter a <a> 0 +0000\ndata 0\n";
        let stream = format!("{commit}from refs/heads/main^0\n{}", commit.repeat(count - 1));
        repo.sh("git fast-import --quiet").input(stream).assert_success();
    };
    add_commits(999);
    second.evaluate_command("git reset --soft origin/main").assert_denied(PEER_COMMIT);
    second.evaluate_command("git reset --hard origin/main").assert_denied("discard/peer-work");
    add_commits(1);
    second.evaluate_command("git reset --soft origin/main").assert_asked(OTHERS_COMMIT);
    second.evaluate_command("git reset --hard origin/main").assert_asked(OTHERS_WORK);
}

#[test]
fn held_file_stays_the_sessions_after_its_own_script_and_stash() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    agent.edit_file("a.txt", "line 5.", "five").assert_allowed();
    for command in ["awk 'BEGIN { print 1 >> \"a.txt\" }'", "git stash -q", "git stash pop -q", "git reset --hard"] {
        agent.run_command(command).assert_allowed();
    }
}

#[test]
fn merge_started_in_the_primary_can_be_committed_or_cancelled() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo.add_worktree("topic"), "agent");
    agent.checkout.replace("a.txt", "line 5.", "five").write("new.txt", "new\n").commit_without_hooks();
    for options in ["--squash", "--no-ff --no-commit"] {
        for command in ["reset -q --hard", "reset -q --merge", "commit -qm Merged"] {
            agent.run_command(&format!("git -C ../repo merge {options} topic")).assert_allowed();
            agent.run_command(&format!("git -C ../repo {command}")).assert_allowed();
            repo.sh("git status --porcelain").assert_success().assert_no_output();
            agent.evaluate_command("git -C ../repo commit --allow-empty -m Later").assert_denied(PRIMARY);
            repo.sh("git reset -q --hard origin/main").assert_success();
        }
    }
    agent.run_command("git -C ../repo merge --squash topic && git -C ../repo commit -qm Squashed").assert_allowed();
}

#[test]
fn conflict_caused_in_the_primary_can_be_resolved_after_a_resume() {
    let (repo, topic) = create_conflicting_branches();
    let agent = Agent::start(&topic, "agent");
    agent.run_command("! git -C ../repo merge topic").assert_allowed();
    let (agent, _peer) = (resume_session(agent), Agent::start(&repo, "peer"));
    repo.write("notes.txt", "person\n");
    agent.evaluate_command("git -C ../repo merge --abort").assert_allowed();
    agent.evaluate_command("touch ../repo/other.txt").assert_denied(PRIMARY);
    agent.evaluate_command("git -C ../repo add -A").assert_denied(PRIMARY);
    assert_eq!(agent.write_file("../repo/a.txt", "resolved\n").decision, None);
    agent.run_command("git -C ../repo add a.txt && git -C ../repo commit -qm Merged").assert_allowed();
    agent.evaluate_command("touch ../repo/a.txt").assert_denied(PRIMARY);
}

#[test]
fn completing_the_persons_merge_in_the_primary_asks() {
    let (repo, topic) = create_conflicting_branches();
    let agent = Agent::start(&topic, "agent");
    repo.sh("git merge -q -X ours --no-commit topic").assert_success();
    agent.evaluate_command("git -C ../repo commit -m Merged").assert_asked(PRIMARY);
}
