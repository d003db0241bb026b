//! Suggests a worktree that the caller may use instead.

use gatepost_core::{Result, text};
use gatepost_repo::location::Worktree;

use crate::context::GateContext;
use crate::output::PendingFinding;

/// Adds the worktrees that the caller may use instead, and a command that creates one.
pub(super) fn suggest_other_worktrees(context: &GateContext, finding: PendingFinding) -> Result<PendingFinding> {
    let is_usable = |worktree: &&Worktree| {
        let is_free = context.session.home_worktree.as_ref() == Some(&worktree.id)
            || context.peers_based_in(&worktree.id).next().is_none();
        !worktree.id.is_primary() && worktree.root.join(".git").exists() && is_free
    };
    let usable: Vec<_> = context
        .repo
        .worktrees()?
        .iter()
        .filter(is_usable)
        .take(5)
        .map(|worktree| text::format_path(&worktree.root))
        .collect();
    let advice = if usable.is_empty() {
        "make a worktree and work there".to_owned()
    } else {
        format!("work in {}, or in a new worktree", usable.join(" or "))
    };
    let name = format!("work-{}", &context.session.key().as_str()[..6]);
    let directory = context
        .repo
        .find_primary()
        .map_or_else(|| format!("../{name}").into(), |primary| primary.root.with_file_name(&name));
    Ok(PendingFinding { message: format!("{}; {advice}", finding.message), ..finding }
        .with_suggested_command(format!("git worktree add -b {name} {}", text::quote_shell_path(&directory))))
}
