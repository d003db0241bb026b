//! Undo keeps what a call made of content that has no copy.

use gatepost_fixtures::Agent;

use super::create_repo_with_work;

const CREATE_LARGE_DIRECTORY: &str = "mkdir -p large/part && cd large && seq 2100 | xargs touch && echo only > part/1";

#[test]
fn destination_is_kept_if_the_source_has_no_copy() {
    for (setup, command, destination) in [
        ("truncate -s 33M dump.sql", "gzip -1 dump.sql", "dump.sql.gz"),
        ("echo only > ../outside.txt", "mv ../outside.txt inside.txt", "inside.txt"),
        ("mkdir node_modules && echo only > node_modules/1", "mv node_modules modules", "modules/1"),
        (CREATE_LARGE_DIRECTORY, "mv large/part kept", "kept/1"),
    ] {
        let repo = create_repo_with_work();
        repo.sh(setup).assert_success();
        Agent::start(&repo, "one").run_command(command);
        repo.sh("gatepost undo").assert_exit_code(1).assert_contains(&format!("kept {destination}"));
        assert!(repo.path(destination).exists(), "{command}");
        repo.sh(&format!("gatepost undo 1 -- {destination}")).assert_success();
        assert!(!repo.path(destination).exists(), "{command}");
    }
}

#[test]
fn move_from_another_worktree_is_restored_there() {
    let repo = create_repo_with_work();
    let linked = repo.add_worktree("linked");
    linked.write("only.txt", "only\n");
    Agent::start(&repo, "one").run_command("mv ../linked/only.txt moved.txt");
    repo.sh("gatepost undo").run().assert_contains("restored only.txt");
    assert_eq!(linked.read("only.txt"), "only\n");
}

#[test]
fn removal_inside_a_large_directory_is_not_reported_as_restored() {
    let repo = create_repo_with_work();
    repo.sh(CREATE_LARGE_DIRECTORY).assert_success();
    Agent::start(&repo, "one").run_command("rm -r large/part").assert_asked("discard/unsaved");
    repo.sh("gatepost undo").assert_exit_code(1).assert_contains("large/part cannot be restored");
}
