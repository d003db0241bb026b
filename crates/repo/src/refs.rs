//! Refs, in both storage formats. A ref that cannot be read is an error, never "no such ref".

use bstr::{BString, ByteSlice};
use gix::refs::Target;

use crate::ObjectId;
use crate::location::{Location, WorktreeId};
use crate::{Repo, reftable};
use gatepost_core::{Context, Error, Result, files, paths, text};

/// Prefixes of the refs that all worktrees share.
const SHARED_REF_PREFIXES: [&str; 4] = ["refs/heads/", "refs/remotes/", "refs/tags/", "refs/stash"];

/// What a worktree has checked out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Head {
    /// The branch's short name. None when detached.
    pub branch: Option<BString>,
    /// None before the first commit.
    pub commit: Option<ObjectId>,
}

impl std::fmt::Display for Head {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.branch {
            Some(branch) => write!(f, "branch {}", text::quote_name(branch)),
            None => f.write_str("a detached HEAD"),
        }
    }
}

pub fn parse_id(hex: &[u8]) -> Result<ObjectId> {
    ObjectId::from_hex(hex).context(|| format!("{} is not an object id", text::quote_name(hex)))
}

pub fn is_branch_name(name: &[u8]) -> bool {
    gix::validate::reference::branch_name([b"refs/heads/", name].concat().as_bstr()).is_ok()
}

