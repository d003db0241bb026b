//! Runs checks on content that no worktree has, and keeps the end of their output.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use gatepost_console as console;
use gatepost_core::Result;
use gatepost_evidence::run::{ReusePolicy, RunObserver, Runner};
use gatepost_evidence::{CheckDefinition, Content, EvidenceStatus, Outcome, Store};
use gatepost_policy::InnerPath;
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree};
use gatepost_verdict::Actor;

const MAX_OUTPUT_BYTES: usize = 6000;

/// The end of the running check's output. It is shown only to the caller whose branch fails the check.
static OUTPUT_TAIL: Mutex<Vec<u8>> = Mutex::new(Vec::new());

const OBSERVER: RunObserver = RunObserver {
    on_status: |message| console::print_stderr(format_args!("gatepost: {message}")),
    on_output: |chunk| {
        let mut tail = OUTPUT_TAIL.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend(chunk);
        let excess = tail.len().saturating_sub(MAX_OUTPUT_BYTES);
        tail.drain(..excess);
    },
};

/// A check that has no pass for some content.
#[derive(Debug, Clone)]
pub struct CheckFailure {
    pub check: String,
    /// Completes the sentence "the check NAME ...".
    pub description: String,
    /// `false` if the check could not run or timed out.
    pub is_verdict: bool,
    pub output: String,
}

pub(crate) struct CheckRun<'a> {
    pub repo: &'a Repo,
    pub actor: Actor,
    /// The worktrees that may supply a check's `borrow` paths, best first.
    pub worktrees: Vec<Worktree>,
    /// Has the blobs of `content` that the clone's object database lacks.
    pub object_directory: Option<&'a Path>,
}

impl CheckRun<'_> {
    /// Runs `definitions` in order, reusing recorded passes, until one does not pass.
    pub fn find_failure<'p>(
        &self,
        definitions: impl IntoIterator<Item = CheckDefinition<'p>>,
        content: &Content,
    ) -> Option<CheckFailure> {
        definitions.into_iter().find_map(|definition| {
            let result = self.run_check(definition, content);
            let output = std::mem::take(&mut *OUTPUT_TAIL.lock().unwrap_or_else(PoisonError::into_inner));
            let (description, is_verdict) =
                result.unwrap_or_else(|error| Some((format!("could not run: {error}"), false)))?;
            let (check, output) = (definition.name.to_string(), String::from_utf8_lossy(&output).into_owned());
            Some(CheckFailure { check, description, is_verdict, output })
        })
    }

    /// Returns `None` for a pass, or else the `description` and `is_verdict` of a [`CheckFailure`].
    fn run_check(&self, definition: CheckDefinition, content: &Content) -> Result<Option<(String, bool)>> {
        let has_borrowed_paths = |worktree: &&Worktree| {
            definition.check.borrow.iter().all(|InnerPath(path)| path.to_absolute(&worktree.root).exists())
        };
        let origin =
            open_worktree(self.repo, self.worktrees.iter().find(has_borrowed_paths).or(self.worktrees.first()))?;
        let store = Store::open(&origin)?;
        let runner = Runner { store: &store, actor: self.actor, reuse: ReusePolicy::Passes, observer: OBSERVER };
        let history = runner.verify_in_cached_checkout(definition, content, self.object_directory)?.history;
        Ok(match (history.compute_status(), history.runs.last()) {
            (EvidenceStatus::Passed, _) => None,
            (EvidenceStatus::Flaky, _) => {
                Some(("is flaky: it has both failed and passed on this content".to_owned(), true))
            }
            (_, Some(run)) => Some((run.to_string(), !matches!(run.outcome, Outcome::CouldNotRun | Outcome::TimedOut))),
            (_, None) => Some(("has no result".to_owned(), false)),
        })
    }
}

/// Opens the clone of `repo` at `worktree`, or else at its common git directory, where no worktree's files apply.
pub(crate) fn open_worktree(repo: &Repo, worktree: Option<&Worktree>) -> Result<Repo> {
    let common_dir = repo.location().common_dir.clone();
    let git_dir = worktree.map_or(&common_dir, |worktree| &worktree.git_dir).clone();
    Repo::open(Location { common_dir, git_dir, root: worktree.map(|worktree| worktree.root.clone()) })
}
