use gatepost_fixtures::Checkout;

use std::collections::BTreeSet;

use super::{BackgroundProcess, create_repo_with_gitignore, run_creation_command};
use crate::{create_environment, create_repo};

#[test]
fn new_worktree_starts_at_fetched_base() {
    let repo = create_repo();
    let push_from_other_clone =
        "git clone -q ../repo.git ../other && cd ../other && git commit -qm Newer --allow-empty && git push -q";
    repo.sh(push_from_other_clone).assert_success();
    let created = run_creation_command(&repo, "gatepost worktree new fix/one");
    assert_eq!(created.root, repo.environment.root.join("repo-fix-one"));
    assert_eq!(created.sh("git log -1 --format=%s && git status -sb").assert_success().stdout, "Newer\n## fix/one\n");

    repo.sh("git -C ../other push -q origin HEAD~:refs/heads/topic").assert_success();
    run_creation_command(&repo, "gatepost worktree new two --base origin/topic --branch second")
        .sh("git log -1 --format=%s && git branch --show-current")
        .assert_success()
        .assert_contains("Start\nsecond");
}

#[test]
fn failed_fetch_is_an_error_unless_offline() {
    let repo = create_repo();
    repo.sh("mv ../repo.git ../away.git; gatepost worktree new three").assert_exit_code(2).assert_contains("--offline");
    repo.sh("test ! -e ../repo-three && ! git rev-parse -q --verify three").assert_success();
    repo.sh("gatepost worktree new three --offline").assert_success().assert_contains("may be stale");
}

#[test]
fn new_worktree_starts_at_local_trunk_without_remote() {
    let repo = create_repo();
    repo.sh("git remote remove origin && git commit -qm Local --allow-empty").assert_success();
    run_creation_command(&repo, "gatepost worktree new four")
        .sh("git log -1 --format=%s")
        .assert_success()
        .assert_contains("Local");
}

#[test]
fn invalid_or_taken_name_creates_nothing() {
    let repo = create_repo();
    repo.sh("git branch old").assert_success();
    repo.sh("gatepost worktree new -- -f").assert_exit_code(2);
    repo.sh("gatepost worktree new old").assert_exit_code(1).assert_contains("taken: ");
    repo.sh("gatepost worktree new x --base nowhere").assert_exit_code(2).assert_contains("names no commit");
    assert_eq!(repo.sh("git branch --format='%(refname:short)'").assert_success().stdout, "main\nold\n");
}

#[test]
fn branch_option_checks_out_existing_branch() {
    run_creation_command(&create_repo(), "git branch old && gatepost worktree new x --branch old")
        .sh("git branch --show-current")
        .assert_success()
        .assert_contains("old");
}

