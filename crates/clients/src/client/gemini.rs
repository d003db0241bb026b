//! Gemini CLI.

use std::path::{Path, PathBuf};

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Result, env};
use gatepost_repo::git::Git;
use gatepost_shell::read::{DirectorySearch, IgnoredFiles, LineSearch, OutputFilter, RegexSyntax};
use serde::Deserialize;
use serde_json::{Value, json};

use super::claude::ClaudeCode;
use crate::adapter::{Adapter, DisablingSetting, Layout, Profile, SettingsCoverage, TIMEOUT_SECONDS};
use crate::call::{Call, Dialect, Edit, FileOperations, Text, parse_target_path, reads};
use crate::event::Event;
use crate::payload::Payload;
use crate::reply::Reply;
use crate::settings::{self, Settings};
use crate::simulator::{Simulator, build_sample_call};

const HOOK_NAME: &str = "gatepost";

const PROFILE: Profile = Profile {
    title: "Gemini CLI",
    tested_with: Some("0.72.0"),
    setup_instruction: Some(
        "start it and trust the directory; it reads a worktree's hooks only when started at its root",
    ),
    programs: &["gemini"],
    command_variables: &["GEMINI_CLI"],
    session_id_variable: None,
    start_directory_variable: None,
    user_file: "settings.json",
    project_file: ".gemini/settings.json",
    is_project_file_local: false,
    team_file: Some(".gemini/settings.json"),
    other_user_files: &[],
    other_project_files: &[],
    managed_file: None,
    object_keys: &["hooks"],
    coverage: SettingsCoverage::Worktree,
    layout: Layout::Grouped,
    events: &[
        (Event::PreToolUse, "BeforeTool"),
        (Event::PostToolUse, "AfterTool"),
        (Event::SessionStart, "SessionStart"),
        (Event::SessionEnd, "SessionEnd"),
        (Event::UserPromptSubmit, "BeforeAgent"),
        (Event::Stop, "AfterAgent"),
    ],
    context_events: &[Event::PostToolUse, Event::SessionStart, Event::UserPromptSubmit],
    can_ask: false,
    checked_tools: &["run_shell_command", "write_file", "replace"],
    reading_tools: &["read_file", "read_many_files", "grep_search"],
    read_only_tools: &[
        "list_directory",
        "glob",
        "web_fetch",
        "google_web_search",
        "list_mcp_resources",
        "read_mcp_resource",
        "get_internal_docs",
        "activate_skill",
        "ask_user",
        "enter_plan_mode",
        "exit_plan_mode",
        "write_todos",
        "update_topic",
        "complete_task",
    ],
    worktree_tools: &[],
    serializes_writing_calls: false,
};

pub(super) struct Gemini;

#[derive(Deserialize)]
struct ShellInput {
    dir_path: Option<PathBuf>,
}

#[derive(Deserialize)]
struct ReplaceInput {
    #[serde(default)]
    old_string: Text,
}

impl Adapter for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn get_settings_directory(&self) -> Option<PathBuf> {
        Some(env::get_path("GEMINI_CLI_HOME").or_else(env::home_dir)?.join(".gemini"))
    }

    fn parse_settings(&self, bytes: &[u8]) -> Result<Settings> {
        settings::parse_json_with_comments(bytes)
    }

    fn find_disabling_settings(&self, bytes: &[u8]) -> Vec<DisablingSetting> {
        Vec::from_iter(find_disabling_setting(bytes).map(DisablingSetting::for_all_files))
    }

    fn build_hook(&self, _event_name: &str, command: String, _block_on_failure: bool) -> Value {
        json!({ "name": HOOK_NAME, "type": "command", "command": command, "timeout": TIMEOUT_SECONDS * 1000 })
    }

    fn normalize_payload(&self, payload: &mut Payload) -> Result<()> {
        ClaudeCode.normalize_payload(payload)
    }

    fn decode_call(&self, payload: &Payload) -> Result<Call> {
        match payload.tool_name.as_str() {
            "run_shell_command" => {
                let ShellInput { dir_path } = payload.parse_input()?;
                Call::from_shell_command(
                    payload,
                    Dialect::NATIVE,
                    dir_path,
                    payload.has_input_value("is_background", true),
                )
            }
            "write_file" => {
                let parse_edit = || payload.parse_input().map(Edit::Overwrite);
                FileOperations::from_edit(payload, &parse_file_path(payload)?, parse_edit).map(Call::Files)
            }
            "read_file" => reads::decode_read(payload),
            "read_many_files" => decode_read_many_call(payload),
            "grep_search" => decode_grep_call(payload),
            "replace" => decode_replace_call(payload),
            _ => Ok(Call::Opaque),
        }
    }

    fn format_reply(&self, event_name: &str, reply: Reply) -> Value {
        let mut output = ClaudeCode.format_reply(event_name, Reply { decision: None, ..reply });
        if let Some((verdict, reason)) = reply.decision_value().zip(reply.reason_value()) {
            output["decision"] = verdict;
            output["reason"] = reason;
        }
        output
    }
}

