//! Detects the scripts (writing systems) of a line or a file.

use std::ops::Range;

use unicode_script::{Script, UnicodeScript};

use crate::line_context::find_line_range;

/// Scripts, grouped by the punctuation and controls that they need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScriptGroup {
    Latin,
    /// Cyrillic, Greek and Armenian, which have homoglyphs of Latin letters.
    Confusable,
    EastAsian,
    RightToLeft,
    /// Indic and South-East Asian scripts and the rest, which shape and break words with invisible characters.
    Complex,
}

impl ScriptGroup {
    /// `None` for digits, punctuation, symbols and the accents that all scripts share.
    pub fn from_char(c: char) -> Option<Self> {
        // The common cases skip the table search.
        match c {
            'a'..='z' | 'A'..='Z' => return Some(Self::Latin),
            '\0'..='\u{BF}' | '\u{37E}' | '\u{2000}'..='\u{27FF}' => return None,
            '\u{400}'..='\u{481}' => return Some(Self::Confusable),
            '\u{3041}'..='\u{30FF}' | '\u{4E00}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7A3}' => {
                return Some(Self::EastAsian);
            }
            _ => {}
        }
        Some(match c.script() {
            Script::Common | Script::Inherited | Script::Unknown => return None,
            Script::Latin => Self::Latin,
            Script::Cyrillic | Script::Greek | Script::Armenian => Self::Confusable,
            Script::Han | Script::Hiragana | Script::Katakana | Script::Hangul | Script::Bopomofo | Script::Yi => {
                Self::EastAsian
            }
            Script::Arabic
            | Script::Hebrew
            | Script::Syriac
            | Script::Thaana
            | Script::Nko
            | Script::Samaritan
            | Script::Mandaic
            | Script::Adlam
            | Script::Hanifi_Rohingya => Self::RightToLeft,
            _ => Self::Complex,
        })
    }
}

/// The script groups present in one line.
#[derive(Clone, Copy, Default)]
pub(super) struct LineScripts {
    groups: [bool; 5],
    /// Whether the line has a German-style opening quote (U+201A or U+201E).
    pub has_low_quote: bool,
}

impl LineScripts {
    fn from_line(line: &str) -> Self {
        let mut scripts = Self::default();
        if line.is_ascii() {
            return scripts;
        }
        let mut previous = None;
        for c in line.chars() {
            let script_group = if c.is_ascii() { None } else { ScriptGroup::from_char(c) };
            // A Greek letter by itself is a symbol in a formula, not a word.
            if let Some(script_group) =
                script_group.filter(|&w| w != ScriptGroup::Confusable || previous == script_group)
            {
                scripts.groups[script_group as usize] = true;
            }
            scripts.has_low_quote |= matches!(c, '\u{201A}' | '\u{201E}');
            previous = script_group;
        }
        scripts
    }

    pub fn contains(self, script_group: ScriptGroup) -> bool {
        self.groups[script_group as usize]
    }

    pub fn has_non_latin_script(self) -> bool {
        [ScriptGroup::Confusable, ScriptGroup::EastAsian, ScriptGroup::RightToLeft, ScriptGroup::Complex]
            .into_iter()
            .any(|w| self.contains(w))
    }
}

/// Detects scripts lazily, and caches the results for the current line and the file.
pub(super) struct ScriptDetector<'a> {
    text: &'a str,
    line: (Range<usize>, LineScripts),
    file: Option<[bool; 5]>,
}

impl<'a> ScriptDetector<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, line: (0..0, LineScripts::default()), file: None }
    }

    pub fn detect_line_scripts(&mut self, offset: usize) -> LineScripts {
        if !self.line.0.contains(&offset) {
            let range = find_line_range(self.text, offset);
            self.line = (range.clone(), LineScripts::from_line(&self.text[range]));
        }
        self.line.1
    }

    /// Whether `script_group` is in the line at `offset` or is a main script of the file. A translation has lines
    /// such as `%s: %d` that use the script's punctuation but none of its letters.
    pub fn is_script_in_use(&mut self, offset: usize, script_group: ScriptGroup) -> bool {
        self.detect_line_scripts(offset).contains(script_group)
            || self.file.get_or_insert_with(|| detect_main_scripts(self.text))[script_group as usize]
    }
}

/// Returns the script groups that occur in at least three lines and at least 10% of the non-empty lines.
fn detect_main_scripts(text: &str) -> [bool; 5] {
    let (mut total, mut counts) = (0, [0_usize; 5]);
    for line in text.lines().filter(|line| !line.is_empty()) {
        total += 1;
        for (count, present) in counts.iter_mut().zip(LineScripts::from_line(line).groups) {
            *count += usize::from(present);
        }
    }
    counts.map(|count| count >= 3 && count * 10 >= total)
}
