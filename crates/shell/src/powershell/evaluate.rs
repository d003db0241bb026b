//! The values of expressions, and assignment.

use super::PowerShellInterpreter;
use super::syntax::tree::{Expression, Step};
use super::value::{Value, fold_case};
use crate::run::ShellState;

impl PowerShellInterpreter<'_, '_> {
    pub(super) fn evaluate(&mut self, state: &mut ShellState, expression: &Expression) -> Value {
        let value = self.with_depth_limit(|shell| shell.evaluate_unbounded(state, expression));
        value.filter(|value| self.consume_budget(value)).unwrap_or(Value::Unknown)
    }

    fn evaluate_all(&mut self, state: &mut ShellState, expressions: &[Expression]) -> Vec<Value> {
        expressions.iter().map(|expression| self.evaluate(state, expression)).collect()
    }

    fn evaluate_unbounded(&mut self, state: &mut ShellState, expression: &Expression) -> Value {
        match expression {
            Expression::Text(text) => Value::Text(text.clone()),
            Expression::Number(number) => Value::Number(*number),
            Expression::Unknown | Expression::Type(_) => Value::Unknown,
            Expression::Variable(name) => self.get_variable(state, name),
            Expression::Interpolated(parts) => {
                Value::Text(self.evaluate_all(state, parts).iter().flat_map(Value::to_text).collect())
            }
            Expression::List(items) => Value::from_items(self.evaluate_all(state, items)),
            Expression::Table(entries) => {
                let mut table = Value::Table(Vec::new());
                for (key, value) in entries {
                    table.insert(self.evaluate(state, key).to_text(), self.evaluate_block(state, value));
                    if !self.consume_budget(&table) {
                        return Value::Unknown;
                    }
                }
                table
            }
            Expression::Group(block) => self.evaluate_block(state, block),
            Expression::Array(block) => Value::List(self.evaluate_block(state, block).into_items()),
            Expression::Script(script) => Value::Script(script.clone()),
            Expression::Unary(operator, operand) => self.evaluate_unary(state, operator, operand),
            Expression::Cast(name, operand) => cast_value(name, self.evaluate(state, operand)),
            Expression::Operations(first, rest) => self.evaluate_operations(state, first, rest),
            Expression::Ternary(parts) => match self.evaluate(state, &parts[0]).to_bool() {
                Some(truth) => self.evaluate(state, &parts[if truth { 1 } else { 2 }]),
                None => {
                    self.evaluate_all(state, &parts[1..]);
                    Value::Unknown
                }
            },
            Expression::Access(first, steps) => self.evaluate_access(state, first, steps),
        }
    }

    fn evaluate_unary(&mut self, state: &mut ShellState, operator: &str, operand: &Expression) -> Value {
        let value = self.evaluate(state, operand);
        match operator {
            "!" | "-not" => Value::from_bool(value.to_bool().map(|truth| !truth)),
            "-" | "+" => self.apply_operator(Value::Number(0), operator, value),
            "," => Value::from_items([value]),
            "-join" => Value::Text(value.to_texts().concat()),
            "++" | "--" => {
                let stepped = self.apply_operator(value, &operator[1..], Value::Number(1));
                self.assign(state, operand, stepped);
                Value::Unknown
            }
            _ => Value::Unknown,
        }
    }

    fn evaluate_operations(
        &mut self,
        state: &mut ShellState,
        first: &Expression,
        rest: &[(String, Expression)],
    ) -> Value {
        let mut left = self.evaluate(state, first);
        for (operator, right) in rest {
            left = match (operator.as_str(), left.to_bool()) {
                ("and", Some(truth @ false)) | ("or", Some(truth @ true)) => Value::Bool(truth),
                ("??", Some(_)) if left != Value::Null => left,
                _ => {
                    let right = self.evaluate(state, right);
                    self.apply_operator(left, operator, right)
                }
            };
        }
        left
    }

