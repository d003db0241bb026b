//! The state of a removed worktree that is neither file content nor a ref: directories, permissions, index flags and
//! the files of its git directory.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{Snapshot, get_snapshot_directory};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, record};
use gatepost_repo::Repo;
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::state::StateDirectory;

const METADATA_FILE: &str = "metadata.json";
/// The snapshot's directory for copies of [`WORKTREE_SETTINGS_FILES`].
pub(super) const SAVED_SETTINGS_DIRECTORY: &str = "settings";
/// Paths in a worktree's git directory.
pub(super) const WORKTREE_SETTINGS_FILES: [&str; 4] =
    ["config.worktree", "info/sparse-checkout", "gatepost/scope.json", "gatepost/slot.json"];

pub(super) fn copy_settings(source: &Path, destination: &Path) -> Result<()> {
    let mut present = WORKTREE_SETTINGS_FILES.iter().filter(|name| source.join(name).is_file());
    present.try_for_each(|name| files::copy_file(&source.join(name), &destination.join(name)))
}

/// Permission bits that a checkout does not reproduce.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permissions {
    /// Every directory, so that empty ones are restored too.
    pub directories: BTreeSet<(RepoPath, u32)>,
    pub files: BTreeSet<(RepoPath, u32)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorktreeMetadata {
    permissions: Permissions,
    assume_unchanged: Vec<RepoPath>,
    skip_worktree: Vec<RepoPath>,
    intent_to_add: Vec<RepoPath>,
}

impl Snapshot {
    /// Adds the index flags of `worktree` and its `permissions` to this snapshot.
    pub fn save_metadata(&self, state: &StateDirectory, worktree: &Worktree, permissions: Permissions) -> Result<()> {
        let git = || Git::in_worktree(worktree);
        let intent_to_add = git().args(["diff-files", "--diff-filter=A", "--name-only", "-z"]).run()?;
        let intent_to_add = RepoPath::parse_nul_separated(&intent_to_add).collect();
        let mut metadata = WorktreeMetadata { permissions, intent_to_add, ..WorktreeMetadata::default() };
        for entry in git().args(["ls-files", "-v", "-z"]).run()?.split_str("\0") {
            let [tag, b' ', path @ ..] = entry else { continue };
            if tag.is_ascii_lowercase() {
                metadata.assume_unchanged.push(RepoPath::new(path));
            }
            // The sparse patterns restore the flag of files that are not on disk.
            if tag.eq_ignore_ascii_case(&b'S') && RepoPath::new(path).to_absolute(&worktree.root).exists() {
                metadata.skip_worktree.push(RepoPath::new(path));
            }
        }
        files::replace_restricted(
            &get_snapshot_directory(state, self.id).join(METADATA_FILE),
            &record::encode_record(&metadata)?,
        )
    }

    pub(super) fn load_metadata(&self, state: &StateDirectory) -> Result<WorktreeMetadata> {
        let metadata = record::load_record(&get_snapshot_directory(state, self.id).join(METADATA_FILE));
        let hint = "remove the file to restore the snapshot without its empty directories, permissions and index flags";
        Ok(metadata.map_err(|error| error.hint(hint))?.unwrap_or_default())
    }
}

impl WorktreeMetadata {
    /// `worktree` must have an index that no user has modified.
    pub fn restore_index_flags(&self, repo: &Repo, worktree: &Worktree) -> Result<()> {
        let indexed: BTreeSet<_> = repo.list_tracked_files(worktree)?.into_iter().map(|file| file.path).collect();
        for (flag, paths) in [("--assume-unchanged", &self.assume_unchanged), ("--skip-worktree", &self.skip_worktree)]
        {
            let input = bstr::join("\0", paths.iter().filter(|path| indexed.contains(path)).map(RepoPath::as_bytes));
            if !input.is_empty() {
                Git::in_worktree(worktree).args(["update-index", flag, "-z", "--stdin"]).input(input).run()?;
            }
        }
        mark_intent_to_add(worktree, &self.intent_to_add)
    }

    pub fn restore_permissions(&self, root: &Path) -> Result<()> {
        for (path, mode) in &self.permissions.files {
            if !path.has_symlink_ancestor(root)
                && files::get_metadata(&path.to_absolute(root))?.is_some_and(|file| file.is_file())
            {
                files::change_mode(&path.to_absolute(root), *mode)?;
            }
        }
        // Children first, because a parent's mode may forbid writing.
        for (path, mode) in self.permissions.directories.iter().rev() {
            let location = path.to_absolute(root);
            let mut components = location.ancestors().take_while(|ancestor| *ancestor != root);
            if !components.any(|component| component.is_symlink() || component.is_file()) {
                files::create_private_directory(&location)?;
                files::change_mode(&location, *mode)?;
            }
        }
        Ok(())
    }
}

/// Turns the index entries of `paths` into those of `git add -N`, which a snapshot stores as empty staged files.
pub fn mark_intent_to_add<'a>(worktree: &Worktree, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<()> {
    let input = bstr::join("\0", paths.into_iter().map(RepoPath::as_bytes));
    if !input.is_empty() {
        let git = || Git::in_worktree(worktree).input(input.clone());
        git().args(["update-index", "--force-remove", "-z", "--stdin"]).run()?;
        git().args(["add", "--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul"]).run()?;
    }
    Ok(())
}
