//! The shim scripts, run by real git.

use gatepost_fixtures::{Checkout, Cmd};
use gatepost_hook_config::git::{Hook, Route};
use gatepost_hook_config::shim::{RESTORE_HOOK, build_auxiliary_script, build_script, is_gatepost_shim};
use strum::VariantArray;

use crate::create_directory;
use crate::manager::LEFTHOOK_SCRIPT;

const COMMIT_GATE: &str = ".git/hooks/gatepost/bin/gatepost-pre-commit";
const PUSH_GATE: &str = ".git/hooks/gatepost/bin/gatepost-push-guard";

/// Creates a repository with the shims of `hooks` and no binaries.
fn create_repo_with_shims(hooks: &[Hook]) -> Checkout {
    let repo = create_directory();
    repo.sh("git init -q && mkdir -p .git/gatepost .git/hooks/gatepost/bin").assert_success();
    for &hook in hooks {
        repo.write_executable(&format!(".git/hooks/{hook}"), &build_script(hook, Route::InPlace));
    }
    repo
}

fn write_script(repo: &Checkout, path: &str, body: &str) {
    repo.write_executable(path, &format!("#!/bin/sh\n{body}\n"));
}

fn build_commit(repo: &Checkout) -> Cmd {
    repo.sh("git commit -q --allow-empty -m Empty")
}

/// Calls `test` with a commit gate that is missing, empty and truncated.
fn run_with_each_broken_gate(test: impl Fn(&Checkout)) {
    let repo = create_repo_with_shims(&Hook::COMMIT_HOOKS);
    for corruption in [":", ": > $GATE && chmod +x $GATE", "head -c 5000 \"$BINARY\" > $GATE"] {
        repo.sh(corruption).env("GATE", COMMIT_GATE).env("BINARY", std::env::current_exe().unwrap()).assert_success();
        test(&repo);
    }
}

#[test]
fn broken_gate_refuses_commit() {
    run_with_each_broken_gate(|repo| {
        build_commit(repo).assert_exit_code(1).assert_contains("missing or cannot run");
    });
}

#[test]
fn only_a_person_can_override_broken_gate() {
    run_with_each_broken_gate(|repo| {
        build_commit(repo).env("GATEPOST_OVERRIDE", "why").as_agent().assert_exit_code(1);
        build_commit(repo).env("GATEPOST_OVERRIDE", "why").assert_success();
    });
}

#[test]
fn broken_gate_does_not_block_no_verify() {
    run_with_each_broken_gate(|repo| _ = repo.sh("git commit --no-verify --allow-empty -m Empty").assert_success());
}

#[test]
fn broken_gate_does_not_block_while_gates_are_off() {
    run_with_each_broken_gate(|repo| {
        crate::get_state(repo).disable_gates().unwrap();
        build_commit(repo).assert_success().assert_contains("the gates are off");
    });
}

#[test]
fn shim_forwards_only_defined_exit_codes() {
    let repo = create_repo_with_shims(&[Hook::PreCommit, Hook::PrepareCommitMsg]);
    write_script(&repo, COMMIT_GATE, "exit $CODE");
    for (gate_code, pre_commit_code, prepare_code) in [("0", 0, 0), ("1", 1, 1), ("2", 2, 0), ("101", 2, 0)] {
        repo.sh(".git/hooks/pre-commit").env("CODE", gate_code).assert_exit_code(pre_commit_code);
        repo.sh(".git/hooks/prepare-commit-msg").env("CODE", gate_code).assert_exit_code(prepare_code);
    }
}

#[test]
fn earlier_commit_hook_runs_before_gate() {
    let repo = create_repo_with_shims(&[Hook::PreCommit]);
    write_script(&repo, COMMIT_GATE, "echo gate");
    write_script(&repo, ".git/hooks/pre-commit.before-gatepost", "echo earlier");
    assert_eq!(build_commit(&repo).assert_success().stderr, "earlier\ngate\n");
}

#[test]
fn failure_of_earlier_commit_hook_skips_gate() {
    let repo = create_repo_with_shims(&[Hook::PreCommit]);
    write_script(&repo, COMMIT_GATE, "echo gate");
    write_script(&repo, ".git/hooks/pre-commit.before-gatepost", "exit 1");
    build_commit(&repo).assert_exit_code(1).assert_no_output();
}

#[test]
fn push_gate_and_earlier_hook_receive_identical_input() {
    let repo = create_repo_with_shims(&[Hook::PrePush]);
    write_script(&repo, PUSH_GATE, "echo gate; cat");
    write_script(&repo, ".git/hooks/pre-push.before-gatepost", "echo earlier; cat");
    for refs in ["", "a 1 b 2\n", "%s\\n 1 b 2\n c 3 d 4\n"] {
        let output = repo.sh(".git/hooks/pre-push origin url").input(refs).assert_success();
        assert_eq!(output.stdout, format!("gate\n{refs}earlier\n{refs}"));
    }
}

#[test]
fn refused_push_skips_earlier_hook() {
    let repo = create_repo_with_shims(&[Hook::PrePush]);
    write_script(&repo, PUSH_GATE, "exit 1");
    write_script(&repo, ".git/hooks/pre-push.before-gatepost", "echo earlier");
    repo.sh(".git/hooks/pre-push origin url").assert_exit_code(1).assert_no_output();
}

#[test]
fn index_write_restores_shim_that_lefthook_displaced() {
    let repo = create_repo_with_shims(&[Hook::PreCommit]);
    write_script(&repo, COMMIT_GATE, "echo gate");
    repo.write_executable(&format!(".git/hooks/{RESTORE_HOOK}"), &build_auxiliary_script(RESTORE_HOOK, Route::InPlace));
    repo.sh("mv .git/hooks/pre-commit .git/hooks/pre-commit.old").assert_success();
    repo.write_executable(".git/hooks/pre-commit", LEFTHOOK_SCRIPT);
    assert_eq!(repo.write("a.txt", "a\n").commit().assert_success().stderr, "lefthook\ngate\n");
}

#[test]
fn every_shim_is_recognized_after_modification() {
    for route in [Route::InPlace, Route::Forwarding, Route::Config] {
        for &hook in Hook::VARIANTS {
            let modified = build_script(hook, route).replace('\n', "\r\n") + "echo appended\n";
            assert!(is_gatepost_shim(modified.as_bytes()), "{hook} {route:?}");
        }
    }
}

#[test]
fn script_that_embeds_a_shim_is_not_a_shim() {
    let script = format!("#!/bin/sh\necho one\necho two\n{}", build_script(Hook::PreCommit, Route::InPlace));
    assert!(!is_gatepost_shim(script.as_bytes()));
}
