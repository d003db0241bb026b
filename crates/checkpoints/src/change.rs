//! The differences between two checkpoints.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;

use gatepost_core::paths::{Bytes, RepoPath};
use gatepost_core::text;
use serde::{Deserialize, Serialize};

use crate::version::{ContentId, Version};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change<K, V> {
    pub key: K,
    pub before: V,
    pub after: V,
}

/// `None` is an absent path.
pub type FileChange = Change<RepoPath, Option<Version>>;
/// A path has no entry if it is not in the index, and up to three if it is in conflict.
pub type IndexChange = Change<RepoPath, Vec<IndexEntry>>;
pub type RefChange = Change<RefKey, Option<Bytes>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexEntry {
    pub stage: u8,
    pub mode: u32,
    pub id: ContentId,
}

impl IndexEntry {
    pub(crate) fn is_submodule(&self) -> bool {
        self.mode == gix::index::entry::Mode::COMMIT.bits()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RefKey {
    /// The value is a commit id in hex.
    Branch(Bytes),
    /// A configuration key of a branch, such as its upstream. It is recorded only when the branch is deleted.
    BranchConfig(String),
    /// The value is the name of the checked-out branch. A detached HEAD has none.
    HeadBranch,
    /// The value is the id of the checked-out commit. An unborn branch has none.
    HeadCommit,
    /// A stash entry, by its commit. The value is `TIMESTAMP SUBJECT`.
    Stash(ContentId),
    /// A file such as `MERGE_HEAD` in the worktree's git directory. The value is its content.
    OperationFile(String),
    /// The value is an object id in hex.
    Tag(Bytes),
    /// The value is empty if the flag is set on the path's index entry, and absent if it is not.
    IndexFlag(RepoPath, IndexFlag),
    /// Recorded only when a stash entry is dropped. `before` is the commit ids of all entries, oldest first.
    StashOrder,
}

/// The names are those of git's options.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum IndexFlag {
    AssumeUnchanged,
    SkipWorktree,
    IntentToAdd,
}

impl fmt::Display for RefKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Branch(name) => write!(f, "branch {}", text::quote_name(&name.0)),
            Self::Tag(name) => write!(f, "tag {}", text::quote_name(&name.0)),
            Self::IndexFlag(path, flag) => write!(f, "the {flag} flag of {path}"),
            Self::StashOrder => f.write_str("the order of the stash"),
            Self::HeadBranch | Self::HeadCommit => f.write_str("HEAD"),
            Self::Stash(commit) => write!(f, "the stash entry {:.10}", commit.to_string()),
            Self::OperationFile(name) | Self::BranchConfig(name) => f.write_str(&text::escape_to_ascii(name)),
        }
    }
}

impl RefKey {
    /// The commit that this ref keeps reachable when it has `value`.
    pub fn get_commit(&self, value: Option<&Bytes>) -> Option<gatepost_repo::ObjectId> {
        match self {
            Self::Branch(_) | Self::HeadCommit => gatepost_repo::parse_id(&value?.0).ok(),
            Self::Stash(commit) => value.map(|_| commit.0),
            _ => None,
        }
    }

    /// Like [`Self::get_commit`], but also for a tag, which may name an object of any type.
    pub(crate) fn get_object(&self, value: Option<&Bytes>) -> Option<gatepost_repo::ObjectId> {
        if let Self::Tag(_) = self { gatepost_repo::parse_id(&value?.0).ok() } else { self.get_commit(value) }
    }
}

/// The changes to the refs and the index of one submodule between two checkpoints.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubmoduleChanges {
    pub path: RepoPath,
    /// What the submodule had checked out before.
    pub branch: Option<Bytes>,
    pub changes: ChangeSet,
}

/// Each list is in chronological order. A key occurs twice only if someone else changed it in between.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeSet {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub index: Vec<IndexChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<RefChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub submodules: Vec<SubmoduleChanges>,
}

impl ChangeSet {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.index.is_empty() && self.refs.is_empty() && self.submodules.is_empty()
    }

    /// Whether a file or an index entry at or below `path` changed.
    pub fn affects_path(&self, path: &RepoPath) -> bool {
        self.files.iter().map(|it| &it.key).chain(self.index.iter().map(|it| &it.key)).any(|key| key.is_within(path))
    }

    pub fn append(&mut self, later: Self) {
        append_changes(&mut self.files, later.files);
        append_changes(&mut self.index, later.index);
        append_changes(&mut self.refs, later.refs);
        self.submodules.extend(later.submodules);
    }
}

/// Joins each of the `later` changes with the last change of its key where the two are contiguous.
fn append_changes<K: Eq + Hash + Clone, V: PartialEq>(changes: &mut Vec<Change<K, V>>, later: Vec<Change<K, V>>) {
    if later.is_empty() {
        return;
    }
    let mut last_indices: HashMap<K, usize> = changes.iter().map(|change| change.key.clone()).zip(0..).collect();
    for change in later {
        match last_indices.get(&change.key).and_then(|&index| changes.get_mut(index)) {
            // Equal `before` values mean that a killed checkpoint reported the change, and the next one did again.
            Some(last) if last.after == change.before || last.before == change.before => last.after = change.after,
            _ => {
                last_indices.insert(change.key.clone(), changes.len());
                changes.push(change);
            }
        }
    }
    changes.retain(|change| change.before != change.after);
}
