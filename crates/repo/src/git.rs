//! The only module that runs the `git` program.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use bstr::ByteSlice;

use crate::location::{Location, Worktree};
use gatepost_core::{Context, Error, ErrorKind, Result, debug, env, text};

/// Variables that a hook inherits from git. They would point a child process at the wrong repository.
const INHERITED_VARIABLES: [&str; 9] = [
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

const LITERAL_PATHSPECS: &str = "GIT_LITERAL_PATHSPECS";

/// Removes [`INHERITED_VARIABLES`] from `command`, so that it cannot act on the parent git's repository.
pub fn clear_git_environment(command: &mut Command) -> &mut Command {
    INHERITED_VARIABLES.iter().fold(command, |command, name| command.env_remove(name))
}

/// A builder for one git invocation.
#[must_use]
pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    /// Runs git with `directory` as its working directory.
    pub fn in_directory(directory: &Path) -> Self {
        let mut command = Command::new("git");
        // A read-only command must not refresh the index.
        clear_git_environment(&mut command)
            .current_dir(directory)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env(LITERAL_PATHSPECS, "1");
        for conflicting_variable in ["GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_NOGLOB_PATHSPECS"] {
            command.env_remove(conflicting_variable);
        }
        Self::from_command(command)
    }

    pub fn in_worktree(worktree: &Worktree) -> Self {
        Self::in_directory(&worktree.root)
    }

    /// Runs git on the repository at `location`, including one that is reachable only through `GIT_DIR`.
    pub fn for_location(location: &Location) -> Self {
        let mut git = Self::in_directory(location.root.as_ref().unwrap_or(&location.git_dir));
        // Setting `GIT_DIR` disables git's ownership check, so it is set only if the caller's environment set it.
        git.command.envs(env::get_var("GIT_DIR").map(|_| ("GIT_DIR", &location.git_dir)));
        git
    }

    pub(crate) fn from_command(command: Command) -> Self {
        Self { command, input: Vec::new() }
    }

    /// Treats pathspecs as patterns, which is git's default. For user arguments and for calls that run user hooks.
    pub fn with_pathspec_patterns(mut self) -> Self {
        self.command.env_remove(LITERAL_PATHSPECS);
        self
    }

    /// For a temporary index: disables hooks, fsmonitor, the split index and every setting that hides a change.
    pub fn with_isolated_config(self) -> Self {
        const SETTINGS: [&str; 6] = [
            "core.hooksPath=/dev/null",
            "core.fsmonitor=false",
            "core.splitIndex=false",
            "core.sparseCheckout=false",
            "core.ignoreStat=false",
            "core.safecrlf=false",
        ];
        self.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    /// For a call that the caller converses with while it runs.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs git and returns its output, whatever the exit status.
    pub fn output(&mut self) -> Result<Output> {
        let start_time = debug::is_enabled().then(Instant::now);
        let output = run_with_input(&mut self.command, &self.input)?;
        // The other arguments may contain a URL with a password.
        debug!(
            "git {} in {}: {} after {:.1?}",
            self.find_subcommand().display(),
            self.command.get_current_dir().unwrap_or(Path::new(".")).display(),
            output.status,
            start_time.map(|start_time| start_time.elapsed()).unwrap_or_default()
        );
        Ok(output)
    }

    /// Runs git and returns its standard output. A nonzero exit status is an error.
    pub fn run(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.build_error(&output)) }
    }

    /// Returns standard output without its final newline, or `None` for exit status 1, git's negative result.
    pub fn run_query(mut self) -> Result<Option<Vec<u8>>> {
        let mut output = self.output()?;
        output.stdout.pop_if(|last| *last == b'\n');
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.build_error(&output)),
        }
    }

    fn find_subcommand(&self) -> &OsStr {
        self.command.get_args().find(|arg| *arg != "-c" && !arg.as_encoded_bytes().contains(&b'=')).unwrap_or_default()
    }

    fn build_error(&self, output: &Output) -> Error {
        let subcommand = self.find_subcommand().display();
        // Git has no exit status for a rejected pathspec, so only its message identifies one.
        let is_pathspec_error =
            ["outside repository", "pathspec"].iter().any(|phrase| output.stderr.contains_str(phrase));
        let kind = if is_pathspec_error { ErrorKind::InvalidPathspec } else { ErrorKind::Repository };
        let operation = format!("git {subcommand} failed ({})", output.status);
        parse_error_output(&output.stderr).with_kind(kind).with_context(operation)
    }
}

/// Converts git's standard error into an error, with a hint if git could not write a file.
pub fn parse_error_output(stderr: &[u8]) -> Error {
    const HINTS: [(&[&str], &str); 3] = [
        (&["No space left on device", "Out of diskspace", "Disk quota exceeded"], "free up disk space"),
        // The line ends there, unlike the message of ssh.
        (&["Permission denied\n", "Read-only file system", "insufficient permission"], "give this user access to it"),
        // Git prints these without the cause.
        (&["unable to write file", "couldn't write", "couldn't close"], "free up disk space if the disk is full"),
    ];
    let error = Error::repository(text::escape_and_truncate(stderr.trim().replace("\n", " "), 600));
    match HINTS.iter().find(|(phrases, _)| phrases.iter().any(|phrase| stderr.contains_str(phrase))) {
        Some((_, hint)) => error.hint(*hint),
        None => error,
    }
}

/// Runs `command` to completion with `input` on its standard input.
pub fn run_with_input(command: &mut Command, input: &[u8]) -> Result<Output> {
    let program = text::format_path(command.get_program().as_ref());
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    let spawn_result = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawn_result.context(|| format!("cannot start {program}"))?;
    std::thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            // A program that stops reading early reports that through its status.
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output().context(|| format!("cannot wait for {program}"))
    })
}

/// Decodes a C-quoted path, as git prints it without `-z`.
pub fn unquote_path(quoted: &[u8]) -> Vec<u8> {
    gix::quote::ansi_c::undo(quoted.as_bstr()).map_or_else(|_| quoted.to_vec(), |(path, _)| path.to_vec())
}

/// Git's major and minor version.
pub fn get_version(directory: &Path) -> Result<(u32, u32)> {
    let line = Git::in_directory(directory).arg("version").run()?;
    let line = line.to_str_lossy();
    let mut numbers = line.trim_start_matches("git version ").split('.').map(str::parse);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) => Ok((major, minor)),
        _ => Err(Error::repository(format!("cannot read git's version from {}", text::quote_name(line.trim())))),
    }
}
