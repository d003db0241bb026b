//! The writes that every restore goes through: those of a call's undo, of a removed worktree and of a rescue.

use std::path::{Path, PathBuf};

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Error, Result, files};
use gatepost_repo::location::Worktree;
use gatepost_repo::{ObjectId, Repo};

use crate::git_state::{Index, build_git_command};
use crate::snapshot::OnDisk;
use crate::store::Store;
use crate::version::Source;

#[derive(Debug, Default)]
pub struct RestoreReport {
    /// One line for each restored item.
    pub messages: Vec<String>,
    /// The paths that have newer work, each with the file that holds its saved bytes.
    pub skipped_files: Vec<(RepoPath, PathBuf)>,
    /// One line for each other item that was not restored.
    pub conflicts: Vec<String>,
    /// This run recreated the worktree's directory.
    pub is_recreated: bool,
    /// The worktree that the files were restored into.
    pub worktree: Option<Worktree>,
}

impl RestoreReport {
    /// Whether part of the restore was not possible.
    pub fn has_conflicts(&self) -> bool {
        !self.skipped_files.is_empty() || !self.conflicts.is_empty()
    }

    /// Whether everything was in its saved state already.
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty() && !self.has_conflicts()
    }
}

#[derive(PartialEq, Eq)]
pub(crate) struct FileContent {
    pub kind: OnDisk,
    /// For a symbolic link, its target.
    pub bytes: Vec<u8>,
}

impl FileContent {
    /// `None` unless `path` is a regular file or a symbolic link.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Ok(match files::get_metadata(path)? {
            Some(link) if link.is_symlink() => {
                Some(Self { kind: OnDisk::Link, bytes: paths::to_bytes(&files::read_link(path)?).to_vec() })
            }
            Some(file) if file.is_file() => {
                files::read_file(path)?.map(|bytes| Self { kind: OnDisk::File { mode: files::get_mode(&file) }, bytes })
            }
            _ => None,
        })
    }
}

pub(crate) enum WriteOutcome {
    Written,
    Unchanged,
    /// Something that has no copy is in the way.
    Conflict,
}

/// Gives `path` the `target` content, or removes it. Existing bytes are replaced only if `is_saved` accepts them.
pub(crate) fn write_file(
    root: &Path,
    path: &RepoPath,
    target: Option<FileContent>,
    is_saved: impl FnOnce(&[u8]) -> bool,
) -> Result<WriteOutcome> {
    let absolute_path = path.to_absolute(root);
    // A record is data: its paths must not lead out of the worktree.
    let parent =
        absolute_path.parent().filter(|parent| parent.starts_with(root) && paths::resolve_path(parent) == *parent);
    if parent.is_none_or(|parent| parent.ancestors().any(Path::is_file)) {
        return Ok(WriteOutcome::Conflict);
    }
    let current = FileContent::read(&absolute_path)?;
    let is_occupied = current.is_none() && files::get_metadata(&absolute_path)?.is_some();
    if is_occupied && !(target.is_some() && files::remove_empty_tree(&absolute_path)) {
        return Ok(WriteOutcome::Conflict);
    }
    if current == target {
        return Ok(WriteOutcome::Unchanged);
    }
    if current
        .is_some_and(|current| target.as_ref().is_none_or(|it| it.bytes != current.bytes) && !is_saved(&current.bytes))
    {
        return Ok(WriteOutcome::Conflict);
    }
    match target {
        None => files::remove_file(&absolute_path),
        Some(FileContent { kind: OnDisk::File { mode }, bytes }) => {
            files::replace_with_mode(&absolute_path, &bytes, mode)
        }
        Some(FileContent { kind: OnDisk::Link, bytes }) => {
            files::replace_with_link(&absolute_path, &paths::from_bytes(&bytes))
        }
    }
    .map(|()| WriteOutcome::Written)
}

/// Writes a version that cannot be restored in place to a plain file, and returns that file's path.
pub(crate) fn export_saved_version(
    store: &Store,
    source: &Source,
    name: &str,
    path: &RepoPath,
    bytes: &[u8],
) -> Result<PathBuf> {
    let directory = store.get_directory(source)?.join("conflicts").join(name);
    let destination = paths::normalize_path(&path.to_absolute(&directory));
    if !destination.starts_with(&directory) {
        return Err(Error::corrupt_record(format!("the saved path {path} is not inside the worktree")));
    }
    files::replace_private(&destination, bytes).map(|()| destination)
}

/// Gives the paths of `updates` these index entries, in one write. `current` is the whole index. Returns the paths
/// that were skipped because git would silently drop another entry for them: `a` replaces `a/b`, and the reverse.
pub(crate) fn write_index(
    repo: &Repo,
    store: &Store,
    worktree: &Worktree,
    current: &Index,
    updates: Index,
    report: &mut RestoreReport,
) -> Result<Vec<RepoPath>> {
    let is_retained = |path: &RepoPath| current.contains_key(path) && !updates.contains_key(path);
    let has_prefix_conflict = |path: &RepoPath| {
        let mut below = current.range(path.join(b"")..).map(|(key, _)| key).take_while(|key| key.is_within(path));
        below.any(is_retained) || std::iter::successors(path.parent(), RepoPath::parent).any(|it| is_retained(&it))
    };
    let (skipped, accepted): (Vec<_>, Vec<_>) =
        updates.iter().partition(|(path, entries)| !entries.is_empty() && has_prefix_conflict(path));
    let mut input = Vec::new();
    let mut add_line =
        |prefix: String, path: &RepoPath| input.extend([prefix.as_bytes(), path.as_bytes(), b"\0"].concat());
    for (path, _) in &accepted {
        add_line(format!("0 {}\t", ObjectId::null(repo.hash_kind())), path);
    }
    for (path, entry) in accepted.iter().flat_map(|(path, entries)| entries.iter().map(move |entry| (path, entry))) {
        if !entry.is_submodule() && !repo.has_object(entry.id.0) {
            repo.git().args(["hash-object", "-w", "--stdin"]).input(store.read_object(repo, entry.id)?).run()?;
        }
        add_line(format!("{:o} {} {}\t", entry.mode, entry.id, entry.stage), path);
    }
    if !accepted.is_empty() {
        build_git_command(worktree).args(["update-index", "-z", "--index-info"]).input(input).run()?;
        report.messages.extend(accepted.iter().map(|(path, _)| format!("restored {path} in the index")));
    }
    Ok(skipped.into_iter().map(|(path, _)| path.clone()).collect())
}

/// Returns the name of a branch `restored-ID-INDEX` that reaches `commit`, and whether this call created it.
pub(crate) fn ensure_fallback_branch(repo: &Repo, commit: ObjectId, id: u64, index: usize) -> Result<(String, bool)> {
    let mut branch = format!("restored-{id}-{index}");
    while let Some(existing) = repo.find_branch_tip(branch.as_bytes())? {
        if repo.is_reachable(&[existing], commit)? {
            return Ok((branch, false));
        }
        branch += "-again";
    }
    repo.git().args(["branch", &branch, &commit.to_string()]).run().map(|_| (branch, true))
}
