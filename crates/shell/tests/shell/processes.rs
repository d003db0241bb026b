//! Which processes a command signals, on a fixed process table. Nothing is run.

use std::path::Path;
use std::time::{Duration, Instant};

use gatepost_core::process_table::{ProcessDetails, Protocol, Socket};
use gatepost_core::{Error, Result};
use gatepost_shell::{
    AnalysisContext, Effect, Effects, ProcessSource, analyze_bash_command, analyze_powershell_command,
};

type Analyzer = fn(&str, &AnalysisContext) -> Effects;

const SOURCE: ProcessSource =
    ProcessSource { list_processes, list_sockets, list_paths_in_use: || Ok(vec![(12, "/".into())]) };

fn list_processes() -> Result<Vec<ProcessDetails>> {
    let rows = [
        (2, 1, 0, "node /srv/daemon.js"),
        (10, 1, 1000, "npm run dev"),
        (11, 10, 1000, "node /app/vite --port 3000"),
        (12, 1, 1000, "node /other/server.js"),
        (13, 1, 1000, "browser"),
        (std::process::id(), 1, 1000, "node analysis"),
    ];
    let processes = rows.map(|(pid, parent_pid, user_id, command_line)| {
        let arguments: Vec<_> = command_line.split(' ').map(str::to_owned).collect();
        let (name, group_id) = (arguments[0].clone(), Some(if pid == 11 { 10 } else { pid }));
        ProcessDetails {
            pid,
            parent_pid,
            group_id,
            user_id: Some(user_id),
            name,
            arguments,
            ..ProcessDetails::default()
        }
    });
    Ok(processes.into())
}

fn list_sockets() -> Result<Vec<Socket>> {
    let server = Socket { pid: 11, protocol: Protocol::Tcp, local_port: 3000, remote_port: None, is_listening: true };
    Ok(vec![server, Socket { pid: 13, local_port: 50_000, remote_port: Some(3000), is_listening: false, ..server }])
}

fn analyze_with_source(analyze: Analyzer, command: &str, processes: ProcessSource) -> Effects {
    let (cwd, deadline) = (tempfile::tempdir().unwrap(), Instant::now() + Duration::from_secs(60));
    let cwd: &Path = cwd.path();
    analyze(command, &AnalysisContext { cwd, get_variable: &|_| None, get_alias: &|_, _| None, processes, deadline })
}

