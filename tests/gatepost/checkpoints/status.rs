//! The status that a checkpoint gives the gates. Git is the oracle.

use std::time::{Duration, Instant};

use gatepost_checkpoints::recorder::Recorder;
use gatepost_checkpoints::status::list_uncommitted;
use gatepost_fixtures::{Agent, check_property, run_isolated};
use gatepost_repo::location::Location;
use gatepost_repo::{Repo, Status};
use proptest::sample::select;

use super::create_repo_with_work;

const STEPS: &[&str] = &[
    "true",
    "touch -r b.txt ../time; printf L | dd of=b.txt conv=notrunc; touch -r ../time b.txt",
    "rm -r d/e",
    "chmod +x a.txt",
    "rm b.txt; mkdir b.txt; touch b.txt/x",
    "touch n.log keep.log build/new d/y",
    "mkdir -p u/v empty node_modules/m; touch u/v/w node_modules/m/x",
    "ln -sf b.txt link",
    "git init -q nested",
    "echo k >> build/kept",
    "rm -r d; ln -s build d",
    "echo staged > a.txt; git add a.txt",
    "git rm -q --cached b.txt",
    "touch i; git add -N i",
    "touch n.log; echo > .gitignore",
    "echo hidden > a.txt; git update-index --assume-unchanged a.txt",
];

#[test]
fn status_from_a_checkpoint_matches_git() {
    run_isolated(|environment| {
        let checkout = environment.create_clone("repo", "");
        checkout.write(".gitignore", "*.log\nbuild/\n!keep.log\n").write("d/e/f.txt", "f\n").write("build/kept", "k\n");
        checkout.sh("ln -s a.txt link && git add -Af && git commit -qm Files").assert_success();
        let compare_after = |script: &str| {
            // The sleep keeps the files from counting as racy, which would leave all of them to git.
            let reset = "git update-index --no-assume-unchanged a.txt; git reset -q --hard; git clean -qffdx";
            checkout.sh(&format!("{reset}; {script}; sleep 0.03")).assert_success();
            let repo = Repo::open(Location::discover_or_fail(Some(&checkout.root)).unwrap()).unwrap();
            let (worktree, deadline) = (repo.find_primary().unwrap(), Instant::now() + Duration::from_secs(60));
            let mut recorder = Recorder::open(&repo, worktree.clone(), deadline).unwrap();
            recorder.flush_calls().unwrap();
            assert_eq!(recorder.commit().unwrap().errors, []);
            let expected = Status::list(repo.git(), &[], false).unwrap();
            assert_eq!(list_uncommitted(&repo, &worktree), Some(expected), "{script}");
        };
        STEPS.iter().copied().for_each(compare_after);
        check_property(20, [select(STEPS), select(STEPS)], |steps| compare_after(&steps.join("; ")));
    });
}

#[test]
fn hook_asks_git_only_about_the_paths_that_the_checkpoint_finds_changed() {
    let repo = create_repo_with_work();
    let (agent, trace_path) = (Agent::start(&repo, "caller"), repo.environment.root.join("trace"));
    repo.sh("git config --global trace2.normalTarget \"$TRACE\"").env("TRACE", &trace_path).assert_success();
    agent.evaluate_command("git reset --hard").assert_asked("a.txt");
    let trace = repo.read(trace_path);
    let calls: Vec<_> = trace.lines().filter(|line| line.contains(" status --porcelain")).collect();
    assert!(matches!(calls[..], [call] if call.contains(" a.txt") && !call.contains(" b.txt")), "{calls:#?}");
}
