//! Puts branches on the local trunk through one queue, and checks the merge of unfinished work.
//!
//! Each caller adds its [`Request`]s to the [`queue::Queue`]. The caller that holds the queue's lock stacks all waiting
//! branches on trunk, checks the result, and moves trunk. Until then it creates only unreferenced git objects, so it
//! may be killed at any step.

mod batch;
mod branch_update;
mod checks;
mod lander;
mod merge;
pub mod merged;
mod outcome;
mod policy_files;
pub mod queue;
mod rebase;
mod request;

pub use checks::CheckFailure;
pub use lander::{ContentGates, Lander};
pub use outcome::{Method, Outcome, Status};
pub use policy_files::require_committed_checks;
pub use request::Request;
