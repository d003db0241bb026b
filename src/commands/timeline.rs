//! `gatepost timeline`.

use std::path::PathBuf;

use gatepost_checkpoints::change::RefKey;
use gatepost_checkpoints::record::{CallRecord, Caller, Origin};
use gatepost_checkpoints::store::Store;
use gatepost_console::{self as console, Line, Stream, Style};
use gatepost_coord::session::shorten_id;
use gatepost_coord::session_list::SessionList;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, text};
use gatepost_repo::Repo;
use gatepost_repo::location::WorktreeId;
use gatepost_verdict::Exit;
use serde::Serialize;

use super::{flush_open_calls, is_file_change, open_current_repo, report_problems, resolve_repo_path};

const MAX_LISTED_FILES: usize = 5;
/// Line counts need both versions of a file, so a call with more files has them only for its first ones.
const MAX_COUNTED_FILES: usize = 200;

#[derive(clap::Args)]
pub struct Timeline {
    /// Only changes to this file or directory, in any worktree, including those made outside calls
    path: Option<PathBuf>,
    /// Only the calls of the session whose id starts with ID
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Also show uncommitted work that was replaced while no call was running
    #[arg(long)]
    all: bool,
    /// The number of rows to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct CallView {
    id: u64,
    time: Timestamp,
    origin: Origin,
    #[serde(flatten)]
    caller: Option<Caller>,
    worktree: WorktreeId,
    command: String,
    files: Vec<FileView>,
    /// The paths whose index entries changed.
    staged: Vec<RepoPath>,
    refs: Vec<String>,
    undoes: Vec<u64>,
}

#[derive(Serialize)]
struct FileView {
    path: RepoPath,
    change: ChangeKind,
    added: Option<usize>,
    removed: Option<usize>,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

impl Timeline {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        let path = self.path.as_deref().map(|path| resolve_repo_path(&repo, path)).transpose()?;
        let (mut errors, store) = (flush_open_calls(&repo), Store::new(&repo));
        let records = CallRecord::load_all(&repo.state())?.filter_map(|it| it.map_err(|error| errors.push(error)).ok());
        let is_selected = |record: &CallRecord| {
            (self.all || path.is_some() || record.origin != Origin::Outside)
                && self.session.as_ref().is_none_or(|id| record.caller.as_ref().is_some_and(|it| it.matches_prefix(id)))
        };
        let views =
            records.filter(is_selected).filter_map(|record| CallView::build(&repo, &store, record, path.as_ref()));
        let mut views: Vec<_> = views.take(self.limit).collect();
        views.reverse();
        if self.json {
            console::print_json(&views)?;
        } else if views.is_empty() {
            console::print_stdout("No recorded call matches.");
        } else {
            let session_list = SessionList::load_recorded(&repo.state());
            Stream::Stdout.print_lines(views.iter().flat_map(|view| view.render(&session_list)));
        }
        Ok(report_problems(&errors))
    }
}

impl CallView {
    /// `None` if `record` changed nothing at or below `path`.
    fn build(repo: &Repo, store: &Store, record: CallRecord, path: Option<&RepoPath>) -> Option<Self> {
        let is_selected = |changed: &RepoPath| path.is_none_or(|path| changed.is_within(path));
        let mut changes: Vec<_> = record.changes.files.iter().filter(|change| is_selected(&change.key)).collect();
        if changes.iter().any(is_file_change) {
            changes.retain(is_file_change);
        }
        changes.sort_by_key(|change| &change.key);
        let files = changes.into_iter().enumerate().map(|(index, change)| {
            let (added, removed) =
                (index < MAX_COUNTED_FILES).then(|| store.count_lines(repo, change)).flatten().unzip();
            let kind = match (&change.before, &change.after) {
                (None, _) => ChangeKind::Created,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            FileView { path: change.key.clone(), change: kind, added, removed }
        });
        let files: Vec<_> = files.collect();
        let staged: Vec<_> = record.changes.index.into_iter().map(|change| change.key).filter(is_selected).collect();
        let keys = record.changes.refs.iter().map(|change| &change.key).filter(|key| **key != RefKey::StashOrder);
        let submodules = record.changes.submodules.iter().map(|submodule| format!("submodule {}", submodule.path));
        let mut refs: Vec<_> = keys.map(RefKey::to_string).chain(submodules).collect();
        refs.dedup();
        let CallRecord { id, time, origin, caller, worktree, command, undoes, .. } = record;
        let is_match = path.is_none() || !files.is_empty() || !staged.is_empty();
        is_match.then_some(Self { id, time, origin, caller, worktree, command, files, staged, refs, undoes })
    }
}

/// Adds the client's name for the session of `caller`, while that session is running.
fn describe_caller(caller: &Caller, session_list: &SessionList) -> String {
    let sessions = session_list.entries.iter().filter(|entry| entry.session.id == caller.session);
    match sessions.filter(|_| caller.subagent.is_none()).find_map(|entry| entry.session.load_name()) {
        Some(name) => format!("session {} ({})", text::quote_name(name), shorten_id(&caller.session)),
        None => caller.to_string(),
    }
}

impl CallView {
    fn render(&self, session_list: &SessionList) -> Vec<Line> {
        let author = match (self.origin, &self.caller) {
            (Origin::Overlap, _) => "one of several calls".to_owned(),
            (Origin::Outside, _) => "outside any call".to_owned(),
            (Origin::Unconfirmed, Some(caller)) => format!("probably {}", describe_caller(caller, session_list)),
            (_, Some(caller)) => describe_caller(caller, session_list),
            (_, None) => "a person".to_owned(),
        };
        let location = if self.worktree.is_primary() { String::new() } else { format!(" in {}", self.worktree) };
        let header = Line::new(Style::Label, format_args!("{:>4}", self.id))
            .with(Style::Dim, format_args!("  {}", self.time))
            .with_plain(format_args!("  {author}{location}  "))
            .with(Style::Bold, text::escape_and_truncate(&self.command, 100));
        let mut details: Vec<_> = self.files.iter().take(MAX_LISTED_FILES).map(FileView::render).collect();
        if let Some(count @ 1..) = self.files.len().checked_sub(MAX_LISTED_FILES) {
            details.push(Line::from_plain(format_args!("and {}", text::format_count(count, "more file"))));
        }
        let lists = [
            ("index", text::format_truncated_list(&self.staged, MAX_LISTED_FILES)),
            ("refs", text::format_truncated_list(&self.refs, MAX_LISTED_FILES)),
        ];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        details.extend(lists.map(|(title, list)| Line::from_plain(format_args!("{title:<8}  {list}"))));
        [header.trim_end()]
            .into_iter()
            .chain(details.into_iter().map(|it| Line::default().pad(6).with_line(it)))
            .collect()
    }
}

impl FileView {
    fn render(&self) -> Line {
        let line = Line::from_plain(format_args!("{:<8}  {}", self.change, self.path));
        let Some((added, removed)) = self.added.zip(self.removed) else { return line };
        line.with(Style::Added, format_args!("  +{added}")).with(Style::Removed, format_args!(" -{removed}"))
    }
}
