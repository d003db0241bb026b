//! The flat list of index entries, viewed one directory at a time.

use bstr::ByteSlice;
use gix::index::{Entry, State};

/// A file or directory in the index.
#[derive(Clone, Copy)]
pub struct IndexChild<'a> {
    pub name: &'a [u8],
    pub is_directory: bool,
    /// The stages of a file, or all entries below a directory. It is never empty.
    pub entries: &'a [Entry],
}

/// The children of one directory, in git's order.
pub struct IndexChildren<'a> {
    pub children: Vec<IndexChild<'a>>,
}

impl<'a> IndexChildren<'a> {
    /// `entries` are all entries of `index` below `directory`.
    pub fn new(index: &'a State, directory: &[u8], mut entries: &'a [Entry]) -> Self {
        let (prefix_length, mut children) = (directory.len() + usize::from(!directory.is_empty()), Vec::new());
        let get_relative_path = |entry: &Entry| entry.path(index).get(prefix_length..).unwrap_or_default();
        while let Some(path) = entries.first().map(get_relative_path) {
            let separator = path.find_byte(b'/');
            let count = match separator {
                Some(end) => entries.partition_point(|entry| get_relative_path(entry).starts_with(&path[..=end])),
                None if entries[0].stage_raw() == 0 => 1,
                None => entries.partition_point(|entry| get_relative_path(entry) == path),
            };
            let (own_entries, rest) = entries.split_at(count.max(1));
            let name = &path[..separator.unwrap_or(path.len())];
            children.push(IndexChild { name, is_directory: separator.is_some(), entries: own_entries });
            entries = rest;
        }
        Self { children }
    }

    /// The index of the child `name` in `children`.
    pub fn find_child(&self, name: &[u8], is_directory: bool) -> Option<usize> {
        let compare = |child: &IndexChild| compare_names((child.name, child.is_directory), (name, is_directory));
        self.children.binary_search_by(compare).ok()
    }
}

/// Git's order of `(name, is_directory)` pairs, in which a directory's name ends with a slash.
pub(crate) fn compare_names(left: (&[u8], bool), right: (&[u8], bool)) -> std::cmp::Ordering {
    let length = left.0.len().min(right.0.len());
    let get_next_byte =
        |(name, is_directory): (&[u8], bool)| name.get(length).copied().or(is_directory.then_some(b'/'));
    left.0[..length].cmp(&right.0[..length]).then_with(|| get_next_byte(left).cmp(&get_next_byte(right)))
}
