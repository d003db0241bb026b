use gatepost_fixtures::Checkout;
use serde_json::json;

use super::{BackgroundProcess, run_creation_command};
use crate::create_repo;

fn compute_slug(directory: &Checkout) -> String {
    directory.root.to_str().unwrap().replace(|character: char| !character.is_ascii_alphanumeric(), "-")
}

/// Writes an hour-old transcript of a session that started in `start`, in the project directory of `last`.
fn write_transcript(id: &str, start: &Checkout, last: &Checkout) -> Checkout {
    let directory = start.environment.create_directory(format!("home/tester/.claude/projects/{}", compute_slug(last)));
    directory
        .write(format!("{id}.jsonl"), format!("{{\"type\":\"queue-operation\"}}\n{}\n", json!({ "cwd": start.root })));
    directory
        .write(format!("{id}/subagents/agent-1.jsonl"), "{}\n")
        .sh("find . -exec touch -d '1 hour ago' {} +")
        .assert_success();
    directory
}

#[test]
fn only_own_clone_transcripts_are_listed_even_after_worktree_removal() {
    let repo = create_repo();
    let (worktree, lookalike) =
        (run_creation_command(&repo, "gatepost worktree new one"), repo.environment.create_clone("repo-two", ""));
    write_transcript("stayed", &repo, &repo);
    write_transcript("entered", &repo, &worktree);
    write_transcript("began", &worktree, &worktree);
    write_transcript("foreign", &lookalike, &lookalike);
    repo.sh("gatepost worktree remove one").assert_success();
    repo.sh("gatepost sessions")
        .assert_success()
        .assert_contains("stayed")
        .assert_contains("entered")
        .assert_contains("began")
        .assert_not_contains("foreign");
    let relocated = repo.sh("gatepost sessions --relocated --json").assert_success().parse_json();
    let mut ids: Vec<_> = relocated.as_array().unwrap().iter().map(|entry| entry["id"].as_str().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, ["began", "entered"]);
}

#[test]
fn rehome_moves_transcript_unless_live_recent_or_destination_exists() {
    let repo = create_repo();
    let worktree = repo.add_worktree("linked");
    let (primary_project, worktree_project) =
        (write_transcript("duplicate", &repo, &repo), write_transcript("duplicate", &repo, &worktree));
    for id in ["quiet", "live", "fresh"] {
        write_transcript(id, &repo, &worktree);
    }
    worktree_project.write("fresh/subagents/agent-1.jsonl", "{}\n");
    let client = BackgroundProcess::start(&repo, "");
    repo.environment
        .create_directory("home/tester/.claude/sessions")
        .write(format!("{}.json", client.0.id()), client.build_registry_entry("live", &worktree));
    let before = worktree_project.snapshot_files(&[]);
    for (id, expected_code, expected_text) in [
        ("live", 1, "session: "),
        ("fresh", 1, "recent: "),
        ("duplicate", 1, "taken: "),
        ("../x", 2, "is no transcript"),
        ("quiet --dry-run", 0, "would move"),
    ] {
        repo.sh(&format!("gatepost sessions --rehome {id}"))
            .assert_exit_code(expected_code)
            .assert_contains(expected_text);
    }
    worktree_project.assert_unchanged(&before, &[]);
    worktree
        .sh("gatepost sessions --rehome qui && gatepost sessions --rehome quiet")
        .assert_success()
        .assert_contains("moved")
        .assert_contains("already");
    primary_project.sh("test -f quiet.jsonl -a -f quiet/subagents/agent-1.jsonl").assert_success();
    worktree_project.sh("test ! -e quiet.jsonl -a ! -e quiet").assert_success();
}
