//! OpenCode, through a plugin.

use std::path::PathBuf;

use gatepost_core::{Result, env};
use gatepost_shell::read::LineSearch;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::{Adapter, DisablingSetting, Layout, Profile, SettingsCoverage};
use crate::call::{Call, Dialect, Edit, Text, patch, reads};
use crate::event::Event;
use crate::payload::Payload;
use crate::simulator::{Simulator, build_sample_call};

const PROFILE: Profile = Profile {
    title: "OpenCode",
    tested_with: Some("1.19.6"),
    setup_instruction: None,
    programs: &["opencode"],
    // The plugin sets the second.
    command_variables: &["OPENCODE", "OPENCODE_SESSION_ID"],
    session_id_variable: Some("OPENCODE_SESSION_ID"),
    start_directory_variable: None,
    user_file: "plugins/gatepost.js",
    project_file: ".opencode/plugins/gatepost.js",
    is_project_file_local: true,
    team_file: Some(".opencode/plugins/gatepost-team.js"),
    other_user_files: &[],
    other_project_files: &[],
    managed_file: None,
    object_keys: &[],
    coverage: SettingsCoverage::Worktree,
    layout: Layout::Flat,
    events: &[
        (Event::PreToolUse, "PreToolUse"),
        (Event::PostToolUse, "PostToolUse"),
        (Event::PostToolUseFailure, "PostToolUseFailure"),
        (Event::SessionStart, "SessionStart"),
        (Event::SessionEnd, "SessionEnd"),
        (Event::UserPromptSubmit, "UserPromptSubmit"),
        (Event::Stop, "Stop"),
        (Event::SubagentStart, "SubagentStart"),
        (Event::SubagentStop, "SubagentStop"),
    ],
    context_events: &[
        Event::PreToolUse,
        Event::PostToolUse,
        Event::PostToolUseFailure,
        Event::SessionStart,
        Event::UserPromptSubmit,
        Event::SubagentStart,
    ],
    // A plugin can only fail a call.
    can_ask: false,
    checked_tools: &["bash", "edit", "write", "apply_patch", "task"],
    reading_tools: &["read", "grep"],
    read_only_tools: &[
        "glob",
        "lsp",
        "skill",
        "question",
        "todowrite",
        "webfetch",
        "websearch",
        "invalid",
        "list_mcp_resources",
        "list_mcp_resource_templates",
        "read_mcp_resource",
    ],
    worktree_tools: &[],
    serializes_writing_calls: false,
};

pub(super) struct OpenCode;

#[derive(Deserialize)]
struct PayloadFields {
    /// The shell that the user has chosen.
    shell: Option<String>,
}

#[derive(Deserialize)]
struct ShellInput {
    workdir: Option<PathBuf>,
}

#[derive(Deserialize)]
struct PatchInput {
    #[serde(rename = "patchText")]
    patch_text: Text,
}

impl Adapter for OpenCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn plugin_source(&self) -> Option<&'static str> {
        Some(include_str!("plugin.js"))
    }

    fn get_settings_directory(&self) -> Option<PathBuf> {
        Some(env::get_path("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")))?.join("opencode"))
    }

    /// Only its command line and its environment can disable plugins.
    fn find_disabling_settings(&self, _bytes: &[u8]) -> Vec<DisablingSetting> {
        Vec::new()
    }

    fn decode_call(&self, payload: &Payload) -> Result<Call> {
        match payload.tool_name.as_str() {
            "bash" => {
                let (PayloadFields { shell }, ShellInput { workdir }) =
                    (payload.parse_fields()?, payload.parse_input()?);
                Call::from_shell_command(payload, select_dialect(&shell.unwrap_or_default()), workdir, false)
            }
            "edit" => Call::from_edit(payload, || payload.parse_input().map(Edit::from_replacement)),
            "write" => Call::from_edit(payload, || payload.parse_input().map(Edit::Overwrite)),
            "apply_patch" => patch::decode_call(payload, &payload.parse_input::<PatchInput>()?.patch_text),
            "read" => reads::decode_read(payload),
            "grep" => {
                let input: Value = payload.parse_input()?;
                let search = LineSearch { patterns: reads::list_strings(&input["pattern"]), ..LineSearch::default() };
                reads::build_ripgrep_call(payload, &input["path"], &input["include"], search)
            }
            "task" => Ok(Call::Dispatch),
            _ => Ok(Call::Opaque),
        }
    }
}

impl Simulator for OpenCode {
    fn build_sample_edit(&self, file: &str, old: &str, new: &str) -> Value {
        build_sample_call("edit", json!({ "file_path": file, "old_string": old, "new_string": new }))
    }

    fn build_sample_command(&self, command: &str) -> Value {
        build_sample_call("bash", json!({ "command": command }))
    }
}

/// `shell` is the name or the path of a program, or empty for the platform's default.
fn select_dialect(shell: &str) -> Dialect {
    match shell.to_ascii_lowercase().trim_end_matches(".exe").rsplit(['/', '\\']).next() {
        Some("pwsh" | "powershell") => Dialect::PowerShell,
        Some("" | "cmd") | None => Dialect::NATIVE,
        Some(_) => Dialect::Bash,
    }
}
