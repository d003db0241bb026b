//! Reads the index's tree id without parsing its entries, which are most of a large index.
//!
//! `git commit` computes that tree before it calls a hook and caches it in the `TREE` extension, near the file's end.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;

use crate::ObjectId;

/// Returns `None` if the id cannot be determined reliably. The caller then reads the whole index.
pub(super) fn read_cached_tree_id(index: &Path, hash: gix::hash::Kind) -> Option<ObjectId> {
    let (mut file, mut header, mut tail) = (File::open(index).ok()?, [0; 12], Vec::new());
    file.read_exact(&mut header).ok()?;
    let entry_count = u32::from_be_bytes(*header.strip_prefix(b"DIRC")?.last_chunk()?);
    let length = file.metadata().ok()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub((length / 16).max(16 << 10)))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    let extensions = tail.get(..tail.len().checked_sub(hash.len_in_bytes())?)?;

    // The root entry comes first: an empty name, then its entry count, which is -1 if the cache is invalid.
    let root = format!("\0{entry_count} ");
    extensions.find_iter("TREE").find_map(|start| {
        let (_, id) = extensions.get(start + 8..)?.strip_prefix(root.as_bytes())?.split_once_str("\n")?;
        is_chain_of_extensions(&extensions[start..]).then(|| ObjectId::try_from(id.get(..hash.len_in_bytes())?).ok())?
    })
}

/// Whether `bytes` are a sequence of complete extensions (name, length, data). Rules out a path containing `TREE`.
fn is_chain_of_extensions(mut bytes: &[u8]) -> bool {
    while let Some(([_, _, _, _, length @ ..], rest)) = bytes.split_first_chunk::<8>() {
        let Some(next) = rest.get(u32::from_be_bytes(*length) as usize..) else { return false };
        bytes = next;
    }
    bytes.is_empty()
}
