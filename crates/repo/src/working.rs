//! One file in any worktree of the clone, compared with that worktree's HEAD without reading its index.

use std::fs::Metadata;
use std::path::Path;

use bstr::ByteSlice;
use gix::objs::tree::EntryKind;

use crate::ObjectId;
use crate::git::Git;
use crate::location::Worktree;
use crate::{Head, Repo, Status};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, lines, text};

/// Past this size a file's lines are not compared.
const MAX_DIFF_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Absent,
    Bytes(Vec<u8>),
    /// Too large to read, or not a regular file. The string changes whenever the file does.
    Opaque(String),
}

impl Content {
    pub fn read_from_disk(path: &Path) -> Result<Self> {
        Self::read_with_metadata(path, files::get_metadata(path)?.as_ref())
    }

    fn read_with_metadata(path: &Path, metadata: Option<&Metadata>) -> Result<Self> {
        Ok(match metadata {
            None => Self::Absent,
            Some(file) if file.is_file() && file.len() <= MAX_DIFF_BYTES => {
                files::read_file(path)?.map_or(Self::Absent, Self::Bytes)
            }
            Some(other) => Self::Opaque(format!("{} {:?}", other.len(), other.modified().ok())),
        })
    }

    /// Returns the content if it can be diffed by line. An absent file is empty.
    pub fn as_text(&self) -> Option<&[u8]> {
        match self {
            Self::Absent => Some(&[]),
            Self::Bytes(bytes) => bytes.find_byte(0).is_none().then_some(bytes),
            Self::Opaque(_) => None,
        }
    }

    /// Returns a short hash that changes when the content does.
    pub fn compute_hash(&self) -> String {
        match self {
            Self::Absent => String::new(),
            Self::Bytes(bytes) => text::compute_short_hash(bytes),
            Self::Opaque(identity) => text::compute_short_hash(identity),
        }
    }
}

#[derive(Debug, Clone)]
pub struct WorkingFile {
    pub worktree: Worktree,
    pub head: Head,
    pub head_blob: Option<ObjectId>,
    pub in_head: Content,
    pub on_disk: Content,
    /// Its content or its mode differs from HEAD.
    pub is_changed: bool,
    pub has_mode_change: bool,
}

impl Repo {
    pub fn read_content(&self, blob: Option<ObjectId>) -> Result<Content> {
        let Some(blob) = blob else { return Ok(Content::Absent) };
        if let Some((_, content)) = self.object_cache.borrow().last_blob.as_ref().filter(|(id, _)| *id == blob) {
            return Ok(content.clone());
        }
        let is_too_large = self.get_blob_size(blob)? > MAX_DIFF_BYTES;
        let content =
            if is_too_large { Content::Opaque(blob.to_string()) } else { Content::Bytes(self.read_blob(blob)?) };
        self.object_cache.borrow_mut().last_blob = Some((blob, content.clone()));
        Ok(content)
    }

    /// Loads a file that git has just reported as changed.
    pub fn load_changed_file(&self, worktree: &Worktree, path: &RepoPath) -> Result<WorkingFile> {
        let head = self.read_head(&worktree.id)?;
        let (head_kind, head_blob) = self.find_regular_file(head.commit, path)?.unzip();
        let in_head = self.read_content(head_blob)?;
        let absolute_path = path.to_absolute(&worktree.root);
        let metadata = files::get_metadata(&absolute_path)?;
        let on_disk = Content::read_with_metadata(&absolute_path, metadata.as_ref())?;
        let has_mode_change =
            head_kind.zip(metadata).is_some_and(|(kind, metadata)| self.has_mode_change(kind, &metadata));
        Ok(WorkingFile {
            worktree: worktree.clone(),
            head,
            head_blob,
            in_head,
            on_disk,
            is_changed: true,
            has_mode_change,
        })
    }

    pub fn load_working_file(&self, worktree: &Worktree, path: &RepoPath) -> Result<WorkingFile> {
        let file = self.load_changed_file(worktree, path)?;
        let is_changed = match (&file.in_head, &file.on_disk) {
            _ if file.has_mode_change => true,
            (Content::Absent, _) => file.on_disk != Content::Absent,
            (Content::Bytes(old), Content::Bytes(new)) if lines::are_equal(old, new) => false,
            (Content::Bytes(old), Content::Bytes(new)) if old.lines().any(|line| has_line_near_start(new, line)) => {
                true
            }
            // A worktree whose directory is missing has no changes.
            _ if !worktree.root.join(".git").exists() => false,
            // With no line in common, this may be a sparse checkout or a filter such as LFS, so git is queried.
            _ => !Status::list(Git::in_worktree(worktree), &[path.as_bytes()], false)?.is_empty(),
        };
        Ok(WorkingFile { is_changed, ..file })
    }

    /// Whether `path` in `worktree` is a regular file with the lines and the mode that it has in `commit`, or is absent
    /// from both.
    pub fn matches_commit(&self, worktree: &Worktree, commit: ObjectId, path: &RepoPath) -> Result<bool> {
        let absolute_path = path.to_absolute(&worktree.root);
        let Some(metadata) = files::get_metadata(&absolute_path)? else {
            return Ok(!self.has_path(Some(commit), path)?);
        };
        let Some((kind, blob)) = self.find_regular_file(Some(commit), path)? else { return Ok(false) };
        // Converting line endings at most doubles the size.
        if self.has_mode_change(kind, &metadata) || self.get_blob_size(blob)? > metadata.len().saturating_mul(2) {
            return Ok(false);
        }
        let Content::Bytes(on_disk) = Content::read_with_metadata(&absolute_path, Some(&metadata))? else {
            return Ok(false);
        };
        Ok(lines::are_equal(&self.read_blob(blob)?, &on_disk))
    }

    /// Whether git compares the executable bit of files on disk (`core.fileMode`).
    pub fn tracks_file_mode(&self) -> bool {
        cfg!(unix) && self.gix.config_snapshot().boolean("core.fileMode") != Some(false)
    }

    /// Whether `commit` has a regular file at `path` whose executable bit differs from that of the permissions `mode`.
    pub fn differs_in_mode(&self, commit: Option<ObjectId>, path: &RepoPath, mode: u32) -> Result<bool> {
        let was_executable = self.find_regular_file(commit, path)?.map(|(kind, _)| kind == EntryKind::BlobExecutable);
        Ok(was_executable == Some(mode & 0o100 == 0) && self.tracks_file_mode())
    }

    fn has_mode_change(&self, committed_kind: EntryKind, metadata: &Metadata) -> bool {
        let was_executable = committed_kind == EntryKind::BlobExecutable;
        metadata.is_file() && files::is_executable(metadata) != was_executable && self.tracks_file_mode()
    }

    fn find_regular_file(&self, commit: Option<ObjectId>, path: &RepoPath) -> Result<Option<(EntryKind, ObjectId)>> {
        let entry = commit.map(|commit| self.look_up_path(commit, path)).transpose()?.flatten();
        Ok(entry.filter(|(kind, _)| matches!(kind, EntryKind::Blob | EntryKind::BlobExecutable)))
    }
}

/// Whether `line` is among the first 64 lines of `text`.
fn has_line_near_start(text: &[u8], line: &[u8]) -> bool {
    !line.is_empty() && text.lines().take(64).any(|candidate| candidate == line)
}
