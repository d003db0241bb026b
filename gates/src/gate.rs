//! The trait that every gate implements, and the arguments of its entry points.

use std::collections::BTreeSet;
use std::path::Path;

use gatepost_coord::consent::PendingApproval;
use gatepost_coord::holds::FileHolders;
use gatepost_coord::session_list::SessionEntry;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_evidence::run::RunObserver;
use gatepost_evidence::{CheckDefinition, Content};
use gatepost_repo::location::{Location, Worktree};
use gatepost_repo::state::StateDirectory;
use gatepost_repo::{Delta, ObjectId};
use gatepost_scan::leak::Leak;
use gatepost_shell::read::FileRead;
use gatepost_shell::{Effects, GitCall, Publication};

use crate::content::{Document, MatchSink};
use crate::context::{GateContext, PushContext, RefUpdate, RepositoryContext};
use crate::output::GateOutput;
use crate::prediction::{PlannedGitCall, PlannedWrite};
use crate::rule_test::{Policies, RuleTest};
use crate::target::{FileChange, GitCallContext};

/// The entry points of a gate, in the order in which the dispatchers call them. A gate overrides those that it needs.
///
/// A gate that the policy has switched off is not called, and a gate need not lower its findings to notes.
pub(crate) trait GateChecks {
    // An agent's tool call or event.

    /// Whether [`Self::check_file_read`] could report `read`. It is called for every read, whatever the gate's mode,
    /// before the repository is opened and the policy loaded, and must be fast when it returns `false`.
    fn may_report_read(&self, _state: &StateDirectory, _read: &FileRead) -> bool {
        false
    }

    /// A file or directory whose content the call would print.
    fn check_file_read(&self, _context: &GateContext, _read: &FileRead) -> GateOutput {
        GateOutput::default()
    }

    /// The calls that a shell command makes, before its effects are checked.
    fn check_command_line(&self, _context: &GateContext, _analysis: &Effects) -> GateOutput {
        GateOutput::default()
    }

    /// A write or removal, before [`Self::check_file_change`]. For files that need protection in any worktree.
    fn check_file_access(&self, _context: &GateContext, _change: &FileChange) -> GateOutput {
        GateOutput::default()
    }

    /// A write or removal. If this denies it, [`Self::check_loss`] is skipped.
    fn check_file_change(&self, _context: &GateContext, _change: &FileChange) -> GateOutput {
        GateOutput::default()
    }

    /// The options of a git call. `git_context` is `None` if its directory is unknown or in another repository.
    fn check_git_invocation(
        &self,
        _context: &GateContext,
        _call: &GitCall,
        _git_context: Option<&GitCallContext>,
    ) -> GateOutput {
        GateOutput::default()
    }

    /// A git call in this clone, once for its own worktree and once for any other whose HEAD or index it changes.
    fn check_worktree_change(&self, _context: &GateContext, _call: &PlannedGitCall) -> GateOutput {
        GateOutput::default()
    }

    /// A git call in this clone.
    fn check_git_call(&self, _context: &GateContext, _call: &PlannedGitCall) -> GateOutput {
        GateOutput::default()
    }

    /// An effect or event that is neither a file change nor a git call.
    fn check_event(&self, _context: &GateContext, _event: AgentEvent) -> GateOutput {
        GateOutput::default()
    }

    /// What an operation would destroy.
    fn check_loss(&self, _context: &GateContext, _loss: PotentialLoss) -> GateOutput {
        GateOutput::default()
    }

    /// A write, once per worktree with the file's `holders` there, while the file's hold record is locked.
    fn check_holders(&self, _context: &GateContext, _write: &HeldWrite, _holders: &FileHolders) -> GateOutput {
        GateOutput::default()
    }

    /// A worktree's `content` when an agent ends its turn, for one check of the policy. It must start no command.
    fn check_stop(&self, _context: &RepositoryContext, _check: CheckDefinition, _content: &Content) -> GateOutput {
        GateOutput::default()
    }

    // A commit, a push or `gatepost check`.

