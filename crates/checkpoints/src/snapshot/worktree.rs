//! Finds the worktree that a snapshot belongs to, and recreates it if it was removed.
//!
//! A worktree is recreated in a staging directory and then renamed, so an interrupted undo leaves either a complete
//! worktree or a staging directory that the next run deletes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::metadata::{SAVED_SETTINGS_DIRECTORY, WORKTREE_SETTINGS_FILES, copy_settings};
use super::{Snapshot, get_snapshot_directory};
use crate::git_state::build_git_command;
use crate::restore::RestoreReport;
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Error, Result, files, text};
use gatepost_repo::git::Git;
use gatepost_repo::location::{Location, Worktree};
use gatepost_repo::{Repo, parse_id};

/// The paths in a worktree's git directory that staging, committing and switching modify.
const ACTIVITY_PATHS: [&str; 4] = ["HEAD", "index", "logs/HEAD", "reftable"];
/// The values of [`Snapshot::cause`] for commands that delete a worktree and leave it registered.
pub(super) const DELETING_CAUSES: [&str; 2] = ["rm", "rm -r"];

/// `registered` with the directory that it is in now. `None` if it is neither at its registered path nor the current
/// worktree, which is the case after `mv`, `rm -r` or unmounting.
pub(super) fn locate_worktree(location: &Location, registered: &Worktree) -> Option<Worktree> {
    let at_registered_path = Location::find_containing(&paths::resolve_path(&registered.root)).ok().flatten();
    let mut candidates = [location.worktree(), at_registered_path.and_then(|found| found.worktree())].into_iter();
    candidates.find_map(|candidate| candidate.filter(|candidate| candidate.git_dir == registered.git_dir))
}

fn create_missing_worktree_error(worktree: &Worktree) -> Error {
    let root = text::quote_shell_path(&worktree.root);
    Error::new(format!("{} is not at its registered path {}", worktree.id, text::format_path(&worktree.root))).hint(
        format!(
            "if it was moved, run `git worktree repair` in its new directory; \
             if it was deleted, run `git worktree remove {root}`; then undo again"
        ),
    )
}

/// Writes the `.git` file that links `worktree.root` to `worktree.git_dir`.
fn write_git_file(worktree: &Worktree) -> Result<()> {
    files::replace_file(&worktree.root.join(".git"), &[b"gitdir: ", paths::to_bytes(&worktree.git_dir), b"\n"].concat())
}

/// Writes the link in the other direction. `git worktree repair` would also modify unrelated worktrees.
fn register_root(worktree: &Worktree) -> Result<()> {
    files::replace_file(&worktree.git_dir.join("gitdir"), &[paths::to_bytes(&worktree.root), b"/.git\n"].concat())
}

impl Snapshot {
    fn get_staging_directory(&self) -> PathBuf {
        self.root().with_file_name(format!("{}undo-{}", files::PARTIAL_PREFIX, self.id))
    }

    /// Where the worktree is recreated if its original path is in use.
    fn get_alternate_root(&self) -> PathBuf {
        let mut root = self.root();
        root.as_mut_os_string().push(format!("-restored-{}", self.id));
        root
    }

    /// Whether `worktree` is the one that this snapshot was taken in, and not a later one with the same id.
    pub(super) fn is_original(&self, worktree: &Worktree) -> bool {
        worktree.id == self.worktree && files::get_mtime(&worktree.git_dir.join("commondir")) <= Some(self.time)
    }

    fn has_later_activity(&self, worktree: &Worktree) -> bool {
        ACTIVITY_PATHS.iter().any(|name| files::get_mtime(&worktree.git_dir.join(name)) > Some(self.time))
    }

