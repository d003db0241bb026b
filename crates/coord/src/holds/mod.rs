//! Holds: which live session has changed which file.
//!
//! Each path has one hold record for all worktrees, modified only under an OS lock. A write is reserved before it
//! happens and finalized afterwards. Each session also has markers that name the records in which it appears, so no
//! event has to read every record.

mod edits;
mod hold_record;
mod holders;
mod lifecycle;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use gatepost_core::Error;
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;
use gatepost_repo::{IgnoreRules, Repo};
pub use hold_record::LockedHoldRecord;
pub use holders::{FileHolders, Holder};
pub use lifecycle::{EndMode, has_holds, has_reservations};

use crate::session_list::SessionList;

/// The holds of one clone.
pub struct Holds<'a> {
    repo: &'a Repo,
    state: StateDirectory,
    session_list: OnceCell<SessionList>,
    /// The errors of records that an operation skipped. Each may hide a holder.
    skipped_records: RefCell<Vec<Error>>,
    /// Loaded once, because a command may write thousands of files.
    ignore_rules: RefCell<HashMap<WorktreeId, IgnoreRules>>,
}

impl<'a> Holds<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self {
            repo,
            state: repo.state(),
            session_list: OnceCell::new(),
            skipped_records: RefCell::default(),
            ignore_rules: RefCell::default(),
        }
    }

    /// The sessions, loaded on first use. An edit of an unmodified file never needs them.
    pub fn session_list(&self) -> &SessionList {
        self.session_list.get_or_init(|| SessionList::load(self.repo.location()))
    }

    /// The errors from loading the session list, if it was loaded.
    pub fn session_read_errors(&self) -> &[Error] {
        self.session_list.get().map_or(&[], |session_list| &session_list.read_errors)
    }

    /// An error for each session or hold record that was needed and could not be read.
    pub fn list_errors(&self) -> Vec<Error> {
        [self.session_read_errors(), &self.skipped_records.borrow()].concat()
    }

    fn record_skipped(&self, error: Error) {
        if !self.list_errors().contains(&error) {
            self.skipped_records.borrow_mut().push(error);
        }
    }
}
