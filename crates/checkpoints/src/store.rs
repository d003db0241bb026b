//! The content-addressed store. Each object is one LZ4-compressed file that only the clone's users can read. Content
//! never becomes a git object, because a mirror or a bundle would copy it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use bstr::ByteSlice;
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Context, Error, Result, env, files, text};
use gatepost_repo::location::Location;
use gatepost_repo::state::StateDirectory;
use gatepost_repo::{ObjectId, Repo};

use crate::version::{Content, ContentId, Source};

/// The clone's directory for checkpoints.
pub(crate) fn get_checkpoint_directory(state: &StateDirectory) -> PathBuf {
    state.join("checkpoints")
}

/// The directory with the user stores of all clones.
pub(crate) fn find_user_root() -> Option<PathBuf> {
    Some(env::get_user_state_directory()?.join("checkpoints"))
}

/// A clone's two stores: one in its git directory, and one in the user's state directory for ignored files, because
/// image builds and archives copy `.git`.
pub struct Store {
    clone_directory: PathBuf,
    user_directory: OnceLock<Result<PathBuf>>,
    hash_kind: gix::hash::Kind,
    written_bytes: AtomicU64,
}

impl Store {
    pub fn new(repo: &Repo) -> Self {
        Self {
            clone_directory: get_checkpoint_directory(&repo.state()),
            user_directory: OnceLock::new(),
            hash_kind: repo.hash_kind(),
            written_bytes: AtomicU64::new(0),
        }
    }

    pub fn compute_id(&self, content: &[u8]) -> Result<ContentId> {
        ContentId::from_content(self.hash_kind, content)
    }

    /// The compressed size of the objects that this handle has added.
    pub(crate) fn written_bytes(&self) -> u64 {
        self.written_bytes.load(Ordering::Relaxed)
    }

    /// The name is `TOKEN-INODE` of the clone's `id` file. Moving the clone keeps both. A copy of the clone gets a
    /// directory of its own, and can read the original's.
    fn locate_user_directory(&self) -> Result<PathBuf> {
        let root = find_user_root().ok_or_else(|| Error::usage("the home directory is unknown").hint("set HOME"))?;
        let id_path = self.clone_directory.join("id");
        if !id_path.exists() {
            files::create_restricted_directory(&self.clone_directory)?;
            let token = getrandom::u64().context(|| "cannot generate a random id")?;
            files::create_atomically(&id_path, format!("{token:016x}").as_bytes())?;
        }
        let token = text::compute_short_hash(files::read_prefix(&id_path, 64)?);
        Ok(root.join(format!("{token}-{}", crate::scan::read_inode(&id_path))))
    }

    pub(crate) fn get_user_directory(&self) -> Result<&Path> {
        self.user_directory.get_or_init(|| self.locate_user_directory()).as_deref().map_err(Clone::clone)
    }

    pub(crate) fn get_directory(&self, source: &Source) -> Result<&Path> {
        if *source == Source::UserStore { self.get_user_directory() } else { Ok(&self.clone_directory) }
    }

    /// The clone's store, and the user's if the clone has ever used one.
    pub(crate) fn list_directories(&self) -> Vec<&Path> {
        let user_directory = self.clone_directory.join("id").exists().then(|| self.get_user_directory().ok());
        [self.clone_directory.as_path()].into_iter().chain(user_directory.flatten()).collect()
    }

