//! Takes a checkpoint before and after each call that may write, whatever the gates say about it.

mod fresh;
mod observed;
mod repair;
mod targets;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use gatepost_checkpoints::record::Caller;
use gatepost_checkpoints::recorder::{
    CallEvent, CallScope, CallStart, Coverage, Recorder, RecorderOutput, SessionMarkers, list_affected_worktrees,
    list_nested_worktrees, mark_call_ended,
};
use gatepost_checkpoints::retention;
use gatepost_checkpoints::version::Exclusion;
use gatepost_coord::process::Process;
use gatepost_core::{Error, Result, debug, text};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree, WorktreeId};
use gatepost_verdict::Actor;
pub(crate) use targets::PlannedCall;

use crate::agent::HookResponse;

/// The time for all checkpoints of one event. Files that are not copied by then are left for the next.
const CHECKPOINT_TIMEOUT: Duration = Duration::from_secs(3);
/// A checkpoint that stores this much makes the hook check the store's size without waiting for the end of the turn.
const LARGE_GROWTH_BYTES: u64 = 256 << 10;
const MAX_COMMAND_CHARS: usize = 300;

/// The checkpoints before one call in one clone.
pub(crate) struct CallCheckpoints<'a> {
    checkpointer: &'a Checkpointer<'a>,
    /// `None` unless the event precedes a call that may write.
    call: Option<PlannedCall<'a>>,
    /// The part of the call's description that is the same in every worktree.
    template: CallStart,
    /// What each checkpoint has saved, or why it failed.
    coverage: RefCell<HashMap<WorktreeId, Rc<Result<Coverage>>>>,
    response: RefCell<HookResponse>,
}

impl<'a> CallCheckpoints<'a> {
    /// Takes the checkpoint before `call`, in each worktree that it names, and in those nested in them.
    pub fn start(checkpointer: &'a Checkpointer<'a>, call: Option<PlannedCall<'a>>) -> Self {
        let template = call.as_ref().map(|call| checkpointer.build_template(call)).unwrap_or_default();
        let targets = call.as_ref().map(|call| call.list_targets(checkpointer.location, &template));
        let checkpoints =
            Self { checkpointer, call, template, coverage: RefCell::default(), response: RefCell::default() };
        let (deadline, mut nested) = (Instant::now() + CHECKPOINT_TIMEOUT, Vec::new());
        for (worktree, start) in targets.unwrap_or_default() {
            let is_edit = start.scope == CallScope::PredictedPaths;
            let coverage = checkpoints.start_in_worktree(&worktree, start, deadline);
            // A failure to open the repository was reported for the checkpoint.
            if !is_edit && let Ok(repo) = (checkpointer.open_repo)() {
                let result = list_nested_worktrees(repo, &worktree, coverage.as_ref().ok());
                nested.extend(checkpoints.response.borrow_mut().evaluation.record_if_error(result).unwrap_or_default());
            }
            checkpoints.coverage.borrow_mut().insert(worktree.id, coverage.into());
        }
        nested.retain(|worktree| !checkpoints.coverage.borrow().contains_key(&worktree.id));
        checkpoints.start_in_nested_worktrees(&nested, deadline);
        checkpoints
    }

    fn start_in_worktree(&self, worktree: &Worktree, start: CallStart, deadline: Instant) -> Result<Coverage> {
        let response = &mut self.response.borrow_mut();
        self.checkpointer.run_recorder(worktree.clone(), deadline, response, |recorder| recorder.start_call(start))
    }

    /// They are not added to `coverage`, so that `get_coverage` can still widen their scope.
    fn start_in_nested_worktrees(&self, worktrees: &[Worktree], deadline: Instant) {
        let mut skipped = Vec::new();
        for worktree in worktrees {
            if Instant::now() < deadline {
                let start = CallStart { scope: CallScope::Deletions, ..self.template.clone() };
                // The error is in `response`.
                _ = self.start_in_worktree(worktree, start, deadline);
            } else {
                skipped.push(worktree.id.to_string());
            }
        }
        self.response.borrow_mut().evaluation.unknown.extend((!skipped.is_empty()).then(|| {
            let (names, seconds) = (text::format_truncated_list(&skipped, 3), CHECKPOINT_TIMEOUT.as_secs());
            Error::timeout(format!("no checkpoint of {names} within {seconds} s"))
                .hint("the next command starts with them")
        }));
    }

    /// Takes the checkpoint first if only the gates have found that the call reaches `worktree`.
    pub fn get_coverage(&self, worktree: &Worktree) -> Rc<Result<Coverage>> {
        let take_checkpoint = || {
            self.call.as_ref().ok_or_else(|| Error::new("the call was classified as read-only"))?;
            let start = CallStart { runs_git: true, ..self.template.clone() };
            self.start_in_worktree(worktree, start, Instant::now() + CHECKPOINT_TIMEOUT / 2)
        };
        self.coverage.borrow_mut().entry(worktree.id.clone()).or_insert_with(|| take_checkpoint().into()).clone()
    }

