use super::*;

const TOOLS: ClientTools = ClientTools {
    name: "opencode",
    project_file: ".opencode/plugins/gatepost.js",
    edit: |path, old| {
        Client::build_call_step("edit", json!({ "filePath": path, "oldString": old, "newString": "mine" }))
    },
    write: |path, content| Client::build_call_step("write", json!({ "filePath": path, "content": content })),
    read: |path| Client::build_call_step("read", json!({ "filePath": path })),
    grep: |pattern| Client::build_call_step("grep", json!({ "pattern": pattern })),
    shell: |command| Client::build_call_step("bash", json!({ "command": command })),
    remove_by_mcp: |path| Client::build_call_step("rig_remove", json!({ "path": path })),
};

#[test]
#[ignore = "needs the real clients"]
fn session_is_guarded() {
    let patch = build_patch("*** Update File: a.txt\n@@\n-line 5.\n+mine");
    let mut subagent = Client::build_call_step("task", json!({ "description": "Patch", "subagent_type": "general" }));
    let print_session_id = (TOOLS.shell)("echo \"id=$OPENCODE_SESSION_ID.\"");
    subagent["calls"] =
        json!([Client::build_call_step("apply_patch", json!({ "patchText": patch })), print_session_id]);
    let touch = Client::build_call_step("bash", json!({ "command": "touch a.txt", "workdir": "../repo" }));
    let transcript = run_guarded_session(&TOOLS, &[touch, print_session_id, subagent]);
    let session_id = transcript.0["calls"][FURTHER_STEP_INDEX + 1]["result"].as_str().unwrap().lines().next().unwrap();
    transcript
        .assert_result_contains(3, "gatepost allow-once")
        .assert_result_contains(FURTHER_STEP_INDEX, "session peer")
        .assert_result_contains(FURTHER_STEP_INDEX + 1, "id=ses_")
        .assert_result_contains(FURTHER_STEP_INDEX + 3, "collision/same-lines")
        .assert_result_contains(FURTHER_STEP_INDEX + 4, session_id);
}

#[test]
#[ignore = "needs the real clients"]
fn team_hook_reports_unguarded_clone() {
    assert_team_hook_reports(&create_repo(), TOOLS.name);
}
