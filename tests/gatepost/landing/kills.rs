//! Concurrent callers, and `kill -9` at any step.

use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

use super::*;

/// Kills the process group of `gatepost land` before its git call number `KILL_AT`.
const GIT_WRAPPER: &str = r#"#!/bin/sh
echo >> "$CALL_LOG"
count=0; while read -r _; do count=$((count + 1)); done < "$CALL_LOG"
[ "$count" != "$KILL_AT" ] || kill -s KILL -- "-$LAND_PID"
PATH=${PATH#*:} exec git "$@"
"#;

/// Runs `gatepost land` until its git call number `call_number`, or for `timeout`. Returns whether it was killed.
fn run_until_killed(worktree: &Checkout, call_number: usize, timeout: Duration) -> bool {
    let script = r#"export LAND_PID=$$ CALL_LOG=$TMPDIR/calls-$$ PATH="$PWD/../wrapper:$PATH"; exec gatepost land"#;
    let mut command = worktree.sh(script).env("KILL_AT", call_number.to_string());
    command.command.process_group(0);
    let (mut child, start_time) = (command.spawn(), Instant::now());
    wait_until(|| child.try_wait().unwrap().is_some() || start_time.elapsed() > timeout);
    child.kill().unwrap();
    child.wait().unwrap().code().is_none()
}

#[test]
fn landing_that_is_killed_at_any_git_call_can_be_repeated() {
    let repo = create_landing_repo();
    repo.write_executable("../wrapper/git", GIT_WRAPPER);
    let topic = repo.add_worktree("topic");
    [&repo, &topic].iter().for_each(|checkout| _ = checkout.write("b.txt", "uncommitted\n"));
    for call_number in 1.. {
        let file = format!("topic-{call_number}");
        commit_file(&topic, &file);
        commit_file(&repo, &format!("trunk-{call_number}"));
        let was_killed = run_until_killed(&topic, call_number, Duration::MAX);
        topic.sh("gatepost land").assert_success();
        let [trunk_state, topic_state] = [&repo, &topic].map(|it| run_git(it, "status -s && git rev-parse HEAD"));
        assert!(
            trunk_state.starts_with(" M b.txt\n") && trunk_state.lines().count() == 2,
            "{call_number}: {trunk_state}"
        );
        assert_eq!(topic_state, trunk_state, "{call_number}");
        assert_eq!(run_git(&repo, &format!("rev-list --count main -- {file}")), "1");
        if !was_killed {
            assert!(call_number > 10, "{call_number}");
            break;
        }
    }
}

#[test]
fn killed_caller_withdraws_its_branch_from_a_running_batch() {
    let repo = create_landing_repo();
    let [one, two, three] = ["one", "two", "three"].map(|name| add_branch(&repo, name, name));
    let mut first = spawn_paused_land(&one);
    let mut children = vec![spawn_land(&two), spawn_land(&three)];
    let list_queue = || repo.sh("gatepost status --json").run().parse_json()["landingQueue"].take();
    wait_until(|| list_queue().as_array().unwrap().len() == 3);
    // A stopped caller cannot take over the queue, so the other one checks both branches.
    repo.sh(&format!("kill -s STOP {}", children[1].id())).assert_success();
    first.kill().and_then(|()| first.wait()).unwrap();
    wait_until(|| list_queue().as_array().unwrap().iter().filter(|entry| entry["checking"] == true).count() == 2);
    let mut third = children.pop().unwrap();
    third.kill().and_then(|()| third.wait()).unwrap();
    resume_checks(&repo);
    assert_eq!(wait_for_land(children.remove(0))["status"], "landed");
    assert_eq!(["one", "two", "three"].map(|file| repo.path(file).exists()), [false, true, false]);
}

/// `GATEPOST_SOAK_SEED` selects other kill points.
#[test]
fn sixteen_concurrent_landings_with_kills_never_break_trunk() {
    let seed = std::env::var("GATEPOST_SOAK_SEED").map_or(1, |seed| seed.parse().unwrap());
    let run = format!("{CHECK_SCRIPT}\ngit diff --quiet HEAD && git rev-parse HEAD^{{tree}} >> ~/passed");
    let repo = create_repo_with_check(json!({ "run": run }));
    repo.write_executable("../wrapper/git", GIT_WRAPPER).write("b.txt", "uncommitted\n");
    let pairs = ["shared-1", "shared-1", "shared-2", "shared-2", "left-1", "right-1", "left-2", "right-2"];
    let files: Vec<_> =
        pairs.map(str::to_owned).into_iter().chain((0..8).map(|index| format!("file-{index}"))).collect();
    let add_worktree = |(index, file): (usize, &String)| {
        let worktree = add_branch(&repo, &format!("branch-{index}"), file);
        (run_git(worktree.write("b.txt", format!("uncommitted {index}\n")), "rev-parse HEAD"), worktree)
    };
    let (tips, worktrees): (Vec<_>, Vec<_>) = files.iter().enumerate().map(add_worktree).unzip();
    let start = run_git(&repo, "rev-parse main");

    let mut random = fastrand::Rng::with_seed(seed);
    let (kill_counts, reports): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let spawn_caller = |worktree| {
            let mut random = random.fork();
            scope.spawn(move || {
                let run_once =
                    |_: &_| run_until_killed(worktree, random.usize(1..70), Duration::from_millis(random.u64(..3000)));
                ((0..2).filter(run_once).count(), wait_for_land(spawn_land(worktree)))
            })
        };
        let threads: Vec<_> = worktrees.iter().map(spawn_caller).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).unzip()
    });
    assert!(kill_counts.iter().sum::<usize>() > 0);

    let passed = repo.read(repo.environment.home().join("passed"));
    let reflog = run_git(&repo, "log --walk-reflogs --format='%H %T' main");
    for line in reflog.lines().take_while(|line| !line.starts_with(&start)) {
        assert!(passed.contains(line.split_once(' ').unwrap().1), "seed {seed}: unchecked {line}");
    }
    let statuses: Vec<_> = reports.iter().map(|it| it["status"].as_str().unwrap().replace("already-", "")).collect();
    for (index, pair) in statuses.chunks(2).enumerate() {
        let expected = *["conflict", "conflict", "check-failed", "check-failed"].get(index).unwrap_or(&"landed");
        assert!(pair == ["landed", expected] || pair == [expected, "landed"], "seed {seed}: {:#}", json!(reports));
    }
    for (index, worktree) in worktrees.iter().enumerate() {
        assert_eq!(
            run_git(worktree, "status -s && cat b.txt"),
            format!(" M b.txt\nuncommitted {index}"),
            "seed {seed}"
        );
        if statuses[index] == "landed" {
            assert_eq!(repo.read(&files[index]), format!("from branch-{index}\n"), "seed {seed}");
            worktree.sh("git merge-base --is-ancestor HEAD main").assert_success();
        } else {
            assert_eq!(run_git(worktree, "rev-parse HEAD"), tips[index], "seed {seed}");
        }
    }
    assert_eq!(run_git(&repo, &format!("rev-list --count {start}..main")), "12", "seed {seed}");
    assert_eq!(run_git(&repo, "status -s && cat b.txt"), " M b.txt\nuncommitted", "seed {seed}");
}
