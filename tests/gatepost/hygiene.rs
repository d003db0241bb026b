use crate::create_installed_repo;
use crate::leaks::{PUSH, create_repo_on_feature_branch};

#[test]
fn unresolved_conflict_is_refused() {
    let repo = create_installed_repo();
    repo.add_worktree("other").replace("a.txt", "line 5.", "theirs").commit().assert_success();
    repo.replace("a.txt", "line 5.", "ours").commit().assert_success();
    repo.sh("git merge other; git commit -a --no-edit")
        .assert_refused("hygiene/conflict-marker")
        .assert_contains("a.txt:5:1");
    repo.sh("git checkout -q --ours a.txt && git commit -qa --no-edit").assert_success();
}

#[test]
fn oversized_file_needs_override_to_pass_unscanned() {
    let repo = create_repo_on_feature_branch();
    std::fs::File::create(repo.path("huge.bin")).unwrap().set_len(65 << 20).unwrap();
    repo.commit()
        .assert_refused("hygiene/large-file")
        .assert_contains("could not check: huge.bin: it is over the limit");
    repo.commit().env("GATEPOST_OVERRIDE", "needed").assert_success();
    repo.sh(PUSH).assert_success();
    let output = repo.sh("gatepost-leaks --all").assert_exit_code(2);
    repo.sh(output.stdout.split('`').nth(1).unwrap()).assert_success();
    repo.sh("gatepost check --all").assert_success().assert_contains("1 large");
}

#[test]
fn case_collision_from_merge_is_refused() {
    let repo = create_installed_repo();
    repo.add_worktree("other").write("new.txt", "one\n").commit().assert_success();
    repo.write("NEW.txt", "two\n").commit().assert_success();
    repo.sh("git merge other -m Merge").assert_refused("hygiene/case-collision");
}
