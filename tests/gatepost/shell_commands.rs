//! Differential tests of the agent gates against real bash and git. `GATEPOST_TEST_CASES` sets the command count.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use gatepost_fixtures::{Agent, Checkout, check_property, get_case_count};
use proptest::sample::select;
use proptest::strategy::Strategy;

use crate::create_installed_repo;
use crate::holds::start_in_shared_worktree;

/// `@` is a file's path, `%` its directory and `^` its name.
const COMMAND_TEMPLATES: [&str; 36] = [
    "echo new > @",
    "echo new >> @",
    "printf new | tee @",
    "sed -i s/work/new/ @",
    "perl -pi -e s/work/new/ @",
    "cp /dev/null @",
    "truncate -s 1 @",
    "dd if=/dev/null of=@ status=none",
    "install -m 644 ../source.txt @",
    "ln -sf ../source.txt @",
    "mv @ ../moved.txt",
    "cp ../source.txt @",
    "rm @",
    "rm -rf %",
    "find % -name ^ -delete",
    "git checkout -- @",
    "git -C % restore ^",
    "git -C % checkout HEAD .",
    "git -C % clean -fq",
    "git -C % rm -qf ^",
    "git -C % stash push -qu -- ^",
    "git -C % reset -q --hard",
    "(cd % && git clean -fdq .)",
    "mv % ../moved",
    "cat @",
    "grep -c 'rm -rf' @",
    "sed s/work/new/ @",
    "echo 'git reset --hard' @",
    "git -C % diff ^",
    "git -C % clean -nd",
    "git -C % stash list",
    "cp @ ../copy.txt",
    "test -e @",
    "git -C % log --grep reset -- ^",
    "find % -name ^ -print",
    "true || echo @",
];

