//! Measures the agent hook through the client's registered hook command.

use std::cell::Cell;

use gatepost_fixtures::{Agent, TestEnvironment};
use serde_json::{Value, json};

use crate::inputs::{Inputs, Size, add_sparse_worktree, format_source_line, write_files};
use crate::table::{Row, Target};
use crate::timing::{self, Measurement};

const PEER_COUNT: usize = 8;
const REMOVED_FILE_COUNT: usize = 50_000;

pub fn time_event(agent: &Agent, event: &str, call: Value) -> f64 {
    timing::time_command(agent.build_hook_command(event), &agent.build_payload(event, call).to_string(), &[0])
}

/// Times the hooks before and after `command`. `execute` runs between them.
pub fn time_shell_call(agent: &Agent, command: &str, execute: impl FnOnce()) -> [f64; 2] {
    let call = agent.build_call("Bash", json!({ "command": command }));
    let before = time_event(agent, "PreToolUse", call.clone());
    execute();
    [before, time_event(agent, "PostToolUse", call)]
}

pub fn measure_removal(inputs: &Inputs) -> Vec<Row> {
    let repo = inputs.create_clone(Size::Tiny, "removal").with_gatepost_installed();
    let agent = Agent::start(&repo, "caller");
    write_files(&repo, "new", REMOVED_FILE_COUNT, 1);
    agent.evaluate_command("rm -rf new").assert_asked("discard/unsaved");
    repo.sh("sync").assert_success();
    let build_row = |command| {
        let before: Measurement = Box::new(|| time_shell_call(&agent, command, || {})[0]);
        let [baseline, gatepost_ms] = timing::measure_medians(5, [&inputs.baseline(), &before]);
        let label = format!("Agent hook, `{command}` of {REMOVED_FILE_COUNT} untracked files");
        Row { label, baseline, gatepost_ms, competitor: None, target: Target::MaxMilliseconds(1000.0) }
    };
    ["rm -rf new", "git clean -fd"].map(build_row).into()
}

pub fn measure_edits(inputs: &Inputs) -> Vec<Row> {
    [Size::Mid, Size::Big].into_iter().flat_map(|size| measure_edit(inputs, size)).collect()
}

/// Every peer has a worktree, a commit of its own and an uncommitted change to other lines of the file being edited.
fn measure_edit(inputs: &Inputs, size: Size) -> [Row; 2] {
    let repo = inputs.create_clone(size, "edit").with_gatepost_installed();
    let edited_files: Vec<_> = size.edited_files().collect();
    let peers: Vec<_> = (1..=PEER_COUNT)
        .map(|number| {
            let worktree = add_sparse_worktree(&repo, &format!("peer-{size}-{number}"), &edited_files);
            let peer = Agent::start(&worktree, &format!("peer-{number}"));
            peer.checkout.replace(&edited_files[number], &format_source_line(1), "committed").commit_without_hooks();
            peer.edit_file(&edited_files[0], &format_source_line(number * 10), "theirs");
            peer
        })
        .collect();
    let (agent, file) = (Agent::start(&repo, "editor"), &edited_files[0]);
    agent.evaluate_edit(file, &format_source_line(peers.len() * 10), "mine").assert_denied("collision/same-lines");
    repo.sh("sync").assert_success();

    let round = Cell::new(100);
    let call = || {
        let mut call = agent.build_edit_call(file, &format_source_line(round.get()), "mine");
        call["tool_use_id"] = round.get().to_string().into();
        call
    };
    let before: Measurement = Box::new(|| {
        round.set(round.get() + 1);
        time_event(&agent, "PreToolUse", call())
    });
    let after: Measurement = Box::new(|| {
        repo.replace(file, &format_source_line(round.get()), "mine");
        time_event(&agent, "PostToolUse", call())
    });
    let clash: Measurement = Box::new(|| timing::time_command(repo.sh(&format!("clash check {file}")), "", &[0, 2]));
    let [baseline, before, after] = timing::measure_medians(101, [&inputs.baseline(), &before, &after]);
    let [clash] =
        timing::measure_medians(3, [&if inputs.has_program("clash") { clash } else { timing::skip_measurement() }]);
    [
        Row {
            label: format!("Agent hook, an edit, {PEER_COUNT} live peers, {size}"),
            baseline,
            gatepost_ms: before,
            competitor: Some(("clash", clash)),
            target: Target::MaxBaselineRatio(4.0),
        },
        Row {
            label: format!("Agent hook, after that edit, {size}"),
            baseline,
            gatepost_ms: after,
            competitor: None,
            target: Target::None,
        },
    ]
}

