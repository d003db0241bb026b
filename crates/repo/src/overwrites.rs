//! Finds the files that a checkout would overwrite although git cannot reproduce them.
//!
//! Git's own check misses ignored files, and edits that a clean filter removes.

use std::collections::BTreeSet;

use gix::objs::tree::EntryKind;

use crate::ObjectId;
use crate::git::Git;
use crate::location::Worktree;
use crate::{Entry, Kind, Leaf, LfsPointer, Repo, TrackedFile};
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Result, files, lines};

#[derive(Debug, Default)]
pub struct Overwrites {
    /// Tracked files whose bytes differ from a checkout of their index entry.
    pub modified: BTreeSet<RepoPath>,
    /// Untracked or ignored files at a path that the checkout needs.
    pub untracked: BTreeSet<RepoPath>,
}

/// How the uncommitted state of a worktree relates to the paths that a switch to another commit changes.
#[derive(Debug, Default)]
pub struct SwitchPlan {
    /// Paths whose staged, modified, deleted, untracked or ignored state the switch would lose.
    pub blocking: BTreeSet<RepoPath>,
    /// Files that have the target's content on disk, but not in the index.
    pub up_to_date: Vec<RepoPath>,
}

impl Repo {
    /// Evaluates a switch of `worktree` from its HEAD to the commit `target` that keeps all uncommitted changes.
    pub fn plan_switch(&self, worktree: &Worktree, target: ObjectId) -> Result<SwitchPlan> {
        let (head, tracked) = (self.read_head(&worktree.id)?.commit, self.list_tracked_files(worktree)?);
        let changes = self.diff_from_commit(head, target)?;
        let Overwrites { modified, untracked } = self.find_overwrites(worktree, &tracked, &changes)?;
        let mut plan = SwitchPlan { blocking: untracked, up_to_date: Vec::new() };
        let is_changed = |path: &RepoPath| changes.binary_search_by(|(changed, _)| changed.cmp(path)).is_ok();
        for (path, new) in &changes {
            let old_id = head.map(|head| self.find_leaf(head, path)).transpose()?.flatten();
            let old_id = old_id.filter(|leaf| leaf.mode != EntryKind::Tree as u16).map(|leaf| leaf.id);
            let (staged, location) = (find_tracked_file(&tracked, path), path.to_absolute(&worktree.root));
            let (staged_id, new_id) = (staged.map(|file| file.entry.id), new.map(|leaf| leaf.id));
            if staged_id == new_id {
                continue;
            }
            let metadata = files::get_metadata(&location)?.filter(|_| !path.has_symlink_ancestor(&worktree.root));
            let is_deleted = metadata.is_none()
                && new.is_some()
                && staged.is_some_and(|file| !file.is_hidden_from_status && file.entry.kind != Kind::Submodule);
            let is_written = modified.contains(path) || (staged.is_none() && metadata.is_some_and(|it| !it.is_dir()));
            let has_new_content = |id| self.matches_checkout(worktree, path, Entry { kind: Kind::File, id });
            if staged_id != old_id || is_deleted {
                plan.blocking.insert(path.clone());
            } else if is_written && new_id.map_or(Ok(false), has_new_content)? {
                plan.up_to_date.push(path.clone());
            } else if is_written {
                plan.blocking.insert(path.clone());
            }
            if old_id.is_none() {
                // A staged file may be where the target has a directory, or in a directory where it has a file.
                let first_child =
                    tracked.partition_point(|file| file.path.as_bytes() < &[path.as_bytes(), b"/"].concat()[..]);
                let children = tracked[first_child..].iter().map(|file| file.path.clone());
                let parents = path.prefixes().filter(|prefix| find_tracked_file(&tracked, prefix).is_some());
                let related = children.take_while(|child| child.is_within(path)).chain(parents);
                plan.blocking.extend(related.filter(|related| !is_changed(related)));
            }
        }
        Ok(plan)
    }

    fn diff_from_commit(&self, old: Option<ObjectId>, new: ObjectId) -> Result<Vec<(RepoPath, Option<Leaf>)>> {
        self.diff_trees(old.map(|commit| self.get_tree_id(commit)).transpose()?, self.get_tree_id(new)?)
    }

    /// What would be lost if `worktree` were switched from its HEAD to the commit `target`.
    pub fn list_overwrites(&self, worktree: &Worktree, target: ObjectId) -> Result<Overwrites> {
        let changes = self.diff_from_commit(self.read_head(&worktree.id)?.commit, target)?;
        self.find_overwrites(worktree, &self.list_tracked_files(worktree)?, &changes)
    }

