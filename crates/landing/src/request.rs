//! One branch that a caller wants on trunk.

use std::fmt;

use gatepost_core::paths::Bytes;
use gatepost_core::{Result, text};
use gatepost_repo::location::WorktreeId;
use gatepost_repo::{ObjectId, Repo, parse_id};
use gatepost_verdict::Actor;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub branch: Bytes,
    /// The worktree that has the branch checked out.
    pub worktree: Option<WorktreeId>,
    /// The branch's tip when the request was made. Later commits do not land.
    pub tip: String,
    pub squash: bool,
    pub actor: Actor,
}

impl Request {
    pub(crate) fn parse_tip(&self) -> Result<ObjectId> {
        parse_id(self.tip.as_bytes())
    }

    /// Whether the branch still contains `tip`. It does not after an amend, a reset or a deletion.
    pub(crate) fn is_current(&self, repo: &Repo) -> Result<bool> {
        let tip = self.parse_tip()?;
        let Some(current) = repo.find_branch_tip(&self.branch.0)? else { return Ok(false) };
        Ok(repo.find_merge_base(tip, current)? == Some(tip))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::quote_name(&self.branch.0))
    }
}
