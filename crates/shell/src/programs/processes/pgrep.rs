//! `pgrep`, `pkill` and `pidof`.

use bstr::ByteSlice;
use gatepost_core::process_table::ProcessDetails;

use super::kill::has_program_name;
use super::signal::extract_signal_option;
use super::{Invocation, SignalCall, SignalCommand, compile_pattern, parse_number_list};
use crate::file_system::{Node, SymlinkMode};
use crate::options::Options;
use crate::text;

const OPTIONS: &str = "signal= q,queue= d,delimiter= l,list-name a,list-full v,inverse c,count f,full g,pgroup= \
                       G,group= i,ignore-case n,newest o,oldest O,older= P,parent= s,session= t,terminal= u,euid= \
                       U,uid= x,exact F,pidfile= r,runstates= cgroup= ns= nslist= env= V,version";
/// These select by properties that the process table lacks.
const UNSUPPORTED_OPTIONS: [&str; 7] = ["group", "terminal", "runstates", "cgroup", "ns", "env", "version"];

fn select_processes<'a>(invocation: &Invocation<'a>, options: &Options) -> Option<Vec<&'a ProcessDetails>> {
    let has_criterion =
        options.has_any(&["pgroup", "parent", "session", "euid", "uid", "pidfile", "older", "newest", "oldest"]);
    let regex = match options.operands[..] {
        _ if options.asks_for_help || options.has_any(&UNSUPPORTED_OPTIONS) => return None,
        [] if has_criterion => None,
        [pattern] => {
            let pattern = if options.has("exact") { [b"^(", pattern, b")$"].concat() } else { pattern.to_vec() };
            Some(compile_pattern(&pattern, options.has("ignore-case"))?)
        }
        _ => return None,
    };
    let parse_ids = |name| options.value(name).map_or(Some(None), |list| parse_number_list::<u32>(list).map(Some));
    let (groups, parents, sessions) = (parse_ids("pgroup")?, parse_ids("parent")?, parse_ids("session")?);
    let pids = options.value("pidfile").map_or(Some(None), |name| read_pid_file(invocation, name).map(Some))?;
    let min_age_seconds = options.value("older").map_or(Some(0), text::parse_number)?;
    let is_listed =
        |ids: &Option<Vec<u32>>, id: Option<u32>| ids.as_ref().is_none_or(|ids| id.is_some_and(|id| ids.contains(&id)));
    let mut processes = invocation.table.select_processes(|process| {
        let is_run_by_any = |users: &[u8]| users.split_str(",").any(|user| invocation.is_run_by(process, user));
        let subject = || if options.has("full") { process.to_command_line() } else { process.name.clone() };
        let is_match = is_listed(&groups, process.group_id)
            && is_listed(&parents, Some(process.parent_pid))
            && is_listed(&sessions, process.session_id)
            && is_listed(&pids, Some(process.pid))
            && process.age.as_secs() >= min_age_seconds
            && options.values("euid").chain(options.values("uid")).all(is_run_by_any)
            && regex.as_ref().is_none_or(|regex| regex.is_match(&subject()));
        is_match != options.has("inverse")
    })?;
    if let Some(order) = options.last_of(&["newest", "oldest"]) {
        let (candidates, get_start) =
            (processes.iter().copied(), |process: &&ProcessDetails| (process.start_time, process.pid));
        let selected =
            if order == "newest" { candidates.max_by_key(get_start) } else { candidates.min_by_key(get_start) };
        processes = Vec::from_iter(selected);
    }
    Some(processes)
}

fn read_pid_file(invocation: &Invocation, name: &[u8]) -> Option<Vec<u32>> {
    let Node::File(content) = invocation.file_system.look_up(invocation.cwd, name, SymlinkMode::Follow) else {
        return None;
    };
    Some(vec![text::parse_number(invocation.file_system.read_content(&content).fields().next()?)?])
}

pub(super) fn evaluate_pkill(invocation: &Invocation) -> Option<SignalCall> {
    let (signal, args) = extract_signal_option(invocation.args);
    let options = Options::parse(OPTIONS, &args);
    let command = SignalCommand::from_signal(options.value("signal").or(signal))?;
    Some(SignalCall::new("pkill", command, select_processes(invocation, &options)?))
}

pub(super) fn list_pgrep_output(invocation: &Invocation) -> Option<Vec<String>> {
    let options = Some(Options::parse(OPTIONS, invocation.args)).filter(|options| !options.has("count"))?;
    let format_line = |process: &ProcessDetails| match (options.has("list-full"), options.has("list-name")) {
        (true, _) => format!("{} {}", process.pid, process.to_command_line()),
        (false, true) => format!("{} {}", process.pid, process.name),
        (false, false) => process.pid.to_string(),
    };
    let lines: Vec<_> = select_processes(invocation, &options)?.into_iter().map(format_line).collect();
    Some(match options.value("delimiter") {
        Some(delimiter) => vec![lines.join(&delimiter.to_str_lossy())],
        None => lines,
    })
}

pub(super) fn list_pidof_output(invocation: &Invocation) -> Option<Vec<String>> {
    let options = Options::parse("s,single-shot q o,omit-pid= S,separator= d=", invocation.args);
    if options.parsed.iter().any(|(name, _)| *name != "single-shot")
        || !options.operands.iter().copied().all(text::is_known)
    {
        return None;
    }
    let processes = invocation.table.select_processes(|process| {
        let program = process.arguments.first().map(|program| text::base_name(program.as_bytes()));
        options
            .operands
            .iter()
            .any(|name| program == Some(text::base_name(name)) || has_program_name(process, name, false))
    })?;
    let max_count = if options.has("single-shot") { 1 } else { usize::MAX };
    Some(vec![
        processes.iter().rev().take(max_count).map(|process| process.pid.to_string()).collect::<Vec<_>>().join(" "),
    ])
}
