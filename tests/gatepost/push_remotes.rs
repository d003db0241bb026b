//! Pushes whose verdict depends on what the remote has.

use gatepost_fixtures::Checkout;

use crate::claims::SEQUENCES;
use crate::leaks::{PUSH, create_repo_on_feature_branch};
use crate::push::{PROTECTED_REF, UNSEEN_WORK};
use crate::{LEAK, MARKER, create_installed_repo, create_repo_with_policy, generate_token};

/// A second clone of `origin`, without hooks.
fn clone_origin(repo: &Checkout) -> Checkout {
    repo.sh("git clone -q ../repo.git ../colleague").assert_success();
    repo.environment.create_directory("colleague")
}

/// A clone on the branch `feat`, whose last commit adds `content` and was fetched from the remote `second`.
fn fetch_from_second_remote(content: &str) -> Checkout {
    let repo = create_repo_on_feature_branch();
    clone_origin(&repo).write("fetched.js", content).commit().assert_success();
    repo.sh("git remote add second ../colleague && git fetch -q second && git merge -q --ff-only second/main")
        .assert_success();
    repo
}

/// A clone whose branch `feat` has a key that `origin` has too.
fn push_key_to_origin() -> Checkout {
    let repo = create_repo_on_feature_branch();
    repo.write("key.txt", generate_token(1).0)
        .commit_without_hooks()
        .sh("git push -q --no-verify origin feat")
        .assert_success();
    repo.sh("git init -q --bare ../public.git").assert_success();
    repo
}

#[test]
fn key_that_a_tag_on_the_remote_reaches_is_not_reported_again() {
    let repo = create_repo_on_feature_branch();
    repo.write("key.txt", generate_token(1).0).commit_without_hooks().sh(PUSH).assert_refused(LEAK);
    repo.sh("git tag v1 && git push -q --no-verify origin v1").assert_success();
    repo.write("other.txt", "text\n").commit_without_hooks().sh(PUSH).assert_success();
}

#[test]
fn key_fetched_from_a_second_remote_is_refused() {
    let repo = fetch_from_second_remote(&generate_token(1).0);
    repo.sh(PUSH).assert_refused(LEAK).assert_contains("fetched.js:1");
    repo.sh("git tag -a v1 -m v1 && git push origin v1").assert_refused(LEAK);
    repo.sh("git push -q second feat").assert_success();
}

#[test]
fn fetched_commit_passes_if_the_remote_has_it_under_an_unfetched_ref() {
    let repo = fetch_from_second_remote(&generate_token(1).0);
    repo.sh("git -C ../colleague push -q origin main:theirs").assert_success();
    repo.sh(PUSH).assert_success();
}

#[test]
fn fetched_commit_is_scanned_for_leaks_only() {
    fetch_from_second_remote(MARKER).sh(PUSH).assert_success();
}

#[test]
fn key_on_origin_is_refused_for_any_other_repository() {
    let repo = push_key_to_origin();
    for script in [
        "git push ../public.git feat",
        "git remote add public ../public.git && git push public feat",
        "git remote set-url --push origin ../public.git && git push origin feat:renamed",
        "git config --unset remote.origin.pushurl && git remote set-url origin ../public.git && git push origin feat",
    ] {
        repo.sh(script).assert_refused(LEAK);
    }
}

#[test]
fn key_on_the_former_url_of_a_remote_is_refused_under_a_new_branch_name() {
    let repo = push_key_to_origin();
    repo.sh("git push -q origin feat:copy && git remote set-url origin ../public.git").assert_success();
    repo.sh("git push -q origin main:other").assert_success();
    repo.sh("git push origin feat:renamed").assert_refused(LEAK);
}

#[test]
fn prune_push_deletes_only_a_tag_that_the_clone_is_known_to_have_had() {
    let repo = create_installed_repo();
    let prune = "git push -q --prune origin 'refs/tags/*:refs/tags/*'";
    repo.sh(&format!("git tag -a mine -m Mine && git push -q origin mine && git tag -d mine && {prune}"))
        .assert_success();
    repo.sh(&format!("git -C ../repo.git tag theirs main && {prune}")).assert_refused(UNSEEN_WORK);
    repo.sh("git push -q origin :refs/tags/theirs").assert_success();
}

#[test]
fn history_on_origin_passes_by_any_address_after_the_remote_branch_advances() {
    let repo = push_key_to_origin();
    clone_origin(&repo)
        .sh("git switch -q feat && git commit -q --allow-empty -m Later && git push -q")
        .assert_success();
    repo.sh("git push -q \"$(git remote get-url origin)\" feat:by-url").assert_success();
    repo.sh("git -C ../repo.git branch -D by-url && git config remote.origin.pushurl ../repo.git && git push -q origin feat:by-pushurl").assert_success();
}

