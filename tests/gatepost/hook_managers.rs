//! Coexistence with the real hook managers. `.ci/run` installs them and runs these tests.

use gatepost_fixtures::{Agent, Checkout};

use crate::{MARKER, TEMPORARY, create_installed_repo, create_repo};

/// Appends a line to `~/calls`, and fails if `~/fail` exists.
const MANAGED_HOOK: &str = "#!/bin/sh\necho ran >> ~/calls\ntest ! -e ~/fail\n";
const PRE_COMMIT_CONFIG: &str =
    "repos:\n- repo: local\n  hooks:\n  - {id: x, name: x, entry: ./check.sh, language: system, always_run: true}\n";

#[track_caller]
fn assert_both_hooks_run(repo: &Checkout) {
    repo.sh("rm -f ~/calls && echo >> a.txt && git commit -qam Both && test \"$(cat ~/calls)\" = ran").assert_success();
    repo.write("planted.rs", MARKER).commit().assert_refused(TEMPORARY);
    repo.sh("git rm -qf planted.rs && touch ~/fail && echo >> a.txt && ! git commit -am Failing && rm ~/fail && git checkout -q a.txt").assert_success();
}

fn supports_config_hooks(repo: &Checkout) -> bool {
    repo.environment.get_git_version() >= (2, 54)
}

#[track_caller]
fn assert_reported(repo: &Checkout, problem: &str) {
    repo.sh("gatepost doctor --skip-attacks").assert_exit_code(1).assert_contains(problem);
    repo.sh("gatepost status --json").assert_success().assert_contains(problem);
    repo.sh("gatepost status").assert_success().assert_contains("broken");
}

fn assert_coexists(config_file: &str, config: &str, install_command: &str) {
    for is_gatepost_first in [false, true] {
        let repo = create_repo();
        repo.write_executable("check.sh", MANAGED_HOOK).write(config_file, config).commit_without_hooks();
        if is_gatepost_first {
            repo.sh("gatepost install --skip-attacks").assert_hook_config_intact();
        }
        repo.sh(install_command).assert_success();
        if !is_gatepost_first {
            repo.sh("gatepost install --skip-attacks").assert_hook_config_intact();
        }
        assert_both_hooks_run(&repo);
        // A package manager's `prepare` script runs it again at every install.
        for _ in 0..2 {
            repo.sh(install_command).assert_success();
            Agent::start(&repo, "agent").evaluate_command("git commit --allow-empty -m Empty").assert_allowed();
            assert_both_hooks_run(&repo);
            repo.sh("git push origin main").assert_refused("push/protected-ref");
        }
        // Both orders give the same files, so the self-tests run once.
        if is_gatepost_first {
            repo.sh("gatepost doctor").assert_success();
        } else {
            repo.sh("gatepost doctor --skip-attacks").assert_hook_config_intact();
        }
        repo.sh("git status --porcelain").assert_success().assert_no_output();
        assert_both_hooks_run(&repo);

        // The gate must run even if the manager's directory is missing from a new worktree.
        repo.add_worktree("linked").write("planted.rs", MARKER).commit().assert_refused(TEMPORARY);
        repo.sh("gatepost uninstall && rm ~/calls").assert_success();
        repo.write("planted.rs", MARKER).commit().assert_success();
        repo.sh("test \"$(cat ~/calls)\" = ran").assert_success();
    }
}

#[test]
#[ignore = "needs husky"]
fn husky_is_compatible_in_either_install_order() {
    assert_coexists(".husky/pre-commit", "./check.sh\n", "husky");
}

#[test]
#[ignore = "needs husky"]
fn husky_that_is_added_later_keeps_the_gates_on_or_is_reported() {
    for setup in ["touch package.json", "touch package.json && git lfs install", "true"] {
        let repo = create_repo();
        repo.write_executable("check.sh", MANAGED_HOOK).sh(setup).assert_success();
        let repo = repo.commit_without_hooks().clone().with_gatepost_installed();
        repo.write(".husky/pre-commit", "./check.sh\n").commit_without_hooks().sh("husky").assert_success();
        if setup == "true" && !supports_config_hooks(&repo) {
            assert_reported(&repo, "has displaced gatepost's hooks");
        } else {
            assert_both_hooks_run(&repo);
            repo.sh("git push origin main").assert_refused("push/protected-ref");
        }
        repo.sh("gatepost install --skip-attacks").assert_hook_config_intact();
        assert_both_hooks_run(&repo);
        repo.sh("gatepost uninstall && ! grep -v url .git/config | grep gatepost && test ! -e .git/hooks/gatepost")
            .assert_success();
    }
}

#[test]
#[ignore = "needs lefthook"]
fn lefthook_push_hook_that_is_added_later_keeps_the_gate_on_or_is_reported() {
    let repo = create_installed_repo();
    repo.write("lefthook.yml", "pre-push:\n  jobs:\n  - run: echo ran >> ~/calls\n").commit_without_hooks();
    repo.sh("lefthook install").assert_success();
    if !supports_config_hooks(&repo) {
        assert_reported(&repo, "replaced by a hook manager's script");
        repo.sh("git commit -q --allow-empty -m Empty").assert_success();
    }
    repo.sh("git push origin main").assert_refused("push/protected-ref");
    repo.sh("rm -f ~/calls && git push -q origin main:topic && test \"$(cat ~/calls)\" = ran").assert_success();
}

#[test]
#[ignore = "needs lefthook"]
fn lefthook_is_compatible_in_either_install_order() {
    assert_coexists("lefthook.yml", "pre-commit:\n  jobs:\n  - run: ./check.sh\n", "lefthook install");
}

#[test]
#[ignore = "needs lefthook"]
fn shims_are_restored_after_lefthook_replaces_all_of_them() {
    let config = ["pre-commit", "prepare-commit-msg", "commit-msg", "pre-push"]
        .map(|hook| format!("{hook}:\n  jobs:\n  - run: echo {hook} >> ~/calls\n"));
    let repo = create_repo();
    repo.write_executable(".git/hooks/pre-commit", MANAGED_HOOK)
        .write("lefthook.yml", config.concat())
        .commit_without_hooks();
    repo.sh("lefthook install").assert_success();
    let before = repo.snapshot_files(&[".git/gatepost"]);
    repo.clone().with_gatepost_installed().sh("gatepost uninstall").assert_success();
    repo.assert_unchanged(&before, &[".git/gatepost"]);

    repo.clone().with_gatepost_installed().sh("lefthook install").assert_success();
    repo.write("planted.rs", MARKER).commit().assert_refused(TEMPORARY);
    repo.sh("git rm -qf planted.rs && rm -f ~/calls").assert_success();
    repo.write("c.txt", "c\n").commit().assert_success();
    assert_eq!(repo.sh("cat ~/calls").assert_success().stdout, "pre-commit\nprepare-commit-msg\ncommit-msg\n");
    repo.sh("git push origin main").assert_refused("push/protected-ref");
}

#[test]
#[ignore = "needs pre-commit"]
fn pre_commit_is_compatible_in_either_install_order() {
    assert_coexists(".pre-commit-config.yaml", PRE_COMMIT_CONFIG, "pre-commit install");
}

#[test]
#[ignore = "needs prek"]
fn prek_is_compatible_in_either_install_order() {
    assert_coexists(".pre-commit-config.yaml", PRE_COMMIT_CONFIG, "prek install");
}
