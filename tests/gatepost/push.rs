use gatepost_fixtures::Checkout;

use crate::{create_environment, create_installed_repo, create_repo_with_policy};

pub const PROTECTED_REF: &str = "push/protected-ref";
pub const UNSEEN_WORK: &str = "push/unseen-work";

fn commit_on_feature_branch(repo: Checkout) -> Checkout {
    repo.sh("git switch -qc feat").assert_success();
    repo.write("feat.txt", "feat\n").commit().assert_success();
    repo
}

#[test]
fn every_ref_is_checked_by_destination_in_both_object_formats() {
    for options in ["", "--object-format=sha256"] {
        let repo =
            commit_on_feature_branch(create_environment().create_clone("repo", options).with_gatepost_installed());
        for refspecs in [
            "feat feat:main",
            "feat:main feat",
            "HEAD:refs/heads/master",
            ":main",
            "main:refs/heads/master",
            "'HEAD^{/Change}:main'",
        ] {
            repo.sh(&format!("git push origin {refspecs}")).assert_refused(PROTECTED_REF);
        }
        repo.sh("git switch -q --detach && git push origin HEAD:main").assert_refused(PROTECTED_REF);
        repo.sh("git switch -q main && git tag -a v1 -m v1 && git push -q origin v1 feat main:refs/heads/main-copy && git push -q origin :feat").assert_success();
    }
}

#[test]
fn suggested_commands_in_refusal_work() {
    let repo = create_installed_repo();
    repo.write("c.txt", "c\n").commit().assert_success();
    let output = repo.sh("git push").assert_refused(PROTECTED_REF);
    repo.sh(&output.suggested_command()).assert_success();
    repo.sh("git push").as_agent().assert_refused(PROTECTED_REF).assert_not_contains("directPush");
    repo.sh(output.stderr.split('`').nth(1).unwrap()).assert_success();
    repo.sh("git push").as_agent().assert_refused(PROTECTED_REF);
    repo.sh("git push -q").assert_success();
    repo.sh("git commit -q --amend -m Reworded && git push --force")
        .assert_refused(PROTECTED_REF)
        .assert_contains("no fast-forward");
}

#[test]
fn first_push_to_empty_remote_passes() {
    let repo = create_installed_repo();
    repo.sh("git init -q --bare ../empty.git && git push -q ../empty.git main").assert_success();
    repo.sh("git push ../empty.git main:master").assert_refused(PROTECTED_REF).assert_not_contains("next:");
}

#[test]
fn remote_default_branch_is_protected() {
    let repo = commit_on_feature_branch(create_installed_repo());
    repo.sh("git push -q origin main:refs/heads/stable && git remote set-head origin stable").assert_success();
    repo.sh("git push origin feat:stable").assert_refused(PROTECTED_REF);
}

#[test]
fn protected_refs_key_replaces_defaults() {
    let repo = commit_on_feature_branch(create_repo_with_policy(r#"{"protectedRefs": ["release/*", "refs/tags/v*"]}"#));
    repo.sh("git push origin feat:refs/heads/release/1/x").assert_refused(PROTECTED_REF);
    repo.sh("git tag v1 && git push origin v1").assert_refused(PROTECTED_REF);
    repo.sh("git push -q origin feat:main feat:refs/heads/released").assert_success();
}

#[test]
fn uncommitted_policy_does_not_apply_to_agent() {
    let repo = commit_on_feature_branch(create_installed_repo());
    repo.write("gatepost.json", r#"{"protectedRefs": []}"#)
        .sh("git push origin feat:main")
        .as_agent()
        .assert_refused(PROTECTED_REF);
}

#[test]
fn force_push_may_replace_own_commits_but_not_unseen_commits() {
    let repo = commit_on_feature_branch(create_installed_repo());
    repo.sh("git push -q origin feat && git commit -q --amend -m Reworded && git push -qf origin feat")
        .assert_success();
    repo.sh("git commit -q --amend -m Again && git push -qf origin HEAD:feat").assert_success();

    repo.sh("git clone -q -b feat ../repo.git ../colleague && cd ../colleague && git commit -q --allow-empty -m Theirs && git push -q").assert_success();
    repo.sh("git commit -q --amend -m Mine && git push --force origin feat").assert_refused(UNSEEN_WORK);
    let output = repo.sh("git fetch -q && git push --force-with-lease origin feat").assert_refused(UNSEEN_WORK);
    repo.sh(&output.suggested_command()).assert_success().assert_contains("Theirs");
    repo.sh("git reset -q --hard origin/feat && git commit -q --amend --allow-empty -m Squashed && git push -qf origin feat").assert_success();
}

#[test]
fn override_allows_protected_push() {
    let repo = commit_on_feature_branch(create_installed_repo());
    repo.sh("GATEPOST_OVERRIDE=release git push -q origin feat:main && gatepost log")
        .assert_success()
        .assert_contains("overridden");
}

#[test]
fn off_allows_protected_push() {
    let repo = commit_on_feature_branch(create_installed_repo());
    repo.sh("gatepost off && git push -q origin feat:refs/heads/master")
        .assert_success()
        .assert_contains("the gates are off");
}
