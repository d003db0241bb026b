//! `--squash`, `--dry-run`, `--push` and `--remove`.

use super::*;

#[test]
fn squash_creates_one_commit_that_credits_every_author() {
    let repo = create_landing_repo();
    let topic = repo.add_worktree("topic");
    commit_file(&topic, "first");
    topic
        .write("second", "")
        .sh("git add . && git commit -qm second --author 'Ann <ann@example.invalid>'")
        .assert_success();
    commit_file(&repo, "other");
    topic.sh("gatepost land --squash").assert_success();
    let expected = "Test: first\n\nsecond\n\nCo-authored-by: Ann <ann@example.invalid>\n\nTest: other";
    assert_eq!(run_git(&repo, "log -2 --format='%an: %B'"), expected);
    assert_eq!(run_git(&topic, "status -s && git rev-parse HEAD"), run_git(&repo, "rev-parse main"));
}

#[test]
fn dry_run_reports_conflicts_and_changes_nothing() {
    let repo = create_landing_repo();
    let _ = ["one", "two"].map(|name| add_branch(&repo, name, "shared"));
    let refs = run_git(&repo, "for-each-ref");
    let report = repo.sh("gatepost land one two --dry-run --remove --json").assert_exit_code(1).parse_json();
    assert_eq!(list_statuses(&report), ["would-land", "conflict"]);
    assert_eq!((run_git(&repo, "for-each-ref"), count_runs(&repo), repo.path("shared").exists()), (refs, 0, false));
}

#[test]
fn push_obeys_direct_push_before_anything_lands() {
    let repo = create_landing_repo().with_gatepost_installed();
    let topic = add_branch(&repo, "topic", "new");
    topic.sh("gatepost land --push").assert_refused("push/protected-ref");
    repo.sh("gatepost config --local directPush people").assert_success();
    topic.sh("gatepost land --push").as_agent().assert_refused("push/protected-ref");
    assert!(!repo.path("new").exists());
    commit_file(&repo, "other");
    topic.sh("gatepost land --push").assert_success().assert_contains("pushed \"main\" to \"origin\"");
    assert_eq!(
        (run_git(&repo, "-C ../repo.git rev-parse main"), count_runs(&repo)),
        (run_git(&repo, "rev-parse main"), 1)
    );
}

#[test]
fn push_lands_on_top_of_commits_that_were_not_fetched_yet() {
    let repo = create_landing_repo();
    repo.write(".git/gatepost/policy.json", r#"{"directPush": "anyone"}"#);
    let script =
        "git clone -q ../repo.git ../other && cd ../other && touch remote && git add . && git commit -qm Remote";
    repo.sh(&format!("git push -q && {script} && git push -q")).assert_success();
    add_branch(&repo, "topic", "new").sh("gatepost land --push").assert_success();
    assert_eq!(run_git(&repo, "-C ../repo.git log -2 --format= --name-only main"), "new\nremote");
}

#[test]
fn remove_deletes_only_landed_and_clean_worktrees() {
    let repo = create_landing_repo();
    let (clean, dirty) = (add_branch(&repo, "clean", "one"), add_branch(&repo, "dirty", "two"));
    let failing = add_branch(&repo, "failing", "bad");
    dirty.write("notes", "mine\n");
    let output = clean.sh("exec gatepost land clean dirty failing --remove").assert_exit_code(1);
    output.assert_contains("removed \"clean\"").assert_contains("--discard` overrides this");
    assert!(!clean.root.exists() && failing.root.exists() && dirty.read("notes") == "mine\n");
    assert_eq!(run_git(&repo, "branch --format='%(refname:short)'"), "dirty\nfailing\nmain");
}

#[test]
fn prune_names_the_option_that_overrides_a_skip() {
    let repo = create_landing_repo();
    add_branch(&repo, "topic", "new").sh("gatepost land").assert_success();
    for command in ["gatepost worktree prune", "gatepost worktree prune --apply"] {
        repo.sh(command)
            .assert_success()
            .assert_contains("recent: ")
            .assert_contains("`--idle-hours 0` overrides this");
    }
    repo.sh("gatepost worktree prune --apply --idle-hours 0").assert_success().assert_contains("1 removed");
}

#[test]
fn trunk_detached_head_and_unknown_name_are_usage_errors() {
    let repo = create_landing_repo();
    repo.sh("gatepost land").assert_exit_code(2).assert_contains("\"main\" is trunk");
    repo.sh("gatepost land missing").assert_exit_code(2).assert_contains("names no worktree");
    repo.sh("git switch -q --detach && gatepost land").assert_exit_code(2).assert_contains("is on no branch");
}
