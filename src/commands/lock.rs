//! `gatepost lock`.
//!
//! The process that the user starts only waits for a supervisor, which acquires the lock and runs the command. Killing
//! the first process does not release the lock, and no daemon can inherit the lock's file descriptor from the command.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gatepost_console as console;
use gatepost_coord::lock::{LockHolder, Semaphore};
use gatepost_coord::process::{Liveness, Process};
use gatepost_core::{Context, Error, Result, platform, text};
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;
use signal_hook::consts::TERM_SIGNALS;

/// A shorter wait prints no message.
const WAIT_MESSAGE_DELAY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Lock {
    /// The lock's name, shared by all worktrees of the clone
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// How many commands may hold the lock concurrently
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=256))]
    slots: u32,
    /// Exit 1 immediately if the lock is held
    #[arg(long)]
    no_wait: bool,
    /// Exit 1 if the lock is still held after this many seconds
    #[arg(long, value_name = "SECONDS", conflicts_with = "no_wait", value_parser = super::parse_seconds)]
    timeout: Option<Duration>,
    #[arg(long, hide = true)]
    supervisor_for: Option<u32>,
    /// A program and its arguments, run without a shell
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Lock {
    pub fn run(self) -> Result<Exit> {
        let location = Location::discover_or_fail(None)?;
        if let Some(wrapper) = self.supervisor_for {
            return self.run_supervisor(&location, wrapper);
        }
        super::require_writable_state(&location)?;
        let mut supervisor = Command::new(std::env::current_exe().context(|| "cannot find the running program")?);
        supervisor
            .args(["lock", "--supervisor-for", &std::process::id().to_string()])
            .args(std::env::args_os().skip(2));
        // A terminal sends Ctrl-C to the command too, which may take a while to stop.
        wait_for_child(
            supervisor.spawn().context(|| "cannot start the lock supervisor process")?,
            &[signal_hook::consts::SIGINT],
        )
    }

    fn run_supervisor(&self, location: &Location, wrapper: u32) -> Result<Exit> {
        let Some((program, args)) = self.command.split_first() else {
            return Err(Error::usage("no command was given"));
        };
        let (wrapper, name) = (Process::from_pid(wrapper), text::quote_name(&self.name));
        let is_wrapper_alive = || wrapper.as_ref().is_some_and(|wrapper| wrapper.liveness() != Liveness::Gone);
        let (started, mut has_reported) = (Instant::now(), false);
        let timeout = if self.no_wait { Some(Duration::ZERO) } else { self.timeout };
        let holder = LockHolder::for_current_process(
            location,
            &Path::new(program).file_name().unwrap_or(program).to_string_lossy(),
        );
        let acquired = Semaphore::new(&location.state(), &self.name, self.slots).acquire_while(&holder, |holders| {
            if !has_reported && started.elapsed() > WAIT_MESSAGE_DELAY {
                has_reported = true;
                if holders.iter().all(LockHolder::is_ancestor) {
                    return false;
                }
                console::print_stderr(format_args!(
                    "gatepost: waiting for the lock {name}, held by {}",
                    text::format_truncated_list(holders, 3)
                ));
            }
            is_wrapper_alive() && timeout.is_none_or(|timeout| started.elapsed() < timeout)
        })?;
        let mut permit = match acquired {
            _ if !is_wrapper_alive() => return Ok(Exit::Unknown),
            Ok(permit) => permit,
            Err(holders) => {
                let nested =
                    if holders.iter().all(LockHolder::is_ancestor) { "; this command runs inside it" } else { "" };
                console::print_stderr(format_args!(
                    "gatepost: the lock {name} is held by {}{nested}",
                    text::format_truncated_list(&holders, 3)
                ));
                return Ok(Exit::Refused);
            }
        };
        let command = Command::new(platform::resolve_command(program)).args(args).spawn();
        let command = command.context(|| format!("cannot start {}", text::format_path(Path::new(program))))?;
        // Ignore errors: the record only supplements the OS lock, which this process holds.
        let _ = permit.attach_command(command.id());
        wait_for_child(command, TERM_SIGNALS)
    }
}

/// Returns the exit status as a shell would. `child` has already started, so `ignored_signals` does not affect it.
fn wait_for_child(mut child: Child, ignored_signals: &[i32]) -> Result<Exit> {
    for &signal in ignored_signals {
        let _ = signal_hook::flag::register(signal, Arc::default());
    }
    let status = child.wait().context(|| "cannot wait for the command")?;
    Ok(Exit::Forwarded(status.code().or_else(|| Some(128 + get_signal(status)?)).unwrap_or(1)))
}

fn get_signal(_status: ExitStatus) -> Option<i32> {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&_status);
    #[cfg(not(unix))]
    None
}
