//! The entries in a client's settings that run gatepost's agent hook.

pub(crate) mod plugin;

use std::path::Path;

use gatepost_clients::settings::Settings;
use gatepost_clients::{Client, Decision, Event, Layout, Reply};
use gatepost_core::platform::Platform;
use gatepost_core::{env, text};
use gatepost_policy::OnFailure;
use gatepost_repo::state::StateDirectory;
use serde_json::{Value, json};

use crate::build::Binary;
use crate::powershell::{self, PIPED_PAYLOAD};

/// The hook's second argument in the user-level configuration.
pub const USER_LEVEL_FLAG: &str = "--user";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookScope {
    Clone(OnFailure),
    /// Every clone of one user that has gatepost installed.
    User,
}

/// The hook configuration of one client.
#[derive(Debug, Clone)]
pub struct ClientHookConfig {
    pub client: Client,
    pub scope: HookScope,
    /// The clone's or the user's state directory, as the command names it.
    pub state: StateDirectory,
}

impl ClientHookConfig {
    /// Builds the shell command for `event`. Clients do not tell the model when a hook is missing or crashes, so the
    /// command does. It always exits 0, because clients treat other statuses as a refusal.
    pub fn build_command(&self, event: Event) -> String {
        self.build_command_for(Platform::CURRENT, event)
    }

    pub fn build_command_for(&self, platform: Platform, event: Event) -> String {
        let sh_script = self.build_sh_script(event);
        match platform {
            Platform::Windows => powershell::combine_scripts(&sh_script, &self.build_powershell_script(event)),
            Platform::Linux | Platform::MacOs => sh_script,
        }
    }

    fn build_sh_script(&self, event: Event) -> String {
        let mut script = format!("{}; [ -s \"$gate\" ] && \"$gate\" {}", self.build_gate_lookup(), self.client);
        if self.scope == HookScope::User {
            script = format!("{script} {USER_LEVEL_FLAG}");
        }
        let Some(reply) = self.build_failure_reply(event) else { return format!("{script}; exit 0") };
        if self.scope == HookScope::User {
            script += " || ! state=$(git rev-parse --git-common-dir 2>/dev/null)/gatepost || [ ! -e \"$state/receipt.json\" ]";
        }
        let reply = text::quote_shell_word(reply.to_string());
        format!("{script} || [ -e \"$state/off\" ] || [ -n \"${}\" ] || echo {reply}", env::OVERRIDE)
    }

    /// The equivalent of [`Self::build_sh_script`], for PowerShell 5.1 and later.
    fn build_powershell_script(&self, event: Event) -> String {
        let quote_path = |path: &Path| powershell::quote_string(&path.to_string_lossy());
        let find_git_directory = |directory: &str| {
            format!(
                "git -C {directory} -c safe.bareRepository=explicit rev-parse --path-format=absolute --git-common-dir 2>$null"
            )
        };
        let (binary, client) = (Binary::Agent.file_name(), self.client);
        let (lookup, arguments, failure_check) = if self.scope == HookScope::User {
            (
                format!("$gate = {}", quote_path(&Binary::Agent.get_path(self.state.path()))),
                format!("{client} {USER_LEVEL_FLAG}"),
                format!(
                    "$state = ({}) + '/gatepost'; if (!(Test-Path -LiteralPath $state/receipt.json)) {{ exit 0 }}; ",
                    find_git_directory(".")
                ),
            )
        } else {
            let start = client.profile().start_directory_variable;
            let start = start.map_or(".".to_owned(), |name| format!("(@($env:{name}, '.') -ne $null)[0]"));
            let lookup = format!(
                "$git_dir = {}; if (!(Test-Path -LiteralPath $git_dir/gatepost)) {{ $git_dir = {} }}; \
                 $state = $git_dir + '/gatepost'; $gate = $git_dir + '/hooks/gatepost/bin/{binary}'; \
                 if (!(Test-Path -LiteralPath $gate)) {{ $gate = $state + '/bin/{binary}' }}",
                quote_path(self.get_git_directory()),
                find_git_directory(&start)
            );
            (lookup, client.to_string(), String::new())
        };
        let failure = self.build_failure_reply(event).map(|reply| {
            format!(
                "{failure_check}if (!(Test-Path -LiteralPath $state/off) -and !$env:{}) {{ {} }}; ",
                env::OVERRIDE,
                powershell::quote_string(&reply.to_string())
            )
        });
        format!(
            "{lookup}; $global:LASTEXITCODE = 1; try {{ if ({PIPED_PAYLOAD}) {{ {PIPED_PAYLOAD} | & $gate {arguments} }} \
             else {{ & $gate {arguments} }} }} catch {{}}; if (!$LASTEXITCODE) {{ exit 0 }}; {}exit 0",
            failure.unwrap_or_default()
        )
    }

