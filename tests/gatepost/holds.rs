use std::sync::Barrier;

use gatepost_fixtures::{Agent, Checkout};
use serde_json::{Value, json};

use crate::collision::{HELD_FILE, OVERLAP, SAME_LINES, start_in_separate_worktrees};
use crate::create_installed_repo;

/// Starts two sessions in the primary. The first has changed `a.txt`.
pub fn start_in_shared_worktree() -> (Checkout, Agent, Agent) {
    let repo = create_installed_repo();
    let (first, second) = (Agent::start(&repo, "first"), Agent::start(&repo, "second"));
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    (repo, first, second)
}

/// Replaces the record of session `id` with the result of `transform`.
pub fn rewrite_session_record(repo: &Checkout, id: &str, transform: impl Fn(Value) -> String) {
    let name =
        repo.sh(&format!("grep -l '\"id\":\"{id}\"' .git/gatepost/sessions/*/record.json")).assert_success().stdout;
    repo.write(name.trim(), transform(serde_json::from_str(&repo.read(name.trim())).unwrap()));
}

#[test]
fn in_one_worktree_any_line_of_a_held_file_is_refused() {
    let (repo, first, second) = start_in_shared_worktree();
    second
        .edit_file("a.txt", "line 25.", "mine")
        .assert_denied(HELD_FILE)
        .assert_contains("session first")
        .assert_contains("branch \"main\"")
        .assert_contains("at line 5");
    first.edit_file("a.txt", "line 25.", "more").assert_allowed();
    repo.replace("b.txt", "line 1.", "the person's");
    second.edit_file("b.txt", "line 2.", "two").assert_allowed();
}

