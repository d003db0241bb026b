//! Formats an evaluation in a client's reply format.

use gatepost_clients::{Client, Decision, Event, Reply};
use gatepost_gates::{bypass, secret};
use gatepost_verdict::Verdict;
use serde_json::Value;

use super::reply_text;
use crate::agent::HookResponse;

/// Returns `None` for a pass. `block_on_error` turns "could not check" into a refusal.
pub(super) fn build_reply(
    client: Client,
    event: Event,
    response: &HookResponse,
    block_on_error: bool,
) -> Option<Value> {
    let HookResponse { evaluation, refusal_id, notifications, user_notices, .. } = response;
    let text = reply_text::format_evaluation(evaluation, refusal_id.as_ref());
    let (decision, note) = match evaluation.verdict() {
        Verdict::Pass => (None, None),
        Verdict::Deny => (Some((Decision::Deny, text.clone())), None),
        Verdict::Ask => (Some((Decision::Ask, text.clone())), None),
        Verdict::Unknown if block_on_error => {
            (Some((Decision::Deny, format!("{text}\nThe policy refuses what cannot be checked."))), None)
        }
        Verdict::Unknown | Verdict::Note => (None, Some(text.clone())),
    };
    let lines: Vec<_> = note.into_iter().chain(notifications.iter().map(|line| format!("gatepost: {line}"))).collect();
    let user_rules = [bypass::Rule::Unwired.id(), secret::Rule::Exposed.id()];
    let should_notify_user =
        !evaluation.unknown.is_empty() || evaluation.findings.iter().any(|finding| user_rules.contains(&finding.rule));
    let notices =
        should_notify_user.then_some(text).into_iter().chain(user_notices.iter().map(|it| format!("gatepost: {it}")));
    let notice = notices.collect::<Vec<_>>().join("\n");
    client.build_reply(
        event,
        Reply {
            decision: decision.as_ref().map(|(decision, reason)| (*decision, reason.as_str())),
            context: Some(lines.join("\n").as_str()).filter(|context| !context.is_empty()),
            notice: Some(notice.as_str()).filter(|notice| !notice.is_empty()),
        },
    )
}
