//! Brings a worktree's checkpoint up to date, and reports what changed since the previous one.

mod cache;
mod cache_file;
mod capture;
mod coverage;
mod directory_encoding;
mod fsmonitor;
mod head_tree;
mod mount_tables;
mod stat;
mod update;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Instant;

use bstr::ByteSlice;
pub(crate) use cache::FileCache;
pub(crate) use cache_file::CachePosition;
use capture::{CaptureRequest, Capturer};
use coverage::Coverage;
pub(crate) use coverage::is_covered_name;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, files};
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use head_tree::HeadTree;
use stat::{FileStat, FileType, read_stat};
pub(crate) use stat::{read_inode, read_signature};
use update::CacheUpdate;

use crate::change::ChangeSet;
use crate::git_state::{GitState, exists_on_disk};
use crate::store::Store;
use crate::version::{Content, Exclusion, MAX_FILE_BYTES, Source, Version};

pub(crate) struct Scanner<'a> {
    pub repo: &'a Repo,
    pub worktree: &'a Worktree,
    pub store: &'a Store,
    /// Files that are not copied by then are left for the next scan.
    pub deadline: Instant,
}

#[derive(Default)]
pub(crate) struct ScanResult {
    pub changes: ChangeSet,
    /// The ctime of each changed file that still exists.
    pub change_times: BTreeMap<RepoPath, Timestamp>,
    /// The paths of changed index entries that differed from HEAD before the scan.
    pub staged_paths: BTreeSet<RepoPath>,
    /// Failures that affected only some files, or only the refs.
    pub errors: Vec<Error>,
}

impl<'a> Scanner<'a> {
    /// Updates `cache`. If `is_first`, the cache is empty and nothing counts as a change. Without `needs_shared_refs`,
    /// the branches, tags and stash entries in `cache` may stay outdated.
    pub fn scan_worktree(&self, cache: &mut FileCache, is_first: bool, needs_shared_refs: bool) -> ScanResult {
        let (mut result, previous_header) = (ScanResult::default(), cache.header.clone());
        let mut stale_paths = self.find_stale_paths(cache);
        let mut forced_paths = BTreeSet::new();
        let git_changes = if needs_shared_refs || !cache.header.git.has_current_checkout(self.repo, self.worktree) {
            self.scan_git_state(&mut cache.header.git, is_first, &mut result.errors)
        } else {
            Ok(Default::default())
        };
        match git_changes {
            Ok((changes, committed_paths)) => {
                // A file that git could reproduce may now need a copy, and an untracked directory may now be tracked.
                forced_paths.extend(committed_paths.into_iter().chain(changes.index.iter().map(|it| it.key.clone())));
                let paths = changes.index.iter().map(|change| change.key.clone());
                result.staged_paths = paths.filter(|path| previous_header.git.staged.contains_key(path)).collect();
                result.changes = changes;
            }
            Err(error) => result.errors.push(error.with_context("cannot record the refs and the index")),
        }
        // The user store may be another one than last time: in a container, or after it expired.
        let is_user_store_lost =
            cache.header.user_store_id.take_if(|id| Some(&*id) != self.read_user_store_id().as_ref());
        if is_user_store_lost.is_some() {
            let is_lost = |version: &Version| version.content().is_some_and(|it| it.source == Source::UserStore);
            let nodes = cache.list_nodes(&RepoPath::default());
            forced_paths.extend(nodes.into_iter().filter(|(_, node)| is_lost(&node.version)).map(|(path, _)| path));
        }
        stale_paths.extend(forced_paths.iter().cloned());

        let git_state = cache.header.git.clone();
        let head = HeadTree::new(self.repo, &self.worktree.root, git_state.head_commit());
        let coverage = Coverage::new(self.repo, self.worktree, head, &git_state.staged);
        let update = CacheUpdate::new(self, cache, coverage, &mut result, is_first);
        if update.run(stale_paths, &forced_paths, is_user_store_lost.is_none()) && cache.header.user_store_id.is_none()
        {
            cache.header.user_store_id = self.create_user_store_id();
        }
        // The earlier id makes the next scan try again to copy the files of the lost store.
        if is_user_store_lost.is_some() && !result.errors.is_empty() {
            cache.header.user_store_id = is_user_store_lost;
        }
        result.errors.extend(self.save_staged_blobs(&result.changes, &git_state, is_first).err());

        let token = std::mem::replace(&mut cache.header.fsmonitor_token, previous_header.fsmonitor_token.clone());
        // An older token stays valid, so a new one alone is no reason to write.
        cache.is_modified |= is_first || cache.header != previous_header;
        let has_pending_files = cache.header.exclusions.values().any(|&reason| reason == Exclusion::Pending);
        cache.header.fsmonitor_token = token.filter(|_| !has_pending_files);
        result
    }

