//! Finds the pairs of worktrees that change the same files, and the files that would conflict in a merge.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_core::lines::{self, Hunk};
use gatepost_core::paths::RepoPath;
use gatepost_repo::ObjectId;
use gatepost_repo::{Content, MergeBaseTable, Repo};

use crate::worktree_changes::WorktreeChanges;

/// The maximum number of files that are tested as the rename target of a deleted file.
const MAX_RENAME_CANDIDATES: usize = 200;

/// Two worktrees, by their indices in `worktree_changes`, and the files that both change.
#[derive(Debug, Default)]
pub struct WorktreePair {
    pub indices: [usize; 2],
    pub files: BTreeSet<RepoPath>,
    /// The files that would conflict in a merge.
    pub conflicts: BTreeSet<RepoPath>,
}

/// A worktree's index in `worktree_changes`, and the file's path in that worktree.
type FileVersion<'a> = (usize, &'a RepoPath);

pub fn find_overlapping_pairs(repo: &Repo, worktree_changes: &[WorktreeChanges]) -> Result<Vec<WorktreePair>> {
    let mut by_file: BTreeMap<&RepoPath, Vec<FileVersion>> = BTreeMap::new();
    for (worktree_index, changes) in worktree_changes.iter().enumerate() {
        changes
            .files()
            .for_each(|path| by_file.entry(changes.path_on_trunk(path)).or_default().push((worktree_index, path)));
    }
    let get_head = |worktree_index: usize| worktree_changes[worktree_index].head.commit;
    let sharing = by_file.values().filter(|versions| versions.len() > 1).flatten();
    let merge_bases = MergeBaseTable::build(repo, sharing.filter_map(|version| get_head(version.0)).collect())?;
    let (mut pairs, mut pair_bases) = (BTreeMap::<_, WorktreePair>::new(), HashMap::new());
    let mut get_merge_base = |left: usize, right: usize| -> Result<_> {
        let Some(heads @ (left, right)) = get_head(left).zip(get_head(right)) else { return Ok(None) };
        let merge_base =
            pair_bases.get(&heads).copied().map_or_else(|| merge_bases.find_merge_base(left, right), Ok)?;
        pair_bases.insert(heads, merge_base);
        Ok(merge_base)
    };
    for (&path, versions) in &by_file {
        let mut sides = MergeSideCache { repo, worktree_changes, cache: HashMap::new() };
        let mut record_overlap = |left: usize, right: usize, is_conflict: bool| {
            let indices = [left.min(right), left.max(right)];
            let pair = pairs.entry(indices).or_insert(WorktreePair { indices, ..WorktreePair::default() });
            pair.files.insert(path.clone());
            pair.conflicts.extend(is_conflict.then(|| path.clone()));
        };
        let directories = path.as_bytes().find_iter("/").map(|end| RepoPath::new(&path.as_bytes()[..end]));
        let files_at_parent_paths: Vec<_> =
            directories.filter_map(|directory| by_file.get(&directory)).flatten().collect();
        for (index, &left) in versions.iter().enumerate() {
            for &right in versions[index + 1..].iter().filter(|right| right.0 != left.0) {
                let merge_base = get_merge_base(left.0, right.0)?;
                let base = repo.find_file_blob(merge_base, left.1)?.or(repo.find_file_blob(merge_base, right.1)?);
                let (ours, theirs) =
                    (sides.get_side(left, merge_base, base)?, sides.get_side(right, merge_base, base)?);
                // A branch stacked on another has that branch's changes without having made them.
                if ours.is_changed && theirs.is_changed {
                    record_overlap(left.0, right.0, ours.conflicts_with(&theirs));
                }
            }
            for &&right in files_at_parent_paths.iter().filter(|right| right.0 != left.0) {
                let merge_base = get_merge_base(left.0, right.0)?;
                if sides.is_added(left, merge_base)? && sides.is_added(right, merge_base)? {
                    record_overlap(left.0, right.0, true);
                }
            }
        }
    }
    Ok(pairs.into_values().collect())
}

