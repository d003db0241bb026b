//! Client-independent handling of an agent's tool call: evaluation, prompting and approval.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use gatepost_checkpoints::pins::pin_commits;
use gatepost_clients::actor;
use gatepost_clients::{Client, Dialect};
use gatepost_coord::consent::{self, PendingApproval, RefusalId};
use gatepost_coord::holds::Holds;
use gatepost_coord::process::{self, Process};
use gatepost_coord::session::{Activity, Session};
use gatepost_coord::session_list::SessionList;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, env, files};
use gatepost_gates::context::GateContext;
use gatepost_gates::dispatch::agent::{GateOutcome, ToolOperation, evaluate_operation};
use gatepost_gates::{PredictedLoss, discard};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::git::Git;
use gatepost_repo::location::Location;
use gatepost_repo::{Repo, parse_id};
use gatepost_shell::{AnalysisContext, Effects, ProcessSource};
use gatepost_verdict::{Actor, Evaluation, Finding, Severity, Verdict};

use crate::checkpoints::CallCheckpoints;
use crate::log::AgentLog;

/// The hook's time budget is split between analyzing a command, the checkpoint, and the gates.
const ANALYSIS_TIMEOUT: Duration = Duration::from_secs(1);
pub const EVALUATION_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Debug, Default)]
pub struct HookResponse {
    pub evaluation: Evaluation,
    /// Set for a refusal. A person can override it once with this id.
    pub refusal_id: Option<RefusalId>,
    /// Informational lines for the model, separate from the verdict.
    pub notifications: Vec<String>,
    /// Lines for the person.
    pub user_notices: Vec<String>,
    /// An error or a timeout kept the `discard` gate from evaluating some effect of the call.
    pub is_incomplete: bool,
    /// A person has allowed the call once, knowing that `gatepost undo` cannot revert it.
    pub is_loss_accepted: bool,
}

impl HookResponse {
    /// The response for a call whose evaluation `error` has prevented.
    pub(crate) fn from_failure(error: Error) -> Self {
        Self { is_incomplete: true, ..Evaluation::from(error).into() }
    }

    /// Adds lines for both the model and the person.
    pub(crate) fn add_notices(&mut self, lines: Vec<String>) {
        self.notifications.extend(lines.iter().cloned());
        self.user_notices.extend(lines);
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.evaluation.extend(other.evaluation);
        self.refusal_id = self.refusal_id.take().or(other.refusal_id);
        self.notifications.extend(other.notifications);
        self.user_notices.extend(other.user_notices);
        self.is_incomplete |= other.is_incomplete;
        self.is_loss_accepted |= other.is_loss_accepted;
    }
}

impl From<Evaluation> for HookResponse {
    fn from(evaluation: Evaluation) -> Self {
        Self { evaluation, ..Self::default() }
    }
}

/// Predicts the effects of running `command` in `cwd`.
pub fn analyze_command(dialect: Dialect, command: &str, cwd: &Path) -> Effects {
    analyze_command_until(dialect, command, cwd, Instant::now() + ANALYSIS_TIMEOUT)
}

pub(crate) fn analyze_command_until(dialect: Dialect, command: &str, cwd: &Path, deadline: Instant) -> Effects {
    let resolve_alias = |directory: &Path, name: &str| {
        let directory = directory.ancestors().find(|directory| directory.is_dir())?;
        read_git_alias(directory, name)
    };
    let read_variable = |name: &str| env::get_var(name).filter(|_| !Client::is_hook_only_variable(name));
    let processes = ProcessSource {
        list_processes: process::table::list_processes,
        list_sockets: process::table::list_sockets,
        list_paths_in_use: process::list_paths_in_use,
    };
    let analyze = match dialect {
        Dialect::Bash => gatepost_shell::analyze_bash_command,
        Dialect::PowerShell => gatepost_shell::analyze_powershell_command,
    };
    analyze(
        command,
        &AnalysisContext { cwd, get_variable: &read_variable, get_alias: &resolve_alias, processes, deadline },
    )
}

/// Returns the last value of `alias.NAME` or `alias.NAME.command`, which is the one that git runs.
fn read_git_alias(directory: &Path, name: &str) -> Option<Vec<u8>> {
    let output = Git::in_directory(directory).args(["config", "-z", "--get-regexp", r"^alias\."]).run().ok()?;
    output.rsplit_str("\0").find_map(|entry| {
        let (key, value) = entry.strip_prefix(b"alias.")?.split_once_str("\n")?;
        // A subsection is case-sensitive, and a variable name is not.
        let is_match =
            key.eq_ignore_ascii_case(name.as_bytes()) || key.strip_suffix(b".command") == Some(name.as_bytes());
        is_match.then(|| value.to_vec())
    })
}

/// Returns the session that this process runs under, or else a new session with this home worktree and no holds.
pub fn resolve_current_session(location: &Location) -> Result<Session> {
    if let Some(session_entry) = actor::find_current_session(&SessionList::load(location), location) {
        return Ok(session_entry.session.clone());
    }
    Ok(Session {
        client: String::new(),
        id: String::new(),
        subagent: None,
        process: Process::from_pid(std::process::id()).ok_or_else(|| Error::new("cannot find this process"))?,
        home_worktree: Some(location.worktree_id()),
        entered_at: Timestamp::now(),
        activity: Activity::Working,
        transfers_received: BTreeMap::new(),
        uses_user_hooks: false,
    })
}

/// One tool call in one clone.
pub(crate) struct ToolCall<'a> {
    pub repo: &'a Repo,
    pub session: &'a Session,
    pub subagent: Option<&'a str>,
    pub client: Client,
    /// The client's id for the call.
    pub id: String,
}

