//! The interface that each client's module implements.

use std::path::PathBuf;

use gatepost_coord::process::Process;
use gatepost_core::Result;
use serde_json::{Value, json};

use crate::call::Call;
use crate::event::Event;
use crate::payload::Payload;
use crate::reply::{Reply, build_object};
use crate::sandbox::Sandbox;
use crate::settings::{self, Settings};

/// Clients let a tool run when its hook times out, so the hook keeps a shorter deadline of its own.
pub const TIMEOUT_SECONDS: u64 = 30;
/// The timeout for an event at which the hook may wait for `setupHook` in a worktree that the client has created.
pub const SETUP_TIMEOUT_SECONDS: u64 = 600;

/// How a settings file lists the hooks of one event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Groups of hooks, each with a matcher.
    Grouped,
    /// The hooks themselves, in a file that has a `version`. A plugin is parsed into this layout too.
    Flat,
}

/// Which sessions the settings in a worktree apply to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SettingsCoverage {
    /// The primary's settings apply to sessions in every worktree.
    Clone,
    Worktree,
}

/// A setting that disables gatepost's hooks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DisablingSetting {
    pub description: String,
    /// The file that defines the disabled hook. `None` if the setting applies to every file.
    pub hook_file: Option<PathBuf>,
}

impl DisablingSetting {
    pub(crate) fn for_all_files(description: &str) -> Self {
        Self { description: description.to_owned(), hook_file: None }
    }
}

/// A client's constants.
pub struct Profile {
    pub title: &'static str,
    /// The version of the real client that the tests run. `None` if the adapter is based on documentation alone.
    pub tested_with: Option<&'static str>,
    /// What the user must do before the client runs gatepost's hooks.
    pub setup_instruction: Option<&'static str>,

    /// The possible names of its executable.
    pub programs: &'static [&'static str],
    /// The environment variables that it sets for an agent's commands.
    pub command_variables: &'static [&'static str],
    /// The one of those that holds the session id.
    pub session_id_variable: Option<&'static str>,
    /// The variable with the session's start directory, if its hooks may run elsewhere. Commands do not see it.
    pub start_directory_variable: Option<&'static str>,

    /// The file that receives gatepost's entries, relative to [`Adapter::get_settings_directory`].
    pub user_file: &'static str,
    /// The file that receives gatepost's entries, relative to a worktree.
    pub project_file: &'static str,
    /// Whether `project_file` is meant for one machine, so that tracking it is a mistake.
    pub is_project_file_local: bool,
    /// The tracked file that receives the hook of `gatepost init --team`, relative to a worktree.
    pub team_file: Option<&'static str>,
    /// Other files of the user and of a worktree that can disable hooks.
    pub other_user_files: &'static [&'static str],
    pub other_project_files: &'static [&'static str],
    /// The absolute path of the settings that an administrator controls.
    pub managed_file: Option<&'static str>,
    /// The top-level keys that make it ignore a settings file unless their value is an object.
    pub object_keys: &'static [&'static str],
    pub coverage: SettingsCoverage,
    pub layout: Layout,

    /// The registered events, with the client's name for each.
    pub events: &'static [(Event, &'static str)],
    /// The events at which the model receives the hook's output.
    pub context_events: &'static [Event],
    pub can_ask: bool,

    /// The tools whose input the gates check.
    pub checked_tools: &'static [&'static str],
    /// The tools that return the content of files. They may run concurrently with other calls.
    pub reading_tools: &'static [&'static str],
    /// The other tools that change no existing file. A tool in none of these lists is [`Call::Opaque`].
    pub read_only_tools: &'static [&'static str],
    /// The tools that move the session to another worktree.
    pub worktree_tools: &'static [&'static str],
    /// Whether it runs writing calls one at a time, and reports the end of every call that has run.
    pub serializes_writing_calls: bool,
}

/// What differs between clients in their settings, payloads and replies.
pub trait Adapter: Sync {
    fn profile(&self) -> &'static Profile;

