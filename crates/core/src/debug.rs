//! The debug log: with `GATEPOST_LOG=debug`, [`debug!`](crate::debug!) writes lines to standard error.

use std::fmt;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Instant;

use crate::escape::escape_and_truncate;

/// The environment variable that enables the log when its value is `debug`.
pub const LOG_VARIABLE: &str = "GATEPOST_LOG";
const MAX_MESSAGE_CHARS: usize = 1000;

/// The time of the first `debug!` call, or `None` if the log is disabled.
static START_TIME: LazyLock<Option<Instant>> =
    LazyLock::new(|| std::env::var_os(LOG_VARIABLE).is_some_and(|level| level == "debug").then(Instant::now));

/// Writes a line to standard error if `GATEPOST_LOG=debug`. Takes the arguments of `format!`, and evaluates them only
/// if the log is enabled.
///
/// Users paste the log into bug reports. Never pass file content, the text or arguments of a command, a URL, or the
/// value of an environment variable: each can contain a credential.
#[macro_export]
macro_rules! debug {
    ($($argument:tt)+) => {
        if $crate::debug::is_enabled() {
            $crate::debug::write_line(module_path!(), format_args!($($argument)+));
        }
    };
}

/// Whether the log is enabled. After the first call this costs one atomic load.
#[inline]
pub fn is_enabled() -> bool {
    START_TIME.is_some()
}

/// Escapes `message` to one ASCII line and writes it with one call, so that concurrent processes do not interleave.
#[doc(hidden)]
#[cold]
pub fn write_line(module_path: &str, message: fmt::Arguments<'_>) {
    let elapsed_ms = START_TIME.map_or(0.0, |start_time| start_time.elapsed().as_secs_f64() * 1000.0);
    let module = module_path.strip_prefix("gatepost_").unwrap_or(module_path);
    let message = escape_and_truncate(message.to_string(), MAX_MESSAGE_CHARS);
    let _ = std::io::stderr().write_all(format!("gatepost debug {elapsed_ms:.1}ms {module}: {message}\n").as_bytes());
}
