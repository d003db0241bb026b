//! Creates a snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

use super::metadata::{SAVED_SETTINGS_DIRECTORY, copy_settings};
use super::tips::read_branch_config;
use super::{MANIFEST_FILE, OnDisk, SavedFile, Snapshot, Staged, Tip, get_snapshot_directory};
use crate::change::IndexEntry;
use crate::git_state::{Index, list_index_entries};
use crate::record::allocate_id;
use crate::restore::FileContent;
use crate::retention::lock_store_shared;
use crate::store::Store;
use crate::version::{ContentId, Source};
use gatepost_core::paths::{self, Bytes, RepoPath};
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, files, record};
use gatepost_repo::ObjectId;
use gatepost_repo::git::Git;
use gatepost_repo::location::{Worktree, WorktreeId};
use gatepost_repo::{Kind, Repo};

/// The maximum size of one snapshot.
pub const MAX_SNAPSHOT_BYTES: u64 = 256 << 20;

/// What to save of one worktree.
#[derive(Debug, Clone)]
pub struct SnapshotRequest {
    pub cause: &'static str,
    pub worktree: Worktree,
    /// Files, or directories to save recursively.
    pub paths: BTreeSet<RepoPath>,
    pub tips: Vec<Tip>,
    /// The commit whose files the command checks out over `paths`, if not HEAD.
    pub source: Option<ObjectId>,
    /// See [`Snapshot::removed_from`].
    pub removed_from: Option<WorktreeId>,
}

impl SnapshotRequest {
    pub fn new(cause: &'static str, worktree: &Worktree) -> Self {
        Self {
            cause,
            worktree: worktree.clone(),
            paths: BTreeSet::new(),
            tips: Vec::new(),
            source: None,
            removed_from: None,
        }
    }

    /// Saves everything, or nothing if a step fails or `deadline` passes.
    pub fn save(&self, repo: &Repo, deadline: Instant) -> Result<Snapshot> {
        let check_deadline =
            || if Instant::now() < deadline { Ok(()) } else { Err(Error::new("copying the files timed out")) };
        let paths = self.expand_paths(&check_deadline)?;
        let (state, head) = (repo.state(), repo.read_head(&self.worktree.id)?);
        let _lock = lock_store_shared(&state, deadline.saturating_duration_since(Instant::now()))?;
        let id = allocate_id(&state)?;
        files::create_restricted_directory(&get_snapshot_directory(&state, id))?;
        let mut snapshot = Snapshot {
            id,
            time: Timestamp::now(),
            cause: self.cause.to_owned(),
            worktree: self.worktree.id.clone(),
            root: Bytes(paths::to_bytes(&self.worktree.root).into()),
            branch: head.branch.map(Bytes),
            head: head.commit.map(|id| id.to_string()),
            files: Vec::new(),
            tips: self.tips.clone(),
            removed_from: self.removed_from.clone(),
            branch_config: read_branch_config(repo, &self.tips),
        };
        let (snapshot_directory, store) = (get_snapshot_directory(&state, id), Store::new(repo));
        let mut write_snapshot = || {
            let mut index =
                if paths.is_empty() { BTreeMap::new() } else { read_index_entries(&self.worktree, &paths)? };
            for path in &paths {
                check_deadline()?;
                let location = path.to_absolute(&self.worktree.root);
                let (merged, conflicted): (Vec<_>, Vec<_>) =
                    index.remove(path).into_iter().flatten().partition(|entry| entry.stage == 0);
                let staged =
                    merged.first().map(|it| Staged { mode: format!("{:o}", it.mode), blob: it.id.to_string() });
                let conflict_blobs: Vec<_> = conflicted.iter().map(|entry| entry.id.to_string()).collect();
                let (is_conflicted, head_blob) = (!conflict_blobs.is_empty(), find_object_id(repo, head.commit, path)?);
                // A directory is listed only if it has replaced a tracked file.
                if staged.is_none()
                    && head_blob.is_none()
                    && files::get_metadata(&location)?.is_some_and(|metadata| metadata.is_dir())
                {
                    continue;
                }
                let has_own_blob =
                    |entry: &&IndexEntry| !entry.is_submodule() && Some(entry.id.to_string()) != head_blob;
                if let Some(&IndexEntry { id: ContentId(blob), .. }) = merged.first().filter(has_own_blob) {
                    check_size(repo.get_blob_size(blob)?)?;
                    store.write_object(ContentId(blob), &repo.read_blob(blob)?, &Source::CloneStore)?;
                }
                let replaceable = head_blob
                    .into_iter()
                    .chain(find_object_id(repo, self.source, path)?)
                    .chain(staged.as_ref().map(|staged| staged.blob.clone()))
                    .chain(conflict_blobs)
                    .collect();
                let has_symlink_ancestor = path.has_symlink_ancestor(&self.worktree.root);
                let saved = if has_symlink_ancestor { None } else { save_file(&location, &store)? };
                let (path, (on_disk, content)) = (path.clone(), saved.unzip());
                snapshot.files.push(SavedFile { path, on_disk, content, staged, is_conflicted, replaceable });
            }
            for (entry_index, tip) in self.tips.iter().enumerate() {
                repo.git().args(["update-ref", &snapshot.format_tip_ref(entry_index), &tip.commit]).run()?;
            }
            if self.removed_from.is_some() {
                copy_settings(&self.worktree.git_dir, &snapshot_directory.join(SAVED_SETTINGS_DIRECTORY))?;
                files::touch_file(&snapshot.get_marker_path(&self.worktree))?;
            }
            record::store_record(&snapshot_directory.join(MANIFEST_FILE), &snapshot)
        };
        write_snapshot().inspect_err(|_| _ = files::remove_tree(&snapshot_directory)).map(|()| snapshot)
    }

