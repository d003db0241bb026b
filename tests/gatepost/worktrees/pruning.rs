use gatepost_fixtures::Checkout;

use super::{
    PRUNE, assert_removed, assert_skipped, build_command_with_git_shim, create_repo_with_gitignore, find_report,
    prune_with_control,
};
use crate::{create_environment, create_repo};

/// Only `old` is removable: `new` and `edited` have recent activity, and `untracked` has uncommitted work.
fn create_worktrees_of_different_ages() -> Checkout {
    let repo = create_repo_with_gitignore();
    let [_old, _new, edited, untracked] = ["old", "new", "edited", "untracked"].map(|name| repo.add_worktree(name));
    untracked.write("notes.txt", "work");
    edited.write("out/log", "first");
    repo.sh("for name in old edited untracked; do find ../$name .git/worktrees/$name -exec touch -d '37 hours ago' {} +; done").assert_success();
    edited.write("out/log", "second");
    repo
}

#[test]
fn prune_without_apply_only_reports() {
    let repo = create_worktrees_of_different_ages();
    let before = repo.environment.create_directory("").snapshot_files(&[]);
    repo.sh("gatepost worktree prune")
        .assert_success()
        .assert_contains("would remove \"old\"")
        .assert_contains("dry run");
    repo.sh("gatepost worktree list")
        .assert_success()
        .assert_contains("removable \"old\"")
        .assert_contains("dirty: uncommitted changes in \"notes.txt\"");
    assert_skipped(
        &repo.sh("gatepost worktree list --json --idle-hours 38").assert_success().parse_json(),
        "old",
        &["recent"],
    );
    repo.environment.create_directory("").assert_unchanged(&before, &[]);
}

#[test]
fn prune_skips_recent_activity() {
    let repo = create_worktrees_of_different_ages();
    let reports = repo.sh("gatepost worktree prune --apply --json").assert_success().parse_json();
    assert_removed(&reports, "old");
    for (name, reason) in [("new", "recent"), ("edited", "recent"), ("untracked", "dirty")] {
        assert_skipped(&reports, name, &[reason]);
    }
}

#[test]
fn landed_status_depends_on_content_at_tip() {
    let repo = create_repo();
    let change = |name: &str| format!("echo {name} > {name}.txt && git add . && git commit -qm {name}");
    let (merge, squash) = ("git merge -q --no-edit $NAME", "git merge -q --squash $NAME && git commit -qm Squash");
    let rewritten = format!("{squash} && echo other > rewritten.txt && git commit -qam Rewrite");
    let cases = [
        ("merged", merge, "", true),
        ("rebased", "git cherry-pick $NAME", "", true),
        ("squashed", squash, "", true),
        ("rewritten", &rewritten, "", true),
        ("updated", squash, "git merge -q --no-edit main", true),
        ("later", merge, "echo more >> later.txt && git commit -qam More", false),
        ("mode", squash, "chmod +x a.txt && git commit -qam Mode", false),
        ("link", squash, "ln -s a.txt link && git add . && git commit -qm Link", false),
        ("deletion", squash, "git rm -q b.txt && git commit -qm Delete", false),
        ("empty", merge, "git commit -qm Note --allow-empty", false),
        ("reverted", ":", "git revert --no-edit HEAD", false),
        ("vanished", ":", "git push -qu origin HEAD && git push -q origin :vanished", false),
        ("detached", ":", "git switch -q --detach && git branch -qD detached", false),
    ];
    for (name, merge_command, later_command, _) in cases {
        let worktree = repo.add_worktree(name);
        worktree.sh(&change(name)).assert_success();
        repo.sh(&format!("git commit -qm Other --allow-empty && {merge_command}")).env("NAME", name).assert_success();
        worktree.sh(later_command).assert_success();
    }
    repo.sh("git worktree add -q -b master ../protected").assert_success();
    let reports = prune_with_control(&repo, 0);
    assert_skipped(&reports, "protected", &["protected"]);
    for (name, _, _, has_landed) in cases {
        if has_landed {
            assert_removed(&reports, name);
            assert_eq!(find_report(&reports, name)["branchDeleted"], true);
            repo.sh(&format!("git rev-parse -q --verify refs/heads/{name}")).assert_exit_code(1);
        } else {
            assert_skipped(&reports, name, &["unlanded"]);
        }
    }
}

