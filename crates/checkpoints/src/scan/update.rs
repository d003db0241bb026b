//! Applies the current state of the paths that may have changed to the cache.

use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;
use gatepost_core::files;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;

use super::cache::{FileCache, Node};
use super::capture::CaptureRequest;
use super::coverage::{Coverage, Discovered, Usage, is_covered_name};
use super::mount_tables::MountTables;
use super::stat::{FileStat, FileType, has_entries, is_masked_directory, read_stat};
use super::{ScanResult, Scanner, build_request};
use crate::change::Change;
use crate::version::{Content, Exclusion, Source, Version, are_equivalent};

/// Larger files are read on several threads, with a deadline.
const MAX_CONFIRMED_BYTES: u64 = 64 << 10;

pub(super) struct CacheUpdate<'a> {
    scanner: &'a Scanner<'a>,
    cache: &'a mut FileCache,
    coverage: Coverage<'a>,
    result: &'a mut ScanResult,
    is_first: bool,
    started: Timestamp,
    /// The files to read, each with whether its new version is a change.
    requests: Vec<(CaptureRequest, bool)>,
    visited: BTreeSet<RepoPath>,
    /// By the root of each untracked directory.
    usages: HashMap<RepoPath, Usage>,
    /// Read when the first path turns up that may be a sandbox's.
    mount_tables: Option<MountTables>,
    /// The directories with a new entry that a sandbox hides or has created.
    incomplete_directories: Vec<RepoPath>,
}

impl<'a> CacheUpdate<'a> {
    pub fn new(
        scanner: &'a Scanner<'a>,
        cache: &'a mut FileCache,
        coverage: Coverage<'a>,
        result: &'a mut ScanResult,
        is_first: bool,
    ) -> Self {
        Self {
            scanner,
            cache,
            coverage,
            result,
            is_first,
            started: Timestamp::now(),
            requests: Vec::new(),
            visited: BTreeSet::new(),
            usages: HashMap::new(),
            mount_tables: None,
            incomplete_directories: Vec::new(),
        }
    }

    /// `forced_paths` are examined even if their metadata is unchanged. Returns whether any file is in the user store.
    pub fn run(
        mut self,
        stale_paths: BTreeSet<RepoPath>,
        forced_paths: &BTreeSet<RepoPath>,
        trust_copies: bool,
    ) -> bool {
        self.cache.get_entries(&RepoPath::default());
        // A directory sorts before its entries.
        for path in stale_paths {
            let is_forced = forced_paths.contains(&path);
            // A path that is not in the cache is found through the closest ancestor that is.
            let mut ancestors = std::iter::successors(Some(path), RepoPath::parent);
            let known_path = ancestors.find(|path| self.cache.get_node(path).is_some()).unwrap_or_default();
            if self.visited.insert(known_path.clone()) {
                self.examine_path(&known_path, is_forced, trust_copies);
            }
        }
        // The next scan lists them again.
        for directory in std::mem::take(&mut self.incomplete_directories) {
            if let Some(node) = self.cache.get_node(&directory).cloned() {
                self.cache.set_node(&directory, Some(Node { is_racy: true, ..node }));
            }
        }
        self.capture_requested_files()
    }

