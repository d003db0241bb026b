//! The client's side of the hook protocol, with which the doctor tests the installed hooks.

use std::path::Path;

use serde_json::{Value, json};

use crate::reply::Reply;

/// It must not call the [`Adapter`](crate::Adapter) that it tests. As a separate trait, it is not linked into hooks.
pub trait Simulator {
    /// Builds the payload fields that identify a session that runs in `directory`.
    fn build_sample_session(&self, session_id: &str, directory: &Path) -> Value {
        json!({ "session_id": session_id, "cwd": directory.to_string_lossy() })
    }

    /// The variables that the client process `pid` sets for its hooks.
    fn build_sample_environment(&self, _pid: u32) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Builds the payload fields of a call that replaces the line `old` of `file` with `new`.
    fn build_sample_edit(&self, file: &str, old: &str, new: &str) -> Value;

    /// Builds the payload fields of a call that runs `command`.
    fn build_sample_command(&self, command: &str) -> Value;

    /// Parses the hook's `output` as strictly as the client does: any other structure allows the tool call.
    fn parse_reply<'a>(&self, _event_name: &str, output: &'a Value) -> Reply<'a> {
        Reply::from_fields(&output["decision"], &output["reason"], &output["context"])
    }
}

pub(crate) fn build_sample_call(tool_name: &str, tool_input: Value) -> Value {
    json!({ "tool_name": tool_name, "tool_input": tool_input })
}
