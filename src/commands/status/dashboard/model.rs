//! The data that the dashboard shows.

use gatepost_checkpoints::record::{CallRecord, Origin};
use gatepost_coord::consent::RefusalId;
use gatepost_coord::pending_refusals::PendingRefusal;
use gatepost_core::Result;
use gatepost_repo::Repo;
use gatepost_repo::location::WorktreeId;

use crate::commands::status::view::StatusView;

const MAX_LISTED_CALLS: usize = 30;

/// A row that can be selected.
#[derive(Clone, PartialEq, Eq)]
pub enum Item {
    Worktree(WorktreeId),
    Refusal(RefusalId),
    Call(u64),
}

pub struct Model {
    pub view: StatusView,
    /// Newest first.
    pub calls: Vec<CallRecord>,
}

impl Model {
    pub fn collect(repo: &Repo) -> Result<Self> {
        let mut view = StatusView::collect(repo)?;
        let records =
            CallRecord::load_all(&repo.state())?.filter_map(|it| it.map_err(|error| view.unknown.push(error)).ok());
        let calls = records.filter(|record| record.origin != Origin::Outside).take(MAX_LISTED_CALLS).collect();
        Ok(Self { view, calls })
    }

    /// In the order of the screen.
    pub fn list_items(&self) -> Vec<Item> {
        let worktrees = self.view.worktrees.iter().map(|worktree| Item::Worktree(worktree.id.clone()));
        let refusals = self.view.pending_refusals.iter().map(|refusal| Item::Refusal(refusal.id.clone()));
        worktrees.chain(refusals).chain(self.calls.iter().map(|call| Item::Call(call.id))).collect()
    }

    pub fn find_refusal(&self, id: &RefusalId) -> Option<&PendingRefusal> {
        self.view.pending_refusals.iter().find(|refusal| refusal.id == *id)
    }
}
