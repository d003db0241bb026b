//! Sessions that land branches while the others commit on trunk, and the check that trunk never broke.

use std::collections::BTreeSet;
use std::time::Instant;

use fastrand::Rng;
use gatepost_fixtures::{Agent, Checkout};
use serde_json::{Value, json};

use super::Soak;

/// The ids of the landing sessions. Each sometimes commits the file `landed/ID`, and removes it in its next commit.
pub(super) const BREAKING_FILES: [&str; 3] = ["bad", "left", "right"];
/// Fails on `bad`, and on `left` together with `right`.
pub(super) const CHECK_SCRIPT: &str = "[ ! -e landed/bad ] && { [ ! -e landed/left ] || [ ! -e landed/right ]; }";

impl Soak {
    /// Commits and lands until the deadline, then lands once more without a breaking file.
    pub(super) fn run_lander(&self, agent: &Agent, rng: &mut Rng) {
        let (checkout, file) = (&agent.checkout, format!("landed/{}.txt", agent.id));
        let mut pending_lines = Vec::new();
        for round in 0.. {
            let is_last_round = round > 0 && Instant::now() >= self.deadline;
            pending_lines.push(self.append_unique_line(checkout, &file, &agent.id));
            // An uncommitted change must survive the update of the worktree.
            self.append_unique_line(checkout, "uncommitted.txt", &agent.id);
            let program = if !is_last_round && (round == 0 || rng.u8(..3) == 0) { "touch" } else { "rm -f" };
            let script = format!("{program} landed/{} && git add -A landed && git commit -qnm Landed", agent.id);
            checkout.sh(&script).assert_success();
            let status = self.run_landing(agent, rng);
            if status == "landed" || status == "already-landed" {
                self.state.lock().unwrap().landed_lines.append(&mut pending_lines);
                self.increment_counter("landings");
            } else {
                assert!(status == "check-failed" && !is_last_round, "landing of {} ended with {status}", agent.id);
                self.increment_counter("landings refused");
            }
            if is_last_round {
                return;
            }
        }
    }

    /// Returns the status of the branch. Repeats the command if it was killed or could not finish.
    fn run_landing(&self, agent: &Agent, rng: &mut Rng) -> String {
        for _ in 0..10 {
            let call = agent.build_call("Bash", json!({ "command": "gatepost land --json" }));
            self.evaluate_hook(agent, "PreToolUse", &call, rng);
            let output = self.run_until_not_killed(&agent.checkout, || agent.bash("gatepost land --json"), rng);
            self.evaluate_hook(agent, "PostToolUse", &call, rng);
            let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
            let status = report["branches"][0]["status"].as_str().unwrap();
            if !["unknown", "blocked"].contains(&status) {
                return status.to_owned();
            }
            eprintln!("{report}");
            self.increment_counter("landings repeated");
        }
        "unknown".to_owned()
    }
}

/// Asserts that trunk only advanced after `first_commit`, always passed [`CHECK_SCRIPT`], and has `landed_lines`.
pub(super) fn assert_trunk_never_broke(repo: &Checkout, first_commit: &str, landed_lines: &[String]) {
    let run_script = |script: &str| repo.sh(script).assert_success().stdout;
    let reflog = run_script("git log --walk-reflogs --format=%H main");
    let tips: Vec<_> = reflog.lines().take_while(|tip| *tip != first_commit).collect();
    let history = run_script("git rev-list --topo-order main");
    let mut older_commits = history.lines();
    for tip in tips.chunk_by(|left, right| left == right).map(|run| run[0]) {
        assert!(older_commits.any(|commit| commit == tip), "trunk lost its former tip {tip}");
        let listing = run_script(&format!("git ls-tree --name-only {tip} landed/"));
        let [has_bad, has_left, has_right] =
            BREAKING_FILES.map(|name| listing.lines().any(|path| path == format!("landed/{name}")));
        assert!(!(has_bad || (has_left && has_right)), "trunk was broken at {tip}: {listing}");
    }
    eprintln!("trunk moved {} times", tips.len());
    let content = run_script("git diff --exit-code main -- landed && cat landed/*.txt");
    assert_eq!(BTreeSet::from_iter(content.lines()), landed_lines.iter().map(String::as_str).collect());
}
