use gatepost_fixtures::{Agent, Checkout};

use super::{
    PRUNE, assert_removed, assert_skipped, build_command_with_git_shim, create_repo_with_gitignore, prune_with_control,
    run_creation_command,
};
use crate::create_repo;

#[test]
fn undo_restores_ignored_files_except_caches_and_symlink_targets() {
    let repo = create_repo_with_gitignore();
    repo.sh("gatepost config --local caches '[\"*.o\"]'").assert_success();
    let (worktree, outside) = (repo.add_worktree("work"), repo.environment.create_directory("outside"));
    outside.write("precious", "not in the worktree");
    worktree.write(".env", "secret").write("out/deep/data.db", "rows").write("out/built.o", "cache");
    worktree.write("target/CACHEDIR.TAG", "").write("target/big", "cache").write("out/node_modules/x/y.js", "cache");
    worktree.sh("chmod 600 .env && ln -s ../../outside out/link").assert_success();
    let caches = ["target", "node_modules", "built.o"];
    let before = worktree.snapshot_files(&caches);
    assert_removed(&prune_with_control(&repo, 0), "work");
    assert_eq!(
        ["rows", "cache", "not in the worktree"].map(|it| crate::has_stored_copy(&repo, it)),
        [true, false, false]
    );
    assert_eq!(outside.read("precious"), "not in the worktree");
    repo.sh("gatepost undo 1").assert_success().assert_contains("made the worktree");
    worktree.assert_unchanged(&before, &[]);
    worktree.sh("git status -sb").assert_success().assert_contains("## work\n");
    repo.sh("gatepost undo 1").assert_success().assert_contains("already back");
}

#[test]
fn undo_restores_content_stripped_by_clean_filter() {
    let repo = create_repo();
    repo.write(".gitattributes", "*.nb filter=strip\n").write("n.nb", "code\n");
    repo.sh("git config filter.strip.clean 'sed /output/d'").assert_success();
    repo.commit().assert_success();
    repo.add_worktree("work")
        .write("n.nb", "code\noutput\n")
        .sh("git add . && git status --short")
        .assert_success()
        .assert_no_output();
    repo.sh("gatepost worktree remove work && gatepost undo && cat ../work/n.nb")
        .assert_success()
        .assert_contains("code\noutput\n");
}

#[test]
fn file_too_large_to_snapshot_blocks_removal() {
    let repo = create_repo_with_gitignore();
    repo.add_worktree("large").sh("truncate -s 300M out").assert_success();
    repo.sh("gatepost worktree remove large")
        .assert_exit_code(2)
        .assert_contains("over 256 MiB")
        .assert_contains("`caches`");
    repo.sh("gatepost config --local caches '[\"out\"]' && gatepost worktree remove large").assert_success();
}

#[test]
fn commits_reachable_only_from_worktree_are_snapshotted() {
    let repo = create_repo();
    let create_ref_command =
        |subject: &str| format!("git update-ref refs/{subject} $(git commit-tree -p @ -m {subject} @^{{tree}})");
    let worktree = repo.add_worktree("work");
    worktree.sh("git switch -q --detach && git commit -qm reflog --allow-empty && git switch -q work").assert_success();
    worktree
        .sh(&format!("{} && {}", create_ref_command("worktree/own"), create_ref_command("bisect/bad")))
        .assert_success();
    worktree
        .sh("git commit -qm amended --allow-empty && git commit -q --amend -m final --allow-empty")
        .assert_success();
    repo.sh("git merge -q work").assert_success();
    assert_removed(&prune_with_control(&repo, 0), "work");
    repo.sh("git reflog expire --expire=now --all && git gc -q --prune=now && gatepost undo 1").assert_success();
    repo.sh("git log --branches --format=%s")
        .assert_success()
        .assert_contains("reflog")
        .assert_contains("worktree/own")
        .assert_contains("bisect/bad")
        .assert_not_contains("amended");
    repo.sh("git log --all --format=%s").assert_success().assert_contains("amended");
}

/// Returns the primary and the worktree `work`, which has an unlanded commit and every kind of uncommitted change.
fn create_dirty_worktree() -> (Checkout, Checkout) {
    let repo = create_repo();
    let worktree = repo.add_worktree("work");
    worktree.write("new.txt", "committed").commit().assert_success();
    worktree
        .sh("echo staged > a.txt && git add a.txt && echo unstaged > a.txt && rm b.txt && echo new > c.txt")
        .assert_success();
    (repo, worktree)
}

