//! Codex CLI.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gatepost_core::{Result, env, files, text};
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::claude::ClaudeCode;
use crate::adapter::{Adapter, DisablingSetting, Layout, Profile, SettingsCoverage};
use crate::call::{Call, Dialect, parse_command, patch};
use crate::event::Event;
use crate::payload::Payload;
use crate::reply::Reply;
use crate::sandbox::Sandbox;
use crate::settings;
use crate::simulator::{Simulator, build_sample_call};

/// Codex clamps a longer timeout of a `SessionEnd` or `Interrupt` hook to this, and warns at every start.
const SHUTDOWN_TIMEOUT_SECONDS: u64 = 3;

const PROFILE: Profile = Profile {
    title: "Codex CLI",
    tested_with: Some("0.182.0"),
    setup_instruction: Some(
        "start it, trust the directory, and trust gatepost's hooks under /hooks; it skips them until then",
    ),
    programs: &["codex"],
    command_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID"],
    session_id_variable: Some("CODEX_SESSION_ID"),
    start_directory_variable: None,
    user_file: "hooks.json",
    project_file: ".codex/hooks.json",
    is_project_file_local: false,
    team_file: Some(".codex/config.toml"),
    other_user_files: &["config.toml"],
    other_project_files: &[".codex/config.toml"],
    managed_file: None,
    object_keys: &["hooks"],
    // It reads the primary's file, but only from a worktree that also has a `.codex` directory.
    coverage: SettingsCoverage::Worktree,
    layout: Layout::Grouped,
    events: &[
        (Event::PreToolUse, "PreToolUse"),
        (Event::PostToolUse, "PostToolUse"),
        (Event::SessionStart, "SessionStart"),
        (Event::SessionEnd, "SessionEnd"),
        (Event::UserPromptSubmit, "UserPromptSubmit"),
        (Event::Stop, "Stop"),
        // Sent instead of `Stop` when the person interrupts the turn.
        (Event::Stop, "Interrupt"),
        (Event::SubagentStart, "SubagentStart"),
        (Event::SubagentStop, "SubagentStop"),
    ],
    context_events: &[Event::PreToolUse, Event::PostToolUse, Event::SessionStart, Event::UserPromptSubmit],
    // It runs the tool on an "ask".
    can_ask: false,
    checked_tools: &["Bash", "apply_patch"],
    reading_tools: &[],
    read_only_tools: &[
        "update_plan",
        "view_image",
        "request_user_input",
        "tool_search",
        "list_mcp_resources",
        "list_mcp_resource_templates",
        "read_mcp_resource",
    ],
    worktree_tools: &[],
    serializes_writing_calls: false,
};

pub(super) struct Codex;

#[derive(Deserialize)]
struct PayloadFields {
    /// The files are on another machine.
    tool_target_is_remote: Option<bool>,
}

impl Adapter for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn sandbox(&self) -> Option<&'static Sandbox> {
        Some(&Sandbox {
            name: "Codex's sandbox",
            // On Linux no variable marks only the sandboxed commands.
            variable: "CODEX_THREAD_ID",
            directory_setting: "`sandbox_workspace_write.writable_roots` in ~/.codex/config.toml",
            worktree_setting: None,
        })
    }

    fn get_settings_directory(&self) -> Option<PathBuf> {
        env::get_path("CODEX_HOME").or_else(|| Some(env::home_dir()?.join(".codex")))
    }

    fn find_disabling_settings(&self, bytes: &[u8]) -> Vec<DisablingSetting> {
        find_disabled_feature(bytes).into_iter().chain(find_disabled_hooks(bytes)).collect()
    }

    /// Codex skips a hook whose `trusted_hash` is missing or different.
    fn is_trust_revoked(&self, before: &[u8], after: &[u8]) -> bool {
        let new_states = parse_hook_states(after);
        parse_hook_states(before).iter().any(|state| {
            let is_retained = |new: &HookState| new.key == state.key && new.trusted_hash == state.trusted_hash;
            state.trusted_hash.is_some() && find_hook_file(&state.key).is_some() && !new_states.iter().any(is_retained)
        })
    }

    fn build_hook(&self, event_name: &str, command: String, block_on_failure: bool) -> Value {
        let mut hook = ClaudeCode.build_hook(event_name, command, block_on_failure);
        let is_shutdown = matches!(event_name, "SessionEnd" | "Interrupt");
        hook["timeout"] = if is_shutdown { SHUTDOWN_TIMEOUT_SECONDS } else { crate::TIMEOUT_SECONDS }.into();
        hook
    }

    /// Its regular expressions have no lookahead. It reads files through the shell, so few calls could be excluded.
    fn build_pre_tool_matcher(&self) -> String {
        ".*".to_owned()
    }

    fn is_turn_interrupted(&self, payload: &Payload) -> bool {
        payload.hook_event_name == "Interrupt"
    }

    fn decode_call(&self, payload: &Payload) -> Result<Call> {
        match payload.tool_name.as_str() {
            _ if payload.parse_fields::<PayloadFields>()?.tool_target_is_remote == Some(true) => Ok(Call::Ignored),
            // The client sends this command a second time, as the `apply_patch` tool.
            "Bash" if parse_command(payload).is_ok_and(|command| is_only_patch(&command)) => Ok(Call::Ignored),
            "Bash" => Call::from_shell_command(payload, Dialect::NATIVE, None, false),
            "apply_patch" => patch::decode_call(payload, &parse_command(payload)?),
            _ => Ok(Call::Opaque),
        }
    }

    fn format_reply(&self, event_name: &str, reply: Reply) -> Value {
        ClaudeCode.format_reply(event_name, reply)
    }
}

