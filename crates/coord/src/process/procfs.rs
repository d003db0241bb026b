//! Translates between pids and the entries of `/proc`.
//!
//! They differ in a pid namespace that has not mounted its own `/proc`, such as that of Claude Code's sandbox.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use bstr::ByteSlice;

/// The name of a process's directory in `/proc`.
#[derive(Debug, Clone, Copy)]
pub(super) struct ProcEntry(pub u32);

/// This process's pid namespace, if `/proc` is that of an outer one.
struct InnerNamespace {
    link: PathBuf,
    /// The number of pids that each of its processes has in `/proc`.
    pid_count: usize,
}

fn get_inner_namespace() -> Option<&'static InnerNamespace> {
    static NAMESPACE: OnceLock<Option<InnerNamespace>> = OnceLock::new();
    let detect = || {
        let entry = ProcEntry(fs::read_link("/proc/self").ok()?.to_str()?.parse().ok()?);
        if entry.0 == std::process::id() {
            return None;
        }
        Some(InnerNamespace { link: fs::read_link(entry.join("ns/pid")).ok()?, pid_count: entry.read_pids().len() })
    };
    NAMESPACE.get_or_init(detect).as_ref()
}

impl ProcEntry {
    pub fn list_all() -> io::Result<Vec<Self>> {
        // Fail if /proc is an empty directory, instead of reporting no processes.
        fs::read_link("/proc/self/cwd")?;
        let names = fs::read_dir("/proc")?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        Ok(names.iter().filter_map(|name| Some(Self(name.to_str()?.parse().ok()?))).collect())
    }

    /// The entry need not exist.
    pub fn from_pid(pid: u32) -> Self {
        if get_inner_namespace().is_none() {
            return Self(pid);
        }
        let mut entries = Self::list_all().into_iter().flatten();
        // No process has the number 0.
        entries.find(|entry| entry.to_pid() == Some(pid)).unwrap_or(Self(0))
    }

    /// `None` if the process has no pid that this process can use.
    pub fn to_pid(self) -> Option<u32> {
        let Some(namespace) = get_inner_namespace() else { return Some(self.0) };
        let pids = self.read_pids();
        // The link of another user's process cannot be read.
        let is_in_other_namespace = || fs::read_link(self.join("ns/pid")).is_ok_and(|link| link != namespace.link);
        pids.last().copied().filter(|_| pids.len() == namespace.pid_count && !is_in_other_namespace())
    }

    /// The process's pid in each namespace, from that of `/proc` to its own.
    pub fn read_pids(self) -> Vec<u32> {
        self.read_status_field("NSpid:")
    }

    /// The numbers after `label` in the file `status`.
    pub fn read_status_field(self, label: &str) -> Vec<u32> {
        let status = fs::read(self.join("status")).unwrap_or_default();
        let values = status.lines().find_map(|line| line.strip_prefix(label.as_bytes())).unwrap_or_default();
        values.fields().filter_map(|value| value.to_str().ok()?.parse().ok()).collect()
    }

    pub fn join(self, name: &str) -> PathBuf {
        Path::new("/proc").join(self.0.to_string()).join(name)
    }
}