    /// Completes or deletes what an interrupted undo or an interrupted removal left in git's list of worktrees.
    pub(super) fn recover_interrupted_operations(&self, location: &Location) -> Result<()> {
        let staging_directory = self.get_staging_directory();
        for worktree in location.list_linked_worktrees()? {
            let root = paths::resolve_path(&worktree.root);
            if root.starts_with(&staging_directory) {
                let candidates =
                    [self.root(), self.get_alternate_root()].map(|root| Worktree { root, ..worktree.clone() });
                match candidates.iter().find_map(|candidate| locate_worktree(location, candidate)) {
                    Some(published) => register_root(&published)?,
                    None => files::remove_tree(&worktree.git_dir)?,
                }
            } else if self.is_removal_unfinished(&location.state())
                && self.is_original(&worktree)
                && root == self.root()
                && !root.join(".git").exists()
                && locate_worktree(location, &worktree).is_none()
            {
                // The snapshot contains everything in the git directory, unless that was modified afterwards.
                if self.has_later_activity(&worktree) {
                    return Err(create_missing_worktree_error(&worktree));
                }
                files::remove_tree(&worktree.git_dir)?;
            }
        }
        files::remove_tree(&staging_directory)
    }

    /// The worktree to restore files into.
    pub(super) fn prepare_worktree(&self, repo: &Repo, report: &mut RestoreReport) -> Result<Worktree> {
        let (state, root) = (repo.state(), self.root());
        let is_unfinished = self.is_removal_unfinished(&state);
        let registered = repo.worktrees()?.iter().find(|worktree| {
            self.get_marker_path(worktree).exists() || (self.removed_from.is_none() && self.is_original(worktree))
        });
        let worktree = match registered.map(|worktree| (worktree, locate_worktree(repo.location(), worktree))) {
            Some((_, Some(located))) => located,
            Some((missing, None)) => self.reattach_worktree(missing, report)?,
            None if self.removed_from.is_none() && root.join(".git").exists() => Location::find_containing(&root)?
                .filter(|found| found.common_dir == repo.location().common_dir)
                .and_then(|found| found.worktree())
                .ok_or_else(|| Error::new(format!("{} is now another repository", text::format_path(&root))))?,
            None => self.recreate_worktree(repo, &self.choose_root(repo, is_unfinished)?, report)?,
        };
        if is_unfinished {
            self.check_out_missing_files(&worktree, report)?;
            self.load_metadata(&state)?.restore_permissions(&worktree.root)?;
            self.mark_removal_finished(&state)?;
        }
        Ok(worktree)
    }

    /// Recreates the directory of a worktree that `rm` deleted. Its git directory is kept, with the index and HEAD.
    fn reattach_worktree(&self, registered: &Worktree, report: &mut RestoreReport) -> Result<Worktree> {
        let worktree = Worktree { root: paths::resolve_path(&registered.root), ..registered.clone() };
        if !DELETING_CAUSES.contains(&self.cause.as_str())
            || worktree.root != self.root()
            || worktree.root.join(".git").exists()
            || self.has_later_activity(&worktree)
        {
            return Err(create_missing_worktree_error(&worktree));
        }
        files::create_directory(&worktree.root)?;
        self.check_out_missing_files(&worktree, report)?;
        write_git_file(&worktree)?;
        report.is_recreated = true;
        report.messages.push(format!("made the worktree {} again", text::format_path(&worktree.root)));
        Ok(worktree)
    }

    /// The original path, unless something other than the remains of an unfinished removal is there.
    fn choose_root(&self, repo: &Repo, is_unfinished: bool) -> Result<PathBuf> {
        let (root, alternate_root) = (self.root(), self.get_alternate_root());
        let is_in_use = repo.worktrees()?.iter().any(|other| paths::resolve_path(&other.root) == root)
            || root.join(".git").is_dir()
            || (!is_unfinished && files::get_metadata(&root)?.is_some());
        if is_in_use && files::get_metadata(&alternate_root)?.is_some() {
            return Err(Error::new(format!("{} is in the way", text::format_path(&alternate_root))).hint("move it"));
        }
        Ok(if is_in_use { alternate_root } else { root })
    }

