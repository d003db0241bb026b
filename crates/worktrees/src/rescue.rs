//! Moves the primary's uncommitted changes to a new worktree: snapshot, copy, verify, then clean the primary.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use gatepost_checkpoints::snapshot::{SnapshotRequest, mark_intent_to_add};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, files, text};
use gatepost_repo::ObjectId;
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::{Kind, Status};

use crate::blocker::{Blocker, BlockerReason, Refusal, format_path_list};
use crate::create::{BranchCheckout, CreatedWorktree, Name, build_branch_exists_blocker};
use crate::inspection::find_operation_blocker;
use crate::inspection::usage::WorktreeUsage;
use crate::{OPERATION_TIMEOUT, Worktrees};

type PathSet = BTreeSet<RepoPath>;

#[derive(Debug)]
pub struct RescueResult {
    pub created: CreatedWorktree,
    pub moved_count: usize,
    /// The id of the snapshot that restores the changes in the primary.
    pub snapshot: u64,
}

impl Worktrees<'_> {
    pub fn rescue(&self, name: &Name) -> std::result::Result<RescueResult, Refusal> {
        let _lock = self.acquire_lock(OPERATION_TIMEOUT)?;
        let primary = self.require_primary()?;
        let commit = self
            .repo
            .read_head(&primary.id)?
            .commit
            .ok_or_else(|| Error::repository("the primary has no commit yet"))?;
        let (status, usage) =
            (Status::list(Git::in_worktree(&primary), &[], false)?, WorktreeUsage::collect(self.repo));
        let branch_blocker = self.repo.find_branch_tip(name.as_bytes())?.map(|_| build_branch_exists_blocker(name));
        let blockers =
            find_operation_blocker(&primary).or(find_conflict_blocker(&primary)?).into_iter().chain(branch_blocker);
        Refusal::check_blockers(blockers.chain(usage.read_error_blockers()).collect())?;

        let (paths, mut notes) = self.select_paths(&primary, commit, &status, &usage)?;
        if paths.is_empty() {
            notes.push("the primary has no work to move".to_owned());
            return Err(Blocker::new(BlockerReason::NothingToDo, notes.join("; ")).into());
        }
        let snapshot = self.create_snapshot(&SnapshotRequest {
            paths: paths.clone(),
            ..SnapshotRequest::new("worktree rescue", &primary)
        })?;
        let added = self.add_worktree(name, &BranchCheckout { branch: name, commit, is_new: true });
        let mut created = added.inspect_err(|_| _ = snapshot.delete_permanently(self.repo))?;
        let copy = &created.worktree;
        let copy_and_verify = || {
            snapshot.copy_files_into(self.repo, copy)?;
            let intent_to_add = status.iter().filter(|entry| entry.is_added() && !entry.is_staged());
            mark_intent_to_add(copy, intent_to_add.map(|entry| &entry.path).filter(|path| paths.contains(path)))?;
            self.verify_copy(&primary, copy, commit, &paths)
        };
        copy_and_verify().map_err(|error| {
            error.hint(format!("the primary is untouched, and the copy so far is in {}", text::format_path(&copy.root)))
        })?;
        self.clean_primary(&primary, copy, commit, &paths).map_err(|error| {
            error.hint(format!(
                "the work is in {}, and `gatepost undo {}` puts it back",
                text::format_path(&copy.root),
                snapshot.id
            ))
        })?;
        notes.extend(restore_gitignore_files(&primary, copy, &status, &paths)?);
        created.notes.extend(notes);
        Ok(RescueResult { created, moved_count: paths.len(), snapshot: snapshot.id })
    }

    /// Returns the paths to move, and a note for each path that is not moved.
    fn select_paths(
        &self,
        primary: &Worktree,
        commit: ObjectId,
        status: &[Status],
        usage: &WorktreeUsage,
    ) -> Result<(PathSet, Vec<String>)> {
        let (tracked, linked) = (self.repo.list_tracked_files(primary)?, self.list_linked()?);
        let submodules: Vec<_> = tracked.iter().filter(|file| file.entry.kind == Kind::Submodule).collect();
        let (mut retained, mut notes) = (PathSet::new(), Vec::new());
        for path in status.iter().map(|entry| &entry.path) {
            let absolute_path = path.to_absolute(&primary.root);
            let is_repository = (!absolute_path.is_symlink() && absolute_path.join(".git").exists())
                || submodules.iter().any(|submodule| submodule.path == *path)
                || self.repo.find_entry(commit, path)?.is_some_and(|entry| entry.kind == Kind::Submodule);
            let reason = if is_repository {
                Some("it is a repository of its own".to_owned())
            } else if is_directory(&absolute_path)
                && Status::list(Git::in_worktree(primary), &[path.as_bytes()], true)?.iter().any(Status::is_ignored)
            {
                Some("a directory with ignored files has replaced it".to_owned())
            } else {
                let mut holders =
                    usage.find_holders(primary, path)?.into_iter().map(|holder| holder.session_entry.session);
                holders.find(|holder| usage.is_peer(holder)).map(|peer| format!("{peer} holds it"))
            };
            if let Some(reason) = reason.filter(|_| retained.insert(path.clone())) {
                let is_worktree = linked.iter().any(|worktree| worktree.root == absolute_path);
                notes.extend(
                    (!is_worktree)
                        .then(|| format!("{} stays in the primary: {reason}", text::quote_name(path.as_bytes()))),
                );
            }
        }
        // If a file replaced a directory or the reverse, the deletion and the addition must move together.
        let is_movable = |path: &RepoPath| !retained.iter().any(|other| other.is_within(path) || path.is_within(other));
        Ok((status.iter().map(|entry| entry.path.clone()).filter(is_movable).collect(), notes))
    }

    /// Compares `copy` with the current state of `primary`, which also detects writes since the snapshot.
    fn verify_copy(&self, primary: &Worktree, copy: &Worktree, commit: ObjectId, paths: &PathSet) -> Result<()> {
        let usage = WorktreeUsage::collect(self.repo);
        if let Some(blocker) =
            usage.find_holder_blockers(primary, paths).into_iter().chain(usage.read_error_blockers()).next()
        {
            return Err(Error::new(blocker.detail));
        }
        let mut differing = Vec::new();
        for path in paths {
            differing.extend((!is_copied(path, primary, copy)?).then_some(path));
        }
        if !differing.is_empty() {
            return Err(Error::repository(format!(
                "the copy differs from the primary in {}",
                format_path_list(differing)
            )));
        }
        if self.repo.read_head(&primary.id)?.commit != Some(commit)
            || list_index_entries(primary, paths)? != list_index_entries(copy, paths)?
        {
            return Err(Error::repository("the copy is not staged as the primary is"));
        }
        Ok(())
    }

    fn clean_primary(&self, primary: &Worktree, copy: &Worktree, commit: ObjectId, paths: &PathSet) -> Result<()> {
        let git = || Git::in_worktree(primary);
        let unstage = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", &commit.to_string()];
        git().args(unstage).input(join_with_nul(paths)).run()?;
        let mut committed = Vec::new();
        for path in paths {
            let absolute_path = path.to_absolute(&primary.root);
            if is_on_disk(path, primary)? {
                if !is_copied(path, primary, copy)? {
                    return Err(Error::io(format!(
                        "{path} was modified during the rescue, so the cleanup stopped at that path"
                    )));
                }
                files::remove_file(&absolute_path)?;
                let current_directory = gatepost_core::env::current_dir()?;
                let directories = absolute_path
                    .ancestors()
                    .skip(1)
                    .take_while(|directory| ![&*primary.root, &current_directory].contains(directory));
                directories.for_each(files::remove_if_empty);
            }
            committed.extend(
                self.repo.find_entry(commit, path)?.filter(|entry| entry.kind != Kind::Directory).map(|_| path),
            );
        }
        git().args(["checkout-index", "-u", "-z", "--stdin"]).input(join_with_nul(committed)).run().map(drop)
    }
}

