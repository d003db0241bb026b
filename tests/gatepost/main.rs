//! Integration tests of the binaries, with real git and real processes.

#![cfg(test)]

mod action_build;
mod ascii_fix;
mod bypass;
mod checkout;
mod checkpoints;
mod claims;
mod clients;
mod collision;
mod commands;
mod commit;
mod containers;
mod corrupt_records;
mod debug_log;
mod discard;
mod distribution;
mod docs;
mod doctor;
mod evidence;
mod exceptions;
mod failure_isolation;
mod fault_injection;
mod gate_limits;
mod git_line_state;
mod git_plumbing;
mod golden;
mod holds;
mod hook_config;
mod hook_managers;
mod hygiene;
mod injection;
mod install;
mod landing;
mod leak_inputs;
mod leaks;
mod lfs;
mod limits;
mod local_entries;
mod locks;
mod notifications;
mod output;
mod ownership;
mod panics;
mod portable_process;
mod process;
mod push;
mod push_remotes;
mod real_client;
mod replies;
mod reports;
mod robustness;
mod rollout;
mod rules;
mod sandboxes;
mod scan_commands;
mod scopes;
mod screens;
mod secret;
mod sequences;
mod shell_commands;
mod soak;
mod sparse_checkout;
mod stash_and_stage;
mod status;
mod system;
mod tasks;
mod third_party_tools;
mod undo;
mod unwritable_disk;
mod user_directories;
mod workflows;
mod worktrees;

use gatepost_fixtures::{Checkout, TestEnvironment};

/// A line that is refused for every actor. The literal is split so that this file does not match.
const MARKER: &str = concat!("// DO NOT ", "COMMIT\n");
const TEMPORARY: &str = "placeholder/temporary";
const UNTRACKED_MARKER: &str = concat!("// TO", "DO: later\n");

const SETTINGS: &str = ".claude/settings.local.json";
const OTHERS_WORK: &str = "discard/others-work";
const LEAK: &str = "leak/github-token";

/// Returns text that the rule `leak/KIND` refuses.
fn generate_credential(kind_id: &str, seed: u64) -> String {
    gatepost_scan::leak::kinds().iter().find(|kind| kind.id() == kind_id).unwrap().generate_violation(seed)
}

/// Returns a line that contains a valid GitHub token, and the token.
fn generate_token(seed: u64) -> (String, String) {
    let line = generate_credential("github-token", seed);
    let token = line
        .split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
        .find(|word| word.len() == 40)
        .unwrap();
    (format!("key = {token}\n"), token.to_owned())
}

fn encode_utf16le(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Returns the `gatepost allow-once` command in `refusal`.
#[track_caller]
fn find_allow_once_command(refusal: &str) -> &str {
    refusal[refusal.find("gatepost allow-once").expect(refusal)..].lines().next().unwrap()
}

fn create_environment() -> TestEnvironment {
    TestEnvironment::new(env!("CARGO_BIN_EXE_gatepost"))
}

/// Creates a clone with `a.txt` and `b.txt`, thirty lines each.
fn create_repo() -> Checkout {
    create_environment().create_clone("repo", "")
}

fn create_installed_repo() -> Checkout {
    create_repo().with_gatepost_installed()
}

/// Creates a clone with gatepost installed and `policy` both on disk and on trunk.
fn create_repo_with_policy(policy: &str) -> Checkout {
    let repo = create_repo();
    repo.write("gatepost.json", policy).commit_without_hooks();
    repo.with_gatepost_installed()
}

/// Whether the clone's store has a copy of a file with exactly this content.
fn has_stored_copy(repo: &Checkout, content: &str) -> bool {
    let id = repo.sh("git hash-object --stdin").input(content.to_owned()).assert_success().stdout;
    repo.path(".git/gatepost/checkpoints/objects").join(id.trim()).exists()
}
