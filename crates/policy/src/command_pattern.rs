//! Patterns that match a program and its arguments. Nothing is compiled, so a hook can afford hundreds.

use gatepost_core::text;
use gix::glob::wildmatch::Mode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::one_or_more::OneOrMore;

/// The combinations of brace alternatives in one word.
const MAX_ALTERNATIVES: usize = 256;
/// Starts a glob that only options, and their values, may precede.
const SUBCOMMAND_PREFIX: char = '^';
/// Starts a glob that no argument may match.
const ABSENT_PREFIX: char = '!';
/// Starts a glob for the options whose value is the next argument. No other glob matches such a value.
const VALUE_OPTION_PREFIX: char = '=';

/// Globs that must match arguments in this order, with other arguments allowed between them.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct ArgumentPattern(String);

impl TryFrom<String> for ArgumentPattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let is_empty = source.trim_ascii().is_empty();
        match source.split_ascii_whitespace().find_map(find_word_error).or(is_empty.then_some("is empty")) {
            Some(problem) => Err(format!("the command pattern {} {problem}", text::quote_name(&source))),
            None => Ok(Self(source)),
        }
    }
}

fn find_word_error(word: &str) -> Option<&'static str> {
    if ["|", "||", "&", "&&", ";", "<", ">", ">>"].contains(&word) {
        return Some("has a shell operator: a pattern matches one command");
    } else if word.starts_with(['"', '\'']) {
        return Some("has quotes: write ? for a space inside an argument");
    } else if word.contains(char::is_whitespace) || word.starts_with(['\u{2013}', '\u{2014}', '\u{2018}', '\u{201c}']) {
        return Some("has a typographic space, dash or quote: type it in ASCII");
    }
    let (mut rest, mut alternative_count) = (word, 1_usize);
    while let Some((before, alternatives, after)) = split_braces(rest) {
        if before.contains('}') || alternatives.contains('{') {
            break;
        }
        (rest, alternative_count) = (after, alternative_count.saturating_mul(alternatives.split(',').count().max(2)));
    }
    if rest.contains(['{', '}']) {
        Some("has braces that are nested, unbalanced or around a space")
    } else {
        (alternative_count > MAX_ALTERNATIVES).then_some("has over 256 alternatives in one word")
    }
}

/// Splits `glob` into the text before, inside and after its first pair of braces.
fn split_braces(glob: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = glob.split_once('{')?;
    rest.split_once('}').map(|(alternatives, after)| (before, alternatives, after))
}

fn matches_word(glob: &str, word: &str, mode: Mode) -> bool {
    match split_braces(glob) {
        Some(("", alternatives, "")) => alternatives.split(',').any(|glob| matches_word(glob, word, mode)),
        Some((before, alternatives, after)) => {
            alternatives.split(',').any(|alternative| matches_word(&[before, alternative, after].concat(), word, mode))
        }
        None => gix::glob::wildmatch(glob.into(), word.into(), mode),
    }
}

/// Whether `glob` stands for one argument, and is not a condition on all of them.
fn is_positional(glob: &&str) -> bool {
    !glob.starts_with([ABSENT_PREFIX, VALUE_OPTION_PREFIX])
}

fn matches_arguments<'a>(globs: impl Iterator<Item = &'a str> + Clone, arguments: &[String], mode: Mode) -> bool {
    let matches_prefixed = |prefix: char, argument: &str| {
        globs.clone().filter_map(|glob| glob.strip_prefix(prefix)).any(|glob| matches_word(glob, argument, mode))
    };
    let is_declared_value = |index: usize| index > 0 && matches_prefixed(VALUE_OPTION_PREFIX, &arguments[index - 1]);
    let is_option_or_value = |index: usize| {
        let previous = index.checked_sub(1).map(|previous| &arguments[previous]);
        arguments[index].starts_with(['-', '+']) || previous.is_some_and(|it| it.starts_with('-') && !it.contains('='))
    };
    // The ascending indexes at which the search for the next glob can start.
    let mut starts = vec![0];
    for glob in globs.clone().filter(is_positional) {
        let subcommand = glob.strip_prefix(SUBCOMMAND_PREFIX);
        let (mut next_starts, mut is_reachable) = (Vec::new(), false);
        for (index, argument) in arguments.iter().enumerate() {
            is_reachable |= starts.binary_search(&index).is_ok();
            if is_reachable && matches_word(subcommand.unwrap_or(glob), argument, mode) && !is_declared_value(index) {
                next_starts.push(index + 1);
            }
            is_reachable &= subcommand.is_none() || is_option_or_value(index);
        }
        starts = next_starts;
    }
    !starts.is_empty() && !arguments.iter().any(|argument| matches_prefixed(ABSENT_PREFIX, argument))
}

/// Returns a word that `glob` matches, unless it has a negated or named character class.
fn generate_word(glob: &str) -> String {
    if let Some((before, alternatives, after)) = split_braces(glob) {
        return generate_word(&[before, alternatives.split(',').next().unwrap_or_default(), after].concat());
    }
    let (mut word, mut characters) = (String::new(), glob.trim_start_matches(SUBCOMMAND_PREFIX).chars());
    while let Some(character) = characters.next() {
        match character {
            '*' | '?' => word.push('x'),
            '\\' => word.extend(characters.next()),
            '[' => {
                word.extend(characters.next());
                characters.find(|&member| member == ']');
            }
            _ => word.push(character),
        }
    }
    word
}

/// A glob for the program's name, followed by an [`ArgumentPattern`].
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CommandPattern(ArgumentPattern);

impl CommandPattern {
    pub fn source(&self) -> &str {
        &self.0.0
    }

    /// A program is matched by its name, wherever it is.
    fn program_glob(&self) -> &str {
        let first = self.source().split_ascii_whitespace().next().unwrap_or_default();
        if first.contains('{') { first } else { first.rsplit('/').next().unwrap_or(first) }
    }

    /// The parameters of a cmdlet, whose name is capitalized, are case-insensitive.
    fn argument_mode(&self) -> Mode {
        let is_cmdlet = self.program_glob().trim_start_matches('{').starts_with(|first: char| first.is_uppercase());
        if is_cmdlet { Mode::IGNORE_CASE } else { Mode::empty() }
    }

    pub fn matches(&self, program: &str, arguments: &[String]) -> bool {
        matches_word(self.program_glob(), program, Mode::IGNORE_CASE)
            && matches_arguments(self.source().split_ascii_whitespace().skip(1), arguments, self.argument_mode())
    }

    /// Whether `exception` matches the `arguments` of a command that this pattern matches.
    pub fn is_exempted_by(&self, exception: &ArgumentPattern, arguments: &[String]) -> bool {
        matches_arguments(exception.0.split_ascii_whitespace(), arguments, self.argument_mode())
    }

    /// Returns a shell command that the pattern is expected to match.
    pub fn generate_example(&self) -> String {
        let words = self
            .source()
            .split_ascii_whitespace()
            .filter(is_positional)
            .map(|glob| text::quote_shell_word(generate_word(glob)));
        words.collect::<Vec<_>>().join(" ")
    }
}

/// One pattern, or a list of which any may match.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "OneOrMore")]
pub struct CommandPatterns(pub Vec<CommandPattern>);

impl TryFrom<OneOrMore> for CommandPatterns {
    type Error = String;

    fn try_from(sources: OneOrMore) -> Result<Self, String> {
        sources.parse().map(|patterns| Self(patterns.into_iter().map(CommandPattern).collect()))
    }
}
