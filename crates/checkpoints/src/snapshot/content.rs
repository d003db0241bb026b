//! The saved bytes of a snapshot's files.

use std::path::{Path, PathBuf};

use gatepost_core::{Result, files, parallel};
use gatepost_repo::{Repo, parse_id};

use super::{SavedFile, Snapshot, TIP_REF_PREFIX, get_snapshot_directory};
use crate::restore::export_saved_version;
use crate::store::Store;
use crate::version::{ContentId, Source};

/// Which version of a saved file is meant.
#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Side {
    Disk,
    Staged,
}

impl SavedFile {
    fn get_content_id(&self, side: Side) -> Option<ContentId> {
        match side {
            Side::Disk => self.content,
            Side::Staged => parse_id(self.staged.as_ref()?.blob.as_bytes()).ok().map(ContentId),
        }
    }
}

impl Snapshot {
    /// The content that this snapshot may have in the store.
    pub(crate) fn list_content(&self) -> Vec<ContentId> {
        self.files
            .iter()
            .flat_map(|file| [Side::Disk, Side::Staged].map(|side| file.get_content_id(side)))
            .flatten()
            .collect()
    }

    /// Version 0.2.0 kept each version as a plain file in the snapshot's directory.
    fn find_plain_copy(&self, repo: &Repo, index: usize, side: Side) -> Option<PathBuf> {
        Some(get_snapshot_directory(&repo.state(), self.id).join(format!("{side}-{index}")))
            .filter(|path| path.exists())
    }

    /// The bytes of one version of the file with this `index`, if the snapshot has a copy of it.
    pub(super) fn read_saved(&self, repo: &Repo, store: &Store, index: usize, side: Side) -> Result<Option<Vec<u8>>> {
        if let Some(path) = self.find_plain_copy(repo, index, side) {
            return files::read_file(&path);
        }
        // A staged version that equals HEAD's has no copy.
        let id = self.files.get(index).and_then(|file| file.get_content_id(side));
        id.filter(|&id| matches!(side, Side::Disk) || store.contains(id))
            .map(|id| store.read_object(repo, id))
            .transpose()
    }

    /// A plain file from which the user can copy a version that was not restored.
    pub(super) fn export_saved(&self, repo: &Repo, store: &Store, index: usize, side: Side) -> Result<Option<PathBuf>> {
        if let Some(path) = self.find_plain_copy(repo, index, side) {
            return Ok(Some(path));
        }
        let saved = self.files.get(index).zip(self.read_saved(repo, store, index, side)?);
        let export = |(file, bytes): (&SavedFile, Vec<u8>)| {
            export_saved_version(store, &Source::CloneStore, &format!("{}-{side}", self.id), &file.path, &bytes)
        };
        saved.map(export).transpose()
    }

    /// Flushes the snapshot, its content and its refs to disk. Call it before deleting the originals.
    pub fn sync_to_disk(&self, repo: &Repo) -> Result<()> {
        let (common_dir, store) = (&repo.location().common_dir, Store::new(repo));
        let directory = get_snapshot_directory(&repo.state(), self.id);
        let mut paths: Vec<_> = self.list_content().into_iter().map(|id| store.get_clone_object_path(id)).collect();
        let object_directory = paths.first().and_then(|path| path.parent()).map(Path::to_owned);
        let mut pending = vec![directory.clone()];
        if !self.tips.is_empty() {
            pending.push(common_dir.join("reftable"));
            pending.extend((0..self.tips.len()).map(|index| common_dir.join(self.format_tip_ref(index))));
        }
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(files::list_directory(&path)?.iter().map(|name| path.join(name)));
            }
            paths.push(path);
        }
        // A new file is durable only once the directories that lead to it are.
        for leaf in [directory, common_dir.join(TIP_REF_PREFIX)].into_iter().chain(object_directory) {
            paths.extend(leaf.ancestors().take_while(|path| path.starts_with(common_dir)).map(Path::to_owned));
        }
        parallel::map_items(&paths, &(), |(), path| files::sync_to_disk(path)).into_iter().collect()
    }
}
