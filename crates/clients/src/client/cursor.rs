//! Cursor, based on its documentation.

use std::path::{Path, PathBuf};

use gatepost_core::{Result, env};
use gatepost_shell::Effect;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::{Adapter, DisablingSetting, Layout, Profile, SettingsCoverage, TIMEOUT_SECONDS};
use crate::call::{Call, Dialect, Edit, FileOperations, parse_target_path, reads};
use crate::event::Event;
use crate::payload::Payload;
use crate::reply::{Reply, build_object};
use crate::simulator::{Simulator, build_sample_call};

const PROFILE: Profile = Profile {
    title: "Cursor",
    tested_with: None,
    setup_instruction: Some("open a worktree's root as a trusted workspace"),
    programs: &["cursor", "cursor-agent"],
    command_variables: &["CURSOR_AGENT"],
    session_id_variable: None,
    start_directory_variable: None,
    user_file: "hooks.json",
    project_file: ".cursor/hooks.json",
    is_project_file_local: false,
    team_file: None,
    other_user_files: &[],
    other_project_files: &[],
    managed_file: None,
    object_keys: &["hooks"],
    coverage: SettingsCoverage::Worktree,
    layout: Layout::Flat,
    events: &[
        (Event::PreToolUse, "preToolUse"),
        (Event::PostToolUse, "postToolUse"),
        (Event::PostToolUseFailure, "postToolUseFailure"),
        (Event::SessionStart, "sessionStart"),
        (Event::SessionEnd, "sessionEnd"),
        (Event::UserPromptSubmit, "beforeSubmitPrompt"),
        (Event::Stop, "stop"),
    ],
    context_events: &[Event::PostToolUse, Event::SessionStart],
    // It accepts an "ask" and does not enforce it.
    can_ask: false,
    checked_tools: &["Shell", "Write", "StrReplace", "Delete"],
    reading_tools: &["Read", "Grep"],
    read_only_tools: &["Glob", "WebFetch", "WebSearch"],
    worktree_tools: &[],
    serializes_writing_calls: false,
};

pub(super) struct Cursor;

#[derive(Deserialize)]
struct PayloadFields {
    conversation_id: Option<String>,
    workspace_roots: Option<Vec<PathBuf>>,
}

#[derive(Deserialize)]
struct StopFields {
    status: String,
}

#[derive(Deserialize)]
struct ShellInput {
    working_directory: Option<PathBuf>,
    cwd: Option<PathBuf>,
}

impl Adapter for Cursor {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn get_settings_directory(&self) -> Option<PathBuf> {
        Some(env::home_dir()?.join(".cursor"))
    }

    fn find_disabling_settings(&self, _bytes: &[u8]) -> Vec<DisablingSetting> {
        Vec::new()
    }

    /// The command also prints `{}` if the gate is missing. On Windows it may run in PowerShell, and is left as it is.
    fn build_hook(&self, _event_name: &str, command: String, block_on_failure: bool) -> Value {
        let command = if cfg!(windows) {
            command
        } else {
            format!("reply=$({command}); printf '%s\\n' \"${{reply:-\"{{}}\"}}\"")
        };
        let mut hook = json!({ "command": command, "timeout": TIMEOUT_SECONDS });
        if block_on_failure {
            hook["failClosed"] = json!(true);
        }
        hook
    }

    fn is_sender(&self, payload: &Payload) -> bool {
        matches!(payload.parse_fields(), Ok(PayloadFields { conversation_id: Some(_), workspace_roots: Some(_) }))
    }

    fn normalize_payload(&self, payload: &mut Payload) -> Result<()> {
        let PayloadFields { conversation_id, workspace_roots } = payload.parse_fields()?;
        if let Some(id) = conversation_id.filter(|id| !id.is_empty()) {
            payload.session_id = id;
        }
        let roots = workspace_roots.unwrap_or_default();
        payload.start_directory = roots.first().cloned();
        // The file tools have no `cwd`.
        payload.cwd = payload.cwd.take().into_iter().chain(roots).find(|directory| directory.is_absolute());
        Ok(())
    }

    fn is_turn_interrupted(&self, payload: &Payload) -> bool {
        payload.parse_fields().is_ok_and(|StopFields { status }| status != "completed")
    }

    fn decode_call(&self, payload: &Payload) -> Result<Call> {
        match payload.tool_name.as_str() {
            "Shell" => {
                let ShellInput { working_directory, cwd } = payload.parse_input()?;
                Call::from_shell_command(payload, Dialect::NATIVE, working_directory.or(cwd), false)
            }
            "Read" => reads::decode_read(payload),
            "Grep" => reads::decode_grep(payload, "content"),
            "Write" | "StrReplace" => Call::from_edit(payload, || Edit::infer_from_input(payload)),
            "Delete" => {
                let path = payload.resolve_path_no_follow(&parse_target_path(payload)?)?;
                let removal = Effect::Remove { path, recursive: true, is_move: false };
                Ok(Call::Files(FileOperations { effects: vec![removal], ..FileOperations::default() }))
            }
            _ => Ok(Call::Opaque),
        }
    }

    fn format_reply(&self, _event_name: &str, reply: Reply) -> Value {
        build_object([
            ("permission", reply.decision_value()),
            ("agent_message", reply.reason_value()),
            ("user_message", reply.reason_value()),
            ("additional_context", reply.context.map(Value::from)),
        ])
    }

    /// It blocks a call on invalid JSON, and empty output may count as that. `"permission": "allow"` may skip a prompt.
    fn requires_reply(&self) -> bool {
        true
    }

    fn format_stop_reply(&self, reply: Reply) -> Value {
        build_object([("followup_message", reply.reason_value())])
    }
}

impl Simulator for Cursor {
    fn build_sample_session(&self, session_id: &str, directory: &Path) -> Value {
        json!({ "conversation_id": session_id, "workspace_roots": [directory.to_string_lossy()] })
    }

    fn build_sample_edit(&self, file: &str, old: &str, new: &str) -> Value {
        build_sample_call("Write", json!({ "file_path": file, "old_string": old, "new_string": new }))
    }

    fn build_sample_command(&self, command: &str) -> Value {
        build_sample_call("Shell", json!({ "command": command }))
    }

    fn parse_reply<'a>(&self, _event_name: &str, output: &'a Value) -> Reply<'a> {
        Reply::from_fields(&output["permission"], &output["agent_message"], &output["additional_context"])
    }
}
