//! The `discard` gate's verdicts on work that no session owns.

use gatepost_fixtures::Checkout;
use gatepost_verdict::Severity;

use crate::support::{evaluate_command, run_in_clone};

const OTHERS_WORK: &str = "discard/others-work";
const UNKNOWN_TARGET: &str = "discard/unknown-target";

/// Asserts that `command` needs approval because of `rule`, and returns that finding's message.
#[track_caller]
fn assert_asks(repo: &Checkout, command: &str, rule: &str) -> String {
    let findings = evaluate_command(repo, command);
    assert!(findings.iter().all(|finding| finding.severity != Severity::Deny), "{command}: {findings:#?}");
    let finding = findings.iter().find(|finding| finding.severity == Severity::Ask && finding.rule.to_string() == rule);
    finding.unwrap_or_else(|| panic!("{command}: no {rule} in {findings:#?}")).to_string()
}

#[track_caller]
fn assert_passes(repo: &Checkout, command: &str) {
    let findings = evaluate_command(repo, command);
    assert!(findings.is_empty(), "{command}: {findings:#?}");
}

/// Creates the branch `topic`, with one commit that `main` lacks.
fn create_topic_branch(repo: &Checkout) {
    repo.sh("git switch -qc topic && sed -i 's/line 5./five/' a.txt && git commit -qam Five && git switch -q main")
        .assert_success();
}

/// Creates the untracked file `n.txt`, which the branch `other` tracks.
fn create_untracked_file(repo: &Checkout) {
    repo.sh("git switch -qc other && echo x > n.txt && git add . && git commit -qm N && git switch -q main")
        .assert_success();
    repo.write("n.txt", "mine\n");
}

#[test]
fn staged_change_is_lost_only_after_unstaging() {
    run_in_clone(|repo| {
        repo.replace("a.txt", "line 1.", "staged").sh("git add a.txt").assert_success();
        assert_passes(repo, "git checkout -- a.txt");
        assert_asks(repo, "git reset && git checkout -- a.txt", OTHERS_WORK);
    });
}

#[test]
fn discarding_a_mode_change_asks() {
    run_in_clone(|repo| {
        repo.sh("chmod +x a.txt").assert_success();
        for command in ["git reset --hard", "git checkout -- a.txt", "rm a.txt"] {
            assert_asks(repo, command, OTHERS_WORK);
        }
        repo.sh("git stash -q").assert_success();
        assert_asks(repo, "git stash drop", OTHERS_WORK);
        repo.sh("git stash apply -q").assert_success();
        assert_passes(repo, "git stash drop");
    });
}

#[test]
fn without_file_mode_only_a_staged_mode_change_is_work() {
    run_in_clone(|repo| {
        repo.sh("git config core.fileMode false && chmod +x a.txt").assert_success();
        assert_passes(repo, "git reset --hard; rm a.txt");
        repo.sh("git update-index --chmod=+x b.txt").assert_success();
        assert_asks(repo, "git reset --hard", OTHERS_WORK);
    });
}

#[test]
fn forced_checkout_over_untracked_file_asks() {
    run_in_clone(|repo| {
        create_untracked_file(repo);
        assert!(assert_asks(repo, "git checkout -f other", OTHERS_WORK).contains("n.txt"));
    });
}

#[test]
fn hard_reset_loses_untracked_file_only_after_staging() {
    run_in_clone(|repo| {
        create_untracked_file(repo);
        assert_passes(repo, "git reset --hard");
        assert_asks(repo, "git add . && git reset --hard", OTHERS_WORK);
        assert_passes(repo, "git stash -u && git reset --hard && git clean -fd");
    });
}

#[test]
fn deleting_branches_asks_only_if_no_other_branch_has_their_commits() {
    run_in_clone(|repo| {
        create_topic_branch(repo);
        repo.sh("git branch twin topic").assert_success();
        assert_passes(repo, "git branch -D topic");
        for command in ["git branch -D topic twin", "git branch -D twin -f topic"] {
            let message = assert_asks(repo, command, OTHERS_WORK);
            assert!(message.contains("1 commit on"), "{command}: {message}");
        }
    });
}

#[test]
fn only_forced_update_of_unmerged_branch_asks() {
    run_in_clone(|repo| {
        create_topic_branch(repo);
        for command in
            ["git branch -D topic", "git branch -f topic main", "git checkout -B topic", "git branch -M main topic"]
        {
            assert_asks(repo, command, OTHERS_WORK);
        }
        assert_passes(repo, "git branch -d topic");
    });
}

#[test]
fn only_squash_merged_commits_may_be_dropped() {
    run_in_clone(|repo| {
        create_topic_branch(repo);
        repo.sh("git merge -q --squash topic && git commit -qm Squashed").assert_success();
        repo.replace("a.txt", "line 25.", "later").commit_without_hooks();
        assert_passes(repo, "git branch -D topic");
        assert_asks(repo, "git reset --hard HEAD^", OTHERS_WORK);
    });
}

