//! What the dashboard's keys do. An approval or an undo runs the gatepost command of that name, which checks again
//! that the actor may do it.

use std::process::Command;

use bstr::ByteSlice;
use gatepost_checkpoints::record::CallRecord;
use gatepost_checkpoints::store::Store;
use gatepost_console::{Line, Style};
use gatepost_coord::consent::RefusalId;
use gatepost_coord::pending_refusals::PendingRefusal;
use gatepost_core::{Context, Error, Result, text};
use gatepost_repo::git::Git;
use gatepost_repo::location::WorktreeId;
use gatepost_scan::Text;
use gatepost_scan::leak::mask_credentials;

use super::Pager;
use crate::commands::{CommandContext, format_masked_diff, is_file_change, open_current_repo};

/// A longer diff is cut, so that each frame stays quick to lay out.
const MAX_DIFF_LINES: usize = 5000;
const MAX_DIFF_LINE_WIDTH: usize = 1000;
const MAX_DIFF_FILES: usize = 200;

/// A change that waits for the person's confirmation.
pub enum Action {
    Approve(RefusalId),
    Undo(u64),
}

impl Action {
    pub(super) fn execute(&self) -> Result<Pager> {
        let (subcommand, id) = match self {
            Self::Approve(id) => ("allow-once", id.to_string()),
            Self::Undo(id) => ("undo", id.to_string()),
        };
        let lines = run_gatepost(&[subcommand, &id])?.lines().map(Line::from_message).collect();
        Ok(Pager { title: format!("gatepost {subcommand} {id}"), lines, first_row: 0, action: None })
    }
}

/// Returns the command's standard output, followed by its standard error.
fn run_gatepost(args: &[&str]) -> Result<String> {
    let output = std::env::current_exe().and_then(|program| Command::new(program).args(args).output());
    let output = output.context(|| format!("cannot run gatepost {}", args.join(" ")))?;
    Ok([output.stdout, output.stderr].concat().to_str_lossy().into_owned())
}

fn create_diff_pager(title: String, diff: &str, action: Option<Action>) -> Pager {
    let diff = mask_credentials(&[b"changes.diff".to_vec()], &Text::decode(diff.as_bytes())).replace('\t', "    ");
    let mut lines: Vec<_> =
        diff.lines().take(MAX_DIFF_LINES).map(|line| Line::from_diff(line).truncate(MAX_DIFF_LINE_WIDTH)).collect();
    match diff.lines().count() {
        0 => lines.push(Line::new(Style::Dim, "No file differs.")),
        count if count > MAX_DIFF_LINES => {
            lines.push(Line::new(
                Style::Dim,
                format_args!("and {}", text::format_count(count - MAX_DIFF_LINES, "more line")),
            ));
        }
        _ => {}
    }
    Pager { title, lines, first_row: 0, action }
}

pub(super) fn prepare_approval(PendingRefusal { id, entry }: &PendingRefusal) -> Pager {
    let summary = format!("{} refused an agent in {}, {}.", entry.source, entry.worktree, entry.time.format_age());
    let rules = entry.rules.iter().map(|rule| Line::from_plain("  rule:    ").with(Style::Warning, rule));
    let paths = entry.paths.iter().map(|path| Line::from_plain(format_args!("  subject: {path}")));
    let effect =
        [Line::default(), Line::from_plain("If you approve, the agent's next attempt at exactly this action passes.")];
    let lines = [Line::from_plain(summary)].into_iter().chain(rules).chain(paths).chain(effect).collect();
    Pager {
        title: format!("Approve refusal {id} once?"),
        lines,
        first_row: 0,
        action: Some(Action::Approve(id.clone())),
    }
}

pub(super) fn prepare_undo(id: u64) -> Result<Pager> {
    let diff = run_gatepost(&["undo", "--dry-run", &id.to_string()])?;
    Ok(create_diff_pager(format!("Undo call {id}? It would apply this diff"), &diff, Some(Action::Undo(id))))
}

pub(super) fn open_call_diff(id: u64) -> Result<Pager> {
    let repo = open_current_repo()?;
    let record =
        CallRecord::load(&repo.state(), id)?.ok_or_else(|| Error::new(format!("call {id} has been dropped")))?;
    let (store, files) = (Store::new(&repo), &record.changes.files);
    let diffs = files.iter().filter(is_file_change);
    let mut diff = diffs
        .clone()
        .take(MAX_DIFF_FILES)
        .map(|change| format_masked_diff(&repo, &store, change))
        .collect::<Result<String>>()?;
    diff.extend(diffs.skip(MAX_DIFF_FILES).map(|change| format!("also changed: {}\n", change.key)));
    Ok(create_diff_pager(format!("Call {id}: {}", record.command), &diff, None))
}

/// Shows what the worktree has changed since it forked from trunk, committed or not.
pub(super) fn open_worktree_diff(id: &WorktreeId) -> Result<Pager> {
    let CommandContext { repo, effective_policy, .. } = CommandContext::open()?;
    let worktree = repo.find_worktree(id)?.ok_or_else(|| Error::new(format!("{id} has been removed")))?;
    let (git, mut diff) = (|| Git::in_worktree(worktree), Vec::new());
    if let Some(head) = repo.read_head(id)?.commit {
        let tips = effective_policy.resolve_trunk(&repo)?.tips().into_iter().map(|tip| tip.to_string());
        let base = git().args(["merge-base", &head.to_string()]).args(tips).run_query()?;
        let base = base.map_or_else(|| head.to_string(), |base| base.trim().to_str_lossy().into_owned());
        diff = git().args(["diff-index", "--patch", "--find-renames", &base, "--"]).run()?;
    }
    let untracked = git().args(["ls-files", "--others", "--exclude-standard"]).run()?;
    diff.extend(untracked.lines_with_terminator().flat_map(|path| [b"untracked: ", path].concat()));
    Ok(create_diff_pager(format!("Changes in {id} since it forked from trunk"), &diff.to_str_lossy(), None))
}
