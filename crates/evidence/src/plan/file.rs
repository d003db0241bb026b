//! Parses a plan file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use gatepost_core::{Error, Result, files, text};
use gatepost_policy::{self as policy, Globs};
use serde::{Deserialize, Serialize};

const MAX_PLAN_BYTES: u64 = 1 << 20;
const MAX_STEPS: usize = 500;
const MAX_PATTERNS: usize = 2000;
const MAX_PATTERN_BYTES: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepId(pub String);

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::quote_name(&self.0))
    }
}

#[derive(Debug, Deserialize)]
#[serde(expecting = "an object with a list of \"steps\"")]
pub struct Plan {
    pub steps: Vec<Step>,
}

/// Unknown keys, such as a title, are ignored.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a step: an object with an \"id\"")]
pub struct Step {
    pub id: StepId,
    #[serde(default)]
    pub depends_on: Vec<StepId>,
    #[serde(default)]
    pub allowed_writes: Globs,
    #[serde(default)]
    pub checks: Vec<String>,
    #[serde(default)]
    pub outputs: Vec<String>,
}

/// The plan file, deserialized only for its key names.
#[derive(Deserialize)]
struct Keys {
    steps: Vec<BTreeMap<String, serde::de::IgnoredAny>>,
}

impl Plan {
    pub fn read(file: &Path) -> Result<Self> {
        Self::parse(&text::format_path(file), &files::read_prefix(file, MAX_PLAN_BYTES + 1)?)
    }

    /// `name` is the file name to use in error messages.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        policy::parse_json(name, bytes)?;
        let (plan, Keys { steps }) = (policy::parse_as::<Self>(name, bytes)?, policy::parse_as(name, bytes)?);
        let error = plan
            .find_size_error()
            .or_else(|| steps.iter().flat_map(BTreeMap::keys).find_map(|key| check_misspelled_key(key)));
        error.map_or(Ok(plan), |error| Err(error.with_context(name)))
    }

    fn find_size_error(&self) -> Option<Error> {
        let patterns = || self.steps.iter().flat_map(|step| &step.allowed_writes.0);
        Some(Error::invalid_input(if self.steps.is_empty() {
            "the plan has no steps".to_owned()
        } else if self.steps.len() > MAX_STEPS {
            format!("the plan is over the limit of {MAX_STEPS} steps")
        } else if patterns().count() > MAX_PATTERNS {
            format!("the plan is over the limit of {MAX_PATTERNS} patterns")
        } else if patterns().any(|pattern| pattern.source().len() > MAX_PATTERN_BYTES) {
            format!("a pattern is over the limit of {MAX_PATTERN_BYTES} bytes")
        } else {
            return None;
        }))
    }

    pub fn find_step(&self, id: &str) -> Result<&Step> {
        match self.steps.iter().filter(|step| step.id.0 == id).collect::<Vec<_>>()[..] {
            [step] => Ok(step),
            [] => Err(Error::usage(format!("the plan has no step {}", text::quote_name(id)))),
            _ => Err(Error::invalid_input(format!("several steps of the plan are called {}", text::quote_name(id)))),
        }
    }
}

/// A misspelled key would be ignored, and its step would appear to have no requirements.
fn check_misspelled_key(key: &str) -> Option<Error> {
    let normalize = |key: &str| key.to_lowercase().replace(['_', '-', ' ', 's'], "");
    let known = ["dependsOn", "allowedWrites", "checks", "outputs"];
    let suggestion = known.into_iter().find(|known| *known != key && normalize(known) == normalize(key));
    let suggestion = suggestion.or(["dependencies", "depends", "deps"].contains(&key).then_some("dependsOn"))?;
    Some(
        Error::invalid_input(format!("unknown key {}", text::quote_name(key)))
            .hint(format!("did you mean \"{suggestion}\"?")),
    )
}
