//! Measures every hook event and every command in every scenario.

use std::cell::Cell;
use std::time::Instant;

use serde_json::json;

use crate::agent_hook::{time_event, time_shell_call};
use crate::inputs::{Inputs, format_source_line};
use crate::scenarios::{self, Scenario};
use crate::timing;

const SHELL_COMMANDS: [&str; 7] = [
    "git log -3",
    "cat .env",
    "grep -r API_KEY .",
    "git add adr && git commit -m Change",
    "git reset --hard",
    "rm -rf target",
    "git push origin HEAD:topic",
];
const EVENTS: [&str; 7] =
    ["SessionStart", "UserPromptSubmit", "Stop", "SubagentStart", "SubagentStop", "ConfigChange", "SessionEnd"];
const COMMANDS: [&str; 29] = [
    "status",
    "overlap adr",
    "explain -- git clean -fd",
    "log",
    "log --summary",
    "config trunk",
    "check --staged",
    "check --all",
    "claim take x",
    "claim list",
    "alloc adr",
    "lock x -- true",
    "scope",
    "steer peer hello",
    "hold release adr",
    "verify --rev HEAD",
    "plan check ../plan.json",
    "worktree list",
    "timeline",
    "timeline adr",
    "undo --list",
    "undo --dry-run",
    "undo --session caller --dry-run",
    "land --dry-run queued",
    "redact .env",
    "worktree prune",
    "sessions",
    "doctor --skip-attacks",
    "install --dry-run",
];

/// Prints the scenarios that `arguments` name, or else all of them.
pub fn print_matrix(inputs: &Inputs, arguments: &[String]) {
    let names = scenarios::SCENARIOS.map(|(name, ..)| name);
    let mut indices: Vec<_> = (0..names.len()).filter(|&index| arguments.iter().any(|it| it == names[index])).collect();
    if indices.is_empty() {
        indices.extend(0..names.len());
    }
    let columns: Vec<_> = indices
        .iter()
        .map(|&index| {
            let (scenario, baseline) = (Scenario::create(inputs, index), timing::measure_median(inputs.baseline()));
            let times =
                [measure_agent_events(&scenario), measure_git_hooks(&scenario), measure_commands(&scenario)].concat();
            times.into_iter().map(|(label, time)| (label, time / baseline)).collect::<Vec<_>>()
        })
        .collect();
    println!(
        "\n| Times the floor | {} |\n|---|{}",
        indices.iter().map(|&index| names[index]).collect::<Vec<_>>().join(" | "),
        "---|".repeat(columns.len())
    );
    for (row, (label, _)) in columns[0].iter().enumerate() {
        let cells = columns.iter().map(|column| format!("{:.*}", usize::from(column[row].1 < 10.0), column[row].1));
        println!("| {label} | {} |", cells.collect::<Vec<_>>().join(" | "));
    }
}

fn measure_agent_events(Scenario { caller, files, .. }: &Scenario) -> Vec<(String, f64)> {
    let (line, mut times) = (Cell::new(1), Vec::new());
    let edit_times = timing::measure_steps(|| {
        let old = format_source_line(line.replace(line.get() + 1));
        let call = caller.build_edit_call(&files[1], &old, "mine");
        let before = time_event(caller, "PreToolUse", call.clone());
        caller.checkout.replace(&files[1], &old, "mine");
        [before, time_event(caller, "PostToolUse", call)]
    });
    times.extend(["Before an edit", "After an edit"].map(str::to_owned).into_iter().zip(edit_times));
    let change_file = || _ = caller.checkout.write("output.txt", fastrand::u64(..).to_string());
    let opaque_times = timing::measure_steps(|| time_shell_call(caller, "python3 tool.py", change_file));
    times.extend(["Before an opaque command", "After it"].map(str::to_owned).into_iter().zip(opaque_times));
    for command in SHELL_COMMANDS {
        let call = || time_event(caller, "PreToolUse", caller.build_call("Bash", json!({ "command": command })));
        times.push((format!("Before `{command}`"), timing::measure_median(call)));
    }
    times.push((
        "After any tool".to_owned(),
        timing::measure_median(|| time_event(caller, "PostToolUse", caller.build_call("Read", json!({})))),
    ));
    for event in EVENTS {
        let fields = json!({ "source": "resume", "file_path": caller.checkout.path(".claude/settings.local.json") });
        let time = timing::measure_median(|| {
            time_event(caller, "UserPromptSubmit", json!({}));
            // The stop check runs only after a turn with a write.
            if event == "Stop" {
                caller.write_file("output.txt", &fastrand::u64(..).to_string());
            }
            time_event(caller, event, fields.clone())
        });
        times.push((event.to_owned(), time));
    }
    times
}

fn measure_git_hooks(Scenario { repo, files, .. }: &Scenario) -> Vec<(String, f64)> {
    repo.sh(&format!("git add {} && git write-tree && echo Change > .git/message", files[1])).assert_success();
    // The remote must have what the remote-tracking refs show, or pre-push scans the history that it lacks.
    let create_remote = r#"set -e; remote="$PWD/.git/origin.git"; git init -q --bare "$remote"
        echo "$PWD/.git/objects" > "$remote/objects/info/alternates"
        git for-each-ref --format='%(objectname) refs/heads/%(refname:lstrip=3)' refs/remotes/origin > "$remote/packed-refs"
        git remote set-url origin "$remote""#;
    repo.sh(create_remote).assert_success();
    let tip = repo.sh("git commit-tree -p origin/main -m Change $(git write-tree)").assert_success().stdout;
    let refs = format!("HEAD {} refs/heads/topic {}\n", tip.trim(), "0".repeat(40));
    let hooks: [(_, &[_], _); 4] = [
        ("pre-commit", &[], ""),
        ("prepare-commit-msg", &[".git/message"], ""),
        ("commit-msg", &[".git/message"], ""),
        ("pre-push", &["origin", "origin"], refs.as_str()),
    ];
    let run = |(hook, args, input): (&str, &[&str], &str)| {
        timing::time_command(
            repo.environment.build_command(&repo.root, repo.path(format!(".git/hooks/{hook}"))).args(args),
            input,
            &[0],
        )
    };
    // Run the hooks in git's order, because each depends on the previous one's state.
    hooks.map(|(name, ..)| name.to_owned()).into_iter().zip(timing::measure_steps(|| hooks.map(run))).collect()
}

fn measure_commands(Scenario { repo, .. }: &Scenario) -> Vec<(String, f64)> {
    let time = |command: &str| {
        // Without its self-tests the doctor cannot report success.
        let exit_codes: &[_] = if command.starts_with("doctor") { &[2] } else { &[0, 1] };
        timing::measure_median(|| timing::time_command(repo.sh(&format!("gatepost {command}")), "", exit_codes))
    };
    let dashboard_ms = timing::measure_median(|| {
        let (started, mut terminal) = (Instant::now(), repo.start_in_terminal("gatepost status --watch", 40));
        terminal.wait_for_text("WORKTREE");
        let elapsed_ms = started.elapsed().as_secs_f64() * 1e3;
        terminal.send_keys("q").assert_exit_code(0);
        elapsed_ms
    });
    let commands = COMMANDS.iter().map(|command| (format!("`{command}`"), time(command)));
    commands.chain([("The dashboard's first screen".to_owned(), dashboard_ms)]).collect()
}
