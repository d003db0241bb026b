//! Installs and removes the hook configuration of one clone, or of one user.
//!
//! The receipt is written before the first change and holds what is needed to undo it. Every step is idempotent, so an
//! interrupted install is completed by the next.

mod binaries;
mod client_selection;
mod clients;
mod clone_registry;
mod clone_search;
mod detected_defaults;
mod exclude;
mod git_hooks;
mod journal;
mod restored;
mod settings;
mod settings_document;
mod team;
mod upgrade;
mod user;

use std::collections::BTreeMap;

use clone_registry::CloneRecord;
pub use detected_defaults::get_default_ascii_level;
use gatepost_clients::{Client, SettingsCoverage};
use gatepost_core::paths::{self, Bytes};
use gatepost_core::{Error, Result, VERSION, files, record};
use gatepost_hook_config::build::{Binary, hash_binary};
use gatepost_hook_config::git::Route;
use gatepost_hook_config::layout;
use gatepost_hook_config::receipt::Receipt;
use gatepost_policy::DetectedDefaults;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use gatepost_verdict::Actor;
use gatepost_verdict::log::{Entry, Event};
pub use journal::Journal;
pub use restored::remove_restored_hooks;
use strum::VariantArray;
pub use team::{TeamHookOutcome, write_team_hook};
pub use upgrade::{KnownClone, UpgradeOutcome, upgrade_user_hooks};
pub use user::{install_for_user, uninstall_for_user};

/// An install that has read the current state and changed nothing yet.
pub struct Install<'a> {
    repo: &'a Repo,
    actor: Actor,
    binaries: BTreeMap<Binary, Vec<u8>>,
    previous_receipt: Option<Receipt>,
    hashes: BTreeMap<Binary, String>,
    _lock: Option<files::Lock>,
}

impl<'a> Install<'a> {
    pub fn prepare(repo: &'a Repo, actor: Actor, journal: &Journal) -> Result<Self> {
        let binaries = Binary::VARIANTS
            .iter()
            .map(|&binary| Ok((binary, binary.read_from_build()?)))
            .collect::<Result<BTreeMap<_, _>>>()?;
        let _lock = journal.acquire_lock(&repo.state())?;
        let hashes = binaries.iter().map(|(&binary, bytes)| (binary, hash_binary(bytes))).collect();
        Ok(Self {
            repo,
            actor,
            binaries,
            previous_receipt: record::load_ignoring_corruption(&repo.state().receipt_path())?,
            hashes,
            _lock,
        })
    }

    /// Whether this would replace an installed build with another, which only a person may do.
    pub fn replaces_build(&self) -> bool {
        let differs = |(binary, bytes): (&Binary, &Vec<u8>)| {
            files::read_file(&binary.installed_path(&self.repo.state()))
                .is_ok_and(|installed| installed.is_some_and(|installed| installed != *bytes))
        };
        self.previous_receipt
            .as_ref()
            .map_or_else(|| self.binaries.iter().any(differs), |previous| previous.binaries != self.hashes)
    }

    /// Installs the git hooks, and registers the `requested` clients or else the detected ones. Returns an error for
    /// each client that could not be registered; everything else is installed.
    pub fn run(self, requested: &[Client], journal: &mut Journal) -> Result<Vec<Error>> {
        let (repo, state) = (self.repo, self.repo.state());
        // An invalid policy would block every commit, so it is reported before anything changes.
        let defaults = detected_defaults::detect_defaults(repo, self.actor, journal)?;

        let should_include = |client| clients::should_register(repo, client, defaults.on_failure, journal);
        let choice = client_selection::select_clients(
            self.previous_receipt.as_ref().map(|previous| &previous.choice),
            requested,
            should_include,
        );
        let targets = clients::list_targets(repo, &choice.clients, defaults.on_failure)?;
        let plan = git_hooks::HookPlan::for_location(repo, self.previous_receipt.as_ref())?;
        let mut receipt = Receipt {
            build: VERSION.to_owned(),
            complete: false,
            route: plan.route,
            fallback_route: plan.fallback_route,
            binaries: self.hashes,
            shims: plan.shim_hashes(),
            created: self.previous_receipt.as_ref().map(|previous| previous.created.clone()).unwrap_or_default(),
            git_directory: None,
            choice,
        };
        let command_state =
            self.previous_receipt.as_ref().map_or(state.clone(), |previous| previous.select_command_state(&state));
        receipt.git_directory = command_state.path().parent().map(|parent| Bytes(paths::to_bytes(parent).into()));
        receipt.created.extend(git_hooks::find_missing_path(repo.location()));
        receipt.created.extend(exclude::list_missing_paths(repo.location()));
        receipt.created.extend(targets.iter().flat_map(clients::InstallTarget::list_missing_paths));
        journal.store_record(&state.receipt_path(), &receipt)?;
        journal.store_record(&state.detected_defaults_path(), &defaults)?;

        let program_directory = layout::select_program_directory(&state);
        for (binary, bytes) in &self.binaries {
            journal.write_binary(&binary.get_path(&program_directory), bytes, &state)?;
        }
        plan.apply(repo.location(), self.previous_receipt.as_ref(), journal)?;
        let errors = clients::register_clients(repo, &targets, &command_state, defaults.on_failure, journal);

        journal.store_record(&state.receipt_path(), &Receipt { complete: true, ..receipt })?;
        if !journal.is_dry_run
            && let Err(error) = CloneRecord::new(&repo.location().common_dir).store()
        {
            journal.remarks.push(format!("`gatepost install --all` may not find this clone: {error}"));
        }
        journal.finish(repo, Event::Installed, self.actor).map(|()| errors)
    }
}

