//! Tells the caller of `gatepost land` what it is waiting for.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use gatepost_console as console;
use gatepost_core::text;
use gatepost_landing::queue::{Queue, QueueEntry};
use gatepost_repo::state::StateDirectory;

const POLL_INTERVAL: Duration = Duration::from_millis(400);
/// An unchanged line is printed again after this time.
const REPEAT_INTERVAL: Duration = Duration::from_secs(30);
const MAX_LISTED_BRANCHES: usize = 8;

/// Runs `operation`, and meanwhile prints a line whenever this process's position in the queue changes.
pub(super) fn show_progress_during<T>(state: &StateDirectory, operation: impl FnOnce() -> T) -> T {
    let (queue, (sender, receiver)) = (Queue::new(state), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (start_time, mut last_line, mut last_time) = (Instant::now(), None, Instant::now());
            while receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // `operation` reports an unreadable queue.
                let line = queue.list_entries().ok().and_then(|entries| describe_position(&entries));
                if let Some(text) = line.as_ref().filter(|_| line != last_line || last_time.elapsed() > REPEAT_INTERVAL)
                {
                    console::print_stderr(format_args!("gatepost: {text} ({} s)", start_time.elapsed().as_secs()));
                    (last_line, last_time) = (line, Instant::now());
                }
            }
        });
        let _sender = sender;
        operation()
    })
}

fn describe_position(entries: &[QueueEntry]) -> Option<String> {
    let index = entries.iter().position(|entry| entry.pid == std::process::id())?;
    let checked: Vec<_> = entries.iter().filter(|entry| entry.is_being_checked).map(|entry| &entry.request).collect();
    let checked = (!checked.is_empty()).then(|| text::format_truncated_list(&checked, MAX_LISTED_BRANCHES));
    Some(match checked {
        Some(checked) if entries[index].is_being_checked => format!("checking {checked}"),
        Some(checked) => {
            format!("waiting at position {} of the landing queue, while checks run on {checked}", index + 1)
        }
        None if index == 0 => "first in the landing queue".to_owned(),
        None => format!("waiting at position {} of the landing queue", index + 1),
    })
}
