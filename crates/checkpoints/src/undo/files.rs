//! Works out the version that each file must have for a set of changes to be reverted, and writes it.

use std::collections::{BTreeMap, BTreeSet};

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files};

use super::merge::merge_lines;
use crate::change::{Change, FileChange};
use crate::recorder::Recorder;
use crate::restore::{FileContent, RestoreReport, WriteOutcome, export_saved_version, write_file};
use crate::scan::is_covered_name;
use crate::snapshot::OnDisk;
use crate::version::{Content, Source, Version, are_equivalent};

/// One change to revert.
pub(super) struct Step<'a> {
    pub record_id: u64,
    pub change: &'a FileChange,
    /// An earlier undo reverted it, so a file that differs from `change.after` is not a conflict.
    pub was_reverted: bool,
}

/// For each path, its steps, newest first.
pub(super) type Steps<'a> = BTreeMap<RepoPath, Vec<Step<'a>>>;

impl Recorder<'_> {
    /// The changes from the `current` versions that revert `steps`. Conflicts go to `report`.
    pub(super) fn plan_files(
        &self,
        steps: &Steps,
        current: Vec<Option<Version>>,
        report: &mut RestoreReport,
    ) -> Vec<FileChange> {
        let mut plan = Vec::new();
        for ((path, steps), current) in steps.iter().zip(current) {
            let Some(oldest) = steps.last() else { continue };
            // Someone else's edit between two steps is missing from the oldest version, and must be restored.
            let has_pending_gap = steps.array_windows().any(|[newer, older]| {
                !newer.was_reverted && !are_equivalent(newer.change.before.as_ref(), older.change.after.as_ref())
            });
            if !has_pending_gap && are_equivalent(current.as_ref(), oldest.change.before.as_ref()) {
                continue;
            }
            // The steps that are newer than a conflict are still reverted.
            let revert =
                |version: Option<Version>, step| self.revert_step(version.clone(), step).ok_or((version, step));
            let target = steps.iter().try_fold(current.clone(), revert).unwrap_or_else(|(version, step)| {
                self.report_conflict(step.record_id, step.change, report);
                version
            });
            if !are_equivalent(current.as_ref(), target.as_ref()) {
                plan.push(Change { key: path.clone(), before: current, after: target });
            }
        }
        plan
    }

    /// `None` on a conflict.
    fn revert_step(&self, current: Option<Version>, step: &Step) -> Option<Option<Version>> {
        let Change { key: path, before, after } = step.change;
        if are_equivalent(current.as_ref(), before.as_ref()) {
            return Some(current);
        }
        if [&current, before, after].iter().any(|version| matches!(version, Some(Version::Excluded(_)))) {
            return None;
        }
        // A committed version loses nothing by being replaced.
        let is_replaceable =
            after.is_none() && current.as_ref().and_then(Version::content).is_some_and(Content::is_committed);
        let is_uncommitted_work = before.as_ref().and_then(Version::content).is_some_and(|it| !it.is_committed());
        if are_equivalent(current.as_ref(), after.as_ref())
            || (is_replaceable && is_uncommitted_work && !step.was_reverted)
        {
            return Some(before.clone());
        }
        match (&current, before, after) {
            // A killed undo may have stopped between removing one type and creating another, or before setting a mode.
            (None, Some(_), _) if step.was_reverted => Some(before.clone()),
            (Some(Version::Directory { .. }), Some(Version::Directory { .. }), _)
                if !after.as_ref().is_some_and(Version::is_directory) =>
            {
                Some(before.clone())
            }
            _ if step.was_reverted => Some(current),
            (Some(Version::Directory { .. }), None | Some(Version::Directory { .. }), _) => Some(current),
            (Some(Version::File { mode, content }), Some(Version::File { mode: old_mode, content: old }), None)
                if content.id == old.id =>
            {
                Some(Some(Version::File {
                    mode: if is_replaceable { *old_mode } else { *mode },
                    content: content.clone(),
                }))
            }
            (
                Some(Version::File { mode, content }),
                Some(Version::File { mode: old_mode, content: old }),
                Some(Version::File { mode: new_mode, content: new }),
            ) => {
                let content = match content.id {
                    id if id == new.id => old.clone(),
                    id if id == old.id || old.id == new.id => content.clone(),
                    _ => self.merge_contents(path, [new, content, old])?,
                };
                Some(Some(Version::File { mode: if mode == new_mode { *old_mode } else { *mode }, content }))
            }
            _ => None,
        }
    }

    fn merge_contents(&self, path: &RepoPath, contents: [&Content; 3]) -> Option<Content> {
        let [base, left, right] = contents.map(|content| self.store.read_content(self.repo, path, content).ok());
        let is_ignored = contents.iter().any(|content| content.source == Source::UserStore);
        let source = if is_ignored { Source::UserStore } else { Source::CloneStore };
        self.store.save_content(&merge_lines(&base?, &left?, &right?)?, source).ok()
    }

    fn report_conflict(&self, record_id: u64, change: &FileChange, report: &mut RestoreReport) {
        let path = &change.key;
        let export = |content: &Content| {
            let bytes = self.store.read_content(self.repo, path, content)?;
            export_saved_version(&self.store, &content.source, &record_id.to_string(), path, &bytes)
        };
        match (&change.before, &change.after) {
            (Some(Version::File { content, .. } | Version::Symlink { content }), _) => match export(content) {
                Ok(saved_path) => report.skipped_files.push((path.clone(), saved_path)),
                Err(error) => report.conflicts.push(format!("{path} cannot be restored: {error}")),
            },
            (Some(Version::Excluded(reason)), _) => {
                report.conflicts.push(format!("{path} cannot be restored, because it has no copy: it was {reason}"));
            }
            (None, Some(Version::Excluded(reason))) => {
                report.conflicts.push(format!("{path} is not removed, because it has no copy: it is {reason}"));
            }
            _ => report.conflicts.push(format!("{path} has newer work and is left alone")),
        }
    }

    /// Applies `plan`, which is sorted by path. A file that has changed since it was planned is left alone.
    pub(super) fn write_files(&self, plan: &[FileChange], steps: &Steps, report: &mut RestoreReport) {
        let is_file = |version: &Option<Version>| version.as_ref().is_some_and(|it| !it.is_directory());
        self.remove_temporary_files(steps, report);
        // Removals come first, entries before their directory, because another type may take the same path.
        let removals = plan.iter().rev().filter(|change| !is_file(&change.after)).map(|change| (change, true));
        for (change, is_removal) in removals.chain(plan.iter().filter(|it| it.after.is_some()).map(|it| (it, false))) {
            let (path, result) = (&change.key, self.write_change(change, is_removal));
            match result {
                Ok(WriteOutcome::Written) if is_removal => report.messages.push(format!("removed {path}")),
                Ok(WriteOutcome::Written) => report.messages.push(format!("restored {path}")),
                Ok(WriteOutcome::Unchanged) => {}
                Ok(WriteOutcome::Conflict) => {
                    let oldest = steps.get(path).and_then(|steps| steps.last());
                    oldest.into_iter().for_each(|step| self.report_conflict(step.record_id, step.change, report));
                }
                Err(error) => report.conflicts.push(format!("{path} cannot be restored: {error}")),
            }
        }
        // Entries first, because the mode of a directory may forbid writing.
        for Change { key: path, after, .. } in plan.iter().rev() {
            if let Some(Version::Directory { mode }) = after
                && self.is_real_directory(path)
                && let Err(error) = files::change_mode(&path.to_absolute(&self.worktree.root), *mode)
            {
                report.conflicts.push(error.to_string());
            }
        }
    }

    /// A killed undo leaves the temporary file that it was writing, which may be a copy of an ignored file.
    fn remove_temporary_files(&self, steps: &Steps, report: &mut RestoreReport) {
        let parents: BTreeSet<_> = steps.keys().filter_map(RepoPath::parent).collect();
        for parent in parents.iter().filter(|parent| self.is_real_directory(parent)) {
            let directory = parent.to_absolute(&self.worktree.root);
            let names = files::list_directory(&directory).unwrap_or_default();
            let paths = names.into_iter().filter(|name| !is_covered_name(name)).map(|name| directory.join(name));
            let errors = paths.filter(|path| path.is_file()).filter_map(|path| files::remove_file(&path).err());
            report.conflicts.extend(errors.map(|error| error.to_string()));
        }
    }

    fn is_real_directory(&self, path: &RepoPath) -> bool {
        let root = &self.worktree.root;
        !path.has_symlink_ancestor(root) && path.to_absolute(root).symlink_metadata().is_ok_and(|it| it.is_dir())
    }

    fn write_change(&self, Change { key: path, before, after }: &FileChange, is_removal: bool) -> Result<WriteOutcome> {
        let (root, absolute_path) = (&self.worktree.root, path.to_absolute(&self.worktree.root));
        let read =
            |kind, content| Ok(Some(FileContent { kind, bytes: self.store.read_content(self.repo, path, content)? }));
        let target: Result<_> = match (before, after) {
            (Some(Version::Directory { .. }), None) if self.is_real_directory(path) => {
                files::remove_if_empty(&absolute_path);
                return Ok(if absolute_path.exists() { WriteOutcome::Unchanged } else { WriteOutcome::Written });
            }
            (None | Some(Version::Directory { .. }), _) if is_removal => return Ok(WriteOutcome::Unchanged),
            _ if is_removal => Ok(None),
            (_, Some(Version::File { mode, content })) => read(OnDisk::File { mode: *mode }, content),
            (_, Some(Version::Symlink { content })) => read(OnDisk::Link, content),
            _ if path.has_symlink_ancestor(root) => return Ok(WriteOutcome::Conflict),
            _ => return files::create_directory(&absolute_path).map(|()| WriteOutcome::Written),
        };
        let saved_id = before.as_ref().and_then(Version::content).map(|content| content.id);
        write_file(root, path, target?, |current| self.store.compute_id(current).ok() == saved_id)
    }
}