#[test]
fn exactly_one_of_sixteen_concurrent_sessions_acquires_hold() {
    let repo = create_installed_repo();
    let in_primary: Vec<_> = (0..16).map(|number| Agent::start(&repo, &format!("near-{number}"))).collect();
    let in_linked_worktrees: Vec<_> = (0..16)
        .map(|number| Agent::start(&repo.add_worktree(&format!("w{number}")), &format!("far-{number}")))
        .collect();
    for (agents, file) in [(in_primary, "a.txt"), (in_linked_worktrees, "b.txt")] {
        let barrier = Barrier::new(agents.len());
        let replies: Vec<_> = std::thread::scope(|scope| {
            let race = |agent: &Agent| {
                barrier.wait();
                agent.evaluate_edit(file, "line 5.", &agent.id)
            };
            let threads: Vec<_> = agents.iter().map(|agent| scope.spawn(move || race(agent))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        assert_eq!(replies.iter().filter(|reply| reply.decision.is_none()).count(), 1, "{replies:#?}");
    }
}

#[test]
fn reservation_becomes_hold_only_if_content_changes() {
    let (repo, first, second) = start_in_shared_worktree();
    first.evaluate_edit("b.txt", "line 5.", "refused by someone else").assert_allowed();
    second.evaluate_edit("b.txt", "line 9.", "mine").assert_denied(HELD_FILE);
    first.evaluate_edit("c.txt", "", "written, and the event after it lost").assert_allowed();
    repo.write("c.txt", "written");
    first.send_event("UserPromptSubmit", json!({}));
    second.evaluate_edit("b.txt", "line 9.", "mine").assert_allowed();
    second.evaluate_edit("c.txt", "written", "mine").assert_denied(HELD_FILE);
}

#[test]
fn subagent_event_does_not_finalize_sibling_reservation() {
    let (_, mut first, second) = start_in_shared_worktree();
    first.subagent = Some("x".to_owned());
    first.evaluate_edit("b.txt", "line 5.", "on its way").assert_allowed();
    first.subagent = Some("y".to_owned());
    first.edit_file("a.txt", "five", "as its parent").assert_allowed();
    second.evaluate_edit("b.txt", "line 9.", "mine").assert_denied(HELD_FILE);
}

#[test]
fn hold_expires_permanently_once_file_equals_head() {
    for command in ["git commit -qam Done", "git checkout -q a.txt"] {
        let (repo, first, second) = start_in_shared_worktree();
        first.sh(command).assert_success();
        if command.contains("checkout") {
            first.send_event("UserPromptSubmit", json!({}));
        }
        repo.replace("a.txt", "line 1.", "the person's");
        second.edit_file("a.txt", "line 25.", "mine").assert_allowed();
    }
}

#[test]
fn hold_survives_formatter_and_partial_commit() {
    let (repo, first, second) = start_in_shared_worktree();
    repo.replace("a.txt", "five", "formatted").sh("git add a.txt").assert_success();
    second.evaluate_edit("a.txt", "line 25.", "mine").assert_denied(HELD_FILE);
    first.edit_file("a.txt", "line 9.", "nine").assert_allowed();
    first.sh("git commit -qm Part").assert_success();
    second.evaluate_edit("a.txt", "line 25.", "mine").assert_denied(HELD_FILE);
}

#[test]
fn ignored_files_are_never_held() {
    let (repo, first, second) = start_in_shared_worktree();
    repo.write(".gitignore", "build/\n");
    first.write_file("build/out.txt", "one").assert_allowed();
    second.write_file("build/out.txt", "two").assert_allowed();
}

#[test]
fn clear_ends_holds_even_if_its_end_event_is_lost() {
    for sends_end in [true, false] {
        let (_, mut first, second) = start_in_shared_worktree();
        if sends_end {
            first.send_event("SessionEnd", json!({ "reason": "clear" })).assert_allowed();
        } else {
            first.id = "cleared".to_owned();
        }
        first.send_event("SessionStart", json!({ "source": "clear" })).assert_contains("session second");
        second.evaluate_edit("a.txt", "line 25.", "mine").assert_allowed();
    }
}

#[test]
fn resumed_session_reacquires_unclaimed_holds() {
    for ends_cleanly in [true, false] {
        let (repo, mut first, second) = start_in_shared_worktree();
        first.edit_file("b.txt", "line 5.", "five").assert_allowed();
        if ends_cleanly {
            first.send_event("SessionEnd", json!({ "reason": "other" }));
        }
        first.kill();
        drop(Agent::start(&repo, "cleanup"));
        second.edit_file("b.txt", "line 25.", "taken").assert_allowed();
        let resumed = Agent::start(&repo, "first");
        second.evaluate_edit("a.txt", "line 25.", "mine").assert_denied(HELD_FILE);
        resumed.evaluate_edit("b.txt", "five", "mine").assert_denied(HELD_FILE);
    }
}

#[test]
fn holder_liveness_depends_on_start_time_and_pid_domain() {
    let changes: [(&[&str], bool); 4] = [
        (&["/process/start"], false),
        (&["/process/domain/boot"], false),
        (&["/process/domain/namespace"], true),
        (&["/process/domain/boot", "/process/domain/machine"], true),
    ];
    for (fields, is_unknown) in changes {
        let (repo, _first, second) = start_in_shared_worktree();
        rewrite_session_record(&repo, "first", |mut record| {
            for field in fields {
                let value = record.pointer_mut(field).unwrap();
                *value = if value.is_number() { json!(1) } else { json!("other") };
            }
            record.to_string()
        });
        let reply = second.evaluate_edit("a.txt", "line 25.", "mine");
        if is_unknown {
            _ = reply.assert_asked(HELD_FILE).assert_contains("another machine")
        } else {
            reply.assert_allowed()
        }
    }
}

#[test]
fn idle_holder_causes_prompt_unless_background_task_runs() {
    let (_, first, second) = start_in_shared_worktree();
    first.send_event("Stop", json!({ "background_tasks": [{ "id": "build" }] }));
    second.evaluate_edit("a.txt", "line 25.", "mine").assert_denied(HELD_FILE);
    first.send_stop();
    second.evaluate_edit("a.txt", "line 25.", "the person says no").assert_asked(HELD_FILE).assert_contains("idle");
}

#[test]
fn approval_transfers_all_holds_of_idle_holder() {
    let (_, first, second) = start_in_shared_worktree();
    first.edit_file("b.txt", "line 5.", "five").assert_allowed();
    first.send_stop();
    second.edit_file("a.txt", "line 25.", "the person says yes").assert_asked(HELD_FILE);
    second.edit_file("b.txt", "line 25.", "mine").assert_allowed();
    first.send_event("UserPromptSubmit", json!({}));
    first.evaluate_edit("a.txt", "five", "back").assert_denied(HELD_FILE).assert_contains("session second");
}

#[test]
fn approval_also_transfers_holds_on_unedited_files() {
    let (repo, first, second) = start_in_shared_worktree();
    first.edit_file("b.txt", "line 5.", "five").assert_allowed();
    first.send_stop();
    second.edit_file("a.txt", "line 25.", "the person says yes").assert_asked(HELD_FILE);
    Agent::start(&repo, "third")
        .evaluate_edit("b.txt", "line 25.", "mine")
        .assert_denied(HELD_FILE)
        .assert_contains("session second");
    second.evaluate_command("git checkout b.txt").assert_asked("discard/others-work");
}

#[test]
fn approval_across_worktrees_reverses_priority() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    first.send_stop();
    second.edit_file("a.txt", "line 5.", "mine").assert_asked(SAME_LINES);
    second.edit_file("a.txt", "mine", "again").assert_note(OVERLAP);
    first.edit_file("a.txt", "five", "back").assert_denied(SAME_LINES);
}

#[test]
fn agent_cannot_release_peer_hold() {
    let (_, _first, second) = start_in_shared_worktree();
    second.sh("gatepost hold release a.txt").assert_success().assert_contains("no such hold");
    second.sh("gatepost hold release --session first").assert_exit_code(1).assert_contains("only a person");
    second.evaluate_edit("a.txt", "line 25.", "mine").assert_denied(HELD_FILE);
}

#[test]
fn release_ends_only_the_selected_holds() {
    let (repo, first, second) = start_in_shared_worktree();
    first.edit_file("b.txt", "line 5.", "five").assert_allowed();
    first.sh("gatepost hold release a.txt").assert_success().assert_contains("released a.txt");
    second.evaluate_edit("a.txt", "line 25.", "mine").assert_allowed();
    second.evaluate_edit("b.txt", "line 25.", "mine").assert_denied(HELD_FILE);
    repo.sh("gatepost hold release").assert_exit_code(2);
    repo.sh("gatepost hold release --session fir").assert_success().assert_contains("released b.txt");
    second.evaluate_edit("b.txt", "line 25.", "mine").assert_allowed();
}

#[test]
fn released_file_in_linked_worktree_stays_released_until_rewritten() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first
        .checkout
        .replace("a.txt", "line 5.", "five")
        .sh("gatepost hold release .")
        .assert_success()
        .assert_contains("released a.txt");
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_note(OVERLAP);
    second.send_stop();
    first.edit_file("a.txt", "five", "again").assert_allowed();
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_denied(SAME_LINES);
}

#[test]
fn only_enter_worktree_changes_home_worktree() {
    let repo = create_installed_repo();
    let linked = repo.add_worktree("linked");
    let (mut moving_agent, other) = (Agent::start(&repo, "moving"), Agent::start(&repo, "other"));
    linked.replace("a.txt", "line 5.", "five");
    moving_agent.checkout = linked;
    moving_agent.send_event("UserPromptSubmit", json!({}));
    moving_agent.send_event("SessionStart", json!({ "source": "compact" }));
    other.evaluate_edit("a.txt", "line 5.", "mine").assert_note(OVERLAP);
    other.send_stop();
    moving_agent.send_event(
        "PostToolUse",
        moving_agent.build_call("EnterWorktree", json!({ "path": moving_agent.checkout.root })),
    );
    other.evaluate_edit("a.txt", "line 5.", "mine").assert_denied(SAME_LINES);
}

/// Returns the primary, the worktrees of subagents `aa11` and `bb22`, and their session. `aa11` has changed line 5.
fn start_isolated_subagents() -> (Checkout, [Checkout; 2], Agent) {
    let repo = create_installed_repo();
    let (worktrees, mut session) =
        ([repo.add_worktree("agent-aa11"), repo.add_worktree("agent-bb22")], Agent::start(&repo, "parent"));
    select_subagent(&mut session, Some("aa11"), &worktrees[0]).edit_file("a.txt", "line 5.", "five").assert_allowed();
    (repo, worktrees, session)
}

fn select_subagent<'a>(session: &'a mut Agent, id: Option<&str>, checkout: &Checkout) -> &'a Agent {
    (session.subagent, session.checkout) = (id.map(str::to_owned), checkout.clone());
    session
}

