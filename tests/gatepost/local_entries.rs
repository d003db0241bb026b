//! Gitlinks, symbolic links and names that work only in the checkout where they were created.

use gatepost_fixtures::Checkout;

use crate::create_installed_repo;
use crate::leaks::{PUSH, create_repo_on_feature_branch};

const EMBEDDED: &str = "hygiene/embedded-repository";
const LOCAL_LINK: &str = "hygiene/local-link";

#[test]
fn refusal_of_nested_worktree_suggests_command_that_unstages_it() {
    let repo = create_installed_repo();
    repo.write("new.txt", "new\n").sh("git worktree add -q .claude/worktrees/task && git add -A").assert_success();
    let subdirectory = repo.create_subdirectory("src");
    let output = subdirectory.sh("git commit -qm Change").assert_refused(EMBEDDED);
    subdirectory.sh(&format!("{} && git commit -qm Change", output.suggested_command())).assert_success();
    repo.sh("git ls-files").assert_success().assert_contains("new.txt").assert_not_contains("task");
}

fn commit_embedded_repository() -> Checkout {
    let repo = create_repo_on_feature_branch();
    repo.sh("git clone -q . vendor").assert_success();
    repo.commit_without_hooks();
    repo
}

#[test]
fn embedded_repository_is_refused_by_every_route() {
    let repo = commit_embedded_repository();
    for script in [PUSH, "gatepost check --all", "gatepost check --range main..feat"] {
        repo.sh(script).assert_refused(EMBEDDED);
    }
}

#[test]
fn existing_embedded_repository_may_advance() {
    let repo = commit_embedded_repository();
    repo.sh("git -C vendor commit -q --allow-empty -m Later && git commit -qam Advance").assert_success();
}

#[test]
fn submodule_passes_when_added_and_moved() {
    let repo = create_repo_on_feature_branch();
    repo.sh("git submodule add -q ./ 'lib/my library' && git commit -qm Add").assert_success();
    repo.sh(&format!("git mv 'lib/my library' moved && git commit -qm Move && {PUSH} && gatepost check --all"))
        .assert_success();
    repo.sh("git clone -q . vendor").assert_success();
    repo.commit().assert_refused(EMBEDDED).assert_not_contains("moved");
}

#[test]
fn link_to_an_ignored_directory_or_another_worktree_is_refused() {
    let repo = create_installed_repo();
    repo.write(".gitignore", "build/\n").write("app/main.js", "main\n").commit().assert_success();
    let linked = repo.add_worktree("linked");
    for (path, target) in [
        ("node_modules", "../elsewhere/node_modules"),
        ("app/node_modules", "../node_modules"),
        ("build", "/srv/build"),
        ("app/build", "../build"),
        ("settings.ini", "../repo/settings.ini"),
    ] {
        let output = linked
            .sh(&format!("ln -s {target} {path} && git add -A && git commit -qm Link"))
            .assert_refused(LOCAL_LINK);
        linked
            .sh(&format!("{} && git diff --cached --quiet && rm {path}", output.suggested_command()))
            .assert_success();
    }
}

#[test]
fn ordinary_links_pass() {
    let repo = create_repo_on_feature_branch();
    repo.write(".gitignore", "lib/\n*.so\n").write("src/main.js", "main\n");
    repo.sh("ln -s a.txt README && ln -s ../b.txt src/b.txt && ln -s src lib && ln -s src node_modules")
        .assert_success();
    repo.sh("ln -s ../shared/style.css style.css && ln -s /usr/lib/libm.so libm.so && git add -f libm.so")
        .assert_success();
    repo.commit().assert_success();
    repo.sh(&format!("{PUSH} && gatepost check --all")).assert_success();
}

#[test]
fn names_that_differ_by_unicode_normalization_are_refused() {
    let repo = create_installed_repo();
    repo.write("caf\u{e9}.md", "precomposed\n").write("cafe.md", "plain\n").commit().assert_success();
    repo.write("cafe\u{301}.md", "decomposed\n").commit().assert_refused("hygiene/case-collision");
}
