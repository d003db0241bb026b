//! The Claude Code plugin. `dist/test` tests its package.

use gatepost_fixtures::{Checkout, Client, Reply};
use serde_json::json;

use super::set_installed_version;
use crate::create_repo;
use crate::distribution::PROJECT_ROOT;

fn run_plugin_hook(checkout: &Checkout) -> Reply {
    let payload = json!({ "hook_event_name": "SessionStart", "session_id": "agent", "cwd": checkout.root });
    let command = checkout.sh("gatepost plugin-hook").env("CLAUDE_PROJECT_DIR", &checkout.root);
    let command = command.env("CLAUDE_PLUGIN_DATA", checkout.environment.root.join("plugin-data"));
    Reply::parse(&command.input(payload.to_string()).assert_success().stdout)
}

#[test]
fn plugin_reports_unguarded_clone_once_or_while_it_has_policy() {
    let repo = create_repo();
    run_plugin_hook(&repo.environment.create_directory("no-repository")).assert_allowed();
    run_plugin_hook(&repo).assert_failed_open("/gatepost:install");
    run_plugin_hook(&repo).assert_allowed();
    run_plugin_hook(repo.write("gatepost.json", "{}")).assert_failed_open("unguarded");
    // The client loads the team's hook only in the root directory.
    repo.sh("gatepost init --team").assert_success();
    run_plugin_hook(&repo).assert_allowed();
    run_plugin_hook(&repo.create_subdirectory("src")).assert_failed_open("unguarded");
}

#[test]
fn plugin_and_status_report_hooks_of_older_build() {
    let repo = create_repo().with_gatepost_installed();
    let get_outdated_hooks = || repo.sh("gatepost status --json").assert_success().parse_json()["outdatedHooks"].take();
    run_plugin_hook(&repo).assert_allowed();
    assert!(get_outdated_hooks().is_null());
    set_installed_version(&repo, "0.1.0");
    run_plugin_hook(&repo).assert_failed_open("the hooks run gatepost 0.1.0");
    assert_eq!(
        get_outdated_hooks(),
        json!({ "installedVersion": "0.1.0", "availableVersion": env!("CARGO_PKG_VERSION") })
    );
    repo.sh("gatepost status").assert_success().assert_contains("the hooks run gatepost 0.1.0");
}

#[test]
#[ignore = "needs the real client"]
fn real_client_runs_plugin_hook_and_has_its_programs_on_path() {
    let repo = create_repo();
    let assemble = "cp -R \"$PROJECT/dist/claude-plugin\" ../plugin && mkdir ../plugin/bin && ln -s \"$(command -v gatepost)\" ../plugin/bin";
    repo.sh(assemble).env("PROJECT", PROJECT_ROOT).assert_success();
    let plugin = repo.environment.root.join("plugin");
    let list_programs = Client::build_call_step("Bash", json!({ "command": "type -ap gatepost" }));
    let arguments = ["--plugin-dir", plugin.to_str().unwrap()];
    let transcript = Client::start_with_arguments("claude", &repo, "plugin", &arguments, &[list_programs]).finish();
    assert!(transcript.assert_call(0, "ok", "/plugin/bin/gatepost").contains_text("this clone is unguarded"));
}