    /// Returns `paths` and the recursive content of each directory. Does not follow symbolic links.
    fn expand_paths(&self, check_deadline: &dyn Fn() -> Result<()>) -> Result<BTreeSet<RepoPath>> {
        let (mut pending, mut expanded, mut size) =
            (Vec::from_iter(self.paths.iter().cloned()), BTreeSet::new(), 0_u64);
        while let Some(path) = pending.pop() {
            check_deadline()?;
            let location = path.to_absolute(&self.worktree.root);
            match files::get_metadata(&location)?.filter(|_| !path.has_symlink_ancestor(&self.worktree.root)) {
                Some(directory) if directory.is_dir() => pending
                    .extend(files::list_directory(&location)?.iter().map(|name| path.join(name.as_encoded_bytes()))),
                file => {
                    size = size.saturating_add(file.map_or(0, |file| file.len()));
                    check_size(size)?;
                }
            }
            expanded.insert(path);
        }
        Ok(expanded)
    }
}

/// The id of the file, link or submodule that `commit` has at `path`.
fn find_object_id(repo: &Repo, commit: Option<ObjectId>, path: &RepoPath) -> Result<Option<String>> {
    let entry = commit.map(|commit| repo.find_entry(commit, path)).transpose()?.flatten();
    Ok(entry.filter(|entry| entry.kind != Kind::Directory).map(|entry| entry.id.to_string()))
}

fn check_size(size: u64) -> Result<()> {
    if size > MAX_SNAPSHOT_BYTES {
        Err(Error::new(format!("the snapshot would be over {} MiB", MAX_SNAPSHOT_BYTES >> 20)))
    } else {
        Ok(())
    }
}

fn save_file(path: &Path, store: &Store) -> Result<Option<(OnDisk, ContentId)>> {
    let Some(FileContent { kind, bytes }) = FileContent::read(path)? else { return Ok(None) };
    Ok(Some((kind, store.save_content(&bytes, Source::CloneStore)?.id)))
}

/// Reads the index entries for `paths`.
fn read_index_entries(worktree: &Worktree, paths: &BTreeSet<RepoPath>) -> Result<Index> {
    // Above 200 paths the command line may overflow, and listing the whole index costs little more.
    let pathspecs = paths.iter().filter(|_| paths.len() <= 200).map(RepoPath::to_path);
    list_index_entries(Git::in_worktree(worktree).args(["ls-files", "-z", "--stage", "--"]).args(pathspecs))
}
