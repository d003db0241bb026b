//! Whole-process medians. A row's measurements are interleaved, so that machine drift affects them equally.

use std::io::Write;
use std::time::{Duration, Instant};

use gatepost_fixtures::Cmd;

const ROW_BUDGET: Duration = Duration::from_secs(4);
const CELL_BUDGET: Duration = Duration::from_millis(100);
const MIN_ROUNDS: usize = 3;

/// Performs one run and returns its time in milliseconds. NaN means that the tool is not installed.
pub type Measurement<'a> = Box<dyn Fn() -> f64 + 'a>;

pub fn time_command(command: Cmd, input: &str, accepted_exit_codes: &[i32]) -> f64 {
    let started = Instant::now();
    let mut child = command.spawn();
    let _ = child.stdin.take().expect("stdin is piped").write_all(input.as_bytes());
    let output = child.wait_with_output().expect("the child can be waited for");
    let elapsed = started.elapsed().as_secs_f64() * 1e3;
    assert!(output.status.code().is_some_and(|code| accepted_exit_codes.contains(&code)), "{output:?}");
    elapsed
}

/// A command that must succeed.
pub fn measure_command<'a>(command: impl Fn() -> Cmd + 'a) -> Measurement<'a> {
    Box::new(move || time_command(command(), "", &[0]))
}

pub fn skip_measurement() -> Measurement<'static> {
    Box::new(|| f64::NAN)
}

/// Returns the median of each measurement over at most `max_rounds`.
pub fn measure_medians<const N: usize>(max_rounds: usize, measurements: [&Measurement; N]) -> [f64; N] {
    compute_medians(max_rounds, ROW_BUDGET, || measurements.map(|run| run()))
}

/// The median for one cell of a large table.
pub fn measure_median(run: impl Fn() -> f64) -> f64 {
    measure_steps(|| [run()])[0]
}

/// Like [`measure_median`], for each of the steps that one `run` times.
pub fn measure_steps<const N: usize>(run: impl Fn() -> [f64; N]) -> [f64; N] {
    compute_medians(11, CELL_BUDGET, run)
}

/// One round warms the caches. The others end after `budget`, or, below [`MIN_ROUNDS`], after three times that.
fn compute_medians<const N: usize>(max_rounds: usize, budget: Duration, run: impl Fn() -> [f64; N]) -> [f64; N] {
    let (_, started, mut rounds) = (run(), Instant::now(), vec![run()]);
    while rounds.len() < max_rounds && started.elapsed() < budget * if rounds.len() < MIN_ROUNDS { 3 } else { 1 } {
        rounds.push(run());
    }
    std::array::from_fn(|index| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[index]).collect();
        times.sort_by(f64::total_cmp);
        times[(times.len() - 1) / 2]
    })
}
