//! Targets: the worktree and the files that an effect of a tool call changes.

mod file_change;
mod git_call;
mod tree;

pub use file_change::Rewrite;
pub(crate) use file_change::{ChangeKind, FileChange};
pub(crate) use git_call::{GitCallContext, get_mutating_command_name, ignore_pathspec_error, to_known_bytes};
pub(crate) use tree::{list_committed_files, walk_tree};
