//! Sixteen sessions and a person edit, run scripts and undo in one clone, and three more sessions land branches, while
//! gatepost's processes and the sessions are killed.
//!
//! Each write appends a unique line, which must end up on disk, in git or in a record of `gatepost timeline --all`.
//! `GATEPOST_SOAK_SECONDS` sets the duration, and `GATEPOST_SOAK_SEED` the random seed.

mod landing;
mod recovery;
mod sessions;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;
use std::process::Output;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fastrand::Rng;
use gatepost_fixtures::{Agent, Checkout, Cmd, Reply};
use serde_json::{Value, json};

const SESSION_COUNT: usize = 16;
const FILES: [&str; 5] = ["a.txt", "b.txt", "c.txt", "d.txt", "e.txt"];
/// An untracked and an ignored file, which only Python writes and destroys.
const SCRIPT_FILES: [&str; 2] = ["scratch.txt", ".env"];

#[derive(Default)]
struct SoakState {
    written_lines: Vec<String>,
    /// The lines that `gatepost land` has reported to be on trunk.
    landed_lines: Vec<String>,
    /// The session incarnations that have not been killed. Resuming a session starts a new incarnation.
    live_incarnations: BTreeSet<String>,
    being_written: BTreeSet<PathBuf>,
    numbers: Vec<String>,
    counts: BTreeMap<&'static str, usize>,
}

struct Soak {
    deadline: Instant,
    state: Mutex<SoakState>,
    /// The lines in [`SCRIPT_FILES`] that no finished checkpoint is known to have seen. A call that destroys a write of
    /// a concurrent call leaves no trace of it, so such lines are not destroyed. Scripts run with this locked.
    /// The key is the root of a checkout.
    unobserved_lines: BTreeMap<PathBuf, Mutex<BTreeSet<String>>>,
}

fn read_env_number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Returns the gatepost pids among `pid` and its descendants. Git is excluded: killing it would leave stale locks.
fn find_gatepost_processes(pid: &str) -> Vec<String> {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
    let own = read("comm").starts_with("gatepost").then(|| pid.to_owned());
    own.into_iter()
        .chain(read(&format!("task/{pid}/children")).split_whitespace().flat_map(find_gatepost_processes))
        .collect()
}

impl Soak {
    fn increment_counter(&self, counter: &'static str) {
        *self.state.lock().unwrap().counts.entry(counter).or_default() += 1;
    }

    /// Runs `command`. With probability 1/8, kills a gatepost process while it runs and returns `None`.
    fn run_with_random_kill(&self, checkout: &Checkout, command: Cmd, input: &str, rng: &mut Rng) -> Option<Output> {
        let (mut child, mut was_killed) = (command.spawn(), false);
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let mut should_kill = rng.u8(..8) == 0;
        while should_kill && child.try_wait().unwrap().is_none() {
            // A hook runs for milliseconds, and a landing for up to seconds.
            let max_delay_micros = if input.is_empty() { 8000 << rng.u8(..7) } else { 8000 };
            std::thread::sleep(Duration::from_micros(rng.u64(..max_delay_micros)));
            if let Some(target_pid) = rng.choice(find_gatepost_processes(&child.id().to_string())) {
                (was_killed, should_kill) =
                    (checkout.sh(&format!("kill -9 {target_pid}")).run().exit_code == Some(0), false);
            }
        }
        let output = child.wait_with_output().unwrap();
        let output_text = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        assert!(!output_text.contains("corrupt") && !output_text.contains("internal error"), "{output_text}");
        was_killed.then(|| self.increment_counter("processes killed")).map_or(Some(output), |()| None)
    }

    /// Like [`Self::run_with_random_kill`], but repeats the command after each kill.
    fn run_until_not_killed(&self, checkout: &Checkout, build_command: impl Fn() -> Cmd, rng: &mut Rng) -> Output {
        std::iter::repeat_with(|| self.run_with_random_kill(checkout, build_command(), "", rng))
            .flatten()
            .next()
            .unwrap()
    }

