//! On a full disk or in a read-only directory, a command names the repair, and finishes when it is run again.

use std::process::Command;

use gatepost_fixtures::Checkout;

use crate::corrupt_records::create_populated_repo;

const CHILD_VARIABLE: &str = "GATEPOST_TEST_SMALL_DISK";
const COMMANDS: [&str; 7] = [
    "undo 2",
    "undo 1",
    "verify --merged",
    "land topic",
    "worktree remove removed --discard",
    "worktree new created$FREE_KIB --offline",
    "task Other",
];

/// Runs the current test again in its own mount namespace, with a small tmpfs as `TMPDIR`, and calls `test` there.
fn run_on_small_disk(test: impl FnOnce()) {
    if std::env::var_os(CHILD_VARIABLE).is_some() {
        return test();
    }
    let environment = crate::create_environment();
    let output = Command::new("unshare")
        .args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            r#"mount -t tmpfs -o size=192m tmpfs "$TMPDIR" && exec "$@""#,
            "sh",
        ])
        .arg(std::env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact", "--ignored"])
        .env(CHILD_VARIABLE, "1")
        .env("TMPDIR", environment.root.join("tmp"))
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains(" 1 passed"), "{stdout}{}", String::from_utf8_lossy(&output.stderr));
}

/// Asserts the result of all [`COMMANDS`].
fn assert_nothing_lost(repo: &Checkout) {
    let script = "gatepost undo >/dev/null && git fsck >&2 && git diff --exit-code main \
                  && cat notes.txt .env draft.txt ../removed/work.txt second.txt";
    assert_eq!(repo.sh(script).assert_success().stdout, "notes\nPORT=1\ndraft\nwork\nsecond\n");
}

#[test]
#[ignore = "needs user namespaces"]
fn command_on_a_full_disk_names_the_repair_and_can_be_repeated() {
    run_on_small_disk(|| {
        let (repo, _agent) = create_populated_repo();
        let set_free_space = "fallocate -l $(($(df -k --output=avail . | tail -n 1) - FREE_KIB))K ../filler";
        for command in COMMANDS {
            let has_succeeded = |free_kib: usize| {
                let script = format!("rm -f ../filler && {set_free_space} && gatepost {command}");
                let output = repo.sh(&script).env("FREE_KIB", free_kib.to_string()).run();
                output.exit_code == Some(0) || {
                    output.assert_contains("free up disk space");
                    false
                }
            };
            let failure_count = (0..1024).step_by(8).position(has_succeeded);
            assert!(failure_count > Some(0), "{command}: {failure_count:?}");
        }
        repo.sh("rm ../filler").assert_success();
        assert_nothing_lost(&repo);
    });
}

#[test]
#[ignore = "needs user namespaces"]
fn command_in_a_read_only_directory_names_the_repair_and_can_be_repeated() {
    let (repo, _agent) = create_populated_repo();
    for command in COMMANDS {
        let directories = [".git/gatepost", ".git/refs .git/objects ../home", "../home"];
        let has_succeeded = |directories: &str| {
            // In a new user namespace, file modes apply to root too.
            let script = format!("chmod -R a-w {directories} && unshare --user gatepost {command}");
            let output = repo.sh(&script).run();
            repo.sh("chmod -R u+w ..").assert_success();
            output.exit_code == Some(0) || {
                output.assert_contains("give this user access");
                false
            }
        };
        let first_success = directories.into_iter().position(has_succeeded);
        assert_ne!(first_success, Some(0), "{command}");
        if first_success.is_none() {
            repo.sh(&format!("gatepost {command}")).assert_success();
        }
    }
    assert_nothing_lost(&repo);
}
