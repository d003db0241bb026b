//! Keys without a prefix: a value of a known pattern, assigned near the name of its issuer.

use std::ops::Range;

use fastrand::Rng;

use super::name::Identifier;
use super::{Sample, ValueMatch, choose};
use crate::leak::catalog::ALL_KINDS;
use crate::leak::credentials::KindMatch;
use crate::leak::key_pattern::KeyPattern;
use crate::leak::kind::Form;
use crate::leak::randomness;

pub(in crate::leak) const MIN_KEY_LENGTH: usize = 14;
/// How far before and after the value an issuer's name counts.
const CONTEXT_BYTES: usize = 120;

/// A row of `issuers.txt`.
#[derive(Clone, Copy, Debug)]
pub(in crate::leak) struct IssuerKey {
    pub issuers: &'static str,
    pub patterns: &'static str,
}

impl IssuerKey {
    fn is_named_in(&self, words: &WordSequence, includes_ambiguous: bool) -> bool {
        self.issuers.split('|').any(|issuer| match issuer.strip_prefix('=') {
            Some(ambiguous) => includes_ambiguous && words.contains(ambiguous),
            None => words.contains(issuer),
        })
    }

    fn matches_value(&self, value: &str) -> bool {
        self.patterns.split('|').any(|pattern| {
            let literal_length = pattern.find('{').unwrap_or(0);
            KeyPattern(pattern).match_start(value.as_bytes()) == Some(value.len())
                && is_generated(&value[literal_length..])
        })
    }

    /// The negative control has a value of zeros.
    pub fn generate_sample(&self, sample: Sample, rng: &mut Rng) -> String {
        let name = choose(self.issuers, rng).trim_start_matches('=').to_ascii_uppercase();
        let pattern = choose(self.patterns, rng);
        let (literal, runs) = pattern.split_at(pattern.find('{').unwrap_or(0));
        let mut value = KeyPattern(runs).generate_realistic(rng);
        if sample == Sample::NegativeControl {
            value = value.replace(|c: char| c.is_ascii_alphanumeric(), "0");
        }
        format!("{name}_KEY=\"{literal}{value}\"")
    }
}

fn is_generated(value: &str) -> bool {
    randomness::is_random(value) && !randomness::is_identifier(value)
}

/// Matches the value at `range`, which is assigned to `name`. Returns the kind whose issuer and pattern both match.
pub(in crate::leak) fn match_key(text: &str, name: &Identifier, range: &Range<usize>) -> Option<KindMatch> {
    let find_kind = |words: &WordSequence, includes_ambiguous| {
        ALL_KINDS.iter().find(|kind| {
            matches!(kind.form, Form::Issuer(key)
                if key.is_named_in(words, includes_ambiguous) && key.matches_value(&text[range.clone()]))
        })
    };
    let kind = find_kind(&WordSequence::new(name.as_str()), true).or_else(|| {
        // A name such as `session_secret` says what the value is for, so a nearby issuer is unrelated.
        if !name.is_unspecific() {
            return None;
        }
        let before = &text[text.floor_char_boundary(range.start.saturating_sub(CONTEXT_BYTES))..range.start];
        let after = crate::line_context::slice_after(text, range.end);
        find_kind(&WordSequence::new(&[before, &after[..after.floor_char_boundary(CONTEXT_BYTES)]].join(" ")), false)
    })?;
    Some((kind, ValueMatch::new_allowed_in_fixtures(range.clone())))
}

/// Whether `name` contains the unambiguous name of an issuer.
pub(in crate::leak) fn has_issuer(name: &Identifier) -> bool {
    let words = WordSequence::new(name.as_str());
    ALL_KINDS.iter().any(|kind| matches!(kind.form, Form::Issuer(key) if key.is_named_in(&words, false)))
}

/// The letters and digits of a text in lower case, so that `newRelic` and `NEW_RELIC` both contain `newrelic`.
struct WordSequence {
    letters: String,
    word_starts: Vec<usize>,
}

impl WordSequence {
    fn new(text: &str) -> Self {
        let (mut letters, mut word_starts, mut previous) = (String::new(), Vec::new(), b' ');
        for byte in text.bytes() {
            if byte.is_ascii_alphanumeric() {
                if !previous.is_ascii_alphanumeric() || (!previous.is_ascii_uppercase() && byte.is_ascii_uppercase()) {
                    word_starts.push(letters.len());
                }
                letters.push(char::from(byte.to_ascii_lowercase()));
            }
            previous = byte;
        }
        Self { letters, word_starts }
    }

    /// Whether `issuer` is one or more whole words, or the start of a word such as `algoliaapikey`.
    fn contains(&self, issuer: &str) -> bool {
        self.word_starts.iter().any(|&start| {
            self.letters[start..].strip_prefix(issuer).is_some_and(|rest| {
                rest.is_empty()
                    || self.word_starts.contains(&(start + issuer.len()))
                    || ["api", "key", "token", "secret"].iter().any(|word| rest.starts_with(word))
            })
        })
    }
}
