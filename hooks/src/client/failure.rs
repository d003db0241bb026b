//! What an error or a timeout means for the tool call that is about to run.
//!
//! The call passes with a notice to the agent and the person, unless the policy says `"onFailure": "block"`. A call
//! that can destroy work and was not evaluated is a question to the person.

use std::collections::HashSet;
use std::time::Duration;

use gatepost_clients::Client;
use gatepost_coord::consent::RefusalId;
use gatepost_core::{Result, record};
use gatepost_gates::discard;
use gatepost_policy::{DetectedDefaults, EffectivePolicy, Mode, OnFailure, Policy};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::{Actor, Evaluation, Gate, Severity, Verdict};

use super::{EventState, run_with_timeout};
use crate::agent::HookResponse;
use crate::log::AgentLog;

/// For each file access here, since the cause of the failure may block that too.
const ACCESS_TIMEOUT: Duration = Duration::from_secs(1);

/// Adds the question about an unevaluated discard to `response`. Returns whether the policy refuses a call that could
/// not be checked.
pub(super) fn handle_errors(response: &mut HookResponse, event_state: &EventState, client: Client) -> bool {
    if response.evaluation.unknown.is_empty() {
        return false;
    }
    let mut messages = HashSet::new();
    response.evaluation.unknown.retain(|error| messages.insert(error.to_string()));
    let clone = event_state
        .clones
        .get()
        .map_or_else(|| Location::discover_current().ok().flatten(), |clones| clones.first().cloned());
    if clone.as_ref().is_some_and(|clone| clone.state().get_disabled_time().is_some()) {
        return false;
    }
    let policy = clone.clone().and_then(|clone| load_policy(clone).ok()).unwrap_or_default();
    let blocks = policy.on_failure == OnFailure::Block;
    let is_unevaluated =
        response.is_incomplete && !response.is_loss_accepted && policy.get_mode(Gate::Discard) == Mode::Deny;
    // A refusal already stops the call, and its override leads here again.
    let is_refused =
        response.evaluation.verdict() == Verdict::Deny || (blocks && response.evaluation.verdict() < Verdict::Ask);
    if let Some(id) = event_state.discard.get().filter(|_| is_unevaluated && !is_refused) {
        stop_discard(response, id.to_unsaved(), clone, client);
    }
    blocks
}

/// If the policy cannot be read, the `onFailure` that it had at install applies.
fn load_policy(clone: Location) -> Result<Policy> {
    let detected_defaults = clone.state().detected_defaults_path();
    run_with_timeout(ACCESS_TIMEOUT, || Ok(EffectivePolicy::load_valid_parts(&Repo::open(clone)?, Actor::Agent).policy))
        .or_else(|_| {
            let detected_defaults =
                run_with_timeout(ACCESS_TIMEOUT, move || record::load_record::<DetectedDefaults>(&detected_defaults))?
                    .unwrap_or_default();
            Ok(Policy { on_failure: detected_defaults.on_failure, ..Policy::default() })
        })
}

/// Asks about the call, or refuses it for a `client` that cannot ask, unless a person has allowed `id` once.
fn stop_discard(response: &mut HookResponse, id: RefusalId, clone: Option<Location>, client: Client) {
    let severity = if client.profile().can_ask { Severity::Ask } else { Severity::Deny };
    let finding = discard::build_unevaluated_finding(severity);
    // Without a clone there is no state directory for `gatepost allow-once` to write in.
    if let Some(clone) = clone {
        let (logged, logged_id) = (Evaluation { findings: vec![finding.clone()], unknown: Vec::new() }, id.clone());
        let is_overridden = run_with_timeout(ACCESS_TIMEOUT, move || {
            let is_overridden = logged_id.consume_override(&clone.state());
            AgentLog { location: &clone, client }.append_evaluation(&logged, Some(&logged_id), is_overridden);
            Ok(is_overridden)
        });
        if is_overridden == Ok(true) {
            return;
        }
        response.refusal_id = (severity == Severity::Deny).then_some(id);
    }
    response.evaluation.findings.push(finding);
}
