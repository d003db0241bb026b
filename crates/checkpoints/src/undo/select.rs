//! Finds the records that an undo reverts.

use gatepost_core::{Error, Result, text};
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;

use crate::record::{CallRecord, Origin};

/// The newest call that changed `worktree`, ran in it, or removed a worktree. With `session`, only its calls count.
pub fn find_latest_call(
    state: &StateDirectory,
    worktree: &WorktreeId,
    session: Option<&str>,
) -> Result<Option<CallRecord>> {
    let is_match = |record: &CallRecord| {
        let is_in_worktree = record.worktree == *worktree || record.calling_worktree.as_ref() == Some(worktree);
        matches!(record.origin, Origin::Call | Origin::Overlap | Origin::Unconfirmed)
            && (is_in_worktree || record.removes_worktree)
            && session.is_none_or(|session| record.caller.as_ref().is_some_and(|it| it.session == session))
    };
    // A corrupt record may be the newest, so it is not skipped.
    CallRecord::load_all(state)?.find(|record| record.as_ref().map_or(true, is_match)).transpose()
}

/// The records of the call of `record` in other worktrees. A call has one record in each worktree.
pub fn find_related_records(state: &StateDirectory, record: &CallRecord) -> Result<Vec<CallRecord>> {
    let is_related = |other: &CallRecord| {
        let is_same_call = record.call_id.is_some() && other.call_id == record.call_id && other.started <= record.time;
        let is_same_command = other.removes_worktree && other.command == record.command;
        // A change of shared refs has no caller if git also ran in the nested worktree.
        let is_nested_part = record.origin == Origin::Overlap
            && other.calling_worktree.as_ref() == Some(&record.worktree)
            && other.command == record.command;
        other.worktree != record.worktree
            && (is_nested_part || (other.caller == record.caller && (is_same_call || is_same_command)))
    };
    let during_call = CallRecord::load_all(state)?.flatten().take_while(|other| other.time >= record.started);
    Ok(during_call.filter(is_related).collect())
}

/// The calls of the session or subagent whose id starts with `id_prefix`, newest first.
pub fn find_session_calls(state: &StateDirectory, id_prefix: &str, is_last_turn_only: bool) -> Result<Vec<CallRecord>> {
    let mut records = Vec::new();
    for record in CallRecord::load_all(state)? {
        let record = record?;
        let is_match = record.caller.as_ref().is_some_and(|caller| caller.matches_prefix(id_prefix));
        records.extend((is_match && matches!(record.origin, Origin::Call | Origin::Unconfirmed)).then_some(record));
    }
    let get_session = |record: &CallRecord| record.caller.as_ref().map(|caller| caller.session.clone());
    let Some((session, turn)) = records.first().map(|newest| (get_session(newest), newest.turn)) else {
        let message = format!("no recorded call belongs to a session {}", text::quote_name(id_prefix));
        return Err(Error::usage(message).hint("`gatepost timeline` shows the sessions"));
    };
    if records.iter().any(|record| get_session(record) != session) {
        let message = format!("more than one session has an id that starts with {}", text::quote_name(id_prefix));
        return Err(Error::usage(message).hint("give more of the id; `gatepost timeline --json` shows all of it"));
    }
    records.retain(|record| !is_last_turn_only || record.turn == turn);
    Ok(records)
}
