//! A worktree's name and slot. The record is in its git directory, so removing the worktree frees the slot.

use std::collections::BTreeSet;

use gatepost_core::{Result, record};
use gatepost_repo::ObjectId;
use gatepost_repo::location::Worktree;
use serde::{Deserialize, Serialize};

use super::Name;

const SLOT_FILE: &str = "slot.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct SlotAssignment {
    pub name: String,
    /// Starts at 1. Slot 0 is the primary.
    pub slot: u32,
    /// The start commit.
    pub base: String,
}

impl SlotAssignment {
    pub(super) fn new(name: &Name, slot: u32, base: ObjectId) -> Self {
        Self { name: name.as_str().to_owned(), slot, base: base.to_string() }
    }

    pub fn load_for_worktree(worktree: &Worktree) -> Result<Option<Self>> {
        record::load_record(&worktree.state_directory().join(SLOT_FILE))
            .map_err(|error| error.hint("remove the file to give up its slot"))
    }

    pub(super) fn store(&self, worktree: &Worktree) -> Result<()> {
        record::store_record(&worktree.state_directory().join(SLOT_FILE), self)
    }

    pub(super) fn list_used_slots(worktrees: &[Worktree]) -> Result<BTreeSet<u32>> {
        let assignments = worktrees.iter().filter_map(|worktree| Self::load_for_worktree(worktree).transpose());
        assignments.map(|assignment| Ok(assignment?.slot)).collect()
    }

    pub(super) fn find_lowest_free_slot(worktrees: &[Worktree]) -> Result<u32> {
        let used_slots = Self::list_used_slots(worktrees)?;
        Ok((1..u32::MAX).find(|slot| !used_slots.contains(slot)).unwrap_or(u32::MAX))
    }
}
