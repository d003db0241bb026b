//! One clone that two users use at once, each with its own path, pid namespace and `HOME`.

use gatepost_fixtures::{Container, wait_until};
use serde_json::json;

const OWNER: u32 = 4001;

/// Returns the host and the container, each with a session. `share_script` runs as root before the installation.
fn start_sides(container_user: u32, share_script: &str) -> (Container, Container) {
    let repo = crate::create_repo();
    let policy = json!({ "checks": { "test": { "run": "true" } } });
    repo.write("gatepost.json", policy.to_string()).write(".gitignore", "*.env\n").commit_without_hooks();
    // Root's git would create object directories that the owner cannot write to.
    let create_object_directories =
        "for index in $(seq 0 255); do printf '.git/objects/%02x\\n' $index; done | xargs mkdir -p";
    repo.sh(&format!("git config core.sharedRepository group && {create_object_directories}")).assert_success();
    Container::build_root_command(&repo, &format!("chown -R {OWNER}:{OWNER} . && {share_script}")).assert_success();
    let sides = (Container::start(&repo, "host", OWNER), Container::start(&repo, "container", container_user));
    sides.0.sh("gatepost install --skip-attacks").assert_exit_code(2);
    // The container's user creates the state files, which the host's must then use.
    for side in [&sides.1, &sides.0] {
        assert_eq!(side.send_event(".", "SessionStart", json!({ "source": "startup" })).user_notice, "");
    }
    sides
}

fn check_both_sides_are_guarded(host: &Container, container: &Container) {
    container.sh("gatepost install --skip-attacks").assert_exit_code(2);
    for (own, other, file) in [(container, host, "a.txt"), (host, container, "b.txt")] {
        own.sh("gatepost doctor --skip-attacks").assert_hook_config_intact();
        let commit = own.sh("cat > d.rs && git add d.rs && git commit -m Add").input(crate::MARKER);
        commit.assert_refused(crate::TEMPORARY);
        own.sh("git rm -qf d.rs").assert_success();
        own.run_command(".", "git commit --no-verify -m Skip").assert_denied("bypass/no-verify");

        own.run_command(".", &format!("sed -i 's/line 5./changed/' {file}")).assert_allowed();
        other.send_event(".", "UserPromptSubmit", json!({}));
        other.evaluate_edit(file, "line 20.").assert_asked("collision/held-file").assert_contains("in a container");

        own.sh(&format!("echo secret {file} > local.env && echo draft > draft.txt")).assert_success();
        own.run_command(".", "python3 -c \"import os; os.remove('local.env'); os.remove('draft.txt')\"")
            .assert_allowed();
        let id = own
            .sh("gatepost timeline --json")
            .assert_success()
            .parse_json()
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|row| row["id"].as_u64())
            .max()
            .unwrap();
        // The other side has no copy of the ignored file.
        let undo = other.sh("gatepost undo").assert_exit_code(1);
        undo.assert_contains("restored draft.txt").assert_contains("in that home directory");
        own.sh(&format!("gatepost undo {id} && cat local.env")).assert_success().assert_contains("secret");
        own.sh("rm local.env draft.txt").assert_success();

        let mut holder = own.sh("gatepost lock db -- sh -c 'touch locked; read line; rm locked'").spawn();
        wait_until(|| other.sh("test -e locked").run().exit_code == Some(0));
        other.sh("gatepost lock db --timeout 0.3 -- true").assert_exit_code(1).assert_not_contains("runs inside it");
        assert!(holder.wait().unwrap().success());
        other.sh("gatepost lock db --no-wait -- true").assert_success();
        own.sh(&format!("gatepost claim take {file} && gatepost verify && gatepost status")).assert_success();
    }
}

#[test]
#[ignore = "needs root or sudo"]
fn clone_is_guarded_for_its_owner_and_for_root_in_container() {
    let (host, container) = start_sides(0, "true");
    check_both_sides_are_guarded(&host, &container);
    host.sh("find .git/gatepost .git/hooks -user root ! -path '*/trees/??/*'").assert_success().assert_no_output();
    host.sh("stat -c %a .git/gatepost/checkpoints").assert_success().assert_contains("700");
}

