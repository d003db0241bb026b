//! The latest checkpoint of a worktree: the version and the metadata signature of every path.
//!
//! Each directory is encoded separately, so a scan decodes and encodes only the directories that changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::{BString, ByteSlice};
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, parallel};
use serde::{Deserialize, Serialize};

use super::cache_file::{CacheFile, CachePosition};
use super::directory_encoding::{EntryHead, decode_entries, encode_entries, iterate_heads};
use super::stat::{OpenDirectory, read_stat};
use crate::git_state::GitState;
use crate::version::{Exclusion, Version};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Node {
    pub signature: u64,
    /// The signature does not prove that the path is unchanged.
    pub is_racy: bool,
    /// Set for a directory that outgrew the limits. Its known files stay covered, and new ones are not added.
    pub partial: Option<Exclusion>,
    pub version: Version,
}

pub(crate) type Entries = BTreeMap<BString, Node>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    pub git: GitState,
    pub fsmonitor_token: Option<BString>,
    /// Identifies the user store that has the copies of ignored files.
    pub user_store_id: Option<String>,
    /// The paths that are not covered, kept here so that listing them needs no directory decoded.
    pub exclusions: BTreeMap<RepoPath, Exclusion>,
}

#[derive(Default)]
pub(crate) struct FileCache {
    pub header: Header,
    file: CacheFile,
    /// These take precedence over the directories in `file`, which has the same keys.
    decoded: BTreeMap<RepoPath, Entries>,
    /// The directories that were added, modified or removed since the last save.
    changed_directories: BTreeSet<RepoPath>,
    pub is_modified: bool,
}

impl FileCache {
    /// `None` if the file is absent or corrupt.
    pub fn load(directory: &Path, position: CachePosition) -> Result<Option<Self>> {
        let loaded = CacheFile::load(directory, position)?;
        Ok(loaded.map(|(file, header)| Self { header, is_modified: !file.is_intact, file, ..Self::default() }))
    }

    /// Whether this started as the state that was saved last, and not as an earlier or an empty one.
    pub fn is_intact(&self) -> bool {
        self.file.is_intact
    }

    /// Leaves the state at `position` readable, and returns the position of the new state.
    pub fn save(&mut self, directory: &Path, position: CachePosition) -> Result<CachePosition> {
        let mut changes = BTreeMap::new();
        for path in std::mem::take(&mut self.changed_directories) {
            let encoded = self.decoded.get(&path).map(encode_entries).transpose()?;
            changes.insert(path, encoded.unwrap_or_default());
        }
        self.is_modified = false;
        self.file.save(directory, position, &self.header, &changes)
    }

    pub fn has_directory(&self, directory: &RepoPath) -> bool {
        self.file.directories.contains_key(directory)
    }

    /// Adds `directory` if it is not in the cache.
    pub fn get_entries(&mut self, directory: &RepoPath) -> &mut Entries {
        if !self.has_directory(directory) {
            self.file.directories.insert(directory.clone(), 0..0);
            self.changed_directories.insert(directory.clone());
        }
        let decode = || decode_entries(self.file.get_directory(directory));
        self.decoded.entry(directory.clone()).or_insert_with(decode)
    }

    pub fn get_node(&mut self, path: &RepoPath) -> Option<&Node> {
        let parent = path.parent().filter(|parent| self.has_directory(parent))?;
        self.get_entries(&parent).get(path.file_name().as_bstr())
    }

    /// Why `path`, or the closest directory above it that has a reason, is not covered.
    pub fn find_exclusion(&self, path: &RepoPath) -> Option<Exclusion> {
        std::iter::successors(Some(path.clone()), RepoPath::parent)
            .find_map(|it| self.header.exclusions.get(&it).copied())
    }

    /// Whether the cache knows the state of `path`, which may be that it is absent.
    pub fn covers_path(&mut self, path: &RepoPath) -> bool {
        let is_below_exclusion = path.parent().is_some_and(|parent| self.find_exclusion(&parent).is_some());
        match self.get_node(path).map(|node| &node.version) {
            Some(Version::Excluded(Exclusion::LargeDirectory | Exclusion::HomeDirectory | Exclusion::Cache)) => false,
            Some(_) => true,
            None => !is_below_exclusion,
        }
    }

    /// Sets or removes the node of `path`, and returns the previous one.
    pub fn set_node(&mut self, path: &RepoPath, node: Option<Node>) -> Option<Node> {
        match &node {
            Some(Node { version: Version::Excluded(reason), .. } | Node { partial: Some(reason), .. }) => {
                self.header.exclusions.insert(path.clone(), *reason)
            }
            _ => self.header.exclusions.remove(path),
        };
        if node.as_ref().is_some_and(|node| node.version.is_directory()) {
            self.get_entries(path);
        } else if self.file.directories.remove(path).is_some() {
            self.decoded.remove(path);
            self.changed_directories.insert(path.clone());
        }
        let parent = path.parent()?;
        let entries = self.get_entries(&parent);
        let previous = match node.clone() {
            Some(node) => entries.insert(path.file_name().into(), node),
            None => entries.remove(path.file_name().as_bstr()),
        };
        if previous != node {
            self.is_modified = true;
            self.changed_directories.insert(parent);
        }
        previous
    }

    /// `root` and the directories below it.
    pub fn list_directories(&self, root: &RepoPath) -> Vec<RepoPath> {
        let keys = self.file.directories.range(root.clone()..).map(|(directory, _)| directory);
        let keys = keys.take_while(|directory| directory.as_bytes().starts_with(root.as_bytes()));
        keys.filter(|directory| directory.is_within(root)).cloned().collect()
    }

    /// Every path below `root`, each directory before its entries.
    pub fn list_nodes(&mut self, root: &RepoPath) -> Vec<(RepoPath, Node)> {
        let mut nodes = Vec::new();
        for directory in self.list_directories(root) {
            nodes.extend(self.get_entries(&directory).iter().map(|(name, node)| (directory.join(name), node.clone())));
        }
        nodes
    }

    /// Whether an entry may have been added to or removed from any directory since `time`.
    pub fn has_directory_changed_since(&self, worktree_root: &Path, time: Timestamp) -> bool {
        let mut stats = self.file.directories.keys().map(|directory| read_stat(&directory.to_absolute(worktree_root)));
        stats.any(|stat| stat.ok().flatten().is_none_or(|stat| stat.is_racy(time)))
    }

    /// The entries of `directories` whose metadata differs from the cache. It ignores unsaved modifications.
    pub fn find_stale_paths(&self, worktree_root: &Path, directories: &[RepoPath]) -> Vec<RepoPath> {
        let root = OpenDirectory::open(worktree_root).ok();
        let check_directory = |directory: &RepoPath| {
            let handle = root.as_ref().and_then(|root| root.open_subdirectory(directory).ok());
            let is_stale = |head: &EntryHead| {
                let stat = handle.as_ref().and_then(|handle| handle.read_stat(head.name).ok()?);
                head.is_racy || stat.is_none_or(|stat| stat.compute_signature() != head.signature)
            };
            iterate_heads(self.file.get_directory(directory))
                .filter(is_stale)
                .map(|head| directory.join(head.name))
                .collect::<Vec<_>>()
        };
        parallel::map_items(directories, &(), |(), directory| check_directory(directory))
            .into_iter()
            .flatten()
            .collect()
    }
}
