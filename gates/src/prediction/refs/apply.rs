//! Applies one git call to the predicted refs.

use bstr::{BString, ByteSlice};
use gatepost_core::Result;
use gatepost_shell::{Action, Integration, ResetMode, Stash, Step, Switch, Word};

use super::PredictedRefs;
use super::names::{BRANCH_PREFIX, Refspec, to_branch_ref, to_tracking_ref};
use super::state::{PredictedCommit, PredictedHead, PredictedWorktree, SoftReset};
use crate::target::{GitCallContext, to_known_bytes};

impl PredictedRefs<'_> {
    fn set_branch(&mut self, branch: &[u8], commit: Option<PredictedCommit>) {
        self.set_ref(to_branch_ref(branch), commit);
    }

    fn set_ref(&mut self, name: BString, commit: Option<PredictedCommit>) {
        match commit {
            Some(commit) => self.current.insert(name, commit),
            None => self.current.remove(&name),
        };
    }

    fn has_branch(&self, branch: &[u8]) -> bool {
        self.current.contains_key(&to_branch_ref(branch))
    }

    fn move_head(&mut self, head: &mut PredictedHead, commit: PredictedCommit) {
        match head {
            PredictedHead::Branch(branch) => self.set_branch(branch, Some(commit)),
            PredictedHead::Detached(detached) => *detached = commit,
            PredictedHead::Unknown => {}
        }
    }

    /// Creates the branch that `switch` names, if any, and returns the new HEAD. Returns `None` if HEAD stays.
    fn apply_switch(&mut self, git_context: &GitCallContext, switch: &Switch) -> Result<Option<PredictedHead>> {
        let commit = self.resolve(git_context, switch.target.as_ref())?;
        Ok(match (&switch.new_branch, &switch.target) {
            (Some(Word::Unknown), _) => Some(PredictedHead::Unknown),
            (Some(Word::Known(branch)), _) if self.has_branch(branch) && !switch.resets_branch => None,
            (Some(Word::Known(branch)), _) => commit.map(|commit| {
                self.set_branch(branch, (!switch.orphan).then_some(commit));
                PredictedHead::Branch(branch.clone())
            }),
            _ if switch.detach => commit.map(PredictedHead::Detached),
            (None, None) => None,
            (None, Some(Word::Unknown)) => Some(PredictedHead::Unknown),
            (None, Some(Word::Known(name))) => match name.as_slice() {
                b"HEAD" | b"@" => None,
                b"@{-1}" => Some(
                    self.get_worktree(git_context)?
                        .previous_head
                        .map_or_else(|| read_previous_head(git_context), Ok)?,
                ),
                _ if self.has_branch(name) => Some(PredictedHead::Branch(name.clone())),
                _ if let Some(commit) = commit.filter(|commit| commit.base.is_some()) => {
                    Some(PredictedHead::Detached(commit))
                }
                // Git creates a branch from the remote-tracking ref of the same name.
                _ => {
                    let mut tracking_refs =
                        self.repo.list_remotes().into_iter().map(|remote| to_tracking_ref(&remote, name));
                    let upstream = tracking_refs.find(|tracking_ref| self.current.contains_key(tracking_ref));
                    let start = upstream.as_ref().and_then(|upstream| self.current.get(upstream)).cloned();
                    self.upstreams.extend(upstream.map(|upstream| (to_branch_ref(name), upstream)));
                    start.or(self.may_have_new_refs.then(PredictedCommit::default)).map(|start| {
                        self.set_branch(name, Some(start));
                        PredictedHead::Branch(name.clone())
                    })
                }
            },
        })
    }

    fn switch_worktree(
        &mut self,
        git_context: &GitCallContext,
        worktree: &mut PredictedWorktree,
        switch: &Switch,
    ) -> Result<()> {
        if let Some(head) = self.apply_switch(git_context, switch)? {
            worktree.checkouts.extend(self.get_commit(&head).and_then(|commit| commit.base));
            worktree.previous_head = Some(std::mem::replace(&mut worktree.head, head));
        }
        Ok(())
    }

    fn apply_push(&mut self, git_context: &GitCallContext, head: &PredictedHead, push: &Action) -> Result<()> {
        let Action::Push { remote, refspecs, delete, .. } = push else { return Ok(()) };
        let remote = match remote {
            Some(Word::Known(remote)) => self.repo.list_remotes().into_iter().find(|name| name == remote),
            Some(Word::Unknown) => None,
            None => self.repo.get_default_remote(),
        };
        let (Some(remote), Some(refspecs)) = (remote, to_known_bytes(refspecs)) else { return Ok(()) };
        let default_refspec = refspecs.is_empty().then_some(b"HEAD".as_slice());
        for refspec in refspecs.into_iter().chain(default_refspec).map(Refspec::parse) {
            let branch = match (refspec.destination.unwrap_or(refspec.source), head) {
                (b"HEAD", PredictedHead::Branch(branch)) => branch.as_slice(),
                (name, _) => name,
            };
            if *delete || refspec.source.is_empty() {
                self.set_ref(to_tracking_ref(&remote, branch), None);
            } else if let Some(commit) = self.resolve(git_context, Some(&Word::Known(refspec.source.into())))? {
                self.set_ref(to_tracking_ref(&remote, branch), Some(commit));
            }
        }
        Ok(())
    }

    /// Sets `FETCH_HEAD`, and returns its value.
    fn apply_fetch(
        &mut self,
        worktree: &mut PredictedWorktree,
        remote: Option<&Word>,
        refspecs: &[Word],
    ) -> PredictedCommit {
        let commit = match refspecs.first() {
            None => self.get_upstream(&worktree.head).unwrap_or_default(),
            Some(Word::Known(refspec)) => self.estimate_fetched(remote, Refspec::parse(refspec).source),
            Some(Word::Unknown) => PredictedCommit::default(),
        };
        self.may_have_new_refs = true;
        worktree.fetch_head.insert(commit).clone()
    }

    fn apply_integration(
        &mut self,
        git_context: &GitCallContext,
        worktree: &mut PredictedWorktree,
        action: &Action,
    ) -> Result<()> {
        let Action::Integrate { verb, revisions, .. } = action else { return Ok(()) };
        let mut incoming = Vec::new();
        match verb {
            Integration::Pull => {
                incoming.push(self.apply_fetch(worktree, revisions.first(), revisions.get(1..).unwrap_or_default()));
            }
            Integration::Merge => {
                for revision in revisions {
                    incoming.extend(self.resolve(git_context, Some(revision))?);
                }
            }
            Integration::Rebase => {
                incoming.extend(
                    revisions.first().map(|upstream| self.resolve(git_context, Some(upstream))).transpose()?.flatten(),
                );
                self.switch_worktree(
                    git_context,
                    worktree,
                    &Switch { target: revisions.get(1).cloned(), ..Switch::default() },
                )?;
            }
            Integration::CherryPick | Integration::Revert | Integration::Am => return Ok(()),
        }
        worktree.orig_head = self.get_commit(&worktree.head);
        let mut commit = worktree.orig_head.clone().unwrap_or_default();
        for other in incoming {
            commit.merged.extend(other.list_ancestors());
            commit.commit_calls.extend(other.commit_calls);
        }
        self.move_head(&mut worktree.head, commit);
        Ok(())
    }

    pub(super) fn apply_call(
        &mut self,
        call_index: usize,
        git_context: &GitCallContext,
        action: &Action,
    ) -> Result<()> {
        let mut worktree = self.get_worktree(git_context)?;
        match action {
            Action::Switch(switch) => self.switch_worktree(git_context, &mut worktree, switch)?,
            Action::AddWorktree { root: Some(root), checkout } => {
                let head = match (self.apply_switch(git_context, checkout)?, &checkout.new_branch) {
                    (Some(head), _) => head,
                    (None, Some(Word::Known(branch))) => PredictedHead::Branch(branch.clone()),
                    (None, _) => PredictedHead::Detached(self.get_commit(&worktree.head).unwrap_or_default()),
                };
                self.worktrees.insert(root.clone(), PredictedWorktree::new(head));
            }
            Action::Commit { amend, .. } => {
                let mut commit = self.get_commit(&worktree.head).unwrap_or_default();
                commit.commit_calls.extend((!amend).then_some(call_index));
                self.move_head(&mut worktree.head, commit);
                worktree.soft_resets.clear();
            }
            Action::Stash(Stash::Push { .. }) => worktree.soft_resets.clear(),
            Action::Reset { mode, target: target @ Some(_), paths } if paths.is_empty() => {
                let Some(to) = self.resolve(git_context, target.as_ref())? else { return Ok(()) };
                worktree.orig_head = self.get_commit(&worktree.head);
                match (mode, worktree.orig_head.clone()) {
                    (ResetMode::Soft | ResetMode::Mixed, Some(from)) => {
                        worktree.soft_resets.push(SoftReset { head: worktree.head.clone(), from, to: to.clone() });
                    }
                    _ => worktree.checkouts.extend(to.base),
                }
                self.move_head(&mut worktree.head, to);
            }
            Action::CreateBranch { name: Word::Known(branch), .. } if self.has_branch(branch) => {}
            Action::CreateBranch { name: Word::Known(branch), target }
            | Action::ResetBranch { name: Word::Known(branch), target }
            | Action::UpdateRef { branch: Some(Word::Known(branch)), target: target @ Some(_) } => {
                if let Some(commit) = self.resolve(git_context, target.as_ref())? {
                    self.set_branch(branch, Some(commit));
                }
            }
            Action::UpdateRef { branch: Some(Word::Known(branch)), target: None } => self.set_branch(branch, None),
            Action::DeleteBranches { names, remote, .. } => {
                for name in to_known_bytes(names).unwrap_or_default() {
                    self.set_ref([if *remote { b"refs/remotes/" } else { BRANCH_PREFIX }, name].concat().into(), None);
                }
            }
            Action::RenameBranch { from, to: Word::Known(to), copy, .. } => {
                let source = match from {
                    Some(Word::Known(from)) => PredictedHead::Branch(from.clone()),
                    Some(Word::Unknown) => PredictedHead::Unknown,
                    None => worktree.head.clone(),
                };
                let commit = self.get_commit(&source);
                if let (PredictedHead::Branch(from), false) = (&source, copy) {
                    self.set_branch(from, None);
                    if source == worktree.head {
                        worktree.head = PredictedHead::Branch(to.clone());
                    }
                }
                self.set_branch(to, commit);
            }
            Action::Fetch { remote, refspecs, .. } => {
                self.apply_fetch(&mut worktree, remote.as_ref(), refspecs);
                for (branch, mut commit, is_forced) in self.list_fetch_updates(action) {
                    // An unforced update is a fast-forward.
                    let old = self.current.get(&to_branch_ref(&branch)).filter(|_| !is_forced);
                    commit.merged.extend(old.into_iter().flat_map(PredictedCommit::list_ancestors));
                    self.set_branch(&branch, Some(commit));
                }
            }
            Action::Push { .. } => self.apply_push(git_context, &worktree.head, action)?,
            Action::Integrate { step: Step::Start, .. } => {
                self.apply_integration(git_context, &mut worktree, action)?
            }
            Action::Extension | Action::Unknown | Action::Bisect | Action::Stash(Stash::Branch { .. }) => {
                worktree.head = PredictedHead::Unknown;
                self.may_have_new_refs = true;
            }
            Action::Other => self.may_have_new_refs = true,
            _ => {}
        }
        self.worktrees.insert(git_context.head_key.clone(), worktree);
        Ok(())
    }
}

/// Reads what `@{-1}` names before the line runs.
fn read_previous_head(git_context: &GitCallContext) -> Result<PredictedHead> {
    let output = git_context.git().args(["rev-parse", "--symbolic-full-name", "@{-1}"]).output()?;
    let branch = output.stdout.trim().strip_prefix(BRANCH_PREFIX);
    Ok(branch.map_or(PredictedHead::Unknown, |branch| PredictedHead::Branch(branch.into())))
}
