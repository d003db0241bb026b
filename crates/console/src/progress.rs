//! A progress line on standard error. `indicatif` draws it only on a terminal, and clears it on drop.

use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A counter stays hidden this long, so that a fast hook writes nothing to the terminal.
const INITIAL_DELAY: Duration = Duration::from_millis(400);

pub struct Progress {
    bar: ProgressBar,
    show_once: Once,
}

impl Progress {
    /// Creates a counter that reads "gatepost: 3 of `total` `noun`".
    pub fn new(total: usize, noun: &'static str) -> Self {
        let progress = Self::from_template("gatepost: {pos} of {len} {msg}", noun);
        progress.bar.set_length(total as u64);
        progress
    }

    /// Shows `line` immediately, for a step that has no item count.
    pub fn with_message(line: &'static str) -> Self {
        let progress = Self::from_template("{msg}", line);
        progress.show_bar();
        progress
    }

    fn from_template(template: &str, message: &'static str) -> Self {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        Self { bar: ProgressBar::hidden().with_style(style).with_message(message), show_once: Once::new() }
    }

    fn show_bar(&self) {
        self.show_once.call_once(|| {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.tick();
        });
    }

    /// Counts one completed item.
    pub fn tick(&self) {
        self.bar.inc(1);
        if self.bar.elapsed() >= INITIAL_DELAY {
            self.show_bar();
        }
    }
}
