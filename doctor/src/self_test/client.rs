//! A fake agent client that runs the exact hook command registered for the real one.

use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use bstr::ByteSlice;
use gatepost_clients::{Decision, Event};
use gatepost_core::{Context, Result, files, text};
use gatepost_gates::rule_test::Edit;
use gatepost_hook_config::entries::ClientHookConfig;
use gatepost_repo::git;
use serde_json::{Value, json};

use super::{HookResult, ScratchRepository};

fn format_line(line: u32) -> String {
    format!("this is line {line}.")
}

pub(super) fn generate_original_text() -> String {
    (1..=Edit::LINE_COUNT).map(|line| format_line(line) + "\n").collect()
}

/// A real process, which exits when it is dropped or its stdin closes.
pub(super) struct IdleProcess(Child);

impl IdleProcess {
    pub fn start(scratch: &ScratchRepository, variables: Vec<(&str, String)>) -> Result<Self> {
        let mut command =
            scratch.directory.build_command(gatepost_core::platform::get_shell_path(), scratch.directory.root());
        command.args(["-c", "read line"]).envs(variables).stdin(Stdio::piped());
        command.spawn().map(Self).context(|| "cannot start sh")
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }
}

pub(super) struct FakeClient<'a> {
    scratch: &'a ScratchRepository,
    hook_config: &'a ClientHookConfig,
    id: String,
    worktree_root: PathBuf,
    process: IdleProcess,
}

impl<'a> FakeClient<'a> {
    pub fn start(scratch: &'a ScratchRepository, id: &str, worktree_root: &Path) -> Result<Self> {
        Self::start_with_config(scratch, &scratch.hook_config, id, worktree_root)
    }

    pub fn start_with_config(
        scratch: &'a ScratchRepository,
        hook_config: &'a ClientHookConfig,
        id: &str,
        worktree_root: &Path,
    ) -> Result<Self> {
        let mut client = Self::without_session_start(scratch, id, worktree_root)?;
        client.hook_config = hook_config;
        client.send_session_start().map(|_| client)
    }

    pub fn without_session_start(scratch: &'a ScratchRepository, id: &str, worktree_root: &Path) -> Result<Self> {
        let process = IdleProcess::start(scratch, Vec::new())?;
        Ok(Self {
            scratch,
            hook_config: &scratch.hook_config,
            id: id.to_owned(),
            worktree_root: worktree_root.to_owned(),
            process,
        })
    }

    /// The variables that the client sets for its hooks and commands.
    pub fn build_environment(&self) -> Vec<(&'static str, String)> {
        self.hook_config.client.simulator().build_sample_environment(self.process.pid())
    }

    pub fn send_session_start(&self) -> Result<HookResult> {
        self.send_event(Event::SessionStart, json!({ "source": "startup" }))
    }

    /// Changes `line` of a `file` that contains [`generate_original_text`], with the client's hook events.
    pub fn edit_line(&self, file: &str, line: u32) -> Result<()> {
        self.send_edit(Event::PreToolUse, file, line)?;
        files::replace_file(
            &self.worktree_root.join(file),
            generate_original_text().replace(&format_line(line), &self.id).as_bytes(),
        )?;
        self.send_edit(Event::PostToolUse, file, line).map(drop)
    }

    pub fn send_edit(&self, event: Event, file: &str, line: u32) -> Result<HookResult> {
        let path = self.worktree_root.join(file);
        let call = self.hook_config.client.simulator().build_sample_edit(
            &path.to_string_lossy(),
            &format_line(line),
            &self.id,
        );
        self.send_event(event, call)
    }

    pub fn send_command(&self, command: &str) -> Result<HookResult> {
        self.send_event(Event::PreToolUse, self.hook_config.client.simulator().build_sample_command(command))
    }

    pub fn send_event(&self, event: Event, fields: Value) -> Result<HookResult> {
        let (client, simulator) = (self.hook_config.client, self.hook_config.client.simulator());
        let mut payload = simulator.build_sample_session(&self.id, &self.worktree_root);
        payload["hook_event_name"] = json!(client.event_name(event));
        for (key, value) in fields.as_object().into_iter().flatten() {
            payload[key] = value.clone();
        }
        let mut command =
            self.scratch.directory.build_command(gatepost_core::platform::get_shell_path(), &self.worktree_root);
        command.args(["-c", &self.hook_config.build_command(event)]);
        // If the client declares no process, the hook identifies the doctor's process as the client's.
        command.envs(self.build_environment());
        let output = git::run_with_input(&mut command, payload.to_string().as_bytes())?;
        let stdout = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let reply = simulator.parse_reply(client.event_name(event), &stdout);
        let (decision, reason) = reply.decision.unzip();
        let was_asked = decision == Some(Decision::Ask) && client.profile().can_ask;
        let stderr = text::escape_and_truncate(output.stderr.trim(), 200);
        Ok(HookResult {
            was_blocked: was_asked || decision == Some(Decision::Deny) || output.status.code() == Some(2),
            was_asked,
            output: format!("{}{}{stderr}", reason.unwrap_or_default(), reply.context.unwrap_or_default()),
        })
    }
}

impl Drop for IdleProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
