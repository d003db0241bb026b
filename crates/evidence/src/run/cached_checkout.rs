//! A temporary checkout that is reused, so that only changed files are written and build caches stay valid.
//!
//! Each clone has numbered slots in the user's cache directory. A process locks the first free one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gatepost_core::files::{self, Lock};
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Context, Error, Result, debug, env, text};
use gatepost_policy::InnerPath;
use gatepost_repo::location::Location;
use gatepost_repo::{Kind, ObjectId, Repo, Status};

use super::copy::{self, TemporaryCheckout};
use crate::{CheckDefinition, Content};

const MAX_IDLE_TIME: Duration = Duration::from_secs(14 * 24 * 3600);
const LOCK_FILE: &str = "lock";
/// Has the name of the slot's checkout. It is absent during an update, so a checkout whose updater was killed is never
/// used again: a git process may still be writing to it.
const READY_FILE: &str = "ready";
/// Lists the `borrow` paths of the previous run.
const BORROWED_FILE: &str = "borrowed";
const SHARED_BUILD_VARIABLES: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

pub(super) struct CachedCheckout<'a> {
    pub origin: &'a Repo,
    pub definition: CheckDefinition<'a>,
    pub content: &'a Content,
    /// Has the objects of `content`, if the clone's object database does not.
    pub object_directory: Option<&'a Path>,
}

