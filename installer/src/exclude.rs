//! Keeps the clients' hook settings out of `git status`, through the clone's exclude file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::ByteSlice;
use gatepost_clients::Client;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, paths};
use gatepost_hook_config::receipt::CreatedPath;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use strum::VariantArray;

use crate::Journal;
use crate::clients::InstallTarget;

fn format_exclude_block(client: Client) -> String {
    format!("# Added by gatepost install\n/{}\n", client.profile().project_file)
}

fn get_info_directory(location: &Location) -> PathBuf {
    location.common_dir.join("info")
}

fn get_exclude_path(location: &Location) -> PathBuf {
    paths::resolve_path(&get_info_directory(location).join("exclude"))
}

pub(crate) fn list_missing_paths(location: &Location) -> impl Iterator<Item = CreatedPath> {
    let candidates = [
        (get_info_directory(location), CreatedPath::InfoDirectory),
        (get_exclude_path(location), CreatedPath::ExcludeFile),
    ];
    candidates.into_iter().filter(|(path, _)| !path.exists()).map(|(_, created)| created)
}

/// Returns the path and content of a `.gitignore` next to the settings. It is needed if the repository's ignore rules
/// re-include the settings, which overrides the exclude file.
fn build_fallback_gitignore(target: &InstallTarget) -> (PathBuf, String) {
    let name = target.client.profile().project_file.rsplit('/').next().unwrap_or_default();
    let file = target.client.project_file(&target.worktree).with_file_name(".gitignore");
    (file, format!("# Added by gatepost install\n/.gitignore\n/{name}\n"))
}

pub(crate) fn add_exclusion(repo: &Repo, target: &InstallTarget, journal: &mut Journal) -> Result<()> {
    let (settings, (file, rules)) = (target.client.profile().project_file, build_fallback_gitignore(target));
    if target.client.project_file(&target.worktree).exists()
        && !repo.is_ignored(&target.worktree, &RepoPath::new(settings))?
    {
        journal.remarks.push(format!("git now ignores your {settings}, since it holds paths of this machine"));
    }
    add_to_exclude_file(repo.location(), &format_exclude_block(target.client), journal)?;
    if journal.is_dry_run || repo.is_ignored(&target.worktree, &RepoPath::new(settings))? {
        Ok(())
    } else if file.exists() {
        journal.remarks.push(format!("the repository's ignore rules re-include {settings}; do not commit it"));
        Ok(())
    } else {
        journal.write_file(&file, rules.as_bytes())
    }
}

pub(crate) fn remove_fallback_gitignore(target: &InstallTarget, journal: &mut Journal) -> Result<()> {
    let (file, rules) = build_fallback_gitignore(target);
    if files::read_file(&file)?.is_some_and(|content| content == rules.as_bytes()) {
        journal.remove_file(&file)
    } else {
        Ok(())
    }
}

fn add_to_exclude_file(location: &Location, block: &str, journal: &mut Journal) -> Result<()> {
    let content = files::read_file(&get_exclude_path(location))?.unwrap_or_default();
    if content.contains_str(block) {
        return Ok(());
    }
    // Prepend, since the last line may have no newline.
    journal.write_file(&get_exclude_path(location), &[block.as_bytes(), &content].concat())
}

pub(crate) fn remove_exclusions(
    location: &Location,
    created: &BTreeSet<CreatedPath>,
    journal: &mut Journal,
) -> Result<()> {
    let Some(content) = files::read_file(&get_exclude_path(location))? else { return Ok(()) };
    let remaining =
        Client::VARIANTS.iter().fold(content, |remaining, &client| remaining.replace(format_exclude_block(client), ""));
    if remaining.is_empty() && created.contains(&CreatedPath::ExcludeFile) {
        journal.remove_file(&get_exclude_path(location))?;
    } else {
        journal.write_file(&get_exclude_path(location), &remaining)?;
    }
    if created.contains(&CreatedPath::InfoDirectory) {
        journal.remove_if_empty(&get_info_directory(location));
    }
    Ok(())
}
