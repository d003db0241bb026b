//! A set of reads.

use std::collections::{BTreeSet, btree_set};
use std::ops::{Deref, DerefMut};

use super::FileRead;

/// Collects by insertion, because `BTreeSet::from_iter` would add its own sort and bulk loader to the agent hook.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileReads(BTreeSet<FileRead>);

impl Deref for FileReads {
    type Target = BTreeSet<FileRead>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for FileReads {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<const N: usize> From<[FileRead; N]> for FileReads {
    fn from(reads: [FileRead; N]) -> Self {
        reads.into_iter().collect()
    }
}

impl FromIterator<FileRead> for FileReads {
    fn from_iter<I: IntoIterator<Item = FileRead>>(reads: I) -> Self {
        let mut set = Self::default();
        set.extend(reads);
        set
    }
}

impl IntoIterator for FileReads {
    type Item = FileRead;
    type IntoIter = btree_set::IntoIter<FileRead>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a FileReads {
    type Item = &'a FileRead;
    type IntoIter = btree_set::Iter<'a, FileRead>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
