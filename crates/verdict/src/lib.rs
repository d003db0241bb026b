//! Gate results: findings with their rule ids, the combined verdict, and exit codes.

mod gate_list;
pub mod log;

use std::fmt;
use std::process::ExitCode;

pub use gate_list::Gate;
use gatepost_core::Error;
use gatepost_core::paths::RepoPath;
use serde::{Deserialize, Serialize};

/// A rule's id, shown as `gate/rule`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId {
    pub gate: Gate,
    pub name: &'static str,
}

impl RuleId {
    pub fn new(gate: Gate, name: impl Into<&'static str>) -> Self {
        Self { gate, name: name.into() }
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.gate, self.name)
    }
}

impl Serialize for RuleId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Identifies a finding by its rule and content, independent of its location. Displayed as `gate-HEX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint {
    pub gate: Gate,
    hash: u64,
}

impl Fingerprint {
    /// Users commit fingerprints, so this algorithm must never change.
    pub fn from_content(rule: RuleId, content: &[u8]) -> Self {
        use sha2::Digest;
        let hash = sha2::Sha256::new().chain_update(rule.name).chain_update([0]).chain_update(content).finalize();
        Self { gate: rule.gate, hash: hash.iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte)) }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:016x}", self.gate, self.hash)
    }
}

impl std::str::FromStr for Fingerprint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.trim_matches(['[', ']']).split_once('-').filter(|(_, hex)| hex.len() == 16);
        let parsed = parts
            .and_then(|(gate, hex)| Some(Self { gate: gate.parse().ok()?, hash: u64::from_str_radix(hex, 16).ok()? }));
        parsed.ok_or("a fingerprint is a gate's name, a dash and 16 hex digits")
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Who is acting.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Actor {
    Person,
    Agent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Ask,
    Deny,
}

/// The location of a finding. Lines and columns are one-based.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct FindingLocation {
    /// A file, or a ref for the push gate.
    pub path: RepoPath,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl FindingLocation {
    pub fn from_path(path: RepoPath) -> Self {
        Self { path, ..Self::default() }
    }
}

impl fmt::Display for FindingLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The location starts a line, and a CI runner interprets a line that starts with `::` as a command.
        if self.path.as_bytes().trim_ascii_start().starts_with(b"::") {
            f.write_str("./")?;
        }
        self.path.fmt(f)?;
        [self.line, self.column].into_iter().flatten().try_for_each(|number| write!(f, ":{number}"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub rule: RuleId,
    pub severity: Severity,
    #[serde(flatten)]
    pub location: FindingLocation,
    pub message: String,
    /// A command that is safe to run next.
    #[serde(rename = "remedy")]
    pub suggested_command: Option<String>,
    /// Set only for a finding about content.
    pub fingerprint: Option<Fingerprint>,
}

impl Finding {
    /// Returns the message, followed by the fingerprint unless the finding is a note.
    pub fn format_message(&self) -> String {
        match self.fingerprint.filter(|_| self.severity > Severity::Note) {
            Some(fingerprint) => format!("{} [{fingerprint}]", self.message),
            None => self.message.clone(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let note = if self.severity == Severity::Note { "note: " } else { "" };
        write!(f, "{}: {note}{}: {}", self.location, self.rule, self.format_message())
    }
}

/// In ascending order of precedence: a refusal outranks `Unknown`, which outranks a note.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Pass,
    Note,
    Unknown,
    Ask,
    Deny,
}

/// The findings of the gates, and the errors that prevented a check.
#[derive(Debug, Default, Serialize)]
pub struct Evaluation {
    pub findings: Vec<Finding>,
    pub unknown: Vec<Error>,
}

impl Evaluation {
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.findings.iter().map(|finding| match finding.severity {
            Severity::Note => Verdict::Note,
            Severity::Ask => Verdict::Ask,
            Severity::Deny => Verdict::Deny,
        });
        verdicts.chain(self.unknown.first().map(|_| Verdict::Unknown)).max().unwrap_or(Verdict::Pass)
    }

    pub fn extend(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.unknown.extend(other.unknown);
    }

    /// The findings that block the action.
    pub fn refusals(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity > Severity::Note)
    }

    /// The distinct suggested commands of the findings.
    pub fn list_suggested_commands(&self) -> impl Iterator<Item = &str> {
        let mut seen = std::collections::HashSet::new();
        self.findings
            .iter()
            .filter_map(|finding| finding.suggested_command.as_deref())
            .filter(move |&it| seen.insert(it))
    }

    /// Returns the value of `result`, or records its error in `unknown` and returns `None`.
    pub fn record_if_error<T>(&mut self, result: gatepost_core::Result<T>) -> Option<T> {
        result.map_err(|error| self.unknown.push(error)).ok()
    }
}

impl From<Error> for Evaluation {
    fn from(error: Error) -> Self {
        Self { findings: Vec::new(), unknown: vec![error] }
    }
}

/// One line per finding and per error, then one per distinct suggested command.
impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        self.unknown.iter().try_for_each(|error| writeln!(f, "could not check: {error}"))?;
        self.list_suggested_commands().try_for_each(|command| writeln!(f, "next: {command}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Success, or no findings.
    Clean,
    /// The action was refused, or a check has findings.
    Refused,
    /// A check could not be completed, or the usage was invalid.
    Unknown,
    /// The exit status of a command that was run for the user.
    Forwarded(i32),
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass | Verdict::Note => Self::Clean,
            Verdict::Unknown => Self::Unknown,
            Verdict::Ask | Verdict::Deny => Self::Refused,
        }
    }
}

impl Exit {
    pub fn code(self) -> i32 {
        match self {
            Self::Clean => 0,
            Self::Refused => 1,
            Self::Unknown => 2,
            Self::Forwarded(status) => status,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        // Windows has 32-bit exit statuses, which `ExitCode` cannot hold.
        Self::from(u8::try_from(exit.code()).unwrap_or_else(|_| std::process::exit(exit.code())))
    }
}
