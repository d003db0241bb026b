//! Finds the clone and the worktree that a path belongs to, from a few small files and without opening the repository.

use std::fmt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::state::StateDirectory;
use gatepost_core::paths::{self, Bytes, RepoPath};
use gatepost_core::{Error, Result, env, files, text};

/// A worktree's name under `.git/worktrees`, which is stable across moves. Empty for the primary.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorktreeId(Bytes);

impl WorktreeId {
    pub fn is_primary(&self) -> bool {
        self.0.0.is_empty()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0.0
    }

    pub fn get_git_dir(&self, common_dir: &Path) -> PathBuf {
        if self.is_primary() {
            common_dir.to_owned()
        } else {
            common_dir.join("worktrees").join(paths::from_bytes(self.as_bytes()))
        }
    }

    fn from_git_dir(git_dir: &Path) -> Self {
        Self(Bytes(git_dir.file_name().unwrap_or_default().as_encoded_bytes().into()))
    }
}

impl fmt::Display for WorktreeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_primary() {
            f.write_str("the primary checkout")
        } else {
            write!(f, "worktree {}", text::quote_name(self.as_bytes()))
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Worktree {
    pub id: WorktreeId,
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

impl Worktree {
    /// Whether a merge, rebase, cherry-pick or revert is in progress in this worktree.
    pub fn has_operation_in_progress(&self) -> bool {
        self.is_rebasing() || self.has_any_marker(&["MERGE_HEAD", "MERGE_MSG", "sequencer"])
    }

    /// The directory for per-worktree state. Git deletes it together with the worktree.
    pub fn state_directory(&self) -> PathBuf {
        self.git_dir.join("gatepost")
    }

    pub fn is_rebasing(&self) -> bool {
        self.has_any_marker(&["rebase-merge", "rebase-apply"])
    }

    fn has_any_marker(&self, markers: &[&str]) -> bool {
        markers.iter().any(|marker| self.git_dir.join(marker).exists())
    }
}

/// The directories of a clone and of one worktree. All paths are absolute, with symbolic links resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub common_dir: PathBuf,
    pub git_dir: PathBuf,
    /// `None` in a bare repository and inside a git directory.
    pub root: Option<PathBuf>,
}

impl Location {
    /// Finds the repository that git would use in the working directory, honouring `GIT_DIR`.
    pub fn discover_current() -> Result<Option<Self>> {
        let current_directory = env::current_dir()?;
        let Some(git_dir) = env::get_path("GIT_DIR") else { return Self::find_containing(&current_directory) };
        let git_dir = paths::resolve_path(&current_directory.join(git_dir));
        let root = env::get_path("GIT_WORK_TREE")
            .map_or_else(|| current_directory.clone(), |root| paths::resolve_path(&current_directory.join(root)));
        let root = Some(root).filter(|root| *root != git_dir);
        Self::from_git_dir(git_dir, root).map(Some)
    }

    /// Finds the repository at `directory`, or else [`Self::discover_current`]. Fails if there is none.
    pub fn discover_or_fail(directory: Option<&Path>) -> Result<Self> {
        let start = paths::resolve_path(&match directory {
            Some(directory) if directory.is_absolute() => directory.to_owned(),
            _ => env::current_dir()?.join(directory.unwrap_or(Path::new("."))),
        });
        let location = match directory {
            None => Self::discover_current()?,
            Some(_) if start.is_dir() => Self::find_containing(&start)?,
            Some(_) => return Err(Error::usage(format!("{} is not a directory", text::format_path(&start)))),
        };
        location.ok_or_else(|| Error::repository(format!("{} is not in a git repository", text::format_path(&start))))
    }

    /// Finds the repository that contains the resolved `path`, which need not exist.
    pub fn find_containing(path: &Path) -> Result<Option<Self>> {
        for directory in path.ancestors() {
            let dot_git = directory.join(".git");
            let file_type = dot_git.metadata().ok().map(|metadata| metadata.file_type());
            if file_type.is_some_and(|file_type| file_type.is_file()) {
                return Self::from_git_dir(dot_git, Some(directory.to_owned())).map(Some);
            } else if file_type.is_some() && dot_git.join("HEAD").exists() {
                return Self::from_git_dir(paths::resolve_path(&dot_git), Some(directory.to_owned())).map(Some);
            } else if directory.join("HEAD").is_file()
                && directory.join("objects").is_dir()
                && directory.join("refs").is_dir()
            {
                return Self::from_git_dir(directory.to_owned(), None).map(Some);
            }
        }
        Ok(None)
    }

    /// As in git, `git_dir` may be a gitfile, such as the `.git` of a linked worktree.
    pub fn from_git_dir(git_dir: PathBuf, root: Option<PathBuf>) -> Result<Self> {
        let git_dir = if git_dir.is_file() { read_pointer_file(&git_dir, "gitdir:")? } else { git_dir };
        if !git_dir.is_dir() {
            return Err(Error::repository(format!("the git directory {} does not exist", text::format_path(&git_dir)))
                .hint("if the clone was moved, run `git worktree repair` in it; if a container shares it, add `--relative-paths`"));
        }
        let pointer = git_dir.join("commondir");
        let common_dir = if pointer.exists() { read_pointer_file(&pointer, "")? } else { git_dir.clone() };
        Ok(Self { common_dir, git_dir, root })
    }

    pub fn state(&self) -> StateDirectory {
        StateDirectory::from_common_dir(&self.common_dir)
    }

    /// The index file that git would commit: under `commit -a` and `commit PATH`, a temporary one.
    pub fn index_path(&self) -> PathBuf {
        env::get_path("GIT_INDEX_FILE").unwrap_or_else(|| self.git_dir.join("index"))
    }

    /// The path from the user's working directory to the worktree root. Git starts a hook at the root and passes the
    /// original directory in `GIT_PREFIX`.
    pub fn relative_path_to_root(&self) -> RepoPath {
        let current_directory =
            env::current_dir().unwrap_or_default().join(env::get_path("GIT_PREFIX").unwrap_or_default());
        let subdirectory = self.root.as_ref().and_then(|root| current_directory.strip_prefix(root).ok());
        subdirectory.into_iter().flatten().fold(RepoPath::default(), |relative_path, _| relative_path.join(b".."))
    }

    pub fn worktree_id(&self) -> WorktreeId {
        if self.git_dir == self.common_dir { WorktreeId::default() } else { WorktreeId::from_git_dir(&self.git_dir) }
    }

    pub fn worktree(&self) -> Option<Worktree> {
        Some(Worktree { id: self.worktree_id(), root: self.root.clone()?, git_dir: self.git_dir.clone() })
    }

    /// Lists the linked worktrees that git has registered, whether or not their directories exist.
    pub fn list_linked_worktrees(&self) -> Result<Vec<Worktree>> {
        let registry = self.common_dir.join("worktrees");
        let mut worktrees = Vec::new();
        for git_dir in files::list_directory(&registry)?.into_iter().map(|name| registry.join(name)) {
            // Without a `gitdir` file, git is still creating the worktree or is already removing it.
            let Some(pointer) = files::read_file(&git_dir.join("gitdir"))? else { continue };
            let dot_git = paths::from_bytes(pointer.trim_end_with(|end| end == '\n' || end == '\r'));
            // On other platforms a directory has several paths: by case, by short name, or through a junction.
            let dot_git = if dot_git.is_absolute() && cfg!(target_os = "linux") {
                dot_git
            } else {
                paths::resolve_path(&git_dir.join(dot_git))
            };
            if let Some(root) = dot_git.parent().filter(|_| !pointer.is_empty()) {
                worktrees.push(Worktree { id: WorktreeId::from_git_dir(&git_dir), root: root.to_owned(), git_dir });
            }
        }
        Ok(worktrees)
    }
}

/// Returns the directory that a git pointer `file` names after `prefix`.
fn read_pointer_file(file: &Path, prefix: &str) -> Result<PathBuf> {
    let content = files::read_prefix(file, 8192)?;
    let target =
        content.lines().next().and_then(|line| line.strip_prefix(prefix.as_bytes())).map(<[u8]>::trim_ascii_start);
    match (target, file.parent()) {
        (Some(target @ [_, ..]), Some(directory)) => {
            Ok(paths::resolve_path(&directory.join(paths::from_bytes(target))))
        }
        _ => Err(Error::repository(format!("{} does not name a git directory", text::format_path(file)))),
    }
}
