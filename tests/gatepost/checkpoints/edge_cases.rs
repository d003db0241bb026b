//! Recovery in unusual repositories and after unusual sequences of calls.

use gatepost_fixtures::{Agent, Checkout};

use super::generator::{RepoState, create_populated_repo, read_timeline, run_opaque_call};

const DESTRUCTIVE_COMMAND: &str =
    "git reset -q --hard; git clean -qfdx -e .claude; git stash clear; git branch -qD side";

/// Runs `command` in a call, then checks that `gatepost undo` restores the state.
#[track_caller]
fn check_undo(repo: &Checkout, command: &str) {
    let (agent, state) = (Agent::start(repo, "agent"), RepoState::read(repo));
    run_opaque_call(&agent, command);
    assert!(RepoState::read(repo) != state);
    state.assert_restored(repo, &repo.sh("gatepost undo").assert_success().to_string());
}

#[test]
fn undo_restores_files_and_refs_in_reftable_repository() {
    if crate::create_environment().get_git_version() >= (2, 45) {
        check_undo(&create_populated_repo("--ref-format=reftable"), DESTRUCTIVE_COMMAND);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn undo_restores_names_that_are_not_utf8() {
    let repo = create_populated_repo("");
    let script = r#"n=$(printf 'x\377\n') && mkdir "$n" && echo 1 > "$n/$n" && git add "$n" && echo 2 > "data/$n""#;
    repo.sh(script).assert_success();
    check_undo(&repo, DESTRUCTIVE_COMMAND);
}

#[test]
fn undo_works_in_copy_of_clone_and_in_moved_clone() {
    let repo = create_populated_repo("");
    let state = RepoState::read(&repo);
    run_opaque_call(&Agent::start(&repo, "agent"), DESTRUCTIVE_COMMAND);
    repo.sh("cd .. && cp -a repo copy && mv repo moved").assert_success();
    for clone in ["copy", "moved"].map(|name| repo.environment.create_directory(name)) {
        state.assert_restored(&clone, &clone.sh("gatepost undo").assert_success().to_string());
    }
}

#[test]
fn staged_content_branch_and_stash_deleted_outside_calls_are_recoverable() {
    let repo = create_populated_repo("");
    let state = RepoState::read(&repo);
    run_opaque_call(&Agent::start(&repo, "agent"), "true");
    repo.sh("git reset -q && git stash clear && git branch -qD side").assert_success();
    let [row] = &read_timeline(&repo, "--all")[..] else { panic!("expected one row") };
    state.assert_restored(&repo, &repo.sh(&format!("gatepost undo {}", row["id"])).assert_success().to_string());
}

#[test]
fn version_deleted_outside_calls_is_recoverable_after_edit_tool_recreates_file() {
    let repo = create_populated_repo("");
    let agent = Agent::start(&repo, "agent");
    run_opaque_call(&agent, "true");
    repo.sh("rm notes.md").assert_success();
    agent.write_file("notes.md", "new\n");
    for row in read_timeline(&repo, "--all") {
        repo.sh(&format!("gatepost undo {}", row["id"])).assert_success();
    }
    assert_eq!(repo.read("notes.md"), "notes\n");
}

#[test]
fn undo_of_predicted_removal_of_large_directory_reports_that_it_has_no_copy() {
    let repo = create_populated_repo("");
    repo.sh("mkdir samples && cd samples && seq 2100 | xargs touch").assert_success();
    Agent::start(&repo, "agent").run_command("rm -r samples");
    repo.sh("gatepost undo").assert_exit_code(1).assert_contains("samples cannot be restored");
}

#[test]
fn destroyed_work_is_kept_when_current_files_alone_exceed_size_limit() {
    const MAX_BYTES: usize = 1 << 20;
    let repo = crate::create_repo_with_policy(&format!(r#"{{"checkpoints": {{"maxBytes": {MAX_BYTES}}}}}"#));
    let (agent, mut random_bytes) = (Agent::start(&repo, "agent"), vec![0; MAX_BYTES * 2]);
    fastrand::fill(&mut random_bytes);
    run_opaque_call(&agent, "true");
    repo.write("notes.md", "notes\n");
    run_opaque_call(&agent, "rm notes.md");
    repo.write("large.bin", random_bytes);
    run_opaque_call(&agent, "true");
    agent.send_stop();
    repo.sh("gatepost undo").assert_success();
    assert_eq!(repo.read("notes.md"), "notes\n");
}

#[test]
fn undo_recreates_worktree_that_was_removed_together_with_its_branch() {
    let repo = crate::create_installed_repo();
    let linked = repo.add_worktree("linked");
    let files = linked.write("notes.md", "notes\n").snapshot_files(&[]);
    Agent::start(&repo, "agent").run_command("git worktree remove --force ../linked && git branch -D linked");
    repo.sh("gatepost undo").assert_success();
    linked.assert_unchanged(&files, &[]);
}

#[test]
fn nested_worktree_that_script_deleted_is_recoverable_from_its_last_checkpoint() {
    let repo = crate::create_installed_repo();
    let nested = repo.add_worktree("repo/nested");
    run_opaque_call(&Agent::start(&nested, "inner"), "echo work | tee notes.md >> a.txt");
    let files = nested.snapshot_files(&[]);
    run_opaque_call(&Agent::start(&repo, "outer"), "rm -r nested");
    let row = read_timeline(&repo, "notes.md").pop().unwrap();
    repo.sh(&format!("gatepost undo {}", row["id"])).assert_success();
    nested.assert_unchanged(&files, &[]);
}

#[test]
fn unwritable_user_store_does_not_block_undo_of_other_files() {
    let repo = create_populated_repo("");
    run_opaque_call(&Agent::start(&repo, "agent"), "rm notes.md");
    repo.sh("rm -r ~/.local/state && touch ~/.local/state && echo new > .env && gatepost undo").assert_success();
    assert_eq!(repo.read("notes.md"), "notes\n");
}

#[test]
fn ignored_files_are_copied_again_once_lost_user_store_is_writable() {
    let repo = create_populated_repo("");
    run_opaque_call(&Agent::start(&repo, "earlier"), "true");
    repo.sh("rm -r ~/.local/state && touch ~/.local/state; gatepost timeline; rm ~/.local/state").assert_success();
    check_undo(&repo, "rm .env");
}

#[test]
fn worktree_that_has_a_snapshot_gets_no_record_of_its_removal() {
    let repo = crate::create_installed_repo();
    run_opaque_call(&Agent::start(&repo.add_worktree("linked"), "agent"), "echo work > notes.md");
    repo.sh("gatepost worktree remove --discard linked").assert_success();
    assert_eq!(read_timeline(&repo, "--all").len(), 1);
}

#[test]
fn command_with_a_predicted_write_has_a_checkpoint_of_the_whole_worktree() {
    let repo = crate::create_installed_repo();
    repo.write("notes.md", "notes\n");
    Agent::start(&repo, "agent").run_command(r#"python3 -c 'import os; os.remove("notes.md")' > output.log"#);
    repo.sh("gatepost undo").assert_success();
    assert_eq!(repo.read("notes.md"), "notes\n");
}

#[test]
fn file_that_a_call_grew_past_the_size_limit_does_not_become_the_sessions() {
    let repo = crate::create_installed_repo();
    repo.write(".git/info/exclude", "*.db\n").write("person.db", "rows\n");
    let agent = Agent::start(&repo, "agent");
    run_opaque_call(&agent, "dd if=/dev/null of=person.db bs=1048576 seek=33");
    agent.evaluate_command("rm person.db").assert_asked("discard/unsaved");
}

#[test]
fn drop_with_an_id_deletes_only_that_call_or_snapshot() {
    let repo = crate::create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    ["touch first", "touch second"].iter().for_each(|script| run_opaque_call(&agent, script));
    repo.add_worktree("linked");
    repo.sh("gatepost worktree remove linked && gatepost undo --drop 1 && gatepost undo --drop 3").assert_success();
    let rows = repo.sh("gatepost undo --list --json").assert_success().parse_json();
    assert_eq!(Vec::from_iter(rows.as_array().unwrap().iter().map(|row| &row["id"])), [2]);
}
