//! The only module that prints. All of gatepost's own output is ASCII, and a closed pipe is no error.

mod line;
mod panics;
pub mod progress;
pub mod screen;
mod stream;
pub mod table;

use std::fmt::{Display, Write as _};
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use gatepost_core::{Context, Result, text};
use gatepost_verdict::Exit;
pub use line::{Line, Style};
pub use panics::set_panic_handler;
pub use stream::{ColorChoice, Stream};

/// Prints lines to standard output.
pub fn print_stdout(message: impl Display) {
    print_unescaped(&message.to_string().lines().map(|line| text::escape_to_ascii(line) + "\n").collect::<String>());
}

/// Prints to standard output in a format that needs UTF-8. The caller escapes control characters.
pub fn print_unescaped(message: &str) {
    IS_STDOUT_OPEN.fetch_and(std::io::stdout().lock().write_all(message.as_bytes()).is_ok(), Ordering::Relaxed);
}

static IS_STDOUT_OPEN: AtomicBool = AtomicBool::new(true);

/// Returns `false` once a write to standard output has failed.
pub fn is_stdout_open() -> bool {
    IS_STDOUT_OPEN.load(Ordering::Relaxed)
}

/// Prints `path` for use by a script: raw bytes, or escaped if standard output is a terminal.
pub fn print_path(path: &std::path::Path) {
    let (mut stream, bytes) = (std::io::stdout().lock(), text::to_forward_slashes(path.as_os_str().as_encoded_bytes()));
    let output = if stream.is_terminal() { text::escape_to_ascii(bytes).into() } else { bytes.to_vec() };
    let _ = stream.write_all(&[&output[..], b"\n"].concat());
}

/// Prints lines to standard error, with the program's name and the commands in backticks styled.
pub fn print_stderr(message: impl Display) {
    let message = message.to_string();
    Stream::Stderr
        .print_lines(message.lines().map(|line| Line::from_message(line).highlight(Style::Bold, "gatepost:")));
}

/// Writes a user program's output to standard error without escaping it.
pub fn forward_to_stderr(bytes: &[u8]) {
    let _ = std::io::stderr().write_all(bytes);
}

/// Prints a value as JSON.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    serde_json::to_string_pretty(value).context(|| "cannot write JSON").map(|json| print_ascii_json(&json))
}

/// Prints a value as one line of JSON.
pub fn print_json_line(value: &serde_json::Value) {
    print_ascii_json(&value.to_string());
}

fn print_ascii_json(json: &str) {
    let mut ascii = String::with_capacity(json.len());
    for character in json.chars() {
        if character < '\x7f' {
            ascii.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(ascii, "\\u{unit:04x}");
            }
        }
    }
    print_stdout(ascii);
}

/// Runs `operation` as the body of `main`. An error or a panic is printed and gives exit code 2.
pub fn run_main(operation: impl FnOnce() -> Result<Exit>) -> ExitCode {
    let report_error = |error| {
        print_stderr(format_args!("gatepost: {error}"));
        Exit::Unknown
    };
    set_panic_handler(move |error| std::process::exit(report_error(error).code()));
    operation().unwrap_or_else(report_error).into()
}
