//! These need the clients from npm, python3 and the right to make a network namespace. `.ci/run` runs them.

use gatepost_fixtures::Client;
use serde_json::json;

/// `tool` is the client's shell tool, and `parameter` the name of its command line.
fn check_undo_of_python_script(client: &str, tool: &str, parameter: &str) {
    let repo = crate::create_repo();
    repo.write(".gitignore", ".env\n").write("clean.py", "import os\nos.remove('.env')\nos.remove('a.txt')\n");
    repo.commit_without_hooks();
    repo.sh(&format!("gatepost install --skip-attacks --agent {client}")).assert_exit_code(2);
    repo.write(".env", "DATABASE=local\n").replace("a.txt", "line 5.", "uncommitted");
    let files = repo.snapshot_files(&[".git/"]);

    let steps = [Client::build_call_step(tool, json!({ parameter: "python3 clean.py" }))];
    let transcript = Client::start_as(client, &repo, "agent", &steps).finish();
    assert!(!repo.path(".env").exists() && !repo.path("a.txt").exists(), "{transcript:#?}");
    let row = repo.sh("gatepost timeline --json").assert_success().parse_json()[0].take();
    assert_eq!((&row["origin"], &row["command"]), (&json!("call"), &json!("python3 clean.py")), "{row}");
    repo.sh("gatepost undo").assert_success();
    repo.assert_unchanged(&files, &[".git/"]);
}

#[test]
#[ignore = "needs the real client"]
fn undo_restores_files_that_python_script_deleted_in_claude_code() {
    check_undo_of_python_script("claude", "Bash", "command");
}

#[test]
#[ignore = "needs the real client"]
fn undo_restores_files_that_python_script_deleted_in_codex() {
    check_undo_of_python_script("codex", "exec_command", "cmd");
}
