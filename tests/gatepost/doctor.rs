use gatepost_fixtures::Checkout;
use serde_json::{Value, json};

use crate::install::create_modified_build;
use crate::{SETTINGS, create_installed_repo, create_repo, create_repo_with_policy};

enum InjectedFault {
    Shell(&'static str),
    Settings(fn(&mut Value)),
}
use InjectedFault::{Settings, Shell};

/// Each row is a fault, the text that the doctor must report, and whether `install` repairs the fault.
const INJECTED_FAULTS: &[(InjectedFault, &str, bool)] = &[
    (Shell("chmod -x .git/hooks/pre-commit"), "pre-commit has lost its execute bit", true),
    (
        Shell("chmod -x .git/hooks/gatepost/bin/gatepost-collision-gate"),
        "collision-gate has lost its execute bit",
        true,
    ),
    (
        Shell("sed 's/$/\\r/' .git/hooks/pre-push > x && cat x > .git/hooks/pre-push && rm x"),
        "pre-push has CRLF line ends",
        true,
    ),
    (Shell("printf '#!/bin/sh\\nexit 0\\n' > .git/hooks/pre-commit"), "pre-commit was replaced", true),
    (Shell("printf '#!/bin/sh\\ntouch ~/ran; exit 1\\n' > .git/hooks/commit-msg"), "commit-msg was replaced", true),
    (
        Shell("{ head -n 2 .git/hooks/pre-push; echo exit; } > x && cat x > .git/hooks/pre-push && rm x"),
        "pre-push was edited",
        true,
    ),
    (Shell("rm .git/hooks/prepare-commit-msg"), "prepare-commit-msg is missing", true),
    (Shell("rm .git/hooks/gatepost/bin/gatepost-push-guard"), "gatepost-push-guard is missing", true),
    (Shell(": > .git/hooks/gatepost/bin/gatepost-pre-commit"), "gatepost-pre-commit was replaced", true),
    (Shell("\"$OTHER/gatepost\" install --skip-attacks || true"), "is stale", true),
    (Shell("git config core.hooksPath /dev/null"), "core.hooksPath in the local config", true),
    (Shell("git config --global core.hooksPath missing"), "core.hooksPath in the global config", true),
    (
        Shell("git config extensions.worktreeConfig true && git -C ../linked config --worktree core.hooksPath none"),
        "git in worktree \"linked\"",
        false,
    ),
    (Shell("rm .git/gatepost/receipt.json"), "the receipt is missing", true),
    (Shell("echo '{' > .git/gatepost/receipt.json"), "the record is corrupt", true),
    (Shell("echo '{\"version\": 99}' > .git/gatepost/receipt.json"), "format version 99", false),
    (Shell("touch .git/gatepost/sessions"), "the hooks cannot write to", false),
    (Shell("echo nonsense > .gatepost-allow"), "line 1 is not a fingerprint", false),
    (Shell("gatepost config --local leak.minWords 1"), "has 0 private words", false),
    (Shell("gatepost off"), "switched off", false),
    (Shell("echo '{\"trunc\": 1}' > gatepost.json"), "did you mean \"trunk\"", false),
    (Shell("rm -r .claude"), "settings.local.json is missing", true),
    (Shell("echo , >> .claude/settings.local.json"), "the settings do not parse", false),
    (
        Shell("mkdir ~/.claude && echo '{\"disableAllHooks\": true}' > ~/.claude/settings.json"),
        "disableAllHooks is true",
        false,
    ),
    (
        Shell("mkdir ../linked/.claude && echo '{\"disableAllHooks\": true}' > ../linked/.claude/settings.json"),
        "linked/.claude",
        false,
    ),
    (Settings(|root| root["disableAllHooks"] = json!(true)), "disableAllHooks is true", false),
    (Settings(|root| root["permissions"] = json!(5)), "\"permissions\" is malformed", false),
    (
        Settings(|root| root["hooks"]["PreToolUse"][0]["matcher"] = json!("Edit|Write")),
        "does not cover NotebookEdit",
        true,
    ),
    (Settings(|root| root["hooks"]["PreToolUse"][0]["matcher"] = json!("(Edit")), "does not cover Edit", true),
    (Settings(|root| root["hooks"]["SessionStart"][0]["matcher"] = json!("resume")), "SessionStart: the matcher", true),
    (
        Settings(|root| root["hooks"]["PreToolUse"][0]["hooks"][0]["if"] = json!("Edit(*.rs)")),
        "the \"if\" of gatepost's entry",
        true,
    ),
    (
        Settings(|root| root["hooks"]["PreToolUse"][0]["hooks"][0]["async"] = json!(true)),
        "the \"async\" of gatepost's entry",
        true,
    ),
    (Settings(|root| root["hooks"]["Stop"] = json!([])), "Stop: gatepost's entry is missing", true),
    (
        Settings(|root| root["hooks"]["PreToolUse"].as_array_mut().unwrap().push(json!({ "hooks": "x" }))),
        "entry 2 is malformed",
        false,
    ),
];

fn assert_faults_detected(shard_index: usize, shard_count: usize) {
    for (fault, cause, is_repairable) in INJECTED_FAULTS.iter().skip(shard_index).step_by(shard_count) {
        let repo = create_installed_repo();
        repo.add_worktree("linked");
        match fault {
            Shell(script) if script.contains("$OTHER") => {
                drop(repo.sh(script).env("OTHER", create_modified_build(&repo)).assert_success())
            }
            Shell(script) => drop(repo.sh(script).assert_success()),
            Settings(change) => {
                let mut settings = serde_json::from_str(&repo.read(SETTINGS)).unwrap();
                change(&mut settings);
                repo.write(SETTINGS, settings.to_string());
            }
        }
        // Run the self-tests only in the case where they could execute a user's hook.
        let runs_self_tests = matches!(fault, Shell(script) if script.contains("~/ran"));
        let output = repo
            .sh(if runs_self_tests { "gatepost doctor" } else { "gatepost doctor --skip-attacks" })
            .assert_exit_code(1);
        let reports_cause =
            |line: &str| (line.starts_with("broken") || line.starts_with("off")) && line.contains(cause);
        assert!(output.stdout.lines().any(reports_cause), "no failing row with {cause:?} in {output}");
        assert!(!repo.environment.home().join("ran").exists(), "the doctor ran a third-party hook");
        if *is_repairable {
            let _ = repo.with_gatepost_installed();
        }
    }
}

#[test]
fn doctor_reports_each_injected_fault_first_half() {
    assert_faults_detected(0, 2);
}

#[test]
fn doctor_reports_each_injected_fault_second_half() {
    assert_faults_detected(1, 2);
}

#[test]
fn copied_clone_is_reported_until_reinstalled() {
    for setup in ["true", "git config core.hooksPath tools"] {
        let repo = create_repo();
        repo.sh(setup).assert_success();
        repo.with_gatepost_installed()
            .sh("cp -a ../repo ../copy && cd ../copy && { gatepost doctor --skip-attacks; echo \"exit $?\"; } && gatepost install --skip-attacks").assert_hook_config_intact()
            .assert_contains("moved or copied")
            .assert_contains("exit 1");
    }
}

fn find_row<'a>(report: &'a Value, check: &str) -> &'a Value {
    report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["check"] == check)
        .unwrap_or_else(|| panic!("no {check} in {report:#}"))
}

