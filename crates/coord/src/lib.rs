//! Coordination within a clone: processes and their liveness, sessions and their home worktrees, the files that they
//! hold, and the locks, claims and numbers that they share.
//!
//! A session whose liveness cannot be checked counts as active, so uncertainty can only deny. Every change of ownership
//! happens under an OS lock, and nothing expires on a timer.

pub mod authorship;
pub mod claims;
pub mod consent;
pub mod dismissal;
pub mod holds;
pub mod known_peers;
pub mod lock;
pub mod notes;
pub mod numbers;
pub mod operation;
pub mod owner;
pub mod pairs;
pub mod pending_refusals;
pub mod process;
mod record_store;
pub mod registry;
pub mod scope;
pub mod session;
pub mod session_list;
pub mod session_marker;
pub mod task;
pub mod visibility;
pub mod worktree_changes;
