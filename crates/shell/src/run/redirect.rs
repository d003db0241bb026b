//! Redirections, here-documents and here-strings.

use std::mem;

use brush_parser::ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect};

use super::flow::StateCallback;
use super::{Interpreter, ShellState};
use crate::expand::GlobMode;
use crate::file_system::SymlinkMode;
use crate::stream::Stream;
use crate::syntax::{self, Lifted};
use crate::text::{self, Text};
use crate::{Content, WriteMode};

/// A file that is opened for writing.
struct Sink {
    name: Text,
    write_mode: fn(Content) -> WriteMode,
    takes_output: bool,
}

#[derive(Default)]
struct Redirections {
    input: Option<Stream>,
    sinks: Vec<Sink>,
    output_diverted: bool,
    /// The output is diverted to another stream that the caller sees, such as standard error.
    is_output_visible: bool,
}

impl Redirections {
    fn divert_output(&mut self) {
        self.sinks.iter_mut().for_each(|sink| sink.takes_output = false);
        (self.output_diverted, self.is_output_visible) = (true, false);
    }

    fn add_sink(&mut self, name: Text, write_mode: fn(Content) -> WriteMode, takes_output: bool) {
        if takes_output {
            self.divert_output();
            self.is_output_visible = text::is_output_device(&name);
        }
        self.sinks.push(Sink { name, write_mode, takes_output });
    }
}

impl Interpreter<'_> {
    pub(super) fn with_redirections(
        &mut self,
        mut state: ShellState,
        redirects: &[&IoRedirect],
        callback: StateCallback<Self>,
    ) -> Vec<ShellState> {
        let mut redirections = Redirections::default();
        for redirect in redirects {
            self.apply_redirection(&mut state, redirect, &mut redirections);
        }
        let locate = |sink: Sink| Some((self.resolve_name(&state, &sink.name, SymlinkMode::Follow)?, sink));
        let sinks: Vec<_> = redirections
            .sinks
            .into_iter()
            .filter_map(locate)
            .filter(|(path, _)| !self.file_system.is_directory(path))
            .collect();
        let outer_input = redirections.input.map(|input| mem::replace(&mut self.input, input));
        let first_effect = self.effects.len();
        let (states, output) = self.capture_output(|interpreter| callback(interpreter, state));
        if let Some(input) = outer_input {
            self.input = input;
        }
        // The files are opened before the command runs, but their content is known only now.
        let command_effects = self.effects.len() - first_effect;
        for (path, sink) in sinks {
            let content = if sink.takes_output { output.to_content() } else { Content::Unknown };
            self.report_write(path.clone(), (sink.write_mode)(content));
            if sink.takes_output {
                self.record_redirected_reads(path, &output.reads);
            }
        }
        self.effects[first_effect..].rotate_left(command_effects);
        if !redirections.output_diverted {
            self.output.append(output);
        } else if redirections.is_output_visible {
            self.output.reads.extend(output.reads);
        }
        states
    }

    fn apply_redirection(&mut self, state: &mut ShellState, redirect: &IoRedirect, redirections: &mut Redirections) {
        match redirect {
            IoRedirect::HereString(descriptor, word) => {
                let mut body = self.expand_value(state, &word.value);
                body.extend((!self.is_here_document(&word.value)).then_some(b'\n'));
                if descriptor.unwrap_or(0) == 0 {
                    redirections.input = Some(Stream::literal(body));
                }
            }
            IoRedirect::OutputAndError(word, appends) => {
                redirections.add_sink(
                    self.expand_file_name(state, &word.value),
                    if *appends { WriteMode::Append } else { WriteMode::Replace },
                    true,
                );
            }
            IoRedirect::File(descriptor, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                let name = self.expand_file_name(state, &word.value);
                let is_output = descriptor.unwrap_or(1) == 1;
                match kind {
                    Kind::Read if descriptor.unwrap_or(0) == 0 => {
                        redirections.input = Some(self.open_stream(state, &name))
                    }
                    Kind::Read | Kind::DuplicateInput => {}
                    Kind::DuplicateOutput if name.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-') => {
                        if is_output && name != b"1" {
                            redirections.divert_output();
                            redirections.is_output_visible = name == b"2";
                        }
                    }
                    Kind::Write | Kind::Clobber | Kind::DuplicateOutput => {
                        redirections.add_sink(name, WriteMode::Replace, is_output)
                    }
                    Kind::Append => redirections.add_sink(name, WriteMode::Append, is_output),
                    Kind::ReadAndWrite => redirections.add_sink(name, |_| WriteMode::Edit, false),
                }
            }
            IoRedirect::File(None | Some(1), Kind::DuplicateOutput, _) => redirections.divert_output(),
            // Here-documents and process substitutions are lifted before parsing.
            IoRedirect::File(..) | IoRedirect::HereDocument(..) => {}
        }
    }

    /// Bash refuses a target that is not exactly one word.
    fn expand_file_name(&mut self, state: &mut ShellState, word: &str) -> Text {
        <[Text; 1]>::try_from(self.expand_arguments(state, word, GlobMode::Expand))
            .map_or_else(|_| text::unknown(), |[name]| name)
    }

    fn is_here_document(&self, word: &str) -> bool {
        let index = word.strip_prefix("${").and_then(|name| syntax::parse_lifted_index(name.strip_suffix('}')?));
        matches!(index.and_then(|index| self.lifted.get(index)), Some(Lifted::HereDocument { .. }))
    }
}