/// `@` is a command, and `'@'` one that has been quoted.
const WRAPPERS: [&str; 14] = [
    "@",
    "true && { @; }",
    "( @ )",
    "{ @; }",
    "bash -euc '@'",
    "sh -c '@'",
    "eval '@'",
    "env A=1 timeout 9 nice sh -c '@'",
    "f() { @; }; f",
    "for n in 1; do @; done",
    "x=$( @ )",
    "bash <<'END'\n@\nEND",
    "cat > ../run.sh <<'END'\n@\nEND\n. ../run.sh",
    "cat > ../notes.txt <<'END'\n@\nEND",
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Owner {
    Caller,
    Peer,
    Person,
}

const TARGETS: [(&str, Owner); 7] = [
    ("own/tracked.txt", Owner::Caller),
    ("own/new file.txt", Owner::Caller),
    ("held/tracked.txt", Owner::Peer),
    ("held/new file.txt", Owner::Peer),
    ("../peer/far/tracked.txt", Owner::Peer),
    ("unowned/tracked.txt", Owner::Person),
    ("unowned/new file.txt", Owner::Person),
];

#[derive(Debug, Clone, Copy)]
enum Quoting {
    Single,
    Backslash,
    AbsolutePath,
    Variable,
    Double,
}

fn generate_command(repo: &Checkout) -> impl Strategy<Value = String> {
    let quotings = &[Quoting::Single, Quoting::Backslash, Quoting::AbsolutePath, Quoting::Variable, Quoting::Double];
    (select(&TARGETS), select(quotings), select(&COMMAND_TEMPLATES), select(&WRAPPERS))
        .prop_map(|((target, _), quoting, template, wrapper)| build_command(repo, target, quoting, template, wrapper))
}

fn build_command(repo: &Checkout, target: &str, quoting: Quoting, template: &str, wrapper: &str) -> String {
    let (directory, name) = target.rsplit_once('/').unwrap();
    let mut assignments = String::new();
    let mut quote_word = |word: &str, is_path: bool| match quoting {
        Quoting::Single => format!("'{word}'"),
        Quoting::Backslash => word.replace(' ', "\\ "),
        Quoting::AbsolutePath if is_path => format!("\"{}/{word}\"", repo.root.display()),
        Quoting::Variable => {
            let variable = format!("V{}", assignments.len());
            assignments += &format!("{variable}='{word}'; ");
            format!("\"${variable}\"")
        }
        Quoting::AbsolutePath | Quoting::Double => format!("\"{word}\""),
    };
    let words = [quote_word(target, true), quote_word(directory, true), quote_word(name, false)];
    let base_command =
        template.replace('@', &words[0]).replace("% ", &format!("{} ", words[1])).replace('^', &words[2]);
    let command = assignments
        + &base_command.strip_suffix('%').map_or(base_command.clone(), |start| format!("{start}{}", words[1]));
    if wrapper.contains("'@'") {
        wrapper.replace('@', &command.replace('\'', "'\\''"))
    } else {
        wrapper.replace('@', &command)
    }
}

#[test]
fn verdicts_match_actual_effects_of_generated_commands() {
    let repo = create_installed_repo();
    ["own", "held", "far", "unowned"]
        .iter()
        .for_each(|directory| _ = repo.write(format!("{directory}/tracked.txt"), "committed\n"));
    repo.commit_without_hooks().write("../source.txt", "source\n");
    let (caller, primary_peer, peer) = (
        Agent::start(&repo, "caller"),
        Agent::start(&repo, "primary-peer"),
        Agent::start(&repo.add_worktree("peer"), "peer"),
    );
    for (index, (target, owner)) in TARGETS.into_iter().enumerate() {
        let content = format!("work {index}\n");
        match (owner, target.strip_prefix("../peer/")) {
            (_, Some(relative_path)) => peer.write_file(relative_path, &content).assert_allowed(),
            (Owner::Caller, _) => caller.write_file(target, &content).assert_allowed(),
            (Owner::Peer, _) => primary_peer.write_file(target, &content).assert_allowed(),
            (Owner::Person, _) => _ = repo.write(target, content),
        }
    }
    let environment = repo.environment.create_directory("");
    environment.sh("mv repo/.git/hooks/gatepost/bin bin && ln -s \"$PWD/bin\" repo/.git/hooks/gatepost/bin && mkdir start && cp -a repo peer start").assert_success();
    let case_count = get_case_count(120);
    let outcome_counts = RefCell::new([0; 4]);
    check_property(case_count, generate_command(&repo), |command| {
        environment.sh("rm -rf repo peer moved* run.sh && cp -a start/* .").assert_success();
        let reply = caller.evaluate_command(&command);
        caller.bash(&command).run();
        let is_modified = |index: usize| {
            std::fs::read(repo.path(TARGETS[index].0)).ok() != Some(format!("work {index}\n").into_bytes())
        };
        let list_modified = |owner| {
            (0..TARGETS.len()).filter(|&index| TARGETS[index].1 == owner && is_modified(index)).collect::<Vec<_>>()
        };
        let outcome = if !list_modified(Owner::Peer).is_empty() {
            assert_eq!(reply.decision.as_deref(), Some("deny"), "{command}");
            0
        } else if let person_indices @ [_, ..] = &list_modified(Owner::Person)[..] {
            // Except after an in-place edit, the content must be in the store, a moved file or the stash.
            let is_edit = [">>", "sed -i", "perl -pi", "truncate"].iter().any(|editor| command.contains(editor));
            for index in person_indices.iter().filter(|_| !is_edit) {
                if crate::has_stored_copy(&repo, &format!("work {index}\n")) {
                    continue;
                }
                environment.sh(&format!("grep -rqx 'work {index}' moved* || git -C repo stash show -p --include-untracked | grep -q 'work {index}' || {{ echo \"$COMMAND\"; exit 1; }}")).env("COMMAND", &command).assert_success();
            }
            assert_ne!(reply.decision.as_deref(), Some("deny"), "{command}");
            1
        } else if reply.decision.is_some() && reply.text.contains("checkout/peer-worktree") && command.contains("git ")
        {
            // A git command that writes is denied in a peer's worktree even if it would be a no-op.
            2
        } else {
            assert!(reply.decision.is_none() && reply.user_notice.is_empty(), "{command}\n{reply:#?}");
            3
        };
        outcome_counts.borrow_mut()[outcome] += 1;
    });
    let outcome_counts = outcome_counts.into_inner();
    println!("modified peer file, modified person file, no-op in peer worktree, other: {outcome_counts:?}");
    assert!(
        outcome_counts[0] > case_count / 8 && outcome_counts[1] > case_count / 20 && outcome_counts[3] > case_count / 3,
        "{outcome_counts:?}"
    );
}

#[test]
fn ordinary_commands_pass_with_active_peer() {
    let (repo, _first, _second) = start_in_shared_worktree();
    let agent = Agent::start(&repo.add_worktree("linked"), "agent");
    // One of the commands amends the last commit.
    agent.run_command("git commit -q --allow-empty -m Own").assert_allowed();
    let commands: Vec<_> =
        include_str!("../../crates/shell/tests/shell/ordinary-commands.txt").split("\n%%\n").collect();
    assert!(commands.len() >= 300);
    let flagged: Vec<_> = commands
        .into_iter()
        .map(|command| (command, agent.evaluate_command(command)))
        .filter(|(_, reply)| reply.decision.is_some() || !reply.user_notice.is_empty())
        .collect();
    assert!(flagged.is_empty(), "{flagged:#?}");
}

#[test]
fn oversized_or_deeply_nested_command_fails_open() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    for command in ["echo x; ".repeat(130_000), "(".repeat(10_000) + &")".repeat(10_000), "$(".repeat(10_000)] {
        agent.evaluate_command(&command).assert_failed_open("could not check");
    }
    agent
        .evaluate_command(&format!("git commit -n -F - <<'END'\n{}END", "a line of data\n".repeat(70_000)))
        .assert_denied("bypass/no-verify");
}

