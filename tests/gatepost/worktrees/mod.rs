mod crash_recovery;
mod creating;
mod landing;
mod namespaces;
mod overwrites;
mod primary;
mod pruning;
mod recreating;
mod removing;
mod transcripts;
mod undoing;
mod usage;

use gatepost_fixtures::{Checkout, Cmd};
use serde_json::Value;

const PRUNE: &str = "gatepost worktree prune --apply --idle-hours 0 --json";

/// Creates a clone that ignores `.env`, `target`, `node_modules` and `out`.
fn create_repo_with_gitignore() -> Checkout {
    let repo = crate::create_repo();
    repo.write(".gitignore", ".env\ntarget\nnode_modules\nout\n");
    repo.sh("git add . && git commit -qm Ignore && git push -q").assert_success();
    repo
}

/// Runs `command`, and returns the worktree whose path it prints.
#[track_caller]
fn run_creation_command(repo: &Checkout, command: &str) -> Checkout {
    let stdout = repo.sh(command).assert_success().stdout;
    Checkout { environment: repo.environment.clone(), root: stdout.strip_suffix('\n').unwrap().into() }
}

#[track_caller]
fn find_report<'a>(reports: &'a Value, name: &str) -> &'a Value {
    let matching_report = reports.as_array().unwrap().iter().find(|report| report["name"] == name);
    matching_report.unwrap_or_else(|| panic!("no {name} in {reports:#}"))
}

#[track_caller]
fn assert_skipped(reports: &Value, name: &str, reasons: &[&str]) {
    let report = find_report(reports, name);
    let actual_reasons: Vec<_> =
        report["obstacles"].as_array().unwrap().iter().map(|blocker| blocker["reason"].as_str().unwrap()).collect();
    assert_eq!((report["outcome"].as_str(), &actual_reasons[..]), (Some("skipped"), reasons), "{report:#}");
}

#[track_caller]
fn assert_removed(reports: &Value, name: &str) {
    let report = find_report(reports, name);
    assert_eq!(report["outcome"], "removed", "{report:#}");
    assert!(!std::path::Path::new(report["path"].as_str().unwrap()).exists());
}

/// Adds a removable control worktree and prunes. Asserts that it is removed and skipped worktrees are unchanged.
#[track_caller]
fn prune_with_control(repo: &Checkout, expected_code: i32) -> Value {
    repo.add_worktree("zz-control");
    let before = repo.environment.create_directory("").snapshot_files(&["repo/.git", "zz-control"]);
    let reports = repo.sh(PRUNE).assert_exit_code(expected_code).parse_json();
    assert_removed(&reports, "zz-control");
    let removed = reports.as_array().unwrap().iter().filter(|report| report["outcome"] == "removed");
    let removed: Vec<_> = removed.map(|report| report["path"].as_str().unwrap()).collect();
    let after = repo.environment.create_directory("").snapshot_files(&["repo/.git"]);
    for (path, content) in &before {
        let is_removed = removed.iter().any(|root| repo.environment.root.join(path).starts_with(root));
        assert!(is_removed || after.get(path) == Some(content), "{path:?} changed");
    }
    reports
}

/// Builds `command` with a `git` shim that first runs `script`, in which `$GIT` is the real git.
fn build_command_with_git_shim(repo: &Checkout, script: &str, command: &str) -> Cmd {
    let shim = repo.environment.create_directory("shim");
    shim.write_executable("git", &format!("#!/bin/sh\n{script}\nexec \"$GIT\" \"$@\"\n"));
    let command = format!("export GIT=$(command -v git) PATH=\"$SHIM:$PATH\"; exec {command}");
    repo.sh(&command).env("SHIM", &shim.root).env("TEST_ROOT", &repo.environment.root)
}

/// A process that runs until this value is dropped.
struct BackgroundProcess(std::process::Child);

impl BackgroundProcess {
    /// `prelude` has run by the time this returns.
    fn start(directory: &Checkout, prelude: &str) -> Self {
        let mut child = directory.sh(&format!("{prelude}\necho; read line")).spawn();
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        Self(child)
    }

    /// Returns the process start time in the client's format.
    fn read_start_time(&self) -> String {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.0.id())).unwrap();
        stat.split(' ').nth(21).unwrap().to_owned()
    }

    /// Returns the client's session registry entry for this process.
    fn build_registry_entry(&self, session: &str, checkout: &Checkout) -> String {
        let (pid, start) = (self.0.id(), self.read_start_time());
        serde_json::json!({ "pid": pid, "sessionId": session, "cwd": checkout.root, "procStart": start }).to_string()
    }
}

impl Drop for BackgroundProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
