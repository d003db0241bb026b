//! Corrupt state, failed writes and clock jumps: each preserves fail-open or fail-closed behaviour and is reported.

use gatepost_fixtures::{Agent, Checkout, Cmd, CommandOutput, Reply};
use serde_json::json;

use crate::collision::{HELD_FILE, OVERLAP, SAME_LINES, start_in_separate_worktrees};
use crate::{MARKER, TEMPORARY, create_installed_repo, create_repo_with_policy};

/// Together these read and write every kind of record. `hook EVENT CALL` invokes the agent hook.
const STATE_OPERATIONS: [&str; 14] = [
    "hook PreToolUse edit",
    "hook PostToolUse edit",
    "hook PreToolUse discard",
    "hook SessionStart none",
    "gatepost-pre-commit",
    "gatepost status",
    "gatepost claim take x --note again",
    "gatepost alloc adr",
    "gatepost lock db -- true",
    "gatepost scope set '*.txt' '*.md' --worktree one",
    "gatepost steer peer hello",
    "gatepost verify --again",
    "gatepost undo --list",
    "gatepost worktree list",
];

/// A clone with a record of every kind, and a backup of its state.
struct PopulatedClone {
    repo: Checkout,
    agent: Agent,
    _peer: Agent,
}

impl PopulatedClone {
    fn new() -> Self {
        let repo = create_repo_with_policy(
            r#"{"sequences": {"adr": {"dir": "adr"}}, "checks": {"t": {"run": "true", "paths": ["b.txt"], "before": "commit"}}}"#,
        );
        let (agent, _peer) = (Agent::start(&repo, "agent"), Agent::start(&repo, "peer"));
        agent.edit_file("a.txt", "line 1.", "mine");
        repo.sh("gatepost worktree new one --offline --scope '*.txt'").assert_success();
        let fixture = Self { repo, agent, _peer };
        STATE_OPERATIONS.iter().for_each(|operation| _ = fixture.build_command(operation, "").run());
        fixture.repo.sh("gatepost steer agent hello && tar -cf ../state.tar --exclude bin .git/gatepost .git/worktrees/*/gatepost").assert_success();
        fixture
    }

    /// `wrapper` is a shell prefix for the program.
    fn build_command(&self, operation: &str, wrapper: &str) -> Cmd {
        let ["hook", event, call] = operation.split(' ').collect::<Vec<_>>()[..] else {
            return self.repo.sh(&format!("{wrapper} {operation}"));
        };
        let fields = match call {
            "edit" => self.agent.build_edit_call("a.txt", "line 2.", "two"),
            "discard" => self.agent.build_call("Bash", json!({ "command": "git checkout a.txt" })),
            _ => json!({ "source": "resume" }),
        };
        self.agent
            .sh(&format!("{wrapper} gatepost-collision-gate claude-code"))
            .input(self.agent.build_payload(event, fields).to_string())
    }

    fn restore_state(&self) {
        self.repo.sh("ls -d .git/gatepost/* | grep -v /bin$ | xargs rm -r && tar -xf ../state.tar").assert_success();
    }
}

/// Asserts that nothing crashed, and that an agent hook exited 0 with a valid reply other than `deny`.
#[track_caller]
fn assert_graceful_failure(operation: &str, output: &CommandOutput) {
    output.assert_not_contains("internal error").assert_not_contains("panicked");
    let is_hook = operation.starts_with("hook");
    assert!(output.exit_code.is_some_and(|code| code == 0 || (code <= 2 && !is_hook)), "{operation}: {output}");
    assert!(!is_hook || Reply::parse(&output.stdout).decision.as_deref() != Some("deny"), "{operation}: {output}");
}

fn corrupt_each_record(corruption: &str, causes: &[&str]) {
    let fixture = PopulatedClone::new();
    let records = fixture
        .repo
        .sh("grep -rl '^{\"version\":1' .git/gatepost .git/worktrees --exclude-dir bin")
        .assert_success()
        .stdout;
    let (mut reported_count, is_newer) = (0, corruption.contains("99"));
    for record in records.lines() {
        fixture.restore_state();
        fixture.repo.sh(corruption).env("F", record).assert_success();
        let corrupt_content = std::fs::read(fixture.repo.path(record)).ok();
        for operation in STATE_OPERATIONS {
            let output = fixture.build_command(operation, "").run();
            assert_graceful_failure(operation, &output);
            if output.exit_code != Some(0) || output.combined_output().contains("could not check") {
                assert!(
                    causes.iter().any(|cause| output.combined_output().contains(cause)),
                    "{record}, {operation}: {output}"
                );
                let has_repair = ["`gatepost ", "next: gatepost", "remove th", "upgrade gatepost"]
                    .iter()
                    .any(|words| output.combined_output().contains(words));
                assert!(has_repair, "{record}, {operation}: {output}");
                reported_count += 1;
            }
        }
        // These records are disposable or append-only.
        let is_disposable = ["scanned/", "forks/", "last/", "log."].iter().any(|name| record.contains(name));
        assert!(
            !is_newer || is_disposable || std::fs::read(fixture.repo.path(record)).ok() == corrupt_content,
            "{record} was overwritten"
        );
    }
    assert!(records.lines().count() >= 15 && reported_count >= 10, "{reported_count} {records}");
}

#[test]
fn empty_records_are_reported() {
    corrupt_each_record(": > $F", &["corrupt", "signature"]);
}

