//! Whether a planned write and a change in another worktree touch the same existing lines.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use bstr::ByteSlice;
use gatepost_core::lines::{self, Hunk, LineSet};
use gatepost_repo::{ObjectId, WorkingFile};

fn compute_uncommitted_hunks(file: &WorkingFile) -> Option<Vec<Hunk>> {
    if file.is_changed {
        Some(lines::compute_hunks(file.in_head.as_text()?, file.on_disk.as_text()?))
    } else {
        Some(Vec::new())
    }
}

/// The lines of HEAD's version that the file on disk rewrites or removes. None if it is not text.
pub(crate) fn compute_changed_lines(file: &WorkingFile) -> Option<LineSet> {
    Some(LineSet::from_removed(&compute_uncommitted_hunks(file)?))
}

pub(crate) fn compute_added_lines(file: &WorkingFile) -> LineSet {
    LineSet::from_added(&compute_uncommitted_hunks(file).unwrap_or_default())
}

/// A file and the content that a write is about to give it.
pub(crate) struct PlannedWrite<'a> {
    file: &'a WorkingFile,
    new_content: Option<Vec<u8>>,
    /// The lines on disk that the write rewrites or removes.
    touched_lines: OnceCell<LineSet>,
    /// The diff from each committed version to the file on disk. Most peers share one version.
    base_diffs: RefCell<HashMap<Option<ObjectId>, Vec<Hunk>>>,
}

impl<'a> PlannedWrite<'a> {
    pub fn new(file: &'a WorkingFile, rewrite: &dyn Fn(&[u8]) -> Option<Vec<u8>>) -> Self {
        Self {
            file,
            new_content: file.on_disk.as_text().and_then(rewrite),
            touched_lines: OnceCell::new(),
            base_diffs: RefCell::default(),
        }
    }

    pub fn lines_changed_from_head(&self) -> LineSet {
        let texts = self.file.in_head.as_text().zip(self.new_content.as_ref());
        texts.map(|(head, after)| LineSet::from_removed(&lines::compute_hunks(head, after))).unwrap_or_default()
    }

    pub fn resolves_conflict(&self) -> bool {
        let has_markers = |text: &[u8]| text.lines().any(|line| line.starts_with(b"<<<<<<< "));
        self.file.worktree.has_operation_in_progress() || self.file.on_disk.as_text().is_some_and(has_markers)
    }

    /// Returns the lines, numbered as in this worktree, that both this write and `theirs` change.
    ///
    /// The worktrees may be on different commits, so each line is mapped to the other's HEAD, in which `their_lines`
    /// are numbered. Reverting a line, or making the same change as the other worktree, is not a conflict.
    pub fn find_overlapping_lines(&self, theirs: &WorkingFile, their_lines: &LineSet) -> LineSet {
        let (Some(before), Some(after), Some(base)) =
            (self.file.on_disk.as_text(), &self.new_content, theirs.in_head.as_text())
        else {
            return LineSet::default();
        };
        if their_lines.is_empty() {
            return LineSet::default();
        }
        let touched = self.touched_lines.get_or_init(|| LineSet::from_removed(&lines::compute_hunks(before, after)));
        let mut base_diffs = self.base_diffs.borrow_mut();
        let base_diff = &*base_diffs.entry(theirs.head_blob).or_insert_with(|| lines::compute_hunks(base, before));
        if touched.map_to_old_lines(base_diff).intersection(their_lines).is_empty() {
            return LineSet::default();
        }
        let their_text = theirs.on_disk.as_text().unwrap_or_default();
        let (our_lines, their_hunks): (Vec<_>, _) =
            (after.lines().collect(), compute_uncommitted_hunks(theirs).unwrap_or_default());
        let their_new: Vec<_> = their_text.lines().collect();
        let new_range = |hunk: &Hunk| hunk.after.start as usize..hunk.after.end as usize;
        let is_same_change = |ours: &Hunk| {
            let counterpart = their_hunks.binary_search_by_key(&ours.before.start, |hunk| hunk.before.start).ok();
            counterpart.map(|index| &their_hunks[index]).is_some_and(|counterpart| {
                counterpart.before == ours.before
                    && their_new.get(new_range(counterpart)) == our_lines.get(new_range(ours))
            })
        };
        let differing: Vec<_> =
            lines::compute_hunks(base, after).into_iter().filter(|hunk| !is_same_change(hunk)).collect();
        let conflicting = LineSet::from_removed(&differing).intersection(their_lines);
        let is_conflict = |line: &std::ops::Range<u32>| {
            !LineSet::from_iter([line.clone()]).map_to_old_lines(base_diff).intersection(&conflicting).is_empty()
        };
        touched.lines().map(|line| line..line + 1).filter(is_conflict).collect()
    }
}
