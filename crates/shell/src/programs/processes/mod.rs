//! The programs that list processes or signal them, evaluated against the processes that are running.

mod filters;
mod kill;
mod open_files;
mod pgrep;
mod ps;
mod signal;
mod table;

use std::mem;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
use gatepost_core::process_table::ProcessDetails;
use regex_lite::Regex;
pub use signal::{SignalCall, SignalCommand};
pub use table::{ProcessSource, ProcessTable};

use super::runners;
use crate::Effect;
use crate::file_system::{FileSystemOverlay, SymlinkMode};
use crate::limits::MAX_REGEX_BYTES;
use crate::read::{self, RegexSyntax};
use crate::run::{Interpreter, ShellState};
use crate::stream::Stream;
use crate::text::{self, Text};

/// Returns the lines that a program prints, or `None` if they are unknown.
type Lister = fn(&Invocation) -> Option<Vec<String>>;
/// Returns `None` if the program signals nothing, or its targets are unknown.
type Sender = fn(&Invocation) -> Option<SignalCall>;

/// One run of a program.
struct Invocation<'a> {
    table: &'a ProcessTable,
    file_system: &'a FileSystemOverlay<'a>,
    cwd: Option<&'a Path>,
    /// The value of `USER`.
    user_name: Option<&'a [u8]>,
    args: &'a [Text],
}

impl Invocation<'_> {
    fn resolve_path(&self, name: &[u8]) -> Option<PathBuf> {
        self.file_system.resolve_name(self.cwd, name, SymlinkMode::Follow)
    }

    /// Whether `process` runs as `user`, a name or an id. An unknown name, as from `$(whoami)`, is the current user's.
    fn is_run_by(&self, process: &ProcessDetails, user: &[u8]) -> bool {
        match text::parse_number(user).or((user == b"root").then_some(0)) {
            Some(user_id) => process.user_id == Some(user_id),
            None => {
                let is_current_user = !text::is_known(user) || self.user_name.is_none_or(|name| name == user);
                is_current_user == (process.user_id == self.table.get_current_user_id())
            }
        }
    }
}

fn find_lister(name: &[u8]) -> Option<Lister> {
    Some(match name {
        b"pgrep" => pgrep::list_pgrep_output,
        b"pidof" => pgrep::list_pidof_output,
        b"ps" => ps::list_ps_output,
        b"lsof" => open_files::list_lsof_output,
        b"fuser" => open_files::list_fuser_output,
        _ => return None,
    })
}

fn find_sender(name: &[u8]) -> Option<Sender> {
    Some(match name {
        b"kill" => kill::evaluate_kill,
        b"pkill" => pgrep::evaluate_pkill,
        b"killall" => kill::evaluate_killall,
        b"fuser" => open_files::evaluate_fuser,
        b"kill-port" => open_files::evaluate_kill_port,
        _ if name.eq_ignore_ascii_case(b"taskkill") => kill::evaluate_taskkill,
        _ => return None,
    })
}

pub fn sends_signals(name: &[u8]) -> bool {
    find_sender(name).is_some()
}

impl Interpreter<'_> {
    /// Runs `name` if it lists or signals processes, or filters a listing. Returns whether it is such a program.
    pub fn try_run_process_program(&mut self, state: &ShellState, name: &[u8], args: &[Text]) -> bool {
        // `npx kill-port 3000`, `cmd /c taskkill ...`.
        let inner_command = runners::find_inner_command(&name.to_str_lossy(), args).unwrap_or_default();
        let (name, args) = match inner_command.split_first() {
            Some((inner_name, inner_args)) if sends_signals(inner_name) => (inner_name.as_slice(), inner_args),
            _ => (name, args),
        };
        if mem::take(&mut self.has_printed_process_listing)
            && let Some(filter) = filters::ListingFilter::parse(name, args)
        {
            let input = mem::take(&mut self.input);
            self.print_process_listing(move |file_system| filter.apply(&input.read_text(file_system)));
            return true;
        }
        let (lister, sender) = (find_lister(name), find_sender(name));
        if lister.is_none() && sender.is_none() {
            return false;
        }
        let user_name = self.get_variable(state, "USER");
        if let Some(evaluate) = sender {
            let (table, file_system) = (&*self.process_table, &self.file_system);
            let call =
                evaluate(&Invocation { table, file_system, cwd: state.cwd(), user_name: user_name.as_deref(), args });
            self.report_signal(state, call);
        }
        let Some(list) = lister else {
            self.print_unknown();
            return true;
        };
        let (table, cwd, args) = (Rc::clone(&self.process_table), state.cwd.clone(), args.to_vec());
        let is_outdated = self.may_have_changed_processes();
        self.print_process_listing(move |file_system| {
            let (cwd, user_name) = (cwd.as_deref(), user_name.as_deref());
            let lines = list(&Invocation { table: &table, file_system, cwd, user_name, args: &args });
            let is_incomplete = is_outdated || lines.is_none();
            join_lines(lines.unwrap_or_default(), is_incomplete)
        });
        true
    }

    /// Whether an earlier command of the line may have started or ended a process.
    pub fn may_have_changed_processes(&self) -> bool {
        self.has_background_job
            || self.ran_unknown_program()
            || self.effects.iter().any(|effect| matches!(effect, Effect::Signal(_)))
    }

    /// The process table is read only if a later command needs the text, so `ps aux | grep node` costs nothing.
    fn print_process_listing(&mut self, produce: impl Fn(&FileSystemOverlay) -> Text + 'static) {
        self.output.append(Stream::deferred(produce));
        self.has_printed_process_listing = true;
    }
}

/// With `is_incomplete`, the text ends with an unknown line, so that no condition on it is decided.
fn join_lines(lines: Vec<String>, is_incomplete: bool) -> Text {
    let lines = lines.into_iter().map(|line| line.replace(char::is_control, " ").into_bytes());
    lines.chain(is_incomplete.then(text::unknown)).flat_map(|line| [line, b"\n".to_vec()]).flatten().collect()
}

/// Returns `None` if `pattern` is not a valid POSIX extended regular expression, or is known only at run time.
fn compile_pattern(pattern: &[u8], ignores_case: bool) -> Option<Regex> {
    let pattern = text::to_known_string(pattern).filter(|pattern| pattern.len() <= MAX_REGEX_BYTES)?;
    read::compile_regex(&read::translate_pattern(&pattern, RegexSyntax::Extended), ignores_case)
}

/// The numbers in a comma-separated `list`, or `None` if it has anything else.
fn parse_number_list<T: std::str::FromStr>(list: &[u8]) -> Option<Vec<T>> {
    list.split_str(",").map(text::parse_number).collect()
}
