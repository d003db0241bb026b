//! Recognises code that contains keys intentionally: tests, test data and examples.

use std::cell::OnceCell;
use std::ops::Range;

use super::report::Candidate;
use crate::line_context::{self, is_listed};

/// Words that identify a fixture when they are a whole directory name, or a whole dot-separated part of a file name.
const FIXTURE_WORDS: &str = "test tests testing testdata unittest unittests conftest spec specs fixture fixtures mock mocks \
    snap snapshots example examples sample samples dummy dummyserver fake snakeoil vectors benches fuzz";
/// Words that identify a fixture at the start or the end of a longer name.
const FIXTURE_PREFIXES: &str = "test tests example dummy fake mock";
const FIXTURE_SUFFIXES: &str = "tests testdata fixture fixtures example examples samples snakeoil vectors";

pub(super) struct FixtureFilter<'a> {
    path: &'a [u8],
    text: &'a str,
    /// The byte range of the fixtures. Computed lazily, because few files have a candidate.
    region: OnceCell<Range<usize>>,
}

impl<'a> FixtureFilter<'a> {
    pub fn new(path: &'a [u8], text: &'a str) -> Self {
        Self { path, text, region: OnceCell::new() }
    }

    pub fn should_suppress(&self, candidate: &Candidate) -> bool {
        let offset = candidate.range.start;
        candidate.is_allowed_in_fixtures
            && (self.region.get_or_init(|| self.find_region()).contains(&offset)
                || self.is_in_example(offset)
                || self.is_checksum_or_ciphertext(&self.text[candidate.range.clone()]))
    }

    /// Whether `value` is the checksum of a package in a lock file, or a value of a Kubernetes SealedSecret.
    fn is_checksum_or_ciphertext(&self, value: &str) -> bool {
        (self.path.ends_with(b".lock") && value.bytes().all(|byte| byte.is_ascii_hexdigit()))
            || (value.starts_with("Ag") && value.len() > 300 && self.text.contains("SealedSecret"))
    }

    /// Whether `offset` is in a REPL transcript, or in a URL whose domain is reserved for examples.
    fn is_in_example(&self, offset: usize) -> bool {
        let preceding =
            &self.text[self.text.ceil_char_boundary(offset.saturating_sub(line_context::MAX_CONTEXT_BYTES))..offset];
        let word = preceding.rsplit([' ', ',', '\n', '"', '\'']).next().unwrap_or_default();
        preceding.lines().any(|line| line.trim_start().starts_with(">>> ")) || word.contains("example.com/")
    }

    fn find_region(&self) -> Range<usize> {
        if is_fixture_path(self.path) {
            return 0..self.text.len();
        }
        let start = ["mod tests {", "mod test {"]
            .iter()
            .filter(|_| self.path.ends_with(b".rs"))
            .find_map(|opening| self.text.find(opening));
        start.map_or(0..0, |start| {
            // A brace in the first column may also be in a string, so the module runs at least to its last test.
            let last_test = self.text.rfind("#[test]").map_or(start, |offset| offset.max(start));
            start..self.text[last_test..].find("\n}").map_or(self.text.len(), |end| last_test + end)
        })
    }
}

/// Whether `path` is clearly a test, test data or an example. `pod-spec.yaml` and `ab_test/` are not.
pub fn is_fixture_path(path: &[u8]) -> bool {
    // `com/example/` is the default package of Java projects.
    let path = String::from_utf8_lossy(path).replace("com/example/", "");
    let mut parts = path.rsplit(['/', '\\']);
    let name = parts.next().unwrap_or_default();
    // `.env.test` holds the keys of a real test account.
    if name.starts_with(".env") && !name.contains("ample") {
        return false;
    }
    let is_fixture_name = |part: &str| {
        let words: Vec<_> = part.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [only] => is_listed(only, FIXTURE_WORDS),
            [first, .., last] => is_listed(first, FIXTURE_PREFIXES) || is_listed(last, FIXTURE_SUFFIXES),
            [] => false,
        }
    };
    let stem = name.split('.').next().unwrap_or_default();
    parts.chain(name.split('.')).any(is_fixture_name)
        || ["Test", "Tests", "_test", "-test", "_spec"].iter().any(|suffix| stem.ends_with(suffix))
}
