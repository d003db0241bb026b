//! Times gatepost against a baseline process and comparable tools, and prints the table. `bench/run` starts it.
//!
//! Before a gate is timed it must refuse something, because a gate that fails open is fast.

mod agent_hook;
mod checkpoints;
mod commits;
mod coordination;
mod evidence;
mod growth;
mod inputs;
mod landing;
mod matrix;
mod rules;
mod scans;
mod scenarios;
mod table;
mod timing;
mod worktrees;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::time::Instant;

use gatepost_fixtures::TestEnvironment;
use inputs::{Inputs, Size};
use table::{Row, Target};

type Benchmark = fn(&Inputs) -> Vec<Row>;

fn main() -> ExitCode {
    let environment = TestEnvironment::new(std::env::current_exe().expect("the benchmark has a path"));
    let benchmarks: &[(&str, Benchmark)] = &[
        ("shell", agent_hook::measure_commands),
        ("rules", rules::measure_read_only_command),
        ("edit", agent_hook::measure_edits),
        ("removal", agent_hook::measure_removal),
        ("checkpoint", checkpoints::measure_checkpoints),
        ("crowd", coordination::measure_many_peers),
        ("history", coordination::measure_ended_sessions),
        ("commit", commits::measure_commits),
        ("evidence", evidence::measure_evidence),
        ("scan", scans::measure_scans),
        ("prune", worktrees::measure_prune),
        ("land", landing::measure_landing),
        ("doctor", measure_doctor),
    ];
    let (requested, inputs): (Vec<_>, _) = (std::env::args().skip(1).collect(), Inputs::new(environment));
    table::print_header(&inputs.environment);
    let mut has_failed = false;
    // A part that fails has printed its panic, and does not cost the results of the others.
    let mut run_part = |name: &str, print_part: &dyn Fn()| {
        if requested.is_empty() || requested.iter().any(|requested| requested == name) {
            let started = Instant::now();
            has_failed |= panic::catch_unwind(AssertUnwindSafe(print_part)).is_err();
            eprintln!("bench: {name} took {} s", started.elapsed().as_secs());
        }
    };
    for (name, benchmark) in benchmarks {
        run_part(name, &|| benchmark(&inputs).iter().for_each(|row| println!("{row}")));
    }
    run_part("matrix", &|| matrix::print_matrix(&inputs, &requested));
    run_part("growth", &|| growth::print_scaling_table(&inputs));
    if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn measure_doctor(inputs: &Inputs) -> Vec<Row> {
    let repo = inputs.create_clone(Size::Mid, "doctor").with_gatepost_installed();
    let [baseline, gatepost_ms] =
        timing::measure_medians(15, [&inputs.baseline(), &timing::measure_command(|| repo.sh("gatepost doctor"))]);
    vec![Row {
        label: "Doctor, every rule test".to_owned(),
        baseline,
        gatepost_ms,
        competitor: None,
        target: Target::MaxBaselineRatio(700.0),
    }]
}
