//! Classifies a git call as destructive from its arguments alone.

use bstr::ByteSlice;
use gatepost_shell::{Action, Clean, ResetMode, Restore, Stash, Switch, Word};

use crate::target::to_known_bytes;

/// If `action` can destroy work, returns the command's name and the arguments that select what it destroys.
pub(super) fn classify_destructive(action: &Action) -> Option<(&'static str, Vec<&Word>)> {
    Some(match action {
        Action::Reset { mode: ResetMode::Hard | ResetMode::Merge | ResetMode::Keep, target, .. } => {
            ("git reset", target.iter().collect())
        }
        Action::Switch(Switch { force: true, target, .. }) => ("git switch --force", target.iter().collect()),
        Action::Switch(Switch { resets_branch: true, new_branch, target, .. }) => {
            ("git switch -C", new_branch.iter().chain(target).collect())
        }
        Action::Restore(Restore { worktree: true, paths, .. }) => ("git restore", paths.iter().collect()),
        Action::ReadTree { force: true, trees } => ("git read-tree", trees.iter().collect()),
        Action::Clean(Clean { paths, .. }) => ("git clean", paths.iter().collect()),
        Action::Rm { force: true, cached: false, paths, .. } => ("git rm -f", paths.iter().collect()),
        Action::Mv { force: true, destination, .. } => ("git mv -f", vec![destination]),
        Action::Stash(Stash::Drop(entry)) => ("git stash drop", entry.iter().collect()),
        Action::Stash(Stash::Clear) => ("git stash clear", Vec::new()),
        Action::DeleteBranches { force: true, remote: false, names } => ("git branch -D", names.iter().collect()),
        Action::ResetBranch { name, target } => ("git branch -f", [name].into_iter().chain(target).collect()),
        Action::RenameBranch { force: true, to, .. } => ("git branch -M", vec![to]),
        Action::RemoveWorktree { worktree, .. } => ("git worktree remove", vec![worktree]),
        Action::AddWorktree { checkout: Switch { resets_branch: true, new_branch, .. }, .. } => {
            ("git worktree add -B", new_branch.iter().collect())
        }
        Action::UpdateRef { branch, .. } => ("git update-ref", branch.iter().collect()),
        Action::Fetch { refspecs, force, .. } if refspecs.iter().any(|refspec| is_forced_update(refspec, *force)) => {
            ("git fetch --force", Vec::new())
        }
        Action::ExpireStash { expire: Some(_), .. } | Action::ExpireStash { expire_unreachable: Some(_), .. } => {
            ("git reflog expire", Vec::new())
        }
        Action::FilterRepo { force: true, .. } => ("git filter-repo", Vec::new()),
        Action::ForceSubmodules => ("git submodule --force", Vec::new()),
        Action::PruneWorktrees => ("git worktree prune", Vec::new()),
        Action::Ambiguous { if_revision, if_path, .. } => {
            return classify_destructive(if_revision).or_else(|| {
                classify_destructive(if_path).filter(|(_, words)| to_known_bytes(words.iter().copied()).is_some())
            });
        }
        _ => return None,
    })
}

/// Returns whether `refspec` may overwrite a local branch, given that `force` is the value of `--force`.
fn is_forced_update(refspec: &Word, force: bool) -> bool {
    let Word::Known(refspec) = refspec else { return false };
    (force || refspec.starts_with(b"+")) && refspec.contains(&b':') && !refspec.contains_str(":refs/remotes/")
}
