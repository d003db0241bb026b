//! Commands in the clients' sandboxes. The ignored tests need the clients from npm, bubblewrap and socat.

use std::collections::BTreeSet;
use std::io::Read;

use gatepost_fixtures::{Agent, Checkout, Client, TestEnvironment};
use serde_json::{Value, json};

const DELETE_FILES: &str = "python3 -c \"import os; os.remove('.env'); os.remove('a.txt')\"";
/// Each command, and what it prints if it works.
const COMMANDS: [(&str, &str); 7] = [
    ("gatepost undo", "restored .env"),
    ("gatepost lock db -- echo locked", "locked"),
    ("gatepost claim take item", "claimed"),
    ("gatepost verify", "test: passed"),
    ("gatepost redact b.txt", "line 30."),
    ("gatepost land topic", "landed"),
    ("gatepost worktree new --offline extra", "repo-extra"),
];

/// A clone with a check, an ignored file, and a commit in the worktree `topic`.
fn create_clone(client: &str) -> (Checkout, Checkout) {
    // The sandboxes replace `/dev/shm`, and Codex's permits writes to `/tmp`.
    let repo = TestEnvironment::new_in("/var/tmp", env!("CARGO_BIN_EXE_gatepost")).create_clone("repo", "");
    // These gates have most of the doctor's tests.
    let gates = json!({ "leak": "off", "system": "off", "secret": "off", "ascii": "off", "hygiene": "off" });
    let checks = json!({ "test": { "run": "true", "before": "push" } });
    let policy = json!({ "landing": "anyone", "gates": gates, "checks": checks });
    repo.write("gatepost.json", policy.to_string()).write(".gitignore", ".env\n").commit_without_hooks();
    let topic = repo.add_worktree("topic");
    topic.write("c.txt", "new\n").commit_without_hooks();
    repo.write(".env", "DATABASE=local\n");
    repo.sh(&format!("gatepost install --skip-attacks --agent {client}")).assert_exit_code(2);
    (repo, topic)
}

fn collect_results(client: Client) -> Vec<String> {
    let calls = client.finish().0["calls"].take();
    calls.as_array().unwrap().iter().map(|call| call["result"].as_str().unwrap().to_owned()).collect()
}

/// Returns the output of each of `commands`. `settings` are added to the object `sandbox`.
fn run_in_claude_code(checkout: &Checkout, name: &str, mut settings: Value, commands: &[&str]) -> Vec<String> {
    (settings["enabled"], settings["failIfUnavailable"]) = (json!(true), json!(true));
    let path = checkout.environment.home().join(".claude/settings.json");
    checkout.write(path, json!({ "sandbox": settings }).to_string());
    let steps = commands.iter().map(|command| Client::build_call_step("Bash", json!({ "command": command })));
    collect_results(Client::start(checkout, name, &Vec::from_iter(steps)))
}

fn run_in_codex(checkout: &Checkout, name: &str, writable_roots: &BTreeSet<String>, commands: &[&str]) -> Vec<String> {
    let roots = format!("sandbox_workspace_write.writable_roots={}", json!(writable_roots));
    let arguments = [
        "--sandbox",
        "workspace-write",
        "--config",
        "sandbox_workspace_write.exclude_slash_tmp=true",
        "--config",
        &roots,
    ];
    let build_input = |command| json!({ "cmd": command, "login": false, "yield_time_ms": 30_000 });
    let steps = commands.iter().map(|command| Client::build_call_step("exec_command", build_input(command)));
    collect_results(Client::start_with_arguments("codex", checkout, name, &arguments, &Vec::from_iter(steps)))
}

#[track_caller]
fn assert_contains(result: &str, expected_text: &str) {
    assert!(result.contains(expected_text), "no {expected_text:?} in {result}");
}

/// Asserts that `result` names `sandbox` and `setting`, and follows its advice to create the directories that it names.
#[track_caller]
fn parse_refusal(result: &str, sandbox: &str, setting: &str) -> BTreeSet<String> {
    assert_contains(result, setting);
    let list =
        result.split_once(&format!("{sandbox} forbids writing to ")).and_then(|(_, rest)| rest.split_once(", so "));
    if let Some((_, missing)) = result.split_once(", and create ") {
        missing.trim_end().split(", ").for_each(|directory| std::fs::create_dir_all(directory).unwrap());
    }
    list.unwrap_or_else(|| panic!("{result}")).0.split(", ").map(str::to_owned).collect()
}

#[track_caller]
fn assert_not_broken(doctor_result: &str) {
    assert_contains(doctor_result, " proven");
    assert!(!doctor_result.contains("broken"), "{doctor_result}");
}

fn list_refs(repo: &Checkout) -> String {
    repo.sh("git for-each-ref && git worktree list").assert_success().stdout
}

