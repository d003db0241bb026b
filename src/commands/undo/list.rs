//! `gatepost undo --list`.

use gatepost_checkpoints::record::{CallRecord, Origin};
use gatepost_checkpoints::snapshot::Snapshot;
use gatepost_console as console;
use gatepost_core::{Result, text};
use gatepost_repo::Repo;
use gatepost_verdict::{Evaluation, Exit};

use crate::commands::report_problems;

/// Lists snapshots and calls together, both in the format of a snapshot's manifest.
pub(super) fn print_list(repo: &Repo, is_json: bool) -> Result<Exit> {
    let (state, mut problems) = (repo.state(), Evaluation::default());
    let is_listed = |record: &Result<CallRecord>| {
        record.as_ref().map_or(true, |it| !matches!(it.origin, Origin::Outside | Origin::Undo))
    };
    let calls = CallRecord::load_all(&state)?.filter(is_listed).map(|record| Ok(Snapshot::from_call(&record?)));
    let snapshots = Snapshot::load_all(&state)?.into_iter().chain(calls);
    let mut snapshots: Vec<_> = snapshots.filter_map(|snapshot| problems.record_if_error(snapshot)).collect();
    snapshots.sort_by_key(|snapshot| snapshot.id);
    if is_json {
        console::print_json(&snapshots)?;
    } else if snapshots.is_empty() {
        console::print_stdout("There is no snapshot.");
    } else {
        console::print_stdout(snapshots.iter().map(format_row).collect::<String>());
    }
    Ok(report_problems(&problems.unknown))
}

fn format_row(snapshot: &Snapshot) -> String {
    let Snapshot { id, time, worktree, files, tips, .. } = snapshot;
    let names: Vec<_> = files.iter().take(3).map(|file| file.path.to_string()).collect();
    let (files, tips) = (text::format_count(files.len(), "file"), text::format_count(tips.len(), "ref"));
    let cause = text::escape_and_truncate(&snapshot.cause, 60);
    format!("{id:>4}  {time}  {cause} in {worktree}: {files}, {tips}  {}\n", names.join(", "))
}
