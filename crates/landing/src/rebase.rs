//! Creates the commits that put one branch on top of another commit. It changes no ref and no checkout.

use bstr::ByteSlice;
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Error, Result};
use gatepost_repo::{Commit, ExcludedHistory, ObjectId, Repo, parse_id};

use crate::merge::{Merge, Merger};
use crate::{Method, Request};

pub(crate) enum Rebased {
    Commit { commit: ObjectId, method: Method, has_lost_signature: bool },
    AlreadyLanded,
    Conflict { files: Vec<RepoPath>, method: Method },
}

pub(crate) struct Rebase<'a> {
    /// Opened at the branch's worktree, whose configuration and attributes apply.
    pub repo: &'a Repo,
    pub request: &'a Request,
    pub onto: ObjectId,
    /// The remote trunk's tip. Its commits are published, so they are never copied.
    pub published: Option<ObjectId>,
    pub should_sign: bool,
}

impl Rebase<'_> {
    pub fn run(&self) -> Result<Rebased> {
        let (repo, tip) = (self.repo, self.request.parse_tip()?);
        let merge_base = repo.find_merge_base(tip, self.onto)?;
        let merge_base = merge_base.ok_or_else(|| Error::repository("it has no history in common with trunk"))?;
        if repo.is_merged(tip, &[], &[self.onto])? {
            return Ok(Rebased::AlreadyLanded);
        }
        let mut commits = repo.list_commits(&[tip], ExcludedHistory::Only(&[self.onto]))?;
        let is_linear = commits.iter().all(|commit| commit.parents.len() == 1);
        let published_base =
            self.published.map(|published| repo.find_merge_base(tip, published)).transpose()?.flatten();
        let has_published = commits.iter().any(|commit| Some(commit.id) == published_base);
        let should_squash = self.request.squash && commits.len() > 1 && !has_published;
        if merge_base == self.onto && !should_squash {
            return Ok(Rebased::Commit { commit: tip, method: Method::FastForward, has_lost_signature: false });
        }
        if has_published || !(is_linear || should_squash) {
            // A rebase would drop the changes that a merge commit made itself.
            return self.create_merge_commit(tip);
        }
        if is_linear {
            // The tip is known to be unlanded.
            commits.truncate(1 + count_unlanded(repo, commits.get(1..).unwrap_or_default(), self.onto)?);
        }
        commits.reverse();
        let (result, method) = if should_squash {
            let base = commits.first().filter(|_| is_linear).map(|oldest| oldest.parents[0]);
            (self.squash_commits(tip, base, &commits)?, Method::Squash)
        } else {
            (self.copy_commits(&commits)?, Method::Rebase)
        };
        Ok(match result {
            Err(files) => Rebased::Conflict { files, method },
            Ok(commit) if commit == self.onto => Rebased::AlreadyLanded,
            Ok(commit) => Rebased::Commit {
                commit,
                method,
                has_lost_signature: !self.should_sign && self.is_any_signed(&commits)?,
            },
        })
    }

    fn merger(&self) -> Merger<'_> {
        Merger { repo: self.repo, object_directory: None }
    }

    /// Applies the difference between `base` and its descendant `commit` to `onto`.
    fn apply_difference(&self, base: ObjectId, commit: ObjectId, onto: ObjectId) -> Result<Merge> {
        let (repo, merger) = (self.repo, self.merger());
        let onto_tree = repo.get_tree_id(onto)?;
        if repo.get_tree_id(base)? == onto_tree {
            return repo.get_tree_id(commit).map(Merge::Tree);
        }
        // Git 2.39 has no `merge-tree --merge-base`, so `base` must be the merge base by ancestry.
        let is_merge_base = repo.find_merge_base(commit, onto)? == Some(base);
        let ours = if is_merge_base { onto } else { merger.write_temporary_commit(onto_tree, &[base])? };
        merger.merge_commits(ours, commit)
    }

    /// Returns the last copy, or the files of the first conflict. Like `git rebase`, drops a commit that becomes empty.
    fn copy_commits(&self, commits: &[Commit]) -> Result<std::result::Result<ObjectId, Vec<RepoPath>>> {
        let (repo, mut head) = (self.repo, self.onto);
        for Commit { id, parents } in commits {
            let tree = match self.apply_difference(parents[0], *id, head)? {
                Merge::Tree(tree) => tree,
                Merge::Conflict(files) => return Ok(Err(files)),
            };
            if tree != repo.get_tree_id(head)? || repo.get_tree_id(*id)? == repo.get_tree_id(parents[0])? {
                head = self.write_commit(tree, &[head], Some(*id), repo.read_commit_message(*id)?)?;
            }
        }
        Ok(Ok(head))
    }

    /// `commits` are oldest first. Without `base`, git finds the merge base.
    fn squash_commits(
        &self,
        tip: ObjectId,
        base: Option<ObjectId>,
        commits: &[Commit],
    ) -> Result<std::result::Result<ObjectId, Vec<RepoPath>>> {
        let merge = match base {
            Some(base) => self.apply_difference(base, tip, self.onto)?,
            None => self.merger().merge_commits(self.onto, tip)?,
        };
        let tree = match merge {
            Merge::Tree(tree) if tree == self.repo.get_tree_id(self.onto)? => return Ok(Ok(self.onto)),
            Merge::Tree(tree) => tree,
            Merge::Conflict(files) => return Ok(Err(files)),
        };
        let originals: Vec<_> = commits.iter().filter(|commit| commit.parents.len() < 2).map(|it| it.id).collect();
        let (mut paragraphs, mut authors) = (Vec::new(), Vec::new());
        for &original in &originals {
            paragraphs.push(self.repo.read_commit_message(original)?.trim().to_vec());
            let Author { name, email, .. } = Author::read(self.repo, original)?;
            let trailer = [b"Co-authored-by: ", &name[..], b" <", &email, b">"].concat();
            if !authors.contains(&trailer) {
                authors.push(trailer);
            }
        }
        paragraphs.extend(authors.get(1..).filter(|others| !others.is_empty()).map(|others| others.join(&b'\n')));
        let message = [paragraphs.join(&b"\n\n"[..]), b"\n".to_vec()].concat();
        self.write_commit(tree, &[self.onto], originals.first().copied(), message).map(Ok)
    }

    fn create_merge_commit(&self, tip: ObjectId) -> Result<Rebased> {
        let method = Method::Merge;
        Ok(match self.merger().merge_commits(self.onto, tip)? {
            Merge::Conflict(files) => Rebased::Conflict { files, method },
            Merge::Tree(tree) => {
                let message = [b"Merge branch '", self.request.branch.0.as_slice(), b"'\n"].concat();
                let commit = self.write_commit(tree, &[self.onto, tip], None, message)?;
                Rebased::Commit { commit, method, has_lost_signature: false }
            }
        })
    }

    /// The commit gets the author, the author date and the message encoding of `original`. No git hook runs.
    fn write_commit(
        &self,
        tree: ObjectId,
        parents: &[ObjectId],
        original: Option<ObjectId>,
        message: Vec<u8>,
    ) -> Result<ObjectId> {
        let mut git = self.repo.git();
        if let Some(original) = original {
            let Author { name, email, date } = Author::read(self.repo, original)?;
            let encoding = self.repo.read_commit_header(original, "encoding")?.unwrap_or_else(|| b"UTF-8".to_vec());
            git = git.args(["-c", &format!("i18n.commitEncoding={}", encoding.as_bstr())]);
            for (variable, value) in [("GIT_AUTHOR_NAME", name), ("GIT_AUTHOR_EMAIL", email), ("GIT_AUTHOR_DATE", date)]
            {
                git = git.env(variable, paths::from_bytes(&value));
            }
        }
        let parents = parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]);
        let git = git.arg("commit-tree").args(self.should_sign.then_some("-S")).args(parents).arg(tree.to_string());
        parse_id(git.input(message).run()?.trim())
    }

    fn is_any_signed(&self, commits: &[Commit]) -> Result<bool> {
        for commit in commits {
            for header in ["gpgsig", "gpgsig-sha256"] {
                if self.repo.read_commit_header(commit.id, header)?.is_some() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// Counts the leading `commits`, which are linear and newest first, that have not landed on `onto` under another id.
/// The others belong to a branch that this one is stacked on, or to an earlier landing of this one.
pub(crate) fn count_unlanded(repo: &Repo, commits: &[Commit], onto: ObjectId) -> Result<usize> {
    for (index, commit) in commits.iter().enumerate() {
        if repo.is_merged(commit.id, &[], &[onto])? {
            return Ok(index);
        }
    }
    Ok(commits.len())
}

struct Author {
    name: Vec<u8>,
    email: Vec<u8>,
    /// In the form that `GIT_AUTHOR_DATE` accepts.
    date: Vec<u8>,
}

impl Author {
    fn read(repo: &Repo, commit: ObjectId) -> Result<Self> {
        let header = repo.read_commit_header(commit, "author")?.unwrap_or_default();
        let parse = || {
            let (name, rest) = header.split_once_str("<")?;
            let (email, date) = rest.rsplit_once_str(">")?;
            Some(Self { name: name.trim().to_vec(), email: email.to_vec(), date: [b"@", date.trim()].concat() })
        };
        parse().ok_or_else(|| Error::repository(format!("commit {commit} has an invalid author header")))
    }
}
