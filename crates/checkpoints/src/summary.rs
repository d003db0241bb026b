//! What the checkpoints of a clone take up, and what they do not cover.

use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_repo::Repo;
use gatepost_repo::location::WorktreeId;
use serde::Serialize;

use crate::record::{CallRecord, get_record_path};
use crate::recorder::{WorktreeCalls, WorktreeDirectory};
use crate::store::{Store, list_objects};
use crate::version::Exclusion;

#[derive(Debug, Serialize)]
pub struct UncoveredPath {
    pub worktree: WorktreeId,
    pub path: RepoPath,
    pub reason: Exclusion,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointSummary {
    pub calls: usize,
    /// The size of the stores and the records.
    pub bytes: u64,
    /// As of each worktree's latest checkpoint.
    pub not_covered: Vec<UncoveredPath>,
}

impl CheckpointSummary {
    pub fn collect(repo: &Repo) -> Result<Self> {
        let state = repo.state();
        let ids = CallRecord::list_ids(&state)?;
        let record_sizes = ids.iter().filter_map(|&id| Some(get_record_path(&state, id).metadata().ok()?.len()));
        let bytes = list_objects(&Store::new(repo))?.iter().map(|object| object.size).chain(record_sizes).sum();
        let mut not_covered = Vec::new();
        for directory in WorktreeDirectory::list_all(&state)? {
            let calls = directory.load_calls()?;
            if repo.find_worktree(&calls.worktree)?.is_some() {
                not_covered.extend(read_exclusions(&directory, &calls)?.filter(|it| it.reason != Exclusion::Separate));
            }
        }
        Ok(Self { calls: ids.len(), bytes, not_covered })
    }
}

fn read_exclusions(
    directory: &WorktreeDirectory,
    calls: &WorktreeCalls,
) -> Result<impl Iterator<Item = UncoveredPath> + use<>> {
    let (cache, worktree) = (directory.load_cache(calls)?, calls.worktree.clone());
    let exclusions = cache.unwrap_or_default().header.exclusions.into_iter();
    Ok(exclusions.map(move |(path, reason)| UncoveredPath { worktree: worktree.clone(), path, reason }))
}
