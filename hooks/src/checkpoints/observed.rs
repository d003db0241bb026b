//! What follows from the changes of a call: holds for its session, and notifications if it changed what it should not.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use gatepost_checkpoints::change::{FileChange, RefKey};
use gatepost_checkpoints::record::{CallRecord, Caller, Origin};
use gatepost_checkpoints::store::Store;
use gatepost_checkpoints::version::{Source, Version};
use gatepost_coord::authorship::Artifact;
use gatepost_coord::notes::Note;
use gatepost_coord::session::{Session, SessionKey};
use gatepost_coord::session_marker::{MarkerKind, build_path_subject};
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, text};
use gatepost_gates::context::GateContext;
use gatepost_gates::dispatch::observed::{ObservedOutcome, ObservedWrite, process_observed_writes};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::location::Worktree;
use gatepost_repo::{Content, Repo, parse_id};
use gatepost_verdict::Actor;

use super::repair;
use crate::agent::HookResponse;

/// Files that are not reached by then get no hold. Their changes are recorded all the same.
const ATTRIBUTION_TIMEOUT: Duration = Duration::from_secs(2);
/// Above this size holds do not compare content.
const MAX_COMPARED_BYTES: u64 = 4 << 20;

/// `current` is the session whose event this is, which need not be the one that made `record`.
pub(super) fn process_record(
    repo: &Repo,
    worktree: &Worktree,
    record: &CallRecord,
    current: &Caller,
    response: &mut HookResponse,
) {
    if matches!(record.origin, Origin::Outside | Origin::Undo) || record.removes_worktree {
        return;
    }
    let repaired = response.evaluation.record_if_error(repair::restore_client_settings(repo, worktree, record));
    response.add_notices(repaired.unwrap_or_default());
    if let Some(caller) = record.caller.as_ref().filter(|_| record.origin == Origin::Call) {
        let result = attribute_changes(repo, worktree, record, caller, caller.session == current.session, response);
        response.evaluation.record_if_error(result);
    }
}

