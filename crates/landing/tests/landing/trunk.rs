//! Which state of trunk decides the outcome of a landing.

use gatepost_core::paths::Bytes;
use gatepost_fixtures::{Checkout, run_isolated};
use gatepost_landing::{Lander, Request, Status};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::{Actor, Evaluation};

/// Calls `test` with a repository that has one commit on `main`, and the branch `topic` that adds a file to it.
fn with_repo(test: impl FnOnce(&Checkout)) {
    run_isolated(|environment| {
        let checkout = environment.create_directory("repo");
        let script = "set -e; git init -q --template= -b main; git commit -q --allow-empty -m Start; \
                      git switch -qc topic; touch topic.txt; git add .; git commit -qm Topic; git switch -q main";
        checkout.sh(script).assert_success();
        test(&checkout);
    });
}

fn commit_check(checkout: &Checkout, command: &str) {
    let policy = format!(r#"{{ "checks": {{ "test": {{ "run": "{command}", "before": "push" }} }} }}"#);
    checkout.write("gatepost.json", policy).sh("git add . && git commit -qm Policy").assert_success();
}

fn land_branches(checkout: &Checkout, branches: &[&str]) -> Vec<Status> {
    let repo = Repo::open(Location::find_containing(&checkout.root).unwrap().unwrap()).unwrap();
    let build_request = |&branch: &&str| {
        let tip = repo.find_branch_tip(branch.as_bytes()).unwrap().unwrap().to_string();
        Request { branch: Bytes(branch.into()), worktree: None, tip, squash: false, actor: Actor::Person }
    };
    let lander = Lander::new(&repo, |_, _, _, _, _| Evaluation::default());
    let outcomes = lander.land(&Vec::from_iter(branches.iter().map(build_request))).unwrap();
    outcomes.into_iter().map(|outcome| outcome.status).collect()
}

#[test]
fn failure_is_not_final_if_trunk_moved_during_the_check() {
    with_repo(|checkout| {
        let fix_trunk = format!("cd '{}' && touch fix && git add fix && git commit -qm Fix", checkout.root.display());
        commit_check(checkout, &format!("test -f fix || {{ {fix_trunk}; exit 1; }}"));
        assert_eq!(land_branches(checkout, &["topic"]), [Status::Landed]);
    });
}

#[test]
fn check_that_only_the_remote_trunk_has_applies_if_it_is_ahead() {
    with_repo(|checkout| {
        commit_check(checkout, "test ! -f topic.txt");
        let script = "set -e; git remote add origin ../origin; git update-ref refs/remotes/origin/main HEAD; \
                      git branch -qu origin/main; git reset -q --hard HEAD~";
        checkout.sh(script).assert_success();
        assert_eq!(land_branches(checkout, &["topic"]), [Status::CheckFailed]);
    });
}

#[test]
fn batch_ends_at_a_branch_that_changes_the_policy() {
    with_repo(|checkout| {
        checkout.sh("git switch -qc policy").assert_success();
        commit_check(checkout, "test ! -f topic.txt");
        checkout.sh("git switch -q main").assert_success();
        assert_eq!(land_branches(checkout, &["policy", "topic"]), [Status::Landed, Status::CheckFailed]);
    });
}

#[test]
fn failed_commit_of_the_ref_is_an_error_and_the_next_attempt_lands() {
    with_repo(|checkout| {
        // Git commits a transaction by renaming this file.
        let hook = "#!/bin/sh\nif [ $1 = prepared ] && grep -q refs/heads/main; then rm -f .git/refs/heads/main.lock \"$0\"; fi\n";
        checkout.write_executable(".git/hooks/reference-transaction", hook);
        assert_eq!(land_branches(checkout, &["topic"]), [Status::Unknown]);
        assert_eq!(land_branches(checkout, &["topic"]), [Status::Landed]);
        assert_eq!(checkout.sh("git status -s; git diff main topic").assert_success().stdout, "");
    });
}
