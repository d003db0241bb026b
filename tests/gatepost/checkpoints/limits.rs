//! What checkpoints do not cover, where their content is kept, and when it goes.

use gatepost_fixtures::{Agent, Checkout};

use super::{create_repo_with_work, read_timeline, run_python};

fn get_stored_bytes(repo: &Checkout) -> u64 {
    repo.sh("gatepost status --json").run().parse_json()["checkpoints"]["bytes"].as_u64().unwrap()
}

/// Data that does not compress.
fn generate_bytes(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn write_many_files(repo: &Checkout, directory: &str) {
    (0..2100).for_each(|number| _ = repo.write(format!("{directory}/{number}"), ""));
}

#[test]
fn read_only_command_takes_no_checkpoint() {
    let repo = create_repo_with_work();
    Agent::start(&repo, "one").run_command("git log -1 && grep -n line a.txt 2>/dev/null | head -n 1").assert_allowed();
    assert!(!repo.path(".git/gatepost/checkpoints/worktrees").exists());
}

#[test]
fn copies_of_ignored_files_are_stored_privately_outside_the_git_directory() {
    let repo = create_repo_with_work();
    let [ignored, untracked] =
        [".env", "notes.txt"].map(|name| repo.sh(&format!("git hash-object {name}")).assert_success().stdout);
    Agent::start(&repo, "one").run_command("make clean");
    repo.sh("ls .git/gatepost/checkpoints/objects")
        .assert_success()
        .assert_contains(&untracked)
        .assert_not_contains(&ignored);
    repo.sh("find ~/.local/state/gatepost/checkpoints -type f -perm 600").assert_success().assert_contains(&ignored);
    repo.sh(&format!("git cat-file -e {untracked}")).assert_exit_code(1);
}

#[test]
fn declined_calls_store_a_file_once() {
    let repo = create_repo_with_work();
    repo.write("video.bin", generate_bytes(1, 1_000_000));
    let agent = Agent::start(&repo, "one");
    (0..5).for_each(|_| _ = agent.evaluate_command("rm video.bin").assert_asked("discard/others-work"));
    assert!((1_000_000..1_100_000).contains(&get_stored_bytes(&repo)));
}

#[test]
fn removal_of_many_named_files_has_one_finding_with_their_count() {
    let repo = create_repo_with_work();
    (0..30).for_each(|number| _ = repo.write(format!("rows/{number}"), "row\n"));
    let agent = Agent::start(&repo, "one");
    for command in ["find rows -type f -delete", "rm rows/*"] {
        let reply = agent.evaluate_command(command);
        reply.assert_asked("30 uncommitted lines in 30 files");
        assert_eq!(reply.text.matches("discard/others-work").count(), 1, "{}", reply.text);
    }
}

#[test]
fn large_untracked_directory_is_reported_as_uncovered() {
    let repo = create_repo_with_work();
    write_many_files(&repo, "data");
    let agent = Agent::start(&repo, "one");
    assert!(agent.run_command("make --version").user_notice.contains("does not cover data"));
    agent.run_command("make --version").assert_allowed();
    repo.sh("gatepost status --verbose").run().assert_contains("not covered (an untracked directory over 2000 files");
    assert_eq!(repo.sh("gatepost status --json").run().parse_json()["checkpoints"]["notCovered"][0]["path"], "data");
}

#[test]
fn predicted_removal_of_uncovered_data_asks() {
    let repo = create_repo_with_work();
    write_many_files(&repo, "data");
    let agent = Agent::start(&repo, "one");
    agent.evaluate_command("rm -rf data").assert_asked("discard/unsaved");
    agent.run_command("rm data/dev.db").assert_allowed();
    repo.sh("gatepost undo && test -s data/dev.db").assert_success();
}

#[test]
fn removal_of_uncovered_caches_build_output_and_own_data_passes() {
    let repo = create_repo_with_work();
    repo.write(".git/info/exclude", repo.read(".git/info/exclude") + "node_modules\nbuild\nown\n");
    ["node_modules", "build"].iter().for_each(|directory| write_many_files(&repo, directory));
    let agent = Agent::start(&repo, "one");
    run_python(&agent, r#"os.mkdir("own"); [open(f"own/{number}", "w") for number in range(2100)]"#);
    agent.run_command("rm -rf node_modules build own").assert_allowed();
}

#[test]
fn directory_that_outgrows_the_limit_keeps_its_earlier_files_covered() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    agent.run_command("make --version");
    write_many_files(&repo, "data");
    agent.run_command("make clean");
    repo.sh("gatepost undo").run();
    assert_eq!(std::fs::read(repo.path("data/dev.db")).unwrap(), b"\0rows\xff");
}

#[test]
fn repository_at_the_home_directory_covers_only_tracked_files() {
    let home = create_repo_with_work().environment.create_directory("home/tester");
    home.write(".bashrc", "one\n").write(".ssh/config", "private\n");
    home.sh("git init -q && git add .bashrc && git commit -qm Start && echo two >> .bashrc").assert_success();
    let home = home.with_gatepost_installed();
    let agent = Agent::start(&home, "one");
    assert!(agent.run_command("python3 -c 'open(\".bashrc\", \"w\")'").user_notice.contains("at the home directory"));
    home.sh(
        "gatepost undo && grep two .bashrc && ! ls .git/gatepost/checkpoints/objects/$(git hash-object .ssh/config)",
    )
    .assert_success();
}

#[test]
fn changing_database_does_not_evict_destroyed_work() {
    let repo = create_repo_with_work();
    repo.write(".git/gatepost/policy.json", r#"{"checkpoints": {"maxBytes": 1500000}}"#);
    repo.write("notes.txt", generate_bytes(0, 300_000));
    let agent = Agent::start(&repo, "one");
    run_python(&agent, r#"os.remove("notes.txt")"#);
    for _ in 0..12 {
        run_python(&agent, r#"open("data/dev.db", "wb").write(os.urandom(300000))"#);
    }
    assert!(get_stored_bytes(&repo) <= 1_500_000);
    repo.sh("gatepost undo 1").assert_success();
    assert_eq!(std::fs::read(repo.path("notes.txt")).unwrap(), generate_bytes(0, 300_000));
}

#[test]
fn expired_calls_are_deleted_with_their_content() {
    let repo = create_repo_with_work();
    repo.write(".git/gatepost/policy.json", r#"{"checkpoints": {"maxDays": 0}}"#);
    repo.write("notes.txt", generate_bytes(0, 100_000));
    let agent = Agent::start(&repo, "one");
    run_python(&agent, r#"os.remove("notes.txt")"#);
    repo.sh("touch -d '2 days ago' .git/gatepost/checkpoints/collected").assert_success();
    agent.send_stop();
    assert!(read_timeline(&repo, "").is_empty() && get_stored_bytes(&repo) < 10_000);
}

#[test]
fn ignored_files_are_saved_again_after_the_user_store_is_lost() {
    let repo = create_repo_with_work();
    let agent = Agent::start(&repo, "one");
    agent.run_command("make --version");
    repo.sh("rm -r ~/.local/state/gatepost/checkpoints").assert_success();
    agent.run_command("make clean");
    repo.sh("gatepost undo && test -s .env").assert_success();
}

#[test]
fn partial_appends_during_a_call_do_not_tear_its_checkpoint() {
    let repo = create_repo_with_work();
    let (agent, original) = (Agent::start(&repo, "one"), repo.read(".env"));
    run_python(&agent, r#"open("first.txt", "w").write("1")"#);
    let code =
        r#"import glob; [open(path, "a").write("{") for path in glob.glob(".git/gatepost/*/worktrees/*/[cf]*")]"#;
    run_python(&agent, &format!(r#"{code}; os.remove(".env")"#));
    repo.sh("gatepost undo").assert_success();
    assert_eq!([repo.read(".env"), repo.read("first.txt")], [original, "1".to_owned()]);
}
