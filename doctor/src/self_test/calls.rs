//! Runs the rule tests for shell commands and other tool calls. Each call is sent to the hook but never executed.

use gatepost_checkpoints::version;
use gatepost_clients::Event;
use gatepost_coord::authorship::Artifact;
use gatepost_coord::scope::Scope;
use gatepost_coord::session::{Session, SessionKey};
use gatepost_core::{Result, files};
use gatepost_gates::rule_test::{Call, ProcessStarter, RuleTest, TestCase};
use gatepost_hook_config::layout;
use gatepost_policy as policy;
use gatepost_repo::location::Worktree;
use gatepost_repo::parse_id;
use gatepost_repo::state::StateDirectory;
use serde_json::json;

use super::client::{FakeClient, IdleProcess, generate_original_text};
use super::commit_attempts::set_scope;
use super::{HookResult, ScratchRepository, TestOutcome};

pub(super) fn run_tests(scratch: &ScratchRepository, rule_tests: &[&RuleTest]) -> Result<Vec<TestOutcome>> {
    let fixture = CallFixture::create(scratch)?;
    let local_policy = policy::get_local_path(&StateDirectory::from_common_dir(&scratch.call_test_root.join(".git")));
    let mut outcomes = Vec::new();
    for rule_test in rule_tests {
        if let TestCase::Calls { violation, negative_control, policy_keys } = &rule_test.test_case {
            policy_keys.map_or(Ok(()), |policy_keys| files::replace_file(&local_policy, policy_keys.as_bytes()))?;
            outcomes.push(TestOutcome {
                violation: fixture.send_call(violation)?,
                negative_control: fixture.send_call(negative_control)?,
            });
            files::remove_file(&local_policy)?;
        }
    }
    Ok(outcomes)
}

/// The worktrees and sessions that [`Call`] assumes.
struct CallFixture<'a> {
    scratch: &'a ScratchRepository,
    in_primary: FakeClient<'a>,
    in_linked: FakeClient<'a>,
    peers: [FakeClient<'a>; 2],
}

impl<'a> CallFixture<'a> {
    fn create(scratch: &'a ScratchRepository) -> Result<Self> {
        let primary = &scratch.call_test_root;
        let [peer, linked] = ["peer", "linked"].map(|name| primary.with_file_name(name));
        for name in ["own.txt", "linked.txt", "held.txt", "unowned.txt"] {
            files::replace_file(&primary.join(name), generate_original_text().as_bytes())?;
        }
        let git = |directory| scratch.git(directory);
        git(primary).args(["add", "--", "*.txt"]).run()?;
        // Use plumbing commands, because the hooks under test may be broken.
        let run_plumbing = |args: &[&str]| {
            git(primary).args(args).run().map(|id| String::from_utf8_lossy(id.trim_ascii()).into_owned())
        };
        run_plumbing(&[
            "update-ref",
            "HEAD",
            &run_plumbing(&["commit-tree", &run_plumbing(&["write-tree"])?, "-p", "HEAD", "-m", "Files"])?,
        ])?;
        git(primary).args(["checkout", "--quiet", "--", policy::FILE_NAME]).run()?;
        files::replace_file(&primary.join("unowned.txt"), b"stashed by the person\n")?;
        git(primary).args(["stash", "--quiet"]).run()?;
        let resident_commit = run_plumbing(&["commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Resident"])?;
        run_plumbing(&["branch", "resident", &resident_commit])?;
        for directory in [&peer, &linked] {
            git(primary).args(["worktree", "add", "--quiet"]).arg(directory).run()?;
        }
        files::replace_file(&peer.join("held.txt"), b"stashed\n")?;
        git(&peer).args(["stash", "--quiet"]).run()?;

        let fixture = Self {
            scratch,
            in_primary: FakeClient::start(scratch, "caller", primary)?,
            in_linked: FakeClient::start(scratch, "linked", &linked)?,
            peers: [FakeClient::start(scratch, "primary-peer", primary)?, FakeClient::start(scratch, "peer", &peer)?],
        };
        let state = StateDirectory::from_common_dir(&primary.join(".git"));
        if let Some(resident) = Session::load(&state, &SessionKey::new("primary-peer", None))? {
            Artifact::Object(parse_id(resident_commit.as_bytes())?).record_author(&state, &resident)?;
        }
        fixture.in_primary.edit_line("own.txt", 1)?;
        fixture.in_linked.edit_line("linked.txt", 10)?;
        fixture.peers[0].edit_line("held.txt", 1)?;
        files::replace_file(&primary.join("unowned.txt"), b"somebody's work\n")?;
        files::create_sparse(&linked.join("huge.bin"), version::MAX_FILE_BYTES + 1)?;
        Ok(fixture)
    }

    fn send_call(&self, call: &Call) -> Result<HookResult> {
        let send_tool_call = |client: &FakeClient, name: &str, input| {
            client.send_event(Event::PreToolUse, json!({ "tool_name": name, "tool_input": input }))
        };
        let shell = FakeClient::send_command;
        match call {
            Call::Shell { in_primary, command } => {
                shell(if *in_primary { &self.in_primary } else { &self.in_linked }, command)
            }
            Call::WithFile { path, content, command } => {
                let file = self.scratch.call_test_root.with_file_name("linked").join(path);
                files::replace_file(&file, content.as_bytes())?;
                let result = shell(&self.in_linked, command);
                files::remove_file(&file).and(result)
            }
            Call::Finished(output) => self.in_linked.send_event(
                Event::PostToolUse,
                json!({ "tool_name": "Bash", "tool_input": { "command": "env" }, "tool_response": { "stdout": output } }),
            ),
            Call::Dispatch { is_isolated } => {
                send_tool_call(&self.in_primary, "Agent", json!({ "isolation": is_isolated.then_some("worktree") }))
            }
            Call::Kill(starter) => {
                let client = match starter {
                    ProcessStarter::Caller => Some(&self.in_linked),
                    ProcessStarter::Peer => Some(&self.peers[1]),
                    ProcessStarter::Person => None,
                };
                let process = IdleProcess::start(self.scratch, client.map(FakeClient::build_environment).unwrap_or_default())?;
                shell(&self.in_linked, &format!("kill {}", process.pid()))
            }
            Call::Start(directory) => {
                let directory = self.scratch.call_test_root.join(directory);
                files::touch_file(&directory.join("file"))?;
                FakeClient::without_session_start(self.scratch, "new-session", &directory)?.send_session_start()
            }
            Call::Scoped { globs, command } => {
                let (root, git_dir) = (
                    self.scratch.call_test_root.with_file_name("linked"),
                    self.scratch.call_test_root.join(".git/worktrees/linked"),
                );
                let linked = Worktree { id: Default::default(), root, git_dir };
                set_scope(&linked, globs)?;
                let result = shell(&self.in_linked, command);
                Scope::clear(&linked).and(result)
            }
            Call::HooksDisabled(command) => {
                let binaries = layout::find_program_directory(&StateDirectory::from_common_dir(
                    &self.scratch.call_test_root.join(".git"),
                ))
                .join("bin");
                files::rename_path(&binaries, &binaries.with_extension("disabled"))?;
                let result = shell(&self.in_linked, command);
                files::rename_path(&binaries.with_extension("disabled"), &binaries).and(result)
            }
        }
    }
}
