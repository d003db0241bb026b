use std::collections::BTreeSet;
use std::process::{Child, Output};
use std::time::Duration;

use gatepost_fixtures::Checkout;

use crate::{create_repo, create_repo_with_policy, generate_token};

pub const SEQUENCES: &str = r#""sequences": {"adr": {"dir": "docs/adr", "filePattern": "^docs/adr/(\\d{4})-[^/]+\\.md$",
    "pad": 4, "indexFile": "docs/adr/README.md", "indexRowPattern": "^\\|\\s*\\[(\\d{4})\\]"}}"#;

fn create_repo_with_sequences(keys: &str) -> Checkout {
    let repo = create_repo();
    repo.write("gatepost.json", format!("{{{SEQUENCES}{keys}}}")).commit_without_hooks();
    repo
}

/// Creates two clones that coordinate through their origin.
fn create_coordinated_clones() -> [Checkout; 2] {
    let one = create_repo_with_sequences(r#", "coordination": {"remote": "origin"}"#);
    one.sh("git push -q && git clone -q ../repo.git ../two").assert_success();
    let two = one.environment.create_directory("two");
    [one, two]
}

fn add_worktrees(clones: &[Checkout], count_per_clone: usize) -> Vec<Checkout> {
    let add_to_clone = |(index, clone): (usize, &Checkout)| {
        (0..count_per_clone).map(|number| clone.add_worktree(&format!("w{index}-{number}"))).collect::<Vec<_>>()
    };
    clones.iter().enumerate().flat_map(add_to_clone).collect()
}

/// Spawns 64 processes that block on stdin until all have started, then run `script`.
fn spawn_concurrently(checkouts: &[Checkout], script: &str) -> Vec<Child> {
    let mut children: Vec<_> = checkouts
        .iter()
        .cycle()
        .take(64)
        .map(|checkout| checkout.sh(&format!("read go; exec {script}")).spawn())
        .collect();
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    children
}

fn collect_outputs(children: Vec<Child>) -> Vec<Output> {
    children.into_iter().map(|child| child.wait_with_output().unwrap()).collect()
}

fn kill_random_children(mut children: Vec<Child>, seed: u64) -> Vec<Child> {
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..32 {
        std::thread::sleep(Duration::from_micros(rng.u64(..6000)));
        let _ = children[rng.usize(..64)].kill();
    }
    children
}

fn assert_one_winner(checkouts: &[Checkout], key: &str, outputs: &[Output]) {
    let codes = outputs.iter().map(|output| output.status.code());
    assert!(codes.clone().all(|code| matches!(code, None | Some(0 | 1))), "{outputs:?}");
    let winners: BTreeSet<_> =
        codes.enumerate().filter(|(_, code)| *code == Some(0)).map(|(index, _)| index % checkouts.len()).collect();
    let claims = checkouts[0].sh("gatepost claim list --json").assert_success().parse_json();
    let owners: Vec<_> = claims.as_array().unwrap().iter().filter(|claim| claim["key"] == key).collect();
    assert!(winners.len() <= 1 && owners.len() == 1, "{winners:?} {claims:#}");
    assert!(
        winners
            .iter()
            .all(|&winner| checkouts[winner].root.ends_with(owners[0]["owner"]["worktree"].as_str().unwrap()))
    );
}

fn parse_allocated_numbers(outputs: &[Output]) -> Vec<u32> {
    assert!(outputs.iter().all(|output| matches!(output.status.code(), None | Some(0))), "{outputs:?}");
    let mut numbers: Vec<_> =
        outputs.iter().filter_map(|output| String::from_utf8_lossy(&output.stdout).trim().parse().ok()).collect();
    numbers.sort_unstable();
    numbers
}

fn assert_atomic_under_contention(checkouts: &[Checkout]) {
    let outputs = collect_outputs(spawn_concurrently(checkouts, "gatepost claim take 'adr#1'"));
    assert_eq!(outputs.iter().filter(|output| output.status.success()).count(), 64 / checkouts.len());
    assert_one_winner(checkouts, "adr#1", &outputs);
    assert_eq!(
        parse_allocated_numbers(&collect_outputs(spawn_concurrently(checkouts, "gatepost alloc adr"))),
        Vec::from_iter(1..=64)
    );

    assert_one_winner(
        checkouts,
        "adr#2",
        &collect_outputs(kill_random_children(spawn_concurrently(checkouts, "gatepost claim take 'adr#2'"), 1)),
    );
    let allocated_numbers = parse_allocated_numbers(&collect_outputs(kill_random_children(
        spawn_concurrently(checkouts, "gatepost alloc adr"),
        2,
    )));
    assert!(
        allocated_numbers.len() >= 32
            && allocated_numbers[0] > 64
            && allocated_numbers.windows(2).all(|pair| pair[0] < pair[1]),
        "{allocated_numbers:?}"
    );
    let next: u32 = checkouts[0].sh("gatepost alloc adr").assert_success().stdout.trim().parse().unwrap();
    assert!(next > *allocated_numbers.last().unwrap());
    // Every number up to `next` has a complete record.
    let records = checkouts[0]
        .sh("cat $(find \"$(git rev-parse --git-common-dir)/gatepost\" -path '*numbers/adr/[0-9]*')")
        .assert_success()
        .stdout;
    let recorded = records
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["number"].as_u64().unwrap());
    assert_eq!(recorded.collect::<BTreeSet<_>>(), (1..=u64::from(next)).collect());
}

