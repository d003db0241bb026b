//! Lists the refs of this repository and of a remote.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};

use crate::ObjectId;
use crate::{Repo, parse_id};
use gatepost_core::{Error, Result, paths};

/// Object ids by full ref name.
pub type RefListing = BTreeMap<BString, ObjectId>;

impl Repo {
    /// The refs whose names start with the directory `prefix`, such as `refs/remotes/`.
    pub fn list_refs(&self, prefix: &str) -> Result<RefListing> {
        parse_listing(&self.git().args(["for-each-ref", "--format=%(objectname)\t%(refname)", prefix]).run()?)
    }

    /// Whether a remote-tracking ref belongs to another remote than `remote_name`. Much faster than listing them all.
    pub fn has_other_tracking_refs(&self, remote_name: &[u8]) -> Result<bool> {
        let exclusion = paths::from_bytes(&[b"--exclude=", remote_name, b"/*"].concat());
        Ok(!self.git().arg("rev-parse").arg(exclusion).arg("--remotes").run()?.is_empty())
    }

    /// Whether every push to `remote_name` is a `--mirror` push.
    pub fn is_mirror_remote(&self, remote_name: &[u8]) -> bool {
        self.gix.config_snapshot().boolean(format!("remote.{}.mirror", remote_name.as_bstr()).as_str()) == Some(true)
    }

    /// Connects to the repository at `address` and lists its refs.
    pub fn list_remote_refs(&self, address: &[u8]) -> Result<RefListing> {
        let listing = self.git().args(["ls-remote", "--refs", "--"]).arg(paths::from_bytes(address)).run();
        // Git's message would repeat the address, which may contain a password.
        parse_listing(&listing.map_err(|_| Error::repository("`git ls-remote` cannot list the remote's refs"))?)
    }
}

fn parse_listing(listing: &[u8]) -> Result<RefListing> {
    let rows = listing.lines().filter_map(|line| line.split_once_str("\t"));
    rows.map(|(id, name)| Ok((name.into(), parse_id(id)?))).collect()
}
