//! The checkout of trunk, the branch's worktree, and the temporary checkout.

use super::*;

const UNCOMMITTED_CHANGES: &str = "echo staged > b.txt && git add b.txt && echo unstaged >> b.txt && echo untracked > notes && echo ignored > x.local";

fn describe_uncommitted(checkout: &Checkout) -> String {
    run_git(checkout, "status -s --ignored && git diff && git diff --cached && cat notes x.local")
}

#[test]
fn both_checkouts_follow_and_keep_their_uncommitted_changes() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "a.txt");
    commit_file(&repo, "other");
    let describe_both = || [&repo, &topic].map(describe_uncommitted);
    [&repo, &topic].iter().for_each(|checkout| _ = checkout.sh(UNCOMMITTED_CHANGES).assert_success());
    let expected = describe_both();
    repo.sh("touch -d 2001-01-01 a.txt && gatepost land topic").assert_success();
    assert_eq!(describe_both(), expected);
    assert_eq!((repo.read("a.txt"), topic.read("other")), ("from topic\n".into(), "content\n".into()));
    assert_eq!(run_git(&topic, "rev-parse HEAD"), run_git(&repo, "rev-parse main"));
}

#[test]
fn file_in_the_way_in_the_trunk_checkout_blocks_the_landing() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "a.txt");
    topic.write("new", "new\n").write("x.local", "new\n").sh("git add -f . && git commit -qm More").assert_success();
    for (script, file) in [
        ("echo mine >> a.txt", "a.txt"),
        ("echo mine >> a.txt && git add a.txt && git show HEAD:a.txt > a.txt", "a.txt"),
        ("rm a.txt", "a.txt"),
        ("echo mine > new", "new"),
        ("echo mine > x.local", "x.local"),
        ("mkdir new && echo mine > new/inner && git add new", "new/inner"),
        ("git update-index --assume-unchanged a.txt && echo mine >> a.txt", "a.txt"),
    ] {
        repo.sh(&format!("git reset -q --hard && git clean -qfdx && {script}")).assert_success();
        let describe_git_state = || run_git(&repo, "ls-files --stage && git for-each-ref");
        let (files, git_state) = (repo.snapshot_files(&[".git/"]), describe_git_state());
        let report = topic.sh("gatepost land --json").assert_exit_code(1).parse_json()["branches"][0].take();
        assert_eq!(json!([report["status"], report["files"]]), json!(["blocked", [file]]), "{script}");
        repo.assert_unchanged(&files, &[".git/"]);
        assert_eq!(describe_git_state(), git_state, "{script}");
    }
    assert_eq!(count_runs(&repo), 0);
}

#[test]
fn file_that_already_has_its_new_content_is_not_in_the_way() {
    let repo = create_landing_repo();
    commit_file(&add_branch(&repo, "topic", "a.txt"), "new");
    repo.sh("cp ../topic/a.txt ../topic/new . && gatepost land topic").assert_success();
    assert_eq!(run_git(&repo, "status -s"), "");
}

#[test]
fn edit_of_the_trunk_checkout_during_the_check_blocks_the_landing() {
    let repo = create_landing_repo();
    let child = spawn_paused_land(&add_branch(&repo, "topic", "a.txt"));
    resume_checks(repo.write("a.txt", "mine\n"));
    assert_eq!(wait_for_land(child)["status"], "blocked");
    assert_eq!(run_git(&repo, "status -s && cat a.txt"), " M a.txt\nmine");
}

#[test]
fn unfinished_rebase_of_trunk_blocks_the_landing() {
    let repo = create_landing_repo();
    add_branch(&repo, "topic", "new");
    repo.sh("git rebase --exec false HEAD~").assert_exit_code(1);
    repo.sh("gatepost land topic").assert_exit_code(1).assert_contains("unfinished in the primary checkout");
}

#[test]
fn locked_index_leaves_trunk_and_its_checkout_unchanged() {
    let repo = create_landing_repo();
    let (topic, trunk) = (add_branch(&repo, "topic", "new"), run_git(&repo, "rev-parse main"));
    repo.write(".git/index.lock", "");
    topic.sh("gatepost land").assert_exit_code(1).assert_contains("index.lock");
    assert_eq!((run_git(&repo, "rev-parse main"), repo.path("new").exists()), (trunk, false));
    repo.sh("rm .git/index.lock && gatepost land topic").assert_success();
}

#[test]
fn rejected_ref_update_leaves_the_trunk_checkout_unchanged() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "new");
    repo.write_executable(".git/hooks/reference-transaction", "#!/bin/sh\n! grep -q refs/heads/main\n");
    topic.sh("gatepost land").assert_exit_code(2).assert_contains("cannot update the branch");
    assert_eq!((run_git(&repo, "status -s"), repo.path("new").exists()), (String::new(), false));
}

