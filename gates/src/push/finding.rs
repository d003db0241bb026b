//! Builds the `push` gate's findings and their suggested commands.

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, text};
use gatepost_verdict::{Finding, FindingLocation, Gate, RuleId, Severity};

use super::Rule;
use crate::context::{PushContext, RefUpdate};

/// Git itself rejects a plain push that is behind a fetched tip, so only an unfetched one reaches the hook.
pub(super) const BEHIND_MESSAGE: &str =
    "the remote has commits that this clone has not fetched; pull them, then push again";

pub(super) fn build_finding(
    rule: Rule,
    update: &RefUpdate,
    message: String,
    suggested_command: Option<String>,
) -> Finding {
    Finding {
        rule: RuleId::new(Gate::Push, rule),
        severity: Severity::Deny,
        location: FindingLocation::from_path(RepoPath::new(update.destination.clone())),
        message,
        suggested_command,
        fingerprint: None,
    }
}

/// A pull if the update pushes the current branch. For another source it would change the wrong branch, so a fetch.
pub(super) fn suggest_pull(push: &PushContext, update: &RefUpdate) -> Result<Option<String>> {
    let is_current_branch =
        update.source == "HEAD" || push.repo.read_symbolic_ref(b"HEAD")?.as_ref() == Some(&update.source);
    let command = if is_current_branch { "pull --rebase" } else { "fetch" };
    Ok(quote_remote_name(push)
        .map(|remote| format!("git {command} {remote} {}", text::quote_shell_word(&update.destination))))
}

/// Returns the shell-quoted remote name. A URL may contain a password, so it is never printed.
pub(super) fn quote_remote_name(push: &PushContext) -> Option<String> {
    push.repo.list_remotes().iter().any(|name| name == push.remote).then(|| text::quote_shell_word(push.remote))
}
