//! Cmdlets that list or stop processes. A process or a connection is a table of its properties.

use std::rc::Rc;

use gatepost_core::process_table::{ProcessDetails, Protocol};

use super::CmdletCall;
use crate::powershell::PowerShellInterpreter;
use crate::powershell::paths::matches_wildcard;
use crate::powershell::value::{Value, fold_case};
use crate::run::{ShellState, Status};
use crate::{SignalCall, SignalCommand};

fn build_object<const N: usize>(properties: [(&str, Value); N]) -> Value {
    Value::Table(properties.into_iter().map(|(name, value)| (name.into(), value)).collect())
}

fn has_listed_name(process: &ProcessDetails, call: &CmdletCall) -> bool {
    call.bound.texts("name").iter().any(|pattern| matches_wildcard(pattern, process.name_stem().as_bytes(), false))
}

/// Whether `values` has `number`, or an object whose `Id` it is.
fn contains_id(values: &[Value], number: u32) -> bool {
    values.iter().any(|value| match value {
        Value::Table(properties) => {
            properties.iter().any(|(name, id)| name == b"id" && contains_id(id.items(), number))
        }
        value => *value != Value::Null && value.to_number() == Some(number.into()),
    })
}

impl PowerShellInterpreter<'_, '_> {
    /// Emits `objects`, and an unknown one if the command line may have started more processes.
    fn emit_listing(&mut self, state: &mut ShellState, objects: Vec<Value>) -> Option<()> {
        state.status = Status::Unknown;
        self.emit(Value::List(objects));
        (!self.interpreter.may_have_changed_processes()).then_some(())
    }

    /// Reports that the processes which `is_match` accepts are stopped.
    fn stop_processes(&mut self, state: &ShellState, is_match: impl Fn(&ProcessDetails) -> bool) {
        let processes = self.interpreter.process_table.select_processes(is_match);
        let call = processes.map(|processes| SignalCall::new("Stop-Process", SignalCommand::StopProcess, processes));
        self.interpreter.report_signal(state, call);
    }

    /// The method `Kill` of a process.
    pub(in crate::powershell) fn kill_process(&mut self, state: &ShellState, object: &Value) -> Value {
        self.stop_processes(state, |process| contains_id(object.items(), process.pid));
        Value::Null
    }
}

pub fn stop_process(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let targets = call.bound.get("id").map(Value::items).or(call.input_objects("inputobject")).unwrap_or_default();
    shell.stop_processes(state, |process| contains_id(targets, process.pid) || has_listed_name(process, call));
    state.status = Status::Unknown;
    (!call.bound.has("passthru")).then_some(())
}

pub fn get_process(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let ids = call.input_objects("id");
    let is_known = call.bound.named.values().chain(ids.unwrap_or_default()).all(Value::is_known);
    let table = (shell.process.needs_output && is_known).then(|| Rc::clone(&shell.interpreter.process_table))?;
    let processes = table.select_processes(|process| {
        ids.is_none_or(|ids| contains_id(ids, process.pid))
            && (!call.bound.has("name") || has_listed_name(process, call))
    })?;
    let to_object = |process: &ProcessDetails| {
        build_object([
            ("id", Value::Number(process.pid.into())),
            ("name", Value::Text(process.name_stem().into())),
            ("processname", Value::Text(process.name_stem().into())),
            ("commandline", Value::Text(process.to_command_line().into())),
        ])
    };
    shell.emit_listing(state, processes.into_iter().map(to_object).collect())
}

/// Only the class `Win32_Process`, without a filter or with `Name = '...'`.
pub fn get_cim_instance(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let is_needed = shell.process.needs_output && fold_case(&call.bound.text("classname")?) == "win32_process";
    let table = is_needed.then(|| Rc::clone(&shell.interpreter.process_table))?;
    let filter = call.bound.text("filter").map(|filter| fold_case(&filter).replace(' ', ""));
    let name =
        filter.as_ref().map_or(Some(None), |filter| filter.strip_prefix("name='")?.strip_suffix(".exe'").map(Some))?;
    let processes =
        table.select_processes(|process| name.is_none_or(|name| process.name_stem().eq_ignore_ascii_case(name)))?;
    let to_object = |process: &ProcessDetails| {
        build_object([
            ("processid", Value::Number(process.pid.into())),
            ("parentprocessid", Value::Number(process.parent_pid.into())),
            ("name", Value::Text(process.name.clone().into())),
            ("commandline", Value::Text(process.to_command_line().into())),
        ])
    };
    shell.emit_listing(state, processes.into_iter().map(to_object).collect())
}

pub fn get_tcp_connection(shell: &mut PowerShellInterpreter, state: &mut ShellState, call: &CmdletCall) -> Option<()> {
    let is_known = call.bound.named.values().all(Value::is_known);
    let table = (shell.process.needs_output && is_known).then(|| Rc::clone(&shell.interpreter.process_table))?;
    let (ports, states) = (call.bound.get("localport").map(Value::items), call.bound.texts("state"));
    let objects = table.list_sockets()?.iter().filter(|socket| socket.protocol == Protocol::Tcp).filter_map(|socket| {
        let socket_state: &[u8] = if socket.is_listening { b"Listen" } else { b"Established" };
        let is_match = ports.is_none_or(|ports| contains_id(ports, socket.local_port.into()))
            && (states.is_empty() || states.iter().any(|listed| listed.eq_ignore_ascii_case(socket_state)));
        is_match.then(|| {
            build_object([
                ("owningprocess", Value::Number(socket.pid.into())),
                ("localport", Value::Number(socket.local_port.into())),
                ("state", Value::Text(socket_state.into())),
            ])
        })
    });
    shell.emit_listing(state, objects.collect())
}