    fn run_for_stdout(&self, checkout: &Checkout, command: Cmd, rng: &mut Rng) -> Option<String> {
        let output = self.run_with_random_kill(checkout, command, "", rng).filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// Returns whether the hook checked and allowed `call`, or `None` if the hook was killed.
    fn evaluate_hook(&self, agent: &Agent, event: &str, call: &Value, rng: &mut Rng) -> Option<bool> {
        let output = self.run_with_random_kill(
            &agent.checkout,
            agent.build_hook_command(event),
            &agent.build_payload(event, call.clone()).to_string(),
            rng,
        )?;
        let reply = Reply::parse(&String::from_utf8_lossy(&output.stdout));
        if reply.text.contains("could not check") {
            eprintln!("{}", reply.text);
            self.increment_counter("calls not checked");
        } else if reply.decision.is_some() {
            self.increment_counter("calls refused");
        } else {
            self.increment_counter("calls allowed");
        }
        Some(reply.decision.is_none() && reply.user_notice.is_empty())
    }

    fn append_unique_line(&self, checkout: &Checkout, file: &str, author: &str) -> String {
        let line = format!("work {author} {:016x}", fastrand::u64(..));
        let before = std::fs::read_to_string(checkout.path(file)).unwrap_or_default();
        checkout.write(file, format!("{before}{line}\n"));
        self.state.lock().unwrap().written_lines.push(line.clone());
        self.increment_counter("lines written");
        line
    }
}

#[test]
fn concurrent_sessions_lose_no_changes_under_random_kills() {
    let repo = crate::create_repo();
    FILES.iter().chain(&["own.txt"]).for_each(|file| _ = repo.write(file, "line 1.\n"));
    let check = json!({ "run": landing::CHECK_SCRIPT, "paths": ["landed/**"], "before": "push" });
    let policy = json!({ "sequences": { "adr": { "dir": "adr" } }, "landing": "anyone", "checks": { "test": check } });
    repo.write(".gitignore", ".env\n").write("gatepost.json", policy.to_string());
    repo.commit_without_hooks().sh("git push -q").assert_success();
    let repo = repo.with_gatepost_installed();
    let checkouts: Vec<_> =
        (1..6).map(|number| repo.add_worktree(&format!("home-{number}"))).chain([repo.clone()]).collect();
    let landers = landing::BREAKING_FILES.map(|name| Agent::start(&repo.add_worktree(name), name));
    let first_commit = repo.sh("git rev-parse main").assert_success().stdout;
    // Keep a process in each worktree, which could otherwise be pruned between two incarnations.
    let cwd_processes: Vec<_> = checkouts.iter().map(|checkout| checkout.sh("read line").spawn()).collect();
    let (seed, seconds) = (read_env_number("GATEPOST_SOAK_SEED", 1), read_env_number("GATEPOST_SOAK_SECONDS", 8));
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let unobserved_lines = checkouts.iter().map(|checkout| (checkout.root.clone(), Mutex::default())).collect();
    let soak = Soak { deadline, state: Mutex::default(), unobserved_lines };
    std::thread::scope(|scope| {
        for (number, checkout) in checkouts.iter().cycle().take(SESSION_COUNT).enumerate() {
            let soak = &soak;
            scope.spawn(move || {
                soak.run_session(checkout, &format!("s{number}"), &mut Rng::with_seed(seed * 100 + number as u64))
            });
        }
        for (number, agent) in landers.iter().enumerate() {
            let soak = &soak;
            scope.spawn(move || soak.run_lander(agent, &mut Rng::with_seed(seed * 1000 + number as u64)));
        }
        soak.run_person(&repo, &mut Rng::with_seed(seed));
    });
    // On a loaded machine no session may have got as far as destroying a file and undoing that.
    let (agent, mut rng) = (Agent::start(&repo, "last"), Rng::with_seed(seed));
    gatepost_fixtures::wait_until(|| {
        for should_destroy in [false, true] {
            soak.run_script_call(&agent, ".env", should_destroy, &mut rng);
        }
        soak.run_undo(&agent, ".env", &mut rng);
        ["files destroyed", "undos"].iter().all(|name| soak.state.lock().unwrap().counts.contains_key(name))
    });
    cwd_processes.into_iter().for_each(|mut process| _ = process.wait());

    let SoakState { written_lines, landed_lines, mut numbers, counts, .. } = soak.state.into_inner().unwrap();
    eprintln!("{counts:#?}");
    let [allowed_count, refused_count, unchecked_count] =
        ["calls allowed", "calls refused", "calls not checked"].map(|name| counts.get(name).copied().unwrap_or(0));
    let call_count = allowed_count + refused_count + unchecked_count;
    let unchecked_percent = unchecked_count as f64 * 100.0 / call_count as f64;
    eprintln!("could not check {unchecked_count} of {call_count} hook calls ({unchecked_percent:.2}%)");
    // On a loaded machine a few calls reach a timeout.
    assert!(unchecked_percent <= 5.0, "over 5% of the hook calls failed: {counts:?}");
    assert!(refused_count > 0, "the hook refused no call: {counts:?}");
    assert!(written_lines.iter().any(|line| !line.starts_with("work person ")), "no session wrote a line: {counts:?}");
    landing::assert_trunk_never_broke(&repo, first_commit.trim(), &landed_lines);
    recovery::assert_lines_recoverable(&repo, &written_lines);
    numbers.sort();
    assert!(numbers.windows(2).all(|pair| pair[0] != pair[1]), "{numbers:?}");
    assert_eq!(repo.sh("gatepost status --json").assert_success().parse_json()["locks"], json!([]));
    repo.sh("gatepost log && gatepost undo --list && gatepost lock shared --no-wait -- gatepost doctor")
        .assert_success();
}
