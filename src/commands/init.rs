//! `gatepost init`.

use std::path::Path;

use gatepost_clients::Client;
use gatepost_console as console;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, text};
use gatepost_installer::TeamHookOutcome;
use gatepost_policy::{self as policy, EffectivePolicy};
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use gatepost_verdict::{Actor, Exit};
use serde_json::json;

use super::install::build_client_parser;
use super::{config, open_current_repo, parse_note};

#[derive(clap::Args)]
pub struct Init {
    /// Also add a hook to the clients' tracked settings that tells teammates when their clone is unguarded
    #[arg(long)]
    team: bool,
    /// A client to add the hook for besides Claude Code, instead of the detected ones; may be repeated
    #[arg(long, value_name = "NAME", requires = "team", value_parser = build_client_parser())]
    agent: Vec<Client>,
    /// How teammates get the gatepost program, such as a command or a URL; the hook shows it
    #[arg(long, value_name = "TEXT", requires = "team", value_parser = parse_note)]
    download_hint: Option<String>,
}

impl Init {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        let worktree = super::require_current_worktree(repo.location())?;
        let is_policy_new = write_starter_policy(&repo, &worktree.root)?;
        if self.team {
            self.write_team_hooks(&repo, &worktree)?;
        } else if !is_policy_new {
            let file = text::format_path(&worktree.root.join(policy::FILE_NAME));
            console::print_stderr(format_args!("gatepost: {file} is already there; `gatepost config` changes it"));
            return Ok(Exit::Refused);
        }
        Ok(Exit::Clean)
    }

    /// Copilot CLI and Cursor have no team file, and load that of [`Client::DEFAULT`].
    fn write_team_hooks(&self, repo: &Repo, worktree: &Worktree) -> Result<()> {
        for client in Client::list_all() {
            let Some(name) = client.profile().team_file else { continue };
            let is_in_use = || client.is_detected() || worktree.root.join(name).exists();
            let is_selected = if self.agent.is_empty() { is_in_use() } else { self.agent.contains(&client) };
            if is_selected || client == Client::DEFAULT {
                self.write_team_hook(repo, worktree, client, name)?;
            }
        }
        Ok(())
    }

    fn write_team_hook(&self, repo: &Repo, worktree: &Worktree, client: Client, name: &str) -> Result<()> {
        let outcome = gatepost_installer::write_team_hook(&worktree.root, client, name, self.download_hint.as_deref())?;
        let (path, title) = (worktree.root.join(name), client.profile().title);
        let file = text::format_path(&path);
        console::print_stdout(match outcome {
            TeamHookOutcome::Written => {
                format!("wrote {file}; once it is committed, an unguarded clone says so when {title} starts")
            }
            TeamHookOutcome::Unchanged => format!("{file} already has the hook"),
            TeamHookOutcome::ReservedForInstall => {
                format!("{title} gets no hook: {name} is untracked, and `gatepost install` needs it in each clone")
            }
        });
        if outcome != TeamHookOutcome::ReservedForInstall && repo.is_ignored(worktree, &RepoPath::new(name))? {
            let path = text::quote_shell_path(&path);
            console::print_stdout(format_args!("git ignores that file\nnext: git add --force {path}"));
        }
        Ok(())
    }
}

/// Returns `false` if the worktree at `root` already has a policy file.
fn write_starter_policy(repo: &Repo, root: &Path) -> Result<bool> {
    let (file, effective_policy) = (root.join(policy::FILE_NAME), EffectivePolicy::load(repo, Actor::Person)?);
    let trunk = effective_policy.resolve_trunk(repo)?.name.to_string();
    let level = gatepost_installer::get_default_ascii_level(repo)?;
    let mut keys = json!({
        "trunk": trunk,
        "protectedRefs": effective_policy.to_resolved_json(repo)?["protectedRefs"],
        "directPush": "nobody",
        "primary": "shared",
        "collision": "lines",
        "protectedPaths": [],
        "ascii": { "level": level },
    });
    policy::merge_keys(&mut keys, policy::read_inherited_keys(root)?);
    let is_created = files::create_atomically(&file, &config::serialize_policy(&keys)?)?;
    if is_created {
        console::print_stdout(format_args!(
            "wrote {}; agents follow it once it is committed on {}",
            text::format_path(&file),
            text::quote_name(trunk)
        ));
    }
    Ok(is_created)
}
