//! Takes the checkpoints before and after a call, and turns the difference into a record.
//!
//! A worktree has one checkpoint, the latest. Each new one assigns the changes since the previous one to the calls
//! that are open, and a call gets its record when it ends. Records are written before the checkpoint is replaced, so a
//! kill can repeat a change but never lose one.

mod attribution;
mod flush;
mod nested;
mod open_call;
mod synchronize;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use flush::discard_checkpoint;
pub(crate) use flush::flush_worktrees;
use gatepost_coord::visibility;
use gatepost_core::files::Lock;
use gatepost_core::paths::{self, Bytes, RepoPath};
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, files, record, text};
use gatepost_repo::Repo;
use gatepost_repo::location::{Worktree, WorktreeId};
use gatepost_repo::state::StateDirectory;
pub use nested::list_nested_worktrees;
pub use open_call::{CallScope, CallStart, SessionMarkers};
pub(crate) use open_call::{OpenCall, Phase, WorktreeCalls, WorktreeDirectory};

use crate::change::{ChangeSet, RefKey};
use crate::git_state::exists_on_disk;
use crate::record::{CallRecord, Caller, Origin, allocate_id, get_record_path};
use crate::scan::{CachePosition, FileCache};
use crate::store::{Store, get_checkpoint_directory};
use crate::version::{Exclusion, Version};
use crate::{pins, retention};

/// Every edit reads and writes the overlay. Above this size, a scan of the worktree moves it into the cache.
const MAX_OVERLAY_PATHS: usize = 32;

/// What one use of a [`Recorder`] produced.
#[derive(Debug, Default)]
pub struct RecorderOutput {
    pub records: Vec<CallRecord>,
    /// The paths that have just stopped being covered, or were found not to be.
    pub new_exclusions: Vec<(RepoPath, Exclusion)>,
    /// Failures that left part of the worktree unsaved.
    pub errors: Vec<Error>,
    pub stored_bytes: u64,
    pub coverage: Coverage,
}

/// What a checkpoint has no copy of.
#[derive(Debug, Clone, Default)]
pub struct Coverage {
    exclusions: BTreeMap<RepoPath, Exclusion>,
    /// The files that were saved individually, although they may be below an exclusion.
    saved_files: BTreeSet<RepoPath>,
}

impl Coverage {
    /// The excluded paths that removing `path` would affect, as far as they may hold work.
    pub fn list_unsaved(&self, path: &RepoPath) -> Vec<(&RepoPath, Exclusion)> {
        if self.saved_files.contains(path) {
            return Vec::new();
        }
        let above = path.prefixes().filter_map(|prefix| self.exclusions.get_key_value(&prefix));
        let below = self.exclusions.range(path.join(b"")..).take_while(|(excluded, _)| excluded.is_within(path));
        above.chain(below).map(|(path, reason)| (path, *reason)).filter(|(_, reason)| reason.may_hold_work()).collect()
    }
}

/// An event of a session that concerns its open calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallEvent<'a> {
    /// The client reports that the call ran, and for how long if it knows.
    Finished {
        call_id: &'a str,
        duration: Option<Duration>,
    },
    /// The hook refused the call, so it will not run.
    Refused {
        call_id: &'a str,
    },
    /// The turn is over. Background commands stay open if `has_background_tasks`.
    TurnEnded {
        has_background_tasks: bool,
    },
    SessionEnded,
}

/// The checkpoint of one worktree. It is locked until this is dropped.
pub struct Recorder<'a> {
    pub(crate) repo: &'a Repo,
    pub(crate) worktree: Worktree,
    pub(crate) store: Store,
    deadline: Instant,
    directory: WorktreeDirectory,
    pub(crate) calls: WorktreeCalls,
    stored_calls: WorktreeCalls,
    /// The markers that were applied to `calls`, and are removed once it is stored.
    end_markers: Vec<PathBuf>,
    /// Loaded only for a call that may change more than its predicted paths.
    pub(crate) cache: Option<FileCache>,
    /// The previous checkpoint, or the record of the open calls, could not be read in full.
    was_corrupt: bool,
    output: RecorderOutput,
    _locks: [Lock; 2],
}

