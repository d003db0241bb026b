//! A write or removal, resolved to the worktree and the file that it changes.

use std::path::{Path, PathBuf};

use gatepost_core::paths::RepoPath;
use gatepost_repo::Content;
use gatepost_repo::location::Worktree;
use gatepost_shell::{self as shell, WriteMode};

/// Maps a file's content before a write to its content afterwards. Returns `None` if that cannot be determined.
pub type Rewrite<'a> = &'a dyn Fn(&[u8]) -> Option<Vec<u8>>;

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum ChangeKind<'a> {
    /// By one of the client's edit tools.
    Edit(Rewrite<'a>),
    Write(&'a WriteMode),
    Remove {
        recursive: bool,
        is_move: bool,
    },
}

#[derive(Clone)]
pub(crate) struct FileChange<'a> {
    pub absolute_path: PathBuf,
    pub kind: ChangeKind<'a>,
    /// The worktree of this clone that contains the file, and the path in it. The path is empty for the worktree root.
    pub worktree_path: Option<(Worktree, RepoPath)>,
    pub is_directory: bool,
    /// Made by `git mv` or `git rm`, which is also evaluated as a git call.
    pub is_by_git: bool,
    /// `false` for a change by a script file, and for one that was observed after the call.
    pub is_direct: bool,
    /// The effects that precede it in its command line.
    pub earlier_effects: &'a [shell::Effect],
}

impl FileChange<'_> {
    pub fn is_single_file(&self) -> bool {
        let targets_file =
            self.worktree_path.as_ref().is_some_and(|(_, path)| path.as_bytes() != b".git") && !self.is_directory;
        let copies_directory =
            matches!(self.kind, ChangeKind::Write(WriteMode::Replace(shell::Content::CopyOf(from))) if from.is_dir());
        targets_file && !copies_directory && !matches!(self.kind, ChangeKind::Write(WriteMode::Chmod { .. }))
    }

    /// The worktree and the path of the file that this change deletes, unless it is a directory or `.git`.
    pub fn get_removed_file(&self) -> Option<&(Worktree, RepoPath)> {
        let is_removal = matches!(self.kind, ChangeKind::Remove { is_move: false, .. });
        self.worktree_path.as_ref().filter(|_| is_removal && self.is_single_file())
    }

    /// Whether this change removes or moves `path`, directly or through a parent directory.
    pub fn removes_path(&self, path: &Path) -> bool {
        let ChangeKind::Remove { recursive, is_move } = self.kind else { return false };
        path == self.absolute_path || ((recursive || is_move) && path.starts_with(&self.absolute_path))
    }

    /// Returns the file's content after the change, or `None` if that cannot be determined.
    pub fn predict_content(&self, old_content: &[u8]) -> Option<Vec<u8>> {
        let bytes = |content: &shell::Content| match content {
            shell::Content::Literal(bytes) => Some(bytes.clone()),
            shell::Content::CopyOf(from) => match Content::read_from_disk(from) {
                Ok(Content::Bytes(bytes)) => Some(bytes),
                _ => None,
            },
            shell::Content::Unknown | shell::Content::LinkTo(_) => None,
        };
        match self.kind {
            ChangeKind::Edit(rewrite) => rewrite(old_content),
            ChangeKind::Remove { .. } => Some(Vec::new()),
            ChangeKind::Write(WriteMode::Replace(content)) => bytes(content),
            ChangeKind::Write(WriteMode::Append(content)) => Some([old_content, &bytes(content)?].concat()),
            ChangeKind::Write(WriteMode::Touch | WriteMode::Chmod { .. }) => Some(old_content.to_vec()),
            ChangeKind::Write(WriteMode::Edit) => None,
        }
    }
}