    fn evaluate_access(&mut self, state: &mut ShellState, first: &Expression, steps: &[Step]) -> Value {
        let mut value = self.evaluate(state, first);
        for (index, step) in steps.iter().enumerate() {
            let (Step::Property(name) | Step::Method(name, _) | Step::Index(name)) = step;
            let key = self.evaluate(state, name);
            let name = fold_case(&key.to_text());
            value = match (step, (index == 0).then_some(first)) {
                (Step::Method(_, arguments), owner) => {
                    let arguments = self.evaluate_all(state, arguments);
                    match (owner, name.as_str(), &value) {
                        (Some(Expression::Type(class)), ..) => self.call_static_method(state, class, &name, &arguments),
                        // These change the collection itself.
                        (
                            Some(variable @ Expression::Variable(_)),
                            "add" | "addrange" | "remove" | "clear",
                            Value::List(_) | Value::Table(_),
                        ) => {
                            let grows = name.starts_with("add") && matches!(value, Value::List(_));
                            let changed = if grows {
                                Value::from_items([value].into_iter().chain(arguments))
                            } else {
                                Value::Unknown
                            };
                            self.assign(state, variable, changed);
                            Value::Unknown
                        }
                        _ => self.call_method(state, value, &name, &arguments),
                    }
                }
                (Step::Property(_), _) => self.get_property(state, &value, &name),
                (Step::Index(_), _) if matches!(value, Value::Table(_)) => self.get_property(state, &value, &name),
                (Step::Index(_), _) => get_element(&value, &key).unwrap_or(Value::Unknown),
            };
            if !self.consume_budget(&value) {
                return Value::Unknown;
            }
        }
        value
    }

    pub(super) fn assign(&mut self, state: &mut ShellState, target: &Expression, value: Value) {
        match target {
            Expression::Variable(name) => self.set_variable(state, name, value),
            Expression::Cast(name, target) => self.assign(state, target, cast_value(name, value)),
            Expression::List(targets) => {
                let rest = if value.is_known() { Value::Null } else { Value::Unknown };
                let mut items = if value.is_known() { value.into_items() } else { Vec::new() }.into_iter();
                for (index, target) in targets.iter().enumerate() {
                    let count = if index + 1 == targets.len() { usize::MAX } else { 1 };
                    let taken: Vec<_> = items.by_ref().take(count).collect();
                    self.assign(state, target, if taken.is_empty() { rest.clone() } else { Value::from_output(taken) });
                }
            }
            Expression::Access(owner, steps) if matches!(**owner, Expression::Variable(_)) => {
                let mut container = self.evaluate(state, owner);
                match (steps.as_slice(), &container) {
                    // Setting a timestamp or attribute does not change which file the item refers to.
                    (_, Value::Item(_)) => {}
                    ([Step::Property(key) | Step::Index(key)], _) => {
                        container.insert(self.evaluate(state, key).to_text(), value)
                    }
                    _ => container = Value::Unknown,
                }
                self.assign(state, owner, container);
            }
            _ => _ = self.evaluate(state, target),
        }
    }
}

fn get_element(list: &Value, index: &Value) -> Option<Value> {
    let items = Some(list).filter(|list| list.is_known() && matches!(list, Value::List(_) | Value::Item(_)))?.items();
    let index = isize::try_from(index.to_number()?).ok()?;
    let position = if index < 0 { items.len().checked_add_signed(index)? } else { index.unsigned_abs() };
    Some(items.get(position).cloned().unwrap_or_default())
}

fn cast_value(name: &str, value: Value) -> Value {
    match name {
        "void" => Value::Null,
        "string" => Value::Text(value.to_text()),
        "bool" => Value::from_bool(value.to_bool()),
        "int" | "long" => value.to_number().map_or(Value::Unknown, Value::Number),
        "array" | "string[]" | "object[]" => Value::List(value.into_items()),
        "ordered" | "hashtable" | "pscustomobject" | "scriptblock" => value,
        _ => Value::Unknown,
    }
}
