//! Reads files, and copies those whose bytes git cannot reproduce into the store.

use std::path::Path;
use std::time::Instant;

use bstr::ByteSlice;
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Error, Result, files, parallel, text};
use gatepost_repo::{LfsPointer, ObjectId, Repo};

use super::head_tree::CommittedBlob;
use super::stat::{FileStat, FileType};
use crate::store::Store;
use crate::version::{Content, ContentId, Exclusion, MAX_FILE_BYTES, Source, Version};

/// With fewer files than this, hashing them is cheaper than reading the index.
const MIN_FILES_FOR_INDEX: usize = 200;

pub(super) struct CaptureRequest {
    pub path: RepoPath,
    pub stat: FileStat,
    pub committed: Option<CommittedBlob>,
    pub is_ignored: bool,
    /// A stored copy of an earlier version, which is reused if the bytes are equal.
    pub stored: Option<Content>,
}

pub(super) struct Capturer<'a> {
    pub root: &'a Path,
    pub git_dir: &'a Path,
    pub store: &'a Store,
    pub deadline: Instant,
}

impl Capturer<'_> {
    /// The version of each requested file, or `None` if it has disappeared. An error is a failure to write the store.
    pub fn capture_files(&self, repo: &Repo, requests: &[CaptureRequest]) -> Vec<Result<Option<Version>>> {
        let committed: Vec<_> = requests.iter().filter(|request| request.committed.is_some()).collect();
        let is_worthwhile =
            committed.len() >= MIN_FILES_FOR_INDEX || committed.iter().any(|it| it.stat.size > MAX_FILE_BYTES);
        // A clean filter can hide an edit from the index without changing the size.
        let use_index = is_worthwhile && !repo.has_custom_filters();
        let index = use_index.then(|| repo.read_index_at(&self.git_dir.join("index")).ok()).flatten();
        let large_count = requests.iter().filter(|request| request.stat.size > 1 << 20).count();
        let map = if large_count > 1 { parallel::map_expensive_items } else { parallel::map_items };
        map(requests, repo, |repo: &Repo, request: &CaptureRequest| {
            let (unmodified_blob, size) =
                (index.as_ref().and_then(|index| find_unmodified(index, request)), request.stat.size);
            // An equal size rules out a conversion of line endings and an LFS pointer.
            let content = match unmodified_blob.filter(|&id| repo.has_object(id) && repo.get_blob_size(id) == Ok(size))
            {
                Some(id) => Content { id: ContentId(id), size, source: Source::Git },
                None if size > MAX_FILE_BYTES => {
                    let reason = if unmodified_blob.is_some() { Exclusion::Committed } else { Exclusion::LargeFile };
                    return Ok(Some(Version::Excluded(reason)));
                }
                None if Instant::now() > self.deadline => return Ok(Some(Version::Excluded(Exclusion::Pending))),
                None => match self.read_bytes(request) {
                    Ok(Some(bytes)) => self.save_bytes(repo, request, &bytes)?,
                    Ok(None) => return Ok(None),
                    Err(_) => return Ok(Some(Version::Excluded(Exclusion::Unreadable))),
                },
            };
            Ok(Some(match request.stat.file_type {
                FileType::Symlink => Version::Symlink { content },
                _ => Version::File { mode: request.stat.mode, content },
            }))
        })
    }

    fn read_bytes(&self, request: &CaptureRequest) -> Result<Option<Vec<u8>>> {
        let path = request.path.to_absolute(self.root);
        match request.stat.file_type {
            FileType::Symlink => Ok(Some(paths::to_bytes(&files::read_link(&path)?).to_vec())),
            _ => files::read_with_size_limit(&path, MAX_FILE_BYTES >> 20),
        }
    }

    fn save_bytes(&self, repo: &Repo, request: &CaptureRequest, bytes: &[u8]) -> Result<Content> {
        let (id, size) = (self.store.compute_id(bytes)?, bytes.len() as u64);
        let source = match &request.committed {
            Some(CommittedBlob { id: blob, submodule_git_dir }) if *blob == id.0 => {
                submodule_git_dir.clone().map_or(Source::Git, Source::Submodule)
            }
            Some(CommittedBlob { id: blob, submodule_git_dir: None })
                if let Some(source) = self.find_conversion(repo, ContentId(*blob), bytes) =>
            {
                source
            }
            _ if let Some(stored) = request.stored.as_ref().filter(|stored| stored.id == id) => stored.source.clone(),
            _ => {
                let source = if request.is_ignored { Source::UserStore } else { Source::CloneStore };
                self.store
                    .write_object(id, bytes, &source)
                    .map_err(|error: Error| error.with_context(&request.path))?;
                source
            }
        };
        Ok(Content { id, size, source })
    }

    /// The lossless conversion that turns `blob` into `bytes`, if there is one.
    fn find_conversion(&self, repo: &Repo, blob: ContentId, bytes: &[u8]) -> Option<Source> {
        if bytes.contains_str("\r\n") {
            let normalized = bytes.replace("\r\n", "\n");
            if self.store.compute_id(&normalized).ok()? == blob && normalized.replace("\n", "\r\n") == bytes {
                return Some(Source::GitCrlf(blob));
            }
        }
        let pointer =
            (repo.get_blob_size(blob.0).ok()? < LfsPointer::MAX_BYTES).then(|| repo.read_blob(blob.0))?.ok()?;
        (LfsPointer::parse(&pointer)?.sha256 == text::compute_sha256(bytes)).then_some(Source::GitLfs(blob))
    }
}

/// The committed blob of a file whose metadata matches its index entry.
fn find_unmodified(index: &gix::index::State, request: &CaptureRequest) -> Option<ObjectId> {
    let (stat, entry) = (&request.stat, index.entry_by_path(request.path.as_bytes().as_bstr())?);
    let to_nanos = |time: gix::index::entry::stat::Time| u64::from(time.secs) * 1_000_000_000 + u64::from(time.nsecs);
    let options = gix::index::entry::stat::Options { use_nsec: true, ..Default::default() };
    let is_unmodified = request.committed.as_ref()?.id == entry.id
        && to_nanos(entry.stat.mtime) == stat.mtime
        && (cfg!(not(unix)) || to_nanos(entry.stat.ctime) == stat.ctime)
        && entry.stat.size == stat.size as u32
        && !entry.stat.is_racy(index.timestamp(), options);
    is_unmodified.then_some(entry.id)
}
