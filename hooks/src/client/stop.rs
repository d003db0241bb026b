//! The end of a turn, which a check with `"before": "stop"` may refuse.

use std::time::Instant;

use gatepost_clients::Client;
use gatepost_coord::session::{Activity, Session};
use gatepost_core::Result;
use gatepost_gates::context::GateContext;
use gatepost_gates::dispatch::stop::{StopOutcome, evaluate_stop};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_verdict::{Actor, Evaluation, Verdict};

use crate::agent::{EVALUATION_TIMEOUT, HookResponse};
use crate::log::AgentLog;

/// A refusal in the response makes the client continue the turn.
pub(super) fn check_stop(repo: &Repo, session: &Session, client: Client) -> Result<HookResponse> {
    let effective_policy = EffectivePolicy::load_valid_parts(repo, Actor::Agent);
    let context = GateContext::new(repo, &effective_policy, session, Instant::now() + EVALUATION_TIMEOUT);
    let StopOutcome { mut evaluation, unmet_checks } = evaluate_stop(&context)?;
    if evaluation.verdict() == Verdict::Deny {
        let resume = |_| Ok(Session { activity: Activity::Working, ..session.clone() });
        evaluation.record_if_error(Session::update(&repo.state(), &session.key(), resume));
    }
    let user_notices =
        unmet_checks.iter().map(|finding| format!("{session} has ended its turn without a pass: {finding}")).collect();
    let unmet = Evaluation { findings: unmet_checks, unknown: Vec::new() };
    let log = AgentLog { location: repo.location(), client };
    log.append_evaluation(&unmet, None, true);
    log.append_evaluation(&evaluation, None, false);
    Ok(HookResponse { user_notices, ..evaluation.into() })
}
