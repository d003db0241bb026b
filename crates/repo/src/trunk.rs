//! Finds the trunk branch and its tips.

use bstr::BString;

use crate::ObjectId;
use crate::Repo;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;

#[derive(Debug, Clone)]
pub struct Trunk {
    /// The branch's short name.
    pub name: BString,
    pub local: Option<ObjectId>,
    /// Its remote-tracking ref.
    pub remote: Option<ObjectId>,
}

impl Trunk {
    /// Its distinct tips.
    pub fn tips(&self) -> Vec<ObjectId> {
        self.remote.into_iter().chain(self.local.filter(|&local| Some(local) != self.remote)).collect()
    }
}

impl Repo {
    /// `origin`, or else the first remote.
    pub fn get_default_remote(&self) -> Option<BString> {
        let remotes = self.list_remotes();
        remotes.iter().find(|name| *name == "origin").or(remotes.first()).cloned()
    }

    pub fn find_trunk_by_name(&self, name: &[u8]) -> Result<Trunk> {
        let tracking =
            self.get_default_remote().map(|remote| [b"refs/remotes/", remote.as_slice(), b"/", name].concat());
        Ok(Trunk {
            name: name.into(),
            local: self.resolve_ref(&[b"refs/heads/", name].concat())?,
            remote: tracking.map(|name| self.resolve_ref(&name)).transpose()?.flatten(),
        })
    }

    /// Uses the remote's default branch, or else the first conventional name that exists.
    pub fn detect_trunk(&self) -> Result<Trunk> {
        if let Some(remote) = self.get_default_remote() {
            let ref_prefix = [b"refs/remotes/", remote.as_slice(), b"/"].concat();
            let default = self.read_symbolic_ref(&[ref_prefix.as_slice(), b"HEAD"].concat())?;
            if let Some(name) = default.as_ref().and_then(|full_name| full_name.strip_prefix(ref_prefix.as_slice())) {
                return self.find_trunk_by_name(name);
            }
        }
        let configured = self.get_config("init.defaultBranch");
        for name in ["main", "master", "trunk"]
            .map(str::as_bytes)
            .into_iter()
            .chain(configured.as_deref())
            .chain([&b"develop"[..]])
        {
            let trunk = self.find_trunk_by_name(name)?;
            if !trunk.tips().is_empty() {
                return Ok(trunk);
            }
        }
        Ok(Trunk { name: configured.map_or_else(|| "main".into(), Into::into), local: None, remote: None })
    }

    /// Returns the blob at `path` on whichever tip of `trunk` is ahead. If the tips have diverged, the remote tip wins
    /// because it is shared.
    pub fn find_trunk_file(&self, trunk: &Trunk, path: &RepoPath) -> Result<Option<ObjectId>> {
        let (local_file, remote_file) =
            (self.find_file_blob(trunk.local, path)?, self.find_file_blob(trunk.remote, path)?);
        let local_is_ahead = match (trunk.local, trunk.remote) {
            (Some(local), Some(remote)) => {
                local_file == remote_file || self.find_merge_base_cached(b"trunk", local, remote)? == Some(remote)
            }
            (local, _) => local.is_some(),
        };
        Ok(if local_is_ahead { local_file } else { remote_file })
    }
}
