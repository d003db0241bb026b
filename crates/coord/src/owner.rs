//! The worktree that owns a claim or a number. A later worktree of the same name is another owner.

use std::fmt;
use std::path::Path;

use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, files, record, text};
use gatepost_repo::Repo;
use gatepost_repo::location::{Worktree, WorktreeId};
use serde::{Deserialize, Serialize};

use crate::visibility;

/// An opaque id generated on first use, so that no path or host name reaches the remote.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Token {
    token: String,
}

impl Token {
    fn load(directory: &Path) -> Result<Option<Self>> {
        record::load_record(&directory.join("owner.json"))
            .map_err(|error| error.hint("remove that file, and claim again"))
    }

    fn load_or_create(directory: &Path) -> Result<Self> {
        if let Some(existing) = Self::load(directory)? {
            return Ok(existing);
        }
        let created = Self {
            token: text::compute_short_hash(format!("{directory:?} {:?} {}", Timestamp::now(), std::process::id())),
        };
        files::create_atomically(&directory.join("owner.json"), &record::encode_record(&created)?)?;
        Self::load(directory)?.ok_or_else(|| Error::io(format!("{} was removed", text::format_path(directory))))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    pub worktree: WorktreeId,
    /// Git's `user.name` in the owner's clone.
    pub person: Option<String>,
    clone_token: String,
    worktree_token: String,
}

/// The location of an owner, relative to the current worktree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum OwnerLocation {
    Here,
    ThisClone,
    /// It was a worktree of this clone, and has been removed.
    Gone,
    AnotherClone,
}

impl Owner {
    pub(crate) fn for_current_worktree(repo: &Repo) -> Result<Self> {
        let worktree = repo.location().worktree();
        let worktree =
            worktree.ok_or_else(|| Error::usage("claims and numbers belong to a worktree").hint("run this in one"))?;
        visibility::record_mount(&worktree)?;
        Ok(Self {
            person: repo.get_config("user.name").map(|name| String::from_utf8_lossy(&name).into_owned()),
            clone_token: Token::load_or_create(repo.state().path())?.token,
            worktree_token: Token::load_or_create(&worktree.state_directory())?.token,
            worktree: worktree.id,
        })
    }

    pub fn locate(&self, repo: &Repo) -> Result<OwnerLocation> {
        if Token::load(repo.state().path())?.is_none_or(|stored| stored.token != self.clone_token) {
            return Ok(OwnerLocation::AnotherClone);
        }
        // A locked worktree whose directory is missing may be on an unmounted disk.
        let exists = |worktree: &&Worktree| {
            worktree.root.exists() || worktree.git_dir.join("locked").exists() || visibility::is_hidden(worktree)
        };
        let token =
            repo.find_worktree(&self.worktree)?.filter(exists).map(|worktree| Token::load(&worktree.state_directory()));
        Ok(match token.transpose()?.flatten() {
            Some(stored) if stored.token != self.worktree_token => OwnerLocation::Gone,
            Some(_) if self.worktree == repo.location().worktree_id() => OwnerLocation::Here,
            Some(_) => OwnerLocation::ThisClone,
            None => OwnerLocation::Gone,
        })
    }

    pub fn describe(&self, owner_location: OwnerLocation) -> impl fmt::Display {
        fmt::from_fn(move |f| match (owner_location, &self.person) {
            (OwnerLocation::Here, _) => f.write_str("this worktree"),
            (OwnerLocation::ThisClone, _) => write!(f, "{}", self.worktree),
            (OwnerLocation::Gone, _) => write!(f, "{}, which is gone", self.worktree),
            (OwnerLocation::AnotherClone, None) => write!(f, "{} of another clone", self.worktree),
            (OwnerLocation::AnotherClone, Some(name)) => {
                write!(f, "{} of another clone ({})", self.worktree, text::quote_name(name))
            }
        })
    }
}
