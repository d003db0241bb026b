//! Measures a clone with 50 worktrees and live sessions, and one with 500 ended sessions.

use std::cell::Cell;

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::agent_hook::time_event;
use crate::inputs::{Inputs, Size, format_source_line};
use crate::table::{Row, Target};
use crate::timing::{self, Measurement};

const PEER_COUNT: usize = 50;
const ENDED_SESSION_COUNT: usize = 500;

/// Every peer has a commit of its own, and an uncommitted change to one file that they all share.
pub fn measure_many_peers(inputs: &Inputs) -> Vec<Row> {
    let repo = inputs.create_clone(Size::Mid, "crowd").with_gatepost_installed();
    let edited_files: Vec<_> = Size::Mid.edited_files().collect();
    let peer = |number: usize| {
        let peer = Agent::start(&repo.add_worktree(&format!("crowd-{number}")), &format!("peer-{number}"));
        peer.checkout
            .replace(&edited_files[1 + number % 9], &format_source_line(number), "committed")
            .commit_without_hooks();
        peer.edit_file(&edited_files[0], &format_source_line(number * 2), "theirs");
        peer
    };
    let peers: Vec<_> = (1..=PEER_COUNT).map(peer).collect();
    let agent = Agent::start(&repo, "editor");
    agent.evaluate_edit(&edited_files[0], &format_source_line(2), "mine").assert_denied("collision/same-lines");
    let sequential_status = "for w in . ../crowd-*[0-9]; do git -C $w status --porcelain; done";
    repo.sh(&format!("sleep 1; {sequential_status}; sync")).assert_success();
    let pairs = repo.sh("gatepost status --json").assert_success().parse_json()["overlaps"].as_array().map(Vec::len);
    assert_eq!(pairs, Some(peers.len() * (peers.len() - 1) / 2));

    let [baseline, status, git] = timing::measure_medians(
        11,
        [
            &inputs.baseline(),
            &timing::measure_command(|| repo.sh("gatepost status")),
            &timing::measure_command(|| repo.sh(sequential_status)),
        ],
    );
    let [edit_baseline, edit] =
        timing::measure_medians(101, [&inputs.baseline(), &build_edit_measurement(&agent, &edited_files[0])]);
    vec![
        Row {
            label: format!("`gatepost status`, {PEER_COUNT} busy mid worktrees"),
            baseline,
            gatepost_ms: status,
            competitor: Some(("git status in each", git)),
            target: Target::MinSpeedup(2.0),
        },
        Row {
            label: format!("Agent hook, an edit, {PEER_COUNT} live peers, mid"),
            baseline: edit_baseline,
            gatepost_ms: edit,
            competitor: None,
            target: Target::MaxBaselineRatio(8.0),
        },
    ]
}

fn build_edit_measurement<'a>(agent: &'a Agent, file: &'a str) -> Measurement<'a> {
    let line = Cell::new(150);
    Box::new(move || {
        let old = format_source_line(line.replace(line.get() + 1));
        let elapsed_ms = time_event(agent, "PreToolUse", agent.build_edit_call(file, &old, "mine"));
        agent.checkout.replace(file, &old, "mine");
        time_event(agent, "PostToolUse", agent.build_edit_call(file, &old, "mine"));
        elapsed_ms
    })
}

/// Every session is really started. Each leaves an uncommitted file, so its record stays. One in two sends `SessionEnd`.
pub fn measure_ended_sessions(inputs: &Inputs) -> Vec<Row> {
    let [new, old] = ["new", "old"].map(|age| inputs.create_clone(Size::Mid, age).with_gatepost_installed());
    for number in 0..ENDED_SESSION_COUNT {
        let session = Agent::start(&old, &format!("past-{number}"));
        session.write_file(&format!("left/{number}.txt"), "text\n");
        if number % 2 == 0 {
            session.send_event("SessionEnd", json!({ "reason": "other" }));
        }
    }
    let file = Size::Mid.edited_files().next().unwrap_or_default();
    let agents = [&new, &old].map(|repo: &Checkout| Agent::start(repo, "editor"));
    let [starts, edits] = [
        agents
            .each_ref()
            .map(|agent| Box::new(|| time_event(agent, "SessionStart", json!({ "source": "resume" }))) as Measurement),
        agents.each_ref().map(|agent| build_edit_measurement(agent, &file)),
    ];
    let row = |(event, [in_new, in_old]): (&str, [Measurement; 2])| {
        let [baseline, fresh, gatepost_ms] = timing::measure_medians(101, [&inputs.baseline(), &in_new, &in_old]);
        let label = format!("Agent hook, {event}, after {ENDED_SESSION_COUNT} ended sessions with holds");
        Row { label, baseline, gatepost_ms, competitor: Some(("a new clone", fresh)), target: Target::MinSpeedup(0.9) }
    };
    [("a session's start", starts), ("an edit", edits)].into_iter().map(row).collect()
}
