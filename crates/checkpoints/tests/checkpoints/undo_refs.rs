//! Which refs undo moves, and which it leaves alone.

use crate::test_repo::with_repo;

const SETUP: &str = "git switch -qc topic; echo topic > a; git commit -qam Topic; git switch -q main";
const QUERY: &str = "git show-ref --head --heads; git status -sb; git config --get-regexp branch | sort";

#[test]
fn undo_reverts_changes_of_branches_and_head() {
    with_repo(&format!("{SETUP}; git branch -qu main topic"), |repo| {
        let scripts = [
            "git branch -D topic",
            "git branch -m renamed",
            "git switch --detach topic",
            "git switch topic; git commit --allow-empty -m Call",
            "git merge --no-ff --no-commit topic",
        ];
        repo.assert_reverted(QUERY, &scripts);
    });
}

#[test]
fn undo_reverts_a_rename_between_a_name_and_its_prefix() {
    with_repo(&format!("{SETUP}; git branch fix/login; git tag v1/rc"), |repo| {
        let scripts = [
            "git branch -m main/old",
            "git branch -m topic topic/old",
            "git branch -m fix/login fix",
            "git tag -d v1/rc; git tag v1",
        ];
        repo.assert_reverted(&format!("{QUERY}; git tag"), &scripts);
    });
}

#[test]
fn head_stays_if_a_later_branch_blocks_the_name_of_its_branch() {
    with_repo("", |repo| {
        let record = repo.record("git branch -m renamed");
        let expected = repo.run(&format!("git branch main/later; {QUERY}"));
        assert!(repo.undo(&[&record]).has_conflicts());
        assert_eq!(repo.run(QUERY), expected);
    });
}

#[test]
fn branch_with_later_commits_is_unchanged() {
    with_repo(SETUP, |repo| {
        let record = repo.record("git branch -f topic main");
        repo.run("git branch -f topic $(git commit-tree -m Later HEAD^{tree})");
        for _ in 0..2 {
            assert!(repo.undo(&[&record]).has_conflicts());
            assert_eq!(repo.run("git branch --format='%(subject)'"), "Start\nTopic\nLater\n");
        }
    });
}

#[test]
fn branch_that_is_checked_out_since_is_unchanged() {
    with_repo(SETUP, |repo| {
        let records = ["git branch -f topic main", "git branch new"].map(|script| repo.record(script));
        let expected = repo.run("git worktree add -q ../linked topic; git switch -q new; git rev-parse topic new");
        assert!(records.iter().all(|record| repo.undo(&[record]).has_conflicts()));
        assert_eq!(repo.run("git rev-parse topic new"), expected);
    });
}

#[test]
fn checkout_stays_if_head_cannot_move_back() {
    with_repo(SETUP, |repo| {
        for (later, reset) in [
            ("git worktree add -q ../linked main", "git worktree remove ../linked"),
            ("git branch -f main $(git commit-tree -m Later HEAD^{tree})", ""),
            ("git commit -q --allow-empty -m Later", ""),
        ] {
            let record = repo.record("git switch topic; echo call > b");
            let expected = repo.run(&format!("{later}; git rev-parse HEAD; cat a"));
            assert!(repo.undo(&[&record]).has_conflicts(), "{later}");
            assert_eq!(repo.run("git rev-parse HEAD; cat a; git status -s"), expected, "{later}");
            repo.run(&format!("{reset}\ngit branch -f main $(git rev-list --max-parents=0 topic); git switch -q main"));
        }
    });
}

#[test]
fn head_stays_during_a_later_rebase() {
    with_repo("git switch -q --detach", |repo| {
        let record = repo.record("git commit --allow-empty -m Call");
        let expected = repo.run("git rebase -q --exec false HEAD~ 2> /dev/null || git rev-parse HEAD");
        assert!(repo.undo(&[&record]).has_conflicts());
        assert_eq!(repo.run("git rev-parse HEAD"), expected);
    });
}

#[test]
fn second_undo_of_several_commits_changes_nothing() {
    with_repo("", |repo| {
        let expected = repo.run(QUERY);
        let [first, second] = ["a", "b"].map(|name| repo.record(&format!("echo call > {name}; git commit -qam Call")));
        assert!(!repo.undo(&[&second, &first]).is_empty());
        assert!(repo.undo(&[&second, &first]).is_empty());
        assert_eq!(repo.run(QUERY), expected);
    });
}

#[test]
fn undo_drops_only_the_stash_entry_that_the_call_created() {
    with_repo("echo call > a", |repo| {
        let record = repo.record("git stash -m call");
        repo.run("echo later > b; git stash -qm later");
        repo.undo(&[&record]);
        assert_eq!(repo.run("git stash list --format=%s; cat a"), "On main: later\ncall\n");
    });
}
