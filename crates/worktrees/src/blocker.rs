//! Conditions that block a worktree operation.

use std::fmt;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, text};
use gatepost_verdict::Exit;
use serde::Serialize;

const MAX_LISTED_PATHS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum BlockerReason {
    Session,
    Process,
    Locked,
    Recent,
    Dirty,
    Unlanded,
    Protected,
    MidOperation,
    Nested,
    Missing,
    NothingToDo,
    /// The discard gate would have required the user's approval.
    NeedsPerson,
    /// The worktree was modified while the snapshot was being created.
    Changed,
    /// The name, directory or branch is already in use.
    Taken,
    Limit,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Blocker {
    pub reason: BlockerReason,
    pub detail: String,
    /// A command that is safe to run next.
    #[serde(rename = "remedy")]
    pub suggested_command: Option<String>,
}

impl Blocker {
    pub(crate) fn new(reason: BlockerReason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), suggested_command: None }
    }

    pub(crate) fn with_suggested_command(self, command: String) -> Self {
        Self { suggested_command: Some(command), ..self }
    }

    pub fn is_unknown(&self) -> bool {
        self.reason == BlockerReason::Unknown
    }
}

impl From<Error> for Blocker {
    fn from(error: Error) -> Self {
        Self::new(BlockerReason::Unknown, error.to_string())
    }
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.reason, self.detail)
    }
}

/// All blockers of a command.
#[derive(Debug)]
pub struct Refusal(pub Vec<Blocker>);

impl Refusal {
    pub(crate) fn check_blockers(blockers: Vec<Blocker>) -> Result<(), Self> {
        if blockers.is_empty() { Ok(()) } else { Err(Self(blockers)) }
    }

    pub fn exit_status(&self) -> Exit {
        if self.0.iter().all(Blocker::is_unknown) { Exit::Unknown } else { Exit::Refused }
    }
}

impl From<Blocker> for Refusal {
    fn from(blocker: Blocker) -> Self {
        Self(vec![blocker])
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Blocker::from(error).into()
    }
}

/// Formats the first `MAX_LISTED_PATHS` of `paths`, and the number of omitted ones.
pub(crate) fn format_path_list<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    let mut paths = paths.into_iter();
    let names: Vec<_> = paths.by_ref().take(MAX_LISTED_PATHS).map(|path| text::quote_name(path.as_bytes())).collect();
    match paths.count() {
        0 => names.join(", "),
        remaining_count => format!("{} and {remaining_count} more", names.join(", ")),
    }
}
