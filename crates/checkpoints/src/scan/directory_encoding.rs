//! The stored form of one directory of the cache.
//!
//! Every scan compares every signature, so names and signatures come first, in a form that needs no decoding.

use bstr::ByteSlice;
use gatepost_core::{Context, Result};

use super::cache::{Entries, Node};
use crate::version::{Exclusion, Version};

pub(super) struct EntryHead<'a> {
    pub name: &'a [u8],
    pub signature: u64,
    pub is_racy: bool,
}

/// A head is the signature, the racy flag, the name and a NUL.
pub(super) fn encode_entries(entries: &Entries) -> Result<Vec<u8>> {
    let mut heads = Vec::new();
    for (name, node) in entries {
        for field in [&node.signature.to_le_bytes()[..], &[node.is_racy.into()], name, b"\0"] {
            heads.extend_from_slice(field);
        }
    }
    let versions: Vec<_> = entries.values().map(|node| (node.partial, &node.version)).collect();
    postcard::to_vec(&(heads.as_bstr(), versions)).context(|| "cannot encode the checkpoint")
}

/// A corrupt directory has no entries.
pub(super) fn decode_entries(encoded: &[u8]) -> Entries {
    let (_, versions): (&[u8], Vec<(Option<Exclusion>, Version)>) = postcard::from_bytes(encoded).unwrap_or_default();
    let to_entry = |(EntryHead { name, signature, is_racy }, (partial, version))| {
        (name.into(), Node { signature, is_racy, partial, version })
    };
    iterate_heads(encoded).zip(versions).map(to_entry).collect()
}

pub(super) fn iterate_heads(encoded: &[u8]) -> impl Iterator<Item = EntryHead<'_>> {
    let mut remaining = postcard::take_from_bytes::<&[u8]>(encoded).map_or(&[][..], |(heads, _)| heads);
    std::iter::from_fn(move || {
        let (signature, [racy_flag, rest @ ..]) = remaining.split_first_chunk()? else { return None };
        let (name, rest) = rest.split_at(rest.find_byte(0)?);
        remaining = &rest[1..];
        Some(EntryHead { name, signature: u64::from_le_bytes(*signature), is_racy: *racy_flag != 0 })
    })
}
