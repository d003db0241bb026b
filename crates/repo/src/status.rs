//! The uncommitted changes in a worktree, as `git status` reports them.

use bstr::ByteSlice;

use crate::Repo;
use crate::git::Git;
use crate::location::Worktree;
use gatepost_core::Result;
use gatepost_core::paths::{self, RepoPath};

/// One path that `git status` lists. An untracked repository or an ignored directory is one path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Status {
    pub path: RepoPath,
    /// The two-letter status code: index against HEAD, then worktree against index.
    code: [u8; 2],
}

impl Repo {
    /// What `git status` lists in `worktree`, with every untracked file and no ignored one.
    pub fn list_uncommitted(&self, worktree: &Worktree) -> Result<Vec<Status>> {
        #[cfg(target_os = "linux")]
        if let Some(statuses) = crate::quick_status::compute_status(self, worktree) {
            return Ok(statuses);
        }
        Status::list(Git::in_worktree(worktree), &[], false)
    }
}

impl Status {
    #[cfg(target_os = "linux")]
    pub(super) fn new(path: RepoPath, code: [u8; 2]) -> Self {
        Self { path, code }
    }

    /// Runs `git status` for `pathspecs`, or for the whole worktree if `pathspecs` is empty.
    pub fn list(git: Git, pathspecs: &[&[u8]], include_ignored: bool) -> Result<Vec<Self>> {
        let command = git.args(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]);
        // The config could otherwise hide changes in a submodule.
        let command =
            command.arg("--ignore-submodules=none").args(include_ignored.then_some("--ignored=matching")).arg("--");
        let listing = command.args(pathspecs.iter().map(|pathspec| paths::from_bytes(pathspec))).run()?;
        let entry = |entry: &[u8]| match entry {
            [index, disk, b' ', path @ ..] => {
                Some(Self { path: RepoPath::new(path.strip_suffix(b"/").unwrap_or(path)), code: [*index, *disk] })
            }
            _ => None,
        };
        Ok(listing.split_str("\0").filter_map(entry).collect())
    }

    /// Whether the path, in the worktree at `root`, is a device. A sandbox mounts `/dev/null` over a file to protect it,
    /// and git reports that as a change.
    pub fn is_masked(&self, _root: &std::path::Path) -> bool {
        #[cfg(unix)]
        return (self.path.to_absolute(_root).symlink_metadata())
            .is_ok_and(|metadata| std::os::unix::fs::FileTypeExt::is_char_device(&metadata.file_type()));
        #[cfg(not(unix))]
        false
    }

    pub fn is_untracked(&self) -> bool {
        self.code[0] == b'?'
    }

    pub fn is_ignored(&self) -> bool {
        self.code[0] == b'!'
    }

    pub fn is_tracked(&self) -> bool {
        !self.is_untracked() && !self.is_ignored()
    }

    pub fn is_staged(&self) -> bool {
        self.is_tracked() && self.code[0] != b' '
    }

    pub fn is_unstaged(&self) -> bool {
        self.is_tracked() && self.code[1] != b' '
    }

    pub fn is_conflicted(&self) -> bool {
        self.code.contains(&b'U') || matches!(&self.code, b"AA" | b"DD")
    }

    /// In the index and not on disk. In a conflict the letters mean something else.
    pub fn is_deleted(&self) -> bool {
        self.code[1] == b'D' && self.code[0] != b'U'
    }

    /// In HEAD or in the index, and not in the index or not on disk.
    pub fn has_deletion(&self) -> bool {
        self.code.contains(&b'D')
    }

    /// New in the index, so that unstaging it makes it untracked.
    pub fn is_added(&self) -> bool {
        self.code.contains(&b'A')
    }
}