    /// The common directory of the clone that the command names.
    pub fn get_git_directory(&self) -> &Path {
        self.state.path().parent().unwrap_or(self.state.path())
    }

    /// Shell commands that set `$state` and `$gate`, as [`crate::layout`] defines them. Where the clone's recorded path
    /// does not exist, as in a container, they use the clone in which the session started.
    fn build_gate_lookup(&self) -> String {
        let binary = Binary::Agent.file_name();
        if self.scope == HookScope::User {
            return format!("state={}; gate=\"$state/bin/{binary}\"", text::quote_shell_path(self.state.path()));
        }
        let git_directory = text::quote_shell_path(self.get_git_directory());
        let start =
            self.client.profile().start_directory_variable.map_or(".".to_owned(), |name| format!("${{{name}:-.}}"));
        format!(
            "git_dir={git_directory}; [ -d \"$git_dir/gatepost\" ] || git_dir=\"{start}/.git\"; [ -d \"$git_dir\" ] || \
             git_dir=$(git -C \"{start}\" -c safe.bareRepository=explicit rev-parse --path-format=absolute \
             --git-common-dir 2>/dev/null); state=\"$git_dir/gatepost\"; gate=\"$git_dir/hooks/gatepost/bin/{binary}\"; \
             [ -e \"$gate\" ] || [ ! -L \"$git_dir/hooks\" ] || gate=\"$state/bin/{binary}\""
        )
    }

    /// The reply that the command prints if the gate cannot run: at session start, and once per tool call.
    fn build_failure_reply(&self, event: Event) -> Option<Value> {
        let notice = format!(
            "gatepost: the agent gate is missing or cannot run, so nothing was checked. Run {}.",
            self.install_command()
        );
        let mut reply = Reply { notice: Some(&notice), ..Reply::default() };
        let tool_event =
            if self.client.accepts_context_at(Event::PreToolUse) { Event::PreToolUse } else { Event::PostToolUse };
        if self.blocks_on_failure(event) {
            reply.decision = Some((Decision::Deny, &notice));
        } else if event == tool_event || event == Event::SessionStart {
            reply.context = Some(&notice);
        } else {
            return None;
        }
        self.client.build_reply(event, reply)
    }

    /// The command that writes and repairs this configuration.
    pub fn install_command(&self) -> &'static str {
        if self.scope == HookScope::User { "gatepost install --user" } else { "gatepost install" }
    }

    fn blocks_on_failure(&self, event: Event) -> bool {
        event == Event::PreToolUse && self.scope == HookScope::Clone(OnFailure::Block)
    }

    pub fn build_hook(&self, event: Event, event_name: &str) -> Value {
        self.client.adapter().build_hook(event_name, self.build_command(event), self.blocks_on_failure(event))
    }

    /// The item to put in the settings' list for `event`.
    pub fn build_item(&self, event: Event, event_name: &str) -> Value {
        let hook = self.build_hook(event, event_name);
        match self.client.profile().layout {
            Layout::Flat => hook,
            Layout::Grouped if event == Event::PreToolUse => {
                json!({ "matcher": self.client.adapter().build_pre_tool_matcher(), "hooks": [hook] })
            }
            // No matcher, so that notes also reach a session that only uses read tools.
            Layout::Grouped => json!({ "hooks": [hook] }),
        }
    }

    /// Builds settings that contain only gatepost's entries.
    pub fn build_settings(&self) -> Settings {
        let events =
            self.client.profile().events.iter().map(|&(event, name)| (name, json!([self.build_item(event, name)])));
        Settings::from_iter([("hooks".to_owned(), events.collect())])
    }
}
