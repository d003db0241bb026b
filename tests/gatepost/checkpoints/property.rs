//! Generated calls by several sessions and a person, with real programs as the oracle. `GATEPOST_TEST_CASES` sets the
//! number of cases.

use std::fmt::Debug;

use gatepost_fixtures::{Agent, Checkout, check_property, generate_numbered_lines, get_case_count};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::generator::{
    RepoState, create_populated_repo, generate_command, generate_path, read_timeline, run_opaque_call,
};

/// Histories have half as many steps on average.
const MAX_STEP_COUNT: usize = 28;
/// The last call of each history, so that none is without a change.
const FINAL_COMMAND: &str = "echo final > final.txt";

fn start_sessions(repo: &Checkout) -> [Agent; 3] {
    ["first", "second", "third"].map(|id| Agent::start(repo, id))
}

/// A `usize` selects the session.
#[derive(Debug, Clone)]
enum Action {
    /// The person appends to the file, if it exists.
    Append(&'static str),
    WriteTool(usize, &'static str),
    Command(usize, String),
    Script(usize, Vec<String>),
}

fn generate_action() -> impl Strategy<Value = Action> {
    prop_oneof![
        2 => generate_path().prop_map(Action::Append),
        1 => (0..3_usize, generate_path()).prop_map(|(session, path)| Action::WriteTool(session, path)),
        2 => (0..3_usize, generate_command()).prop_map(|(session, command)| Action::Command(session, command)),
        3 => (0..3_usize, vec(generate_command(), 1..4)).prop_map(|(session, it)| Action::Script(session, it)),
    ]
}

enum Step {
    /// A call that changed something.
    Call { session: String, state_before: RepoState },
    /// The person appended to a file.
    Edit { path: &'static str, content_before: Vec<u8> },
}

/// A command may fail, or be denied.
fn run_actions(repo: &Checkout, agents: &[Agent], actions: &[Action]) -> Vec<Step> {
    let (mut steps, mut state) = (Vec::new(), RepoState::read(repo));
    for (index, action) in actions.iter().enumerate() {
        let content = format!("content {index}\n");
        let session = match action {
            Action::Append(path) => {
                if let Ok(content_before) = std::fs::read(repo.path(path)) {
                    repo.write(path, [&content_before, content.as_bytes()].concat());
                    steps.push(Step::Edit { path, content_before });
                    state = RepoState::read(repo);
                }
                continue;
            }
            Action::WriteTool(session, path) => {
                let (agent, path) = (&agents[*session], repo.path(path));
                agent.perform_call(agent.build_call("Write", json!({ "file_path": path, "content": content })), || {
                    _ = std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(&path, &content));
                });
                session
            }
            Action::Command(session, command) => {
                let agent = &agents[*session];
                let call = agent.build_call("Bash", json!({ "command": command }));
                agent.perform_call(call, || _ = agent.bash(command).run());
                session
            }
            Action::Script(session, commands) => {
                run_opaque_call(&agents[*session], &commands.join("; "));
                session
            }
        };
        let (session, state_before) =
            (agents[*session].id.clone(), std::mem::replace(&mut state, RepoState::read(repo)));
        steps.extend((state_before != state).then_some(Step::Call { session, state_before }));
    }
    steps
}

/// `before_undo` gets each undo command before it is run, and a value of `parameter`.
pub fn check_reverse_undo<T: Debug>(
    default_count: u32,
    parameter: impl Strategy<Value = T>,
    before_undo: impl Fn(&Checkout, &str, T),
) {
    let init_options = select(&["", "", "--object-format=sha256"][..]);
    let history = (vec(generate_command(), 0..5), vec(generate_action(), 0..MAX_STEP_COUNT));
    let strategy = (init_options, history, vec(parameter.no_shrink(), MAX_STEP_COUNT));
    check_property(get_case_count(default_count), strategy, |(init_options, (setup, mut actions), mut parameters)| {
        let repo = create_populated_repo(init_options);
        let agents = start_sessions(&repo);
        repo.sh(&setup.join("\n")).run();
        actions.push(Action::Script(0, vec![FINAL_COMMAND.to_owned()]));
        let steps = run_actions(&repo, &agents, &actions);
        let mut rows = read_timeline(&repo, "");
        let call_count = steps.iter().filter(|step| matches!(step, Step::Call { .. })).count();
        assert!(call_count > 0 && rows.len() == call_count, "{call_count} calls changed something: {rows:#?}");
        for step in steps.into_iter().rev() {
            match step {
                Step::Edit { path, content_before } => _ = repo.write(path, content_before),
                Step::Call { session, state_before } => {
                    let row = rows.pop().unwrap();
                    assert_eq!((&row["session"], &row["origin"]), (&json!(session), &json!("call")), "{row}");
                    let command = format!("gatepost undo {}", row["id"]);
                    before_undo(&repo, &command, parameters.pop().unwrap());
                    let output = repo.sh(&command).assert_success();
                    state_before.assert_restored(&repo, &format!("{row}\n{output}"));
                }
            }
        }
    });
}

#[test]
fn undoing_calls_in_reverse_order_restores_every_earlier_state() {
    check_reverse_undo(3, Just(()), |_, _, ()| {});
}

#[test]
fn each_undo_of_only_session_yields_initial_state() {
    check_property(get_case_count(2), vec(generate_command(), 0..MAX_STEP_COUNT), |commands| {
        let repo = create_populated_repo("");
        let (agent, initial_state) = (Agent::start(&repo, "only"), RepoState::read(&repo));
        for command in commands.iter().map(String::as_str).chain([FINAL_COMMAND]) {
            run_opaque_call(&agent, command);
        }
        for _ in 0..2 {
            let output = repo.sh("gatepost undo --session only").assert_success();
            initial_state.assert_restored(&repo, &output.to_string());
        }
    });
}

/// The oracle is a second directory, in which every edit but those of the undone session is made.
#[test]
fn undoing_one_session_keeps_edits_of_others_in_same_files() {
    const FILES: [&str; 3] = ["src/lib.rs", "notes.md", ".env"];
    // Each line is edited once. Unchanged lines separate them, so the result has only one possible order.
    let targets: Vec<_> = FILES.iter().flat_map(|file| (1..=6).map(move |half| (*file, half * 2))).collect();
    let edits = vec((0..4_usize, 0..5_u8), targets.len());
    check_property(get_case_count(2), (Just(targets).prop_shuffle(), edits), |(targets, edits)| {
        let repo = create_populated_repo("");
        let expected = repo.environment.create_directory("expected");
        for checkout in [&repo, &expected] {
            FILES.iter().for_each(|file| _ = checkout.write(file, generate_numbered_lines(12)));
        }
        let agents = start_sessions(&repo);
        for (index, ((file, line), (author, kind))) in targets.into_iter().zip(edits).enumerate() {
            // The first edit is by the session that is undone. An index past the sessions is the person.
            let (agent, kind) = if index == 0 { (agents.first(), kind.max(1)) } else { (agents.get(author), kind) };
            let (old, new) = (format!("line {line}."), format!("edit {index}"));
            let command = match kind {
                0 | 1 => format!("sed -i 's/^{old}$/{new}/' {file}"),
                2 => format!("sed -i '/^{old}$/d' {file}"),
                3 => format!("sed -i '/^{old}$/a {new}' {file}"),
                _ => format!(
                    "python3 -ISc \"t = open('{file}').read(); open('{file}', 'w').write(t.replace('{old}', '{new}'))\""
                ),
            };
            let run_command = |checkout: &Checkout| _ = checkout.sh(&command).assert_success();
            match agent {
                Some(agent) if kind > 0 => run_opaque_call(agent, &command),
                Some(agent) if agent.edit_file(file, &old, &new).decision.as_deref() == Some("deny") => continue,
                Some(_) => {}
                None => run_command(&repo),
            }
            if agent.is_none_or(|agent| agent.id != "first") {
                run_command(&expected);
            }
        }
        let read_files = |checkout: &Checkout| FILES.map(|file| checkout.read(file));
        assert_ne!(read_files(&repo), read_files(&expected));
        repo.sh("gatepost undo --session first").assert_success();
        assert_eq!(read_files(&repo), read_files(&expected));
    });
}
