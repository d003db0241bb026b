//! An in-process `git status` for the common case on Linux.
//!
//! `gatepost status` and `worktree prune` list the changes of every worktree, and are meant to be faster than running
//! `git status` in each; starting git for each worktree cannot achieve that. The `status` feature of gix would compile
//! its filter and attribute pipeline into every hook binary. That pipeline also runs the filter programs of the
//! repository's config, which [`Repo::open`] relies on gix never doing. This module defers to git wherever a filter
//! could matter.

use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use gatepost_core::files;
use gatepost_core::paths::RepoPath;
use gix::index::entry::{Flags, Mode, Stat, stat};
use gix::index::{Entry, State};
use rustix::fs::{AtFlags, FileType, OFlags, RawDir};

use crate::location::Worktree;
use crate::{IgnoreRules, IndexChildren, Repo, Status};

/// Above this index size, git's threads and caches outweigh its startup cost.
const MAX_INDEX_BYTES: u64 = 2 << 20;
const MAX_HASHED_MIB: u64 = 4;
const LISTING_BUFFER_BYTES: usize = 32 << 10;
const EXACT_STAT_OPTIONS: stat::Options =
    stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };

/// What `git status` would list, or `None` if only git can tell.
pub(crate) fn compute_status(repo: &Repo, worktree: &Worktree) -> Option<Vec<Status>> {
    let index = read_simple_index(repo, worktree).filter(|_| worktree.root.join(".git").exists())?;
    let root = open_directory(rustix::fs::CWD, &worktree.root)?;
    let pending = vec![(RepoPath::default(), index.entries())];
    let mut walker = StatusWalker { repo, worktree, index: &index, ignore_rules: None, pending, statuses: Vec::new() };
    let mut buffer = Vec::with_capacity(LISTING_BUFFER_BYTES);
    while let Some((directory, entries)) = walker.pending.pop() {
        let handle = open_directory(&root, if directory.as_bytes().is_empty() { b"." } else { directory.as_bytes() })?;
        walker.compare_directory(&directory, handle.as_fd(), entries, &mut buffer)?;
    }
    let mut statuses = walker.statuses;
    statuses.sort_by(|left, right| (left.is_untracked(), &left.path).cmp(&(right.is_untracked(), &right.path)));
    Some(statuses)
}

fn open_directory(parent: impl AsFd, path: impl rustix::path::Arg) -> Option<OwnedFd> {
    rustix::fs::openat(parent, path, OFlags::DIRECTORY | OFlags::CLOEXEC, rustix::fs::Mode::empty()).ok()
}

/// Returns the worktree's index if it equals HEAD and has only regular files and symbolic links.
fn read_simple_index(repo: &Repo, worktree: &Worktree) -> Option<State> {
    let path = worktree.git_dir.join("index");
    let is_supported = !repo.is_case_insensitive()
        && !worktree.git_dir.join("config.worktree").exists()
        && path.metadata().ok()?.len() <= MAX_INDEX_BYTES;
    let index = is_supported.then(|| repo.read_index_at(&path))?.ok()?;
    let unsupported_flags = Flags::STAGE_MASK | Flags::ASSUME_VALID | Flags::INTENT_TO_ADD | Flags::SKIP_WORKTREE;
    let is_unsupported = |entry: &Entry| entry.flags.intersects(unsupported_flags) || entry.mode == Mode::COMMIT;
    let staged = index.tree().filter(|tree| tree.num_entries.is_some())?.id;
    let committed = repo.get_tree_id(repo.read_head(&worktree.id).ok()?.commit?).ok()?;
    (staged == committed && !index.entries().iter().any(is_unsupported)).then_some(index)
}

struct StatusWalker<'a> {
    repo: &'a Repo,
    worktree: &'a Worktree,
    index: &'a State,
    /// Loaded at the first untracked path.
    ignore_rules: Option<IgnoreRules>,
    /// The directories that are still to be read, each with the index entries below it.
    pending: Vec<(RepoPath, &'a [Entry])>,
    statuses: Vec<Status>,
}

