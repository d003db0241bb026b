//! Runs collision rule tests between live processes, through the client's registered hook command.

use gatepost_clients::Event;
use gatepost_core::{Result, files};
use gatepost_gates::rule_test::{Edit, RuleTest, TestCase};

use super::client::{FakeClient, generate_original_text};
use super::{ScratchRepository, TestOutcome};

pub(super) fn run_tests(scratch: &ScratchRepository, rule_tests: &[&RuleTest]) -> Result<Vec<TestOutcome>> {
    let (primary, linked) = (&scratch.edit_test_root, scratch.directory.root().join("edits-peer"));
    let test_cases = rule_tests.iter().filter_map(|rule_test| match &rule_test.test_case {
        TestCase::Edit { violation, negative_control } => Some([violation, negative_control]),
        _ => None,
    });
    // Each attempt uses a separate file, so that attempts do not affect each other.
    let attempts: Vec<_> =
        test_cases.flatten().enumerate().map(|(index, edit)| (format!("shared-{index}.txt"), edit)).collect();
    let original = generate_original_text();
    attempts.iter().try_for_each(|(name, _)| files::replace_file(&primary.join(name), original.as_bytes()))?;
    scratch.git(primary).args(["add", "--", "*.txt"]).run()?;
    scratch.git(primary).args(["commit", "--quiet", "--message=Files"]).run()?;
    scratch.git(primary).args(["worktree", "add", "--quiet", "-b", "self-test-peer"]).arg(&linked).run()?;
    let outside = scratch.directory.root().join("edits-outside");
    scratch.git(primary).args(["worktree", "add", "--quiet", "-b", "self-test-outside"]).arg(&outside).run()?;

    let peer = FakeClient::start(scratch, "peer", &linked)?;
    let (same_worktree_client, other_worktree_client) = (
        FakeClient::start(scratch, "same-worktree", &linked)?,
        FakeClient::start(scratch, "other-worktree", &outside)?,
    );
    let mut results = Vec::new();
    for (name, edit) in &attempts {
        if edit.in_peers_file {
            peer.edit_line(name, Edit::PEERS_LINE)?;
        }
        let editor = if edit.in_peers_worktree { &same_worktree_client } else { &other_worktree_client };
        results.push(editor.send_edit(Event::PreToolUse, name, edit.line)?);
    }
    Ok(results
        .as_chunks()
        .0
        .iter()
        .cloned()
        .map(|[violation, negative_control]| TestOutcome { violation, negative_control })
        .collect())
}
