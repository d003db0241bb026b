//! `kill -9` at each system call with which a checkpoint or an undo changes something.

use gatepost_fixtures::{Agent, Checkout};
use proptest::sample::select;

use super::generator::{RepoState, build_opaque_call, create_populated_repo, read_timeline, run_opaque_call};
use super::property::check_reverse_undo;

/// The waits follow each git command. strace counts each system call separately.
const SYSTEM_CALLS: [&str; 7] =
    ["/^rename", "/^unlink", "/^mkdir", "?rmdir", "/^f?chmod", "/^symlink", "/^wait(4|id)$"];

/// A shell command that runs `command` and kills it before its system call number `call_number`. Threads
/// are traced, but not git, which would leave its lock files.
fn build_killed_command(system_call: &str, call_number: u32, command: &str) -> String {
    format!(
        "exec strace -f --detach-on=execve -o /dev/null -e 'inject={system_call}:signal=KILL:when={call_number}' {command}"
    )
}

/// Calls `run_step` with a wrapper of `command` for each kill point. It returns whether the process was killed.
fn for_each_kill_point(system_calls: &[&str], command: &str, mut run_step: impl FnMut(&str) -> bool) {
    let count_kills = |system_call: &&str| {
        (1..).take_while(|&call_number| run_step(&build_killed_command(system_call, call_number, command))).count()
    };
    let kill_count: usize = system_calls.iter().map(count_kills).sum();
    assert!(kill_count > 5, "only {kill_count} kills");
}

#[test]
#[ignore = "needs strace"]
fn undoing_generated_calls_restores_every_state_despite_kills() {
    check_reverse_undo(2, (select(&SYSTEM_CALLS[..]), 1..7_u32), |repo, command, (system_call, call_number)| {
        repo.sh(&build_killed_command(system_call, call_number, command)).run();
    });
}

/// Repeats `commands`, one call each, and their undo for each kill point.
fn check_killed_undo(repo: &Checkout, commands: &[&str]) {
    let (agent, initial_state) = (Agent::start(repo, "agent"), RepoState::read(repo));
    let undo = "gatepost undo --session agent --last-turn";
    for_each_kill_point(&SYSTEM_CALLS, undo, |killed_undo| {
        agent.send_stop();
        commands.iter().for_each(|command| run_opaque_call(&agent, command));
        assert!(RepoState::read(repo) != initial_state);
        let was_killed = repo.sh(killed_undo).run().exit_code.is_none();
        let output = repo.sh(undo).run();
        assert_eq!(output.exit_code, Some(0), "{killed_undo}\n{output}");
        initial_state.assert_restored(repo, &format!("{killed_undo}\n{output}"));
        was_killed
    });
}

#[test]
#[ignore = "needs strace"]
fn second_undo_restores_files_after_kill_at_any_step() {
    let command = "rm -r .env data link notes.md && echo file > data && mkdir notes.md && echo x > notes.md/inner";
    check_killed_undo(&create_populated_repo(""), &[command]);
}

#[test]
#[ignore = "needs strace"]
fn second_undo_restores_refs_after_kill_at_any_step() {
    let commands = [
        "git switch -qf side && git commit -qn --allow-empty -m One",
        "git commit -qn --allow-empty -m Two && git branch -qD main && git branch new && git stash clear",
    ];
    check_killed_undo(&create_populated_repo(""), &commands);
}

/// Kills the hook of `event` around a call that destroys work which an earlier checkpoint saw.
fn check_killed_checkpoint(killed_event: &str) {
    let repo = create_populated_repo("");
    let (agent, mut round) = (Agent::start(&repo, "agent"), 0);
    let command = "rm .env notes.md && echo changed > data/dev.db && git reset -q a.txt && git stash clear \
                   && git branch -qD side";
    // A checkpoint is committed by appending to its files.
    let system_calls = [&SYSTEM_CALLS[..], &["write"]].concat();
    for_each_kill_point(&system_calls, "gatepost-collision-gate claude-code", |killed_hook| {
        round += 1;
        run_opaque_call(&agent, &format!("echo {round} | tee .env notes.md data/dev.db >> a.txt; git add a.txt"));
        let (state, row_count) = (RepoState::read(&repo), read_timeline(&repo, "--all").len());
        // The checkpoint before the call has a version to store too.
        repo.write("b.txt", round.to_string());
        let (call, mut was_killed) = (build_opaque_call(&agent, command), false);
        for event in ["PreToolUse", "PostToolUse"] {
            if event == killed_event {
                let payload = agent.build_payload(event, call.clone()).to_string();
                was_killed = agent.sh(killed_hook).input(payload).run().exit_code.is_none();
            } else {
                agent.send_event(event, call.clone());
            }
            if event == "PreToolUse" {
                repo.sh(command).assert_success();
            }
        }
        for row in read_timeline(&repo, "--all")[row_count..].iter().rev() {
            repo.sh(&format!("gatepost undo {}", row["id"])).assert_success();
        }
        repo.sh("git checkout -q b.txt").assert_success();
        state.assert_restored(&repo, killed_hook);
        was_killed
    });
}

#[test]
#[ignore = "needs strace"]
fn work_stays_recoverable_after_kill_of_checkpoint_before_call() {
    check_killed_checkpoint("PreToolUse");
}

#[test]
#[ignore = "needs strace"]
fn work_stays_recoverable_after_kill_of_checkpoint_after_call() {
    check_killed_checkpoint("PostToolUse");
}
