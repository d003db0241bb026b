//! The tables in `/proc`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use gatepost_core::process_table::{ProcessDetails, Protocol, Socket};

use crate::process::linux::{MILLIS_PER_TICK, Stat, read_nul_separated, read_uptime_ticks};
use crate::process::procfs::ProcEntry;

/// The state `TCP_LISTEN`, as `/proc/net/tcp` prints it.
const LISTEN_STATE: &str = "0A";
const SOCKET_TABLES: [(&str, Protocol); 4] =
    [("tcp", Protocol::Tcp), ("tcp6", Protocol::Tcp), ("udp", Protocol::Udp), ("udp6", Protocol::Udp)];

pub(super) fn list_pids() -> io::Result<Vec<u32>> {
    Ok(ProcEntry::list_all()?.into_iter().filter_map(ProcEntry::to_pid).collect())
}

pub(super) fn read_processes(pids: &[u32]) -> io::Result<Vec<ProcessDetails>> {
    let uptime_ticks = read_uptime_ticks().ok_or(io::ErrorKind::InvalidData)?;
    Ok(pids.iter().filter_map(|&pid| read_process(pid, uptime_ticks)).collect())
}

fn read_process(pid: u32, uptime_ticks: u64) -> Option<ProcessDetails> {
    let entry = ProcEntry::from_pid(pid);
    let Stat { name, parent_pid, group_id, session_id, start_time } = Stat::read(entry).ok()??;
    // The owner of `/proc/PID` is root for a process that is not dumpable, such as `ssh-agent`.
    let user_id = *entry.read_status_field("Uid:").get(1)?;
    Some(ProcessDetails {
        pid,
        parent_pid,
        group_id: Some(group_id),
        session_id: Some(session_id),
        user_id: Some(user_id),
        start_time,
        age: Duration::from_millis(uptime_ticks.saturating_sub(start_time) * MILLIS_PER_TICK),
        name,
        arguments: read_nul_separated(entry, "cmdline").unwrap_or_default(),
    })
}

pub(super) fn read_working_directories(pids: &[u32]) -> io::Result<Vec<(u32, PathBuf)>> {
    Ok(pids.iter().filter_map(|&pid| Some((pid, fs::read_link(ProcEntry::from_pid(pid).join("cwd")).ok()?))).collect())
}

pub(super) fn read_environment(pid: u32) -> Option<Vec<String>> {
    read_nul_separated(ProcEntry::from_pid(pid), "environ")
}

pub(super) fn read_sockets(pids: &[u32]) -> io::Result<Vec<Socket>> {
    let mut pids_by_inode = BTreeMap::<String, Vec<u32>>::new();
    for &pid in pids {
        let descriptors = fs::read_dir(ProcEntry::from_pid(pid).join("fd")).into_iter().flatten().flatten();
        for target in descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()) {
            if let Some(inode) = target.to_str().and_then(|target| target.strip_prefix("socket:[")?.strip_suffix(']')) {
                pids_by_inode.entry(inode.to_owned()).or_default().push(pid);
            }
        }
    }
    let mut sockets = Vec::new();
    // Reading a table takes milliseconds even if it is empty.
    for (name, protocol) in SOCKET_TABLES.into_iter().filter(|_| !pids_by_inode.is_empty()) {
        let table = match fs::read_to_string(format!("/proc/net/{name}")) {
            // IPv6 may be disabled.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            table => table?,
        };
        for line in table.lines() {
            let [_, local, remote, state, _, _, _, _, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let parse_port =
                |address: &str| u16::from_str_radix(address.rsplit_once(':')?.1, 16).ok().filter(|&port| port != 0);
            let (Some(pids), Some(local_port)) = (pids_by_inode.get(inode), parse_port(local)) else { continue };
            let (remote_port, is_listening) = (parse_port(remote), state == LISTEN_STATE);
            sockets.extend(pids.iter().map(|&pid| Socket { pid, protocol, local_port, remote_port, is_listening }));
        }
    }
    Ok(sockets)
}
