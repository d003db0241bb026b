//! The filters between a file and the output. Nothing is parsed or compiled until one is applied.

use serde_json::Value;

use super::pattern::{PRINTED_GROUP, RegexSyntax, compile_regex, translate_pattern};
use super::{awk, sed};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutputFilter {
    Lines {
        skipped_count: usize,
        max_count: usize,
    },
    LastLines(usize),
    FirstBytes(usize),
    LastBytes(usize),
    Search(LineSearch),
    /// The whole input, if the search selects a line of it. It follows a file from `grep -l` to the next program.
    IfMatches(LineSearch),
    /// `cut`. Without a `delimiter`, `list` selects characters.
    Cut {
        delimiter: Option<char>,
        list: String,
    },
    Sed {
        script: String,
        is_quiet: bool,
        syntax: RegexSyntax,
    },
    Awk {
        program: String,
        separator: Option<String>,
    },
    /// A `jq` program.
    JsonQuery(String),
    /// It prints something that depends on the content.
    Unknown,
}

/// What `grep` and similar tools select.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineSearch {
    /// A line must match one.
    pub patterns: Vec<String>,
    pub syntax: RegexSyntax,
    pub ignores_case: bool,
    pub matches_whole_words: bool,
    pub matches_whole_lines: bool,
    pub is_inverted: bool,
    pub prints_only_matches: bool,
    pub prints_file_name: bool,
    pub prints_line_number: bool,
    pub lines_before: usize,
    pub lines_after: usize,
    pub max_count: Option<usize>,
}

impl OutputFilter {
    /// `first_line` is 1-based.
    pub fn from_line_range(first_line: usize, max_count: Option<usize>) -> Self {
        Self::Lines { skipped_count: first_line.saturating_sub(1), max_count: max_count.unwrap_or(usize::MAX) }
    }

    /// Prints only the lines that the extended regular expression `pattern` matches.
    pub(crate) fn from_pattern(pattern: String) -> Self {
        Self::Search(LineSearch { patterns: vec![pattern], syntax: RegexSyntax::Extended, ..LineSearch::default() })
    }

    /// Returns the output for `input`, which comes from the file `name`. `None` if it is not modeled.
    pub(crate) fn apply(&self, name: &str, input: &str) -> Option<String> {
        let lines = || input.split_inclusive('\n');
        Some(match self {
            Self::Lines { skipped_count, max_count } => lines().skip(*skipped_count).take(*max_count).collect(),
            Self::LastLines(count) => lines().skip(lines().count().saturating_sub(*count)).collect(),
            Self::FirstBytes(count) => input[..input.floor_char_boundary(*count)].to_owned(),
            Self::LastBytes(count) => input[input.ceil_char_boundary(input.len().saturating_sub(*count))..].to_owned(),
            Self::Search(search) => search.apply(name, input)?,
            Self::IfMatches(search) if search.apply(name, input)?.is_empty() => String::new(),
            Self::IfMatches(_) => input.to_owned(),
            Self::Cut { delimiter, list } => cut_lines(input, *delimiter, list)?,
            Self::Sed { script, is_quiet, syntax } => sed::run_script(script, *is_quiet, *syntax, input)?,
            Self::Awk { program, separator } => awk::run_program(program, separator.as_deref(), input)?,
            Self::JsonQuery(query) => query_json(query.trim(), input)?,
            Self::Unknown => return None,
        })
    }
}

impl LineSearch {
    fn apply(&self, name: &str, input: &str) -> Option<String> {
        let alternatives: Vec<_> =
            self.patterns.iter().flat_map(|it| it.split('\n')).map(|it| translate_pattern(it, self.syntax)).collect();
        let (start, end) = match (self.matches_whole_lines, self.matches_whole_words) {
            (true, _) => ("^", "$"),
            (_, true) => ("\\b", "\\b"),
            _ => ("", ""),
        };
        let regex = compile_regex(&format!("{start}(?:{}){end}", alternatives.join("|")), self.ignores_case)?;
        let lines: Vec<_> = input.lines().collect();
        let selected = (0..lines.len()).filter(|&index| regex.is_match(lines[index]) != self.is_inverted);
        let (mut output, mut next_index) = (String::new(), 0);
        for selected_index in selected.take(self.max_count.unwrap_or(usize::MAX)) {
            let first_index = selected_index.saturating_sub(self.lines_before).max(next_index);
            next_index = selected_index.saturating_add(self.lines_after).saturating_add(1).min(lines.len());
            for (index, line) in lines.iter().enumerate().take(next_index).skip(first_index) {
                let mut prefix = if self.prints_file_name { format!("{name}:") } else { String::new() };
                prefix.extend(self.prints_line_number.then(|| format!("{}:", index + 1)));
                if self.prints_only_matches {
                    let matches = regex.captures_iter(line).filter_map(|it| it.name(PRINTED_GROUP).or(it.get(0)));
                    matches.for_each(|printed| output.extend([&prefix, printed.as_str(), "\n"]));
                } else {
                    output.extend([&prefix, *line, "\n"]);
                }
            }
        }
        Some(output)
    }
}

fn cut_lines(input: &str, delimiter: Option<char>, list: &str) -> Option<String> {
    let parse_bound = |bound: &str, default| if bound.is_empty() { Some(default) } else { bound.parse().ok() };
    let parse_range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(parse_bound(first, 1)?..=parse_bound(last, usize::MAX)?)
    };
    let ranges = list.split(',').map(parse_range).collect::<Option<Vec<_>>>()?;
    let is_selected = |index: usize| ranges.iter().any(|range| range.contains(&(index + 1)));
    let cut_line = |line: &str| match delimiter {
        Some(delimiter) if !line.contains(delimiter) => line.to_owned(),
        Some(delimiter) => {
            let fields = line.split(delimiter).enumerate().filter(|(index, _)| is_selected(*index));
            fields.map(|(_, field)| field).collect::<Vec<_>>().join(&delimiter.to_string())
        }
        None => line.chars().enumerate().filter(|(index, _)| is_selected(*index)).map(|(_, it)| it).collect(),
    };
    Some(input.lines().map(|line| cut_line(line) + "\n").collect())
}

/// Only `.` and paths such as `.auths.registry` are modeled.
fn query_json(query: &str, input: &str) -> Option<String> {
    if query == "." {
        return Some(input.to_owned());
    }
    let document: Value = serde_json::from_str(input).ok()?;
    let selected = query.strip_prefix('.')?.split('.').try_fold(&document, |value, key| value.get(key))?;
    Some(format!("{selected:#}\n"))
}
