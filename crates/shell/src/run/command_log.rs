//! Records each call as a [`Command`], and follows a download to where it is run as code.

use std::collections::BTreeSet;
use std::mem;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gatepost_core::platform::Platform;

use super::{Interpreter, ShellState};
use crate::file_system::{Node, SymlinkMode};
use crate::limits::{Budget, Resource};
use crate::programs::{remote, runners};
use crate::text::{self, Text, to_lossy_string};
use crate::{AnalysisContext, Command, Content, Host, ProcessSource};

/// The input and the environment are copied for each call, so their total size is limited.
const MAX_COPIED_BYTES: usize = 8 << 20;
const MAX_INPUT_BYTES: usize = 256 << 10;
/// Runners inside one another, as in `uv run python -m twine`.
const MAX_RUNNER_DEPTH: usize = 4;

#[derive(Default)]
pub struct CommandLog {
    pub commands: Vec<Command>,
    /// Set while a command on another host is analyzed.
    host: Option<Host>,
    copied_bytes: usize,
    /// The paths that the command line itself changes, and those that its script files change.
    direct_paths: BTreeSet<PathBuf>,
    script_paths: BTreeSet<PathBuf>,
}

impl CommandLog {
    pub fn take_script_only_paths(&mut self) -> BTreeSet<PathBuf> {
        mem::take(&mut self.script_paths).into_iter().filter(|path| !self.direct_paths.contains(path)).collect()
    }
}

impl Interpreter<'_> {
    /// Records the call `words`, and the call that it makes if it is a package or environment runner.
    pub fn record_command(&mut self, state: &ShellState, words: &[Text]) {
        let (mut words, mut loader_arguments) = (words.to_vec(), Vec::new());
        for _ in 0..MAX_RUNNER_DEPTH {
            let Some((path, arguments)) = words.split_first() else { return };
            let program = Platform::CURRENT.get_program_name(path).to_str_lossy().into_owned();
            let executed = if runners::runs_standard_input(&program, arguments) {
                self.input.find_download().map(Text::from)
            } else if runners::is_interpreter(&program)
                && let Some(script) = arguments.first().filter(|first| !first.starts_with(b"-"))
                && let Node::File(Content::Literal(code)) =
                    self.file_system.look_up(state.cwd(), script, SymlinkMode::Follow)
            {
                Some(code)
            } else {
                Some(path.clone())
            };
            if let Some(index) = executed.as_deref().and_then(text::parse_download_index) {
                self.record_executed_download(index);
            }
            let inner = runners::find_inner_command(&program, arguments);
            let remote = remote::find_remote_command(&program, arguments).filter(|_| self.command_log.host.is_none());
            let loader = runners::split_loader_arguments(&program, arguments);
            self.append_command(state, program, arguments, &loader_arguments);
            loader_arguments.extend_from_slice(loader.map_or(&[], |(own_arguments, _)| own_arguments));
            if let Some((host, words)) = remote {
                self.record_remote_commands(host, &words);
            }
            words = inner.unwrap_or_default();
        }
    }

    /// Returns the text that represents what the most recently recorded call downloads.
    pub fn build_download_text(&self) -> Text {
        text::format_download(self.command_log.commands.len().saturating_sub(1))
    }

    pub(super) fn record_changed_path(&mut self, path: &Path) {
        let CommandLog { direct_paths, script_paths, .. } = &mut self.command_log;
        if self.scripts.is_empty() { direct_paths } else { script_paths }.insert(path.to_owned());
    }

    /// Analyzes `words` separately and keeps only its calls, because its files, variables and processes are those of `host`.
    fn record_remote_commands(&mut self, host: Host, words: &[Text]) {
        let context = AnalysisContext {
            get_variable: &|_| None,
            get_alias: &|_, _| None,
            processes: ProcessSource::EMPTY,
            ..*self.context
        };
        let (budget, initial_count) = (Budget::new(context.deadline), self.command_log.commands.len());
        let mut interpreter = Interpreter::new(&context, &budget);
        (interpreter.input, interpreter.command_log) = (self.input.clone(), mem::take(&mut self.command_log));
        interpreter.command_log.host = Some(host);
        interpreter.run_program(&ShellState::new(None), words);
        self.command_log = CommandLog { host: None, ..interpreter.command_log };
        self.budget.consume(Resource::Commands, self.command_log.commands.len() - initial_count);
    }

    fn record_executed_download(&mut self, index: usize) {
        let commands = &mut self.command_log.commands;
        if let Some(download) = commands.get(index) {
            let arguments = [&download.program].into_iter().chain(&download.arguments).cloned().collect();
            commands.push(Command { program: "eval".to_owned(), arguments, ..download.clone() });
        }
    }

    fn append_command(&mut self, state: &ShellState, program: String, arguments: &[Text], loader_arguments: &[Text]) {
        let mut command = Command {
            program,
            arguments: arguments.iter().map(|argument| to_lossy_string(argument)).collect(),
            loader_arguments: loader_arguments.iter().map(|argument| to_lossy_string(argument)).collect(),
            directory: state.cwd.clone(),
            script: self.scripts.last().map(|name| to_lossy_string(name)),
            host: self.command_log.host.clone(),
            ..Command::default()
        };
        let can_copy = self.command_log.copied_bytes < MAX_COPIED_BYTES;
        command.is_input_truncated = !can_copy;
        if can_copy {
            if let Content::Literal(input) = self.input.to_content() {
                self.command_log.copied_bytes += input.len();
                command.input = to_lossy_string(&input[..input.len().min(MAX_INPUT_BYTES)]);
                command.is_input_truncated = input.len() > MAX_INPUT_BYTES;
            }
            for name in state.variables.keys() {
                if let Some(value) = state.get_exported(name) {
                    self.command_log.copied_bytes += size_of::<(String, String)>() + name.len() + value.len();
                    command.environment.push((name.clone(), to_lossy_string(value)));
                }
            }
        }
        self.command_log.commands.push(command);
    }
}
