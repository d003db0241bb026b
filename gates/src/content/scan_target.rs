//! The target of a scan, and the source of each of its files.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Context, Error, Result, files, text};
use gatepost_repo::{Delta, Entry, Kind, ObjectId, Repo};

use super::report::SkipReason;
use super::{MAX_FILE_BYTES, MAX_NEW_FILE_BYTES};

/// A file on disk that is scanned in full.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct DiskFile {
    /// The path shown in findings.
    pub display_path: RepoPath,
    /// The path matched against the policy's patterns.
    pub path: RepoPath,
    pub absolute_path: PathBuf,
}

#[derive(Debug, Clone, Copy)]
pub enum ScanTarget<'a> {
    /// The lines that the index has and none of `parents` has.
    Staged {
        parents: &'a [ObjectId],
    },
    /// The lines that `commit` has and none of `parents` has.
    Commit {
        commit: ObjectId,
        parents: &'a [ObjectId],
    },
    Files(&'a [DiskFile]),
}

fn require_repo(repo: Option<&Repo>) -> Result<&Repo> {
    repo.ok_or_else(|| Error::new("this is not a git repository"))
}

impl<'a> ScanTarget<'a> {
    pub(crate) fn compute_delta(self, repo: Option<&Repo>) -> Result<Delta> {
        match self {
            Self::Staged { parents } => require_repo(repo)?.diff_index(parents),
            Self::Commit { commit, parents } => require_repo(repo)?.diff_commit(commit, parents),
            Self::Files(_) => Ok(Delta::default()),
        }
    }

    pub(crate) fn list_items(
        self,
        delta: &'a Delta,
        is_renamed: impl Fn(ObjectId, &RepoPath) -> bool,
    ) -> Vec<ScanItem<'a>> {
        if let Self::Files(files) = self {
            let build_item = |file: &'a DiskFile| ScanItem {
                path: &file.path,
                display_path: &file.display_path,
                source: ContentSource::Disk(&file.absolute_path),
                parent_blobs: Vec::new(),
            };
            return files.iter().map(build_item).collect();
        }
        let build_item = |(path, entry, parent_blobs): (_, Entry, _)| {
            let source = match entry.kind {
                Kind::File if is_renamed(entry.id, path) => ContentSource::Skipped(SkipReason::Unchanged),
                Kind::File => ContentSource::Blob(entry.id),
                Kind::Symlink => ContentSource::Link(entry.id),
                Kind::Submodule | Kind::Directory => ContentSource::Skipped(SkipReason::Submodule),
            };
            ScanItem { path, display_path: path, source, parent_blobs }
        };
        delta.additions().map(build_item).collect()
    }
}

#[derive(Debug)]
enum ContentSource<'a> {
    Blob(ObjectId),
    Link(ObjectId),
    Disk(&'a Path),
    Skipped(SkipReason),
}

/// One file of a scan.
#[derive(Debug)]
pub(crate) struct ScanItem<'a> {
    pub path: &'a RepoPath,
    pub display_path: &'a RepoPath,
    source: ContentSource<'a>,
    /// The blobs that the parents have at this path.
    pub parent_blobs: Vec<ObjectId>,
}

impl<'a> ScanItem<'a> {
    /// For text that the caller already has.
    pub fn for_message(path: &'a RepoPath, display_path: &'a RepoPath) -> Self {
        Self { path, display_path, source: ContentSource::Skipped(SkipReason::Special), parent_blobs: Vec::new() }
    }

    pub fn is_displayed_from_root(&self) -> bool {
        self.display_path == self.path
    }

    /// Returns the file's size, or the reason that it has no content to check.
    pub fn get_size(&self, repo: Option<&Repo>) -> Result<std::result::Result<u64, SkipReason>> {
        Ok(match self.source {
            ContentSource::Skipped(skip) => Err(skip),
            ContentSource::Link(_) => Err(SkipReason::Link),
            ContentSource::Blob(id) => Ok(require_repo(repo)?.get_blob_size(id)?),
            ContentSource::Disk(location) => match files::get_metadata(location)? {
                None => Err(SkipReason::Missing),
                Some(file) if file.is_symlink() => Err(SkipReason::Link),
                Some(file) if file.is_dir() => Err(SkipReason::Submodule),
                Some(file) if !file.is_file() => Err(SkipReason::Special),
                Some(file)
                    if file.len() > MAX_NEW_FILE_BYTES && repo.is_some_and(|repo| repo.is_lfs_tracked(location)) =>
                {
                    Err(SkipReason::Lfs)
                }
                Some(file) => Ok(file.len()),
            },
        })
    }

    /// The file's path if it is read from disk and not from a blob.
    pub fn get_disk_path(&self) -> Option<&Path> {
        if let ContentSource::Disk(location) = self.source { Some(location) } else { None }
    }

    pub fn read_link_target(&self, repo: Option<&Repo>) -> Result<Vec<u8>> {
        match self.source {
            ContentSource::Disk(location) => Ok(paths::to_bytes(&files::read_link(location)?).to_vec()),
            _ => self.read_content(repo, 0),
        }
    }

    /// `size` is the result of [`Self::get_size`], which saves reading the metadata again.
    pub fn read_content(&self, repo: Option<&Repo>, size: u64) -> Result<Vec<u8>> {
        match self.source {
            ContentSource::Blob(id) | ContentSource::Link(id) => require_repo(repo)?.read_blob(id),
            ContentSource::Disk(location) => {
                let mut bytes = Vec::with_capacity(size.min(MAX_FILE_BYTES) as usize + 1);
                let result = File::open(location).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
                result.map(|_| bytes).context(|| format!("cannot read {}", text::format_path(location)))
            }
            ContentSource::Skipped(skip) => Err(Error::new(format!("it cannot be read ({skip})"))),
        }
    }
}
