//! Blobs, trees and commits.

use bstr::{BString, ByteSlice};
use gix::objs::tree::EntryKind;

use crate::ObjectId;
use crate::Repo;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Context, Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Symlink,
    Submodule,
    Directory,
}

impl From<EntryKind> for Kind {
    fn from(kind: EntryKind) -> Self {
        match kind {
            EntryKind::Blob | EntryKind::BlobExecutable => Self::File,
            EntryKind::Link => Self::Symlink,
            EntryKind::Commit => Self::Submodule,
            EntryKind::Tree => Self::Directory,
        }
    }
}

/// A tree or index entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub id: ObjectId,
}

impl Entry {
    pub fn id_if_kind(self, kind: Kind) -> Option<ObjectId> {
        (self.kind == kind).then_some(self.id)
    }
}

/// The result of peeling a ref's target.
#[derive(Debug, Default)]
pub struct Peeled {
    /// The message of each tag in the chain, and the content of the final object if it is a blob.
    pub texts: Vec<(ObjectId, Vec<u8>)>,
    pub commit: Option<ObjectId>,
}

impl Repo {
    /// The object stores, in the order to try them.
    fn object_stores(&self) -> impl Iterator<Item = &dyn gix::objs::FindObjectOrHeader> {
        let quarantine = self.quarantine.iter().map(|store| store as _);
        [&self.gix.objects as &dyn gix::objs::FindObjectOrHeader].into_iter().chain(quarantine)
    }

    pub fn has_object(&self, id: ObjectId) -> bool {
        self.object_stores().any(|store| store.try_header(&id).is_ok_and(|header| header.is_some()))
    }

    /// Reads an object's data. Falls back to git, which fetches objects missing from a partial clone.
    pub(super) fn read_object(&self, kind: gix::objs::Kind, id: ObjectId) -> Result<Vec<u8>> {
        let (describe_operation, mut bytes) = (|| format!("cannot read {kind} {id}"), Vec::new());
        for store in self.object_stores() {
            match store.try_find(&id, &mut bytes).context(describe_operation)?.map(|object| object.kind) {
                Some(actual_kind) if actual_kind == kind => return Ok(bytes),
                Some(actual_kind) => return Err(Error::repository(format!("{id} is a {actual_kind}, not a {kind}"))),
                None => {}
            }
        }
        self.git()
            .args(["cat-file", &kind.to_string(), &id.to_string()])
            .run()
            .map_err(|error| error.with_context(describe_operation()))
    }

    fn read_header(&self, id: ObjectId) -> Result<Option<gix::objs::Header>> {
        let header = self.object_stores().find_map(|store| store.try_header(&id).transpose());
        header.transpose().context(|| format!("cannot read object {id}"))
    }

