//! Generates a path that matches two glob patterns. The caller confirms it with the real matcher.

use std::collections::HashSet;

use gatepost_core::paths::RepoPath;
use gatepost_policy::Glob;

/// A name such as `Cargo.toml` matches at any depth. It is considered only at the root and where it exists, because
/// otherwise it would overlap with every directory.
pub(super) fn as_bare_name(glob: &Glob) -> Option<&str> {
    Some(glob.source().trim_end_matches('/')).filter(|name| !name.contains(['/', '*', '?', '[']))
}

pub(super) struct ParsedGlob<'a> {
    parts: Vec<Part<ComponentPattern>>,
    /// The literal prefix and suffix of every matching path. They rule out most pairs.
    prefix: &'a str,
    suffix: &'a str,
}

impl<'a> ParsedGlob<'a> {
    pub fn from_glob(glob: &'a Glob) -> Self {
        let (source, is_directory) = (glob.source().trim_end_matches('/'), glob.source().ends_with('/'));
        let is_unanchored = !source.contains('/') && as_bare_name(glob).is_none();
        let source = source.trim_start_matches("./").trim_start_matches('/');
        // A pattern also matches the contents of a directory with its name, which is unlikely if it has an extension.
        let last = source.rsplit('/').next().unwrap_or_default();
        let is_file = last.chars().skip(1).any(|character| character == '.') && !is_directory;
        let mut parts = Vec::from_iter(is_unanchored.then_some(Part::Any));
        parts.extend(
            source.split('/').map(|part| if part == "**" { Part::Any } else { Part::One(parse_component(part)) }),
        );
        parts.extend((last == "**" || is_directory).then(|| Part::One(vec![Part::Any])));
        parts.extend((!is_file).then_some(Part::Any));
        let special = ['*', '?', '[', ']', '\\'];
        let prefix = source.split(special).next().filter(|_| !is_unanchored).unwrap_or_default();
        Self { parts, prefix, suffix: last.rsplit(special).next().filter(|_| is_file).unwrap_or_default() }
    }

    pub fn find_common_path(&self, other: &Self) -> Option<RepoPath> {
        let may_intersect = (self.prefix.starts_with(other.prefix) || other.prefix.starts_with(self.prefix))
            && (self.suffix.ends_with(other.suffix) || other.suffix.ends_with(self.suffix));
        let names = may_intersect
            .then(|| find_common_sequence(&self.parts, &other.parts, &vec![Part::Any], find_common_name))??;
        Some(RepoPath::new(names.join("/")))
    }
}

/// One element of a pattern over path components or over characters.
enum Part<T> {
    /// Zero or more arbitrary items.
    Any,
    One(T),
}

type ComponentPattern = Vec<Part<CharacterClass>>;

/// The characters that match at one position.
struct CharacterClass {
    ranges: Vec<(char, char)>,
    is_negated: bool,
}

impl CharacterClass {
    const ANY: Self = Self { ranges: Vec::new(), is_negated: true };

    fn matches(&self, character: char) -> bool {
        self.ranges.iter().any(|&(first, last)| (first..=last).contains(&character)) != self.is_negated
    }

    /// Parses the text between `[` and `]`.
    fn parse(inside: &[char]) -> Self {
        let is_negated = matches!(inside.first(), Some('!' | '^'));
        let (mut rest, mut ranges) = (&inside[usize::from(is_negated)..], Vec::new());
        while let [first, '-', last, after @ ..] | [first @ last, after @ ..] = rest {
            ranges.push((*first, *last));
            rest = after;
        }
        Self { ranges, is_negated }
    }
}

fn parse_component(source: &str) -> ComponentPattern {
    let (mut characters, mut name) = (source.chars(), Vec::new());
    while let Some(character) = characters.next() {
        name.push(match character {
            '*' => Part::Any,
            '?' => Part::One(CharacterClass::ANY),
            '[' => {
                Part::One(CharacterClass::parse(&Vec::from_iter(characters.by_ref().take_while(|&next| next != ']'))))
            }
            _ => {
                let literal = if character == '\\' { characters.next().unwrap_or(character) } else { character };
                Part::One(CharacterClass { ranges: vec![(literal, literal)], is_negated: false })
            }
        });
    }
    name
}

fn find_common_name(one: &ComponentPattern, other: &ComponentPattern) -> Option<String> {
    let characters = find_common_sequence(one, other, &CharacterClass::ANY, |one, other| {
        let candidates = one.ranges.iter().chain(&other.ranges).map(|&(first, _)| first);
        candidates.chain("x0_".chars()).find(|&character| one.matches(character) && other.matches(character))
    })?;
    Some(if characters.is_empty() { "x".to_owned() } else { characters.into_iter().collect() })
}

/// Returns a sequence that matches both patterns. `intersect` returns an item that matches two parts, and `wildcard`
/// matches any item.
fn find_common_sequence<T, U>(
    one: &[Part<T>],
    other: &[Part<T>],
    wildcard: &T,
    intersect: impl Fn(&T, &T) -> Option<U>,
) -> Option<Vec<U>> {
    IntersectionSearch { one, other, wildcard, intersect: &intersect, visited: HashSet::new() }.search_from(0, 0)
}

struct IntersectionSearch<'a, T, U> {
    one: &'a [Part<T>],
    other: &'a [Part<T>],
    wildcard: &'a T,
    intersect: &'a dyn Fn(&T, &T) -> Option<U>,
    visited: HashSet<(usize, usize)>,
}

impl<T, U> IntersectionSearch<'_, T, U> {
    fn search_from(&mut self, left: usize, right: usize) -> Option<Vec<U>> {
        if !self.visited.insert((left, right)) {
            return None;
        }
        let (one, other) = (self.one.get(left), self.other.get(right));
        // An `Any` either ends here or consumes one more item.
        let ended = [(one, (left + 1, right)), (other, (left, right + 1))];
        let mut ended = ended.into_iter().filter(|(part, _)| matches!(part, Some(Part::Any)));
        if let Some(found) = ended.find_map(|(_, (left, right))| self.search_from(left, right)) {
            return Some(found);
        }
        let (item, left, right) = match (one, other) {
            (None, None) => return Some(Vec::new()),
            (Some(Part::One(one)), Some(Part::One(other))) => ((self.intersect)(one, other)?, left + 1, right + 1),
            (Some(Part::One(one)), Some(Part::Any)) => ((self.intersect)(one, self.wildcard)?, left + 1, right),
            (Some(Part::Any), Some(Part::One(other))) => ((self.intersect)(self.wildcard, other)?, left, right + 1),
            _ => return None,
        };
        let mut rest = self.search_from(left, right)?;
        rest.insert(0, item);
        Some(rest)
    }
}