    /// Returns the function that checks the text of a file. Files are read only for the gates that return one.
    fn content_check(&self) -> Option<ContentCheck> {
        None
    }

    /// The staged changes. `parents` are the commits whose content does not count as new.
    fn check_commit(&self, _context: &RepositoryContext, _parents: &[ObjectId]) -> GateOutput {
        GateOutput::default()
    }

    /// The staged changes, if an agent commits them.
    fn check_agent_commit(&self, _context: &GateContext, _commit: &AgentCommit) -> GateOutput {
        GateOutput::default()
    }

    /// A commit message, without the lines that git strips.
    fn check_commit_message(&self, _context: &RepositoryContext, _message: &[u8]) -> GateOutput {
        GateOutput::default()
    }

    /// What the commit `to` adds to `from`, for `gatepost check --range`.
    fn check_commit_range(&self, _context: &RepositoryContext, _from: ObjectId, _to: ObjectId) -> GateOutput {
        GateOutput::default()
    }

    /// The refs that a push updates.
    fn check_ref_updates(&self, _push: &PushContext) -> GateOutput {
        GateOutput::default()
    }

    /// The commits that a push sends.
    fn check_pushed_commits(&self, _push: &PushContext) -> GateOutput {
        GateOutput::default()
    }

    /// Runs after the other checks of a commit or push, because it may start long commands, which `observer` reports.
    fn verify_content(
        &self,
        _context: &RepositoryContext,
        _target: VerificationTarget,
        _observer: RunObserver,
    ) -> GateOutput {
        GateOutput::default()
    }

    /// Builds a planted violation and a negative control for each rule of the gate.
    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest>;
}

/// Reports each match in the document to the sink.
pub(crate) type ContentCheck = fn(&Document, &mut MatchSink) -> Result<()>;

#[derive(Debug, Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum AgentEvent<'a> {
    PullRequestMerge,
    /// A command signals running processes.
    Signal(&'a gatepost_shell::SignalCall),
    Publication(&'a Publication),
    /// The output of a finished call had these credentials.
    CredentialsInOutput(&'a [Leak]),
    /// The agent runs `gatepost` with these arguments.
    GatepostCommand(&'a [String]),
    /// A subagent starts in the session's worktree.
    Dispatch,
    /// The client removes this linked worktree.
    WorktreeRemoval(&'a Worktree),
    /// A session starts in `directory`, which is in the repository at `location`.
    SessionStart {
        location: &'a Location,
        directory: &'a Path,
    },
    /// A call has changed a file that `holder` held, without a prediction of that.
    HeldFileChanged {
        worktree: &'a Worktree,
        path: &'a RepoPath,
        holder: &'a SessionEntry,
    },
    /// The client is about to load this settings file.
    SettingsChange(&'a Path),
}

/// An operation that may destroy work.
#[derive(Clone, Copy)]
pub(crate) enum PotentialLoss<'a> {
    File(&'a FileChange<'a>),
    /// All files of one worktree that a call removes by name.
    RemovedFiles(&'a Worktree, &'a BTreeSet<RepoPath>),
    Git(&'a PlannedGitCall<'a>),
    /// What a git call does if an argument that is known only at run time turns out to be a path.
    AmbiguousPaths(&'a PlannedGitCall<'a>),
    /// The client removes this linked worktree, its changes and its branch.
    Worktree(&'a Worktree),
}

/// A write to a file whose hold record is locked.
pub(crate) struct HeldWrite<'a> {
    pub worktree: &'a Worktree,
    pub path: &'a RepoPath,
    pub planned: &'a PlannedWrite<'a>,
    /// The file and its holders in `worktree`.
    pub local_holders: &'a FileHolders,
}

pub(crate) struct AgentCommit<'a> {
    pub worktree: &'a Worktree,
    pub staged: &'a Delta,
    /// What the user has approved for the tool call that commits.
    pub approvals: &'a [PendingApproval],
}

#[derive(Clone, Copy)]
pub(crate) enum VerificationTarget<'a> {
    Index,
    Push(&'a [RefUpdate]),
}
