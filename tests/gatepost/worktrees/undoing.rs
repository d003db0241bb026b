//! Undo after a removal or a rescue, with git filters, hooks and configuration.

use gatepost_fixtures::Checkout;

use super::{build_command_with_git_shim, create_repo_with_gitignore, run_creation_command};

/// Creates a clone with a clean filter that strips the output lines of `n.nb`.
fn create_repo_with_clean_filter() -> Checkout {
    let repo = create_repo_with_gitignore();
    repo.write(".gitattributes", "*.nb filter=nb\n").write("n.nb", "code\n");
    repo.sh("git config filter.nb.clean 'sed /OUT/d' && git add . && git commit -qm Notebook && git push -q")
        .assert_success();
    repo
}

#[test]
fn undo_preserves_newer_filtered_content_and_staged_symlinks() {
    let repo = create_repo_with_clean_filter();
    repo.sh("echo edit >> n.nb && ln -s a.txt link && git add link && gatepost worktree rescue saved").assert_success();
    repo.sh("echo OUT >> n.nb && ln -s newer link && git add link && gatepost undo")
        .assert_exit_code(1)
        .assert_contains("n.nb has newer work");
    assert_eq!(repo.sh("cat n.nb && git cat-file -p :link").assert_success().stdout, "code\nOUT\nnewer");
}

#[test]
fn reuse_snapshots_content_stripped_by_clean_filter() {
    let repo = create_repo_with_clean_filter();
    let worktree = run_creation_command(&repo, "gatepost worktree new one");
    worktree.sh("printf 'more\\nOUT\\n' >> n.nb && git commit -qam More").assert_success();
    let unfiltered = worktree.read("n.nb");
    repo.sh("git merge -q --squash one && git commit -qm Squash && echo later >> n.nb && git commit -qam Later && git push -q").assert_success();
    repo.sh("gatepost worktree new two --reuse").assert_success().assert_contains("in snapshot 1");
    assert!(crate::has_stored_copy(&repo, &unfiltered));
}

#[test]
fn second_undo_keeps_commits_made_after_first() {
    let repo = create_repo_with_gitignore();
    repo.add_worktree("one")
        .sh("git switch -q --detach && git commit -qm Lost --allow-empty && git switch -q one")
        .assert_success();
    repo.sh("gatepost worktree remove one && gatepost undo && git switch -q restored-1-1 && git commit -qm Newer --allow-empty").assert_success();
    repo.sh("git switch -q main && gatepost undo && git log -1 restored-1-1")
        .assert_success()
        .assert_contains("Newer")
        .assert_contains("already back");
}

#[test]
fn undo_restores_worktree_state_despite_hook_and_line_ending_conversion() {
    let repo = create_repo_with_gitignore();
    repo.write("near/crlf", "x\r\n").write("far/file", "far\n").commit_without_hooks();
    repo.write(".gitattributes", "* text=auto\n")
        .sh("git add .gitattributes && git commit -qm Normalise")
        .assert_success();
    let one = repo.add_worktree("one");
    one.sh("git sparse-checkout set near && git config --worktree my.key precious").assert_success();
    one.write(".env", "mine\n").write("near/crlf", "x\r\nedited\r\n");
    one.sh("mkdir near/sub && git update-index --add --cacheinfo \"160000,$(git rev-parse HEAD),near/sub\"")
        .assert_success();
    let read_state =
        || one.sh("git config my.key && ls && cat .env near/crlf && git ls-files --stage").assert_success().stdout;
    let before = read_state();
    repo.write_executable(".git/hooks/post-checkout", "#!/bin/sh\necho default > .env\nexit 1\n");
    repo.sh("gatepost worktree remove one --discard && gatepost undo").assert_success();
    assert_eq!(read_state(), before);
}

#[test]
fn failing_post_checkout_hook_keeps_new_worktree() {
    let repo = create_repo_with_gitignore();
    repo.write_executable(".git/hooks/post-checkout", "#!/bin/sh\necho default > .env\nexit 1\n");
    repo.sh("gatepost worktree new two")
        .assert_exit_code(2)
        .assert_contains("post-checkout hook")
        .assert_contains("is kept");
}

#[test]
fn rescue_preserves_ignore_status_and_line_endings() {
    let repo = create_repo_with_gitignore();
    repo.write("crlf", "x\r\n").commit_without_hooks().write("crlf", "x\r\ny\r\n").write("my.key", "secret\n");
    repo.sh("git config core.autocrlf input && echo '*.key' >> .gitignore && rm a.txt && mkdir a.txt && touch a.txt/.env a.txt/x").assert_success();
    repo.sh("gatepost worktree rescue saved")
        .assert_success()
        .assert_contains("\".gitignore\" is in both")
        .assert_contains("\"a.txt\" stays");
    assert_eq!(repo.sh("git status -s").assert_success().stdout, " M .gitignore\n D a.txt\n");
    assert_eq!(repo.read("../repo-saved/crlf"), "x\r\ny\r\n");
}

#[test]
fn undo_of_interrupted_removal_unregisters_no_other_worktree() {
    let repo = create_repo_with_gitignore();
    repo.add_worktree("one").write(".env", "mine\n");
    repo.add_worktree("away").sh("git commit -qm Kept --allow-empty && mv ../away ../unmounted").assert_success();
    let interrupt_removal = r#"[ "$1 $2" = "worktree remove" ] && rm -r "$TEST_ROOT/one" && kill -9 $PPID && exit"#;
    assert_eq!(
        build_command_with_git_shim(&repo, interrupt_removal, "gatepost worktree remove one").run().exit_code,
        None
    );
    repo.sh("gatepost undo && cat ../one/.env").assert_success().assert_contains("mine");
    repo.sh("mv ../unmounted ../away && git -C ../away log -1").assert_success().assert_contains("Kept");
}
