//! The stash, which all worktrees share, and attribution of an entry to a worktree.

use bstr::{BString, ByteSlice};

use crate::ObjectId;
use crate::git::Git;
use crate::location::Worktree;
use crate::{Repo, parse_id};
use gatepost_core::Result;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StashEntry {
    pub id: ObjectId,
    /// The HEAD commit at creation, the index commit, and the untracked-files commit if there is one.
    pub parents: Vec<ObjectId>,
    /// Seconds since the Unix epoch.
    pub created_at: u64,
    pub subject: BString,
}

impl StashEntry {
    /// The branch that git named in the subject. None for a detached HEAD.
    fn branch(&self) -> Option<&[u8]> {
        let rest = self.subject.strip_prefix(b"WIP on ").or_else(|| self.subject.strip_prefix(b"On "))?;
        Some(rest.split_once_str(":")?.0).filter(|name| *name != b"(no branch)")
    }
}

impl Repo {
    /// Lists the entries newest first, so that index N is `stash@{N}`.
    pub fn list_stashes(&self) -> Result<Vec<StashEntry>> {
        if self.resolve_ref(b"refs/stash")?.is_none() {
            return Ok(Vec::new());
        }
        let listing = self
            .git()
            .args(["log", "--walk-reflogs", "--no-show-signature", "--format=%ct %H %P%x00%s", "refs/stash", "--"])
            .run()?;
        let entries = listing.lines().filter_map(|line| line.split_once_str("\0")).map(|(metadata, subject)| {
            let mut fields = metadata.split_str(" ").filter(|field| !field.is_empty());
            let created_at = fields.next().and_then(|seconds| seconds.to_str().ok()?.parse().ok()).unwrap_or_default();
            let id = parse_id(fields.next().unwrap_or_default())?;
            Ok(StashEntry {
                id,
                parents: fields.map(parse_id).collect::<Result<_>>()?,
                created_at,
                subject: subject.into(),
            })
        });
        entries.collect()
    }

    /// Whether `worktree` has had the branch or detached commit of `entry` checked out since `entry` was created.
    /// Git records nothing else about an entry's origin.
    pub fn could_have_stashed(&self, worktree: &Worktree, entry: &StashEntry) -> Result<bool> {
        let head = self.read_head(&worktree.id)?;
        let base = entry.parents.first().map(ToString::to_string).unwrap_or_default();
        let stash_source = entry.branch().unwrap_or(base.as_bytes());
        if head.branch.clone().or(head.commit.map(|id| id.to_string().into())).is_some_and(|name| name == stash_source)
        {
            return Ok(true);
        }
        if head.commit.is_none() || !worktree.root.exists() {
            return Ok(false);
        }
        let command = Git::in_worktree(worktree).args([
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--date=unix",
            "--format=%gd %gs",
            "-1000",
            "HEAD",
            "--",
        ]);
        let is_later_checkout = |line: &[u8]| {
            let (timestamp, transition) = line.strip_prefix(b"HEAD@{")?.split_once_str("} checkout: moving from ")?;
            Some(
                timestamp.to_str().ok()?.parse::<u64>().ok()? >= entry.created_at
                    && transition.split_once_str(" to ")?.0 == stash_source,
            )
        };
        Ok(command.run()?.lines().any(|line| is_later_checkout(line) == Some(true)))
    }
}
