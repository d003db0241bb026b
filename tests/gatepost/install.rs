use std::time::Duration;

use gatepost_fixtures::Checkout;

use crate::{MARKER, SETTINGS, TEMPORARY, create_environment, create_installed_repo, create_repo};

/// Paths that uninstall intentionally retains.
const RETAINED_PATHS: [&str; 1] = [".git/gatepost"];

#[track_caller]
fn assert_commit_gate_active(repo: &Checkout) {
    repo.write("planted.rs", MARKER).sh("git add planted.rs && git commit -qm Planted").assert_refused(TEMPORARY);
    repo.sh("git rm -qf planted.rs").assert_success();
}

/// Copies the binaries under test and appends a byte to each, so that their hashes differ.
pub fn create_modified_build(repo: &Checkout) -> std::path::PathBuf {
    let directory = repo.environment.create_directory("other-build");
    let script = "for name in '' -pre-commit -push-guard -collision-gate; do cp \"$FROM/gatepost$name\" .; echo >> gatepost$name; done";
    directory.sh(script).env("FROM", &repo.environment.binary_directory).assert_success();
    directory.root
}

#[test]
fn install_turns_gates_on() {
    let repo = create_repo();
    repo.sh("gatepost doctor")
        .assert_exit_code(1)
        .assert_contains("The gates are off")
        .assert_contains("gatepost install");
    assert!(!repo.path(".git/gatepost").exists());
    repo.sh("gatepost install").assert_success().assert_contains("The gates are on");
    repo.sh("git status --porcelain").assert_success().assert_no_output();
    assert_commit_gate_active(&repo);
    repo.write("c.txt", "fine\n").commit().assert_success().assert_no_output();
    repo.sh("git push origin main").assert_refused("push/protected-ref");
}

#[test]
fn install_is_idempotent() {
    let repo = create_installed_repo();
    let before = repo.snapshot_files(&[]);
    repo.sh("gatepost install --skip-attacks").assert_hook_config_intact().assert_contains("nothing changed");
    repo.assert_unchanged(&before, &[]);
}

#[test]
fn dry_run_lists_changes_without_making_them() {
    let repo = create_repo();
    repo.write_executable(".git/hooks/pre-commit", "#!/bin/sh\ntrue\n");
    let before = repo.snapshot_files(&[]);
    repo.sh("gatepost install --dry-run")
        .assert_success()
        .assert_contains("would write")
        .assert_contains("would keep")
        .assert_contains("settings.local.json");
    repo.assert_unchanged(&before, &[]);
    let before = repo.clone().with_gatepost_installed().snapshot_files(&[]);
    repo.sh("gatepost uninstall --dry-run").assert_success().assert_contains("would remove");
    repo.assert_unchanged(&before, &[]);
}

#[test]
fn uninstall_restores_every_byte_in_each_layout() {
    let layouts = [
        "true",
        "rm -r .git/hooks .git/info",
        "touch package.json",
        "printf 'x' > .git/info/exclude; printf '#!/bin/sh\\ntrue' > .git/hooks/pre-push; chmod 700 .git/hooks/pre-push",
        "printf '#!/bin/sh\\ntrue' > .git/mine; chmod +x .git/mine; ln -s ../mine .git/hooks/commit-msg",
        "printf '#!/bin/sh\\necho $0' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
        "git config core.hooksPath .githooks",
        "git config core.hooksPath .githooks; git config include.path ../shared.gitconfig",
        "printf '.claude/*\\n!.claude/*.json\\n' > .gitignore",
        "git config --global core.hooksPath '~/hooks'",
        "mkdir .claude; printf '{\\r\\n\\t\"z\":1e3,\"hooks\":{\"Stop\":[]},\"a\":[ ]}' > .claude/settings.local.json",
        "mkdir .claude; printf '\\357\\273\\277{}' > .claude/settings.local.json; chmod 600 .claude/settings.local.json",
        "mkdir .claude; : > .git/shared.json; ln -s ../.git/shared.json .claude/settings.local.json",
    ];
    for layout in layouts {
        let repo = create_repo();
        repo.sh(layout).assert_success();
        let before = repo.snapshot_files(&RETAINED_PATHS);
        repo.clone()
            .with_gatepost_installed()
            .sh("! git status --porcelain -uall | grep claude && gatepost uninstall")
            .assert_success();
        repo.assert_unchanged(&before, &RETAINED_PATHS);
        repo.sh("gatepost doctor").assert_exit_code(1).assert_contains("The gates are off");
    }
}