    /// The current version of each of `paths`, whether or not a scan of the worktree would cover it.
    pub fn scan_paths(&self, paths: &[RepoPath], errors: &mut Vec<Error>) -> Vec<Option<Version>> {
        if paths.is_empty() {
            return Vec::new();
        }
        let commit = self.repo.read_head(&self.worktree.id).ok().and_then(|head| head.commit);
        let (head, no_staged) = (HeadTree::new(self.repo, &self.worktree.root, commit), BTreeMap::new());
        let mut coverage = Coverage::new(self.repo, self.worktree, head, &no_staged);
        let (mut versions, mut requests, mut indices) = (vec![None; paths.len()], Vec::new(), Vec::new());
        for ((index, path), version) in paths.iter().enumerate().zip(&mut versions) {
            match read_stat(&path.to_absolute(&self.worktree.root)) {
                Err(_) => *version = Some(Version::Excluded(Exclusion::Unreadable)),
                Ok(None) => {}
                Ok(Some(_)) if path.has_symlink_ancestor(&self.worktree.root) => {}
                Ok(Some(FileStat { file_type: FileType::Directory, mode, .. })) => {
                    *version = Some(Version::Directory { mode })
                }
                Ok(Some(stat)) => {
                    requests.push(build_request(&mut coverage, path.clone(), stat, None));
                    indices.push(index);
                }
            }
        }
        for (index, version) in indices.into_iter().zip(self.capture_files(&requests, errors)) {
            versions[index] = version;
        }
        versions
    }

    fn capture_files(&self, requests: &[CaptureRequest], errors: &mut Vec<Error>) -> Vec<Option<Version>> {
        let Worktree { root, git_dir, .. } = self.worktree;
        let capturer = Capturer { root, git_dir, store: self.store, deadline: self.deadline };
        let (results, mut first_error) = (capturer.capture_files(self.repo, requests), None);
        let versions = results.into_iter().map(|result| {
            result.unwrap_or_else(|error| {
                first_error.get_or_insert(error);
                Some(Version::Excluded(Exclusion::Pending))
            })
        });
        let versions = versions.collect();
        errors.extend(first_error.map(|error| error.with_context("cannot save a checkpoint")));
        versions
    }

    /// The paths that may have changed: those that fsmonitor reports, or else those whose metadata differs.
    fn find_stale_paths(&self, cache: &mut FileCache) -> BTreeSet<RepoPath> {
        let previous_token = cache.header.fsmonitor_token.as_ref().map(|token| token.as_bstr());
        let response = fsmonitor::query_daemon(self.worktree, previous_token);
        let (token, reported_paths) = response.map_or((None, None), |it| (Some(it.token), it.changed_paths));
        cache.is_modified |= token.is_some() && reported_paths.is_none();
        cache.header.fsmonitor_token = token;
        let reported_paths: BTreeSet<_> =
            reported_paths.unwrap_or_else(|| vec![RepoPath::default()]).into_iter().collect();
        let directories: BTreeSet<_> = reported_paths.iter().flat_map(|path| cache.list_directories(path)).collect();
        let stale_paths = cache.find_stale_paths(&self.worktree.root, &Vec::from_iter(directories));
        stale_paths.into_iter().chain(reported_paths).collect()
    }

