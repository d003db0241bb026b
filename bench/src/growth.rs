//! Measures how run time scales when the input grows tenfold.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::agent_hook::{time_event, time_shell_call};
use crate::inputs::{Inputs, Size, add_commits, write_files};
use crate::scenarios::simulate_month_of_use;
use crate::timing;

const COUNTS: [usize; 2] = [1_000, 10_000];

pub fn print_scaling_table(inputs: &Inputs) {
    let [small, large] = COUNTS.map(|count| {
        let create_clone =
            |name| inputs.create_clone(Size::Tiny, &format!("growth-{count}/{name}")).with_gatepost_installed();
        [
            measure_new_files(&create_clone("new"), count),
            measure_changed_files(&create_clone("changed"), count),
            measure_call_records(&create_clone("records"), count),
        ]
        .concat()
    });
    println!("\n| Work | N = 1,000 | N = 10,000 | Times as long |\n|---|---|---|---|");
    for ((label, small), (_, large)) in small.into_iter().zip(large) {
        println!("| {label} | {small:.0} ms | {large:.0} ms | {:.1} |", large / small);
    }
}

fn measure_script(repo: &Checkout, script: &str) -> f64 {
    timing::measure_median(|| timing::time_command(repo.sh(script), "", &[0, 1]))
}

/// All files are in one directory, which is the worst case for a lookup in git's trees.
fn measure_changed_files(repo: &Checkout, count: usize) -> Vec<(&'static str, f64)> {
    let write_all =
        |suffix| (0..count).for_each(|it| _ = repo.write(format!("flat/{it}.rs"), format!("{it}\n{suffix}")));
    write_all("");
    repo.commit_without_hooks();
    let agent = Agent::start(repo, "agent");
    let [_, after] = time_shell_call(&agent, "make format", || write_all("changed\n"));
    vec![
        ("Agent hook, after a command that changed N files", after),
        ("Agent hook, `git reset --hard` of them", time_shell_call(&agent, "git reset --hard", || {})[0]),
        ("Agent hook, the end of that turn", time_event(&agent, "Stop", json!({ "background_tasks": [] }))),
        ("`status`, N changed files", measure_script(repo, "gatepost status")),
        ("`timeline` with that call", measure_script(repo, "gatepost timeline")),
        ("`undo` of that call", timing::time_command(repo.sh("gatepost undo"), "", &[0, 1])),
    ]
}

fn measure_call_records(repo: &Checkout, count: usize) -> Vec<(&'static str, f64)> {
    repo.write("gatepost.json", r#"{"checks": {"test": {"run": "true"}}}"#).commit_without_hooks();
    simulate_month_of_use(repo, count as u64);
    vec![
        ("`timeline PATH`, N call records", measure_script(repo, "gatepost timeline package0")),
        ("`undo --session`, N call records", measure_script(repo, "gatepost undo --session past --dry-run")),
    ]
}

fn measure_new_files(repo: &Checkout, count: usize) -> Vec<(&'static str, f64)> {
    let run = |script: &str| measure_script(repo, script);
    let (agent, mut times) = (Agent::start(repo, "agent"), Vec::new());
    add_commits(repo, "long", count);
    let push = format!(
        "echo long $(git rev-parse long) refs/heads/long {} | .git/hooks/pre-push origin origin",
        "0".repeat(40)
    );
    times.push(("pre-push, a first push of N commits", run(&push)));
    write_files(repo, "new", count, 30);
    repo.sh("sync").assert_success();
    times.push(("`status`, N new files", run("gatepost status")));
    let evaluate =
        |command: &str| time_event(&agent, "PreToolUse", agent.build_call("Bash", json!({ "command": command })));
    times.push(("Agent hook, before `git clean` of N new files", timing::measure_median(|| evaluate("git clean -fd"))));
    times.push(("Agent hook, before `find -delete` of N new files", evaluate("find new -name '*.rs' -delete")));
    repo.sh("git add new && git write-tree && sync").assert_success();
    times.push(("pre-commit, N new files", run(".git/hooks/pre-commit")));
    let peer = Agent::start(repo, "peer");
    peer.write_file("held.txt", "held\n");
    times.push((
        "The same for an agent beside a peer",
        timing::measure_median(|| timing::time_command(agent.sh(".git/hooks/pre-commit"), "", &[0])),
    ));
    times.push(("`worktree rescue` of N files", {
        let script = "gatepost worktree rescue $(date +%s%N)";
        timing::time_command(repo.sh(script), "", &[0])
    }));
    times
}
