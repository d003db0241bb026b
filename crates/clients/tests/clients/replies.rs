//! Replies in each client's format.

use gatepost_clients::{Client, Decision, Event, Reply};
use serde_json::json;

const DENIAL: Reply = Reply { decision: Some((Decision::Deny, "reason")), context: None, notice: None };

#[test]
fn each_client_parses_its_denial() {
    for client in Client::list_all() {
        let output = client.build_reply(Event::PreToolUse, DENIAL).unwrap();
        assert_eq!(client.simulator().parse_reply(client.event_name(Event::PreToolUse), &output), DENIAL, "{client}");
    }
}

#[test]
fn context_is_omitted_where_the_model_cannot_receive_it() {
    let reply = Reply { context: Some("note"), ..Reply::default() };
    assert_eq!(Client::Cursor.build_reply(Event::PreToolUse, reply), None);
    assert_eq!(Client::Cursor.build_reply(Event::PostToolUse, reply), Some(json!({ "additional_context": "note" })));
}

#[test]
fn config_change_gets_a_reply_only_for_a_denial() {
    let build_reply = |reply| Client::ClaudeCode.build_reply(Event::ConfigChange, reply);
    assert_eq!(
        build_reply(DENIAL),
        Some(json!({ "decision": "block", "reason": "reason", "systemMessage": "reason" }))
    );
    assert_eq!(build_reply(Reply { notice: Some("error"), ..Reply::default() }), None);
}
