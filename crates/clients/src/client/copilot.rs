//! GitHub Copilot CLI. With Claude Code's event names, it sends payloads similar to that client's.

use std::path::PathBuf;

use gatepost_core::{Result, env};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::claude::{self, ClaudeCode};
use crate::adapter::{Adapter, DisablingSetting, Layout, Profile, SettingsCoverage, TIMEOUT_SECONDS};
use crate::call::{Call, Dialect, Edit, Text, patch, reads};
use crate::event::Event;
use crate::payload::Payload;
use crate::reply::{Reply, build_object};
use crate::simulator::{Simulator, build_sample_call};

const PROFILE: Profile = Profile {
    title: "Copilot CLI",
    tested_with: Some("1.0.102"),
    setup_instruction: Some("start it and trust the directory"),
    programs: &["copilot"],
    command_variables: &["COPILOT_CLI"],
    session_id_variable: None,
    start_directory_variable: None,
    user_file: "hooks/gatepost.json",
    project_file: ".github/hooks/gatepost.json",
    is_project_file_local: false,
    team_file: None,
    other_user_files: &["settings.json"],
    other_project_files: &[".github/copilot/settings.json", ".github/copilot/settings.local.json"],
    managed_file: None,
    object_keys: &["hooks"],
    coverage: SettingsCoverage::Worktree,
    layout: Layout::Flat,
    // Its failure event is for a tool that did not run, so it must not count as the user's approval.
    events: &[
        (Event::PreToolUse, "PreToolUse"),
        (Event::PostToolUse, "PostToolUse"),
        (Event::SessionStart, "SessionStart"),
        (Event::SessionEnd, "SessionEnd"),
        (Event::UserPromptSubmit, "UserPromptSubmit"),
        (Event::Stop, "Stop"),
    ],
    context_events: &[Event::PreToolUse, Event::PostToolUse, Event::SessionStart, Event::UserPromptSubmit],
    can_ask: true,
    checked_tools: &["Bash", "Edit", "Write"],
    reading_tools: &["Read", "Grep"],
    read_only_tools: &[
        "Glob",
        "WebFetch",
        "WebSearch",
        "AskUserQuestion",
        "TodoWrite",
        "report_intent",
        "read_bash",
        "list_bash",
        "read_agent",
        "list_agents",
        "fetch_copilot_cli_documentation",
    ],
    worktree_tools: &[],
    serializes_writing_calls: false,
};

pub(super) struct Copilot;

#[derive(Deserialize)]
struct PayloadFields {
    /// Claude Code does not send it.
    timestamp: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct EditToolInput {
    /// Set by `apply_patch`.
    #[serde(alias = "patch")]
    input: Option<Text>,
    /// Set by `str_replace_editor`.
    command: Option<String>,
}

impl Adapter for Copilot {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn get_settings_directory(&self) -> Option<PathBuf> {
        env::get_path("COPILOT_HOME").or_else(|| Some(env::home_dir()?.join(".copilot")))
    }

    fn find_disabling_settings(&self, bytes: &[u8]) -> Vec<DisablingSetting> {
        ClaudeCode.find_disabling_settings(bytes)
    }

    fn build_hook(&self, _event_name: &str, command: String, _block_on_failure: bool) -> Value {
        let mut hook = json!({ "type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS });
        if cfg!(windows) {
            hook["powershell"] = command.into();
        }
        hook
    }

    /// The variable alone is not enough, since one client may run under another.
    fn is_sender(&self, payload: &Payload) -> bool {
        env::get_var("COPILOT_PROJECT_DIR").is_some()
            && payload.parse_fields().is_ok_and(|PayloadFields { timestamp }| timestamp.is_some())
    }

    fn normalize_payload(&self, payload: &mut Payload) -> Result<()> {
        ClaudeCode.normalize_payload(payload)
    }

    fn decode_call(&self, payload: &Payload) -> Result<Call> {
        match payload.tool_name.as_str() {
            "Bash" => {
                let is_background = payload.has_input_value("mode", "async") || payload.has_input_value("detach", true);
                Call::from_shell_command(payload, Dialect::NATIVE, None, is_background)
            }
            "Read" => reads::decode_read(payload),
            "Grep" => reads::decode_grep(payload, "files_with_matches"),
            "Edit" | "Write" => decode_edit_call(payload),
            _ => Ok(Call::Opaque),
        }
    }

    fn format_reply(&self, _event_name: &str, reply: Reply) -> Value {
        build_object([
            ("permissionDecision", reply.decision_value()),
            ("permissionDecisionReason", reply.reason_value()),
            ("additionalContext", reply.context.map(Value::from)),
        ])
    }
}

impl Simulator for Copilot {
    fn build_sample_edit(&self, file: &str, old: &str, new: &str) -> Value {
        build_sample_call("Edit", json!({ "path": file, "old_str": old, "new_str": new }))
    }

    fn build_sample_command(&self, command: &str) -> Value {
        ClaudeCode.build_sample_command(command)
    }

    fn parse_reply<'a>(&self, _event_name: &str, output: &'a Value) -> Reply<'a> {
        claude::parse_reply_fields(output)
    }
}

/// Several tools share one name in the payload, so they are distinguished by their input.
fn decode_edit_call(payload: &Payload) -> Result<Call> {
    if let Some(text) = payload.input_text().filter(|text| !text.starts_with('{')) {
        return patch::decode_call(payload, text.as_bytes());
    }
    match payload.parse_input()? {
        EditToolInput { input: Some(text), .. } => patch::decode_call(payload, &text),
        EditToolInput { command: Some(command), .. } if command == "view" => reads::decode_read(payload),
        _ => Call::from_edit(payload, || Edit::infer_from_input(payload)),
    }
}
