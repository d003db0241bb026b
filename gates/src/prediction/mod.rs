//! Predicted state: what the refs, the stash and the files will be when a call runs, and after it.

mod ignore_files;
mod planned_git_call;
mod planned_write;
mod prior_effects;
mod refs;
mod removed_files;
mod stash_entries;

pub(crate) use ignore_files::predict_ignore_files;
pub(crate) use planned_git_call::PlannedGitCall;
pub(crate) use planned_write::{PlannedWrite, compute_added_lines, compute_changed_lines};
pub(crate) use prior_effects::{PriorEffects, list_affected_paths};
pub(crate) use refs::{PredictedCommit, PredictedHead, PredictedRefs, to_branch_ref};
pub(crate) use removed_files::{list_cleaned_paths, list_entries_outside_cone};
pub(crate) use stash_entries::list_affected_entries;
