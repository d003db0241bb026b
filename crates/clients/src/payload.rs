//! The JSON that a client sends with each event. The clients agree on most of its fields.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gatepost_coord::consent::RefusalId;
use gatepost_core::{Context, Error, Result, env, paths};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::event::Event;

const MAX_PAYLOAD_BYTES: u64 = 64 << 20;

#[derive(Debug, Deserialize)]
#[serde(expecting = "an object")]
pub struct Payload {
    /// The whole payload, for the fields that only one client has.
    #[serde(skip)]
    text: String,
    pub(crate) hook_event_name: String,
    /// `None` for an event that gatepost does not use.
    #[serde(skip)]
    pub event: Option<Event>,
    #[serde(skip)]
    pub(crate) start_directory: Option<PathBuf>,
    #[serde(default)]
    pub session_id: String,
    pub(crate) cwd: Option<PathBuf>,
    /// Set in a subagent's events.
    pub agent_id: Option<String>,
    #[serde(default)]
    pub tool_name: String,
    tool_input: Option<Box<RawValue>>,
    #[serde(default)]
    tool_use_id: String,
    /// Any JSON value, so that an unexpected one does not invalidate the payload.
    duration_ms: Option<Value>,
    /// Why a session starts.
    source: Option<String>,
    /// Why a session ends.
    reason: Option<String>,
    /// The settings file that changed.
    pub file_path: Option<PathBuf>,
    background_tasks: Option<Vec<IgnoredAny>>,
    /// Whether the person or an error has ended a call or a turn.
    pub(crate) is_interrupt: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OutputFields {
    tool_response: Value,
    tool_result: Value,
    tool_output: Value,
    error: Value,
}

fn build_invalid_payload_error(cause: &str) -> Error {
    Error::new(format!("the hook's payload is not valid: {cause}"))
}

fn parse_payload<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| build_invalid_payload_error(&describe_json_error(&error)))
}

fn describe_json_error(error: &serde_json::Error) -> String {
    gatepost_core::text::escape_and_truncate(gatepost_core::error::redact_json_error(error), 200)
}

impl Payload {
    pub(crate) fn read(input: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        input.take(MAX_PAYLOAD_BYTES + 1).read_to_end(&mut bytes).context(|| "cannot read the hook's payload")?;
        if bytes.len() as u64 > MAX_PAYLOAD_BYTES {
            return Err(Error::new(format!("the hook's payload is over the limit of {} MiB", MAX_PAYLOAD_BYTES >> 20)));
        }
        let text =
            gatepost_core::text::decode_text(&bytes).map_err(|_| Error::new("the hook's payload is not UTF-8"))?;
        let payload = parse_payload(&text)?;
        Ok(Self { text: text.into_owned(), ..payload })
    }

    pub(crate) fn require_session_id(&self) -> Result<()> {
        if self.session_id.is_empty() { Err(build_invalid_payload_error("it has no session_id")) } else { Ok(()) }
    }

    /// Parses top-level fields that only one client sends.
    pub(crate) fn parse_fields<T: DeserializeOwned>(&self) -> Result<T> {
        parse_payload(&self.text)
    }

    /// The directory where the session started, if the client reports it.
    pub fn start_directory(&self) -> Option<PathBuf> {
        self.start_directory.as_deref().map(paths::resolve_path)
    }

