//! Resolves the start commit of a new branch. Fetches it first, or warns that it may be stale.

use gatepost_core::paths;
use gatepost_core::{Error, Result, text};
use gatepost_repo::ObjectId;

use super::CreateRequest;
use crate::Worktrees;

impl Worktrees<'_> {
    pub(super) fn resolve_start_commit(&self, request: &CreateRequest, notes: &mut Vec<String>) -> Result<ObjectId> {
        let trunk = self.effective_policy.resolve_trunk(self.repo)?.name;
        let source = match &request.base {
            None => self.repo.get_default_remote().map(|remote| (remote, trunk.as_slice())),
            Some(base) => self.repo.list_remotes().into_iter().find_map(|remote| {
                let short = ["refs/remotes/", "remotes/"].iter().find_map(|prefix| base.strip_prefix(prefix));
                let rest = short.unwrap_or(base).split(['~', '^']).next()?.as_bytes();
                let branch = rest.strip_prefix(remote.as_slice())?.strip_prefix(b"/")?;
                Some((remote, if branch == b"HEAD" { trunk.as_slice() } else { branch }))
            }),
        };
        match source {
            Some(_) if request.is_offline => notes.push("nothing was fetched, so the base may be stale".to_owned()),
            Some((remote, branch)) => self.fetch_branch(&remote, branch)?,
            None => {}
        }
        if let Some(base) = &request.base {
            let commit = self.repo.resolve_revision(format!("{base}^{{commit}}").as_bytes())?;
            return commit.ok_or_else(|| Error::usage(format!("{} names no commit", text::quote_name(base))));
        }
        let tips = self.repo.find_trunk_by_name(&trunk)?;
        let missing =
            || Error::repository(format!("the trunk {} has no commit", text::quote_name(&trunk))).hint("pass --base");
        tips.remote.or(tips.local).ok_or_else(missing)
    }

    /// Uses an explicit refspec, because a bare or single-branch clone may have none for `branch`.
    fn fetch_branch(&self, remote: &[u8], branch: &[u8]) -> Result<()> {
        let refspec = [b"+refs/heads/", branch, b":refs/remotes/", remote, b"/", branch].concat();
        let call = self.repo.git().with_pathspec_patterns().args(["fetch", "--quiet", "--no-write-fetch-head", "--"]);
        let fetched = call.args([remote, &refspec].map(paths::from_bytes)).run();
        fetched.map(drop).map_err(|error| error.hint("pass --offline to start from what was fetched last"))
    }
}
