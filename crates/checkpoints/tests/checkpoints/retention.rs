//! What a garbage collection deletes, and what it must keep.

use std::time::{Duration, Instant};

use gatepost_checkpoints::record::CallRecord;
use gatepost_checkpoints::recorder::{CallScope, CallStart};
use gatepost_checkpoints::retention::{collect_garbage, is_collection_due, may_be_collection_due};
use gatepost_checkpoints::snapshot::SnapshotRequest;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_policy::CheckpointPolicy;

use crate::test_repo::{TestRepo, build_call, with_repo};

const KEEP_NOTHING: CheckpointPolicy = CheckpointPolicy { max_days: 0, max_bytes: 0 };

fn run_collection(repo: &TestRepo, policy: &CheckpointPolicy) -> Result<bool> {
    collect_garbage(&repo.open(), policy, Duration::ZERO)
}

/// Sets the mtime of `paths`, which may have wildcards, to `days` days ago.
fn set_age(repo: &TestRepo, paths: &str, days: u64) {
    let time = std::time::SystemTime::now() - Duration::from_secs(days * 86_400 + 60);
    for path in repo.run(&format!("ls -d {paths}")).lines() {
        std::fs::File::open(repo.0.path(path)).unwrap().set_modified(time).unwrap();
    }
}

#[test]
fn current_content_is_never_evicted() {
    with_repo("echo staged > a; git add a; echo work > a; echo ignored > x.local", |repo| {
        repo.record("touch new");
        set_age(repo, ".git/gatepost/checkpoints/worktrees/*/calls.json", 30);
        run_collection(repo, &KEEP_NOTHING).unwrap();
        assert_eq!(repo.run("ls .git/gatepost/checkpoints/worktrees | grep -c ."), "1\n");
        repo.assert_reverted("git show :a; cat a x.local", &["git reset --hard; git prune; rm x.local"]);
    });
}

#[test]
fn content_of_an_open_call_is_never_evicted() {
    with_repo("echo work > a; echo edited > b", |repo| {
        let edit = CallStart { scope: CallScope::PredictedPaths, ..build_call("editor") };
        let calls = [build_call("one"), CallStart { predicted_paths: [RepoPath::new("b")].into(), ..edit }];
        repo.start_call(calls[0].clone());
        repo.run("rm a");
        repo.start_call(build_call("two"));
        repo.run("echo newer > b");
        repo.start_call(calls[1].clone());
        repo.run("rm b");
        run_collection(repo, &KEEP_NOTHING).unwrap();
        for call in calls.iter().rev() {
            repo.undo(&[repo.finish_call(call).last().unwrap()]);
        }
        assert_eq!(repo.run("cat a b"), "work\nnewer\n");
    });
}

#[test]
fn content_of_a_snapshot_is_never_evicted() {
    with_repo("echo staged > a; git add a; echo work > a", |repo| {
        let opened = repo.open();
        let mut request = SnapshotRequest::new("test", &opened.location().worktree().unwrap());
        request.paths.insert(RepoPath::new("a"));
        let snapshot = request.save(&opened, Instant::now() + Duration::from_secs(60)).unwrap();
        repo.run("git reset -q --hard; git prune");
        run_collection(repo, &KEEP_NOTHING).unwrap();
        snapshot.restore(&repo.open()).unwrap();
        assert_eq!(repo.run("git show :a; cat a"), "staged\nwork\n");
    });
}

#[test]
fn idle_worktree_that_was_deleted_outside_its_calls_survives_a_collection() {
    with_repo("git worktree add -q ../linked; echo work > ../linked/a", |repo| {
        for script in ["rm -r ../linked", "git worktree remove --force ../linked"] {
            repo.select_worktree("linked").use_recorder(|recorder| recorder.flush_calls());
            set_age(repo, ".git/gatepost/checkpoints/worktrees/*/calls.json", 30);
            repo.run(script);
            run_collection(repo, &CheckpointPolicy::default()).unwrap();
            repo.undo(&[&CallRecord::load_all(&repo.open().state()).unwrap().next().unwrap().unwrap()]);
            assert_eq!(repo.run("cat ../linked/a"), "work\n", "{script}");
        }
    });
}

#[test]
fn worktree_that_was_deleted_outside_its_calls_expires() {
    with_repo("git worktree add -q ../linked; echo work > ../linked/a", |repo| {
        repo.select_worktree("linked").record("echo call > b");
        repo.run("rm -r ../linked");
        run_collection(repo, &KEEP_NOTHING).unwrap();
        assert_eq!(repo.run("cd .git/gatepost/checkpoints; find objects worktrees calls -mindepth 1"), "");
    });
}

#[test]
fn corrupt_record_stops_the_collection_until_it_has_expired() {
    with_repo("echo work > new", |repo| {
        let path = format!(".git/gatepost/checkpoints/calls/{}.json", repo.record("rm new").id);
        repo.0.write(&path, "{");
        let list_objects = || repo.run("ls .git/gatepost/checkpoints/objects");
        assert!(run_collection(repo, &CheckpointPolicy::default()).is_err() && !list_objects().is_empty());
        set_age(repo, &path, 14);
        assert!(run_collection(repo, &CheckpointPolicy::default()).is_ok() && list_objects().is_empty());
    });
}