    fn examine_path(&mut self, path: &RepoPath, is_forced: bool, trust_copies: bool) {
        let Some(node) = self.cache.get_node(path).cloned() else {
            self.discover_new_entries(path, self.is_first);
            return;
        };
        let absolute_path = path.to_absolute(&self.scanner.worktree.root);
        let stat = match read_stat(&absolute_path) {
            Ok(Some(stat)) => stat,
            Ok(None) => return self.set_version(path, None, true),
            // The last known version stays available.
            Err(_) => return,
        };
        let is_unchanged = stat.compute_signature() == node.signature;
        let is_directory = stat.file_type == FileType::Directory;
        match &node.version {
            _ if is_unchanged && !node.is_racy && !is_forced => {}
            Version::Directory { .. } if is_directory && is_masked_directory(&absolute_path) => {
                self.visited.extend(self.cache.list_nodes(path).into_iter().map(|(path, _)| path));
            }
            Version::Directory { .. } if is_directory => {
                let is_full = node.partial.is_some() && self.coverage.find_untracked_root(path).is_some();
                let is_partial = is_full || !self.discover_new_entries(path, node.partial.is_some());
                let partial = is_partial.then(|| self.coverage.classify_large(path));
                self.set_version(path, Some((stat, Version::Directory { mode: stat.mode })), true);
                let node = self.cache.get_node(path).cloned().map(|node| Node { partial, ..node });
                self.cache.set_node(path, node);
            }
            // Confirming a racy file needs no lookup in git's trees.
            Version::File { content, .. } if is_unchanged && !is_forced && self.has_small_content(path, content) => {
                self.set_version(path, Some((stat, node.version.clone())), false);
            }
            Version::File { content, .. } | Version::Symlink { content } if !is_directory => {
                let stored = Some(content.clone()).filter(|content| trust_copies && !content.is_committed());
                self.requests.push((build_request(&mut self.coverage, path.clone(), stat, stored), true));
            }
            // The earlier content is unknown, so whatever is there now must not count as created.
            Version::Excluded(_) => _ = self.discover_path(path, is_unchanged || is_directory),
            _ => _ = self.discover_path(path, false),
        }
    }

    /// Whether `content` is small, and the file at `path` has it.
    fn has_small_content(&self, path: &RepoPath, content: &Content) -> bool {
        let read = || files::read_prefix(&path.to_absolute(&self.scanner.worktree.root), MAX_CONFIRMED_BYTES);
        content.size < MAX_CONFIRMED_BYTES
            && read().and_then(|bytes| self.scanner.store.compute_id(&bytes)).is_ok_and(|id| id == content.id)
    }

