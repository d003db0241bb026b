//! The command lines of `pwsh` and `powershell`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::binding::EvaluatedArgument;
use super::value::fold_case;
use super::{PowerShellInterpreter, Process, paths};
use crate::run::{self, Interpreter, ShellState};
use crate::text::{self, Text};

/// The options that take a value, with their abbreviations. A prefix selects the first match.
const OPTIONS: [(&str, &str); 12] = [
    ("command", "c"),
    ("commandwithargs", "cwa"),
    ("file", "f"),
    ("encodedcommand", "ec"),
    ("executionpolicy", "ep"),
    ("windowstyle", "w"),
    ("workingdirectory", "wd"),
    ("outputformat", "of"),
    ("inputformat", "if"),
    ("configurationname", "config"),
    ("custompipename", "cu"),
    ("settingsfile", "settings"),
];

pub fn run_pwsh(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    start_process(interpreter, state, cfg!(windows), |shell, state| shell.run_command_line(state, args, "file"));
}

pub fn run_windows_powershell(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    start_process(interpreter, state, true, |shell, state| shell.run_command_line(state, args, "command"));
}

pub(super) fn start_process(
    interpreter: &mut Interpreter,
    state: &ShellState,
    on_windows: bool,
    callback: impl FnOnce(&mut PowerShellInterpreter, &mut ShellState),
) {
    let mut state = state.build_child();
    state.scopes.enter();
    let mut process = Process { on_windows, initial_directory: state.cwd.clone(), ..Process::default() };
    let mut shell = PowerShellInterpreter { interpreter, process: &mut process };
    callback(&mut shell, &mut state);
    let printed = shell.format_output(&shell.process.output);
    interpreter.print(printed);
}

impl PowerShellInterpreter<'_, '_> {
    /// `default_option` is the option that a leading operand implies.
    fn run_command_line(&mut self, state: &mut ShellState, mut args: &[Text], default_option: &str) {
        let (option, operands) = loop {
            let Some((first, rest)) = args.split_first() else { break ("command", args) };
            let Some(flag) = first.strip_prefix(b"-").filter(|flag| !flag.is_empty()) else {
                break (default_option, args);
            };
            let flag = fold_case(flag.strip_prefix(b"-").unwrap_or(flag));
            args = rest;
            match OPTIONS.iter().find(|(name, short)| flag == *short || name.starts_with(&flag)) {
                _ if matches!(flag.as_str(), "v" | "version" | "h" | "help" | "?") && rest.is_empty() => return,
                // `-Interactive` and `-Sta`.
                _ if matches!(flag.as_str(), "i" | "s") => {}
                Some((name @ ("command" | "commandwithargs" | "file" | "encodedcommand"), _)) => break (*name, rest),
                Some((name, _)) => {
                    if let Some(directory) = args.split_off_first().filter(|_| *name == "workingdirectory") {
                        state.cwd = self
                            .to_absolute_path(state, directory)
                            .and_then(|directory| run::resolve_logical_path(None, &directory));
                    }
                }
                None => {}
            }
        };
        let words = |words: &[Text]| words.iter().map(|word| EvaluatedArgument::from_word(word)).collect();
        match (option, operands) {
            (_, []) => self.run_stdin(state),
            (_, [dash]) if dash == b"-" => self.run_stdin(state),
            ("file", [name, rest @ ..]) => self.run_script_file(state, name, words(rest), true),
            ("commandwithargs", [code, rest @ ..]) => self.run_code(state, code, words(rest)),
            ("encodedcommand", [encoded, ..]) => {
                let code = STANDARD.decode(encoded).map_or_else(|_| text::unknown(), |utf16| paths::from_utf16(&utf16));
                self.run_code(state, &code, Vec::new());
            }
            _ => self.run_code(state, &operands.join(&b' '), Vec::new()),
        }
    }

    fn run_stdin(&mut self, state: &mut ShellState) {
        let code = self.interpreter.read_file(state, b"-");
        self.run_code(state, &code, Vec::new());
    }
}
