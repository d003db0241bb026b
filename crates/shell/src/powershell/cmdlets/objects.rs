//! Cmdlets that pass objects along a pipeline.

use super::CmdletCall;
use crate::powershell::PowerShellInterpreter;
use crate::powershell::value::{Value, fold_case};
use crate::run::{ShellState, Status};

impl PowerShellInterpreter<'_, '_> {
    /// Returns the `items` that pass `test`. An item with an unknown result becomes `Value::Unknown`.
    pub(in crate::powershell) fn filter_items(
        &mut self,
        state: &mut ShellState,
        items: Vec<Value>,
        test: impl Fn(&mut Self, &mut ShellState, &Value) -> Value,
    ) -> Vec<Value> {
        let apply_test = |item: Value| match test(self, state, &item).to_bool() {
            Some(passes) => passes.then_some(item),
            None => Some(Value::Unknown),
        };
        let mut retained: Vec<_> = items.into_iter().filter_map(apply_test).collect();
        retained.dedup_by(|one, other| *one == Value::Unknown && *other == Value::Unknown);
        retained
    }
}

pub fn write_output(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    state.status = Status::Success;
    call.input_objects("inputobject")
        .unwrap_or_default()
        .iter()
        .chain(&call.bound.rest)
        .for_each(|value| shell.emit(value.clone()));
    Some(())
}

pub fn for_each_object(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let bound = &call.bound;
    let mut blocks: Vec<_> = bound.get("process").or(bound.get("membername")).into_iter().chain(&bound.rest).collect();
    // Of several blocks, the first and the last run once.
    let begin = bound.get("begin").or_else(|| (blocks.len() > 1).then(|| blocks.remove(0)));
    let end = bound.get("end").or_else(|| (blocks.len() > 1).then(|| blocks.pop()).flatten());
    let items = call.input.as_deref().unwrap_or(&[Value::Null]);
    let iterations = items.iter().flat_map(|item| blocks.iter().map(move |block| (*block, item)));
    let (begin, end) = (begin.map(|block| (block, &Value::Null)), end.map(|block| (block, &Value::Null)));
    for (block, item) in begin.into_iter().chain(iterations).chain(end) {
        shell.consume_budget(item).then_some(())?;
        match block {
            Value::Script(script) => shell.run_for_item(state, script, item),
            member => shell.emit(shell.get_property(state, item, &fold_case(&member.to_text()))),
        }
    }
    Some(())
}

pub fn where_object(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let (subject, operator) =
        (call.bound.get("property")?, call.bound.rest.first().map(|name| fold_case(&name.to_text())));
    let retained =
        shell.filter_items(state, call.input.clone()?, |shell, state, item| match (subject, operator.as_deref()) {
            (Value::Script(script), _) => shell.evaluate_for_item(state, script, item),
            (name, operator) => {
                let value = shell.get_property(state, item, &fold_case(&name.to_text()));
                match (operator.and_then(|name| name.strip_prefix('-')), call.bound.get("value")) {
                    (None, _) => value,
                    (Some(operator), Some(other)) => shell.apply_operator(value, operator, other.clone()),
                    _ => Value::Unknown,
                }
            }
        });
    shell.emit(Value::List(retained));
    Some(())
}

pub fn select_object(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let all = Some(Value::List(call.input.clone()?)).filter(Value::is_known)?;
    let count =
        |name, default| call.bound.get(name).map_or(Some(default), |count| usize::try_from(count.to_number()?).ok());
    let items = all.items().get(count("skip", 0)?..).unwrap_or_default();
    let items = &items[..count("first", usize::MAX)?.min(items.len())];
    let selected = Value::List(items[items.len().saturating_sub(count("last", usize::MAX)?)..].to_vec());
    let selected = match call.bound.text("expandproperty") {
        Some(name) => {
            Value::from_items(selected.items().iter().map(|item| shell.get_property(state, item, &fold_case(&name))))
        }
        None => selected,
    };
    let items = selected.items();
    let is_included = |&index: &usize| !call.bound.is_switch_set("unique") || !items[..index].contains(&items[index]);
    shell.emit(Value::from_items((0..items.len()).filter(is_included).map(|index| items[index].clone())));
    Some(())
}

/// Does not sort. Prepends an unknown object, so that a later selection by position is unknown too.
pub fn sort_object(shell: &mut PowerShellInterpreter, _: &mut ShellState, call: &CmdletCall) -> Option<()> {
    shell.emit(Value::from_items([Value::Unknown].into_iter().chain(call.input.clone()?)));
    Some(())
}
