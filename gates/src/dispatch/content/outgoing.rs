//! Scans commits that are about to be shared, regardless of how they were created.
//!
//! A key is exposed even if a later commit removes it, so every commit and message is scanned for leaks. The other
//! gates check only the net result.

use std::collections::HashSet;

use gatepost_console::progress::Progress;
use gatepost_core::{Error, Result, parallel};
use gatepost_repo::ObjectId;
use gatepost_repo::{Commit, Repo};
use gatepost_verdict::Gate;

use super::ContentScan;
use crate::content::{Report, ScanTarget};

impl ContentScan<'_> {
    /// Scans `tips` (commits or tags) and `history`, the new commits that they reach, newest first.
    pub fn scan_outgoing(&mut self, repo: &Repo, tips: &[ObjectId], history: &[Commit]) -> Result<Report> {
        let (mut report, mut commits) = (Report::default(), Vec::new());
        for &tip in tips {
            let peeled = repo.peel_tags(tip)?;
            for (id, text) in &peeled.texts {
                report.merge(self.scan_message(&format!("tag {}", id.to_hex_with_len(10)), text)?);
            }
            commits.extend(peeled.commit.filter(|commit| !commits.contains(commit)));
        }
        let outgoing_ids: HashSet<_> = history.iter().map(|commit| commit.id).collect();
        commits.retain(|tip| outgoing_ids.contains(tip));
        commits.iter().try_for_each(|&tip| self.exceptions.add_from_commit(repo, tip))?;

        for commit in history.iter().filter(|commit| commit.parents.is_empty()) {
            if !repo.get_parents(commit.id)?.is_empty() {
                let shallow_error = Error::new(format!(
                    "the history is cut off at {}, so earlier commits were not scanned",
                    commit.id.to_hex_with_len(10)
                ));
                report.evaluation.unknown.push(shallow_error.hint("run `git fetch --unshallow`"));
            }
        }

        let mut files_read = 0;
        if self.leak_scanner.is_some() {
            report.merge(self.scan_history_for_leaks(repo, history)?);
            files_read = report.files_read;
        }
        let other_gates: Vec<_> = self.gates.iter().copied().filter(|&gate| gate != Gate::Leak).collect();
        for &commit in commits.iter().filter(|_| !other_gates.is_empty()) {
            let parents = repo.find_boundary_commits(commit, history)?;
            report.merge(self.run_gates(Some(repo), ScanTarget::Commit { commit, parents: &parents }, &other_gates)?);
        }
        // The leak scan already counted the files of the net result.
        report.files_read = files_read.max(report.files_read - files_read);
        report.deduplicate();
        Ok(report)
    }

    /// Scans `commits`, which `tips` reach and another remote has. They are published already, so only leaks matter.
    pub(crate) fn scan_fetched_commits(
        &mut self,
        repo: &Repo,
        tips: &[ObjectId],
        commits: &[Commit],
    ) -> Result<Report> {
        for &tip in tips {
            repo.peel_tags(tip)?.commit.map_or(Ok(()), |commit| self.exceptions.add_from_commit(repo, commit))?;
        }
        let mut report = self.scan_history_for_leaks(repo, commits)?;
        report.deduplicate();
        Ok(report)
    }

    /// `history` is newest first. The report is oldest first, so that a value is reported where it was added.
    fn scan_history_for_leaks(&self, repo: &Repo, history: &[Commit]) -> Result<Report> {
        let progress = Progress::new(history.len(), "commits");
        let reports = parallel::map_items(history, repo, |repo, commit| {
            self.scan_commit_for_leaks(repo, commit).inspect(|_| progress.tick())
        });
        reports.into_iter().rev().collect()
    }

    fn scan_commit_for_leaks(&self, repo: &Repo, Commit { id, parents }: &Commit) -> Result<Report> {
        let short_id = id.to_hex_with_len(10);
        let mut report = self.run_gates(Some(repo), ScanTarget::Commit { commit: *id, parents }, &[Gate::Leak])?;
        for finding in &mut report.evaluation.findings {
            finding.message += &format!("; commit {short_id} adds it, so a later commit cannot take it back");
        }
        report.merge(self.scan_message(&format!("message of {short_id}"), &repo.read_commit_message(*id)?)?);
        Ok(report)
    }
}
