//! The content of a worktree that its commit cannot restore. Walks the file system, so no git setting hides a file.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use gatepost_checkpoints::snapshot::Permissions;
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::time::Timestamp;
use gatepost_core::{Context, Result, files, text};
use gatepost_policy::{Policy, is_known_cache};
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::{Kind, Repo, Status, TrackedFile};

/// The files in a worktree's git directory whose mtime indicates activity.
const ACTIVITY_FILES: [&str; 6] = ["HEAD", "index", "logs/HEAD", "reftable", "FETCH_HEAD", "COMMIT_EDITMSG"];
/// The modes that a checkout gives to files under the usual umasks.
const CHECKOUT_MODES: [u32; 4] = [0o644, 0o664, 0o755, 0o775];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScanDepth {
    /// For listings. Skips cache directories.
    Quick,
    /// Before a removal. Runs `git status` and visits every directory.
    Thorough,
}

#[derive(Debug, PartialEq, Eq)]
pub struct WorktreeContents {
    /// Staged, unstaged and untracked files, and modified assume-unchanged or skip-worktree files.
    pub changed: BTreeSet<RepoPath>,
    /// Every file that is neither in the index nor in a cache.
    pub outside_git: BTreeSet<RepoPath>,
    pub repositories: BTreeSet<RepoPath>,
    /// Collected only at [`ScanDepth::Thorough`].
    pub permissions: Permissions,
    pub last_change: Timestamp,
    /// The size and mtime of each inspected file, so that a second scan detects writes.
    file_stats: BTreeSet<(RepoPath, u64, Timestamp)>,
}

impl WorktreeContents {
    pub fn read(repo: &Repo, policy: &Policy, worktree: &Worktree, depth: ScanDepth) -> Result<Self> {
        let status = match depth {
            ScanDepth::Quick => repo.list_uncommitted(worktree)?,
            ScanDepth::Thorough => Status::list(Git::in_worktree(worktree), &[], false)?,
        };
        let tracked = repo.list_tracked_files(worktree)?;
        let mtimes = ACTIVITY_FILES.iter().filter_map(|name| files::get_mtime(&worktree.git_dir.join(name)));
        let mut contents = Self {
            changed: status
                .into_iter()
                .map(|entry| entry.path)
                .chain(find_hidden_edits(repo, worktree, &tracked)?)
                .collect(),
            outside_git: BTreeSet::new(),
            repositories: BTreeSet::new(),
            permissions: Permissions::default(),
            last_change: mtimes.max().unwrap_or_else(Timestamp::now),
            file_stats: BTreeSet::new(),
        };
        // A submodule's repository is in the worktree's git directory, even after `deinit`.
        let modules = files::list_directory(&worktree.git_dir.join("modules"))?;
        contents.repositories.extend(modules.iter().map(|name| RepoPath::new(name.as_encoded_bytes())));
        let mut walker =
            DirectoryWalker { root: &worktree.root, policy, tracked: &tracked, depth, pending: Vec::new() };
        walker.pending.push((RepoPath::default(), false));
        while let Some((directory, is_cache)) = walker.pending.pop() {
            let listed = walker.visit_directory(&directory, is_cache, &mut contents);
            listed.context(|| format!("cannot list {}", text::format_path(&directory.to_absolute(&worktree.root))))?;
        }
        Ok(contents)
    }
}

struct DirectoryWalker<'a> {
    root: &'a Path,
    policy: &'a Policy,
    tracked: &'a [TrackedFile],
    depth: ScanDepth,
    /// Directories to visit, each with whether it is inside a known cache.
    pending: Vec<(RepoPath, bool)>,
}

