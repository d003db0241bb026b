use gatepost_fixtures::{Checkout, TestEnvironment, run_isolated};
use gatepost_installer::{Journal, uninstall};
use serde_json::{Value, json};

use crate::{install_stubs, open_repo};

const SETTINGS: &str = ".claude/settings.local.json";

fn install_with_settings(environment: &TestEnvironment, settings: &str) -> Checkout {
    let repo = environment.create_clone("repo", "");
    assert_eq!(install_stubs(repo.write(SETTINGS, settings)), []);
    assert!(repo.read(SETTINGS).contains("gatepost-collision-gate"));
    repo
}

fn parse_settings(repo: &Checkout) -> Value {
    serde_json::from_str(&repo.read(SETTINGS)).unwrap()
}

fn build_settings_with_other_hook() -> Value {
    let entry = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": "theirs" }] });
    json!({ "zebra": "\u{e9}", "hooks": { "PreToolUse": [entry] }, "apple": [1, 2] })
}

/// Asserts that install reports `expected_cause`, does not change the settings, and still writes the git hooks.
#[track_caller]
fn assert_not_registered(repo: &Checkout, expected_cause: &str) {
    let before = repo.read(SETTINGS);
    let errors: Vec<_> = install_stubs(repo).iter().map(ToString::to_string).collect();
    assert!(
        matches!(&errors[..], [error] if error.contains("Claude Code is not") && error.contains(expected_cause)),
        "{errors:?}"
    );
    assert_eq!(repo.read(SETTINGS), before);
    assert!(repo.read(".git/hooks/pre-commit").contains("gatepost-pre-commit"));
}

#[test]
fn install_keeps_order_of_existing_keys_and_hooks() {
    run_isolated(|environment| {
        let original = build_settings_with_other_hook();
        let settings = parse_settings(&install_with_settings(&environment, &original.to_string()));
        assert_eq!(settings.as_object().unwrap().keys().collect::<Vec<_>>(), ["zebra", "hooks", "apple"]);
        assert_eq!(settings["hooks"]["PreToolUse"][0], original["hooks"]["PreToolUse"][0]);
    });
}

#[test]
fn install_keeps_precision_of_numbers() {
    run_isolated(|environment| {
        let original = r#"{"big": 12345678901234567890123, "exact": 1.10}"#;
        let settings = install_with_settings(&environment, original).read(SETTINGS);
        assert!(settings.contains("12345678901234567890123") && settings.contains("1.10"), "{settings}");
    });
}

#[test]
fn uninstall_keeps_keys_added_after_install() {
    run_isolated(|environment| {
        let mut expected = build_settings_with_other_hook();
        let repo = install_with_settings(&environment, &expected.to_string());
        let mut settings = parse_settings(&repo);
        for value in [&mut settings, &mut expected] {
            value["permissions"] = json!({ "allow": ["Bash(ls)"] });
        }
        repo.write(SETTINGS, settings.to_string());
        assert_eq!(uninstall(&open_repo(&repo), &mut Journal::default()).unwrap(), []);
        assert_eq!(parse_settings(&repo).to_string(), expected.to_string());
    });
}

#[test]
fn invalid_settings_are_not_modified() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        for (content, cause) in [
            ("{ \"a\": 1, }", "line 1"),
            (r#"{"hooks": []}"#, "is not an object"),
            (r#"{"hooks": {}, "hooks": {}}"#, "defined twice"),
        ] {
            assert_not_registered(repo.write(SETTINGS, content), cause);
        }
    });
}

#[test]
fn tracked_settings_are_not_modified() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        assert_not_registered(repo.write(SETTINGS, "{}").commit_without_hooks(), "is tracked");
    });
}