impl ToolCall<'_> {
    /// Evaluates the call. `refusal_id` is equal for a call that is tried again.
    pub fn handle_pre_tool_use(
        &self,
        operation: ToolOperation,
        checkpoints: &CallCheckpoints,
        refusal_id: impl FnOnce() -> RefusalId,
    ) -> HookResponse {
        let (repo, state, key) = (self.repo, self.repo.state(), self.session.key());
        let effective_policy = EffectivePolicy::load_valid_parts(repo, Actor::Agent);
        let mut context = GateContext::new(repo, &effective_policy, self.session, Instant::now() + EVALUATION_TIMEOUT);
        context.subagent = self.subagent;
        context.set_scanned_worktrees(checkpoints.list_scanned_worktrees());
        let GateOutcome { mut evaluation, pending_approval, losses, is_incomplete } =
            evaluate_operation(&context, operation);
        evaluation.unknown.extend(effective_policy.list_errors());

        let may_be_blocked = evaluation.verdict() >= Verdict::Ask || !losses.is_empty();
        let refusal = may_be_blocked.then(refusal_id);
        let is_loss_accepted = refusal.as_ref().is_some_and(|id| id.to_unsaved().consume_override(&state));
        let has_override = refusal.as_ref().is_some_and(|id| id.consume_override(&state)) || is_loss_accepted;
        let can_ask = self.client.profile().can_ask;
        // Commits are also pinned before a prompt, since no hook runs between the approval and the command.
        let failed_saves = if has_override || evaluation.verdict() < if can_ask { Verdict::Deny } else { Verdict::Ask }
        {
            self.find_unsaved_losses(&context, &losses, checkpoints)
        } else {
            Vec::new()
        };
        // The refusal that the person overrode did not say that the checkpoint has no copy.
        let is_override_void =
            has_override && !is_loss_accepted && failed_saves.iter().any(|finding| finding.severity > Severity::Note);
        let is_overridden = has_override && !is_override_void;
        if !failed_saves.is_empty() {
            // The message of `others-work` promises that `gatepost undo` works.
            evaluation.findings.retain(|finding| !is_override_void && finding.rule != discard::Rule::OthersWork.id());
            evaluation.findings.extend(failed_saves);
        }
        for finding in evaluation.findings.iter_mut().filter(|finding| !can_ask && finding.severity == Severity::Ask) {
            finding.severity = Severity::Deny;
        }
        let verdict = evaluation.verdict();
        // An approval grants a read nothing, and another call that runs concurrently may have one pending.
        let is_read = matches!(operation, ToolOperation::Read(_));
        if !is_read && (verdict == Verdict::Ask || (is_overridden && verdict == Verdict::Deny)) {
            let pending_approval = PendingApproval { call: self.id.clone(), ..pending_approval };
            evaluation.record_if_error(pending_approval.save(
                &state,
                &key,
                self.subagent,
                matches!(operation, ToolOperation::Shell(_)),
            ));
        } else if verdict == Verdict::Deny && !pending_approval.writes.is_empty() {
            // Files may be reserved for a write that will not come.
            evaluation
                .record_if_error(Holds::new(repo).finalize_reservations(&key, |subagent| subagent == self.subagent));
        }
        let is_unsaved = evaluation.refusals().any(|finding| finding.rule == discard::Rule::Unsaved.id());
        let refusal =
            refusal.filter(|_| verdict >= Verdict::Ask).map(|id| if is_unsaved { id.to_unsaved() } else { id });
        AgentLog { location: repo.location(), client: self.client }.append_evaluation(
            &evaluation,
            refusal.as_ref(),
            is_overridden,
        );
        if is_overridden {
            evaluation.findings.clear();
            evaluation.unknown.retain(|_| is_incomplete && !is_loss_accepted);
        }
        let refusal = refusal.filter(|_| evaluation.verdict() == Verdict::Deny);
        HookResponse { evaluation, refusal_id: refusal, is_incomplete, is_loss_accepted, ..HookResponse::default() }
    }

    /// Returns a finding for each of `losses` that the checkpoint before the call has no copy of.
    fn find_unsaved_losses(
        &self,
        context: &GateContext,
        losses: &[PredictedLoss],
        checkpoints: &CallCheckpoints,
    ) -> Vec<Finding> {
        let check_loss = |loss: &PredictedLoss| {
            let coverage = checkpoints.get_coverage(&loss.worktree);
            // A command may delete the reflog and prune in the same call that makes the commits unreachable.
            match pin_commits(self.repo, loss.tips.iter().filter_map(|tip| parse_id(tip.commit.as_bytes()).ok())) {
                Ok(()) => discard::check_coverage(context, loss, &coverage),
                Err(error) => discard::check_coverage(context, loss, &Err(error)),
            }
        };
        losses.iter().filter_map(check_loss).collect()
    }

    /// Applies `pending_approval` once the call has run, which shows that the user approved it.
    pub fn apply_approval(&self, pending_approval: &PendingApproval) -> Result<()> {
        let (holds, state, key) = (Holds::new(self.repo), self.repo.state(), self.session.key());
        pending_approval
            .holders
            .iter()
            .try_for_each(|(holder, worktree)| holds.transfer_holds(holder, &key, worktree))?;
        for (id, path) in &pending_approval.writes {
            self.repo.find_worktree(id)?.map_or(Ok(()), |worktree| holds.record_write(&key, worktree, path))?;
        }
        for (id, path) in &pending_approval.protected {
            if let Some(location) = self
                .repo
                .find_worktree(id)?
                .map(|worktree| path.to_absolute(&worktree.root))
                .filter(|location| !location.is_dir())
            {
                consent::approve_content(&state, path, files::read_file(&location)?.as_deref())?;
            }
        }
        Ok(())
    }
}
