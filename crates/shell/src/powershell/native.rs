//! Builds the arguments of a native program, which is then analyzed as in bash.

use std::mem;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::ByteSlice;

use super::binding::EvaluatedArgument;
use super::calls::PipelineInput;
use super::syntax::tree::Spelling;
use super::value::Value;
use super::{PowerShellInterpreter, paths};
use crate::limits::Resource;
use crate::run::ShellState;
use crate::stream::Stream;
use crate::text::{self, Text};
use crate::{expand, programs};

/// Converts a program's name or path to the form that bash uses.
pub fn normalize_program_name(name: &[u8], on_windows: bool) -> Text {
    let mut name = paths::to_forward_slashes(name);
    let start = name.rfind_byte(b'/').map_or(0, |slash| slash + 1);
    let lower = name[start..].to_ascii_lowercase();
    let stem = lower.strip_suffix(b".exe").unwrap_or(&lower);
    if (on_windows || stem.len() < lower.len()) && programs::find_program(stem).is_some() {
        name.splice(start.., stem.iter().copied());
    }
    name
}

/// Splits `line` at whitespace outside double quotes, as a Windows program does.
pub fn split_command_line(line: &[u8]) -> Vec<Text> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<Text>, false);
    for &byte in line {
        if byte.is_ascii_whitespace() && !is_quoted {
            words.extend(word.take());
        } else {
            is_quoted ^= byte == b'"';
            word.get_or_insert_default().extend((byte != b'"').then_some(byte));
        }
    }
    words.extend(word);
    words
}

impl PowerShellInterpreter<'_, '_> {
    pub(super) fn run_native_program(
        &mut self,
        state: &mut ShellState,
        name: &[u8],
        arguments: Vec<EvaluatedArgument>,
        input: PipelineInput,
    ) {
        let name = normalize_program_name(&self.expand_tilde(state, name), self.process.on_windows);
        let expands_globs = programs::may_have_effects(&name) || programs::is_reader(&name);
        let is_git = text::base_name(&name) == b"git";
        let mut words = vec![name];
        for argument in arguments {
            self.add_words(state, argument, expands_globs, &mut words);
        }
        if is_git && self.process.on_windows {
            words.iter_mut().for_each(|word| *word = paths::to_forward_slashes(word));
        }
        let mut input = input.map_or_else(Stream::inherited, |input| Stream::literal(self.format_output(&input)));
        input.take_files_from(&mut self.process.input_files);
        let outer = mem::replace(&mut self.interpreter.input, input);
        let (status, mut output) =
            self.interpreter.capture_output(|interpreter| interpreter.run_program(state, &words));
        self.interpreter.output.take_files_from(&mut output);
        (self.interpreter.input, state.status) = (outer, status);
        self.emit(if self.process.needs_output {
            Value::from_lines(&output.read_text(&self.interpreter.file_system))
        } else {
            Value::Unknown
        });
    }

    pub(super) fn add_words(
        &self,
        state: &ShellState,
        argument: EvaluatedArgument,
        expands_globs: bool,
        words: &mut Vec<Text>,
    ) {
        match argument {
            EvaluatedArgument::Name(name, None) => words.push([b"-", name.as_slice()].concat()),
            EvaluatedArgument::Name(name, Some(value)) => {
                words.push([b"-", name.as_slice(), b":", &value.to_text()].concat())
            }
            EvaluatedArgument::Value(list, Spelling::Commas) => words.push(list.to_texts().join(&b',')),
            EvaluatedArgument::Value(list, Spelling::SpacedCommas) => {
                words.extend(list.to_texts().into_iter().map(|word| [word, b",".to_vec()].concat()));
                words.last_mut().map(Vec::pop);
            }
            // PowerShell assumes that the program is another PowerShell. This corrupts an unquoted `stash@{0}`.
            EvaluatedArgument::Value(Value::Script(script), _) => {
                words.pop_if(|last| last.len() > 1 && b"-command".starts_with(&last.to_ascii_lowercase()));
                let source = script.source.0.get(script.source.1.clone()).unwrap_or_default();
                if self.interpreter.budget.consume(Resource::Bytes, source.len() * 4) {
                    let utf16: Text = source.to_str_lossy().encode_utf16().flat_map(u16::to_le_bytes).collect();
                    words.extend(["-encodedCommand".into(), STANDARD.encode(utf16).into()]);
                }
            }
            EvaluatedArgument::Value(Value::List(items), spelling) => {
                items.into_iter().for_each(|item| {
                    self.add_words(state, EvaluatedArgument::Value(item, spelling), expands_globs, words)
                });
            }
            EvaluatedArgument::Value(Value::Text(word), Spelling::Bare) if !self.process.on_windows => {
                let word = self.expand_tilde(state, &word);
                let matches = (expands_globs && paths::has_wildcards(&word))
                    .then(|| expand::glob::expand_glob(&self.interpreter.file_system, state, &word));
                words.extend(matches.flatten().filter(|matches| !matches.is_empty()).unwrap_or_else(|| vec![word]));
            }
            EvaluatedArgument::Value(value, _) => words.extend(value.to_texts()),
        }
    }

    /// The words after `--%`, in which only `%NAME%` is expanded.
    pub(super) fn expand_verbatim(&self, state: &ShellState, line: &[u8]) -> Vec<EvaluatedArgument> {
        let (mut expanded, mut rest) = (Text::new(), line);
        while let Some((before, after)) = rest.split_once_str("%") {
            expanded.extend(before);
            let variable = after.split_once_str("%").and_then(|(name, after)| {
                let value = self.get_variable(state, &format!("env:{}", name.as_bstr()));
                (matches!(value, Value::Text(_)) && self.consume_budget(&value)).then(|| (value.to_text(), after))
            });
            let (value, after) = variable.unwrap_or((b"%".to_vec(), after));
            expanded.extend(value);
            rest = after;
        }
        expanded.extend(rest);
        split_command_line(&expanded)
            .into_iter()
            .map(|word| EvaluatedArgument::Value(Value::Text(word), Spelling::Quoted))
            .collect()
    }
}
