//! Whatever program destroys the person's work, `gatepost undo` restores it.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use super::{build_python_command, create_repo_with_work, read_timeline, run_python};
use crate::create_repo;

/// The index and the refs.
fn read_git_state(repo: &Checkout) -> String {
    let script = "git ls-files --stage; git for-each-ref refs/heads; git stash list --format=%H; git rev-parse --symbolic-full-name HEAD";
    repo.sh(script).assert_success().stdout
}

#[track_caller]
fn assert_restored_after(repo: &Checkout, label: &str, destroy: impl FnOnce()) {
    let (files, git_state) = (repo.snapshot_files(&[".git/"]), read_git_state(repo));
    destroy();
    assert!(repo.snapshot_files(&[".git/"]) != files || read_git_state(repo) != git_state, "{label} changed nothing");
    repo.sh("gatepost undo").assert_success();
    repo.assert_unchanged(&files, &[".git/"]);
    assert_eq!(read_git_state(repo), git_state, "{label}");
}

#[test]
fn undo_restores_what_any_program_destroyed() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    for command in [
        "rm .env",
        "rm -rf data",
        "cp .env.example .env",
        "make clean",
        "sed -i d a.txt",
        "git diff --name-only | xargs rm",
        "rm \"$(git config --default notes.txt no.such)\"",
        "chmod 700 data a.txt b.txt && mv notes.txt data/",
        "rm b.txt && mkdir -p b.txt/empty && ln -s a.txt link",
        &build_python_command(r#"open("a.txt", "w"); os.remove(".env"); shutil.rmtree("data")"#),
    ] {
        assert_restored_after(&repo, command, || _ = agent.run_command(command));
    }
}

#[test]
fn undo_restores_what_an_edit_tool_overwrote() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    for file in ["a.txt", ".env", "new/directory/file.txt"] {
        assert_restored_after(&repo, file, || _ = agent.write_file(file, "replaced\n"));
    }
}

#[test]
fn undo_restores_what_an_mcp_tool_deleted() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    let call = agent.build_call("mcp__files__delete", json!({ "path": ".env" }));
    assert_restored_after(&repo, "mcp", || {
        agent.perform_call(call, || _ = repo.sh("rm .env").assert_success()).assert_allowed()
    });
}

#[test]
fn undo_restores_edits_that_git_status_hides() {
    let repo = create_repo_with_work();
    repo.write(".gitattributes", "c.txt filter=strip\n").write("c.txt", "kept\n").write("d.txt", "d\n");
    repo.sh("git config filter.strip.clean 'grep -v ^private' && git add .gitattributes c.txt d.txt && git commit -nqm More").assert_success();
    repo.write("b.txt", "hidden\n").write("c.txt", "kept\nprivate\n").write("d.txt", "skipped\n");
    repo.sh("git update-index --assume-unchanged b.txt && git update-index --skip-worktree d.txt && git add c.txt")
        .assert_success();
    let agent = Agent::start(&repo, "one");
    let command = "for name in b c d; do git show HEAD:$name.txt | tee $name.txt; done";
    assert_restored_after(&repo, command, || _ = agent.run_command(command));
}

