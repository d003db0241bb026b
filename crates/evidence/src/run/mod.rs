//! Returns a subject's recorded result, or runs the check if there is none to reuse.

mod borrow;
mod cached_checkout;
mod copy;
mod group;
pub mod junit;
mod process;
mod provenance;

use std::path::Path;
use std::time::Duration;

use cached_checkout::CachedCheckout;
pub use cached_checkout::{find_cache_root, lock_idle_slots};
use copy::TemporaryCheckout;
use gatepost_console as console;
use gatepost_coord::lock::{LockHolder, Permit, Semaphore};
use gatepost_core::files::Lock;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, text};
use gatepost_repo::Repo;
use gatepost_verdict::Actor;
use process::Termination;
use provenance::{PythonImports, RunCheckout};

use crate::{CheckDefinition, Content, EvidenceStatus, History, Outcome, Run, RunLocation, Source, Store, Subject};

/// Which recorded results are reused instead of running the check.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReusePolicy {
    Nothing,
    /// A pass, or a flaky status, which no further run can change.
    Passes,
    Verdicts,
}

pub struct Runner<'a> {
    pub store: &'a Store<'a>,
    pub actor: Actor,
    pub reuse: ReusePolicy,
    pub observer: RunObserver,
}

#[derive(Clone, Copy)]
pub struct RunObserver {
    /// Called when a run starts or has to wait.
    pub on_status: fn(&str),
    /// Called with each chunk of the check's output.
    pub on_output: fn(&[u8]),
}

impl RunObserver {
    /// Writes to stderr, because stdout is reserved for results.
    pub const CONSOLE: Self = Self {
        on_status: |message| console::print_stderr(format_args!("gatepost: {message}")),
        on_output: console::forward_to_stderr,
    };
}

pub struct Verification<'a> {
    pub subject: Subject<'a>,
    pub history: History,
    /// Whether this process performed the last run in `history`.
    pub has_run: bool,
}

/// Checks out content that is not a worktree's.
type CheckoutFactory<'a> = &'a dyn Fn(&Content) -> Result<TemporaryCheckout>;

