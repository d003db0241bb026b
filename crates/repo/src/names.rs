//! The file and directory names that a change adds, for checks on names rather than content.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bstr::ByteSlice;

use gatepost_core::paths::RepoPath;

/// A file or directory that did not exist before.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NewName {
    pub path: RepoPath,
    /// A name in the same directory that differs only by case or by Unicode normalization.
    pub case_conflict: Option<RepoPath>,
}

/// The form in which macOS compares file names: lowercase and precomposed.
fn fold_name(name: &[u8]) -> Vec<u8> {
    match name.to_str() {
        Ok(name) if !name.is_ascii() => gix::utils::str::precompose(name.into()).as_bytes().to_lowercase(),
        _ => name.to_lowercase(),
    }
}

impl NewName {
    /// Returns the new names in `directory`. `names` lists all of its entries as `(name, is_new)`.
    pub(super) fn find_in_directory(directory: &RepoPath, names: &[(&[u8], bool)]) -> Vec<Self> {
        if !names.iter().any(|(_, is_new)| *is_new) {
            return Vec::new();
        }
        let old = names.iter().filter(|(_, is_new)| !is_new);
        let mut seen: HashMap<_, _> = old.map(|&(name, _)| (fold_name(name), name)).collect();
        let new = names.iter().filter(|(_, is_new)| *is_new).map(|&(name, _)| {
            let first = *seen.entry(fold_name(name)).or_insert(name);
            Self { path: directory.join(name), case_conflict: (first != name).then(|| directory.join(first)) }
        });
        new.collect()
    }

    /// Treats every component of `paths` as a new name.
    pub fn from_paths<'a>(paths: impl Iterator<Item = &'a RepoPath>) -> Vec<Self> {
        let mut directories: BTreeMap<&[u8], BTreeSet<&[u8]>> = BTreeMap::new();
        for path in paths {
            let mut rest = path.as_bytes();
            while !rest.is_empty() {
                let (directory, name) = rest.rsplit_once_str("/").unwrap_or((b"", rest));
                // Its parent directories are already recorded.
                if !directories.entry(directory).or_default().insert(name) {
                    break;
                }
                rest = directory;
            }
        }
        let find_new_names = |(directory, names): (&[u8], BTreeSet<_>)| {
            Self::find_in_directory(
                &RepoPath::new(directory),
                &Vec::from_iter(names.into_iter().map(|name| (name, true))),
            )
        };
        directories.into_iter().flat_map(find_new_names).collect()
    }

    /// Keeps the names that are new against every parent, and the case conflicts that no parent already has.
    pub(super) fn intersect_parents(per_parent: Vec<Vec<Self>>) -> Vec<Self> {
        // The order of the two paths in a conflict depends on the parent.
        let get_conflict_pair = |name: &Self| {
            let conflict = name.case_conflict.as_ref()?;
            Some([conflict.min(&name.path).clone(), conflict.max(&name.path).clone()])
        };
        let intersect = |mut retained: Vec<Self>, other: Vec<Self>| {
            let paths: HashSet<_> = other.iter().map(|name| &name.path).collect();
            let pairs: HashSet<_> = other.iter().filter_map(get_conflict_pair).collect();
            retained.retain(|name| {
                paths.contains(&name.path) || get_conflict_pair(name).is_some_and(|pair| pairs.contains(&pair))
            });
            retained
        };
        per_parent.into_iter().reduce(intersect).unwrap_or_default()
    }
}
