//! The content hash that a result applies to.

use gatepost_fixtures::{Checkout, generate_values};
use proptest::collection::vec;
use proptest::sample::select;
use proptest::strategy::Strategy;
use serde_json::json;

use super::{
    COUNTING_COMMAND, commit_checks, count_runs, create_repo_with_check, get_recorded_status, read_home_file,
    set_check_option,
};
use crate::create_environment;

#[test]
fn pass_is_invalidated_only_by_covered_change_or_new_command() {
    let repo = create_repo_with_check(json!({"run": COUNTING_COMMAND, "paths": ["a.txt", "src/"]}));
    repo.sh("gatepost verify").assert_success().assert_contains("test: passed");
    for unrelated_change in
        ["echo more >> b.txt", "git commit -qam More", "git commit -q --amend -m Reworded", "touch a.txt"]
    {
        repo.sh(unrelated_change).assert_success();
        repo.sh("gatepost verify").assert_success().assert_contains("test: reused");
    }
    let other = repo.add_worktree("other");
    other.sh("gatepost verify && gatepost verify --staged && gatepost verify --rev HEAD~").assert_success();
    assert_eq!(count_runs(&repo), 1);

    let invalidating_changes =
        ["printf x >> a.txt", "chmod +x a.txt", "mkdir src && touch src/new", "mv src/new src/old", "rm a.txt"];
    for (index, change) in invalidating_changes.iter().enumerate() {
        repo.sh(change).assert_success();
        repo.sh("gatepost verify").assert_success().assert_not_contains("reused");
        assert_eq!(count_runs(&repo), index + 2, "{change}");
    }
    set_check_option(&repo, "run", json!("true"));
    repo.sh("gatepost verify --status")
        .assert_exit_code(1)
        .assert_contains("changed since its last pass: its command\n");
}

#[test]
fn check_covers_all_but_ignored_and_excluded_files() {
    let repo = create_repo_with_check(json!({"run": COUNTING_COMMAND}));
    repo.sh("echo target/ > .git/info/exclude && gatepost verify && mkdir target && touch target/built")
        .assert_success();
    repo.sh("gatepost verify").assert_success().assert_contains("reused");
    repo.write("notes.md", "new\n")
        .sh("gatepost verify --status")
        .assert_exit_code(1)
        .assert_contains("last pass: notes.md");
    repo.sh("gatepost config --local exclude.evidence '*.md' && gatepost verify && rm notes.md").assert_success();
    repo.sh("gatepost verify").assert_success().assert_contains("reused");
}

#[test]
fn worktree_hash_matches_tree_staged_by_git() {
    let steps = [
        "echo $N >> a.txt",
        "printf \"one\\r\\n$N\\r\\n\" > crlf.txt",
        "rm -rf x && mkdir -p x/y && echo $N > x/y/z",
        "rm -rf x && echo $N > x",
        "rm -rf x && ln -s b.txt x",
        "echo $N > \"$(printf 'odd\\377\\n name')\"",
        "echo $N > b.txt && chmod +x b.txt",
        "rm -f b.txt",
        "git rm -qf --cached --ignore-unmatch a.txt",
        "echo $N > intended$N && git add -N intended$N",
        "echo $N > forced.log && git add -f forced.log && echo more >> forced.log",
        "git add -A",
        "git update-index --split-index",
    ];
    let scripts = generate_values(32, vec(select(steps.to_vec()), 3).prop_map(|steps| steps.join(" && ")));
    for (paths, scripts) in [json!(null), json!(["*", "!a.txt"])].into_iter().zip(scripts.chunks(16)) {
        let repo = create_repo_with_check(json!({"run": "true", "paths": paths}));
        repo.write(".gitattributes", "*.txt text=auto\n").write(".gitignore", "*.log\n");
        for (round, script) in scripts.iter().enumerate() {
            repo.sh(script).env("N", round.to_string()).assert_success();
            let git_script =
                "cp -p .git/index ~/index && export GIT_INDEX_FILE=~/index && git add -A && git write-tree";
            let (content_hash, tree) =
                (get_recorded_status(&repo, "")["content"].take(), repo.sh(git_script).assert_success().stdout);
            assert!(content_hash.is_string());
            assert_eq!(
                content_hash,
                get_recorded_status(&repo, &format!("--rev {tree}"))["content"],
                "{:#?}",
                &scripts[..=round]
            );
        }
    }
}

#[test]
fn edit_hidden_from_git_status_invalidates_pass() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let repo = create_repo_with_check(json!({"run": "true"}));
        repo.sh(&format!("git update-index {flag} a.txt && gatepost verify")).assert_success();
        repo.write("a.txt", "hidden\n")
            .sh("gatepost verify --status")
            .assert_exit_code(1)
            .assert_contains("last pass: a.txt");
    }
}

#[test]
fn sparse_worktree_reuses_pass_from_full_temporary_checkout() {
    let repo = create_repo_with_check(json!({"run": "test -f far/file"}));
    repo.write("far/file", "away\n")
        .commit_without_hooks()
        .sh("git sparse-checkout set --sparse-index near")
        .assert_success();
    repo.sh("gatepost verify --staged").assert_success().assert_contains("test: passed");
    repo.sh("test ! -e far && gatepost verify").assert_success().assert_contains("reused");
}

