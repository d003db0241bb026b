//! Exceptions, keyed by content so that they survive a rebase and hide nothing else.
//!
//! The repository's exceptions are the lines of [`FILE_NAME`]. Findings that a person accepted in this clone are also
//! recorded in the state directory. That record lets the push pass after an override, and distinguishes a person's leak
//! exception from an agent's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, files, text};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::state::StateDirectory;
use gatepost_repo::{ObjectId, Repo};
use gatepost_scan::Text;
use gatepost_verdict::{Actor, FindingLocation, Fingerprint, Gate, RuleId};
use serde::Serialize;

use super::ScanTrigger;

pub const FILE_NAME: &str = ".gatepost-allow";

/// When followed by a reason, suppresses the findings on its line.
const INLINE_MARKER: &str = concat!("gatepost", ":allow");

/// Reasons by fingerprint.
pub type ExceptionList = BTreeMap<Fingerprint, String>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SuppressionSource {
    /// In the repository's list, with this reason.
    Listed(String),
    /// By a marker on the line. Its reason is never shown, since the line may hold a secret.
    Inline,
    AcceptedAtCommit,
}

impl fmt::Display for SuppressionSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Listed(reason) => write!(f, "{FILE_NAME}: {reason}"),
            Self::Inline => f.write_str("a marker on the line"),
            Self::AcceptedAtCommit => f.write_str("a person, at commit"),
        }
    }
}

impl Serialize for SuppressionSource {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A finding that an exception covers.
#[derive(Debug, Serialize)]
pub struct SuppressedFinding {
    pub rule: RuleId,
    #[serde(flatten)]
    pub location: FindingLocation,
    pub fingerprint: Fingerprint,
    #[serde(rename = "by")]
    pub source: SuppressionSource,
}

pub fn parse_exceptions(bytes: &[u8]) -> Result<ExceptionList> {
    let text = Text::decode(bytes);
    // Conflict markers are skipped; the hygiene gate reports them.
    let entries = (1..)
        .zip(text.as_str().lines().flat_map(|line| line.split('\r')).map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', '<', '=', '>', '|']));
    let entries = entries.map(|(number, line): (usize, _)| {
        let entry = line
            .split_once(char::is_whitespace)
            .and_then(|(fingerprint, reason)| Some((fingerprint.parse().ok()?, reason.trim().to_owned())));
        entry.ok_or_else(|| Error::new(format!("{FILE_NAME} line {number} is not a fingerprint and a reason")))
    });
    entries.collect()
}

/// Records that a person has accepted these findings in this clone.
pub fn record_accepted(state: &StateDirectory, fingerprints: impl IntoIterator<Item = Fingerprint>) -> Result<()> {
    fingerprints
        .into_iter()
        .try_for_each(|fingerprint| files::create_exclusive(&get_acceptance_path(state, fingerprint)).map(drop))
}

fn get_acceptance_path(state: &StateDirectory, fingerprint: Fingerprint) -> std::path::PathBuf {
    state.join("accepted").join(fingerprint.to_string())
}

/// Whether `line` has the inline marker followed by a reason. A quoted marker is documentation and does not count.
pub(super) fn is_marked(line: &str) -> bool {
    line.split_once(INLINE_MARKER).is_some_and(|(before, after)| {
        // With only CR for line ends, a whole file would be one line.
        !line.contains('\r')
            && !before.ends_with(['`', '"', '\''])
            && after.starts_with([' ', '\t', ':'])
            && after.contains(char::is_alphanumeric)
    })
}

pub(super) fn may_have_markers(text: &str) -> bool {
    bstr::ByteSlice::contains_str(text.as_bytes(), INLINE_MARKER)
}

pub(crate) struct Exceptions {
    listed: ExceptionList,
    on_trunk: ExceptionList,
    state: Option<StateDirectory>,
    trigger: ScanTrigger,
    /// `false` for an agent's commit or push, which must not suppress its own leaks.
    pub trusts_author: bool,
}

impl Exceptions {
    pub fn load(
        repo: Option<&Repo>,
        effective_policy: &EffectivePolicy,
        actor: Actor,
        trigger: ScanTrigger,
    ) -> Result<Self> {
        let read = |bytes: Option<Vec<u8>>| parse_exceptions(&bytes.unwrap_or_default());
        let root = repo.and_then(|repo| repo.location().root.as_ref());
        let listed = read(
            root.map(|root| files::read_with_size_limit(&root.join(FILE_NAME), gatepost_policy::MAX_ROOT_CONFIG_MIB))
                .transpose()?
                .flatten(),
        )?;
        let from_trunk = repo.filter(|_| actor == Actor::Agent || root.is_none());
        let on_trunk =
            read(from_trunk.map(|repo| effective_policy.read_root_config_file(repo, FILE_NAME)).transpose()?.flatten())
                .map_err(|error| error.with_context("on trunk").hint("a person must correct it there"))?;
        let trusts_author = actor == Actor::Person || trigger == ScanTrigger::Review;
        Ok(Self { listed, on_trunk, state: repo.map(Repo::state), trigger, trusts_author })
    }

    /// Adds the exceptions listed in `commit`.
    pub fn add_from_commit(&mut self, repo: &Repo, commit: ObjectId) -> Result<()> {
        if let Some(blob) = repo.find_file_blob(Some(commit), &RepoPath::new(FILE_NAME))? {
            self.listed.extend(parse_exceptions(&repo.read_blob(blob)?)?);
        }
        Ok(())
    }

    pub fn was_accepted(&self, fingerprint: Fingerprint) -> bool {
        self.state.as_ref().is_some_and(|state| get_acceptance_path(state, fingerprint).exists())
    }

    pub fn find_suppression(&self, fingerprint: Fingerprint) -> Option<SuppressionSource> {
        let is_trusted = || fingerprint.gate != Gate::Leak || self.trusts_author || self.was_accepted(fingerprint);
        match self.listed.get(&fingerprint).filter(|_| is_trusted()).or(self.on_trunk.get(&fingerprint)) {
            Some(reason) => Some(SuppressionSource::Listed(text::escape_and_truncate(reason, 200))),
            None => (self.trigger == ScanTrigger::Push && self.was_accepted(fingerprint))
                .then_some(SuppressionSource::AcceptedAtCommit),
        }
    }

    /// Lists the exceptions for `gates` that no entry of `used` matches.
    pub fn list_unused(&self, gates: &[Gate], used: &[SuppressedFinding]) -> Vec<String> {
        let used: BTreeSet<_> = used.iter().map(|suppressed| suppressed.fingerprint).collect();
        let unused = self
            .listed
            .iter()
            .filter(|(fingerprint, _)| gates.contains(&fingerprint.gate) && !used.contains(fingerprint));
        unused.map(|(fingerprint, reason)| format!("{FILE_NAME}: {fingerprint} {}", text::quote_name(reason))).collect()
    }
}
