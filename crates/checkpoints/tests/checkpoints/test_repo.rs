//! A repository in which shell scripts are recorded as calls, without hooks.

use std::time::{Duration, Instant};

use gatepost_checkpoints::record::{CallRecord, Caller};
use gatepost_checkpoints::recorder::{CallEvent, CallStart, Recorder, RecorderOutput};
use gatepost_checkpoints::restore::RestoreReport;
use gatepost_checkpoints::undo::{UndoOptions, undo_calls};
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_fixtures::{Checkout, run_isolated};
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree};

pub struct TestRepo(pub Checkout);

/// Calls `test` with a repository in which `a` and `b` are committed, `*.local` is ignored, and `setup` has run.
pub fn with_repo(setup: &str, test: impl FnOnce(&TestRepo)) {
    run_isolated(|environment| {
        let repo = TestRepo(environment.create_directory("repo"));
        repo.0.write("a", "1\n2\n3\n").write("b", "b\n").write(".gitignore", "*.local\n");
        repo.run(&format!("git init -q --template=; git add .; git commit -qm Start; {setup}"));
        test(&repo);
    });
}

pub fn build_caller(session: &str) -> Caller {
    Caller { client: "test".to_owned(), session: session.to_owned(), subagent: None }
}

/// A command of `session`, whose call id is the session's name.
pub fn build_call(session: &str) -> CallStart {
    CallStart { caller: Some(build_caller(session)), call_id: session.to_owned(), ..CallStart::default() }
}

impl TestRepo {
    pub fn open(&self) -> Repo {
        Repo::open(Location::find_containing(&self.0.root).unwrap().unwrap()).unwrap()
    }

    /// The worktree in the sibling directory `name`.
    pub fn select_worktree(&self, name: &str) -> Self {
        Self(self.0.environment.create_directory(name))
    }

    /// Returns the output of `script`, in which every command must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.0.sh(&format!("set -e; {script}")).assert_success().stdout
    }

    pub fn use_recorder(&self, operation: impl FnOnce(&mut Recorder) -> Result<()>) -> RecorderOutput {
        let repo = self.open();
        Self::use_recorder_of(&repo, repo.location().worktree().unwrap(), operation)
    }

    pub fn use_recorder_of(
        repo: &Repo,
        worktree: Worktree,
        operation: impl FnOnce(&mut Recorder) -> Result<()>,
    ) -> RecorderOutput {
        let mut recorder = Recorder::open(repo, worktree, Instant::now() + Duration::from_secs(60)).unwrap();
        operation(&mut recorder).unwrap();
        recorder.commit().unwrap()
    }

    pub fn start_call(&self, call: CallStart) -> RecorderOutput {
        self.use_recorder(|recorder| recorder.start_call(call))
    }

    pub fn finish_call(&self, call: &CallStart) -> Vec<CallRecord> {
        let event = CallEvent::Finished { call_id: &call.call_id, duration: None };
        let output = self.use_recorder(|recorder| recorder.handle_event(call.caller.as_ref(), event));
        assert_eq!(output.errors, []);
        output.records
    }

    #[track_caller]
    pub fn record_call(&self, call: CallStart, script: &str) -> CallRecord {
        self.start_call(call.clone());
        self.run(script);
        self.finish_call(&call).pop().unwrap_or_else(|| panic!("no record of {script}"))
    }

    #[track_caller]
    pub fn record(&self, script: &str) -> CallRecord {
        self.record_call(build_call("one"), script)
    }

    /// `records` are sorted newest first.
    pub fn undo_paths(&self, records: &[&CallRecord], paths: &[&str]) -> RestoreReport {
        let records: Vec<_> = records.iter().copied().cloned().collect();
        let paths: Vec<_> = paths.iter().map(|&path| RepoPath::new(path)).collect();
        let options = UndoOptions { paths: &paths, caller: None, is_dry_run: false };
        undo_calls(&self.open(), &records, &options).unwrap().restore
    }

    pub fn undo(&self, records: &[&CallRecord]) -> RestoreReport {
        self.undo_paths(records, &[])
    }

    /// Asserts for each of `scripts` that it changes the output of `query`, and that its undo restores that output.
    #[track_caller]
    pub fn assert_reverted(&self, query: &str, scripts: &[&str]) {
        let expected = self.run(query);
        for script in scripts {
            let record = self.record(script);
            assert_ne!(self.0.sh(query).run().stdout, expected, "{script}");
            let report = self.undo(&[&record]);
            assert!(!report.has_conflicts(), "{script}: {report:?}");
            assert_eq!(self.run(query), expected, "{script}");
        }
    }
}
