//! `gatepost undo` for snapshots.

use gatepost_checkpoints::record::CallRecord;
use gatepost_checkpoints::restore::RestoreReport;
use gatepost_checkpoints::snapshot::Snapshot;
use gatepost_console as console;
use gatepost_core::{Error, Result};
use gatepost_repo::Repo;
use gatepost_verdict::Exit;
use gatepost_worktrees::Worktrees;

use super::{Undo, print_report};
use crate::commands::report_problems;

/// The snapshots of the current worktree, or of one removed from it, that are newer than `latest_call`. Oldest first.
pub(super) fn list_candidates(repo: &Repo, latest_call: Option<&CallRecord>) -> Result<Vec<Snapshot>> {
    let mut snapshots = Snapshot::load_all(&repo.state())?.into_iter().collect::<Result<Vec<_>>>()?;
    let current = repo.location().worktree_id();
    snapshots.retain(|snapshot| {
        // A call that ran gatepost's own removal is recorded after the snapshot, which has more.
        let is_newer =
            |call: &CallRecord| call.id < snapshot.id || (call.started <= snapshot.time && call.removes_worktree);
        *snapshot.removed_from.as_ref().unwrap_or(&snapshot.worktree) == current && latest_call.is_none_or(is_newer)
    });
    Ok(snapshots)
}

impl Undo {
    /// Restores the last of `snapshots` that has anything to restore.
    pub(super) fn undo_snapshot(&self, repo: &Repo, snapshots: &[Snapshot]) -> Result<Exit> {
        for (older_count, snapshot) in snapshots.iter().enumerate().rev() {
            if !self.paths.is_empty() {
                let message = format!("snapshot {} can be restored only as a whole", snapshot.id);
                return Err(Error::usage(message).hint("leave out the paths"));
            }
            if self.dry_run {
                console::print_stdout(format_args!("would restore snapshot {}", snapshot.id));
                snapshot
                    .files
                    .iter()
                    .for_each(|file| console::print_stdout(format_args!("would restore {}", file.path)));
                break;
            }
            // Version 0.2.0 also took snapshots for commands that then did not run.
            let (was_used, report) = (snapshot.was_used(&repo.state()), snapshot.restore(repo)?);
            if was_used || older_count == 0 || !report.is_empty() {
                return print_snapshot_report(repo, snapshot, &report);
            }
        }
        Ok(Exit::Clean)
    }
}

/// Registers the hooks in a worktree that was removed. It is repeatable, because an earlier undo may have been killed.
pub(super) fn prepare_restored_worktree(repo: &Repo, report: &RestoreReport) -> Result<()> {
    let Some(worktree) = &report.worktree else { return Ok(()) };
    crate::commands::worktree::register_hooks(repo, worktree);
    if let Some(slot) = Worktrees::resolve_slot_conflict(repo, worktree)? {
        console::print_stdout(format_args!("another worktree has its former slot, so it now has slot {slot}"));
    }
    Ok(())
}

fn print_snapshot_report(repo: &Repo, snapshot: &Snapshot, report: &RestoreReport) -> Result<Exit> {
    if report.is_recreated || snapshot.removed_from.is_some() {
        prepare_restored_worktree(repo, report)?;
    }
    if let Some(worktree) = &report.worktree {
        let paths = snapshot.files.iter().map(|file| &file.path);
        report_problems(&gatepost_installer::remove_restored_hooks(repo, worktree, paths)?);
    }
    if report.is_empty() {
        let id = snapshot.id;
        console::print_stdout(format_args!("snapshot {id} is already back; `gatepost undo --list` shows the others"));
    }
    print_report(repo, report, Some(snapshot.id))
}
