//! The engine behind every content check. Each file is read and decoded once and passed to each gate, so the same
//! content gives the same findings in a hook and on the command line.

mod excerpts;
mod lfs;
mod outgoing;

use excerpts::ExcerptCollector;
use gatepost_console::Stream;
use gatepost_console::progress::Progress;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, debug, parallel};
use gatepost_policy::{EffectivePolicy, Mode, Policy};
use gatepost_repo::{Delta, Kind, LfsPointer, NewName, Repo};
use gatepost_scan::Text;
use gatepost_scan::leak::Scanner;
use gatepost_verdict::{Actor, Finding, FindingLocation, Fingerprint, Gate, Severity};

use crate::content::exceptions::Exceptions;
use crate::content::{
    ContentSettings, Document, MAX_FILE_BYTES, MatchSink, Report, ScanCache, ScanItem, ScanTarget, ScanTrigger,
    SkipReason,
};
use crate::gate::ContentCheck;
use crate::registry::{GATES, entry_point};
use crate::{hygiene, leak};

/// Lists the gates that check content.
pub fn list_content_gates() -> Vec<Gate> {
    iterate_content_gates().collect()
}

fn iterate_content_gates() -> impl Iterator<Item = Gate> {
    GATES.iter().copied().filter(|&gate| find_content_check(gate).is_some())
}

fn find_content_check(gate: Gate) -> Option<ContentCheck> {
    entry_point!(content_check())(gate)
}

/// Whether the content gate `gate` can report anything under `policy`.
pub fn is_gate_active(policy: &Policy, gate: Gate) -> bool {
    policy.get_mode(gate) != Mode::Off && is_gate_configured(policy, gate)
}

fn is_gate_configured(policy: &Policy, gate: Gate) -> bool {
    gate != Gate::Rule || policy.list_enabled_rules().any(|(_, rule, _)| rule.content.is_some())
}

pub struct ContentScan<'a> {
    effective_policy: &'a EffectivePolicy,
    gates: Vec<Gate>,
    /// Whether findings that would be notes for a person are refusals.
    pub is_strict: bool,
    leak_scanner: Option<Scanner>,
    exceptions: Exceptions,
    /// `None` if no person reads the output.
    excerpt_collector: Option<ExcerptCollector>,
}

impl<'a> ContentScan<'a> {
    pub fn new(
        repo: Option<&Repo>,
        effective_policy: &'a EffectivePolicy,
        actor: Actor,
        trigger: ScanTrigger,
        gates: &[Gate],
    ) -> Result<Self> {
        let gates: Vec<_> =
            gates.iter().copied().filter(|&gate| is_gate_active(&effective_policy.policy, gate)).collect();
        Ok(Self {
            effective_policy,
            is_strict: actor == Actor::Agent && trigger == ScanTrigger::Commit,
            leak_scanner: gates
                .contains(&Gate::Leak)
                .then(|| leak::build_scanner(repo, effective_policy))
                .transpose()?,
            exceptions: Exceptions::load(repo, effective_policy, actor, trigger)?,
            excerpt_collector: (Stream::Stdout.is_for_person() || Stream::Stderr.is_for_person())
                .then(|| ExcerptCollector::new(repo)),
            gates,
        })
    }

    /// Notes on configured rules that the scan does not support.
    pub fn notes(&self) -> &[String] {
        self.leak_scanner.as_ref().map_or(&[], Scanner::notes)
    }

    pub fn run(&self, repo: Option<&Repo>, target: ScanTarget) -> Result<Report> {
        self.run_gates(repo, target, &self.gates)
    }

    /// Scans every file of a repository, and also reports the unused exceptions.
    pub fn run_on_all_files(&self, repo: Option<&Repo>, target: ScanTarget) -> Result<Report> {
        let mut report = self.run(repo, target)?;
        let unused = self.exceptions.list_unused(&self.gates, &report.suppressed);
        report.unused_exceptions.extend(unused);
        Ok(report)
    }

