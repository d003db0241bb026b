//! Tests of the `gatepost-checkpoints` library, with real git.

#![cfg(test)]
#![cfg(unix)]

mod directory_limits;
mod edits;
mod fsmonitor;
mod git_state;
mod nested_worktrees;
mod pins;
mod recorder;
mod retention;
mod scan;
mod snapshots;
mod test_repo;
mod undo_files;
mod undo_refs;
mod user_store;
