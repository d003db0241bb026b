//! The plugin file of a client that loads JavaScript instead of running hook commands.
//!
//! The file consists of a header, the constant `config`, `session.js`, a definition of `requestReply` (`gate.js` or
//! `team.js`), and the client's own source, which translates its events into calls of `HookSession`.

use gatepost_clients::TIMEOUT_SECONDS;
use gatepost_clients::settings::PLUGIN_HEADER;
use gatepost_core::env;
use serde_json::{Value, json};

use super::{ClientHookConfig, HookScope, USER_LEVEL_FLAG};
use crate::build::Binary;

fn assemble_plugin(header: &str, mut config: Value, reply_source: &str, client_source: &str) -> String {
    config["timeoutSeconds"] = TIMEOUT_SECONDS.into();
    format!("{header}\n\nconst config = {config:#};\n\n{}\n{reply_source}\n{client_source}", include_str!("session.js"))
}

impl ClientHookConfig {
    /// Builds the plugin that runs the gate as [`Self::build_command`] does. `None` if the client runs hook commands.
    pub fn build_plugin(&self) -> Option<String> {
        let client_source = self.client.adapter().plugin_source()?;
        let events = self.client.profile().events.iter();
        let replies: Value =
            events.filter_map(|&(event, name)| Some((name, self.build_failure_reply(event)?))).collect();
        let mut config = json!({ "overrideVariable": env::OVERRIDE, "failureReplies": replies });
        if self.scope == HookScope::User {
            config["userGate"] = Binary::Agent.get_path(self.state.path()).to_string_lossy().into();
            config["arguments"] = json!([self.client, USER_LEVEL_FLAG]);
        } else {
            config["gitDirectory"] = self.get_git_directory().to_string_lossy().into();
            config["gateName"] = Binary::Agent.file_name().into();
            config["arguments"] = json!([self.client]);
        }
        Some(assemble_plugin(PLUGIN_HEADER, config, include_str!("gate.js"), client_source))
    }
}

/// Builds the plugin that a team commits. It gives `unguarded_reply` at the start of a session in an unguarded clone.
pub(crate) fn build_team_plugin(header: &str, unguarded_reply: &Value, client_source: &str) -> String {
    assemble_plugin(header, json!({ "unguardedReply": unguarded_reply }), include_str!("team.js"), client_source)
}
