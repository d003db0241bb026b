//! One file as the gates see it. They scan all of it, and only findings on new lines are kept.
//!
//! Most files have no finding, so parent versions are loaded and diffed only at the first match.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;
use gatepost_core::lines::{self, LineSet};
use gatepost_core::paths::RepoPath;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::{ObjectId, Repo};
use gatepost_scan::Text;
use gatepost_scan::leak::Scanner;

use super::scan_cache::{ScanCache, read_blob_text};
use super::scan_target::ScanItem;

/// The settings that apply to every document of a scan.
#[derive(Clone, Copy)]
pub(crate) struct ContentSettings<'a> {
    pub effective_policy: &'a EffectivePolicy,
    /// Whether findings that would be notes for a person are refusals.
    pub is_strict: bool,
    /// Built once per scan, if the `leak` gate is enabled.
    pub leak_scanner: Option<&'a Scanner>,
}

pub(crate) struct Document<'a> {
    pub text: &'a Text<'a>,
    pub settings: ContentSettings<'a>,
    repo: Option<&'a Repo>,
    pub(super) item: &'a ScanItem<'a>,
    pub(super) scan_cache: &'a ScanCache<'a>,
    parent_versions: OnceCell<Vec<String>>,
    line_starts: OnceCell<Vec<u32>>,
    new_lines: OnceCell<Option<LineSet>>,
}

impl<'a> Document<'a> {
    pub fn new(
        settings: ContentSettings<'a>,
        repo: Option<&'a Repo>,
        item: &'a ScanItem<'a>,
        text: &'a Text<'a>,
        scan_cache: &'a ScanCache<'a>,
    ) -> Self {
        let (parent_versions, line_starts, new_lines) = Default::default();
        Self { text, settings, repo, item, scan_cache, parent_versions, line_starts, new_lines }
    }

    pub fn path(&self) -> &RepoPath {
        self.item.path
    }

    /// The commit that is being scanned, if it exists already.
    pub fn commit(&self) -> Option<ObjectId> {
        self.scan_cache.commit()
    }

    /// The blob that is being scanned; `None` for a file on disk.
    pub fn blob(&self) -> Option<ObjectId> {
        self.repo.filter(|_| !self.scan_cache.scans_whole_files())?.hash_blob(self.text.as_bytes()).ok()
    }

    /// Whether a parent's version of this file has bytes that cannot be decoded.
    pub fn had_undecodable_bytes(&self) -> bool {
        let is_readable = |repo: &Repo, id| repo.get_blob_size(id).is_ok_and(|size| size <= super::MAX_FILE_BYTES);
        let mut blobs = self
            .item
            .parent_blobs
            .iter()
            .filter_map(|&id| self.repo.filter(|repo| is_readable(repo, id))?.read_blob(id).ok());
        blobs.any(|bytes| !Text::decode(&bytes).is_lossless())
    }

    /// The file's path relative to the user's working directory.
    pub fn path_from_cwd(&self) -> RepoPath {
        match self.repo.filter(|_| self.item.is_displayed_from_root()) {
            Some(repo) => repo.location().relative_path_to_root().join(self.item.display_path.as_bytes()),
            None => self.item.display_path.clone(),
        }
    }

    /// This file's text in each parent. An unreadable version is omitted, so its lines count as new.
    pub fn parent_versions(&self) -> &[String] {
        self.parent_versions
            .get_or_init(|| self.item.parent_blobs.iter().filter_map(|&id| read_blob_text(self.repo?, id)).collect())
    }

    /// The ids of the open questions that the specifications define.
    pub fn open_questions(&self) -> &HashSet<String> {
        self.scan_cache.open_questions(self.repo)
    }

    pub(super) fn get_line(&self, number: u32) -> &str {
        self.text.as_str()[self.get_line_range(number)].trim_ascii()
    }

    /// The bytes of the line `number`, including its line end.
    pub fn get_line_range(&self, number: u32) -> Range<usize> {
        let text = self.text.as_str();
        let starts = self.line_starts.get_or_init(|| {
            [0].into_iter().chain(text.as_bytes().find_iter("\n").map(|offset| offset as u32 + 1)).collect()
        });
        let start = starts.get(number.saturating_sub(1) as usize).map_or(text.len(), |&start| start as usize);
        start..starts.get(number as usize).map_or(text.len(), |&end| end as usize)
    }

    /// Finds the lines that are in no parent and were not moved from another file. `None` means all lines.
    fn find_new_lines(&self) -> Option<LineSet> {
        let repo = self.repo.filter(|_| self.scan_cache.has_history())?;
        let text = self.text.as_str();
        let added = self
            .parent_versions()
            .iter()
            .map(|old| LineSet::from_added(&lines::compute_hunks(old.as_bytes(), text.as_bytes())));
        let added = added.reduce(|left, right| left.intersection(&right));
        let lines =
            (0..).zip(text.lines()).filter(|(number, _)| added.as_ref().is_none_or(|added| added.contains(*number)));
        Some(
            lines
                .filter(|(_, line)| !self.scan_cache.was_removed(repo, line, self.item.path))
                .map(|(number, _)| number..number + 1)
                .collect(),
        )
    }

    /// The lines that the change adds. `None` means all of them.
    pub fn new_lines(&self) -> Option<&LineSet> {
        self.new_lines.get_or_init(|| self.find_new_lines()).as_ref()
    }
}
