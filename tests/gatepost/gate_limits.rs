//! What the agent hook does with a command that exceeds one of its limits.

use gatepost_fixtures::Agent;

use crate::{create_installed_repo, create_repo_with_policy};

#[test]
fn read_rule_matches_the_last_file_of_a_large_search() {
    let repo = create_repo_with_policy(r#"{"rules": {"exports": {"read": ["*.csv"]}}}"#);
    repo.write("large/z/users.csv", "name\n").sh("cd large && seq 10001 | xargs touch").assert_success();
    Agent::start(&repo, "agent").evaluate_command("grep -r name large").assert_denied("rule/exports");
}

#[test]
fn archive_with_over_10000_members_is_reported_as_unchecked() {
    let repo = create_installed_repo();
    repo.sh("mkdir ~/data && echo text > ~/data/notes.txt && yes a.txt | head -n 10001 | tar czf ../large.tgz -T -")
        .assert_success();
    Agent::start(&repo, "agent").evaluate_command("tar xf ../large.tgz -C ~/data").assert_failed_open("10000 members");
}

#[test]
fn input_over_256_kib_is_reported_as_unchecked_only_for_a_text_rule() {
    let repo = create_repo_with_policy(r#"{"rules": {"vacuum": {"command": "sqlite3", "text": "VACUUM"}}}"#);
    let agent = Agent::start(&repo, "agent");
    let evaluate =
        |program: &str| agent.evaluate_command(&format!("{program} <<'END'\n{}\nEND", "-".repeat(256 << 10)));
    for program in ["sqlite3", "mongosh"] {
        evaluate(program).assert_failed_open("after its first 262144 bytes");
    }
    evaluate("python3").assert_allowed();
}

#[test]
fn worktree_named_after_many_files_is_checkpointed() {
    let repo = create_installed_repo();
    let other = repo.add_worktree("other");
    repo.write("last.py", "import sys\nopen(sys.argv[-1], 'w').write('new')\n");
    let files: String = (0..2000).map(|index| format!(" src/{index}")).collect();
    Agent::start(&repo, "agent").run_command(&format!("python3 last.py{files} '{}'", other.path("b.txt").display()));
    other.sh("gatepost undo && git diff --quiet").assert_success();
}

#[test]
fn over_1024_named_directories_are_reported_as_unchecked() {
    let files: String = (0..1024).map(|index| format!(" {index}/file")).collect();
    let agent = Agent::start(&create_installed_repo(), "agent");
    agent.evaluate_command(&format!("python3 tool.py{files}")).assert_failed_open("after the first 1024");
}

#[test]
fn file_renamed_after_200_changed_files_counts_as_deleted() {
    let repo = create_installed_repo();
    let renamer = repo.add_worktree("renamer");
    repo.add_worktree("editor").replace("a.txt", "line 5.", "five");
    renamer.sh("mv a.txt z.txt && seq 198 | xargs touch").assert_success();
    repo.sh("gatepost status").run().assert_contains("Overlaps").assert_not_contains("Conflicts");
    renamer.write("199", "");
    repo.sh("gatepost status").run().assert_contains("Conflicts");
}
