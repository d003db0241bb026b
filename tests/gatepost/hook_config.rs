//! The hook configuration keeps working at another path, behind a link, and when other tools change git's config.

use gatepost_fixtures::{Agent, Checkout, Client};
use serde_json::json;

use crate::{MARKER, SETTINGS, TEMPORARY, create_installed_repo, create_repo};

const RECORDING_HOOK: &str = "#!/bin/sh\necho ran >> ~/calls\n";

#[track_caller]
fn assert_commits_are_gated(repo: &Checkout) {
    repo.write("planted.rs", MARKER).commit().assert_refused(TEMPORARY);
    repo.sh("git rm -qf planted.rs && echo >> a.txt && git commit -qam Clean").assert_success();
}

#[track_caller]
fn assert_user_hook_runs_once(repo: &Checkout) {
    repo.sh("rm -f ~/calls && git commit -q --allow-empty -m Empty && test \"$(cat ~/calls)\" = ran").assert_success();
}

fn move_clone(repo: &Checkout, name: &str) -> Checkout {
    repo.sh(&format!("mv \"$PWD\" ../{name}")).assert_success();
    repo.environment.create_directory(name)
}

#[test]
fn executables_are_installed_under_the_hooks_directory_on_every_route() {
    for setup in ["true", "git config core.hooksPath .githooks"] {
        let repo = create_repo();
        repo.sh(setup).assert_success();
        let repo = repo.with_gatepost_installed();
        repo.sh("find .git/gatepost -type f -perm -100").assert_success().assert_no_output();
        assert_commits_are_gated(&repo);
    }
}

#[test]
fn executables_in_the_state_directory_are_never_run() {
    let repo = create_installed_repo();
    for name in ["collision-gate", "pre-commit"] {
        repo.write_executable(&format!(".git/gatepost/bin/gatepost-{name}"), RECORDING_HOOK);
    }
    Agent::start(&repo, "agent").evaluate_command("gatepost off").assert_denied("bypass/switch");
    assert_commits_are_gated(&repo);
    assert!(!repo.environment.home().join("calls").exists());
}

#[test]
fn agent_cannot_remove_the_executables_or_the_config_include() {
    let repo = create_repo();
    repo.sh("git config core.hooksPath .githooks").assert_success();
    let agent = Agent::start(&repo.with_gatepost_installed(), "agent");
    agent.evaluate_command("rm -r .git/hooks/gatepost/bin").assert_denied("bypass/wiring");
    agent.evaluate_command("rm -r .git/hooks").assert_denied("bypass/wiring");
    if agent.checkout.environment.get_git_version() < (2, 54) {
        agent.evaluate_command("git config --unset include.path").assert_denied("bypass/hooks-config");
        agent.evaluate_command("git config --remove-section include").assert_denied("bypass/hooks-config");
    }
}

#[test]
fn clone_with_relative_hooks_path_is_gated_at_both_paths() {
    let host = create_repo();
    host.write_executable(".githooks/pre-commit", RECORDING_HOOK).commit_without_hooks();
    host.sh("git config core.hooksPath .githooks").assert_success();
    let host = host.with_gatepost_installed();
    let assert_all_hooks_run = |repo: &Checkout| {
        assert_commits_are_gated(repo);
        assert_user_hook_runs_once(repo);
        Agent::start(repo, "agent")
            .evaluate_command("git commit -nm Skipped")
            .assert_denied("bypass/no-verify")
            .assert_contains("--no-verify");
        Agent::start(repo, "agent").evaluate_command("git commit --allow-empty -m Empty").assert_allowed();
        repo.sh("gatepost doctor --skip-attacks").assert_hook_config_intact();
    };
    let settings = host.read(SETTINGS);
    let container = move_clone(&host, "container");
    assert_all_hooks_run(&container);
    container.sh("gatepost install --skip-attacks").assert_hook_config_intact();
    assert_eq!(container.read(SETTINGS), settings);

    let host = move_clone(&container, "repo");
    assert_all_hooks_run(&host);
    assert_commits_are_gated(&host.add_worktree("linked"));
}

