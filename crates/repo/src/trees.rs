//! The index or a whole worktree as one tree id, and the files in which two trees differ.
//!
//! Git does the hashing, on a copy of the index, so filters and line ends count as they do in a commit.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gix::diff::tree::recorder::Change;
use gix::index::entry::Flags;
use gix::objs::tree::EntryMode;
use gix::objs::{Data, Kind, TreeRefIter};

use crate::ObjectId;
use crate::git::Git;
use crate::{Repo, Status, cached_tree, parse_id};
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Context, Result, files};

const ALTERNATES_FILE: &str = "info/alternates";

/// A file, link or submodule in a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Leaf {
    pub mode: u16,
    pub id: ObjectId,
}

/// What `git add --all` would stage in a worktree.
#[derive(Debug, Clone)]
pub struct DiskTree {
    pub tree: ObjectId,
    /// Submodules with uncommitted changes, which are on disk but not in the tree.
    pub changed_submodules: Vec<RepoPath>,
    /// Paths in the tree that a sparse checkout omits from disk.
    pub sparse_paths: Vec<RepoPath>,
}

/// A copy of an index, which git may change freely.
struct TemporaryIndex {
    directory: tempfile::TempDir,
}

impl TemporaryIndex {
    fn copy_from(index: &Path) -> Result<Self> {
        let directory = tempfile::tempdir().context(|| "cannot create a temporary directory")?;
        let temporary_index = Self { directory };
        if files::get_metadata(index)?.is_some() {
            // Git rechecks entries whose mtime is not older than the index, so the copy must keep the original mtime.
            files::copy_with_mtime(index, &temporary_index.path())?;
        }
        Ok(temporary_index)
    }

    fn path(&self) -> PathBuf {
        self.directory.path().join("index")
    }

    fn git(&self, repo: &Repo) -> Git {
        repo.git().with_isolated_config().env("GIT_INDEX_FILE", self.path())
    }

    fn write_tree(&self, repo: &Repo) -> Result<ObjectId> {
        let directory = repo.create_private_tree_directory()?;
        let id = self.git(repo).env("GIT_OBJECT_DIRECTORY", &directory).args(["write-tree", "--missing-ok"]).run()?;
        files::share_entries(&directory)?;
        parse_id(id.trim())
    }
}

fn update_entries<'a>(git: Git, options: &[&str], paths: impl Iterator<Item = &'a RepoPath>) -> Result<()> {
    let input: Vec<_> = paths.flat_map(|path| [path.as_bytes(), b"\0"]).flatten().copied().collect();
    if input.is_empty() {
        return Ok(());
    }
    git.arg("update-index").args(options).args(["-z", "--stdin"]).input(input).run().map(drop)
}

impl Repo {
    /// The object directory for trees of uncommitted content (names and hashes only), separate from git's object store.
    fn private_tree_directory(&self) -> PathBuf {
        self.state().join("trees")
    }

    fn create_private_tree_directory(&self) -> Result<PathBuf> {
        let directory = self.private_tree_directory();
        if !directory.join(ALTERNATES_FILE).exists() {
            files::replace_file(&directory.join(ALTERNATES_FILE), b"../../objects\n")?;
        }
        Ok(directory)
    }

    /// Makes `directory` an object directory through which git also reads the clone's objects and private trees.
    pub fn init_temporary_object_directory(&self, directory: &Path) -> Result<()> {
        let alternates = [paths::to_bytes(&self.create_private_tree_directory()?), b"\n"].concat();
        files::replace_file(&directory.join(ALTERNATES_FILE), &alternates)
    }

    /// Copies the loose trees in `object_directory` to the private tree directory.
    pub fn import_private_trees(&self, object_directory: &Path) -> Result<()> {
        let [source, destination] = [object_directory.to_owned(), self.create_private_tree_directory()?]
            .map(|directory| gix::odb::loose::Store::at(directory, self.hash_kind()));
        let describe_failure = || "cannot read the temporary objects";
        for id in source.iter() {
            let id = id.context(describe_failure)?;
            if source.try_header(&id).context(describe_failure)?.is_some_and(|(_, kind)| kind == Kind::Tree)
                && let Some(bytes) = files::read_file(&source.object_path(&id))?
            {
                files::create_atomically(&destination.object_path(&id), &bytes)?;
            }
        }
        Ok(())
    }

    /// The tree that a commit of the index would have.
    pub fn compute_staged_tree(&self) -> Result<ObjectId> {
        let index = self.location.index_path();
        match cached_tree::read_cached_tree_id(&index, self.gix.object_hash()).filter(|&tree| self.has_object(tree)) {
            Some(tree) => Ok(tree),
            None => TemporaryIndex::copy_from(&index)?.write_tree(self),
        }
    }