#[test]
fn isolated_subagent_is_a_session_until_stopped() {
    let (_, [one, two], mut session) = start_isolated_subagents();
    select_subagent(&mut session, Some("bb22"), &two)
        .evaluate_edit("a.txt", "line 5.", "mine")
        .assert_denied(SAME_LINES)
        .assert_contains("subagent aa11");
    select_subagent(&mut session, Some("aa11"), &one).send_event("SubagentStop", json!({})).assert_allowed();
    select_subagent(&mut session, Some("bb22"), &two).evaluate_edit("a.txt", "line 5.", "mine").assert_note(OVERLAP);
}

#[test]
fn isolated_subagent_is_not_a_peer_of_its_parent() {
    let (repo, _, mut session) = start_isolated_subagents();
    select_subagent(&mut session, None, &repo).evaluate_edit("a.txt", "line 5.", "mine").assert_allowed();
}

#[test]
fn client_registry_reveals_unhooked_sessions_and_interrupted_turns() {
    let repo = create_installed_repo();
    let (unhooked, second) =
        (Agent::without_session_start(&repo.add_worktree("one"), "silent"), Agent::start(&repo, "second"));
    let register = |status: &str| {
        let entry =
            json!({ "pid": unhooked.pid(), "sessionId": "silent", "cwd": unhooked.checkout.root, "status": status });
        repo.write(
            repo.environment.home().join(format!(".claude/sessions/{}.json", unhooked.pid())),
            entry.to_string(),
        );
    };
    unhooked.checkout.replace("a.txt", "line 5.", "five");
    register("busy");
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_denied(SAME_LINES).assert_contains("session silent");
    unhooked.edit_file("a.txt", "five", "FIVE").assert_allowed();
    register("idle");
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_asked(SAME_LINES);
}

