//! The read and search tools of each client, and the output of their calls.

use gatepost_fixtures::Client;

use super::*;
use crate::generate_token;

fn create_repo_with_env_file(options: &str) -> (Checkout, String) {
    let ((repo, _), (line, token)) = (create_repo_with_clients(options), generate_token(1));
    repo.write(".env", format!("PORT=80\n{line}"));
    (repo, token)
}

#[test]
fn every_clients_reading_tools_are_refused_only_if_they_return_the_credential() {
    let (repo, _) = create_repo_with_env_file(EVERY_CLIENT);
    let grep = |pattern| json!({ "pattern": pattern, "path": ".env", "output_mode": "content" });
    for (settings_file, tool, refused, allowed) in [
        (CODEX, "Bash", json!({ "command": "cat .env" }), json!({ "command": "head -1 .env" })),
        (GEMINI, "read_file", json!({ "file_path": ".env" }), json!({ "file_path": ".env", "end_line": 1 })),
        (GEMINI, "read_many_files", json!({ "include": ["**/.env"] }), json!({ "include": ["*.txt"] })),
        (GEMINI, "grep_search", json!({ "pattern": "KEY" }), json!({ "pattern": "PORT" })),
        (COPILOT, "Read", json!({ "path": ".env" }), json!({ "path": ".env", "view_range": [1, 1] })),
        (COPILOT, "Grep", grep("key"), grep("PORT")),
        (CURSOR, "Read", json!({ "file_path": ".env" }), json!({ "file_path": "a.txt" })),
        (CURSOR, "Grep", json!({ "pattern": "key" }), json!({ "pattern": "key", "output_mode": "count" })),
    ] {
        let mut session = create_session(&repo, settings_file).with_settings_file(settings_file);
        let event = match settings_file {
            GEMINI => "BeforeTool",
            CURSOR => "preToolUse",
            _ => "PreToolUse",
        };
        let mut is_refused =
            |input| json!(session.send_event(event, build_call(tool, input))).to_string().contains("secret/read");
        assert!(is_refused(refused) && !is_refused(allowed), "{settings_file} {tool}");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn real_clients_do_not_send_the_credential_of_an_env_file_to_the_model() {
    let (repo, token) = create_repo_with_env_file(EVERY_CLIENT);
    // Gemini CLI itself refuses to read a file named `.env`.
    repo.sh("cp .env prod.env").assert_success();
    let path = repo.path("prod.env");
    let step = Client::build_call_step;
    for (client, steps) in [
        ("codex", vec![step("exec_command", json!({ "cmd": "cat .env" }))]),
        (
            "gemini",
            vec![step("read_file", json!({ "file_path": path })), step("grep_search", json!({ "pattern": "key =" }))],
        ),
        (
            "copilot",
            vec![
                step("view", json!({ "path": path })),
                step("grep", json!({ "pattern": "key =", "paths": path, "output_mode": "content" })),
            ],
        ),
    ] {
        let transcript = Client::start_as(client, &repo, client, &steps).finish();
        (0..steps.len()).for_each(|index| _ = transcript.assert_result_contains(index, "secret/read"));
        assert!(!transcript.contains_text(&token), "{client}");
    }
}