impl<'a> Recorder<'a> {
    /// Files that are not copied by `deadline` are reported as [`Exclusion::Pending`].
    pub fn open(repo: &'a Repo, worktree: Worktree, deadline: Instant) -> Result<Self> {
        let state = repo.state();
        files::create_restricted_directory(&get_checkpoint_directory(&state))?;
        // `git worktree move` changes only where the files are.
        let moved = (!exists_on_disk(&worktree)).then(|| repo.find_worktree(&worktree.id).ok()?.cloned()).flatten();
        // The primary's recorded path may be that of another mount of the clone.
        let primary = worktree.id.is_primary().then(|| repo.find_primary()).flatten();
        let worktree = primary.or(moved.filter(exists_on_disk)).unwrap_or(worktree);
        let directory = WorktreeDirectory::for_worktree(&state, &worktree.id);
        let timeout = deadline.saturating_duration_since(Instant::now());
        let _locks = [retention::lock_store_shared(&state, timeout)?, Lock::acquire(&directory.lock_path(), timeout)?];
        let mut stored_calls = directory.load_calls()?;
        let was_corrupt = stored_calls == WorktreeCalls::default() && directory.calls_path().exists();
        if was_corrupt {
            let position = CachePosition::find_latest(&directory.0);
            (stored_calls.generation, stored_calls.appended_frames) = (position.generation, position.appended_frames);
        }
        let root = Bytes(paths::to_bytes(&worktree.root).into());
        let mount_error = (root != stored_calls.root).then(|| visibility::record_mount(&worktree).err()).flatten();
        let mut calls = WorktreeCalls { worktree: worktree.id.clone(), root, ..stored_calls.clone() };
        let ended = calls.open.iter_mut().filter(|call| directory.get_end_marker_path(call).exists());
        let mut end_markers = Vec::new();
        for call in ended {
            call.phase = if call.start.is_background { Phase::Background } else { Phase::Ended };
            end_markers.push(directory.get_end_marker_path(call));
        }
        let output = RecorderOutput { errors: Vec::from_iter(mount_error), ..RecorderOutput::default() };
        let (store, cache) = (Store::new(repo), None);
        Ok(Self {
            repo,
            worktree,
            store,
            deadline,
            directory,
            calls,
            stored_calls,
            end_markers,
            cache,
            was_corrupt,
            output,
            _locks,
        })
    }

    /// Takes the checkpoint before a call.
    pub fn start_call(&mut self, mut start: CallStart) -> Result<()> {
        let markers = start.caller.as_ref().map(|caller| SessionMarkers::new(&self.repo.state(), &caller.session));
        if start.scope == CallScope::PredictedPaths {
            // The call creates any missing parent directories.
            let ancestors =
                start.predicted_paths.iter().flat_map(|path| std::iter::successors(path.parent(), RepoPath::parent));
            let missing: Vec<_> = ancestors.filter(|path| !path.to_absolute(&self.worktree.root).exists()).collect();
            start.predicted_paths.extend(missing);
        }
        // A caller that moves on has abandoned its earlier calls, or runs them in parallel with this one.
        let is_earlier = |call: &&mut OpenCall| call.phase == Phase::Running && call.start.caller == start.caller;
        if start.undoes.is_empty() {
            self.calls.open.iter_mut().filter(is_earlier).for_each(|call| call.phase = Phase::Superseded);
        }
        self.synchronize(Some(&start), None)?;
        let is_abandoned = |call: &OpenCall| {
            call.start.caller == start.caller
                && (call.start.call_id == start.call_id || (start.is_exclusive && call.phase == Phase::Superseded))
        };
        self.close_calls(is_abandoned, false)?;
        self.record_background_changes()?;
        let is_excluded = |path| self.cache.as_ref().is_some_and(|cache| cache.find_exclusion(path).is_some());
        let is_saved = |path| self.calls.overlay.get(path).and_then(|version| version.as_ref()?.content()).is_some();
        start.moves_unsaved_content |= start.moved_paths.iter().any(|path| is_excluded(path) && !is_saved(path));
        let get_ref = |key| self.cache.as_ref().and_then(|cache| cache.header.git.refs.get(&key).cloned());
        self.calls.open.push(OpenCall {
            started: Timestamp::now_coarse(),
            turn: markers.as_ref().map(SessionMarkers::get_turn_start).transpose()?.flatten(),
            phase: Phase::Running,
            branch: get_ref(RefKey::HeadBranch),
            head: get_ref(RefKey::HeadCommit).map(|commit| commit.0.to_string()),
            changes: ChangeSet::default(),
            start,
        });
        Ok(())
    }