#[test]
fn worktree_added_at_the_second_path_is_gated() {
    for command in ["git worktree add -q ../container-linked", "gatepost worktree new --offline linked"] {
        let host = create_repo();
        host.sh("git config core.hooksPath .githooks").assert_success();
        move_clone(&host.clone().with_gatepost_installed(), "container").sh(command).assert_success();
        let linked = host.environment.create_directory("container-linked");
        assert_commits_are_gated(&linked);
        Agent::start(&linked, "agent").evaluate_command("gatepost off").assert_denied("bypass/switch");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_is_gated_in_its_own_worktree_at_the_second_path() {
    let host = create_repo();
    host.sh("git config core.hooksPath .githooks").assert_success();
    let container = move_clone(&host.with_gatepost_installed(), "container");
    container.sh("gatepost install --skip-attacks").assert_exit_code(2);
    let commit = format!("echo '{}' > a.rs && git add a.rs && git commit -m A", MARKER.trim());
    let steps = [
        Client::build_call_step("EnterWorktree", json!({ "name": "topic" })),
        Client::build_call_step("Bash", json!({ "command": "gatepost off" })),
        Client::build_call_step("Bash", json!({ "command": commit })),
    ];
    let transcript = Client::start(&container, "claude", &steps).finish();
    transcript
        .assert_call(0, "ok", "Created worktree")
        .assert_call(1, "denied", "bypass/switch")
        .assert_call(2, "error", TEMPORARY);
}

#[test]
fn hooks_directory_moved_behind_a_link_keeps_working() {
    let repo = create_repo();
    repo.write_executable(".git/hooks/pre-commit", RECORDING_HOOK);
    let repo = repo.with_gatepost_installed();
    repo.sh("mkdir ../shared && mv .git/hooks ../shared/git-hooks && ln -s ../../shared/git-hooks .git/hooks")
        .assert_success();
    for checkout in [&repo, &repo.add_worktree("linked")] {
        assert_commits_are_gated(checkout);
        assert_user_hook_runs_once(checkout);
    }
    Agent::start(&repo, "agent").evaluate_command("rm .git/hooks/pre-push").assert_denied("bypass/wiring");
    repo.sh("gatepost install --skip-attacks").assert_exit_code(2).assert_contains("nothing changed");
    repo.write("planted.rs", MARKER)
        .sh("gatepost off && git add -A && git commit -qm Off && gatepost uninstall")
        .assert_success();
    assert_eq!(repo.sh("ls -A .git/hooks/ | grep -v sample").assert_success().stdout, "pre-commit\n");
}

#[test]
fn hooks_directory_linked_before_install_is_not_modified() {
    let repo = create_repo();
    let shared = repo.environment.create_directory("shared");
    shared.write_executable("pre-commit", RECORDING_HOOK);
    repo.sh("rm -r .git/hooks && ln -s ../../shared .git/hooks").assert_success();
    let before = shared.snapshot_files(&[]);
    let repo = repo.with_gatepost_installed();
    assert_commits_are_gated(&repo);
    assert_user_hook_runs_once(&repo);
    Agent::start(&repo, "agent").evaluate_command("gatepost off").assert_denied("bypass/switch");
    shared.assert_unchanged(&before, &[]);
}

#[test]
fn hooks_path_set_later_in_a_husky_project_runs_both_hooks() {
    let repo = create_repo();
    repo.write_executable(".husky/_/pre-commit", RECORDING_HOOK).commit_without_hooks();
    let repo = repo.with_gatepost_installed();
    repo.sh("git config core.hooksPath .husky/_").assert_success();
    assert_commits_are_gated(&repo);
    assert_user_hook_runs_once(&repo);
    repo.sh("gatepost uninstall >/dev/null && git config core.hooksPath").assert_success().assert_contains(".husky/_");
}

#[test]
fn fallback_for_husky_has_no_effect_until_husky_is_installed() {
    let repo = create_repo();
    repo.write_executable(".git/hooks/pre-commit", RECORDING_HOOK).write("package.json", "{}\n").commit_without_hooks();
    let repo = repo.with_gatepost_installed();
    repo.sh("git config core.hooksPath").assert_exit_code(1);
    assert_user_hook_runs_once(&repo);
    Agent::start(&repo, "agent").evaluate_command("git commit --allow-empty -m Empty").assert_allowed();
    repo.sh("gatepost install --skip-attacks").assert_hook_config_intact().assert_contains("nothing changed");
}

#[test]
fn include_of_node_project_can_be_set_again_after_install() {
    let (repo, set_include) = (create_repo(), "git config include.path ../shared.gitconfig");
    repo.write("package.json", "{}\n").sh(set_include).assert_success();
    repo.with_gatepost_installed().sh(set_include).assert_success();
}

#[test]
fn agent_commit_and_push_are_denied_until_displaced_hooks_are_repaired() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    repo.sh("git config core.hooksPath .husky/_").assert_success();
    agent.evaluate_command("git push origin HEAD:topic").assert_denied("bypass/unwired");
    let repair =
        agent.evaluate_command("git commit --allow-empty -m Empty").assert_denied("bypass/unwired").suggested_command();
    agent.evaluate_command(&repair).assert_allowed();
    agent.sh(&repair).assert_success();
    agent.evaluate_command("git commit --allow-empty -m Empty").assert_allowed();
    assert_commits_are_gated(&repo);
}

#[test]
fn older_git_that_ignores_hooks_in_config_stays_gated() {
    let repo = create_repo();
    let git_path = repo.sh("git config core.hooksPath .githooks && command -v git").assert_success().stdout;
    let build_path = |version: &str| {
        let script = format!(
            "#!/bin/sh\ncase \"$*\" in *version) exec echo 'git version {version}' ;; esac\nexec '{}' \"$@\"\n",
            git_path.trim()
        );
        let directory = repo.environment.create_directory(version);
        directory.write_executable("git", &script);
        format!("{}:{}", directory.root.display(), repo.sh("printf %s \"$PATH\"").assert_success().stdout)
    };
    let (new_path, old_path) = (build_path("2.56.0"), build_path("2.47.0"));
    let run_install = |path: &str| repo.sh("gatepost install --skip-attacks").env("PATH", path).assert_exit_code(2);
    run_install(&new_path).assert_contains("hooks in git's config");
    let agent = Agent::start(&repo, "agent");
    let payload = agent.build_payload("PreToolUse", agent.build_call("Bash", json!({ "command": "git commit -m x" })));
    agent
        .build_hook_command("PreToolUse")
        .env("PATH", &old_path)
        .input(payload.to_string())
        .assert_success()
        .assert_contains("deny")
        .assert_contains("older than");
    run_install(&old_path).assert_contains("forwarding");
    run_install(&new_path).assert_contains("nothing changed");
    assert_commits_are_gated(&repo);
}

#[test]
fn refused_push_does_not_run_the_earlier_hook() {
    let repo = create_repo();
    repo.write_executable(".git/hooks/pre-push", RECORDING_HOOK).write("c.txt", "c\n").commit_without_hooks();
    let repo = repo.with_gatepost_installed();
    repo.sh("git push origin main").assert_refused("push/protected-ref");
    assert!(!repo.environment.home().join("calls").exists());
}
