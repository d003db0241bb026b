//! Accumulates the outputs of the gates for one action of an agent.

use gatepost_coord::consent::PendingApproval;
use gatepost_coord::session_marker::MarkerKind;
use gatepost_core::{Result, debug};
use gatepost_verdict::{Evaluation, Finding, Gate, Verdict};

use super::{EntryPoint, call_gates};
use crate::context::GateContext;
use crate::output::{GateOutput, PredictedLoss};

/// The maximum number of findings per rule and severity, and of errors, that an agent is shown for one call.
const MAX_LISTED_FINDINGS: usize = 10;

/// The combined result of all gates.
#[derive(Debug, Default)]
pub struct GateOutcome {
    pub evaluation: Evaluation,
    /// What the user's approval would grant.
    pub pending_approval: PendingApproval,
    /// What the call would destroy.
    pub losses: Vec<PredictedLoss>,
    /// An error or a timeout kept the `discard` gate from evaluating some effect of the call.
    pub is_incomplete: bool,
}

impl GateOutcome {
    /// Keeps one loss per worktree.
    fn add_loss(&mut self, loss: PredictedLoss) {
        match self.losses.iter_mut().find(|existing| existing.worktree == loss.worktree) {
            None => self.losses.push(loss),
            Some(existing) => {
                existing.paths.extend(loss.paths);
                existing.named_paths.extend(loss.named_paths);
                existing.tips.extend(loss.tips);
                existing.source = existing.source.or(loss.source);
            }
        }
    }
}

pub(super) struct AgentRun<'a> {
    pub context: &'a GateContext<'a>,
    pub outcome: GateOutcome,
}

impl<'a> AgentRun<'a> {
    pub fn new(context: &'a GateContext<'a>) -> Self {
        Self { context, outcome: GateOutcome::default() }
    }

    /// Adds the output of each gate at `entry_point`. One gate's failure does not stop the others.
    pub fn run_gates(&mut self, entry_point: EntryPoint) {
        for (gate, output) in call_gates(self.context.policy(), entry_point) {
            let result = self.add_output(output);
            if gate == Gate::Discard { self.record_if_incomplete(result) } else { self.record_if_error(result) }
        }
    }

    /// Returns the error that stopped the gate, if any.
    pub fn add_output(&mut self, output: GateOutput) -> Result<()> {
        output.findings.into_iter().for_each(|finding| self.add_finding(finding));
        output.errors.into_iter().for_each(|error| self.record_if_error(Err(error)));
        output.losses.into_iter().for_each(|loss| self.outcome.add_loss(loss));
        let PendingApproval { holders, writes, protected, .. } = output.pending_approval;
        self.outcome.pending_approval.holders.extend(holders);
        self.outcome.pending_approval.writes.extend(writes);
        self.outcome.pending_approval.protected.extend(protected);
        for (subject, note) in output.one_time_notes {
            if self.create_marker(MarkerKind::Notified, &subject)? {
                self.add_finding(note);
            }
        }
        output.failure.map_or(Ok(()), Err)
    }

    fn add_finding(&mut self, finding: Finding) {
        let findings = &mut self.outcome.evaluation.findings;
        let is_same_kind = |existing: &&Finding| (existing.rule, existing.severity) == (finding.rule, finding.severity);
        if findings.iter().filter(is_same_kind).count() < MAX_LISTED_FINDINGS && !findings.contains(&finding) {
            findings.push(finding);
        }
    }

    /// Records the error of a step that the `discard` gate depends on.
    pub fn record_if_incomplete(&mut self, result: Result<()>) {
        self.outcome.is_incomplete |= result.is_err();
        self.record_if_error(result);
    }

    /// Records the error in `result`, if any, as "could not check".
    pub fn record_if_error(&mut self, result: Result<()>) {
        let errors = &mut self.outcome.evaluation.unknown;
        if let Err(error) = result
            && errors.len() < MAX_LISTED_FINDINGS
            && !errors.contains(&error)
        {
            errors.push(error);
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.outcome.evaluation.verdict()
    }

    /// Creates a marker in the session's directory, except in a dry run. Returns `false` if it already existed.
    pub fn create_marker(&self, kind: MarkerKind, subject: &[u8]) -> Result<bool> {
        let context = self.context;
        if context.is_dry_run {
            Ok(true)
        } else {
            context.session.key().create_marker(&context.repo.state(), kind, subject)
        }
    }

    pub fn finish(mut self) -> GateOutcome {
        self.context.holds.list_errors().into_iter().for_each(|error| self.record_if_error(Err(error)));
        debug!("verdict of the gates: {}", self.verdict());
        self.outcome
    }
}
