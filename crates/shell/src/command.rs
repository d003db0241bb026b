//! The simple commands of a command line, as the rules of a policy match them.

use std::path::PathBuf;

use crate::text::UNKNOWN_MARKER;

/// One call of a program, builtin or cmdlet, after expansion. A wrapper and the command that it runs are two calls.
///
/// Running a download as code is a call of `eval` whose arguments are the downloading command.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Command {
    /// The name without its directory, and without `.exe` or `.cmd`.
    pub program: String,
    /// A part that is known only at run time is [`Self::UNKNOWN`].
    pub arguments: Vec<String>,
    /// The start of the standard input, as far as the command line spells it out.
    pub input: String,
    /// A limit was exceeded, so the command line may spell out more input than `input` has.
    pub is_input_truncated: bool,
    /// The variables that the command line exports to the program.
    pub environment: Vec<(String, String)>,
    /// The own arguments of the programs that load the call's environment, as in `dotenv -e .env.production -- CALL`.
    pub loader_arguments: Vec<String>,
    /// `None` if it is known only at run time.
    pub directory: Option<PathBuf>,
    /// The innermost script file that contains the call.
    pub script: Option<String>,
    /// `None` for a call on this machine.
    pub host: Option<Host>,
    /// The first files that the call removes if a test that is not evaluated selects them, as in `find -perm`.
    pub possible_removals: Vec<PathBuf>,
}

/// Where `ssh`, `kubectl exec` or `docker exec` runs a command, as its arguments name it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Host {
    Machine(String),
    Container(String),
}

impl Command {
    pub const UNKNOWN: char = UNKNOWN_MARKER as char;
}