    /// Takes the checkpoint after a call, if `event` ends any of those that `caller` has open.
    pub fn handle_event(&mut self, caller: Option<&Caller>, event: CallEvent) -> Result<()> {
        let is_affected = |call: &OpenCall| is_affected_by(call, caller, event);
        let Some(index) = self.calls.open.iter().rposition(is_affected) else { return Ok(()) };
        match event {
            CallEvent::Refused { .. } => self.close_calls(is_affected, false),
            CallEvent::Finished { duration, .. } => {
                // The margin is for the start of this hook.
                let running_since =
                    duration.and_then(|it| std::time::SystemTime::now().checked_sub(it + Duration::from_secs(2)));
                self.synchronize(None, Some((index, running_since.map(Timestamp::from))))?;
                let background =
                    self.calls.open.iter_mut().filter(|call| is_affected(call) && call.start.is_background);
                background.for_each(|call| call.phase = Phase::Background);
                self.close_calls(|call| is_affected(call) && !call.start.is_background, true)?;
                if self.cache.is_none() && self.calls.overlay.len() > MAX_OVERLAY_PATHS {
                    self.synchronize(Some(&CallStart::default()), None)?;
                }
                self.record_background_changes()
            }
            CallEvent::TurnEnded { .. } | CallEvent::SessionEnded => {
                let has_background_tasks = event == CallEvent::TurnEnded { has_background_tasks: true };
                let is_declined = |call: &OpenCall| call.phase == Phase::Running && call.start.is_exclusive;
                let declined = self.calls.open.iter_mut().filter(|call| is_affected(call) && is_declined(call));
                declined.filter(|_| event != CallEvent::SessionEnded).for_each(|call| call.phase = Phase::Superseded);
                self.synchronize(None, None)?;
                self.record_background_changes()?;
                let is_background = |call: &OpenCall| matches!(call.phase, Phase::Background | Phase::Detached);
                self.close_calls(|call| is_affected(call) && !(has_background_tasks && is_background(call)), false)?;
                self.calls
                    .open
                    .iter_mut()
                    .filter(|call| is_affected(call))
                    .for_each(|call| call.phase = Phase::Detached);
                Ok(())
            }
        }
    }

    /// Takes a checkpoint, and records what the open calls have changed so far.
    pub fn flush_calls(&mut self) -> Result<()> {
        self.synchronize(Some(&CallStart::default()), None)?;
        self.record_pending_changes(|_| true, false)
    }

    /// The version of `path` at the latest checkpoint of the whole worktree.
    pub(crate) fn get_version(&mut self, path: &RepoPath) -> Option<Version> {
        let from_cache = || Some(self.cache.as_mut()?.get_node(path)?.version.clone());
        self.calls.overlay.get(path).cloned().unwrap_or_else(from_cache)
    }

    /// Fails if part of the worktree could not be saved.
    pub(crate) fn fail_on_error(&mut self) -> Result<()> {
        self.output.errors.pop().map_or(Ok(()), Err)
    }

    /// Replaces the stored checkpoint.
    pub fn commit(mut self) -> Result<RecorderOutput> {
        self.save_state()?;
        self.output.errors.extend(self.was_corrupt.then(|| {
            let directory = text::format_path(&self.directory.0);
            Error::corrupt_record(format!("the checkpoint in {directory} was corrupt and has been rebuilt")).hint(
                "the latest changes may be missing or repeated, so review `gatepost timeline --all` before an undo",
            )
        }));
        self.output.stored_bytes = self.store.written_bytes();
        let coverage = &mut self.output.coverage;
        coverage.exclusions = self.cache.map(|cache| cache.header.exclusions).unwrap_or_default();
        for (path, version) in self.calls.overlay {
            match version {
                Some(Version::Excluded(reason)) => _ = coverage.exclusions.entry(path).or_insert(reason),
                Some(Version::Directory { .. }) => {}
                _ => _ = coverage.saved_files.insert(path),
            }
        }
        retention::record_growth(&self.repo.state(), self.store.written_bytes())?;
        Ok(self.output)
    }

