//! Decides which open call made each change since the previous checkpoint.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use gatepost_core::files;
use gatepost_core::paths::{Bytes, RepoPath};
use gatepost_core::time::Timestamp;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;

use super::open_call::{CallScope, OpenCall, Phase};
use crate::change::{ChangeSet, FileChange, IndexChange, RefChange, RefKey};
use crate::git_state::exists_on_disk;
use crate::version::Version;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    Outside,
    Overlap,
    /// An index into the open calls.
    Call(usize),
}

impl Author {
    /// The position in the order in which records are written.
    fn to_index(self) -> usize {
        match self {
            Self::Outside => 0,
            Self::Overlap => 1,
            Self::Call(index) => index + 2,
        }
    }
}

pub(super) struct Attribution<'a> {
    pub repo: &'a Repo,
    pub worktree: &'a Worktree,
    pub calls: &'a [OpenCall],
    /// The call that has just ended, and the earliest time at which it can have started to run.
    pub finished: Option<(usize, Option<Timestamp>)>,
    pub change_times: &'a BTreeMap<RepoPath, Timestamp>,
    /// The paths whose index entries differed from HEAD at the previous checkpoint.
    pub staged_paths: &'a BTreeSet<RepoPath>,
    /// The worktree's branch at this checkpoint.
    pub branch: Option<&'a Bytes>,
    pub busy_worktrees: OnceCell<Vec<Option<Bytes>>>,
}

