//! Processes on systems other than Linux, one pid at a time. Start times there are absolute, so no boot id is needed.

use std::io;
use std::path::PathBuf;

use gatepost_core::text;
use gatepost_core::time::Timestamp;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Liveness, PidDomain, ProcessInfo};

pub(super) fn read_domain() -> PidDomain {
    PidDomain { machine: text::compute_short_hash(System::host_name().unwrap_or_default()), ..PidDomain::default() }
}

/// Loads the selected processes, without their threads.
pub(super) fn load_processes(selection: ProcessesToUpdate, refresh_kind: ProcessRefreshKind) -> io::Result<System> {
    let mut system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
    system.refresh_processes_specifics(selection, false, refresh_kind.without_tasks());
    if selection == ProcessesToUpdate::All && system.processes().is_empty() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    Ok(system)
}

pub(super) fn load_by_pid(pids: &[u32], refresh_kind: ProcessRefreshKind) -> io::Result<System> {
    load_processes(ProcessesToUpdate::Some(&Vec::from_iter(pids.iter().copied().map(Pid::from_u32))), refresh_kind)
}

pub(super) fn to_strings(words: &[std::ffi::OsString]) -> Vec<String> {
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// Whether a sandbox such as Seatbelt hides the processes outside it, which include pid 1. Windows lists all.
fn are_processes_hidden() -> bool {
    cfg!(unix) && !load_by_pid(&[1], ProcessRefreshKind::nothing()).is_ok_and(|system| !system.processes().is_empty())
}

pub(super) fn look_up_process(pid: u32) -> io::Result<Option<ProcessInfo>> {
    match load_by_pid(&[pid], ProcessRefreshKind::nothing())?.process(Pid::from_u32(pid)) {
        None if are_processes_hidden() => Err(io::ErrorKind::PermissionDenied.into()),
        process => Ok(process.filter(|process| process.status() != ProcessStatus::Zombie).map(|process| ProcessInfo {
            start_time: process.start_time(),
            parent_pid: process.parent().map_or(0, Pid::as_u32),
            name: process.name().to_string_lossy().into_owned(),
        })),
    }
}

pub(super) fn read_arguments(pid: u32) -> Vec<String> {
    let system = load_by_pid(&[pid], ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always)).ok();
    system.and_then(|system| Some(to_strings(system.process(Pid::from_u32(pid))?.cmd()))).unwrap_or_default()
}

pub(super) fn list_paths_in_use() -> io::Result<Vec<(u32, PathBuf)>> {
    let refresh_kind = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always).with_exe(UpdateKind::Always);
    let system = load_processes(ProcessesToUpdate::All, refresh_kind)?;
    let paths = system.processes().iter().flat_map(|(pid, process)| {
        let used = process.cwd().into_iter().chain(process.exe());
        used.map(|path| (pid.as_u32(), gatepost_core::paths::resolve_path(path)))
    });
    Ok(paths.collect())
}

/// These systems have no pid namespaces, and the unit of another program's start time is not known.
pub(super) fn get_liveness_in_any_namespace(pid: u32, _start: u64) -> io::Result<Liveness> {
    Ok(if look_up_process(pid)?.is_some() { Liveness::Live } else { Liveness::Gone })
}

/// The time is not known, so the latest possible one is used.
pub(super) fn get_sandbox_start_time() -> Option<Timestamp> {
    are_processes_hidden().then(Timestamp::now)
}
