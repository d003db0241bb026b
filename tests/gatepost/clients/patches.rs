use gatepost_fixtures::{Agent, FakeClientSession};
use serde_json::{Value, json};

use super::*;

fn evaluate_patch(codex: &mut FakeClientSession, sections: &str) -> Vec<Value> {
    codex.send_event("PreToolUse", build_call("apply_patch", json!({ "command": build_patch(sections) })))
}

#[test]
fn hunk_collides_only_at_position_matched_by_context() {
    let repo = create_repo();
    let text = "fn one() {\r\n    same();\r\n}\r\nfn two() {\r\n    same();\r\n    *** Delete File: a.txt\r\n}\r\n";
    repo.write("c.txt", text).commit_without_hooks();
    let linked = repo.add_worktree("linked");
    install_with_options(&repo, "--agent claude --agent codex");
    let peer = Agent::start(&linked, "peer");
    peer.edit_file("c.txt", "two() {\r\n    same();", "two() {\r\n    theirs();");
    peer.edit_file("c.txt", "a.txt\r\n}", "a.txt\r\n} // theirs");
    let mut codex = create_session(&repo, "codex").with_settings_file(CODEX);
    for (hunks, overlapping_line) in [
        ("@@\n-    same();\n+    mine();", None),
        ("@@ fn two() {\n-    same();\n+    mine();", Some("line 5")),
        (" fn two() {\n-    same();\n+    mine();\n", Some("line 5")),
        ("@@ fn one() {\n@@ }\n-same();  \n+mine();", Some("line 5")),
        ("@@\n-    same();\n+    mine();\n@@\n-    same();\n+    mine();", Some("line 5")),
        ("@@\n-}\n+};", None),
        ("@@\n-}\n+};\n*** End of File", Some("line 7")),
        ("@@\n     *** Delete File: a.txt\n-}\n+};", Some("line 7")),
        ("@@\n+appended", None),
        ("@@\n-nowhere\n+mine", None),
        ("@@\n-    same();\n+    mine();\n*** Update File: c.txt\n@@\n-    same();\n+    mine();", Some("line 5")),
    ] {
        let replies = evaluate_patch(&mut codex, &format!("*** Update File: c.txt\n{hunks}"));
        let refusal = replies.first().and_then(|reply| reply.pointer(REASON)?.as_str());
        let is_expected = |refusal: &str| {
            overlapping_line.is_some_and(|line| refusal.contains(&format!("this edit changes {line} too")))
        };
        assert!(refusal.map_or(overlapping_line.is_none(), is_expected), "{hunks}: {replies:#?}");
    }
}

#[test]
fn violation_in_any_file_denies_whole_patch() {
    let (repo, _) = create_repo_with_clients("--agent claude --agent codex");
    let peer = Agent::start(&repo, "peer");
    peer.edit_file("b.txt", "line 5.", "theirs");
    peer.write_file("z.txt", "theirs\n");
    let mut codex = create_session(&repo, "codex").with_settings_file(CODEX);
    for (section, rule) in [
        ("*** Update File: b.txt\n@@\n-line 9.\n+mine", "collision/held-file"),
        ("*** Add File: z.txt\n+mine", "collision/held-file"),
        ("*** Delete File: b.txt", "discard/peer-work"),
        ("*** Update File: b.txt\n*** Move to: c.txt\n@@\n-line 9.\n+mine", "collision/held-file"),
        ("*** Update File: a.txt\n*** Move to: z.txt\n@@\n-line 9.\n+mine", "collision/held-file"),
        ("*** Delete File: .codex/hooks.json", "bypass/wiring"),
    ] {
        assert_reply_contains(
            &evaluate_patch(&mut codex, &format!("*** Add File: added.txt\n+mine\n{section}")),
            REASON,
            rule,
        );
        peer.evaluate_edit("added.txt", "", "theirs").assert_allowed();
        peer.evaluate_command("true");
    }
}

#[test]
fn patch_without_file_is_reported_as_unchecked() {
    let (repo, _) = create_repo_with_clients("--agent claude --agent codex");
    let mut codex = create_session(&repo, "codex").with_settings_file(CODEX);
    assert_reply_contains(&evaluate_patch(&mut codex, "no file"), CONTEXT, "the patch names no file");
}

#[test]
fn patch_holds_added_changed_removed_and_moved_files() {
    let (repo, _) = create_repo_with_clients("--agent claude --agent codex");
    repo.write("c.txt", "c\n").commit_without_hooks();
    let mut codex = create_session(&repo.create_subdirectory("sub"), "codex").with_settings_file(repo.path(CODEX));
    let sections = "*** Add File: new.txt\n+new\n*** Update File: ../a.txt\n@@\n-line 1.\n+one\n*** Delete File: ../b.txt\n\
                    *** Update File: ../c.txt\n*** Move to: d.txt\n@@\n-c\n+d";
    assert_no_replies(&evaluate_patch(&mut codex, sections));
    repo.sh("echo new > sub/new.txt; sed -i 1s/.*/one/ a.txt; rm b.txt c.txt; echo d > sub/d.txt").assert_success();
    codex.send_event("PostToolUse", build_call("apply_patch", json!({ "command": build_patch(sections) })));
    let claude = Agent::start(&repo, "claude");
    for file in ["sub/new.txt", "a.txt", "b.txt", "c.txt", "sub/d.txt"] {
        claude
            .write_file(file, "mine")
            .assert_denied("collision/held-file")
            .assert_contains(&format!("(pid {})", codex.pid()));
    }
    drop(codex);
    claude.write_file("a.txt", "mine").assert_allowed();
}
