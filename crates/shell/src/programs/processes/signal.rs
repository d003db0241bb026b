//! Signals: how arguments name them, and the effect of sending one.

use bstr::ByteSlice;
use gatepost_core::collections::sort_unique;
use gatepost_core::process_table::ProcessDetails;

use crate::Effect;
use crate::run::{Interpreter, ShellState};
use crate::text::{self, Text};

const SIGNAL_NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT \
                            STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO POLL PWR SYS INFO";

/// A program signals the running processes `pids`. All its calls in a command line make one effect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SignalCall {
    pub program: &'static str,
    pub command: SignalCommand,
    /// In an effect, they are sorted and unique.
    pub pids: Vec<u32>,
}

/// The command that does the same to processes that are given by pid.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SignalCommand {
    /// `signal` is a number or one of `SIGNAL_NAMES`.
    Kill {
        signal: String,
    },
    Taskkill {
        is_forced: bool,
    },
    StopProcess,
}

impl SignalCommand {
    /// Returns `None` for signal 0, which only tests whether a process exists. An unknown `signal` counts as `TERM`.
    pub(super) fn from_signal(signal: Option<&[u8]>) -> Option<Self> {
        let signal = signal.and_then(parse_signal).unwrap_or_else(|| "TERM".to_owned());
        (signal != "0").then_some(Self::Kill { signal })
    }

    pub fn format_for_pids(&self, pids: &[u32]) -> String {
        let pids: Vec<_> = pids.iter().map(u32::to_string).collect();
        match self {
            Self::Kill { signal } => format!("kill -{signal} {}", pids.join(" ")),
            // Git Bash would convert `/PID` to a path.
            Self::Taskkill { is_forced } => {
                format!("taskkill{} -PID {}", if *is_forced { " -F" } else { "" }, pids.join(" -PID "))
            }
            Self::StopProcess => format!("Stop-Process -Id {}", pids.join(",")),
        }
    }
}

impl SignalCall {
    pub(crate) fn new(program: &'static str, command: SignalCommand, processes: Vec<&ProcessDetails>) -> Self {
        Self { program, command, pids: processes.iter().map(|process| process.pid).collect() }
    }
}

fn parse_signal(word: &[u8]) -> Option<String> {
    if let Some(number) = text::parse_number::<u8>(word) {
        return Some(number.to_string());
    }
    let word = word.to_str().ok()?.to_ascii_uppercase();
    let name = word.strip_prefix("SIG").unwrap_or(&word);
    text::is_listed(name.as_bytes(), SIGNAL_NAMES).then(|| name.to_owned())
}

/// Separates the first argument like `-9` or `-KILL` from the others, and returns it without its dash.
pub(super) fn extract_signal_option(args: &[Text]) -> (Option<&[u8]>, Vec<Text>) {
    let mut options = args.iter().take_while(|arg| *arg != b"--").enumerate();
    let found =
        options.find_map(|(index, arg)| Some((index, arg.strip_prefix(b"-").filter(|it| parse_signal(it).is_some())?)));
    match found {
        Some((index, signal)) => (Some(signal), [&args[..index], &args[index + 1..]].concat()),
        None => (None, args.to_vec()),
    }
}

impl Interpreter<'_> {
    /// Reports `call` for those of its processes that the user is permitted to signal.
    pub fn report_signal(&mut self, state: &ShellState, call: Option<SignalCall>) {
        let table = &self.process_table;
        if let Some(error) = table.find_error() {
            self.budget.record_unchecked(format!("which processes the command signals: {error}"));
        }
        let Some(mut call) = call else { return };
        let is_elevated = state.get_exported("SUDO_USER").is_some();
        if let Some(user_id) = table.get_current_user_id().filter(|&user_id| user_id != 0 && !is_elevated) {
            call.pids.retain(|&pid| table.find_process(pid).is_some_and(|process| process.user_id == Some(user_id)));
        }
        call.pids = sort_unique(call.pids);
        let earlier_call = self.effects.iter_mut().find_map(|effect| match effect {
            Effect::Signal(earlier) if (earlier.program, &earlier.command) == (call.program, &call.command) => {
                Some(earlier)
            }
            _ => None,
        });
        match earlier_call {
            Some(earlier) => earlier.pids = sort_unique([earlier.pids.as_slice(), &call.pids].concat()),
            None if call.pids.is_empty() => {}
            None => self.report_effect(Effect::Signal(call)),
        }
    }
}