impl Simulator for Gemini {
    fn build_sample_edit(&self, file: &str, old: &str, new: &str) -> Value {
        build_sample_call("replace", json!({ "file_path": file, "old_string": old, "new_string": new }))
    }

    fn build_sample_command(&self, command: &str) -> Value {
        build_sample_call("run_shell_command", json!({ "command": command }))
    }

    fn parse_reply<'a>(&self, event_name: &str, output: &'a Value) -> Reply<'a> {
        let context = ClaudeCode.parse_reply(event_name, output).context;
        Reply { context, ..Reply::from_fields(&output["decision"], &output["reason"], &Value::Null) }
    }
}

fn find_disabling_setting(bytes: &[u8]) -> Option<&'static str> {
    let settings = Gemini.parse_settings(bytes).ok()?;
    let config = settings.get("hooksConfig")?;
    if config["enabled"] == false {
        return Some("hooksConfig.enabled is false");
    }
    config["disabled"].as_array()?.contains(&json!(HOOK_NAME)).then_some("hooksConfig.disabled names gatepost")
}

fn build_search(reads_ignored: bool) -> DirectorySearch {
    let ignored_files = if reads_ignored { IgnoredFiles::Searched } else { IgnoredFiles::Skipped };
    DirectorySearch { ignored_files, ..DirectorySearch::default() }
}

fn decode_read_many_call(payload: &Payload) -> Result<Call> {
    let input: Value = payload.parse_input()?;
    let search = DirectorySearch {
        include_globs: reads::list_strings(&input["include"]),
        exclude_globs: reads::list_strings(&input["exclude"]),
        ..build_search(input["file_filtering_options"]["respect_git_ignore"] == false)
    };
    reads::build_search_call(payload, Vec::new(), &search, &[])
}

fn decode_grep_call(payload: &Payload) -> Result<Call> {
    let input: Value = payload.parse_input()?;
    if input["names_only"] == true {
        return Ok(Call::ReadOnly);
    }
    let filter = OutputFilter::Search(LineSearch {
        patterns: reads::list_strings(&input["pattern"]),
        syntax: if input["fixed_strings"] == true { RegexSyntax::Literal } else { RegexSyntax::Perl },
        ignores_case: input["case_sensitive"] != true,
        lines_before: reads::find_count(&input, &["before", "context"]).unwrap_or(0),
        lines_after: reads::find_count(&input, &["after", "context"]).unwrap_or(0),
        ..LineSearch::default()
    });
    let globs = reads::list_strings(&input["include_pattern"]);
    let search = build_search(input["no_ignore"] == true).with_ripgrep_globs(globs);
    reads::build_search_call(payload, reads::list_strings(&input["dir_path"]), &search, &[filter])
}

fn decode_replace_call(payload: &Payload) -> Result<Call> {
    let (path, ReplaceInput { old_string }) = (parse_file_path(payload)?, payload.parse_input()?);
    let client_will_search = !old_string.is_empty() && path.is_relative() && !payload.resolve_path(&path)?.exists();
    let mut files = FileOperations::default();
    for path in if client_will_search { find_by_suffix(payload, &path)? } else { vec![path] } {
        let parse_edit = || payload.parse_input().map(Edit::from_replacement);
        files.edits.extend(FileOperations::from_edit(payload, &path, parse_edit)?.edits);
    }
    Ok(Call::Files(files))
}

/// The files that the client may edit when the relative path `suffix` does not exist: those in its workspace that are
/// not ignored, have the same name, and whose path ends with `suffix`.
fn find_by_suffix(payload: &Payload, suffix: &Path) -> Result<Vec<PathBuf>> {
    let git = Git::in_directory(&payload.cwd()?);
    let listing = git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).run()?;
    let is_match = |path: &PathBuf| {
        path.file_name() == suffix.file_name() && paths::to_bytes(path).ends_with(paths::to_bytes(suffix))
    };
    Ok(RepoPath::parse_nul_separated(&listing).map(|path| path.to_path()).filter(is_match).collect())
}

/// The client treats `@src/a.rs` as a mention of `src/a.rs`, unless a path with the literal name exists.
fn parse_file_path(payload: &Payload) -> Result<PathBuf> {
    let requested = parse_target_path(payload)?;
    let first_component = payload.resolve_path(requested.iter().next().unwrap_or_default().as_ref())?;
    let mentioned =
        requested.to_str().and_then(|requested| requested.strip_prefix('@')).filter(|_| !first_component.exists());
    Ok(mentioned.map_or_else(|| requested.clone(), |path| path.trim_start_matches('/').into()))
}
