//! Tests of git command-line parsing.

use gatepost_shell::GitCall;

use crate::context::{TestContext, assert_cases};

/// Compares the last git call's action in its debug form, without wrappers and without fields that are off or empty.
fn assert_actions(cases: &[(&str, &str)]) {
    let context = TestContext::new();
    assert_cases(cases, |command| {
        let text = format!("{:?}", context.list_git_calls(command).pop().unwrap().action).replace(['"', ','], "");
        let text = text.replace("[]", "None").replace(['(', ')', '{', '}', '[', ']'], " ").replace(": true", "");
        let mut words: Vec<_> = text.split_whitespace().filter(|word| !["Some", "Known"].contains(word)).collect();
        while let Some(index) = words.iter().position(|word| ["false", "None"].contains(word)) {
            words.drain(index - usize::from(words[index - 1].ends_with(':'))..=index);
        }
        words.dedup();
        words.join(" ").replace("stash@ ", "stash@")
    });
}

fn assert_calls(cases: &[(&str, &str)], describe: impl Fn(&TestContext, GitCall) -> String) {
    let context = TestContext::new();
    assert_cases(cases, |command| describe(&context, context.list_git_calls(command).pop().unwrap()));
}

#[test]
fn equivalent_invocations_parse_to_same_action() {
    let spellings = [
        "git reset --hard",
        "git reset --soft -q --har",
        "/usr/lib/git-core/git-reset --hard",
        "\\git --no-pager -C . reset --hard --",
        "$(which git) reset --hard",
        "sudo -u me env A=1 timeout -s 9 5 nice -n 1 git reset --hard",
        "git again",
        "git -c alias.x='reset --hard' x",
        "git -c alias.y=nuke -c 'alias.x=!git y' x",
        "git config alias.x 'reset --hard'; git x",
        "git -c alias.x.command='reset --hard' x",
        "git config alias.x status; git config alias.x.command 'reset --hard'; git x",
        "git submodule foreach 'git reset --hard'",
    ];
    assert_actions(&spellings.map(|command| (command, "Reset mode: Hard")));
}

#[test]
fn read_only_invocations_parse_to_read() {
    let reads = [
        "git status",
        "git log --grep merge -n 3",
        "git stash list",
        "git apply --check p",
        "git config core.hooksPath",
        "git config get --all core.hooksPath",
        "git config --get-regexp core .",
        "git clean -fdn",
        "git add -An",
        "git branch --merged main",
        "git worktree prune -n",
        "git reset --hard -h",
        "git --help reset --hard",
        "git lfs ls-files",
        "git reflog -n 5 main",
        "git reflog expire --dry-run --expire=now --all",
        "git remote -v",
        "git tag -l 'v*'",
        "git symbolic-ref --short HEAD",
        "git submodule status",
        "git sparse-checkout list",
        "git diff --output-indicator-new=x",
    ];
    assert_actions(&reads.map(|command| (command, "Read")));
}

#[test]
fn subcommands_that_may_write_are_not_reads() {
    assert_actions(&[
        ("git flow feature start x", "Extension"),
        ("git lfs pull", "Other"),
        ("git diff --output=a.txt", "Other"),
        ("git stash show -p --output a.txt", "Other"),
        ("git bugreport", "Other"),
        ("git difftool", "Other"),
        ("git fsck --lost-found", "Other"),
        ("git tag -d v1", "Other"),
        ("git update-index --force-remove a.txt", "ModifyWorktree"),
        ("GIT_INDEX_FILE=x git update-index --add a.txt", "Other"),
    ]);
}

#[test]
fn ref_plumbing_reports_its_targets() {
    assert_actions(&[
        ("git update-ref -m why refs/heads/x y", "UpdateRef branch: x target: y"),
        ("git update-ref refs/heads/x 0000000000000000000000000000000000000000", "UpdateRef branch: x"),
        ("git update-ref -d refs/heads/$X", "UpdateRef branch: Unknown"),
        ("git update-ref -d refs/notes/$X", "Other"),
        ("git update-ref HEAD y", "Reset mode: Soft target: y"),
        ("echo 'delete refs/heads/x' | git update-ref --stdin", "UpdateRef branch: x"),
        ("git refs update refs/heads/x y", "UpdateRef branch: x target: y"),
        ("git symbolic-ref HEAD refs/heads/x", "Switch target: x"),
        ("git reflog drop refs/stash", "Stash Clear"),
        ("git reflog expire --expire=now main", "Other"),
        ("git fetch --depth 1 origin +a:b", "Fetch remote: origin refspecs: +a:b"),
    ]);
}

#[test]
fn checkout_distinguishes_revisions_from_paths() {
    assert_actions(&[
        ("git checkout -- a", "Restore paths: a worktree overlay"),
        ("git checkout .", "Restore paths: . worktree overlay"),
        ("git checkout main -- a", "Restore source: main paths: a staged worktree overlay"),
        (
            "git checkout x",
            "Ambiguous word: x if_revision: Switch target: x if_path: Restore paths: x worktree overlay",
        ),
        ("git checkout -fB n main", "Switch target: main new_branch: n resets_branch force"),
        ("git checkout -f", "Switch force"),
        ("git checkout -t origin/x", "Switch target: origin/x new_branch: x"),
        ("git switch --disc $B", "Switch target: Unknown force"),
        ("git switch -f --no-force x", "Switch target: x"),
        ("git restore -S a", "Restore source: HEAD paths: a staged"),
        ("git restore -SWs v1 a", "Restore source: v1 paths: a staged worktree"),
        ("echo a | git restore --pathspec-from-file=-", "Restore paths: a worktree"),
        ("git checkout-index -af", "Restore paths: . worktree overlay"),
        ("git read-tree -u --reset HEAD", "ReadTree trees: HEAD force"),
        ("git reset HEAD a", "Reset mode: Mixed target: HEAD paths: a"),
    ]);
}

