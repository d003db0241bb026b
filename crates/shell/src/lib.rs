//! Statically determines the effects of a command line, in order, without running it.
//!
//! [`analyze_bash_command`] interprets the line as bash would, and [`analyze_powershell_command`] as PowerShell would.
//! Both read the file system for globs, scripts and symlinks, and apply no policy. A word known only at run time
//! yields no write or removal; a git call is still reported, with its unknown parts marked. The effects of other
//! programs are not detected. `docs/shell.md` lists what is analyzed, and the limits.

pub mod apply_patch;
mod archive;
mod command;
mod effect;
mod expand;
mod file_system;
mod git;
mod limits;
mod options;
mod platform;
mod powershell;
mod programs;
pub mod read;
mod read_only;
mod run;
mod stream;
mod syntax;
mod text;

use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

pub use archive::Extraction;
pub use command::{Command, Host};
pub use effect::{Content, Effect, Effects, Publication, WriteMode};
pub use git::action::*;
pub use platform::is_disk_path;
pub use programs::processes::{ProcessSource, SignalCall, SignalCommand};

use gatepost_core::debug;
use limits::{Budget, MAX_COMMAND_BYTES};
use run::{Interpreter, ShellState};

/// Returns the value of a git alias, given the directory in which git runs and the alias's name.
pub type AliasLookup<'a> = &'a dyn Fn(&Path, &str) -> Option<Vec<u8>>;

/// The initial environment of a command line.
pub struct AnalysisContext<'a> {
    /// Absolute.
    pub cwd: &'a Path,
    /// Looks up an environment variable. A missing one is unknown, except that `${NAME:-default}` uses its default.
    pub get_variable: &'a dyn Fn(&str) -> Option<OsString>,
    /// Called only for a subcommand that is not built into git.
    pub get_alias: AliasLookup<'a>,
    /// Called only for a command that signals processes, or uses a listing of them.
    pub processes: ProcessSource,
    /// Anything not analyzed by this time is reported as unchecked.
    pub deadline: Instant,
}

/// What `command` would do if bash ran it.
pub fn analyze_bash_command(command: &str, context: &AnalysisContext) -> Effects {
    analyze_command(command, context, |interpreter, state| {
        interpreter.run_subshell(state, &|interpreter, state| interpreter.run_code(state, command.as_bytes()));
    })
}

/// What `command` would do if PowerShell ran it.
pub fn analyze_powershell_command(command: &str, context: &AnalysisContext) -> Effects {
    analyze_command(command, context, |interpreter, state| {
        powershell::run_command(interpreter, state, command.as_bytes())
    })
}

fn analyze_command(
    command: &str,
    context: &AnalysisContext,
    run: impl FnOnce(&mut Interpreter, &ShellState),
) -> Effects {
    if command.len() > MAX_COMMAND_BYTES {
        let unchecked = vec![format!("the command: over {MAX_COMMAND_BYTES} bytes")];
        return Effects { unchecked, ..Effects::default() };
    }
    let budget = Budget::new(context.deadline);
    let mut interpreter = Interpreter::new(context, &budget);
    run(&mut interpreter, &ShellState::new(Some(context.cwd.to_path_buf())));
    let script_only_paths = interpreter.command_log.take_script_only_paths();
    let commands = std::mem::take(&mut interpreter.command_log.commands);
    let Interpreter { effects, has_background_job, named_paths, output, .. } = interpreter;
    let unchecked = budget.into_unchecked();
    let is_read = |effect: &Effect| matches!(effect, Effect::Git(GitCall { action: Action::Read, .. }));
    let is_read_only = unchecked.is_empty() && effects.iter().all(is_read) && read_only::has_only_readers(command);
    debug!(
        "analyzed a command of {} bytes; unchecked parts: {}, read-only: {is_read_only}, effects: [{}]",
        command.len(),
        unchecked.len(),
        effects.iter().map(Effect::summarize_for_log).collect::<Vec<_>>().join(", ")
    );
    let reads = output.reads;
    Effects { effects, commands, script_only_paths, reads, unchecked, is_read_only, has_background_job, named_paths }
}
