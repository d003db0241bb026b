//! Process identity as stored in a session record, and liveness checks.

/// Calls a function of the module `linux` or `portable`. The tests' build for Linux has both.
macro_rules! call_platform {
    ($function:ident($($argument:expr),*)) => {
        cfg_select! {
            not(target_os = "linux") => portable::$function($($argument),*),
            feature = "portable-process" => {
                if gatepost_core::env::get_var("GATEPOST_TEST_PORTABLE_PROCESS").is_some() {
                    portable::$function($($argument),*)
                } else {
                    linux::$function($($argument),*)
                }
            }
            _ => linux::$function($($argument),*),
        }
    };
}

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(not(target_os = "linux"), feature = "portable-process"))]
mod portable;
#[cfg(target_os = "linux")]
mod procfs;
pub mod table;

use std::path::PathBuf;
use std::sync::OnceLock;

use gatepost_core::time::Timestamp;
use gatepost_core::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Liveness {
    Live,
    Gone,
    /// On another machine, in another pid namespace, or hidden from us.
    Unknown,
}

/// The machine, boot and pid namespace in which a pid is valid.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PidDomain {
    pub machine: String,
    pub boot: String,
    pub namespace: String,
}

impl PidDomain {
    pub fn current() -> &'static Self {
        static CURRENT_DOMAIN: OnceLock<PidDomain> = OnceLock::new();
        CURRENT_DOMAIN.get_or_init(|| call_platform!(read_domain()))
    }

    /// Whether start times count from the boot, as those in `/proc` do.
    pub(crate) fn has_boot_clock(&self) -> bool {
        !self.boot.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// The start time, in a platform-specific unit. It distinguishes the process from a later one with the same pid.
    pub start: u64,
    pub domain: PidDomain,
}

/// The operating system's information about a pid.
struct ProcessInfo {
    /// 0 if the system forbids reading it.
    start_time: u64,
    parent_pid: u32,
    name: String,
}

/// Lists each pid with the paths that it uses: its working directory, its executable and, on Linux, its open files.
/// These are not visible for another user's process.
pub fn list_paths_in_use() -> Result<Vec<(u32, PathBuf)>> {
    call_platform!(list_paths_in_use()).context(|| "cannot list the running processes")
}

/// The liveness of a process that recorded its `pid` and `start` time but not its pid namespace.
pub fn get_liveness_in_any_namespace(pid: u32, start: u64) -> Liveness {
    call_platform!(get_liveness_in_any_namespace(pid, start)).unwrap_or(Liveness::Unknown)
}

/// When this process's pid namespace was created, if it exists only to run this process and its ancestors, as under
/// `unshare`, `bwrap` or `docker run`.
pub fn get_sandbox_start_time() -> Option<Timestamp> {
    call_platform!(get_sandbox_start_time())
}

/// Returns `None` if no process has `pid`, and an error if one may be hidden.
fn look_up_process(pid: u32) -> std::io::Result<Option<ProcessInfo>> {
    call_platform!(look_up_process(pid))
}

impl Process {
    /// The process that has `pid` now.
    pub fn from_pid(pid: u32) -> Option<Self> {
        look_up_process(pid).ok().flatten().map(|info| Self::in_current_domain(pid, info.start_time))
    }

    fn in_current_domain(pid: u32, start: u64) -> Self {
        Self { pid, start, domain: PidDomain::current().clone() }
    }

    /// This process's parent, its parent and so on, each with its program's name.
    pub fn ancestors() -> impl Iterator<Item = (Self, String)> {
        Self::self_and_ancestors(std::process::id()).skip(1)
    }

    /// The process that has `pid`, then its ancestors, each with its program's name.
    pub fn self_and_ancestors(pid: u32) -> impl Iterator<Item = (Self, String)> {
        let find = |pid| Some((pid, look_up_process(pid).ok()??));
        std::iter::successors(find(pid), move |(_, info)| find(info.parent_pid))
            .take(128)
            .map(|(pid, info)| (Self::in_current_domain(pid, info.start_time), info.name))
    }

    /// The program and its arguments. Empty if the system does not show them.
    pub fn read_arguments(&self) -> Vec<String> {
        call_platform!(read_arguments(self.pid))
    }

    pub fn liveness(&self) -> Liveness {
        let current_domain = PidDomain::current();
        if self.domain.boot != current_domain.boot {
            // No process outlives a restart of its machine.
            let restarted =
                self.domain.machine == current_domain.machine && self.domain.namespace == current_domain.namespace;
            return if restarted { Liveness::Gone } else { Liveness::Unknown };
        }
        if self.domain != *current_domain {
            return Liveness::Unknown;
        }
        match look_up_process(self.pid) {
            Ok(Some(info)) if info.start_time == self.start => Liveness::Live,
            Ok(Some(ProcessInfo { start_time: 0, .. })) => Liveness::Unknown,
            Ok(_) => Liveness::Gone,
            Err(_) => Liveness::Unknown,
        }
    }
}