#[test]
fn eight_concurrent_creations_get_distinct_slots() {
    let repo = create_repo();
    repo.write("gatepost.json", r#"{"setupHook": "echo $GATEPOST_WORKTREE_SLOT > slot"}"#);
    repo.sh("git commit -qm Ahead --allow-empty && git push -q && git update-ref refs/remotes/origin/main HEAD~")
        .assert_success();
    let slots: BTreeSet<_> = std::thread::scope(|scope| {
        let repo = &repo;
        let spawn_creation = |number| {
            scope.spawn(move || run_creation_command(repo, &format!("gatepost worktree new w{number}")).read("slot"))
        };
        (0..8).map(spawn_creation).collect::<Vec<_>>().into_iter().map(|created| created.join().unwrap()).collect()
    });
    assert_eq!(slots, (1..=8).map(|slot| format!("{slot}\n")).collect());
    assert_eq!(repo.sh("git branch").assert_success().stdout.lines().count(), 9);
    repo.sh("gatepost worktree remove --discard $(dirname $(grep -l 3 ../repo-w*/slot))").assert_success();
    assert_eq!(run_creation_command(&repo, "gatepost worktree new again").read("slot"), "3\n");
}

#[test]
fn setup_copies_listed_ignored_files() {
    let repo = create_repo_with_gitignore();
    repo.write(".worktreeinclude", ".env\nout/keep*\nnotes.txt\n")
        .write(".env", "A=1\n")
        .write("notes.txt", "untracked");
    repo.write("out/keep.db", "kept").write("out/other", "left").sh("ln -s ../.env out/keep-link").assert_success();
    // The hook runs after the copy.
    repo.write("gatepost.json", r#"{"setupHook": "test -f .env -a -d out"}"#);
    run_creation_command(&repo, "gatepost worktree new one")
        .sh("test -f .env && test -f out/keep.db && test -L out/keep-link && test ! -e out/other -a ! -e notes.txt")
        .assert_success();
}

#[test]
fn setup_hook_receives_worktree_variables() {
    let repo = create_repo();
    let hook = "echo output; echo $GATEPOST_WORKTREE_NAME $GATEPOST_WORKTREE_BASE $GATEPOST_WORKTREE_PATH > variables";
    repo.write("gatepost.json", format!(r#"{{"setupHook": "{hook}"}}"#));
    let created = run_creation_command(&repo, "gatepost worktree new one");
    let head = repo.sh("git rev-parse HEAD").assert_success().stdout;
    assert_eq!(created.read("variables"), format!("one {} {}\n", head.trim(), created.root.display()));
}

#[test]
fn uncommitted_setup_hook_does_not_run_for_agent() {
    let repo = create_repo();
    repo.write("gatepost.json", r#"{"setupHook": "touch ran"}"#);
    run_creation_command(&repo, "CLAUDECODE=1 gatepost worktree new one").sh("test ! -e ran").assert_success();
}

#[test]
fn failed_setup_hook_exits_1_without_printing_path() {
    let repo = create_repo();
    let failed =
        repo.write("gatepost.json", r#"{"setupHook": "exit 7"}"#).sh("gatepost worktree new one").assert_exit_code(1);
    assert_eq!(failed.assert_contains("`setupHook` failed").stdout, "");
}

/// Returns the primary, whose path is not ASCII, and its nested worktree `one`.
fn create_nested_worktree() -> (Checkout, Checkout) {
    let repo = create_environment().create_clone("d\u{e9}p\u{f4}t x", "");
    repo.sh("gatepost config --local worktreeLayout nested").assert_success();
    let created = run_creation_command(&repo, "gatepost worktree new one --scope 'src/**'");
    (repo, created)
}

#[test]
fn nested_layout_prints_unescaped_path() {
    let (repo, created) = create_nested_worktree();
    assert_eq!(created.root, repo.path(".claude/worktrees/one"));
}

#[test]
fn nested_layout_keeps_primary_clean() {
    let (repo, _) = create_nested_worktree();
    repo.sh("git status --short").assert_success().assert_no_output();
}

#[test]
fn scope_option_sets_scope_of_new_worktree() {
    let (repo, _) = create_nested_worktree();
    assert!(repo.read(".git/worktrees/one/gatepost/scope.json").contains("src/**"));
}

#[test]
fn bare_clone_gets_sibling_worktrees() {
    let bare = create_repo().environment.create_directory("app.git");
    bare.sh("git clone -q --bare ../repo.git .").assert_success();
    assert_eq!(run_creation_command(&bare, "gatepost worktree new one").root, bare.environment.root.join("app-one"));
    bare.sh(
        "gatepost worktree remove one && gatepost undo && test -f ../app-one/a.txt && gatepost worktree remove one",
    )
    .assert_success();
}

#[test]
fn new_worktree_over_limit_is_refused() {
    let repo = create_repo_with_gitignore();
    repo.sh("gatepost config --local maxWorktrees 1 && gatepost worktree new a").assert_success();
    repo.sh("gatepost worktree new g").assert_exit_code(1).assert_contains("limit: ");
}

#[test]
fn reuse_selects_lowest_free_landed_slot() {
    let repo = create_repo_with_gitignore();
    repo.sh("gatepost config --local maxWorktrees 6").assert_success();
    let [unlanded, busy, _fresh, dirty, free, later] = ["a", "b", "c", "d", "e", "f"]
        .map(|name| run_creation_command(&repo, &format!("gatepost worktree new {name} --scope docs")));
    unlanded.write("new.txt", "work").commit().assert_success();
    repo.sh("git commit -qm Landed --allow-empty && git push -q").assert_success();
    for worktree in [&busy, &dirty, &free, &later] {
        worktree.sh("git merge -q main").assert_success();
    }
    dirty.write("a.txt", "edited");
    let _busy = BackgroundProcess::start(&busy, "");
    assert_eq!(run_creation_command(&repo, "gatepost worktree new g --reuse").root, free.root);
    assert_eq!(run_creation_command(&repo, "gatepost worktree new h --reuse").root, later.root);
    repo.sh("gatepost worktree new i --reuse").assert_exit_code(1).assert_contains("limit: ");
    repo.sh("gatepost worktree new i --reuse --idle-hours 0").assert_success().assert_contains("repo-c");
    repo.sh("gatepost worktree remove g").assert_success().assert_contains("repo-e");
}

#[test]
fn reused_slot_keeps_cache_but_not_scope() {
    let repo = create_repo_with_gitignore();
    let free = run_creation_command(&repo, "gatepost worktree new e --scope docs");
    free.write("target/built", "cache");
    assert_eq!(run_creation_command(&repo, "gatepost worktree new g --reuse --idle-hours 0").root, free.root);
    free.sh("git branch --show-current && cat target/built").assert_success().assert_contains("g\ncache");
    assert!(!repo.path(".git/worktrees/repo-e/gatepost/scope.json").exists());
}

#[test]
fn post_checkout_hook_gets_default_pathspec_behaviour() {
    let repo = create_repo();
    repo.write(".git/hooks/post-checkout", "#!/bin/sh\ngit ls-files '*.txt' > \"$HOME/listed\"\n");
    repo.sh("chmod +x .git/hooks/post-checkout && GIT_ICASE_PATHSPECS=1 gatepost worktree new made").assert_success();
    repo.sh("grep a.txt ~/listed").assert_success();
}
