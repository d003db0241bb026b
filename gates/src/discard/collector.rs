//! Classifies what a command would destroy by owner, and produces the findings and the predicted loss.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use crate::output::PredictedLoss;
use gatepost_checkpoints::snapshot::Tip;
use gatepost_clients::Client;
use gatepost_coord::operation::OperationRecord;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, text};
use gatepost_repo::ObjectId;
use gatepost_repo::Status;
use gatepost_repo::location::Worktree;
use gatepost_verdict::{Gate, Severity};

use super::Rule;
use super::owner_loss::{OwnerLoss, describe_tip};
use crate::context::GateContext;
use crate::output::{GateOutput, PendingFinding};
use crate::ownership::{ChangeOwner, find_change_owner};

const MAX_LISTED_ITEMS: usize = 8;

/// It adds its findings to `output` when it is dropped, so that an error keeps those for what was collected until then.
pub(super) struct DiscardCollector<'a> {
    pub context: &'a GateContext<'a>,
    pub output: &'a mut GateOutput,
    loss: PredictedLoss,
    /// The parts of `loss` that need a finding.
    owner_losses: Vec<OwnerLoss>,
    /// Files that are saved without prompting, such as those that the command line commits or stashes first.
    pub saved_without_prompt: BTreeSet<RepoPath>,
    operation: OnceCell<Option<OperationRecord>>,
}

impl<'a> DiscardCollector<'a> {
    pub fn new(
        context: &'a GateContext<'a>,
        output: &'a mut GateOutput,
        cause: &'static str,
        worktree: &Worktree,
    ) -> Self {
        Self {
            context,
            output,
            loss: PredictedLoss::new(cause, worktree),
            owner_losses: Vec::new(),
            saved_without_prompt: BTreeSet::new(),
            operation: OnceCell::new(),
        }
    }

    pub fn worktree(&self) -> &Worktree {
        &self.loss.worktree
    }

    pub fn set_source(&mut self, source: Option<ObjectId>) {
        self.loss.source = source;
    }

    /// Adds each of `entries` for which `is_lost` returns `true`.
    pub fn add_entries(&mut self, entries: Vec<Status>, is_lost: impl Fn(&Status) -> bool) -> Result<()> {
        entries.into_iter().filter(is_lost).try_for_each(|entry| {
            if entry.is_ignored() {
                self.add_ignored(entry.path)
            } else {
                self.add_file(entry.path.clone(), Some(&entry))
            }
        })
    }

    /// Adds a file with uncommitted changes. `entry` is its status, or `None` if the index is not affected.
    pub fn add_file(&mut self, path: RepoPath, entry: Option<&Status>) -> Result<()> {
        let (context, worktree) = (self.context, &self.loss.worktree);
        if !context.policy().covers_path(Gate::Discard, &path) {
            return Ok(());
        }
        // After the deadline nothing more is read: the owner is unknown, and the person is asked.
        let is_in_time = std::time::Instant::now() < context.deadline;
        let owner = if is_in_time {
            find_change_owner(context, worktree, &path, &mut self.output.errors)
        } else {
            ChangeOwner::Unknown
        };
        let needs_no_prompt = || -> Result<bool> {
            Ok(self.saved_without_prompt.contains(&path)
                || self.is_own_operation_output(&path)?
                || (is_in_time
                    && !entry.map_or(Ok(false), |entry| self.has_index_only_change(entry))?
                    && self.is_recoverable_from_git(&path, entry)?))
        };
        if !matches!(owner, ChangeOwner::Unknown) || !needs_no_prompt()? {
            self.get_owner_loss(&owner).paths.insert(path.clone());
        }
        self.loss.paths.insert(path);
        Ok(())
    }

    /// Whether git wrote the current content of `path` for an operation that the caller started.
    fn is_own_operation_output(&self, path: &RepoPath) -> Result<bool> {
        let (context, worktree) = (self.context, &self.loss.worktree);
        // An unreadable record attributes nothing to the caller.
        let record = self.operation.get_or_init(|| OperationRecord::load(&context.repo.state(), worktree).ok()?);
        let own_record = record.as_ref().filter(|record| record.session == context.session.key());
        own_record.map_or(Ok(false), |record| record.is_unedited_output(worktree, path))
    }

    /// Whether the index has content or a mode that the file on disk lacks.
    fn has_index_only_change(&self, entry: &Status) -> Result<bool> {
        let repo = self.context.repo;
        if !entry.is_staged() || entry.is_unstaged() || repo.tracks_file_mode() {
            return Ok(entry.is_staged() && entry.is_unstaged());
        }
        // A staged file that has the lines of HEAD has a new mode, which only the index stores.
        let head = repo.read_head(&self.worktree().id)?.commit;
        head.map_or(Ok(false), |head| repo.matches_commit(self.worktree(), head, &entry.path))
    }