    /// Returns the errors and notices of the checkpoints. If `is_refused`, the call is closed, since it will not run.
    pub fn finish(self, is_refused: bool) -> HookResponse {
        let mut response = self.response.into_inner();
        if is_refused && self.call.is_some() {
            let event = CallEvent::Refused { call_id: &self.checkpointer.call_id };
            self.checkpointer.handle_event(event, false, &mut response);
        }
        response
    }
}

/// The checkpoints of one event in one clone.
pub(crate) struct Checkpointer<'a> {
    pub location: &'a Location,
    pub open_repo: &'a dyn Fn() -> Result<&'a Repo>,
    pub caller: Caller,
    pub call_id: String,
    pub process: Option<Process>,
    /// See [`CallStart::is_exclusive`].
    pub is_exclusive: bool,
}

impl Checkpointer<'_> {
    fn build_template(&self, call: &PlannedCall) -> CallStart {
        CallStart {
            caller: Some(self.caller.clone()),
            call_id: self.call_id.clone(),
            command: call.describe(MAX_COMMAND_CHARS),
            process: self.process.clone(),
            is_background: call.is_background,
            is_exclusive: self.is_exclusive,
            calling_worktree: call.find_calling_worktree(self.location),
            ..CallStart::default()
        }
    }

    /// Takes the checkpoint after each open call that `event` concerns.
    pub fn handle_event(&self, event: CallEvent, is_edit: bool, response: &mut HookResponse) {
        let worktrees =
            response.evaluation.record_if_error(list_affected_worktrees(self.location, &self.caller, event));
        let deadline = Instant::now() + CHECKPOINT_TIMEOUT;
        let may_have_run_programs = !is_edit && worktrees.as_ref().is_some_and(|worktrees| !worktrees.is_empty());
        for worktree in worktrees.unwrap_or_default() {
            let worktree_id = worktree.id.clone();
            let result =
                self.run_recorder(worktree, deadline, response, |it| it.handle_event(Some(&self.caller), event));
            // The error is in `response`.
            if let (Err(_), CallEvent::Finished { call_id, .. }) = (result, event) {
                let result = mark_call_ended(&self.location.state(), &worktree_id, &self.caller, call_id);
                response.evaluation.record_if_error(result);
            }
        }
        let (state, is_session_itself) = (self.location.state(), self.caller.subagent.is_none());
        let markers = SessionMarkers::new(&state, &self.caller.session);
        let result = match event {
            CallEvent::TurnEnded { .. } if is_session_itself => markers
                .start_turn()
                .and_then(|()| if retention::may_be_collection_due(&state) { self.collect_if_due() } else { Ok(()) }),
            CallEvent::Finished { .. } if may_have_run_programs => {
                repair::restore_shims(self.location).map(|it| response.add_notices(it))
            }
            CallEvent::SessionEnded => markers.remove_all(),
            _ => Ok(()),
        };
        response.evaluation.record_if_error(result);
    }

    fn run_recorder(
        &self,
        worktree: Worktree,
        deadline: Instant,
        response: &mut HookResponse,
        operation: impl FnOnce(&mut Recorder) -> Result<()>,
    ) -> Result<Coverage> {
        let record = || {
            let repo = (self.open_repo)()?;
            let mut recorder = Recorder::open(repo, worktree.clone(), deadline)?;
            operation(&mut recorder)?;
            Ok((repo, recorder.commit()?))
        };
        let result: Result<_> = record();
        let result = result.map_err(|error| error.with_context(format_args!("no checkpoint of {}", worktree.id)));
        let (repo, output) = result.inspect_err(|error| response.evaluation.unknown.push(error.clone()))?;
        let RecorderOutput { records, new_exclusions, errors, stored_bytes, coverage } = output;
        debug!("checkpoint of {}: {} records, {stored_bytes} bytes stored", worktree.id, records.len());
        response.evaluation.unknown.extend(errors);
        let mut paths_by_reason = Vec::<(Exclusion, Vec<_>)>::new();
        let is_surprising = |reason: &Exclusion| reason.may_hold_work() && *reason != Exclusion::GitDirectory;
        for (path, reason) in new_exclusions.into_iter().filter(|(_, reason)| is_surprising(reason)) {
            match paths_by_reason.iter_mut().find(|(known, _)| *known == reason) {
                Some((_, paths)) => paths.push(path),
                None => paths_by_reason.push((reason, vec![path])),
            }
        }
        response.user_notices.extend(paths_by_reason.iter().map(|(reason, paths)| {
            format!("`gatepost undo` does not cover {} ({reason})", text::format_truncated_list(paths, 3))
        }));
        for record in &records {
            observed::process_record(repo, &worktree, record, &self.caller, response);
        }
        if stored_bytes >= LARGE_GROWTH_BYTES {
            response.evaluation.record_if_error(self.collect_if_due());
        }
        Ok(coverage)
    }

    fn collect_if_due(&self) -> Result<()> {
        let repo = (self.open_repo)()?;
        let policy = EffectivePolicy::load_valid_parts(repo, Actor::Agent).policy.checkpoints;
        if retention::is_collection_due(&repo.state(), &policy) {
            retention::collect_garbage(repo, &policy, Duration::from_millis(100))?;
        }
        Ok(())
    }
}