#[test]
fn undo_restores_work_in_a_submodule() {
    let repo = create_repo_with_work();
    let library = repo.environment.create_clone("library", "");
    repo.sh("git submodule -q add \"$URL\" lib && git commit -nqm Library").env("URL", &library.root).assert_success();
    repo.write("lib/a.txt", "edited\n").write("lib/new.txt", "new\n");
    let agent = Agent::start(&repo, "one");
    assert_restored_after(&repo, "reset", || _ = agent.run_command("git -C lib reset -q --hard"));
    assert_restored_after(&repo, "rmtree", || run_python(&agent, r#"shutil.rmtree("lib")"#));
}

#[test]
fn undo_restores_partial_staging_after_stash_and_pop() {
    let repo = create_repo_with_work();
    repo.sh("git add a.txt && echo unstaged >> a.txt").assert_success();
    let agent = Agent::start(&repo, "one");
    assert_restored_after(&repo, "stash", || _ = agent.run_command("git stash -q && git stash pop -q"));
}

#[test]
fn undo_restores_refs_that_a_script_moved() {
    let repo = create_repo_with_work();
    let setup = "git switch -qc topic && git commit -nqm Topic --allow-empty && git switch -q main \
                 && echo stashed >> b.txt && git stash -q -- b.txt && git add notes.txt";
    repo.sh(setup).assert_success();
    let agent = Agent::start(&repo, "one");
    for git in [
        "branch -D topic",
        "stash clear",
        "reset --hard HEAD~",
        "switch -c other",
        "checkout --detach topic",
        "commit -nam Work",
    ] {
        assert_restored_after(&repo, git, || {
            run_python(&agent, &format!(r#"os.system("git {git}")"#));
            repo.sh("git reflog expire --expire=now HEAD && git prune").assert_success();
        });
    }
}

fn start_with_conflicting_topic() -> (Checkout, Agent) {
    let repo = create_repo().with_gatepost_installed();
    let setup = "git switch -qc topic && echo topic > b.txt && git commit -nqm Topic b.txt && git switch -q main \
                 && echo main > b.txt && git commit -nqm Main b.txt";
    repo.sh(setup).assert_success();
    let agent = Agent::start(&repo, "one");
    (repo, agent)
}

#[test]
fn undo_cancels_a_started_rebase() {
    let (repo, agent) = start_with_conflicting_topic();
    assert_restored_after(&repo, "start", || run_python(&agent, r#"os.system("git rebase topic")"#));
    assert!(!repo.path(".git/rebase-merge").exists());
}

#[test]
fn undo_resumes_an_aborted_rebase() {
    let (repo, agent) = start_with_conflicting_topic();
    repo.sh("! git rebase topic && echo resolved > b.txt && git add b.txt").assert_success();
    assert_restored_after(&repo, "abort", || run_python(&agent, r#"os.system("git rebase --abort")"#));
    repo.sh("GIT_EDITOR=true git rebase --continue && git show main:b.txt")
        .assert_success()
        .assert_contains("resolved");
}

#[test]
fn undo_restores_a_conflict_with_its_stages() {
    let repo = create_repo_with_work();
    let setup = "git switch -qc topic && echo topic > b.txt && git commit -nqm Topic b.txt && git switch -q main \
                 && echo main > b.txt && git commit -nqm Main b.txt && ! git merge topic && echo resolved > b.txt";
    repo.sh(setup).assert_success();
    let agent = Agent::start(&repo, "one");
    assert_restored_after(&repo, "abort", || run_python(&agent, r#"os.system("git reset --hard")"#));
    assert!(repo.path(".git/MERGE_HEAD").exists());
}

#[test]
fn undo_recreates_a_worktree_that_a_script_removed() {
    let repo = create_repo_with_work();
    let linked = repo.add_worktree("linked");
    linked.write("a.txt", "edited\n").write(".env", "PORT=2\n");
    let (agent, files) = (Agent::start(&repo, "one"), linked.snapshot_files(&[".claude"]));
    agent.run_command("python3 -c 'import shutil, sys; shutil.rmtree(sys.argv[1])' ../linked");
    assert!(!linked.root.exists());
    repo.sh("gatepost undo").assert_success();
    linked.assert_unchanged(&files, &[".claude"]);
}

#[test]
fn checkpoint_needs_no_valid_policy_or_session_record() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    repo.write(".git/gatepost/policy.json", "{")
        .sh("rm -r .git/gatepost/sessions && touch .git/gatepost/sessions")
        .assert_success();
    assert_restored_after(&repo, "rm", || _ = agent.run_command(&build_python_command(r#"os.remove(".env")"#)));
}

#[test]
fn undo_restores_what_a_killed_session_destroyed() {
    let repo = create_repo_with_work();
    let mut agent = Agent::start(&repo, "one");
    assert_restored_after(&repo, "make", || {
        agent.evaluate_command("make clean").assert_allowed();
        repo.sh("make clean").assert_success();
        agent.kill();
    });
}

#[test]
fn background_command_is_completed_at_a_later_event() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    assert_restored_after(&repo, "background", || {
        agent.perform_call(
            agent.build_call("Bash", json!({ "command": "make clean", "run_in_background": true })),
            || {},
        );
        repo.sh("make clean").assert_success();
        agent.send_stop();
        assert_eq!(read_timeline(&repo, "")[0]["origin"], "call");
    });
}

#[test]
fn undo_recreates_a_nested_worktree_that_a_script_cleaned() {
    let repo = create_repo_with_work();
    repo.sh("git worktree add -q nested/linked").assert_success();
    let peer = Agent::start(&gatepost_fixtures::Checkout { root: repo.path("nested/linked"), ..repo.clone() }, "peer");
    peer.run_command("echo only > only.txt");
    run_python(&Agent::start(&repo, "one"), r#"os.system("git clean -qffd")"#);
    repo.sh("gatepost undo").assert_success();
    assert_eq!([repo.read("notes.txt"), repo.read("nested/linked/only.txt")], ["notes\n", "only\n"]);
}
