//! Git's own state of an unfinished merge, squash, rebase, cherry-pick, revert or `am`.

use bstr::{BString, ByteSlice};

use crate::ObjectId;
use crate::git::Git;
use crate::location::Worktree;
use crate::{Content, Kind, Repo, parse_id};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, lines};

/// Files that git writes once for each operation, the outermost operation first.
const OPERATION_FILES: [&str; 6] =
    ["rebase-merge/orig-head", "rebase-apply/last", "sequencer/head", "MERGE_HEAD", "SQUASH_MSG", "MERGE_MSG"];

const MAX_REFLOG_ENTRIES: usize = 1000;

#[derive(Debug)]
pub struct ReflogEntry {
    pub commit: ObjectId,
    /// The message up to its first colon, such as `rebase (pick)`.
    pub action: BString,
}

impl Worktree {
    /// A value that is constant during one unfinished operation. `None` if there is no such operation.
    pub fn read_operation_id(&self) -> Result<Option<String>> {
        let state_file = OPERATION_FILES.iter().map(|name| self.git_dir.join(name)).find(|path| path.exists());
        state_file.map(|path| files::compute_change_id(&path)).transpose()
    }

    /// The commit that the unfinished rebase or sequence of picks applies its commits to.
    pub fn read_sequence_base(&self) -> Result<Option<ObjectId>> {
        for name in ["rebase-merge/onto", "rebase-apply/onto", "sequencer/head"] {
            if let Some(hex) = files::read_file(&self.git_dir.join(name))? {
                return parse_id(hex.trim()).map(Some);
            }
        }
        Ok(None)
    }
}

impl Repo {
    /// The tree that git checked out for the unfinished operation in `worktree`, conflict markers included.
    pub fn find_auto_merge_tree(&self, worktree: &Worktree) -> Result<Option<ObjectId>> {
        if worktree.read_operation_id()?.is_none() {
            return Ok(None);
        }
        let command = Git::in_worktree(worktree).args(["rev-parse", "--quiet", "--verify", "AUTO_MERGE^{tree}"]);
        command.run_query()?.map(|hex| parse_id(&hex)).transpose()
    }

    /// Whether `path` in `worktree` has the same lines as in `tree`, or is absent from both.
    pub fn matches_tree(&self, worktree: &Worktree, tree: ObjectId, path: &RepoPath) -> Result<bool> {
        let blob = self.look_up_in_tree(tree, path)?.filter(|&(kind, _)| Kind::from(kind) == Kind::File);
        let expected = self.read_content(blob.map(|(_, id)| id))?;
        Ok(match (expected, Content::read_from_disk(&path.to_absolute(&worktree.root))?) {
            (Content::Bytes(expected), Content::Bytes(actual)) => lines::are_equal(&expected, &actual),
            (expected, actual) => expected == actual,
        })
    }

    /// The entries of HEAD's reflog in `worktree` since HEAD was last at `base`, newest first. Empty if the reflog
    /// does not reach back to `base`.
    pub fn list_head_updates_since(&self, worktree: &Worktree, base: ObjectId) -> Result<Vec<ReflogEntry>> {
        if self.read_head(&worktree.id)?.commit.is_none_or(|head| head == base) {
            return Ok(Vec::new());
        }
        let command = Git::in_worktree(worktree).args(["log", "--walk-reflogs", "--no-show-signature"]);
        let listing = command.args(["--format=%H %gs", &format!("-{MAX_REFLOG_ENTRIES}"), "HEAD", "--"]).run()?;
        let mut entries = Vec::new();
        for (hex, message) in listing.lines().filter_map(|line| line.split_once_str(" ")) {
            let commit = parse_id(hex)?;
            if commit == base {
                return Ok(entries);
            }
            // A fast-forward creates no commit, whichever command performs it.
            let is_fast_forward = message.to_ascii_lowercase().contains_str(": fast-forward");
            let action = message.split_str(":").next().filter(|_| !is_fast_forward).unwrap_or_default();
            entries.push(ReflogEntry { commit, action: action.into() });
        }
        Ok(Vec::new())
    }
}

impl ReflogEntry {
    /// Whether the commit was created by `git commit`, or concludes a conflict resolution.
    pub fn is_manual_commit(&self) -> bool {
        self.action.starts_with(b"commit") || self.action.ends_with(b"(continue)")
    }

    /// Whether git made the commit for a merge or a revert, so that it is a copy of no other commit.
    pub fn is_merge_or_revert(&self) -> bool {
        let is_merge = self.action.starts_with(b"merge ") || self.action.starts_with(b"pull");
        self.action == "revert" || (is_merge && !self.action.ends_with(b")"))
    }

    pub fn is_copied_commit(&self) -> bool {
        self.action == "cherry-pick" || self.action == "am"
    }
}
