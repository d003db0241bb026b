use std::process::Child;

use gatepost_fixtures::{Checkout, wait_until};

use crate::create_repo;

/// Spawns a command that holds the lock until its stdin closes, and writes its pid and its parent's to `pids`.
fn spawn_lock_holder(repo: &Checkout, options: &str) -> Child {
    repo.sh("rm -f pids").assert_success();
    let child = repo
        .sh(&format!(
            "exec gatepost lock db {options} -- sh -c 'echo $$ $PPID > p; mv p pids; read line' sensitive-argument"
        ))
        .spawn();
    wait_until(|| repo.path("pids").exists());
    child
}

fn is_lock_free(repo: &Checkout) -> bool {
    repo.sh("gatepost lock db --no-wait -- true").run().exit_code == Some(0)
}

#[test]
fn command_runs_as_if_started_directly() {
    let repo = create_repo();
    let output =
        repo.sh("gatepost lock a -- sh -c 'cat; echo \"$1\"; exit 7' sh '$(x) --y'").input("in\n").assert_exit_code(7);
    assert_eq!(output.combined_output(), "in\n$(x) --y\n");
    repo.sh("gatepost lock a -- sh -c 'kill -9 $$'").assert_exit_code(137);
}

#[test]
fn missing_program_exits_2() {
    let repo = create_repo();
    repo.sh("gatepost lock a -- no-such-program").assert_exit_code(2).assert_contains("cannot start");
}

#[test]
fn nested_acquisition_is_refused() {
    let repo = create_repo();
    repo.sh("gatepost lock a -- gatepost lock a -- true").assert_exit_code(1).assert_contains("runs inside it");
}

#[test]
fn holder_is_named_without_its_arguments() {
    let repo = create_repo();
    let mut holder = spawn_lock_holder(&repo.add_worktree("one"), "");
    for command in ["lock db --no-wait -- true", "lock db --timeout 0.5 -- true", "status", "status --json"] {
        let output = repo.sh(&format!("gatepost {command}")).assert_exit_code(i32::from(command.starts_with("lock")));
        output.assert_contains("\"sh\"").assert_contains("\"one\"").assert_not_contains("sensitive");
        assert_eq!(output.combined_output().contains("waiting for"), command.contains("timeout"));
    }
    repo.sh("gatepost lock other --no-wait -- true && ! grep -r sensitive .git/gatepost").assert_success();
    holder.wait().unwrap();
}

#[test]
fn larger_slot_count_does_not_bypass_holder() {
    let repo = create_repo();
    let mut holder = spawn_lock_holder(&repo.add_worktree("one"), "");
    repo.sh("gatepost lock db --slots 5 --no-wait -- true").assert_exit_code(1);
    holder.wait().unwrap();
}

#[test]
fn waiter_runs_after_holder_exits() {
    let repo = create_repo();
    let mut holder = spawn_lock_holder(&repo.add_worktree("one"), "");
    let waiter = repo.sh("gatepost lock db -- echo in").spawn();
    holder.wait().unwrap();
    assert_eq!(waiter.wait_with_output().unwrap().stdout, b"in\n");
}

#[test]
fn lock_is_held_until_command_exits_despite_killed_wrapper() {
    let repo = create_repo();
    let mut wrapper = spawn_lock_holder(&repo, "");
    let input = wrapper.stdin.take();
    wrapper.kill().and_then(|()| wrapper.wait()).unwrap();
    assert!(!is_lock_free(&repo));
    repo.sh(
        "grep -q '\"command\":{' .git/gatepost/locks/*/*.json && read command supervisor < pids && kill -9 $supervisor",
    )
    .assert_success();
    assert!(!is_lock_free(&repo));
    repo.sh("read command supervisor < pids && kill -9 $command").assert_success();
    wait_until(|| is_lock_free(&repo));
    drop(input);
}

#[test]
fn background_child_does_not_keep_lock() {
    let repo = create_repo();
    repo.sh("gatepost lock db -- sh -c 'sleep 30 >/dev/null 2>&1 & echo $! > daemon'").assert_success();
    assert!(is_lock_free(&repo));
    repo.sh("kill $(cat daemon)").assert_success();
}

#[test]
fn killed_waiter_never_runs_its_command() {
    let repo = create_repo();
    let mut holder = spawn_lock_holder(&repo, "");
    let mut waiter = repo.sh("exec gatepost lock db -- touch ran 2> stderr").spawn();
    wait_until(|| repo.path("stderr").metadata().is_ok_and(|metadata| metadata.len() > 0));
    waiter.kill().unwrap();
    holder.wait().unwrap();
    waiter.wait_with_output().unwrap();
    assert!(!repo.path("ran").exists());
}

#[test]
fn concurrent_holders_never_exceed_slots_despite_kills() {
    let repo = create_repo();
    for (slots, kill_count) in [(3, 0), (3, 32)] {
        let script =
            format!("exec gatepost lock s --slots {slots} -- sh -c 'echo 1 >> log; sleep 0.03; echo -1 >> log'");
        let mut children: Vec<_> = (0..64).map(|_| repo.sh(&script).spawn()).collect();
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..kill_count {
            std::thread::sleep(std::time::Duration::from_millis(rng.u64(..15)));
            let _ = children[rng.usize(..64)].kill();
        }
        children.into_iter().for_each(|child| drop(child.wait_with_output()));
        let deltas: Vec<i32> = repo.read("log").lines().map(|delta| delta.parse().unwrap()).collect();
        let holder_count = deltas.iter().scan(0, |holder_count, delta| {
            Some(*holder_count + delta).inspect(|updated_count| *holder_count = *updated_count)
        });
        assert_eq!(holder_count.max(), Some(slots));
        assert!(deltas.len() >= 2 * (64 - kill_count) && deltas.iter().sum::<i32>() == 0);
        repo.sh("rm log && gatepost lock s --no-wait -- true").assert_success();
    }
}
