//! Reads the system's tables of processes and sockets. A process that exits meanwhile is left out.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(not(target_os = "linux"), feature = "portable-process"))]
mod portable;

use std::path::PathBuf;

use gatepost_core::process_table::{ProcessDetails, Socket};
use gatepost_core::{Context, Result};

fn list_pids() -> Result<Vec<u32>> {
    call_platform!(list_pids()).context(|| "cannot list the running processes")
}

/// In ascending order of pid.
pub fn list_processes() -> Result<Vec<ProcessDetails>> {
    read_processes(&list_pids()?)
}

/// In ascending order of pid.
pub fn read_processes(pids: &[u32]) -> Result<Vec<ProcessDetails>> {
    let mut processes = call_platform!(read_processes(pids)).context(|| "cannot read the running processes")?;
    processes.sort_by_key(|process| process.pid);
    Ok(processes)
}

/// Lists each pid with its working directory. That of another user's process is not visible.
pub fn list_working_directories() -> Result<Vec<(u32, PathBuf)>> {
    call_platform!(read_working_directories(&list_pids()?))
        .context(|| "cannot read the working directories of processes")
}

pub fn read_working_directory(pid: u32) -> Option<PathBuf> {
    Some(call_platform!(read_working_directories(&[pid])).ok()?.pop()?.1)
}

/// The `NAME=value` entries that the process started with, or `None` if they are not visible.
pub fn read_environment(pid: u32) -> Option<Vec<String>> {
    call_platform!(read_environment(pid))
}

pub fn list_sockets() -> Result<Vec<Socket>> {
    read_sockets(&list_pids()?)
}

pub fn read_sockets(pids: &[u32]) -> Result<Vec<Socket>> {
    call_platform!(read_sockets(pids)).context(|| "cannot list the open sockets")
}
