//! What a command line would do.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::read::FileReads;
use crate::{Command, GitCall};

/// The analysis result for one command line.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Effects {
    /// In the order in which they would happen.
    pub effects: Vec<Effect>,
    /// Every call that the line may make, whether or not its effects are known.
    pub commands: Vec<Command>,
    /// The paths that only the line's script files write or remove.
    pub script_only_paths: BTreeSet<PathBuf>,
    /// The files whose content reaches the output.
    pub reads: FileReads,
    /// What was not analyzed and why (a limit or a syntax error), in printable ASCII. Unknown programs and words that
    /// depend on run-time values are normal, and are not listed.
    pub unchecked: Vec<String>,
    /// The line is known to change no file and no ref.
    pub is_read_only: bool,
    /// It starts a command with `&`.
    pub has_background_job: bool,
    /// The directories in which its programs run, and their arguments that look like paths. They need not exist.
    pub named_paths: BTreeSet<PathBuf>,
}

impl Effects {
    /// If `named_paths` has this length, it may be incomplete.
    pub const MAX_NAMED_PATHS: usize = 1024;
}

/// Paths are absolute, with symlinks resolved as the writing program would resolve them. They need not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// Copying or moving a directory onto an existing one yields one write per entry. If the destination does not
    /// exist, it yields a single write for the new directory.
    Write {
        path: PathBuf,
        mode: WriteMode,
    },
    /// `is_move` means that the content is preserved at the path of the next `Write`.
    Remove {
        path: PathBuf,
        recursive: bool,
        is_move: bool,
    },
    Git(GitCall),
    Signal(crate::SignalCall),
    /// `gh pr merge`.
    PullRequestMerge,
    Publish(Publication),
    /// A call of `gatepost`. Unknown parts of an argument are replaced with `*`.
    Gatepost {
        args: Vec<String>,
    },
}

/// What a command sends to a code host, such as the body of a comment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Publication {
    /// The program and its subcommand, such as `gh pr comment`.
    pub command: String,
    /// The known parts of the arguments and here-documents.
    pub text: Vec<u8>,
    pub reads: FileReads,
}

impl Effect {
    /// Returns the kind of effect and its path. Omits content and arguments, which may contain a credential.
    pub(crate) fn summarize_for_log(&self) -> String {
        match self {
            Self::Write { path, .. } => format!("write {}", path.display()),
            Self::Remove { path, .. } => format!("remove {}", path.display()),
            Self::Git(call) => format!("git {}", <&str>::from(&call.action)),
            Self::Signal(call) => format!("signal {:?}", call.pids),
            Self::PullRequestMerge => "gh pr merge".to_owned(),
            Self::Publish(publication) => publication.command.clone(),
            Self::Gatepost { .. } => "gatepost".to_owned(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WriteMode {
    Replace(Content),
    Append(Content),
    /// Changed in place, as by `sed -i` or a patch.
    Edit,
    /// Created if missing; existing bytes stay.
    Touch,
    /// Only the mode changes. `executable` is the new value of the owner's execute bit, if the mode sets it.
    Chmod {
        executable: Option<bool>,
        recursive: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Unknown,
    Literal(Vec<u8>),
    /// The content of this file or directory before the command line runs.
    CopyOf(PathBuf),
    /// A symbolic link with this target.
    LinkTo(PathBuf),
}
