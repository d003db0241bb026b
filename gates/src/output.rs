//! What a gate returns from an entry point.

use std::collections::BTreeSet;

use gatepost_checkpoints::snapshot::Tip;
use gatepost_coord::consent::PendingApproval;
use gatepost_coord::process::Liveness;
use gatepost_coord::session::Activity;
use gatepost_coord::session_list::SessionEntry;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result};
use gatepost_repo::ObjectId;
use gatepost_repo::location::{Worktree, WorktreeId};
use gatepost_verdict::{Evaluation, Finding, FindingLocation, RuleId, Severity};

use crate::ownership::ChangeOwner;

/// What one gate found. The dispatcher applies the policy's mode to it, and performs any side effect.
#[derive(Default)]
pub(crate) struct GateOutput {
    /// `false` if the gate does not implement the entry point.
    pub has_run: bool,
    pub findings: Vec<Finding>,
    /// Notes that a session is shown once, each with the subject of the marker that records this.
    pub one_time_notes: Vec<(Vec<u8>, Finding)>,
    /// Errors after which the gate continued.
    pub errors: Vec<Error>,
    /// The error that stopped the gate.
    pub failure: Option<Error>,
    /// What the user's approval would grant.
    pub pending_approval: PendingApproval,
    /// What the call would destroy.
    pub losses: Vec<PredictedLoss>,
}

impl GateOutput {
    /// Returns what `check` adds to an empty output. If `check` fails, the output keeps what it added until then.
    pub fn collect(check: impl FnOnce(&mut Self) -> Result<()>) -> Self {
        let mut output = Self { has_run: true, ..Self::default() };
        output.failure = check(&mut output).err();
        output
    }

    pub fn add_finding(&mut self, severity: Severity, finding: PendingFinding) {
        self.findings.push(finding.into_finding(severity));
    }

    /// Blocks the call because of `peer`. If the peer is idle or its liveness is unknown, asks the user instead;
    /// approval transfers the peer's holds in `worktree` to the caller.
    pub fn block_for_peer(
        &mut self,
        peer: &SessionEntry,
        worktree: &WorktreeId,
        finding: PendingFinding,
        advice: &str,
    ) {
        let (severity, advice) = match (peer.liveness(), peer.get_activity()) {
            (Liveness::Unknown, _) => (
                Severity::Ask,
                "it is on another machine or in a container, and may be gone; approval hands its files over to this session",
            ),
            (_, Activity::Idle) => (Severity::Ask, "it is idle; approval hands its files over to this session"),
            _ => (Severity::Deny, advice),
        };
        self.pending_approval.holders.insert((peer.key.clone(), worktree.clone()));
        self.add_finding(severity, PendingFinding { message: format!("{}; {advice}", finding.message), ..finding });
    }

    /// Blocks the call if `owner` is a peer or a sibling subagent. `finding` receives the owner's display name.
    pub fn block_for_owner(
        &mut self,
        owner: &ChangeOwner,
        worktree: &WorktreeId,
        finding: impl FnOnce(String) -> PendingFinding,
        advice: &str,
    ) {
        match owner {
            ChangeOwner::Peer(peer) => self.block_for_peer(peer, worktree, finding(peer.session.to_string()), advice),
            ChangeOwner::Sibling(id) => {
                let finding = finding(format!(
                    "subagent {}, which is still running,",
                    gatepost_core::text::escape_and_truncate(id, 20)
                ));
                self.add_finding(
                    Severity::Deny,
                    PendingFinding { message: format!("{}; {advice}", finding.message), ..finding },
                );
            }
            ChangeOwner::Caller | ChangeOwner::Unknown => {}
        }
    }
}

impl From<Evaluation> for GateOutput {
    fn from(Evaluation { findings, unknown }: Evaluation) -> Self {
        Self { has_run: true, findings, errors: unknown, ..Self::default() }
    }
}

/// What a call is predicted to destroy in one worktree.
#[derive(Debug, Clone)]
pub struct PredictedLoss {
    /// The kind of command, such as "git clean".
    pub cause: &'static str,
    pub worktree: Worktree,
    /// The files and directories that have uncommitted work.
    pub paths: BTreeSet<RepoPath>,
    /// Everything that is removed or overwritten by name, whether or not it has work that git knows of.
    pub named_paths: BTreeSet<RepoPath>,
    /// The commits that become unreachable.
    pub tips: Vec<Tip>,
    /// The commit whose files the command checks out over `paths`, if not HEAD.
    pub source: Option<ObjectId>,
}

impl PredictedLoss {
    pub(crate) fn new(cause: &'static str, worktree: &Worktree) -> Self {
        let (paths, named_paths, tips, source) = Default::default();
        Self { cause, worktree: worktree.clone(), paths, named_paths, tips, source }
    }

    pub fn has_known_work(&self) -> bool {
        !self.paths.is_empty() || !self.tips.is_empty()
    }
}

/// A finding that has no severity yet.
pub(crate) struct PendingFinding {
    pub rule: RuleId,
    pub location: FindingLocation,
    pub message: String,
    pub suggested_command: Option<String>,
}

impl PendingFinding {
    /// Creates a finding about a file.
    pub fn for_path(rule: RuleId, path: &RepoPath, message: impl Into<String>) -> Self {
        Self {
            rule,
            location: FindingLocation::from_path(path.clone()),
            message: message.into(),
            suggested_command: None,
        }
    }

    /// Creates a finding about a kind of command, such as "git switch".
    pub fn for_command(rule: RuleId, command: &str, message: impl Into<String>) -> Self {
        Self::for_path(rule, &RepoPath::new(command), message)
    }

    pub fn into_finding(self, severity: Severity) -> Finding {
        let Self { rule, location, message, suggested_command } = self;
        Finding { rule, severity, location, message, suggested_command, fingerprint: None }
    }

    #[must_use]
    pub fn with_suggested_command(self, command: impl Into<String>) -> Self {
        Self { suggested_command: Some(command.into()), ..self }
    }
}
