//! Runs a simple command: its assignments, word expansion and name lookup.

use std::mem;
use std::path::is_separator;
use std::rc::Rc;

use brush_parser::ast::{self, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item};
use bstr::ByteSlice;
use gatepost_core::paths;
use gatepost_core::platform::Platform;

use super::shell_state::{Function, Jump};
use super::{Interpreter, ShellState, Status, builtins};
use crate::expand::GlobMode;
use crate::limits::{MAX_NAME_BYTES, Resource};
use crate::text::{self, Text};
use crate::{Effects, platform, programs};

/// Of further paths below the working directory, only the parent directory is recorded.
const MAX_NAMED_FILES: usize = 64;

impl Interpreter<'_> {
    pub(super) fn run_simple_command(
        &mut self,
        mut state: ShellState,
        command: &ast::SimpleCommand,
    ) -> Vec<ShellState> {
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = command.suffix.iter().flat_map(|suffix| &suffix.0);
        state.status = Status::Success;
        let outer_reads = mem::take(&mut self.substituted_reads);
        let mut words = match &command.word_or_name {
            Some(name) => self.expand_arguments(&mut state, &name.value, GlobMode::Expand),
            None => Vec::new(),
        };
        let glob_mode = if words.first().is_none_or(|name| self.is_modeled_command(&state, name)) {
            GlobMode::Expand
        } else {
            GlobMode::Keep
        };
        let declares = words.first().is_some_and(|name| builtins::is_declaration(name));
        let mut arrays = Vec::new();
        for item in suffix.clone() {
            match item {
                Item::AssignmentWord(assignment, _) if declares => {
                    let (name, values) = self.expand_assignment(&mut state, assignment);
                    words.push([name.as_bytes(), b"=", values.first().map_or(&[], Vec::as_slice)].concat());
                    arrays.extend((values.len() != 1).then_some((name, values)));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(self.expand_arguments(&mut state, &word.value, glob_mode))
                }
                _ => {}
            }
        }
        let mut saved = Vec::new();
        for item in prefix.clone() {
            let Item::AssignmentWord(assignment, _) = item else { continue };
            let (name, values) = self.expand_assignment(&mut state, assignment);
            if words.is_empty() {
                self.assign_variable(&mut state, name, values);
            } else {
                saved.push((name.to_owned(), state.variables.get(name).cloned()));
                state.export(name, &values.concat());
            }
        }
        // As in `$(<file)`.
        let prints_input =
            command.word_or_name.is_none() && prefix.clone().all(|item| matches!(item, Item::IoRedirect(_)));
        let redirects: Vec<_> = prefix
            .chain(suffix)
            .filter_map(|item| if let Item::IoRedirect(redirect) = item { Some(redirect) } else { None })
            .collect();
        let argument_reads = mem::replace(&mut self.substituted_reads, outer_reads);
        if words.first().is_some_and(|name| name == b"export") {
            self.exported_reads.extend(argument_reads.iter().cloned());
        }
        let prints_arguments =
            matches!(words.as_slice(), [name, first, ..] if name == b"echo" || (name == b"printf" && first != b"-v"));
        let mut states = self.with_redirections(state, &redirects, &|interpreter, state| {
            interpreter.output.reads.extend(argument_reads.iter().filter(|_| prints_arguments).cloned());
            interpreter.output.reads.extend(interpreter.input.reads.iter().filter(|_| prints_input).cloned());
            match words.first().map(|name| state.functions.get(name).cloned()) {
                None => vec![state],
                Some(Some(function)) => interpreter.call_function(state, &function, &words[1..]),
                Some(None) => interpreter.run_builtin_or_program(state, &words),
            }
        });
        for state in &mut states {
            state.restore_variables(&saved);
            arrays.iter().for_each(|(name, values)| self.assign_variable(state, name, values.clone()));
        }
        states
    }

    /// The variable that an assignment sets, and its new values.
    fn expand_assignment<'n>(
        &mut self,
        state: &mut ShellState,
        assignment: &'n ast::Assignment,
    ) -> (&'n str, Vec<Text>) {
        let outer_reads = mem::take(&mut self.substituted_reads);
        let mut values = match &assignment.value {
            AssignmentValue::Scalar(word) => vec![self.expand_value(state, &word.value)],
            AssignmentValue::Array(words) => {
                words.iter().flat_map(|(_, word)| self.expand_arguments(state, &word.value, GlobMode::Expand)).collect()
            }
        };
        let value_reads = mem::replace(&mut self.substituted_reads, outer_reads);
        let name = match &assignment.name {
            AssignmentName::VariableName(name) => name,
            AssignmentName::ArrayElementName(name, _) => return (name, vec![text::unknown()]),
        };
        if assignment.append {
            values.splice(..0, self.get_values(state, name).unwrap_or_default());
            self.budget.consume(Resource::Bytes, values.iter().map(|value| value.len() + 1).sum());
            if matches!(assignment.value, AssignmentValue::Scalar(_)) {
                values = vec![values.concat()];
            }
        }
        self.record_variable_reads(name, &values, value_reads);
        (name, values)
    }

    /// Whether the arguments of the command `name` can affect the result.
    fn is_modeled_command(&self, state: &ShellState, name: &[u8]) -> bool {
        let program_name = Platform::CURRENT.get_program_name(name);
        name.contains(&b'/')
            || state.functions.contains_key(name)
            || builtins::find_builtin(name).is_some()
            || programs::find_program(&program_name).is_some()
            || programs::is_reader(&program_name)
    }

    fn call_function(&mut self, mut state: ShellState, function: &Function, args: &[Text]) -> Vec<ShellState> {
        let arguments = state.arguments.iter().take(1).chain(args).cloned().collect();
        let outer_arguments = mem::replace(&mut state.arguments, Rc::new(arguments));
        let outer_shadowed = mem::take(&mut state.shadowed_variables);
        let mut states = self.run_redirected_compound(vec![state], &function.0.0, function.0.1.as_ref());
        for state in &mut states {
            let shadowed = mem::replace(&mut state.shadowed_variables, outer_shadowed.clone());
            state.restore_variables(&shadowed);
            state.arguments = outer_arguments.clone();
            state.jump.take_if(|jump| *jump != Jump::Exit);
        }
        states
    }

    /// Runs a builtin or a program.
    pub(super) fn run_builtin_or_program(&mut self, state: ShellState, words: &[Text]) -> Vec<ShellState> {
        match words.split_first().and_then(|(name, args)| Some((builtins::find_builtin(name)?, args))) {
            Some((builtin, args)) => {
                // A recorded call of `eval` means that a download is run.
                if words[0] != b"eval" {
                    self.record_command(&state, words);
                }
                builtin(self, state, args)
            }
            None => {
                let status = self.run_program(&state, words);
                state.finish_with(status)
            }
        }
    }

    /// Runs a program, which cannot change the shell's state.
    pub fn run_program(&mut self, state: &ShellState, words: &[Text]) -> Status {
        let Some((path, args)) = words.split_first() else { return Status::Unknown };
        if !self.budget.consume(Resource::Commands, 1) {
            return Status::Unknown;
        }
        let name = &*Platform::CURRENT.get_program_name(path);
        let args = &*if name == b"git" { platform::to_git_arguments(args) } else { args.into() };
        let program = programs::find_program(name);
        self.record_named_paths(state, words);
        self.record_command(state, words);
        let run = |interpreter: &mut Self| {
            // A project's `./install` is a script, not the system program.
            let may_be_script = path.contains(&b'/') && (program.is_none() || !path.contains_str("bin/"));
            if may_be_script && interpreter.try_run_script(state, path, args) {
                return Status::Unknown;
            }
            programs::record_printed_files(interpreter, state, name, args);
            if interpreter.try_run_process_program(state, name, args) {
                return Status::Unknown;
            }
            match (program, name.strip_prefix(b"git-")) {
                (Some(program), Some(verb)) => program(interpreter, state, &[&[verb.to_vec()], args].concat()),
                (Some(program), None) => program(interpreter, state, args),
                (None, _) => {
                    interpreter.record_unknown_call(args);
                    return Status::Unknown;
                }
            }
            Status::LikelySuccess
        };
        self.with_depth_limit(run).unwrap_or(Status::Unknown)
    }

    /// Records where a program runs and which paths it is given, since it may write to any of them.
    fn record_named_paths(&mut self, state: &ShellState, words: &[Text]) {
        let Some(cwd) = state.cwd() else { return };
        let values =
            words.iter().filter(|word| word.len() < MAX_NAME_BYTES).filter_map(|word| word.rsplit_str("=").next());
        let paths = values
            .filter(|value| value.iter().any(|&byte| is_separator(byte.into())) || *value == b"..")
            .filter_map(text::as_known);
        for mut path in [cwd.to_owned()].into_iter().chain(paths.map(|path| cwd.join(platform::to_native_path(path)))) {
            if self.named_paths.len() >= Effects::MAX_NAMED_PATHS {
                break;
            }
            if self.named_paths.len() >= MAX_NAMED_FILES && path != cwd && paths::normalize_path(&path).starts_with(cwd)
            {
                path.pop();
            }
            self.named_paths.insert(path);
        }
    }
}
