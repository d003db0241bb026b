//! `$name` and `${name...}`.

use brush_parser::word::{Parameter, ParameterExpr, ParameterTestType, SpecialParameter, SubstringMatchKind};
use bstr::ByteSlice;

use super::fields::Fields;
use crate::limits::{MAX_NAME_BYTES, Resource};
use crate::run::{Interpreter, ShellState};
use crate::syntax;
use crate::text::{self, Text, UNKNOWN_MARKER};

impl Interpreter<'_> {
    pub(super) fn expand_parameter(
        &mut self,
        state: &mut ShellState,
        expression: &ParameterExpr,
        quoted: bool,
        fields: &mut Fields,
    ) {
        use ParameterExpr::*;
        let (parameter, values) = match expression {
            Parameter { parameter, indirect: false }
            | IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => {
                if let self::Parameter::Named(name) = parameter
                    && let Some(lifted) = syntax::parse_lifted_index(name).and_then(|index| self.lifted.get(index))
                {
                    return self.expand_lifted(state, lifted.clone(), quoted, fields);
                }
                (parameter, self.get_elements(state, parameter).unwrap_or_else(|| vec![text::unknown()]))
            }
            UseDefaultValues { parameter, indirect: false, test_type, default_value }
            | AssignDefaultValues { parameter, indirect: false, test_type, default_value } => {
                let default = default_value.as_deref().unwrap_or_default();
                match (self.get_elements_if_set(state, parameter, test_type), expression, parameter) {
                    (Some(values), ..) => (parameter, values),
                    (None, AssignDefaultValues { .. }, self::Parameter::Named(name)) => {
                        let value = self.expand_value(state, default);
                        self.assign_variable(state, name, vec![value.clone()]);
                        (parameter, vec![value])
                    }
                    (None, ..) => return self.expand_operand(state, default, quoted, fields),
                }
            }
            UseAlternativeValue { parameter, indirect: false, test_type, alternative_value } => {
                let is_set = self.get_elements_if_set(state, parameter, test_type).is_some();
                let word = alternative_value.as_deref().filter(|_| is_set).unwrap_or_default();
                return self.expand_operand(state, word, quoted, fields);
            }
            RemoveSmallestSuffixPattern { parameter, indirect: false, pattern }
            | RemoveLargestSuffixPattern { parameter, indirect: false, pattern }
            | RemoveSmallestPrefixPattern { parameter, indirect: false, pattern }
            | RemoveLargestPrefixPattern { parameter, indirect: false, pattern } => {
                let pattern = self.expand_pattern(state, pattern.as_deref().unwrap_or_default());
                (
                    parameter,
                    self.transform_elements(state, parameter, &pattern, |value| {
                        Some(remove_affix(expression, value, &pattern))
                    }),
                )
            }
            ReplaceSubstring { parameter, indirect: false, pattern, replacement, match_kind } => {
                let pattern = self.expand_pattern(state, pattern);
                let new = self.expand_value(state, replacement.as_deref().unwrap_or_default());
                (
                    parameter,
                    self.transform_elements(state, parameter, &pattern, |value| {
                        replace_substring(match_kind, value, &pattern, &new)
                    }),
                )
            }
            _ => return fields.push(&[UNKNOWN_MARKER], true),
        };
        if let self::Parameter::Named(name) = parameter {
            self.substitute_variable_reads(name, &values);
        }
        match parameter {
            self::Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate })
            | self::Parameter::NamedWithAllIndices { concatenate, .. }
                if !(*concatenate && quoted) =>
            {
                fields.push_elements(&values, quoted);
            }
            _ => fields.push_expansion(&values.join(&b' '), quoted),
        }
    }

    /// Expands the word after an operator such as `:-`.
    fn expand_operand(&mut self, state: &mut ShellState, word: &str, quoted: bool, fields: &mut Fields) {
        if word.contains(['$', '\\', '\'', '"', '~']) {
            self.expand_word(state, word, quoted, fields);
        } else {
            fields.push_expansion(word.as_bytes(), quoted);
        }
    }

    /// Returns the values of `parameter`: empty if unset, `None` if neither the command nor the environment has it.
    fn get_elements(&mut self, state: &mut ShellState, parameter: &Parameter) -> Option<Vec<Text>> {
        let nth = |values: &[Text], index: usize| values.get(index).cloned().into_iter().collect();
        // An unknown word may expand to any number of values.
        let nth_or_unknown = |values: &[Text], index: usize| match values.last() {
            Some(last) if index >= values.len() && *last == [UNKNOWN_MARKER] => vec![text::unknown()],
            _ => nth(values, index),
        };
        Some(match parameter {
            Parameter::Positional(number) => nth_or_unknown(&state.arguments, *number as usize),
            Parameter::Special(SpecialParameter::ShellName) => nth(&state.arguments, 0),
            Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => state.arguments.get(1..)?.to_vec(),
            Parameter::Special(SpecialParameter::PositionalParameterCount)
                if !state.arguments.contains(&text::unknown()) =>
            {
                vec![(state.arguments.len() - 1).to_string().into()]
            }
            Parameter::Special(_) => vec![text::unknown()],
            Parameter::Named(name) => nth(&self.get_values(state, name)?, 0),
            Parameter::NamedWithAllIndices { name, .. } => self.get_values(state, name)?,
            Parameter::NamedWithIndex { name, index } => match text::parse_number(&self.expand_value(state, index)) {
                Some(index) => nth_or_unknown(&self.get_values(state, name)?, index),
                None => vec![text::unknown()],
            },
        })
    }

    fn get_elements_if_set(
        &mut self,
        state: &mut ShellState,
        parameter: &Parameter,
        test: &ParameterTestType,
    ) -> Option<Vec<Text>> {
        self.get_elements(state, parameter).filter(|values| match test {
            ParameterTestType::Unset => !values.is_empty(),
            ParameterTestType::UnsetOrNull => values.iter().any(|value| !value.is_empty()),
        })
    }

    fn transform_elements(
        &mut self,
        state: &mut ShellState,
        parameter: &Parameter,
        pattern: &[u8],
        edit: impl Fn(&[u8]) -> Option<Text>,
    ) -> Vec<Text> {
        let values = self.get_elements(state, parameter).unwrap_or_else(|| vec![text::unknown()]);
        let can_match = |text: &[u8]| text::is_known(text) && text.len() <= MAX_NAME_BYTES;
        let edit_one = |value: &Text| {
            let cost = value.len() * value.len().max(pattern.len()) / 8;
            let is_possible = can_match(value) && can_match(pattern) && self.budget.consume(Resource::Bytes, cost);
            is_possible.then(|| edit(value)).flatten().unwrap_or_else(text::unknown)
        };
        values.iter().map(edit_one).collect()
    }
}

