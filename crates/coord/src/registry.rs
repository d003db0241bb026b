//! Claude Code's registry of running sessions. It reveals sessions that have not called a hook yet, and turns that the
//! user interrupted, for which no hook fires.

use std::path::{Path, PathBuf};

use gatepost_core::time::Timestamp;
use gatepost_core::{Result, env, files, record, text};
use serde::Deserialize;

use crate::process::{PidDomain, Process};

pub const CLIENT_NAME: &str = "claude-code";

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RegistryEntry {
    pid: u32,
    pub session_id: String,
    pub cwd: PathBuf,
    #[serde(default)]
    started_at: u64,
    proc_start: Option<String>,
    pid_domain: Option<String>,
    status: Option<String>,
    /// The name that the client shows for the session.
    pub name: Option<String>,
}

impl RegistryEntry {
    pub fn load_for_pid(pid: u32) -> Option<Self> {
        Self::read_entry(&get_registry_directory()?.join(format!("{pid}.json"))).ok()?
    }

    /// Loads every entry except those of `excluded_pids`.
    pub fn load_all_except(excluded_pids: &[u32]) -> Vec<Result<Self>> {
        let Some(directory) = get_registry_directory() else { return Vec::new() };
        let should_include = |name: &&std::ffi::OsString| {
            let pid = name.to_str().and_then(|name| name.strip_suffix(".json")?.parse().ok());
            pid.is_some_and(|pid| !excluded_pids.contains(&pid))
        };
        match files::list_directory(&directory) {
            Ok(names) => names
                .iter()
                .filter(should_include)
                .filter_map(|name| Self::read_entry(&directory.join(name)).transpose())
                .collect(),
            Err(error) => vec![Err(error)],
        }
    }

    fn read_entry(file: &Path) -> Result<Option<Self>> {
        let entry = files::read_file(file)?.map(|bytes| record::parse_json(&bytes)).transpose();
        entry.map_err(|error| {
            error.with_context(text::format_path(file)).hint("remove the file if that session is over")
        })
    }

    /// Returns `None` if the entry has no usable start time and no process currently has its pid.
    pub fn resolve_process(&self) -> Option<Process> {
        let mut domain = PidDomain::current().clone();
        let start = self.proc_start.as_ref().and_then(|start| start.parse().ok()).filter(|_| domain.has_boot_clock());
        let Some(start) = start else { return Process::from_pid(self.pid) };
        if let Some(entry_domain) =
            self.pid_domain.as_ref().filter(|domain_name| !domain_name.ends_with(&domain.namespace))
        {
            domain.namespace.clone_from(entry_domain);
        }
        Some(Process { pid: self.pid, start, domain })
    }

    pub fn start_time(&self) -> Timestamp {
        Timestamp::from_millis(self.started_at)
    }

    pub fn is_idle(&self) -> bool {
        self.status.as_deref() == Some("idle")
    }

    /// Whether the client shows a question to the user. `None` if it has reported no status yet.
    pub fn is_waiting(&self) -> Option<bool> {
        self.status.as_deref().map(|status| status == "waiting")
    }
}

fn get_registry_directory() -> Option<PathBuf> {
    Some(env::claude_config_dir()?.join("sessions"))
}
