//! Registers the agent clients' hooks in a clone's worktrees.

use std::collections::BTreeSet;

use gatepost_clients::Client;
use gatepost_core::{Error, Result, text};
use gatepost_hook_config::entries::{ClientHookConfig, HookScope};
use gatepost_hook_config::receipt::CreatedPath;
use gatepost_policy::OnFailure;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use gatepost_repo::state::StateDirectory;
use strum::VariantArray;

use crate::settings::SettingsFile;
use crate::{Journal, exclude};

/// One client in one worktree.
pub(crate) struct InstallTarget {
    pub client: Client,
    pub worktree: Worktree,
}

/// Lists the worktrees in which each of `clients` must be registered.
pub(crate) fn list_targets(
    repo: &Repo,
    clients: &BTreeSet<Client>,
    on_failure: OnFailure,
) -> Result<Vec<InstallTarget>> {
    let mut targets = Vec::new();
    for &client in clients {
        targets.extend(
            client
                .list_worktrees_to_register(repo, on_failure)?
                .into_iter()
                .map(|worktree| InstallTarget { client, worktree }),
        );
    }
    Ok(targets)
}

/// Whether to register a client that was not requested explicitly. [`Client::DEFAULT`] is always registered.
pub(crate) fn should_register(repo: &Repo, client: Client, on_failure: OnFailure, journal: &mut Journal) -> bool {
    if client == Client::DEFAULT || !client.is_detected() {
        return client == Client::DEFAULT;
    }
    let targets = list_targets(repo, &[client].into(), on_failure).unwrap_or_default();
    let tracked_error = targets.iter().find_map(|target| target.refuse_if_tracked(repo).err());
    journal
        .remarks
        .extend(tracked_error.clone().map(|tracked_error| wrap_register_error(client, tracked_error).to_string()));
    tracked_error.is_none()
}

pub(crate) fn wrap_register_error(client: Client, cause: Error) -> Error {
    cause.with_context(format!("{} is not configured", client.profile().title))
}

pub(crate) fn wrap_unregister_error(client: Client, cause: Error) -> Error {
    cause.with_context(format!("{} is still configured", client.profile().title))
}

/// Returns an error for each settings file that was left unchanged.
pub(crate) fn register_clients(
    repo: &Repo,
    targets: &[InstallTarget],
    command_state: &StateDirectory,
    on_failure: OnFailure,
    journal: &mut Journal,
) -> Vec<Error> {
    let register = |target: &InstallTarget| {
        let hook_config = ClientHookConfig {
            client: target.client,
            scope: HookScope::Clone(on_failure),
            state: command_state.clone(),
        };
        Some(wrap_register_error(target.client, target.register(repo, &hook_config, journal).err()?))
    };
    targets.iter().filter_map(register).collect()
}

pub(crate) fn unregister_clients(
    repo: &Repo,
    created: &BTreeSet<CreatedPath>,
    journal: &mut Journal,
) -> Result<Vec<Error>> {
    let mut errors = Vec::new();
    for &client in Client::VARIANTS {
        for worktree in client.list_settings_worktrees(repo)? {
            let result = InstallTarget { client, worktree }.unregister(repo, created, journal);
            errors.extend(result.err().map(|cause| wrap_unregister_error(client, cause)));
        }
    }
    Ok(errors)
}

impl InstallTarget {
    fn settings_file(&self, repo: &Repo) -> SettingsFile {
        let prefix = if self.client == Client::DEFAULT { String::new() } else { format!("{}-", self.client) };
        let backup =
            repo.state().join("earlier-settings").join(prefix + &text::compute_short_hash(self.worktree.id.as_bytes()));
        SettingsFile::new(self.client, &self.client.project_file(&self.worktree), backup)
    }

    pub fn list_missing_paths(&self) -> impl Iterator<Item = CreatedPath> {
        let candidates = CreatedPath::for_client(self.client, &self.worktree.id);
        candidates.filter(|(_, path)| !self.worktree.root.join(path).exists()).map(|(created, _)| created)
    }

    fn refuse_if_tracked(&self, repo: &Repo) -> Result<()> {
        let file = self.settings_file(repo);
        let Some((worktree, path)) = file.find_tracking_worktree()? else { return Ok(()) };
        let hint = if self.client.profile().is_project_file_local {
            let untrack_command =
                format!("git -C {} rm --cached -- {}", text::quote_shell_path(&worktree.root), path.to_shell_word());
            format!("it is meant for one machine: run `{untrack_command}`, then `gatepost install`")
        } else {
            format!("run `gatepost install --user --agent {}`", self.client)
        };
        Err(Error::new(format!("{} is tracked, and install changes no tracked file", text::format_path(&file.path)))
            .hint(hint))
    }

    fn register(&self, repo: &Repo, hook_config: &ClientHookConfig, journal: &mut Journal) -> Result<()> {
        self.refuse_if_tracked(repo)?;
        self.settings_file(repo).register(hook_config, journal, |journal| exclude::add_exclusion(repo, self, journal))
    }

    fn unregister(&self, repo: &Repo, created: &BTreeSet<CreatedPath>, journal: &mut Journal) -> Result<()> {
        let mut created_paths = CreatedPath::for_client(self.client, &self.worktree.id)
            .map(|(entry, path)| created.contains(&entry).then_some(path));
        self.settings_file(repo).unregister(created_paths.next().flatten().is_some(), journal)?;
        exclude::remove_fallback_gitignore(self, journal)?;
        created_paths.flatten().for_each(|directory| journal.remove_if_empty(&self.worktree.root.join(directory)));
        Ok(())
    }
}
