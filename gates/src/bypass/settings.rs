//! Changes to any agent client's settings, made by any client. A change that preserves gatepost's entries passes.

use std::path::Path;

use gatepost_clients::Client;
use gatepost_clients::settings::{self, Settings};
use gatepost_core::{Result, files, paths};
use gatepost_hook_config::entries::{ClientHookConfig, HookScope};
use gatepost_hook_config::receipt::Receipt;
use gatepost_hook_config::user;
use gatepost_shell::{Action, Ignored, Stash};
use gatepost_verdict::Severity;

use super::config_paths::{build_finding, resolve_if_related};
use crate::context::GateContext;
use crate::output::GateOutput;
use crate::prediction::{list_cleaned_paths, list_entries_outside_cone};
use crate::target::{ChangeKind, FileChange, GitCallContext};

fn build_clone_hook_config(context: &GateContext, client: Client) -> ClientHookConfig {
    let state = context.repo.state();
    let state =
        Receipt::load(&state).ok().flatten().map(|receipt| receipt.select_command_state(&state)).unwrap_or(state);
    ClientHookConfig { client, scope: HookScope::Clone(context.effective_policy.detected_defaults.on_failure), state }
}

pub(super) fn check_file_change(context: &GateContext, output: &mut GateOutput, change: &FileChange) -> Result<()> {
    let location = &change.absolute_path;
    for client in Client::list_all() {
        if let ChangeKind::Remove { .. } = change.kind {
            // A worktree that is removed entirely needs no hook settings.
            let worktree = change
                .worktree_path
                .as_ref()
                .map(|(worktree, _)| worktree)
                .filter(|candidate| !change.removes_path(&candidate.root));
            let user_file = client.user_file().and_then(|file| resolve_if_related(&file, location));
            let files = worktree.map(|worktree| client.project_file(worktree)).into_iter().chain(user_file);
            files
                .filter(|file| change.removes_path(file))
                .for_each(|file| check_removal(output, client, &file, "ask the person"));
        } else if change
            .worktree_path
            .as_ref()
            .is_some_and(|(_, path)| client.project_files().any(|name| path.as_bytes() == name.as_bytes()))
        {
            check_write(context, output, change, &build_clone_hook_config(context, client))?;
        } else if client.user_files().iter().any(|file| resolve_if_related(file, location).as_ref() == Some(location)) {
            check_write(context, output, change, &user::build_user_hook_config(client)?)?;
        }
    }
    Ok(())
}

/// The hook settings files are git-ignored, so `git clean -x`, `git stash --all` and `git sparse-checkout` can remove
/// them.
pub(super) fn check_ignored_file_removal(
    context: &GateContext,
    output: &mut GateOutput,
    git_context: &GitCallContext,
    action: &Action,
) -> Result<()> {
    let Some(worktree) = &git_context.worktree else { return Ok(()) };
    let removed_paths = match action {
        Action::Clean(clean) if clean.ignored != Ignored::Kept => list_cleaned_paths(git_context, clean, worktree)?,
        Action::Stash(Stash::Push { ignored: true, paths, .. }) => {
            git_context.list_status(paths, true)?.into_iter().map(|entry| entry.path).collect()
        }
        Action::SparseCheckout { .. } => {
            let removed = list_entries_outside_cone(context.repo, git_context, action, worktree)?;
            removed.into_iter().map(|entry| entry.path).collect()
        }
        _ => return Ok(()),
    };
    for client in Client::list_all() {
        let (file, directory) =
            (client.project_file(worktree), client.profile().project_file.split('/').next().unwrap_or_default());
        let advice = match action {
            Action::Clean(clean) if clean.ignored == Ignored::Also => format!("add `-e /{directory}`"),
            Action::Clean(_) => format!("add `-e '!/{directory}/**'`"),
            Action::SparseCheckout { .. } => format!("add `{directory}` to the sparse-checkout directories"),
            _ => "use --include-untracked".to_owned(),
        };
        if removed_paths.iter().any(|path| file.starts_with(path.to_absolute(&worktree.root))) {
            check_removal(output, client, &file, &advice);
        }
    }
    Ok(())
}

fn check_removal(output: &mut GateOutput, client: Client, file: &Path, advice: &str) {
    if client.is_registered(file) {
        output.add_finding(
            Severity::Deny,
            build_finding(file, &format!("this would remove the settings that register the gates; {advice}")),
        );
    }
}

fn check_write(
    context: &GateContext,
    output: &mut GateOutput,
    change: &FileChange,
    hook_config: &ClientHookConfig,
) -> Result<()> {
    let (location, client) = (&change.absolute_path, hook_config.client);
    let before = files::read_file(location)?.unwrap_or_default();
    let registered = client.parse_settings(&before).ok().filter(settings::has_gatepost_entries);
    let Some(after) = change.predict_content(&before) else {
        if registered.is_some() {
            let message = "this may change the settings that register the gates; an edit tool would need no approval";
            output.add_finding(Severity::Ask, build_finding(location, message));
        }
        return Ok(());
    };
    // Entries from another build may stay unchanged or be replaced by this build's.
    let loses_entries = registered.is_some_and(|registered| {
        !preserves_entries(client, &after, &registered)
            && !preserves_entries(client, &after, &hook_config.build_settings())
    });
    if loses_entries || (client.is_disabling_change(&before, &after) && is_in_use(context, client)) {
        let message = "this would switch the gates off; leave gatepost's hook entries as they are, and hooks enabled";
        output.add_finding(Severity::Deny, build_finding(location, message));
    }
    Ok(())
}

fn preserves_entries(client: Client, text: &[u8], entries: &Settings) -> bool {
    client.parse_settings(text).is_ok_and(|settings| client.preserves_entries(&settings, entries))
}

/// Without a receipt, `client` is assumed to be in use.
fn is_in_use(context: &GateContext, client: Client) -> bool {
    let receipt = Receipt::load(&context.repo.state()).ok().flatten();
    receipt.is_none_or(|receipt| receipt.choice.clients.contains(&client)) || client.is_registered_for_user()
}

/// Refuses to let a running Claude Code session load settings that would disable its gates.
pub(super) fn check_loaded_settings(context: &GateContext, output: &mut GateOutput, file: &Path) -> Result<()> {
    let (client, text) = (Client::ClaudeCode, files::read_file(file)?.unwrap_or_default());
    let (hook_config, registered) = if context.session.uses_user_hooks {
        (user::build_user_hook_config(client)?, Vec::from_iter(client.user_file()))
    } else {
        let worktrees = client.list_settings_worktrees(context.repo)?;
        (
            build_clone_hook_config(context, client),
            worktrees.iter().map(|worktree| client.project_file(worktree)).collect(),
        )
    };
    let is_registered = registered.iter().any(|registered| paths::resolve_path(registered) == file);
    if !client.find_disabling_settings(&text).is_empty()
        || (is_registered && !preserves_entries(client, &text, &hook_config.build_settings()))
    {
        let message = "this file no longer registers the gates, so this session keeps its old settings; \
                       a person can end that with `gatepost off`";
        output.add_finding(Severity::Deny, build_finding(file, message).with_suggested_command("gatepost doctor"));
    }
    Ok(())
}
