//! The dispatchers. Each calls the entry points of every enabled gate for one kind of action, applies the policy's
//! mode to the findings, and performs the side effects.

pub mod agent;
mod agent_run;
pub mod commit;
pub mod content;
mod fetched_commits;
pub mod landing;
pub mod observed;
pub mod push;
mod reservation;
mod resolve;
pub mod rule_tests;
pub mod stop;

use gatepost_core::debug;
use gatepost_policy::{Mode, Policy};
use gatepost_verdict::{Evaluation, Gate};

use crate::output::GateOutput;
use crate::registry::GATES;

/// Calls one method of a gate's `GateChecks`. The macro `entry_point!` builds it.
type EntryPoint<'a> = &'a dyn Fn(Gate) -> GateOutput;

/// Calls `entry_point` of each gate that `policy` enables, and yields the outputs with the gate's mode applied.
fn call_gates(policy: &Policy, entry_point: EntryPoint) -> impl Iterator<Item = (Gate, GateOutput)> {
    GATES.iter().filter(|&&gate| policy.get_mode(gate) != Mode::Off).map(move |&gate| {
        let mut output = entry_point(gate);
        for finding in &mut output.findings {
            finding.severity = policy.adjust_severity(gate, finding.severity);
        }
        log_output(gate, &output);
        (gate, output)
    })
}

/// Logs no message of a finding, because it may quote a command or a file.
fn log_output(gate: Gate, output: &GateOutput) {
    if !output.has_run {
        return;
    }
    debug!("gate {gate} ran: {} findings, {} predicted losses", output.findings.len(), output.losses.len());
    for finding in output.findings.iter().chain(output.one_time_notes.iter().map(|(_, note)| note)) {
        debug!("finding {} at {}: {:?}", finding.rule, finding.location, finding.severity);
    }
    for error in output.errors.iter().chain(&output.failure) {
        debug!("gate {gate} could not check: {error}");
    }
}

/// Combines every finding and error at `entry_point`, for an action outside an agent session.
fn evaluate_gates(policy: &Policy, entry_point: EntryPoint) -> Evaluation {
    let mut evaluation = Evaluation::default();
    for (_, output) in call_gates(policy, entry_point) {
        evaluation.findings.extend(output.findings);
        evaluation.unknown.extend(output.errors.into_iter().chain(output.failure));
    }
    evaluation
}
