//! A tool call in client-neutral terms.

mod edits;
mod notebook;
pub(crate) mod patch;
pub(crate) mod reads;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
pub use edits::Edit;
pub(crate) use edits::Text;
use gatepost_core::Result;
use gatepost_shell::Effect;
use gatepost_shell::read::FileReads;
use serde::Deserialize;

use crate::event::Event;
use crate::payload::Payload;

pub enum Call {
    Files(FileOperations),
    Shell(ShellCommand),
    /// Removes the session's home worktree with its changes.
    DiscardWorktree,
    /// Starts a subagent that shares the session's worktree.
    Dispatch,
    /// May write anything: an MCP tool, or any other that is not known.
    Opaque,
    /// Returns the content of files: a read or search tool.
    Read(FileReads),
    /// Changes no existing file.
    ReadOnly,
    /// Not a tool call, a call on another machine, or one whose writes are reported as other calls.
    Ignored,
}

/// What an edit tool does.
#[derive(Default)]
pub struct FileOperations {
    /// Each file's edits, in order.
    pub edits: BTreeMap<PathBuf, Vec<Edit>>,
    /// Removals and moves.
    pub effects: Vec<Effect>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShellCommand {
    pub text: String,
    pub dialect: Dialect,
    /// Absolute and resolved. After the call, it may be where a `cd` in `text` has moved the session.
    pub directory: PathBuf,
    /// The client reports the end of the call while the command is still running.
    pub is_background: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    PowerShell,
}

impl Dialect {
    /// The dialect of a client whose only shell tool runs the platform's default shell.
    pub(crate) const NATIVE: Self = if cfg!(windows) { Self::PowerShell } else { Self::Bash };
}

impl FileOperations {
    /// `parse_edit` is invoked only before the call. Afterwards the file's content is read from disk.
    pub(crate) fn from_edit(payload: &Payload, path: &Path, parse_edit: impl FnOnce() -> Result<Edit>) -> Result<Self> {
        let edit =
            (payload.event == Some(Event::PreToolUse)).then(parse_edit).and_then(Result::ok).unwrap_or(Edit::Unknown);
        let mut files = Self::default();
        files.edits.insert(payload.resolve_path(path)?, vec![edit]);
        Ok(files)
    }
}

impl Call {
    /// An edit of the file that the tool's input names.
    pub(crate) fn from_edit(payload: &Payload, parse_edit: impl FnOnce() -> Result<Edit>) -> Result<Self> {
        FileOperations::from_edit(payload, &parse_target_path(payload)?, parse_edit).map(Self::Files)
    }

    /// The input's `command`, run in `directory` (relative to the session's working directory).
    pub(crate) fn from_shell_command(
        payload: &Payload,
        dialect: Dialect,
        directory: Option<PathBuf>,
        is_background: bool,
    ) -> Result<Self> {
        let text = parse_command(payload)?.to_str_lossy().into_owned();
        let directory = payload.resolve_path(&directory.unwrap_or_default())?;
        Ok(Self::Shell(ShellCommand { text, dialect, directory, is_background }))
    }
}

/// Returns the `command` field of the tool's input.
pub(crate) fn parse_command(payload: &Payload) -> Result<Text> {
    #[derive(Deserialize)]
    struct CommandInput {
        command: Text,
    }
    payload.parse_input().map(|CommandInput { command }| command)
}

/// Returns the file path in an edit tool's input.
pub(crate) fn parse_target_path(payload: &Payload) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct TargetInput {
        #[serde(alias = "notebook_path", alias = "path")]
        file_path: PathBuf,
    }
    payload.parse_input().map(|TargetInput { file_path }| file_path)
}