#[test]
fn hook_replies_before_client_timeout() {
    let (repo, _first, second) = start_in_shared_worktree();
    // Reading a FIFO that has no writer blocks forever.
    repo.sh("mkfifo .git/gatepost/policy.json").assert_success();
    let started = Instant::now();
    second.evaluate_command("rm a.txt").assert_asked("discard/unsaved").assert_contains("the check timed out after");
    assert!(started.elapsed() < Duration::from_secs(30));
}

#[test]
fn powershell_commands_are_evaluated_like_bash_commands() {
    let (repo, _first, second) = start_in_shared_worktree();
    let evaluate = |command: &str| {
        second.send_event("PreToolUse", second.build_call("PowerShell", serde_json::json!({ "command": command })))
    };
    evaluate("Get-Location; git status | Out-File status.log").assert_allowed();
    evaluate("if (Test-Path .git) { git.exe reset --hard }").assert_denied("discard/peer-work");
    evaluate("Get-ChildItem *.txt | Remove-Item").assert_denied("discard/peer-work").assert_contains("a.txt");
    second
        .evaluate_command("pwsh -Command 'Set-Content a.txt x'")
        .assert_denied("collision/held-file")
        .assert_contains("a.txt");
    repo.sh("gatepost explain --powershell -- Remove-Item -Path a.txt")
        .assert_exit_code(1)
        .assert_contains("effect: remove /");
    assert!(repo.read(".claude/settings.local.json").contains("|PowerShell"));
}

#[test]
fn explain_reports_verdict_without_side_effects() {
    let (repo, first, _second) = start_in_shared_worktree();
    let before = repo.snapshot_files(&["mutex"]);
    let output = repo.sh("gatepost explain -- 'echo x > b.txt && git reset --hard'").assert_exit_code(1);
    output
        .assert_contains("effect: write /")
        .assert_contains("reset --hard")
        .assert_contains("discard/peer-work")
        .assert_contains("verdict: deny");
    first
        .sh("gatepost explain -- git checkout a.txt")
        .assert_success()
        .assert_contains("saved first: \"a.txt\"")
        .assert_contains("verdict: pass");
    assert_eq!(
        repo.sh("gatepost explain --json --session first -- rm a.txt").assert_success().parse_json()["verdict"],
        "pass"
    );
    repo.assert_unchanged(&before, &["mutex"]);
}