/// Commands of a session in the primary, beside a live peer that holds a file there.
pub fn measure_commands(inputs: &Inputs) -> Vec<Row> {
    let repo = inputs.create_clone(Size::Mid, "shell").with_gatepost_installed();
    let edited_files: Vec<_> = Size::Mid.edited_files().collect();
    let (agent, peer) = (Agent::start(&repo, "caller"), Agent::start(&repo, "peer"));
    peer.edit_file(&edited_files[0], &format_source_line(1), "theirs");
    agent.evaluate_command("git reset --hard").assert_denied("discard/peer-work");
    repo.sh("sync").assert_success();

    let reads = "grep -rn input package1 2>&1 | tail -n 20 && git log --oneline -5";
    let writes = format!("sed -i s/input/source/ {} && cargo fmt", edited_files[1]);
    let cases = [
        ("writes nothing", reads, Target::MaxBaselineRatio(2.0)),
        ("writes a file", &writes, Target::MaxBaselineRatio(4.0)),
        ("commits", "git add -A package1 && git commit -m Change", Target::MaxBaselineRatio(4.0)),
    ];
    let row = |(description, command, target): (&str, &str, _)| {
        let template = agent.build_call("Bash", json!({ "command": command }));
        let call = || template.clone();
        let (before, after): (Measurement, Measurement) = (
            Box::new(|| time_event(&agent, "PreToolUse", call())),
            Box::new(|| time_event(&agent, "PostToolUse", call())),
        );
        let safety_net: Measurement = Box::new(|| {
            timing::time_command(
                repo.sh("cc-safety-net hook --claude-code"),
                &agent.build_payload("PreToolUse", call()).to_string(),
                &[0],
            )
        });
        let [baseline, gatepost_ms, _] = timing::measure_medians(101, [&inputs.baseline(), &before, &after]);
        let [safety_net] = timing::measure_medians(
            11,
            [&if inputs.has_program("cc-safety-net") { safety_net } else { timing::skip_measurement() }],
        );
        Row {
            label: format!("Agent hook, a shell command that {description}"),
            baseline,
            gatepost_ms,
            competitor: Some(("cc-safety-net", safety_net)),
            target,
        }
    };
    let read_rows = measure_read(inputs, &agent, &edited_files[2]);
    cases.into_iter().map(row).chain(read_rows).chain([measure_without_install(inputs)]).collect()
}

/// The `secret` gate scans `file` before the call, and the call's output after it.
fn measure_read(inputs: &Inputs, agent: &Agent, file: &str) -> [Row; 2] {
    let call = agent.build_call("Read", json!({ "file_path": agent.checkout.path(file) }));
    let mut finished_call = call.clone();
    finished_call["tool_response"] = json!({ "type": "text", "file": { "content": agent.checkout.read(file) } });
    let before: Measurement = Box::new(|| time_event(agent, "PreToolUse", call.clone()));
    let after: Measurement = Box::new(|| time_event(agent, "PostToolUse", finished_call.clone()));
    let [baseline, before, after] = timing::measure_medians(101, [&inputs.baseline(), &before, &after]);
    [("a Read of an ordinary file", before), ("after that Read", after)].map(|(description, gatepost_ms)| Row {
        label: format!("Agent hook, {description}"),
        baseline,
        gatepost_ms,
        competitor: None,
        target: Target::MaxBaselineRatio(2.0),
    })
}

/// The user-level hook runs for every tool call in every repository.
fn measure_without_install(inputs: &Inputs) -> Row {
    let environment = TestEnvironment::new(inputs.environment.binary_directory.join("gatepost"));
    let (repo, installed_repo) = (environment.create_clone("plain", ""), environment.create_clone("governed", ""));
    repo.sh("gatepost install --user --agent claude-code").assert_success();
    let settings: Value =
        serde_json::from_str(&repo.read(environment.home().join(".claude/settings.json"))).expect("it is JSON");
    let hook_command =
        settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().expect("a PreToolUse hook is registered");
    let input = json!({ "command": "git commit --no-verify" });
    let payload =
        json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": input })
            .to_string();
    installed_repo
        .with_gatepost_installed()
        .sh(hook_command)
        .input(payload.clone())
        .assert_success()
        .assert_contains("bypass/no-verify");
    let [baseline, gatepost_ms] = timing::measure_medians(
        101,
        [
            &inputs.baseline(),
            &(Box::new(|| timing::time_command(repo.sh(hook_command), &payload, &[0])) as Measurement),
        ],
    );
    let label = "Agent hook of `install --user`, in a repository that is not governed".to_owned();
    Row { label, baseline, gatepost_ms, competitor: None, target: Target::None }
}
