//! Reading and setting variables.

use std::rc::Rc;

use bstr::ByteSlice;
use gatepost_core::paths;

use super::shell_state::Variable;
use super::{Interpreter, ShellOption, ShellState};
use crate::limits::Resource;
use crate::text::{self, Text};

impl ShellState {
    pub(super) fn set_variable(&mut self, name: &str, variable: Variable) {
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), Rc::new(variable));
    }

    pub fn export(&mut self, name: &str, value: &[u8]) {
        self.set_variable(name, Variable { values: vec![value.to_vec()], exported: true });
    }

    pub fn unset(&mut self, name: &str) {
        self.set_variable(name, Variable::default());
    }

    pub fn clear_environment(&mut self) {
        self.variables = Rc::default();
        self.environment_cleared = true;
    }

    /// Restores the variables in `saved`.
    pub(super) fn restore_variables(&mut self, saved: &[(String, Option<Rc<Variable>>)]) {
        for (name, variable) in saved.iter().rev() {
            let variables = Rc::make_mut(&mut self.variables);
            match variable {
                Some(variable) => variables.insert(name.clone(), variable.clone()),
                None => variables.remove(name),
            };
        }
    }

    /// Returns the variable `name` if the command line itself exports it.
    pub fn get_exported(&self, name: &str) -> Option<&[u8]> {
        self.variables.get(name).filter(|variable| variable.exported)?.values.first().map(Vec::as_slice)
    }

    pub fn field_separators(&self) -> Text {
        self.variables.get("IFS").and_then(|set| set.values.first().cloned()).unwrap_or_else(|| b" \t\n".to_vec())
    }

    /// Arithmetic is not evaluated, so the variables of an expression that assigns become unknown.
    pub fn invalidate_arithmetic_targets(&mut self, expression: &[u8]) {
        if ["=", "++", "--"].iter().any(|operator| expression.contains_str(operator)) {
            let names = expression.split(|&byte| !text::is_name_byte(byte));
            for name in names.filter(|name| name.first().is_some_and(|first| !first.is_ascii_digit())) {
                self.set_variable(&name.to_str_lossy(), Variable { values: vec![text::unknown()], exported: false });
            }
        }
    }
}

impl Interpreter<'_> {
    fn get_inherited_variable(&self, state: &ShellState, name: &str) -> Option<Text> {
        let is_visible = !state.environment_cleared && !name.is_empty();
        Some(is_visible.then(|| (self.context.get_variable)(name))??.into_encoded_bytes())
    }

    /// Returns the values of `name`, or `None` if neither the command line nor the environment has it.
    pub fn get_values(&self, state: &ShellState, name: &str) -> Option<Vec<Text>> {
        let value = match (name, state.variables.get(name)) {
            (_, Some(variable)) => return Some(variable.values.clone()),
            ("PWD", _) => state.cwd().map_or_else(text::unknown, |cwd| paths::to_bytes(cwd).to_vec()),
            ("BASH_SOURCE", _) => self.scripts.last()?.clone(),
            // The environment's values belong to another shell.
            ("OLDPWD" | "_", _) => text::unknown(),
            _ => self.get_inherited_variable(state, name)?,
        };
        Some(vec![value])
    }

    pub fn get_variable(&self, state: &ShellState, name: &str) -> Option<Text> {
        self.get_values(state, name)?.into_iter().next()
    }

    /// Returns the value of `name` in a child process's environment.
    pub fn get_environment_variable(&self, state: &ShellState, name: &str) -> Option<Text> {
        if state.variables.contains_key(name) {
            state.get_exported(name).map(Text::from)
        } else {
            self.get_inherited_variable(state, name)
        }
    }

    pub fn assign_variable(&self, state: &mut ShellState, name: &str, values: Vec<Text>) {
        // States share their variables until one modifies them (copy on write).
        self.budget.consume(Resource::Bytes, state.variables.len());
        let exported = match state.variables.get(name) {
            Some(old) => old.exported,
            None => self.get_inherited_variable(state, name).is_some(),
        };
        state.set_variable(name, Variable { values, exported: exported || state.has_option(ShellOption::AllExport) });
    }
}
