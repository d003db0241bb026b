//! Evaluates the writes that a checkpoint observed after a call, and takes the holds for them. The call has run, so
//! every finding is a note.

use std::collections::BTreeSet;
use std::time::Instant;

use gatepost_coord::session::SessionKey;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_repo::Content;
use gatepost_repo::location::Worktree;
use gatepost_shell::WriteMode;
use gatepost_verdict::{Evaluation, Gate, Severity};

use super::agent_run::AgentRun;
use super::reservation::check_holders;
use super::resolve::resolve_file_change;
use crate::context::GateContext;
use crate::gate::{AgentEvent, HeldWrite};
use crate::prediction::PlannedWrite;
use crate::registry::entry_point;
use crate::target::{ChangeKind, FileChange};

pub struct ObservedWrite<'a> {
    pub path: &'a RepoPath,
    /// The content before the call.
    pub previous: Content,
    /// The file now has, or had before, uncommitted work that this call did not write.
    pub is_inherited: bool,
    pub is_removal: bool,
    /// Git checked out a committed version.
    pub is_checkout: bool,
    /// The gates saw the write before the call.
    pub was_evaluated: bool,
}

#[derive(Default)]
pub struct ObservedOutcome {
    pub evaluation: Evaluation,
    /// The paths that a gate would have stopped the call from writing.
    pub affected_paths: BTreeSet<RepoPath>,
    /// The sessions whose files or worktree the call changed.
    pub affected_sessions: BTreeSet<SessionKey>,
}

pub fn process_observed_writes<'a>(
    context: &GateContext,
    worktree: &Worktree,
    writes: impl Iterator<Item = ObservedWrite<'a>>,
) -> ObservedOutcome {
    let (mut combined, mut outcome) = (AgentRun::new(context), ObservedOutcome::default());
    for write in writes.take_while(|_| Instant::now() < context.deadline) {
        let mut run = AgentRun::new(context);
        let result = process_write(&mut run, worktree, &write);
        combined.record_if_error(result);
        let (mut evaluation, approval) = (run.outcome.evaluation, run.outcome.pending_approval);
        if evaluation.refusals().next().is_some() {
            outcome.affected_paths.insert(write.path.clone());
            outcome.affected_sessions.extend(approval.holders.into_iter().map(|(session, _)| session));
        }

        evaluation.findings.retain(|finding| finding.severity > Severity::Note);
        for finding in &mut evaluation.findings {
            (finding.severity, finding.message) =
                (Severity::Note, format!("the call has already changed it: {}", finding.message));
        }
        let result = combined.add_output(evaluation.into());
        combined.record_if_error(result);
    }
    ObservedOutcome { evaluation: combined.finish().evaluation, ..outcome }
}

fn process_write(run: &mut AgentRun, worktree: &Worktree, write: &ObservedWrite) -> Result<()> {
    let (context, path) = (run.context, write.path);
    if write.is_checkout && !write.is_inherited {
        return Ok(());
    }
    let previous_work = write.is_inherited.then(|| write.previous.clone());
    let holders =
        context.holds.record_observed_write(&context.session.key(), context.subagent, worktree, path, previous_work)?;
    if write.was_evaluated {
        return Ok(());
    }
    for peer in context.active_peers().filter(|peer| holders.contains(&peer.key)) {
        run.run_gates(&entry_point!(check_event(
            context,
            AgentEvent::HeldFileChanged { worktree, path, holder: peer }
        )));
    }
    if write.is_checkout {
        return Ok(());
    }
    let kind = if write.is_removal {
        ChangeKind::Remove { recursive: false, is_move: false }
    } else {
        ChangeKind::Write(&WriteMode::Edit)
    };
    let change = resolve_file_change(context, &path.to_absolute(&worktree.root), kind)?;
    let change = FileChange { is_direct: false, ..change };
    run.run_gates(&entry_point!(check_file_access(context, &change)));
    run.run_gates(&entry_point!(check_file_change(context, &change)));
    if context.policy().covers_path(Gate::Collision, path) && context.repo.worktrees()?.len() > 1 {
        check_other_worktrees(run, worktree, write)?;
    }
    Ok(())
}

/// Evaluates the write as if it were still to come.
fn check_other_worktrees(run: &mut AgentRun, worktree: &Worktree, write: &ObservedWrite) -> Result<()> {
    let (context, path) = (run.context, write.path);
    let mut hold_record = context.holds.lock_record(path)?;
    let mut local_holders = context.holds.find_holders(&mut hold_record, worktree)?;
    let current = local_holders.file.on_disk.as_text().map(<[u8]>::to_vec);
    local_holders.file.on_disk = write.previous.clone();
    let planned = PlannedWrite::new(&local_holders.file, &|_| current.clone());
    let held_write = HeldWrite { worktree, path, planned: &planned, local_holders: &local_holders };
    for other in context.repo.worktrees()?.iter().filter(|other| other.id != worktree.id) {
        check_holders(run, &held_write, &context.holds.find_holders(&mut hold_record, other)?)?;
    }
    hold_record.save()
}