    /// Stores `content`, unless an intact copy is already there.
    pub fn write_object(&self, id: ContentId, content: &[u8], source: &Source) -> Result<()> {
        let directory = self.get_directory(source)?;
        let path = get_object_path(directory, id);
        // A power loss can leave a file that is truncated or has zeros.
        if read_compressed(&path).is_none_or(|stored| stored != content) {
            let compressed = lz4_flex::block::compress_prepend_size(content);
            if *source == Source::UserStore {
                files::create_private_directory(directory)?;
                files::replace_private(&path, &compressed)?;
            } else {
                files::create_restricted_directory(directory)?;
                files::replace_restricted(&path, &compressed)?;
            }
            self.written_bytes.fetch_add(compressed.len() as u64, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn save_content(&self, content: &[u8], source: Source) -> Result<Content> {
        let id = self.compute_id(content)?;
        self.write_object(id, content, &source)?;
        Ok(Content { id, size: content.len() as u64, source })
    }

    pub(crate) fn get_clone_object_path(&self, id: ContentId) -> PathBuf {
        get_object_path(&self.clone_directory, id)
    }

    pub(crate) fn contains(&self, id: ContentId) -> bool {
        self.list_directories().iter().any(|directory| get_object_path(directory, id).exists())
    }

    /// The bytes with this `id`, from whichever store has an intact copy, or else from git.
    pub fn read_object(&self, repo: &Repo, id: ContentId) -> Result<Vec<u8>> {
        let read_from = |directory: &Path| {
            read_compressed(&get_object_path(directory, id)).filter(|content| self.compute_id(content) == Ok(id))
        };
        let directories = self.list_directories();
        let stored = directories.iter().find_map(|directory| read_from(directory));
        match stored.or_else(|| list_user_stores(directories.get(1)?).iter().find_map(|directory| read_from(directory)))
        {
            Some(content) => Ok(content),
            None if repo.has_object(id.0) => repo.read_blob(id.0),
            None => Err(Error::corrupt_record(format!("the saved content {id:.12} has expired or is corrupt"))),
        }
    }

    /// The bytes of a version of `path`.
    pub fn read_content(&self, repo: &Repo, path: &RepoPath, content: &Content) -> Result<Vec<u8>> {
        let bytes = match &content.source {
            Source::CloneStore => {
                let format_hint = || format!("`gatepost timeline {}` lists its other versions", path.to_shell_word());
                return self.read_object(repo, content.id).map_err(|error| error.hint(format_hint()));
            }
            Source::UserStore => {
                let hint = "if the call ran in a container or as another user, its copy is in that home directory";
                return self.read_object(repo, content.id).map_err(|error| error.hint(hint));
            }
            Source::Git => return repo.read_blob(content.id.0),
            Source::GitCrlf(blob) => repo.read_blob(blob.0)?.replace("\n", "\r\n"),
            Source::GitLfs(pointer) => {
                let command = repo.git().args(["lfs", "smudge", "--"]).arg(path.to_path());
                command.input(repo.read_blob(pointer.0)?).run()?
            }
            Source::Submodule(git_dir) => {
                let git_dir = repo.location().common_dir.join(paths::from_bytes(&git_dir.0));
                Repo::open(Location::from_git_dir(git_dir, None)?)?.read_blob(content.id.0)?
            }
        };
        if self.compute_id(&bytes)? != content.id {
            return Err(Error::usage(format!("git does not reproduce the saved content {:.12} of {path}", content.id)));
        }
        Ok(bytes)
    }
}

/// `None` if the file at `path` is absent or is not an LZ4 block.
fn read_compressed(path: &Path) -> Option<Vec<u8>> {
    let compressed = files::read_file(path).ok()??;
    let (size, _) = lz4_flex::block::uncompressed_size(&compressed).ok()?;
    // LZ4 cannot compress by more than this factor, so a corrupt header cannot exhaust memory.
    (size / 256 <= compressed.len()).then(|| lz4_flex::block::decompress_size_prepended(&compressed))?.ok()
}

/// The user stores beside `directory`. A clone's content is in another one after it was copied, or its `id` has changed.
fn list_user_stores(directory: &Path) -> Vec<PathBuf> {
    let root = directory.parent().unwrap_or(directory);
    files::list_directory(root).unwrap_or_default().into_iter().map(|name| root.join(name)).collect()
}

fn get_object_path(directory: &Path, id: ContentId) -> PathBuf {
    directory.join("objects").join(id.to_string())
}

pub(crate) struct ObjectFile {
    /// `None` for a file that a killed process left half written.
    pub id: Option<ContentId>,
    pub path: PathBuf,
    pub size: u64,
}

pub(crate) fn list_objects(store: &Store) -> Result<Vec<ObjectFile>> {
    let mut objects = Vec::new();
    for directory in store.list_directories().iter().map(|directory| directory.join("objects")) {
        for name in files::list_directory(&directory)? {
            let (id, path) = (ObjectId::from_hex(name.as_encoded_bytes()).ok().map(ContentId), directory.join(name));
            objects.extend(files::get_metadata(&path)?.map(|metadata| ObjectFile { id, path, size: metadata.len() }));
        }
    }
    Ok(objects)
}
