//! Named records that change only by compare-and-swap: files in the state directory, or refs on a remote.
//!
//! With a remote, the files cache its last known state, so that hooks can read them without network access.

mod remote;

use std::path::PathBuf;

use gatepost_core::{Result, files, text};
use gatepost_repo::Repo;
use remote::Remote;

#[derive(Clone)]
pub(crate) struct RecordStore<'a> {
    repo: &'a Repo,
    /// Such as `claims` or `numbers/adr`.
    namespace: String,
    remote: Option<&'a str>,
    directory: PathBuf,
}

impl<'a> RecordStore<'a> {
    pub fn new(repo: &'a Repo, namespace: &str, remote: Option<&'a str>) -> Self {
        let root =
            remote.map_or(PathBuf::new(), |remote| PathBuf::from("remotes").join(text::compute_short_hash(remote)));
        Self { repo, namespace: namespace.to_owned(), remote, directory: repo.state().join(root).join(namespace) }
    }

    pub fn record_path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    pub fn list_names(&self) -> Result<Vec<String>> {
        let names = files::list_directory(&self.directory)?.into_iter().filter_map(|name| name.into_string().ok());
        Ok(names.filter(|name| is_record_name(name)).collect())
    }

    /// Updates the files from the remote and returns a writer. An unreachable remote is an error.
    pub fn open_writer(&self) -> Result<RecordWriter<'_>> {
        Ok(RecordWriter { store: self, remote: self.remote.map(|name| Remote::connect(self, name)).transpose()? })
    }
}

fn is_record_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) struct RecordWriter<'a> {
    store: &'a RecordStore<'a>,
    remote: Option<Remote<'a>>,
}

impl RecordWriter<'_> {
    /// Sets the record `name` to `new` if it still equals `old`; `None` means no record. After `false`, the file holds
    /// the competing value.
    pub fn compare_and_swap(&mut self, name: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<bool> {
        if let Some(remote) = &mut self.remote {
            return remote.compare_and_swap(name, new);
        }
        let file = self.store.record_path(name);
        if let (None, Some(new)) = (old, new) {
            return files::create_atomically(&file, new);
        }
        let _lock = self.store.repo.state().acquire_lock("register")?;
        if files::read_file(&file)?.as_deref() != old {
            return Ok(false);
        }
        old.map_or(Ok(()), |_| write_or_remove(&file, new)).map(|()| true)
    }
}

fn write_or_remove(file: &std::path::Path, content: Option<&[u8]>) -> Result<()> {
    content.map_or_else(|| files::remove_file(file), |content| files::replace_file(file, content))
}
