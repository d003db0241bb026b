//! The entries of one tree object, for lookups by name.

use std::ops::Range;

use gatepost_core::{Context, Result};
use gix::objs::tree::EntryKind;

use crate::index_children::compare_names;
use crate::{ObjectId, Repo};

pub(crate) struct TreeEntry {
    /// A range of [`TreeEntries::names`].
    name: Range<usize>,
    pub kind: EntryKind,
    pub id: ObjectId,
}

#[derive(Default)]
pub(crate) struct TreeEntries {
    names: Vec<u8>,
    /// In git's order, even if the object is not.
    pub entries: Vec<TreeEntry>,
}

impl TreeEntry {
    /// Its `(name, is_directory)` pair. A malformed tree can have a file and a directory of one name.
    fn get_key<'a>(&self, names: &'a [u8]) -> (&'a [u8], bool) {
        (&names[self.name.clone()], self.kind == EntryKind::Tree)
    }
}

impl TreeEntries {
    pub fn read(repo: &Repo, id: ObjectId) -> Result<Self> {
        let (Self { mut names, mut entries }, data) = (Self::default(), repo.read_object(gix::objs::Kind::Tree, id)?);
        for entry in gix::objs::TreeRefIter::from_bytes(&data, id.kind()) {
            let (entry, start) = (entry.context(|| format!("tree {id} is corrupt"))?, names.len());
            names.extend_from_slice(entry.filename);
            entries.push(TreeEntry { name: start..names.len(), kind: entry.mode.kind(), id: entry.oid.to_owned() });
        }
        entries.sort_by(|left, right| compare_names(left.get_key(&names), right.get_key(&names)));
        Ok(Self { names, entries })
    }

    pub fn get_name(&self, entry: &TreeEntry) -> &[u8] {
        entry.get_key(&self.names).0
    }

    /// The index of the entry `name` in `entries`.
    pub fn find_index(&self, name: &[u8], is_directory: bool) -> Option<usize> {
        self.entries.binary_search_by(|entry| compare_names(entry.get_key(&self.names), (name, is_directory))).ok()
    }

    pub fn find_entry(&self, name: &[u8]) -> Option<&TreeEntry> {
        self.entries.get(self.find_index(name, false).or_else(|| self.find_index(name, true))?)
    }
}
