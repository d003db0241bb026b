//! Clones that are each large in one dimension.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::{Value, json};

use crate::inputs::{Inputs, Size, add_commits, format_source_line, write_files};
use crate::rules::build_rules;

const SECONDS_PER_MONTH: u64 = 30 * 86_400;

/// The caller and a peer share the primary, where the peer holds the first of `files`.
pub struct Scenario {
    pub repo: Checkout,
    pub caller: Agent,
    pub files: Vec<String>,
    _others: Vec<Agent>,
}

/// Makes the clone large, and returns the sessions that it has started.
type ScenarioSetup = fn(&Inputs, &Checkout) -> Vec<Agent>;

pub const SCENARIOS: [(&str, Size, ScenarioSetup); 14] = [
    ("tiny", Size::Tiny, |_, _| Vec::new()),
    ("mid", Size::Mid, |_, _| Vec::new()),
    ("big", Size::Big, |_, _| Vec::new()),
    ("real tree", Size::Tiny, add_real_tree),
    ("20 worktrees", Size::Tiny, |_, repo| add_worktrees(repo, 20)),
    ("200 worktrees", Size::Tiny, |_, repo| add_worktrees(repo, 200)),
    ("mid, 8 nested worktrees", Size::Mid, |_, repo| add_nested_worktrees(repo)),
    ("10,000 changed files", Size::Tiny, |_, repo| add_changed_files(repo)),
    ("10,000 commits", Size::Tiny, |_, repo| add_history(repo)),
    ("50,000 refs", Size::Tiny, |_, repo| add_refs(repo)),
    ("100 packs", Size::Tiny, |_, repo| add_packs(repo)),
    ("reftable", Size::Tiny, |_, repo| add_worktrees(repo, 20)),
    ("100 rules", Size::Tiny, |_, _| Vec::new()),
    ("a month's use", Size::Tiny, |_, repo| simulate_month_of_use(repo, 10_000)),
];

impl Scenario {
    pub fn create(inputs: &Inputs, index: usize) -> Self {
        let (name, size, set_up) = SCENARIOS[index];
        let repo = inputs.create_clone(size, &format!("scenario-{index}/clone"));
        if name == "reftable" {
            repo.sh("rm -r .git/logs && git refs migrate --ref-format=reftable").assert_success();
        }
        let policy = json!({
            "sequences": { "adr": { "dir": "adr" } },
            "checks": { "test": { "run": "true", "before": "stop" } },
            "checkpoints": { "maxDays": 31 },
            "rules": if name == "100 rules" { build_rules() } else { json!({}) },
        });
        repo.write(".gitignore", ".env\n/target\n").write(".env", format!("API_KEY={}\n", generate_secret()));
        repo.write("gatepost.json", policy.to_string()).write("adr/1.md", "One\n").commit_without_hooks();
        repo.sh("git update-ref refs/remotes/origin/main HEAD").assert_success();
        let repo = repo.with_gatepost_installed();
        let (mut others, files) = (set_up(inputs, &repo), Vec::from_iter(size.edited_files()));
        let (caller, peer) = (Agent::start(&repo, "caller"), Agent::start(&repo, "peer"));
        peer.edit_file(&files[0], &format_source_line(1), "theirs");
        caller.evaluate_command("git reset --hard").assert_denied("discard/peer-work");
        caller.evaluate_command("cat .env").assert_denied("secret/");
        others.push(peer);
        add_commits(&repo, "queued", 1);
        repo.write("../plan.json", r#"{"steps": [{"id": "a", "allowedWrites": ["*.rs"], "checks": ["test"]}]}"#);
        repo.sh("gatepost verify && sleep 1 && git status -s && sync").assert_success();
        Self { repo, caller, files, _others: others }
    }
}

fn generate_secret() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(32).collect()
}

/// The sources of real crates, and 30,000 ignored files of build output.
fn add_real_tree(inputs: &Inputs, repo: &Checkout) -> Vec<Agent> {
    inputs.copy_source_tree(repo);
    write_files(repo, "target/debug", 30_000, 1);
    repo.commit_without_hooks().sh("git update-ref refs/remotes/origin/main HEAD").assert_success();
    Vec::new()
}

