//! `undo` and `restore-primary` do not overwrite content that git cannot reproduce.

use gatepost_fixtures::{Agent, Checkout};

use super::{PRUNE, create_repo_with_gitignore};
use crate::create_installed_repo;

const STRIP_OUTPUT: &str = "echo '*.nb filter=nb' > .gitattributes && git config filter.nb.clean 'sed /OUT/d' \
                            && echo code > n.nb && git add . && git commit -qm Notebook";

/// Commits what `script` stages, and has an agent discard that commit.
fn create_discarded_commit(repo: &Checkout, script: &str) {
    repo.sh(&format!("{script} && git commit -qm Discarded --no-verify")).assert_success();
    Agent::start(repo, "agent").run_command("git reset -q --hard HEAD~").assert_asked("discard/others-work");
}

#[test]
fn undo_of_reset_keeps_new_ignored_file() {
    let cases =
        [("echo old > .env", ".env"), ("echo old > out", "out/data.db"), ("mkdir out && echo old > out/file", "out")];
    for (script, new_file) in cases {
        let repo = create_repo_with_gitignore().with_gatepost_installed();
        create_discarded_commit(&repo, &format!("{script} && git add -f $(ls -d .env out 2>/dev/null)"));
        repo.write(new_file, "new\n");
        for _ in 0..2 {
            repo.sh("gatepost undo").assert_exit_code(1).assert_contains("has newer work");
            assert_eq!(repo.read(new_file), "new\n");
        }
        repo.sh("rm -rf .env out && gatepost undo && git log -1 --format=%s")
            .assert_success()
            .assert_contains("Discarded");
        repo.sh("git status --short").assert_success().assert_no_output();
    }
}

#[test]
fn undo_of_reset_keeps_edit_hidden_by_clean_filter() {
    let repo = create_installed_repo();
    repo.sh(STRIP_OUTPUT).assert_success();
    create_discarded_commit(&repo, "echo more >> n.nb && git add n.nb");
    repo.sh("echo OUT >> n.nb && git add n.nb && gatepost undo")
        .assert_exit_code(1)
        .assert_contains("n.nb has newer work");
    assert_eq!(repo.read("n.nb"), "code\nOUT\n");
}

#[test]
fn undo_keeps_staged_changes_when_it_moves_branch() {
    let repo = create_installed_repo();
    create_discarded_commit(&repo, "echo new > c.txt && git add c.txt");
    repo.sh("echo staged > a.txt && git add a.txt && echo unstaged > a.txt && gatepost undo").assert_success();
    assert_eq!(repo.sh("git show :a.txt && cat a.txt c.txt").assert_success().stdout, "staged\nunstaged\nnew\n");
}

#[test]
fn undo_keeps_staged_directory_at_path_of_saved_file() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo.add_worktree("linked"), "agent");
    agent.sh("echo saved > item && git add item").assert_success();
    agent.run_command("git reset -q --hard").assert_allowed();
    agent.sh("mkdir item && echo newer > item/file && git add item && gatepost undo").assert_exit_code(1);
    assert_eq!(agent.sh("git show :item/file").assert_success().stdout, "newer\n");
}

#[test]
fn restore_primary_saves_edit_hidden_by_clean_filter() {
    let repo = create_repo_with_gitignore();
    repo.sh(&format!("{STRIP_OUTPUT} && git switch -qc topic && echo more >> n.nb && git commit -qam More"))
        .assert_success();
    repo.sh("echo OUT >> n.nb && git add n.nb && gatepost worktree restore-primary")
        .assert_success()
        .assert_contains("gatepost undo 1");
    assert_eq!(repo.read("n.nb"), "code\n");
    repo.sh("gatepost undo 1").assert_success();
    assert_eq!(repo.read("n.nb"), "code\nmore\nOUT\n");
}

#[test]
fn restore_primary_takes_no_snapshot_of_unedited_filtered_file() {
    let repo = create_repo_with_gitignore();
    repo.sh(&format!("{STRIP_OUTPUT} && git switch -qc topic && echo more >> n.nb && git commit -qam More"))
        .assert_success();
    repo.sh("gatepost worktree restore-primary && gatepost undo --list")
        .assert_success()
        .assert_contains("back on")
        .assert_contains("no snapshot");
}

#[test]
fn restore_primary_refuses_to_overwrite_ignored_file() {
    let repo = create_repo_with_gitignore();
    repo.sh("git branch topic && echo old > .env && git add -f .env && git commit -qm Track && git switch -q topic")
        .assert_success();
    repo.write(".env", "new\n");
    repo.sh("gatepost worktree restore-primary")
        .assert_exit_code(1)
        .assert_contains("would overwrite the ignored \".env\"");
    assert_eq!(repo.read(".env"), "new\n");
}

#[test]
#[ignore = "needs strace"]
fn snapshot_is_synced_before_removal_starts() {
    let repo = create_repo_with_gitignore();
    repo.add_worktree("work").write(".env", "secret\n");
    repo.sh(&format!("strace -f -y -e trace=fsync,execve -o ../trace {PRUNE}")).assert_success();
    let trace = repo.read("../trace");
    let (before_removal, _) = trace.split_once(r#""worktree", "remove""#).unwrap();
    let id = repo.sh("echo secret | git hash-object --stdin").assert_success().stdout;
    for path in
        [id.trim(), "checkpoints/objects", "snapshots/1/manifest.json", "snapshots/1", "snapshots", "gatepost/tips/1-0"]
    {
        assert!(before_removal.contains(&format!("/{path}>")), "{path} was not synced: {before_removal}");
    }
}
