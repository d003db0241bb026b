use gatepost_fixtures::{Agent, Checkout};

use crate::create_installed_repo;

const NOTHING_LEFT: &str = "is left to undo";
const PRINT_GIT_STATE: &str =
    "git status --porcelain && git diff --cached --binary && git log --format=%H --branches && git stash list";

#[test]
fn undo_restores_disk_and_index_byte_for_byte_after_each_kind_of_discard() {
    let setup = "printf 'staged\\r\\n\\0' > a.txt && git add a.txt && echo unstaged >> a.txt && chmod 751 a.txt && rm b.txt \
                && mkdir -p d/e && echo new > 'd/e/n w.txt' && ln -s nowhere d/link && echo added > added.txt && git add added.txt";
    for discard in [
        "git reset -q --hard && git clean -qfd",
        "git checkout -q -- .",
        "git checkout -qf main",
        "rm -r d a.txt",
        "git rm -qf a.txt added.txt",
        "git reset -q",
    ] {
        let repo = create_installed_repo();
        repo.sh("git switch -qc other").assert_success();
        let agent = Agent::start(&repo.add_worktree("linked"), "agent");
        agent.sh(setup).assert_success();
        let (files, state) = (agent.checkout.snapshot_files(&[]), agent.sh(PRINT_GIT_STATE).assert_success().stdout);
        agent.run_command(discard).assert_allowed();
        assert_ne!(agent.sh(PRINT_GIT_STATE).assert_success().stdout, state, "{discard}");
        agent.sh("gatepost undo").assert_success().assert_contains("restored");
        agent.checkout.assert_unchanged(&files, &[]);
        if discard != "git reset -q" {
            assert_eq!(agent.sh(PRINT_GIT_STATE).assert_success().stdout, state, "{discard}");
        }
        agent.sh("git show :a.txt | grep -q staged && gatepost undo").assert_success().assert_contains(NOTHING_LEFT);
    }
}

#[test]
fn newer_work_is_never_overwritten() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    agent.run_command("echo first > a.txt; echo first > b.txt; echo first > c.txt").assert_allowed();
    agent.run_command("git reset -q --hard && git clean -qf").assert_allowed();
    agent.sh("echo newer > a.txt && echo committed > b.txt && git commit -qm Newer b.txt").assert_success();
    let output = agent.sh("gatepost undo").assert_exit_code(1);
    let saved = output
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("a.txt has newer work and is left alone; the saved version is "))
        .unwrap();
    assert_eq!(
        [saved, "a.txt", "b.txt", "c.txt"].map(|name| agent.checkout.read(name)),
        ["first\n", "newer\n", "committed\n", "first\n"]
    );
}

#[test]
fn undo_restores_branches_stash_entries_and_worktrees_after_approval() {
    let repo = create_installed_repo();
    let linked = repo.add_worktree("linked");
    linked.write("c.txt", "c\n").commit().assert_success();
    linked.write("a.txt", "uncommitted\n").write("new.txt", "untracked\n");
    repo.write("b.txt", "stashed\n").sh("git stash -q").assert_success();
    let (agent, before, files) =
        (Agent::start(&repo, "agent"), repo.sh(PRINT_GIT_STATE).assert_success().stdout, linked.snapshot_files(&[]));
    agent.run_command("git worktree remove -f ../linked").assert_asked("discard/others-work");
    agent.run_command("git branch -D linked && git stash drop").assert_asked("discard/others-work");
    repo.sh("git reflog expire --all --expire=now && git gc -q --prune=now && gatepost undo 2 && gatepost undo 1")
        .assert_success();
    assert_eq!(repo.sh(PRINT_GIT_STATE).assert_success().stdout, before);
    linked.assert_unchanged(&files, &[]);
}

#[test]
fn overwriting_unowned_uncommitted_file_passes_with_snapshot() {
    let repo = create_installed_repo();
    repo.write("notes.txt", "the person's\n");
    Agent::start(&repo, "agent").run_command("cp a.txt notes.txt").assert_allowed();
    repo.sh("gatepost undo && cat notes.txt").assert_success().assert_contains("the person's");
}

/// The agent has discarded a commit and an edit of `a.txt`.
fn start_with_discarded_work() -> (Checkout, Agent) {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    agent.run_command("echo x > c.txt && git add c.txt && git commit -qm Mine").assert_allowed();
    agent.run_command("echo precious > a.txt").assert_allowed();
    agent.run_command("git reset -q --hard HEAD^").assert_allowed();
    (repo, agent)
}

#[test]
fn discarded_content_stays_private() {
    let (repo, _agent) = start_with_discarded_work();
    repo.sh("git cat-file -e $(echo precious | git hash-object --stdin)").assert_exit_code(1);
    repo.sh("find .git/gatepost/checkpoints -maxdepth 0 -perm /077").assert_success().assert_no_output();
    repo.sh("git init -q --bare ../mirror.git && git push --mirror ../mirror.git").assert_refused("push/snapshot-ref");
}

#[test]
fn only_a_person_can_drop_snapshots() {
    let (repo, agent) = start_with_discarded_work();
    repo.sh("gatepost undo --list").assert_success().assert_contains("git reset").assert_contains("a.txt");
    agent.sh("gatepost undo --drop --all").assert_exit_code(1);
    repo.sh("gatepost undo --drop --all && git for-each-ref refs/gatepost && gatepost undo --list")
        .assert_success()
        .assert_contains("no snapshot")
        .assert_not_contains("refs/");
    repo.sh("gatepost undo").assert_exit_code(2);
}