fn remove_affix(expression: &ParameterExpr, value: &[u8], pattern: &[u8]) -> Text {
    let splits = (0..=value.len()).map(|index| value.split_at(index));
    let mut without_suffix =
        splits.clone().filter(|(_, end)| text::matches_pattern(pattern, end)).map(|(start, _)| start);
    let mut without_prefix = splits.filter(|(start, _)| text::matches_pattern(pattern, start)).map(|(_, end)| end);
    let rest = match expression {
        ParameterExpr::RemoveSmallestSuffixPattern { .. } => without_suffix.next_back(),
        ParameterExpr::RemoveLargestSuffixPattern { .. } => without_suffix.next(),
        ParameterExpr::RemoveSmallestPrefixPattern { .. } => without_prefix.next(),
        _ => without_prefix.next_back(),
    };
    rest.unwrap_or(value).to_vec()
}

/// Returns `None` if `old` contains a wildcard.
fn replace_substring(kind: &SubstringMatchKind, value: &[u8], old: &[u8], new: &[u8]) -> Option<Text> {
    if old.is_empty() || old.find_byteset("*?[\\").is_some() || new.len() > MAX_NAME_BYTES {
        return None;
    }
    Some(match kind {
        SubstringMatchKind::Anywhere => value.replace(old, new),
        SubstringMatchKind::FirstOccurrence => value.replacen(old, new, 1),
        SubstringMatchKind::Prefix => value.strip_prefix(old).map_or(value.to_vec(), |rest| [new, rest].concat()),
        SubstringMatchKind::Suffix => value.strip_suffix(old).map_or(value.to_vec(), |rest| [rest, new].concat()),
    })
}
