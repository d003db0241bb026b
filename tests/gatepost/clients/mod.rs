//! Clients other than Claude Code, and user-level hook configuration.

mod adapters;
mod config;
mod hook_config;
mod matchers;
mod patches;
mod reads;
mod real;
mod scenario;
mod user;

use gatepost_fixtures::{Checkout, FakeClientSession};
use serde_json::{Value, json};

use crate::{create_repo, find_allow_once_command};

const CLAUDE: &str = ".claude/settings.local.json";
const CODEX: &str = ".codex/hooks.json";
const GEMINI: &str = ".gemini/settings.json";
const COPILOT: &str = ".github/hooks/gatepost.json";
const CURSOR: &str = ".cursor/hooks.json";
const EVERY_CLIENT: &str = "--agent claude-code --agent codex --agent gemini --agent copilot --agent cursor";

#[track_caller]
fn install_with_options(repo: &Checkout, options: &str) {
    repo.sh(&format!("gatepost install --skip-attacks {options}")).assert_hook_config_intact();
}

/// Creates a primary and a linked worktree, and runs `gatepost install` with `options`.
fn create_repo_with_clients(options: &str) -> (Checkout, Checkout) {
    let repo = create_repo();
    let linked = repo.add_worktree("linked");
    install_with_options(&repo, options);
    (repo, linked)
}

/// Creates a session with no settings loaded. Its payloads suit every client except Cursor.
fn create_session(checkout: &Checkout, id: &str) -> FakeClientSession {
    FakeClientSession::new(checkout, json!({ "session_id": id, "cwd": checkout.root }), |command| command)
}

fn build_call(tool: &str, input: Value) -> Value {
    json!({ "tool_name": tool, "tool_input": input })
}

fn build_patch(sections: &str) -> String {
    format!("*** Begin Patch\n{sections}\n*** End Patch\n")
}

/// Asserts that there is exactly one reply, and returns its string at the JSON `pointer`.
#[track_caller]
fn get_reply_field<'a>(replies: &'a [Value], pointer: &str) -> &'a str {
    let [reply] = replies else { panic!("expected exactly one reply: {replies:#?}") };
    reply.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("no {pointer} in {reply:#}"))
}

#[track_caller]
fn assert_reply_contains(replies: &[Value], pointer: &str, text: &str) {
    assert!(get_reply_field(replies, pointer).contains(text), "no {text:?} in {replies:#?}");
}

#[track_caller]
fn assert_no_replies(replies: &[Value]) {
    assert!(replies.is_empty(), "{replies:#?}");
}

const DECISION: &str = "/hookSpecificOutput/permissionDecision";
const REASON: &str = "/hookSpecificOutput/permissionDecisionReason";
const CONTEXT: &str = "/hookSpecificOutput/additionalContext";
