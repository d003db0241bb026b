//! Selects the route by which git runs gatepost's hooks, installs it, and removes the others.

mod config;
mod in_place;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gatepost_core::{Result, files, text};
use gatepost_hook_config::git::{self, Hook, HooksPath, Route};
use gatepost_hook_config::include::{self, IncludeCondition};
use gatepost_hook_config::manager::{self, HookManager};
use gatepost_hook_config::receipt::{CreatedPath, Receipt};
use gatepost_hook_config::{layout, shim};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use strum::VariantArray;

use crate::Journal;

/// The file in which version 0.2.0 stored the directory to forward to.
const LEGACY_FORWARD_FILE: &str = "hooks/forward-to";

pub(crate) struct HookPlan {
    pub route: Route,
    pub fallback_route: Option<Route>,
    /// The content of each file in the shim directory.
    shims: BTreeMap<String, String>,
}

impl HookPlan {
    pub fn for_location(repo: &Repo, previous_receipt: Option<&Receipt>) -> Result<Self> {
        let (location, worktrees) = (repo.location(), repo.worktrees()?);
        let (original_directory, hooks_directory) = (
            HooksPath::read(location)?.resolve_original_directory(location)?,
            git::get_default_hooks_directory(location),
        );
        // A manager that the project configures will be installed later, if it is not yet.
        let uses_husky = worktrees.iter().any(|worktree| worktree.root.join(".husky").is_dir());
        let managers: Vec<_> = Hook::VARIANTS
            .iter()
            .filter_map(|hook| HookManager::detect(&hooks_directory.join(hook.to_string())))
            .collect();
        let uses_lefthook = managers.contains(&HookManager::Lefthook)
            || worktrees.iter().any(|worktree| manager::has_lefthook_config(&worktree.root));
        let allows_in_place = original_directory.is_none() && !uses_husky && in_place::can_install_in_place(location)?;
        let supports_config_hooks =
            gatepost_repo::git::get_version(&location.git_dir)? >= git::MIN_VERSION_FOR_CONFIG_HOOKS;
        let route = if allows_in_place && managers.is_empty() && !uses_lefthook {
            Route::InPlace
        } else if !allows_in_place
            && previous_receipt.is_some_and(|previous_receipt| previous_receipt.route == Route::Forwarding)
        {
            // An older git has used this clone, as in a container, and would ignore hooks in config.
            Route::Forwarding
        } else if supports_config_hooks && !repo.uses_lfs()? {
            // Git runs the hook file even after a hook in config fails, so LFS would upload a refused push's objects.
            Route::Config
        } else if allows_in_place {
            Route::InPlace
        } else {
            Route::Forwarding
        };
        let has_other_hook = |name| {
            files::read_file(&hooks_directory.join(name))
                .map(|script| script.is_some_and(|script| !shim::is_gatepost_shim(&script)))
        };
        let auxiliary_hooks = match route {
            Route::Forwarding => git::list_forwarded_hooks(location, original_directory.as_deref()),
            Route::InPlace if uses_lefthook && !has_other_hook(shim::RESTORE_HOOK)? => vec![shim::RESTORE_HOOK],
            _ => Vec::new(),
        };
        let fallback_route = match route {
            Route::InPlace if supports_config_hooks => Some(Route::Config),
            Route::InPlace if should_prepare_for_husky(repo)? => Some(Route::Forwarding),
            _ => None,
        };
        let gated_hooks = || Hook::VARIANTS.iter().map(Hook::to_string);
        let fallback_hooks = match fallback_route {
            Some(Route::Forwarding) => gated_hooks().chain(git::ALWAYS_FORWARDED.map(str::to_owned)).collect(),
            Some(_) => shim::FALLBACK_HOOKS.iter().map(Hook::to_string).collect(),
            None => Vec::new(),
        };
        let shims = gated_hooks()
            .chain(auxiliary_hooks.into_iter().map(str::to_owned))
            .chain(fallback_hooks.iter().map(|name| format!("{}{name}", shim::FALLBACK_PREFIX)))
            .map(|name| (name.clone(), shim::build_script_by_name(&name, route, fallback_route)));
        Ok(Self { route, fallback_route, shims: shims.collect() })
    }

    pub fn shim_hashes(&self) -> BTreeMap<String, String> {
        self.shims.iter().map(|(name, script)| (name.clone(), text::compute_sha256(script))).collect()
    }

    fn uses_route(&self, route: Route) -> bool {
        self.route == route || self.fallback_route == Some(route)
    }

    fn get_include_condition(&self) -> Option<IncludeCondition> {
        let is_fallback = self.route != Route::Forwarding;
        let condition = if is_fallback { IncludeCondition::HuskyInstalled } else { IncludeCondition::Always };
        self.uses_route(Route::Forwarding).then_some(condition)
    }