#[test]
fn existing_hooks_behave_as_before_install() {
    let recorder = "#!/bin/sh\n{ printf '<%s>' \"$@\"; cat; } > \"$HOME/NAME.seen\"\ntest ! -e \"$HOME/fail-NAME\"\n";
    for (directory, setup) in [(".git/hooks", "true"), ("tools/hooks", "git config core.hooksPath tools/hooks")] {
        let repo = create_repo();
        for hook in ["pre-commit", "prepare-commit-msg", "commit-msg", "pre-push", "post-commit"] {
            repo.write_executable(&format!("{directory}/{hook}"), &recorder.replace("NAME", hook));
        }
        repo.sh(setup).assert_success();
        repo.write("c.txt", "c\n").commit_without_hooks();
        let script = "rm ~/*.seen; git commit -q --amend -C HEAD && git push -qn origin HEAD~:refs/heads/x HEAD~:refs/heads/y && cat ~/*.seen";
        let expected_output = repo.sh(script).assert_success().stdout;
        assert!(expected_output.contains("refs/heads/y"), "{expected_output}");

        let repo = repo.with_gatepost_installed();
        repo.sh("git status --porcelain").assert_success().assert_no_output();
        assert_eq!(repo.sh(script).assert_success().stdout, expected_output);
        assert_commit_gate_active(&repo);
        repo.sh("git push origin main").assert_refused("push/protected-ref");
        repo.sh("touch ~/fail-pre-push; git push -q origin HEAD:refs/heads/x").assert_exit_code(1);
        repo.sh("touch ~/fail-pre-commit; git commit -q --allow-empty -m Empty").assert_exit_code(1);
    }
}

#[test]
fn chained_hook_keeps_its_program_name() {
    let repo = create_repo();
    repo.write_executable(".git/hooks/pre-commit", "#!/bin/sh\nbasename \"$0\" > \"$HOME/name\"\n");
    let repo = repo.with_gatepost_installed();
    assert_commit_gate_active(&repo);
    repo.write("c.txt", "c\n").commit().assert_success();
    assert_eq!(repo.sh("cat ~/name").assert_success().stdout, "pre-commit\n");
}

#[test]
fn install_forwards_to_unmodified_global_hooks_directory() {
    let repo = create_repo();
    let global_hooks = repo.environment.create_directory("global-hooks");
    global_hooks.write_executable("commit-msg", "#!/bin/sh\ngrep -q TICKET \"$1\"\n");
    repo.sh("git config --global core.hooksPath \"$DIRECTORY\"").env("DIRECTORY", &global_hooks.root).assert_success();
    let before = global_hooks.snapshot_files(&[]);
    let repo = repo.with_gatepost_installed();
    global_hooks.assert_unchanged(&before, &[]);
    assert_commit_gate_active(&repo);
    repo.sh("git commit --allow-empty -m plain").assert_exit_code(1);
    repo.sh("git commit --allow-empty -m TICKET").assert_success();
}

#[test]
fn reinstall_loses_no_hook_that_replaced_a_shim() {
    let repo = create_repo();
    repo.write_executable(".git/hooks/pre-commit", "#!/bin/sh\necho first\n");
    let repo = repo.with_gatepost_installed();
    repo.write_executable(".git/hooks/pre-commit", "#!/bin/sh\necho second\n");
    repo.sh("echo 'echo appended' >> .git/hooks/commit-msg && gatepost install --skip-attacks")
        .assert_hook_config_intact()
        .assert_contains("pre-commit.before-gatepost.set-aside is kept, and no longer runs");
    repo.sh("git commit --allow-empty -m Empty")
        .assert_success()
        .assert_contains("second")
        .assert_not_contains("first")
        .assert_not_contains("appended");
    assert!(repo.read(".git/hooks/pre-commit.before-gatepost.set-aside").contains("echo first"));
    assert!(repo.read(".git/hooks/commit-msg.set-aside").ends_with("echo appended\n"));
    assert_commit_gate_active(&repo);
}

