//! Installs the running build in every clone that this user has installed into.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gatepost_core::{Error, Result, record};
use gatepost_hook_config::receipt::Receipt;
use gatepost_hook_config::user::{self, UserReceipt};
use gatepost_policy::BuildVersion;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_repo::state::StateDirectory;
use gatepost_verdict::Actor;

use crate::clone_registry::CloneRecord;
use crate::clone_search::{find_installed_clones, get_clone_directory};
use crate::{Install, Journal, install_for_user};

pub enum UpgradeOutcome {
    /// The running build is installed. `journal` has no changes if it already was.
    Installed {
        previous_version: Option<BuildVersion>,
        journal: Journal,
        /// An error for each client that could not be registered.
        client_errors: Vec<Error>,
    },
    /// The installed build is newer than the running one, and was kept.
    Newer(BuildVersion),
    /// The clone was moved or deleted. Only the first upgrade that detects this reports it.
    Missing,
}

/// A clone that has a record or that the search has found.
pub struct KnownClone {
    common_dir: PathBuf,
}

impl KnownClone {
    /// Lists the clones in order of their paths, and an error for each record that cannot be read. `search_directories`
    /// are searched in addition to the home directory.
    pub fn list_all(current: Option<&Location>, search_directories: &[PathBuf]) -> Result<(Vec<Self>, Vec<Error>)> {
        let (mut recorded, mut read_errors, mut common_dirs) = (Vec::new(), Vec::new(), BTreeSet::new());
        for result in CloneRecord::load_all()? {
            let Ok(clone_record) = result.map_err(|error| read_errors.push(error)) else { continue };
            let common_dir = clone_record.to_common_dir();
            if !clone_record.is_missing || StateDirectory::from_common_dir(&common_dir).is_installed() {
                common_dirs.insert(common_dir.clone());
            }
            recorded.push(common_dir);
        }
        let current = current.filter(|current| current.state().is_installed()).map(|current| &current.common_dir);
        recorded.extend(current.cloned());
        common_dirs.extend(find_installed_clones(search_directories, &recorded).into_iter().chain(current.cloned()));
        Ok((common_dirs.into_iter().map(|common_dir| Self { common_dir }).collect(), read_errors))
    }

    pub fn directory(&self) -> &Path {
        get_clone_directory(&self.common_dir)
    }

    /// The caller must have checked that a person requests it.
    pub fn upgrade(&self, is_dry_run: bool) -> Result<UpgradeOutcome> {
        let state = StateDirectory::from_common_dir(&self.common_dir);
        if !state.is_installed() {
            if !is_dry_run {
                CloneRecord { is_missing: true, ..CloneRecord::new(&self.common_dir) }.store()?;
            }
            return Ok(UpgradeOutcome::Missing);
        }
        let receipt = record::load_ignoring_corruption::<Receipt>(&state.receipt_path())?;
        install_unless_newer(receipt.map(|receipt| receipt.build), is_dry_run, |journal| {
            let repo = self.open_primary()?;
            Install::prepare(&repo, Actor::Person, journal)?.run(&[], journal)
        })
    }

    /// Opens the repository in its primary worktree, whose policy applies to a person, if it has one.
    fn open_primary(&self) -> Result<Repo> {
        let location = Location::from_git_dir(self.common_dir.clone(), None)?;
        let root = Repo::open(location.clone())?.find_primary().map(|primary| primary.root);
        Repo::open(Location { root, ..location })
    }
}

/// Returns `None` if the user has no user-level hooks.
pub fn upgrade_user_hooks(is_dry_run: bool) -> Result<Option<UpgradeOutcome>> {
    let receipt = record::load_record::<UserReceipt>(&user::get_user_state()?.receipt_path())?;
    let upgrade = |receipt: UserReceipt| {
        install_unless_newer(Some(receipt.build), is_dry_run, |journal| install_for_user(&[], journal))
    };
    receipt.map(upgrade).transpose()
}

fn install_unless_newer(
    installed_build: Option<String>,
    is_dry_run: bool,
    install: impl FnOnce(&mut Journal) -> Result<Vec<Error>>,
) -> Result<UpgradeOutcome> {
    match installed_build.and_then(|build| BuildVersion::try_from(build).ok()) {
        Some(version) if version.compare_with_running().is_gt() => Ok(UpgradeOutcome::Newer(version)),
        previous_version => {
            let mut journal = Journal { is_dry_run, ..Journal::default() };
            let client_errors = install(&mut journal)?;
            Ok(UpgradeOutcome::Installed { previous_version, journal, client_errors })
        }
    }
}
