//! The policy: the keys of `gatepost.json` and their defaults.

mod ccx;
mod checkpoints;
mod checks;
mod command_pattern;
mod coordination;
mod invalid_keys;
mod load;
mod min_version;
mod one_or_more;
mod parse;
mod patterns;
mod rules;
mod worktrees;

use std::collections::BTreeMap;

pub use checkpoints::CheckpointPolicy;
pub use checks::{Before, Check, CheckName, Checks, InnerPath};
pub use command_pattern::CommandPattern;
pub use coordination::{Coordination, Number, Pattern, Sequence, SequenceName};
use gatepost_verdict::{Gate, Severity};
pub use load::{
    DetectedDefaults, EffectivePolicy, FILE_NAME, FILE_NAMES, MAX_ROOT_CONFIG_MIB, get_local_path, read_inherited_keys,
};
pub use min_version::{BuildVersion, UnmetMinVersion};
pub use parse::{merge_keys, parse_as, parse_json, parse_policy, validate_keys};
pub use patterns::{Glob, GlobMap, Globs, RefPattern};
pub use rules::{PolicyRule, RuleName, RuleTarget, RuleVerdict, SystemRule, load_built_in_rules};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use worktrees::{WorktreeLayout, is_known_cache};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
pub struct Policy {
    #[serde(rename = "$schema", skip_serializing)]
    pub schema: Option<String>,
    /// The oldest version of gatepost that knows every key of this policy, such as "1.2.0".
    #[schemars(with = "Option<String>")]
    pub min_version: Option<BuildVersion>,
    /// A branch, or "auto".
    pub trunk: TrunkChoice,
    /// Refs or patterns that the push guard protects. Unset means main, master and the trunk.
    pub protected_refs: Option<Vec<RefPattern>>,
    pub direct_push: DirectPush,
    pub landing: Landing,
    pub collision: CollisionScope,
    pub primary: Primary,
    pub dispatch_from_primary: Dispatch,
    pub blanket_stage: BlanketStage,
    /// Paths that an agent may change only with the user's approval.
    pub protected_paths: Globs,
    pub on_failure: OnFailure,
    /// Lowers a gate to a warning, or switches it off.
    pub gates: BTreeMap<Gate, Mode>,
    /// Paths that a gate skips.
    pub exclude: BTreeMap<Gate, Globs>,
    /// The team's own rules for commands, writes, reads and committed content, by name.
    pub rules: BTreeMap<RuleName, PolicyRule>,
    /// The verdicts of the system gate's rules. The default is "ask".
    pub system: BTreeMap<SystemRule, RuleVerdict>,
    pub ascii: AsciiPolicy,
    pub placeholder: PlaceholderPolicy,
    pub leak: LeakPolicy,
    /// Paths whose commits need no claim. Unset means `docs/` and Markdown files.
    pub doc_paths: Option<Globs>,
    /// Patterns that identify a work item in a commit subject, in addition to a sequence's name and `#N`.
    pub claim_patterns: Vec<Pattern>,
    /// Numbered files, by the name that `gatepost alloc` takes.
    pub sequences: BTreeMap<SequenceName, Sequence>,
    pub coordination: Coordination,
    /// Commands that `gatepost verify` runs, by name.
    pub checks: Checks,
    pub worktree_layout: WorktreeLayout,
    /// A shell command that prepares each new worktree.
    pub setup_hook: Option<String>,
    /// The maximum number of linked worktrees that `gatepost worktree new` allows.
    pub max_worktrees: Option<usize>,
    /// Ignored files that can be regenerated, in addition to the built-in cache directories.
    pub caches: Globs,
    /// How long, and up to what size, the history behind `gatepost undo` is kept.
    pub checkpoints: CheckpointPolicy,
}

/// The JSON Schema of a policy file.
pub fn generate_schema() -> serde_json::Value {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Policy>().to_value()
}

impl Policy {
    pub fn get_mode(&self, gate: Gate) -> Mode {
        self.gates.get(&gate).copied().unwrap_or_default()
    }

    /// Whether `gate` is enabled and does not exclude `path`.
    pub fn covers_path(&self, gate: Gate, path: &gatepost_core::paths::RepoPath) -> bool {
        self.get_mode(gate) != Mode::Off && !self.exclude.get(&gate).is_some_and(|globs| globs.matches(path))
    }

