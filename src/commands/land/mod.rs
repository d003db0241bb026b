//! `gatepost land`.

mod progress;
mod push;
mod report;

use gatepost_clients::sandbox;
use gatepost_core::paths::Bytes;
use gatepost_core::{Context, Error, Result, files, parallel, text};
use gatepost_evidence::Store;
use gatepost_evidence::run::find_cache_root;
use gatepost_gates::context::RepositoryContext;
use gatepost_gates::dispatch::landing::evaluate_landing;
use gatepost_landing::{ContentGates, Lander, Request, Status, require_committed_checks};
use gatepost_policy::Before;
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, WorktreeId};
use gatepost_verdict::{Actor, Exit};
use gatepost_worktrees::Worktrees;
use gatepost_worktrees::remove::RemovalReport;
use push::TrunkPush;
use report::{BranchReport, LandingReport};

use super::notify::Notifier;
use super::{CommandContext, find_worktree};

const BRANCH_PREFIX: &str = "refs/heads/";
const CONTENT_GATES: ContentGates = |repo, effective_policy, actor, old, new| {
    evaluate_landing(&RepositoryContext { repo, effective_policy, actor }, old, new)
};

#[derive(clap::Args)]
pub struct Land {
    /// Worktrees (by name, directory or branch) or branches, in order; the current branch by default
    #[arg(value_name = "WORKTREE")]
    names: Vec<String>,
    /// Combine each branch's commits into one
    #[arg(long)]
    squash: bool,
    /// Fetch first and push trunk afterwards, if `directPush` permits that
    #[arg(long)]
    push: bool,
    /// Remove each landed worktree and its branch, if it is clean and not in use
    #[arg(long)]
    remove: bool,
    /// Show what would land, without running checks or changing anything
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Land {
    pub fn run(self) -> Result<Exit> {
        let context = CommandContext::open()?;
        let (repo, requests) = (&context.repo, self.build_requests(&context)?);
        if context.actor == Actor::Person {
            require_committed_checks(repo)?;
        }
        if !self.dry_run {
            require_write_access(&context)?;
        }
        let mut report = LandingReport::default();
        let push = self.push.then(|| TrunkPush::new(&context)).transpose()?;
        if let Some(refusal) = push.as_ref().map(|push| push.prepare(self.dry_run)).transpose()?.flatten() {
            report.push = Some(refusal);
            return report.print(self.json);
        }
        let lander = Lander::new(repo, CONTENT_GATES);
        let outcomes = if self.dry_run {
            lander.plan(&requests)?
        } else {
            progress::show_progress_during(&repo.state(), || lander.land(&requests))?
        };
        report.branches =
            requests.into_iter().zip(outcomes).map(|(request, outcome)| BranchReport::new(request, outcome)).collect();
        if !self.dry_run {
            finish_branches(&context, &mut report);
            let has_landed = report.branches.iter().any(|branch| branch.outcome.status.is_on_trunk());
            report.push = push.filter(|_| has_landed).map(|push| push.run());
        }
        if self.remove && !self.dry_run {
            for branch in report.branches.iter_mut().filter(|branch| branch.outcome.status.is_on_trunk()) {
                let removal = remove_worktree(&context, branch).map_err(|error| report.unknown.push(error));
                branch.removal = removal.ok().flatten();
            }
        }
        report.print(self.json)
    }

    fn build_requests(
        &self,
        CommandContext { repo, actor, effective_policy }: &CommandContext,
    ) -> Result<Vec<Request>> {
        let (trunk, mut requests) = (effective_policy.resolve_trunk(repo)?, Vec::<Request>::new());
        let names = self.names.iter().map(Some).chain(self.names.is_empty().then_some(None));
        for name in names {
            let worktree = match name {
                Some(name) => resolve_worktree(repo, name)?,
                None => Some(repo.location().worktree_id()),
            };
            let branch = match &worktree {
                Some(worktree) => repo.read_head(worktree)?.branch.ok_or_else(|| {
                    Error::usage(format!("{worktree} is on no branch"))
                        .hint("finish its rebase, or create one with `git switch -c NAME`")
                })?,
                None => name.map(|name| name.strip_prefix(BRANCH_PREFIX).unwrap_or(name)).unwrap_or_default().into(),
            };
            let label = text::quote_name(&branch);
            if branch == trunk.name {
                return Err(Error::usage(format!("{label} is trunk")).hint("name the worktrees or branches to land"));
            }
            let tip = repo.find_branch_tip(&branch)?.ok_or_else(|| {
                Error::usage(format!("{label} names no worktree, and no branch with a commit"))
                    .hint("see `gatepost status`")
            })?;
            if requests.iter().all(|request| request.branch.0 != branch) {
                let (branch, tip) = (Bytes(branch), tip.to_string());
                requests.push(Request { branch, worktree, tip, squash: self.squash, actor: *actor });
            }
        }
        Ok(requests)
    }
}

/// Fails if a sandbox forbids running the checks, moving trunk or updating its checkout.
fn require_write_access(CommandContext { repo, effective_policy, .. }: &CommandContext) -> Result<()> {
    let mut directories = vec![repo.location().common_dir.clone()];
    let checkout = repo.find_worktree_by_branch(&effective_policy.resolve_trunk(repo)?.name)?;
    let checkout = checkout.filter(|worktree| worktree.root.exists());
    directories.extend(checkout.into_iter().flat_map(|worktree| [worktree.root.clone(), worktree.git_dir.clone()]));
    if effective_policy.policy.checks.values().any(|check| check.is_required_before(Before::Push)) {
        let written = Store::open(repo)?.list_written_directories();
        directories.extend(written.into_iter().filter(|directory| !directory.starts_with(&repo.location().common_dir)));
        directories.push(find_cache_root()?);
    }
    sandbox::require_writable(directories)
}

/// Fails if `name` is both a branch and a worktree that is on another branch.
fn resolve_worktree(repo: &Repo, name: &str) -> Result<Option<WorktreeId>> {
    if let Some(branch) = name.strip_prefix(BRANCH_PREFIX) {
        return Ok(repo.find_worktree_by_branch(branch.as_bytes())?.map(|worktree| worktree.id.clone()));
    }
    let Some(worktree) = find_worktree(repo, name)? else { return Ok(None) };
    // A path such as `../topic` is no valid branch name, which is not an error here.
    let is_branch = repo.find_branch_tip(name.as_bytes()).is_ok_and(|tip| tip.is_some());
    if let Some(other) = repo.read_head(&worktree.id)?.branch.filter(|branch| is_branch && branch != name.as_bytes()) {
        let (label, other) = (text::quote_name(name), text::quote_name(&other));
        let (ref_name, root) =
            (text::quote_shell_word(format!("{BRANCH_PREFIX}{name}")), text::quote_shell_path(&worktree.root));
        return Err(Error::usage(format!("{label} names both a branch and a worktree that is on {other}"))
            .hint(format!("use {ref_name} or {root}")));
    }
    Ok(Some(worktree.id.clone()))
}

/// Moves each landed branch to trunk, logs the others, and notifies the sessions of those that moved or did not land.
fn finish_branches(context: &CommandContext, report: &mut LandingReport) {
    let updates = parallel::map_expensive_items(&report.branches, &context.repo, |repo, branch| {
        let update = Lander::new(repo, CONTENT_GATES).update_landed_branch(&branch.request, &branch.outcome);
        let is_protected = |id: &&WorktreeId| files::is_write_protected(&id.get_git_dir(&repo.location().common_dir));
        match branch.request.worktree.as_ref().filter(|id| update.is_err() && is_protected(id)) {
            Some(id) => Ok(Some(format!(
                "the branch stays on its original commits, because a sandbox or a read-only mount protects {id}"
            ))),
            None => update,
        }
    });
    let notifier = Notifier::new(&context.repo, context.actor);
    for (branch, update) in report.branches.iter_mut().zip(updates) {
        let note = update.map_err(|error| report.unknown.push(error)).ok().flatten();
        let log_entry = branch.build_log_entry(context.repo.location());
        report.unknown.extend(log_entry.and_then(|entry| entry.append(&context.repo.state()).err()));
        let should_notify = note.is_some() || branch.outcome.status != Status::AlreadyLanded;
        branch.outcome.notes.extend(note);
        if let Some(worktree) = branch.request.worktree.as_ref().filter(|_| should_notify) {
            report.unknown.extend(notifier.notify_sessions(worktree, &branch.format_notification()));
        }
    }
}

/// Returns `None` if the branch has no linked worktree.
fn remove_worktree(context: &CommandContext, branch: &BranchReport) -> Result<Option<RemovalReport>> {
    let CommandContext { repo, effective_policy, actor } = context;
    let id = branch.request.worktree.as_ref().filter(|id| !id.is_primary());
    let Some(worktree) = id.map(|id| repo.find_worktree(id)).transpose()?.flatten() else { return Ok(None) };
    // This process must not count as a user of the worktree, or depend on it afterwards.
    let common_dir = repo.location().common_dir.clone();
    std::env::set_current_dir(&common_dir).context(|| "cannot leave the worktree")?;
    let root = repo.find_primary().map(|primary| primary.root);
    let repo = Repo::open(Location { git_dir: common_dir.clone(), common_dir, root })?;
    Worktrees::new(&repo, effective_policy, *actor).remove_landed(&worktree.root).map(Some)
}
