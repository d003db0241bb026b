//! Inspects a linked worktree and lists everything that blocks its removal.

mod approval;
pub(crate) mod contents;
pub(crate) mod usage;

use std::time::Duration;

use contents::{ScanDepth, WorktreeContents};
use gatepost_console::progress::Progress;
use gatepost_coord::visibility;
use gatepost_core::paths::{self, Bytes};
use gatepost_core::{Error, Result, parallel, text};
use gatepost_repo::location::{Location, Worktree};
use gatepost_repo::{Head, Trunk};
use serde::Serialize;
use usage::WorktreeUsage;

use crate::Worktrees;
use crate::blocker::{Blocker, BlockerReason, format_path_list};
use crate::create::SlotAssignment;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// The user did not name the worktree, so it must be merged and unmodified for `idle`.
    Prune {
        idle: Duration,
    },
    Remove {
        discard: bool,
    },
    /// Keeps the files. `idle` applies only to a worktree with no new commit, which its creator may be about to use.
    Reuse {
        idle: Duration,
    },
}

#[derive(Debug, Serialize)]
pub struct Assessment {
    pub name: Bytes,
    pub path: Bytes,
    pub branch: Option<Bytes>,
    pub slot: Option<u32>,
    /// Empty if the worktree may be removed.
    #[serde(rename = "obstacles")]
    pub blockers: Vec<Blocker>,
    #[serde(skip)]
    pub(crate) worktree: Worktree,
    /// `None` after a read error.
    #[serde(skip)]
    pub(crate) details: Option<WorktreeDetails>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct WorktreeDetails {
    pub head: Head,
    pub is_merged: bool,
    /// The branch is the trunk or a protected one.
    pub is_protected: bool,
    pub contents: WorktreeContents,
}

impl Assessment {
    pub(crate) fn new(worktree: &Worktree) -> Self {
        let directory = worktree.root.file_name().unwrap_or_default();
        Self {
            name: Bytes(directory.as_encoded_bytes().into()),
            path: Bytes(paths::to_forward_slash_bytes(&worktree.root).into()),
            branch: None,
            slot: None,
            blockers: Vec::new(),
            worktree: worktree.clone(),
            details: None,
        }
    }

    fn add_blocker(&mut self, reason: BlockerReason, detail: impl Into<String>) {
        self.blockers.push(Blocker::new(reason, detail));
    }
}

impl Worktrees<'_> {
    /// Inspects every linked worktree with `ScanDepth::Quick`.
    pub fn inspect_all(&self, intent: Intent) -> Result<Vec<Assessment>> {
        let (worktrees, trunk) = (self.list_linked()?, self.effective_policy.resolve_trunk(self.repo)?);
        let (progress, effective_policy, actor) =
            (Progress::new(worktrees.len(), "worktrees read"), self.effective_policy, self.actor);
        let mut assessments = parallel::map_expensive_items(&worktrees, self.repo, |repo, worktree| {
            let assessment = Worktrees { repo, effective_policy, actor }.assess_worktree(
                worktree,
                &worktrees,
                &trunk,
                intent,
                ScanDepth::Quick,
            );
            progress.tick();
            assessment
        });
        let usage = WorktreeUsage::collect(self.repo);
        assessments.iter_mut().for_each(|assessment| self.add_usage_blockers(assessment, &usage, intent));
        Ok(assessments)
    }

    /// Inspects `worktree` without cached data. Reads sessions and processes last, because they change fastest.
    pub(crate) fn inspect_thoroughly(&self, worktree: &Worktree, intent: Intent) -> Result<Assessment> {
        let trunk = self.repo.find_trunk_by_name(&self.effective_policy.resolve_trunk(self.repo)?.name)?;
        let mut assessment = self.assess_worktree(worktree, &self.list_linked()?, &trunk, intent, ScanDepth::Thorough);
        self.add_usage_blockers(&mut assessment, &WorktreeUsage::collect(self.repo), intent);
        Ok(assessment)
    }

    fn add_usage_blockers(&self, assessment: &mut Assessment, usage: &WorktreeUsage, intent: Intent) {
        let (worktree, details) = (&assessment.worktree, assessment.details.as_ref());
        let mut blockers = usage.find_linked_blockers(worktree);
        if !matches!(intent, Intent::Remove { .. }) {
            blockers.extend(usage::check_process_visibility(worktree));
        }
        if let (Some(details), Intent::Remove { discard: true }) = (details, intent) {
            blockers.extend(usage.find_holder_blockers(worktree, &details.contents.changed));
        }
        blockers.append(&mut assessment.blockers);
        if let Some(details) = details.filter(|_| blockers.is_empty() && !matches!(intent, Intent::Reuse { .. })) {
            blockers.extend(
                self.find_approval_blocker(worktree, details, usage).unwrap_or_else(|error| Some(error.into())),
            );
        }
        assessment.blockers = blockers;
    }

    fn assess_worktree(
        &self,
        worktree: &Worktree,
        worktrees: &[Worktree],
        trunk: &Trunk,
        intent: Intent,
        depth: ScanDepth,
    ) -> Assessment {
        let mut assessment = Assessment::new(worktree);
        let inner = worktrees.iter().map(|other| other.root.clone()).chain([self.repo.location().common_dir.clone()]);
        for inner in inner.filter(|inner| *inner != worktree.root && inner.starts_with(&worktree.root)) {
            assessment.add_blocker(BlockerReason::Nested, format!("it holds {}", text::format_path(&inner)));
        }
        if let Err(error) = self.fill_assessment(&mut assessment, trunk, intent, depth) {
            assessment.blockers.push(error.into());
        }
        assessment
    }

