//! Checks each agent client's clone-level and user-level hook configuration, and settings that disable hooks.

use std::path::PathBuf;

use gatepost_clients::Client;
use gatepost_core::{Result, files, paths, text};
use gatepost_hook_config::entries::{ClientHookConfig, HookScope};
use gatepost_hook_config::receipt::Receipt;
use gatepost_hook_config::user;
use gatepost_policy::OnFailure;
use gatepost_repo::Repo;
use strum::VariantArray;

use super::{entries, programs};
use crate::{CheckStatus, Report, Row};

/// A hook configuration that is expected to exist, and the result of checking it.
pub(crate) struct CheckedHookConfig {
    pub hook_config: ClientHookConfig,
    /// Whether its commands and gate binary match what install writes.
    pub is_intact: bool,
}

pub(crate) fn format_title(hook_config: &ClientHookConfig, suffix: &str) -> String {
    format!("{}{} {suffix}", hook_config.client, if hook_config.scope == HookScope::User { " user" } else { "" })
}

pub(super) fn check_clients(
    repo: &Repo,
    receipt: &Receipt,
    on_failure: OnFailure,
    gate_is_intact: bool,
    report: &mut Report,
) -> Vec<CheckedHookConfig> {
    let (mut checked, mut user_gate) = (Vec::new(), None);
    for &client in Client::VARIANTS {
        let user_config = user::build_user_hook_config(client)
            .ok()
            .zip(client.user_file())
            .filter(|_| client.is_registered_for_user());
        let (rows, is_selected) = (&mut report.checks, receipt.choice.clients.contains(&client));
        if !is_selected && user_config.is_none() {
            let detail = format!("found on this machine and not configured; run `gatepost install --agent {client}`");
            rows.extend(
                client.is_detected().then(|| Row::new(format!("{client} hooks"), CheckStatus::NotApplicable, detail)),
            );
            continue;
        }
        let hook_config = ClientHookConfig {
            client,
            scope: HookScope::Clone(on_failure),
            state: receipt.select_command_state(&repo.state()),
        };
        match client.list_worktrees_to_register(repo, on_failure) {
            _ if !is_selected => {}
            Ok(worktrees) if worktrees.is_empty() => rows.extend(user_config.is_none().then(|| {
                Row::new(format_title(&hook_config, "hooks"), CheckStatus::NotApplicable, "this clone has no worktree")
            })),
            Ok(worktrees) => {
                let files: Vec<_> = worktrees.iter().map(|worktree| client.project_file(worktree)).collect();
                let mut result = check_settings_files(hook_config, &files, gate_is_intact, rows);
                // The self-tests run in scratch repositories, from which the command could not find this clone.
                result.hook_config.state = repo.state();
                checked.push(result);
            }
            Err(error) => rows.push(Row::unknown(format_title(&hook_config, "hooks"), &error)),
        }
        if let Some((hook_config, file)) = user_config {
            let is_intact = *user_gate.get_or_insert_with(|| programs::check_user_gate(&hook_config, rows));
            checked.push(check_settings_files(hook_config, &[file], is_intact, rows));
        }
        rows.push(Row::from_problems(
            format!("{client} settings"),
            find_disabling_settings(repo, client),
            "none switches hooks off",
        ));
        report.add_last_calls(repo.location(), client);
    }
    checked
}

fn check_settings_files(
    hook_config: ClientHookConfig,
    files: &[PathBuf],
    gate_is_intact: bool,
    rows: &mut Vec<Row>,
) -> CheckedHookConfig {
    let problems: Vec<_> = files.iter().flat_map(|file| entries::find_problems(file, &hook_config)).collect();
    let (profile, is_intact) = (hook_config.client.profile(), gate_is_intact && problems.is_empty());
    let tested = match profile.tested_with {
        Some(version) => format!("adapter tested with the real client, {version}"),
        None => "adapter written from documents, never run with the real client".to_owned(),
    };
    rows.push(Row::from_problems(
        format_title(&hook_config, "hooks"),
        Ok(problems),
        format!("reach gatepost's command for {}; {tested}", profile.checked_tools.join(", ")),
    ));
    CheckedHookConfig { hook_config, is_intact }
}

/// Any settings file that a session in this clone loads can disable the hooks of all the others.
fn find_disabling_settings(repo: &Repo, client: Client) -> Result<Vec<String>> {
    let managed = client.profile().managed_file.map(PathBuf::from);
    let project_files =
        repo.worktrees()?.iter().flat_map(|worktree| client.project_files().map(|name| worktree.root.join(name)));
    let hook_files = repo.worktrees()?.iter().map(|worktree| client.project_file(worktree)).chain(client.user_file());
    let hook_files: Vec<_> = hook_files.map(|file| paths::resolve_path(&file)).collect();
    let mut problems = Vec::new();
    for file in managed.iter().cloned().chain(client.user_files()).chain(project_files) {
        let Some(content) = files::read_file(&file)? else { continue };
        let managed_setting =
            client.adapter().find_managed_disabling_setting(&content).filter(|_| managed.as_ref() == Some(&file));
        let disabling_settings = client
            .find_disabling_settings(&content)
            .into_iter()
            .filter(|setting| {
                setting.hook_file.as_ref().is_none_or(|file| hook_files.contains(&paths::resolve_path(file)))
            })
            .chain(managed_setting)
            .map(|setting| setting.description);
        problems.extend(disabling_settings.map(|switch| format!("{switch} in {}", text::format_path(&file))));
    }
    Ok(problems)
}
