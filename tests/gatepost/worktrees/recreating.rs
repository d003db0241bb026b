//! Undo finds a worktree that was moved, and completely recreates one that was removed.

use gatepost_fixtures::{Agent, Checkout};

use super::{build_command_with_git_shim, create_repo_with_gitignore, run_creation_command};
use crate::create_installed_repo;

const GIT_STATE: &str = "git status --porcelain --branch && git ls-files --stage -v";

/// A clone with the worktree `linked`, whose edit to `a.txt` was discarded by call 2.
fn create_discard_in_linked_worktree() -> Checkout {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo.add_worktree("linked"), "agent");
    agent.run_command("echo saved > a.txt").assert_allowed();
    agent.run_command("git checkout -q a.txt").assert_allowed();
    repo
}

#[test]
fn undo_leaves_worktree_moved_with_mv_untouched() {
    let repo = create_discard_in_linked_worktree();
    repo.sh("mv ../linked ../moved && cd ../moved && echo staged > b.txt && git add b.txt").assert_success();
    let moved = repo.environment.create_directory("moved");
    let expected = moved.sh(GIT_STATE).assert_success().stdout;
    repo.sh("gatepost undo 2").assert_exit_code(2).assert_contains("git worktree repair");
    assert_eq!(moved.sh(GIT_STATE).assert_success().stdout, expected);
    repo.sh("git -C ../moved worktree repair && gatepost undo 2 && test ! -e ../linked").assert_success();
    assert_eq!(moved.sh("cat a.txt && git show :b.txt").assert_success().stdout, "saved\nstaged\n");
}

#[test]
fn undo_inside_worktree_moved_with_mv_restores_there() {
    let repo = create_discard_in_linked_worktree();
    repo.sh("mv ../linked ../moved && cd ../moved && echo staged > b.txt && git add b.txt").assert_success();
    let moved = repo.environment.create_directory("moved");
    moved.sh("gatepost undo 2 && test ! -e ../linked").assert_success();
    assert_eq!(moved.sh("cat a.txt && git show :b.txt").assert_success().stdout, "saved\nstaged\n");
}