    fn scan_git_state(
        &self,
        state: &mut GitState,
        is_first: bool,
        errors: &mut Vec<Error>,
    ) -> Result<(ChangeSet, Vec<RepoPath>)> {
        let previous = (!is_first && *state != GitState::default()).then_some(&*state);
        let current = GitState::read(self.repo, self.worktree, self.store, previous, errors)?;
        let differences = previous
            .map(|previous| previous.diff(self.repo, self.worktree, self.store, &current, errors))
            .transpose()?;
        *state = current;
        Ok(differences.unwrap_or_default())
    }

    /// Copies newly staged content, which git prunes once nothing refers to it.
    fn save_staged_blobs(&self, changes: &ChangeSet, git_state: &GitState, is_first: bool) -> Result<()> {
        if !exists_on_disk(self.worktree) || (changes.is_empty() && !is_first) {
            return Ok(());
        }
        let changed_paths: HashSet<_> = changes.index.iter().map(|change| &change.key).collect();
        let staged = git_state.staged.values().filter(|change| is_first || changed_paths.contains(&change.key));
        for entry in staged.flat_map(|change| &change.after).take_while(|_| Instant::now() < self.deadline) {
            let is_missing = !self.store.contains(entry.id) && self.repo.has_object(entry.id.0);
            if is_missing && self.repo.get_blob_size(entry.id.0)? <= MAX_FILE_BYTES {
                self.store.write_object(entry.id, &self.repo.read_blob(entry.id.0)?, &Source::CloneStore)?;
            }
        }
        Ok(())
    }

    fn read_user_store_id(&self) -> Option<String> {
        String::from_utf8(files::read_file(&self.store.get_user_directory().ok()?.join("store-id")).ok()??).ok()
    }

    fn create_user_store_id(&self) -> Option<String> {
        let path = self.store.get_user_directory().ok()?.join("store-id");
        files::create_atomically(&path, Timestamp::now().as_micros().to_string().as_bytes()).ok()?;
        self.read_user_store_id()
    }
}

fn build_request(coverage: &mut Coverage, path: RepoPath, stat: FileStat, stored: Option<Content>) -> CaptureRequest {
    let committed = coverage.head.find_blob(&path);
    let is_ignored = committed.is_none() && coverage.is_ignored(&path, false);
    CaptureRequest { path, stat, committed, is_ignored, stored }
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::Duration;

    use gatepost_repo::location::Location;

    use super::*;

    /// A test cannot write within one tick of the file system's clock, so this one sets the cached signature.
    #[test]
    fn write_that_keeps_the_signature_of_a_racy_file_is_detected() {
        gatepost_fixtures::run_isolated(|environment| {
            let (checkout, cache_directory) = (environment.create_directory("repo"), &environment.root);
            checkout.sh("git init -q; echo old | tee changed unchanged").assert_success();
            let repo = Repo::open(Location::find_containing(&checkout.root).unwrap().unwrap()).unwrap();
            let (worktree, store) = (repo.location().worktree().unwrap(), Store::new(&repo));
            let deadline = Instant::now() + Duration::from_secs(60);
            let scanner = Scanner { repo: &repo, worktree: &worktree, store: &store, deadline };
            let mut cache = FileCache::default();
            scanner.scan_worktree(&mut cache, true, true);
            checkout.write("changed", "new\n");
            for name in ["changed", "unchanged"] {
                let signature = read_stat(&checkout.path(name)).unwrap().unwrap().compute_signature();
                let node = cache.get_node(&RepoPath::new(name)).unwrap().clone();
                cache.set_node(&RepoPath::new(name), Some(cache::Node { signature, is_racy: true, ..node }));
            }
            let position = cache.save(cache_directory, CachePosition::default()).unwrap();
            let mut cache = FileCache::load(cache_directory, position).unwrap().unwrap();
            let changes = scanner.scan_worktree(&mut cache, false, true).changes.files;
            assert_eq!(Vec::from_iter(changes.into_iter().map(|change| change.key)), [RepoPath::new("changed")]);
        });
    }
}