#[test]
fn prune_skips_hidden_or_unreadable_changes() {
    let repo = create_repo();
    let cases = [
        ("untracked", "echo work > new.txt", "dirty"),
        ("skipped", "git update-index --skip-worktree a.txt && echo work >> a.txt", "dirty"),
        ("assumed", "git update-index --assume-unchanged a.txt && echo work >> a.txt", "dirty"),
        ("relinked", "git update-index --assume-unchanged link && ln -sf b.txt link", "dirty"),
        ("unlinked", "git update-index --assume-unchanged link && rm link && echo work > link", "dirty"),
        ("corrupt", "echo nonsense > $(git rev-parse --git-path index)", "unknown"),
        ("merging", "git merge -q --no-commit --no-ff -s ours side", "mid-operation"),
        ("rebasing", "git rebase -q --exec false --root; true", "mid-operation"),
        ("bisecting", "git bisect start", "mid-operation"),
    ];
    repo.sh("ln -s a.txt link && git add link && git commit -qm Link && git push -q").assert_success();
    repo.add_worktree("unchanged").sh("git update-index --assume-unchanged link").assert_success();
    repo.sh("git config status.showUntrackedFiles no && git branch side $(git commit-tree -p @ -m Side @^{tree})")
        .assert_success();
    for (name, script, _) in cases {
        repo.add_worktree(name).sh(script).assert_success();
    }
    repo.add_worktree("sparse")
        .sh("git sparse-checkout set --no-cone a.txt && git update-index --assume-unchanged a.txt")
        .assert_success();
    let reports = prune_with_control(&repo, 2);
    for (name, _, reason) in cases {
        assert_skipped(&reports, name, &[reason]);
    }
    assert_removed(&reports, "sparse");
    assert_removed(&reports, "unchanged");
}

#[test]
fn nested_repository_blocks_removal_even_with_discard() {
    let repo = create_repo_with_gitignore();
    repo.sh("git -c protocol.file.allow=always submodule add -q ../repo.git sub && git commit -qm Submodule")
        .assert_success();
    let cases = [
        ("x", "git worktree add -q --lock out/inner"),
        ("clone", "git init -q out/deep/clone"),
        ("bare", "git init -q --bare out/bare"),
        ("cached", "git init -q node_modules/patched"),
        (
            "submodule",
            "git submodule -q update --init && git -C sub commit -qm Own --allow-empty && git submodule -q deinit -f sub",
        ),
    ];
    for (name, script) in cases {
        repo.add_worktree(name).sh(script).assert_success();
    }
    repo.add_worktree("x-2");
    let reports = prune_with_control(&repo, 0);
    assert_removed(&reports, "x-2");
    for (name, _) in cases {
        assert_eq!(find_report(&reports, name)["obstacles"][0]["reason"], "nested", "{name}");
        repo.sh(&format!("gatepost worktree remove --discard {name}")).assert_exit_code(1).assert_contains("nested: ");
    }
}

#[test]
fn missing_worktree_stays_registered() {
    let repo = create_repo();
    repo.add_worktree("away");
    repo.sh("mv ../away ../disk").assert_success();
    assert_skipped(&prune_with_control(&repo, 0), "away", &["missing"]);
    repo.sh("gatepost worktree remove away --discard").assert_exit_code(1).assert_contains("missing: ");
    repo.sh("mv ../disk ../away && git -C ../away status").assert_success();
}

#[test]
fn worktree_replaced_by_symlink_or_repository_is_skipped() {
    let repo = create_repo();
    for name in ["linked", "replaced"] {
        repo.add_worktree(name);
    }
    repo.sh("cd .. && mv linked real && ln -s real linked && rm replaced/.git && git init -q replaced")
        .assert_success();
    let reports = prune_with_control(&repo, 2);
    for name in ["linked", "replaced"] {
        assert_skipped(&reports, name, &["unknown"]);
    }
}

/// The worktree `one` is on the landed branch `actual`, and `two` is on the unlanded branch `one`.
fn create_worktrees_on_other_branches() -> Checkout {
    let repo = create_repo_with_gitignore();
    repo.add_worktree("one")
        .sh("git commit -qm Unlanded --allow-empty && git switch -qc actual main && echo 1 > .env")
        .assert_success();
    repo.add_worktree("two").sh("git switch -q one").assert_success();
    repo
}