#[test]
fn session_ending_without_holds_leaves_no_state() {
    let (repo, first, second) = start_in_shared_worktree();
    first.send_event("SessionEnd", json!({ "reason": "other" }));
    repo.commit().assert_success();
    second.send_event("SessionStart", json!({ "source": "resume" }));
    second.send_event("SessionEnd", json!({ "reason": "other" }));
    repo.sh("cd .git/gatepost && find sessions ended holds -mindepth 1").assert_success().assert_no_output();
}

#[test]
fn hold_survives_autostash_merge() {
    let (repo, _first, second) = start_in_shared_worktree();
    repo.add_worktree("one").replace("a.txt", "line 18.", "eighteen").commit().assert_success();
    repo.sh("git merge -q --autostash one").assert_success();
    second.evaluate_edit("a.txt", "five", "mine").assert_denied(HELD_FILE);
}

#[test]
fn implicit_holder_keeps_priority_across_further_writes() {
    let (first, second) = start_in_separate_worktrees(&create_installed_repo());
    first.checkout.replace("a.txt", "line 5.", "five");
    second.edit_file("a.txt", "line 15.", "fifteen").assert_note(OVERLAP);
    std::thread::sleep(std::time::Duration::from_millis(20));
    first.checkout.replace("a.txt", "line 6.", "six");
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_denied(SAME_LINES);
}

#[test]
fn session_resumed_during_peer_write_has_lower_priority() {
    let (repo, mut first, second) = start_in_shared_worktree();
    first.kill();
    second.evaluate_edit("a.txt", "line 25.", "on its way").assert_allowed();
    Agent::start(&repo, "first")
        .evaluate_edit("a.txt", "five", "back")
        .assert_denied(HELD_FILE)
        .assert_contains("session second");
}
