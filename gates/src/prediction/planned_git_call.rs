//! A git call together with what precedes it.

use gatepost_shell::Action;

use super::PriorEffects;
use crate::target::GitCallContext;

/// A git call in this clone that has not run yet.
pub(crate) struct PlannedGitCall<'a> {
    pub git_context: &'a GitCallContext<'a>,
    pub action: &'a Action,
    /// The effects that precede the call in its command line.
    pub prior_effects: &'a PriorEffects<'a>,
}
