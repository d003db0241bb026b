//! The tags at one checkpoint. A clone can have tens of thousands, so their list is an object in the store, which is
//! read only when it has changed.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_core::paths::Bytes;
use gatepost_repo::Repo;
use serde::{Deserialize, Serialize};

use super::compute_ref_signature;
use crate::change::{Change, RefChange, RefKey};
use crate::store::Store;
use crate::version::{ContentId, Source};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tags {
    signature: u64,
    /// `None` if there are no tags.
    pub listing: Option<ContentId>,
}

impl Tags {
    pub fn read(repo: &Repo, store: &Store, previous: Option<Self>) -> Result<Self> {
        let signature = compute_ref_signature(&repo.location().common_dir, "refs/tags");
        if let Some(previous) = previous.filter(|previous| previous.signature == signature) {
            return Ok(previous);
        }
        let listing = Some(read_listing(repo)?).filter(|listing| !listing.is_empty());
        let content = listing.map(|listing| store.save_content(&listing, Source::CloneStore)).transpose()?;
        Ok(Self { signature, listing: content.map(|content| content.id) })
    }

    pub fn diff(self, repo: &Repo, store: &Store, current: Self) -> Result<Vec<RefChange>> {
        if self.listing == current.listing {
            return Ok(Vec::new());
        }
        let load = |tags: Self| tags.listing.map(|id| store.read_object(repo, id)).transpose();
        let [old, mut new] = [load(self)?, load(current)?].map(|listing| parse_listing(&listing.unwrap_or_default()));
        let to_change = |(key, before)| Change { after: new.remove(&key), key, before: Some(before) };
        let mut changes: Vec<_> = old.into_iter().map(to_change).filter(|it| it.before != it.after).collect();
        changes.extend(new.into_iter().map(|(key, after)| Change { key, before: None, after: Some(after) }));
        Ok(changes)
    }
}

pub(crate) fn list_tags(repo: &Repo) -> Result<BTreeMap<RefKey, Bytes>> {
    read_listing(repo).map(|listing| parse_listing(&listing))
}

fn read_listing(repo: &Repo) -> Result<Vec<u8>> {
    repo.git().args(["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/tags"]).run()
}

fn parse_listing(listing: &[u8]) -> BTreeMap<RefKey, Bytes> {
    let tags = listing.lines().filter_map(|line| line.split_once_str(" "));
    let mut refs = BTreeMap::new();
    refs.extend(tags.map(|(id, name)| (RefKey::Tag(Bytes(name.into())), Bytes(id.into()))));
    refs
}
