//! Allocates the numbers of a sequence. Each number is allocated once and never released.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, files, record};
use gatepost_policy::{EffectivePolicy, Number, Sequence, SequenceName};
use gatepost_repo::ObjectId;
use gatepost_repo::Repo;
use serde::{Deserialize, Serialize};

use crate::owner::{Owner, OwnerLocation};
use crate::record_store::RecordStore;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Allocation {
    pub number: Number,
    pub owner: Owner,
    pub time: Timestamp,
    pub title: Option<String>,
}

/// The files that have each number.
pub type FilesByNumber = BTreeMap<Number, BTreeSet<RepoPath>>;

pub struct NumberAllocator<'a> {
    repo: &'a Repo,
    sequence: &'a Sequence,
    store: RecordStore<'a>,
    /// Allocations made before the clone had a coordination remote.
    local_store: RecordStore<'a>,
}

impl<'a> NumberAllocator<'a> {
    pub fn new(
        repo: &'a Repo,
        effective_policy: &'a EffectivePolicy,
        name: &SequenceName,
        sequence: &'a Sequence,
    ) -> Self {
        let (namespace, remote) =
            (format!("numbers/{}", name.as_str()), effective_policy.policy.coordination.remote.as_deref());
        Self {
            repo,
            sequence,
            store: RecordStore::new(repo, &namespace, remote),
            local_store: RecordStore::new(repo, &namespace, None),
        }
    }

    /// Reads this clone's records without contacting the remote.
    pub fn find_allocation(&self, Number(number): Number) -> Result<Option<Allocation>> {
        let load = |store: &RecordStore| {
            record::load_record(&store.record_path(&number.to_string()))
                .map_err(|error| error.hint("allocate another number"))
        };
        load(&self.store)?.map_or_else(|| load(&self.local_store), |allocation| Ok(Some(allocation)))
    }

    /// Allocates the number after the highest one that is used or allocated.
    pub fn allocate_next(&self, title: Option<&str>) -> Result<Number> {
        let mut writer = self.store.open_writer()?;
        let (owner, used) = (Owner::for_current_worktree(self.repo)?, self.find_highest_used()?);
        loop {
            let allocated = [self.store.list_names()?, self.local_store.list_names()?].concat();
            let highest = allocated.iter().filter_map(|name| name.parse().ok()).fold(used, u64::max);
            let next =
                highest.checked_add(1).ok_or_else(|| Error::limit_exceeded("the sequence has no higher number"))?;
            if writer.compare_and_swap(
                &next.to_string(),
                None,
                Some(&encode_allocation(Number(next), &owner, title)?),
            )? {
                return Ok(Number(next));
            }
        }
    }

    /// Allocates exactly `number`, for a file that already exists. The inner error says why it is unavailable.
    pub fn allocate_exact(&self, number: Number, title: Option<&str>) -> Result<std::result::Result<(), String>> {
        let (mut writer, owner) = (self.store.open_writer()?, Owner::for_current_worktree(self.repo)?);
        loop {
            if let Some(existing) = self.find_allocation(number)? {
                return Ok(match existing.owner.locate(self.repo)? {
                    OwnerLocation::Here => Ok(()),
                    owner_location => Err(format!("it was allocated to {}", existing.owner.describe(owner_location))),
                });
            }
            if let Some(path) = self.find_files_with_number(number, &owner)?.first() {
                return Ok(Err(format!("{path} has it, on a branch or in another worktree")));
            }
            if writer.compare_and_swap(&number.0.to_string(), None, Some(&encode_allocation(number, &owner, title)?))? {
                return Ok(Ok(()));
            }
        }
    }

    /// The files with `number` that are committed anywhere, or on disk in a worktree other than `owner`'s.
    fn find_files_with_number(&self, number: Number, owner: &Owner) -> Result<BTreeSet<RepoPath>> {
        let mut paths = self.list_committed_files(self.list_all_tips()?)?.remove(&number).unwrap_or_default();
        for worktree in self.repo.worktrees()?.iter().filter(|worktree| worktree.id != owner.worktree) {
            paths.extend(self.list_files_on_disk(&worktree.root)?.remove(&number).unwrap_or_default());
        }
        Ok(paths)
    }

    /// Lists the tips of every branch and the HEAD of every worktree.
    pub fn list_all_tips(&self) -> Result<BTreeSet<ObjectId>> {
        let mut tips = self.repo.list_branch_tips()?;
        for worktree in self.repo.worktrees()? {
            tips.extend(self.repo.read_head(&worktree.id)?.commit);
        }
        Ok(tips)
    }

    fn find_highest_used(&self) -> Result<u64> {
        let (tips, worktrees) = (self.list_all_tips()?, self.repo.worktrees()?);
        let mut used: Vec<_> = self.list_committed_files(tips.iter().copied())?.into_keys().collect();
        for worktree in worktrees {
            used.extend(self.list_files_on_disk(&worktree.root)?.into_keys());
        }
        if let Some(index) = self.sequence.index_file() {
            let blobs =
                tips.iter().map(|&tip| self.repo.find_file_blob(Some(tip), &index)).collect::<Result<BTreeSet<_>>>()?;
            let committed = blobs.into_iter().flatten().map(|blob| self.repo.read_blob(blob).map(Some));
            for content in
                committed.chain(worktrees.iter().map(|worktree| files::read_file(&index.to_absolute(&worktree.root))))
            {
                used.extend(self.sequence.parse_index_numbers(&content?.unwrap_or_default()));
            }
        }
        Ok(used.into_iter().max().map_or(0, |Number(highest)| highest))
    }

    /// Lists the numbered files in any of `commits`.
    pub fn list_committed_files(&self, commits: impl IntoIterator<Item = ObjectId>) -> Result<FilesByNumber> {
        let (directory, mut files_by_number) = (self.sequence.directory(), FilesByNumber::new());
        let trees = commits
            .into_iter()
            .map(|commit| self.repo.find_subtree(commit, &directory))
            .collect::<Result<BTreeSet<_>>>()?;
        for tree in trees.into_iter().flatten() {
            self.repo
                .list_tree_files(tree, &directory)?
                .into_iter()
                .for_each(|path| self.insert_if_numbered(&mut files_by_number, path));
        }
        Ok(files_by_number)
    }

    fn list_files_on_disk(&self, root: &Path) -> Result<FilesByNumber> {
        let (mut files_by_number, mut pending) = (FilesByNumber::new(), vec![self.sequence.directory()]);
        while let Some(directory) = pending.pop() {
            for name in files::list_directory(&directory.to_absolute(root))?.iter().filter(|name| *name != ".git") {
                let path = directory.join(name.as_encoded_bytes());
                if files::get_metadata(&path.to_absolute(root))?.is_some_and(|metadata| metadata.is_dir()) {
                    pending.push(path);
                } else {
                    self.insert_if_numbered(&mut files_by_number, path);
                }
            }
        }
        Ok(files_by_number)
    }

    fn insert_if_numbered(&self, files_by_number: &mut FilesByNumber, path: RepoPath) {
        if let Some(number) = self.sequence.parse_file_number(&path) {
            files_by_number.entry(number).or_default().insert(path);
        }
    }
}

fn encode_allocation(number: Number, owner: &Owner, title: Option<&str>) -> Result<Vec<u8>> {
    record::encode_record(&Allocation {
        number,
        owner: owner.clone(),
        time: Timestamp::now(),
        title: title.map(str::to_owned),
    })
}
