//! Variables, and with the prefixes `function:` and `alias:`, functions and aliases.

use std::collections::HashMap;
use std::rc::Rc;

use gatepost_core::paths;

use super::PowerShellInterpreter;
use super::value::Value;
use crate::limits::Resource;
use crate::run::{ShellState, Status};

/// Outermost first. Empty while bash runs.
#[derive(Clone, Default, PartialEq)]
pub struct Scopes(Vec<Rc<HashMap<String, Rc<Value>>>>);

impl Scopes {
    pub(super) fn enter(&mut self) {
        self.0.push(Rc::default());
    }

    pub(super) fn leave(&mut self) {
        self.0.pop();
    }

    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().rev().find_map(|scope| scope.get(name)).map(Rc::as_ref)
    }

    /// Keeps equal values and the functions of both. Differing values become unknown.
    pub fn merge(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0).filter(|(own, other)| own != other) {
            let differing = own.keys().chain(other.keys()).filter(|name| own.get(*name) != other.get(*name));
            for name in differing.cloned().collect::<Vec<_>>() {
                let function = own.get(&name).or(other.get(&name)).filter(|_| name.starts_with("function:"));
                let value = function.cloned().unwrap_or_else(|| Rc::new(Value::Unknown));
                Rc::make_mut(own).insert(name, value);
            }
        }
    }
}

/// Returns `name` without its scope qualifier, and whether that selects the outermost scope.
fn strip_scope(name: &str) -> (&str, bool) {
    match name.split_once(':') {
        Some(("script" | "global", name)) => (name, true),
        Some(("local" | "private" | "using", name)) => (name, false),
        _ if name == "psitem" => ("_", false),
        _ => (name, false),
    }
}

impl PowerShellInterpreter<'_, '_> {
    fn to_environment_name(&self, name: &str) -> Option<String> {
        name.strip_prefix("env:").map(|name| if self.process.on_windows { name.to_uppercase() } else { name.into() })
    }

    /// A variable that the command line did not set is unknown, because a profile may have set it.
    pub(super) fn get_variable(&self, state: &ShellState, name: &str) -> Value {
        if let Some(name) = self.to_environment_name(name) {
            let unset = if state.variables.contains_key(&name) { Value::Null } else { Value::Unknown };
            return self.interpreter.get_environment_variable(state, &name).map_or(unset, Value::Text);
        }
        match strip_scope(name).0 {
            "null" => Value::Null,
            "true" => Value::Bool(true),
            "false" => Value::Bool(false),
            "iswindows" => Value::Bool(self.process.on_windows),
            "?" if state.status == Status::Failure => Value::Bool(false),
            "pwd" => state.cwd().map_or(Value::Unknown, |cwd| Value::Item(paths::to_bytes(cwd).to_vec())),
            "home" => self.get_variable(state, if cfg!(windows) { "env:USERPROFILE" } else { "env:HOME" }),
            name => state.scopes.get(name).cloned().unwrap_or(Value::Unknown),
        }
    }

    pub(super) fn set_variable(&self, state: &mut ShellState, name: &str, value: Value) {
        let (scopes, (bare_name, is_outermost)) = (&mut state.scopes.0, strip_scope(name));
        if let Some(name) = self.to_environment_name(name) {
            self.interpreter.budget.consume(Resource::Bytes, state.variables.len());
            return if value == Value::Null { state.unset(&name) } else { state.export(&name, &value.to_text()) };
        }
        if let Some(scope) = if is_outermost { scopes.first_mut() } else { scopes.last_mut() } {
            // States share a scope until one modifies it (copy on write).
            self.interpreter.budget.consume(Resource::Bytes, scope.len() * 8 + value.size_in_bytes());
            Rc::make_mut(scope).insert(bare_name.to_owned(), Rc::new(value));
        }
    }
}
