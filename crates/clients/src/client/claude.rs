//! Claude Code. Other clients have adopted its formats.

use std::path::PathBuf;

use gatepost_coord::process::Process;
use gatepost_coord::registry::RegistryEntry;
use gatepost_core::{Result, env};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::{
    Adapter, DisablingSetting, Layout, Profile, SETUP_TIMEOUT_SECONDS, SettingsCoverage, TIMEOUT_SECONDS,
};
use crate::call::{Call, Dialect, Edit, reads};
use crate::event::Event;
use crate::payload::Payload;
use crate::reply::{Decision, Reply, build_object};
use crate::sandbox::Sandbox;
use crate::settings;
use crate::simulator::{Simulator, build_sample_call};

const PID_VARIABLE: &str = "CLAUDE_PID";
const SESSION_ID_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";
const START_DIRECTORY_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

const PROFILE: Profile = Profile {
    title: "Claude Code",
    tested_with: Some("2.1.361"),
    setup_instruction: None,
    programs: &["claude"],
    command_variables: &["CLAUDECODE", SESSION_ID_VARIABLE, PID_VARIABLE],
    session_id_variable: Some(SESSION_ID_VARIABLE),
    start_directory_variable: Some(START_DIRECTORY_VARIABLE),
    user_file: "settings.json",
    project_file: ".claude/settings.local.json",
    is_project_file_local: true,
    team_file: Some(".claude/settings.json"),
    other_user_files: &[],
    other_project_files: &[".claude/settings.json"],
    managed_file: Some(if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode/managed-settings.json"
    } else if cfg!(windows) {
        r"C:\Program Files\ClaudeCode\managed-settings.json"
    } else {
        "/etc/claude-code/managed-settings.json"
    }),
    object_keys: &["permissions", "env", "hooks"],
    coverage: SettingsCoverage::Clone,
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
        (Event::ConfigChange, "ConfigChange"),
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
    checked_tools: &[
        "Edit",
        "Write",
        "NotebookEdit",
        "MultiEdit",
        "Bash",
        "Monitor",
        "PowerShell",
        "ExitWorktree",
        "Agent",
    ],
    reading_tools: &["Read", "Grep"],
    // `Skill` is absent because it runs a skill's inline commands without an event for them.
    read_only_tools: &[
        "Glob",
        "LSP",
        "WebFetch",
        "WebSearch",
        "ToolSearch",
        "AskUserQuestion",
        "EnterPlanMode",
        "ExitPlanMode",
        "EnterWorktree",
        "TodoWrite",
        "TaskCreate",
        "TaskGet",
        "TaskList",
        "TaskUpdate",
        "TaskOutput",
        "TaskStop",
        "CronList",
        "ListAgents",
        "SendMessage",
        "ScheduleWakeup",
        "ReportFindings",
    ],
    worktree_tools: &["EnterWorktree", "ExitWorktree"],
    serializes_writing_calls: true,
};

pub(super) struct ClaudeCode;

#[derive(Deserialize)]
struct ExitWorktreeInput {
    action: Option<String>,
    discard_changes: Option<bool>,
}

#[derive(Deserialize)]
struct AgentInput {
    isolation: Option<String>,
}