    pub(crate) fn save_state(&mut self) -> Result<()> {
        let state = self.repo.state();
        let update_markers = |from: &WorktreeCalls, other: &WorktreeCalls, is_open| {
            let mut sessions = from
                .open
                .iter()
                .filter_map(OpenCall::session)
                .filter(|it| !other.open.iter().any(|call| call.session() == Some(it)));
            sessions.try_for_each(|session| SessionMarkers::new(&state, session).set_open(&self.directory, is_open))
        };
        update_markers(&self.calls, &self.stored_calls, true)?;
        if let Some(cache) = self.cache.as_mut().filter(|cache| cache.is_modified) {
            self.was_corrupt |= self.calls.generation > 0 && !cache.is_intact();
            let position = cache.save(&self.directory.0, self.calls.cache_position())?;
            (self.calls.generation, self.calls.appended_frames) = (position.generation, position.appended_frames);
        }
        if self.calls != self.stored_calls {
            record::append_record(&self.directory.calls_path(), &self.calls)?;
        }
        if self.calls.generation != self.stored_calls.generation {
            files::remove_file(&self.stored_calls.cache_position().get_path(&self.directory.0))?;
        }
        update_markers(&self.stored_calls, &self.calls, false)?;
        self.end_markers.drain(..).try_for_each(|path| files::remove_file(&path))?;
        self.stored_calls = self.calls.clone();
        Ok(())
    }

    fn record_background_changes(&mut self) -> Result<()> {
        self.record_pending_changes(|call| matches!(call.phase, Phase::Background | Phase::Detached), false)
    }

    /// Writes a record for each selected call that has changes. `has_run` says that the client confirmed the calls.
    fn record_pending_changes(&mut self, is_selected: impl Fn(&OpenCall) -> bool, has_run: bool) -> Result<()> {
        let selected = self.calls.open.iter_mut().filter(|call| !call.changes.is_empty() && is_selected(call));
        let pending: Vec<_> = selected.map(|call| (std::mem::take(&mut call.changes), call.clone())).collect();
        for (changes, call) in pending {
            let origin = match call.phase {
                _ if !call.start.undoes.is_empty() => Origin::Undo,
                Phase::Background => Origin::Call,
                _ if has_run => Origin::Call,
                Phase::Running | Phase::Ended => Origin::Unconfirmed,
                Phase::Detached if changes.files.iter().any(|it| it.after.is_none() || call.predicts(&it.key)) => {
                    Origin::Unconfirmed
                }
                Phase::Superseded | Phase::Detached => Origin::Outside,
            };
            self.write_record(origin, Some(&call), call.start.command.clone(), changes)?;
        }
        Ok(())
    }

    fn close_calls(&mut self, is_selected: impl Fn(&OpenCall) -> bool, has_run: bool) -> Result<()> {
        self.record_pending_changes(&is_selected, has_run)?;
        self.calls.open.retain(|call| !is_selected(call));
        Ok(())
    }