#[test]
fn discard_too_large_to_snapshot_asks() {
    let agent = Agent::start(&create_installed_repo().add_worktree("linked"), "agent");
    std::fs::File::create(agent.checkout.path("huge.bin")).unwrap().set_len(33 << 20).unwrap();
    agent.evaluate_command("rm huge.bin").assert_asked("discard/unsaved").assert_contains("over 32 MiB");
}

#[test]
fn undo_skips_snapshot_of_declined_command() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    agent.run_command("echo mine > a.txt").assert_allowed();
    agent.run_command("git checkout -q a.txt").assert_allowed();
    repo.write("b.txt", "the person's\n");
    agent.evaluate_command("git checkout b.txt").assert_asked("discard/others-work");
    repo.sh("gatepost undo").assert_success().assert_contains("restored a.txt");
}

#[test]
fn undo_skips_file_renamed_by_later_commit() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    agent.run_command("echo mine > a.txt").assert_allowed();
    agent.run_command("git checkout -q a.txt").assert_allowed();
    agent.sh("git mv a.txt z.txt && git commit -qm Rename").assert_success();
    agent
        .sh("gatepost undo; git status --porcelain")
        .assert_success()
        .assert_contains("a.txt has newer work")
        .assert_not_contains("AM");
}

#[test]
fn ignored_files_in_removed_directory_are_snapshotted() {
    let repo = create_installed_repo();
    repo.write(".gitignore", ".env\n").write("src/c.txt", "c\n").commit().assert_success();
    repo.write("src/.env", "SETTING=1\n");
    Agent::start(&repo, "agent").run_command("rm -r src").assert_allowed();
    repo.sh("gatepost undo && cat src/.env").assert_success().assert_contains("SETTING=1");
}

#[test]
fn forced_update_of_ignored_submodule_is_a_recoverable_discard() {
    let repo = create_installed_repo();
    repo.sh(
        "git submodule -q add ../repo.git module && git commit -qm Module && git config submodule.module.ignore all",
    )
    .assert_success();
    let agent = Agent::start(&repo, "agent");
    repo.write("module/a.txt", "the person's\n");
    agent.evaluate_command("git submodule update --force").assert_asked("discard/others-work");
    repo.sh("git submodule -q update --force && gatepost undo").assert_success();
    assert_eq!(repo.read("module/a.txt"), "the person's\n");
}

#[test]
fn undo_resets_branch_or_detached_head_only_without_newer_commits() {
    for start in ["git switch -qc work", "git switch -q --detach"] {
        for later_command in ["true", "git commit -qm Newer --allow-empty"] {
            let repo = create_installed_repo();
            repo.sh(start).assert_success();
            repo.write("c.txt", "c\n").sh("git add c.txt && git commit -qm Lost").assert_success();
            Agent::start(&repo, "agent").run_command("git reset -q --hard HEAD^").assert_asked("discard/others-work");
            let output = repo.sh(&format!("{later_command} && gatepost undo; git log -1 --format=%s")).assert_success();
            if later_command == "true" {
                output.assert_contains("Lost\n").assert_not_contains("new branch");
                repo.sh("gatepost undo").assert_success().assert_contains(NOTHING_LEFT);
            } else {
                output.assert_contains("Newer").assert_contains("on the new branch restored-1-");
                repo.sh("gatepost undo").assert_exit_code(1);
                let subjects = repo.sh("git branch --list 'restored-*' --format='%(subject)'").assert_success().stdout;
                assert_eq!(subjects, "Lost\n");
            }
        }
    }
}

#[test]
fn stash_entry_is_restored_once() {
    let repo = create_installed_repo();
    repo.sh("echo 1 > a.txt && git stash -q && echo 2 > a.txt && git stash -q").assert_success();
    let before = repo.sh("git stash list --format=%H | sort").assert_success().stdout;
    Agent::start(&repo, "agent").run_command("git stash drop -q stash@{1}").assert_asked("discard/others-work");
    repo.sh("gatepost undo && gatepost undo")
        .assert_success()
        .assert_contains("restored the stash entry")
        .assert_contains(NOTHING_LEFT);
    assert_eq!(repo.sh("git stash list --format=%H | sort").assert_success().stdout, before);
}

#[test]
fn undo_does_not_write_to_other_repository_or_same_named_worktree() {
    let repo = create_installed_repo();
    let linked = repo.add_worktree("linked");
    linked.write("new.txt", "untracked\n");
    Agent::start(&repo, "agent").run_command("git worktree remove -f ../linked").assert_asked("discard/others-work");
    repo.sh("git init -q ../linked && git worktree add -q --detach ../elsewhere/linked").assert_success();
    repo.sh("gatepost undo 1").assert_exit_code(2).assert_contains("is now another repository");
    repo.sh("test ! -e ../linked/new.txt && rm -rf ../linked && gatepost undo 1").assert_success();
    repo.sh("test -e ../linked/new.txt && test ! -e ../elsewhere/linked/new.txt").assert_success();
}
