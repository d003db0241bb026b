//! Determines the session that an event belongs to, and keeps its record up to date.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice;
use gatepost_clients::{Event, Payload};
use gatepost_coord::process::Process;
use gatepost_coord::registry::RegistryEntry;
use gatepost_coord::session::{Activity, Session, SessionKey};
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, paths};
use gatepost_repo::location::{Location, WorktreeId};
use gatepost_verdict::Evaluation;

use super::request::Request;

/// Returns the subagent's id if it has its own worktree, which makes it a session. The client puts the id in that
/// worktree's name.
fn find_isolated_subagent<'a>(payload: &'a Payload, clone: &Location) -> Result<Option<&'a str>> {
    let Some(agent) = payload.agent_id.as_deref().filter(|agent| !agent.is_empty()) else { return Ok(None) };
    let has_record = SessionKey::new(&payload.session_id, Some(agent)).directory(&clone.state()).exists();
    let is_isolated =
        has_record || find_worktree_id(&payload.cwd()?, clone).is_some_and(|id| id.as_bytes().contains_str(agent));
    Ok(is_isolated.then_some(agent))
}

/// Brings the session's record up to date with this event. If the record cannot be stored, the error goes into
/// `evaluation` and the session is still returned, so that the gates still run.
pub(super) fn update_session_record(
    request: &Request,
    clone: &Location,
    evaluation: &mut Evaluation,
) -> Result<Session> {
    let Request { hook_source, client, event, payload, .. } = request;
    let subagent = find_isolated_subagent(payload, clone)?;
    let process = client.find_process(payload)?;
    let revise = |existing: Option<Session>| {
        let enters_worktree = match event {
            Event::SessionStart => !payload.is_compaction(),
            Event::PostToolUse => {
                payload.agent_id.is_none() && client.profile().worktree_tools.contains(&payload.tool_name.as_str())
            }
            _ => false,
        };
        let home_worktree = match &existing {
            Some(existing) if !enters_worktree => existing.home_worktree.clone(),
            None if !enters_worktree && subagent.is_none() => {
                find_worktree_id(&find_start_directory(payload, &process)?, clone)
            }
            _ => find_worktree_id(&payload.cwd()?, clone),
        };
        let activity = match event {
            Event::Stop if payload.has_background_tasks() => Activity::Background,
            Event::Stop => Activity::Idle,
            // The client starts its own subagents between turns.
            Event::SubagentStart | Event::SubagentStop | Event::ConfigChange => {
                existing.as_ref().map_or(Activity::Working, |existing| existing.activity)
            }
            _ => Activity::Working,
        };
        let unchanged =
            existing.as_ref().filter(|existing| existing.home_worktree == home_worktree && existing.process == process);
        // The hook level (user or clone) that first saw this process handles it for as long as it stays registered.
        let is_handled_by_other_level = existing.as_ref().is_some_and(|existing| {
            existing.process == process && existing.uses_user_hooks != hook_source.is_user_level
        }) && hook_source.is_other_level_registered(clone, home_worktree.as_ref());
        Ok(Session {
            uses_user_hooks: hook_source.is_user_level != is_handled_by_other_level,
            client: client.to_string(),
            id: payload.session_id.clone(),
            subagent: subagent.map(str::to_owned),
            process: process.clone(),
            entered_at: unchanged.map_or_else(Timestamp::now_coarse, |existing| existing.entered_at),
            home_worktree,
            activity,
            transfers_received: existing.map_or_else(BTreeMap::new, |existing| existing.transfers_received),
        })
    };
    let (state, key) = (clone.state(), SessionKey::new(&payload.session_id, subagent));
    let stored = evaluation.record_if_error(Session::update(&state, &key, revise));
    stored.map_or_else(|| revise(Session::load(&state, &key).unwrap_or_default()), Ok)
}

/// Finds the start directory of a session that predates the hooks. Its working directory may have changed since.
fn find_start_directory(payload: &Payload, process: &Process) -> Result<std::path::PathBuf> {
    let registered = RegistryEntry::load_for_pid(process.pid).map(|entry| paths::resolve_path(&entry.cwd));
    registered.or_else(|| payload.start_directory()).map_or_else(|| payload.cwd(), Ok)
}

/// A directory with a stale `.git` file is in no worktree of `clone`. `clones::find_clones` reports that error.
fn find_worktree_id(directory: &Path, clone: &Location) -> Option<WorktreeId> {
    let location =
        Location::find_containing(directory).ok()?.filter(|location| location.common_dir == clone.common_dir)?;
    Some(location.worktree()?.id)
}
