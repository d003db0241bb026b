use crate::{MARKER, TEMPORARY, UNTRACKED_MARKER, create_installed_repo, create_repo, create_repo_with_policy};

#[test]
fn all_findings_are_reported_with_locations_in_ascii() {
    let repo = create_installed_repo();
    repo.write("one.rs", MARKER).write("caf\u{e9} two.md", "first\nwait \u{2014} go\n");
    let output = repo.commit().assert_refused(TEMPORARY);
    output
        .assert_contains("one.rs:1:4: ")
        .assert_contains("caf\\u{e9} two.md:2:6: ascii/lookalike: U+2014 EM DASH")
        .assert_contains("GATEPOST_OVERRIDE");
    assert!(output.combined_output().is_ascii());
    repo.sh(&output.suggested_command()).assert_success();
    assert_eq!(repo.read("caf\u{e9} two.md"), "first\nwait -- go\n");
}

#[test]
fn only_added_lines_are_checked() {
    let repo = create_installed_repo();
    repo.write("old.rs", format!("{MARKER}fn a() {{}}\n")).commit_without_hooks();
    repo.write("old.rs", format!("use x;\n{MARKER}fn b() {{}}\n")).commit().assert_success();
    repo.sh("git mv old.rs renamed.rs && git commit -qm Rename").assert_success();
    repo.write("renamed.rs", "use x;\n")
        .write("moved.rs", format!("mod m {{\n    {MARKER}}}\n"))
        .commit()
        .assert_success();
    repo.write("copy.rs", MARKER)
        .commit()
        .assert_refused(TEMPORARY)
        .assert_contains("copy.rs:1")
        .assert_not_contains("moved.rs");
}

#[test]
fn untracked_marker_is_refused_only_for_agent() {
    let repo = create_installed_repo();
    repo.write("a.rs", UNTRACKED_MARKER)
        .commit()
        .as_agent()
        .assert_refused("placeholder/untracked")
        .assert_not_contains("GATEPOST_OVERRIDE");
    let output = repo.commit().assert_success();
    assert_eq!(output.stderr.matches("note: placeholder/untracked").count(), 1, "{output}");
}

#[test]
fn descendant_of_session_process_is_an_agent_without_environment_variables() {
    let repo = create_installed_repo();
    repo.write("a.rs", UNTRACKED_MARKER);
    let payload = serde_json::json!({ "hook_event_name": "SessionStart", "session_id": "s", "cwd": repo.root });
    let script = "CLAUDE_PID=$$ gatepost-collision-gate; git add -A; git commit -qm Change; exit $?";
    repo.sh(script).input(payload.to_string()).assert_refused("placeholder/untracked");
    repo.commit().assert_success();
}

#[test]
fn override_is_valid_only_from_a_person_with_a_reason() {
    let repo = create_installed_repo();
    repo.write("a.rs", MARKER);
    repo.commit().env("GATEPOST_OVERRIDE", " ").assert_refused(TEMPORARY);
    repo.commit()
        .env("GATEPOST_OVERRIDE", "mine")
        .as_agent()
        .assert_refused(TEMPORARY)
        .assert_contains("only in a person's command");
}

#[test]
fn override_is_logged_with_its_reason() {
    let repo = create_installed_repo();
    repo.write("a.rs", MARKER);
    repo.commit().env("GATEPOST_OVERRIDE", " ").run();
    repo.commit().env("GATEPOST_OVERRIDE", "mine").as_agent().run();
    repo.commit().env("GATEPOST_OVERRIDE", "a demo\x1b[2J").assert_success();
    let log = repo.sh("gatepost log --json").assert_success().parse_json();
    let events: Vec<_> = log.as_array().unwrap().iter().map(|entry| entry["event"].as_str().unwrap()).collect();
    assert_eq!(events, ["installed", "refused", "refused", "overridden"]);
    repo.sh("gatepost log -n 1")
        .assert_success()
        .assert_contains("placeholder/temporary  a.rs  reason: a demo\\u{1b}[2J")
        .assert_not_contains("refused");
}

#[test]
fn file_staged_by_another_hook_is_scanned() {
    for hook in ["pre-commit", "prepare-commit-msg"] {
        let repo = create_repo();
        repo.write_executable(&format!(".git/hooks/{hook}"), "#!/bin/sh\ngit add late.rs\n").write("late.rs", MARKER);
        repo.with_gatepost_installed().sh("git commit --allow-empty -m Empty").assert_refused(TEMPORARY);
    }
}

#[test]
fn no_verify_skips_gates_only_for_person() {
    let repo = create_installed_repo();
    repo.write("a.rs", MARKER).sh("git add -A && git commit -qnm Skip").as_agent().assert_refused(TEMPORARY);
    repo.sh("git commit -qnm Skip").assert_success().assert_no_output();
}

#[test]
fn agent_can_replay_committed_content() {
    let repo = create_installed_repo();
    repo.sh("git switch -qc topic").assert_success();
    repo.write("a.rs", MARKER).commit_without_hooks().sh("git switch -q main").assert_success();
    repo.write("c.txt", "c\n").commit_without_hooks();
    let script = "git rebase -q main topic && git switch -q main && git cherry-pick topic && git revert --no-edit HEAD && git revert HEAD";
    repo.sh(script).as_agent().assert_success();
    assert_eq!(repo.read("a.rs"), MARKER);
}