    /// Returns `false` if the limits left out a file.
    fn discover_new_entries(&mut self, directory: &RepoPath, is_silent: bool) -> bool {
        let Ok(entries) = directory.to_absolute(&self.scanner.worktree.root).read_dir() else { return true };
        let is_primary = self.scanner.worktree.id.is_primary();
        let known_entries = self.cache.get_entries(directory);
        let is_new = |name: &std::ffi::OsString| {
            let is_own_git_dir = directory.as_bytes().is_empty() && name == ".git" && is_primary;
            is_covered_name(name) && !is_own_git_dir && !known_entries.contains_key(name.as_encoded_bytes().as_bstr())
        };
        let names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).filter(is_new).collect();
        names.iter().all(|name| self.discover_path(&directory.join(name.as_encoded_bytes()), is_silent))
    }

    /// Returns `false` if `path` is a file that exceeds the limits of its directory.
    fn discover_path(&mut self, path: &RepoPath, is_silent: bool) -> bool {
        let untracked_root = path.parent().and_then(|parent| self.coverage.find_untracked_root(&parent));
        let mut usage = untracked_root.as_ref().map(|root| self.get_usage(root));
        let (mut discovered, mut is_within_limits) = (Vec::new(), true);
        if self.coverage.discover(path.clone(), usage.as_mut(), &mut discovered) {
            self.usages.extend(untracked_root.zip(usage));
        } else if let Ok(Some(stat)) = read_stat(&path.to_absolute(&self.scanner.worktree.root)) {
            is_within_limits = stat.file_type == FileType::Directory;
            discovered.push(Discovered {
                path: path.clone(),
                stat,
                exclusion: Some(self.coverage.classify_large(path)),
            });
        }
        for Discovered { path, stat, exclusion } in discovered {
            self.visited.insert(path.clone());
            let is_masked = stat.file_type == FileType::Directory
                && is_masked_directory(&path.to_absolute(&self.scanner.worktree.root));
            match (exclusion, stat.file_type) {
                (None, _) if is_masked || self.is_placeholder(&path, &stat) => {
                    self.incomplete_directories.extend(path.parent())
                }
                (Some(reason), _) => self.set_version(&path, Some((stat, Version::Excluded(reason))), !is_silent),
                (None, FileType::Directory) => {
                    self.set_version(&path, Some((stat, Version::Directory { mode: stat.mode })), !is_silent);
                }
                (None, _) => {
                    self.remove_descendants(&path);
                    self.requests.push((build_request(&mut self.coverage, path, stat, None), !is_silent));
                }
            }
        }
        is_within_limits
    }

    fn get_usage(&mut self, untracked_root: &RepoPath) -> Usage {
        *self.usages.entry(untracked_root.clone()).or_insert_with(|| {
            let mut usage = Usage::default();
            for (_, node) in self.cache.list_nodes(untracked_root) {
                usage.add(node.version.content().map(|content| content.size));
            }
            usage
        })
    }

    fn capture_requested_files(mut self) -> bool {
        // If the time runs out, the large files are the ones left over.
        self.requests.sort_by_key(|(request, _)| request.stat.size >> 16);
        let (requests, are_changes): (Vec<_>, Vec<_>) = std::mem::take(&mut self.requests).into_iter().unzip();
        let versions = self.scanner.capture_files(&requests, &mut self.result.errors);
        let uses_user_store =
            versions.iter().flatten().filter_map(Version::content).any(|it| it.source == Source::UserStore);
        for ((request, is_change), version) in requests.iter().zip(are_changes).zip(versions) {
            self.set_version(&request.path, version.map(|version| (request.stat, version)), is_change);
        }
        uses_user_store
    }

    fn remove_descendants(&mut self, directory: &RepoPath) {
        for (path, node) in self.cache.list_nodes(directory).into_iter().rev() {
            self.cache.set_node(&path, None);
            self.result.changes.files.push(Change { key: path, before: Some(node.version), after: None });
        }
    }

    /// Whether `path` is an empty file or directory that a sandbox has created as a mount point, for as long as a
    /// command runs.
    fn is_placeholder(&mut self, path: &RepoPath, stat: &FileStat) -> bool {
        let absolute_path = path.to_absolute(&self.scanner.worktree.root);
        let is_candidate = match (stat.file_type, stat.mode) {
            (FileType::File, 0o444) => stat.size == 0 && !self.coverage.is_tracked(path, false),
            (FileType::Directory, 0o700) => !has_entries(&absolute_path),
            _ => false,
        };
        // The sandbox may have exited and removed `path` before the tables were read.
        is_candidate
            && (self.mount_tables.get_or_insert_with(MountTables::read).has_mount_point(&absolute_path)
                || !absolute_path.exists())
    }

    fn set_version(&mut self, path: &RepoPath, state: Option<(FileStat, Version)>, is_change: bool) {
        if !state.as_ref().is_some_and(|(_, version)| version.is_directory()) {
            self.remove_descendants(path);
        }
        let node = state.as_ref().map(|(stat, version)| Node {
            signature: stat.compute_signature(),
            is_racy: stat.is_racy(self.started) || *version == Version::Excluded(Exclusion::Pending),
            partial: None,
            version: version.clone(),
        });
        let signature = node.as_ref().map(|node| node.signature);
        let is_pending = matches!(state, Some((_, Version::Excluded(Exclusion::Pending))));
        // A file that was only to be verified keeps its known version.
        if is_pending && self.cache.get_node(path).map(|node| node.signature) == signature {
            return;
        }
        let previous = self.cache.set_node(path, node);
        let (before, (stat, after)) = (previous.map(|node| node.version), state.unzip());
        if is_change && !are_equivalent(before.as_ref(), after.as_ref()) {
            self.result.change_times.extend(stat.map(|stat| (path.clone(), stat.change_time())));
            self.result.changes.files.push(Change { key: path.clone(), before, after });
        }
    }
}
