//! Checks out a `Content` in a temporary directory.
//!
//! It is a linked worktree that git has not registered: it shares the clone's objects, refs and filters, appears in no
//! list, and leaves nothing to prune if this process is killed.

use std::any::Any;
use std::path::{Path, PathBuf};

use gatepost_core::{Context, Result, files, paths};
use gatepost_policy::InnerPath;
use gatepost_repo::location::Location;
use gatepost_repo::{ObjectId, Repo};

use crate::{Content, Source};

pub(super) struct TemporaryCheckout {
    pub repo: Repo,
    /// Removes or unlocks the checkout on drop.
    _guard: Box<dyn Any>,
}

impl TemporaryCheckout {
    pub fn new(repo: Repo, guard: impl Any) -> Self {
        Self { repo, _guard: Box::new(guard) }
    }

    pub fn create(origin: &Repo, content: &Content, borrowed: &[InnerPath]) -> Result<Self> {
        let directory = tempfile::Builder::new().prefix("gatepost-verify-").tempdir();
        let directory = directory.context(|| "cannot create a temporary directory")?;
        let (location, temporary_root) = (origin.location(), paths::resolve_path(directory.path()));
        let (root, git_dir) = (build_root_path(&temporary_root, location.root.as_deref()), temporary_root.join("git"));
        files::create_private_directory(&temporary_root.join("work"))?;
        files::create_private_directory(&git_dir)?;
        let repo = link_git_directory(&location.common_dir, git_dir, &root)?;
        set_head(&repo, find_head_commit(origin, content)?)?;
        let tree = content.tree.to_string();
        repo.git_with_private_trees().with_isolated_config().args(["read-tree", &tree]).run()?;
        repo.git().with_isolated_config().args(["checkout-index", "--all", "--force", "--index"]).run()?;

        borrowed.iter().try_for_each(|InnerPath(path)| super::borrow::link_borrowed_path(origin, &root, path))?;
        Ok(Self::new(repo, directory))
    }
}

/// The root has the name of `original_root`, because some tools derive the project name from the directory name.
pub(super) fn build_root_path(directory: &Path, original_root: Option<&Path>) -> PathBuf {
    directory.join("work").join(original_root.and_then(Path::file_name).unwrap_or("checkout".as_ref()))
}

/// Makes `root` an unregistered worktree of the repository at `common_dir`, with an unborn HEAD.
pub(super) fn link_git_directory(common_dir: &Path, git_dir: PathBuf, root: &Path) -> Result<Repo> {
    files::replace_file(&root.join(".git"), &[b"gitdir: ", paths::to_bytes(&git_dir), b"\n"].concat())?;
    files::replace_file(&git_dir.join("commondir"), &[paths::to_bytes(common_dir), b"\n"].concat())?;
    files::replace_file(&git_dir.join("gitdir"), &[paths::to_bytes(&root.join(".git")), b"\n"].concat())?;
    files::replace_file(&git_dir.join("HEAD"), b"ref: refs/heads/gatepost-unborn\n")?;
    if common_dir.join("reftable").is_dir() {
        files::touch_file(&git_dir.join("reftable/tables.list"))?;
    }
    Repo::open(Location { common_dir: common_dir.to_owned(), git_dir, root: Some(root.to_owned()) })
}

/// The commit of `content`, or else the HEAD of `origin`.
pub(super) fn find_head_commit(origin: &Repo, content: &Content) -> Result<Option<ObjectId>> {
    match content.source {
        Source::Revision(commit) if commit != content.tree => Ok(Some(commit)),
        _ => Ok(origin.read_head(&origin.location().worktree_id())?.commit),
    }
}

pub(super) fn set_head(repo: &Repo, commit: Option<ObjectId>) -> Result<()> {
    let Some(commit) = commit else { return Ok(()) };
    repo.git().with_isolated_config().args(["update-ref", "--no-deref", "HEAD", &commit.to_string()]).run().map(drop)
}