    /// How long a finished call ran, if the client reports it.
    pub fn duration(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.duration_ms.as_ref()?.as_f64()? / 1000.0).ok()
    }

    /// Whether this `SessionStart` continues a session after its context was compacted.
    pub fn is_compaction(&self) -> bool {
        self.source.as_deref() == Some("compact")
    }

    /// Whether this `SessionStart` or `SessionEnd` is due to the user clearing the conversation.
    pub fn is_clear(&self) -> bool {
        let cause = if self.event == Some(Event::SessionEnd) { &self.reason } else { &self.source };
        cause.as_deref() == Some("clear")
    }

    /// Whether tasks keep running after this `Stop`.
    pub fn has_background_tasks(&self) -> bool {
        self.background_tasks.as_ref().is_some_and(|tasks| !tasks.is_empty())
    }

    /// An id that is equal before and after a call. If the client sends none, it is a hash of the action.
    pub fn call_id(&self) -> String {
        if self.tool_use_id.is_empty() {
            gatepost_core::text::compute_short_hash(self.normalize_action())
        } else {
            self.tool_use_id.clone()
        }
    }

    /// Equal for a call that is tried again.
    pub fn build_refusal_id(&self) -> RefusalId {
        RefusalId::from_action(
            format!("{}\0{}", self.cwd().unwrap_or_default().display(), self.normalize_action()).as_bytes(),
        )
    }

    /// Describes what the call does, without the free-text fields that a model rewords on each attempt.
    fn normalize_action(&self) -> String {
        let Ok(Value::Object(mut input)) = self.parse_input() else {
            return format!("{} {}", self.tool_name, self.raw_input());
        };
        match input.get("command").filter(|_| !input.contains_key("path")) {
            Some(command) => {
                let directory = ["dir_path", "directory", "workdir", "working_directory", "cwd"]
                    .iter()
                    .find_map(|key| input.get(*key)?.as_str());
                format!("{command}{}", directory.unwrap_or_default())
            }
            None => {
                input.remove("instruction");
                input.sort_keys();
                format!("{} {}", self.tool_name, Value::Object(input))
            }
        }
    }

    /// The strings in the result or the error of a finished call, one after another.
    pub fn extract_output_text(&self) -> Result<String> {
        let OutputFields { tool_response, tool_result, tool_output, error } = self.parse_fields()?;
        // Cursor sends a string of JSON.
        let tool_output = tool_output.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(tool_output);
        let (mut text, mut pending) = (String::new(), vec![&tool_response, &tool_result, &tool_output, &error]);
        while let Some(value) = pending.pop() {
            match value {
                Value::String(string) => text.extend([string, "\n"]),
                Value::Array(items) => pending.extend(items),
                // An image or a PDF.
                Value::Object(fields) => pending.extend(fields.iter().filter(|it| it.0 != "base64").map(|it| it.1)),
                _ => {}
            }
        }
        Ok(text)
    }

    /// The tool's input as JSON.
    pub fn raw_input(&self) -> &str {
        self.tool_input.as_ref().map_or("{}", |raw| raw.get())
    }

    /// The input, if it is one string.
    pub(crate) fn input_text(&self) -> Option<String> {
        Some(self.raw_input()).filter(|raw| raw.starts_with('"')).and_then(|raw| serde_json::from_str(raw).ok())
    }

    pub(crate) fn parse_input<T: DeserializeOwned>(&self) -> Result<T> {
        // Some clients pass the model's arguments on as a string of JSON.
        let wrapped = self.input_text().filter(|text| text.starts_with('{'));
        serde_json::from_str(wrapped.as_deref().unwrap_or(self.raw_input())).map_err(|error| {
            Error::new(format!("the payload's tool_input is not valid: {}", describe_json_error(&error)))
        })
    }

    /// Whether the input's field `key` equals `expected`. Other fields are not decoded, so they may hold any JSON.
    pub(crate) fn has_input_value(&self, key: &str, expected: impl Into<Value>) -> bool {
        let fields = self.parse_input::<HashMap<String, Box<RawValue>>>().unwrap_or_default();
        fields.get(key).and_then(|raw| serde_json::from_str::<Value>(raw.get()).ok()) == Some(expected.into())
    }

    /// Resolves `path` against the session's working directory, following symbolic links.
    pub(crate) fn resolve_path(&self, path: &Path) -> Result<PathBuf> {
        Ok(paths::resolve_path(&match self.cwd.as_ref().filter(|directory| directory.is_absolute()) {
            _ if path.is_absolute() => path.to_owned(),
            Some(cwd) => cwd.join(path),
            None => env::current_dir()?.join(path),
        }))
    }

    /// Like [`Self::resolve_path`], but does not follow a final symbolic link, since a removal deletes the link itself.
    pub(crate) fn resolve_path_no_follow(&self, path: &Path) -> Result<PathBuf> {
        match path.parent().zip(path.file_name()) {
            Some((directory, name)) => Ok(self.resolve_path(directory)?.join(name)),
            None => self.resolve_path(path),
        }
    }

    /// The session's working directory, which may have been deleted.
    pub fn cwd(&self) -> Result<PathBuf> {
        self.resolve_path(Path::new(""))
    }
}
