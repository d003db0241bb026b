//! `ps`, in the forms whose output is filtered for pids.

use bstr::ByteSlice;
use gatepost_core::process_table::ProcessDetails;

use super::Invocation;

/// Columns that the process table lacks are printed as `-`.
pub(super) fn list_ps_output(invocation: &Invocation) -> Option<Vec<String>> {
    let (mut lists_all, mut has_header, mut names, mut columns) = (false, true, Vec::new(), Vec::new());
    let (mut args, mut default_columns) = (invocation.args.iter().map(|arg| arg.to_str().ok()), None);
    while let Some(arg) = args.next() {
        let arg = arg?;
        if matches!(arg, "--no-headers" | "--no-heading") {
            has_header = false;
            continue;
        }
        let (letters, is_bsd) = arg
            .strip_prefix('-')
            .filter(|_| arg != "-aux")
            .map_or((arg.trim_start_matches('-'), true), |letters| (letters, false));
        for (index, letter) in letters.char_indices() {
            match (letter, is_bsd) {
                ('e' | 'A', false) | ('x', _) => lists_all = true,
                ('u', true) => default_columns = Some("user,pid,%cpu,%mem,vsz,rss,tty,stat,start,time,command"),
                ('f', false) => default_columns = Some("uid,pid,ppid,c,stime,tty,time,cmd"),
                ('a', true) => _ = default_columns.get_or_insert("pid,tty,stat,time,command"),
                ('a' | 'w', _) | ('f', true) => {}
                ('o', _) | ('C', false) => {
                    let value = Some(&letters[index + 1..])
                        .filter(|attached| !attached.is_empty())
                        .or_else(|| args.next()?)?;
                    if letter == 'o' { &mut columns } else { &mut names }.extend(value.split([',', ' ']));
                    break;
                }
                _ => return None,
            }
        }
    }
    if !lists_all && names.is_empty() {
        return None;
    }
    if columns.is_empty() {
        columns.extend(default_columns.unwrap_or("pid,tty,time,comm").split(','));
    }
    let processes = invocation.table.select_processes(|process| lists_all || names.contains(&process.name.as_str()))?;
    let header =
        (has_header && columns.iter().any(|column| !column.ends_with('='))).then(|| columns.join(" ").to_uppercase());
    let format_row =
        |process| columns.iter().map(|column| format_cell(invocation, process, column)).collect::<Vec<_>>().join(" ");
    Some(header.into_iter().chain(processes.into_iter().map(format_row)).collect())
}

fn format_cell(invocation: &Invocation, process: &ProcessDetails, column: &str) -> String {
    match (column.trim_end_matches('='), invocation.user_name) {
        ("pid", _) => process.pid.to_string(),
        ("ppid", _) => process.parent_pid.to_string(),
        ("pgid", _) if let Some(group_id) = process.group_id => group_id.to_string(),
        ("comm" | "ucomm", _) => process.name.clone(),
        ("args" | "cmd" | "command", _) => process.to_command_line(),
        ("user" | "uid", Some(name)) if invocation.is_run_by(process, name) => name.to_str_lossy().into_owned(),
        _ => "-".to_owned(),
    }
}