impl Attribution<'_> {
    pub fn split_changes(&self, changes: ChangeSet) -> Vec<(Author, ChangeSet)> {
        let mut by_author = vec![ChangeSet::default(); self.calls.len() + 2];
        let may_hold_work = |version: &Option<Version>| match version {
            Some(Version::Excluded(reason)) => reason.may_hold_work(),
            version => version.is_some(),
        };
        let has_head_moved = changes.refs.iter().any(|change| change.key == RefKey::HeadCommit);
        for change in changes.files.into_iter().filter(|it| may_hold_work(&it.before) || may_hold_work(&it.after)) {
            // Outside calls, only the loss of a version that git does not have is worth a record.
            let is_loss = change.before.as_ref().and_then(|it| it.content()).is_some_and(|it| !it.is_committed());
            // Git deletes committed files when it checks out another commit.
            let is_deletion = change.after.is_none() && (is_loss || !has_head_moved);
            let is_reset =
                is_loss && change.after.as_ref().and_then(Version::content).is_some_and(|it| it.is_committed());
            let author = self.find_file_author(&change, is_deletion || is_reset);
            if author != Author::Outside || is_loss {
                by_author[author.to_index()].files.push(change);
            }
        }
        let git_author = self.choose_author(|call| call.start.runs_git, |_| true, false);
        if git_author == Author::Outside {
            let is_index_loss = |it: &IndexChange| !it.before.is_empty() && self.staged_paths.contains(&it.key);
            let is_ref_loss = |it: &RefChange| match it.key {
                // A branch that only moved has its reflog.
                RefKey::Branch(_) | RefKey::BranchConfig(_) | RefKey::Stash(_) | RefKey::StashOrder => {
                    it.after.is_none()
                }
                RefKey::Tag(_) => it.before.is_some(),
                _ => false,
            };
            let losses = &mut by_author[git_author.to_index()];
            losses.index = changes.index.into_iter().filter(is_index_loss).collect();
            losses.refs = changes.refs.into_iter().filter(is_ref_loss).collect();
        } else {
            let own_changes = &mut by_author[git_author.to_index()];
            (own_changes.index, own_changes.submodules) = (changes.index, changes.submodules);
            for change in changes.refs {
                if let Some(author) = self.find_ref_author(&change, git_author) {
                    by_author[author.to_index()].refs.push(change);
                }
            }
        }
        let authors = [Author::Outside, Author::Overlap].into_iter().chain((0..).map(Author::Call));
        authors.zip(by_author).filter(|(_, changes)| !changes.is_empty()).collect()
    }

    fn find_file_author(&self, change: &FileChange, is_deletion_or_reset: bool) -> Author {
        // A change made while the call waited for the person's approval is not the call's.
        let was_waiting = |index: usize| match (self.finished, self.change_times.get(&change.key)) {
            (Some((finished, Some(running_since))), Some(time)) if finished == index => {
                self.calls.get(index).is_some_and(|call| (call.started..running_since).contains(time))
            }
            _ => false,
        };
        self.choose_author(|call| call.predicts(&change.key), |index| !was_waiting(index), is_deletion_or_reset)
    }

    /// Prefers the calls that predicted the change. Between equal candidates of different sessions it does not guess.
    fn choose_author(
        &self,
        predicts: impl Fn(&OpenCall) -> bool,
        is_possible: impl Fn(usize) -> bool,
        is_deletion_or_reset: bool,
    ) -> Author {
        let finished = self.finished.map(|(index, _)| index);
        let get_rank = |index: usize, call: &OpenCall| {
            let is_predicted = predicts(call);
            let is_trusted = is_predicted && (call.phase != Phase::Superseded || finished == Some(index));
            let is_enclosing = call.start.scope == CallScope::Deletions;
            let is_in_scope = call.start.scope == CallScope::Worktree
                || (is_enclosing
                    && ((is_deletion_or_reset && call.phase != Phase::Detached) || !exists_on_disk(self.worktree)));
            let is_candidate = (is_predicted || is_in_scope) && is_possible(index);
            // An undo and an edit tool write exactly their paths, whereas a command may write anything.
            let is_exact = !call.start.undoes.is_empty() || call.start.scope == CallScope::PredictedPaths;
            is_candidate.then_some((call.phase != Phase::Detached, !is_enclosing, is_trusted, is_trusted && is_exact))
        };
        let ranks: Vec<_> = self.calls.iter().enumerate().map(|(index, call)| get_rank(index, call)).collect();
        let Some(best_rank) = ranks.iter().flatten().max() else { return Author::Outside };
        let best: Vec<_> =
            (0..).zip(self.calls).filter(|(index, _)| ranks[*index].as_ref() == Some(best_rank)).collect();
        match best.last() {
            Some(&(newest, call)) if best.iter().all(|(_, other)| other.session() == call.session()) => Author::Call(
                finished.filter(|finished| best.iter().any(|(index, _)| index == finished)).unwrap_or(newest),
            ),
            _ => Author::Overlap,
        }
    }

    /// All worktrees share branches, tags and the stash. `None` if the change was made in another worktree.
    fn find_ref_author(&self, change: &RefChange, git_author: Author) -> Option<Author> {
        let is_own_branch =
            |name| self.branch == Some(name) || self.calls.iter().any(|it| it.branch.as_ref() == Some(name));
        let branch = match &change.key {
            RefKey::Branch(name) if !is_own_branch(name) => Some(name),
            RefKey::Stash(_) | RefKey::StashOrder | RefKey::Tag(_) | RefKey::BranchConfig(_) => None,
            _ => return Some(git_author),
        };
        // The previous checkpoint may have had outdated values. That of the enclosing worktree has the real changes.
        if self.calls.iter().all(|call| call.start.scope != CallScope::Worktree) {
            return None;
        }
        let busy_worktrees = self.busy_worktrees.get_or_init(|| self.list_busy_worktrees());
        let runs_git =
            matches!(git_author, Author::Call(index) if self.calls.get(index).is_some_and(|it| it.start.runs_git));
        if branch.is_some() && busy_worktrees.iter().any(|other| other.as_ref() == branch) {
            None
        } else if busy_worktrees.is_empty() || (runs_git && change.before.is_some()) {
            Some(git_author)
        } else {
            Some(Author::Overlap)
        }
    }

    /// The branch of each other worktree in which git has moved HEAD since the oldest open call started.
    fn list_busy_worktrees(&self) -> Vec<Option<Bytes>> {
        let since = self.calls.iter().map(|call| call.started).min();
        let is_busy = |other: &&Worktree| {
            let has_changed = |name: &&str| files::get_mtime(&other.git_dir.join(name)) >= since;
            other.id != self.worktree.id && ["logs/HEAD", "HEAD", "reftable/tables.list"].iter().any(has_changed)
        };
        let others = self.repo.worktrees().unwrap_or_default().iter().filter(is_busy);
        others.map(|other| self.repo.read_head(&other.id).ok().and_then(|head| head.branch.map(Bytes))).collect()
    }
}