impl Simulator for Codex {
    fn build_sample_edit(&self, file: &str, old: &str, new: &str) -> Value {
        let patch = format!("*** Begin Patch\n*** Update File: {file}\n@@\n-{old}\n+{new}\n*** End Patch\n");
        build_sample_call("apply_patch", json!({ "command": patch }))
    }

    fn build_sample_command(&self, command: &str) -> Value {
        ClaudeCode.build_sample_command(command)
    }

    fn parse_reply<'a>(&self, event_name: &str, output: &'a Value) -> Reply<'a> {
        ClaudeCode.parse_reply(event_name, output)
    }
}

/// An entry of the `hooks.state` table.
struct HookState {
    /// Has the form `FILE:EVENT:GROUP_INDEX:HOOK_INDEX`.
    key: String,
    trusted_hash: Option<String>,
    is_disabled: bool,
}

/// Applies `select` to the table `name` of a `config.toml`. `None` for invalid TOML, with which Codex does not start.
fn query_config<T>(bytes: &[u8], name: &str, select: impl FnOnce(&DeTable) -> Option<T>) -> Option<T> {
    let text = text::decode_text(bytes).ok()?;
    select(settings::parse_toml(&text).ok()?.get(name)?.get_ref().as_table()?)
}

fn find_disabled_feature(bytes: &[u8]) -> Option<DisablingSetting> {
    // `codex_hooks` is a deprecated alias.
    let is_enabled = query_config(bytes, "features", |features| {
        features.get("hooks").or_else(|| features.get("codex_hooks"))?.get_ref().as_bool()
    })?;
    (!is_enabled).then(|| DisablingSetting::for_all_files("features.hooks is false"))
}

fn parse_hook_states(bytes: &[u8]) -> Vec<HookState> {
    let parse_state = |key: &str, state: &DeValue| {
        let get_field = |name| state.get(name).map(Spanned::get_ref);
        HookState {
            key: key.to_owned(),
            trusted_hash: get_field("trusted_hash").and_then(DeValue::as_str).map(str::to_owned),
            is_disabled: get_field("enabled").and_then(DeValue::as_bool) == Some(false),
        }
    };
    let states = query_config(bytes, "hooks", |hooks| {
        let entries = hooks.get("state")?.get_ref().as_table()?.iter();
        Some(entries.map(|(key, state)| parse_state(key.get_ref(), state.get_ref())).collect())
    });
    states.unwrap_or_default()
}

/// The file that `state_key` names, if the hook at that position in it is gatepost's.
fn find_hook_file(state_key: &str) -> Option<PathBuf> {
    let mut fields = state_key.trim().rsplitn(4, ':');
    let (hook_index, group_index) = (fields.next()?.parse::<usize>().ok()?, fields.next()?.parse::<usize>().ok()?);
    let (event, file) = (fields.next()?.replace('_', ""), Path::new(fields.next()?));
    let (_, event_name) = PROFILE.events.iter().find(|(_, name)| name.eq_ignore_ascii_case(&event))?;
    let definitions = file.is_file().then(|| settings::parse_json(&files::read_file(file).ok()??).ok())??;
    let hook = settings::get_item_hooks(settings::get_event_items(&definitions, event_name).get(group_index)?)
        .get(hook_index)?;
    settings::is_gatepost_hook(hook).then(|| file.to_owned())
}

fn find_disabled_hooks(bytes: &[u8]) -> Vec<DisablingSetting> {
    parse_hook_states(bytes)
        .iter()
        .filter(|state| state.is_disabled)
        .filter_map(|HookState { key, .. }| {
            let description = format!("hooks.state.\"{}\".enabled is false", text::escape_and_truncate(key, 300));
            Some(DisablingSetting { description, hook_file: Some(find_hook_file(key)?) })
        })
        .collect()
}

/// Whether `command` is only `[cd DIRECTORY &&] apply_patch <<DELIMITER`. Evaluating that as a shell command too would
/// make one patch need two overrides.
fn is_only_patch(command: &[u8]) -> bool {
    let mut lines = command.trim().lines();
    let Some((program, delimiter)) = lines.next().and_then(|line| line.split_once_str("<<")) else { return false };
    let delimiter = delimiter.trim_with(|character| " '\"".contains(character));
    matches!(program.fields().collect::<Vec<_>>()[..], [b"apply_patch"] | [b"cd", _, b"&&", b"apply_patch"])
        && lines.any(|line| line == delimiter)
        && lines.next().is_none()
}
