//! Computes the id of a blob without storing it.

use crate::ObjectId;
use crate::Repo;
use gatepost_core::{Context, Result};

impl Repo {
    pub fn hash_blob(&self, content: &[u8]) -> Result<ObjectId> {
        gix::objs::compute_hash(self.gix.object_hash(), gix::objs::Kind::Blob, content).context(|| "cannot hash a blob")
    }
}