    fn write_record(
        &mut self,
        origin: Origin,
        call: Option<&OpenCall>,
        command: String,
        changes: ChangeSet,
    ) -> Result<()> {
        let state = self.repo.state();
        // Commits that the person deleted are left for git to prune.
        let is_during_call = call.is_some() || origin != Origin::Outside;
        let context = call.or(self.calls.open.first());
        let call = call.filter(|_| origin != Origin::Outside);
        let get_ref = |key| self.cache.as_ref().and_then(|cache| cache.header.git.refs.get(&key).cloned());
        let calling_worktree = context.and_then(|call| call.start.calling_worktree.clone()).filter(|id| {
            let runs_there = |call: &OpenCall| call.start.calling_worktree.as_ref() == Some(id);
            let is_known = call.is_some() || (origin == Origin::Overlap && self.calls.open.iter().all(runs_there));
            is_known && *id != self.worktree.id
        });
        let record = CallRecord {
            id: allocate_id(&state)?,
            started: context.map_or_else(Timestamp::now, |call| call.started),
            time: Timestamp::now(),
            origin,
            caller: call.and_then(|call| call.start.caller.clone()),
            call_id: call.map(|call| call.start.call_id.clone()),
            turn: call.and_then(|call| call.turn),
            command: if origin == Origin::Outside { String::new() } else { command },
            worktree: self.worktree.id.clone(),
            root: self.calls.root.clone(),
            calling_worktree,
            branch: context.map_or_else(|| get_ref(RefKey::HeadBranch), |call| call.branch.clone()),
            head: context
                .map_or_else(|| get_ref(RefKey::HeadCommit).map(|it| it.0.to_string()), |call| call.head.clone()),
            predicted_paths: call.map(|call| call.start.predicted_paths.clone()).unwrap_or_default(),
            runs_git: call.is_some_and(|call| call.start.runs_git),
            is_exact: call.is_some_and(|call| call.start.scope == CallScope::PredictedPaths),
            removes_worktree: !exists_on_disk(&self.worktree),
            moves_unsaved_content: call.is_some_and(|call| call.start.moves_unsaved_content),
            undoes: call.map(|call| call.start.undoes.clone()).unwrap_or_default(),
            changes,
        };
        record::store_record(&get_record_path(&state, record.id), &record)?;
        let refs = self.cache.iter().flat_map(|cache| &cache.header.git.refs);
        let branches = refs.filter(|(key, _)| matches!(key, RefKey::Branch(_)));
        let branch_tips: Vec<_> = branches.filter_map(|(key, value)| key.get_commit(Some(value))).collect();
        if is_during_call {
            self.output.errors.extend(pins::pin_lost_commits(self.repo, &record.changes.refs, &branch_tips).err());
        }
        if record.removes_worktree {
            let head = record.head.iter().filter_map(|head| gatepost_repo::parse_id(head.as_bytes()).ok());
            self.output.errors.extend(pins::pin_commits(self.repo, head).err());
        }
        self.output.records.push(record);
        Ok(())
    }
}

fn is_affected_by(call: &OpenCall, caller: Option<&Caller>, event: CallEvent) -> bool {
    match event {
        CallEvent::Finished { call_id, .. } | CallEvent::Refused { call_id } => {
            call.start.caller.as_ref() == caller && call.start.call_id == call_id
        }
        CallEvent::TurnEnded { .. } => call.start.caller.as_ref() == caller,
        CallEvent::SessionEnded => caller.is_some_and(|caller| call.session() == Some(&caller.session)),
    }
}

/// The worktrees in which `event` concerns an open call of `caller`. The repository is not opened.
pub fn list_affected_worktrees(
    location: &gatepost_repo::location::Location,
    caller: &Caller,
    event: CallEvent,
) -> Result<Vec<Worktree>> {
    let mut worktrees = Vec::new();
    for directory in SessionMarkers::new(&location.state(), &caller.session).list_worktrees()? {
        let calls = directory.load_calls()?;
        if calls.open.iter().any(|call| is_affected_by(call, Some(caller), event)) {
            worktrees.push(calls.to_worktree(location));
        }
    }
    Ok(worktrees)
}

/// Stores that the call `call_id` ran, after its checkpoint failed. Otherwise it would count as declined, and its
/// changes as the person's.
pub fn mark_call_ended(state: &StateDirectory, worktree: &WorktreeId, caller: &Caller, call_id: &str) -> Result<()> {
    let (directory, event) =
        (WorktreeDirectory::for_worktree(state, worktree), CallEvent::Finished { call_id, duration: None });
    let calls = directory.load_calls()?;
    let mut ended = calls.open.iter().filter(|call| is_affected_by(call, Some(caller), event));
    ended.try_for_each(|call| files::create_exclusive(&directory.get_end_marker_path(call)).map(drop))
}
