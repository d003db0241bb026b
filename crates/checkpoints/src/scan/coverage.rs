//! Decides which new paths a checkpoint covers.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Result, env, files};
use gatepost_policy::{EffectivePolicy, Globs, is_known_cache};
use gatepost_repo::location::{Location, Worktree};
use gatepost_repo::{IgnoreRules, Repo};
use gatepost_verdict::Actor;

use super::head_tree::HeadTree;
use super::stat::{FileStat, FileType, read_stat};
use crate::change::IndexChange;
use crate::version::{Exclusion, MAX_DIRECTORY_BYTES, MAX_DIRECTORY_FILES, MAX_FILE_BYTES};

/// Deeper directories are excluded, which bounds the recursion.
const MAX_DEPTH: usize = 256;

/// What the limits of an untracked directory have to count.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Usage {
    entry_count: u64,
    bytes: u64,
}

impl Usage {
    /// Counts a file of `size` bytes, or a directory if `size` is `None`. Returns whether the limits still hold.
    pub fn add(&mut self, size: Option<u64>) -> bool {
        // Ten directories count as one file, so a tree of empty directories is bounded too.
        self.entry_count += if size.is_some() { 10 } else { 1 };
        self.bytes += size.filter(|&size| size <= MAX_FILE_BYTES).unwrap_or(0);
        self.entry_count / 10 <= MAX_DIRECTORY_FILES + MAX_DIRECTORY_FILES / 100 && self.bytes <= MAX_DIRECTORY_BYTES
    }
}

pub(super) struct Discovered {
    pub path: RepoPath,
    pub stat: FileStat,
    pub exclusion: Option<Exclusion>,
}

pub(super) struct Coverage<'a> {
    repo: &'a Repo,
    worktree: &'a Worktree,
    pub head: HeadTree<'a>,
    staged: &'a BTreeMap<RepoPath, IndexChange>,
    /// The policy's `caches`, read when the first new ignored path turns up.
    caches: OnceCell<Globs>,
    ignore_rules: Option<Result<IgnoreRules>>,
    is_home_directory: bool,
    user_store_root: Option<PathBuf>,
}

impl<'a> Coverage<'a> {
    pub fn new(
        repo: &'a Repo,
        worktree: &'a Worktree,
        head: HeadTree<'a>,
        staged: &'a BTreeMap<RepoPath, IndexChange>,
    ) -> Self {
        let is_home_directory =
            env::home_dir().is_some_and(|home| paths::resolve_path(&home).starts_with(&worktree.root));
        let user_store_root = crate::store::find_user_root();
        Self {
            repo,
            worktree,
            head,
            staged,
            caches: OnceCell::new(),
            ignore_rules: None,
            is_home_directory,
            user_store_root,
        }
    }

    /// If the rules cannot be read, every untracked path counts as ignored, which keeps its copy out of `.git`.
    pub fn is_ignored(&mut self, path: &RepoPath, is_directory: bool) -> bool {
        let rules = self.ignore_rules.get_or_insert_with(|| self.repo.load_ignore_rules(self.worktree));
        rules.as_mut().ok().and_then(|rules| rules.is_ignored(path, is_directory).ok()).unwrap_or(true)
    }

    pub fn is_tracked(&mut self, path: &RepoPath, is_directory: bool) -> bool {
        if !is_directory {
            return self.staged.contains_key(path) || self.head.find_blob(path).is_some();
        }
        let prefix = RepoPath::new([path.as_bytes(), b"/"].concat());
        self.head.has_directory(path) || self.staged.range(prefix..).next().is_some_and(|(key, _)| key.is_within(path))
    }

    /// The outermost directory above or at `directory` that has no tracked file.
    pub fn find_untracked_root(&mut self, directory: &RepoPath) -> Option<RepoPath> {
        let ancestors = std::iter::successors(Some(directory.clone()), RepoPath::parent);
        ancestors.take_while(|path| !path.as_bytes().is_empty() && !self.is_tracked(path, true)).last()
    }

