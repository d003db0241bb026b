//! Measures both hooks around a command that the analysis cannot predict, beside two snapshots by other tools.

use std::cell::Cell;

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::agent_hook::time_shell_call;
use crate::inputs::{Inputs, Size};
use crate::table::{Row, Target};
use crate::timing::{self, Measurement};

/// The first git whose fsmonitor daemon runs on Linux.
const FSMONITOR_GIT: &str = "git-fsmonitor";

pub fn measure_checkpoints(inputs: &Inputs) -> Vec<Row> {
    [Size::Mid, Size::Big].into_iter().flat_map(|size| measure_size(inputs, size)).collect()
}

fn measure_size(inputs: &Inputs, size: Size) -> Vec<Row> {
    let repo = inputs.create_clone(size, "checkpoints").with_gatepost_installed();
    let files: Vec<_> = size.edited_files().collect();
    repo.write(".git/info/exclude", repo.read(".git/info/exclude") + ".env\n.jj\n");
    repo.write(".env", "PORT=1\n").write("notes.txt", "notes\n").write(&files[1], "edited\n");
    let agent = Agent::start(&repo, "caller");
    prove_restore(&repo, &agent, &files[1]);

    // Each round, the command changes one file between the two snapshots.
    let round = Cell::new(0);
    let change_file = || _ = repo.write(&files[0], format!("round {}\n", round.replace(round.get() + 1)));
    let hooks: Measurement = Box::new(|| time_shell_call(&agent, "python3 tool.py", change_file).iter().sum());
    let measure_snapshots = |script: &'static str| -> Measurement {
        let (repo, change_file) = (&repo, &change_file);
        Box::new(move || {
            let before = timing::time_command(repo.sh(script), "", &[0]);
            change_file();
            before + timing::time_command(repo.sh(script), "", &[0])
        })
    };
    repo.sh("rm -rf ../shadow.git && git init -q --bare ../shadow.git && cp .git/index ../shadow.git/")
        .assert_success();
    repo.sh(
        "echo \"$PWD/.git/objects\" > ../shadow.git/objects/info/alternates && echo .jj > ../shadow.git/info/exclude",
    )
    .assert_success();
    let shadow = measure_snapshots("export GIT_DIR=../shadow.git GIT_WORK_TREE=.; git add -A && git write-tree");
    let jj = if inputs.has_program("jj") {
        repo.sh("jj git init --quiet --git-repo ../shadow.git").assert_success();
        measure_snapshots("jj --quiet util snapshot")
    } else {
        timing::skip_measurement()
    };
    repo.sh("sleep 1 && sync").assert_success();
    let [shadow_ms, jj_ms] = timing::measure_medians(7, [&shadow, &jj]);
    repo.sh("rm -rf .jj ../shadow.git && sync").assert_success();
    let competitor = Some(if jj_ms < shadow_ms { ("jj", jj_ms) } else { ("shadow git", shadow_ms) });
    let build_row = |condition: &str, min_speedup| {
        let [baseline, gatepost_ms] = timing::measure_medians(21, [&inputs.baseline(), &hooks]);
        let peak_megabytes = measure_peak_megabytes(&agent);
        let label = format!(
            "Both hooks around an opaque command, {size}{condition} ({peak_megabytes:.0} MB; jj {jj_ms:.0} ms, shadow git {shadow_ms:.0} ms)"
        );
        Row { label, baseline, gatepost_ms, competitor, target: Target::MinSpeedup(min_speedup) }
    };
    let mut rows = vec![build_row("", 3.0)];
    if matches!(size, Size::Big) && inputs.has_program(FSMONITOR_GIT) {
        repo.sh(&format!("{FSMONITOR_GIT} fsmonitor--daemon start >/dev/null 2>&1")).assert_success();
        rows.push(build_row(", fsmonitor", 15.0));
        prove_restore(&repo, &agent, &files[1]);
        repo.sh(&format!("{FSMONITOR_GIT} fsmonitor--daemon stop")).assert_success();
    }
    rows
}

/// Hooks that save nothing would be fast.
fn prove_restore(repo: &Checkout, agent: &Agent, edited_file: &str) {
    agent.run_command(&format!("python3 -c 'import os; os.remove(\".env\"); os.remove(\"{edited_file}\")'"));
    assert!(!repo.path(".env").exists());
    repo.sh("gatepost undo").assert_success();
    assert_eq!([repo.read(".env"), repo.read(edited_file)], ["PORT=1\n", "edited\n"]);
}

/// The peak resident memory of one hook that finds a change, by GNU time.
fn measure_peak_megabytes(agent: &Agent) -> f64 {
    let call = agent.build_call("Bash", json!({ "command": "python3 tool.py" }));
    agent.checkout.write("notes.txt", fastrand::u64(..).to_string());
    let command = agent.sh("command time -f %M .git/hooks/gatepost/bin/gatepost-collision-gate claude-code");
    let output = command.input(agent.build_payload("PreToolUse", call.clone()).to_string()).run();
    agent.send_event("PostToolUse", call);
    output.stderr.trim().parse::<f64>().map_or(f64::NAN, |kilobytes| kilobytes / 1000.0)
}
