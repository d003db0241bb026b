//! Path and ref patterns with git's matching rules. Nothing is compiled, so loading a policy in a hook is cheap.

use bstr::ByteSlice;
use gatepost_core::paths::RepoPath;
use gatepost_core::{platform, text};
use gix::glob::pattern::Case;
use gix::glob::wildmatch::Mode;
use schemars::JsonSchema;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A pattern as in `.gitignore`. A pattern that matches a directory matches everything in it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Glob {
    source: String,
    pattern: gix::glob::Pattern,
}

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let problem = |problem| format!("the pattern {} {problem}", text::quote_name(&source));
        if source.split('{').skip(1).any(|rest| rest.split_once('}').is_some_and(|(inside, _)| inside.contains(','))) {
            return Err(problem("has braces, which .gitignore patterns lack: write one pattern for each choice"));
        }
        if source.split("\\").skip(1).any(|rest| rest.starts_with(|next: char| next.is_alphanumeric()) || rest == "**")
        {
            return Err(problem("has a backslash: separate directories with /"));
        }
        let anchored = source.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(&source);
        let pattern = gix::glob::parse(&**platform::precompose_unicode(anchored.as_bytes()))
            .ok_or_else(|| problem("is empty"))?;
        Ok(Self { source, pattern })
    }
}

impl From<Glob> for String {
    fn from(glob: Glob) -> Self {
        glob.source
    }
}

impl Glob {
    pub fn source(&self) -> &str {
        &self.source
    }

    fn matches(&self, path: &RepoPath) -> bool {
        let path = platform::precompose_unicode(path.as_bytes());
        path.find_iter("/").chain([path.len()]).any(|end| {
            let part = path[..end].as_bstr();
            let basename_offset = part.rfind_byte(b'/').map(|slash| slash + 1);
            let is_directory = Some(end < path.len());
            self.pattern.matches_repo_relative_path(
                part,
                basename_offset,
                is_directory,
                Case::Sensitive,
                Mode::NO_MATCH_SLASH_LITERAL,
            )
        })
    }
}

/// A list of patterns. The last match wins, and a pattern that starts with `!` is negated.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Globs(pub Vec<Glob>);

impl Globs {
    pub fn matches(&self, path: &RepoPath) -> bool {
        self.0.iter().rfind(|glob| glob.matches(path)).is_some_and(|glob| !glob.pattern.is_negative())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns `false` if no path below `directory` can match.
    pub fn may_match_below(&self, directory: &RepoPath) -> bool {
        use gix::glob::pattern::Mode;
        let directory = directory.join(b"");
        self.0.iter().map(|glob| &glob.pattern).filter(|pattern| !pattern.is_negative()).any(|pattern| {
            let prefix = &pattern.text[..pattern.first_wildcard_pos.unwrap_or(pattern.text.len())];
            (pattern.mode.contains(Mode::NO_SUB_DIR) && !pattern.mode.contains(Mode::ABSOLUTE))
                || prefix.starts_with(directory.as_bytes())
                || directory.as_bytes().starts_with(prefix)
        })
    }

    /// Returns matching paths in which each wildcard is replaced by a name that no real file has.
    pub fn generate_sample_paths(&self) -> Vec<RepoPath> {
        const WILDCARD_FILLER: &str = "\u{1}";
        let expand_glob = |glob: &Glob| {
            let mut path = glob
                .pattern
                .text
                .replace("**", [WILDCARD_FILLER, WILDCARD_FILLER].join("/"))
                .replace("*", WILDCARD_FILLER)
                .replace("?", WILDCARD_FILLER);
            if glob.pattern.mode.contains(gix::glob::pattern::Mode::MUST_BE_DIR) {
                path = RepoPath::new(path).join(WILDCARD_FILLER.as_bytes()).as_bytes().to_vec();
            }
            [RepoPath::new(WILDCARD_FILLER).join(&path), RepoPath::new(path)]
        };
        self.0.iter().flat_map(expand_glob).filter(|path| self.matches(path)).collect()
    }
}

impl std::fmt::Display for Globs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.iter().map(|glob| text::quote_name(&glob.source)).collect::<Vec<_>>().join(", "))
    }
}

/// Values keyed by pattern, in file order. The last match wins.
#[derive(Debug, Clone)]
pub struct GlobMap<T>(pub Vec<(Glob, T)>);

impl<T> GlobMap<T> {
    pub fn get(&self, path: &RepoPath) -> Option<&T> {
        let (glob, value) = self.0.iter().rfind(|(glob, _)| glob.matches(path))?;
        (!glob.pattern.is_negative()).then_some(value)
    }
}

impl<T> Default for GlobMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Serialize> Serialize for GlobMap<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(glob, value)| (&glob.source, value)))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for GlobMap<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for GlobMap<T> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object whose keys are path patterns")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// A ref or a ref pattern, in which `*` also matches `/`. Without the `refs/` prefix it matches branches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RefPattern(String);

impl TryFrom<String> for RefPattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let pattern = Self(source);
        match gix::validate::reference::name(pattern.generate_example().as_str().into()) {
            Ok(_) => Ok(pattern),
            Err(_) => Err(format!("{} is not a ref name, with or without * and ?", text::quote_name(pattern.0))),
        }
    }
}

impl RefPattern {
    fn to_full_name(&self) -> String {
        if self.0.starts_with("refs/") { self.0.clone() } else { format!("refs/heads/{}", self.0) }
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        gix::glob::wildmatch(self.to_full_name().as_str().into(), name.as_bstr(), Mode::empty())
    }

    /// Returns a full ref name that this pattern matches.
    pub fn generate_example(&self) -> String {
        self.to_full_name().replace(['*', '?'], "x")
    }
}
