//! Runs a check's command with a timeout, and hashes its output.

use std::ffi::OsString;
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use gatepost_core::{Context, Result, env, text};
use gatepost_policy::Check;
use gatepost_repo::git;
use sha2::{Digest, Sha256};

use super::group::{self, Group};

/// How long to wait for the command to exit after SIGTERM, and for its output to close after it exits.
const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// Variables that apply only to the git command whose hook runs the check.
const CALLER_ONLY_VARIABLES: [&str; 3] = ["GIT_AUTHOR_DATE", "GIT_CONFIG_PARAMETERS", env::OVERRIDE];

#[derive(Debug, Clone, Copy)]
pub(super) enum Termination {
    Exited(i32),
    Crashed,
    /// Terminated by the user or the system, which implies nothing about the content.
    Interrupted,
    TimedOut,
}

impl Termination {
    pub fn code(self) -> Option<i32> {
        if let Self::Exited(code) = self { Some(code) } else { None }
    }
}

pub(super) struct ProcessResult {
    pub termination: Termination,
    pub duration: Duration,
    pub output_hash: String,
}

pub(super) fn run_command(
    check: &Check,
    root: &Path,
    python_path: Option<OsString>,
    on_output: fn(&[u8]),
) -> Result<ProcessResult> {
    let describe_failure = || "cannot start the check";
    let (mut output, sink) = std::io::pipe().context(describe_failure)?;
    let mut command = Command::new(gatepost_core::platform::get_shell_path());
    git::clear_git_environment(&mut command).args(["-c", &check.run]).current_dir(root).stdin(Stdio::null());
    command.stdout(sink.try_clone().context(describe_failure)?).stderr(sink);
    CALLER_ONLY_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    command.envs(python_path.map(|value| ("PYTHONPATH", value)));
    let started = Instant::now();
    let (mut group, mut child) = Group::start(command).context(describe_failure)?;

    let (hash, (open, closed)) = (Arc::new(Mutex::new(Sha256::new())), mpsc::channel::<()>());
    let shared = Arc::clone(&hash);
    // Never joined: a daemon that has left the group may keep the pipe open.
    std::thread::spawn(move || {
        let (_open, mut buffer) = (open, vec![0; 1 << 16]);
        while let Ok(length @ 1..) = output.read(&mut buffer) {
            shared.lock().unwrap_or_else(PoisonError::into_inner).update(&buffer[..length]);
            on_output(&buffer[..length]);
        }
    });

    let status = wait_with_timeout(&mut child, Duration::from_secs(check.timeout.get().into()))?;
    let duration = started.elapsed();
    if status.is_none() {
        group.request_termination();
        wait_with_timeout(&mut child, GRACE_PERIOD)?;
    }
    drop(group);
    let _ = child.kill().and_then(|()| child.wait());
    let _ = closed.recv_timeout(GRACE_PERIOD);
    let termination = match status.map(|status| (status.code(), group::was_interrupted(status))) {
        None => Termination::TimedOut,
        Some((_, true)) => Termination::Interrupted,
        Some((Some(code), _)) => Termination::Exited(code),
        Some((None, _)) => Termination::Crashed,
    };
    let output_hash = text::encode_hex(&hash.lock().unwrap_or_else(PoisonError::into_inner).clone().finalize());
    Ok(ProcessResult { termination, duration, output_hash })
}

fn wait_with_timeout(child: &mut Child, timeout: Duration) -> Result<Option<ExitStatus>> {
    let started = Instant::now();
    loop {
        let status = child.try_wait().context(|| "cannot wait for the check")?;
        if status.is_some() || started.elapsed() >= timeout {
            return Ok(status);
        }
        std::thread::sleep((started.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}
