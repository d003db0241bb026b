//! Ownership of uncommitted changes, commits, stash entries and unfinished operations, for the gates that protect them.

mod authors;
mod changes;
mod operation;
mod rewrite;

pub(crate) use authors::{find_commits_owner, find_stash_owner};
pub(crate) use changes::{ChangeOwner, find_change_owner};
pub(crate) use operation::{Completion, classify_completion, is_own_operation_path};
pub(crate) use rewrite::list_foreign_rewrites;
