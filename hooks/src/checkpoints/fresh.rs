//! Tells the gates which worktrees the checkpoints before a call have just scanned.

use gatepost_repo::location::WorktreeId;

use super::CallCheckpoints;

impl CallCheckpoints<'_> {
    /// Empty after any error, which may have left part of a checkpoint outdated.
    pub fn list_scanned_worktrees(&self) -> Vec<WorktreeId> {
        // An edit tool names no path, and its checkpoint covers only its own files.
        let is_complete = self.call.as_ref().is_some_and(|call| !call.named_paths.is_empty())
            && self.response.borrow().evaluation.unknown.is_empty();
        self.coverage.borrow().keys().filter(|_| is_complete).cloned().collect()
    }
}
