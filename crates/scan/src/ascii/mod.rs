//! Finds invisible, confusable and misdecoded characters, and replaces those that have a safe ASCII form.

mod characters;
mod classifier;
mod comments;
mod fix;
mod invisible;
mod mixed;
mod mojibake;
mod prose;
mod script;

pub use fix::{FixedContent, fix_content, has_replacement};

use crate::Text;
use crate::language::Language;
use crate::position::Locator;

/// The strictness of the scan. Each level includes the previous ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Hazards,
    Lookalikes,
    Strict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    /// An invisible character, outside the emoji and scripts that require it.
    Invisible,
    /// A bidirectional control, which reorders displayed text.
    Bidi,
    /// A non-Latin letter inside a Latin word.
    MixedScript,
    /// UTF-8 that was decoded with a legacy code page and re-encoded.
    Mojibake,
    /// Typographic punctuation in a PowerShell or batch script.
    ScriptPunctuation,
    /// Typographic punctuation or a non-ASCII space in any other file.
    Lookalike,
    /// Any other non-ASCII character.
    NonAscii,
}

impl Rule {
    /// The lowest level at which the rule is enabled.
    pub fn level(self) -> Level {
        match self {
            Self::Invisible | Self::Bidi | Self::MixedScript | Self::Mojibake | Self::ScriptPunctuation => {
                Level::Hazards
            }
            Self::Lookalike => Level::Lookalikes,
            Self::NonAscii => Level::Strict,
        }
    }
}

/// An ASCII-only description of a character.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CharacterInfo {
    pub code_point: char,
    /// The Unicode name, or a label such as `<control>`.
    pub name: String,
    /// The suggested replacement; empty if the character should be deleted.
    pub replacement: Option<&'static str>,
}

pub fn describe_character(c: char) -> CharacterInfo {
    let name = match unicode_names2::name(c) {
        Some(name) => name.to_string(),
        None if c.is_control() => "<control>".to_owned(),
        None => "<unnamed>".to_owned(),
    };
    CharacterInfo { code_point: c, name, replacement: characters::suggest_replacement(c) }
}

/// Whether `c` has a glyph or is a space, so that printing it cannot hide or reorder text.
pub fn is_printable(c: char) -> bool {
    !(c.is_control() || characters::is_bidi_control(c) || characters::is_invisible(c))
}

/// One finding. It does not allocate, because a file can contain millions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CharacterFinding {
    pub rule: Rule,
    pub line: u32,
    pub column: u32,
    /// For mojibake, the first character of the garbled run.
    pub character: char,
}

impl CharacterFinding {
    /// For example `U+2014 EM DASH; write "--"`.
    pub fn format_message(&self) -> String {
        let CharacterInfo { code_point, name, replacement } = describe_character(self.character);
        let subject = format!("U+{:04X} {name}", u32::from(code_point));
        match (self.rule, replacement) {
            (Rule::Mojibake, _) => format!("{subject} starts text garbled by a wrong encoding; restore the original"),
            (Rule::MixedScript, Some(latin)) => format!("{subject} in a Latin word; write \"{latin}\""),
            (Rule::MixedScript, None) => format!("{subject} in a Latin word"),
            (_, Some("")) => format!("{subject}; delete it, or write it as an escape"),
            (_, Some("\"")) => format!("{subject}; write '\"'"),
            (_, Some(ascii)) => format!("{subject}; write \"{ascii}\""),
            (_, None) => subject,
        }
    }
}

/// Calls `on_finding` for each violation of `level` in `text`, in order of position.
pub fn scan(path: &[u8], text: &Text, level: Level, on_finding: &mut dyn FnMut(CharacterFinding)) {
    let content = text.as_str();
    if content.is_ascii() {
        return;
    }
    let mut locator = Locator::new(content);
    classifier::for_each_finding(text, Language::detect(path, content), level, &mut |offset, character, rule| {
        let (line, column) = locator.locate(offset);
        on_finding(CharacterFinding { rule, line, column, character });
    });
}
