//! Processes on Linux. A start time is in ticks since boot, so setting the clock does not change it.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;

use bstr::ByteSlice;
use gatepost_core::text;
use gatepost_core::time::Timestamp;

use super::procfs::ProcEntry;
use super::{Liveness, PidDomain, Process, ProcessInfo};

/// The kernel gives the initial pid namespace this fixed inode number.
const INITIAL_NAMESPACE: &str = "pid:[4026531836]";
/// `USER_HZ` is 100.
pub(super) const MILLIS_PER_TICK: u64 = 10;

pub(super) fn read_domain() -> PidDomain {
    let read = |path| fs::read_to_string(path).unwrap_or_default().trim().to_owned();
    PidDomain {
        // System images often share a machine id, so the host name is added. The hash keeps the id itself private.
        machine: text::compute_short_hash(read("/etc/machine-id") + &read("/proc/sys/kernel/hostname")),
        boot: read("/proc/sys/kernel/random/boot_id"),
        namespace: fs::read_link("/proc/self/ns/pid").unwrap_or_default().display().to_string(),
    }
}

/// The fields of `/proc/PID/stat`.
pub(super) struct Stat {
    pub name: String,
    pub parent_pid: u32,
    pub group_id: u32,
    pub session_id: u32,
    pub start_time: u64,
}

impl Stat {
    /// Returns `None` if the process has exited.
    pub fn read(entry: ProcEntry) -> io::Result<Option<Self>> {
        // The file reports size 0, so `fs::read` would use many small reads.
        let mut stat = Vec::with_capacity(1024);
        match fs::File::open(entry.join("stat")).and_then(|file| file.take(4096).read_to_end(&mut stat)) {
            Ok(_) => {}
            // If /proc hides other users' processes (detected by pid 1 being hidden), a missing entry is inconclusive.
            Err(error) if error.kind() == ErrorKind::NotFound && fs::exists("/proc/1/stat")? => return Ok(None),
            Err(error) => return Err(error),
        }
        // The name is in parentheses and may hold any byte, a parenthesis too.
        let (head, tail) = stat.rsplit_once_str(") ").ok_or(ErrorKind::InvalidData)?;
        let tail = tail.to_str_lossy();
        let fields: Vec<_> = tail.split(' ').collect();
        let parse_field =
            |index: usize| fields.get(index).and_then(|field| field.parse::<u64>().ok()).ok_or(ErrorKind::InvalidData);
        if matches!(fields.first(), Some(&"Z" | &"X")) {
            return Ok(None);
        }
        let name = head.split_once_str("(").map_or(head, |(_, name)| name).to_str_lossy().into_owned();
        let parse_id =
            |index| parse_field(index).map(|id| id.try_into().ok().and_then(|id| ProcEntry(id).to_pid()).unwrap_or(0));
        let (parent_pid, group_id, session_id) = (parse_id(1)?, parse_id(2)?, parse_id(3)?);
        Ok(Some(Self { name, parent_pid, group_id, session_id, start_time: parse_field(19)? }))
    }
}

pub(super) fn look_up_process(pid: u32) -> io::Result<Option<ProcessInfo>> {
    Ok(Stat::read(ProcEntry::from_pid(pid))?.map(|Stat { name, parent_pid, start_time, .. }| ProcessInfo {
        start_time,
        parent_pid,
        name,
    }))
}

/// Reads the file `name` of a process, such as `cmdline`. A process that sets its title may pad it with NUL bytes.
pub(super) fn read_nul_separated(entry: ProcEntry, name: &str) -> Option<Vec<String>> {
    let bytes = fs::read(entry.join(name)).ok()?;
    Some(bytes.to_str_lossy().trim_end_matches('\0').split_terminator('\0').map(str::to_owned).collect())
}

pub(super) fn read_arguments(pid: u32) -> Vec<String> {
    read_nul_separated(ProcEntry::from_pid(pid), "cmdline").unwrap_or_default()
}

pub(super) fn read_uptime_ticks() -> Option<u64> {
    fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.replace('.', "").parse().ok()
}

pub(super) fn list_paths_in_use() -> io::Result<Vec<(u32, PathBuf)>> {
    let mut paths = Vec::new();
    for entry in ProcEntry::list_all()? {
        let Some(pid) = entry.to_pid() else { continue };
        let open_files = fs::read_dir(entry.join("fd")).into_iter().flatten().flatten().map(|file| file.path());
        let links = [entry.join("cwd"), entry.join("exe")].into_iter().chain(open_files);
        paths.extend(links.filter_map(|link| Some((pid, fs::read_link(link).ok()?))));
    }
    Ok(paths)
}

/// Whether this pid namespace hides processes of the same system. WSL and LXC run a whole system in a nested namespace.
fn is_nested_namespace() -> bool {
    let is_system_init =
        |init: ProcessInfo| ["systemd", "init"].contains(&init.name.split('(').next().unwrap_or_default());
    PidDomain::current().namespace != INITIAL_NAMESPACE
        && !look_up_process(1).ok().flatten().is_some_and(is_system_init)
}

pub(super) fn get_liveness_in_any_namespace(pid: u32, start: u64) -> io::Result<Liveness> {
    if look_up_process(pid)?.is_some_and(|running| running.start_time == start) {
        return Ok(Liveness::Live);
    }
    // A process in a child namespace has another pid here.
    let has_start_time = |entry| Stat::read(entry).ok().flatten().is_some_and(|stat| stat.start_time == start);
    if ProcEntry::list_all()?.into_iter().any(|entry| has_start_time(entry) && entry.read_pids().contains(&pid)) {
        return Ok(Liveness::Live);
    }
    Ok(if is_nested_namespace() { Liveness::Unknown } else { Liveness::Gone })
}

pub(super) fn get_sandbox_start_time() -> Option<Timestamp> {
    if !is_nested_namespace() {
        return None;
    }
    let (init, _) = Process::self_and_ancestors(std::process::id()).find(|(process, _)| process.pid == 1)?;
    // Both counters are rounded down. One tick less keeps the result from being too early.
    let age_millis = read_uptime_ticks()?.saturating_sub(init.start + 1) * MILLIS_PER_TICK;
    Some(Timestamp::from_millis((Timestamp::now().as_micros() / 1000).saturating_sub(age_millis)))
}
