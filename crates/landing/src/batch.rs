//! A stack of branches on top of trunk, which is checked as a whole.

use std::fs::File;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, text};
use gatepost_evidence::{Content, Store};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::location::Worktree;
use gatepost_repo::{ObjectId, Repo, Trunk};
use gatepost_verdict::{Evaluation, Verdict};

use crate::branch_update::{Blocker, BlockerCause, BranchUpdate, UpdateResult};
use crate::checks::{CheckRun, open_worktree};
use crate::outcome::{MAX_LISTED_ITEMS, format_files};
use crate::policy_files::{has_policy_change, list_required_checks, load_landing_policy, load_policy_at};
use crate::queue::QueueEntry;
use crate::rebase::{Rebase, Rebased};
use crate::{CheckFailure, ContentGates, Method, Outcome, Request, Status};

pub(crate) struct Candidate {
    pub entry: QueueEntry,
    /// Trunk with this branch and all earlier candidates.
    commit: ObjectId,
    method: Method,
    notes: Vec<String>,
}

pub(crate) struct Batch {
    /// Opened at no worktree, so that no result depends on which caller processes the queue.
    pub repo: Repo,
    /// The policy on trunk.
    effective_policy: EffectivePolicy,
    trunk: Trunk,
    old_tip: ObjectId,
    /// `old_tip`, or the remote trunk's tip if that is a descendant.
    base: ObjectId,
    content_gates: ContentGates,
    pub candidates: Vec<Candidate>,
}

impl Batch {
    pub fn new(repo: &Repo, content_gates: ContentGates) -> Result<Self> {
        let repo = open_worktree(repo, None)?;
        let effective_policy = load_landing_policy(&repo)?;
        let trunk = effective_policy.resolve_trunk(&repo)?;
        let old_tip = trunk.local.ok_or_else(|| {
            Error::repository(format!("there is no local branch {}", text::quote_name(&trunk.name)))
                .hint("create it, or set the policy key `trunk`")
        })?;
        let base = match trunk.remote {
            Some(remote) if repo.find_merge_base(old_tip, remote)? == Some(old_tip) => remote,
            _ => old_tip,
        };
        Ok(Self { repo, effective_policy, trunk, old_tip, base, content_gates, candidates: Vec::new() })
    }

    fn top(&self) -> ObjectId {
        self.candidates.last().map_or(self.base, |candidate| candidate.commit)
    }

    fn trunk_label(&self) -> String {
        text::quote_name(&self.trunk.name)
    }

    fn find_worktree(&self, request: &Request) -> Result<Option<&Worktree>> {
        let worktree = request.worktree.as_ref().map(|id| self.repo.find_worktree(id)).transpose()?.flatten();
        Ok(worktree.filter(|worktree| worktree.root.join(".git").exists()))
    }

    /// Adds `entry` to the stack. Returns its outcome instead if it cannot go on top.
    pub fn push(&mut self, entry: QueueEntry, may_sign: bool) -> Option<Outcome> {
        self.try_push(entry, may_sign).unwrap_or_else(|error| Some(error.into()))
    }

    fn try_push(&mut self, entry: QueueEntry, may_sign: bool) -> Result<Option<Outcome>> {
        let (request, onto, trunk) = (&entry.request, self.top(), self.trunk_label());
        let repo = open_worktree(&self.repo, self.find_worktree(request)?)?;
        let signs_commits = repo.is_config_enabled("commit.gpgSign");
        let rebase =
            Rebase { repo: &repo, request, onto, published: self.trunk.remote, should_sign: may_sign && signs_commits };
        let (commit, method, has_lost_signature) = match rebase.run()? {
            Rebased::AlreadyLanded => {
                let outcome = Outcome::new(Status::AlreadyLanded, format!("{trunk} has all of its changes"));
                return Ok(Some(Outcome { commit: Some(onto.to_string()), ..outcome }));
            }
            _ if !request.is_current(&self.repo)? => {
                let message = "it was amended, reset or deleted while it waited; land it again";
                return Ok(Some(Outcome::new(Status::Rewritten, message)));
            }
            Rebased::Conflict { files, method } => return self.describe_conflict(request, files, method).map(Some),
            Rebased::Commit { commit, method, has_lost_signature } => (commit, method, has_lost_signature),
        };
        // An invalid policy on trunk would stop every later landing, including its repair.
        if has_policy_change(&self.repo, onto, commit)?
            && let Err(error) = load_policy_at(&self.repo, commit)?
        {
            return Ok(Some(Outcome::new(Status::Findings, format!("it makes the policy invalid: {error}"))));
        }
        let evaluation = (self.content_gates)(&self.repo, &self.effective_policy, request.actor, onto, commit);
        if evaluation.verdict() > Verdict::Note {
            return Ok(Some(describe_findings(&evaluation)));
        }
        let mut notes: Vec<_> = evaluation.findings.iter().map(ToString::to_string).collect();
        if has_lost_signature && !signs_commits {
            notes.push(
                "its commits were signed, but their copies are not, because commit.gpgSign is not set".to_owned(),
            );
        }
        self.candidates.push(Candidate { entry, commit, method, notes });
        Ok(None)
    }

