//! Reverts calls by a three-way merge of their reverse diffs, so later edits by anyone survive.
//!
//! An undo runs between two checkpoints like any call. It can therefore be undone, and be killed and run again.

mod files;
mod git_plan;
mod index;
mod merge;
mod refs;
mod select;
mod stash_order;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use files::{Step, Steps};
use gatepost_coord::process::Process;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result};
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use git_plan::{GitPlan, GitTarget, SubmoduleTarget};
pub use merge::merge_lines;
pub use select::{find_latest_call, find_related_records, find_session_calls};

use crate::change::FileChange;
use crate::record::{CallRecord, Caller, Origin};
use crate::recorder::{CallEvent, CallStart, Recorder, flush_worktrees};
use crate::restore::RestoreReport;
use crate::snapshot::Snapshot;
use crate::version::{Source, Version};

/// A command has no client waiting for it, so it can afford to copy everything.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);

pub struct UndoOptions<'a> {
    /// Only these files and directories are reverted, and no refs. Empty means everything.
    pub paths: &'a [RepoPath],
    /// The agent that runs the undo, if it is not a person.
    pub caller: Option<Caller>,
    pub is_dry_run: bool,
}

#[derive(Default)]
pub struct UndoReport {
    pub restore: RestoreReport,
    /// The changes to files that were made, or that a dry run would make.
    pub file_changes: Vec<FileChange>,
    /// The id of the undo's own record.
    pub record_id: Option<u64>,
}

/// Records what the open calls of every worktree have changed so far, and any change in the current worktree, in
/// those nested in it, and in those that were deleted.
pub fn flush_open_calls(repo: &Repo) -> Result<Vec<Error>> {
    let location = repo.location();
    let is_current_or_nested = |worktree: Worktree| {
        worktree.id == location.worktree_id()
            || location.root.as_ref().is_some_and(|root| worktree.root.starts_with(root))
    };
    flush_worktrees(repo, COMMAND_TIMEOUT, &|it| {
        !it.open.is_empty() || (it.generation > 0 && is_current_or_nested(it.to_worktree(location)))
    })
}