impl<'a> StatusWalker<'a> {
    fn compare_directory(
        &mut self,
        directory: &RepoPath,
        handle: BorrowedFd,
        entries: &'a [Entry],
        buffer: &mut Vec<u8>,
    ) -> Option<()> {
        let tracked = IndexChildren::new(self.index, directory.as_bytes(), entries);
        let mut is_on_disk = vec![false; tracked.children.len()];
        let mut listing = RawDir::new(handle, buffer.spare_capacity_mut());
        while let Some(directory_entry) = listing.next() {
            let directory_entry = directory_entry.ok().filter(|it| it.file_type() != FileType::Unknown)?;
            let (name, file_type) = (directory_entry.file_name().to_bytes(), directory_entry.file_type());
            let is_directory = file_type == FileType::Directory;
            if let Some(child_index) = tracked.find_child(name, is_directory) {
                is_on_disk[child_index] = true;
                let entries = tracked.children[child_index].entries;
                if is_directory {
                    self.pending.push((directory.join(name), entries));
                } else if self.has_changed(handle, directory_entry.file_name(), entries.first()?)? {
                    self.statuses.push(Status::new(directory.join(name), *b" M"));
                }
            } else if name == b".git" {
                // Below the root, `.git` marks a nested repository.
                directory.as_bytes().is_empty().then_some(())?;
            } else if tracked.find_child(name, !is_directory).is_some() {
                return None;
            } else if !matches!(name, b"." | b"..") {
                self.add_untracked(directory.join(name), file_type)?;
            }
        }
        let missing = std::iter::zip(&tracked.children, is_on_disk).filter(|(_, is_on_disk)| !is_on_disk);
        for entry in missing.flat_map(|(child, _)| child.entries) {
            self.statuses.push(Status::new(RepoPath::new(entry.path(self.index)), *b" D"));
        }
        Some(())
    }

    fn add_untracked(&mut self, path: RepoPath, file_type: FileType) -> Option<()> {
        if self.ignore_rules.is_none() {
            self.ignore_rules = self.repo.load_ignore_rules(self.worktree).ok();
        }
        let is_ignored = self.ignore_rules.as_mut()?.is_ignored(&path, file_type == FileType::Directory).ok()?;
        match file_type {
            _ if is_ignored => {}
            FileType::Directory => self.pending.push((path, &[])),
            FileType::RegularFile | FileType::Symlink => self.statuses.push(Status::new(path, *b"??")),
            _ => {}
        }
        Some(())
    }

    /// Returns `None` if the result depends on git's config or filters.
    fn has_changed(&self, directory: BorrowedFd, name: &CStr, entry: &Entry) -> Option<bool> {
        let metadata = rustix::fs::statat(directory, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let mode = match FileType::from_raw_mode(metadata.st_mode) {
            FileType::Symlink => Mode::SYMLINK,
            FileType::RegularFile if metadata.st_mode & 0o100 == 0 => Mode::FILE,
            FileType::RegularFile => Mode::FILE_EXECUTABLE,
            _ => return None,
        };
        let current_stat = (mode == entry.mode).then(|| to_index_stat(&metadata))?;
        if entry.stat.matches(&current_stat, EXACT_STAT_OPTIONS)
            && !entry.stat.is_racy(self.index.timestamp(), EXACT_STAT_OPTIONS)
        {
            return Some(false);
        }
        // Like git, treat a different size as a change, and size 0 as "not recorded".
        if entry.stat.size != current_stat.size && entry.stat.size != 0 {
            return Some(true);
        }
        let path = (mode != Mode::SYMLINK).then(|| RepoPath::new(entry.path(self.index)))?;
        let bytes = files::read_with_size_limit(&path.to_absolute(&self.worktree.root), MAX_HASHED_MIB).ok()??;
        (self.repo.hash_blob(&bytes).ok()? == entry.id).then_some(false)
    }
}

/// Truncates each field to 32 bits, as the index does.
#[allow(clippy::unnecessary_cast, reason = "the types of the fields differ between architectures")]
fn to_index_stat(metadata: &rustix::fs::Stat) -> Stat {
    Stat {
        mtime: stat::Time { secs: metadata.st_mtime as u32, nsecs: metadata.st_mtime_nsec as u32 },
        ctime: stat::Time { secs: metadata.st_ctime as u32, nsecs: metadata.st_ctime_nsec as u32 },
        dev: metadata.st_dev as u32,
        ino: metadata.st_ino as u32,
        uid: metadata.st_uid,
        gid: metadata.st_gid,
        size: metadata.st_size as u32,
    }
}
