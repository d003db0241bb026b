//! Which session left a merge, rebase, cherry-pick or revert unfinished in a worktree, and what git wrote for it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, record, text};
use gatepost_repo::location::Worktree;
use gatepost_repo::state::StateDirectory;
use gatepost_repo::{Content, Repo};
use serde::{Deserialize, Serialize};

use crate::session::SessionKey;

/// A path and the hash of its content on disk.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileVersion {
    pub path: RepoPath,
    hash: String,
}

impl FileVersion {
    pub fn read(worktree: &Worktree, path: &RepoPath) -> Result<Self> {
        Ok(Self {
            path: path.clone(),
            hash: Content::read_from_disk(&path.to_absolute(&worktree.root))?.compute_hash(),
        })
    }
}

/// The last operation that a session's command left unfinished in one worktree.
#[derive(Debug, Serialize, Deserialize)]
pub struct OperationRecord {
    pub session: SessionKey,
    /// From [`Worktree::read_operation_id`]. `None` if git left staged files but no state of its own.
    pub id: Option<String>,
    /// The files that git staged or left in conflict.
    pub outputs: BTreeSet<FileVersion>,
}

impl OperationRecord {
    /// A corrupt record counts as absent, which attributes nothing to any session.
    pub fn load(state: &StateDirectory, worktree: &Worktree) -> Result<Option<Self>> {
        record::load_ignoring_corruption(&get_record_path(state, worktree))
    }

    pub fn store(&self, state: &StateDirectory, worktree: &Worktree) -> Result<()> {
        record::store_record(&get_record_path(state, worktree), self)
    }

    pub fn remove(state: &StateDirectory, worktree: &Worktree) -> Result<()> {
        files::remove_file(&get_record_path(state, worktree))
    }

    pub fn has_output_path(&self, path: &RepoPath) -> bool {
        let first = FileVersion { path: path.clone(), hash: String::new() };
        self.outputs.range(first..).next().is_some_and(|output| output.path == *path)
    }

    /// Whether `path` has the content that git wrote for this operation.
    pub fn is_unedited_output(&self, worktree: &Worktree, path: &RepoPath) -> Result<bool> {
        Ok(self.has_output_path(path) && self.outputs.contains(&FileVersion::read(worktree, path)?))
    }
}

fn get_record_path(state: &StateDirectory, worktree: &Worktree) -> PathBuf {
    state.join("operations").join(text::compute_short_hash(worktree.id.as_bytes()))
}

/// Those of `paths` whose content git generated for an unfinished operation, whoever started it.
pub fn select_generated_files(
    repo: &Repo,
    worktree: &Worktree,
    paths: impl IntoIterator<Item = RepoPath>,
) -> Result<BTreeSet<RepoPath>> {
    let (record, merge_tree) = (OperationRecord::load(&repo.state(), worktree)?, repo.find_auto_merge_tree(worktree)?);
    let mut generated = BTreeSet::new();
    for path in paths {
        if record.as_ref().map_or(Ok(false), |record| record.is_unedited_output(worktree, &path))?
            || merge_tree.map_or(Ok(false), |tree| repo.matches_tree(worktree, tree, &path))?
        {
            generated.insert(path);
        }
    }
    Ok(generated)
}