/// Caches the merge sides of one file, per base version.
struct MergeSideCache<'a> {
    repo: &'a Repo,
    worktree_changes: &'a [WorktreeChanges],
    cache: HashMap<(FileVersion<'a>, Option<ObjectId>), Rc<MergeSide>>,
}

/// One worktree's change to a base version.
struct MergeSide {
    is_changed: bool,
    new_name: Option<RepoPath>,
    content: Content,
    /// `None` unless both versions exist and are text.
    hunks: Option<Vec<Hunk>>,
}

impl<'a> MergeSideCache<'a> {
    fn get_side(
        &mut self,
        version: FileVersion<'a>,
        merge_base: Option<ObjectId>,
        base: Option<ObjectId>,
    ) -> Result<Rc<MergeSide>> {
        if let Some(cached) = self.cache.get(&(version, base)) {
            return Ok(Rc::clone(cached));
        }
        let (changes, base_content) = (&self.worktree_changes[version.0], self.repo.read_content(base)?);
        let (mut content, mut new_name) = (changes.read_content(self.repo, version.1)?, None);
        let is_changed = content != base_content;
        if let (Content::Absent, Content::Bytes(base_content)) = (&content, &base_content)
            && let Some((name, renamed_content)) = self.find_rename_target(changes, merge_base, base_content)?
        {
            (new_name, content) = (Some(name), renamed_content);
        }
        let texts =
            base_content.as_text().zip(content.as_text()).filter(|_| base.is_some() && content != Content::Absent);
        let side = Rc::new(MergeSide {
            is_changed,
            new_name,
            hunks: texts.map(|(old, new)| lines::compute_hunks(old, new)),
            content,
        });
        self.cache.insert((version, base), Rc::clone(&side));
        Ok(side)
    }

    fn is_added(&self, (worktree_index, path): FileVersion, merge_base: Option<ObjectId>) -> Result<bool> {
        Ok(self.repo.find_file_blob(merge_base, path)?.is_none()
            && self.worktree_changes[worktree_index].read_content(self.repo, path)? != Content::Absent)
    }

    /// Like git's merge, treats a new file that retains at least half of `base_content` as a rename.
    fn find_rename_target(
        &self,
        changes: &WorktreeChanges,
        merge_base: Option<ObjectId>,
        base_content: &[u8],
    ) -> Result<Option<(RepoPath, Content)>> {
        let old: HashSet<_> = base_content.lines().collect();
        for path in changes.files().take(MAX_RENAME_CANDIDATES) {
            if self.repo.find_file_blob(merge_base, path)?.is_some() {
                continue;
            }
            let content = changes.read_content(self.repo, path)?;
            let text = content.as_text().unwrap_or_default();
            let retained_bytes: usize = text.lines().filter(|line| old.contains(line)).map(|line| line.len() + 1).sum();
            if !text.is_empty() && retained_bytes * 2 >= text.len().max(base_content.len()) {
                return Ok(Some((path.clone(), content)));
            }
        }
        Ok(None)
    }
}

impl MergeSide {
    /// As in git, changes conflict where they overlap or touch, unless they are the same.
    fn conflicts_with(&self, other: &Self) -> bool {
        if self.new_name.as_ref().zip(other.new_name.as_ref()).is_some_and(|(ours, theirs)| ours != theirs) {
            return true;
        }
        let (Some(ours), Some(theirs)) = (&self.hunks, &other.hunks) else { return self.content != other.content };
        ours.iter().any(|hunk| {
            let start_index = theirs.partition_point(|their_hunk| their_hunk.before.end < hunk.before.start);
            let mut adjacent =
                theirs[start_index..].iter().take_while(|their_hunk| their_hunk.before.start <= hunk.before.end);
            adjacent.any(|their_hunk| {
                their_hunk.before != hunk.before || !self.new_lines(hunk).eq(other.new_lines(their_hunk))
            })
        })
    }

    fn new_lines(&self, hunk: &Hunk) -> impl Iterator<Item = &[u8]> {
        self.content.as_text().unwrap_or_default().lines().skip(hunk.after.start as usize).take(hunk.after.len())
    }
}
