//! Qwen Code. It has Claude Code's events and replies, and tools of its own.

use std::path::PathBuf;

use gatepost_core::{Result, env};
use gatepost_shell::read::LineSearch;
use serde::Deserialize;
use serde_json::{Value, json};

use super::claude::ClaudeCode;
use crate::adapter::{Adapter, DisablingSetting, Layout, Profile, SettingsCoverage, TIMEOUT_SECONDS};
use crate::call::{Call, Dialect, Edit, reads};
use crate::event::Event;
use crate::payload::Payload;
use crate::reply::Reply;
use crate::settings::{self, Settings};
use crate::simulator::{Simulator, build_sample_call};

const HOOK_NAME: &str = "gatepost";

const PROFILE: Profile = Profile {
    title: "Qwen Code",
    tested_with: Some("0.35.1"),
    setup_instruction: Some(
        "start it and approve the hooks; it reads a worktree's hooks only when started at its root",
    ),
    programs: &["qwen"],
    command_variables: &["QWEN_CODE", "QWEN_CODE_SESSION_ID"],
    session_id_variable: Some("QWEN_CODE_SESSION_ID"),
    start_directory_variable: None,
    user_file: "settings.json",
    project_file: ".qwen/settings.json",
    is_project_file_local: false,
    team_file: Some(".qwen/settings.json"),
    other_user_files: &[],
    other_project_files: &[],
    managed_file: Some(if cfg!(target_os = "macos") {
        "/Library/Application Support/QwenCode/settings.json"
    } else if cfg!(windows) {
        r"C:\ProgramData\qwen-code\settings.json"
    } else {
        "/etc/qwen-code/settings.json"
    }),
    object_keys: &["hooks"],
    coverage: SettingsCoverage::Worktree,
    layout: Layout::Grouped,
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
    can_ask: true,
    checked_tools: &["run_shell_command", "monitor", "edit", "write_file", "notebook_edit", "agent"],
    reading_tools: &["read_file", "grep_search"],
    read_only_tools: &[
        "glob",
        "list_directory",
        "lsp",
        "zoom_image",
        "web_fetch",
        "web_search",
        "tool_search",
        "read_mcp_resource",
        "ask_user_question",
        "enter_plan_mode",
        "exit_plan_mode",
        "todo_write",
        "task_create",
        "task_update",
        "task_list",
        "task_stop",
        "cron_list",
        "list_agents",
        "send_message",
        "get_context_remaining",
    ],
    worktree_tools: &[],
    serializes_writing_calls: false,
};

pub(super) struct Qwen;

#[derive(Deserialize)]
struct ShellInput {
    directory: Option<PathBuf>,
}

#[derive(Deserialize)]
struct AgentInput {
    isolation: Option<String>,
    working_dir: Option<String>,
}

impl Adapter for Qwen {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn get_settings_directory(&self) -> Option<PathBuf> {
        env::get_path("QWEN_HOME").or_else(|| Some(env::home_dir()?.join(".qwen")))
    }

    /// Omits `$version`, which the client adds to any file that it loads, so that it does not count as the user's.
    fn parse_settings(&self, bytes: &[u8]) -> Result<Settings> {
        let mut settings = settings::parse_json_with_comments(bytes)?;
        settings.retain(|key, _| key != "$version");
        Ok(settings)
    }

    /// `hooks.disabled` lists names, and keys of the form `v1:EVENT:MATCHER:HASH`.
    fn find_disabling_settings(&self, bytes: &[u8]) -> Vec<DisablingSetting> {
        let settings = Value::from(self.parse_settings(bytes).unwrap_or_default());
        let key_prefix = format!("v1:PreToolUse:{}:", self.build_pre_tool_matcher());
        let disabled = reads::list_strings(&settings["hooks"]["disabled"]);
        let is_listed = disabled.iter().any(|entry| entry == HOOK_NAME || entry.starts_with(&key_prefix));
        let candidates = [
            (settings["disableAllHooks"] == true, "disableAllHooks is true"),
            (is_listed, "hooks.disabled names gatepost"),
        ];
        candidates.into_iter().filter(|it| it.0).map(|it| DisablingSetting::for_all_files(it.1)).collect()
    }

    fn build_hook(&self, _event_name: &str, command: String, block_on_failure: bool) -> Value {
        let mut hook = json!({ "name": HOOK_NAME, "type": "command", "command": command, "timeout": TIMEOUT_SECONDS });
        if block_on_failure {
            hook["onFailure"] = json!("block");
        }
        // Its default there is cmd.exe.
        if cfg!(windows) {
            hook["shell"] = json!("powershell");
        }
        hook
    }

    fn decode_call(&self, payload: &Payload) -> Result<Call> {
        match payload.tool_name.as_str() {
            "run_shell_command" | "monitor" => {
                let ShellInput { directory } = payload.parse_input()?;
                let is_background = payload.tool_name == "monitor" || payload.has_input_value("is_background", true);
                // On Windows it runs commands in Git Bash if it was started from there.
                let dialect = if env::get_var("MSYSTEM").is_some() { Dialect::Bash } else { Dialect::NATIVE };
                Call::from_shell_command(payload, dialect, directory, is_background)
            }
            "edit" => Call::from_edit(payload, || payload.parse_input().map(Edit::from_replacement)),
            "write_file" => Call::from_edit(payload, || payload.parse_input().map(Edit::Overwrite)),
            "notebook_edit" => Call::from_edit(payload, || payload.parse_input().map(Edit::Cell)),
            "read_file" => {
                let input: Value = payload.parse_input()?;
                let first_line = reads::find_count(&input, &["offset"]).unwrap_or(0).saturating_add(1);
                reads::build_read_call(payload, first_line, reads::find_count(&input, &["limit"]))
            }
            "grep_search" => {
                let input: Value = payload.parse_input()?;
                let patterns = reads::list_strings(&input["pattern"]);
                let search = LineSearch { patterns, ignores_case: true, ..LineSearch::default() };
                reads::build_ripgrep_call(payload, &input["path"], &input["glob"], search)
            }
            "agent" => Ok(match payload.parse_input()? {
                AgentInput { isolation: None, working_dir: None } => Call::Dispatch,
                _ => Call::Ignored,
            }),
            _ => Ok(Call::Opaque),
        }
    }

    fn format_reply(&self, event_name: &str, reply: Reply) -> Value {
        ClaudeCode.format_reply(event_name, reply)
    }
}

impl Simulator for Qwen {
    fn build_sample_edit(&self, file: &str, old: &str, new: &str) -> Value {
        build_sample_call("edit", json!({ "file_path": file, "old_string": old, "new_string": new }))
    }

    fn build_sample_command(&self, command: &str) -> Value {
        build_sample_call("run_shell_command", json!({ "command": command }))
    }

    fn parse_reply<'a>(&self, event_name: &str, output: &'a Value) -> Reply<'a> {
        ClaudeCode.parse_reply(event_name, output)
    }
}
