//! Sets up a worktree that the client has created, when a session or a subagent enters it.

use std::time::Duration;

use gatepost_clients::{Event, SETUP_TIMEOUT_SECONDS, TIMEOUT_SECONDS};
use gatepost_core::{ErrorKind, Result, text};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::Actor;
use gatepost_worktrees::Worktrees;
use gatepost_worktrees::create::client_worktree::{get_setup_log_path, needs_setup};

use super::request::Request;
use super::run_with_timeout;

/// Leaves the hook time to reply before the client's timeout.
const SETUP_TIMEOUT: Duration = Duration::from_secs(SETUP_TIMEOUT_SECONDS - TIMEOUT_SECONDS);

/// Returns the location of the worktree that `request` enters, if it needs the setup.
pub(super) fn find_new_worktree(request: &Request) -> Result<Option<Location>> {
    let Request { event, client, payload, .. } = request;
    let is_entering = matches!(event, Event::SessionStart | Event::SubagentStart)
        || (*event == Event::PostToolUse && client.profile().worktree_tools.contains(&payload.tool_name.as_str()));
    if !is_entering {
        return Ok(None);
    }
    // `clones::find_clones` reports a directory that cannot be located.
    let location =
        Location::find_containing(&payload.cwd()?).ok().flatten().filter(|found| found.state().is_installed());
    let Some(worktree) = location.as_ref().and_then(Location::worktree) else { return Ok(None) };
    Ok(if needs_setup(&worktree)? { location } else { None })
}

/// Waits for the setup, so that the agent starts in a complete worktree. Returns a notice unless it has succeeded.
pub(super) fn set_up_worktree(location: Location) -> Option<String> {
    let worktree = location.worktree()?;
    let (worktree_id, log_path) = (worktree.id.clone(), text::format_path(&get_setup_log_path(&worktree)));
    let result = run_with_timeout(SETUP_TIMEOUT, move || {
        let repo = Repo::open(location)?;
        let effective_policy = EffectivePolicy::load_valid_parts(&repo, Actor::Agent);
        Ok(Worktrees::new(&repo, &effective_policy, Actor::Agent).set_up_client_worktree(worktree))
    });
    let error = match result {
        Err(error) if error.kind() == ErrorKind::Timeout => {
            format!("`setupHook` is still running after {} s", SETUP_TIMEOUT.as_secs())
        }
        result => result.flatten().err()?.to_string(),
    };
    Some(format!("{worktree_id} is not set up: {error}. Any output of `setupHook` is in {log_path}"))
}
