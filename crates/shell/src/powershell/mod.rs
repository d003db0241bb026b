//! Interprets a command line as PowerShell would. Shares native programs, the file system and the limits with bash.

mod binding;
mod calls;
mod cmdlets;
mod dotnet;
mod evaluate;
mod flow;
mod launch;
mod members;
mod native;
mod operators;
mod paths;
mod scopes;
mod syntax;
mod value;

use std::mem;
use std::path::PathBuf;

pub use launch::{run_pwsh, run_windows_powershell};
pub use scopes::Scopes;

use crate::limits::Resource;
use crate::run::{Interpreter, ShellState};
use crate::stream::Stream;
use crate::text::Text;
use value::Value;

/// What all branches of one PowerShell process share.
#[derive(Default)]
struct Process {
    /// On Windows, `rm`, `cp` and others are aliases of cmdlets.
    on_windows: bool,
    /// The initial working directory.
    initial_directory: Option<PathBuf>,
    output: Vec<Value>,
    /// The files that the pipeline input of the running command comes from. The stream has no text.
    input_files: Stream,
    /// Whether the output can affect the result. If not, no directory or file is read to produce it.
    needs_output: bool,
    /// Whether any parsed code may have effects.
    has_effects: bool,
    /// Additional states that the running command may produce.
    forked_states: Vec<ShellState>,
}

struct PowerShellInterpreter<'s, 'm> {
    interpreter: &'s mut Interpreter<'m>,
    process: &'s mut Process,
}

/// Interprets `code` in a new PowerShell process.
pub fn run_command(interpreter: &mut Interpreter, state: &ShellState, code: &[u8]) {
    launch::start_process(interpreter, state, cfg!(windows), |shell, state| shell.run_code(state, code, Vec::new()));
}

impl<'m> PowerShellInterpreter<'_, 'm> {
    fn with_depth_limit<T>(&mut self, callback: impl FnOnce(&mut PowerShellInterpreter<'_, 'm>) -> T) -> Option<T> {
        let process = &mut *self.process;
        self.interpreter.with_depth_limit(|interpreter| callback(&mut PowerShellInterpreter { interpreter, process }))
    }

    fn emit(&mut self, value: Value) {
        if self.consume_budget(&value) {
            self.process.output.extend(value.into_items());
        }
    }

    fn consume_budget(&self, value: &Value) -> bool {
        self.interpreter.budget.consume(Resource::Bytes, value.size_in_bytes())
    }

    /// Runs `callback` and returns its output separately.
    fn capture_output<T>(&mut self, needs_output: bool, callback: impl FnOnce(&mut Self) -> T) -> (T, Vec<Value>) {
        let outer = (mem::take(&mut self.process.output), mem::replace(&mut self.process.needs_output, needs_output));
        let result = callback(self);
        self.process.needs_output = outer.1;
        (result, mem::replace(&mut self.process.output, outer.0))
    }

    /// Returns the output of `callback` as an expression's value.
    fn capture_value(&mut self, callback: impl FnOnce(&mut Self)) -> Value {
        let (value, files) =
            self.capture_files(|shell| Value::from_output(shell.capture_output(shell.process.has_effects, callback).1));
        self.interpreter.substituted_reads.extend(files.reads);
        value
    }

    /// Runs `callback` and returns the files that it prints or lists separately. The stream has no text.
    fn capture_files<T>(&mut self, callback: impl FnOnce(&mut Self) -> T) -> (T, Stream) {
        let outer = mem::take(&mut self.interpreter.output);
        let result = callback(self);
        (result, mem::replace(&mut self.interpreter.output, outer))
    }

    fn newline(&self) -> &'static [u8] {
        if self.process.on_windows { b"\r\n" } else { b"\n" }
    }

    /// Formats `values` as the text that a file or program receives.
    fn format_output(&self, values: &[Value]) -> Text {
        values.iter().flat_map(|value| [value.to_display_text(), self.newline().to_vec()]).flatten().collect()
    }
}
