//! `gatepost undo` for recorded calls.

use std::collections::BTreeMap;

use gatepost_checkpoints::record::{CallRecord, Caller};
use gatepost_checkpoints::store::Store;
use gatepost_checkpoints::undo::{UndoOptions, undo_calls};
use gatepost_clients::{actor, sandbox};
use gatepost_console::{self as console, Line, Stream, Style};
use gatepost_coord::session_list::SessionList;
use gatepost_core::{Error, Result, text};
use gatepost_repo::Repo;
use gatepost_verdict::{Actor, Exit};

use super::{Undo, print_report, snapshots};
use crate::commands::{format_masked_diff, is_file_change, resolve_repo_path};

pub(super) enum UndoActor {
    Person,
    /// `None` if its session is unknown.
    Agent(Option<Caller>),
}

impl UndoActor {
    pub fn detect(repo: &Repo) -> Self {
        if actor::detect_actor(repo.location()) == Actor::Person {
            return Self::Person;
        }
        let session_list = SessionList::load(repo.location());
        let session = actor::find_current_session(&session_list, repo.location()).map(|entry| &entry.session);
        Self::Agent(session.map(|it| Caller {
            client: it.client.clone(),
            session: it.id.clone(),
            subagent: it.subagent.clone(),
        }))
    }

    fn caller(&self) -> Option<&Caller> {
        if let Self::Agent(caller) = self { caller.as_ref() } else { None }
    }

    pub fn session(&self) -> Option<&str> {
        self.caller().map(|caller| caller.session.as_str())
    }

    fn may_undo(&self, record: &CallRecord) -> bool {
        matches!(self, Self::Person)
            || record.caller.as_ref().is_some_and(|it| Some(it.session.as_str()) == self.session())
    }
}

impl Undo {
    /// `records` are sorted newest first.
    pub(super) fn undo_calls(&self, repo: &Repo, actor: &UndoActor, records: Vec<CallRecord>) -> Result<Exit> {
        if let Some(record) = records.iter().find(|record| !actor.may_undo(record)) {
            console::print_stderr(format_args!(
                "gatepost: an agent may undo only its own calls, and call {0} is not known to be this session's; \
                 ask the person to run `gatepost undo {0}`",
                record.id
            ));
            return Ok(Exit::Refused);
        }
        let paths = self.paths.iter().map(|path| resolve_repo_path(repo, path)).collect::<Result<Vec<_>>>()?;
        if let Some(path) = paths.iter().find(|path| !records.iter().any(|record| record.changes.affects_path(path))) {
            let hint = format!("`gatepost timeline {}` shows the calls that did", path.to_shell_word());
            return Err(Error::usage(format!("no selected call changed {path}")).hint(hint));
        }
        if !self.dry_run {
            require_write_access(repo, &records)?;
        }
        let options = UndoOptions { paths: &paths, caller: actor.caller().cloned(), is_dry_run: self.dry_run };
        let mut by_worktree = BTreeMap::<_, Vec<_>>::new();
        records.into_iter().for_each(|record| by_worktree.entry(record.worktree.clone()).or_default().push(record));
        let mut exit = Exit::Clean;
        for records in by_worktree.values() {
            if undo_in_worktree(repo, records, &options)? != Exit::Clean {
                exit = Exit::Refused;
            }
        }
        Ok(exit)
    }
}

/// Fails if a sandbox forbids any of the writes that revert `records`.
fn require_write_access(repo: &Repo, records: &[CallRecord]) -> Result<()> {
    let (location, mut directories) = (repo.location(), Vec::new());
    for record in records {
        directories.extend(repo.find_worktree(&record.worktree)?.map(|worktree| worktree.root.clone()));
        directories
            .extend((!record.changes.index.is_empty()).then(|| record.worktree.get_git_dir(&location.common_dir)));
        directories.extend((!record.changes.refs.is_empty()).then(|| location.common_dir.clone()));
    }
    // A worktree whose directory is missing is either restored or reported.
    directories.retain(|directory| directory.exists());
    sandbox::require_writable(directories)
}

fn undo_in_worktree(repo: &Repo, records: &[CallRecord], options: &UndoOptions) -> Result<Exit> {
    let (report, store) = (undo_calls(repo, records, options)?, Store::new(repo));
    let subject = match records {
        [record] if record.command.is_empty() => format!("change {}", record.id),
        [record] => format!("call {} ({})", record.id, text::escape_and_truncate(&record.command, 60)),
        _ => text::format_count(records.len(), "call"),
    };
    if options.is_dry_run {
        for change in report.file_changes.iter().filter(is_file_change) {
            Stream::Stdout.print_lines(format_masked_diff(repo, &store, change)?.lines().map(Line::from_diff));
        }
    } else if records.iter().any(|record| record.removes_worktree) {
        snapshots::prepare_restored_worktree(repo, &report.restore)?;
    }
    let logged_id = records.first().filter(|_| !options.is_dry_run).map(|record| record.id);
    let exit = print_report(repo, &report.restore, logged_id)?;
    if let Some(id) = report.record_id {
        let (style, verb) =
            if exit == Exit::Clean { (Style::Success, "undid") } else { (Style::Warning, "partly undid") };
        let hint = Line::from_message(format_args!("; `gatepost undo {id}` reverts this undo"));
        Stream::Stdout.print_lines([Line::new(style, verb).with_plain(format_args!(" {subject}")).with_line(hint)]);
    } else if report.restore.is_empty() && (report.file_changes.is_empty() || !options.is_dry_run) {
        console::print_stdout(format_args!(
            "nothing of {subject} is left to undo; `gatepost timeline` shows the others"
        ));
    }
    Ok(exit)
}
