//! The name of a new worktree or of its branch.

use std::fmt;
use std::str::FromStr;

use gatepost_core::text;
use gatepost_repo::is_branch_name;

/// A valid branch name, so it contains no `..` and cannot be parsed as an option.
#[derive(Debug, Clone)]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// Converts the name to a single path component.
    pub(super) fn to_directory_name(&self) -> String {
        self.0.replace('/', "-")
    }
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_valid = is_branch_name(name.as_bytes()) && !name.starts_with('-') && name != "@";
        if is_valid { Ok(Self(name.to_owned())) } else { Err("git allows no branch of that name") }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::quote_name(&self.0))
    }
}