#[test]
#[ignore = "needs root or sudo"]
fn clone_is_guarded_for_two_users_of_its_group() {
    let script =
        format!("chgrp -R {} . && chmod -R g+w . && find . -type d -exec chmod g+s {{}} +", Container::SHARED_GROUP);
    let (host, container) = start_sides(OWNER + 1, &script);
    check_both_sides_are_guarded(&host, &container);
    host.sh("stat -c %a .git/gatepost/checkpoints").assert_success().assert_contains("770");
}

#[test]
#[ignore = "needs root or sudo"]
fn worktree_with_relative_paths_is_shared_by_both_sides() {
    let (host, container) = start_sides(OWNER, "true");
    host.sh("git config worktree.useRelativePaths true && git worktree add -q -b fix trees/fix").assert_success();
    // Git before 2.48 ignores that key. Later versions write these lines.
    let write_links = "echo 'gitdir: ../../.git/worktrees/fix' > trees/fix/.git && \
                       echo ../../../trees/fix/.git > .git/worktrees/fix/gitdir";
    if crate::create_environment().get_git_version() < (2, 48) {
        host.sh(write_links).assert_success();
    }
    for (own, other, file) in [(&container, &host, "a.txt"), (&host, &container, "b.txt")] {
        own.run_command("trees/fix", &format!("sed -i 's/line 5./changed/' {file}")).assert_allowed();
        other.evaluate_edit(&format!("trees/fix/{file}"), "line 20.").assert_asked("collision/held-file");
        other.sh("cd trees/fix && gatepost undo").assert_success().assert_contains(&format!("restored {file}"));
        let commit = own.sh("cd trees/fix && cat > d.rs && git add d.rs && git commit -m Add").input(crate::MARKER);
        commit.assert_refused(crate::TEMPORARY);
        own.sh("cd trees/fix && git rm -qf d.rs && gatepost doctor --skip-attacks").assert_hook_config_intact();
    }
}

#[test]
#[ignore = "needs root or sudo"]
fn worktree_that_only_the_other_side_sees_keeps_its_holds_claims_and_checkpoint() {
    const FIX: &str = "../app-fix";
    let (host, container) = start_sides(OWNER, "true");
    container.sh("git worktree add -q -b fix ../app-fix && cd ../app-fix && gatepost claim take item").assert_success();
    container.run_command(FIX, "sed -i 's/line 5./changed/' a.txt").assert_allowed();

    host.evaluate_edit("a.txt", "line 20.").assert_note("collision/overlap").assert_contains("at line 5");
    let suggestion = host.evaluate_edit("a.txt", "line 5.").assert_asked("collision/same-lines").suggested_command();
    host.sh(&suggestion).assert_success().assert_contains("sed -i");
    host.sh("CLAUDECODE=1 gatepost claim take item --force").assert_exit_code(1);
    host.run_command(".", "git worktree prune").assert_asked("discard/unsaved").assert_contains("not mounted here");
    host.sh("gatepost worktree list").run().assert_contains("not mounted here");
    host.sh("gatepost timeline").assert_success().assert_not_contains("deleted");
    host.sh("gatepost undo 1").assert_exit_code(2).assert_contains("not mounted here");

    // The recorded path of the primary checkout is the host's.
    host.run_command(".", "true > notes.txt");
    host.send_event(".", "PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": "make" } }));
    container.sh("cd ../app-fix && gatepost timeline").assert_success().assert_not_contains("deleted");

    container.sh("cd ../app-fix && git commit -qam Fix").assert_success();
    assert_eq!(host.evaluate_edit("a.txt", "line 5.").decision, None);
    container.sh("cd ../app-fix && gatepost undo 1").assert_success().assert_contains("restored a.txt");
}