    fn recreate_worktree(&self, repo: &Repo, root: &Path, report: &mut RestoreReport) -> Result<Worktree> {
        let head = self.head.as_ref().ok_or_else(|| Error::new("the worktree is gone, and had no commit"))?;
        let head_id = Some(parse_id(head.as_bytes())?);
        let is_available =
            |name: &[u8]| repo.find_branch_tip(name) == Ok(head_id) && repo.find_worktree_by_branch(name) == Ok(None);
        let branch = self.branch.as_ref().filter(|branch| is_available(&branch.0));
        let (state, staging_directory) = (repo.state(), self.get_staging_directory());

        // Git derives the worktree's id from the last path component. Without a checkout, no hook runs.
        let staged_root = staging_directory.join(root.file_name().unwrap_or_default());
        files::create_directory(&staging_directory)?;
        let call = repo.git().args(["worktree", "add", "--quiet", "--no-checkout"]).arg(&staged_root);
        match branch {
            Some(branch) => call.arg(paths::from_bytes(&branch.0)).run(),
            None => call.args(["--detach", head]).run(),
        }?;
        let staged = Location::find_containing(&staged_root)?.and_then(|found| found.worktree());
        let staged =
            staged.ok_or_else(|| Error::new(format!("git made no worktree at {}", text::format_path(&staged_root))))?;
        if self.removed_from.is_some() {
            WORKTREE_SETTINGS_FILES.iter().try_for_each(|name| files::remove_file(&staged.git_dir.join(name)))?;
            copy_settings(&get_snapshot_directory(&state, self.id).join(SAVED_SETTINGS_DIRECTORY), &staged.git_dir)?;
        }
        Git::in_worktree(&staged).args(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).run()?;
        let copied = self.copy_files_into(repo, &staged)?;
        let metadata = self.load_metadata(&state)?;
        metadata.restore_index_flags(repo, &staged)?;
        metadata.restore_permissions(&staged.root)?;
        files::touch_file(&self.get_marker_path(&staged))?;
        self.mark_used(&state)?;

        let is_detached = self.branch.is_some() && branch.is_none();
        let suffix = if is_detached { ", detached, since its branch has moved or is in use" } else { "" };
        report.messages.push(format!("made the worktree {} again{suffix}", text::format_path(root)));
        report.is_recreated = true;
        let worktree = Worktree { root: root.to_owned(), ..staged.clone() };
        if root.exists() {
            // The remains of an unfinished removal take over the new index. The caller adds their missing files.
            write_git_file(&worktree)?;
        } else {
            // Git may have written a relative path, which the rename would invalidate.
            write_git_file(&staged)?;
            files::rename_path(&staged.root, root)?;
            report.messages.extend(copied.messages);
        }
        register_root(&worktree)?;
        files::remove_tree(&staging_directory)?;
        if repo.get_config("worktree.useRelativePaths").is_some() {
            repo.git().args(["worktree", "repair"]).arg(root).run()?;
        }
        Ok(worktree)
    }

    /// Writes the tracked files that are missing from `worktree` and that the snapshot does not contain.
    fn check_out_missing_files(&self, worktree: &Worktree, report: &mut RestoreReport) -> Result<()> {
        let git = || build_git_command(worktree);
        let saved: BTreeSet<_> = self.files.iter().map(|file| &file.path).collect();
        let deleted = git().args(["ls-files", "--deleted", "-z"]).run()?;
        let missing: Vec<_> = RepoPath::parse_nul_separated(&deleted).filter(|path| !saved.contains(path)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        // If git is killed while it writes in place, the next undo takes the truncated file for newer work.
        let staging_directory = self.get_staging_directory();
        let prefix = paths::from_bytes(&[b"--prefix=", paths::to_bytes(&staging_directory), b"/"].concat());
        let input = bstr::join("\0", missing.iter().map(RepoPath::as_bytes));
        files::create_directory(&staging_directory)?;
        git().args(["checkout-index", "-z", "--stdin"]).arg(prefix).input(input).run()?;
        for path in &missing {
            let destination = path.to_absolute(&worktree.root);
            let is_blocked = path.has_symlink_ancestor(&worktree.root) || destination.ancestors().any(Path::is_file);
            if !is_blocked && files::get_metadata(&destination)?.is_none() {
                files::rename_path(&path.to_absolute(&staging_directory), &destination)?;
            }
        }
        report.messages.push(format!("restored {}", text::format_count(missing.len(), "committed file")));
        files::remove_tree(&staging_directory)
    }
}