    /// Hashes this repository's worktree at `root`, omitting the untracked files that `should_exclude` matches. The
    /// content of changed files is stored only if there is an `object_directory` for it.
    pub fn compute_disk_tree(
        &self,
        root: &Path,
        should_exclude: impl Fn(&RepoPath) -> bool,
        object_directory: Option<&Path>,
    ) -> Result<DiskTree> {
        let original = self.location.git_dir.join("index");
        let temporary_index = TemporaryIndex::copy_from(&original)?;
        let (index, mut hidden_paths, mut submodules) = (self.read_index_at(&original)?, Vec::new(), Vec::new());
        let mut sparse_paths = Vec::new();
        for entry in index.entries() {
            let path = || RepoPath::new(entry.path(&index));
            if entry.mode.is_submodule() {
                submodules.extend(Some(path()).filter(|path| path.to_absolute(root).join(".git").exists()));
            } else if entry.flags.contains(Flags::ASSUME_VALID)
                || (entry.flags.contains(Flags::SKIP_WORKTREE) && path().to_absolute(root).is_file())
            {
                hidden_paths.push(path());
            } else if entry.mode.is_sparse() {
                sparse_paths.extend(
                    self.list_tree_files(entry.id, &RepoPath::new(entry.path(&index).trim_end_with(|end| end == '/')))?,
                );
            } else if entry.flags.contains(Flags::SKIP_WORKTREE) {
                sparse_paths.push(path());
            }
        }
        update_entries(temporary_index.git(self), &["--no-assume-unchanged"], hidden_paths.iter())?;
        update_entries(temporary_index.git(self), &["--no-skip-worktree"], hidden_paths.iter())?;

        let mut statuses = Status::list(temporary_index.git(self), &[], false)?;
        statuses.retain(|entry| !entry.is_masked(root));
        // The only untracked directories that git lists are nested repositories.
        let is_directory =
            |path: &RepoPath| path.to_absolute(root).symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        let is_new =
            |entry: &Status| entry.is_untracked() && !should_exclude(&entry.path) && !is_directory(&entry.path);
        let (deleted, changed): (Vec<_>, Vec<_>) =
            statuses.iter().filter(|entry| entry.is_unstaged() || is_new(entry)).partition(|entry| entry.is_deleted());
        update_entries(temporary_index.git(self), &["--force-remove"], deleted.iter().map(|entry| &entry.path))?;
        let changed = changed.iter().map(|entry| &entry.path).chain(&submodules);
        let git = temporary_index.git(self);
        match object_directory {
            Some(directory) => {
                update_entries(git.env("GIT_OBJECT_DIRECTORY", directory), &["--add", "--remove", "--replace"], changed)
            }
            None => update_entries(git, &["--add", "--remove", "--replace", "--info-only"], changed),
        }?;

        let mut changed_submodules = Vec::new();
        for path in submodules {
            if !Status::list(Git::in_directory(&path.to_absolute(root)), &[], false)?.is_empty() {
                changed_submodules.push(path);
            }
        }
        Ok(DiskTree { tree: temporary_index.write_tree(self)?, changed_submodules, sparse_paths })
    }

    /// A git command that can read the trees from [`Self::compute_staged_tree`] and [`Self::compute_disk_tree`].
    pub fn git_with_private_trees(&self) -> Git {
        let directory = Some(self.private_tree_directory()).filter(|directory| directory.exists());
        directory.into_iter().fold(self.git(), |git, directory| git.env("GIT_OBJECT_DIRECTORY", directory))
    }

    /// Returns each differing path with its entry in `new`, sorted. If `old` is `None`, returns all of `new`.
    pub fn diff_trees(&self, old: Option<ObjectId>, new: ObjectId) -> Result<Vec<(RepoPath, Option<Leaf>)>> {
        let trees = CombinedTreeStore {
            repo: self,
            private_store: gix::odb::loose::Store::at(self.private_tree_directory(), new.kind()),
        };
        let (old, new_bytes) =
            (old.map(|old| trees.read_tree(old)).transpose()?.unwrap_or_default(), trees.read_tree(new)?);
        let [before, after] = [&old, &new_bytes].map(|bytes| TreeRefIter::from_bytes(bytes, new.kind()));
        let mut recorder = gix::diff::tree::Recorder::default();
        gix::diff::tree(before, after, gix::diff::tree::State::default(), &trees, &mut recorder)
            .context(|| format!("cannot read tree {new}"))?;
        let leaf = |mode: EntryMode, id| Leaf { mode: mode.kind() as u16, id };
        let leaves = recorder.records.into_iter().filter_map(|change| match change {
            Change::Addition { entry_mode, oid, path, .. } | Change::Modification { entry_mode, oid, path, .. } => {
                entry_mode.is_no_tree().then(|| (RepoPath::new(path), Some(leaf(entry_mode, oid))))
            }
            Change::Deletion { entry_mode, path, .. } => entry_mode.is_no_tree().then(|| (RepoPath::new(path), None)),
        });
        let mut leaves: Vec<_> = leaves.collect();
        leaves.sort_by(|(left, _), (right, _)| left.cmp(right));
        Ok(leaves)
    }
}

/// Reads trees from git's object store and from the private tree directory.
struct CombinedTreeStore<'a> {
    repo: &'a Repo,
    private_store: gix::odb::loose::Store,
}

impl CombinedTreeStore<'_> {
    fn read_tree(&self, id: ObjectId) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let is_private = !self.repo.has_object(id)
            && self.private_store.try_find(&id, &mut bytes).is_ok_and(|object| object.is_some());
        if is_private { Ok(bytes) } else { self.repo.read_object(Kind::Tree, id) }
    }
}

impl gix::objs::Find for CombinedTreeStore<'_> {
    fn try_find<'a>(&self, id: &gix::oid, buffer: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        let Ok(bytes) = self.read_tree(id.to_owned()) else { return Ok(None) };
        *buffer = bytes;
        Ok(Some(Data { kind: Kind::Tree, object_hash: id.kind(), data: buffer }))
    }
}
