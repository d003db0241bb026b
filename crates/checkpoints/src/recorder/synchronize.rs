//! Takes one checkpoint, and assigns the changes since the previous one to the open calls.

use std::cell::OnceCell;

use gatepost_core::Result;
use gatepost_core::collections::sort_unique;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;

use super::attribution::{Attribution, Author};
use super::{CallScope, CallStart, OpenCall, Phase, Recorder};
use crate::change::{Change, RefKey};
use crate::git_state::exists_on_disk;
use crate::record::Origin;
use crate::scan::{FileCache, ScanResult, Scanner};
use crate::version::{Exclusion, Version, are_equivalent};

impl Recorder<'_> {
    /// `starting` is the call that is about to start. `finished` is as in [`Attribution::finished`].
    pub(super) fn synchronize(
        &mut self,
        starting: Option<&CallStart>,
        finished: Option<(usize, Option<Timestamp>)>,
    ) -> Result<()> {
        let open_calls = self.calls.open.iter().map(|call| &call.start);
        let subject = starting.or(finished.and_then(|(index, _)| Some(&self.calls.open.get(index)?.start)));
        let calls: Vec<_> = match subject {
            Some(call) if call.scope == CallScope::PredictedPaths => vec![call.clone()],
            _ => open_calls.chain(starting).cloned().collect(),
        };
        let has_scope = |scope| calls.iter().any(|call| call.scope == scope);
        let needs_worktree_scan = has_scope(CallScope::Worktree)
            || starting.is_some_and(|call| call.scope == CallScope::Deletions)
            || (has_scope(CallScope::Deletions) && self.may_have_deletions()?);
        let mut result =
            if needs_worktree_scan { self.scan_worktree(&calls)? } else { self.scan_predicted_paths(&calls)? };
        self.output.errors.append(&mut result.errors);
        let attribution = Attribution {
            repo: self.repo,
            worktree: &self.worktree,
            calls: &self.calls.open,
            finished,
            change_times: &result.change_times,
            staged_paths: &result.staged_paths,
            branch: self.cache.as_ref().and_then(|cache| cache.header.git.refs.get(&RefKey::HeadBranch)),
            busy_worktrees: OnceCell::new(),
        };
        for (author, changes) in attribution.split_changes(result.changes) {
            match author {
                Author::Outside => self.write_record(Origin::Outside, None, String::new(), changes)?,
                Author::Overlap => {
                    let commands = self.calls.open.iter().map(|call| call.start.command.as_str());
                    self.write_record(Origin::Overlap, None, commands.collect::<Vec<_>>().join(" | or | "), changes)?;
                }
                Author::Call(index) => self.calls.open[index].changes.append(changes),
            }
        }
        let finished_call = finished.and_then(|(index, _)| self.calls.open.get(index)).map(|call| call.start.clone());
        let is_checked = |call: &OpenCall| calls.contains(&call.start) && Some(&call.start) != finished_call.as_ref();
        self.close_calls(|call| is_checked(call) && call.has_exited(), false)
    }

    /// Whether a path may have been deleted since the oldest open call started. It reads the metadata of directories only.
    fn may_have_deletions(&self) -> Result<bool> {
        let Some(since) = self.calls.open.iter().map(|call| call.started).min() else { return Ok(false) };
        let cache = self.directory.load_cache(&self.calls)?.filter(|_| exists_on_disk(&self.worktree));
        Ok(cache.is_none_or(|cache| cache.has_directory_changed_since(&self.worktree.root, since)))
    }

    fn scan_worktree(&mut self, calls: &[CallStart]) -> Result<ScanResult> {
        // The scan needs a cache without decoded changes, so any earlier one of this recorder is saved and reloaded.
        if self.cache.as_ref().is_some_and(|cache| cache.is_modified) {
            self.save_state()?;
        }
        let loaded = self.directory.load_cache(&self.calls)?;
        let (is_first, mut cache) = (loaded.is_none(), loaded.unwrap_or_default());
        self.record_versions_replaced_before_edits(&mut cache)?;
        let old_exclusions = cache.header.exclusions.clone();
        let needs_shared_refs = calls.iter().any(|call| call.scope == CallScope::Worktree);
        let mut result = self.create_scanner().scan_worktree(&mut cache, is_first, needs_shared_refs);
        let exclusions = cache.header.exclusions.iter().filter(|(path, it)| old_exclusions.get(path) != Some(it));
        self.output.new_exclusions.extend(exclusions.map(|(path, reason)| (path.clone(), *reason)));

        // A predicted path is saved even inside a directory that is not covered, unless that is a cache.
        let mut overlay = std::mem::take(&mut self.calls.overlay);
        let is_in_cache_directory = |path: &RepoPath| cache.find_exclusion(path) == Some(Exclusion::Cache);
        let predicted = calls.iter().flat_map(|call| {
            call.predicted_paths
                .iter()
                .filter(|path| call.scope == CallScope::PredictedPaths || !is_in_cache_directory(path))
        });
        let uncovered = sort_unique(predicted.filter(|path| cache.find_exclusion(path).is_some()).cloned().collect());
        let versions = self.create_scanner().scan_paths(&uncovered, &mut result.errors);
        self.calls.overlay.extend(uncovered.into_iter().zip(versions));
        // An excluded directory keeps its exclusion, or its removal would look like that of an empty one.
        self.calls.overlay.retain(|path, version| {
            !version.as_ref().is_some_and(Version::is_directory) || !cache.header.exclusions.contains_key(path)
        });
        // The entries of a directory below an excluded one have no copy either.
        let commands = calls.iter().filter(|call| call.scope == CallScope::Worktree && call.undoes.is_empty());
        for path in commands.flat_map(|call| &call.predicted_paths) {
            if let Some(version @ Some(Version::Directory { .. })) = self.calls.overlay.get_mut(path) {
                *version = cache.find_exclusion(path).map(Version::Excluded);
            }
        }

        overlay.retain(|path, _| self.calls.overlay.contains_key(path) || cache.covers_path(path));
        result.changes.files.retain(|change| !overlay.contains_key(&change.key));
        for (path, before) in overlay {
            let from_cache = || cache.get_node(&path).map(|node| node.version.clone());
            let after = self.calls.overlay.get(&path).cloned().unwrap_or_else(from_cache);
            result.add_file_change(path, before, after);
        }
        self.cache = Some(cache);
        Ok(result)
    }

    /// An edit tool's checkpoint does not load `cache`, so it cannot see that a version in there was replaced.
    fn record_versions_replaced_before_edits(&mut self, cache: &mut FileCache) -> Result<()> {
        let mut result = ScanResult::default();
        for (path, after) in std::mem::take(&mut self.calls.initial_overlay) {
            let before = cache.get_node(&path).map(|node| node.version.clone());
            if before.as_ref().and_then(Version::content).is_some_and(|content| !content.is_committed()) {
                result.add_file_change(path, before, after);
            }
        }
        if result.changes.is_empty() {
            return Ok(());
        }
        self.write_record(Origin::Outside, None, String::new(), result.changes)
    }

    fn scan_predicted_paths(&mut self, calls: &[CallStart]) -> Result<ScanResult> {
        let paths = sort_unique(calls.iter().flat_map(|call| &call.predicted_paths).cloned().collect());
        let mut result = ScanResult::default();
        let versions = self.create_scanner().scan_paths(&paths, &mut result.errors);
        // A command that is still open may have changed a path since the cache was written.
        let is_command = |call: &OpenCall| call.start.scope == CallScope::Worktree && call.phase != Phase::Detached;
        // A scan of the worktree moves the version from before an open edit out of the overlay, into the cache.
        let is_edit_of = |call: &OpenCall, path| call.start.scope == CallScope::PredictedPaths && call.predicts(path);
        let mut missing_paths = paths.iter().filter(|path| !self.calls.overlay.contains_key(path));
        let needs_cache =
            missing_paths.any(|path| self.calls.open.iter().any(|call| is_command(call) || is_edit_of(call, path)));
        let mut cache = if needs_cache { self.directory.load_cache(&self.calls)? } else { None };
        for (path, after) in paths.into_iter().zip(versions) {
            if let Some(Version::Excluded(reason)) = after {
                self.output.new_exclusions.push((path.clone(), reason));
            }
            let from_cache = || {
                let cache = cache.as_mut()?;
                cache.covers_path(&path).then(|| cache.get_node(&path).map(|node| node.version.clone()))
            };
            if let Some(before) = self.calls.overlay.insert(path.clone(), after.clone()).or_else(from_cache) {
                result.add_file_change(path, before, after);
            } else if self.calls.generation > 0 {
                self.calls.initial_overlay.insert(path, after);
            }
        }
        Ok(result)
    }

    pub(crate) fn create_scanner(&self) -> Scanner<'_> {
        let Self { repo, worktree, store, deadline, .. } = self;
        Scanner { repo, worktree, store, deadline: *deadline }
    }
}

impl ScanResult {
    fn add_file_change(&mut self, key: RepoPath, before: Option<Version>, after: Option<Version>) {
        if !are_equivalent(before.as_ref(), after.as_ref()) {
            self.changes.files.push(Change { key, before, after });
        }
    }
}
