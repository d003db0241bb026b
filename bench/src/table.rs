//! The speed table, as Markdown.

use std::fmt;

use gatepost_fixtures::TestEnvironment;

pub enum Target {
    /// At most this multiple of the baseline.
    MaxBaselineRatio(f64),
    /// At least this many times faster than the competitor.
    MinSpeedup(f64),
    /// At most `fraction` slower than `reference_ms`, the time without the feature.
    MaxOverhead {
        fraction: f64,
        reference_ms: f64,
    },
    MaxMilliseconds(f64),
    /// Something other than time is counted.
    MaxCount {
        count: usize,
        max_count: usize,
    },
    None,
}

pub struct Row {
    pub label: String,
    pub baseline: f64,
    pub gatepost_ms: f64,
    pub competitor: Option<(&'static str, f64)>,
    pub target: Target,
}

pub fn print_header(environment: &TestEnvironment) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (major, minor) = environment.get_git_version();
    println!(
        "{} {}, {cores} cores, git {major}.{minor}. Medians of whole processes.\n",
        std::env::consts::OS,
        std::env::consts::ARCH
    );
    println!(
        "| Work | gatepost | Times the floor | Peer | Times faster | Target | Met |\n|---|---|---|---|---|---|---|"
    );
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { label, baseline, gatepost_ms, .. } = self;
        let speedup =
            self.competitor.map(|(_, competitor_ms)| competitor_ms / gatepost_ms).filter(|speedup| !speedup.is_nan());
        let competitor = match (self.competitor, speedup) {
            (Some((name, competitor_ms)), Some(speedup)) => format!("{name}: {competitor_ms:.1} ms | {speedup:.1}"),
            (Some((name, _)), None) => format!("{name}: not installed |"),
            (None, _) => "|".to_owned(),
        };
        let (target, shortfall) = match self.target {
            Target::MaxBaselineRatio(max_ratio) => {
                (format!("at most {max_ratio}x the floor"), Some(gatepost_ms / baseline / max_ratio))
            }
            Target::MinSpeedup(min_speedup) => {
                (format!("{min_speedup}x faster"), speedup.map(|speedup| min_speedup / speedup))
            }
            Target::MaxOverhead { fraction, reference_ms } => {
                (format!("adds at most {:.0}%", fraction * 100.0), Some((gatepost_ms / reference_ms - 1.0) / fraction))
            }
            Target::MaxMilliseconds(max_ms) => (format!("under {max_ms} ms"), Some(gatepost_ms / max_ms)),
            Target::MaxCount { count, max_count } => {
                (format!("at most {max_count}"), Some(count as f64 / max_count as f64))
            }
            Target::None => (String::new(), None),
        };
        let met = match shortfall {
            Some(shortfall) if shortfall <= 1.0 => "yes".to_owned(),
            Some(shortfall) => format!("no, by {shortfall:.2}x"),
            None => String::new(),
        };
        write!(
            f,
            "| {label} | {gatepost_ms:.2} ms | {:.1} (floor {baseline:.2} ms) | {competitor} | {target} | {met} |",
            gatepost_ms / baseline
        )
    }
}
