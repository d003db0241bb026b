//! Looks up paths in the commit at HEAD, and in the HEAD of each submodule. Each tree is read once.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use bstr::{BString, ByteSlice};
use gatepost_core::Result;
use gatepost_core::paths::{Bytes, RepoPath};
use gatepost_repo::location::Location;
use gatepost_repo::{Entry, Kind, ObjectId, Repo};

struct Submodule {
    repo: Repo,
    /// Relative to the git directory of the clone.
    git_dir: Bytes,
}

struct Tree {
    entries: HashMap<BString, Entry>,
    submodule: Option<Rc<Submodule>>,
}

/// A file or symbolic link that is committed.
#[derive(Clone)]
pub(super) struct CommittedBlob {
    pub id: ObjectId,
    pub submodule_git_dir: Option<Bytes>,
}

pub(super) struct HeadTree<'a> {
    repo: &'a Repo,
    root: &'a Path,
    commit: Option<ObjectId>,
    trees: HashMap<RepoPath, Option<Rc<Tree>>>,
}

impl<'a> HeadTree<'a> {
    pub fn new(repo: &'a Repo, root: &'a Path, commit: Option<ObjectId>) -> Self {
        Self { repo, root, commit, trees: HashMap::new() }
    }

    pub fn has_directory(&mut self, path: &RepoPath) -> bool {
        self.get_tree(path).is_some()
    }

    pub fn find_blob(&mut self, path: &RepoPath) -> Option<CommittedBlob> {
        let tree = self.get_tree(&path.parent()?)?;
        let entry = tree.entries.get(path.file_name().as_bstr())?;
        let submodule_git_dir = tree.submodule.as_ref().map(|submodule| submodule.git_dir.clone());
        matches!(entry.kind, Kind::File | Kind::Symlink).then_some(CommittedBlob { id: entry.id, submodule_git_dir })
    }

    /// A tree that cannot be read counts as absent, so its files are copied.
    fn get_tree(&mut self, path: &RepoPath) -> Option<Rc<Tree>> {
        if let Some(cached) = self.trees.get(path) {
            return cached.clone();
        }
        let tree = self.read_tree(path).ok().flatten().map(Rc::new);
        self.trees.insert(path.clone(), tree.clone());
        tree
    }

    fn read_tree(&mut self, path: &RepoPath) -> Result<Option<Tree>> {
        let (id, submodule) = match path.parent().map(|parent| self.get_tree(&parent)) {
            None => (self.commit.map(|commit| self.repo.get_tree_id(commit)).transpose()?, None),
            Some(None) => return Ok(None),
            Some(Some(parent)) => match parent.entries.get(path.file_name().as_bstr()) {
                Some(Entry { kind: Kind::Directory, id }) => (Some(*id), parent.submodule.clone()),
                Some(Entry { kind: Kind::Submodule, .. }) => self.open_submodule(path)?.unzip(),
                _ => return Ok(None),
            },
        };
        let repo = submodule.as_ref().map_or(self.repo, |submodule| &submodule.repo);
        let entries = id.map(|id| repo.read_tree(id)).transpose()?;
        Ok(entries.map(|entries| Tree { entries: entries.into_iter().collect(), submodule }))
    }

    /// `None` unless the submodule's objects are in the clone's git directory, where removing `path` leaves them.
    fn open_submodule(&self, path: &RepoPath) -> Result<Option<(ObjectId, Rc<Submodule>)>> {
        let root = path.to_absolute(self.root);
        let Some(location) = Location::find_containing(&root)?.filter(|it| it.root.as_ref() == Some(&root)) else {
            return Ok(None);
        };
        let Some(git_dir) = RepoPath::from_absolute(&self.repo.location().common_dir, &location.git_dir) else {
            return Ok(None);
        };
        let repo = Repo::open(location)?;
        let tree = repo.read_head(&repo.location().worktree_id())?.commit.map(|it| repo.get_tree_id(it)).transpose()?;
        Ok(tree.map(|tree| (tree, Rc::new(Submodule { repo, git_dir: Bytes(git_dir.as_bytes().into()) }))))
    }
}