    fn run_gates(&self, repo: Option<&Repo>, target: ScanTarget, gates: &[Gate]) -> Result<Report> {
        let delta = target.compute_delta(repo)?;
        let scan_cache = ScanCache::new(target, &delta, &self.effective_policy.policy);
        let items = target.list_items(&delta, |blob, path| scan_cache.is_renamed(blob, path));
        let progress = Progress::new(items.len(), "files");
        let reports = parallel::map_items(&items, &repo.cloned(), |repo, item| {
            let gates: Vec<_> = gates
                .iter()
                .copied()
                .filter(|&gate| self.effective_policy.policy.covers_path(gate, item.path))
                .collect();
            let mut report = Report::default();
            if let Err(error) = self.scan_item(repo.as_ref(), item, &gates, &scan_cache, &mut report) {
                report.evaluation.unknown.push(error.with_context(item.display_path));
            }
            progress.tick();
            report
        });
        let name_report = gates.contains(&Gate::Hygiene).then(|| self.check_names(target, &delta));
        let mut report: Report = name_report.into_iter().chain(reports).collect();
        if let Some(scanner) = &self.leak_scanner {
            report.redact_secrets(|text| leak::redact_with_scanner(scanner, text));
        }
        debug!("content gates {gates:?} ran: {}", report.format_summary());
        Ok(report)
    }

    fn check_names(&self, target: ScanTarget, delta: &Delta) -> Report {
        let file_names = if let ScanTarget::Files(files) = target {
            NewName::from_paths(files.iter().map(|file| &file.path))
        } else {
            Vec::new()
        };
        let mut report = Report::default();
        for name in file_names.iter().chain(&delta.new_names) {
            // A directory is excluded if the files in it are.
            let is_covered = || {
                [name.path.clone(), name.path.join(b"file")]
                    .iter()
                    .all(|path| self.effective_policy.policy.covers_path(Gate::Hygiene, path))
            };
            for (rule, message) in hygiene::check_name(name).filter(|_| is_covered()) {
                self.report_path(&mut report, rule, &name.path, &name.path, message, None);
            }
        }
        report
    }

    /// Records a finding that is about a path and not about any of its lines.
    fn report_path(
        &self,
        report: &mut Report,
        rule: hygiene::Rule,
        path: &RepoPath,
        display_path: &RepoPath,
        message: String,
        suggested_command: Option<String>,
    ) {
        let (rule, location) = (rule.id(), FindingLocation::from_path(display_path.clone()));
        let fingerprint = Fingerprint::from_content(rule, path.as_bytes());
        match self.exceptions.find_suppression(fingerprint) {
            Some(source) => report.add_suppressed(rule, location, fingerprint, source),
            None => {
                let severity = self.effective_policy.policy.adjust_severity(Gate::Hygiene, Severity::Deny);
                report.evaluation.findings.push(Finding {
                    rule,
                    severity,
                    location,
                    message,
                    suggested_command,
                    fingerprint: Some(fingerprint),
                });
            }
        }
    }

    /// Checks `item` if it is a new symbolic link or gitlink. `skip` tells which of them it is.
    fn check_local_entry(
        &self,
        repo: &Repo,
        item: &ScanItem,
        skip: SkipReason,
        scan_cache: &ScanCache,
        report: &mut Report,
    ) -> Result<()> {
        let (rule, message) = match skip {
            SkipReason::Link if !scan_cache.had_entry(item.path, Kind::Symlink) => {
                (hygiene::Rule::LocalLink, hygiene::check_link(repo, item.path, &item.read_link_target(Some(repo))?)?)
            }
            SkipReason::Submodule if !scan_cache.had_entry(item.path, Kind::Submodule) => {
                let is_repository = item.get_disk_path().is_none_or(|directory| directory.join(".git").exists());
                let is_embedded = is_repository && !scan_cache.is_submodule(repo, item.path)?;
                (
                    hygiene::Rule::EmbeddedRepository,
                    is_embedded.then(|| hygiene::EMBEDDED_REPOSITORY_MESSAGE.to_owned()),
                )
            }
            _ => return Ok(()),
        };
        if let Some(message) = message {
            let relative_path = repo.location().relative_path_to_root().join(item.path.as_bytes());
            let unstage_command =
                scan_cache.is_of_index().then(|| format!("git reset -q -- {}", relative_path.to_shell_word()));
            self.report_path(report, rule, item.path, item.display_path, message, unstage_command);
        }
        Ok(())
    }

