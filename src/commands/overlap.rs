//! `gatepost overlap`.

use std::fmt;
use std::path::PathBuf;

use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_coord::holds::Holds;
use gatepost_coord::session_list::SessionEntry;
use gatepost_coord::worktree_changes::WorktreeChanges;
use gatepost_core::lines::{self, LineSet};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, text};
use gatepost_repo::ObjectId;
use gatepost_repo::location::WorktreeId;
use gatepost_repo::{Content, Repo};
use gatepost_verdict::Exit;
use serde::Serialize;

use super::{CommandContext, report_problems, resolve_target_paths};

#[derive(clap::Args)]
pub struct Overlap {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Files or directories [default: every file that this worktree has changed]
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OverlapReport {
    worktrees_examined: usize,
    overlaps: Vec<Change>,
    unknown: Vec<Error>,
}

/// Another worktree's or session's change to one file.
#[derive(Serialize)]
struct Change {
    path: RepoPath,
    worktree: WorktreeId,
    branch: Option<String>,
    uncommitted: bool,
    unlanded: bool,
    /// One-based line ranges in the base version. `None` means the whole file.
    lines: Option<Vec<[u32; 2]>>,
    /// The live sessions that hold the file, or whose home worktree has the commits. Empty means dormant.
    sessions: Vec<String>,
    #[serde(skip)]
    description: String,
}

impl Overlap {
    pub fn run(self) -> Result<Exit> {
        let CommandContext { repo, effective_policy, .. } = &CommandContext::open()?;
        let (trunk, holds, current_worktree) =
            (effective_policy.resolve_trunk(repo)?.tips(), Holds::new(repo), repo.location().worktree_id());
        let mut requested = resolve_target_paths(repo, &self.paths)?;
        let (all_changes, mut unknown) = WorktreeChanges::collect_all(repo, &trunk)?;
        if self.paths.is_empty() {
            let own = all_changes.iter().filter(|changes| changes.worktree.id == current_worktree);
            requested.extend(own.flat_map(|changes| changes.files().map(|path| changes.path_on_trunk(path).clone())));
        }
        requested.sort();
        let is_requested = |path: &RepoPath| {
            requested.binary_search(path).is_ok()
                || (!self.paths.is_empty() && requested.iter().any(|directory| path.is_within(directory)))
        };
        let (own, mut overlaps) = (actor::find_current_session(holds.session_list(), repo.location()), Vec::new());
        for changes in &all_changes {
            for path in changes.files().filter(|path| is_requested(path) || is_requested(changes.path_on_trunk(path))) {
                let mut sessions = find_responsible_sessions(&holds, changes, path)?;
                sessions.retain(|entry| own.is_none_or(|own| own.key != entry.key));
                if changes.worktree.id != current_worktree || !sessions.is_empty() {
                    overlaps.push(Change::from_worktree_changes(repo, changes, path, &trunk, &sessions)?);
                }
            }
        }
        overlaps.sort_by(|one, other| one.path.cmp(&other.path));
        unknown.extend(holds.list_errors());
        unknown.extend(all_changes.iter().filter(|changes| !changes.exists_on_disk).map(
            |WorktreeChanges { worktree, .. }| {
                Error::repository(format!(
                    "{} is not at {}, so only its commits were read",
                    worktree.id,
                    text::format_path(&worktree.root)
                ))
                .hint("run `git worktree repair` where it is now, or `git worktree remove` if it was deleted")
            },
        ));
        let worktrees_examined = all_changes.iter().filter(|changes| changes.exists_on_disk).count();
        let report = OverlapReport { worktrees_examined, overlaps, unknown };
        if self.json {
            console::print_json(&report)?
        } else {
            console::print_stdout(&report)
        };
        let error_exit = report_problems(&report.unknown);
        Ok(if report.overlaps.is_empty() { error_exit } else { Exit::Refused })
    }
}

fn find_responsible_sessions(holds: &Holds, changes: &WorktreeChanges, path: &RepoPath) -> Result<Vec<SessionEntry>> {
    if changes.uncommitted.contains(path) {
        return Ok(holds
            .find_holders_of_changed_file(&changes.worktree, path)?
            .into_iter()
            .map(|holder| holder.session_entry)
            .collect());
    }
    let is_based_here =
        |entry: &&SessionEntry| entry.session.home_worktree.as_ref() == Some(&changes.worktree.id) && entry.is_active();
    Ok(holds.session_list().entries.iter().filter(is_based_here).cloned().collect())
}

impl Change {
    fn from_worktree_changes(
        repo: &Repo,
        changes: &WorktreeChanges,
        path: &RepoPath,
        trunk: &[ObjectId],
        sessions: &[SessionEntry],
    ) -> Result<Self> {
        let (uncommitted, unmerged) = (changes.uncommitted.contains(path), changes.unmerged.contains(path));
        let start = match (changes.head.commit, trunk.last()) {
            (Some(tip), Some(&trunk)) if unmerged => repo.find_merge_base(tip, trunk)?,
            (head, _) => head,
        };
        let (before, after) =
            (repo.read_content(repo.find_file_blob(start, path)?)?, changes.read_content(repo, path)?);
        let hunks =
            before.as_text().zip(after.as_text()).filter(|_| before != Content::Absent && after != Content::Absent);
        // An insertion is shown at the line that it comes before.
        let touched = |hunk: &lines::Hunk| hunk.before.start..hunk.before.end.max(hunk.before.start + 1);
        let lines: Option<LineSet> =
            hunks.map(|(old, new)| lines::compute_hunks(old, new).iter().map(touched).collect());
        let extent = match (&before, &after, &lines) {
            (Content::Absent, ..) => "a new file".to_owned(),
            (_, Content::Absent, _) => "removed or renamed".to_owned(),
            (.., Some(lines)) if !lines.is_empty() => lines.to_string(),
            _ => "the whole file".to_owned(),
        };
        let stage = [(uncommitted, "uncommitted"), (unmerged, "committed, not landed")]
            .map(|(applies, word)| applies.then_some(word));
        let live: Vec<_> = sessions.iter().map(|entry| format!("{}: {}", entry.liveness(), entry.session)).collect();
        Ok(Self {
            description: format!(
                "{} on {}: {extent}; {}; {}",
                changes.worktree.id,
                changes.head,
                stage.into_iter().flatten().collect::<Vec<_>>().join(" and "),
                if live.is_empty() { "dormant".to_owned() } else { live.join(", ") }
            ),
            path: path.clone(),
            worktree: changes.worktree.id.clone(),
            branch: changes.head.branch.as_ref().map(text::escape_to_ascii),
            uncommitted,
            unlanded: unmerged,
            lines: lines.map(|lines| lines.ranges().collect()),
            sessions: sessions.iter().map(|entry| entry.session.full_id().to_owned()).collect(),
        })
    }
}

impl fmt::Display for OverlapReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.overlaps.iter().try_for_each(|change| writeln!(f, "{}: {}", change.path, change.description))?;
        let summary = match (self.overlaps.len(), self.unknown.len()) {
            (0, 0) => "No overlap".to_owned(),
            (0, _) => "Could not tell".to_owned(),
            (count, _) => text::format_count(count, "overlap"),
        };
        write!(f, "{summary}: examined {}.", text::format_count(self.worktrees_examined, "worktree"))
    }
}
