//! Claims: which worktree works on which item. A claim never expires.

use std::fmt;

use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, files, record, text};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::WorktreeId;
use serde::{Deserialize, Serialize};

use crate::owner::{Owner, OwnerLocation};
use crate::record_store::RecordStore;

const MAX_KEY_CHARS: usize = 200;

/// A work item's name in canonical form: `ADR #007` becomes `adr#7`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClaimKey(String);

impl std::str::FromStr for ClaimKey {
    type Err = String;

    fn from_str(input: &str) -> std::result::Result<Self, String> {
        let key = input.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        if key.is_empty() || key.chars().count() > MAX_KEY_CHARS {
            return Err(format!("a key has 1 to {MAX_KEY_CHARS} characters"));
        }
        let numbered =
            key.rsplit_once('#').and_then(|(name, number)| Some((name.trim(), number.trim().parse::<u64>().ok()?)));
        Ok(Self(numbered.map_or_else(|| key.clone(), |(name, number)| format!("{name}#{number}"))))
    }
}

impl ClaimKey {
    /// Formats the key as the final arguments of a shell command.
    pub fn to_shell_arguments(&self) -> String {
        format!("{}{}", if self.0.starts_with('-') { "-- " } else { "" }, text::quote_shell_word(&self.0))
    }

    fn file_name(&self) -> String {
        text::compute_short_hash(&self.0)
    }
}

impl fmt::Display for ClaimKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::quote_name(&self.0))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    pub key: ClaimKey,
    pub owner: Owner,
    pub since: Timestamp,
    pub note: Option<String>,
}

/// A claim and the current location of its owner.
#[derive(Debug, Clone, Serialize)]
pub struct ClaimStatus {
    #[serde(flatten)]
    pub claim: Claim,
    #[serde(rename = "whereabouts")]
    pub owner_location: OwnerLocation,
}

impl fmt::Display for ClaimStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Claim { key, owner, since, note } = &self.claim;
        write!(f, "{key} is claimed by {}, {}", owner.describe(self.owner_location), since.format_age())?;
        note.iter().try_for_each(|note| write!(f, "; its note: {}", text::quote_name(note)))
    }
}

/// When another worktree's claim may be overridden.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ForceMode {
    Never,
    IfOwnerRemoved,
    /// Also overrides a corrupt record.
    Always,
}

#[derive(Debug)]
pub enum ClaimOutcome {
    /// Holds the previous claim, if any.
    Done(Option<ClaimStatus>),
    Refused(ClaimStatus),
}

pub struct Claims<'a> {
    repo: &'a Repo,
    store: RecordStore<'a>,
}

impl<'a> Claims<'a> {
    pub fn new(repo: &'a Repo, effective_policy: &'a EffectivePolicy) -> Self {
        Self { repo, store: RecordStore::new(repo, "claims", effective_policy.policy.coordination.remote.as_deref()) }
    }

    fn get_status(&self, claim: Claim) -> Result<ClaimStatus> {
        Ok(ClaimStatus { owner_location: claim.owner.locate(self.repo)?, claim })
    }

    /// Reads this clone's records without contacting the remote.
    pub fn find_claim(&self, key: &ClaimKey) -> Result<Option<ClaimStatus>> {
        let loaded = record::load_record(&self.store.record_path(&key.file_name()))
            .map_err(|error| add_repair_hint(error, key))?;
        loaded.map(|claim| self.get_status(claim)).transpose()
    }

    /// Lists this clone's records in key order, with an error for each corrupt one.
    pub fn list_claims(&self) -> Result<(Vec<ClaimStatus>, Vec<Error>)> {
        let (mut claims, mut errors) = (Vec::new(), Vec::new());
        for name in self.store.list_names()? {
            match record::load_record(&self.store.record_path(&name)) {
                Ok(claim) => claims.extend(claim.map(|claim| self.get_status(claim)).transpose()?),
                Err(error) => errors.push(error.hint("remove that file")),
            }
        }
        claims.sort_by(|left, right| left.claim.key.cmp(&right.claim.key));
        Ok((claims, errors))
    }

    /// Updates the local records from the remote, if one is configured.
    pub fn refresh_from_remote(&self) -> Result<()> {
        self.store.open_writer().map(drop)
    }

    pub fn acquire_claim(&self, key: &ClaimKey, note: Option<&str>, force: ForceMode) -> Result<ClaimOutcome> {
        let owner = Owner::for_current_worktree(self.repo)?;
        self.update_claim(key, force, |previous| {
            let own_claim = previous
                .filter(|previous| previous.owner_location == OwnerLocation::Here)
                .map(|previous| &previous.claim);
            Some(Claim {
                key: key.clone(),
                owner: owner.clone(),
                since: own_claim.map_or_else(Timestamp::now, |own_claim| own_claim.since),
                note: note.map(str::to_owned).or_else(|| own_claim?.note.clone()),
            })
        })
    }

    pub fn release_claim(&self, key: &ClaimKey, force: ForceMode) -> Result<ClaimOutcome> {
        self.update_claim(key, force, |_| None)
    }

    /// Releases the claims of a worktree that has been removed.
    pub fn release_worktree_claims(&self, worktree: &WorktreeId) -> Result<Vec<ClaimKey>> {
        // Reopen the repository, because `Repo` caches its worktree list.
        let reopened_repo = Repo::open(self.repo.location().clone())?;
        let claims = Claims { repo: &reopened_repo, store: self.store.clone() };
        let mut released = Vec::new();
        for ClaimStatus { claim, owner_location } in claims.list_claims()?.0 {
            if owner_location == OwnerLocation::Gone
                && claim.owner.worktree == *worktree
                && matches!(claims.release_claim(&claim.key, ForceMode::IfOwnerRemoved)?, ClaimOutcome::Done(_))
            {
                released.push(claim.key);
            }
        }
        Ok(released)
    }

    fn update_claim(
        &self,
        key: &ClaimKey,
        force: ForceMode,
        build_claim: impl Fn(Option<&ClaimStatus>) -> Option<Claim>,
    ) -> Result<ClaimOutcome> {
        let (mut writer, name) = (self.store.open_writer()?, key.file_name());
        loop {
            let old = files::read_file(&self.store.record_path(&name))?;
            let previous = match old.as_deref().map(record::decode_record).transpose() {
                Err(_) if force == ForceMode::Always && !old.as_deref().is_some_and(record::has_newer_version) => None,
                decoded => decoded
                    .map_err(|error| add_repair_hint(error.with_context(format_args!("the claim on {key}")), key))?,
            };
            let previous = previous.map(|claim| self.get_status(claim)).transpose()?;
            let blocks_update = |previous: &&ClaimStatus| match previous.owner_location {
                OwnerLocation::Here => false,
                OwnerLocation::Gone => force == ForceMode::Never,
                OwnerLocation::ThisClone | OwnerLocation::AnotherClone => force != ForceMode::Always,
            };
            if let Some(holder) = previous.as_ref().filter(blocks_update) {
                return Ok(ClaimOutcome::Refused(holder.clone()));
            }
            let new = build_claim(previous.as_ref()).map(|claim| record::encode_record(&claim)).transpose()?;
            if new == old || writer.compare_and_swap(&name, old.as_deref(), new.as_deref())? {
                return Ok(ClaimOutcome::Done(previous));
            }
        }
    }
}

fn add_repair_hint(error: Error, key: &ClaimKey) -> Error {
    error.hint(format!("a person can run `gatepost claim release --force {}`", key.to_shell_arguments()))
}
