//! The list of clients.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod pi;
mod qwen;
mod settings_files;

use std::io::Read;

use gatepost_coord::process::Process;
use gatepost_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::adapter::{Adapter, Profile};
use crate::call::Call;
use crate::event::Event;
use crate::payload::Payload;
use crate::reply::Reply;
use crate::simulator::Simulator;

/// Programs through which a client starts a hook.
const LAUNCHERS: [&str; 12] =
    ["sh", "bash", "dash", "zsh", "ash", "ksh", "fish", "env", "busybox", "powershell", "pwsh", "cmd"];

/// Its name is the hook's argument, and the value of `--agent`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Client {
    #[strum(to_string = "claude-code", serialize = "claude")]
    ClaudeCode,
    Codex,
    Gemini,
    Copilot,
    Cursor,
    Qwen,
    Pi,
    #[serde(rename = "opencode")]
    #[strum(serialize = "opencode")]
    OpenCode,
}

impl Client {
    /// The client that is always registered, and that a hook command or a stored name without a client refers to. Its
    /// protocol can express every verdict, and some other clients load its settings.
    pub const DEFAULT: Self = Self::ClaudeCode;
    /// The further names that parse as a client.
    pub const ALIASES: [&str; 1] = ["claude"];

    pub fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::ClaudeCode => &claude::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Copilot => &copilot::Copilot,
            Self::Cursor => &cursor::Cursor,
            Self::Qwen => &qwen::Qwen,
            Self::Pi => &pi::Pi,
            Self::OpenCode => &opencode::OpenCode,
        }
    }

    pub fn simulator(self) -> &'static dyn Simulator {
        match self {
            Self::ClaudeCode => &claude::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Copilot => &copilot::Copilot,
            Self::Cursor => &cursor::Cursor,
            Self::Qwen => &qwen::Qwen,
            Self::Pi => &pi::Pi,
            Self::OpenCode => &opencode::OpenCode,
        }
    }

    pub fn profile(self) -> &'static Profile {
        self.adapter().profile()
    }

    pub fn list_all() -> impl DoubleEndedIterator<Item = Self> {
        <Self as strum::VariantArray>::VARIANTS.iter().copied()
    }

    /// Whether some client sets the variable `name` for hooks but not for an agent's commands.
    pub fn is_hook_only_variable(name: &str) -> bool {
        Self::list_all().any(|client| client.profile().start_directory_variable == Some(name))
    }

    /// `None` for an event that gatepost does not use.
    pub fn parse_event(self, name: &str) -> Option<Event> {
        self.profile().events.iter().find(|(_, candidate)| *candidate == name).map(|&(event, _)| event)
    }

    pub fn event_name(self, event: Event) -> &'static str {
        self.profile().events.iter().find(|(candidate, _)| *candidate == event).map_or("", |&(_, name)| name)
    }

    pub fn accepts_context_at(self, event: Event) -> bool {
        self.profile().context_events.contains(&event)
    }

    /// The file name under `called/` that records a real call for the doctor.
    pub fn call_marker_name(self, event: Event) -> String {
        if self == Self::DEFAULT { event.to_string() } else { self.to_string() }
    }

    /// Reads the `input` of a hook in this client's settings. Also returns the client that sent it.
    pub fn read_payload(self, input: impl Read) -> Result<(Self, Payload)> {
        let mut payload = Payload::read(input)?;
        let guest = Self::list_all().rfind(|client| self == Self::DEFAULT && client.adapter().is_sender(&payload));
        let sender = guest.unwrap_or(self);
        payload.event = sender.parse_event(&payload.hook_event_name);
        sender.adapter().normalize_payload(&mut payload)?;
        payload.require_session_id()?;
        Ok((sender, payload))
    }

    /// Decodes the tool call in `payload`, before or after it has run.
    pub fn decode_call(self, payload: &Payload) -> Result<Call> {
        let Some(event) = payload.event.filter(|event| event.is_tool_event()) else { return Ok(Call::Ignored) };
        if self.profile().read_only_tools.contains(&payload.tool_name.as_str()) {
            return Ok(Call::ReadOnly);
        }
        match self.adapter().decode_call(payload) {
            // The error was reported before the call, which may since have written anything.
            Err(_) if event.is_after_tool_use() => Ok(Call::Opaque),
            result => result,
        }
    }

    /// Finds the process that sent `payload`: the declared one, or else the nearest ancestor that is not a launcher.
    pub fn find_process(self, payload: &Payload) -> Result<Process> {
        let find_ancestor = || {
            let ancestor = Process::ancestors().find(|(_, name)| !LAUNCHERS.contains(&name.trim_end_matches(".exe")));
            ancestor.map(|(process, _)| process)
        };
        let process = self.adapter().find_declared_process(payload).or_else(find_ancestor);
        process.ok_or_else(|| Error::new("cannot find the client's process"))
    }

    /// Builds the JSON that the hook prints. Returns `None` if it would be empty for this client.
    pub fn build_reply(self, event: Event, reply: Reply) -> Option<Value> {
        let reply = Reply { context: reply.context.filter(|_| self.accepts_context_at(event)), ..reply };
        let output = match event {
            Event::Stop | Event::SubagentStop => self.adapter().format_stop_reply(reply),
            _ => self.adapter().format_reply(self.event_name(event), reply),
        };
        Some(output).filter(|output| *output != json!({}))
    }
}
