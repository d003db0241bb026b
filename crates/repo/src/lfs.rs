//! Git LFS pointers, and the local files that hold their content.

use std::path::PathBuf;

use bstr::ByteSlice;

use crate::Repo;
use gatepost_core::{Result, files, paths};

/// The content of a blob that stands for a file in Git LFS.
#[derive(Debug, Clone, Copy)]
pub struct LfsPointer<'a> {
    /// 64 hexadecimal digits.
    pub sha256: &'a str,
}

impl<'a> LfsPointer<'a> {
    /// The LFS specification limits a pointer to less than this size.
    pub const MAX_BYTES: u64 = 1024;

    pub fn parse(blob: &'a [u8]) -> Option<Self> {
        let is_pointer =
            (blob.len() as u64) < Self::MAX_BYTES && blob.starts_with(b"version https://git-lfs.github.com/spec/");
        let sha256 = is_pointer.then(|| blob.lines().find_map(|line| line.strip_prefix(b"oid sha256:")))??;
        let sha256 = sha256.to_str().ok()?;
        (sha256.len() == 64 && sha256.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(Self { sha256 })
    }
}

impl Repo {
    fn get_lfs_objects_directory(&self) -> PathBuf {
        let storage = self.get_config("lfs.storage").filter(|storage| !storage.is_empty());
        self.location.common_dir.join(paths::from_bytes(storage.as_deref().unwrap_or(b"lfs"))).join("objects")
    }

    /// The path at which Git LFS stores the content of `pointer`. No file is there if it was never downloaded.
    pub fn get_lfs_object_path(&self, LfsPointer { sha256 }: LfsPointer) -> PathBuf {
        self.get_lfs_objects_directory().join(&sha256[..2]).join(&sha256[2..4]).join(sha256)
    }

    /// Whether the clone has an LFS object store, or this worktree's root `.gitattributes` assigns the LFS filter.
    pub fn uses_lfs(&self) -> Result<bool> {
        let attributes = self.location.root.as_ref().map(|root| files::read_file(&root.join(".gitattributes")));
        let has_filter = attributes.transpose()?.flatten().is_some_and(|content| content.contains_str("filter=lfs"));
        Ok(has_filter || self.get_lfs_objects_directory().is_dir())
    }
}