/// Installs a build whose hooks are shell scripts. All hashes match, so only the self-tests can detect it.
fn run_doctor_with_stub_hooks(repo: &Checkout, git_hook: &str, agent_hook: &str) -> Value {
    let build = repo.environment.create_directory(create_modified_build(repo));
    let answer_probe = "[ -z \"$GATEPOST_PROBE\" ] || { echo \"gatepost $1 answers probe $GATEPOST_PROBE\"; exit 1; }";
    let git_hook = format!("#!/bin/sh\n{answer_probe}\n{git_hook}\n");
    build.write_executable("gatepost-pre-commit", &git_hook).write_executable("gatepost-push-guard", &git_hook);
    build.write_executable("gatepost-collision-gate", &format!("#!/bin/sh\n{agent_hook}\n"));
    repo.sh("../other-build/gatepost install --skip-attacks >/dev/null; ../other-build/gatepost doctor --json")
        .assert_exit_code(1)
        .parse_json()
}

#[test]
fn self_tests_detect_gates_with_constant_verdict_or_wrong_rule() {
    let deny = r#"echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"no"}}'"#;
    let builds = [
        ("exit 0", "exit 0", &["the planted violation passed"][..]),
        ("echo no >&2; exit 1", deny, &["not reported by this rule", "the negative control was refused"]),
    ];
    for (git_hook, agent_hook, expected_details) in builds {
        let report = run_doctor_with_stub_hooks(&create_repo(), git_hook, agent_hook);
        assert_eq!(find_row(&report, "gatepost-pre-commit")["state"], "proven");
        for rule in [
            "ascii/bidi",
            "discard/peer-work",
            "bypass/policy",
            "leak in a push",
            "leak in a message",
            "leak/jwt",
            "hygiene/large-file",
            "placeholder/untracked",
            "push/protected-ref",
            "push/unseen-work",
            "collision/same-lines",
        ] {
            let rule_row = find_row(&report, rule);
            assert!(
                rule_row["state"] == "broken"
                    && expected_details.iter().all(|detail| rule_row["detail"].as_str().unwrap().contains(detail)),
                "{rule_row}"
            );
        }
    }
}

#[test]
fn every_rule_passes_self_test_when_all_are_enabled() {
    let repo = create_repo_with_policy(
        r#"{"ascii": {"level": "strict"}, "placeholder": {"specs": ["specs/**"], "neverDefer": ["FIXME"]},
            "leak": {"addresses": true}, "primary": "read-only", "dispatchFromPrimary": "deny", "blanketStage": "never",
            "sequences": {"adr": {"dir": "adr", "indexFile": "index", "indexRowPattern": "(1)"}},
            "protectedPaths": ["specs"], "exclude": {"ascii": ["*"]}}"#,
    );
    let report = repo.sh("gatepost-doctor --json").assert_success().parse_json();
    let rules: Vec<_> = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["check"].as_str().unwrap().contains('/'))
        .collect();
    assert!(rules.len() >= 140, "{report:#}");
    assert_eq!(find_row(&report, "exclude.ascii")["detail"], "the gate skips \"*\"");
    assert!(rules.iter().all(|row| row["state"] == "proven"), "{report:#}");
}

