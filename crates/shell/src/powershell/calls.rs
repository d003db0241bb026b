//! Runs pipelines, and resolves a command name to a function, cmdlet, script or program.

use std::mem;

use bstr::ByteSlice;

use super::binding::{EvaluatedArgument, Signature};
use super::syntax::tree::{Argument, Expression, Head, Script, Stage};
use super::value::{Value, fold_case};
use super::{PowerShellInterpreter, cmdlets, native, paths, syntax};
use crate::file_system::SymlinkMode;
use crate::limits::{MAX_CODE_BYTES, Resource};
use crate::run::{Jump, PARSING_COST, ShellState, Status};
use crate::stream::Stream;
use crate::{Content, WriteMode, programs, text};

/// What is piped into a command, if anything is.
pub type PipelineInput = Option<Vec<Value>>;

/// Whether the command `name` can have effects that are modeled.
pub fn may_have_effects(name: &[u8]) -> bool {
    let cmdlet_has_effects = cmdlets::find_cmdlet(&fold_case(name), true).is_some_and(|cmdlet| cmdlet.has_effects);
    cmdlet_has_effects || programs::may_have_effects(&native::normalize_program_name(name, true))
}

impl PowerShellInterpreter<'_, '_> {
    pub(super) fn run_pipeline(&mut self, state: &mut ShellState, stages: &[Stage]) {
        let (last_effect_index, mut input) = (stages.iter().rposition(|stage| stage.has_effects), None);
        let mut files = Stream::default();
        for (index, stage) in stages.iter().enumerate() {
            if state.jump.is_some() {
                return;
            }
            let needs_output =
                self.process.needs_output || last_effect_index.is_some_and(|effect_index| index < effect_index);
            let outer_files = mem::replace(&mut self.process.input_files, files);
            (input, files) = self.capture_files(|shell| {
                Some(shell.capture_output(needs_output, |shell| shell.run_stage(state, stage, input.take())).1)
            });
            self.process.input_files = outer_files;
        }
        self.interpreter.output.take_files_from(&mut files);
        self.process.output.extend(input.into_iter().flatten());
    }

    fn run_stage(&mut self, state: &mut ShellState, stage: &Stage, input: PipelineInput) {
        let mut sinks = Vec::new();
        for redirect in &stage.redirects {
            let name = self.evaluate(state, &redirect.target).to_text();
            sinks.extend(self.expand_single_path(state, &name).map(|name| (name, redirect)));
        }
        let first_effect = self.interpreter.effects.len();
        let ((), output) =
            self.capture_output(self.process.needs_output, |shell| shell.run_head(state, &stage.head, input));
        // The files are opened before the command runs, but their content is known only now.
        let command_effects = self.interpreter.effects.len() - first_effect;
        for (name, redirect) in sinks {
            // Windows PowerShell writes UTF-16 here.
            let is_known = redirect.takes_output && !self.process.on_windows;
            let content = if is_known { Content::Literal(self.format_output(&output)) } else { Content::Unknown };
            let write_mode = if redirect.appends { WriteMode::Append } else { WriteMode::Replace };
            self.interpreter.report_write_by_name(state, &name, SymlinkMode::Follow, write_mode(content));
        }
        self.interpreter.effects[first_effect..].rotate_left(command_effects);
        if stage.redirects.iter().any(|redirect| redirect.takes_output) {
            self.interpreter.output = Stream::default();
        } else {
            self.process.output.extend(output);
        }
    }

    fn run_head(&mut self, state: &mut ShellState, head: &Head, input: PipelineInput) {
        match head {
            Head::Value(expression) => {
                self.interpreter.substituted_reads.clear();
                let value = self.evaluate(state, expression);
                if matches!(expression, Expression::Group(_) | Expression::Array(_) | Expression::Interpolated(_)) {
                    self.interpreter.output.reads.extend(mem::take(&mut self.interpreter.substituted_reads));
                }
                if !matches!(expression, Expression::Unary("++" | "--", _)) {
                    self.emit(value);
                }
                if !matches!(expression, Expression::Group(_)) {
                    state.status = Status::Success;
                }
            }
            Head::Call { name, is_dot_sourced, arguments } => {
                let name = self.evaluate(state, name);
                let evaluated_arguments =
                    arguments.iter().flat_map(|argument| self.evaluate_argument(state, argument)).collect();
                if state.jump.is_none() {
                    self.call_command(state, &name, evaluated_arguments, input, *is_dot_sourced);
                }
            }
        }
    }

    fn evaluate_argument(&mut self, state: &mut ShellState, argument: &Argument) -> Vec<EvaluatedArgument> {
        match argument {
            Argument::Name(name, value) => {
                vec![EvaluatedArgument::Name(name.clone(), value.as_ref().map(|value| self.evaluate(state, value)))]
            }
            Argument::Value(value, spelling) => vec![EvaluatedArgument::Value(self.evaluate(state, value), *spelling)],
            Argument::Verbatim(line) => self.expand_verbatim(state, line),
            Argument::Splat(name) => match self.evaluate(state, &Expression::Variable(name.clone())) {
                Value::Table(entries) => {
                    entries.into_iter().map(|(key, value)| EvaluatedArgument::Name(key, Some(value))).collect()
                }
                // Only splatting `$args` preserves parameter names.
                Value::List(items) if name == "args" => {
                    let to_argument = |item| {
                        if let Value::Text(word) = item { EvaluatedArgument::from_word(&word) } else { item.into() }
                    };
                    items.into_iter().map(to_argument).collect()
                }
                other => other.into_items().into_iter().map(EvaluatedArgument::from).collect(),
            },
        }
    }

