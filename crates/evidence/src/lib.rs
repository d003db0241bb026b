//! Records that a check passed on exact content, and validates plans.
//!
//! A [`Content`] is a complete tree: a worktree's, the index's or a commit's. A [`Subject`] is one check on the files
//! that it covers. The [`Store`] keeps a signed [`History`] of runs per subject, shared by all worktrees.
//!
//! The signature rejects edited or copied records. It does not stop a program of the same user that reads the key.

mod content;
mod history;
pub mod plan;
pub mod run;
mod signing;
mod store;
mod subject;

pub use content::{Content, Source};
pub use history::{EvidenceStatus, History, Outcome, Run, RunLocation, Waiver};
pub use store::{ChangesSincePass, Store};
pub use subject::{CheckDefinition, Subject};
