//! Word expansion: braces, `~`, parameters, substitutions, field splitting and globs.

mod braces;
mod fields;
pub mod glob;
mod parameter;

use brush_parser::word::WordPiece;
use bstr::ByteSlice;

use crate::limits::{MAX_BRACE_WORDS, MAX_DOCUMENT_EXPANSIONS, MAX_SUBSCRIPT_BRACKETS, Resource};
use crate::run::{Interpreter, ShellOption, ShellState};
use crate::syntax::{self, Lifted};
use crate::text::{self, Text, UNKNOWN_MARKER};
use fields::Fields;

/// Whether to match patterns against the file system. The arguments of an unknown program are not matched.
#[derive(Clone, Copy, PartialEq)]
pub enum GlobMode {
    Expand,
    Keep,
}

impl Interpreter<'_> {
    /// Expands `word` to zero or more arguments.
    pub fn expand_arguments(&mut self, state: &mut ShellState, word: &str, glob_mode: GlobMode) -> Vec<Text> {
        if !word.contains(['$', '\\', '\'', '"', '~', '{', '*', '?', '[']) {
            return vec![if self.budget.consume(Resource::Bytes, word.len()) { word.into() } else { text::unknown() }];
        }
        let words = braces::expand_braces(word).unwrap_or_else(|| {
            if glob_mode == GlobMode::Expand {
                self.budget.record_unchecked(format!(
                    "a word whose braces are too many, or make over {MAX_BRACE_WORDS} words"
                ));
            }
            vec![char::from(UNKNOWN_MARKER).into()]
        });
        let mut arguments = Vec::new();
        for word in words {
            let mut fields = Fields::split_at(state.field_separators());
            self.expand_word(state, &word, false, &mut fields);
            for field in fields.finish() {
                let is_glob = field.is_glob && glob_mode == GlobMode::Expand && !state.has_option(ShellOption::NoGlob);
                match if is_glob {
                    glob::expand_glob(&self.file_system, state, &field.pattern)
                } else {
                    Some(Vec::new())
                } {
                    // The known prefix stays. The final marker makes the base name of `$DIRECTORY/*` unknown too.
                    None if !text::is_known(&field.text) => arguments.push([field.text, text::unknown()].concat()),
                    None => arguments.push(text::unknown()),
                    Some(matches) if matches.is_empty() && !(is_glob && state.has_option(ShellOption::NullGlob)) => {
                        arguments.push(field.text);
                    }
                    Some(matches) => arguments.extend(matches),
                }
            }
        }
        arguments
    }

    /// Expands `word` without field splitting or globbing, as in an assignment.
    pub fn expand_value(&mut self, state: &mut ShellState, word: &str) -> Text {
        self.expand_unsplit(state, word).text
    }

    /// Expands `word` to a pattern, with its quoted parts escaped.
    pub fn expand_pattern(&mut self, state: &mut ShellState, word: &str) -> Text {
        self.expand_unsplit(state, word).pattern
    }

    fn expand_unsplit(&mut self, state: &mut ShellState, word: &str) -> fields::Field {
        let mut fields = Fields::unsplit();
        self.expand_word(state, word, false, &mut fields);
        fields.finish().pop().unwrap_or_default()
    }

    fn expand_word(&mut self, state: &mut ShellState, word: &str, quoted: bool, fields: &mut Fields) {
        let mut rest = word;
        // A tilde is also expanded after the `=` of a word like `of=~/x`.
        let value = text::parse_assignment(word.as_bytes()).map_or(word.len(), |(_, value)| value.len());
        let (assignment_prefix, value) = word.split_at(word.len() - value);
        if !quoted && value.starts_with('~') {
            let (prefix, after) = value.split_at(value.find('/').unwrap_or(value.len()));
            let name = match prefix {
                "~" => "HOME",
                "~+" => "PWD",
                "~-" => "OLDPWD",
                _ => "",
            };
            if !prefix.contains(['$', '\\', '\'', '"']) {
                fields.push(assignment_prefix.as_bytes(), true);
                fields.push(&self.get_variable(state, name).unwrap_or_else(text::unknown), true);
                rest = after;
            }
        }
        self.expand_pieces(state, syntax::parse_word_pieces(rest), quoted, fields);
    }

    fn expand_pieces(
        &mut self,
        state: &mut ShellState,
        pieces: Option<Vec<WordPiece>>,
        quoted: bool,
        fields: &mut Fields,
    ) {
        let Some(pieces) = pieces else { return fields.push(&[UNKNOWN_MARKER], true) };
        for piece in pieces {
            let before = fields.size();
            match piece {
                WordPiece::Text(literal) => fields.push(literal.as_bytes(), quoted),
                WordPiece::SingleQuotedText(literal) => fields.push(literal.as_bytes(), true),
                WordPiece::AnsiCQuotedText(escaped) => fields.push(&text::unescape(escaped.as_bytes()), true),
                WordPiece::EscapeSequence(escape) => fields.push(escape.as_bytes().get(1..).unwrap_or_default(), true),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    if inner.is_empty() {
                        fields.push(b"", true);
                    }
                    self.expand_pieces(
                        state,
                        Some(inner.into_iter().map(|located| located.piece).collect()),
                        true,
                        fields,
                    );
                }
                WordPiece::ParameterExpansion(expression) => self.expand_parameter(state, &expression, quoted, fields),
                _ => fields.push(&[UNKNOWN_MARKER], true),
            }
            if !self.budget.consume(Resource::Bytes, fields.size() - before) {
                return fields.push(&[UNKNOWN_MARKER], true);
            }
        }
    }

    fn expand_lifted(&mut self, state: &mut ShellState, lifted: Lifted, quoted: bool, fields: &mut Fields) {
        self.with_depth_limit(|interpreter| match lifted {
            Lifted::Output(code) => {
                let output = interpreter
                    .run_substitution(state, &|interpreter, state| interpreter.run_lifted_code(state, &code));
                fields.push_expansion(trim_trailing_newlines(&output.read_text(&interpreter.file_system)), quoted);
            }
            Lifted::Backquoted(code) => {
                let output =
                    interpreter.run_substitution(state, &|interpreter, state| interpreter.run_code(state, &code));
                fields.push_expansion(trim_trailing_newlines(&output.read_text(&interpreter.file_system)), quoted);
            }
            Lifted::Process(code) => {
                let output = interpreter
                    .run_substitution(state, &|interpreter, state| interpreter.run_lifted_code(state, &code));
                fields.push(&interpreter.register_pipe(output), true);
            }
            Lifted::Parameter(word) => {
                let is_cheap = word.matches(['[', '(']).count() <= MAX_SUBSCRIPT_BRACKETS;
                interpreter.expand_pieces(
                    state,
                    is_cheap.then(|| syntax::parse_word_pieces(&word)).flatten(),
                    quoted,
                    fields,
                );
            }
            Lifted::Arithmetic(expression) => {
                let expression = interpreter.expand_here_document(state, &expression);
                state.invalidate_arithmetic_targets(&expression);
                fields.push(&[UNKNOWN_MARKER], true);
            }
            Lifted::HereDocument { body, expands: true } => {
                fields.push(&interpreter.expand_here_document(state, &body), true)
            }
            Lifted::HereDocument { body, expands: false } => fields.push(&body, true),
        })
        .unwrap_or_else(|| fields.push(&[UNKNOWN_MARKER], true));
    }

    fn expand_here_document(&mut self, state: &mut ShellState, body: &[u8]) -> Text {
        if body.find_byteset("$`\\").is_none() {
            return body.to_vec();
        }
        if body.iter().filter(|byte| matches!(byte, b'$' | b'`')).count() > MAX_DOCUMENT_EXPANSIONS {
            self.budget.record_unchecked(format!("a here-document: over {MAX_DOCUMENT_EXPANSIONS} expansions"));
            return text::unknown();
        }
        let mut fields = Fields::unsplit();
        let lifted = syntax::lift_document(body, &mut self.lifted);
        if let Err(error) = lifted {
            self.budget.record_unchecked(error.describe("a here-document"));
        }
        self.expand_pieces(
            state,
            lifted.ok().and_then(|lifted| syntax::parse_document_pieces(&lifted)),
            true,
            &mut fields,
        );
        fields.finish().pop().unwrap_or_default().text
    }
}

fn trim_trailing_newlines(output: &[u8]) -> &[u8] {
    &output[..output.rfind_not_byteset("\n").map_or(0, |last| last + 1)]
}
