//! The result of a scan: what was found, suppressed, read and skipped.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, text};
use gatepost_verdict::{Evaluation, FindingLocation, Fingerprint, Gate, RuleId};
use serde::Serialize;

use super::exceptions::{SuppressedFinding, SuppressionSource};
use super::excerpt::Excerpt;

/// Why a file's content was not checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SkipReason {
    Binary,
    Excluded,
    /// Over the size limit, with an exception that accepts it unscanned.
    Large,
    Lfs,
    Link,
    /// Tracked, and not on disk.
    Missing,
    /// A pipe, a socket or a device.
    Special,
    Submodule,
    /// Renamed, with the same bytes.
    Unchanged,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SkippedFile {
    pub path: RepoPath,
    pub reason: SkipReason,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// Findings past the limit for one file, which are counted and not listed.
    #[serde(rename = "unlisted")]
    pub unlisted_count: usize,
    #[serde(rename = "allowed")]
    pub suppressed: Vec<SuppressedFinding>,
    pub unused_exceptions: Vec<String>,
    pub files_read: usize,
    pub bytes_read: usize,
    pub messages_read: usize,
    pub skipped: Vec<SkippedFile>,
    #[serde(skip)]
    pub(super) unlisted: BTreeSet<Fingerprint>,
    #[serde(skip)]
    pub(crate) too_large: Vec<Fingerprint>,
    /// The reported rules that no exception can suppress.
    #[serde(skip)]
    pub(super) unsuppressible_rules: BTreeSet<RuleId>,
    /// The source lines of findings. Collected only if a person reads the output.
    #[serde(skip)]
    pub(crate) excerpts: BTreeMap<(FindingLocation, Option<Fingerprint>), Excerpt>,
}

impl From<Evaluation> for Report {
    fn from(evaluation: Evaluation) -> Self {
        Self { evaluation, ..Self::default() }
    }
}

impl Report {
    pub(crate) fn add_skipped(&mut self, path: &RepoPath, reason: SkipReason) -> Result<()> {
        self.skipped.push(SkippedFile { path: path.clone(), reason });
        Ok(())
    }

    /// Records a suppressed finding, once per line and exception.
    pub(crate) fn add_suppressed(
        &mut self,
        rule: RuleId,
        location: FindingLocation,
        fingerprint: Fingerprint,
        source: SuppressionSource,
    ) {
        if self
            .suppressed
            .last()
            .is_none_or(|last| (last.fingerprint, last.location.line) != (fingerprint, location.line))
        {
            self.suppressed.push(SuppressedFinding { rule, location, fingerprint, source });
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.evaluation.extend(other.evaluation);
        self.unlisted_count += other.unlisted_count;
        self.suppressed.extend(other.suppressed);
        self.unused_exceptions.extend(other.unused_exceptions);
        self.files_read += other.files_read;
        self.bytes_read += other.bytes_read;
        self.messages_read += other.messages_read;
        self.skipped.extend(other.skipped);
        self.unlisted.extend(other.unlisted);
        self.too_large.extend(other.too_large);
        self.unsuppressible_rules.extend(other.unsuppressible_rules);
        for (key, excerpt) in other.excerpts {
            self.excerpts.entry(key).or_insert(excerpt);
        }
    }

    /// Redacts secrets in file names and exception reasons. `redact` returns `None` for text without a secret.
    pub(crate) fn redact_secrets(&mut self, redact: impl Fn(&[u8]) -> Option<String>) {
        let locations = self
            .evaluation
            .findings
            .iter_mut()
            .map(|finding| &mut finding.location)
            .chain(self.suppressed.iter_mut().map(|entry| &mut entry.location));
        let mut last: Option<(RepoPath, Option<String>)> = None;
        for location in locations {
            let (_, redacted_text) = last
                .take_if(|(path, _)| *path == location.path)
                .unwrap_or_else(|| (RepoPath::default(), redact(location.path.as_bytes())));
            last = Some((location.path.clone(), redacted_text.clone()));
            redacted_text.into_iter().for_each(|redacted_text| location.path = RepoPath::new(redacted_text));
        }
        for suppressed in &mut self.suppressed {
            if let SuppressionSource::Listed(reason) = &mut suppressed.source {
                redact(reason.as_bytes()).into_iter().for_each(|redacted_text| *reason = redacted_text);
            }
        }
    }

    /// Removes duplicates, which arise when several commits or refs add the same content.
    pub(crate) fn deduplicate(&mut self) {
        let (mut seen_findings, mut suppressed, mut seen_errors) = (HashSet::new(), HashSet::new(), HashSet::new());
        self.evaluation
            .findings
            .retain(|finding| seen_findings.insert((finding.fingerprint, finding.location.to_string())));
        self.evaluation.unknown.retain(|error| seen_errors.insert(error.to_string()));
        self.suppressed.retain(|entry| suppressed.insert((entry.fingerprint, entry.location.path.clone())));
        self.skipped.sort();
        self.skipped.dedup();
    }

    /// The fingerprints that a person accepts by allowing this commit: all refusals, and its leak exceptions.
    pub fn fingerprints_accepted_by_commit(&self) -> impl Iterator<Item = Fingerprint> {
        let refused = self.evaluation.refusals().filter_map(|finding| finding.fingerprint);
        let suppressed = self
            .suppressed
            .iter()
            .map(|suppressed| suppressed.fingerprint)
            .filter(|fingerprint| fingerprint.gate == Gate::Leak);
        let unlisted = self.unlisted.iter().copied().filter(|_| self.evaluation.refusals().next().is_some());
        refused.chain(suppressed).chain(unlisted).chain(self.too_large.iter().copied())
    }

    pub fn is_empty(&self) -> bool {
        self.files_read + self.messages_read == 0 && self.skipped.is_empty() && self.evaluation.unknown.is_empty()
    }

    /// "2 findings; read 10 files, skipped 1 (1 binary)".
    pub fn format_summary(&self) -> String {
        let mut summary = text::format_count(self.evaluation.findings.len() + self.unlisted_count, "finding");
        let mut add_if = |count: usize, part: String| summary.extend((count > 0).then_some(part));
        add_if(self.unlisted_count, format!(" ({} not listed)", self.unlisted_count));
        add_if(self.suppressed.len(), format!(", {} allowed", self.suppressed.len()));
        add_if(1, format!("; read {}", text::format_count(self.files_read, "file")));
        add_if(self.messages_read, format!(" and {}", text::format_count(self.messages_read, "message")));
        let mut reasons = BTreeMap::new();
        for skipped in &self.skipped {
            *reasons.entry(skipped.reason).or_insert(0_usize) += 1;
        }
        let reasons: Vec<_> = reasons.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
        add_if(self.skipped.len(), format!(", skipped {} ({})", self.skipped.len(), reasons.join(", ")));
        add_if(self.evaluation.unknown.len(), format!(", could not check {}", self.evaluation.unknown.len()));
        summary
    }
}

impl FromIterator<Self> for Report {
    fn from_iter<I: IntoIterator<Item = Self>>(reports: I) -> Self {
        let mut merged = Self::default();
        reports.into_iter().for_each(|report| merged.merge(report));
        merged
    }
}