    /// Whether the file is merely deleted, or equals its version on trunk or in the command's source commit.
    fn is_recoverable_from_git(&self, path: &RepoPath, entry: Option<&Status>) -> Result<bool> {
        let repo = self.context.repo;
        let is_deleted = match entry {
            Some(entry) if entry.is_deleted() || entry.is_untracked() => entry.is_deleted(),
            _ => files::get_metadata(&path.to_absolute(&self.loss.worktree.root))?.is_none(),
        };
        if is_deleted {
            return Ok(true);
        }
        for commit in self.context.effective_policy.resolve_trunk(repo)?.tips().into_iter().chain(self.loss.source) {
            if repo.has_path(Some(commit), path)? && repo.matches_commit(self.worktree(), commit, path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds an ignored file or directory. Those are never held, but a session owns
    /// what its calls created, and what appeared in its home worktree.
    pub fn add_ignored(&mut self, path: RepoPath) -> Result<()> {
        let (context, worktree) = (self.context, &self.loss.worktree);
        let location = path.to_absolute(&worktree.root);
        let is_hook_settings =
            |client: Client| client.project_file(worktree) == location && client.has_only_gatepost_entries(&location);
        if context.policy().is_rebuildable(&worktree.root, &path)
            || !context.policy().covers_path(Gate::Discard, &path)
            || Client::list_all().any(is_hook_settings)
        {
            return Ok(());
        }
        let is_home = !worktree.id.is_primary() && context.session.home_worktree.as_ref() == Some(&worktree.id);
        let created_at = files::get_metadata(&location)?
            .and_then(|metadata| metadata.created().or_else(|_| metadata.modified()).ok());
        let is_own = (is_home
            && created_at.is_some_and(|created_at| context.session.had_entered_by(created_at.into())))
            || context.session.key().has_created(&context.repo.state(), &worktree.id, &path);
        if !is_own && !self.saved_without_prompt.contains(&path) {
            self.get_owner_loss(&ChangeOwner::Unknown).paths.insert(path.clone());
        }
        self.loss.paths.insert(path);
        Ok(())
    }

    /// Adds commits that would become unreachable. `commit_count` is their number, if it is known.
    pub fn add_tip(&mut self, tip: Tip, commit_count: Option<usize>, owner: &ChangeOwner) {
        self.get_owner_loss(owner).tips.push(describe_tip(&tip, commit_count));
        self.loss.tips.push(tip);
    }

    fn get_owner_loss(&mut self, owner: &ChangeOwner) -> &mut OwnerLoss {
        match self.owner_losses.iter().position(|loss| loss.belongs_to(owner)) {
            Some(index) => &mut self.owner_losses[index],
            None => self.owner_losses.push_mut(OwnerLoss::new(owner.clone())),
        }
    }

    pub fn finish(self) {
        if self.loss.has_known_work() {
            self.output.losses.push(self.loss.clone());
        }
    }

    fn report_owner_loss(&mut self, owner_loss: &OwnerLoss) {
        let PredictedLoss { cause, worktree, .. } = &self.loss;
        let describe_amount = || owner_loss.describe_amount(self.context, worktree);
        if matches!(owner_loss.owner, ChangeOwner::Unknown) {
            let message = format!(
                "the user or an ended session would lose {}. `gatepost undo` can restore that",
                describe_amount()
            );
            return self
                .output
                .add_finding(Severity::Ask, PendingFinding::for_command(Rule::OthersWork.id(), cause, message));
        }
        let first_path = owner_loss.paths.first();
        let build_finding = |name| {
            let message = format!("{name} would lose {}", describe_amount());
            match first_path {
                Some(path) => PendingFinding::for_path(Rule::PeerWork.id(), path, message).with_suggested_command(
                    format!("git -C {} status --short", text::quote_shell_path(&worktree.root)),
                ),
                None => PendingFinding::for_command(Rule::PeerWork.id(), cause, message),
            }
        };
        let advice = if first_path.is_some() { "name your own files instead" } else { "leave it, or ask the person" };
        self.output.block_for_owner(&owner_loss.owner, &worktree.id, build_finding, advice);
    }
}

impl Drop for DiscardCollector<'_> {
    fn drop(&mut self) {
        std::mem::take(&mut self.owner_losses).iter().for_each(|owner_loss| self.report_owner_loss(owner_loss));
    }
}

/// Lists the first `MAX_LISTED_ITEMS` tips and paths that would be lost.
pub fn describe_loss(loss: &PredictedLoss) -> String {
    let items = loss
        .tips
        .iter()
        .map(|tip| describe_tip(tip, None))
        .chain(loss.paths.iter().map(|path| text::quote_name(path.as_bytes())));
    let listed = items.take(MAX_LISTED_ITEMS).collect::<Vec<_>>().join(", ");
    match (loss.tips.len() + loss.paths.len()).saturating_sub(MAX_LISTED_ITEMS) {
        0 => listed,
        unlisted_count => format!("{listed} and {unlisted_count} more"),
    }
}