    /// The sandbox in which it can run an agent's commands.
    fn sandbox(&self) -> Option<&'static Sandbox> {
        None
    }

    // Settings files.

    /// The directory of the user's settings.
    fn get_settings_directory(&self) -> Option<PathBuf>;

    /// For a client that loads JavaScript instead of running hook commands: its part of the plugin. That plugin is
    /// then the whole of [`Profile::user_file`] and [`Profile::project_file`].
    fn plugin_source(&self) -> Option<&'static str> {
        None
    }

    /// Parses a settings file as the client does.
    fn parse_settings(&self, bytes: &[u8]) -> Result<Settings> {
        settings::parse_json(bytes)
    }

    /// Whether the client accepts `hook` in a group of [`Layout::Grouped`].
    fn is_valid_hook(&self, hook: &Value) -> bool {
        hook["type"].is_string()
    }

    /// The settings in `bytes`, the content of one of the client's files, that disable gatepost's hooks.
    fn find_disabling_settings(&self, bytes: &[u8]) -> Vec<DisablingSetting>;

    /// The further settings that disable them only in [`Profile::managed_file`].
    fn find_managed_disabling_setting(&self, _bytes: &[u8]) -> Option<DisablingSetting> {
        None
    }

    /// Whether changing a file from `before` to `after` makes the client distrust a gatepost hook.
    fn is_trust_revoked(&self, _before: &[u8], _after: &[u8]) -> bool {
        false
    }

    /// Builds the hook that runs `command` at an event, which is given by the client's name for it.
    fn build_hook(&self, _event_name: &str, command: String, _block_on_failure: bool) -> Value {
        json!({ "type": "command", "command": command })
    }

    /// Builds a JavaScript regular expression for every tool but the read-only ones. It works anchored or not. The
    /// checked tools are separate alternatives, for a client that translates tool names after splitting at `|`.
    fn build_pre_tool_matcher(&self) -> String {
        let profile = self.profile();
        let exclusions: String = profile.read_only_tools.iter().map(|tool| format!("(?!{tool}$)")).collect();
        format!("{}|^{exclusions}.*", [profile.checked_tools, profile.reading_tools].concat().join("|"))
    }

    // Hook events.

    /// Whether this client sent `payload` to a hook that it loaded from the default client's settings.
    fn is_sender(&self, _payload: &Payload) -> bool {
        false
    }

    /// Sets the fields of `payload` that the client reports in its own way.
    fn normalize_payload(&self, _payload: &mut Payload) -> Result<()> {
        Ok(())
    }

    /// The client's process, if the client declares it.
    fn find_declared_process(&self, _payload: &Payload) -> Option<Process> {
        None
    }

    /// The variable with the client's pid, if it sets one for an agent's commands.
    fn pid_variable(&self) -> Option<&'static str> {
        None
    }

    /// Whether the person or an error has ended the turn that `payload` reports the end of.
    fn is_turn_interrupted(&self, payload: &Payload) -> bool {
        payload.is_interrupt == Some(true)
    }

    /// Decodes a call of a tool that is not in [`Profile::read_only_tools`].
    fn decode_call(&self, payload: &Payload) -> Result<Call>;

    /// Formats `reply` for an event, which is given by the client's name for it. The default is what a plugin reads.
    fn format_reply(&self, _event_name: &str, reply: Reply) -> Value {
        build_object([
            ("decision", reply.decision_value()),
            ("reason", reply.reason_value()),
            ("context", reply.context.map(Value::from)),
            ("systemMessage", reply.notice.map(Value::from)),
        ])
    }

    /// Whether a pass must be an empty JSON object instead of no output.
    fn requires_reply(&self) -> bool {
        false
    }

    /// Formats `reply` for the end of a turn. A decision makes the agent continue, with the reason as its prompt.
    fn format_stop_reply(&self, reply: Reply) -> Value {
        build_object([
            ("decision", reply.decision.map(|_| "block".into())),
            ("reason", reply.reason_value()),
            ("systemMessage", reply.notice.map(Value::from)),
        ])
    }
}
