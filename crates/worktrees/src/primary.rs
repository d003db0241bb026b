//! Switches the primary back to trunk.

use std::time::Duration;

use gatepost_checkpoints::snapshot::SnapshotRequest;
use gatepost_core::{Error, Result, paths, text};
use gatepost_policy::Primary;
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::{ExcludedHistory, Head, Status};

use crate::blocker::{Blocker, BlockerReason, Refusal, format_path_list};
use crate::inspection::find_operation_blocker;
use crate::inspection::usage::WorktreeUsage;
use crate::{OPERATION_TIMEOUT, Worktrees};

/// Short, because a hook has a deadline and the next session can retry.
const HOOK_LOCK_TIMEOUT: Duration = Duration::from_millis(200);

impl Worktrees<'_> {
    pub(crate) fn require_primary(&self) -> Result<Worktree> {
        self.repo.find_primary().ok_or_else(|| Error::repository("this clone has no primary checkout"))
    }

    /// Returns a description of the switch, or `None` if the primary was already on trunk.
    pub fn restore_primary(&self) -> std::result::Result<Option<String>, Refusal> {
        self.switch_to_trunk(OPERATION_TIMEOUT)
    }

    /// Returns the message for a starting session, if the primary is read-only by policy and was not on trunk.
    pub fn restore_primary_at_start(&self) -> Option<String> {
        if self.effective_policy.policy.primary != Primary::ReadOnly || self.repo.find_primary().is_none() {
            return None;
        }
        self.switch_to_trunk(HOOK_LOCK_TIMEOUT).unwrap_or_else(|Refusal(blockers)| {
            let reasons: Vec<_> = blockers.iter().map(Blocker::to_string).collect();
            Some(format!("the primary checkout is off trunk, and is left so ({})", reasons.join("; ")))
        })
    }

    fn switch_to_trunk(&self, timeout: Duration) -> std::result::Result<Option<String>, Refusal> {
        let (primary, trunk) = (self.require_primary()?, self.effective_policy.resolve_trunk(self.repo)?);
        if trunk.tips().is_empty() || self.repo.read_head(&primary.id)?.branch.as_ref() == Some(&trunk.name) {
            return Ok(None);
        }
        let _lock = self.acquire_lock(timeout)?;
        let (head, label) = (self.repo.read_head(&primary.id)?, text::quote_name(&trunk.name));
        let mut blockers = self.find_switch_blockers(&primary, &head)?;
        if let Some(other) = self.repo.find_worktree_by_branch(&trunk.name)?.filter(|other| !other.id.is_primary()) {
            blockers.push(Blocker::new(BlockerReason::Taken, format!("{} has {label} checked out", other.id)));
        }
        // Without a local trunk, git creates it from the remote one.
        let target = self.repo.find_branch_tip(&trunk.name)?.or(trunk.tips().first().copied());
        let overwrites =
            target.map(|target| self.repo.list_overwrites(&primary, target)).transpose()?.unwrap_or_default();
        if blockers.is_empty() && !overwrites.untracked.is_empty() {
            let detail = format!(
                "{label} would overwrite the ignored {}; move it first",
                format_path_list(&overwrites.untracked)
            );
            blockers.push(Blocker::new(BlockerReason::Dirty, detail));
        }
        Refusal::check_blockers(blockers)?;
        // `git status` is clean, so these are edits that a clean filter or an index flag hides.
        let hidden_edits = SnapshotRequest {
            paths: overwrites.modified,
            source: target,
            ..SnapshotRequest::new("worktree restore-primary", &primary)
        };
        let snapshot = (!hidden_edits.paths.is_empty()).then(|| self.create_snapshot(&hidden_edits)).transpose()?;
        let call =
            Git::in_worktree(&primary).with_pathspec_patterns().args(["switch", "--quiet", "--no-overwrite-ignore"]);
        call.arg(paths::from_bytes(&trunk.name)).run()?;
        let saved = snapshot.map_or_else(String::new, |snapshot| {
            let paths = format_path_list(&hidden_edits.paths);
            format!(
                "; edits to {paths} that git does not show were saved, and `gatepost undo {}` restores them",
                snapshot.id
            )
        });
        Ok(Some(format!("the primary checkout was on {head}, and is back on {label}{saved}")))
    }

    fn find_switch_blockers(&self, primary: &Worktree, head: &Head) -> Result<Vec<Blocker>> {
        let mut excluded: Vec<_> = self.list_linked()?.into_iter().map(|worktree| worktree.root).collect();
        excluded.push(self.repo.location().common_dir.clone());
        excluded.retain(|directory| directory.starts_with(&primary.root));
        let mut blockers = Vec::from_iter(find_operation_blocker(primary));
        let status = Status::list(Git::in_worktree(primary), &[], false)?;
        let changed =
            status.iter().map(|entry| &entry.path).filter(|path| !excluded.contains(&path.to_absolute(&primary.root)));
        if changed.clone().next().is_some() {
            let can_move = changed.clone().any(|path| !path.to_absolute(&primary.root).join(".git").exists());
            let blocker =
                Blocker::new(BlockerReason::Dirty, format!("uncommitted changes in {}", format_path_list(changed)));
            let mut names = (1..).map(|number| format!("rescued-{number}"));
            let name = names
                .find(|name| !matches!(self.repo.find_branch_tip(name.as_bytes()), Ok(Some(_))))
                .filter(|_| can_move);
            blockers.push(Blocker {
                suggested_command: name.map(|name| format!("gatepost worktree rescue {name}")),
                ..blocker
            });
        }
        if let Some(detached) = head.commit.filter(|_| head.branch.is_none())
            && !self.repo.list_commits(&[detached], ExcludedHistory::WithRefsExcept(&[], &[]))?.is_empty()
        {
            let blocker = Blocker::new(BlockerReason::Unlanded, "its HEAD has commits that are on no branch");
            let short = detached.to_hex_with_len(10);
            blockers.push(blocker.with_suggested_command(format!("git branch kept-{short} {short}")));
        }
        blockers.extend(WorktreeUsage::collect(self.repo).find_primary_blockers(primary, &excluded));
        Ok(blockers)
    }
}
