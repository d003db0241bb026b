//! The content that a check runs on, identified by a git tree.

use std::path::Path;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, text};
use gatepost_policy::Policy;
use gatepost_repo::ObjectId;
use gatepost_repo::{Repo, parse_id};

use crate::run::junit;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// What `git add --all` would stage.
    Worktree,
    Staged,
    /// A commit, or a bare tree.
    Revision(ObjectId),
}

#[derive(Debug, Clone)]
pub struct Content {
    pub source: Source,
    pub tree: ObjectId,
    pub(crate) changed_submodules: Vec<RepoPath>,
    sparse_paths: Vec<RepoPath>,
}

impl Content {
    pub fn from_worktree(repo: &Repo, policy: &Policy) -> Result<Self> {
        Self::from_worktree_with_blobs(repo, policy, None)
    }

    /// Also writes the content of the changed files to `object_directory`.
    pub fn from_worktree_with_blobs(repo: &Repo, policy: &Policy, object_directory: Option<&Path>) -> Result<Self> {
        let root = repo.location().root.as_ref();
        let root = root.ok_or_else(|| Error::usage("there is no worktree here").hint("name a commit with --rev"))?;
        let reports = || policy.checks.values().filter_map(|check| check.junit.as_ref());
        let is_report = |path: &RepoPath| reports().any(|report| junit::is_report_file(report, path));
        let disk = repo.compute_disk_tree(root, is_report, object_directory)?;
        Ok(Self {
            source: Source::Worktree,
            tree: disk.tree,
            changed_submodules: disk.changed_submodules,
            sparse_paths: disk.sparse_paths,
        })
    }

    /// Returns a path that `definition` covers but the sparse checkout omits, so a run would not test it.
    pub fn find_covered_sparse_path(&self, definition: crate::CheckDefinition) -> Option<&RepoPath> {
        self.sparse_paths.iter().find(|path| definition.covers(path))
    }

    /// Fails if a submodule that `should_include` accepts has uncommitted changes.
    pub fn require_committed_submodules(&self, should_include: impl Fn(&RepoPath) -> bool) -> Result<()> {
        let Some(path) = self.changed_submodules.iter().find(|path| should_include(path)) else { return Ok(()) };
        Err(Error::usage(format!("the submodule {path} has uncommitted changes, which no commit can name"))
            .hint("commit them there first"))
    }

    pub fn from_tree(source: Source, tree: ObjectId) -> Self {
        Self { source, tree, changed_submodules: Vec::new(), sparse_paths: Vec::new() }
    }

    pub fn from_index(repo: &Repo) -> Result<Self> {
        Ok(Self::from_tree(Source::Staged, repo.compute_staged_tree()?))
    }

    pub fn from_commit(repo: &Repo, commit: ObjectId) -> Result<Self> {
        Ok(Self::from_tree(Source::Revision(commit), repo.get_tree_id(commit)?))
    }

    /// `spec` is in git's revision syntax, and may name a tree.
    pub fn from_revision(repo: &Repo, spec: &[u8]) -> Result<Self> {
        let unknown = || Error::usage(format!("{} names no commit or tree", text::quote_name(spec)));
        let id = repo.resolve_revision(spec)?.ok_or_else(unknown)?;
        let peel = |kind: &str| {
            let call =
                repo.git_with_private_trees().args(["rev-parse", "--quiet", "--verify", &format!("{id}^{{{kind}}}")]);
            call.run_query()?.map(|hex| parse_id(&hex)).transpose()
        };
        let tree = peel("tree")?.ok_or_else(unknown)?;
        Ok(Self::from_tree(Source::Revision(peel("commit")?.unwrap_or(tree)), tree))
    }
}