#[test]
fn pinned_commit_is_released_once_no_record_or_open_call_needs_it() {
    with_repo("git branch topic $(git commit-tree -m Topic HEAD^{tree})", |repo| {
        let count_pins =
            |policy| run_collection(repo, policy).map(|_| repo.run("git for-each-ref refs/gatepost").lines().count());
        let default_policy = CheckpointPolicy::default();
        repo.record("git branch -D topic");
        assert_eq!(count_pins(&default_policy), Ok(1));
        repo.start_call(build_call("one"));
        assert_eq!(count_pins(&KEEP_NOTHING), Ok(1));
        repo.finish_call(&build_call("one"));
        assert_eq!(count_pins(&KEEP_NOTHING), Ok(0));
    });
}

#[test]
fn exported_version_is_kept_until_it_has_expired() {
    with_repo("", |repo| {
        let record = repo.record("echo call > a");
        repo.run("echo later > a");
        let (_, saved_path) = repo.undo(&[&record]).skipped_files.remove(0);
        for (days, is_kept) in [(13, true), (14, false)] {
            set_age(repo, ".git/gatepost/checkpoints/conflicts/*", days);
            run_collection(repo, &CheckpointPolicy::default()).unwrap();
            assert_eq!(saved_path.exists(), is_kept, "{days} days");
        }
    });
}

#[test]
fn user_store_of_another_clone_is_deleted_only_once_it_has_expired_and_is_unused() {
    with_repo("echo ignored > x.local", |repo| {
        let user_root = gatepost_core::env::get_user_state_directory().unwrap().join("checkpoints");
        let user_root = user_root.display();
        repo.record("touch new");
        run_collection(repo, &CheckpointPolicy::default()).unwrap();
        repo.run(&format!(
            "cd {user_root}; cp -R * ../unexpired; mv ../unexpired .; mkdir -p recent/objects expired/objects"
        ));
        set_age(repo, &format!("{user_root}/*/objects"), 14);
        set_age(repo, &format!("{user_root}/recent/objects"), 13);
        run_collection(repo, &CheckpointPolicy::default()).unwrap();
        assert_eq!(
            repo.run(&format!("cd {user_root}; ls | grep -v -- -; ls | grep -c -- -")),
            "recent\nunexpired\n1\n"
        );
    });
}

#[test]
fn collection_is_due_after_growth_or_after_a_day() {
    with_repo("head -c 1000 /dev/urandom > new", |repo| {
        let state = repo.open().state();
        let is_due = |max_bytes| {
            may_be_collection_due(&state) && is_collection_due(&state, &CheckpointPolicy { max_days: 14, max_bytes })
        };
        repo.record("rm new");
        assert_eq!([is_due(7_000), is_due(9_000)], [true, false]);
        run_collection(repo, &CheckpointPolicy::default()).unwrap();
        assert!(!may_be_collection_due(&state));
        set_age(repo, ".git/gatepost/checkpoints/collected", 1);
        assert!(is_due(9_000));
    });
}

/// Each version is 100 kB of random bytes, so the limit determines how many are kept.
#[test]
fn versions_are_evicted_in_order_of_importance() {
    const WRITE: &str = "write() { head -c 100000 /dev/urandom > $1; echo $(git hash-object $1) $2 >> ../versions; }; ";
    let setup = format!("{WRITE}write person overwritten; write deleted deleted; write log first-log");
    with_repo(&setup, |repo| {
        let record = |script: &str| repo.record(&format!("{WRITE}{script}"));
        record("write person current; rm deleted; write own intermediate; write shrunk truncated");
        record("write own current; echo > shrunk");
        (0..9).for_each(|index| _ = record(if index < 8 { "write log churn" } else { "write log current" }));
        let list_versions = |max_bytes| {
            run_collection(repo, &CheckpointPolicy { max_days: 14, max_bytes }).unwrap();
            let filter = "while read id name; do [ ! -e .git/gatepost/checkpoints/objects/$id ] || echo $name; done";
            repo.run(&format!("{filter} < ../versions | grep -v current | sort | xargs"))
        };
        assert_eq!(list_versions(1_200_000), "churn churn deleted first-log intermediate overwritten truncated\n");
        assert_eq!(list_versions(980_000), "deleted first-log intermediate overwritten truncated\n");
        assert_eq!(list_versions(750_000), "deleted first-log overwritten truncated\n");
        assert_eq!(list_versions(550_000), "first-log truncated\n");
    });
}

#[test]
fn checkpoint_of_a_worktree_that_lacks_only_its_git_file_is_kept() {
    with_repo("git worktree add -q ../linked; echo work > ../linked/a", |repo| {
        repo.select_worktree("linked").use_recorder(|recorder| recorder.flush_calls());
        repo.run("rm ../linked/.git");
        run_collection(repo, &KEEP_NOTHING).unwrap();
        repo.run("test -f .git/gatepost/checkpoints/objects/$(git hash-object ../linked/a)");
    });
}