    /// Installs the new route before removing the old one, so that hooks are active at all times.
    pub fn apply(&self, location: &Location, previous_receipt: Option<&Receipt>, journal: &mut Journal) -> Result<()> {
        let state = location.state();
        let program_directory = layout::select_program_directory(&state);
        let shim_directory = if self.route == Route::InPlace {
            git::get_default_hooks_directory(location)
        } else {
            program_directory.join("hooks")
        };
        for directory in [&program_directory.join("bin"), &program_directory.join("hooks"), &shim_directory] {
            journal.remove_partial_files(directory)?;
        }
        if program_directory != state.path() {
            // Keeps the binaries out of `git status` if the hooks directory is moved into the worktree.
            journal.write_file(&program_directory.join(".gitignore"), b"*\n")?;
        }
        for (name, script) in &self.shims {
            let route = self.fallback_route.filter(|_| name.starts_with(shim::FALLBACK_PREFIX)).unwrap_or(self.route);
            in_place::install_shim(&shim_directory.join(name), script, previous_receipt, route, journal)?;
        }
        if self.route == Route::InPlace && !self.shims.contains_key(shim::RESTORE_HOOK) {
            in_place::remove_shim(&shim_directory.join(shim::RESTORE_HOOK), previous_receipt, journal)?;
        }
        if let Some(condition) = self.get_include_condition() {
            config::add_include(location, &program_directory, condition, journal)?;
        }
        if self.route == Route::Config {
            config::set_hooks(location, Hook::VARIANTS, shim::build_config_command, journal)?;
        } else if self.fallback_route == Some(Route::Config) {
            config::set_hooks(location, &shim::FALLBACK_HOOKS, shim::build_fallback_command, journal)?;
        }
        remove_routes(location, Some(self), previous_receipt, journal)?;
        if program_directory != state.path() {
            journal.remove_tree(&state.join("bin"))?;
        }
        journal.decisions.push(format!("git: {}", self.route.describe()));
        Ok(())
    }
}

/// Any Node.js project may add husky, which sets `core.hooksPath`. A clone with another include is left out, because
/// `git config include.path FILE` fails once the key has two values.
fn should_prepare_for_husky(repo: &Repo) -> Result<bool> {
    Ok(cfg!(unix)
        && repo.location().common_dir.ends_with(".git")
        && repo.worktrees()?.iter().any(|worktree| worktree.root.join("package.json").exists())
        && !config::has_other_include(repo.location())?)
}

pub(crate) fn find_missing_path(location: &Location) -> Option<CreatedPath> {
    (!git::get_default_hooks_directory(location).exists()).then_some(CreatedPath::HooksDirectory)
}

/// Under [`Route::Forwarding`], extends the hooks to the linked worktrees at the clone's current path.
pub(crate) fn register_clone_path(location: &Location, journal: &mut Journal) -> Result<()> {
    let program_directory = layout::find_program_directory(&location.state());
    if program_directory.join(include::CONFIG_DIRECTORY).exists() {
        config::add_include(location, &program_directory, IncludeCondition::Always, journal)?;
    }
    Ok(())
}

pub(crate) fn remove_binaries(
    location: &Location,
    created: &BTreeSet<CreatedPath>,
    journal: &mut Journal,
) -> Result<()> {
    let state = location.state();
    let program_directory = layout::select_program_directory(&state);
    journal.remove_tree(&state.join("bin"))?;
    if program_directory != state.path() {
        journal.remove_binaries(&program_directory, &state)?;
        journal.remove_tree(&program_directory.join("bin"))?;
        journal.remove_partial_files(&program_directory)?;
        journal.remove_file(&program_directory.join(".gitignore"))?;
        journal.remove_if_empty(&program_directory);
    }
    if created.contains(&CreatedPath::HooksDirectory) {
        journal.remove_if_empty(&git::get_default_hooks_directory(location));
    }
    Ok(())
}

/// Removes the shims and the git config of each route that `retained_plan` does not use, and those of version 0.2.0.
pub(crate) fn remove_routes(
    location: &Location,
    retained_plan: Option<&HookPlan>,
    receipt: Option<&Receipt>,
    journal: &mut Journal,
) -> Result<()> {
    let state = location.state();
    let program_directory = layout::select_program_directory(&state);
    let is_retained = |route| retained_plan.is_some_and(|plan| plan.uses_route(route));
    if !is_retained(Route::Config) {
        config::remove_hooks(location, &[], journal)?;
    }
    config::restore_hooks_path(location, journal)?;
    journal.remove_file(&state.join(LEGACY_FORWARD_FILE))?;
    config::remove_includes(location, retained_plan.and_then(HookPlan::get_include_condition), journal)?;
    if !is_retained(Route::InPlace) {
        in_place::remove_shims(&git::get_default_hooks_directory(location), receipt, journal)?;
    }
    if !is_retained(Route::Forwarding) {
        journal.remove_tree(&program_directory.join(include::CONFIG_DIRECTORY))?;
        let shim_directory = program_directory.join("hooks");
        if is_retained(Route::Config) {
            for name in git::ALWAYS_FORWARDED.into_iter().chain(git::FORWARDED_IF_PRESENT) {
                in_place::remove_shim(&shim_directory.join(name), receipt, journal)?;
            }
        } else {
            remove_shim_directory(&shim_directory, receipt, journal)?;
        }
    }
    if program_directory != state.path() {
        remove_shim_directory(&state.join("hooks"), receipt, journal)?;
    }
    Ok(())
}

fn remove_shim_directory(directory: &Path, receipt: Option<&Receipt>, journal: &mut Journal) -> Result<()> {
    for name in files::list_directory(directory)? {
        in_place::remove_shim(&directory.join(name), receipt, journal)?;
    }
    journal.remove_if_empty(directory);
    Ok(())
}