    pub fn read_blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        self.read_object(gix::objs::Kind::Blob, id)
    }

    /// A blob's size, without loading it.
    pub fn get_blob_size(&self, id: ObjectId) -> Result<u64> {
        if let Some(header) = self.read_header(id)? {
            return Ok(header.size);
        }
        let describe_operation = || format!("cannot read blob {id}");
        let size = self
            .git()
            .args(["cat-file", "-s", &id.to_string()])
            .run()
            .map_err(|error| error.with_context(describe_operation()))?;
        String::from_utf8_lossy(size.trim_ascii()).parse().context(describe_operation)
    }

    pub fn read_commit_message(&self, commit: ObjectId) -> Result<Vec<u8>> {
        Ok(extract_message(&self.read_object(gix::objs::Kind::Commit, commit)?))
    }

    /// Returns the parents stored in the commit object. In a shallow clone, git may report fewer.
    pub fn get_parents(&self, commit: ObjectId) -> Result<Vec<ObjectId>> {
        let data = self.read_object(gix::objs::Kind::Commit, commit)?;
        Ok(gix::objs::CommitRefIter::from_bytes(&data, commit.kind()).parent_ids().collect())
    }

    /// Returns the author timestamp in seconds, as the raw bytes of the commit header.
    pub fn get_author_timestamp(&self, commit: ObjectId) -> Result<Vec<u8>> {
        let author = self.read_commit_header(commit, "author")?.unwrap_or_default();
        Ok(author.rsplit_str(" ").nth(1).unwrap_or_default().to_vec())
    }

    /// Returns the first line of the value of the header `name`.
    pub fn read_commit_header(&self, commit: ObjectId, name: &str) -> Result<Option<Vec<u8>>> {
        let data = self.read_object(gix::objs::Kind::Commit, commit)?;
        let mut headers = data.lines().take_while(|line| !line.is_empty());
        Ok(headers.find_map(|line| Some(line.strip_prefix(name.as_bytes())?.strip_prefix(b" ")?.to_vec())))
    }

    /// Follows a chain of tags to its target.
    pub fn peel_tags(&self, mut id: ObjectId) -> Result<Peeled> {
        use gix::objs::Kind::{Blob, Commit, Tag, Tree};
        let mut peeled = Peeled::default();
        loop {
            match self.read_header(id)?.ok_or_else(|| Error::repository(format!("object {id} is missing")))?.kind {
                Commit => return Ok(Peeled { commit: Some(id), ..peeled }),
                Tree => {
                    return Err(Error::repository(format!("a ref names the tree {id}, and only commits are scanned")));
                }
                Blob => {
                    peeled.texts.push((id, self.read_blob(id)?));
                    return Ok(peeled);
                }
                Tag => {
                    let tag = self.read_object(Tag, id)?;
                    peeled.texts.push((id, extract_message(&tag)));
                    id = gix::objs::TagRefIter::from_bytes(&tag, id.kind())
                        .target_id()
                        .context(|| format!("tag {id} is corrupt"))?;
                }
            }
        }
    }

    /// Returns the entries of a tree, in git's order.
    pub fn read_tree(&self, id: ObjectId) -> Result<Vec<(BString, Entry)>> {
        let data = self.read_object(gix::objs::Kind::Tree, id)?;
        let entries = gix::objs::TreeRefIter::from_bytes(&data, id.kind()).map(|entry| {
            entry.map(|entry| {
                (entry.filename.to_owned(), Entry { kind: entry.mode.kind().into(), id: entry.oid.to_owned() })
            })
        });
        entries.collect::<std::result::Result<_, _>>().context(|| format!("tree {id} is corrupt"))
    }

    pub fn get_tree_id(&self, commit: ObjectId) -> Result<ObjectId> {
        let data = self.read_object(gix::objs::Kind::Commit, commit)?;
        let tree = gix::objs::CommitRefIter::from_bytes(&data, commit.kind()).tree_id();
        tree.context(|| format!("commit {commit} is corrupt"))
    }

    /// The blob of the regular file that `commit` has at `path`.
    pub fn find_file_blob(&self, commit: Option<ObjectId>, path: &RepoPath) -> Result<Option<ObjectId>> {
        let entry = commit.map(|commit| self.find_entry(commit, path)).transpose()?.flatten();
        Ok(entry.and_then(|entry| entry.id_if_kind(Kind::File)))
    }

    /// Whether `commit` has anything at `path`.
    pub fn has_path(&self, commit: Option<ObjectId>, path: &RepoPath) -> Result<bool> {
        Ok(commit.map(|commit| self.find_entry(commit, path)).transpose()?.flatten().is_some())
    }

    /// Lists all non-directory paths in `tree`, recursively. `directory` is the path of `tree` itself.
    pub fn list_tree_files(&self, tree: ObjectId, directory: &RepoPath) -> Result<Vec<RepoPath>> {
        let (mut paths, mut pending) = (Vec::new(), vec![(tree, directory.clone())]);
        while let Some((tree, directory)) = pending.pop() {
            for (name, entry) in self.read_tree(tree)? {
                match entry.kind {
                    Kind::Directory => pending.push((entry.id, directory.join(&name))),
                    _ => paths.push(directory.join(&name)),
                }
            }
        }
        Ok(paths)
    }

    /// Returns the tree that `commit` has at `directory`.
    pub fn find_subtree(&self, commit: ObjectId, directory: &RepoPath) -> Result<Option<ObjectId>> {
        Ok(self.find_entry(commit, directory)?.and_then(|entry| entry.id_if_kind(Kind::Directory)))
    }

    pub fn find_entry(&self, commit: ObjectId, path: &RepoPath) -> Result<Option<Entry>> {
        Ok(self.look_up_path(commit, path)?.map(|(kind, id)| Entry { kind: kind.into(), id }))
    }

    /// Like [`Self::find_entry`], with the file mode.
    pub(super) fn find_leaf(&self, commit: ObjectId, path: &RepoPath) -> Result<Option<super::Leaf>> {
        Ok(self.look_up_path(commit, path)?.map(|(kind, id)| super::Leaf { mode: kind as u16, id }))
    }
}

/// The message of a commit or a tag.
fn extract_message(object: &[u8]) -> Vec<u8> {
    object.split_once_str("\n\n").map(|(_, message)| message.to_vec()).unwrap_or_default()
}
