//! A full-screen display with key input. Dropping it restores the terminal.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

pub use console::Key;
use console::Term;
use gatepost_core::{Context, Error, Result};

use crate::{ColorChoice, Line, Stream};

/// Switches to the alternate screen and hides the cursor.
const ENTER_SEQUENCE: &str = "\x1b[?1049h\x1b[?25l";
const LEAVE_SEQUENCE: &str = "\x1b[?25h\x1b[?1049l";
const ERASE_LINE_SEQUENCE: &str = "\x1b[2K";

pub struct Screen {
    /// Reading a key changes the terminal's mode, so the reader thread reads one only on request.
    key_requests: Sender<()>,
    keys: Receiver<std::io::Result<Key>>,
    is_key_requested: bool,
    /// What is displayed, and the terminal's size at that time.
    frame: Vec<Line>,
    size: (usize, usize),
    #[cfg(unix)]
    original_mode: rustix::termios::Termios,
}

impl Screen {
    /// Whether standard input and output are a terminal that can position the cursor.
    pub fn is_available() -> bool {
        std::io::stdin().is_terminal() && Stream::Stdout.get_size().is_some() && !console::is_dumb()
    }

    pub fn open() -> Result<Self> {
        let ((key_requests, requests), (key_sender, keys)) = (mpsc::channel(), mpsc::channel());
        let read_keys = move || requests.iter().try_for_each(|()| key_sender.send(Term::stdout().read_key_raw()));
        std::thread::Builder::new().spawn(read_keys).context(|| "cannot start the thread that reads keys")?;
        let screen = Self {
            key_requests,
            keys,
            is_key_requested: false,
            frame: Vec::new(),
            size: (0, 0),
            #[cfg(unix)]
            original_mode: disable_line_editing().context(|| "cannot set the terminal's mode")?,
        };
        write_sequence(ENTER_SEQUENCE)?;
        Ok(screen)
    }

    /// Calls `render` with the number of columns and rows, and redraws the rows that changed.
    pub fn draw_frame(&mut self, render: impl FnOnce(usize, usize) -> Vec<Line>) -> Result<()> {
        let size @ (columns, rows) = Stream::Stdout.get_size().unwrap_or(self.size);
        let mut frame: Vec<_> = render(columns, rows).into_iter().map(|line| line.truncate(columns)).collect();
        frame.resize(rows, Line::default());
        let has_color = Stream::Stdout.get_color_choice() != ColorChoice::Never;
        let mut output = String::new();
        for (index, line) in frame.iter().enumerate() {
            if size != self.size || self.frame.get(index) != Some(line) {
                let text = if has_color { line.to_ansi() } else { line.to_string() };
                output += &format!("\x1b[{};1H{ERASE_LINE_SEQUENCE}{text}", index + 1);
            }
        }
        (self.frame, self.size) = (frame, size);
        write_sequence(&output)
    }

    /// Returns `None` if no key is pressed within `timeout`.
    pub fn read_key(&mut self, timeout: Duration) -> Result<Option<Key>> {
        if !std::mem::replace(&mut self.is_key_requested, true) {
            // If the thread has ended, `recv_timeout` reports it.
            let _ = self.key_requests.send(());
        }
        match self.keys.recv_timeout(timeout) {
            Ok(key) => {
                self.is_key_requested = false;
                key.map(Some).context(|| "cannot read from the terminal")
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(Error::internal("the thread that reads keys has ended")),
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // These fail only if the terminal has been closed.
        let _ = write_sequence(LEAVE_SEQUENCE);
        #[cfg(unix)]
        let _ = set_mode(&self.original_mode);
    }
}

fn write_sequence(sequence: &str) -> Result<()> {
    let mut stream = anstream::AutoStream::always_ansi(std::io::stdout().lock());
    stream.write_all(sequence.as_bytes()).and_then(|()| stream.flush()).context(|| "cannot write to the terminal")
}

/// Keeps keys that are typed between two reads from being echoed or sending a signal. Returns the previous mode.
#[cfg(unix)]
fn disable_line_editing() -> std::io::Result<rustix::termios::Termios> {
    use rustix::termios::LocalModes;
    let original_mode = rustix::termios::tcgetattr(std::io::stdin())?;
    let mut mode = original_mode.clone();
    mode.local_modes -= LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG;
    set_mode(&mode).map(|()| original_mode)
}

#[cfg(unix)]
fn set_mode(mode: &rustix::termios::Termios) -> std::io::Result<()> {
    Ok(rustix::termios::tcsetattr(std::io::stdin(), rustix::termios::OptionalActions::Now, mode)?)
}