#[test]
fn self_tests_pass_under_other_policies() {
    for policy in [
        r#"{"directPush": "people", "collision": "file", "onFailure": "block"}"#,
        r#"{"directPush": "anyone", "protectedRefs": ["release/*"], "ascii": {"level": "hazards"}}"#,
        r#"{"protectedRefs": ["*"], "trunk": "develop"}"#,
        r#"{"protectedRefs": ["refs/tags/v*"], "checks": {"test": {"run": "touch ~/ran"}}, "setupHook": "touch ~/ran"}"#,
    ] {
        create_repo_with_policy(policy).sh("gatepost doctor && test ! -e ~/ran").assert_success();
    }
}

#[test]
fn lowered_gate_is_reported_as_not_applicable() {
    let report = create_repo_with_policy(r#"{"gates": {"placeholder": "warn", "collision": "off"}}"#)
        .sh("gatepost doctor --json")
        .assert_success()
        .parse_json();
    assert_eq!(find_row(&report, "placeholder/temporary")["state"], "not-applicable");
    assert_eq!(find_row(&report, "collision/held-file")["detail"], "the policy lowers collision to \"off\"");
}

#[test]
fn doctor_has_no_side_effects_even_inside_a_hook() {
    for (directory, setup) in
        [(".git/hooks", "true"), ("../company", "git config --global core.hooksPath \"$PWD/../company\"")]
    {
        let repo = create_repo();
        for hook in ["pre-commit", "commit-msg", "pre-push", "post-checkout", "post-commit"] {
            repo.write_executable(&format!("{directory}/{hook}"), "#!/bin/sh\ntouch \"$HOME/ran\"; exit 1\n");
        }
        repo.sh(setup).assert_success();
        let repo = repo.with_gatepost_installed();
        let before = repo.snapshot_files(&[]);
        repo.sh("GIT_DIR=$PWD/.git GIT_INDEX_FILE=$PWD/.git/index GIT_WORK_TREE=$PWD gatepost doctor")
            .as_agent()
            .assert_success()
            .assert_contains("never: pre-commit,");
        repo.assert_unchanged(&before, &[]);
        repo.sh("ls ~ \"$TMPDIR\" | grep -e ran -e gatepost-[a-zA-Z0-9]*$").assert_exit_code(1);
    }
}

#[test]
fn doctor_reports_real_calls_of_repository_given_by_option() {
    let repo = create_installed_repo();
    repo.write("c.txt", "c\n").commit().assert_success();
    let elsewhere = repo.environment.create_directory("elsewhere");
    let output = elsewhere.sh("gatepost-doctor --repo ../repo --skip-attacks").assert_exit_code(2);
    output
        .assert_contains(&format!("Repository: {}", repo.root.display()))
        .assert_contains("  pre-commit: ")
        .assert_contains("never: pre-push")
        .assert_contains("Blind spots");
}

#[test]
fn doctor_outside_repository_exits_2() {
    let elsewhere = crate::create_environment().create_directory("elsewhere");
    elsewhere.sh("gatepost doctor").assert_exit_code(2).assert_contains("is not in a git repository");
}

#[test]
fn probe_variable_does_not_bypass_gate() {
    create_installed_repo().sh("GATEPOST_PROBE=1 git commit --allow-empty -m Empty").assert_exit_code(1);
}

#[test]
fn faults_of_hooks_in_config_or_forwarding_are_detected() {
    let repo = create_repo();
    repo.sh("git config core.hooksPath .githooks").assert_success();
    let supports_config_hooks = repo.environment.get_git_version() >= (2, 54);
    repo.sh("gatepost install --skip-attacks").assert_hook_config_intact().assert_contains(if supports_config_hooks {
        "hooks in git's config"
    } else {
        "forwarding"
    });
    let faults: &[_] = if supports_config_hooks {
        &[
            ("git config hook.gatepost-pre-push.enabled false", "hook.gatepost-pre-push.enabled is false"),
            ("git config hook.gatepost-pre-commit.event ''", "event is missing or changed"),
            ("git config hook.gatepost-commit-msg.command true", "command was changed"),
        ]
    } else {
        &[
            ("printf '[core]\\n\\thooksPath = .husky/_\\n' >> .git/config", "has displaced gatepost's hooks"),
            (
                "mkdir -p .husky/_ && touch .husky/_/reference-transaction",
                "reference-transaction hook is not forwarded",
            ),
            ("rm .git/hooks/gatepost/hooks/post-merge", "post-merge is missing"),
        ]
    };
    for (fault, cause) in faults {
        repo.sh(&format!("{fault} && gatepost doctor --skip-attacks")).assert_exit_code(1).assert_contains(cause);
        let _ = repo.clone().with_gatepost_installed();
    }
}
