//! Diffs a commit against the index or another commit. Subtrees with equal ids are skipped.

use gix::index::entry::{Flags, Stage};
use gix::index::extension::Tree as CachedTree;
use gix::objs::tree::EntryKind;

use crate::ObjectId;
use crate::tree_entries::TreeEntries;
use crate::{Entry, IndexChild, IndexChildren, Kind, NewName, Repo, cached_tree};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Context, Error, Result, files, text};

/// Git's own default limit on the nesting of trees, scaled to a thread's stack.
const MAX_TREE_DEPTH: usize = 512;

/// One changed path. Neither side is ever a directory. The sides are equal if only the executable bit changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// New content compared with each of its parents.
#[derive(Debug, Default)]
pub struct Delta {
    /// One list per parent, sorted by path. Without parents there is one list, against the empty tree.
    pub per_parent: Vec<Vec<Change>>,
    pub new_names: Vec<NewName>,
}

impl Delta {
    fn find_change_per_parent<'a>(&'a self, path: &'a RepoPath) -> impl Iterator<Item = Option<&'a Change>> {
        self.per_parent
            .iter()
            .map(move |changes| changes.get(changes.binary_search_by(|other| other.path.cmp(path)).ok()?))
    }

    /// The changes, including removals, whose result differs from every parent.
    pub fn changes_from_all_parents(&self) -> impl Iterator<Item = &Change> {
        self.per_parent
            .first()
            .into_iter()
            .flatten()
            .filter(|change| self.find_change_per_parent(&change.path).all(|other| other.is_some()))
    }

    /// The paths whose content differs from every parent, each with the parents' blobs at that path.
    pub fn additions(&self) -> impl Iterator<Item = (&RepoPath, Entry, Vec<ObjectId>)> {
        let has_new_content =
            |change: &&Change| self.find_change_per_parent(&change.path).flatten().all(|it| it.old != it.new);
        self.changes_from_all_parents().filter(has_new_content).filter_map(|change| {
            let parent_blobs =
                self.find_change_per_parent(&change.path).filter_map(|other| other?.old?.id_if_kind(Kind::File));
            Some((&change.path, change.new?, parent_blobs.collect()))
        })
    }
}

impl Repo {
    fn read_index(&self) -> Result<gix::index::State> {
        self.read_index_at(&self.location.index_path())
    }

    pub fn read_index_at(&self, path: &std::path::Path) -> Result<gix::index::State> {
        let hash = self.gix.object_hash();
        Ok(match files::get_metadata(path)? {
            // Git also treats a missing index as empty.
            None => gix::index::State::new(hash),
            // Skips the checksum: it would double the cost, and git has just written the file.
            Some(_) => gix::index::File::at(path, hash, true, Default::default())
                .context(|| format!("cannot read the index {}", text::format_path(path)))?
                .into(),
        })
    }

    /// Every path in the index.
    pub fn list_tracked_paths(&self) -> Result<Vec<RepoPath>> {
        let index = self.read_index()?;
        let mut paths: Vec<_> = index.entries().iter().map(|entry| RepoPath::new(entry.path(&index))).collect();
        paths.dedup();
        Ok(paths)
    }

    /// Diffs the index against each of `parents`.
    pub fn diff_index(&self, parents: &[ObjectId]) -> Result<Delta> {
        let cached_tree = cached_tree::read_cached_tree_id(&self.location.index_path(), self.gix.object_hash());
        if let Some(tree) = cached_tree.filter(|&tree| self.has_object(tree)) {
            return self
                .compute_delta(parents, |walker, old| walker.compare_trees(&RepoPath::default(), old, Some(tree)));
        }
        let index = self.read_index()?;
        self.compute_delta(parents, |walker, old| {
            walker.compare_index(&RepoPath::default(), old, &index, index.entries(), index.tree())
        })
    }

    /// Diffs `commit` against each of `parents`.
    pub fn diff_commit(&self, commit: ObjectId, parents: &[ObjectId]) -> Result<Delta> {
        let new = self.get_tree_id(commit)?;
        self.compute_delta(parents, |walker, old| walker.compare_trees(&RepoPath::default(), old, Some(new)))
    }

    fn compute_delta(
        &self,
        parents: &[ObjectId],
        compare: impl Fn(&mut DiffWalker, Option<ObjectId>) -> Result<()>,
    ) -> Result<Delta> {
        let trees = parents.iter().map(|&parent| self.get_tree_id(parent).map(Some));
        let per_parent = trees.chain(parents.is_empty().then_some(Ok(None))).map(|tree| {
            let mut walker = DiffWalker { repo: self, changes: Vec::new(), new_names: Vec::new() };
            compare(&mut walker, tree?)?;
            walker.changes.sort_by(|one, other| one.path.cmp(&other.path));
            Ok((walker.changes, walker.new_names))
        });
        let (per_parent, new_names) = per_parent.collect::<Result<_>>()?;
        Ok(Delta { per_parent, new_names: NewName::intersect_parents(new_names) })
    }
}

struct DiffWalker<'a> {
    repo: &'a Repo,
    changes: Vec<Change>,
    new_names: Vec<NewName>,
}

/// An [`Entry`] with its executable bit.
type Node = (EntryKind, ObjectId);

/// The old entries of a directory, and which of them the new side also has.
struct OldEntries {
    tree: TreeEntries,
    is_matched: Vec<bool>,
}

