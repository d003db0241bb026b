use gatepost_fixtures::{Agent, Checkout, CommandOutput};

use crate::create_installed_repo;

/// Returns the primary, and an agent in a worktree that is behind trunk and whose scope is `src/**` and `*.md`.
fn start_in_scoped_worktree() -> (Checkout, Agent) {
    let repo = create_installed_repo();
    repo.write(".gitignore", "/target\n").write("src/a.rs", "a\n").write("lib/b.rs", "b\n").commit().assert_success();
    let checkout = repo.add_worktree("one");
    repo.write("b.txt", "trunk\n").commit().assert_success();
    let agent = Agent::start(&checkout, "agent");
    repo.sh("gatepost scope set 'src/**' '*.md' --worktree one").assert_success();
    (repo, agent)
}

#[test]
fn write_is_denied_only_outside_scope() {
    let (_, agent) = start_in_scoped_worktree();
    agent.evaluate_edit("a.txt", "line 1.", "x").assert_denied("scope/write").assert_contains("\"src/**\"");
    for command in [
        "echo x >> a.txt",
        "rm -r lib",
        "mv src/a.rs lib",
        "git rm a.txt",
        "git mv a.txt src",
        "git checkout main -- .",
        "cp -r src new",
    ] {
        agent.evaluate_command(command).assert_denied("scope/write");
    }
    for command in [
        "mkdir -p target src/x; touch target/x src/x/y lib/x.md",
        "rm -rf target nothing",
        "rm -r src",
        "git restore a.txt",
        "git merge main",
    ] {
        agent.evaluate_command(command).assert_allowed();
    }
    agent.evaluate_command("rm ../repo/.git/worktrees/one/gatepost/scope.json").assert_denied("bypass/wiring");
}

#[test]
fn commit_is_refused_only_outside_scope() {
    let (repo, agent) = start_in_scoped_worktree();
    let checkout = &agent.checkout;
    checkout.write("src/a.rs", "changed\n").write("lib/b.rs", "by a program\n");
    let suggested_command = agent
        .sh("git commit -qam Change --no-verify")
        .assert_refused("scope/commit")
        .assert_not_contains("src/a.rs:")
        .suggested_command();
    checkout.commit().assert_refused("scope/commit");
    checkout
        .create_subdirectory("src")
        .sh(&format!("{suggested_command} && git commit -qm Change && git merge -qm Merge main"))
        .assert_success();
    repo.write("a.txt", "free\n").commit().assert_success();
}

#[test]
fn read_only_scope_denies_writes_and_commits() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    repo.sh("git branch other && gatepost scope set --read-only").assert_success();
    agent.evaluate_command("rm -f nothing; touch .git/note").assert_allowed();
    repo.write("untracked", "x\n");
    for command in [
        "touch new",
        "rm untracked",
        "git switch other",
        "git checkout other",
        "git pull",
        "git stash",
        "git reset --hard HEAD",
    ] {
        agent.evaluate_command(command).assert_denied("scope/read-only");
    }
    agent.evaluate_command("git diff other > ../review.txt; git fetch; git worktree add ../w").assert_allowed();
    repo.sh("git commit --allow-empty -m x").assert_refused("scope/read-only");
    repo.sh("gatepost scope clear && git commit --allow-empty -m x").assert_success();
    agent.evaluate_command("touch new").assert_allowed();
}

#[track_caller]
fn run_scope_command(agent: &Agent, arguments: &str, expected_code: i32) -> CommandOutput {
    agent.sh(&format!("gatepost scope {arguments}")).assert_exit_code(expected_code)
}

#[test]
fn agent_can_only_narrow_own_scope() {
    let agent = Agent::start(&create_installed_repo().add_worktree("own"), "agent");
    run_scope_command(&agent, "set src/ '*.md'", 0);
    for wider in ["set src lib", "clear", "clear --worktree own"] {
        run_scope_command(&agent, wider, 1).assert_contains("only narrow");
    }
    agent.sh("cd ../repo && gatepost scope clear --worktree own").assert_exit_code(1);
    run_scope_command(&agent, "set 'src/*.rs'", 0);
    agent.evaluate_command("touch x.md").assert_denied("scope/write");
    agent.evaluate_command("touch src/x.rs").assert_allowed();
    run_scope_command(&agent, "set --read-only", 0);
    run_scope_command(&agent, "set 'src/*.rs'", 1);
}

#[test]
fn only_delegating_agent_can_widen_delegated_scope() {
    let repo = create_installed_repo();
    let [own, delegated, peer_worktree] = ["own", "delegated", "theirs"].map(|name| repo.add_worktree(name));
    let (agent, peer) = (Agent::start(&own, "agent"), Agent::start(&peer_worktree, "peer"));
    run_scope_command(&agent, "set --read-only", 0);
    run_scope_command(&agent, "set a --worktree theirs", 1).assert_contains("session peer");
    run_scope_command(&agent, "set a --worktree delegated", 0);
    let worker = Agent::start(&delegated, "worker");
    run_scope_command(&worker, "set a b", 1);
    run_scope_command(&peer, "clear --worktree delegated", 1);
    run_scope_command(&agent, "set a b --worktree delegated", 0);
    worker.evaluate_command("touch b").assert_allowed();
}

/// Returns an agent whose scope is `/src`. Its branch and trunk have changed `a.txt`, and trunk has renamed it.
fn start_behind_out_of_scope_rename() -> Agent {
    let repo = create_installed_repo();
    let checkout = repo.add_worktree("one");
    checkout.replace("a.txt", "line 1.", "before the scope").commit().assert_success();
    repo.sh("git mv a.txt c.txt").assert_success();
    repo.replace("c.txt", "line 20.", "twenty").commit().assert_success();
    let agent = Agent::start(&checkout, "agent");
    checkout.sh("gatepost scope set \"$PWD/src\"").assert_success().assert_contains("is \"/src\"");
    agent
}

#[test]
fn scope_pattern_outside_worktree_is_rejected() {
    let checkout = crate::create_repo().add_worktree("one");
    checkout.sh("gatepost scope set ../src").assert_exit_code(2).assert_contains("from the root");
}

#[test]
fn commit_of_a_mode_change_outside_scope_is_refused() {
    let (_, agent) = start_in_scoped_worktree();
    agent.sh("chmod +x lib/b.rs && git commit -qam Mode").assert_refused("scope/commit");
}

#[test]
fn cherry_pick_or_revert_outside_scope_is_refused() {
    let agent = start_behind_out_of_scope_rename();
    for command in ["git cherry-pick main", "git cherry-pick HEAD..main", "git revert --no-edit HEAD"] {
        agent.evaluate_command(command).assert_denied("scope/write");
        agent.sh(&format!("{command} || {{ git reset -q --hard; false; }}")).assert_refused("scope/commit");
    }
}

#[test]
fn removal_of_untracked_file_outside_scope_passes() {
    let agent = start_behind_out_of_scope_rename();
    agent.checkout.write("untracked/file", "x\n");
    agent.evaluate_command("rm untracked/file; rm -r untracked").assert_allowed();
}

#[test]
fn merge_is_exempt_from_scope_except_for_extra_edits() {
    let agent = start_behind_out_of_scope_rename();
    let checkout = &agent.checkout;
    agent.sh("git merge -q --no-commit main").assert_success();
    checkout.replace("b.txt", "line 1.", "slipped in");
    checkout
        .sh(&checkout.commit().assert_refused("scope/commit").assert_not_contains("c.txt").suggested_command())
        .assert_success();
    agent.sh("git commit -qm Merge && grep -q 'before the scope' c.txt").assert_success();
}