#[test]
fn concurrent_claims_and_allocations_are_atomic_despite_kills() {
    assert_atomic_under_contention(&add_worktrees(&[create_repo_with_sequences("")], 64));
}

#[test]
fn concurrent_claims_and_allocations_are_atomic_across_clones() {
    assert_atomic_under_contention(&add_worktrees(&create_coordinated_clones(), 8));
}

#[test]
fn only_person_can_force_claim_across_clones() {
    let [one, two] = create_coordinated_clones();
    one.write_executable(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n");
    one.sh("gatepost claim take x --note mine").assert_success();
    two.sh("gatepost claim take x")
        .assert_exit_code(1)
        .assert_contains("of another clone (\"Test\")")
        .assert_contains("mine");
    two.sh("gatepost claim take x --force").as_agent().assert_exit_code(1);
    two.sh("gatepost claim take x --force").assert_success();
    one.sh("gatepost claim release x").assert_exit_code(1);
    two.sh("gatepost claim release x").assert_success();
    one.sh("gatepost claim list").assert_success().assert_contains("No claims");
}

#[test]
fn unreachable_remote_exits_2_without_recording_anything() {
    let [one, _] = create_coordinated_clones();
    one.sh("mv ../repo.git ../away.git").assert_success();
    for command in ["claim take y", "claim list", "alloc adr"] {
        assert_eq!(
            one.sh(&format!("gatepost {command}"))
                .assert_exit_code(2)
                .assert_contains("cannot read from the remote")
                .stdout,
            ""
        );
    }
    one.sh("mv ../away.git ../repo.git && gatepost claim list && gatepost alloc adr")
        .assert_success()
        .assert_contains("No claims")
        .assert_contains("0001");
}

#[test]
fn remote_records_contain_no_local_path() {
    let [one, _] = create_coordinated_clones();
    one.sh("gatepost claim take x --note mine && gatepost claim release x && gatepost alloc adr").assert_success();
    one.sh("git -C ../repo.git log --all --format=%B")
        .assert_success()
        .assert_not_contains(&one.root.to_string_lossy());
}

#[test]
fn claim_belongs_to_worktree_until_forced() {
    let repo = create_repo();
    let one = repo.add_worktree("one");
    let (_, secret) = generate_token(1);
    one.sh(&format!("gatepost claim take 'ADR #007' --note 'with {secret}' && gatepost claim take adr#7"))
        .assert_success();
    repo.sh("gatepost claim list")
        .assert_success()
        .assert_contains("\"adr#7\" is claimed by worktree \"one\"")
        .assert_contains("with ")
        .assert_not_contains(&secret);
    for command in ["take adr#7", "take adr#7 --force", "release adr#7", "release adr#7 --force"] {
        repo.sh(&format!("gatepost claim {command}")).as_agent().assert_exit_code(1).assert_contains("only a person");
    }
    // A new worktree with the same name does not inherit the claim.
    repo.sh("git worktree remove ../one && git worktree add -q ../one one").assert_success();
    one.sh("gatepost claim take adr#7").as_agent().assert_exit_code(1).assert_contains("which is gone");
    one.sh("gatepost claim take adr#7 --force").as_agent().assert_success();
    repo.sh("gatepost claim release adr#7 --force && gatepost log && gatepost claim list")
        .assert_success()
        .assert_contains("forced")
        .assert_contains("No claims");
}

#[test]
fn corrupt_claim_record_exits_2_until_force_released() {
    let repo = create_repo();
    repo.sh(
        "gatepost claim take x && for f in .git/gatepost/claims/*; do echo '{' > $f; done && gatepost claim take y",
    )
    .assert_success();
    repo.sh("gatepost claim take x").assert_exit_code(2).assert_contains("claim release --force x");
    repo.sh("gatepost claim list").assert_exit_code(2).assert_contains("\"y\" is claimed");
    repo.sh("gatepost claim release --force x && gatepost claim take x").assert_success();
}

#[test]
fn commit_referencing_item_needs_claim_unless_docs_only() {
    let repo = create_repo_with_policy(&format!(r#"{{{SEQUENCES}, "claimPatterns": ["\\bPROJ-\\d+"]}}"#));
    let other = repo.add_worktree("other");
    let commit =
        |file: &str, subject: &str| repo.sh(&format!("date +%N > {file} && git add -A && git commit -qm '{subject}'"));
    commit("notes.md", "ADR #12: propose").assert_success();
    commit("c.txt", "Fix #12, cadr#12 and adr#12b\n\nSee adr#12").assert_success();
    let suggested_command = commit("c.txt", "Build ADR #012").assert_refused("claim/unclaimed").suggested_command();
    repo.sh("git commit --no-verify -qm 'Build adr#12'").as_agent().assert_refused("claim/unclaimed");
    repo.sh(&suggested_command).assert_success();
    commit("c.txt", "Build ADR #012").assert_success();
    other
        .sh("gatepost claim take PROJ-9 && echo x > d.txt && git add . && git commit -qm 'PROJ-9 do it'")
        .assert_success();
    repo.sh("git merge --no-ff -qm 'Merge PROJ-9' other").assert_success();
    commit("c.txt", "PROJ-9 too")
        .assert_refused("claim/taken")
        .assert_contains("worktree \"other\"")
        .assert_not_contains("--force");
    repo.sh("git worktree remove ../other").assert_success();
    repo.sh(&commit("c.txt", "PROJ-9 too").assert_refused("claim/taken").suggested_command()).assert_success();
    commit("c.txt", "PROJ-9 too").assert_success();
    commit("c.txt", "PROJ-10").assert_refused("claim/unclaimed");
    repo.sh("gatepost config --local gates.claim off").assert_success();
    commit("c.txt", "PROJ-10").assert_success().assert_no_output();
}

#[test]
fn reword_and_commit_after_abandoned_squash_need_claim() {
    let repo = create_repo_with_policy(&format!("{{{SEQUENCES}}}"));
    repo.add_worktree("other").write("d.txt", "d\n").commit().assert_success();
    repo.write("c.txt", "c\n").commit().assert_success();
    repo.sh("git commit --amend -qm adr#1").assert_refused("claim/unclaimed");
    repo.sh("git merge -q --squash other && git rm -qf d.txt && echo e > e.txt && git add e.txt").assert_success();
    repo.sh("git commit -qm adr#1").assert_refused("claim/unclaimed");
    repo.sh("git reset -q --hard && git merge -q --squash other && git commit -qm adr#1").assert_success();
}

#[test]
fn claim_fails_if_push_url_names_another_repository() {
    let [one, two] = create_coordinated_clones();
    two.sh("git clone -q --bare . ../fork.git && git remote set-url --push origin ../fork.git").assert_success();
    two.sh("gatepost claim take x").assert_exit_code(2).assert_contains("fetches from another");
    two.sh("git remote set-url --push origin \"file://$PWD/../repo.git\" && gatepost claim take x").assert_success();
    one.sh("gatepost claim take x").assert_exit_code(1);
}

#[test]
fn push_that_deletes_coordination_refs_is_refused() {
    let [one, two] = create_coordinated_clones();
    two.sh("gatepost claim take x").assert_success();
    let one = one.with_gatepost_installed();
    one.sh("git push --mirror origin").assert_refused("push/coordination-ref");
    one.sh("git push --prune origin 'refs/gatepost/*:refs/gatepost/*'").assert_refused("push/coordination-ref");
    one.sh("gatepost claim take x").assert_exit_code(1);
}
