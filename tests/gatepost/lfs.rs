//! The leak scan reads the content of files in Git LFS.

use gatepost_fixtures::Checkout;

use crate::leaks::PUSH;
use crate::{LEAK, MARKER, create_repo, generate_token};

/// An installed clone on the branch `feat` that keeps `*.sql` in LFS. `setup` runs before the installation.
fn create_lfs_clone(setup: &str) -> Checkout {
    let repo = create_repo();
    repo.sh(&format!("{setup} && git switch -qc feat && git lfs track '*.sql'")).assert_success();
    repo.with_gatepost_installed()
}

#[test]
#[ignore = "needs git-lfs"]
fn key_in_an_lfs_file_is_refused_at_commit() {
    for setup in ["git lfs install", "git lfs install && git config lfs.storage ../../storage"] {
        let repo = create_lfs_clone(setup);
        repo.write("dump.sql", format!("first\n{}", generate_token(1).0))
            .commit()
            .assert_refused(LEAK)
            .assert_contains("dump.sql:2:7");
        repo.write("dump.sql", MARKER).commit().assert_success();
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn only_new_lines_of_an_lfs_file_count() {
    let repo = create_lfs_clone("git lfs install");
    repo.write("dump.sql", generate_token(1).0).commit_without_hooks();
    repo.write("dump.sql", generate_token(1).0 + "appended\n").commit().assert_success();
    repo.write("dump.sql", generate_token(1).0 + &generate_token(2).0)
        .commit()
        .assert_refused(LEAK)
        .assert_contains("dump.sql:2")
        .assert_not_contains("dump.sql:1");
}

#[test]
#[ignore = "needs git-lfs"]
fn key_across_the_64_mib_boundary_is_found_once() {
    let repo = create_lfs_clone("git lfs install");
    let padding = format!("{}\n", " ".repeat((1 << 20) - 1)).repeat(64);
    repo.write("dump.sql", format!("{}{}", &padding[20..], generate_token(1).0));
    for script in ["gatepost-leaks dump.sql", "git add -A && git commit -qm Dump"] {
        assert_eq!(
            repo.sh(script)
                .assert_refused(LEAK)
                .assert_contains("dump.sql:65:7")
                .combined_output()
                .matches(LEAK)
                .count(),
            1
        );
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn content_that_was_not_downloaded_is_listed_as_skipped() {
    let repo = create_lfs_clone("git lfs install");
    repo.write("dump.sql", generate_token(1).0).commit_without_hooks();
    repo.sh("rm -r .git/lfs/objects && gatepost check --range main..feat").assert_success().assert_contains("1 lfs");
}

#[test]
#[ignore = "needs git-lfs"]
fn refused_push_uploads_no_lfs_object() {
    for setup in
        ["git lfs install", "git lfs install --skip-repo", "git config core.hooksPath .git/other && git lfs install"]
    {
        let repo = create_lfs_clone(setup);
        repo.write("dump.sql", generate_token(1).0).commit_without_hooks().sh(PUSH).assert_refused(LEAK);
        repo.sh("find ../repo.git -path '*/lfs/objects/*' -type f").assert_success().assert_no_output();
        repo.write("dump.sql", "clean\n").sh(&format!("git commit -q --amend -am Clean && {PUSH}")).assert_success();
        repo.sh("grep -rx clean ../repo.git/lfs/objects").assert_success();
    }
}

/// A shim calls LFS after the gate. A hook in git's config could not stop git from running LFS's own hook.
#[test]
#[ignore = "needs git-lfs"]
fn hooks_in_config_are_not_used_in_clone_with_lfs() {
    let repo = create_lfs_clone("git config core.hooksPath .git/other && git lfs install");
    repo.sh("git config --get-regexp '^hook[.]'").assert_exit_code(1);
}

#[test]
#[ignore = "needs git-lfs"]
fn hooks_in_config_block_upload_when_lfs_is_added_after_install() {
    for setup in ["true", "git config lfs.storage ../../storage"] {
        let repo = create_repo();
        repo.sh("git config core.hooksPath .git/other").assert_success();
        let repo = repo.with_gatepost_installed();
        repo.write_executable(".git/other/pre-push", "#!/bin/sh\ngit lfs pre-push \"$@\"\n");
        repo.sh(&format!("{setup} && git lfs install --skip-repo && git switch -qc feat && git lfs track '*.sql'"))
            .assert_success();
        repo.write("dump.sql", generate_token(1).0).commit_without_hooks();
        repo.sh(&format!("! {{ {PUSH}; }}")).assert_success().assert_contains(LEAK);
        repo.sh("find ../repo.git -path '*/lfs/objects/*' -type f").assert_success().assert_no_output();
    }
}
