//! The running processes, read at most once for a command line and only when a command needs them.

use std::cell::OnceCell;
use std::path::PathBuf;

use gatepost_core::process_table::{ProcessDetails, Socket};
use gatepost_core::{Error, Result};

/// The functions that read the system's tables.
#[derive(Clone, Copy)]
pub struct ProcessSource {
    /// In ascending order of pid.
    pub list_processes: fn() -> Result<Vec<ProcessDetails>>,
    pub list_sockets: fn() -> Result<Vec<Socket>>,
    /// Each pid with its working directory, its executable and its open files.
    pub list_paths_in_use: fn() -> Result<Vec<(u32, PathBuf)>>,
}

impl ProcessSource {
    /// A system on which nothing runs.
    pub const EMPTY: Self = Self {
        list_processes: || Ok(Vec::new()),
        list_sockets: || Ok(Vec::new()),
        list_paths_in_use: || Ok(Vec::new()),
    };
}

pub struct ProcessTable {
    source: ProcessSource,
    processes: OnceCell<Result<Vec<ProcessDetails>>>,
    sockets: OnceCell<Result<Vec<Socket>>>,
    paths_in_use: OnceCell<Result<Vec<(u32, PathBuf)>>>,
}

/// Each list is `None` if it cannot be read. [`Self::find_error`] then has the cause.
impl ProcessTable {
    pub fn new(source: ProcessSource) -> Self {
        Self { source, processes: OnceCell::new(), sockets: OnceCell::new(), paths_in_use: OnceCell::new() }
    }

    pub fn list_processes(&self) -> Option<&[ProcessDetails]> {
        self.processes.get_or_init(self.source.list_processes).as_deref().ok()
    }

    /// The processes that `is_match` accepts, except the one that runs this analysis, which will have exited.
    pub fn select_processes(&self, is_match: impl Fn(&ProcessDetails) -> bool) -> Option<Vec<&ProcessDetails>> {
        let current_pid = std::process::id();
        Some(self.list_processes()?.iter().filter(|process| process.pid != current_pid && is_match(process)).collect())
    }

    pub fn find_process(&self, pid: u32) -> Option<&ProcessDetails> {
        let processes = self.list_processes()?;
        processes.get(processes.binary_search_by_key(&pid, |process| process.pid).ok()?)
    }

    pub fn get_current_user_id(&self) -> Option<u32> {
        self.find_process(std::process::id())?.user_id
    }

    pub fn list_sockets(&self) -> Option<&[Socket]> {
        self.sockets.get_or_init(self.source.list_sockets).as_deref().ok()
    }

    pub fn list_paths_in_use(&self) -> Option<&[(u32, PathBuf)]> {
        self.paths_in_use.get_or_init(self.source.list_paths_in_use).as_deref().ok()
    }

    pub fn find_error(&self) -> Option<&Error> {
        fn get_error<T>(cell: &OnceCell<Result<T>>) -> Option<&Error> {
            cell.get()?.as_ref().err()
        }
        get_error(&self.processes).or(get_error(&self.sockets)).or(get_error(&self.paths_in_use))
    }
}
