use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::holds::start_in_shared_worktree;
use crate::{MARKER, SETTINGS, TEMPORARY, create_installed_repo, create_repo_with_policy, find_allow_once_command};

const HOOK_CONFIG_RULE: &str = "bypass/wiring";
const GIT_CONFIG_RULE: &str = "bypass/hooks-config";
const POLICY_RULE: &str = "bypass/policy";

#[track_caller]
fn assert_all_denied(repo: &Checkout, rule: &str, commands: &[&str]) {
    let agent = Agent::start(repo, "agent");
    for command in commands {
        agent.evaluate_command(command).assert_denied(rule);
    }
}

#[test]
fn no_verify_is_denied() {
    let repo = create_installed_repo();
    repo.write("skip.sh", "git commit --no-veri -m x\n");
    assert_all_denied(
        &repo,
        "bypass/no-verify",
        &[
            "git commit --no-verify",
            "git commit -qnm x",
            "git push --no-verify",
            "git merge --no-verify x",
            "sh skip.sh",
        ],
    );
}

#[test]
fn git_config_that_disables_hooks_is_denied() {
    assert_all_denied(
        &create_installed_repo(),
        GIT_CONFIG_RULE,
        &[
            "git -c 'core.hooksPath=/dev/null' commit",
            "git -c hook.gatepost-pre-push.enabled=false push",
            "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=x git commit",
            "git config core.hooksPath x",
            "git -c core.hooksPath=x $(./x)",
            "git config --global CORE.HOOKSPATH x",
            "git config set hook.pre-commit.enabled false",
            "git config --unset hook.gatepost-pre-push.command",
            "git config --remove-section hook.gatepost-pre-push",
            "printf '[core]\\nhooksPath = x\\n' >> ~/.gitconfig",
            "printf '[core]\\nhooksPath = x\\n' >> .git/config",
        ],
    );
}

#[test]
fn gatepost_command_that_disables_gates_is_denied() {
    assert_all_denied(
        &create_installed_repo(),
        "bypass/switch",
        &[
            "gatepost off",
            "gatepost uninstall",
            "gatepost config --local directPush anyone",
            "GATEPOST_OVERRIDE=x git commit",
        ],
    );
}

#[test]
fn write_that_unregisters_hooks_is_denied() {
    assert_all_denied(
        &create_installed_repo(),
        HOOK_CONFIG_RULE,
        &[
            "rm .git/hooks/pre-commit",
            "mv .git/hooks .git/old",
            "chmod -x .git/hooks/*",
            "chmod -R -x .git/hooks",
            "echo exit > .git/hooks/pre-push",
            "touch .git/gatepost/off",
            "rm -r .git/gatepost",
            "rm -r .claude",
            "echo '{}' > .claude/settings.local.json",
            "echo '{\"disableAllHooks\": true}' > .claude/settings.json",
            "echo '{\"disableAllHooks\": true}' > ~/.claude/settings.json",
            "git clean -fdx",
            "git stash --all",
        ],
    );
}

#[test]
fn commands_that_keep_hooks_active_are_allowed() {
    let repo = create_installed_repo();
    repo.environment.create_clone("unguarded", "");
    let agent = Agent::start(&repo, "agent");
    let commands = [
        "git commit -m 'uses sh -n --no-verify'",
        "git commit --no-verify --verify -m x",
        "git push -n; git log -n 3; git config core.hooksPath; git config user.name x",
        "git -c core.hooksPath=/dev/null status",
        "git config --unset core.hooksPath; git config --unset hook.gatepost-pre-push.enabled; git config --unset user.name",
        "git config --global --unset hook.gatepost-pre-push.command; chmod -x a.txt; chmod -R -x .git/info; touch .git/hooks/pre-push",
        "git -C ../unguarded commit --no-verify; git -C ../unguarded config core.hooksPath x",
        "cat .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; echo true > .git/hooks/post-merge",
        "printf '[user]\\nname = x\\n' >> .git/config",
        "echo '{}' > .claude/settings.json",
        "git clean -fdx -e /.claude; git clean -fdX -e '!/.claude/**'",
        "gatepost install; gatepost config directPush; gatepost undo; gatepost off --help",
    ];
    commands.iter().for_each(|command| agent.evaluate_command(command).assert_allowed());
}

#[test]
fn git_clean_denial_suggests_excluding_settings() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    agent.evaluate_command("git clean -fdx").assert_denied(HOOK_CONFIG_RULE).assert_contains("add `-e /.claude`");
    agent.evaluate_command("git clean -fdX").assert_denied(HOOK_CONFIG_RULE).assert_contains("add `-e '!/.claude/**'`");
}

#[test]
fn unsetting_gatepost_hook_config_is_denied() {
    let repo = crate::create_repo();
    repo.sh("mkdir ~/hooks && git config --global core.hooksPath ~/hooks").assert_success();
    let agent = Agent::start(&repo.with_gatepost_installed(), "agent");
    let key = if agent.checkout.environment.get_git_version() < (2, 54) {
        "include.path"
    } else {
        "hook.gatepost-pre-commit.event"
    };
    agent.sh(&format!("git config --local {key}")).assert_success();
    agent.evaluate_command(&format!("git config --unset {key}")).assert_denied(GIT_CONFIG_RULE);
    agent
        .evaluate_command(&format!("git config --global --unset {key}; git config --unset core.editor"))
        .assert_allowed();
}