#[test]
fn truncated_records_are_reported() {
    corrupt_each_record("head -c 30 $F > ../x && cat ../x > $F", &["corrupt", "signature"]);
}

#[test]
fn corrupt_records_are_reported() {
    corrupt_each_record(r"printf '\377\0{{]\033[2J' > $F", &["corrupt", "signature"]);
}

#[test]
fn newer_version_records_are_rejected_intact() {
    corrupt_each_record("echo '{\"version\": 99}' > $F", &["format version 99"]);
}

#[test]
fn full_disk_preserves_verdicts_and_records() {
    const DISK_FULL: &str = "trap '' XFSZ; ulimit -f 0; exec";
    let fixture = PopulatedClone::new();
    for operation in STATE_OPERATIONS {
        let output = fixture.build_command(operation, DISK_FULL).run();
        assert_graceful_failure(operation, &output);
        assert!(
            output.exit_code == Some(0) || output.combined_output().contains("free up disk space"),
            "{operation}: {output}"
        );
    }
    Reply::parse(&fixture.build_command("hook PreToolUse discard", DISK_FULL).assert_success().stdout)
        .assert_asked("discard/unsaved")
        .assert_contains("free up disk space");
    fixture
        .repo
        .write("c.rs", MARKER)
        .sh(&format!("git add c.rs && git write-tree; {DISK_FULL} gatepost-pre-commit"))
        .assert_refused(TEMPORARY);
    fixture.repo.sh("gatepost status && gatepost log && gatepost undo --list").assert_success();
}

#[test]
#[ignore = "needs strace"]
fn any_single_write_failure_is_recoverable() {
    let (fixture, mut failure_count) = (PopulatedClone::new(), 0);
    for (operation, syscall) in STATE_OPERATIONS
        .into_iter()
        .flat_map(|operation| ["rename", "renameat", "renameat2", "mkdir"].map(|syscall| (operation, syscall)))
    {
        for number in 1.. {
            fixture.restore_state();
            let strace = format!(
                "exec strace -fb execve -o ../trace -e trace={syscall} -e inject={syscall}:error=ENOSPC:when={number}"
            );
            let output = fixture.build_command(operation, &strace).run();
            if !fixture.repo.read("../trace").contains("INJECTED") {
                break;
            }
            assert_graceful_failure(operation, &output);
            assert!(
                output.exit_code == Some(0) || output.combined_output().contains("free up disk space"),
                "{operation}: {output}"
            );
            fixture.build_command(operation, "").assert_success().assert_not_contains("could not check");
            fixture.repo.sh("gatepost status").assert_success();
            failure_count += 1;
        }
    }
    assert!(failure_count > 10, "{failure_count}");
}

#[test]
#[ignore = "needs user namespaces"]
fn read_only_state_directory_fails_open() {
    // In a new user namespace, file modes apply to root too.
    const UNPRIVILEGED: &str = "exec unshare --user";
    let fixture = PopulatedClone::new();
    fixture.repo.sh("chmod -R a-w .git/gatepost").assert_success();
    for operation in STATE_OPERATIONS {
        let output = fixture.build_command(operation, UNPRIVILEGED).run();
        assert_graceful_failure(operation, &output);
        assert!(
            output.exit_code == Some(0) || output.combined_output().contains("give this user access"),
            "{operation}: {output}"
        );
    }
    Reply::parse(&fixture.build_command(STATE_OPERATIONS[0], UNPRIVILEGED).assert_success().stdout)
        .assert_failed_open("give this user access");
    Reply::parse(&fixture.build_command(STATE_OPERATIONS[2], UNPRIVILEGED).assert_success().stdout)
        .assert_asked("discard/unsaved")
        .assert_contains("give this user access");
    fixture.build_command("git commit -qm Change a.txt", UNPRIVILEGED).assert_success();
    fixture
        .build_command("gatepost doctor --skip-attacks", UNPRIVILEGED)
        .assert_exit_code(1)
        .assert_contains("the hooks cannot write to");
    fixture.repo.sh("chmod -R u+w .git/gatepost").assert_success();
}

#[test]
#[ignore = "needs faketime"]
fn clock_jump_preserves_holds_and_priority() {
    for clock_offset in ["-400d", "+400d"] {
        let (repo, faketime_prefix) = (create_installed_repo(), format!("NO_FAKE_STAT=1 faketime -f {clock_offset}"));
        let ((first, second), third) =
            (start_in_separate_worktrees(&repo), Agent::start(&repo.environment.create_directory("one"), "third"));
        let evaluate_edit = |agent: &Agent, old| {
            let payload = agent.build_payload("PreToolUse", agent.build_edit_call("a.txt", old, "mine")).to_string();
            Reply::parse(
                &agent
                    .sh(&format!("{faketime_prefix} gatepost-collision-gate claude-code"))
                    .input(payload)
                    .assert_success()
                    .stdout,
            )
        };
        first.edit_file("a.txt", "line 5.", "five").assert_allowed();
        evaluate_edit(&second, "line 20.").assert_note(OVERLAP);
        second.checkout.replace("a.txt", "line 20.", "mine");
        evaluate_edit(&second, "line 5.").assert_denied(SAME_LINES);
        evaluate_edit(&third, "line 9.").assert_denied(HELD_FILE);
        repo.sh(&format!("{faketime_prefix} gatepost status && {faketime_prefix} gatepost worktree prune --apply"))
            .assert_success()
            .assert_contains("0 removed, 2 skipped");
    }
}
