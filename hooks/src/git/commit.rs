//! The three commit hooks. The first one to see content that has not been scanned scans it.
//!
//! That is usually `pre-commit`. It is `commit-msg` for a clean merge or when another hook staged more, and
//! `prepare-commit-msg` for an agent's `--no-verify` or when the user's `pre-commit` runs after ours. The message is
//! scanned by `commit-msg`, or by `prepare-commit-msg` if `commit-msg` is being skipped.

use std::path::{Path, PathBuf};

use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_coord::authorship::Artifact;
use gatepost_coord::process::Process;
use gatepost_coord::session_list::SessionList;
use gatepost_core::{Result, env, files, record, text};
use gatepost_evidence::run::RunObserver;
use gatepost_gates::content::{MAX_FILE_BYTES, Report, ScanTarget, ScanTrigger, SuppressionSource, exceptions};
use gatepost_gates::context::RepositoryContext;
use gatepost_gates::dispatch;
use gatepost_gates::dispatch::content::{ContentScan, list_content_gates};
use gatepost_hook_config::git::{Hook, OTHERS_FOLLOW_ARGUMENT};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::{Repo, Status};
use gatepost_verdict::{Actor, Evaluation, Exit};
use serde::{Deserialize, Serialize};

use super::{GitHookCall, message};

/// The scan state of the commit in progress in one worktree.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "kebab-case")]
enum ScanProgress {
    /// This index passed the scan.
    Scanned { index: String, actor: Actor },
    /// The `pre-commit` of this git process left the scan to `prepare-commit-msg`.
    Deferred { git: Option<Process> },
}

impl ScanProgress {
    fn scanned(call: &GitHookCall) -> Option<Self> {
        Some(Self::Scanned { index: files::compute_change_id(&call.location.index_path()).ok()?, actor: call.actor })
    }

    fn deferred() -> Self {
        // Our parent is the shim.
        Self::Deferred { git: Process::ancestors().nth(1).map(|(git, _)| git) }
    }

    fn record_path(call: &GitHookCall) -> PathBuf {
        call.location.state().join("scanned").join(text::compute_short_hash(call.location.worktree_id().as_bytes()))
    }
}

pub(super) fn run_commit_hook(call: &GitHookCall) -> Exit {
    let record_path = ScanProgress::record_path(call);
    if call.hook == Hook::PreCommit && call.args == [OTHERS_FOLLOW_ARGUMENT] {
        // Without the record, `commit-msg` scans.
        let _ = record::store_record(&record_path, &ScanProgress::deferred());
        return Exit::Clean;
    }
    let progress = (call.hook != Hook::PreCommit).then(|| record::load_record(&record_path).ok()?).flatten();
    let is_deferred =
        matches!(progress, Some(ScanProgress::Deferred { .. })) && progress == Some(ScanProgress::deferred());
    if call.hook == Hook::PrepareCommitMsg && !is_deferred && (call.actor == Actor::Person || is_rebase_pick(call)) {
        return Exit::Clean;
    }
    // Taken before the scan, so that a change during it is seen by the next hook.
    let scanned_state = ScanProgress::scanned(call);
    let is_already_scanned = scanned_state.is_some() && progress == scanned_state;
    let scans_message =
        call.hook == Hook::CommitMsg || (call.hook == Hook::PrepareCommitMsg && !is_already_scanned && !is_deferred);
    if is_already_scanned && !scans_message {
        return Exit::Clean;
    }
    let report = call.run_gates(|| {
        scan_commit(call, is_already_scanned, call.args.first().filter(|_| scans_message).map(Path::new))
    });
    let exit = call.report_and_log(&report);
    // An agent's commit with findings passes only through a person's override.
    if exit == Exit::Clean
        && (call.actor == Actor::Person || report.evaluation.refusals().next().is_some())
        && let Err(error) =
            exceptions::record_accepted(&call.location.state(), report.fingerprints_accepted_by_commit())
    {
        console::print_stderr(format_args!("gatepost: the push guard will raise this again: {error}"));
    }
    let was_evaluated = report.evaluation.unknown.is_empty() || call.hook.fails_closed();
    // If the record cannot be written, the only cost is a second scan.
    let _ = match scanned_state {
        _ if call.hook == Hook::CommitMsg || exit != Exit::Clean => files::remove_file(&record_path),
        Some(scanned_state) if !is_already_scanned && was_evaluated => {
            record::store_record(&record_path, &scanned_state)
        }
        _ => Ok(()),
    };
    exit
}