    fn find_overwrites(
        &self,
        worktree: &Worktree,
        tracked: &[TrackedFile],
        changes: &[(RepoPath, Option<Leaf>)],
    ) -> Result<Overwrites> {
        let mut overwrites = Overwrites::default();
        let find_entry = |path: &RepoPath| find_tracked_file(tracked, path).map(|file| file.entry);
        for (path, new) in changes.iter().cloned() {
            let Some((existing, metadata)) = find_existing_entry(worktree, &path)? else { continue };
            match (find_entry(&existing), new) {
                // Git leaves a directory in place when it deletes a path or adds a submodule.
                (_, new) if metadata.is_dir() && new.is_none_or(|new| new.mode == EntryKind::Commit as u16) => {}
                _ if metadata.is_dir() => {
                    let inner_files = list_files(worktree, existing)?.into_iter();
                    overwrites.untracked.extend(inner_files.filter(|path| find_entry(path).is_none()));
                }
                (None, None) => {}
                (None, Some(new)) => {
                    if existing != path
                        || !self.matches_checkout(worktree, &path, Entry { kind: Kind::File, id: new.id })?
                    {
                        overwrites.untracked.insert(existing);
                    }
                }
                (Some(entry), new) => {
                    let is_unaffected = existing != path || new.is_some_and(|new| new.id == entry.id);
                    if !is_unaffected && !self.matches_checkout(worktree, &path, entry)? {
                        overwrites.modified.insert(path);
                    }
                }
            }
        }
        Ok(overwrites)
    }

    /// Whether the file at `path` equals a checkout of `entry`, apart from line terminators.
    fn matches_checkout(&self, worktree: &Worktree, path: &RepoPath, entry: Entry) -> Result<bool> {
        if entry.kind == Kind::Submodule {
            return Ok(false);
        }
        let (location, blob) = (path.to_absolute(&worktree.root), self.read_blob(entry.id)?);
        if location.is_symlink() {
            return Ok(paths::to_bytes(&files::read_link(&location)?) == blob);
        } else if !location.is_file() {
            return Ok(false);
        }
        // The LFS filter is lossless, so git detects an edit to a tracked LFS file itself.
        if LfsPointer::parse(&blob).is_some()
            && self.find_file_blob(self.read_head(&worktree.id)?.commit, path)?.is_some()
        {
            return Ok(true);
        }
        let content = files::read_file(&location)?.unwrap_or_default();
        Ok(lines::are_equal(&blob, &content)
            || read_checkout(worktree, path, &entry.id.to_string()).is_ok_and(|bytes| bytes == content))
    }
}

fn find_tracked_file<'a>(tracked: &'a [TrackedFile], path: &RepoPath) -> Option<&'a TrackedFile> {
    tracked.binary_search_by(|file| file.path.cmp(path)).ok().map(|index| &tracked[index])
}

/// The bytes that git would write for the blob `object_name` at `path`.
pub fn read_checkout(worktree: &Worktree, path: &RepoPath, object_name: &str) -> Result<Vec<u8>> {
    let path_option = paths::from_bytes(&[b"--path=", path.as_bytes()].concat());
    Git::in_worktree(worktree).args(["cat-file", "--filters"]).arg(path_option).arg(object_name).run()
}

/// The files that git deletes to write a file at `path`: one in the position of a parent directory, or those below `path`.
pub fn list_obstructions(worktree: &Worktree, path: &RepoPath) -> Result<Vec<RepoPath>> {
    match find_existing_entry(worktree, path)? {
        Some((existing, metadata)) if metadata.is_dir() || existing != *path => list_files(worktree, existing),
        _ => Ok(Vec::new()),
    }
}

/// What exists at `path`, or the file or link that is in the position of one of its parent directories.
fn find_existing_entry(worktree: &Worktree, path: &RepoPath) -> Result<Option<(RepoPath, std::fs::Metadata)>> {
    let mut prefix = RepoPath::default();
    for part in path.components() {
        prefix = prefix.join(part);
        match files::get_metadata(&prefix.to_absolute(&worktree.root))? {
            Some(metadata) if metadata.is_dir() && prefix != *path => {}
            found => return Ok(found.map(|metadata| (prefix, metadata))),
        }
    }
    Ok(None)
}

/// Every file and link under `directory`.
fn list_files(worktree: &Worktree, directory: RepoPath) -> Result<Vec<RepoPath>> {
    let (mut pending, mut found) = (vec![directory], Vec::new());
    while let Some(path) = pending.pop() {
        let location = path.to_absolute(&worktree.root);
        if files::get_metadata(&location)?.is_some_and(|metadata| metadata.is_dir()) {
            pending.extend(files::list_directory(&location)?.iter().map(|name| path.join(name.as_encoded_bytes())));
        } else {
            found.push(path);
        }
    }
    Ok(found)
}
