//! Context-free character classification.

/// Punctuation and spaces that have an ASCII equivalent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Typography {
    Space,
    Hyphen,
    LongDash,
    Quote,
    Ellipsis,
    Arrow,
    Bullet,
    Times,
    Section,
    /// The fullwidth forms of East Asian text.
    Wide,
    /// Slashes, a semicolon and the like, which would become operators.
    Operator,
}

/// The kind of a typographic character, and its ASCII form.
pub(super) fn classify_typography(c: char) -> Option<(Typography, &'static str)> {
    use Typography::{Arrow, Bullet, Ellipsis, Hyphen, LongDash, Operator, Quote, Section, Space, Times, Wide};
    const PRINTABLE: &str =
        "!\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`abcdefghijklmnopqrstuvwxyz{|}~";
    Some(match c {
        '\u{A0}' | '\u{2000}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}' => (Space, " "),
        '\u{2010}'..='\u{2013}' | '\u{2212}' => (Hyphen, "-"),
        '\u{2014}' | '\u{2015}' => (LongDash, "--"),
        '\u{2018}'..='\u{201B}' | '\u{2032}' => (Quote, "'"),
        '\u{201C}'..='\u{201F}' | '\u{2033}' => (Quote, "\""),
        '\u{2026}' => (Ellipsis, "..."),
        '\u{2190}' | '\u{27F5}' => (Arrow, "<-"),
        '\u{2192}' | '\u{27F6}' => (Arrow, "->"),
        '\u{2194}' | '\u{27F7}' => (Arrow, "<->"),
        '\u{21D0}' | '\u{27F8}' => (Arrow, "<=="),
        '\u{21D2}' | '\u{27F9}' => (Arrow, "=>"),
        '\u{21D4}' | '\u{27FA}' => (Arrow, "<=>"),
        '\u{2022}' | '\u{2023}' | '\u{2043}' | '\u{25E6}' => (Bullet, "-"),
        '\u{D7}' => (Times, "x"),
        '\u{A7}' => (Section, "section"),
        '\u{37E}' => (Operator, ";"),
        '\u{2024}' => (Operator, "."),
        '\u{2044}' | '\u{2215}' => (Operator, "/"),
        '\u{FF01}'..='\u{FF5E}' if !c.is_alphanumeric() => {
            let index = c as usize - 0xFF01;
            (Wide, &PRINTABLE[index..=index])
        }
        _ => return None,
    })
}

pub(super) fn is_bidi_control(c: char) -> bool {
    matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

pub(super) fn is_zero_width_space(c: char) -> bool {
    matches!(c, '\u{200B}' | '\u{2060}' | '\u{FEFF}')
}

/// The C1 controls, the two Unicode line breaks, and the default-ignorable characters that set no direction.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{80}'..='\u{9F}'
            | '\u{AD}'
            | '\u{34F}'
            | '\u{115F}'..='\u{1160}'
            | '\u{17B4}'..='\u{17B5}'
            | '\u{180B}'..='\u{180F}'
            | '\u{200B}'..='\u{200D}'
            | '\u{2028}'..='\u{2029}'
            | '\u{2060}'..='\u{2065}'
            | '\u{206A}'..='\u{206F}'
            | '\u{3164}'
            | '\u{FE00}'..='\u{FE0F}'
            | '\u{FEFF}'
            | '\u{FFA0}'
            | '\u{FFF9}'..='\u{FFFB}'
            | '\u{1D173}'..='\u{1D17A}'
            | '\u{E0000}'..='\u{E0FFF}'
    )
}

/// Returns the Latin letter that looks identical to the Cyrillic, Greek or Armenian letter `c`.
pub(super) fn find_latin_homoglyph(c: char) -> Option<&'static str> {
    Some(match c {
        '\u{410}' | '\u{391}' => "A",
        '\u{412}' | '\u{392}' => "B",
        '\u{421}' | '\u{3F9}' => "C",
        '\u{415}' | '\u{395}' => "E",
        '\u{41D}' | '\u{397}' => "H",
        '\u{406}' | '\u{4C0}' | '\u{399}' => "I",
        '\u{408}' | '\u{37F}' => "J",
        '\u{41A}' | '\u{39A}' => "K",
        '\u{41C}' | '\u{39C}' => "M",
        '\u{39D}' => "N",
        '\u{41E}' | '\u{39F}' | '\u{555}' => "O",
        '\u{420}' | '\u{3A1}' => "P",
        '\u{51A}' => "Q",
        '\u{405}' => "S",
        '\u{422}' | '\u{3A4}' => "T",
        '\u{51C}' => "W",
        '\u{425}' | '\u{3A7}' => "X",
        '\u{423}' | '\u{4AE}' | '\u{3A5}' => "Y",
        '\u{396}' => "Z",
        '\u{430}' => "a",
        '\u{441}' | '\u{3F2}' => "c",
        '\u{501}' => "d",
        '\u{435}' => "e",
        '\u{4BB}' | '\u{570}' => "h",
        '\u{456}' => "i",
        '\u{458}' | '\u{3F3}' => "j",
        '\u{4CF}' => "l",
        '\u{578}' => "n",
        '\u{43E}' | '\u{3BF}' | '\u{585}' => "o",
        '\u{440}' => "p",
        '\u{51B}' => "q",
        '\u{455}' => "s",
        '\u{57D}' => "u",
        '\u{475}' => "v",
        '\u{51D}' => "w",
        '\u{445}' => "x",
        '\u{443}' => "y",
        _ => return None,
    })
}

/// Returns the ASCII text to suggest for `c`. `--fix` applies only a subset of these replacements.
pub(super) fn suggest_replacement(c: char) -> Option<&'static str> {
    match c {
        '\u{85}' | '\u{2028}' | '\u{2029}' => Some(" "),
        '\u{A9}' => Some("(c)"),
        '\u{AB}' | '\u{BB}' => Some("\""),
        '\u{AE}' => Some("(R)"),
        '\u{B1}' => Some("+/-"),
        '\u{B5}' => Some("u"),
        '\u{B7}' | '\u{2500}' => Some("-"),
        '\u{F7}' => Some("/"),
        '\u{2122}' => Some("(TM)"),
        '\u{2248}' => Some("~"),
        '\u{2260}' => Some("!="),
        '\u{2264}' => Some("<="),
        '\u{2265}' => Some(">="),
        '\u{2502}' => Some("|"),
        _ if is_invisible(c) || is_bidi_control(c) => Some(""),
        _ => classify_typography(c).map(|(_, ascii)| ascii).or_else(|| find_latin_homoglyph(c)),
    }
}
