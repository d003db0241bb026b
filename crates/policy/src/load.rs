//! Loads the effective policy: from the worktree for a person, from trunk for an agent. The clone's local policy
//! overrides both.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gatepost_core::paths::{Bytes, RepoPath};
use gatepost_core::{Context, Error, Result, debug, files, record, text};
use gatepost_repo::state::StateDirectory;
use gatepost_repo::{Repo, Trunk};
use gatepost_verdict::Actor;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::invalid_keys::{parse_valid_keys, remove_invalid_keys};
use crate::min_version::{UnmetMinVersion, find_unmet_min_version};
use crate::parse::build_policy;
use crate::{AsciiLevel, OnFailure, Policy, TrunkChoice, ccx, merge_keys, validate_keys};

pub const FILE_NAME: &str = "gatepost.json";
/// The candidate policy files, in order of precedence. The first that exists is used.
pub const FILE_NAMES: [&str; 2] = [FILE_NAME, ccx::FILE_NAME];

/// The size limit for `.gatepost-allow` and `.gitleaks.toml`.
pub const MAX_ROOT_CONFIG_MIB: u64 = 16;

type PolicyFile = (&'static str, Vec<u8>);

fn read_first_policy_file(read: impl Fn(&str) -> Result<Option<Vec<u8>>>) -> Result<Option<PolicyFile>> {
    FILE_NAMES.into_iter().find_map(|file| read(file).map(|bytes| Some((file, bytes?))).transpose()).transpose()
}

/// Returns the keys that a new policy file at `root` needs in order to preserve the settings in `ccx.config.json`.
pub fn read_inherited_keys(root: &Path) -> Result<Value> {
    let Some(bytes) = files::read_with_size_limit(&root.join(ccx::FILE_NAME), 1)? else { return Ok(json!({})) };
    let keys = ccx::convert_keys(ccx::FILE_NAME, &bytes)?;
    validate_keys(ccx::FILE_NAME, &keys).map(|()| keys)
}

/// Returns the path of the local policy, which overrides the repository's policy for one clone.
pub fn get_local_path(state: &StateDirectory) -> PathBuf {
    state.join("policy.json")
}

/// Settings that install detected in the repository. They apply where no policy sets a value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DetectedDefaults {
    pub ascii_level: AsciiLevel,
    /// The branch from which agents read the policy; needed before the policy itself can be read.
    pub trunk: TrunkChoice,
    /// The failure mode for agents when their policy cannot be read.
    pub on_failure: OnFailure,
    /// The primary's directory, if the git directory is outside it.
    pub primary: Option<Bytes>,
}

#[derive(Debug, Clone, Default)]
pub struct EffectivePolicy {
    pub policy: Policy,
    pub detected_defaults: DetectedDefaults,
    /// The source files, lowest precedence first.
    pub sources: Vec<String>,
    /// The reason that the default source was not used.
    pub note: Option<String>,
    /// An error for each invalid key. The key keeps its default.
    pub key_errors: Vec<Error>,
    /// An error for each source that could not be read at all.
    pub source_errors: Vec<Error>,
    /// Set if the policy is for a newer build. It then has the errors that `key_errors` would have.
    pub unmet_min_version: Option<UnmetMinVersion>,
    /// The trunk, if the policy was read from it.
    trunk: Option<Trunk>,
}

impl EffectivePolicy {
    /// Fails on any error in the policy.
    pub fn load(repo: &Repo, actor: Actor) -> Result<Self> {
        Self::load_valid_parts(repo, actor).require_valid()
    }

    /// [`Self::load`], with `detected_defaults` instead of the stored record.
    pub fn load_with_defaults(repo: &Repo, actor: Actor, detected_defaults: DetectedDefaults) -> Result<Self> {
        Self { detected_defaults, ..Self::default() }.read_sources(repo, actor).require_valid()
    }

    /// Loads every valid key of every readable source, so that an error in the policy disables no gate. The caller
    /// reports [`Self::list_errors`].
    pub fn load_valid_parts(repo: &Repo, actor: Actor) -> Self {
        let mut loaded = Self::default();
        let detected_defaults = record::load_record(&repo.state().detected_defaults_path())
            .map_err(|error| error.hint("run `gatepost install`"));
        loaded.detected_defaults = loaded.record_source_error(detected_defaults).unwrap_or_default();
        loaded.read_sources(repo, actor)
    }

