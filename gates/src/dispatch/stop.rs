//! Decides whether an agent may end its turn, given the checks with `"before": "stop"`.

use gatepost_checkpoints::record::CallRecord;
use gatepost_coord::session_marker::MarkerKind;
use gatepost_core::{Result, text};
use gatepost_evidence::{CheckDefinition, Content, Store};
use gatepost_policy::{Before, CheckName, Mode};
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree, WorktreeId};
use gatepost_verdict::{Actor, Evaluation, Finding, Gate, Severity};

use super::evaluate_gates;
use crate::context::{GateContext, RepositoryContext};
use crate::registry::entry_point;

#[derive(Debug, Default)]
pub struct StopOutcome {
    /// A refusal in it makes the turn continue.
    pub evaluation: Evaluation,
    /// The checks that have no pass although the turn ends, for the person.
    pub unmet_checks: Vec<Finding>,
}

/// A check, and the newest call of the session that changed a file which it covers.
struct PendingCheck<'a> {
    definition: CheckDefinition<'a>,
    call_id: u64,
}

/// A turn continues at most once for each content, and only if the session has changed it since the previous refusal.
pub fn evaluate_stop(context: &GateContext) -> Result<StopOutcome> {
    let mut outcome = StopOutcome::default();
    for (id, checks) in list_pending_checks(context, &mut outcome.evaluation)? {
        if let Some(worktree) = context.repo.find_worktree(&id)?.filter(|worktree| worktree.root.exists()) {
            let result = evaluate_worktree(context, worktree, &checks, &mut outcome);
            outcome.evaluation.record_if_error(result);
        }
    }
    Ok(outcome)
}

/// The subject of a session's marker about `check`.
fn build_marker_subject(event: &str, check: &CheckName, key: impl std::fmt::Display) -> Vec<u8> {
    format!("stop {event} {check} {key}").into_bytes()
}

fn list_pending_checks<'a>(
    context: &'a GateContext,
    errors: &mut Evaluation,
) -> Result<Vec<(WorktreeId, Vec<PendingCheck<'a>>)>> {
    let (session, state, mut pending) = (context.session, context.repo.state(), Vec::<(_, Vec<PendingCheck>)>::new());
    let definitions: Vec<_> =
        CheckDefinition::list_all(context.policy()).filter(|it| it.check.is_required_before(Before::Stop)).collect();
    if definitions.is_empty() || context.policy().get_mode(Gate::Evidence) == Mode::Off {
        return Ok(pending);
    }
    // A subagent with its own worktree is checked when it stops.
    let is_own_call = |record: &CallRecord| {
        record.owner().is_some_and(|caller| {
            let is_in_home = session.home_worktree.as_ref() == Some(&record.worktree);
            caller.session == session.id && (caller.subagent == session.subagent || is_in_home)
        })
    };
    let records = CallRecord::load_all(&state)?
        .filter_map(|record| errors.record_if_error(record))
        .take_while(|record| record.time >= session.entered_at);
    for record in records.filter(is_own_call) {
        let (_, checks) = match pending.iter().position(|(id, _)| *id == record.worktree) {
            Some(index) => &mut pending[index],
            None => pending.push_mut((record.worktree.clone(), Vec::new())),
        };
        let worktree = context.repo.find_worktree(&record.worktree)?;
        for &definition in &definitions {
            if !checks.iter().any(|check| check.definition.name == definition.name)
                && let Some(worktree) = worktree
                && has_covered_change(context.repo, worktree, &record, definition)?
            {
                checks.push(PendingCheck { definition, call_id: record.id });
            }
        }
    }
    let is_finished = |check: &PendingCheck| {
        session.key().has_marker(
            &state,
            MarkerKind::Notified,
            &build_marker_subject("finished", check.definition.name, check.call_id),
        )
    };
    pending.iter_mut().for_each(|(_, checks)| checks.retain(|check| !is_finished(check)));
    pending.retain(|(_, checks)| !checks.is_empty());
    Ok(pending)
}

/// A record also lists ignored files, which are part of the content only if they are tracked.
fn has_covered_change(
    repo: &Repo,
    worktree: &Worktree,
    record: &CallRecord,
    definition: CheckDefinition,
) -> Result<bool> {
    let (head, mut ignored_paths) = (repo.read_head(&worktree.id)?.commit, Vec::new());
    for change in record.changes.files.iter().filter(|change| definition.covers(&change.key)) {
        let is_file = change.before.iter().chain(&change.after).any(|version| !version.is_directory());
        if !is_file {
            continue;
        } else if !repo.is_ignored(worktree, &change.key)? || repo.find_file_blob(head, &change.key)?.is_some() {
            return Ok(true);
        }
        ignored_paths.push(change.key.clone());
    }
    Ok(!ignored_paths.is_empty() && repo.is_any_staged(worktree, &ignored_paths)?)
}

fn evaluate_worktree(
    context: &GateContext,
    worktree: &Worktree,
    checks: &[PendingCheck],
    outcome: &mut StopOutcome,
) -> Result<()> {
    let repo = Repo::open(Location::from_git_dir(worktree.git_dir.clone(), Some(worktree.root.clone()))?)?;
    let (content, store) = (Content::from_worktree(&repo, context.policy())?, Store::open(&repo)?);
    let repository = RepositoryContext { repo: &repo, effective_policy: context.effective_policy, actor: Actor::Agent };
    for PendingCheck { definition, call_id } in checks {
        let evaluation =
            evaluate_gates(context.policy(), &entry_point!(check_stop(&repository, *definition, &content)));
        let create_marker = |event, key: &dyn std::fmt::Display| {
            context.session.key().create_marker(
                &repo.state(),
                MarkerKind::Notified,
                &build_marker_subject(event, definition.name, key),
            )
        };
        let is_refusal = evaluation.findings.iter().any(|finding| finding.severity > Severity::Note);
        let content_hash = store.build_subject(*definition, &content)?.hash;
        let should_continue =
            is_refusal && create_marker("refused-call", call_id)? && create_marker("refused-content", &content_hash)?;
        let findings = evaluation.findings.into_iter().map(|finding| add_directory_change(context, worktree, finding));
        if should_continue {
            outcome.evaluation.findings.extend(findings);
        } else {
            create_marker("finished", call_id)?;
            outcome.unmet_checks.extend(findings);
        }
        outcome.evaluation.unknown.extend(evaluation.unknown);
    }
    Ok(())
}

/// Makes the suggested command run in `worktree`, if the session is in another.
fn add_directory_change(context: &GateContext, worktree: &Worktree, finding: Finding) -> Finding {
    if context.repo.location().worktree_id() == worktree.id {
        return finding;
    }
    let root = text::quote_shell_path(&worktree.root);
    Finding {
        suggested_command: finding.suggested_command.map(|command| format!("(cd {root} && {command})")),
        ..finding
    }
}
