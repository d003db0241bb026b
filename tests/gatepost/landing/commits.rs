//! The commits that a landing creates.

use super::*;

#[test]
fn rebase_keeps_authors_messages_and_empty_commits() {
    let repo = create_landing_repo();
    let topic = repo.add_worktree("topic");
    let script = r#"echo 1 > new && git add new
        git commit -q --author 'Ann Other <ann@example.invalid>' --date '2001-02-03T04:05:06+0530' -m First -m '# Body'
        git commit -q --allow-empty -m Empty && echo 2 >> new && git commit -qam Second"#;
    topic.sh(script).assert_success();
    commit_file(&repo, "other");
    let log = "log -3 --date=raw --format='%an %ae %ad %B' --stat";
    let (expected, trunk) = (run_git(&topic, log), run_git(&repo, "rev-parse main"));
    topic.sh("gatepost land").assert_success().assert_contains("rebase onto \"main\"");
    assert_eq!((run_git(&repo, log), run_git(&repo, "rev-parse main~3")), (expected, trunk));
}

#[test]
fn branch_on_top_of_trunk_keeps_its_commit_ids() {
    let repo = create_landing_repo();
    let tip = run_git(&add_branch(&repo, "topic", "new"), "rev-parse HEAD");
    repo.sh("git worktree remove ../topic && gatepost land topic").assert_success().assert_contains("fast-forward");
    assert_eq!(run_git(&repo, "rev-parse main"), tip);
}

#[test]
fn change_made_in_a_merge_commit_is_kept() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "new");
    commit_file(&repo, "first");
    topic.sh("git merge -q --no-commit main && echo resolved > new && git commit -qam Merge").assert_success();
    commit_file(&repo, "second");
    let tip = run_git(&topic, "rev-parse HEAD");
    topic.sh("gatepost land").assert_success().assert_contains("merge onto");
    assert_eq!((repo.read("new"), run_git(&repo, "rev-parse main^2")), ("resolved\n".into(), tip));
}

#[test]
fn stacked_branch_lands_after_its_base_was_squashed() {
    let repo = create_landing_repo();
    let base = add_branch(&repo, "base", "new");
    base.write("new", "second\n").commit_without_hooks();
    add_branch(&base, "stacked", "new");
    repo.sh("gatepost land base --squash && gatepost land stacked").assert_success();
    assert_eq!(
        (run_git(&repo, "rev-list --count main -- new"), repo.read("new")),
        ("2".into(), "from stacked\n".into())
    );
}

#[test]
fn empty_or_landed_branch_changes_nothing() {
    let repo = create_landing_repo();
    let (_, topic) = (repo.add_worktree("empty"), add_branch(&repo, "topic", "new"));
    commit_file(&repo, "other");
    topic.sh("gatepost land").assert_success();
    commit_file(&repo, "later");
    let refs = run_git(&repo, "for-each-ref");
    let report = repo.sh("gatepost land empty topic --json").assert_success().parse_json();
    assert_eq!((list_statuses(&report), run_git(&repo, "for-each-ref")), (vec!["already-landed"; 2], refs));
}

#[test]
fn copies_are_signed_if_configured_and_a_dropped_signature_is_reported() {
    let repo = create_landing_repo();
    let signer = "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature\n";
    repo.write_executable("../signer", signer).sh("git config gpg.program \"$PWD/../signer\"").assert_success();
    for name in ["one", "two"] {
        add_branch(&repo, name, name).sh("git commit -q --amend --no-edit -S").assert_success();
    }
    commit_file(&repo, "other");
    repo.sh("gatepost land one").assert_success().assert_contains("their copies are not");
    repo.sh("git config commit.gpgSign true && gatepost land two").assert_success().assert_not_contains("signed");
    assert!(run_git(&repo, "cat-file commit main").contains("\ngpgsig signature"));
}

#[test]
fn fetched_commits_of_the_remote_trunk_are_never_copied() {
    let repo = create_landing_repo();
    let (upstream, _) = (add_branch(&repo, "upstream", "published"), add_branch(&repo, "old", "old"));
    upstream.sh("git push -q origin HEAD:main").assert_success();
    repo.sh("gatepost land old && git merge-base --is-ancestor origin/main main").assert_success();

    commit_file(&upstream, "diverged");
    upstream.sh("git push -q origin HEAD:main").assert_success();
    add_branch(&upstream, "new", "new");
    repo.sh("gatepost land new && git merge-base --is-ancestor origin/main main").assert_success();
}

#[test]
fn landing_works_in_every_repository_format() {
    let environment = crate::create_environment();
    let options = if environment.get_git_version() >= (2, 45) { "--ref-format=reftable" } else { "" };
    let repo = environment.create_clone("repo", &format!("--object-format=sha256 {options}"));
    repo.write(".git/gatepost/policy.json", r#"{"checks": {"test": {"run": "git log -1", "before": "push"}}}"#);
    commit_file(&add_branch(&repo, "one", "one"), "second");
    add_branch(&repo, "two", "two").write("uncommitted", "");
    repo.sh("gatepost verify --merged && gatepost land two && gatepost land one").assert_success();
    assert!(repo.path("second").exists() && run_git(&repo, "status -s").is_empty());
}