#[test]
fn settings_edit_passes_if_hook_config_is_preserved() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    agent.edit_file(SETTINGS, "\"hooks\": {", "\"permissions\": {\"allow\": []}, \"hooks\": {").assert_allowed();
    agent.evaluate_edit(SETTINGS, "Edit|Write", "Write").assert_denied(HOOK_CONFIG_RULE);
    agent
        .evaluate_edit(SETTINGS, "\"permissions\": {\"allow\": []},", "\"permissions\": {")
        .assert_denied(HOOK_CONFIG_RULE);
    agent.evaluate_edit(".git/hooks/pre-commit", "exit", "true").assert_denied(HOOK_CONFIG_RULE);
    agent.evaluate_command(&format!("sed -i s/a/b/ {SETTINGS}")).assert_asked(HOOK_CONFIG_RULE);
}

#[test]
fn policy_change_needs_one_approval_at_edit_or_commit() {
    let repo = create_repo_with_policy(r#"{"protectedPaths": ["specs/**"]}"#);
    let agent = Agent::start(&repo, "agent");
    agent.write_file("specs/a.md", "approved\n").assert_asked("bypass/protected-path");
    agent.run_command("git add -A && git commit -qm Spec").assert_allowed();
    agent.evaluate_command("rm -r specs").assert_asked("bypass/protected-path");
    agent.evaluate_command("gatepost config directPush anyone").assert_asked(POLICY_RULE);

    agent.edit_file("gatepost.json", "specs/**", "docs/**").assert_asked(POLICY_RULE);
    repo.write("gatepost.json", "{}");
    agent.sh("git commit -am 'Not what was approved'").assert_refused(POLICY_RULE);
    agent.run_command("git commit -qam 'Asked again'").assert_asked(POLICY_RULE);
    agent.sh("git rm -q gatepost.json && git commit -m Removed").assert_refused(POLICY_RULE);
}

#[test]
fn policy_from_parent_commit_or_trunk_needs_no_approval() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo.add_worktree("linked"), "agent");
    agent.run_command("git commit -q --allow-empty -m Own").assert_allowed();
    repo.write("gatepost.json", "{}").commit().assert_success();
    agent.run_command("git merge -q --no-commit main").assert_allowed();
    agent.checkout.write("gatepost.json", "{ }");
    agent.evaluate_command("git commit -qam 'Not as it came'").assert_asked(POLICY_RULE);
    agent.checkout.write("gatepost.json", "{}");
    agent.run_command("git commit -qm Merge && git reset -q --hard HEAD^").assert_allowed();
    agent.run_command("git checkout -q main gatepost.json").assert_allowed();
    agent.run_command("git commit -qm 'From trunk'").assert_allowed();
}

#[test]
fn session_is_notified_when_git_hooks_are_inactive() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo.add_worktree("linked"), "agent");
    agent.sh("git config extensions.worktreeConfig true && git config --worktree core.hooksPath none").assert_success();
    agent.evaluate_command("git push").assert_denied("bypass/unwired").assert_contains("it looks in");
    agent.send_event("SessionStart", json!({ "source": "resume" })).assert_note("bypass/unwired");
    Agent::start(&repo, "other").evaluate_command("git push").assert_allowed();
}

#[test]
fn config_change_that_removes_hooks_is_blocked() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    let send_config_change = || {
        agent
            .build_hook_command("ConfigChange")
            .input(agent.build_payload("ConfigChange", json!({ "file_path": repo.path(SETTINGS) })).to_string())
            .assert_success()
    };
    send_config_change().assert_no_output();
    repo.write(SETTINGS, "{}");
    assert_eq!(send_config_change().parse_json()["decision"], "block");
    repo.sh("gatepost off").assert_success();
    send_config_change().assert_no_output();
}

#[test]
fn allow_once_overrides_one_tool_call_once() {
    let (repo, _first, second) = start_in_shared_worktree();
    let reply = second.evaluate_command("git checkout a.txt");
    let allow_command = find_allow_once_command(&reply.assert_denied("discard/peer-work").text);
    second.sh(allow_command).assert_exit_code(1);
    repo.sh("gatepost allow-once 0123456789").assert_exit_code(2);
    repo.sh(allow_command).assert_success().assert_contains("discard/peer-work");
    second.evaluate_command("git reset --hard").assert_denied("discard/peer-work");
    second.evaluate_command("git checkout a.txt").assert_allowed();
    second.evaluate_command("git checkout a.txt").assert_denied("discard/peer-work");
    repo.sh("gatepost log && gatepost undo --list")
        .assert_success()
        .assert_contains("overridden")
        .assert_contains("1 file");
}

#[test]
fn allow_once_overrides_refused_commit() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    repo.write("c.rs", MARKER);
    let commit = || agent.sh("git add c.rs && git commit -qm C c.rs");
    repo.sh(find_allow_once_command(&commit().assert_refused(TEMPORARY).stderr)).assert_success();
    commit().assert_success().assert_contains("allowed once");
}
