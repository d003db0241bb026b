//! Markers for ended processes whose liveness cannot be checked, such as those of a deleted container.

use std::path::PathBuf;

use gatepost_core::{Result, files};
use gatepost_repo::state::StateDirectory;

use crate::process::Process;

/// Claude Code's session registry and worktree locks outlive the container too. This marker overrides them.
fn get_marker_path(state: &StateDirectory, pid: u32, start: u64) -> PathBuf {
    state.join("dismissed").join(format!("{pid}-{start}"))
}

/// Whether a person has declared that the process with `pid` and `start` time has ended.
pub fn is_dismissed(state: &StateDirectory, pid: u32, start: u64) -> bool {
    get_marker_path(state, pid, start).exists()
}

/// Records that a person has declared `process` ended.
pub(crate) fn create_marker(state: &StateDirectory, process: &Process) -> Result<()> {
    files::touch_file(&get_marker_path(state, process.pid, process.start))
}