    fn fill_assessment(
        &self,
        assessment: &mut Assessment,
        trunk: &Trunk,
        intent: Intent,
        depth: ScanDepth,
    ) -> Result<()> {
        let (worktree, policy) = (assessment.worktree.clone(), &self.effective_policy.policy);
        let (head, assignment) = (self.repo.read_head(&worktree.id)?, SlotAssignment::load_for_worktree(&worktree)?);
        assessment.branch = head.branch.clone().map(Bytes);
        if let Some(assignment) = &assignment {
            (assessment.name, assessment.slot) = (Bytes(assignment.name.as_str().into()), Some(assignment.slot));
        }
        if visibility::is_hidden(&worktree) {
            let detail = "its directory is not mounted here; it was last used in another container or on the host";
            assessment.add_blocker(BlockerReason::Missing, detail);
            return Ok(());
        }
        if !worktree.root.join(".git").exists() {
            assessment.add_blocker(
                BlockerReason::Missing,
                "its directory or .git file is missing, so it stays registered; \
                 run `git worktree repair` where it is now, or `git worktree remove` if it was deleted",
            );
            return Ok(());
        }
        check_identity(&worktree)?;
        let tip = head.commit.ok_or_else(|| Error::repository("it has no commit yet"))?;
        let details = WorktreeDetails {
            is_merged: self.repo.is_merged(tip, &[], &trunk.tips())?,
            is_protected: head.branch.as_ref().is_some_and(|branch| {
                *branch == trunk.name || policy.protects_ref(&trunk.name, &[b"refs/heads/", branch.as_slice()].concat())
            }),
            contents: WorktreeContents::read(self.repo, policy, &worktree, depth)?,
            head,
        };
        let idle = match intent {
            Intent::Reuse { .. } if assignment.is_some_and(|assignment| assignment.base != tip) => None,
            Intent::Prune { idle } | Intent::Reuse { idle } => Some(idle),
            Intent::Remove { .. } => None,
        };
        assessment.blockers.extend(find_content_blockers(&worktree, &details, intent, idle));
        assessment.details = Some(details);
        Ok(())
    }
}

/// Git would operate on whichever repository the directory resolves to, and would delete through a symlink.
fn check_identity(worktree: &Worktree) -> Result<()> {
    if worktree.root.is_symlink() {
        return Err(Error::repository(format!(
            "worktree directory {} is a symbolic link",
            text::format_path(&worktree.root)
        ))
        .hint("run `git worktree repair` where the link leads"));
    }
    match Location::find_containing(&worktree.root)? {
        Some(location) if location.git_dir == worktree.git_dir => Ok(()),
        _ => Err(Error::repository("its directory now belongs to another repository or worktree")),
    }
}

fn find_content_blockers(
    worktree: &Worktree,
    details: &WorktreeDetails,
    intent: Intent,
    idle: Option<Duration>,
) -> Vec<Blocker> {
    let (contents, mut blockers) = (&details.contents, Vec::from_iter(find_operation_blocker(worktree)));
    if !contents.repositories.is_empty() {
        let detail = format!(
            "it holds a repository or submodule, which no snapshot keeps: {}",
            format_path_list(&contents.repositories)
        );
        blockers.push(Blocker::new(BlockerReason::Nested, detail));
    }
    if !contents.changed.is_empty() && intent != (Intent::Remove { discard: true }) {
        let blocker = Blocker::new(
            BlockerReason::Dirty,
            format!("uncommitted changes in {}", format_path_list(&contents.changed)),
        );
        blockers.push(
            blocker.with_suggested_command(format!(
                "git -C {} status --short -uall",
                text::quote_shell_path(&worktree.root)
            )),
        );
    }
    if idle.is_some_and(|idle| contents.last_change.elapsed() < idle) {
        blockers.push(Blocker::new(
            BlockerReason::Recent,
            format!("it was last changed {}", contents.last_change.format_age()),
        ));
    }
    if !matches!(intent, Intent::Remove { .. }) {
        if details.is_protected {
            blockers.push(Blocker::new(BlockerReason::Protected, format!("{} is trunk or protected", details.head)));
        } else if !details.is_merged {
            blockers
                .push(Blocker::new(BlockerReason::Unlanded, format!("{} has commits that trunk lacks", details.head)));
        }
    }
    blockers
}

pub(crate) fn find_operation_blocker(worktree: &Worktree) -> Option<Blocker> {
    let has_marker = |marker| worktree.git_dir.join(marker).exists();
    let suggested_command = format!("git -C {} status", text::quote_shell_path(&worktree.root));
    (worktree.has_operation_in_progress()
        || ["BISECT_LOG", "CHERRY_PICK_HEAD", "REVERT_HEAD"].into_iter().any(has_marker))
    .then(|| {
        Blocker::new(BlockerReason::MidOperation, "a merge, rebase, pick or bisect is under way")
            .with_suggested_command(suggested_command)
    })
}
