//! The result of one request.

use std::collections::BTreeSet;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, text};
use gatepost_verdict::Exit;
use serde::{Deserialize, Serialize};

pub(crate) const MAX_LISTED_ITEMS: usize = 5;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Landed,
    /// Trunk has everything that the branch changes.
    AlreadyLanded,
    /// A dry run found no reason to refuse the branch.
    WouldLand,
    Conflict,
    /// A content gate refuses the commits, or they make the policy invalid.
    Findings,
    CheckFailed,
    /// A checkout of trunk cannot follow.
    Blocked,
    /// The branch was amended, reset or deleted while it waited.
    Rewritten,
    #[default]
    Unknown,
}

impl Status {
    pub fn is_on_trunk(self) -> bool {
        matches!(self, Self::Landed | Self::AlreadyLanded)
    }

    pub fn to_exit(self) -> Exit {
        match self {
            Self::Landed | Self::AlreadyLanded | Self::WouldLand => Exit::Clean,
            Self::Conflict | Self::Findings | Self::CheckFailed | Self::Blocked | Self::Rewritten => Exit::Refused,
            Self::Unknown => Exit::Unknown,
        }
    }
}

/// How a branch's commits are put on trunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Method {
    FastForward,
    Rebase,
    Squash,
    Merge,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub message: String,
    /// The tip of trunk that contains the branch.
    pub commit: Option<String>,
    pub method: Option<Method>,
    /// The files that conflict, have findings, or are in the way.
    pub files: Vec<RepoPath>,
    /// The ids of the rules that have findings.
    pub rules: BTreeSet<String>,
    /// The check that did not pass.
    pub check: Option<String>,
    /// The findings, or the end of the check's output.
    pub output: String,
    pub notes: Vec<String>,
    /// A command that is safe to run next.
    #[serde(rename = "remedy")]
    pub suggested_command: Option<String>,
}

impl Outcome {
    pub(crate) fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), ..Self::default() }
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::new(Status::Unknown, error.to_string())
    }
}

pub(crate) fn format_files(files: &[RepoPath]) -> String {
    let names: Vec<_> = files.iter().map(|path| text::quote_name(path.as_bytes())).collect();
    text::format_truncated_list(&names, MAX_LISTED_ITEMS)
}
