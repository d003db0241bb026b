//! The hook command for Windows, in each shell that a client may run it in.

use gatepost_clients::{Client, Event};
use gatepost_core::platform::Platform;
use gatepost_fixtures::{Checkout, Cmd, TestEnvironment};
use gatepost_hook_config::entries::{ClientHookConfig, HookScope};
use gatepost_hook_config::team::{TeamHook, build_team_hook};
use gatepost_policy::OnFailure;
use gatepost_repo::state::StateDirectory;

use crate::get_state;

const CLONE_GATE: &str = ".git/hooks/gatepost/bin/gatepost-collision-gate";
const USER_GATE: &str = "user/gatepost/bin/gatepost-collision-gate";
const PAYLOAD: &str = r#"{"session_id": "a"}"#;

/// Checks the commands with `run_command`, which runs one in a directory and gives it [`PAYLOAD`].
fn assert_commands_work(run_command: impl Fn(&Checkout, &str) -> Cmd) {
    let repo = TestEnvironment::new("").create_directory("it's a \u{2019}$repo [1]");
    repo.sh("git init -q").assert_success();
    repo.write(".git/gatepost/receipt.json", "{}");
    let run = |scope, state| {
        let config = ClientHookConfig { client: Client::DEFAULT, scope, state };
        run_command(&repo, &config.build_command_for(Platform::Windows, Event::PreToolUse)).assert_success()
    };
    let run_for_clone = || run(HookScope::Clone(OnFailure::Block), get_state(&repo));
    let run_for_user = || run(HookScope::User, StateDirectory::from_common_dir(&repo.path("user")));

    assert_eq!(run_for_clone().parse_json()["hookSpecificOutput"]["permissionDecision"], "deny");
    run_for_user().assert_contains("gatepost install --user");

    for gate in [CLONE_GATE, USER_GATE] {
        repo.write_executable(gate, "#!/bin/sh\necho \"$* $(cat)\"\n");
    }
    assert_eq!(run_for_clone().combined_output().trim(), format!("claude-code {PAYLOAD}"));
    assert_eq!(run_for_user().combined_output().trim(), format!("claude-code --user {PAYLOAD}"));
    let moved_state = StateDirectory::from_common_dir(&repo.path("moved/.git"));
    run(HookScope::Clone(OnFailure::Block), moved_state).assert_contains(PAYLOAD);

    repo.write_executable(CLONE_GATE, "#!/bin/sh\nexit 101\n");
    run_for_clone().assert_contains("missing or cannot run");
    repo.write(".git/gatepost/off", "");
    run_for_clone().assert_no_output();

    let run_team_hook = |client| match build_team_hook(client, Some("it's #> here")) {
        TeamHook::Command(command) => run_command(&repo, &command).assert_success(),
        TeamHook::Plugin(_) => unreachable!(),
    };
    run_team_hook(Client::DEFAULT).assert_no_output();
    run_team_hook(Client::Gemini).assert_contains("unguarded");
    repo.sh(r#"mkdir -p ~/.local/share/gatepost && echo '["gemini"]' > ~/.local/share/gatepost/receipt.json"#)
        .assert_success();
    run_team_hook(Client::Gemini).assert_no_output();
    std::fs::remove_file(repo.path(".git/gatepost/receipt.json")).unwrap();
    assert!(run_team_hook(Client::DEFAULT).parse_json()["systemMessage"].as_str().unwrap().contains("it's #> here"));
}

fn run_in_pwsh(repo: &Checkout, script: &str) -> Cmd {
    let pwsh = std::env::var("GATEPOST_TEST_PWSH").unwrap();
    repo.sh(r#"exec "$PWSH" -NoProfile -NonInteractive -Command "$SCRIPT""#)
        .env("PWSH", pwsh)
        .env("SCRIPT", script)
        .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        .env("POWERSHELL_TELEMETRY_OPTOUT", "1")
}

#[test]
fn command_works_in_sh() {
    assert_commands_work(|repo, command| repo.sh(command).input(PAYLOAD));
}

#[test]
#[ignore = "needs GATEPOST_TEST_PWSH"]
fn command_works_in_pwsh_with_payload_on_standard_input() {
    assert_commands_work(|repo, command| run_in_pwsh(repo, command).input(PAYLOAD));
}

/// Cursor runs a hook in this way.
#[test]
#[ignore = "needs GATEPOST_TEST_PWSH"]
fn command_works_in_pwsh_with_payload_in_pipeline() {
    assert_commands_work(|repo, command| run_in_pwsh(repo, &format!("'{PAYLOAD}' | & {{ $input | {command} }}")));
}