impl DirectoryWalker<'_> {
    fn visit_directory(
        &mut self,
        directory: &RepoPath,
        in_cache: bool,
        contents: &mut WorktreeContents,
    ) -> std::io::Result<()> {
        let (absolute_path, is_root) = (directory.to_absolute(self.root), directory.as_bytes().is_empty());
        let directory_metadata = absolute_path.symlink_metadata()?;
        contents.last_change = contents.last_change.max(directory_metadata.modified()?.into());
        let prefix = directory.join(b"");
        let first = self.tracked.partition_point(|file| file.path < prefix);
        let tracked = self.tracked.get(first..).unwrap_or_default();
        let count = tracked.partition_point(|file| file.path.as_bytes().starts_with(prefix.as_bytes()));
        let tracked = tracked.get(..count).unwrap_or_default();
        // A directory with tracked files is never a cache, regardless of its name.
        let is_untracked = tracked.is_empty() && !is_root;
        let is_cache = in_cache || (is_untracked && is_known_cache(&absolute_path));
        match (self.depth, is_cache || (is_untracked && self.policy.caches.matches(&directory.join(b"file")))) {
            (ScanDepth::Quick, true) => return Ok(()),
            (ScanDepth::Thorough, false) => {
                contents.permissions.directories.insert((directory.clone(), files::get_mode(&directory_metadata)));
            }
            _ => {}
        }
        for entry in fs::read_dir(&absolute_path)? {
            let entry = entry?;
            let name = entry.file_name();
            let path = directory.join(name.as_encoded_bytes());
            let is_bare = || absolute_path.join("objects").is_dir() && absolute_path.join("refs").is_dir();
            if name == ".git" || (name == "HEAD" && is_untracked && is_bare()) {
                contents.repositories.extend((!is_root).then(|| directory.clone()));
            } else if entry.file_type()?.is_dir() {
                self.pending.push((path, is_cache));
            } else if !is_cache {
                let is_tracked = tracked.binary_search_by(|file| file.path.cmp(&path)).is_ok();
                if !is_tracked || self.depth == ScanDepth::Thorough {
                    let metadata = entry.metadata()?;
                    let mtime = metadata.modified()?.into();
                    contents.last_change = contents.last_change.max(mtime);
                    contents.file_stats.insert((path.clone(), metadata.len(), mtime));
                    if is_tracked && metadata.is_file() && !CHECKOUT_MODES.contains(&files::get_mode(&metadata)) {
                        contents.permissions.files.insert((path.clone(), files::get_mode(&metadata)));
                    }
                }
                if !is_tracked && !self.policy.caches.matches(&path) {
                    contents.outside_git.insert(path);
                }
            }
        }
        Ok(())
    }
}

/// The assume-unchanged and skip-worktree files that differ from the index.
fn find_hidden_edits(repo: &Repo, worktree: &Worktree, tracked: &[TrackedFile]) -> Result<Vec<RepoPath>> {
    let (mut edited, mut to_hash) = (Vec::new(), Vec::new());
    for file in
        tracked.iter().filter(|file| file.is_hidden_from_status && !file.path.has_symlink_ancestor(&worktree.root))
    {
        let absolute_path = file.path.to_absolute(&worktree.root);
        match (files::get_metadata(&absolute_path)?, file.entry.kind) {
            (None, _) | (_, Kind::Directory | Kind::Submodule) => {}
            (Some(metadata), Kind::File) if metadata.is_file() => to_hash.push(file),
            (Some(metadata), Kind::Symlink)
                if metadata.is_symlink()
                    && paths::to_bytes(&files::read_link(&absolute_path)?) == repo.read_blob(file.entry.id)? => {}
            _ => edited.push(file.path.clone()),
        }
    }
    for batch in to_hash.chunks(100) {
        let call = Git::in_worktree(worktree).args(["hash-object", "--"]);
        let listing = call.args(batch.iter().map(|file| file.path.to_path())).run()?;
        let mut hashes = listing.lines();
        let differing = batch.iter().filter(|file| hashes.next() != Some(file.entry.id.to_string().as_bytes()));
        edited.extend(differing.map(|file| file.path.clone()));
    }
    Ok(edited)
}

/// Lists the tracked files with a `filter` attribute other than `lfs`. A clean filter may drop content, such as a
/// notebook's output.
pub fn list_filtered_files(repo: &Repo, worktree: &Worktree) -> Result<Vec<RepoPath>> {
    let tracked = repo.list_tracked_files(worktree)?;
    let names = tracked.iter().filter(|file| file.entry.kind == Kind::File).map(|file| file.path.as_bytes());
    let call = Git::in_worktree(worktree).args(["check-attr", "-z", "--stdin", "filter"]);
    let listing = call.input(bstr::join("\0", names)).run()?;
    let fields: Vec<_> = listing.split_str("\0").collect();
    let filtered = fields.as_chunks().0.iter().filter_map(|record| match *record {
        [_, _, b"unspecified" | b"unset" | b"lfs"] => None,
        [path, _, _] => Some(RepoPath::new(path)),
    });
    Ok(filtered.filter(|path| path.to_absolute(&worktree.root).exists()).collect())
}
