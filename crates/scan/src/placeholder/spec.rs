//! The stricter rules for documents that the policy lists as specifications.

use std::collections::{BTreeMap, BTreeSet};

use super::mention::Marker;
use super::table::{self, DecisionTable};
use super::tracking::{find_question_ids, parse_question_id};
use super::{OffsetFinding, Rule};
use crate::language::Language;
use crate::line_context::{is_listed, is_word_char};
use crate::regions::{RegionCursor, RegionKind};

pub(super) fn check_specification(
    text: &str,
    exists_elsewhere: &dyn Fn(&str) -> bool,
    findings: &mut Vec<OffsetFinding>,
) {
    let existence_cache = find_defined_questions(text).into_iter().map(|id| (id, true)).collect();
    let mut checker = Checker { existence_cache, exists_elsewhere, findings };
    let mut heading = "";
    let mut decision_table = None;
    let mut lines = split_prose_lines(text).peekable();
    while let Some((start, line)) = lines.next() {
        let next = lines.peek().map_or("", |(_, next)| next.trim());
        let is_underlined = next.len() >= 3 && next.bytes().all(|b| b"=-".contains(&b));
        if !line.contains('|') {
            decision_table = None;
        }
        if line.starts_with('#') || is_underlined || is_bold_line(line) {
            heading = line;
            if !line.contains("OPEN QUESTIONS") {
                checker.check_open_questions(start, line);
            }
            checker.check_tbd_markers(start, line);
        } else if line.contains('|') && table::is_delimiter_row(next) {
            decision_table = DecisionTable::from_header(line, std::mem::take(&mut heading));
            if decision_table.is_none() {
                checker.check_row(start, line, None);
            }
            lines.next();
        } else if decision_table.is_some() || line.trim_start().starts_with('|') {
            checker.check_row(start, line, decision_table.as_ref());
        } else {
            checker.check_open_questions(start, line);
            checker.check_tbd_markers(start, line);
        }
    }
}

/// An id is defined where it opens a table row, a heading or a list item, or labels a paragraph.
pub(super) fn find_defined_questions(text: &str) -> BTreeSet<&str> {
    split_prose_lines(text)
        .filter_map(|(_, line)| {
            let item = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t|#-*+_`[].)".contains(c));
            let id = parse_question_id(item)?;
            let rest = item[id.len()..].trim_start_matches(['*', '_', '`', ']']);
            // A wrapped sentence can start with an id too.
            let is_labelled = !line.trim_start().starts_with("OQ") || rest.trim_start().starts_with([':', '|']);
            (is_labelled && rest.contains(char::is_alphabetic)).then_some(id)
        })
        .collect()
}

/// The lines outside fenced samples, with their offsets.
fn split_prose_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut regions = RegionCursor::new(text, Language::Prose);
    let mut end = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        let start = end;
        end += line.len();
        (regions.advance_to(start).kind != RegionKind::CodeBlock).then(|| (start, line.trim_end()))
    })
}

fn is_bold_line(line: &str) -> bool {
    line.starts_with("**") && line.ends_with("**")
}

struct Checker<'a, 'b> {
    /// Whether each id looked up so far is defined.
    existence_cache: BTreeMap<&'a str, bool>,
    exists_elsewhere: &'b dyn Fn(&str) -> bool,
    findings: &'b mut Vec<OffsetFinding>,
}

impl<'a> Checker<'a, '_> {
    fn check_row(&mut self, start: usize, line: &'a str, decision_table: Option<&DecisionTable>) {
        let cells = table::split_cells(line);
        let missing =
            decision_table.map(|decision_table| decision_table.find_missing_cells(&cells)).unwrap_or_default();
        if !missing.is_empty() {
            let message = format!("this row has no {}; fill it in", missing.join(", "));
            self.findings.push(OffsetFinding::new(start, Rule::SpecMissingCell, message));
        }
        for (index, (offset, cell)) in cells.into_iter().enumerate() {
            if decision_table.and_then(DecisionTable::status_index) != Some(index) {
                self.check_open_questions(start + offset, cell);
            }
            self.check_tbd_markers(start + offset, cell);
        }
    }

    fn check_open_questions(&mut self, start: usize, passage: &str) {
        for word in ["OQ", "OPEN QUESTION"] {
            for (offset, marker) in find_markers(passage, word) {
                let has_id = match word {
                    "OQ" => parse_question_id(&passage[offset..]).is_some(),
                    _ => {
                        find_question_ids(marker.after).next().is_some()
                            || find_question_ids(marker.before).next().is_some()
                    }
                };
                if !has_id {
                    let message = format!("bare {word}; add it to the open questions and cite its id, such as OQ-1");
                    self.findings.push(OffsetFinding::new(start + offset, Rule::SpecOpenQuestion, message));
                }
            }
        }
    }

    fn check_tbd_markers(&mut self, start: usize, passage: &'a str) {
        for (offset, marker) in find_markers(passage, "TBD") {
            // Stop at the next marker, which needs its own note and question id.
            let note = marker.after.split("TBD").next().unwrap_or_default();
            let message = match find_question_ids(note).next() {
                None => "TBD names no open question; write TBD (what is missing, OQ-1)".to_owned(),
                Some(id) if !has_description(note, id) => {
                    format!("TBD does not say what is missing; write TBD (what is missing, {id})")
                }
                Some(_) => match find_question_ids(note).find(|id| !self.question_exists(id)) {
                    Some(id) => format!("TBD names {id}, which no specification defines; add it to the open questions"),
                    None => continue,
                },
            };
            self.findings.push(OffsetFinding::new(start + offset, Rule::SpecTbd, message));
        }
    }

    fn question_exists(&mut self, id: &'a str) -> bool {
        *self.existence_cache.entry(id).or_insert_with(|| (self.exists_elsewhere)(id))
    }
}

/// Returns each unquoted, whole-word occurrence of `word` in `passage`.
fn find_markers<'a>(passage: &'a str, word: &'a str) -> impl Iterator<Item = (usize, Marker<'a>)> {
    passage
        .match_indices(word)
        .filter_map(move |(offset, _)| Some((offset, Marker::from_range(passage, offset..offset + word.len())?)))
        .filter(|(_, marker)| !marker.is_quoted())
}

/// Whether `note` says what is missing, within the parentheses or the sentence that contains `id`.
fn has_description(note: &str, id: &str) -> bool {
    let (before, after) = note.split_once(id).unwrap_or((note, ""));
    let is_enclosed = before.rfind('(') > before.rfind(')');
    let after = after.split(if is_enclosed { ')' } else { '.' }).next().unwrap_or_default();
    let after = after.split("](").next().unwrap_or_default();
    [before, after].into_iter().flat_map(|part| part.split(|c| !is_word_char(c))).any(|word| {
        word.contains(char::is_alphabetic) && !is_listed(word, "see per in by and tracked pending open question oq")
    })
}