/// One command of another session has changed them, so that session holds them.
fn add_changed_files(repo: &Checkout) -> Vec<Agent> {
    write_files(repo, "changed", 10_000, 5);
    repo.commit_without_hooks().sh("git update-ref refs/remotes/origin/main HEAD").assert_success();
    let formatter = Agent::start(repo, "formatter");
    let call = formatter.build_call("Bash", json!({ "command": "make format" }));
    formatter.perform_call(call, || write_files(repo, "changed", 10_000, 6));
    vec![formatter]
}

/// Each has a commit and an uncommitted change, and every fourth a live session.
fn add_worktrees(repo: &Checkout, count: usize) -> Vec<Agent> {
    let (files, stem) = (Vec::from_iter(Size::Tiny.edited_files()), fastrand::u32(..));
    let add = |number: usize| {
        let worktree = repo.add_worktree(&format!("w{stem}-{number}"));
        worktree.replace(&files[number % 10], &format_source_line(number + 50), "committed").commit_without_hooks();
        worktree.replace(&files[(number + 1) % 10], &format_source_line(number + 50), "uncommitted");
        number.is_multiple_of(4).then(|| Agent::start(&worktree, &format!("far-{number}")))
    };
    (0..count).filter_map(add).collect()
}

/// Claude Code creates its worktrees there. A command in the primary takes a checkpoint of each.
fn add_nested_worktrees(repo: &Checkout) -> Vec<Agent> {
    repo.write(".git/info/exclude", repo.read(".git/info/exclude") + "/.claude/worktrees\n");
    repo.sh("for n in $(seq 8); do git worktree add -q .claude/worktrees/$n; done").assert_success();
    Vec::new()
}

/// Adds 10,000 commits to trunk, and one worktree that lacks all of them.
fn add_history(repo: &Checkout) -> Vec<Agent> {
    let behind = add_worktrees(repo, 1);
    add_commits(repo, "later", 10_000);
    repo.sh("git merge -q later && git update-ref refs/remotes/origin/main HEAD").assert_success();
    behind
}

fn add_refs(repo: &Checkout) -> Vec<Agent> {
    add_commits(repo, "others", 5_000);
    let line = r#"{ for (copy = 0; copy < 10; copy++) print $0, "refs/remotes/origin/topic-" NR "-" copy }"#;
    repo.sh(&format!("git rev-list others | awk '{line}' | LC_ALL=C sort -k2 > .git/more && git pack-refs --all"))
        .assert_success();
    repo.sh("cd .git && { head -n 1 packed-refs; tail -n +2 packed-refs | LC_ALL=C sort -k2 - more; } > all && mv all packed-refs").assert_success();
    Vec::new()
}

fn add_packs(repo: &Checkout) -> Vec<Agent> {
    repo.sh("for n in $(seq 100); do echo $n > n.txt; git add n.txt; git commit -nqm $n; git repack -qd; done")
        .assert_success();
    Vec::new()
}

/// A full log, 20 results of checks, and `record_count` call records of 30 days, which are copies of real ones.
pub fn simulate_month_of_use(repo: &Checkout, record_count: u64) -> Vec<Agent> {
    let past = Agent::start(repo, "past");
    for number in 0..20 {
        past.write_file("scratch.txt", &format!("{number}\n"));
        past.run_command("gatepost verify && rm scratch.txt");
    }
    let checkpoints = repo.create_subdirectory(".git/gatepost/checkpoints");
    let first_id = checkpoints.read("counter").len() as u64 + 1;
    let mut record: Value = serde_json::from_str(&checkpoints.read(format!("calls/{}.json", first_id - 1))).unwrap();
    let now_micros = record["time"].as_u64().expect("a record has a time");
    for index in 0..record_count {
        let time = now_micros - SECONDS_PER_MONTH * 1_000_000 * (record_count - index) / record_count;
        [record["id"], record["started"], record["time"]] = [first_id + index, time, time].map(Value::from);
        record["caller"]["session"] = format!("{}-past", index / 100).into();
        checkpoints.write(format!("calls/{}.json", first_id + index), record.to_string());
    }
    checkpoints.write("counter", ".".repeat((first_id + record_count - 1) as usize));
    past.evaluate_command("git commit --no-verify").assert_denied("bypass/no-verify");
    let line =
        repo.read(".git/gatepost/log.jsonl").lines().next_back().map(|line| format!("{line}\n")).unwrap_or_default();
    for name in ["log.1.jsonl", "log.jsonl"] {
        repo.write(format!(".git/gatepost/{name}"), line.repeat(1_000_000 / line.len()));
    }
    Vec::new()
}