    /// Returns `source_errors` and `key_errors`, each prefixed with what was ignored.
    pub fn list_errors(&self) -> Vec<Error> {
        let sources = self.source_errors.iter().map(|error| error.clone().with_context("ignoring a policy source"));
        sources.chain(self.key_errors.iter().map(|error| error.clone().with_context("ignoring a policy key"))).collect()
    }

    /// Returns the unmet `minVersion` if this build ignores a key because of it.
    pub fn find_ignored_keys_warning(&self) -> Option<&UnmetMinVersion> {
        self.unmet_min_version.as_ref().filter(|unmet| !unmet.ignored_keys.is_empty())
    }

    fn require_valid(self) -> Result<Self> {
        self.source_errors.iter().chain(&self.key_errors).next().cloned().map_or(Ok(self), Err)
    }

    fn record_source_error<T>(&mut self, result: Result<Option<T>>) -> Option<T> {
        result.map_err(|error| self.source_errors.push(error)).ok()?
    }

    fn read_sources(mut self, repo: &Repo, actor: Actor) -> Self {
        let local_path = get_local_path(&repo.state());
        let local_name = text::format_path(&local_path);
        let local = files::read_with_size_limit(&local_path, 1).and_then(|bytes| {
            bytes.map(|bytes| parse_valid_keys(&local_name, &bytes, &mut self.key_errors)).transpose()
        });
        let local = self.record_source_error(local);

        let shared = match repo.location().root.as_ref().filter(|_| actor == Actor::Person) {
            Some(root) => self.read_worktree(repo, root, local.as_ref()),
            None => self.read_trunk_policy(repo, local.as_ref()),
        };
        let mut keys = self.record_source_error(shared).unwrap_or_else(|| json!({}));
        if !self.source_errors.is_empty() && keys.get("onFailure").is_none() {
            merge_keys(&mut keys, json!({ "onFailure": self.detected_defaults.on_failure }));
        }
        if let Some(local) = local {
            merge_keys(&mut keys, local);
            self.sources.push(local_name);
        }
        let unmet_min_version = find_unmet_min_version(&keys);
        let policy = build_policy("the combined policy", &keys).map(Some);
        self.policy = self.record_source_error(policy).unwrap_or_default();
        let origin = self.describe_sources();
        self.policy.checks.retain(|name, check| {
            let Some(problem) = check.find_validation_error() else { return true };
            self.key_errors.push(Error::policy(format!("{origin}: the check {name} {problem}")));
            false
        });
        self.policy.rules.retain(|name, rule| {
            let Some(problem) = rule.find_validation_error() else { return true };
            self.key_errors.push(Error::policy(format!("{origin}: the rule {} {problem}", name.as_str())));
            false
        });
        debug!(
            "loaded the policy for {actor:?} from {origin}; invalid keys: {}, unreadable sources: {}",
            self.key_errors.len(),
            self.source_errors.len()
        );
        self.unmet_min_version = unmet_min_version
            .map(|required| UnmetMinVersion { required, ignored_keys: std::mem::take(&mut self.key_errors) });
        self
    }

    /// `name` identifies the file in error messages.
    fn parse_file(&mut self, name: &str, (file, bytes): &PolicyFile) -> Result<Value> {
        if *file == FILE_NAME {
            return parse_valid_keys(name, bytes, &mut self.key_errors);
        }
        let (keys, errors) = remove_invalid_keys(name, ccx::convert_keys(name, bytes)?)?;
        self.key_errors.extend(errors);
        Ok(keys)
    }

    fn read_worktree(&mut self, repo: &Repo, root: &Path, local: Option<&Value>) -> Result<Option<Value>> {
        let Some(file) = read_first_policy_file(|file| files::read_with_size_limit(&root.join(file), 1))? else {
            return Ok(None);
        };
        if file.1.lines().any(|line| line.starts_with(b"<<<<<<<")) {
            self.note = Some(format!("{} has conflict markers, so trunk's version applies", file.0));
            return self.read_trunk_policy(repo, local);
        }
        self.sources.push(file.0.to_owned());
        self.parse_file(file.0, &file).map(Some)
    }