#[test]
fn actions_include_operands_and_flags() {
    assert_actions(&[
        ("git add -u", "Add blanket tracked_only"),
        ("git add ./", "Add paths: ./ blanket"),
        ("git add -A sub", "Add paths: sub"),
        ("git commit -am a.txt --amend", "Commit all amend"),
        ("git commit -i a -m\"$X\"", "Commit paths: a include"),
        ("git clean -ffdxe keep sub", "Clean paths: sub directories ignored: Also excludes: keep force: 2"),
        ("git rm -rf a", "Rm paths: a force recursive"),
        ("git mv -f a b", "Mv sources: a destination: b force"),
        ("git push origin +x", "Push remote: origin refspecs: +x force"),
        ("git stash -um pop -- a", "Stash Push paths: a untracked"),
        ("git stash save -a some words", "Stash Push untracked ignored"),
        ("git stash drop -q 2", "Stash Drop stash@2"),
        ("git stash clear", "Stash Clear"),
        ("make | xargs git branch -D", "DeleteBranches names: Unknown force"),
        ("git branch -f x y", "ResetBranch name: x target: y"),
        ("git branch -M x", "RenameBranch to: x force"),
        ("git worktree remove -f ../x", "RemoveWorktree worktree: ../x force: 1"),
        ("git rebase --onto a b", "Integrate verb: Rebase step: Start revisions: b onto: a"),
        ("git merge --ab", "Integrate verb: Merge step: Abort"),
        ("git bisect good", "Bisect"),
        ("git config --global Core.HooksPath -x", "Config file: Global change: Set key: core.hookspath value: -x"),
        ("git config unset --worktree Hook.Ours.Event", "Config file: Worktree change: Unset key: hook.Ours.event"),
        ("git config --remove-section Hook.Ours", "Config file: Local change: RemoveSection section: hook.Ours"),
        ("git $VERB", "Unknown"),
        ("git loop", "Extension"),
    ]);
}

#[test]
fn no_verify_parsing_matches_git() {
    let cases = [
        ("git commit -qnm x", "true"),
        ("git commit --no-veri", "true"),
        ("git push --no-verify", "true"),
        ("git merge x --no-verify", "true"),
        ("git pull --no-verify", "true"),
        ("git rebase --no-verify x", "true"),
        ("git am -n", "true"),
        ("git commit -n --verify", "false"),
        ("git commit -m -n -mn -- -n", "false"),
        ("git commit -m 'uses sh -n'", "false"),
        ("git push -n", "false"),
        ("git merge -n --no-verify-signatures x", "false"),
    ];
    assert_calls(&cases, |_, call| call.skips_hooks.to_string());
}

#[test]
fn settings_come_from_options_and_variables() {
    let cases = [
        ("git -c 'Core.HooksPath=/x y' -c a.B.c commit", "core.hookspath=/x y a.B.c=true"),
        ("git -c core.hooksPath=$X commit", "core.hookspath=?"),
        ("V=1 git --config-env a.b=V commit", "a.b=1"),
        ("export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=a.b GIT_CONFIG_VALUE_0=c; git commit", "a.b=c"),
        ("GIT_CONFIG_PARAMETERS=\"'a.b'='c' 'd.e=f'\" git commit", "a.b=c d.e=f"),
        ("GIT_CONFIG_GLOBAL=/dev/null git commit", "replaced"),
        ("HOME=/x; git commit", "replaced"),
        ("env GATEPOST_OVERRIDE=$X sh -c 'git commit'", "overrides"),
        ("GATEPOST_OVERRIDE=x; git commit", ""),
    ];
    assert_calls(&cases, |_, call| {
        let settings = call.settings.iter().map(|(key, value)| format!("{key}={}", value.as_deref().unwrap_or("?")));
        let flags = [call.config_files_replaced.then_some("replaced"), call.overrides_gatepost.then_some("overrides")];
        settings.chain(flags.into_iter().flatten().map(String::from)).collect::<Vec<_>>().join(" ")
    });
}

#[test]
fn git_paths_reflect_options_and_variables() {
    let cases = [
        ("git -C sub -C '' -C deep status", "sub/deep"),
        ("D=door; git -C $D status", "../other"),
        ("git --git-dir=g -C sub --work-tree .. status", "sub sub/g ."),
        ("GIT_DIR=../other/.git git status", ". ../other/.git"),
        ("git -C $D status", "?"),
        ("GIT_WORK_TREE=$D git status", "?"),
    ];
    assert_calls(&cases, |context, call| {
        let paths = call.paths.map(|git_paths| [Some(git_paths.cwd), git_paths.git_dir, git_paths.work_tree]);
        paths.map_or("?".into(), |paths| {
            paths.iter().flatten().map(|path| context.shorten_path(path)).collect::<Vec<_>>().join(" ")
        })
    });
}

#[test]
fn shell_aliases_run_at_the_root_with_their_arguments() {
    TestContext::new().assert_bash_effects(&[("cd sub; git wipe empty", "rm -r empty")]);
}
