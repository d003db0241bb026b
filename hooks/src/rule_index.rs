//! A cache of the patterns in the agents' policy, so that a call which matches no rule need not open the repository.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gatepost_core::paths::{self, Bytes};
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, VERSION, files, record};
use gatepost_gates::rule_engine::list_matching_reads;
use gatepost_policy::{CommandPattern, EffectivePolicy, Globs, Mode, TrunkChoice, get_local_path};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_shell::Command;
use gatepost_shell::read::FileReads;
use gatepost_verdict::{Actor, Gate};
use serde::{Deserialize, Serialize};

const FILE_NAME: &str = "rule-index.json";
/// The resolution of the mtime on a file system that stores no fraction of a second.
const COARSE_MTIME_RESOLUTION: Duration = Duration::from_secs(2);
/// A search whose directory takes longer to walk is left to the `rule` gate.
const WALK_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RuleIndex {
    build: String,
    /// The files that select and hold the policy, relative to the common git directory, each with its mtime.
    sources: Vec<(Bytes, Option<Timestamp>)>,
    commands: Vec<CommandPattern>,
    reads: Vec<Globs>,
}

impl RuleIndex {
    /// Rebuilds the index if one of its sources has changed. While the policy cannot be read, the previous index
    /// applies, so a call that it matches is evaluated and reports the error.
    pub fn load<'r>(location: &Location, open_repo: impl FnOnce() -> Result<&'r Repo>) -> Self {
        let path = location.state().join(FILE_NAME);
        let stored: Self = record::load_record(&path).ok().flatten().unwrap_or_default();
        let is_unchanged = |(source, mtime): &(Bytes, _)| {
            files::get_mtime(&location.common_dir.join(paths::from_bytes(&source.0))) == *mtime
        };
        if stored.build == VERSION && stored.sources.iter().all(is_unchanged) {
            return stored;
        }
        let started_at = Timestamp::now_coarse();
        let Ok(repo) = open_repo() else { return stored };
        let effective_policy = EffectivePolicy::load_valid_parts(repo, Actor::Agent);
        let mut index = Self::from_policy(&effective_policy);
        let Some(sources) = list_sources(repo, &effective_policy) else {
            index.commands.extend(stored.commands);
            index.reads.extend(stored.reads);
            return index;
        };
        let read_source = |source: PathBuf| {
            let relative = source.strip_prefix(&location.common_dir).unwrap_or(&source);
            (Bytes(paths::to_bytes(relative).into()), files::get_mtime(&source))
        };
        index.sources = sources.into_iter().map(read_source).collect();
        // A source that changed in the current tick of the clock could change again and keep its mtime.
        let is_settled = |mtime: Timestamp| {
            mtime < started_at
                && (!mtime.as_micros().is_multiple_of(1_000_000) || mtime.elapsed() > COARSE_MTIME_RESOLUTION)
        };
        if index.sources.iter().all(|(_, mtime)| mtime.is_none_or(is_settled)) {
            // If the cache cannot be stored, the next call rebuilds it.
            let _ = record::store_record(&path, &index);
        }
        index
    }

    fn from_policy(EffectivePolicy { policy, .. }: &EffectivePolicy) -> Self {
        let mut index = Self { build: VERSION.to_owned(), ..Self::default() };
        for (_, rule, _) in policy.list_enabled_rules().filter(|_| policy.get_mode(Gate::Rule) != Mode::Off) {
            index.commands.extend(rule.command.iter().flat_map(|patterns| &patterns.0).cloned());
            index.reads.extend(rule.read.clone());
        }
        index
    }

    /// Whether a rule may apply to one of `commands`, or to one of `reads` in the clone at `location`.
    pub fn may_match(&self, location: &Location, commands: &[Command], reads: &FileReads) -> bool {
        let (globs, deadline) = (Vec::from_iter(&self.reads), Instant::now() + WALK_TIMEOUT);
        let may_match_read = |read| {
            !list_matching_reads(location, read, &globs, deadline).is_ok_and(|it| it.is_complete && it.files.is_empty())
        };
        self.commands.iter().any(|pattern| commands.iter().any(|it| pattern.matches(&it.program, &it.arguments)))
            || (!globs.is_empty() && reads.iter().any(may_match_read))
    }
}

/// Lists the paths whose mtime changes if the agents' policy does. `None` if a part of the policy could not be read.
fn list_sources(repo: &Repo, effective_policy: &EffectivePolicy) -> Option<Vec<PathBuf>> {
    let trunk = effective_policy.resolve_trunk(repo).ok().filter(|_| effective_policy.source_errors.is_empty())?;
    let (state, common_dir) = (repo.state(), &repo.location().common_dir);
    let mut sources = vec![state.detected_defaults_path(), get_local_path(&state)];
    sources.extend(["config", "packed-refs", "reftable/tables.list"].map(|name| common_dir.join(name)));
    // The policy on the detected trunk may name another branch as the trunk.
    let mut branches = vec![paths::from_bytes(&trunk.name)];
    if let TrunkChoice::Branch(name) = &effective_policy.detected_defaults.trunk {
        branches.push(name.into());
    }
    let remote = repo.get_default_remote().map(|name| Path::new("refs/remotes").join(paths::from_bytes(&name)));
    for directory in [PathBuf::from("refs/heads")].into_iter().chain(remote).map(|name| common_dir.join(name)) {
        // Git renames a ref into place, which changes the mtime of its directory.
        sources.extend(branches.iter().filter_map(|branch| Some(directory.join(branch).parent()?.to_owned())));
        sources.push(directory);
    }
    sources.sort();
    sources.dedup();
    Some(sources)
}