fn create_repo_with_verified_submodule() -> Checkout {
    let repo = create_repo_with_check(json!({"run": "true"}));
    repo.sh("git submodule add -q ../repo.git inner && git config submodule.inner.ignore all && gatepost verify")
        .assert_success();
    repo
}

#[test]
fn dirty_submodule_exits_2() {
    let repo = create_repo_with_verified_submodule();
    repo.write("inner/a.txt", "changed\n")
        .sh("gatepost verify")
        .assert_exit_code(2)
        .assert_contains("submodule inner has uncommitted");
}

#[test]
fn submodule_is_hashed_by_commit() {
    let repo = create_repo_with_verified_submodule();
    repo.write("inner/a.txt", "changed\n");
    repo.sh("git -C inner commit -qam Change && gatepost verify --status")
        .assert_exit_code(1)
        .assert_contains("last pass: inner");
}

#[test]
fn staged_and_rev_check_exact_content_without_modifying_clone() {
    let mut formats = vec!["", "--object-format=sha256"];
    formats.extend((create_environment().get_git_version() >= (2, 45)).then_some("--ref-format=reftable"));
    for format in formats {
        let repo = create_environment().create_clone("repo", format);
        let run = "echo $(cat a.txt) $(ls) $(git log -1 --format=%s) $(git status -s) > ~/seen";
        commit_checks(repo.write("a.txt", "committed\n"), &json!({"test": {"run": run}}));
        repo.sh("echo staged > a.txt && git add a.txt && echo unstaged > a.txt && touch untracked").assert_success();
        let before = repo.snapshot_files(&[".git/gatepost"]);

        repo.sh("gatepost verify --staged").assert_success();
        assert_eq!(read_home_file(&repo, "seen"), "staged a.txt b.txt gatepost.json Unchecked M a.txt\n", "{format}");
        repo.sh("gatepost verify --rev HEAD").assert_success();
        assert_eq!(read_home_file(&repo, "seen"), "committed a.txt b.txt gatepost.json Unchecked\n", "{format}");
        repo.sh("gatepost verify --status").assert_exit_code(1);
        repo.assert_unchanged(&before, &[".git/gatepost"]);
        assert_eq!(std::fs::read_dir(repo.environment.root.join("tmp")).unwrap().count(), 0);
        repo.sh("gatepost verify --rev nowhere").assert_exit_code(2).assert_contains("names no commit or tree");
    }
}

#[test]
fn temporary_checkout_borrows_ignored_directories_before_first_commit() {
    let repo = create_environment().create_directory("new");
    let policy = json!({"checks": {"test": {"run": "test -f modules/tool", "borrow": ["modules", "absent"]}}});
    repo.write("gatepost.json", policy.to_string()).write(".gitignore", "modules/\n").write("modules/tool", "");
    repo.sh("git init -q && git add . && gatepost verify --staged").assert_success().assert_contains("test: passed");
    assert!(repo.path("modules/tool").exists());
}

#[test]
fn check_that_modifies_covered_files_records_no_pass() {
    let repo = create_repo_with_check(json!({"run": "echo formatted > a.txt", "paths": ["a.txt"]}));
    for options in ["--staged", ""] {
        repo.sh(&format!("gatepost verify {options}"))
            .assert_exit_code(1)
            .assert_contains("changed the content that it covers (a.txt");
        assert_eq!(get_recorded_status(&repo, options)["standing"], "missing");
    }
    assert_eq!(get_recorded_status(&repo, "--rev HEAD")["standing"], "missing");
    set_check_option(&repo, "run", json!("echo built > b.txt"));
    repo.sh("gatepost verify").assert_success();
}

#[test]
fn result_is_valid_only_for_its_clone_and_user() {
    let repo = create_repo_with_check(json!({"run": "test ! -e broken"}));
    repo.sh("gatepost verify").assert_success();
    repo.sh("cp -R . ../copy && cd ../copy && gatepost verify --status")
        .assert_exit_code(1)
        .assert_contains("no result");
    repo.sh("gatepost verify --status")
        .env("HOME", repo.environment.create_directory("other-home").root)
        .assert_exit_code(1)
        .assert_contains("no result");
}

#[test]
fn edited_result_is_rejected() {
    let repo = create_repo_with_check(json!({"run": "test ! -e broken"}));
    let records = || repo.sh("ls -t .git/gatepost/evidence/*.json").assert_success().stdout;
    repo.sh("gatepost verify").assert_success();
    let pass = records().trim().to_owned();
    repo.write("broken", "").sh("gatepost verify").assert_exit_code(1);
    let failure = records().lines().find(|name| *name != pass).unwrap().to_owned();
    let edited = repo.read(&failure).replace("failed", "passed");
    for forged in [edited, repo.read(&pass), "{".to_owned()] {
        repo.write(&failure, forged)
            .sh("gatepost verify --status")
            .assert_exit_code(1)
            .assert_contains("without a valid signature");
    }
    repo.write(&failure, r#"{"version": 2}"#)
        .sh("gatepost verify")
        .assert_exit_code(2)
        .assert_contains("format version 2");
}

#[test]
fn signing_key_is_readable_only_by_owner() {
    let repo = create_repo_with_check(json!({"run": "true"}));
    repo.sh("gatepost verify").assert_success();
    repo.sh("ls -l ~/.local/state/gatepost/seal.key").assert_success().assert_contains("-rw-------");
}