fn is_directory(absolute_path: &std::path::Path) -> bool {
    absolute_path.is_dir() && !absolute_path.is_symlink()
}

/// Ignored files stay in the primary, so the `.gitignore` files that cover them are copied back. Otherwise the next
/// commit could include a secret.
fn restore_gitignore_files(
    primary: &Worktree,
    copy: &Worktree,
    before: &[Status],
    moved: &PathSet,
) -> Result<Vec<String>> {
    let is_gitignore = |path: &&RepoPath| path.file_name() == b".gitignore" && path.to_absolute(&copy.root).is_file();
    let (gitignore_files, known): (Vec<_>, BTreeSet<_>) =
        (moved.iter().filter(is_gitignore).collect(), before.iter().map(|entry| &entry.path).collect());
    let is_exposed = |entry: &Status| entry.is_untracked() && !known.contains(&entry.path);
    if gitignore_files.is_empty() || !Status::list(Git::in_worktree(primary), &[], false)?.iter().any(is_exposed) {
        return Ok(Vec::new());
    }
    let restore = |path: &RepoPath| {
        files::copy_file(&path.to_absolute(&copy.root), &path.to_absolute(&primary.root))?;
        Ok(format!("{} is in both: it hides files that stay in the primary", text::quote_name(path.as_bytes())))
    };
    gitignore_files.into_iter().map(restore).collect()
}

fn join_with_nul<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    bstr::join("\0", paths.into_iter().map(RepoPath::as_bytes))
}

/// A snapshot does not store the stages of an unresolved conflict.
fn find_conflict_blocker(primary: &Worktree) -> Result<Option<Blocker>> {
    let unmerged = Git::in_worktree(primary).args(["ls-files", "--unmerged"]).run()?;
    Ok((!unmerged.is_empty())
        .then(|| Blocker::new(BlockerReason::MidOperation, "the primary has unresolved conflicts")))
}

/// Whether `path` is a file or symlink with no symlink ancestor.
fn is_on_disk(path: &RepoPath, worktree: &Worktree) -> Result<bool> {
    let metadata = files::get_metadata(&path.to_absolute(&worktree.root))?;
    Ok(metadata.is_some_and(|metadata| !metadata.is_dir()) && !path.has_symlink_ancestor(&worktree.root))
}

fn is_copied(path: &RepoPath, primary: &Worktree, copy: &Worktree) -> Result<bool> {
    match (is_on_disk(path, primary)?, is_on_disk(path, copy)?) {
        (true, true) => files::are_identical(&path.to_absolute(&primary.root), &path.to_absolute(&copy.root)),
        (in_primary, in_copy) => Ok(in_primary == in_copy),
    }
}

/// Returns the index entry (mode and blob id) of each of `paths`.
fn list_index_entries(worktree: &Worktree, paths: &PathSet) -> Result<Vec<Vec<u8>>> {
    let listing = Git::in_worktree(worktree).args(["ls-files", "--stage", "-z"]).run()?;
    let is_moved =
        |entry: &&[u8]| entry.split_once_str("\t").is_some_and(|(_, path)| paths.contains(&RepoPath::new(path)));
    Ok(listing.split_str("\0").filter(is_moved).map(<[u8]>::to_vec).collect())
}
