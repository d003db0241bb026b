//! The policy's `rules`, and the built-in rules of the `system` gate, which have the same format.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gatepost_core::{Context, Result, text};
use gatepost_verdict::Severity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::command_pattern::{ArgumentPattern, CommandPatterns};
use crate::one_or_more::{OneOrMore, deserialize_globs, deserialize_list};
use crate::{Globs, Pattern, Policy};

/// A rule's name. The id of its findings is `rule/NAME`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RuleName(String);

impl TryFrom<String> for RuleName {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        let has_valid_characters = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if has_valid_characters && name.len() <= 48 && name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
            return Ok(Self(name));
        }
        Err(format!("{} cannot name a rule: use up to 48 letters, digits and inner - _", text::quote_name(name)))
    }
}

impl RuleName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What happens when a rule matches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleVerdict {
    #[default]
    Deny,
    Ask,
    Note,
    Off,
}

impl RuleVerdict {
    /// `None` if the rule is off.
    pub fn to_severity(self) -> Option<Severity> {
        match self {
            Self::Deny => Some(Severity::Deny),
            Self::Ask => Some(Severity::Ask),
            Self::Note => Some(Severity::Note),
            Self::Off => None,
        }
    }
}

/// The resources that a command rule protects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleTarget {
    #[default]
    Any,
    /// All but those that are named as local, temporary or for tests.
    Persistent,
    /// Only those that are named as production or are on another host.
    Remote,
}

/// A rule has exactly one of `command`, `write`, `read` and `content`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
pub struct PolicyRule {
    /// A program, followed by globs that must match its arguments in that order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandPatterns>,
    /// Argument patterns that exempt a command, such as "--dry-run".
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "deserialize_list")]
    #[schemars(with = "OneOrMore")]
    pub unless: Vec<ArgumentPattern>,
    /// A regular expression that an argument of the command, or its literal input, must match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<RuleTarget>,
    /// The environment variables that select the command's target.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
    /// Whether a command inside a script file matches. The default is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_scripts: Option<bool>,
    /// Paths that an agent's edit tool or shell command writes or removes.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "deserialize_globs")]
    #[schemars(with = "Option<OneOrMore>")]
    pub write: Option<Globs>,
    /// Paths that an agent reads.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "deserialize_globs")]
    #[schemars(with = "Option<OneOrMore>")]
    pub read: Option<Globs>,
    /// A regular expression over the lines that a commit adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Pattern>,
    /// The files that `content` applies to. Defaults to all files.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "deserialize_globs")]
    #[schemars(with = "Option<OneOrMore>")]
    pub paths: Option<Globs>,
    pub verdict: RuleVerdict,
    /// What to do instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub examples: RuleExamples,
}

/// Commands, paths or lines that the doctor tests the rule with.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object with \"match\" and \"pass\" lists")]
pub struct RuleExamples {
    #[serde(rename = "match")]
    pub matching: Vec<String>,
    #[serde(rename = "pass")]
    pub passing: Vec<String>,
}

impl PolicyRule {
    /// Validates the rule after all policy files are merged. Returns the error message, if any.
    pub(super) fn find_validation_error(&self) -> Option<&'static str> {
        let kinds = [self.command.is_some(), self.write.is_some(), self.read.is_some(), self.content.is_some()];
        let has_command_keys = !(self.unless.is_empty() && self.variables.is_empty())
            || self.text.is_some()
            || self.target.is_some()
            || self.in_scripts.is_some();
        let has_empty_list = self.command.as_ref().is_some_and(|patterns| patterns.0.is_empty())
            || [&self.write, &self.read, &self.paths].into_iter().flatten().any(Globs::is_empty);
        // A local policy may switch off a rule that trunk's policy no longer has.
        if self.verdict == RuleVerdict::Off {
            None
        } else if kinds.into_iter().filter(|&is_set| is_set).count() != 1 {
            Some("needs exactly one of \"command\", \"write\", \"read\" and \"content\"")
        } else if has_command_keys && self.command.is_none() {
            Some("has a key that applies only to a \"command\"")
        } else if self.paths.is_some() && self.content.is_none() {
            Some("has \"paths\", which applies only to \"content\"")
        } else {
            has_empty_list.then_some("has an empty list, so it matches nothing")
        }
    }
}

/// The rules of the `system` gate.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::VariantArray,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SystemRule {
    Remove,
    Overwrite,
    FormatDisk,
    Infrastructure,
    CloudResource,
    CloudStorage,
    Cluster,
    ContainerVolume,
    Crontab,
    DropDatabase,
    SqlDrop,
    SqlDelete,
    MongoDrop,
    RedisFlush,
    DatabaseReset,
    HostedRepository,
    Publish,
    RemoteScript,
}

/// Returns the definitions of the system rules that match commands. They are parsed at the first call.
pub fn load_built_in_rules() -> Result<&'static BTreeMap<SystemRule, PolicyRule>> {
    static RULES: LazyLock<Result<BTreeMap<SystemRule, PolicyRule>>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("system_rules.json")).context(|| "cannot parse the built-in rules")
    });
    RULES.as_ref().map_err(Clone::clone)
}

impl Policy {
    /// The team's rules that are not switched off, each with the severity of its findings.
    pub fn list_enabled_rules(&self) -> impl Iterator<Item = (&RuleName, &PolicyRule, Severity)> {
        self.rules.iter().filter_map(|(name, rule)| Some((name, rule, rule.verdict.to_severity()?)))
    }

    /// `None` if `rule` is switched off.
    pub fn get_system_severity(&self, rule: SystemRule) -> Option<Severity> {
        self.system.get(&rule).copied().unwrap_or(RuleVerdict::Ask).to_severity()
    }
}