    /// Appends `path` and everything below it to `discovered`. `usage` is that of the untracked directory that
    /// contains `path`, if there is one. Returns `false`, with nothing appended, if that would exceed the limits.
    pub fn discover(&mut self, path: RepoPath, usage: Option<&mut Usage>, discovered: &mut Vec<Discovered>) -> bool {
        let absolute_path = path.to_absolute(&self.worktree.root);
        let Ok(Some(stat)) = read_stat(&absolute_path) else { return true };
        let is_directory = stat.file_type == FileType::Directory;
        let is_tracked = usage.is_none() && self.is_tracked(&path, is_directory);
        let exclusion = if is_tracked { None } else { self.find_exclusion(&path, &absolute_path, is_directory) };
        let start = discovered.len();
        discovered.push(Discovered { path: path.clone(), stat, exclusion });
        if exclusion.is_some() {
            return true;
        }
        let is_nested = usage.is_some();
        let mut own_usage = Usage::default();
        let mut usage = usage.or((is_directory && !is_tracked).then_some(&mut own_usage));
        let mut is_within_limits = usage.as_mut().is_none_or(|usage| usage.add((!is_directory).then_some(stat.size)));
        let mut exclusion = Exclusion::LargeDirectory;
        if is_directory && is_within_limits {
            is_within_limits = match absolute_path.read_dir() {
                Ok(entries) => entries
                    .flatten()
                    .map(|entry| entry.file_name())
                    .filter(|name| is_covered_name(name))
                    .all(|name| self.discover(path.join(name.as_encoded_bytes()), usage.as_deref_mut(), discovered)),
                Err(_) => {
                    exclusion = Exclusion::Unreadable;
                    false
                }
            };
        }
        if !is_within_limits {
            discovered.truncate(start);
            if is_nested && exclusion == Exclusion::LargeDirectory {
                return false;
            }
            let exclusion = if exclusion == Exclusion::LargeDirectory { self.classify_large(&path) } else { exclusion };
            discovered.push(Discovered { path, stat, exclusion: Some(exclusion) });
        }
        true
    }

    /// The reason to exclude `path`, which exceeds the limits of an untracked directory.
    pub fn classify_large(&mut self, path: &RepoPath) -> Exclusion {
        let is_build_output = path.components().any(is_build_directory_name) && self.is_ignored(path, true);
        if is_build_output { Exclusion::Cache } else { Exclusion::LargeDirectory }
    }

    fn find_exclusion(&mut self, path: &RepoPath, absolute_path: &Path, is_directory: bool) -> Option<Exclusion> {
        if self.is_home_directory {
            return Some(Exclusion::HomeDirectory);
        }
        if is_directory {
            if path.file_name() == b".git" {
                return Some(Exclusion::GitDirectory);
            } else if self.user_store_root.as_deref() == Some(absolute_path) || self.is_part_of_clone(absolute_path) {
                return Some(Exclusion::Separate);
            } else if is_known_cache(absolute_path) {
                return Some(Exclusion::Cache);
            } else if path.components().count() > MAX_DEPTH {
                return Some(Exclusion::LargeDirectory);
            }
        }
        let is_ignored = self.is_ignored(path, is_directory);
        // If the policy cannot be read, nothing matches and more is saved.
        let load_caches = || EffectivePolicy::load(self.repo, Actor::Agent).unwrap_or_default().policy.caches;
        let sample_path = if is_directory { path.join(b"file") } else { path.clone() };
        (is_ignored && self.caches.get_or_init(load_caches).matches(&sample_path)).then_some(Exclusion::Cache)
    }

    /// Whether `directory` is another worktree of this clone, or its git directory.
    fn is_part_of_clone(&self, directory: &Path) -> bool {
        let common_dir = &self.repo.location().common_dir;
        let is_worktree =
            || Location::find_containing(directory).is_ok_and(|it| it.is_some_and(|it| it.common_dir == *common_dir));
        directory == common_dir || (directory.join(".git").is_file() && is_worktree())
    }
}

/// An ignored directory with such a name is still saved if it is small, but a large one is taken for build output.
fn is_build_directory_name(name: &[u8]) -> bool {
    const NAMES: &str = ".build .cache .nuxt .output .svelte-kit .terraform DerivedData Pods _build _site bin build \
                         coverage deps dist obj out target vendor venv";
    NAMES.split(' ').any(|known| known.as_bytes() == name)
        || name.starts_with(b"cmake-build-")
        || name.starts_with(b"build-")
}

/// `false` for the temporary files of gatepost's own writes.
pub(crate) fn is_covered_name(name: &std::ffi::OsStr) -> bool {
    !name.as_encoded_bytes().starts_with(files::PARTIAL_PREFIX.as_bytes())
}
