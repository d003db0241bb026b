//! Compares the state before and after a session's shell command, and attributes the difference to that session:
//! stash entries, commits that git generates, and unfinished operations.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gatepost_coord::authorship::Artifact;
use gatepost_coord::holds::Holds;
use gatepost_coord::operation::{FileVersion, OperationRecord};
use gatepost_coord::session::Session;
use gatepost_core::{Result, files, record, text};
use gatepost_repo::git::Git;
use gatepost_repo::location::{Location, Worktree, WorktreeId};
use gatepost_repo::state::StateDirectory;
use gatepost_repo::{Repo, Status, parse_id};
use gatepost_shell::{Action, Effect, Effects, GitCall, Stash};
use serde::{Deserialize, Serialize};

/// The state before one command.
#[derive(Default, Serialize, Deserialize)]
struct Baseline {
    /// The ids of the stash entries.
    stash_ids: BTreeSet<String>,
    worktrees: Vec<WorktreeBaseline>,
}

#[derive(Default, Serialize, Deserialize)]
struct WorktreeBaseline {
    id: WorktreeId,
    stash_push_count: usize,
    /// `Some` if the command starts or continues an operation in this worktree.
    operation: Option<OperationBaseline>,
}

#[derive(Serialize, Deserialize)]
struct OperationBaseline {
    id: Option<String>,
    head: Option<String>,
    changed_files: BTreeSet<FileVersion>,
}

/// One shell command of one session.
pub(crate) struct CommandObserver<'a> {
    pub location: &'a Location,
    pub session: &'a Session,
    /// The client's id for the tool call.
    pub call_id: String,
}

