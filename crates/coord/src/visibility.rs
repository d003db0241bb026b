//! Distinguishes a linked worktree that was deleted from one that only a container or its host can see.

use std::path::PathBuf;

use gatepost_core::{Result, paths, record, text};
use gatepost_repo::location::Worktree;
use serde::{Deserialize, Serialize};

use crate::process::PidDomain;

/// A machine or container, and the path of the clone in it.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct Mount {
    hash: String,
}

impl Mount {
    fn for_current_process(worktree: &Worktree) -> Self {
        let (machine, git_dir) = (PidDomain::current().machine.as_bytes(), paths::to_bytes(&worktree.git_dir));
        Self { hash: text::compute_short_hash([machine, git_dir].concat()) }
    }
}

fn get_record_path(worktree: &Worktree) -> PathBuf {
    worktree.state_directory().join("mount.json")
}

fn is_visible(worktree: &Worktree) -> bool {
    worktree.id.is_primary() || worktree.root.join(".git").exists()
}

/// Records that `worktree` is visible where this process runs, if it is.
pub fn record_mount(worktree: &Worktree) -> Result<()> {
    if worktree.id.is_primary() || !is_visible(worktree) || !worktree.git_dir.exists() {
        return Ok(());
    }
    record::store_record(&get_record_path(worktree), &Mount::for_current_process(worktree))
}

/// Whether the directory of `worktree` is missing here, and was last seen through another mount of the clone. If that
/// record cannot be read, the worktree counts as hidden.
pub fn is_hidden(worktree: &Worktree) -> bool {
    !is_visible(worktree)
        && record::load_record::<Mount>(&get_record_path(worktree))
            .map_or(true, |mount| mount.is_some_and(|mount| mount != Mount::for_current_process(worktree)))
}
