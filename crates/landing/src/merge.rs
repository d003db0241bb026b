//! Merges commits without a checkout, so that the cost does not depend on the number of files.

use std::path::Path;

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_repo::git::{Git, parse_error_output};
use gatepost_repo::{ObjectId, Repo, parse_id};

pub(crate) enum Merge {
    Tree(ObjectId),
    Conflict(Vec<RepoPath>),
}

#[derive(Clone, Copy)]
pub(crate) struct Merger<'a> {
    /// Its worktree supplies the attributes that select merge drivers.
    pub repo: &'a Repo,
    /// Receives the new objects instead of the clone's object database.
    pub object_directory: Option<&'a Path>,
}

impl Merger<'_> {
    fn git(&self) -> Git {
        let git = self.repo.git().env("GIT_NO_REPLACE_OBJECTS", "1");
        self.object_directory.iter().fold(git, |git, directory| git.env("GIT_OBJECT_DIRECTORY", directory))
    }

    pub fn merge_commits(&self, ours: ObjectId, theirs: ObjectId) -> Result<Merge> {
        let command = self.git().args(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
        let output = command.args([ours, theirs].map(|id| id.to_string())).output()?;
        match (output.status.code(), output.stdout.split_once_str("\0")) {
            (Some(0), Some((tree, _))) => parse_id(tree).map(Merge::Tree),
            (Some(1), Some((_, paths))) => Ok(Merge::Conflict(RepoPath::parse_nul_separated(paths).collect())),
            _ => {
                Err(parse_error_output(&output.stderr)
                    .with_context(format!("git merge-tree failed ({})", output.status)))
            }
        }
    }

    /// Writes a commit that no ref will reach. Its `parents` determine the merge base of a later merge.
    pub fn write_temporary_commit(&self, tree: ObjectId, parents: &[ObjectId]) -> Result<ObjectId> {
        const IDENTITY: &str = "gatepost <merge@gatepost.invalid> 4000000000 +0000";
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let commit = format!("tree {tree}\n{parents}author {IDENTITY}\ncommitter {IDENTITY}\n\nTemporary commit\n");
        parse_id(self.git().args(["hash-object", "-t", "commit", "-w", "--stdin"]).input(commit).run()?.trim())
    }
}