#[test]
fn undo_of_failed_removal_leaves_moved_worktree_untouched() {
    let repo = create_repo_with_gitignore();
    repo.add_worktree("work").write(".env", "secret\n");
    build_command_with_git_shim(&repo, r#"[ "$1 $2" = "worktree remove" ] && exit 1"#, "gatepost worktree remove work")
        .assert_exit_code(1);
    repo.sh("mv ../work ../moved && cd ../moved && echo staged > b.txt && git add b.txt").assert_success();
    repo.sh("gatepost undo 1").assert_exit_code(2).assert_contains("git worktree repair");
    assert_eq!(repo.sh("git -C ../moved show :b.txt").assert_success().stdout, "staged\n");
}

#[test]
fn undo_of_rm_recreates_worktree_with_its_index_and_reflog() {
    let repo = create_installed_repo();
    let linked = repo.add_worktree("linked");
    linked
        .sh("git commit -qm Work --allow-empty && echo staged > a.txt && git add a.txt && echo new > c.txt")
        .assert_success();
    let read_state = || linked.sh(&format!("{GIT_STATE} && git reflog")).assert_success().stdout;
    let (files, expected) = (linked.snapshot_files(&[]), read_state());
    Agent::start(&repo, "agent").run_command("rm -rf ../linked").assert_asked("discard/others-work");
    repo.sh("test ! -e ../linked && gatepost undo 1").assert_success();
    linked.assert_unchanged(&files, &[]);
    assert_eq!(read_state(), expected);
}

#[test]
fn second_undo_completes_undo_killed_at_any_git_call() {
    let repo = create_repo_with_gitignore();
    let work = repo.add_worktree("work");
    work.write(".env", "secret\n").sh("echo staged > a.txt && git add a.txt && rm b.txt").assert_success();
    let (files, expected) = (work.snapshot_files(&[]), work.sh(GIT_STATE).assert_success().stdout);
    for step in 0.. {
        repo.write("../calls", "0\n").sh("gatepost worktree remove work --discard").assert_success();
        let run_git_first = if step % 2 == 1 { "\"$GIT\" \"$@\";" } else { "" };
        let kill = format!(
            "read calls < $TEST_ROOT/calls; echo $((calls + 1)) > $TEST_ROOT/calls\n\
             [ $calls = {} ] && {{ {run_git_first} kill -9 $PPID; exit; }}",
            step / 2
        );
        let was_killed = build_command_with_git_shim(&repo, &kill, "gatepost undo").run().exit_code.is_none();
        repo.sh("gatepost undo").assert_success();
        work.assert_unchanged(&files, &[]);
        assert_eq!(work.sh(GIT_STATE).assert_success().stdout, expected, "step {step}");
        assert_eq!(
            repo.sh("ls .git/worktrees && ls -A .. | grep -E 'work|partial'").assert_success().stdout,
            "work\nwork\n"
        );
        if !was_killed {
            return assert!(step > 8);
        }
    }
}

#[test]
fn second_undo_completes_undo_killed_during_checkout() {
    let repo = create_repo_with_gitignore();
    let work = repo.add_worktree("work");
    let files = work.snapshot_files(&[]);
    repo.sh("gatepost worktree remove work").assert_success();
    let kill =
        r#"[ "$1" = read-tree ] && touch a.txt "$("$GIT" rev-parse --git-dir)/index.lock" && kill -9 $PPID && exit"#;
    assert_eq!(build_command_with_git_shim(&repo, kill, "gatepost undo").run().exit_code, None);
    repo.sh("gatepost undo").assert_success();
    work.assert_unchanged(&files, &[]);
    work.sh("git status --short").assert_success().assert_no_output();
}

#[test]
#[ignore = "needs strace"]
fn second_undo_completes_undo_killed_at_any_rename() {
    let repo = create_repo_with_gitignore();
    let work = repo.add_worktree("work");
    let files = work.write(".env", "secret\n").snapshot_files(&[]);
    for call_number in 1.. {
        repo.sh("gatepost worktree remove work").assert_success();
        let was_killed = ["rename", "renameat"].iter().fold(false, |was_killed, call| {
            let inject =
                format!("exec strace -o /dev/null -e inject={call}:signal=KILL:when={call_number} gatepost undo");
            let result = repo.sh(&inject).run();
            repo.sh("gatepost undo && test -z \"$(git worktree prune -nv 2>&1)\"").assert_success();
            work.assert_unchanged(&files, &[]);
            repo.sh("gatepost worktree remove work").assert_success();
            was_killed || result.exit_code.is_none()
        });
        repo.sh("gatepost undo").assert_success();
        if !was_killed {
            return assert!(call_number > 2);
        }
    }
}

#[test]
fn undo_restores_empty_directories_and_permissions() {
    let repo = create_repo_with_gitignore();
    let work = repo.add_worktree("work");
    work.sh("mkdir -p out/db/empty && echo key > out/db/key && chmod 700 out/db . && chmod 600 a.txt").assert_success();
    let files = work.snapshot_files(&[]);
    repo.sh("gatepost worktree remove work && gatepost undo").assert_success();
    work.assert_unchanged(&files, &[]);
}

#[test]
fn undo_restores_index_flags() {
    let repo = create_repo_with_gitignore();
    let work = repo.add_worktree("work");
    work.sh("git update-index --skip-worktree a.txt && git update-index --assume-unchanged b.txt").assert_success();
    work.sh("echo local | tee a.txt b.txt c.txt && git add -N c.txt").assert_success();
    let expected = work.sh(GIT_STATE).assert_success().stdout;
    repo.sh("gatepost worktree remove work --discard && gatepost undo").assert_success();
    assert_eq!(work.sh(GIT_STATE).assert_success().stdout, expected);
}

#[test]
fn undo_restores_upstream_of_deleted_branch() {
    let repo = create_repo_with_gitignore();
    let work = repo.add_worktree("work");
    work.sh("git push -qu origin work").assert_success();
    repo.sh("gatepost worktree remove work && gatepost undo").assert_success().assert_contains("deleted branch");
    assert_eq!(work.sh("git rev-parse --abbrev-ref @{upstream}").assert_success().stdout, "origin/work\n");
}

#[test]
fn undo_restores_name_slot_and_scope() {
    let repo = create_repo_with_gitignore();
    run_creation_command(&repo, "gatepost worktree new work --scope 'src/**'");
    let read_state = || {
        repo.sh("gatepost worktree list | head -1 && cat .git/worktrees/*/gatepost/scope.json").assert_success().stdout
    };
    let expected = read_state();
    repo.sh("gatepost worktree remove work && gatepost undo").assert_success();
    assert_eq!(read_state(), expected);
}

#[test]
fn undo_assigns_free_slot_if_saved_slot_is_in_use() {
    let repo = create_repo_with_gitignore();
    repo.sh("gatepost worktree new work && gatepost worktree remove work && gatepost worktree new next")
        .assert_success();
    repo.sh("gatepost undo").assert_success().assert_contains("now has slot 2");
    repo.sh("gatepost worktree list")
        .assert_success()
        .assert_contains("\"next\", slot 1")
        .assert_contains("\"work\", slot 2");
}

#[test]
fn undo_after_uninstall_restores_no_hook_configuration() {
    let repo = create_repo_with_gitignore();
    let work = repo.add_worktree("work");
    repo.sh("gatepost install --skip-attacks --agent gemini; test -f ../work/.gemini/settings.json").assert_success();
    work.write(".env", "secret\n");
    repo.sh("gatepost worktree remove work && gatepost uninstall && gatepost undo").assert_success();
    assert_eq!(work.read(".env"), "secret\n");
    work.sh("test ! -e .gemini && git status --short").assert_success().assert_no_output();
}
