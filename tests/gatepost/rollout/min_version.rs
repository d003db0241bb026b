//! A build that is older than the policy's `minVersion`.

use gatepost_fixtures::Agent;
use serde_json::json;

use crate::{MARKER, TEMPORARY, create_repo};

const NOTICE: &str = "the policy requires gatepost 999.0.0 or later";

#[test]
fn older_build_reports_min_version_and_keeps_guarding() {
    let policy =
        json!({ "minVersion": "999.0.0", "onFailure": "block", "futureKey": 1, "gates": { "future": "warn" } });
    let repo = create_repo();
    repo.write("gatepost.json", policy.to_string()).commit_without_hooks();
    repo.sh("gatepost install --skip-attacks").assert_exit_code(1);
    let rows = repo.sh("gatepost doctor --skip-attacks --json").assert_exit_code(1).parse_json()["checks"].take();
    let broken: Vec<_> = rows.as_array().unwrap().iter().filter(|row| row["state"] == "broken").collect();
    assert!(
        broken.len() == 1 && broken[0].to_string().contains(NOTICE) && rows.to_string().contains("futureKey"),
        "{rows:#}"
    );

    let agent = Agent::without_session_start(&repo, "agent");
    let reply = agent.send_event("SessionStart", json!({ "source": "startup" }));
    assert!(reply.assert_contains(NOTICE).user_notice.contains(NOTICE));
    agent.edit_file("a.txt", "line 5.", "five").assert_allowed();
    agent.evaluate_command("git commit --no-verify").assert_denied("bypass/no-verify");
    repo.sh("gatepost config directPush people && gatepost worktree list").assert_success();
    repo.sh("gatepost check --staged").assert_success().assert_contains(NOTICE);
    repo.write("c.rs", MARKER).commit().assert_refused(TEMPORARY).assert_contains(NOTICE);
}
