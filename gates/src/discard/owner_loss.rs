//! Describes how much work one owner would lose.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Instant;

use gatepost_checkpoints::snapshot::{Tip, TipName};
use gatepost_core::paths::RepoPath;
use gatepost_core::{lines, text};
use gatepost_repo::location::Worktree;

use crate::context::GateContext;
use crate::ownership::ChangeOwner;

const MAX_LISTED_ITEMS: usize = 8;
/// For more files, the lines are not counted.
const MAX_COUNTED_FILES: usize = 100;

pub(super) struct OwnerLoss {
    pub owner: ChangeOwner,
    pub paths: BTreeSet<RepoPath>,
    /// The description of each lost tip.
    pub tips: Vec<String>,
}

impl OwnerLoss {
    pub fn new(owner: ChangeOwner) -> Self {
        Self { owner, paths: BTreeSet::new(), tips: Vec::new() }
    }

    pub fn belongs_to(&self, owner: &ChangeOwner) -> bool {
        match (&self.owner, owner) {
            (ChangeOwner::Peer(one), ChangeOwner::Peer(other)) => one.key == other.key,
            (ChangeOwner::Sibling(one), ChangeOwner::Sibling(other)) => one == other,
            (one, other) => std::mem::discriminant(one) == std::mem::discriminant(other),
        }
    }

    /// Such as `12 uncommitted lines in 2 files of the primary checkout: "a.txt", "b.txt"`.
    pub fn describe_amount(&self, context: &GateContext, worktree: &Worktree) -> String {
        let tips = (!self.tips.is_empty()).then(|| text::format_truncated_list(&self.tips, MAX_LISTED_ITEMS));
        let files = (!self.paths.is_empty()).then(|| self.describe_files(context, worktree));
        tips.into_iter().chain(files).collect::<Vec<_>>().join(", and ")
    }

    fn describe_files(&self, context: &GateContext, worktree: &Worktree) -> String {
        let sampled_paths = || self.paths.iter().take(MAX_COUNTED_FILES);
        let has_directory = sampled_paths().any(|path| path.to_absolute(&worktree.root).is_dir());
        let file_count = text::format_count(self.paths.len(), if has_directory { "path" } else { "file" });
        let line_count = (self.paths.len() <= MAX_COUNTED_FILES)
            .then(|| sampled_paths().map(|path| count_changed_lines(context, worktree, path)).sum::<Option<usize>>())
            .flatten()
            .filter(|&count| count > 0);
        let amount =
            line_count.map_or("uncommitted work".to_owned(), |count| text::format_count(count, "uncommitted line"));
        // Only the listed names are formatted.
        let names: Vec<_> =
            self.paths.iter().map(|path| fmt::from_fn(|f| f.write_str(&text::quote_name(path.as_bytes())))).collect();
        format!(
            "{amount} in {file_count} of {}: {}",
            worktree.id,
            text::format_truncated_list(&names, MAX_LISTED_ITEMS)
        )
    }
}

/// Returns `None` after the deadline, and if `path` is not a readable text file.
fn count_changed_lines(context: &GateContext, worktree: &Worktree, path: &RepoPath) -> Option<usize> {
    let file = (Instant::now() < context.deadline).then(|| context.repo.load_changed_file(worktree, path))?.ok()?;
    let hunks = lines::compute_hunks(file.in_head.as_text()?, file.on_disk.as_text()?);
    Some(hunks.iter().map(|hunk| hunk.before.len().max(hunk.after.len())).sum())
}

/// `commit_count` is the number of commits that become unreachable, if it is known.
pub(super) fn describe_tip(Tip { commit, name }: &Tip, commit_count: Option<usize>) -> String {
    let commits = commit_count.map_or("commits".to_owned(), |count| text::format_count(count, "commit"));
    match name {
        TipName::Branch(branch, _) => format!("{commits} on {} up to {commit:.10}", text::quote_name(&branch.0)),
        TipName::Head(_) | TipName::Former(_) => format!("{commits} on no branch up to {commit:.10}"),
        TipName::Stash(subject) => format!("the stash entry {}", text::quote_name(&subject.0)),
    }
}
