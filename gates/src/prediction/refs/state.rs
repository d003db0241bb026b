//! The predicted value of a commit, a HEAD and a worktree.

use bstr::BString;
use gatepost_repo::ObjectId;

/// A commit that may not exist yet. The default value is a commit of which nothing is known.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct PredictedCommit {
    /// This commit, or its nearest first-parent ancestor that exists already.
    pub base: Option<ObjectId>,
    /// Existing commits that the line merges into it.
    pub(super) merged: Vec<ObjectId>,
    /// The indexes of the `git commit` calls that build on `base`, oldest first.
    pub commit_calls: Vec<usize>,
}

impl PredictedCommit {
    pub(super) fn from_id(id: ObjectId) -> Self {
        Self { base: Some(id), ..Self::default() }
    }

    /// The existing commits that are known to be reachable from this one.
    pub fn list_ancestors(&self) -> impl Iterator<Item = ObjectId> {
        self.base.into_iter().chain(self.merged.iter().copied())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum PredictedHead {
    /// The branch's short name.
    Branch(BString),
    Detached(PredictedCommit),
    Unknown,
}

/// A soft or mixed reset, after which the content of the dropped commits exists only as uncommitted changes.
#[derive(Clone)]
pub(crate) struct SoftReset {
    pub head: PredictedHead,
    pub from: PredictedCommit,
    pub to: PredictedCommit,
}

#[derive(Clone)]
pub(crate) struct PredictedWorktree {
    pub head: PredictedHead,
    /// The commits whose files the line checks out or merges, in order.
    pub checkouts: Vec<ObjectId>,
    /// Soft and mixed resets that no commit or stash has followed.
    pub soft_resets: Vec<SoftReset>,
    pub(super) previous_head: Option<PredictedHead>,
    pub(super) orig_head: Option<PredictedCommit>,
    pub(super) fetch_head: Option<PredictedCommit>,
}

impl PredictedWorktree {
    pub(super) fn new(head: PredictedHead) -> Self {
        let (checkouts, soft_resets) = Default::default();
        Self { head, checkouts, soft_resets, previous_head: None, orig_head: None, fetch_head: None }
    }
}