    pub(super) fn call_command(
        &mut self,
        state: &mut ShellState,
        name: &Value,
        evaluated_arguments: Vec<EvaluatedArgument>,
        input: PipelineInput,
        is_dot_sourced: bool,
    ) {
        let defined = |kind, name: &Value| state.scopes.get(&format!("{kind}:{}", fold_case(&name.to_text()))).cloned();
        let name = defined("alias", name).unwrap_or_else(|| name.clone());
        let (target, name) = (defined("function", &name).unwrap_or_else(|| name.clone()), name.to_text());
        if !matches!(target, Value::Script(_)) {
            self.record_cmdlet_reads(state, &fold_case(&name), &evaluated_arguments);
        }
        if let Value::Script(script) = target {
            self.call_script(state, &script, evaluated_arguments, input, is_dot_sourced);
        } else if let Some(cmdlet) = cmdlets::find_cmdlet(&fold_case(&name), self.process.on_windows) {
            self.record_cmdlet_call(state, &name, &evaluated_arguments);
            self.call_cmdlet(state, &cmdlet, evaluated_arguments, input);
        } else if name.to_ascii_lowercase().ends_with(b".ps1") && (is_dot_sourced || name.find_byteset("/\\").is_some())
        {
            self.run_script_file(state, &name, evaluated_arguments, is_dot_sourced);
        } else {
            self.run_native_program(state, &name, evaluated_arguments, input);
        }
    }

    /// A dot-sourced script shares the caller's variables.
    pub(super) fn call_script(
        &mut self,
        state: &mut ShellState,
        script: &Script,
        evaluated_arguments: Vec<EvaluatedArgument>,
        input: PipelineInput,
        is_dot_sourced: bool,
    ) {
        let may_bind =
            self.interpreter.budget.consume(Resource::Bytes, script.parameters.len() * evaluated_arguments.len() * 8);
        let Some(mut bound) =
            may_bind.then(|| Signature::from_script(&script.parameters).bind(evaluated_arguments)).flatten()
        else {
            state.status = Status::Failure;
            return;
        };
        if !is_dot_sourced {
            state.scopes.enter();
        }
        for parameter in &script.parameters {
            let value =
                bound.named.remove(&parameter.name).or_else(|| Some(self.evaluate(state, parameter.default.as_ref()?)));
            let unset = if parameter.is_switch {
                Value::Bool(false)
            } else if input.is_some() {
                Value::Unknown
            } else {
                Value::Null
            };
            self.set_variable(state, &parameter.name, value.unwrap_or(unset));
        }
        self.set_variable(state, "args", Value::from_items(bound.rest));
        self.set_variable(state, "input", Value::from_items(input.clone().unwrap_or_default()));
        self.run_inline_block(state, &script.begin, Some(Jump::Return));
        for item in input.unwrap_or_else(|| vec![Value::Null]).into_iter().filter(|_| !script.process.is_empty()) {
            self.set_variable(state, "_", item);
            self.run_inline_block(state, &script.process, Some(Jump::Return));
        }
        self.run_inline_block(state, &script.end, Some(Jump::Return));
        if !is_dot_sourced {
            state.scopes.leave();
        }
    }

    /// Runs a script block with `$_` set to `item`.
    pub(super) fn run_for_item(&mut self, state: &mut ShellState, script: &Script, item: &Value) {
        let outer = self.get_variable(state, "_");
        self.set_variable(state, "_", item.clone());
        self.run_inline_block(state, &script.process, Some(Jump::Return));
        self.run_inline_block(state, &script.end, Some(Jump::Return));
        self.set_variable(state, "_", outer);
    }

    pub(super) fn evaluate_for_item(&mut self, state: &mut ShellState, script: &Script, item: &Value) -> Value {
        self.capture_value(|shell| shell.run_for_item(state, script, item))
    }

    /// Interprets `code` in the current scope.
    pub(super) fn run_code(
        &mut self,
        state: &mut ShellState,
        code: &[u8],
        evaluated_arguments: Vec<EvaluatedArgument>,
    ) {
        if !self.interpreter.budget.consume(Resource::Bytes, code.len()) {
            return;
        }
        let program = syntax::parse(code);
        self.interpreter.record_parse_error(program.error);
        self.interpreter.budget.consume(Resource::Bytes, code.len().min(MAX_CODE_BYTES) * PARSING_COST);
        self.process.has_effects |= program.has_effects;
        self.call_script(state, &program.script, evaluated_arguments, None, true);
    }

    pub(super) fn run_script_file(
        &mut self,
        state: &mut ShellState,
        name: &[u8],
        evaluated_arguments: Vec<EvaluatedArgument>,
        is_dot_sourced: bool,
    ) {
        let name = self.to_absolute_path(state, name).unwrap_or_else(text::unknown);
        let outer_root = self.get_variable(state, "psscriptroot");
        if !is_dot_sourced {
            state.scopes.enter();
        }
        self.set_variable(state, "psscriptroot", Value::Text(paths::get_parent(&name)));
        self.set_variable(state, "pscommandpath", Value::Text(name.clone()));
        let process = &mut *self.process;
        self.interpreter.with_script_file(&state.clone(), &name, |interpreter, code| {
            PowerShellInterpreter { interpreter, process }.run_code(
                state,
                &paths::decode_text(code),
                evaluated_arguments,
            );
        });
        if is_dot_sourced {
            self.set_variable(state, "psscriptroot", outer_root);
        } else {
            state.scopes.leave();
        }
        state.jump.take_if(|jump| *jump == Jump::Exit);
        state.status = Status::Unknown;
    }
}