#[test]
fn each_edit_of_a_shim_is_set_aside_under_its_own_name() {
    let repo = create_installed_repo();
    repo.sh("echo '# first' >> .git/hooks/pre-push && gatepost install --skip-attacks").assert_hook_config_intact();
    repo.sh("echo '# second' >> .git/hooks/pre-push && gatepost uninstall").assert_success();
    assert!(repo.read(".git/hooks/pre-push.set-aside").ends_with("# first\n"));
    assert!(repo.read(".git/hooks/pre-push.set-aside.2").ends_with("# second\n"));
    assert!(!repo.path(".git/hooks/pre-push").exists());
}

#[test]
fn invalid_settings_exit_1_with_git_hooks_installed() {
    let repo = create_repo();
    repo.write(SETTINGS, "{ \"a\": 1, }")
        .sh("gatepost install --skip-attacks")
        .assert_exit_code(1)
        .assert_contains("Claude Code is not configured")
        .assert_contains("line 1");
    assert_commit_gate_active(&repo);
}

#[test]
fn invalid_policy_aborts_install_before_registering_hooks() {
    let repo = create_repo();
    repo.write("gatepost.json", "{\n  \"directPsuh\": \"people\"\n}")
        .sh("gatepost install")
        .assert_exit_code(2)
        .assert_contains("line 2")
        .assert_contains("directPush");
    assert!(!repo.path(".git/hooks/pre-commit").exists());
}

#[test]
fn killed_install_can_be_resumed() {
    let repo = create_repo();
    repo.write_executable(".git/hooks/pre-commit", "#!/bin/sh\necho mine\n").write(SETTINGS, "{\"a\":1}");
    let before = repo.snapshot_files(&RETAINED_PATHS);
    let steps = [
        ".git/gatepost/receipt.json",
        ".git/hooks/gatepost/bin/gatepost-push-guard",
        ".git/hooks/commit-msg",
        ".git/hooks/pre-commit.before-gatepost",
        ".git/hooks/prepare-commit-msg",
    ];
    for step in steps {
        let mut install = repo
            .environment
            .build_command(&repo.root, repo.environment.binary_directory.join("gatepost"))
            .args(["install"])
            .spawn();
        while !repo.path(step).exists() && install.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(50));
        }
        install.kill().unwrap();
        install.wait().unwrap();
        repo.clone().with_gatepost_installed().sh("git hook run pre-commit").assert_success().assert_contains("mine");
        repo.sh("gatepost uninstall").assert_success();
        repo.assert_unchanged(&before, &RETAINED_PATHS);
    }
}

#[test]
fn agent_may_only_install_or_repair_same_build() {
    let repo = create_repo();
    repo.sh("gatepost install --skip-attacks").as_agent().assert_hook_config_intact();
    repo.sh("rm .git/hooks/pre-push .git/hooks/gatepost/bin/* && gatepost install --skip-attacks")
        .as_agent()
        .assert_hook_config_intact();
    repo.sh("gatepost uninstall").as_agent().assert_exit_code(1).assert_contains("only a person");
    let other = create_modified_build(&repo);
    repo.sh("\"$OTHER/gatepost\" install")
        .env("OTHER", &other)
        .as_agent()
        .assert_exit_code(1)
        .assert_contains("only a person");
    repo.sh("gatepost doctor --skip-attacks").assert_hook_config_intact();
    repo.sh("rm .git/gatepost/receipt.json").assert_success();
    repo.sh("\"$OTHER/gatepost\" install")
        .env("OTHER", &other)
        .as_agent()
        .assert_exit_code(1)
        .assert_contains("only a person");
    repo.sh("\"$OTHER/gatepost\" install --skip-attacks").env("OTHER", &other).assert_hook_config_intact();
}

