//! `gatepost undo`.

mod calls;
mod list;
mod snapshots;

use std::path::PathBuf;
use std::time::Duration;

use gatepost_checkpoints::record::CallRecord;
use gatepost_checkpoints::restore::RestoreReport;
use gatepost_checkpoints::retention::collect_garbage;
use gatepost_checkpoints::snapshot::Snapshot;
use gatepost_checkpoints::undo::{find_latest_call, find_related_records, find_session_calls, flush_open_calls};
use gatepost_clients::actor;
use gatepost_console::{self as console, Line, Stream, Style};
use gatepost_core::{Error, Result, text};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_verdict::log::{Entry, Event};
use gatepost_verdict::{Actor, Evaluation, Exit};

use super::{open_current_repo, report_problems, run_if_person};

#[derive(clap::Args)]
pub struct Undo {
    /// A call from `gatepost timeline`, or a snapshot [default: the newest of this worktree, or of one removed from here]
    #[arg(group = "selection")]
    id: Option<u64>,
    /// Revert only these files or directories
    #[arg(last = true, conflicts_with_all = ["list", "drop"])]
    paths: Vec<PathBuf>,
    /// Revert every call of the session whose id starts with ID
    #[arg(long, value_name = "ID", group = "selection", conflicts_with_all = ["list", "drop"])]
    session: Option<String>,
    /// With --session, only the calls of its latest turn that changed something
    #[arg(long, requires = "session")]
    last_turn: bool,
    /// Print the diff that would be applied, and change nothing
    #[arg(long, conflicts_with_all = ["list", "drop"])]
    dry_run: bool,
    /// List the calls and snapshots that can be undone
    #[arg(long, conflicts_with_all = ["id", "drop"])]
    list: bool,
    /// Print the list as JSON
    #[arg(long, requires = "list")]
    json: bool,
    /// Delete the call's or snapshot's saved content permanently; for a person only
    #[arg(long, requires = "selection")]
    drop: bool,
    /// With --drop, every call and snapshot
    #[arg(long, requires = "drop", group = "selection")]
    all: bool,
}

impl Undo {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        let state = repo.state();
        if self.drop {
            return run_if_person(repo.location(), "drop snapshots", || self.drop_saved_content(&repo));
        }
        if !self.list {
            super::require_writable_state(repo.location())?;
        }
        let errors = match flush_open_calls(&repo) {
            // The newest call may have no record, and an older one must not be reverted instead.
            Err(error) if self.id.is_none() && !self.list => {
                return Err(
                    error.with_context("cannot record the newest changes, so a call can be undone only by its id")
                );
            }
            result => result.unwrap_or_else(|error| vec![error]),
        };
        report_problems(&errors);
        if self.list {
            return list::print_list(&repo, self.json);
        }
        let actor = calls::UndoActor::detect(&repo);
        if let Some(session) = &self.session {
            return self.undo_calls(&repo, &actor, find_session_calls(&state, session, self.last_turn)?);
        }
        let record = match self.id {
            Some(id) => CallRecord::load(&state, id)?,
            None => find_latest_call(&state, &repo.location().worktree_id(), actor.session())?,
        };
        let snapshots = match self.id {
            Some(id) if record.is_none() => vec![Snapshot::load(&state, id)?],
            Some(_) => Vec::new(),
            None => snapshots::list_candidates(&repo, record.as_ref())?,
        };
        match record {
            _ if !snapshots.is_empty() => self.undo_snapshot(&repo, &snapshots),
            Some(record) => {
                let mut records = if self.id.is_none() { find_related_records(&state, &record)? } else { Vec::new() };
                records.push(record);
                self.undo_calls(&repo, &actor, records)
            }
            None => {
                Err(Error::usage("this worktree has nothing to undo").hint("`gatepost timeline` shows all worktrees"))
            }
        }
    }

    fn drop_saved_content(&self, repo: &Repo) -> Result<Exit> {
        let (state, mut problems) = (repo.state(), Evaluation::default());
        let call_ids = self.id.map_or_else(|| CallRecord::list_ids(&state), |id| Ok(vec![id]))?;
        let call_count = call_ids.into_iter().filter(|&id| CallRecord::delete(&state, id)).count();
        let snapshots: Vec<_> = match self.id {
            Some(_) if call_count > 0 => Vec::new(),
            Some(id) => vec![Snapshot::load(&state, id)?],
            None => Snapshot::load_all(&state)?.into_iter().filter_map(|it| problems.record_if_error(it)).collect(),
        };
        snapshots.iter().try_for_each(|snapshot| snapshot.delete_permanently(repo))?;
        let policy = EffectivePolicy::load(repo, Actor::Agent).unwrap_or_default().policy;
        problems.record_if_error(collect_garbage(repo, &policy.checkpoints, Duration::from_secs(60)));
        let (snapshots, calls) =
            (text::format_count(snapshots.len(), "snapshot"), text::format_count(call_count, "call"));
        console::print_stdout(format_args!("dropped {snapshots} and {calls}"));
        Ok(report_problems(&problems.unknown))
    }
}

/// Prints `report`, and logs the restore of `id` if it changed anything.
fn print_report(repo: &Repo, report: &RestoreReport, logged_id: Option<u64>) -> Result<Exit> {
    let messages = report.messages.iter().flat_map(|message| message.lines());
    let conflicts = report.conflicts.iter().flat_map(|conflict| conflict.lines());
    Stream::Stdout
        .print_lines(messages.map(|message| Line::from_message(message).highlight(Style::Success, "restored ")));
    Stream::Stdout.print_lines(conflicts.map(Line::from_message));
    for (path, saved_path) in &report.skipped_files {
        let saved_path = text::format_path(saved_path);
        console::print_stdout(format_args!(
            "{path} has newer work and is left alone; the saved version is {saved_path}"
        ));
    }
    if let Some(id) = logged_id.filter(|_| !report.messages.is_empty()) {
        let entry = Entry::new(Event::Restored, actor::detect_actor(repo.location()), "undo", repo.location());
        entry.with_id(id).append(&repo.state())?;
    }
    Ok(if report.has_conflicts() { Exit::Refused } else { Exit::Clean })
}