    fn read_trunk_policy(&mut self, repo: &Repo, local: Option<&Value>) -> Result<Option<Value>> {
        let get_trunk_choice = |keys: &Value| TrunkChoice::deserialize(keys.get("trunk")?).ok();
        let local_choice = local.and_then(get_trunk_choice);
        let trunk = find_trunk(repo, local_choice.as_ref().unwrap_or(&self.detected_defaults.trunk))?;
        let first_name = trunk.name.clone();
        let mut committed_policy = self.read_committed(repo, trunk)?;
        if let (None, Some(TrunkChoice::Branch(name))) =
            (local_choice, committed_policy.as_ref().and_then(|(_, keys)| get_trunk_choice(keys)))
            && name != first_name
        {
            committed_policy =
                self.read_committed(repo, repo.find_trunk_by_name(name.as_bytes())?)?.or(committed_policy);
        }
        let (source, keys) = committed_policy.unzip();
        self.sources.extend(source);
        Ok(keys)
    }

    /// Makes `trunk` the source, and returns the name and the keys of the policy that is committed on it.
    fn read_committed(&mut self, repo: &Repo, trunk: Trunk) -> Result<Option<(String, Value)>> {
        // Set before parsing, so that after an error an agent's exceptions still come from trunk and not from disk.
        let trunk = self.trunk.insert(trunk);
        let read = |file: &str| {
            repo.find_trunk_file(trunk, &RepoPath::new(file))?.map(|blob| repo.read_blob(blob)).transpose()
        };
        let Some(file) = read_first_policy_file(read)? else { return Ok(None) };
        let name = format!("{} on {}", file.0, text::quote_name(&trunk.name));
        let keys = self.parse_file(&name, &file)?;
        Ok(Some((name, keys)))
    }

    pub fn resolve_trunk(&self, repo: &Repo) -> Result<Trunk> {
        self.trunk.clone().map_or_else(|| find_trunk(repo, &self.policy.trunk), Ok)
    }

    /// Reads the gate configuration file `name` at the repository root, from the policy's source: worktree or trunk.
    pub fn read_root_config_file(&self, repo: &Repo, name: &str) -> Result<Option<Vec<u8>>> {
        match (&self.trunk, &repo.location().root) {
            (Some(trunk), _) => {
                repo.find_trunk_file(trunk, &RepoPath::new(name))?.map(|blob| repo.read_blob(blob)).transpose()
            }
            (None, Some(root)) => files::read_with_size_limit(&root.join(name), MAX_ROOT_CONFIG_MIB),
            (None, None) => Ok(None),
        }
    }

    /// The level for files that `ascii.paths` does not name.
    pub fn ascii_level(&self) -> AsciiLevel {
        self.policy.ascii.level.unwrap_or(self.detected_defaults.ascii_level)
    }

    /// Returns every key with the value that the gates use.
    pub fn to_resolved_json(&self, repo: &Repo) -> Result<Value> {
        let mut keys = serde_json::to_value(&self.policy).context(|| "cannot encode the policy")?;
        merge_keys(&mut keys, json!({ "ascii": { "level": self.ascii_level() } }));
        if self.policy.protected_refs.is_none() {
            let trunk = self.resolve_trunk(repo)?.name.to_string();
            let branches = std::collections::BTreeSet::from(["main", "master", &trunk]);
            keys["protectedRefs"] = branches.iter().map(|branch| format!("refs/heads/{branch}")).collect();
        }
        Ok(keys)
    }

    /// Describes the policy's sources for display.
    pub fn describe_sources(&self) -> String {
        if self.sources.is_empty() { "the defaults".to_owned() } else { self.sources.join(", overridden by ") }
    }
}

fn find_trunk(repo: &Repo, choice: &TrunkChoice) -> Result<Trunk> {
    match choice {
        TrunkChoice::Auto => repo.detect_trunk(),
        TrunkChoice::Branch(name) => repo.find_trunk_by_name(name.as_bytes()),
    }
}