#[test]
fn invalid_policy_blocks_commit_until_overridden() {
    let repo = create_installed_repo();
    repo.write("c.txt", "c\n").sh("git add c.txt").assert_success();
    repo.write("c.txt", "unstaged\n").write("gatepost.json", "{\n\"gates\": {\"ascii\": \"wran\"}\n}");
    repo.sh("git commit -m C")
        .assert_exit_code(1)
        .assert_contains("gatepost.json line 2")
        .assert_contains("did you mean \"warn\"")
        .assert_contains("GATEPOST_OVERRIDE");
    repo.sh("gatepost-pre-commit pre-commit").assert_exit_code(2);
    repo.sh("GATEPOST_OVERRIDE=why git commit -m C").assert_success();
    assert_eq!(repo.read("c.txt"), "unstaged\n");
}

#[test]
fn commit_is_refused_if_binary_is_missing_or_corrupt() {
    let repo = create_installed_repo();
    for corruption in ["head -c 5000 $gate > x; cat x > $gate; rm x", ": > $gate", "rm $gate"] {
        repo.sh(&format!("gate=.git/hooks/gatepost/bin/gatepost-pre-commit; {corruption}")).assert_success();
        repo.sh("git commit --allow-empty -m Empty")
            .assert_exit_code(1)
            .assert_contains("missing or cannot run")
            .assert_contains("gatepost install");
    }
}

#[test]
fn gate_runs_with_empty_environment() {
    let repo = create_installed_repo();
    repo.write("a.rs", MARKER)
        .sh("git add -A && env -i \"$(command -v git)\" -c user.name=T -c user.email=t@e commit -m A")
        .assert_refused(TEMPORARY);
}

#[test]
fn warn_mode_lowers_commit_finding_to_note() {
    let repo = create_repo_with_policy(r#"{"gates": {"placeholder": "warn"}}"#);
    repo.write("a.rs", MARKER).commit().assert_success().assert_contains("note: ");
}

#[test]
fn custom_markers_are_refused_except_in_policy_file() {
    let repo = create_installed_repo();
    repo.write("gatepost.json", r#"{"placeholder": {"markers": ["HACK-ME"]}}"#).commit().assert_success();
    repo.write("a.rs", "// HACK-ME\n").commit().assert_refused(TEMPORARY);
}

#[test]
fn specification_may_cite_question_from_another_file() {
    let repo = create_repo_with_policy(r#"{"placeholder": {"specs": ["specs"]}}"#);
    repo.write("specs/a.md", "The limit is TBD (needs load figures, OQ-7).\n")
        .commit()
        .assert_refused("placeholder/spec-tbd");
    repo.write("specs/b.md", "## Open Questions\n\n- OQ-7: which limit?\n");
    repo.sh("git commit -qm Unstaged").assert_refused("placeholder/spec-tbd");
    repo.commit().assert_success();
    repo.sh("gatepost-placeholders specs/a.md").assert_success();
}

#[test]
fn policy_source_depends_on_actor() {
    let repo = create_installed_repo();
    let linked = repo.add_worktree("linked");
    let lax = r#"{"gates": {"placeholder": "off"}}"#;
    linked
        .write("gatepost.json", lax)
        .commit_without_hooks()
        .write("a.rs", MARKER)
        .commit()
        .as_agent()
        .assert_refused(TEMPORARY);
    linked.commit().assert_success();

    // The policy comes from the local or the remote trunk, whichever is ahead.
    linked.sh("git push -q --no-verify origin HEAD:main").assert_success();
    linked.write("b.rs", MARKER).commit().as_agent().assert_success();
    repo.sh("git pull -q && git rm -q gatepost.json && git commit -qm Strict").assert_success();
    linked.write("c.rs", MARKER).commit().as_agent().assert_refused(TEMPORARY);
}

#[test]
fn conflicted_policy_falls_back_to_trunk_with_note() {
    let repo = create_repo_with_policy(r#"{"gates": {"placeholder": "off"}}"#);
    repo.write("gatepost.json", "<<<<<<< ours\n{}\n=======\n{}\n>>>>>>> theirs\n").write("a.rs", MARKER);
    repo.sh("git add a.rs && git commit -m A").assert_success().assert_contains("has conflict markers");
}

#[test]
fn fix_suggestion_is_relative_to_working_directory() {
    let repo = create_installed_repo();
    let deep = repo.create_subdirectory("one/two");
    deep.write("n.md", "a \u{2014} b\n");
    deep.sh(&deep.commit().assert_refused("ascii/lookalike").suggested_command()).assert_success();
}

#[test]
fn unfixable_finding_has_no_fix_suggestion() {
    let repo = create_installed_repo();
    let deep = repo.create_subdirectory("one/two");
    deep.write("s.py", "x = \"a \u{201c}b\u{201d}\"\n")
        .commit()
        .assert_refused("ascii/lookalike")
        .assert_not_contains("--fix");
}