/// Reverts `records`, which are of one worktree and sorted newest first.
pub fn undo_calls(repo: &Repo, records: &[CallRecord], options: &UndoOptions) -> Result<UndoReport> {
    let mut report = UndoReport::default();
    let Some(newest) = records.first() else { return Ok(report) };
    let Some(worktree) = Snapshot::find_call_worktree(repo, newest, options.is_dry_run, &mut report.restore)? else {
        return Ok(report);
    };
    // `repo` caches the list of worktrees and the configuration, which may have changed.
    let repo = &Repo::open(repo.location().clone())?;
    let ids: Vec<_> = records.iter().map(|record| record.id).collect();
    // Restoring the worktree has written its `.git` file.
    let is_selected = |path: &RepoPath| {
        path.as_bytes() != b".git" && (options.paths.is_empty() || options.paths.iter().any(|it| path.is_within(it)))
    };
    let changed_paths = records.iter().flat_map(|record| &record.changes.files).map(|change| change.key.clone());
    let start = CallStart {
        caller: options.caller.clone(),
        call_id: format!("undo-{}", std::process::id()),
        command: format!("gatepost undo {}", gatepost_core::text::format_truncated_list(&ids, 5)),
        process: Process::from_pid(std::process::id()),
        predicted_paths: changed_paths.filter(is_selected).collect(),
        runs_git: true,
        undoes: ids,
        ..CallStart::default()
    };
    let mut recorder = Recorder::open(repo, worktree.clone(), Instant::now() + COMMAND_TIMEOUT)?;
    recorder.start_call(start.clone())?;

    let git_state = recorder.cache.as_ref().map(|cache| cache.header.git.clone()).unwrap_or_default();
    let git_plan = GitPlan::new(GitTarget { repo, worktree: &worktree, records, paths: options.paths }, &git_state)?;
    let submodules = if options.paths.is_empty() { SubmoduleTarget::list_all(&worktree, records) } else { Vec::new() };
    let submodule_plans: Vec<_> = submodules.iter().map(|submodule| (submodule, submodule.plan(&git_state))).collect();
    let (reverted_paths, mut steps) = (list_reverted_paths(repo, records)?, Steps::new());
    for record in records {
        let reverts_checkout = |path: &RepoPath| {
            let innermost = submodule_plans.iter().rfind(|(submodule, _)| path.is_within(&submodule.path));
            let plan = innermost.and_then(|(_, plan)| plan.as_ref().ok()).unwrap_or(&git_plan);
            !plan.retained_checkouts.contains(&record.id)
        };
        let is_committed =
            |version: &Option<Version>| version.as_ref().and_then(Version::content).is_none_or(|it| it.is_committed());
        let keeps_new_files = options.paths.is_empty() && record.has_removed_unsaved_content();
        let mut kept_paths = Vec::new();
        for change in record.changes.files.iter().rev().filter(|change| is_selected(&change.key)) {
            if keeps_new_files && change.before.is_none() && !is_committed(&change.after) {
                kept_paths.push(&change.key);
            } else if reverts_checkout(&change.key) || !is_committed(&change.before) || !is_committed(&change.after) {
                let was_reverted = reverted_paths.contains(&(record.id, change.key.clone()));
                steps.entry(change.key.clone()).or_default().push(Step { record_id: record.id, change, was_reverted });
            }
        }
        report.restore.conflicts.extend((!kept_paths.is_empty()).then(|| {
            format!(
                "kept {0}, which may hold what call {1} removed without a copy; `gatepost undo {1} -- PATH` removes it",
                gatepost_core::text::format_truncated_list(&kept_paths, 3),
                record.id
            )
        }));
    }
    let current_versions: Vec<_> = steps.keys().map(|path| recorder.get_version(path)).collect();
    // A file that could not be saved is a conflict, so it does not block the others. But if the user store is lost, an
    // ignored file keeps a version that has no copy.
    if current_versions.iter().flatten().filter_map(Version::content).any(|it| it.source == Source::UserStore) {
        recorder.fail_on_error()?;
    }
    report.file_changes = recorder.plan_files(&steps, current_versions, &mut report.restore);
    if !options.is_dry_run {
        recorder.save_state()?;
        recorder.write_files(&report.file_changes, &steps, &mut report.restore);
    }
    git_plan.apply(&recorder.store, options.is_dry_run, &mut report.restore)?;
    for (submodule, plan) in submodule_plans {
        submodule.apply(plan, &recorder.store, options.is_dry_run, &mut report.restore);
    }
    let call_id = start.call_id.as_str();
    let event = if options.is_dry_run {
        CallEvent::Refused { call_id }
    } else {
        CallEvent::Finished { call_id, duration: None }
    };
    recorder.handle_event(options.caller.as_ref(), event)?;
    let own_record = recorder.commit()?.records.into_iter().rfind(|record| record.command == start.command);
    report.record_id = own_record.filter(|_| !options.is_dry_run).map(|record| record.id);
    report.restore.worktree = Some(worktree);
    Ok(report)
}

/// The files of `records` that an earlier undo reverted, unless that undo was itself undone.
fn list_reverted_paths(repo: &Repo, records: &[CallRecord]) -> Result<BTreeSet<(u64, RepoPath)>> {
    let oldest_id = records.last().map_or(0, |record| record.id);
    let later_records = CallRecord::load_all(&repo.state())?.flatten().take_while(|record| record.id > oldest_id);
    let mut reverted = BTreeSet::new();
    for undo in later_records.filter(|record| record.origin == Origin::Undo) {
        for change in &undo.changes.files {
            if !reverted.contains(&(undo.id, change.key.clone())) {
                reverted.extend(undo.undoes.iter().map(|&id| (id, change.key.clone())));
            }
        }
    }
    Ok(reverted)
}