impl OldEntries {
    fn new(tree: TreeEntries) -> Self {
        Self { is_matched: vec![false; tree.entries.len()], tree }
    }

    fn match_entry(&mut self, name: &[u8], is_directory: bool) -> Option<Node> {
        let index = self.tree.find_index(name, is_directory)?;
        self.is_matched[index] = true;
        self.tree.entries.get(index).map(|entry| (entry.kind, entry.id))
    }
}

impl DiffWalker<'_> {
    fn list_entries(&self, directory: &RepoPath, tree: Option<ObjectId>) -> Result<TreeEntries> {
        if directory.components().count() > MAX_TREE_DEPTH {
            return Err(Error::limit_exceeded(format!("{directory} is nested over {MAX_TREE_DEPTH} directories deep")));
        }
        Ok(tree.map(|id| TreeEntries::read(self.repo, id)).transpose()?.unwrap_or_default())
    }

    fn compare_entries(
        &mut self,
        directory: &RepoPath,
        name: &[u8],
        old: Option<Node>,
        new: Option<Node>,
    ) -> Result<()> {
        if old == new {
            Ok(())
        } else if old.or(new).is_some_and(|(kind, _)| kind == EntryKind::Tree) {
            self.compare_trees(&directory.join(name), old.map(|(_, id)| id), new.map(|(_, id)| id))
        } else {
            let [old, new] = [old, new].map(|node| node.map(|(kind, id)| Entry { kind: kind.into(), id }));
            self.changes.push(Change { path: directory.join(name), old, new });
            Ok(())
        }
    }

    /// Records the new names among `names`, which are `(name, is_new)` pairs, and the unmatched `old_entries`.
    fn finish_directory(
        &mut self,
        directory: &RepoPath,
        names: &[(&[u8], bool)],
        old_entries: &OldEntries,
    ) -> Result<()> {
        self.new_names.extend(NewName::find_in_directory(directory, names));
        let OldEntries { tree, is_matched } = old_entries;
        let mut removed = std::iter::zip(&tree.entries, is_matched).filter(|(_, is_matched)| !**is_matched);
        removed.try_for_each(|(old, _)| {
            self.compare_entries(directory, tree.get_name(old), Some((old.kind, old.id)), None)
        })
    }

    fn compare_trees(&mut self, directory: &RepoPath, old: Option<ObjectId>, new: Option<ObjectId>) -> Result<()> {
        let mut old_entries = OldEntries::new(self.list_entries(directory, old)?);
        let (new_tree, mut names) = (self.list_entries(directory, new)?, Vec::new());
        for entry in &new_tree.entries {
            let (name, new) = (new_tree.get_name(entry), (entry.kind, entry.id));
            let old = old_entries.match_entry(name, entry.kind == EntryKind::Tree);
            names.push((name, old.is_none()));
            self.compare_entries(directory, name, old, Some(new))?;
        }
        self.finish_directory(directory, &names, &old_entries)
    }

    /// Compares `entries`, the index entries under `directory`, with the tree `old`.
    fn compare_index(
        &mut self,
        directory: &RepoPath,
        old: Option<ObjectId>,
        index: &gix::index::State,
        entries: &[gix::index::Entry],
        cached: Option<&CachedTree>,
    ) -> Result<()> {
        if cached.is_some_and(|cached| cached.num_entries.is_some() && Some(cached.id) == old) {
            return Ok(());
        }
        let (mut old_entries, mut names) = (OldEntries::new(self.list_entries(directory, old)?), Vec::new());
        for child in IndexChildren::new(index, directory.as_bytes(), entries).children {
            let IndexChild { name, is_directory, entries } = child;
            // A sparse index stores a whole directory as one entry.
            let is_sparse = |entry: &gix::index::Entry| {
                entry.path(index).strip_suffix(b"/") == Some(directory.join(name).as_bytes())
            };
            if let Some(entry) = entries.first().filter(|entry| !is_directory || is_sparse(entry)) {
                if let Some(new) = to_tree_entry(entry, entry.path(index))? {
                    let old = old_entries.match_entry(name, is_directory);
                    names.push((name, old.is_none()));
                    self.compare_entries(directory, name, old, Some(new))?;
                }
                continue;
            }
            let cached = cached.and_then(|cached| cached.children.iter().find(|child| *child.name == *name));
            let old = old_entries.match_entry(name, true).map(|(_, id)| id);
            // A directory that has only `git add -N` files is not committed.
            if entries.iter().any(|entry| !entry.flags.contains(Flags::INTENT_TO_ADD)) {
                names.push((name, old.is_none()));
            }
            self.compare_index(&directory.join(name), old, index, entries, cached)?;
        }
        self.finish_directory(directory, &names, &old_entries)
    }
}

/// Returns the tree entry that a commit would have for this index entry, or `None` after `git add -N`.
fn to_tree_entry(entry: &gix::index::Entry, path: &[u8]) -> Result<Option<Node>> {
    let build_error = |state| Error::repository(format!("{} is {state} in the index", RepoPath::new(path)));
    if entry.stage() != Stage::Unconflicted {
        return Err(build_error("unmerged").hint("resolve the conflict and stage the file"));
    }
    let mode = entry.mode.to_tree_entry_mode().ok_or_else(|| build_error("of an unknown type"))?;
    Ok((!entry.flags.contains(Flags::INTENT_TO_ADD)).then(|| (mode.kind(), entry.id)))
}
