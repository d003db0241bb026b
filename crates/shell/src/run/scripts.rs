//! Code that arrives as text: the command line itself, `eval`, `sh -c`, and script files.

use std::rc::Rc;

use bstr::ByteSlice;
use gatepost_core::{files, text as printable};

use super::builtins::apply_shell_options;
use super::shell_state::Jump;
use super::{Interpreter, ShellState, Status};
use crate::Content;
use crate::file_system::{Node, SymlinkMode};
use crate::limits::{MAX_SCRIPT_DEPTH, Resource};
use crate::programs;
use crate::syntax::{self, ParseError};
use crate::text::{self, Text};

/// Parsing a byte costs about as much as copying this many.
pub const PARSING_COST: usize = 32;

impl Interpreter<'_> {
    /// Interprets `code` in the current shell.
    pub fn run_code(&mut self, state: ShellState, code: &[u8]) -> Vec<ShellState> {
        if !self.budget.consume(Resource::Bytes, code.len()) {
            return Vec::new();
        }
        let (lifted, error) = syntax::lift_code(code, &mut self.lifted);
        self.record_parse_error(error);
        self.run_lifted_code(state, &lifted)
    }

    pub fn run_lifted_code(&mut self, state: ShellState, code: &str) -> Vec<ShellState> {
        let (lists, error) = syntax::parse(code);
        self.record_parse_error(error);
        if !lists.is_empty() {
            self.budget.consume(Resource::Bytes, code.len() * PARSING_COST);
        }
        lists.iter().fold(vec![state], |states, list| self.run_list(states, list))
    }

    /// Interprets `code` in a new shell, with `arguments` as `$0`, `$1` and so on.
    pub fn run_in_new_shell(&mut self, state: &ShellState, code: &[u8], arguments: &[Text]) {
        let mut child = state.build_child();
        if !arguments.is_empty() {
            child.arguments = Rc::new(arguments.to_vec());
        }
        child.options = state.options;
        self.run_subshell(&child, &|interpreter, child| interpreter.run_code(child, code));
    }

    pub fn record_parse_error(&self, error: Option<ParseError>) {
        if let Some(error) = error {
            let source_name = self
                .scripts
                .last()
                .map_or("the command".into(), |name| format!("the script {}", printable::quote_name(name)));
            self.budget.record_unchecked(error.describe(&source_name));
        }
    }

    /// Passes the content of the script file `name` to `callback`.
    pub fn with_script_file<T>(
        &mut self,
        state: &ShellState,
        name: &[u8],
        callback: impl FnOnce(&mut Self, &[u8]) -> T,
    ) -> Option<T> {
        if self.scripts.len() >= MAX_SCRIPT_DEPTH {
            let name = printable::quote_name(name);
            self.budget
                .record_unchecked(format!("the script {name}: over {MAX_SCRIPT_DEPTH} scripts inside one another"));
            return None;
        }
        let code = self.read_file(state, name);
        self.scripts.push(name.to_vec());
        let result = self.with_depth_limit(|interpreter| callback(interpreter, &code));
        self.scripts.pop();
        result
    }

    /// Interprets the program at `path` if it is a shell script. Returns whether it is one.
    pub(super) fn try_run_script(&mut self, state: &ShellState, path: &[u8], args: &[Text]) -> bool {
        let prefix = match self.file_system.look_up(state.cwd(), path, SymlinkMode::Follow) {
            // Any other download is probably a compiled program.
            Node::File(Content::Literal(text))
                if text::parse_download_index(&text).is_some() && !path.ends_with(b".sh") =>
            {
                return false;
            }
            Node::File(Content::Literal(text)) => text,
            Node::File(Content::CopyOf(real)) => files::read_prefix(&real, 256).unwrap_or_default(),
            _ => return false,
        };
        let mut words = match prefix.lines().next().and_then(|line| line.strip_prefix(b"#!")) {
            Some(line) => line.fields().map(Text::from).collect(),
            None if prefix.contains(&0) => return false,
            None => vec![b"sh".to_vec()],
        };
        let find_shell = |(index, word): (usize, &Text)| Some((index, programs::find_shell(text::base_name(word))?));
        let Some((index, shell)) = words.iter().enumerate().find_map(find_shell) else { return false };
        words.push(path.to_vec());
        words.extend_from_slice(args);
        shell(self, state, &words[index + 1..]);
        true
    }
}

/// Runs `bash` or a compatible shell.
pub fn run_shell(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let mut child = state.build_child();
    let (letters, operands) = apply_shell_options(&mut child, args);
    match operands {
        _ if letters.contains(&b'n') => {}
        [code, arguments @ ..] if letters.contains(&b'c') => interpreter.run_in_new_shell(&child, code, arguments),
        [name, ..] if !letters.contains(&b's') => {
            interpreter.with_script_file(state, name, |interpreter, code| {
                interpreter.run_in_new_shell(&child, code, operands)
            });
        }
        _ => {
            let code = interpreter.read_file(state, b"-");
            interpreter.run_in_new_shell(&child, &code, &[&[b"bash".to_vec()], operands].concat());
        }
    }
}

pub fn run_source(interpreter: &mut Interpreter, state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let Some((name, arguments)) = args.split_first() else { return state.finish_with(Status::Failure) };
    let mut inner = state.clone();
    if !arguments.is_empty() {
        Rc::make_mut(&mut inner.arguments).splice(1.., arguments.iter().cloned());
    }
    let reads = interpreter.resolve_reads(&state, name, None);
    let outer_reads = std::mem::replace(&mut interpreter.sourced_reads, reads);
    let states = interpreter.with_script_file(&state, name, |interpreter, code| interpreter.run_code(inner, code));
    interpreter.sourced_reads = outer_reads;
    let Some(mut states) = states else { return state.finish_with(Status::Unknown) };
    for after in &mut states {
        after.jump.take_if(|jump| *jump == Jump::Return);
        if !arguments.is_empty() {
            after.arguments = state.arguments.clone();
        }
    }
    states
}

pub fn run_eval(interpreter: &mut Interpreter, state: ShellState, args: &[Text]) -> Vec<ShellState> {
    interpreter
        .with_depth_limit(|interpreter| interpreter.run_code(state.clone(), &args.join(&b' ')))
        .unwrap_or_else(|| state.finish_with(Status::Unknown))
}
