//! The `minVersion` key: the oldest build that knows every key of the policy.

use std::fmt;

use gatepost_core::VERSION;
use serde::{Deserialize, Serialize};

/// A version of gatepost, ordered as Semantic Versioning defines.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct BuildVersion(semver::Version);

impl BuildVersion {
    /// Compares this version with that of the running build.
    pub fn compare_with_running(&self) -> std::cmp::Ordering {
        semver::Version::parse(VERSION).map_or(std::cmp::Ordering::Equal, |running| self.0.cmp_precedence(&running))
    }
}

impl TryFrom<String> for BuildVersion {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self).map_err(|_| "a version has three numbers, such as 1.2.0")
    }
}

impl From<BuildVersion> for String {
    fn from(version: BuildVersion) -> Self {
        version.to_string()
    }
}

impl fmt::Display for BuildVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Returns the `minVersion` in `keys` if the running build is older.
pub(crate) fn find_unmet_min_version(keys: &serde_json::Value) -> Option<BuildVersion> {
    BuildVersion::deserialize(keys.get("minVersion")?).ok().filter(|version| version.compare_with_running().is_gt())
}

/// A policy's `minVersion` that is newer than the running build.
#[derive(Debug, Clone)]
pub struct UnmetMinVersion {
    pub required: BuildVersion,
    /// An error for each key that this build rejects. The key keeps its default.
    pub ignored_keys: Vec<gatepost_core::Error>,
}

impl fmt::Display for UnmetMinVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the policy requires gatepost {} or later, and this build is {VERSION}. Its gates stay on",
            self.required
        )?;
        if !self.ignored_keys.is_empty() {
            let key_count = gatepost_core::text::format_count(self.ignored_keys.len(), "policy key");
            write!(f, ", but it ignores {key_count} that it does not know")?;
        }
        f.write_str(". A person can upgrade gatepost and run `gatepost install --all` in a terminal")
    }
}