#[test]
#[ignore = "needs the real client"]
fn commands_in_claude_code_sandbox_work_or_name_the_setting_that_permits_them() {
    const SANDBOX: &str = "Claude Code's sandbox";
    let (repo, topic) = create_clone("claude");
    let refs = list_refs(&repo);
    let others = [
        // In the sandbox, later pids are not those of any process in `/proc`.
        "env true && env true && gatepost lock db -- echo locked",
        "git commit --no-verify -am Skip",
        "echo '// DO NOT' COMMIT > d.rs && git add d.rs && git commit -m Add; git rm -qf d.rs",
        "gatepost status",
        "gatepost doctor | grep -v '^not applicable'",
    ];
    let commands = [&[DELETE_FILES][..], &COMMANDS.map(|(command, _)| command), &others].concat();
    let results = run_in_claude_code(&repo, "default", json!({}), &commands);
    let [_, working @ .., land, worktree, lock, bypass, commit, status, doctor] = &results[..] else { panic!() };
    working.iter().zip(COMMANDS).for_each(|(result, (_, expected_text))| assert_contains(result, expected_text));
    assert!(!working[0].contains("partly") && repo.path("a.txt").exists(), "{}", working[0]);
    assert_contains(lock, "locked");
    assert_contains(bypass, "bypass/no-verify");
    assert_contains(commit, crate::TEMPORARY);
    assert_contains(status.lines().find(|line| line.starts_with("primary")).unwrap(), "clean");
    assert_not_broken(doctor);
    assert_contains(doctor, "proven          collision/held-file");
    assert_contains(doctor, "proven          process/");
    assert_eq!(list_refs(&repo), refs);

    let mut directories = parse_refusal(land, SANDBOX, "sandbox.filesystem.allowWrite");
    parse_refusal(worktree, SANDBOX, "\"gatepost worktree *\" to `sandbox.excludedCommands`");
    let settings = |directories: &BTreeSet<String>| json!({ "filesystem": { "allowWrite": directories }, "excludedCommands": ["gatepost worktree *"] });
    // From a linked worktree, trunk's checkout is outside the sandbox too.
    let results = run_in_claude_code(&topic, "linked", settings(&directories), &["gatepost land", COMMANDS[6].0]);
    directories.extend(parse_refusal(&results[0], SANDBOX, "sandbox.filesystem.allowWrite"));
    assert!(repo.environment.root.join("repo-extra/a.txt").exists(), "{}", results[1]);
    // The branch of `repo-extra` is rebased, and the sandbox protects that worktree.
    repo.environment.create_directory("repo-extra").write("d.txt", "new\n").commit_without_hooks();
    let results = run_in_claude_code(&topic, "permitted", settings(&directories), &["gatepost land topic extra"]);
    assert_contains(&results[0], "stays on its original commits, because a sandbox");
    assert_eq!(repo.read("d.txt"), "new\n");
    assert_eq!(repo.read("c.txt"), "new\n");
}

#[test]
#[ignore = "needs the real client"]
fn files_that_claude_code_sandbox_hides_are_not_recorded_as_deleted() {
    let (repo, _) = create_clone("claude");
    repo.write("private/notes.txt", "notes\n");
    let settings = json!({ "filesystem": { "denyRead": [repo.path(".env"), repo.path("private")] } });
    let results = run_in_claude_code(&repo, "agent", settings, &["gatepost timeline; ls -l .env private"]);
    assert!(results[0].contains("crw") && !results[0].contains("notes.txt"), "{}", results[0]);
    repo.sh("gatepost timeline").assert_success().assert_not_contains("deleted");
}

#[test]
#[ignore = "needs user namespaces"]
fn placeholders_of_a_peer_sandbox_are_not_recorded() {
    let repo = crate::create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    agent.run_command("mkdir config");
    let script = "set -e; touch .bashrc 'config/left over'; chmod 444 .bashrc config/*; mkdir -m 700 .aws; \
                  unshare --user --map-root-user --mount sh -ec 'mount -t tmpfs none .aws; mount -B /dev/null .bashrc; \
                  mount -B /dev/null config/*; echo; exec cat'; rm -rf .bashrc .aws";
    let mut sandbox = None;
    let call = agent.build_call("Bash", json!({ "command": "make" }));
    agent.perform_call(call.clone(), || {
        let child = sandbox.insert(repo.sh(script).spawn());
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        // The signature of `config` is then not racy.
        std::thread::sleep(std::time::Duration::from_millis(30));
    });
    repo.sh("gatepost timeline --all").assert_success().assert_not_contains("left over");
    agent.perform_call(call, || assert!(sandbox.unwrap().wait().unwrap().success()));
    let timeline = repo.sh("gatepost timeline --all").assert_success();
    timeline.assert_not_contains(".bashrc").assert_not_contains(".aws");
    // A placeholder that the sandbox did not remove becomes an ordinary file.
    repo.sh("gatepost timeline").assert_success().assert_contains("left over");
}

#[test]
#[ignore = "needs the real client"]
fn commands_in_codex_sandbox_work_or_name_the_setting_that_permits_them() {
    let (repo, _) = create_clone("codex");
    let refs = list_refs(&repo);
    let others = ["git commit --no-verify -am Skip", "gatepost doctor --skip-attacks"];
    let commands = [&[DELETE_FILES][..], &COMMANDS.map(|(command, _)| command), &others].concat();
    let results = run_in_codex(&repo, "default", &BTreeSet::new(), &commands);
    let [_, undo, lock, claim, verify, redact, land, worktree, bypass, doctor] = &results[..] else { panic!() };
    assert_contains(redact, COMMANDS[4].1);
    assert_contains(bypass, "bypass/no-verify");
    assert_not_broken(doctor);
    assert_contains(doctor, "is read-only in Codex's sandbox");
    assert_eq!(list_refs(&repo), refs);
    repo.sh("gatepost undo").assert_success().assert_contains("restored .env");

    let list_directories = |results: &[&String]| -> BTreeSet<_> {
        let parse =
            |result: &&String| parse_refusal(result, "Codex's sandbox", "sandbox_workspace_write.writable_roots");
        results.iter().flat_map(parse).collect()
    };
    let groups = [
        ("state", list_directories(&[undo, lock, claim, verify]), &commands[..5], &COMMANDS[..4]),
        ("clone", list_directories(&[land, worktree]), &commands[6..8], &COMMANDS[5..]),
    ];
    for (name, directories, commands, expected) in groups {
        let results = run_in_codex(&repo, name, &directories, commands);
        for (result, (_, expected_text)) in results.iter().rev().zip(expected.iter().rev()) {
            assert_contains(result, expected_text);
            assert_contains(result, "exited with code 0");
        }
    }
    assert_eq!(repo.read("c.txt"), "new\n");
}