#[test]
fn install_works_from_worktree_submodule_and_bare_clone() {
    let repo = create_repo();
    let linked = repo.add_worktree("linked").with_gatepost_installed();
    assert!(repo.path(SETTINGS).exists());
    assert_commit_gate_active(&linked);
    assert_commit_gate_active(&repo);

    repo.sh("git submodule -q add ../repo.git module").assert_success();
    assert_commit_gate_active(&repo.create_subdirectory("module").with_gatepost_installed());

    let parent = repo.environment.create_directory("");
    parent
        .sh("git clone -q --bare repo.git bare.git && git -C bare.git worktree add -q ../of-bare -b work")
        .assert_success();
    assert_commit_gate_active(&parent.create_subdirectory("of-bare").with_gatepost_installed());
    repo.sh("gatepost doctor --skip-attacks").assert_hook_config_intact();
}

#[test]
fn shell_metacharacters_in_directory_name_are_escaped() {
    for setup in ["true", "git config core.hooksPath elsewhere"] {
        let repo = create_environment().create_clone("it's $(touch pwned) `x` \"caf\u{e9}\" \\ %s", "");
        repo.sh(setup).assert_success();
        let output = repo.sh("gatepost install --skip-attacks").assert_hook_config_intact();
        assert!(output.combined_output().is_ascii());
        assert_commit_gate_active(&repo);
        repo.sh("find .. -name pwned").assert_success().assert_no_output();
    }
}

#[test]
fn default_ascii_level_is_lookalikes_in_ascii_repository() {
    let plain = create_repo();
    plain.sh("gatepost install --skip-attacks -v").assert_exit_code(2).assert_contains("ascii level: lookalikes");
    plain.write("new.md", "wait \u{2014} go\n").commit().assert_refused("ascii/lookalike");
}

#[test]
fn default_ascii_level_is_hazards_in_typographic_repository() {
    let typographic = create_repo();
    typographic
        .write("old.md", "wait \u{2014} go\n")
        .commit_without_hooks()
        .sh("gatepost install --skip-attacks -v")
        .assert_exit_code(2)
        .assert_contains("ascii level: hazards");
    typographic.write("new.md", "more \u{2014} go\n").commit().assert_success();
}

#[test]
fn first_commit_in_empty_repository_is_checked() {
    let repo = create_environment().create_directory("empty");
    repo.sh("git init -q -b dev").assert_success();
    let repo = repo.with_gatepost_installed();
    assert_commit_gate_active(&repo);
    repo.write("a.txt", "a\n").commit().assert_success();
}

#[test]
fn existing_hook_can_fix_commit_before_check_in_each_layout() {
    for (directory, setup) in [(".git/hooks", "true"), ("../tools", "git config core.hooksPath ../tools")] {
        let repo = create_repo();
        repo.write_executable(
            &format!("{directory}/pre-commit"),
            "#!/bin/sh\necho fixed > a.rs && git add a.rs && test ! -e ~/fail\n",
        );
        repo.sh(setup).assert_success();
        let repo = repo.with_gatepost_installed();
        repo.write("a.rs", MARKER).commit().assert_success();
        repo.write("b.rs", MARKER).sh("git add -A && GIT_EDITOR='touch ~/edited' git commit").assert_refused(TEMPORARY);
        repo.sh("test ! -e ~/edited && touch ~/fail && ! git commit -m Stopped && git commit -nm Skipped")
            .assert_success();
    }
}

#[test]
fn original_hooks_path_survives_state_directory_removal() {
    let repo = create_repo();
    repo.sh("git config core.hooksPath .husky").assert_success();
    repo.clone()
        .with_gatepost_installed()
        .sh("rm -r .git/gatepost && gatepost install --skip-attacks")
        .assert_hook_config_intact();
    repo.sh("gatepost uninstall >/dev/null && git config core.hooksPath").assert_success().assert_contains(".husky");
}

#[test]
fn primary_with_separate_git_directory_is_found_from_worktrees() {
    let repo = create_repo();
    repo.sh("git init -q --separate-git-dir ../store && gatepost install --skip-attacks").assert_hook_config_intact();
    let linked = repo.add_worktree("linked");
    linked.sh("gatepost doctor --skip-attacks").assert_hook_config_intact();
    linked.sh("gatepost uninstall").assert_success();
    assert!(!repo.path(".claude").exists());
}