#[test]
fn shallow_clone_pushes_to_a_fork_that_it_has_not_fetched() {
    let repo = push_key_to_origin();
    clone_origin(&repo).sh("git switch -q feat && git commit -q --allow-empty -m Later").assert_success();
    repo.sh("git -C ../colleague branch -D main && git clone -q --bare --single-branch ../colleague ../fork.git")
        .assert_success();
    repo.sh("git clone -q --depth 1 -b feat \"file://$PWD/../repo.git\" ../shallow").assert_success();
    let shallow = repo.environment.create_directory("shallow").with_gatepost_installed();
    shallow.write("new.txt", "new\n").commit().assert_success();
    shallow.sh("git remote add fork ../fork.git && git push -q fork HEAD:refs/heads/topic").assert_success();
}

#[test]
fn push_that_is_behind_suggests_a_pull_that_works() {
    let repo = create_repo_with_policy(r#"{"directPush": "people"}"#);
    repo.sh("git push -q && git push -q origin main:feat").assert_success();
    let colleague = clone_origin(&repo);
    for (branch, rule) in [("main", PROTECTED_REF), ("feat", UNSEEN_WORK)] {
        colleague
            .sh(&format!("git switch -q {branch} && git commit -q --allow-empty -m {branch} && git push -q"))
            .assert_success();
        repo.sh(&format!("git switch -q {branch}")).assert_success();
        repo.write(branch, "mine\n").commit().assert_success();
        let output = repo.sh("git push").assert_refused(rule);
        output.assert_contains("pull them").assert_not_contains("erase").assert_not_contains("pull request");
        repo.sh(&format!("{} && git push -q", output.suggested_command())).assert_success();
    }
}

#[test]
fn push_that_is_behind_a_protected_ref_reports_both_causes() {
    let repo = create_installed_repo();
    clone_origin(&repo).sh("git commit -q --allow-empty -m Theirs && git push -q").assert_success();
    repo.sh("git push")
        .assert_refused(PROTECTED_REF)
        .assert_contains("next: git pull --rebase origin")
        .assert_contains("also protected");
    repo.sh("git switch -qc other && git push origin main")
        .assert_refused(PROTECTED_REF)
        .assert_contains("next: git fetch origin");
}

#[test]
fn mirror_and_prune_pushes_cannot_delete_a_colleagues_branch() {
    let repo = create_installed_repo();
    repo.sh("git push -q --mirror origin").assert_success();
    clone_origin(&repo)
        .sh("git switch -qc theirs && git commit -q --allow-empty -m Theirs && git push -q origin theirs")
        .assert_success();
    for script in [
        "git push --mirror origin",
        "git -c alias.backup='push --mirr' backup origin",
        "git remote add --mirror=push copy ../repo.git && git push copy",
        "git push --prune --all origin",
        "git fetch -q && git push --mirror origin",
    ] {
        repo.sh(script).assert_refused(UNSEEN_WORK).assert_contains("refs/heads/theirs");
    }
    repo.sh("git push -q origin :theirs").assert_success();
}

#[test]
fn mirror_push_cannot_delete_a_protected_ref() {
    let repo = create_repo_on_feature_branch();
    repo.sh("git branch -qD main && git push --mirror origin")
        .assert_refused(PROTECTED_REF)
        .assert_contains("cannot be deleted");
}

#[test]
fn mirror_push_deletes_a_branch_that_was_deleted_locally() {
    let repo = create_repo_on_feature_branch();
    repo.write("feat.txt", "feat\n").commit().assert_success();
    repo.sh("git init -q --bare ../backup.git && git push -q --mirror ../backup.git").assert_success();
    repo.sh("git switch -q main && git branch -qD feat && git push -q --mirror ../backup.git").assert_success();
    repo.sh("git -C ../backup.git branch").assert_success().assert_not_contains("feat");
}

#[test]
fn duplicate_number_from_a_rebase_is_refused() {
    let repo = create_repo_with_policy(&format!("{{{SEQUENCES}}}"));
    repo.sh("git push -q --no-verify && git switch -qc feat").assert_success();
    clone_origin(&repo)
        .write("docs/adr/0001-theirs.md", "theirs\n")
        .commit_without_hooks()
        .sh("git push -q")
        .assert_success();
    repo.write("docs/adr/0001-mine.md", "mine\n").commit_without_hooks();
    repo.sh(&format!("git pull -q --rebase origin main && {PUSH}")).assert_refused("sequence/taken");
    repo.sh("git mv docs/adr/0001-mine.md docs/adr/0002-mine.md").assert_success();
    repo.commit_without_hooks().sh(PUSH).assert_success();
}
