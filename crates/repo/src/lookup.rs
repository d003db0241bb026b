//! Looks up a path in a commit. Objects are immutable, so their cache cannot become stale.

use std::collections::HashMap;
use std::sync::Arc;

use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gix::objs::tree::EntryKind;

use crate::tree_entries::TreeEntries;
use crate::{Content, ObjectId, Repo};

/// The cache starts over when its trees have more entries than this.
const MAX_CACHED_ENTRIES: usize = 200_000;

#[derive(Clone, Default)]
pub(crate) struct ObjectCache {
    /// By commit.
    root_trees: HashMap<ObjectId, ObjectId>,
    trees: HashMap<ObjectId, Arc<TreeEntries>>,
    entry_count: usize,
    /// Most worktrees have the same version of a file at HEAD.
    pub last_blob: Option<(ObjectId, Content)>,
}

impl Repo {
    pub(super) fn look_up_path(&self, commit: ObjectId, path: &RepoPath) -> Result<Option<(EntryKind, ObjectId)>> {
        let cached = self.object_cache.borrow().root_trees.get(&commit).copied();
        let root_tree = cached.map_or_else(|| self.get_tree_id(commit), Ok)?;
        self.object_cache.borrow_mut().root_trees.insert(commit, root_tree);
        self.look_up_in_tree(root_tree, path)
    }

    pub(super) fn look_up_in_tree(&self, tree: ObjectId, path: &RepoPath) -> Result<Option<(EntryKind, ObjectId)>> {
        let mut current = Some((EntryKind::Tree, tree));
        for name in path.components().filter(|name| !name.is_empty()) {
            let Some((EntryKind::Tree, directory)) = current else { return Ok(None) };
            current = self.load_cached_tree(directory)?.find_entry(name).map(|entry| (entry.kind, entry.id));
        }
        Ok(current)
    }

    fn load_cached_tree(&self, id: ObjectId) -> Result<Arc<TreeEntries>> {
        if let Some(tree) = self.object_cache.borrow().trees.get(&id) {
            return Ok(Arc::clone(tree));
        }
        let tree = Arc::new(TreeEntries::read(self, id)?);
        let mut cache = self.object_cache.borrow_mut();
        if cache.entry_count > MAX_CACHED_ENTRIES {
            *cache = ObjectCache::default();
        }
        cache.entry_count += tree.entries.len();
        cache.trees.insert(id, Arc::clone(&tree));
        Ok(tree)
    }
}
