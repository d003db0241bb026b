//! Which commands count as destructive from their arguments alone.

use gatepost_gates::discard::may_discard;

use crate::support::list_effects;

#[track_caller]
fn assert_classification(git_arguments: &[&str], expected: bool) {
    let directory = gatepost_fixtures::TestEnvironment::new("").create_directory("empty");
    for arguments in git_arguments {
        let effects = list_effects(&directory.root, &format!("git {arguments}"));
        assert_eq!(effects.iter().any(may_discard), expected, "git {arguments}: {effects:?}");
    }
}

#[test]
fn commands_that_overwrite_files_are_destructive() {
    let commands = [
        "reset --hard",
        "reset --merge",
        "reset --keep HEAD~",
        "switch --discard-changes main",
        "checkout -f",
        "checkout -- a.txt",
        "restore a.txt",
        "read-tree --reset -u HEAD",
        "clean -fd",
        "rm -f a.txt",
        "mv -f a.txt b.txt",
        "submodule update --force",
        "worktree remove linked",
    ];
    assert_classification(&commands, true);
}

#[test]
fn commands_that_drop_commits_are_destructive() {
    let commands = [
        "branch -D topic",
        "branch -f topic main",
        "branch -M main topic",
        "switch -C topic",
        "worktree add -B topic linked",
        "worktree prune",
        "update-ref -d refs/heads/topic",
        "stash drop",
        "stash clear",
        "reflog expire --expire=now --all",
        "fetch origin +main:topic",
        "fetch --force origin main:topic",
    ];
    assert_classification(&commands, true);
}

#[test]
fn similar_commands_that_keep_all_work_are_not_destructive() {
    let commands = [
        "reset --soft HEAD~",
        "switch main",
        "switch -c topic",
        "clean -nd",
        "rm --cached a.txt",
        "mv a.txt b.txt",
        "submodule update --init",
        "branch -d topic",
        "branch -m main topic",
        "stash list",
        "fetch origin main:topic",
        "fetch --force origin main",
        "fetch origin +main:refs/remotes/origin/main",
    ];
    assert_classification(&commands, false);
}