impl CommandObserver<'_> {
    /// Stores the baseline. For any other than such a git command it does no I/O and does not call `open_repo`.
    pub fn record_baseline<'r>(&self, effects: &Effects, open_repo: impl FnOnce() -> Result<&'r Repo>) -> Result<()> {
        let mut worktrees = self.list_observed_worktrees(effects)?;
        if worktrees.is_empty() {
            return Ok(());
        }
        let repo = open_repo()?;
        let stash_ids = repo.list_stashes()?.iter().map(|entry| entry.id.to_string()).collect();
        let mut baseline = Baseline { stash_ids, worktrees: Vec::new() };
        for worktree in repo.worktrees()? {
            let Some(actions) = worktrees.remove(&worktree.id) else { continue };
            let stash_push_count = actions.iter().filter(|action| matches!(action, Action::Stash(_))).count();
            let operation = (stash_push_count < actions.len()).then(|| read_operation_baseline(repo, worktree));
            baseline.worktrees.push(WorktreeBaseline {
                id: worktree.id.clone(),
                stash_push_count,
                operation: operation.transpose()?,
            });
        }
        record::store_record(&self.get_baseline_path(), &baseline)
    }

    /// Attributes what has changed since [`Self::record_baseline`], if that stored a baseline.
    pub fn attribute_changes<'r>(&self, open_repo: impl FnOnce() -> Result<&'r Repo>) -> Result<()> {
        let path = self.get_baseline_path();
        let Some(baseline) = record::load_ignoring_corruption::<Baseline>(&path)? else { return Ok(()) };
        files::remove_file(&path)?;
        let repo = open_repo()?;
        let mut new_entries = repo.list_stashes()?;
        new_entries.retain(|entry| !baseline.stash_ids.contains(&entry.id.to_string()));
        for WorktreeBaseline { id, stash_push_count, operation } in baseline.worktrees {
            let Some(worktree) = repo.find_worktree(&id)? else { continue };
            let pushed = new_entries.iter().rev().filter(|entry| repo.could_have_stashed(worktree, entry) == Ok(true));
            let autostashed = new_entries.iter().filter(|entry| operation.is_some() && entry.subject == "autostash");
            for entry in pushed.take(stash_push_count).chain(autostashed) {
                Artifact::Object(entry.id).record_author(&repo.state(), self.session)?;
            }
            if let Some(operation) = operation {
                self.attribute_commits(repo, worktree, &operation)?;
                self.attribute_operation(repo, worktree, &operation)?;
            }
        }
        Ok(())
    }

    /// The actions that can create stash entries or advance an operation, by worktree.
    fn list_observed_worktrees<'e>(&self, effects: &'e Effects) -> Result<BTreeMap<WorktreeId, Vec<&'e Action>>> {
        let mut worktrees = BTreeMap::<_, Vec<_>>::new();
        for effect in &effects.effects {
            let Effect::Git(GitCall { paths: Some(git_paths), action, .. }) = effect else { continue };
            if !matches!(action, Action::Integrate { .. } | Action::Commit { .. } | Action::Stash(Stash::Push { .. })) {
                continue;
            }
            let location = match &git_paths.git_dir {
                Some(git_dir) => Location::from_git_dir(git_dir.clone(), Some(git_paths.cwd.clone())).ok(),
                None => Location::find_containing(&git_paths.cwd)?,
            };
            let location = location.filter(|location| location.common_dir == self.location.common_dir);
            // The commit hook records the author of an ordinary commit.
            if let Some(worktree) = location.and_then(|location| location.worktree())
                && (!matches!(action, Action::Commit { .. }) || worktree.read_operation_id()?.is_some())
            {
                worktrees.entry(worktree.id).or_default().push(action);
            }
        }
        Ok(worktrees)
    }

    fn attribute_commits(&self, repo: &Repo, worktree: &Worktree, baseline: &OperationBaseline) -> Result<()> {
        let Some(head) = &baseline.head else { return Ok(()) };
        for entry in repo.list_head_updates_since(worktree, parse_id(head.as_bytes())?)? {
            let artifact = if entry.is_merge_or_revert() {
                Artifact::from_commit(
                    &repo.get_author_timestamp(entry.commit)?,
                    &repo.read_commit_message(entry.commit)?,
                )
            } else if entry.is_copied_commit() || (entry.is_manual_commit() && baseline.id.is_some()) {
                Artifact::Object(entry.commit)
            } else {
                continue;
            };
            artifact.record_author(&repo.state(), self.session)?;
        }
        Ok(())
    }

    fn attribute_operation(&self, repo: &Repo, worktree: &Worktree, baseline: &OperationBaseline) -> Result<()> {
        let (state, key, id) = (repo.state(), self.session.key(), worktree.read_operation_id()?);
        let (holds, mut outputs) = (Holds::new(repo), BTreeSet::new());
        let mut staged = Status::list(Git::in_worktree(worktree), &[], false)?;
        staged.retain(Status::is_staged);
        for entry in &staged {
            let version = FileVersion::read(worktree, &entry.path)?;
            if !baseline.changed_files.contains(&version) {
                if entry.is_conflicted() {
                    holds.hold_conflict(&key, worktree, &entry.path)?;
                }
                outputs.insert(version);
            }
        }
        if id.is_none() && staged.is_empty() {
            return OperationRecord::remove(&state, worktree);
        }
        if outputs.is_empty() && (id.is_none() || id == baseline.id) {
            return Ok(());
        }
        let earlier = OperationRecord::load(&state, worktree)?.filter(|record| record.id == id);
        outputs.extend(earlier.into_iter().flat_map(|record| record.outputs));
        OperationRecord { session: key, id, outputs }.store(&state, worktree)
    }

    fn get_baseline_path(&self) -> PathBuf {
        get_baseline_directory(&self.location.state(), self.session).join(text::compute_short_hash(&self.call_id))
    }
}

/// Deletes the baselines of the commands of `session` that never ran.
pub(crate) fn remove_baselines(state: &StateDirectory, session: &Session) -> Result<()> {
    files::remove_tree(&get_baseline_directory(state, session))
}

fn get_baseline_directory(state: &StateDirectory, session: &Session) -> PathBuf {
    session.key().directory(state).join("baselines")
}

fn read_operation_baseline(repo: &Repo, worktree: &Worktree) -> Result<OperationBaseline> {
    let entries = Status::list(Git::in_worktree(worktree), &[], false)?;
    let tracked = entries.iter().filter(|entry| entry.is_tracked());
    Ok(OperationBaseline {
        id: worktree.read_operation_id()?,
        head: repo.read_head(&worktree.id)?.commit.map(|id| id.to_string()),
        changed_files: tracked.map(|entry| FileVersion::read(worktree, &entry.path)).collect::<Result<_>>()?,
    })
}