impl CachedCheckout<'_> {
    pub fn acquire(&self) -> Result<TemporaryCheckout> {
        let cache_root = find_cache_root()?;
        let (slot, lock) = self.lock_free_slot(&cache_root)?;
        files::touch_file(&slot.join(LOCK_FILE))?;
        let ready_name = files::read_file(&slot.join(READY_FILE))?.filter(|name| !name.is_empty());
        files::remove_file(&slot.join(READY_FILE))?;
        let reused = ready_name.map(|name| slot.join(paths::from_bytes(&name))).and_then(|directory| {
            let repo = self.update_checkout(&directory).inspect_err(|error| debug!("cannot reuse a checkout: {error}"));
            Some((repo.ok()?, directory))
        });
        let (repo, directory) = match reused {
            Some(reused) => reused,
            None => {
                remove_checkouts(&slot);
                remove_idle_checkouts(&cache_root);
                let directory = tempfile::Builder::new().prefix("checkout-").tempdir_in(&slot);
                let directory = directory.context(|| "cannot create a temporary checkout")?.keep();
                (self.update_checkout(&directory)?, directory)
            }
        };
        files::replace_file(&slot.join(READY_FILE), directory.file_name().unwrap_or_default().as_encoded_bytes())?;
        Ok(TemporaryCheckout::new(repo, lock))
    }

    fn lock_free_slot(&self, cache_root: &Path) -> Result<(PathBuf, Lock)> {
        let (prefix, mut index) = (build_slot_prefix(self.origin.location()), 0);
        loop {
            let slot = cache_root.join(format!("{prefix}{index}"));
            files::create_private_directory(&slot)?;
            if let Some(lock) = Lock::try_acquire(&slot.join(LOCK_FILE))? {
                return Ok((slot, lock));
            }
            index += 1;
        }
    }

    fn update_checkout(&self, directory: &Path) -> Result<Repo> {
        let (origin, borrowed) = (self.origin, &self.definition.check.borrow);
        let root = copy::build_root_path(directory, origin.find_primary().map(|primary| primary.root).as_deref());
        let previously_borrowed = files::read_file(&directory.join(BORROWED_FILE))?.unwrap_or_default();
        // Another check may have left a cache at a path that this one borrows.
        let borrowed_paths = borrowed.iter().map(|InnerPath(path)| path.clone());
        let stale_paths = RepoPath::parse_nul_separated(&previously_borrowed).chain(borrowed_paths);
        for path in stale_paths.filter(|path| !path.has_symlink_ancestor(&root)) {
            remove_path(&path.to_absolute(&root))?;
        }
        let repo = copy::link_git_directory(&origin.location().common_dir, directory.join("git"), &root)?;
        copy::set_head(&repo, copy::find_head_commit(origin, self.content)?)?;
        let sources = origin.location().root.iter().chain(origin.worktrees()?.iter().map(|worktree| &worktree.root));
        let sources: Vec<_> = sources.cloned().collect();
        self.reset_files(&repo, self.content.tree, self.object_directory, &sources)?;

        let listing: Vec<_> = borrowed.iter().flat_map(|InnerPath(path)| [path.as_bytes(), b"\0"].concat()).collect();
        files::replace_file(&directory.join(BORROWED_FILE), &listing)?;
        borrowed.iter().try_for_each(|InnerPath(path)| super::borrow::link_borrowed_path(origin, &root, path))?;
        Ok(repo)
    }

    /// Whether the check may use build output of another checkout. A build tool that compares mtimes would accept it
    /// for sources that are older, whatever their content.
    fn has_shared_build_output(&self) -> bool {
        let may_be_build_output = |InnerPath(path): &InnerPath| {
            let Some(source) = self.origin.location().root.as_ref().map(|root| path.to_absolute(root)) else {
                return false;
            };
            let is_dotfile = path.file_name().starts_with(b".") && source.is_file();
            let has_packages = path.file_name() == b"node_modules" || source.join("pyvenv.cfg").exists();
            source.exists() && !is_dotfile && !has_packages
        };
        self.definition.check.borrow.iter().any(may_be_build_output)
            || SHARED_BUILD_VARIABLES.iter().any(|name| env::get_var(name).is_some())
    }

    /// Makes the checkout of `repo` equal to `tree`, apart from caches. `sources` are the roots of the clone's
    /// worktrees, whose submodules supply those of `tree`.
    fn reset_files(
        &self,
        repo: &Repo,
        tree: ObjectId,
        object_directory: Option<&Path>,
        sources: &[PathBuf],
    ) -> Result<()> {
        let Some(worktree) = repo.location().worktree() else { return Ok(()) };
        let run_on_tree = |arguments: &[&str]| {
            let git = repo.git().with_isolated_config();
            let git = object_directory.iter().fold(git, |git, directory| git.env("GIT_OBJECT_DIRECTORY", directory));
            git.args(arguments).args([&tree.to_string(), "--"]).run()
        };
        let check_out = || run_on_tree(&["read-tree", "--no-recurse-submodules", "--reset", "-u"]);
        let index_path = worktree.git_dir.join("index");
        let is_reused = index_path.exists();
        let listing = is_reused.then(|| run_on_tree(&["diff-index", "--cached", "--name-only", "-z"])).transpose()?;
        let changed_paths: Vec<_> = RepoPath::parse_nul_separated(&listing.unwrap_or_default()).collect();
        check_out()?;
        // Git does not convert an unchanged file again when its attributes change.
        let has_new_attributes = changed_paths.iter().any(|path| path.file_name() == b".gitattributes");
        let tracked = repo.list_tracked_files(&worktree)?;
        // Git does not reset a file that a check has marked as skip-worktree or assume-unchanged.
        let has_hidden_files = tracked.iter().any(|file| file.is_hidden_from_status);
        if is_reused && (has_new_attributes || has_hidden_files || self.has_shared_build_output()) {
            // Without an index, git writes every file.
            files::remove_file(&index_path)?;
            check_out()?;
        }

        for submodule in tracked.iter().filter(|file| file.entry.kind == Kind::Submodule) {
            let (root, commit) = (submodule.path.to_absolute(&worktree.root), submodule.entry.id);
            let sources: Vec<_> = sources.iter().map(|source| submodule.path.to_absolute(source)).collect();
            let git_dir = worktree.git_dir.join("submodules").join(text::compute_short_hash(submodule.path.as_bytes()));
            if let Some(common_dir) = sources.iter().find_map(|source| find_repository_with_commit(source, commit)) {
                let repo = copy::link_git_directory(&common_dir, git_dir, &root)?;
                copy::set_head(&repo, Some(commit))?;
                self.reset_files(&repo, commit, None, &sources)?;
            } else {
                remove_path(&root).and_then(|()| files::create_directory(&root))?;
            }
        }

        for entry in Status::list(repo.git().with_isolated_config(), &[], true)? {
            // Python accepts bytecode if the source has the same size and was modified in the same second.
            let is_cache = entry.is_ignored()
                && self.definition.policy.is_rebuildable(&worktree.root, &entry.path)
                && !entry.path.components().any(|name| name == b"__pycache__");
            if !entry.is_tracked() && !is_cache {
                remove_path(&entry.path.to_absolute(&worktree.root))?;
                let parents = std::iter::successors(entry.path.parent(), RepoPath::parent);
                parents.for_each(|parent| files::remove_if_empty(&parent.to_absolute(&worktree.root)));
            }
        }
        self.remove_stale_directories(repo, &worktree.root, &changed_paths)
    }

    /// Removes the empty directories, and those that lost their last tracked file with `changed_paths` but have a cache.
    fn remove_stale_directories(&self, repo: &Repo, root: &Path, changed_paths: &[RepoPath]) -> Result<()> {
        let listing = repo.git().with_isolated_config().args(["ls-files", "--others", "--directory", "-z"]).run()?;
        let directories = listing.split(|&byte| byte == 0).filter_map(|entry| entry.strip_suffix(b"/"));
        for directory in directories.map(RepoPath::new) {
            if changed_paths.iter().any(|path| path.is_within(&directory)) {
                remove_path(&directory.to_absolute(root))?;
            } else if !self.definition.policy.is_rebuildable(root, &directory) {
                files::remove_empty_tree(&directory.to_absolute(root));
            }
        }
        Ok(())
    }
}

