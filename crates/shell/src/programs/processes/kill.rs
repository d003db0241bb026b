//! `kill`, `killall` and `taskkill`.

use std::time::Duration;

use bstr::ByteSlice;
use gatepost_core::process_table::ProcessDetails;

use super::signal::extract_signal_option;
use super::{Invocation, SignalCall, SignalCommand, compile_pattern};
use crate::options::Options;
use crate::text;

/// Linux truncates a process's name to this length.
const MAX_PROCESS_NAME_BYTES: usize = 15;

pub(super) fn evaluate_kill(invocation: &Invocation) -> Option<SignalCall> {
    let args: Vec<_> = invocation.args.iter().map(Vec::as_slice).collect();
    let (signal, operands) = match args[..] {
        [b"-l" | b"-L" | b"--list" | b"--table" | b"--help", ..] => return None,
        [b"-s" | b"-n" | b"--signal", signal, ref operands @ ..] => (Some(signal), operands),
        [b"--", ref operands @ ..] => (None, operands),
        [[b'-', signal @ ..], ref operands @ ..] => {
            (Some(signal.strip_prefix(b"-signal=").unwrap_or(signal)), operands)
        }
        ref operands => (None, operands),
    };
    let command = SignalCommand::from_signal(signal)?;
    // A job, `0` and an unknown value such as `$!` name the shell's own processes.
    let words = operands.iter().flat_map(|operand| operand.fields());
    let targets: Vec<i64> = words.filter_map(text::parse_number).filter(|&target| target != 0).collect();
    if targets.is_empty() {
        return None;
    }
    let processes = invocation.table.select_processes(|process| {
        targets.iter().any(|&target| match target {
            -1 => process.pid > 1,
            ..0 => process.group_id.map(u64::from) == Some(target.unsigned_abs()),
            _ => i64::from(process.pid) == target,
        })
    })?;
    Some(SignalCall::new("kill", command, processes))
}

/// Whether `process` runs the program `name`, also if its own name is truncated.
pub(super) fn has_program_name(process: &ProcessDetails, name: &[u8], ignores_case: bool) -> bool {
    let is_equal =
        |left: &[u8], right: &[u8]| if ignores_case { left.eq_ignore_ascii_case(right) } else { left == right };
    let process_name = process.name_stem().as_bytes();
    if process_name.len() != MAX_PROCESS_NAME_BYTES || name.len() <= MAX_PROCESS_NAME_BYTES {
        return is_equal(process_name, name);
    }
    let mut program_names = process.arguments.iter().map(|argument| text::base_name(argument.as_bytes()));
    let full_name = program_names.find(|program_name| program_name.starts_with(process_name));
    full_name.map_or(is_equal(process_name, &name[..MAX_PROCESS_NAME_BYTES]), |full_name| is_equal(full_name, name))
}

pub(super) fn evaluate_killall(invocation: &Invocation) -> Option<SignalCall> {
    let (signal, args) = extract_signal_option(invocation.args);
    let table = "I,ignore-case g,process-group y,younger-than= o,older-than= l,list r,regexp m s,signal= u,user= \
                 V,version n,ns= Z,context=";
    let options = Options::parse(table, &args);
    if options.asks_for_help
        || options.has_any(&["list", "version"])
        || (options.operands.is_empty() && !options.has("user"))
    {
        return None;
    }
    let command = SignalCommand::from_signal(options.value("signal").or(signal))?;
    let ignores_case = options.has("ignore-case");
    let parse_age = |name| options.value(name).map_or(Some(None), |age| parse_duration(age).map(Some));
    let (min_age, max_age) = (parse_age("older-than")?, parse_age("younger-than")?);
    let mut processes = Vec::new();
    for name in &options.operands {
        // `-m` is the option on macOS.
        processes.extend(if options.has_any(&["regexp", "m"]) {
            let regex = compile_pattern(name, ignores_case)?;
            invocation.table.select_processes(|process| regex.is_match(&process.name))?
        } else if name.contains(&b'/') {
            let (path, paths_in_use) = (invocation.resolve_path(name)?, invocation.table.list_paths_in_use()?);
            invocation
                .table
                .select_processes(|process| paths_in_use.iter().any(|used| used.0 == process.pid && used.1 == path))?
        } else {
            invocation.table.select_processes(|process| has_program_name(process, name, ignores_case))?
        });
    }
    if options.operands.is_empty() {
        processes = invocation.table.select_processes(|_| true)?;
    }
    processes.retain(|process| {
        options.value("user").is_none_or(|user| invocation.is_run_by(process, user))
            && (min_age.unwrap_or_default()..max_age.unwrap_or(Duration::MAX)).contains(&process.age)
    });
    if options.has("process-group") {
        processes =
            invocation.table.select_processes(|member| processes.iter().any(|it| it.group_id == member.group_id))?;
    }
    Some(SignalCall::new("killall", command, processes))
}

/// Parses a time of `killall`, such as `90s` or `2h`.
fn parse_duration(word: &[u8]) -> Option<Duration> {
    let (unit, count) = word.split_last()?;
    let unit_seconds = [1, 60, 3600, 86_400, 604_800, 2_419_200, 31_536_000][b"smhdwMy".find_byte(*unit)?];
    Duration::try_from_secs_f64(text::parse_number::<f64>(count)? * f64::from(unit_seconds)).ok()
}

pub(super) fn evaluate_taskkill(invocation: &Invocation) -> Option<SignalCall> {
    let (mut pids, mut patterns, mut is_forced, mut includes_children) = (Vec::new(), Vec::new(), false, false);
    let (mut args, mut filters) = (invocation.args.iter().map(|arg| arg.to_ascii_lowercase()), Vec::new());
    while let Some(arg) = args.next() {
        // In Git Bash an option starts with `//`.
        match arg.trim_start_with(|character| matches!(character, '/' | '-')) {
            b"pid" => pids.push(text::parse_number::<u32>(&args.next()?)),
            b"im" => patterns.push(args.next()?),
            b"fi" => filters.push(args.next()?),
            b"f" => is_forced = true,
            b"t" => includes_children = true,
            // Another machine, the help text, or an error.
            _ => return None,
        }
    }
    let has_image_name = |process: &ProcessDetails, pattern: &[u8]| {
        let stem = process.name_stem().to_ascii_lowercase();
        [format!("{stem}.exe"), stem].iter().any(|name| text::matches_pattern(pattern, name.as_bytes()))
    };
    let has_selector = !pids.is_empty() || !patterns.is_empty();
    let mut processes = invocation.table.select_processes(|process| {
        !has_selector
            || pids.contains(&Some(process.pid))
            || patterns.iter().any(|pattern| has_image_name(process, pattern))
    })?;
    for filter in &filters {
        let [property, operator @ (b"eq" | b"ne"), value] = filter.fields().collect::<Vec<_>>()[..] else {
            return None;
        };
        match property {
            b"imagename" => processes.retain(|process| has_image_name(process, value) == (operator == b"eq")),
            b"pid" => {
                processes.retain(|process| (text::parse_number(value) == Some(process.pid)) == (operator == b"eq"))
            }
            _ => return None,
        }
    }
    let mut call = SignalCall::new("taskkill", SignalCommand::Taskkill { is_forced }, processes);
    while includes_children {
        let is_new_child =
            |process: &ProcessDetails| call.pids.contains(&process.parent_pid) && !call.pids.contains(&process.pid);
        let children = invocation.table.select_processes(is_new_child)?;
        includes_children = !children.is_empty();
        call.pids.extend(children.iter().map(|child| child.pid));
    }
    (has_selector || !filters.is_empty()).then_some(call)
}
