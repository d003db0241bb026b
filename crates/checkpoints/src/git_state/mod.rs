//! The part of a checkpoint that is in the git directory: refs, staged entries and the files of an operation in progress.

mod submodules;
mod tags;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::ByteSlice;
use gatepost_core::paths::{Bytes, RepoPath};
use gatepost_core::{Error, Result, files};
use gatepost_repo::git::Git;
use gatepost_repo::location::Worktree;
use gatepost_repo::{ObjectId, Repo, parse_id};
use serde::{Deserialize, Serialize};
use submodules::Submodule;
pub(crate) use submodules::open_submodule;
use tags::Tags;
pub(crate) use tags::list_tags;

use crate::change::{Change, ChangeSet, IndexChange, IndexEntry, IndexFlag, RefKey};
use crate::scan::read_signature;
use crate::store::Store;
use crate::version::ContentId;

const OPERATION_FILES: [&str; 5] = ["MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
/// The progress of a rebase, and of a cherry-pick or revert of several commits. Git treats even an empty one as such.
const OPERATION_DIRECTORIES: [&str; 2] = ["rebase-merge", "sequencer"];

/// Returns the directory of `name`, which is the path of an operation's file relative to the git directory.
pub(crate) fn get_operation_directory(name: &str) -> Option<&str> {
    let (directory, file) = name.split_once('/')?;
    let is_plain_name = file.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    (OPERATION_DIRECTORIES.contains(&directory) && is_plain_name && !file.starts_with('.')).then_some(directory)
}

pub(crate) fn is_operation_file(name: &str) -> bool {
    OPERATION_FILES.contains(&name) || get_operation_directory(name).is_some()
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct GitState {
    /// Without the tags.
    pub refs: BTreeMap<RefKey, Bytes>,
    tags: Tags,
    /// Oldest first.
    stash_order: Vec<ContentId>,
    /// One for each submodule in the index.
    submodules: BTreeMap<RepoPath, Submodule>,
    /// For each path where they differ, HEAD's entry (`before`) and the index's entries (`after`).
    pub staged: BTreeMap<RepoPath, IndexChange>,
    /// Git is started only when these files have changed.
    index_signature: u64,
    stash_signatures: [u64; 2],
}

impl GitState {
    pub fn head_commit(&self) -> Option<ObjectId> {
        RefKey::HeadCommit.get_commit(self.refs.get(&RefKey::HeadCommit))
    }

    /// Whether `worktree` still has this HEAD and this index, and this state has no operation in progress.
    pub fn has_current_checkout(&self, repo: &Repo, worktree: &Worktree) -> bool {
        let branch = self.refs.get(&RefKey::HeadBranch).map(|name| &name.0);
        exists_on_disk(worktree)
            && self.index_signature == read_signature(&worktree.git_dir.join("index"))
            && !self.refs.keys().any(|key| matches!(key, RefKey::OperationFile(_)))
            && repo
                .read_head(&worktree.id)
                .is_ok_and(|it| it.commit == self.head_commit() && it.branch.as_ref() == branch)
    }

    /// The objects of the store that this state refers to.
    pub fn list_content(&self) -> Vec<ContentId> {
        let staged = self.staged.values().flat_map(|change| &change.after).map(|entry| entry.id);
        let submodules = self.submodules.values().filter_map(|it| it.state.as_ref()).flat_map(Self::list_content);
        staged.chain(self.tags.listing).chain(submodules).collect()
    }

    /// Reads the current state, reusing the parts of `previous` that cannot have changed. Failures that affect only a
    /// submodule go to `errors`.
    pub fn read(
        repo: &Repo,
        worktree: &Worktree,
        store: &Store,
        previous: Option<&Self>,
        errors: &mut Vec<Error>,
    ) -> Result<Self> {
        let common_dir = &repo.location().common_dir;
        let mut state = Self {
            index_signature: read_signature(&worktree.git_dir.join("index")),
            stash_signatures: ["logs/refs/stash", "reftable/tables.list"]
                .map(|it| read_signature(&common_dir.join(it))),
            tags: Tags::read(repo, store, previous.map(|previous| previous.tags))?,
            ..Self::default()
        };
        let format_id = |id: ObjectId| Bytes(id.to_string().into());
        let copy_refs = |from: &Self, should_copy: fn(&RefKey) -> bool| {
            from.refs.clone().into_iter().filter(move |(key, _)| should_copy(key))
        };
        state
            .refs
            .extend(repo.list_branches()?.into_iter().map(|(name, id)| (RefKey::Branch(Bytes(name)), format_id(id))));
        state.refs.extend(
            repo.list_branch_config().into_iter().map(|(key, value)| (RefKey::BranchConfig(key), Bytes(value))),
        );
        match previous.filter(|previous| previous.stash_signatures == state.stash_signatures) {
            Some(previous) => {
                state.refs.extend(copy_refs(previous, |key| matches!(key, RefKey::Stash(_))));
                state.stash_order.clone_from(&previous.stash_order);
            }
            None => {
                for entry in repo.list_stashes()?.into_iter().rev() {
                    let value = [format!("{:020} ", entry.created_at).as_bytes(), &entry.subject].concat();
                    state.refs.insert(RefKey::Stash(ContentId(entry.id)), Bytes(value.into()));
                    state.stash_order.push(ContentId(entry.id));
                }
            }
        }
        if !exists_on_disk(worktree) {
            let is_head = |key: &RefKey| matches!(key, RefKey::HeadBranch | RefKey::HeadCommit);
            state.refs.extend(previous.into_iter().flat_map(|previous| copy_refs(previous, is_head)));
            // The index is read again if the directory comes back.
            return Ok(Self { index_signature: 0, ..state });
        }
        let head = repo.read_head(&worktree.id)?;
        state.refs.extend(head.branch.map(|name| (RefKey::HeadBranch, Bytes(name))));
        state.refs.extend(head.commit.map(|id| (RefKey::HeadCommit, format_id(id))));
        let mut names = Vec::from(OPERATION_FILES.map(str::to_owned));
        for directory in OPERATION_DIRECTORIES {
            let entries = files::list_directory(&worktree.git_dir.join(directory))?;
            let paths = entries.iter().map(|entry| format!("{directory}/{}", entry.display()));
            names.extend(paths.filter(|name| is_operation_file(name) && worktree.git_dir.join(name).is_file()));
        }
        for name in names {
            let content = files::read_file(&worktree.git_dir.join(&name))?;
            state.refs.extend(content.map(|content| (RefKey::OperationFile(name), Bytes(content.into()))));
        }
        state.staged = match previous {
            Some(it) if it.index_signature == state.index_signature && it.head_commit() == head.commit => {
                it.staged.clone()
            }
            _ => read_staged(repo, worktree, head.commit)?,
        };
        let submodule_paths = match previous.filter(|it| it.index_signature == state.index_signature) {
            Some(previous) => {
                state.refs.extend(copy_refs(previous, |key| matches!(key, RefKey::IndexFlag(..))));
                previous.submodules.keys().cloned().collect()
            }
            None => state.read_index_attributes(repo, worktree)?,
        };
        for path in submodule_paths {
            let previous = previous.and_then(|previous| previous.submodules.get(&path));
            state.submodules.insert(path.clone(), Submodule::read(worktree, &path, store, previous, errors));
        }
        Ok(state)
    }

    /// Adds the flags of the index entries to `refs`, and returns the paths of the submodules.
    fn read_index_attributes(&mut self, repo: &Repo, worktree: &Worktree) -> Result<Vec<RepoPath>> {
        let index = repo.read_index_at(&worktree.git_dir.join("index"))?;
        // In a sparse checkout, git derives this flag from the patterns, for most of the index.
        let read_sparse_setting = || build_git_command(worktree).args(["config", "--bool", "core.sparseCheckout"]);
        let is_sparse = list_index_flags(&index).any(|(_, flag)| flag == IndexFlag::SkipWorktree)
            && read_sparse_setting().run_query()?.is_some_and(|value| value == b"true");
        let flags = list_index_flags(&index).filter(|(_, flag)| !is_sparse || *flag != IndexFlag::SkipWorktree);
        self.refs.extend(flags.map(|(path, flag)| (RefKey::IndexFlag(path, flag), Bytes::default())));
        let submodules = index.entries().iter().filter(|entry| entry.mode.is_submodule());
        Ok(submodules.map(|entry| RepoPath::new(entry.path(&index))).collect())
    }

    /// The changes of refs and of the index from `self` to `current`, and the paths that differ between their HEADs.
    /// Failures that affect only the tags or a submodule go to `errors`.
    pub fn diff(
        &self,
        repo: &Repo,
        worktree: &Worktree,
        store: &Store,
        current: &Self,
        errors: &mut Vec<Error>,
    ) -> Result<(ChangeSet, Vec<RepoPath>)> {
        let keys: BTreeSet<_> = self.refs.keys().chain(current.refs.keys()).collect();
        let is_change = |key: &&RefKey| match key {
            RefKey::BranchConfig(name) => {
                let branch = name.strip_prefix("branch.").and_then(|rest| rest.rsplit_once('.')).unwrap_or_default().0;
                let branch = RefKey::Branch(Bytes(branch.into()));
                self.refs.contains_key(&branch)
                    && !current.refs.contains_key(&branch)
                    && !current.refs.contains_key(key)
            }
            _ => self.refs.get(key) != current.refs.get(key),
        };
        let refs = keys.into_iter().filter(is_change).map(|key| Change {
            key: key.clone(),
            before: self.refs.get(key).cloned(),
            after: current.refs.get(key).cloned(),
        });
        let mut refs: Vec<_> = refs.collect();
        if self.stash_order.len() > 1 && refs.iter().any(|it| matches!(it.key, RefKey::Stash(_)) && it.after.is_none())
        {
            let ids = bstr::join(" ", self.stash_order.iter().map(ContentId::to_string));
            refs.push(Change { key: RefKey::StashOrder, before: Some(Bytes(ids.into())), after: None });
        }
        match self.tags.diff(repo, store, current.tags) {
            Ok(changes) => refs.extend(changes),
            Err(error) => errors.push(error.with_context("cannot record the changes of tags")),
        }
        let committed = if self.head_commit() == current.head_commit() {
            BTreeMap::new()
        } else {
            // The earlier commit may have been pruned since.
            let old_commit = self.head_commit().filter(|&commit| repo.has_object(commit));
            let [old, new] = [old_commit, current.head_commit()].map(|commit| format_tree(repo, commit));
            parse_raw_diff(&repo.git().args(["diff-tree", "-r"]).args(RAW_OPTIONS).args([old, new]).run()?)?
        };
        let paths: BTreeSet<_> =
            [&self.staged, &current.staged, &committed].into_iter().flat_map(|it| it.keys()).collect();
        let index = paths.into_iter().filter_map(|path| {
            let (old, new, in_heads) = (self.staged.get(path), current.staged.get(path), committed.get(path));
            let in_head = &old.or(new).or(in_heads)?.before;
            let before = old.map(|it| &it.after).or(in_heads.map(|it| &it.before)).unwrap_or(in_head);
            let after = new.or(in_heads).map_or(in_head, |it| &it.after);
            (before != after).then(|| Change { key: path.clone(), before: before.clone(), after: after.clone() })
        });
        let submodules = self.diff_submodules(worktree, store, current, errors);
        let changes = ChangeSet { files: Vec::new(), index: index.collect(), refs, submodules };
        Ok((changes, committed.into_keys().collect()))
    }
}

/// A hash that changes whenever a ref below `prefix` does, since git writes each by a rename.
fn compute_ref_signature(common_dir: &Path, prefix: &str) -> u64 {
    let shared_files = ["packed-refs", "reftable/tables.list"].map(|name| read_signature(&common_dir.join(name)));
    let (mut signature, mut directories) = (shared_files[0] ^ shared_files[1], vec![common_dir.join(prefix)]);
    while let Some(directory) = directories.pop() {
        signature ^= read_signature(&directory);
        let entries = directory.read_dir().into_iter().flatten().flatten();
        directories.extend(entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()));
    }
    signature
}

pub(crate) fn list_index_flags(index: &gix::index::State) -> impl Iterator<Item = (RepoPath, IndexFlag)> {
    use gix::index::entry::Flags;
    const FLAGS: [(Flags, IndexFlag); 3] = [
        (Flags::ASSUME_VALID, IndexFlag::AssumeUnchanged),
        (Flags::SKIP_WORKTREE, IndexFlag::SkipWorktree),
        (Flags::INTENT_TO_ADD, IndexFlag::IntentToAdd),
    ];
    index.entries().iter().flat_map(move |entry| {
        let flags = FLAGS.into_iter().filter(|(bit, _)| entry.flags.contains(*bit));
        flags.map(move |(_, flag)| (RepoPath::new(entry.path(index)), flag))
    })
}

pub(crate) fn exists_on_disk(worktree: &Worktree) -> bool {
    worktree.git_dir.join("HEAD").exists() && (worktree.id.is_primary() || worktree.root.join(".git").exists())
}

const RAW_OPTIONS: [&str; 5] = ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty"];

fn format_tree(repo: &Repo, commit: Option<ObjectId>) -> String {
    commit.unwrap_or_else(|| ObjectId::empty_tree(repo.hash_kind())).to_string()
}

/// Git for the index of `worktree`. It works even if the worktree's `.git` file was deleted.
pub(crate) fn build_git_command(worktree: &Worktree) -> Git {
    Git::in_worktree(worktree).env("GIT_DIR", &worktree.git_dir).env("GIT_WORK_TREE", &worktree.root)
}

fn read_staged(repo: &Repo, worktree: &Worktree, head: Option<ObjectId>) -> Result<BTreeMap<RepoPath, IndexChange>> {
    let command = build_git_command(worktree).args(["-c", "core.fsmonitor=false", "diff-index", "--cached"]);
    let output = command.arg("--ita-invisible-in-index").args(RAW_OPTIONS).arg(format_tree(repo, head)).run()?;
    let mut staged = parse_raw_diff(&output)?;
    if output.contains_str(" U\0") {
        for (path, entries) in list_index_entries(build_git_command(worktree).args(["ls-files", "-z", "--unmerged"]))? {
            staged.entry(path).and_modify(|change| change.after = entries);
        }
    }
    Ok(staged)
}

pub(crate) type Index = BTreeMap<RepoPath, Vec<IndexEntry>>;

pub(crate) fn read_index(worktree: &Worktree) -> Result<Index> {
    list_index_entries(build_git_command(worktree).args(["ls-files", "-z", "--stage"]))
}

/// Runs an `ls-files -z` command that prints stages.
pub(crate) fn list_index_entries(command: Git) -> Result<Index> {
    let mut entries = BTreeMap::<_, Vec<_>>::new();
    for (details, path) in command.run()?.split_str("\0").filter_map(|line| line.split_once_str("\t")) {
        if let [mode, id, [stage]] = details.split_str(" ").collect::<Vec<_>>()[..] {
            entries.entry(RepoPath::new(path)).or_default().extend(parse_entry(mode, id, stage & 3)?);
        }
    }
    Ok(entries)
}

fn parse_raw_diff(output: &[u8]) -> Result<BTreeMap<RepoPath, IndexChange>> {
    let (mut changes, mut fields) = (BTreeMap::new(), output.split_str("\0"));
    while let (Some([b':', details @ ..]), Some(path)) = (fields.next(), fields.next()) {
        if let [old_mode, new_mode, old_id, new_id, _] = details.split_str(" ").collect::<Vec<_>>()[..] {
            let (before, after) = (parse_entry(old_mode, old_id, 0)?, parse_entry(new_mode, new_id, 0)?);
            let key = RepoPath::new(path);
            changes.insert(key.clone(), Change { key, before: Vec::from_iter(before), after: Vec::from_iter(after) });
        }
    }
    Ok(changes)
}

fn parse_entry(mode: &[u8], id: &[u8], stage: u8) -> Result<Option<IndexEntry>> {
    let mode = u32::from_str_radix(&mode.to_str_lossy(), 8).map_err(|_| Error::new("git printed an invalid mode"))?;
    let id = ContentId(parse_id(id)?);
    Ok((mode != 0).then_some(IndexEntry { stage, mode, id }))
}
