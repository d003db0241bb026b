//! Scans the content of a file in Git LFS for leaks. The file may have any size, so it is read in overlapping chunks.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use gatepost_core::{Context, Result, files, text};
use gatepost_repo::Repo;
use gatepost_scan::Text;
use gatepost_verdict::Gate;

use super::ContentScan;
use crate::content::{Document, MAX_FILE_BYTES, Report, ScanCache, ScanItem, SkipReason};

/// Longer than any credential, so that each is whole in some chunk.
const OVERLAP_BYTES: usize = 64 << 10;

impl ContentScan<'_> {
    /// `content_path` is the file in the worktree or in the LFS store. Content that is absent cannot be uploaded.
    pub(super) fn scan_lfs_content(
        &self,
        repo: Option<&Repo>,
        item: &ScanItem,
        content_path: &Path,
        gates: &[Gate],
        scan_cache: &ScanCache,
        report: &mut Report,
    ) -> Result<()> {
        if !gates.contains(&Gate::Leak) || files::get_metadata(content_path)?.is_none() {
            return report.add_skipped(item.display_path, SkipReason::Lfs);
        }
        let describe_error = || format!("cannot read {}", text::format_path(content_path));
        let mut file = File::open(content_path).context(describe_error)?;
        let (mut chunk, mut line_offset) = (Vec::new(), 0_u32);
        report.files_read = 1;
        loop {
            let missing_bytes = MAX_FILE_BYTES - chunk.len() as u64;
            report.bytes_read += file.by_ref().take(missing_bytes).read_to_end(&mut chunk).context(describe_error)?;
            let (text, mut chunk_report) = (Text::decode(&chunk), Report::default());
            self.check_document(
                Document::new(self.settings(), repo, item, &text, scan_cache),
                &[Gate::Leak],
                &mut chunk_report,
            )?;
            let locations = chunk_report.evaluation.findings.iter_mut().map(|finding| &mut finding.location);
            for location in
                locations.chain(chunk_report.suppressed.iter_mut().map(|suppressed| &mut suppressed.location))
            {
                location.line = location.line.map(|line| line.saturating_add(line_offset));
            }
            report.merge(chunk_report);
            if (chunk.len() as u64) < MAX_FILE_BYTES {
                report.deduplicate();
                return Ok(());
            }
            let consumed = chunk.drain(..chunk.len() - OVERLAP_BYTES);
            line_offset = line_offset.saturating_add(consumed.as_slice().find_iter("\n").count() as u32);
        }
    }
}
