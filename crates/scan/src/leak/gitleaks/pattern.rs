//! A regular expression in Go's dialect, compiled when it is first needed.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

/// Repetitions like `{50,1000}` exceed the default limit.
const SIZE_LIMIT: usize = 64 << 20;

pub(super) struct Pattern {
    source: String,
    compiled: OnceLock<Result<Regex, String>>,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl Pattern {
    /// The error gives the cause without the pattern, which in an allowlist may be a secret.
    pub fn get_or_compile(&self) -> Result<&Regex, String> {
        let compile = || {
            RegexBuilder::new(&translate_go_regex(&self.source)).octal(true).size_limit(SIZE_LIMIT).build().map_err(
                |error| {
                    let error = error.to_string();
                    let cause = error.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
                    format!("invalid regular expression: {cause}")
                },
            )
        };
        self.compiled.get_or_init(compile).as_ref().map_err(String::clone)
    }

    pub fn is_match(&self, text: &str) -> Result<bool, String> {
        Ok(self.get_or_compile()?.is_match(text))
    }
}

/// Translates `source` from Go's regex syntax to the `regex` crate's.
fn translate_go_regex(source: &str) -> String {
    let mut output = String::new();
    let mut rest = source;
    while let Some(c) = take_char(&mut rest) {
        match c {
            '\\' => translate_escape(&mut rest, &mut output),
            '[' => translate_class(&mut rest, &mut output),
            '{' if !is_repetition(rest) => output.push_str("\\{"),
            _ => output.push(c),
        }
    }
    output
}

fn take_char(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

/// Whether `rest`, which follows a `{`, is `3}`, `3,}` or `3,5}`.
fn is_repetition(rest: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let after_min = rest.trim_start_matches(is_digit);
    rest.starts_with(is_digit)
        && after_min.strip_prefix(',').unwrap_or(after_min).trim_start_matches(is_digit).starts_with('}')
}

fn translate_escape(rest: &mut &str, output: &mut String) {
    match take_char(rest) {
        Some('w') => output.push_str("[0-9A-Za-z_]"),
        Some('W') => output.push_str("[^0-9A-Za-z_]"),
        Some('d') => output.push_str("[0-9]"),
        Some('D') => output.push_str("[^0-9]"),
        Some('s') => output.push_str(r"[\t\n\f\r ]"),
        Some('S') => output.push_str(r"[^\t\n\f\r ]"),
        Some('b') => output.push_str(r"(?-u:\b)"),
        Some('B') => output.push_str(r"(?-u:\B)"),
        Some(c @ ('<' | '>')) => output.push(c),
        Some('Q') => {
            let (quoted, after) = rest.split_once("\\E").unwrap_or((rest, ""));
            output.push_str(&regex::escape(quoted));
            *rest = after;
        }
        Some(c @ ('p' | 'P' | 'x')) if rest.starts_with('{') => {
            let (name, after) = rest.split_at(rest.find('}').map_or(rest.len(), |at| at + 1));
            output.extend(['\\', c]);
            output.push_str(name);
            *rest = after;
        }
        c => output.extend(['\\'].into_iter().chain(c)),
    }
}

/// Go has no nested classes and no set operators, and takes `-` literally wherever it cannot make a range.
fn translate_class(rest: &mut &str, output: &mut String) {
    output.push('[');
    if rest.starts_with('^') {
        output.extend(take_char(rest));
    }
    let (mut is_first, mut can_start_range, mut ends_range) = (true, false, false);
    while let Some(c) = take_char(rest) {
        let mut is_single = true;
        match c {
            ']' if !is_first => return output.push(']'),
            '-' if can_start_range && !rest.starts_with(']') => {
                output.push('-');
                (can_start_range, ends_range) = (false, true);
                continue;
            }
            '[' if let Some((name, after)) = rest.strip_prefix(':').and_then(|rest| rest.split_once(":]")) => {
                output.push_str(&format!("[:{name}:]"));
                (*rest, is_single) = (after, false);
            }
            '\\' => {
                is_single = !rest.starts_with(['w', 'W', 'd', 'D', 's', 'S', 'p', 'P']);
                translate_escape(rest, output);
            }
            '[' | ']' | '&' | '~' | '-' => output.extend(['\\', c]),
            _ => output.push(c),
        }
        (is_first, can_start_range, ends_range) = (false, is_single && !ends_range, false);
    }
}
