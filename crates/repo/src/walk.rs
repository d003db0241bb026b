//! Lists commits with `git rev-list`, which handles shallow and grafted histories.

use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;

use crate::ObjectId;
use crate::{Repo, parse_id};
use gatepost_core::{Result, paths};

#[derive(Debug, Clone)]
pub struct Commit {
    pub id: ObjectId,
    pub parents: Vec<ObjectId>,
}

/// The history to exclude: these commits, any of which may be missing, and their ancestors.
#[derive(Debug, Clone, Copy)]
pub enum ExcludedHistory<'a> {
    Only(&'a [ObjectId]),
    /// And every remote-tracking ref.
    WithRemotes(&'a [ObjectId]),
    /// And every branch, tag and remote-tracking ref, except the branches named.
    WithRefsExcept(&'a [ObjectId], &'a [&'a [u8]]),
    /// Every ref.
    AllRefs,
}

impl Repo {
    /// Lists the commits reachable from `tips` and not from `excluded_history`, newest first.
    pub fn list_commits(&self, tips: &[ObjectId], excluded_history: ExcludedHistory) -> Result<Vec<Commit>> {
        let (hidden, refs): (_, &[_]) = match excluded_history {
            ExcludedHistory::Only(hidden) => (hidden, &[]),
            ExcludedHistory::WithRemotes(hidden) => (hidden, &["--not", "--remotes"]),
            ExcludedHistory::WithRefsExcept(hidden, _) => (hidden, &["--not", "--branches", "--remotes", "--tags"]),
            ExcludedHistory::AllRefs => (&[][..], &["--not", "--all"]),
        };
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let hidden = hidden.iter().filter(|&&id| self.has_object(id)).map(|id| format!("^{id}\n"));
        let input: String = tips.iter().map(|id| format!("{id}\n")).chain(hidden).collect();
        let excluded = if let ExcludedHistory::WithRefsExcept(_, branches) = excluded_history { branches } else { &[] };
        let excluded = excluded.iter().map(|branch| paths::from_bytes(&[b"--exclude=", *branch].concat()));
        // A push sends the real commits, not their `git replace` substitutes.
        let command = self
            .git()
            .args(["rev-list", "--parents", "--stdin"])
            .args(excluded)
            .args(refs)
            .env("GIT_NO_REPLACE_OBJECTS", "1");
        let listing = command.input(input).run()?;
        let commits = listing.lines().map(|line| {
            let mut parents = line.split_str(" ").map(parse_id).collect::<Result<Vec<_>>>()?;
            Ok(Commit { id: parents.remove(0), parents })
        });
        commits.collect()
    }

    /// Whether `commit` is one of `tips` or an ancestor of one.
    pub fn is_reachable(&self, tips: &[ObjectId], commit: ObjectId) -> Result<bool> {
        Ok(self.has_object(commit) && self.list_commits(&[commit], ExcludedHistory::Only(tips))?.is_empty())
    }

    /// Returns the newest ancestors of `tip` that are outside `history`. `tip` must be in `history`.
    pub fn find_boundary_commits(&self, tip: ObjectId, history: &[Commit]) -> Result<Vec<ObjectId>> {
        let mut unvisited: HashMap<_, _> = history.iter().map(|commit| (commit.id, Some(&commit.parents))).collect();
        let (mut pending, mut outside) = (vec![tip], BTreeSet::new());
        while let Some(id) = pending.pop() {
            match unvisited.get_mut(&id) {
                Some(parents) => pending.extend(parents.take().into_iter().flatten()),
                None => _ = outside.insert(id),
            }
        }
        if outside.len() < 2 {
            return Ok(outside.into_iter().collect());
        }
        let independent =
            self.git().args(["merge-base", "--independent"]).args(outside.iter().map(ToString::to_string)).run()?;
        independent.lines().map(parse_id).collect()
    }
}
