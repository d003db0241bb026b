//! The events of a session.

/// The variants' names are stored as file names under `called/`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Event {
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    Stop,
    SubagentStart,
    SubagentStop,
    ConfigChange,
}

impl Event {
    /// Whether the event reports the end of a tool call that has run.
    pub fn is_after_tool_use(self) -> bool {
        matches!(self, Self::PostToolUse | Self::PostToolUseFailure)
    }

    pub fn is_tool_event(self) -> bool {
        self == Self::PreToolUse || self.is_after_tool_use()
    }
}