/// Configures a new worktree for git, and for those of the clone's clients that the primary's settings do not reach there.
pub fn register_worktree(repo: &Repo, worktree: &Worktree, journal: &mut Journal) -> Result<Vec<Error>> {
    let state = repo.state();
    let needs_worktree_settings = |client: &Client| client.profile().coverage == SettingsCoverage::Worktree;
    let has_work = |receipt: Receipt| {
        receipt.route == Route::Forwarding || receipt.choice.clients.iter().any(needs_worktree_settings)
    };
    if !Receipt::load(&state)?.is_some_and(has_work) {
        return Ok(Vec::new());
    }
    let _lock = journal.acquire_lock(&state)?;
    let Some(mut receipt) = Receipt::load(&state)? else { return Ok(Vec::new()) };
    if receipt.route == Route::Forwarding {
        git_hooks::register_clone_path(repo.location(), journal)?;
    }
    let on_failure =
        record::load_record::<DetectedDefaults>(&state.detected_defaults_path())?.unwrap_or_default().on_failure;
    // Reopen the repository, because `repo` has a stale cached worktree list.
    let repo = &Repo::open(repo.location().clone())?;
    let mut targets = clients::list_targets(repo, &receipt.choice.clients, on_failure)?;
    targets.retain(|target| target.worktree.id == worktree.id && needs_worktree_settings(&target.client));
    receipt.created.extend(targets.iter().flat_map(clients::InstallTarget::list_missing_paths));
    journal.store_record(&state.receipt_path(), &receipt)?;
    Ok(clients::register_clients(repo, &targets, &receipt.select_command_state(&state), on_failure, journal))
}

/// Removes the hook configuration and restores what it replaced. Keeps the clone's local policy, snapshots and log.
pub fn uninstall(repo: &Repo, journal: &mut Journal) -> Result<Vec<Error>> {
    let state = repo.state();
    let _lock = if state.path().exists() { journal.acquire_lock(&state)? } else { None };
    let receipt = record::load_ignoring_corruption::<Receipt>(&state.receipt_path())?;
    let created = receipt.as_ref().map(|receipt| receipt.created.clone()).unwrap_or_default();

    git_hooks::remove_routes(repo.location(), None, receipt.as_ref(), journal)?;
    let errors = clients::unregister_clients(repo, &created, journal)?;
    if errors.is_empty() {
        exclude::remove_exclusions(repo.location(), &created, journal)?;
        git_hooks::remove_binaries(repo.location(), &created, journal)?;
        // Without hooks, these records would become stale.
        for name in ["called", "earlier-settings", "ended", "forks", "holds", "notes", "scanned", "sessions"] {
            journal.remove_tree(&state.join(name))?;
        }
        for file in [state.join("off"), state.detected_defaults_path(), state.receipt_path()] {
            journal.remove_file(&file)?;
        }
        if !journal.is_dry_run {
            // `install --all` skips a clone without an installation, so a record that remains does no harm.
            let _ = CloneRecord::new(&repo.location().common_dir).remove();
        }
    }
    journal.finish(repo, Event::Uninstalled, Actor::Person).map(|()| errors)
}

impl Journal {
    fn finish(&self, repo: &Repo, event: Event, actor: Actor) -> Result<()> {
        if !self.has_changed() {
            return Ok(());
        }
        Entry::new(event, actor, "install", repo.location()).append(&repo.state())
    }
}
