//! `git branch -D` and `worktree prune` agree on whether a branch has landed.

use gatepost_fixtures::Agent;

use super::{assert_skipped, find_report};
use crate::create_installed_repo;

const COMMIT: &str = "git add -A && git commit -qm Change --no-verify";
const CANCELLING_COMMITS: &str = "echo draft > c.txt && git add . && git commit -qm Draft && git revert --no-edit HEAD";
const CONVERT_TO_CRLF: &str = r"sed -i 's/$/\r/' a.txt";
const EDIT_OTHER_LINE: &str = "sed -i 's/line 25./edited/' a.txt && git commit -qam Edit";

/// Runs `branch_script` on the branch `topic`, then `trunk_script` on trunk, then `final_script` on `topic`.
#[track_caller]
fn assert_landed([branch_script, trunk_script, final_script]: [&str; 3], expected: bool) {
    let repo = create_installed_repo();
    let topic = repo.add_worktree("topic");
    topic.sh(branch_script).assert_success();
    repo.sh(trunk_script).assert_success();
    topic.sh(final_script).assert_success();
    let reports = repo.sh("gatepost worktree list --idle-hours 0 --json").assert_success().parse_json();
    repo.sh("git worktree remove ../topic").assert_success();
    let reply = Agent::start(&repo, "agent").evaluate_command("git branch -D topic");
    if expected {
        assert_eq!(find_report(&reports, "topic")["outcome"], "removable");
        reply.assert_allowed();
    } else {
        reply.assert_asked("discard/others-work");
        assert_skipped(&reports, "topic", &["unlanded"]);
    }
}

#[test]
fn mode_change_is_unlanded() {
    assert_landed([&format!("chmod +x a.txt && {COMMIT}"), EDIT_OTHER_LINE, ":"], false);
}

#[test]
fn line_terminator_change_is_unlanded() {
    assert_landed([&format!("{CONVERT_TO_CRLF} && {COMMIT}"), EDIT_OTHER_LINE, ":"], false);
}

#[test]
fn removal_of_final_newline_is_unlanded() {
    assert_landed([&format!("truncate -s -1 a.txt && {COMMIT}"), EDIT_OTHER_LINE, ":"], false);
}

#[test]
fn commits_that_cancel_out_are_unlanded() {
    assert_landed([CANCELLING_COMMITS, ":", ":"], false);
}

#[test]
fn commits_that_cancel_out_are_unlanded_after_merging_trunk() {
    assert_landed([CANCELLING_COMMITS, EDIT_OTHER_LINE, "git merge -q --no-edit main"], false);
}

#[test]
fn squashed_mode_and_line_terminator_changes_have_landed() {
    let branch_script = format!("{CONVERT_TO_CRLF} && chmod +x b.txt && {COMMIT}");
    let trunk_script = format!("git merge -q --squash topic && {COMMIT} && {EDIT_OTHER_LINE}");
    assert_landed([&branch_script, &trunk_script, ":"], true);
    assert_landed([&branch_script, &trunk_script, "git merge -q --no-edit -X theirs main"], true);
}