    fn scan_item(
        &self,
        repo: Option<&Repo>,
        item: &ScanItem,
        gates: &[Gate],
        scan_cache: &ScanCache,
        report: &mut Report,
    ) -> Result<()> {
        let size = if gates.is_empty() { Err(SkipReason::Excluded) } else { item.get_size(repo)? };
        if let (Some(repo), Err(skip), true) = (repo, size, gates.contains(&Gate::Hygiene)) {
            self.check_local_entry(repo, item, skip, scan_cache, report)?;
        }
        let size = match size {
            Ok(size) => size,
            // As with a link, the other gates skip it.
            Err(SkipReason::Lfs)
                if let (Some(disk_path), true) = (item.get_disk_path(), gates.contains(&Gate::Leak)) =>
            {
                self.scan_lfs_content(repo, item, disk_path, gates, scan_cache, report)?;
                return report.add_skipped(item.display_path, SkipReason::Lfs);
            }
            // A symbolic link is never followed, but an absolute target may reveal its author's home directory.
            Err(SkipReason::Link) if gates.contains(&Gate::Leak) => {
                let target = item.read_link_target(repo)?;
                self.check_document(
                    Document::new(self.settings(), repo, item, &Text::decode(&target), scan_cache),
                    &[Gate::Leak],
                    report,
                )?;
                return report.add_skipped(item.display_path, SkipReason::Link);
            }
            Err(skip) => return report.add_skipped(item.display_path, skip),
        };
        if gates.contains(&Gate::Hygiene)
            && item.parent_blobs.is_empty()
            && let Some((rule, message)) = hygiene::check_new_file_size(size)
        {
            self.report_path(report, rule, item.path, item.display_path, message, None);
        }
        if size > MAX_FILE_BYTES {
            // An exception for the file's size also accepts that the file is not scanned.
            let fingerprint = Fingerprint::from_content(hygiene::Rule::LargeFile.id(), item.path.as_bytes());
            report.too_large.push(fingerprint);
            if self.exceptions.find_suppression(fingerprint).is_some() {
                return report.add_skipped(item.display_path, SkipReason::Large);
            }
            let advice =
                format!("keep it in LFS, or accept it unread with `gatepost allow {fingerprint} --reason why`");
            return Err(Error::new(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)).hint(advice));
        }
        let bytes = item.read_content(repo, size)?;
        if let (Some(repo), Some(pointer)) = (repo, LfsPointer::parse(&bytes)) {
            return self.scan_lfs_content(
                Some(repo),
                item,
                &repo.get_lfs_object_path(pointer),
                gates,
                scan_cache,
                report,
            );
        }
        let text = Text::decode(&bytes);
        // Only the leak gate applies to a binary file.
        let gates: Vec<_> = gates.iter().copied().filter(|&gate| gate == Gate::Leak || !text.is_binary()).collect();
        if gates.is_empty() {
            return report.add_skipped(item.display_path, SkipReason::Binary);
        }
        (report.files_read, report.bytes_read) = (1, bytes.len());
        self.check_document(Document::new(self.settings(), repo, item, &text, scan_cache), &gates, report)
    }

    fn check_document(&self, document: Document, gates: &[Gate], report: &mut Report) -> Result<()> {
        let mut sink = MatchSink::new(&document, &self.exceptions);
        let selected = GATES.iter().copied().filter(|gate| gates.contains(gate));
        let result = selected.filter_map(find_content_check).try_for_each(|check| check(&document, &mut sink));
        let configured =
            iterate_content_gates().filter(|&gate| is_gate_configured(&self.effective_policy.policy, gate));
        let mut document_report = sink.finish(gates.len() == configured.count());
        if let Some(collector) = &self.excerpt_collector {
            collector.add_excerpts(&document, &mut document_report);
        }
        report.merge(document_report);
        result
    }

    fn settings(&self) -> ContentSettings<'_> {
        ContentSettings {
            effective_policy: self.effective_policy,
            is_strict: self.is_strict,
            leak_scanner: self.leak_scanner.as_ref(),
        }
    }

    /// Scans the `message` of a commit or a tag. Findings use `name` as their path.
    pub fn scan_message(&self, name: &str, message: &[u8]) -> Result<Report> {
        let mut report = Report::default();
        if self.leak_scanner.is_some() {
            let (path, display_path, delta) = (RepoPath::default(), RepoPath::new(name), Delta::default());
            let (item, text) = (ScanItem::for_message(&path, &display_path), Text::decode(message));
            let scan_cache = ScanCache::new(ScanTarget::Files(&[]), &delta, &self.effective_policy.policy);
            self.check_document(
                Document::new(self.settings(), None, &item, &text, &scan_cache),
                &[Gate::Leak],
                &mut report,
            )?;
            report.messages_read = 1;
        }
        Ok(report)
    }
}
