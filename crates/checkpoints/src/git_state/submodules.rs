//! The refs and the index of a submodule. Its files belong to the checkpoint of the worktree that contains it.

use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result};
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree};
use serde::{Deserialize, Serialize};

use super::{GitState, compute_ref_signature};
use crate::change::{RefKey, SubmoduleChanges};
use crate::scan::read_signature;
use crate::store::Store;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Submodule {
    /// The repository is opened only when this has changed.
    signature: [u64; 3],
    /// `None` if it is not checked out, or could not be read.
    pub state: Option<GitState>,
}

/// The repository of the submodule at `path` in `parent`, if it is checked out.
fn find_location(parent: &Worktree, path: &RepoPath) -> Option<Location> {
    let root = path.to_absolute(&parent.root);
    let dot_git = (!path.join(b".git").has_symlink_ancestor(&parent.root)).then(|| root.join(".git"))?;
    Location::from_git_dir(dot_git, Some(root)).ok()
}

pub(crate) fn open_submodule(parent: &Worktree, path: &RepoPath) -> Result<(Repo, Worktree)> {
    let found = find_location(parent, path).and_then(|location| Some((location.worktree()?, location)));
    let (worktree, location) = found.ok_or_else(|| Error::repository("it is not checked out"))?;
    Ok((Repo::open(location)?, worktree))
}

fn add_context(error: Error, path: &RepoPath) -> Error {
    error.with_context(format_args!("cannot record the refs and the index of the submodule {path}"))
}

impl Submodule {
    /// A failure goes to `errors`, so that it does not affect the state of `parent`.
    pub fn read(
        parent: &Worktree,
        path: &RepoPath,
        store: &Store,
        previous: Option<&Self>,
        errors: &mut Vec<Error>,
    ) -> Self {
        let Some(Location { git_dir, common_dir, .. }) = find_location(parent, path) else { return Self::default() };
        // Git replaces HEAD and the index by a rename, which changes the signature of `git_dir`.
        let [git_dir, stash] = [git_dir, common_dir.join("logs/refs/stash")].map(|path| read_signature(&path));
        let signature = [git_dir, stash, compute_ref_signature(&common_dir, "refs")];
        // The signature does not cover nested submodules.
        let is_leaf = |it: &&Self| it.state.as_ref().is_none_or(|state| state.submodules.is_empty());
        if let Some(previous) = previous.filter(|it| it.signature == signature).filter(is_leaf) {
            return previous.clone();
        }
        let previous = previous.and_then(|previous| previous.state.as_ref());
        let state = open_submodule(parent, path)
            .and_then(|(repo, worktree)| GitState::read(&repo, &worktree, store, previous, errors));
        Self { signature, state: state.map_err(|error| errors.push(add_context(error, path))).ok() }
    }
}

impl GitState {
    /// The changes in each submodule that is checked out in both states, with paths relative to `worktree`.
    pub(super) fn diff_submodules(
        &self,
        worktree: &Worktree,
        store: &Store,
        current: &Self,
        errors: &mut Vec<Error>,
    ) -> Vec<SubmoduleChanges> {
        let mut all_changes = Vec::new();
        for (path, submodule) in &self.submodules {
            let states = submodule.state.as_ref().zip(current.submodules.get(path).and_then(|it| it.state.as_ref()));
            let Some((old, new)) = states.filter(|(old, new)| old != new) else { continue };
            let diff = |(repo, worktree)| old.diff(&repo, &worktree, store, new, errors);
            match open_submodule(worktree, path).and_then(diff) {
                Ok((mut changes, _)) => {
                    let nested = changes.submodules.drain(..);
                    all_changes.extend(nested.map(|it| SubmoduleChanges { path: path.join(it.path.as_bytes()), ..it }));
                    if !changes.is_empty() {
                        let branch = old.refs.get(&RefKey::HeadBranch).cloned();
                        all_changes.push(SubmoduleChanges { path: path.clone(), branch, changes });
                    }
                }
                Err(error) => errors.push(add_context(error, path)),
            }
        }
        all_changes
    }

    /// The state of the submodule at `path`, which may be nested in another.
    pub fn find_submodule(&self, path: &RepoPath) -> Option<&Self> {
        let (outer_path, outer) = self.submodules.iter().find(|(outer_path, _)| path.is_within(outer_path))?;
        match path.as_bytes().get(outer_path.as_bytes().len() + 1..) {
            Some(inner_path) => outer.state.as_ref()?.find_submodule(&RepoPath::new(inner_path)),
            None => outer.state.as_ref(),
        }
    }
}
