//! The tables on systems other than Linux. They have no process groups, and no remote ports.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use gatepost_core::paths;
use gatepost_core::process_table::{ProcessDetails, Protocol, Socket};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};

use crate::process::portable::{load_by_pid, load_processes, to_strings};

pub(super) fn list_pids() -> io::Result<Vec<u32>> {
    let system = load_processes(ProcessesToUpdate::All, ProcessRefreshKind::nothing())?;
    Ok(system.processes().keys().map(|pid| pid.as_u32()).collect())
}

pub(super) fn read_processes(pids: &[u32]) -> io::Result<Vec<ProcessDetails>> {
    let system =
        load_by_pid(pids, ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_user(UpdateKind::Always))?;
    let running = system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
    let processes = running.map(|process| ProcessDetails {
        pid: process.pid().as_u32(),
        parent_pid: process.parent().map_or(0, Pid::as_u32),
        group_id: None,
        session_id: process.session_id().map(Pid::as_u32),
        // On Windows the id is not a number.
        user_id: process.effective_user_id().and_then(|id| id.to_string().parse().ok()),
        start_time: process.start_time(),
        age: Duration::from_secs(process.run_time()),
        name: process.name().to_string_lossy().into_owned(),
        arguments: to_strings(process.cmd()),
    });
    Ok(processes.collect())
}

pub(super) fn read_working_directories(pids: &[u32]) -> io::Result<Vec<(u32, PathBuf)>> {
    let system = load_by_pid(pids, ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always))?;
    let processes = system.processes().iter();
    Ok(processes.filter_map(|(pid, process)| Some((pid.as_u32(), paths::resolve_path(process.cwd()?)))).collect())
}

pub(super) fn read_environment(pid: u32) -> Option<Vec<String>> {
    let system = load_by_pid(&[pid], ProcessRefreshKind::nothing().with_environ(UpdateKind::Always)).ok()?;
    Some(to_strings(system.process(Pid::from_u32(pid))?.environ())).filter(|entries| !entries.is_empty())
}

pub(super) fn read_sockets(pids: &[u32]) -> io::Result<Vec<Socket>> {
    let all = listeners::get_all().map_err(|error| io::Error::other(error.to_string()))?;
    let sockets = all.into_iter().filter(|socket| pids.contains(&socket.process.pid)).map(|socket| Socket {
        pid: socket.process.pid,
        protocol: if socket.protocol == listeners::Protocol::TCP { Protocol::Tcp } else { Protocol::Udp },
        local_port: socket.socket.port(),
        remote_port: None,
        is_listening: socket.state == listeners::SocketState::Listen,
    });
    Ok(sockets.collect())
}
