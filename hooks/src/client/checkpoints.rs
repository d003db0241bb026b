//! Maps a client's events to the checkpoints before and after a call.

use std::path::PathBuf;

use gatepost_checkpoints::recorder::CallEvent;
use gatepost_clients::{Call, Event};

use super::request::Request;
use crate::checkpoints::PlannedCall;

impl Request {
    /// `None` unless the event precedes a call that may write.
    pub fn plan_call(&self) -> Option<PlannedCall<'_>> {
        let tool_call = || PlannedCall {
            text: &self.payload.tool_name,
            edited_files: Vec::new(),
            effects: self.effects(),
            named_paths: self.named_paths.iter().map(PathBuf::as_path).collect(),
            is_background: false,
        };
        match &self.call {
            _ if self.event != Event::PreToolUse => None,
            Call::Files(files) => {
                Some(PlannedCall { edited_files: files.edits.keys().map(PathBuf::as_path).collect(), ..tool_call() })
            }
            Call::Shell(command) => {
                let analysis = self.analysis.as_ref().map(|it| &it.predicted).filter(|it| !it.is_read_only)?;
                let is_background = command.is_background || analysis.has_background_job;
                Some(PlannedCall { text: &command.text, is_background, ..tool_call() })
            }
            Call::Opaque | Call::DiscardWorktree => Some(tool_call()),
            Call::Dispatch | Call::Read(_) | Call::ReadOnly | Call::Ignored => None,
        }
    }

    /// `None` if the event cannot end a call. `call_id` is that of the payload.
    pub fn to_call_event<'a>(&self, call_id: &'a str) -> Option<CallEvent<'a>> {
        match self.event {
            Event::PostToolUse | Event::PostToolUseFailure if !matches!(self.call, Call::Read(_) | Call::ReadOnly) => {
                Some(CallEvent::Finished { call_id, duration: self.payload.duration() })
            }
            Event::Stop | Event::SubagentStop | Event::UserPromptSubmit => {
                Some(CallEvent::TurnEnded { has_background_tasks: self.payload.has_background_tasks() })
            }
            Event::SessionEnd => Some(CallEvent::SessionEnded),
            _ => None,
        }
    }
}