impl Runner<'_> {
    /// Updates `content` if it is a worktree's, because that can change during a wait or a run.
    pub fn verify<'p>(&self, definition: CheckDefinition<'p>, content: &mut Content) -> Result<Verification<'p>> {
        let create_checkout =
            |content: &Content| TemporaryCheckout::create(self.store.repo, content, &definition.check.borrow);
        self.verify_with(definition, content, &create_checkout)
    }

    /// Like [`Self::verify`] for a revision, in a checkout that is reused and keeps its build caches. `object_directory`
    /// has the objects of `content`, if the clone's object database does not.
    pub fn verify_in_cached_checkout<'p>(
        &self,
        definition: CheckDefinition<'p>,
        content: &Content,
        object_directory: Option<&Path>,
    ) -> Result<Verification<'p>> {
        let origin = self.store.repo;
        let acquire_checkout =
            |content: &Content| CachedCheckout { origin, definition, content, object_directory }.acquire();
        self.verify_with(definition, &mut content.clone(), &acquire_checkout)
    }

    fn verify_with<'p>(
        &self,
        definition: CheckDefinition<'p>,
        content: &mut Content,
        create_checkout: CheckoutFactory,
    ) -> Result<Verification<'p>> {
        let verification = loop {
            let subject = self.store.build_subject(definition, content)?;
            if let Some(verification) = self.try_verify(subject, content, create_checkout)? {
                break verification;
            }
        };
        if verification.history.compute_status() == EvidenceStatus::Passed {
            // Ignore errors: no verdict depends on this record.
            let _ = self.store.record_pass(&verification.subject);
        }
        Ok(verification)
    }

    /// Returns `None` if `content` changed while waiting for a lock.
    fn try_verify<'p>(
        &self,
        subject: Subject<'p>,
        content: &mut Content,
        create_checkout: CheckoutFactory,
    ) -> Result<Option<Verification<'p>>> {
        let (definition, lock_file) = (subject.definition, self.store.get_lock_path(&subject)?);
        let previous = self.store.load_history(&subject)?;
        if self.can_reuse(previous.compute_status()) {
            return Ok(Some(Verification { subject, history: previous, has_run: false }));
        }
        let immediate_lock = Lock::try_acquire(&lock_file)?;
        let mut has_waited = immediate_lock.is_none();
        if has_waited {
            (self.observer.on_status)(&format!(
                "{} is running on the same content already; waiting for it",
                definition.name
            ));
        }
        let _lock = immediate_lock.map_or_else(|| Lock::acquire(&lock_file, Duration::MAX), Ok)?;
        let history = self.store.load_history(&subject)?;
        let has_new_verdict = history.runs.iter().skip(previous.runs.len()).any(|run| run.outcome.is_verdict());
        let _slot = if has_new_verdict { None } else { self.acquire_slot(definition, &mut has_waited)? };
        if has_waited && content.source == Source::Worktree {
            *content = Content::from_worktree(self.store.repo, definition.policy)?;
            if self.store.build_subject(definition, content)?.hash != subject.hash {
                return Ok(None);
            }
        }
        if has_new_verdict {
            return Ok(Some(Verification { subject, history, has_run: false }));
        }
        let run = if content.source == Source::Worktree {
            if let Some(path) = content.find_covered_sparse_path(definition) {
                return Err(Error::usage(format!("it covers {path}, which this sparse worktree lacks"))
                    .hint("stage your changes and use --staged"));
            }
            self.run_check(self.store.repo, definition, content)?
        } else {
            let copy = create_checkout(content)?;
            let run =
                self.run_check(&copy.repo, definition, &mut Content::from_worktree(&copy.repo, definition.policy)?)?;
            let has_failed = matches!(run.outcome, Outcome::Failed | Outcome::CouldNotRun);
            let missing = has_failed
                .then(|| borrow::describe_missing_files(self.store.repo, &copy.repo, &definition.check.borrow))
                .transpose()?;
            Run { site: RunLocation::Copy { lacked: missing.flatten() }, ..run }
        };
        let history = self.store.add_run(&subject, run)?;
        Ok(Some(Verification { subject, history, has_run: true }))
    }

    fn can_reuse(&self, status: EvidenceStatus) -> bool {
        match status {
            EvidenceStatus::Passed | EvidenceStatus::Flaky => self.reuse != ReusePolicy::Nothing,
            EvidenceStatus::Failed => self.reuse == ReusePolicy::Verdicts,
            EvidenceStatus::Missing => false,
        }
    }

    fn acquire_slot(&self, definition: CheckDefinition, has_waited: &mut bool) -> Result<Option<Permit>> {
        let (Some(slots), location) = (definition.check.slots, self.store.repo.location()) else { return Ok(None) };
        let semaphore = Semaphore::new(&location.state(), &format!("check-{}", definition.name), slots.get());
        let mut reported_times = Vec::new();
        let permit =
            semaphore.acquire_while(&LockHolder::for_current_process(location, "gatepost verify"), |holders| {
                let acquisition_times: Vec<_> = holders.iter().map(|holder| holder.since).collect();
                if acquisition_times != reported_times {
                    (*has_waited, reported_times) = (true, acquisition_times);
                    let ahead = text::format_truncated_list(holders, 3);
                    (self.observer.on_status)(&format!("{} waits for a slot, behind {ahead}", definition.name));
                }
                true
            });
        Ok(permit?.ok())
    }

    /// Runs the check in the worktree of `run_repo`, and updates `content` to its state after the run.
    fn run_check(&self, run_repo: &Repo, definition: CheckDefinition, content: &mut Content) -> Result<Run> {
        let (check, location) = (definition.check, self.store.repo.location());
        let root = run_repo.location().root.as_ref().ok_or_else(|| Error::usage("there is no worktree here"))?;
        let report = check.junit.as_ref().map(|path| junit::Report::before_run(root, path)).transpose()?;
        let checkout = RunCheckout::new(run_repo, root, location, definition)?;
        checkout.check_links()?;
        let python_imports = PythonImports::prepare(&checkout)?;
        (self.observer.on_status)(&format!("running {}", definition.name));
        let started = Timestamp::now();
        let finished = process::run_command(check, root, python_imports.build_python_path()?, self.observer.on_output)?;
        python_imports.check_imported_files()?;
        let before = std::mem::replace(content, Content::from_worktree(run_repo, definition.policy)?);
        let mut changed = definition.diff_covered_paths(run_repo, before.tree, content.tree)?;
        changed.extend(content.changed_submodules.iter().filter(|path| definition.covers(path)).cloned());

        let has_only_added = || -> Result<bool> {
            let earlier = run_repo.diff_trees(Some(content.tree), before.tree)?;
            Ok(earlier.iter().all(|(path, leaf)| leaf.is_none() || !definition.covers(path)))
        };
        let is_could_not_run_code = |code| check.could_not_run.iter().any(|listed| code == i32::from(listed.get()));
        let (mut tests, exit) = (None, finished.termination.code());
        let (outcome, detail) = match finished.termination {
            Termination::TimedOut => (Outcome::TimedOut, Some(format!("the limit is {} s", check.timeout))),
            Termination::Interrupted => (Outcome::CouldNotRun, Some("ended from outside".to_owned())),
            Termination::Exited(code) if is_could_not_run_code(code) => (Outcome::CouldNotRun, None),
            // A failing check often leaves a log or core dump.
            Termination::Exited(1..) | Termination::Crashed if !changed.is_empty() && has_only_added()? => {
                (Outcome::Failed, None)
            }
            _ if !changed.is_empty() => (Outcome::ChangedContent, Some(text::format_truncated_list(&changed, 5))),
            Termination::Crashed => (Outcome::Failed, Some("crashed".to_owned())),
            Termination::Exited(0) => {
                let counts = report.map(|report| report.count_tests()).transpose();
                tests = counts.as_ref().ok().and_then(|counts| Some(counts.as_ref()?.executed));
                let failure = match counts {
                    Ok(counts) => counts.and_then(|counts| counts.describe_failure(check.min_count.unwrap_or(1))),
                    Err(error) => Some(error.to_string()),
                };
                (if failure.is_none() { Outcome::Passed } else { Outcome::Failed }, failure)
            }
            Termination::Exited(_) => (Outcome::Failed, None),
        };
        Ok(Run {
            outcome,
            started,
            duration_ms: finished.duration.as_millis().try_into().unwrap_or(u64::MAX),
            exit,
            output_hash: finished.output_hash,
            tests,
            detail,
            worktree: location.worktree_id(),
            site: RunLocation::Worktree,
            actor: self.actor,
        })
    }
}
