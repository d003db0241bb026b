//! `gatepost install --all`.

use gatepost_fixtures::{Checkout, TestEnvironment};

use super::set_installed_version;
use crate::create_environment;

const GATE: &str = ".git/hooks/gatepost/bin/gatepost-collision-gate";

/// Creates a clone that has `receipt`, and no record in the user's state directory.
fn create_unrecorded_clone(environment: &TestEnvironment, name: &str, receipt: &str) -> Checkout {
    let clone = environment.create_directory(name);
    clone.sh("git init -q").assert_success();
    clone.write(".git/gatepost/receipt.json", receipt);
    clone
}

#[track_caller]
fn assert_row(output: &str, state: &str, directory: &str) {
    let is_row = |line: &str| line.starts_with(state) && format!("{line} ").contains(&format!("/{directory} "));
    assert!(output.lines().any(is_row), "no {state} row for {directory} in {output}");
}

#[test]
fn upgrade_reaches_recorded_moved_and_unrecorded_clones() {
    let environment = create_environment();
    let [recorded, moved] =
        ["far/recorded", "other/old"].map(|name| environment.create_clone(name, "").with_gatepost_installed());
    set_installed_version(&recorded, "0.1.0");
    recorded.write_executable(GATE, "#!/bin/sh\n");
    moved.sh("mv ../old ../moved").assert_success();
    let receipt = recorded.read(".git/gatepost/receipt.json");
    let unrecorded = create_unrecorded_clone(&environment, "home/tester/src/work/unrecorded", &receipt);
    let nested = create_unrecorded_clone(&environment, "home/tester/src/work/unrecorded/vendor/nested", &receipt);
    let home = environment.create_directory(environment.home());
    home.sh("git init -q unguarded").assert_success();

    home.sh("gatepost install --all").as_agent().assert_exit_code(1).assert_contains("only a person");
    assert_row(&home.sh("gatepost install --all --dry-run").assert_success().stdout, "would upgrade", "recorded");
    assert_eq!(recorded.read(GATE), "#!/bin/sh\n");

    let output = home.sh("gatepost install --all").assert_success();
    for (state, directory) in
        [("upgraded", "recorded"), ("upgraded", "unrecorded"), ("missing", "old"), ("up to date", "moved")]
    {
        assert_row(&output.stdout, state, directory);
    }
    output.assert_contains("(0.1.0 to ").assert_not_contains("unguarded");
    for clone in [&recorded, &unrecorded] {
        clone.sh(&format!("cmp {GATE} \"$(command -v gatepost-collision-gate)\"")).assert_success();
    }
    assert!(!nested.path(GATE).exists());

    recorded.sh("gatepost uninstall").assert_success();
    home.sh("gatepost install --all --dry-run")
        .assert_success()
        .assert_not_contains("missing")
        .assert_not_contains("/recorded");
}

#[test]
fn upgrade_keeps_newer_build_and_continues_after_failure() {
    let environment = create_environment();
    let newer = environment.create_clone("far/newer", "").with_gatepost_installed();
    set_installed_version(&newer, "0.1.0");
    let receipt = newer.read(".git/gatepost/receipt.json");
    newer.write(".git/gatepost/receipt.json", receipt.replace("0.1.0", "999.0.0"));
    create_unrecorded_clone(&environment, "disk/a-broken", &receipt).write("gatepost.json", "{");
    let last = create_unrecorded_clone(&environment, "disk/z-last", &receipt);
    newer.sh("gatepost install --user --agent claude && rm ~/.local/share/gatepost/bin/*").assert_success();

    let output = newer.sh("gatepost install --all --search ../../disk").assert_exit_code(2);
    for (state, directory) in [("failed", "a-broken"), ("upgraded", "z-last"), ("kept", "newer")] {
        assert_row(&output.stdout, state, directory);
    }
    output.assert_contains("a-broken: gatepost.json line 1").assert_contains("upgraded      the user-level hooks");
    assert!(last.path(GATE).exists() && newer.read(".git/gatepost/receipt.json").contains("999.0.0"));
}