#[test]
fn failure_in_a_second_trunk_checkout_leaves_the_first_unchanged() {
    let repo = create_landing_repo();
    commit_file(&add_branch(&repo, "topic", "a.txt"), "new");
    repo.sh(&format!("git worktree add -qf ../second main && cp ../topic/new . && {UNCOMMITTED_CHANGES}"))
        .assert_success();
    let describe_state = || (describe_uncommitted(&repo), run_git(&repo, "rev-parse main && cat new"));
    let expected = describe_state();
    repo.write(".git/worktrees/second/index.lock", "");
    // In the second run, the lock already fails the staging of a file that has its new content.
    for script in ["gatepost land topic", "cp new ../second && gatepost land topic"] {
        repo.sh(script).assert_exit_code(1).assert_contains("git cannot update worktree \"second\"");
        assert_eq!(describe_state(), expected, "{script}");
    }
    repo.sh("rm .git/worktrees/second/index.lock && gatepost land topic").assert_success();
    assert_eq!([repo.read("a.txt"), repo.read("../second/a.txt")], ["from topic\n"; 2]);
}

#[test]
fn branch_stays_on_its_commits_if_its_own_changes_are_in_the_way() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "new");
    repo.write("a.txt", "trunk\n").commit_without_hooks();
    let tip = run_git(topic.write("a.txt", "mine\n"), "rev-parse HEAD");
    topic.sh("gatepost land").assert_success().assert_contains("stays on its original commits");
    assert_eq!((run_git(&topic, "rev-parse HEAD"), topic.read("a.txt")), (tip, "mine\n".into()));
    topic.sh("gatepost land").assert_success().assert_contains("nothing to land");
}

#[test]
fn reused_checkout_keeps_caches_and_no_other_leftovers() {
    let run = "find . -type f -name '*.*' ! -name '.*' | sort > ~/files; pwd >> ~/runs
               mkdir -p node_modules; touch node_modules/cache.js build.local; [ ! -e bad ] || { touch core.dump; exit 1; }";
    let repo = create_repo_with_check(json!({ "run": run }));
    commit_file(&add_branch(&repo, "one", "bad"), "refused.txt");
    add_branch(&repo, "two", "new.txt");
    repo.sh("gatepost land one; gatepost land two").assert_success();
    let files = repo.read(repo.environment.home().join("files"));
    assert_eq!(files, "./a.txt\n./b.txt\n./gatepost.json\n./new.txt\n./node_modules/cache.js\n");
    assert_eq!(repo.sh("sort -u ~/runs").assert_success().stdout.lines().count(), 1);
}

#[test]
fn borrowed_directory_comes_from_a_worktree_that_has_it() {
    let repo =
        create_repo_with_check(json!({ "run": "cat node_modules/origin >> ~/runs", "borrow": ["node_modules"] }));
    repo.write("node_modules/origin", "primary\n");
    add_branch(&repo, "one", "one");
    add_branch(&repo, "two", "two").write("node_modules/origin", "two\n");
    repo.sh("gatepost land one && gatepost land two").assert_success();
    assert_eq!(repo.read(repo.environment.home().join("runs")), "primary\ntwo\n");
}

#[test]
fn check_sees_the_submodule_commit_of_the_branch() {
    let repo = create_repo_with_check(json!({ "run": "tail -n 1 library/a.txt >> ~/runs" }));
    repo.environment.create_clone("library", "");
    repo.sh("git submodule -q add \"$PWD/../library\" && git commit -qm Add").assert_success();
    let script = "git submodule -q update --init && echo updated >> library/a.txt && git -C library commit -qam Update";
    add_branch(&repo, "one", "one");
    repo.add_worktree("two").sh(&format!("{script} && git commit -qam Update")).assert_success();
    repo.sh("gatepost land one && gatepost land two").assert_success();
    assert_eq!(repo.read(repo.environment.home().join("runs")), "line 30.\nupdated\n");
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_have_their_content_in_every_checkout() {
    let repo = create_repo_with_check(json!({ "run": "grep -q 'from topic' data.bin" }));
    repo.sh("git lfs install && git lfs track '*.bin'").assert_success();
    repo.write("data.bin", "old\n").commit_without_hooks();
    let topic = add_branch(&repo, "topic", "data.bin");
    commit_file(&repo, "other");
    repo.write("data.bin", "mine\n");
    topic.sh("gatepost land").assert_exit_code(1).assert_contains("data.bin");
    assert_eq!(repo.read("data.bin"), "mine\n");
    repo.sh("git restore data.bin && gatepost land topic").assert_success();
    assert_eq!((repo.read("data.bin"), run_git(&repo, "status -s")), ("from topic\n".into(), "".into()));
}

#[test]
fn no_commit_or_checkout_hook_runs() {
    let repo = create_landing_repo();
    let topic = add_branch(&repo, "topic", "new");
    commit_file(&repo, "other");
    for hook in ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-checkout", "pre-rebase"] {
        repo.write_executable(&format!(".git/hooks/{hook}"), "#!/bin/sh\necho ran >> ~/runs; exit 1\n");
    }
    topic.sh("gatepost land").assert_success();
    assert_eq!(count_runs(&repo), 1);
}