    pub fn is_doc(&self, path: &gatepost_core::paths::RepoPath) -> bool {
        let matches_default = || path.as_bytes().starts_with(b"docs/") || path.file_name().ends_with(b".md");
        self.doc_paths.as_ref().map_or_else(matches_default, |globs| globs.matches(path))
    }

    /// Whether the full ref `name` is protected.
    pub fn protects_ref(&self, trunk: &[u8], name: &[u8]) -> bool {
        match &self.protected_refs {
            Some(patterns) => patterns.iter().any(|pattern| pattern.matches(name)),
            None => name
                .strip_prefix(b"refs/heads/")
                .is_some_and(|branch| [b"main", &b"master"[..], trunk].contains(&branch)),
        }
    }

    /// `severity`, or a note where the policy has lowered `gate` to a warning.
    pub fn adjust_severity(&self, gate: Gate, severity: Severity) -> Severity {
        if self.get_mode(gate) == Mode::Deny { severity } else { Severity::Note }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub enum TrunkChoice {
    #[default]
    Auto,
    Branch(String),
}

impl TryFrom<String> for TrunkChoice {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let short_name = name.strip_prefix("refs/heads/").unwrap_or(&name);
        match gix::validate::reference::branch_name(format!("refs/heads/{short_name}").as_str().into()) {
            Ok(_) if name == "auto" => Ok(Self::Auto),
            Ok(_) => Ok(Self::Branch(short_name.to_owned())),
            Err(_) => Err(format!("{} is not a branch name", gatepost_core::text::quote_name(name))),
        }
    }
}

impl From<TrunkChoice> for String {
    fn from(choice: TrunkChoice) -> Self {
        match choice {
            TrunkChoice::Auto => "auto".to_owned(),
            TrunkChoice::Branch(name) => name,
        }
    }
}

/// Declares an enum-valued policy key. The first variant is the default.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $first:ident $(, $other:ident)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display, strum::EnumString)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { #[default] $first $(, $other)* }
    };
}

choice! {
    /// Who may fast-forward a protected ref.
    DirectPush { Nobody, People, Anyone }
}
choice! {
    /// Whether an agent's `gatepost land` needs the user's approval.
    Landing { Ask, Anyone }
}
choice! {
    /// What two worktrees must share for an edit to be refused.
    CollisionScope { Lines, File }
}
choice! {
    /// What an agent gate does when its check fails with an error.
    OnFailure { Allow, Block }
}
choice! { Mode { Deny, Warn, Off } }
choice! {
    /// Whether a subagent may start in the primary without a worktree of its own.
    Dispatch { Allow, Deny }
}
choice! {
    /// Whether an agent may stage everything at once.
    BlanketStage { Allow, Never }
}
choice! {
    /// Whether agents may write in the primary checkout.
    Primary { Shared, ReadOnly }
}
choice! { AsciiLevel { Hazards, Lookalikes, Strict } }

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct AsciiPolicy {
    /// Defaults to the level that install detected in the repository.
    pub level: Option<AsciiLevel>,
    /// A level for each path pattern.
    #[schemars(with = "BTreeMap<String, AsciiLevel>")]
    pub paths: GlobMap<AsciiLevel>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
pub struct PlaceholderPolicy {
    /// Temporary markers besides the built-in ones.
    #[serde(deserialize_with = "parse::deserialize_nonblank_words")]
    pub markers: Vec<String>,
    /// Placeholders that neither an issue reference nor an exception can suppress.
    #[serde(deserialize_with = "parse::deserialize_nonblank_words")]
    pub never_defer: Vec<String>,
    /// Paths of specifications.
    pub specs: Globs,
    /// Paths of templates, whose fields are meant to be unfilled.
    pub templates: Globs,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
pub struct LeakPolicy {
    /// An absolute path, or one under `~/` or in the state directory. Never in a worktree, where it could be committed.
    pub words_file: Option<String>,
    /// The minimum number of words in the private words file.
    pub min_words: usize,
    /// Whether routable IP addresses are refused.
    pub addresses: bool,
}
