//! The doctor's report: one row per check, and the overall verdict.

use std::fmt;

use gatepost_clients::Client;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, text};
use gatepost_hook_config::git::Hook;
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;
use serde::Serialize;
use strum::VariantArray;

pub(crate) const STALE_FILE_PROBLEM: &str = "is stale: it is from another build than this doctor";

/// What no installation can detect.
const BLIND_SPOTS: [&str; 6] = [
    "commits and pushes that run no hooks: a person's --no-verify, git am, plumbing, \
     programs that do not call git",
    "anything done in another clone or on the code host, such as merging a pull request",
    "what interpreters, compiled programs, cmd.exe and MCP tools will do: their writes are seen and restorable only \
     after the call, and their push --no-verify is not seen",
    "a client that is started without its hooks (--bare, --safe-mode and the like), or does not trust them or the directory",
    "agent clients that are not configured: their commits and pushes are checked, their edits and commands are not",
    "intent: the gates run as the same user as the agent, so they stop accidents and not attacks",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum CheckStatus {
    Proven,
    Broken,
    Off,
    Unknown,
    #[strum(serialize = "not applicable")]
    NotApplicable,
}

#[derive(Debug, Clone, Serialize)]
pub struct Row {
    pub check: String,
    pub state: CheckStatus,
    pub detail: String,
}

impl Row {
    pub(crate) fn new(check: impl fmt::Display, state: CheckStatus, detail: impl fmt::Display) -> Self {
        Self { check: check.to_string(), state, detail: detail.to_string() }
    }

    pub(crate) fn unknown(check: impl fmt::Display, error: &Error) -> Self {
        Self::new(check, CheckStatus::Unknown, error)
    }

    pub(crate) fn not_run(check: impl fmt::Display) -> Self {
        Self::new(check, CheckStatus::Broken, "not run, because its hook configuration is broken")
    }

    /// `Proven` with `detail` if `problems` is empty, `Broken` if it is not, and `Unknown` on an error.
    pub(crate) fn from_problems(
        check: impl fmt::Display,
        problems: gatepost_core::Result<Vec<String>>,
        detail: impl fmt::Display,
    ) -> Self {
        match problems {
            Ok(problems) if problems.is_empty() => Self::new(check, CheckStatus::Proven, detail),
            Ok(problems) => Self::new(check, CheckStatus::Broken, problems.join("; ")),
            Err(error) => Self::unknown(check, &error),
        }
    }

    pub fn is_failure(&self) -> bool {
        matches!(self.state, CheckStatus::Broken | CheckStatus::Off)
    }

    /// Whether the row is about an intact file that another build has installed.
    pub fn is_stale_file(&self) -> bool {
        self.detail.contains(STALE_FILE_PROBLEM)
    }
}

#[derive(Debug, Serialize)]
pub struct LastCall {
    pub hook: String,
    /// RFC 3339. None if git or the client never called it.
    pub time: Option<String>,
    #[serde(skip)]
    pub(crate) timestamp: Option<Timestamp>,
}

impl LastCall {
    fn load(location: &Location, hook: String) -> Self {
        let timestamp = location.state().get_last_call_time(&hook);
        Self { hook, time: timestamp.map(|timestamp| timestamp.to_string()), timestamp }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub repository: String,
    pub checks: Vec<Row>,
    pub last_called: Vec<LastCall>,
    pub blind_spots: Vec<&'static str>,
}

impl Report {
    pub(crate) fn new(location: &Location) -> Self {
        Self {
            repository: text::format_path(location.root.as_ref().unwrap_or(&location.common_dir)),
            checks: Vec::new(),
            last_called: Hook::VARIANTS.iter().map(|hook| LastCall::load(location, hook.to_string())).collect(),
            blind_spots: BLIND_SPOTS.to_vec(),
        }
    }

    /// Adds the times of `client`'s last hook calls, the only evidence that it trusts gatepost's hooks.
    pub(crate) fn add_last_calls(&mut self, location: &Location, client: Client) {
        let mut marker_names: Vec<_> =
            client.profile().events.iter().map(|&(event, _)| client.call_marker_name(event)).collect();
        marker_names.dedup();
        self.last_called.extend(marker_names.into_iter().map(|marker_name| LastCall::load(location, marker_name)));
    }

    pub fn exit_status(&self) -> Exit {
        if self.checks.iter().any(Row::is_failure) {
            Exit::Refused
        } else if self.checks.iter().any(|row| row.state == CheckStatus::Unknown) {
            Exit::Unknown
        } else {
            Exit::Clean
        }
    }
}
