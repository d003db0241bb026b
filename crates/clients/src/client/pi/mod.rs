//! pi, through an extension.

use std::path::PathBuf;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, env};
use gatepost_policy::{Glob, Globs};
use gatepost_shell::read::{LineSearch, RegexSyntax};
use serde_json::{Value, json};

use crate::adapter::{Adapter, DisablingSetting, Layout, Profile, SettingsCoverage};
use crate::call::{Call, Dialect, Edit, reads};
use crate::event::Event;
use crate::payload::Payload;
use crate::settings;
use crate::simulator::{Simulator, build_sample_call};

const PROFILE: Profile = Profile {
    title: "pi",
    tested_with: Some("1.12.0"),
    setup_instruction: Some(
        "start it and trust the project; it loads a worktree's extension only when started at its root",
    ),
    programs: &["pi"],
    command_variables: &["PI_CODING_AGENT", "PI_SESSION_ID"],
    session_id_variable: Some("PI_SESSION_ID"),
    start_directory_variable: None,
    user_file: "extensions/gatepost.js",
    project_file: ".pi/extensions/gatepost.js",
    is_project_file_local: true,
    team_file: Some(".pi/extensions/gatepost-team.js"),
    other_user_files: &["settings.json"],
    other_project_files: &[".pi/settings.json"],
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
    ],
    context_events: &[
        Event::PreToolUse,
        Event::PostToolUse,
        Event::PostToolUseFailure,
        Event::SessionStart,
        Event::UserPromptSubmit,
    ],
    can_ask: true,
    checked_tools: &["bash", "powershell", "edit", "write"],
    reading_tools: &["read", "grep"],
    read_only_tools: &["find", "ls", "tool_search"],
    worktree_tools: &[],
    serializes_writing_calls: false,
};

pub(super) struct Pi;

impl Adapter for Pi {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn plugin_source(&self) -> Option<&'static str> {
        Some(include_str!("plugin.js"))
    }

    fn get_settings_directory(&self) -> Option<PathBuf> {
        env::get_path("PI_CODING_AGENT_DIR").or_else(|| Some(env::home_dir()?.join(".pi/agent")))
    }

    fn find_disabling_settings(&self, bytes: &[u8]) -> Vec<DisablingSetting> {
        let settings = settings::parse_json(bytes).unwrap_or_default();
        let is_excluded = settings.get("extensions").is_some_and(|list| is_excluded(&reads::list_strings(list)));
        Vec::from_iter(is_excluded.then(|| DisablingSetting::for_all_files("extensions excludes gatepost.js")))
    }

    fn decode_call(&self, payload: &Payload) -> Result<Call> {
        match payload.tool_name.as_str() {
            "bash" => Call::from_shell_command(payload, Dialect::Bash, None, false),
            "powershell" => Call::from_shell_command(payload, Dialect::PowerShell, None, false),
            "edit" => Call::from_edit(payload, || Edit::parse_replacements(payload)),
            "write" => Call::from_edit(payload, || payload.parse_input().map(Edit::Overwrite)),
            "read" => reads::decode_read(payload),
            "grep" => decode_grep_call(payload),
            // Its script has no effects but its tool calls, and the extension receives each of those.
            "codemode" => Ok(Call::Ignored),
            _ => Ok(Call::Opaque),
        }
    }
}

impl Simulator for Pi {
    fn build_sample_edit(&self, file: &str, old: &str, new: &str) -> Value {
        build_sample_call("edit", json!({ "path": file, "edits": [{ "old_string": old, "new_string": new }] }))
    }

    fn build_sample_command(&self, command: &str) -> Value {
        build_sample_call("bash", json!({ "command": command }))
    }
}

/// `-PATH` in `entries` takes precedence over `+PATH`, and that over `!GLOB`.
fn is_excluded(entries: &[String]) -> bool {
    let list_operands = |operator| entries.iter().filter_map(move |entry| entry.strip_prefix(operator));
    let is_named = |operator| list_operands(operator).any(|path| path.replace('\\', "/").ends_with(PROFILE.user_file));
    let is_match = |glob: &str| {
        Glob::try_from(glob.to_owned()).is_ok_and(|glob| Globs(vec![glob]).matches(&RepoPath::new(PROFILE.user_file)))
    };
    is_named('-') || (!is_named('+') && (is_named('!') || list_operands('!').any(is_match)))
}

fn decode_grep_call(payload: &Payload) -> Result<Call> {
    let input: Value = payload.parse_input()?;
    let context_line_count = reads::find_count(&input, &["context"]).unwrap_or(0);
    let search = LineSearch {
        patterns: reads::list_strings(&input["pattern"]),
        syntax: if input["literal"] == true { RegexSyntax::Literal } else { RegexSyntax::Perl },
        ignores_case: input["ignoreCase"] == true,
        lines_before: context_line_count,
        lines_after: context_line_count,
        ..LineSearch::default()
    };
    reads::build_ripgrep_call(payload, &input["path"], &input["glob"], search)
}