fn build_slot_prefix(location: &Location) -> String {
    format!("{}-", text::compute_short_hash(paths::to_bytes(&location.common_dir)))
}

/// Returns the directory and the lock of each slot of the clone in which no check is running.
pub fn lock_idle_slots(location: &Location) -> Result<Vec<(PathBuf, Lock)>> {
    // Without a cache directory, no slot was created.
    let Ok(cache_root) = find_cache_root() else { return Ok(Vec::new()) };
    let (prefix, mut slots) = (build_slot_prefix(location), Vec::new());
    for name in files::list_directory(&cache_root)? {
        if name.as_encoded_bytes().starts_with(prefix.as_bytes()) {
            let slot = cache_root.join(name);
            slots.extend(Lock::try_acquire(&slot.join(LOCK_FILE))?.map(|lock| (slot, lock)));
        }
    }
    Ok(slots)
}

/// Returns the common git directory of the submodule that is checked out at `root`, if it has `commit`.
fn find_repository_with_commit(root: &Path, commit: ObjectId) -> Option<PathBuf> {
    let location = Location::from_git_dir(root.join(".git"), Some(root.to_owned())).ok()?;
    Repo::open(location.clone()).ok()?.has_object(commit).then_some(location.common_dir)
}

/// The directory with the cached checkouts of all clones.
pub fn find_cache_root() -> Result<PathBuf> {
    let configured = env::get_path(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" });
    let base = configured.filter(|path| path.is_absolute()).or_else(|| Some(env::home_dir()?.join(".cache")));
    let base = base.ok_or_else(|| Error::usage("cannot determine the cache directory").hint("set HOME"))?;
    Ok(paths::resolve_path(&base.join("gatepost").join("checkouts")))
}

/// Does not follow a symbolic link.
fn remove_path(path: &Path) -> Result<()> {
    let is_directory = files::get_metadata(path)?.is_some_and(|metadata| metadata.is_dir());
    if is_directory { files::remove_tree(path) } else { files::remove_file(path) }
}

/// Empties the locked `slot`. Errors are ignored, because a later call tries again.
fn remove_checkouts(slot: &Path) {
    let _ = files::remove_file(&slot.join(READY_FILE));
    for name in files::list_directory(slot).into_iter().flatten().filter(|name| name != LOCK_FILE) {
        let _ = remove_path(&slot.join(name));
    }
}

fn remove_idle_checkouts(cache_root: &Path) {
    for slot in files::list_directory(cache_root).into_iter().flatten().map(|name| cache_root.join(name)) {
        if files::get_mtime(&slot.join(LOCK_FILE)).is_some_and(|last_use| last_use.elapsed() > MAX_IDLE_TIME)
            && let Ok(Some(_lock)) = Lock::try_acquire(&slot.join(LOCK_FILE))
        {
            remove_checkouts(&slot);
        }
    }
}