impl Repo {
    fn find_reference(&self, name: &[u8]) -> Result<Option<gix::Reference<'_>>> {
        self.gix
            .try_find_reference(name.as_bstr())
            .context(|| format!("cannot read the ref {}", text::quote_name(name)))
    }

    /// Reads the target of the full ref `name`. The outer `None` means that the caller must fall back to git.
    fn read_ref_target(&self, name: &[u8]) -> Result<Option<Option<Target>>> {
        // Unlike a lookup of any ref, this does not check `packed-refs` for changes. Git never packs a HEAD.
        if !self.uses_reftable
            && name.ends_with(b"HEAD")
            && let Ok(Some(reference)) = self.gix.refs.try_find_loose(name.as_bstr())
            && reference.name.as_bstr() == name
        {
            return Ok(Some(Some(reference.target)));
        }
        if !self.uses_reftable {
            return Ok(Some(self.find_reference(name)?.map(|reference| reference.detach().target)));
        }
        let Location { common_dir, git_dir, .. } = &self.location;
        let (stack, name) = match name.split_once_str("/") {
            None => (git_dir.clone(), name),
            Some((b"main-worktree", name)) => (common_dir.clone(), name),
            Some((b"worktrees", rest)) if let Some((id, name)) = rest.split_once_str("/") => {
                (common_dir.join("worktrees").join(paths::from_bytes(id)), name)
            }
            _ if SHARED_REF_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes())) => {
                (common_dir.clone(), name)
            }
            _ => return Ok(None),
        };
        Ok(reftable::find_ref(&stack, name, self.gix.object_hash()))
    }

    /// Resolves the full ref `name` to an object id.
    pub fn resolve_ref(&self, name: &[u8]) -> Result<Option<ObjectId>> {
        let mut name = BString::from(name);
        // The same depth limit for symbolic refs as in git.
        for _ in 0..5 {
            match self.read_ref_target(&name)? {
                None => return self.resolve_revision(&name),
                Some(None) => return Ok(None),
                Some(Some(Target::Object(id))) => return Ok(Some(id)),
                Some(Some(Target::Symbolic(next))) => name = next.into_inner(),
            }
        }
        Err(Error::repository(format!("the ref {} is part of a loop", text::quote_name(name))))
    }

    /// Returns `None` if `branch` does not exist or is not a valid branch name.
    pub fn find_branch_tip(&self, branch: &[u8]) -> Result<Option<ObjectId>> {
        let name = [b"refs/heads/", branch].concat();
        if gix::validate::reference::name(name.as_bstr()).is_ok() { self.resolve_ref(&name) } else { Ok(None) }
    }

    /// Resolves `spec`, which may use all of git's revision syntax.
    pub fn resolve_revision(&self, spec: &[u8]) -> Result<Option<ObjectId>> {
        let command =
            self.git().args(["rev-parse", "--quiet", "--verify", "--end-of-options"]).arg(paths::from_bytes(spec));
        command.run_query()?.map(|hex| parse_id(&hex)).transpose()
    }

    /// The ref that the symbolic ref `name` points at.
    pub fn read_symbolic_ref(&self, name: &[u8]) -> Result<Option<BString>> {
        let Some(target) = self.read_ref_target(name)? else {
            let command = self.git().args(["symbolic-ref", "--quiet"]).arg(paths::from_bytes(name));
            return Ok(command.run_query()?.map(Into::into));
        };
        Ok(target.and_then(|target| Some(target.try_name()?.as_bstr().to_owned())))
    }

    pub fn read_head(&self, worktree: &WorktreeId) -> Result<Head> {
        let name = match worktree.as_bytes() {
            _ if *worktree == self.location.worktree_id() => b"HEAD".to_vec(),
            [] => b"main-worktree/HEAD".to_vec(),
            linked => [b"worktrees/", linked, b"/HEAD"].concat(),
        };
        let target = self.read_symbolic_ref(&name)?;
        let commit = self.resolve_ref(target.as_ref().map_or(&name, |target| target))?;
        // Git removes a worktree's directory before its HEAD.
        let is_being_removed = || {
            self.find_worktree(worktree)
                .is_ok_and(|registered| registered.is_none_or(|registered| !registered.root.exists()))
        };
        if target.is_none() && commit.is_none() && !is_being_removed() {
            return Err(Error::repository(format!("{worktree} has no HEAD")));
        }
        let branch = target.map(|full_name| full_name.strip_prefix(b"refs/heads/").unwrap_or(&full_name).into());
        // A worktree that git is still creating has the null id.
        Ok(Head { branch, commit: commit.filter(|id| !id.is_null()) })
    }

    /// The commits being merged into a worktree's HEAD. Git keeps them in a file in both ref formats.
    pub fn read_merge_heads(&self, git_dir: &std::path::Path) -> Result<Vec<ObjectId>> {
        files::read_file(&git_dir.join("MERGE_HEAD"))?.unwrap_or_default().lines().map(parse_id).collect()
    }

    /// Returns every id in the reflog of `name`, oldest first.
    pub fn read_reflog_ids(&self, name: &[u8]) -> Result<Vec<ObjectId>> {
        if self.uses_reftable {
            // Git prints only the new id of each entry.
            let log = self
                .git()
                .args(["reflog", "show", "--no-show-signature", "--format=%H"])
                .arg(paths::from_bytes(name))
                .arg("--")
                .run()?;
            return log.lines().rev().map(parse_id).collect();
        }
        let Some(reference) = self.find_reference(name)? else { return Ok(Vec::new()) };
        let describe_operation = || format!("cannot read the reflog of {}", text::quote_name(name));
        let mut log = reference.log_iter();
        let mut ids = Vec::new();
        for line in log.all().context(describe_operation)?.into_iter().flatten() {
            let line = line.context(describe_operation)?;
            ids.extend([parse_id(line.previous_oid)?, parse_id(line.new_oid)?]);
        }
        ids.retain(|id| !id.is_null());
        Ok(ids)
    }

    /// The distinct tips of the local and remote-tracking branches.
    pub fn list_branch_tips(&self) -> Result<std::collections::BTreeSet<ObjectId>> {
        let command = self.git().args(["for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes"]);
        command.run()?.lines().map(parse_id).collect()
    }

    /// The short name and the tip of each local branch. A symbolic ref is left out.
    pub fn list_branches(&self) -> Result<Vec<(BString, ObjectId)>> {
        if self.uses_reftable {
            let format = "--format=%(objectname) %(symref) %(refname:lstrip=2)";
            let listing = self.git().args(["for-each-ref", format, "refs/heads"]).run()?;
            let branches = listing.lines().filter_map(|line| line.split_once_str("  "));
            return branches.map(|(id, name)| Ok((name.into(), parse_id(id)?))).collect();
        }
        let describe_failure = || "cannot list the branches";
        let platform = self.gix.references().context(describe_failure)?;
        // Git too skips a ref that is corrupt.
        let references = platform.local_branches().context(describe_failure)?.flatten();
        Ok(references.filter_map(|it| Some((it.name().shorten().to_owned(), it.try_id()?.detach()))).collect())
    }

    /// Every `branch.NAME.KEY` setting, by its full key.
    pub fn list_branch_config(&self) -> Vec<(String, BString)> {
        let (config, mut settings) = (self.gix.config_snapshot(), Vec::new());
        for section in config.plumbing().sections_by_name("branch").into_iter().flatten() {
            let Some(Ok(branch)) = section.header().subsection_name().map(|name| name.to_str()) else { continue };
            for name in section.value_names() {
                settings.extend(section.value(&name).map(|value| (format!("branch.{branch}.{name}"), value)));
            }
        }
        settings
    }

    pub fn list_remotes(&self) -> Vec<BString> {
        self.gix.remote_names().into_iter().map(|name| name.as_bstr().to_owned()).collect()
    }
}
