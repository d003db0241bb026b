//! `git sparse-checkout` removes the ignored files of a tracked directory that is outside the cone.

use gatepost_fixtures::{Agent, Checkout};

use crate::{SETTINGS, create_installed_repo};

fn create_repo_with_tracked_files(paths: &[&str]) -> Checkout {
    let repo = create_installed_repo();
    paths.iter().for_each(|path| _ = repo.write(path, "text\n"));
    repo.commit().assert_success();
    repo
}

#[test]
fn cone_that_removes_client_settings_is_denied() {
    let repo = create_repo_with_tracked_files(&[".claude/notes.md", "src/a.txt"]);
    let reply = Agent::start(&repo, "agent").evaluate_command("git sparse-checkout set --cone src");
    reply.assert_denied("bypass/wiring").assert_contains("add `.claude`");
    repo.sh("git sparse-checkout set --cone src").assert_success();
    assert!(!repo.path(SETTINGS).exists());
}

#[test]
fn cone_that_includes_client_settings_is_allowed() {
    let repo = create_repo_with_tracked_files(&[".claude/notes.md", "src/a.txt"]);
    Agent::start(&repo, "agent").run_command("git sparse-checkout set --cone src .claude").assert_allowed();
    assert!(repo.path(SETTINGS).exists());
}

#[test]
fn cone_is_allowed_if_settings_directory_is_untracked() {
    let repo = create_repo_with_tracked_files(&["src/a.txt"]);
    Agent::start(&repo, "agent").run_command("git sparse-checkout set --cone src").assert_allowed();
    assert!(repo.path(SETTINGS).exists());
}
