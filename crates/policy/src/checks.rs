//! The policy's `checks`: commands whose passing runs are recorded as evidence.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU8, NonZeroU32};

use gatepost_core::paths::RepoPath;
use gatepost_core::text;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::Globs;

pub type Checks = BTreeMap<CheckName, Check>;

/// A check's name. It needs no quoting in a command or a file name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct CheckName(String);

impl TryFrom<String> for CheckName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let has_valid_characters = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:.".contains(&byte));
        if has_valid_characters && name.len() <= 48 && name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
            return Ok(Self(name));
        }
        Err(format!("{} cannot name a check: use up to 48 letters, digits and inner - _ : .", text::quote_name(name)))
    }
}

impl std::borrow::Borrow<str> for CheckName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for CheckName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The operation that requires a check to have passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Before {
    Commit,
    Push,
    /// The end of an agent's turn.
    Stop,
}

/// The operations that require a check. The policy has one operation, a list of them, or `null`.
#[derive(Debug, Clone, Default)]
struct BeforeList(Vec<Before>);

/// The operations that require a check to have passed.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum BeforeValue<'a> {
    One(Option<Before>),
    List(&'a [Before]),
}

impl Serialize for BeforeList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [] | [_] => BeforeValue::One(self.0.first().copied()),
            operations => BeforeValue::List(operations),
        }
        .serialize(serializer)
    }
}

/// An untagged enum would replace the error for a misspelt operation with one that names no valid value.
impl<'de> Deserialize<'de> for BeforeList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Value::deserialize(deserializer)? {
            Value::Null => Vec::new(),
            Value::Array(values) => values,
            value => vec![value],
        };
        values.iter().map(Before::deserialize).collect::<Result<_, _>>().map(Self).map_err(D::Error::custom)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "an object with a \"run\" key")]
pub struct Check {
    /// A command for `sh`. A clone's local policy may omit it and override only other keys.
    pub run: String,
    /// The paths that the check covers. Defaults to all paths.
    pub paths: Option<Globs>,
    #[schemars(with = "BeforeValue")]
    before: BeforeList,
    pub auto: bool,
    pub waivable: bool,
    /// The timeout in seconds.
    pub timeout: NonZeroU32,
    pub slots: Option<NonZeroU32>,
    /// Exit codes that mean the check could not run, rather than that it failed.
    pub could_not_run: Vec<NonZeroU8>,
    pub junit: Option<InnerPath>,
    pub min_count: Option<u64>,
    /// Ignored files and directories that are symlinked into a temporary checkout.
    pub borrow: Vec<InnerPath>,
}

impl Default for Check {
    fn default() -> Self {
        const DEFAULT_TIMEOUT_SECONDS: NonZeroU32 = NonZeroU32::new(1800).unwrap();
        Self {
            run: String::new(),
            paths: None,
            before: BeforeList::default(),
            auto: false,
            waivable: true,
            timeout: DEFAULT_TIMEOUT_SECONDS,
            slots: None,
            // The shell's exit codes for "not executable" and "not found".
            could_not_run: [126, 127].into_iter().filter_map(NonZeroU8::new).collect(),
            junit: None,
            min_count: None,
            borrow: Vec::new(),
        }
    }
}

impl Check {
    pub fn is_required_before(&self, operation: Before) -> bool {
        self.before.0.contains(&operation)
    }

    /// Validates the check after all policy files are merged. Returns the error message, if any.
    pub(super) fn find_validation_error(&self) -> Option<&'static str> {
        if self.run.trim().is_empty() {
            Some("has no command in \"run\"")
        } else if self.min_count.is_some() && self.junit.is_none() {
            Some("has \"minCount\", and no \"junit\" report to count in")
        } else if self.paths.as_ref().is_some_and(Globs::is_empty) {
            Some("covers nothing: leave \"paths\" out to cover everything")
        } else {
            None
        }
    }
}

/// A relative path inside the repository.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(with = "String")]
pub struct InnerPath(pub RepoPath);

impl InnerPath {
    pub fn parse(source: &str) -> Option<Self> {
        let parts: Vec<_> = source.split('/').filter(|part| !["", "."].contains(part)).collect();
        let escapes_root = source.starts_with('/') || source.get(1..3) == Some(":/") || source.contains(['\\', '\0']);
        (!escapes_root && !parts.is_empty() && !parts.contains(&"..") && !parts.contains(&".git"))
            .then(|| Self(RepoPath::new(parts.join("/"))))
    }
}

impl<'de> Deserialize<'de> for InnerPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = String::deserialize(deserializer)?;
        Self::parse(&source)
            .ok_or_else(|| D::Error::custom(format!("{} is not a path below the root", text::quote_name(source))))
    }
}
