//! Collects the source lines of a document's findings.

use std::sync::OnceLock;

use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_scan::leak::{Scanner, find_masked_ranges};

use crate::content::{Document, Excerpt, Report};
use crate::leak;

/// Finding a column reads its whole line, so a file's later findings get no excerpt.
const MAX_EXCERPTS_PER_FILE: usize = 50;

/// Masks what `gatepost redact` masks and what the clone's leak scanner finds,
/// even if the `leak` gate is off or an exception covers it.
pub(super) struct ExcerptCollector {
    location: Option<Location>,
    /// Built at the first finding; `None` after an error.
    scanner: OnceLock<Option<Scanner>>,
}

impl ExcerptCollector {
    pub fn new(repo: Option<&Repo>) -> Self {
        Self { location: repo.map(|repo| repo.location().clone()), scanner: OnceLock::new() }
    }

    /// Adds no excerpt if the document cannot be scanned for credentials.
    pub fn add_excerpts(&self, document: &Document, report: &mut Report) {
        if report.evaluation.findings.is_empty() || document.text.is_binary() {
            return;
        }
        let build_scanner = || {
            let repo = self.location.clone().map(Repo::open).transpose().ok()?;
            leak::build_scanner(repo.as_ref(), document.settings.effective_policy).ok()
        };
        let Some(scanner) = self.scanner.get_or_init(build_scanner) else { return };
        let path = document.path().as_bytes();
        let mut secrets = find_masked_ranges(&[path.to_vec()], document.text);
        if scanner.scan(path, document.text, &mut |leak| secrets.push(leak.range)).is_err() {
            return;
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| secret.start);
        let excerpts = report.evaluation.findings.iter().take(MAX_EXCERPTS_PER_FILE).filter_map(|finding| {
            let (line, column) = finding.location.line.zip(finding.location.column)?;
            let excerpt = Excerpt::new(document.text.as_str(), document.get_line_range(line), line, column, &secrets)?;
            Some(((finding.location.clone(), finding.fingerprint), excerpt))
        });
        report.excerpts.extend(excerpts);
    }
}
