//! Payloads in, calls out.

use std::path::PathBuf;
use std::time::Duration;

use gatepost_clients::call::Edit;
use gatepost_clients::{Call, Client, Dialect, Event, Payload, ShellCommand};
use gatepost_core::paths;
use serde_json::{Value, json};

/// Decoding only resolves paths, so the directory need not exist.
fn get_session_directory() -> PathBuf {
    paths::resolve_path(&std::env::temp_dir().join("gatepost-clients-test"))
}

fn build_payload(client: Client, event: Event, fields: Value) -> String {
    let mut payload = client.simulator().build_sample_session("session", &get_session_directory());
    payload["hook_event_name"] = json!(client.event_name(event));
    payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    payload.to_string()
}

fn read_payload(client: Client, event: Event, fields: Value) -> Payload {
    client.read_payload(build_payload(client, event, fields).as_bytes()).unwrap().1
}

fn decode_call(client: Client, event: Event, tool: &str, input: Value) -> Call {
    client.decode_call(&read_payload(client, event, json!({ "tool_name": tool, "tool_input": input }))).unwrap()
}

fn decode_command(client: Client, event: Event, tool: &str, input: Value) -> ShellCommand {
    let Call::Shell(command) = decode_call(client, event, tool, input) else { panic!("{client} {tool} at {event}") };
    command
}

#[test]
fn sample_edit_of_each_client_replaces_its_line() {
    let file = get_session_directory().join("a.txt");
    for client in Client::list_all() {
        let fields = client.simulator().build_sample_edit(file.to_str().unwrap(), "two", "2");
        let call = client.decode_call(&read_payload(client, Event::PreToolUse, fields)).unwrap();
        let Call::Files(files) = call else { panic!("{client}") };
        assert_eq!(Edit::apply_all(&files.edits[&file], b"one\ntwo\n").unwrap(), b"one\n2\n", "{client}");
    }
}

#[test]
fn shell_command_is_decoded_before_and_after_the_call() {
    let input = json!({ "command": "rm a" });
    for event in [Event::PreToolUse, Event::PostToolUse, Event::PostToolUseFailure] {
        let expected = ShellCommand {
            text: "rm a".to_owned(),
            dialect: Dialect::PowerShell,
            directory: get_session_directory(),
            is_background: false,
        };
        assert_eq!(decode_command(Client::ClaudeCode, event, "PowerShell", input.clone()), expected);
    }
}

#[test]
fn command_directory_is_relative_to_the_session_directory() {
    for (client, tool, key) in
        [(Client::Gemini, "run_shell_command", "dir_path"), (Client::Cursor, "Shell", "working_directory")]
    {
        let command = decode_command(client, Event::PostToolUse, tool, json!({ "command": "make", key: "src" }));
        assert_eq!(command.directory, get_session_directory().join("src"), "{client}");
    }
}

#[test]
fn background_commands_are_marked() {
    for (client, tool, key, value, expected) in [
        (Client::ClaudeCode, "Bash", "run_in_background", json!(true), true),
        (Client::ClaudeCode, "Bash", "run_in_background", json!(false), false),
        (Client::ClaudeCode, "Bash", "run_in_background", json!([]), false),
        (Client::ClaudeCode, "Monitor", "timeout_ms", json!(1), true),
        (Client::Gemini, "run_shell_command", "is_background", json!(true), true),
        (Client::Copilot, "Bash", "mode", json!("async"), true),
        (Client::Copilot, "Bash", "mode", json!("sync"), false),
    ] {
        let command = decode_command(client, Event::PreToolUse, tool, json!({ "command": "make", key: value }));
        assert_eq!(command.is_background, expected, "{client} {tool} {key}={value}");
    }
}

#[test]
fn duration_is_read_only_from_a_non_negative_number() {
    for (value, expected) in [(json!(1500), Some(Duration::from_millis(1500))), (json!(-1), None), (json!("1"), None)] {
        let payload = read_payload(Client::ClaudeCode, Event::PostToolUse, json!({ "duration_ms": value }));
        assert_eq!(payload.duration(), expected, "{value}");
    }
}

#[test]
fn unknown_tools_are_opaque() {
    for client in Client::list_all() {
        for event in [Event::PreToolUse, Event::PostToolUse] {
            assert!(matches!(decode_call(client, event, "mcp__files__write", json!({})), Call::Opaque), "{client}");
        }
    }
}

#[test]
fn tools_that_return_no_content_are_read_only() {
    for (client, tool, input) in [
        (Client::ClaudeCode, "Glob", json!({})),
        (Client::ClaudeCode, "Grep", json!({ "pattern": "KEY" })),
        (Client::Gemini, "grep_search", json!({ "pattern": "KEY", "names_only": true })),
    ] {
        assert!(matches!(decode_call(client, Event::PreToolUse, tool, input), Call::ReadOnly), "{client}");
    }
}

#[test]
fn invalid_input_is_an_error_before_the_call_and_opaque_after_it() {
    let client = Client::ClaudeCode;
    assert!(client.decode_call(&read_payload(client, Event::PreToolUse, json!({ "tool_name": "Bash" }))).is_err());
    assert!(matches!(decode_call(client, Event::PostToolUse, "Bash", json!({})), Call::Opaque));
}

#[test]
fn sender_is_detected_only_in_the_default_clients_hook() {
    let payload = build_payload(Client::Cursor, Event::PreToolUse, json!({ "session_id": "other" }));
    for (registered_for, expected) in
        [(Client::DEFAULT, (Client::Cursor, "session")), (Client::Codex, (Client::Codex, "other"))]
    {
        let (sender, payload) = registered_for.read_payload(payload.as_bytes()).unwrap();
        assert_eq!((sender, payload.session_id.as_str()), expected);
    }
}