#[test]
fn prune_evaluates_checked_out_branch() {
    let repo = create_worktrees_on_other_branches();
    let reports = prune_with_control(&repo, 0);
    assert_removed(&reports, "one");
    assert_skipped(&reports, "two", &["unlanded"]);
    assert_eq!(repo.sh("git branch --format='%(refname:short)'").assert_success().stdout, "main\none\ntwo\n");
}

#[test]
fn undo_restores_both_worktrees_of_reused_name() {
    let repo = create_worktrees_on_other_branches();
    prune_with_control(&repo, 0);
    let again = "git worktree add -qb actual ../one && cd ../one && echo 2 | tee .env new.txt && git add . && git commit -qm Again";
    repo.sh(again).assert_success();
    repo.sh("gatepost worktree remove one && git branch -D actual && git reflog expire --expire=now --all && git gc -q --prune=now").assert_success();
    repo.sh("gatepost undo && gatepost undo 1").assert_success().assert_contains("one-restored-1");
    repo.sh("cd .. && cat one/.env one-restored-1/.env && git -C one log -1 --format=%s")
        .assert_success()
        .assert_contains("2\n1\nAgain");
}

#[test]
fn failed_deletion_is_reported_until_undone() {
    let repo = create_repo_with_gitignore();
    let stuck = repo.add_worktree("stuck");
    let before = stuck.write(".env", "secret").write("out/log", "log").snapshot_files(&[]);
    repo.add_worktree("zz-control");
    let fail = r#"case "$*" in "worktree remove"*stuck) rm -r .git/worktrees/stuck ../stuck/a.txt ../stuck/.env; exit 255;; esac"#;
    let reports = build_command_with_git_shim(&repo, fail, PRUNE).assert_exit_code(1).parse_json();
    assert_eq!(find_report(&reports, "stuck")["outcome"], "failed");
    assert_removed(&reports, "zz-control");
    for command in ["prune", "prune --apply", "list"] {
        repo.sh(&format!("gatepost worktree {command}"))
            .assert_exit_code(1)
            .assert_contains("failed \"stuck\"")
            .assert_contains("gatepost undo 1");
    }
    repo.sh("test -f ../stuck/b.txt && git rev-parse stuck && gatepost undo 1 && gatepost worktree list")
        .assert_success();
    stuck.assert_unchanged(&before, &[]);
    stuck.sh("git status --short").assert_success().assert_no_output();
}

#[test]
fn concurrent_write_stops_removal() {
    let repo = create_repo_with_gitignore();
    for name in ["late", "saving", "zz-control"] {
        repo.add_worktree(name).write(".env", "first");
    }
    let write = r#"case "$*" in "worktree remove"*late) echo work > ../late/new.txt;; "update-ref refs/gatepost/tips/2"*) echo second > ../saving/.env;; esac"#;
    let reports = build_command_with_git_shim(&repo, write, PRUNE).assert_exit_code(1).parse_json();
    assert_eq!(find_report(&reports, "late")["outcome"], "failed");
    assert_skipped(&reports, "saving", &["changed"]);
    assert_removed(&reports, "zz-control");
    repo.sh("cat ../late/new.txt ../saving/.env && git rev-parse late")
        .assert_success()
        .assert_contains("work\nsecond\n");
}

#[test]
fn prune_is_undoable_in_other_object_and_ref_formats() {
    let has_reftable = create_environment().get_git_version() >= (2, 45);
    for options in ["--object-format=sha256"].into_iter().chain(has_reftable.then_some("--ref-format=reftable")) {
        let repo = create_environment().create_clone("repo", options);
        repo.add_worktree("work").write("new.txt", "work").commit().assert_success();
        repo.add_worktree("detour")
            .sh("git switch -q --detach && git commit -qm Aside --allow-empty && git switch -q detour")
            .assert_success();
        assert_skipped(&prune_with_control(&repo, 0), "work", &["unlanded"]);
        repo.sh("gatepost undo 1 && git -C ../detour branch --show-current && git log --branches --format=%s")
            .assert_success()
            .assert_contains("\ndetour\n")
            .assert_contains("Aside");
    }
}