impl Adapter for ClaudeCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn sandbox(&self) -> Option<&'static Sandbox> {
        Some(&Sandbox {
            name: "Claude Code's sandbox",
            variable: "SANDBOX_RUNTIME",
            directory_setting: "`sandbox.filesystem.allowWrite` in ~/.claude/settings.json",
            worktree_setting: Some("\"gatepost worktree *\" to `sandbox.excludedCommands` in ~/.claude/settings.json"),
        })
    }

    fn get_settings_directory(&self) -> Option<PathBuf> {
        env::claude_config_dir()
    }

    fn is_valid_hook(&self, hook: &Value) -> bool {
        let required_key = match hook["type"].as_str() {
            Some("command") => "command",
            Some("prompt" | "agent") => "prompt",
            Some("http") => "url",
            Some("mcp_tool") => "tool",
            _ => return false,
        };
        hook[required_key].is_string() && hook.get("timeout").is_none_or(|seconds| seconds.as_f64() > Some(0.0))
    }

    fn find_disabling_settings(&self, bytes: &[u8]) -> Vec<DisablingSetting> {
        Vec::from_iter(find_true_setting(bytes, "disableAllHooks"))
    }

    fn find_managed_disabling_setting(&self, bytes: &[u8]) -> Option<DisablingSetting> {
        find_true_setting(bytes, "allowManagedHooksOnly")
    }

    fn build_hook(&self, event_name: &str, command: String, block_on_failure: bool) -> Value {
        let may_enter_worktree = matches!(event_name, "SessionStart" | "SubagentStart" | "PostToolUse");
        let timeout = if may_enter_worktree { SETUP_TIMEOUT_SECONDS } else { TIMEOUT_SECONDS };
        let mut hook = json!({ "type": "command", "command": command, "timeout": timeout });
        if block_on_failure {
            hook["onFailure"] = json!("block");
        }
        hook
    }

    fn normalize_payload(&self, payload: &mut Payload) -> Result<()> {
        payload.start_directory = env::get_path(START_DIRECTORY_VARIABLE);
        Ok(())
    }

    fn find_declared_process(&self, payload: &Payload) -> Option<Process> {
        env::get_string(PID_VARIABLE).and_then(|pid| Process::from_pid(pid.parse().ok()?)).or_else(|| {
            let entries = RegistryEntry::load_all_except(&[]).into_iter().flatten();
            let own_entries = entries.filter(|entry| entry.session_id == payload.session_id);
            own_entries.filter_map(|entry| entry.resolve_process()).max_by_key(|process| process.start)
        })
    }

    fn pid_variable(&self) -> Option<&'static str> {
        Some(PID_VARIABLE)
    }

    fn decode_call(&self, payload: &Payload) -> Result<Call> {
        let decode_command = |dialect| {
            let is_background = payload.tool_name == "Monitor" || payload.has_input_value("run_in_background", true);
            Call::from_shell_command(payload, dialect, None, is_background)
        };
        match payload.tool_name.as_str() {
            "Edit" => Call::from_edit(payload, || payload.parse_input().map(Edit::from_replacement)),
            "MultiEdit" => Call::from_edit(payload, || Edit::parse_replacements(payload)),
            "Write" => Call::from_edit(payload, || payload.parse_input().map(Edit::Overwrite)),
            "NotebookEdit" => Call::from_edit(payload, || payload.parse_input().map(Edit::Cell)),
            "Read" => reads::decode_read(payload),
            "Grep" => reads::decode_grep(payload, "files_with_matches"),
            "Bash" | "Monitor" => decode_command(Dialect::Bash),
            "PowerShell" => decode_command(Dialect::PowerShell),
            "ExitWorktree" => {
                let ExitWorktreeInput { action, discard_changes } = payload.parse_input()?;
                Ok(match (action.as_deref(), discard_changes) {
                    (Some("remove"), Some(true)) => Call::DiscardWorktree,
                    // The client refuses to remove a worktree that has changes, but does remove ignored files.
                    (Some("remove"), _) => Call::Opaque,
                    _ => Call::ReadOnly,
                })
            }
            "Agent" if payload.parse_input::<AgentInput>()?.isolation.is_none() => Ok(Call::Dispatch),
            "Agent" => Ok(Call::Ignored),
            _ => Ok(Call::Opaque),
        }
    }

    /// The client runs the tool unless the reply has exactly this structure.
    fn format_reply(&self, event_name: &str, reply: Reply) -> Value {
        if event_name == "ConfigChange" {
            let Some((Decision::Deny, reason)) = reply.decision else { return json!({}) };
            return json!({ "decision": "block", "reason": reason, "systemMessage": reason });
        }
        let hook_output = (reply.decision.is_some() || reply.context.is_some()).then(|| {
            build_object([
                ("hookEventName", Some(event_name.into())),
                ("permissionDecision", reply.decision_value()),
                ("permissionDecisionReason", reply.reason_value()),
                ("additionalContext", reply.context.map(Value::from)),
            ])
        });
        build_object([("systemMessage", reply.notice.map(Value::from)), ("hookSpecificOutput", hook_output)])
    }
}

impl Simulator for ClaudeCode {
    fn build_sample_environment(&self, pid: u32) -> Vec<(&'static str, String)> {
        vec![("CLAUDECODE", "1".to_owned()), (PID_VARIABLE, pid.to_string())]
    }

    fn build_sample_edit(&self, file: &str, old: &str, new: &str) -> Value {
        build_sample_call("Edit", json!({ "file_path": file, "old_string": old, "new_string": new }))
    }

    fn build_sample_command(&self, command: &str) -> Value {
        build_sample_call("Bash", json!({ "command": command }))
    }

    fn parse_reply<'a>(&self, event_name: &str, output: &'a Value) -> Reply<'a> {
        let fields = &output["hookSpecificOutput"];
        if fields["hookEventName"] == event_name { parse_reply_fields(fields) } else { Reply::default() }
    }
}

pub(super) fn parse_reply_fields(fields: &Value) -> Reply<'_> {
    Reply::from_fields(&fields["permissionDecision"], &fields["permissionDecisionReason"], &fields["additionalContext"])
}

fn find_true_setting(bytes: &[u8], key: &str) -> Option<DisablingSetting> {
    (settings::parse_json(bytes).ok()?.get(key)? == true)
        .then(|| DisablingSetting::for_all_files(&format!("{key} is true")))
}
