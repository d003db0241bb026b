use gatepost_fixtures::Agent;

use super::{BackgroundProcess, build_command_with_git_shim, create_repo_with_gitignore, run_creation_command};
use crate::{create_installed_repo, create_repo};

const PRINT_GIT_STATE: &str = "git status --porcelain -uall && git ls-files --stage";

#[test]
fn rescue_moves_each_change_kind_exactly_without_using_stash() {
    let repo = create_repo_with_gitignore();
    let peer = repo.add_worktree("peer");
    let setup = "echo staged > a.txt && git add a.txt && echo unstaged >> a.txt && git mv b.txt moved.txt && chmod +x moved.txt \
                && mkdir -p d/e && echo new > 'd/e/n w*' && ln -s nowhere d/link && echo soon > soon.txt && git add -N soon.txt \
                && echo secret > .env";
    repo.sh(setup).assert_success();
    let (files, state) = (repo.snapshot_files(&[".git", ".env"]), repo.sh(PRINT_GIT_STATE).assert_success().stdout);
    let stash = r#"[ "$1" = reset ] && echo peer > ../peer/a.txt && "$GIT" -C ../peer stash -q"#;
    let root = build_command_with_git_shim(&repo, stash, "gatepost worktree rescue saved").assert_success().stdout;
    let rescued = repo.environment.create_directory(root.trim_end());
    rescued.assert_unchanged(&files, &[".git"]);
    assert_eq!(rescued.sh(PRINT_GIT_STATE).assert_success().stdout, state);
    assert_eq!(repo.sh("git status --short --ignored && ls").assert_success().stdout, "!! .env\na.txt\nb.txt\n");
    peer.sh("git stash pop -q && git stash list && cat a.txt")
        .assert_success()
        .assert_contains("peer\n")
        .assert_not_contains("stash@");

    repo.sh("gatepost worktree rescue again").assert_exit_code(1).assert_contains("no work to move");
    repo.sh("gatepost undo").assert_success();
    repo.assert_unchanged(&files, &[".git", ".env"]);
}

#[test]
fn rescue_skips_held_files_and_nested_repositories() {
    let repo = create_installed_repo();
    let [own, peer] = ["own", "peer"].map(|id| Agent::start(&repo, id));
    own.write_file("a.txt", "own\n").assert_allowed();
    peer.write_file("b.txt", "peer\n").assert_allowed();
    repo.sh("git init -q inner && git worktree add -q .claude/worktrees/n").assert_success();
    own.sh("gatepost worktree rescue saved")
        .assert_success()
        .assert_contains("\"b.txt\" stays in the primary: session peer")
        .assert_contains("\"inner\" stays");
    assert_eq!(
        repo.sh("git status --short -uno && git -C ../repo-saved status --short").assert_success().stdout,
        " M b.txt\n M a.txt\n"
    );
}

#[test]
fn rescue_keeps_primary_if_copy_differs() {
    let repo = create_repo();
    repo.write("a.txt", "first\n");
    let write = r#"[ "$1 $2" = "worktree add" ] && echo second > a.txt"#;
    build_command_with_git_shim(&repo, write, "gatepost worktree rescue saved")
        .assert_exit_code(2)
        .assert_contains("the primary is untouched");
    assert_eq!(repo.read("a.txt"), "second\n");
}

#[test]
fn rescue_is_refused_during_git_operation() {
    let repo = create_repo();
    repo.write("a.txt", "changed\n");
    repo.sh("git bisect start; gatepost worktree rescue other").assert_exit_code(1).assert_contains("mid-operation: ");
}

#[test]
fn restore_primary_requires_clean_unused_primary() {
    let repo = create_installed_repo();
    let restore = || repo.sh("gatepost worktree restore-primary");
    repo.sh("git switch -q --detach && git commit -qm Aside --allow-empty").assert_success();
    repo.sh(&restore().assert_exit_code(1).assert_contains("unlanded: ").suggested_command()).assert_success();
    repo.write("a.txt", "edited\n");
    assert_eq!(
        run_creation_command(&repo, &restore().assert_exit_code(1).assert_contains("dirty: ").suggested_command())
            .read("a.txt"),
        "edited\n"
    );
    let peer = Agent::start(&repo, "peer");
    restore().assert_exit_code(1).assert_contains("session: ");
    drop(peer);
    let editor = BackgroundProcess::start(&repo, "");
    restore().assert_exit_code(1).assert_contains("process: ");
    drop(editor);
    repo.sh("git worktree add -q .claude/worktrees/n main").assert_success();
    let _nested = BackgroundProcess::start(&repo.create_subdirectory(".claude/worktrees/n"), "");
    restore()
        .assert_exit_code(1)
        .assert_contains("taken: ")
        .assert_not_contains("dirty")
        .assert_not_contains("process");
    repo.sh("git -C .claude/worktrees/n switch -q --detach && gatepost worktree restore-primary | cat")
        .assert_success()
        .assert_contains("back on \"main\"");
    restore().assert_success().assert_contains("already");
}

#[test]
fn session_start_restores_read_only_primary_to_trunk_if_safe() {
    let repo = create_installed_repo();
    let start = |source: &str| {
        let output_text = Agent::without_session_start(&repo, "agent")
            .send_event("SessionStart", serde_json::json!({ "source": source }))
            .text;
        (output_text, repo.sh("git branch --show-current").assert_success().stdout)
    };
    repo.sh("git switch -qc topic").assert_success();
    assert_eq!(start("startup").1, "topic\n");
    repo.sh("gatepost config --local primary read-only").assert_success();
    assert_eq!(start("compact").1, "topic\n");
    repo.write("a.txt", "edited\n");
    let (output_text, branch) = start("startup");
    assert!(output_text.contains("off trunk, and is left so (dirty: ") && branch == "topic\n", "{output_text}");
    repo.sh("git restore a.txt").assert_success();
    let (output_text, branch) = start("startup");
    assert!(
        output_text.contains("was on branch \"topic\", and is back on \"main\"") && branch == "main\n",
        "{output_text}"
    );
}