/// `git commit` sets `GIT_AUTHOR_DATE` for its hooks. A rebase either does not run it or sets `GIT_REFLOG_ACTION`.
fn is_rebase_pick(call: &GitHookCall) -> bool {
    call.location.worktree().is_some_and(|worktree| worktree.is_rebasing())
        && (env::get_var("GIT_AUTHOR_DATE").is_none() || env::get_var("GIT_REFLOG_ACTION").is_some())
}

fn scan_commit(call: &GitHookCall, is_already_scanned: bool, message_file: Option<&Path>) -> Result<Report> {
    let repo = Repo::open(call.location.clone())?;
    let effective_policy = EffectivePolicy::load_valid_parts(&repo, call.actor);
    let scan =
        ContentScan::new(Some(&repo), &effective_policy, call.actor, ScanTrigger::Commit, &list_content_gates())?;
    let context = RepositoryContext { repo: &repo, effective_policy: &effective_policy, actor: call.actor };
    let mut report = Report::default();
    if !is_already_scanned {
        effective_policy.note.iter().for_each(|note| console::print_stderr(format_args!("gatepost: {note}")));
        let parents = repo.list_commit_sources(|| effective_policy.resolve_trunk(&repo))?;
        report = scan
            .run(Some(&repo), ScanTarget::Staged { parents: &parents })
            .unwrap_or_else(|error| Evaluation::from(error).into());
        report.evaluation.extend(call.report_policy_errors(&repo, &effective_policy));
        report.evaluation.extend(dispatch::commit::evaluate_staged(&context, &parents, &[]));
        if call.actor == Actor::Agent {
            let evaluated = crate::agent::resolve_current_session(&call.location)
                .and_then(|session| dispatch::commit::evaluate_agent_commit(&context, &session, &parents));
            report.evaluation.extend(evaluated.unwrap_or_else(Into::into));
        }
        report.evaluation.extend(dispatch::commit::verify_index(&context, RunObserver::CONSOLE));
    }
    if let Some(file) = message_file {
        let message = message::strip_message(&repo, &files::read_prefix(file, MAX_FILE_BYTES)?);
        report.merge(
            scan.scan_message("commit message", &message).unwrap_or_else(|error| Evaluation::from(error).into()),
        );
        report.evaluation.extend(dispatch::commit::evaluate_message(&context, &message));
        if call.actor == Actor::Agent {
            record_authorship(call, &message);
        }
    }
    if report.suppressed.iter().any(|suppressed| matches!(suppressed.source, SuppressionSource::Listed(_))) {
        let statuses = Status::list(repo.git(), &[exceptions::FILE_NAME.as_bytes()], false)?;
        if statuses.iter().any(|entry| entry.is_untracked() || entry.is_unstaged()) {
            console::print_stderr(format_args!(
                "gatepost: {} is not staged, so other clones and CI will not have its exceptions",
                exceptions::FILE_NAME
            ));
        }
    }
    Ok(report)
}

/// Records the current session as the author of the commit. If that fails, rewriting the commit later asks.
fn record_authorship(call: &GitHookCall, message: &[u8]) {
    let (session_list, date) =
        (SessionList::load_recorded(&call.location.state()), env::get_string("GIT_AUTHOR_DATE").unwrap_or_default());
    if let (Some(session_entry), Some(seconds)) =
        (actor::find_current_session(&session_list, &call.location), date.trim_start_matches('@').split(' ').next())
    {
        let _ = Artifact::from_commit(seconds.as_bytes(), message)
            .record_author(&call.location.state(), &session_entry.session);
    }
}