#[test]
fn destructive_git_command_with_unknown_target_asks() {
    run_in_clone(|repo| {
        for command in [
            "cd $(./x) && git clean -fd",
            "git checkout -f $(./x)",
            "git checkout -- $(./x)",
            "git branch -D $(./x)",
            "git reset --hard $(./x)",
        ] {
            assert_asks(repo, command, UNKNOWN_TARGET);
        }
    });
}

#[test]
fn other_commands_with_unknown_target_pass() {
    run_in_clone(|repo| {
        assert_passes(repo, "rm -rf $(./x); cd $(./x) && git commit -m x; git checkout $(./x); git add $(./x)");
    });
}

#[test]
fn discard_by_several_commands_asks() {
    run_in_clone(|repo| {
        repo.write("dir/c.txt", "old\n").commit_without_hooks().write("dir/c.txt", "the person's\n");
        for command in ["mv dir old && rm -rf old", "git stash && git stash drop"] {
            assert_asks(repo, command, OTHERS_WORK);
        }
        assert_asks(repo, "git checkout $(git diff --name-only)", UNKNOWN_TARGET);
        assert_passes(repo, "mv dir new; git stash && git stash apply && git stash drop");
    });
}

#[test]
fn forced_submodule_command_or_reverse_apply_asks_only_if_dirty() {
    run_in_clone(|repo| {
        repo.sh("git submodule -q add ../repo.git module && git commit -qm Module").assert_success();
        assert_passes(repo, "git submodule update --force; git diff | git apply -R");
        repo.write("module/a.txt", "the person's\n");
        assert_passes(repo, "git submodule update --init");
        assert_asks(repo, "git submodule deinit -f module", OTHERS_WORK);
        assert_asks(repo, "git diff | git apply -R", UNKNOWN_TARGET);
    });
}

#[test]
fn uncommon_discard_asks_unlike_its_negative_control() {
    let (edited, staged) = ("echo x > a.txt", "echo x > a.txt && git add a.txt");
    let cases = [
        ("echo x > new && git stash -qu", "git stash drop", "git stash list"),
        (edited, "git mv -f b.txt a.txt", "git mv -f b.txt dir"),
        ("echo x > dir/c.txt", "git mv -f b.txt dir/c.txt", "git mv -f b.txt dir"),
        ("echo x > dir/c.txt && echo dir >> .git/info/exclude", "rm -r dir", "rm -rf dir/nothing"),
        (edited, "git rm -f a.txt", "git rm -f --cached a.txt"),
        (staged, "git reset --merge", "git reset; git restore --staged a.txt"),
        (edited, "git reset --hard", "git reset --merge; git merge --abort; git submodule update --force"),
        (edited, "git stash && git stash clear", "git stash && git reset --hard"),
        (edited, "git stash && git stash pop && git reset --hard", "git commit -am x && git reset --hard"),
        (edited, "git commit -am x && git reset HEAD^ && git checkout .", "git commit -m x a.txt && git checkout ."),
        (edited, "git stash --staged; git checkout .", "git commit -im x a.txt && git checkout ."),
        (staged, "git commit -m x b.txt; git reset --hard", "git commit -im x b.txt && git reset --hard"),
        ("echo x > new", "git add -u && git commit -m x; git clean -f", "git add . && git commit -m x; git clean -f"),
        ("echo x > new && git add new", "git reset && git clean -f", "git clean -f"),
        ("echo x > new && git config clean.requireForce no", "git clean", "git clean -n"),
        ("echo x > new && git config clean.requireForce yes", "git clean -f", "git clean"),
        ("git clone -q ../repo.git nested", "git clean -ffd", "git clean -fd"),
        ("mkdir new && echo x > new/.env && echo x > new/x", "git clean -fdx new", "git clean -fdx dir"),
    ];
    run_in_clone(|repo| {
        repo.write("dir/c.txt", "old\n").commit_without_hooks().write(".git/info/exclude", ".env\n");
        for (setup, discard, negative_control) in cases {
            repo.sh(&format!("git reset -q --hard && git stash clear && git clean -qffdx && {setup}")).assert_success();
            // No hooks are installed, so every commit has a `bypass/unwired` finding.
            let get_severity = |command| {
                let findings = evaluate_command(repo, command).into_iter();
                findings
                    .filter(|finding| finding.rule.to_string() != "bypass/unwired")
                    .map(|finding| finding.severity)
                    .max()
            };
            assert_eq!(get_severity(discard), Some(Severity::Ask), "{setup}: {discard}");
            assert!(get_severity(negative_control) <= Some(Severity::Note), "{setup}: {negative_control}");
        }
    });
}
