//! Records what each tool call changes, whatever program made the change, and reverts it.
//!
//! - A *checkpoint* is the state of a worktree: a [`version::Version`] for each path, the index and the refs.
//! - The [`recorder`] takes one before and after each call, and writes the difference as a [`record::CallRecord`].
//! - [`undo`] reverts records. A [`snapshot`] is a whole worktree that gatepost itself removes or moves.
//! - Bytes that git cannot reproduce are in the [`store`], which [`retention`] keeps within its limits.

pub mod change;
mod diff;
mod git_state;
pub mod pins;
pub mod record;
pub mod recorder;
pub mod restore;
pub mod retention;
mod scan;
pub mod snapshot;
pub mod status;
pub mod store;
pub mod summary;
pub mod undo;
pub mod version;
