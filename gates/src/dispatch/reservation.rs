//! Reserves the file that a tool call is about to write.

use gatepost_coord::holds::FileHolders;
use gatepost_coord::session_marker::MarkerKind;
use gatepost_core::{Result, parallel};
use gatepost_verdict::{Gate, Verdict};

use super::agent_run::AgentRun;
use super::call_gates;
use crate::gate::HeldWrite;
use crate::prediction::PlannedWrite;
use crate::registry::entry_point;
use crate::target::FileChange;

/// Limits how many other worktrees' versions of a file are in memory at once.
const MAX_LOADED_BYTES: usize = 16 << 20;
const MAX_LOADED_FILES: usize = 100;

/// Checks the write against the file's holders and, unless the call is blocked, reserves the file. Both happen under
/// the lock of the file's hold record, so exactly one of two racing sessions wins.
pub(super) fn check_and_reserve(run: &mut AgentRun, change: &FileChange) -> Result<()> {
    let Some((worktree, path)) = &change.worktree_path else { return Ok(()) };
    let (context, holds) = (run.context, &run.context.holds);
    let mut hold_record = holds.lock_record(path)?;
    let local_holders = holds.find_holders(&mut hold_record, worktree)?;
    if holds.is_ignored(&local_holders.file, path)? {
        return Ok(());
    }
    let planned = PlannedWrite::new(&local_holders.file, &|before| change.predict_content(before));
    // A path that the `collision` gate excludes is reserved without reading the other worktrees.
    if context.policy().covers_path(Gate::Collision, path) {
        let write = HeldWrite { worktree, path, planned: &planned, local_holders: &local_holders };
        check_holders(run, &write, &local_holders)?;
        let others: Vec<_> = context.repo.worktrees()?.iter().filter(|other| other.id != worktree.id).collect();
        let file_bytes = local_holders.file.on_disk.as_text().map_or(MAX_LOADED_BYTES, <[u8]>::len);
        for chunk in others.chunks((MAX_LOADED_BYTES / file_bytes.max(1)).clamp(1, MAX_LOADED_FILES)) {
            let files = parallel::map_items(chunk, context.repo, |repo, other| repo.load_working_file(other, path));
            for (other, file) in chunk.iter().zip(files) {
                let result =
                    file.and_then(|file| check_holders(run, &write, &holds.resolve_holders(&mut hold_record, file)));
                run.record_if_error(result.map_err(|error| error.with_context(&other.id)));
            }
        }
    }
    run.outcome.pending_approval.writes.insert((worktree.id.clone(), path.clone()));
    if context.is_dry_run {
        return Ok(());
    }
    if run.verdict() < Verdict::Ask {
        let changed_lines = planned.lines_changed_from_head();
        holds.reserve_write(&mut hold_record, &local_holders, context.session, context.subagent, changed_lines);
        run.create_marker(MarkerKind::WroteIn, worktree.id.as_bytes())?;
    }
    hold_record.save()
}

/// Runs every gate, and returns the first failure.
pub(super) fn check_holders(run: &mut AgentRun, write: &HeldWrite, holders: &FileHolders) -> Result<()> {
    let (context, mut result) = (run.context, Ok(()));
    for (_, output) in call_gates(context.policy(), &entry_point!(check_holders(context, write, holders))) {
        result = result.and(run.add_output(output));
    }
    result
}
