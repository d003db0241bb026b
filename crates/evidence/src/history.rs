//! The runs of one subject, and the status derived from them.

use std::fmt;

use gatepost_core::text;
use gatepost_core::time::Timestamp;
use gatepost_policy::Check;
use gatepost_repo::location::WorktreeId;
use gatepost_verdict::Actor;
use serde::{Deserialize, Serialize};

/// The result of one run. Only `Passed` and `Failed` are verdicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[strum(to_string = "passed")]
    Passed,
    #[strum(to_string = "failed")]
    Failed,
    #[strum(to_string = "could not run")]
    CouldNotRun,
    #[strum(to_string = "timed out")]
    TimedOut,
    #[strum(to_string = "changed the content that it covers")]
    ChangedContent,
}

impl Outcome {
    pub fn is_verdict(self) -> bool {
        matches!(self, Self::Passed | Self::Failed)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub outcome: Outcome,
    pub started: Timestamp,
    pub duration_ms: u64,
    /// `None` if a signal terminated the check.
    pub exit: Option<i32>,
    /// The SHA-256 of standard output and standard error together.
    pub output_hash: String,
    /// The number of executed tests in the JUnit report.
    pub tests: Option<u64>,
    /// An explanation beyond the exit code.
    pub detail: Option<String>,
    pub worktree: WorktreeId,
    pub site: RunLocation,
    pub actor: Actor,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum RunLocation {
    Worktree,
    /// A temporary checkout. After a failure, `lacked` lists files of the worktree that the checkout did not have.
    Copy {
        lacked: Option<String>,
    },
}

/// Prints an absolute time, because `allow-once` identifies a refusal by its exact text.
impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exit = self.exit.filter(|&code| code != 0).map(|code| format!("exit {code}"));
        let tests = self.tests.map(|count| text::format_count(count as usize, "test"));
        let seconds = format!("{:.1} s", self.duration_ms as f64 / 1e3);
        let details: Vec<_> = [self.detail.clone(), exit, tests, Some(seconds)].into_iter().flatten().collect();
        write!(f, "{} ({}) at {} in ", self.outcome, details.join(", "), self.started)?;
        match &self.site {
            RunLocation::Worktree => self.worktree.fmt(f),
            RunLocation::Copy { lacked: None } => f.write_str("a temporary checkout"),
            RunLocation::Copy { lacked: Some(missing) } => {
                write!(f, "a temporary checkout without {missing} (see the key `borrow`)")
            }
        }
    }
}

/// A user's approval to proceed without a passing run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Waiver {
    pub time: Timestamp,
    pub reason: String,
}

impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "waived by a person at {}, for this content: \"{}\"",
            self.time,
            text::escape_and_truncate(&self.reason, 300)
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EvidenceStatus {
    Passed,
    Failed,
    /// It has both failed and passed.
    Flaky,
    /// No run has reached a verdict.
    Missing,
}

#[derive(Debug, Clone, Default)]
pub struct History {
    /// Oldest first.
    pub runs: Vec<Run>,
    pub(crate) waiver: Option<Waiver>,
    /// A record exists, but its signature is invalid.
    pub(crate) has_invalid_signature: bool,
}

impl History {
    pub fn compute_status(&self) -> EvidenceStatus {
        let passes = || self.runs.iter().filter(|run| run.outcome == Outcome::Passed);
        // A failure in a checkout without some ignored files does not contradict a pass in the worktree.
        let passed_in_worktree = passes().any(|run| run.site == RunLocation::Worktree);
        let is_ignorable = |run: &Run| passed_in_worktree && matches!(run.site, RunLocation::Copy { lacked: Some(_) });
        match (
            passes().next().is_some(),
            self.runs.iter().any(|run| run.outcome == Outcome::Failed && !is_ignorable(run)),
        ) {
            (true, false) => EvidenceStatus::Passed,
            (true, true) => EvidenceStatus::Flaky,
            (false, true) => EvidenceStatus::Failed,
            (false, false) => EvidenceStatus::Missing,
        }
    }

    /// Returns the waiver only if `check.waivable` is set.
    pub fn effective_waiver(&self, check: &Check) -> Option<&Waiver> {
        self.waiver.as_ref().filter(|_| check.waivable)
    }

    pub fn describe_ignored_record(&self) -> Option<String> {
        self.has_invalid_signature.then(|| "a record without a valid signature was ignored".to_owned())
    }

    pub fn last_verdict(&self) -> Option<&Run> {
        let has_passed = self.compute_status() == EvidenceStatus::Passed;
        self.runs.iter().rfind(|run| run.outcome.is_verdict() && !(has_passed && run.outcome == Outcome::Failed))
    }
}
