//! The landing queue: eight branches with a slow check, and the queue's own cost with a check that does nothing.

use std::cell::Cell;
use std::time::Instant;

use gatepost_fixtures::Checkout;
use serde_json::json;

use crate::inputs::{Inputs, Size};
use crate::table::{Row, Target};
use crate::timing::{self, Measurement};

const BRANCH_COUNT: usize = 8;
const SLOW_CHECK: &str = "echo ran >> ~/check-runs; sleep 2";

pub fn measure_landing(inputs: &Inputs) -> Vec<Row> {
    let overhead_rows = [Size::Mid, Size::Big].into_iter().flat_map(|size| measure_overhead(inputs, size));
    measure_slow_check(inputs).into_iter().chain(overhead_rows).collect()
}

/// Commits `command` as the check of both gatepost and worktrunk.
fn create_clone_with_check(inputs: &Inputs, size: Size, purpose: &str, command: &str) -> Checkout {
    let (repo, command) = (inputs.create_clone(size, purpose), format!("[ ! -e bad ] || exit 1; {command}"));
    repo.write("gatepost.json", json!({ "checks": { "test": { "run": command, "before": "push" } } }).to_string());
    repo.write(".config/wt.toml", format!("[[pre-merge]]\ntest = {}\n", json!(command))).commit_without_hooks();
    repo
}

fn commit_new_file(checkout: &Checkout, name: &str) {
    let file = format!("package0/module0/{name}.rs");
    checkout.write(&file, "fn work() {}\n").sh(&format!("git add {file} && git commit -qnm Work")).assert_success();
}

/// Each tool must refuse a failing branch before it is timed.
fn assert_refusal(worktree: &Checkout, command: &str) {
    worktree.write("bad", "").sh("git add bad && git commit -qnm Break").assert_success();
    worktree.sh(command).assert_exit_code(1);
    worktree.sh("git reset -q --keep HEAD~").assert_success();
}

/// Returns the time that `command` takes to land one branch from each of eight worktrees, and the number of check runs.
fn time_eight_landings(repo: &Checkout, tool: &str, command: &str, is_concurrent: bool) -> (f64, usize) {
    let worktrees: Vec<_> = (0..BRANCH_COUNT).map(|index| repo.add_worktree(&format!("{tool}-{index}"))).collect();
    assert_refusal(&worktrees[0], command);
    worktrees.iter().enumerate().for_each(|(index, worktree)| commit_new_file(worktree, &format!("landed{index}")));
    let runs_file = repo.environment.home().join("check-runs");
    repo.write(&runs_file, "").sh("sync").assert_success();
    let start_time = Instant::now();
    for group in worktrees.chunks(if is_concurrent { BRANCH_COUNT } else { 1 }) {
        std::thread::scope(|scope| {
            group.iter().for_each(|worktree| _ = scope.spawn(|| worktree.sh(command).assert_success()));
        });
    }
    let elapsed_ms = start_time.elapsed().as_secs_f64() * 1e3;
    assert!((0..BRANCH_COUNT).all(|index| repo.path(format!("package0/module0/landed{index}.rs")).exists()));
    (elapsed_ms, repo.read(runs_file).lines().count())
}

/// The check's sleep dominates both times, so each is measured once.
fn measure_slow_check(inputs: &Inputs) -> [Row; 2] {
    let create_clone = |tool| create_clone_with_check(inputs, Size::Mid, tool, SLOW_CHECK);
    let (gatepost_ms, run_count) =
        time_eight_landings(&create_clone("land").with_gatepost_installed(), "land", "gatepost land", true);
    let time_worktrunk =
        || time_eight_landings(&create_clone("wt"), "wt", "wt merge --no-squash --no-remove --yes", false).0;
    let competitor =
        Some(("`wt merge` on each in turn", if inputs.has_program("wt") { time_worktrunk() } else { f64::NAN }));
    let [baseline] = timing::measure_medians(21, [&inputs.baseline()]);
    let label = format!("{BRANCH_COUNT} concurrent `land` calls with a 2 s check, mid");
    let count_label = format!("The same, check runs: {run_count}");
    let count_target = Target::MaxCount { count: run_count, max_count: 2 };
    [
        Row { label, baseline, gatepost_ms, competitor, target: Target::MinSpeedup(3.0) },
        Row { label: count_label, baseline, gatepost_ms, competitor: None, target: count_target },
    ]
}

fn measure_overhead(inputs: &Inputs, size: Size) -> [Row; 2] {
    let repo = create_clone_with_check(inputs, size, "queue", "true").with_gatepost_installed();
    let (worktree, counter) = (repo.add_worktree(&format!("queued-{size}")), Cell::new(0));
    // This also creates the temporary checkout, which the timed landings reuse.
    assert_refusal(&worktree, "gatepost land");
    let generate_name = || format!("queued{}", counter.replace(counter.get() + 1));
    let single: Measurement = Box::new(|| {
        [&repo, &worktree].iter().for_each(|checkout| commit_new_file(checkout, &generate_name()));
        timing::time_command(worktree.sh("gatepost land"), "", &[0])
    });
    let batch: Measurement = Box::new(|| {
        let names: Vec<_> = (0..BRANCH_COUNT).map(|_| generate_name()).collect();
        let format_commit = |name| {
            let header =
                format!("commit refs/heads/{name}\ncommitter Test <test@example.invalid> 1 +0000\ndata 5\nWork\n");
            format!(
                "{header}from refs/heads/main^0\nM 644 inline package0/module0/{name}.rs\ndata 13\nfn work() {{}}\n\n"
            )
        };
        repo.sh("git fast-import --quiet").input(names.iter().map(format_commit).collect::<String>()).assert_success();
        timing::time_command(repo.sh(&format!("gatepost land {}", names.join(" "))), "", &[0]) / BRANCH_COUNT as f64
    });
    let [baseline, single_ms, batch_ms] = timing::measure_medians(3, [&inputs.baseline(), &single, &batch]);
    let build_row =
        |label: String, gatepost_ms| Row { label, baseline, gatepost_ms, competitor: None, target: Target::None };
    [
        build_row(format!("Queue overhead, one branch and its worktree, {size}"), single_ms),
        build_row(format!("Queue overhead per branch, a batch of {BRANCH_COUNT} without worktrees, {size}"), batch_ms),
    ]
}