    fn describe_conflict(&self, request: &Request, files: Vec<RepoPath>, method: Method) -> Result<Outcome> {
        let earlier: Vec<_> = self.candidates.iter().map(|it| format!(" and {}", it.entry.request)).collect();
        let message =
            format!("it conflicts with {}{} in {}", self.trunk_label(), earlier.concat(), format_files(&files));
        let target =
            if self.base == self.old_tip { text::quote_shell_word(&self.trunk.name) } else { self.base.to_string() };
        let subcommand = if method == Method::Rebase { "rebase" } else { "merge" };
        let suggested_command = self
            .find_worktree(request)?
            .filter(|_| earlier.is_empty())
            .map(|worktree| format!("git -C {} {subcommand} {target}", text::quote_shell_path(&worktree.root)));
        Ok(Outcome { files, suggested_command, ..Outcome::new(Status::Conflict, message) })
    }

    /// Whether the stack changes the policy, which must then be loaded again for later branches.
    pub fn changes_policy(&self) -> Result<bool> {
        has_policy_change(&self.repo, self.base, self.top())
    }

    fn build_trunk_update(&self, new: ObjectId) -> BranchUpdate<'_> {
        BranchUpdate { repo: &self.repo, branch: &self.trunk.name, old: self.old_tip, new }
    }

    pub fn has_trunk_moved(&self) -> Result<bool> {
        Ok(self.repo.find_branch_tip(&self.trunk.name)? != Some(self.old_tip))
    }

    /// If a checkout of trunk cannot follow the stack, returns the id and the outcome of the first request at fault.
    pub fn find_blocked_request(&self) -> Result<Option<(u64, Outcome)>> {
        if self.build_trunk_update(self.top()).find_blocker()?.is_some() {
            for candidate in &self.candidates {
                if let Some(blocker) = self.build_trunk_update(candidate.commit).find_blocker()? {
                    return Ok(Some((candidate.entry.id, self.describe_blocker(&blocker))));
                }
            }
        }
        Ok(None)
    }

    pub fn describe_blocker(&self, blocker: &Blocker) -> Outcome {
        let files = if let BlockerCause::UncommittedFiles(files) = &blocker.cause { files.clone() } else { Vec::new() };
        let root = text::quote_shell_path(&blocker.worktree.root);
        let suggested_command = Some(format!("git -C {root} status --ignored"));
        let message = format!("{} cannot move, because {blocker}", self.trunk_label());
        Outcome { files, suggested_command, ..Outcome::new(Status::Blocked, message) }
    }

    /// Runs the checks on the first `count` candidates. Returns a note for each waiver that it used.
    fn check_prefix(&self, count: usize) -> Result<std::result::Result<Vec<String>, CheckFailure>> {
        let candidates = &self.candidates[..count];
        let Some(last) = candidates.last() else { return Ok(Ok(Vec::new())) };
        let content = Content::from_commit(&self.repo, last.commit)?;
        let (mut required, mut notes) = (Vec::new(), Vec::new());
        for definition in list_required_checks(&self.effective_policy) {
            let store = Store::open(&self.repo)?;
            match store.load_history(&store.build_subject(definition, &content)?)?.effective_waiver(definition.check) {
                Some(waiver) => notes.push(format!("the check {} was {waiver}", definition.name)),
                None => required.push(definition),
            }
        }
        let mut worktrees = Vec::new();
        for candidate in candidates.iter().rev() {
            worktrees.extend(self.find_worktree(&candidate.entry.request)?.cloned());
        }
        worktrees.extend(self.repo.find_primary());
        let run = CheckRun { repo: &self.repo, actor: last.entry.request.actor, worktrees, object_directory: None };
        Ok(run.find_failure(required, &content).map_or(Ok(notes), Err))
    }

    /// Checks the stack, and bisects it if it fails. Keeps the candidates of a prefix that passed, and returns the id
    /// and the outcome of the request that fails on top of them.
    pub fn retain_passing_prefix(&mut self) -> Result<Option<(u64, Outcome)>> {
        let (mut passing_count, mut waiver_notes) = (0, Vec::new());
        let (mut count, mut failed) = (self.candidates.len(), None);
        while count > passing_count {
            match self.check_prefix(count)? {
                Ok(notes) => (passing_count, waiver_notes) = (count, notes),
                Err(failure) => failed = Some((count, failure)),
            }
            count = failed.as_ref().map_or(count, |(failing_count, _)| passing_count.midpoint(*failing_count));
        }
        let failed = failed.map(|(failing_count, failure)| {
            let Candidate { entry, commit, .. } = &self.candidates[failing_count - 1];
            (entry.id, self.describe_check_failure(*commit, failure))
        });
        self.candidates.truncate(passing_count);
        self.candidates.iter_mut().for_each(|candidate| candidate.notes.extend(waiver_notes.clone()));
        Ok(failed)
    }

    fn describe_check_failure(&self, commit: ObjectId, failure: CheckFailure) -> Outcome {
        let CheckFailure { check, description, is_verdict, output } = failure;
        let status = if is_verdict { Status::CheckFailed } else { Status::Unknown };
        let message = format!("on top of {}, the check {check} {description}", self.trunk_label());
        let suggested_command = Some(format!("gatepost verify {check} --rev {}", commit.to_hex_with_len(12)));
        Outcome { check: Some(check), output, suggested_command, ..Outcome::new(status, message) }
    }

    pub fn move_trunk(&self, queue_lock: &File) -> Result<UpdateResult> {
        let branches: Vec<_> = self.candidates.iter().map(|candidate| &candidate.entry.request).collect();
        let message = format!("gatepost land: {}", text::format_truncated_list(&branches, MAX_LISTED_ITEMS));
        self.build_trunk_update(self.top()).apply(&message, Some(queue_lock))
    }

    /// `status` is `Landed` or `WouldLand`.
    pub fn describe_success(&self, candidate: &Candidate, status: Status) -> Outcome {
        let Candidate { method, notes, .. } = candidate;
        let names: Vec<_> =
            list_required_checks(&self.effective_policy).map(|definition| definition.name.to_string()).collect();
        let checks = match status {
            _ if names.is_empty() => "no check on trunk has \"before\": \"push\"".to_owned(),
            Status::Landed => format!("checked by {}", names.join(", ")),
            _ => format!("not yet checked by {}", names.join(", ")),
        };
        let commit = (status == Status::Landed).then(|| self.top());
        let location = commit.map(|commit| format!(", now at {}", commit.to_hex_with_len(10))).unwrap_or_default();
        let message = format!("{method} onto {}{location}; {checks}", self.trunk_label());
        let commit = commit.map(|commit| commit.to_string());
        Outcome { commit, method: Some(*method), notes: notes.clone(), ..Outcome::new(status, message) }
    }
}

fn describe_findings(evaluation: &Evaluation) -> Outcome {
    let refusals: Vec<_> = evaluation.refusals().map(|it| format!("{} at {}", it.rule, it.location)).collect();
    let mut files: Vec<_> = evaluation.refusals().map(|finding| finding.location.path.clone()).collect();
    files.sort();
    files.dedup();
    let outcome = if refusals.is_empty() {
        Outcome::new(Status::Unknown, "the content gates could not check it")
    } else {
        let refusals = text::format_truncated_list(&refusals, MAX_LISTED_ITEMS);
        Outcome::new(Status::Findings, format!("the content gates refuse it: {refusals}"))
    };
    let rules = evaluation.refusals().map(|finding| finding.rule.to_string()).collect();
    Outcome { files, rules, output: evaluation.to_string(), ..outcome }
}