#[test]
fn remove_refuses_dirty_worktree() {
    let (repo, _) = create_dirty_worktree();
    let refused = repo.sh("gatepost worktree remove work").assert_exit_code(1);
    repo.sh(&refused.assert_contains("dirty: ").suggested_command()).assert_success().assert_contains("c.txt");
}

#[test]
fn remove_refuses_own_working_directory() {
    let (_, worktree) = create_dirty_worktree();
    worktree.sh("gatepost worktree remove work --discard").assert_exit_code(1).assert_contains("process: ");
}

#[test]
fn remove_with_discard_loses_no_work() {
    let (repo, worktree) = create_dirty_worktree();
    let (before, status) = (worktree.snapshot_files(&[]), worktree.sh("git status -sb").assert_success().stdout);
    repo.sh("gatepost worktree remove ../work/ --discard").assert_success().assert_contains("kept branch \"work\"");
    repo.sh("test ! -e ../work && gatepost undo").assert_success();
    worktree.assert_unchanged(&before, &[]);
    assert_eq!(worktree.sh("git status -sb").assert_success().stdout, status);
}

#[test]
fn remove_accepts_only_unambiguous_linked_worktree() {
    let repo = create_repo();
    let inside = repo.add_worktree("control").create_subdirectory("sub");
    repo.sh("mkdir ../plain && git worktree add -qb a ../a/same-name && git worktree add -qb b ../b/same-name")
        .assert_success();
    for name in [".", "..", "/", "../plain", "../repo", "main", "same-name", "../control/sub", "../control/sub/.."] {
        repo.sh(&format!("gatepost worktree remove --discard {name}"))
            .assert_exit_code(2)
            .assert_contains("gatepost worktree list");
    }
    inside.sh("gatepost worktree remove ..").assert_exit_code(2).assert_contains("not the name of a worktree");
    repo.sh(
        "gatepost worktree remove control && gatepost worktree remove ../a/same-name && test -d ../plain -a -d ../b/same-name",
    )
    .assert_success();
}

#[test]
fn agent_cannot_remove_changes_that_need_discard_approval() {
    let repo = create_repo_with_gitignore().with_gatepost_installed();
    repo.write(".env", "shared");
    repo.add_worktree("copied").write(".env", "shared");
    repo.add_worktree("secret").write(".env", "only here");
    repo.add_worktree("edited").write("a.txt", "the person's");
    repo.add_worktree("detached")
        .sh("git switch -q --detach && echo x > c.txt && git add . && git commit -qm Aside")
        .assert_success();
    let agent = Agent::start(&repo, "agent");
    let reports = agent.sh(PRUNE).assert_success().parse_json();
    assert_removed(&reports, "copied");
    assert_skipped(&reports, "secret", &["needs-person"]);
    for name in ["secret", "edited", "detached"] {
        let command = format!("gatepost worktree remove --discard {name}");
        agent
            .evaluate_command(
                &agent.sh(&command).assert_exit_code(1).assert_contains("needs-person: ").suggested_command(),
            )
            .assert_asked("discard/");
        repo.sh(&command).assert_success();
    }
}

#[test]
fn claims_are_released_only_after_a_verified_removal() {
    let repo = create_repo();
    run_creation_command(&repo, "gatepost worktree new work").sh("gatepost claim take login").assert_success();
    repo.sh("gatepost worktree new next --reuse --idle-hours 0").assert_success().assert_contains("repo-next");
    let skip_removal = r#"[ "$1 $2" = "worktree remove" ] && exit"#;
    build_command_with_git_shim(&repo, skip_removal, "gatepost worktree remove work")
        .assert_exit_code(1)
        .assert_contains("is still there");
    repo.sh("gatepost claim list").assert_success().assert_contains("login");
    repo.add_worktree("gone").sh("gatepost claim take search && git worktree remove .").assert_success();
    repo.sh("gatepost worktree remove work").assert_success().assert_contains("released 1 claim");
    repo.sh("gatepost claim list").assert_success().assert_not_contains("login").assert_contains("search");
}

#[test]
fn branch_is_kept_after_concurrent_commit() {
    let repo = create_repo();
    repo.add_worktree("work");
    let commit = r#"[ "$1 $2" = "worktree remove" ] && "$GIT" -C "$TEST_ROOT/work" commit -qm Late --allow-empty"#;
    build_command_with_git_shim(&repo, commit, "gatepost worktree remove work")
        .assert_success()
        .assert_contains("kept branch");
    repo.sh("git log -1 work").assert_success().assert_contains("Late");
}