fn attribute_changes(
    repo: &Repo,
    worktree: &Worktree,
    record: &CallRecord,
    caller: &Caller,
    is_current: bool,
    response: &mut HookResponse,
) -> Result<()> {
    let state = repo.state();
    // A subagent with a worktree of its own is a session.
    let keys = [caller.subagent.as_deref(), None].map(|subagent| SessionKey::new(&caller.session, subagent));
    let session = keys.iter().find_map(|key| Session::load(&state, key).transpose()).transpose()?;
    let Some(session) = session else { return Ok(()) };
    mark_created_paths(repo, worktree, record, &session)?;

    // An edit tool's paths were checked and reserved before the call.
    let is_ignored = |version: &Version| version.content().is_some_and(|it| it.source == Source::UserStore);
    let is_relevant = |change: &&FileChange| {
        let mut versions = change.before.iter().chain(&change.after);
        let is_file = versions.clone().any(|version| version.content().is_some());
        is_file && !record.is_exact && !versions.all(is_ignored)
    };
    let changes: Vec<_> = record.changes.files.iter().filter(is_relevant).collect();
    if changes.is_empty() {
        return Ok(());
    }
    let (store, effective_policy) = (Store::new(repo), EffectivePolicy::load_valid_parts(repo, Actor::Agent));
    let mut context = GateContext::new(repo, &effective_policy, &session, Instant::now() + ATTRIBUTION_TIMEOUT);
    context.subagent = caller.subagent.as_deref();
    let is_foreign_stash = |key: &RefKey| matches!(key, RefKey::Stash(entry) if !Artifact::Object(entry.0).has_author(&state, &session.key()));
    let pops_foreign_stash = record.changes.refs.iter().any(|it| it.after.is_none() && is_foreign_stash(&it.key));
    let previous_head = record.head.as_ref().map(|head| parse_id(head.as_bytes())).transpose()?;
    // A failed lookup counts as a change, so that the holder is still notified.
    let had_mode_change = |change: &FileChange| match change.before {
        Some(Version::File { mode, .. }) => repo.differs_in_mode(previous_head, &change.key, mode).unwrap_or(true),
        _ => false,
    };
    let writes = changes.into_iter().map(|change| {
        let before = change.before.as_ref().and_then(Version::content);
        let read_previous = || match before {
            None => Content::Absent,
            Some(content) => (content.size <= MAX_COMPARED_BYTES)
                .then(|| store.read_content(repo, &change.key, content).ok())
                .flatten()
                .map_or_else(|| Content::Opaque(content.id.to_string()), Content::Bytes),
        };
        let was_evaluated = change.key.prefixes().any(|prefix| record.predicted_paths.contains(&prefix));
        let after = change.after.as_ref().and_then(Version::content);
        // `chmod` also leaves committed content.
        let is_chmod = was_evaluated && before == after;
        let is_checkout = record.runs_git && !is_chmod && after.is_none_or(|it| it.is_committed());
        let replaces_work = before.is_some_and(|content| !content.is_committed()) || had_mode_change(change);
        ObservedWrite {
            path: &change.key,
            previous: if is_checkout && !replaces_work { Content::Absent } else { read_previous() },
            is_inherited: replaces_work || pops_foreign_stash,
            is_removal: change.after.is_none(),
            is_checkout,
            was_evaluated,
        }
    });
    let ObservedOutcome { mut evaluation, affected_paths, affected_sessions } =
        process_observed_writes(&context, worktree, writes);
    response.evaluation.unknown.append(&mut evaluation.unknown);
    if evaluation.findings.is_empty() {
        return Ok(());
    }

    let paths: Vec<_> = affected_paths.iter().collect();
    let arguments = Some(&paths)
        .filter(|paths| paths.len() <= 20)
        .into_iter()
        .flatten()
        .map(|path| format!(" {}", text::quote_shell_path(&path.to_absolute(&worktree.root))));
    let arguments: String = arguments.collect();
    let command = format!("gatepost undo {}{}{arguments}", record.id, if arguments.is_empty() { "" } else { " --" });
    evaluation.findings.iter_mut().for_each(|finding| finding.suggested_command = Some(command.clone()));
    let send_note = |recipient: &SessionKey, text: String| {
        let (session, worktree) = (Some(session.short_id()), worktree.id.clone());
        Note { from: Actor::Agent, session, worktree, sent: Timestamp::now(), text }.send(&state, recipient).map(drop)
    };
    let names = text::format_truncated_list(&paths, 5);
    for recipient in &affected_sessions {
        let text = format!(
            "(automatic) call {} of this session changed {names} in {}, where you are working. Read it again before you \
             edit it. The person, or the session that made the call, can revert the change with: {command}",
            record.id, worktree.id
        );
        send_note(recipient, text)?;
    }
    if is_current {
        response.evaluation.extend(evaluation);
        Ok(())
    } else {
        send_note(&session.key(), format!("(automatic) about your background command: {evaluation}"))
    }
}

/// Ignored and excluded paths have no holds. Instead the session owns those that it created.
fn mark_created_paths(repo: &Repo, worktree: &Worktree, record: &CallRecord, session: &Session) -> Result<()> {
    let created: HashSet<_> = record.changes.files.iter().filter(|it| it.before.is_none()).map(|it| &it.key).collect();
    // Moving a directory does not make its content the session's.
    let is_excluded = |version: &Option<Version>| matches!(version, Some(Version::Excluded(_)));
    if record.changes.files.iter().any(|change| is_excluded(&change.before) && change.after.is_none()) {
        return Ok(());
    }
    let has_no_hold = |change: &&FileChange| {
        change.before.is_none()
            && change.after.as_ref().and_then(Version::content).is_none_or(|it| it.source == Source::UserStore)
    };
    let is_outermost = |change: &&FileChange| change.key.parent().is_none_or(|parent| !created.contains(&parent));
    for change in record.changes.files.iter().filter(has_no_hold).filter(is_outermost) {
        session.key().create_marker(
            &repo.state(),
            MarkerKind::Created,
            &build_path_subject(&worktree.id, &change.key),
        )?;
    }
    Ok(())
}
