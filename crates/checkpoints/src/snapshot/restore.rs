//! Restores a snapshot, and leaves newer work unchanged.

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Error, Result};
use gatepost_repo::git::Git;
use gatepost_repo::location::{Location, Worktree};
use gatepost_repo::{ObjectId, Repo, parse_id, read_checkout};

use super::content::Side;
use super::{SavedFile, Snapshot, Staged, WORKTREES_LOCK_TIMEOUT, lock_worktrees};
use crate::change::IndexEntry;
use crate::git_state::{Index, read_index};
use crate::restore::{FileContent, RestoreReport, WriteOutcome, write_file, write_index};
use crate::store::Store;
use crate::version::{ContentId, Source};

/// Whether the destination of a restore can contain work that the snapshot does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Destination {
    NewCheckout,
    Existing,
}

impl Snapshot {
    /// Idempotent: items that are in their saved state are skipped.
    pub fn restore(&self, repo: &Repo) -> Result<RestoreReport> {
        let _lock = lock_worktrees(&repo.state(), WORKTREES_LOCK_TIMEOUT)?;
        self.recover_interrupted_operations(repo.location())?;
        // `repo` caches the list of worktrees, which may have changed.
        let (repo, mut report) = (&Repo::open(repo.location().clone())?, RestoreReport::default());
        for (index, tip) in self.tips.iter().enumerate() {
            self.restore_tip(repo, tip, index, &mut report)?;
        }
        if self.removed_from.is_some() || !self.files.is_empty() {
            let worktree = self.prepare_worktree(repo, &mut report)?;
            self.restore_files(repo, &worktree, Destination::Existing, &mut report)?;
            report.worktree = Some(worktree);
        }
        if !report.messages.is_empty() {
            self.mark_used(&repo.state())?;
        }
        Ok(report)
    }

    /// Writes the saved files and index entries into `new_checkout`, overwriting what is there.
    pub fn copy_files_into(&self, repo: &Repo, new_checkout: &Worktree) -> Result<RestoreReport> {
        let mut report = RestoreReport::default();
        self.restore_files(repo, new_checkout, Destination::NewCheckout, &mut report).map(|()| report)
    }

    fn restore_files(
        &self,
        repo: &Repo,
        worktree: &Worktree,
        destination: Destination,
        report: &mut RestoreReport,
    ) -> Result<()> {
        if self.files.is_empty() {
            return Ok(());
        }
        let (current_index, store) = (read_index(worktree)?, Store::new(repo));
        let saved_head = self.head.as_ref().map(|head| parse_id(head.as_bytes())).transpose()?;
        let (head, mut index_updates, mut skipped) = (repo.read_head(&worktree.id)?.commit, Index::new(), Vec::new());
        // Deletions come first, because a deleted file may be at the path of a saved directory, or the reverse.
        let (deleted, present): (Vec<_>, Vec<_>) =
            self.files.iter().enumerate().partition(|(_, file)| file.on_disk.is_none());
        for (index, file) in deleted.into_iter().chain(present) {
            // A later commit has removed or renamed the file.
            if saved_head != head
                && !repo.has_path(head, &file.path)?
                && repo.has_path(saved_head, &file.path).unwrap_or(false)
            {
                skipped.push((index, Side::Disk));
                continue;
            }
            let read_target = |kind| {
                let bytes = self.read_saved(repo, &store, index, Side::Disk)?;
                let bytes = bytes.ok_or_else(|| {
                    Error::corrupt_record(format!("snapshot {} lacks its copy of {}", self.id, file.path))
                })?;
                Ok(FileContent { kind, bytes })
            };
            let target: Result<_> = file.on_disk.map(read_target).transpose();
            let is_saved =
                |bytes: &[u8]| destination == Destination::NewCheckout || file.is_replaceable(worktree, bytes);
            match write_file(&worktree.root, &file.path, target?, is_saved)? {
                WriteOutcome::Written => report.messages.push(format!("restored {}", file.path)),
                WriteOutcome::Unchanged => {}
                WriteOutcome::Conflict => skipped.push((index, Side::Disk)),
            }
            let saved_entries = Vec::from_iter(file.staged.as_ref().map(Staged::to_entry).transpose()?);
            match current_index.get(&file.path).map_or(&[][..], Vec::as_slice) {
                current if file.is_conflicted || current.iter().any(|entry| entry.stage != 0) => {}
                current if current == saved_entries => {}
                [current]
                    if !file.replaceable.contains(&current.id.to_string()) && destination == Destination::Existing =>
                {
                    skipped.push((index, Side::Staged));
                }
                _ => {
                    // The index is restored from the store, where a snapshot from version 0.2.0 has nothing.
                    if let Some(bytes) = self.read_saved(repo, &store, index, Side::Staged)? {
                        store.save_content(&bytes, Source::CloneStore)?;
                    }
                    index_updates.insert(file.path.clone(), saved_entries);
                }
            }
        }
        let protected_index = if destination == Destination::Existing { current_index } else { Index::new() };
        for path in write_index(repo, &store, worktree, &protected_index, index_updates, report)? {
            skipped.extend(self.files.iter().position(|file| file.path == path).map(|index| (index, Side::Staged)));
        }
        for (index, side) in skipped {
            let saved_path = self.export_saved(repo, &store, index, side)?;
            report.skipped_files.extend(self.files.get(index).map(|file| file.path.clone()).zip(saved_path));
        }
        Ok(())
    }
}

impl Staged {
    fn to_entry(&self) -> Result<IndexEntry> {
        let mode = u32::from_str_radix(&self.mode, 8)
            .map_err(|_| Error::corrupt_record("the snapshot has an invalid file mode"))?;
        Ok(IndexEntry { stage: 0, mode, id: ContentId(parse_id(self.blob.as_bytes())?) })
    }
}

impl SavedFile {
    /// Whether git can reproduce exactly `content`. A clean filter is not used, since it may strip the new part.
    fn is_replaceable(&self, worktree: &Worktree, content: &[u8]) -> bool {
        let is_blob = |blob_id: &String| {
            let hash = |id: ObjectId| {
                gix::objs::compute_hash(id.kind(), gix::objs::Kind::Blob, content)
                    .is_ok_and(|actual_id| actual_id == id)
            };
            parse_id(blob_id.as_bytes()).is_ok_and(hash)
        };
        let is_checked_out =
            |blob_id: &String| read_checkout(worktree, &self.path, blob_id).is_ok_and(|bytes| bytes == content);
        self.replaceable.iter().any(is_blob)
            || self.replaceable.iter().any(is_checked_out)
            || self.read_from_submodule_head(worktree).is_some_and(|bytes| bytes == content)
    }

    fn read_from_submodule_head(&self, worktree: &Worktree) -> Option<Vec<u8>> {
        let location = self.path.to_absolute(&worktree.root);
        let submodule = Location::find_containing(&location)
            .ok()??
            .worktree()
            .filter(|submodule| submodule.root != worktree.root)?;
        let name = [b"HEAD:", RepoPath::from_absolute(&submodule.root, &location)?.as_bytes()].concat();
        Git::in_worktree(&submodule).args(["cat-file", "--filters"]).arg(paths::from_bytes(&name)).run().ok()
    }
}