/// Each case is a command, and the equivalent command that names its targets by pid.
#[track_caller]
fn assert_signals(analyze: Analyzer, cases: &[(&str, &str)]) {
    let describe_signals = |command| {
        let effects = analyze_with_source(analyze, command, SOURCE).effects;
        let calls =
            effects.iter().filter_map(|effect| if let Effect::Signal(call) = effect { Some(call) } else { None });
        calls.map(|call| call.command.format_for_pids(&call.pids)).collect::<Vec<_>>().join("; ")
    };
    let results = cases.iter().map(|(command, expected)| (command, expected, describe_signals(command)));
    let mismatches: Vec<_> = results.filter(|(_, expected, actual)| *expected != actual).collect();
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn programs_signal_the_same_processes_in_both_shells() {
    let cases = [
        ("kill 11 99", "kill -TERM 11"),
        ("kill -s KILL 11 12", "kill -KILL 11 12"),
        ("kill -9 -1", "kill -9 10 11 12 13"),
        ("kill -TERM -10", "kill -TERM 10 11"),
        ("pkill node", "kill -TERM 11 12"),
        ("sudo pkill -HUP node", "kill -HUP 2 11 12"),
        ("pkill -f vite --signal=sigint", "kill -INT 11"),
        ("pkill -n -f 'server.js|vite'", "kill -TERM 12"),
        ("sudo pkill -o node", "kill -TERM 2"),
        ("pkill -P 10", "kill -TERM 11"),
        ("killall -9 npm browser", "kill -9 10 13"),
        ("killall -g npm", "kill -TERM 10 11"),
        ("fuser -k 3000/tcp", "kill -KILL 11"),
        ("fuser -k -TERM /", "kill -TERM 12"),
        ("npx --yes kill-port 3000", "kill -KILL 11"),
        ("lsof -ti :3000 | xargs kill", "kill -TERM 11 13"),
        ("lsof -t -i tcp:3000 -sTCP:LISTEN | xargs -r -n1 kill -9", "kill -9 11"),
        ("lsof -i :3000 | grep LISTEN | awk '{print $2}' | xargs kill", "kill -TERM 11"),
        ("ps aux | grep '[v]ite' | awk '{print $2}' | xargs kill", "kill -TERM 11"),
        ("kill $(pgrep -f server.js)", "kill -TERM 12"),
        ("timeout 5 bash -c 'pkill -x npm'", "kill -TERM 10"),
        ("taskkill /F /IM node.exe", "taskkill -F -PID 11 -PID 12"),
        ("cmd /c taskkill /PID 10 /T", "taskkill -PID 10 -PID 11"),
        ("taskkill /FI 'IMAGENAME eq npm*'", "taskkill -PID 10"),
        ("pwsh -c 'Stop-Process -Name npm'", "Stop-Process -Id 10"),
    ];
    assert_signals(analyze_bash_command, &cases);
    assert_signals(analyze_powershell_command, &cases);
}

#[test]
fn signal_zero_no_match_and_unknown_targets_have_no_effect() {
    let commands = [
        "kill -0 11",
        "kill -s 0 11",
        "pkill -0 node",
        "killall -s 0 node",
        "kill -l 11",
        "pkill missing",
        "pkill vite",
        "pkill",
        "killall",
        "taskkill /F",
        "taskkill /IM node.exe /FI 'WINDOWTITLE eq x'",
        "fuser 3000/tcp",
        "fuser -k 3000/udp",
        "lsof -ti :4000 | xargs kill",
        "kill 2",
        "npm start & kill $! %1 0",
        "pkill -f \"$UNKNOWN\"",
        "ssh host pkill node",
        "echo pkill node",
    ];
    assert_signals(analyze_bash_command, &commands.map(|command| (command, "")));
}

#[test]
fn pids_pass_through_variables_loops_and_files() {
    assert_signals(
        analyze_bash_command,
        &[
            ("for pid in $(pgrep node); do kill -9 $pid; done", "kill -9 11 12"),
            ("pgrep node | while read pid; do kill \"$pid\"; done", "kill -TERM 11 12"),
            ("pid=$(lsof -ti:3000 | head -1); [ -n \"$pid\" ] && kill $pid", "kill -TERM 11"),
            ("pgrep node | sort -n | tail -1 | xargs kill", "kill -TERM 12"),
            ("kill 12 11; kill 10 11", "kill -TERM 10 11 12"),
            ("echo 12 > app.pid; kill $(cat app.pid); pkill -9 -F app.pid", "kill -TERM 12; kill -9 12"),
            ("echo 'pkill -f vite' > stop.sh; make; sh stop.sh", "kill -TERM 11"),
            // The listing is outdated, so the condition may hold.
            ("make & [ -z \"$(pgrep make)\" ] || kill 13", "kill -TERM 13"),
        ],
    );
}

#[test]
fn cmdlets_stop_the_processes_that_they_select() {
    let connections = "Get-NetTCPConnection -LocalPort 3000 -ErrorAction SilentlyContinue";
    assert_signals(
        analyze_powershell_command,
        &[
            ("Stop-Process -Id 11,12 -Force", "Stop-Process -Id 11,12"),
            ("spps -Name NO*", "Stop-Process -Id 11,12"),
            ("Get-Process node | Where-Object { $_.CommandLine -like '*vite*' } | Stop-Process", "Stop-Process -Id 11"),
            ("$server = Get-Process -Id 12; Stop-Process $server", "Stop-Process -Id 12"),
            ("(Get-Process npm).Kill()", "Stop-Process -Id 10"),
            (&format!("Stop-Process -Id ({connections}).OwningProcess"), "Stop-Process -Id 11"),
            (
                &format!("{connections} | select -ExpandProperty OwningProcess -Unique | % {{ Stop-Process -Id $_ }}"),
                "Stop-Process -Id 11",
            ),
            (
                "Get-CimInstance Win32_Process -Filter \"Name='npm.exe'\" | % { Stop-Process -Id $_.ProcessId }",
                "Stop-Process -Id 10",
            ),
            ("Stop-Process -Name node -WhatIf", ""),
            ("Get-Process missing | Stop-Process", ""),
        ],
    );
}

#[test]
fn read_only_commands_do_not_read_the_process_table() {
    let source = ProcessSource { list_processes: || unreachable!(), list_sockets: || unreachable!(), ..SOURCE };
    for analyze in [analyze_bash_command, analyze_powershell_command] {
        for command in ["pgrep -f vite", "ps aux | grep node | head -5", "Get-Process node"] {
            assert!(analyze_with_source(analyze, command, source).is_read_only, "{command}");
        }
    }
}

#[test]
fn unreadable_table_is_reported_as_unchecked() {
    let source = ProcessSource { list_sockets: || Err(Error::new("no table")), ..SOURCE };
    let unchecked = analyze_with_source(analyze_bash_command, "kill $(lsof -ti :3000)", source).unchecked;
    assert_eq!(unchecked, ["which processes the command signals: no table"]);
}
