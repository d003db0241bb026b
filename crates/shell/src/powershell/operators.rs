//! Binary operators.

use bstr::ByteSlice;
use regex_lite::{Regex, RegexBuilder};

use super::PowerShellInterpreter;
use super::paths::matches_wildcard;
use super::value::{Value, fold_case};
use crate::limits::{MAX_BRACE_WORDS, MAX_NAME_BYTES, MAX_REGEX_BYTES, Resource};
use crate::text::{self, Text};

impl PowerShellInterpreter<'_, '_> {
    pub(super) fn apply_operator(&self, left: Value, operator: &str, right: Value) -> Value {
        let result = match (operator, &left) {
            ("and" | "or", _) => {
                let (decisive, truths) = (operator == "or", [left.to_bool(), right.to_bool()]);
                let otherwise = (!truths.contains(&None)).then_some(!decisive);
                if truths.contains(&Some(decisive)) { Some(decisive) } else { otherwise }.map(Value::Bool)
            }
            ("+" | "??", Value::Null) => Some(right),
            ("??", _) => Some(left),
            ("+", Value::List(_)) => Some(Value::from_items([left, right])),
            ("+", Value::Text(_) | Value::Unknown) => Some(Value::Text([left.to_text(), right.to_text()].concat())),
            ("+" | "-" | "*" | "%" | "..", Value::Number(_) | Value::Null) => apply_arithmetic(&left, operator, &right),
            ("join", _) => self.join_texts(&left.to_texts(), &right.to_text()),
            ("f", _) => self.format_template(&left.to_text(), &right.to_texts()),
            _ if !left.is_known() || !right.is_known() => None,
            _ => self.apply_comparison(&left, operator, &right),
        };
        result.filter(|value| self.consume_budget(value)).unwrap_or(Value::Unknown)
    }

    pub(super) fn join_texts(&self, parts: &[Text], separator: &[u8]) -> Option<Value> {
        let is_within_budget =
            self.interpreter.budget.consume(Resource::Bytes, parts.len().saturating_mul(separator.len()));
        is_within_budget.then(|| Value::Text(parts.join(separator)))
    }

    /// Substitutes `{0}` and so on. An item with a format specifier becomes unknown.
    fn format_template(&self, template: &[u8], arguments: &[Text]) -> Option<Value> {
        let mut pieces = Some(template).filter(|template| !template.contains_str("{{"))?.split_str("{");
        let mut out = pieces.next()?.to_vec();
        for piece in pieces {
            let (format_item, after) = piece.split_once_str("}")?;
            let argument = text::parse_number(format_item).and_then(|index: usize| arguments.get(index));
            let argument = argument.map_or(&[text::UNKNOWN_MARKER][..], Vec::as_slice);
            self.interpreter
                .budget
                .consume(Resource::Bytes, argument.len())
                .then(|| out.extend([argument, after].concat()))?;
        }
        Some(Value::Text(out))
    }

    /// Applies an operator that may have the prefix `c` or `i` for case sensitivity.
    fn apply_comparison(&self, left: &Value, operator: &str, right: &Value) -> Option<Value> {
        let (operator, is_case_sensitive) = match operator.split_at_checked(1)? {
            ("c", rest) if rest != "ontains" => (rest, true),
            ("i", rest) if rest.len() > 1 => (rest, false),
            _ => (operator, false),
        };
        let (operator, is_negated) = match operator {
            "ne" => ("eq", true),
            _ => operator.strip_prefix("not").map_or((operator, false), |rest| (rest, true)),
        };
        let equals = |one: &Value, other: &Value| match (one, other) {
            (Value::Null, _) | (_, Value::Null) => one == other,
            (Value::Bool(truth), _) => other.to_bool() == Some(*truth),
            _ if is_case_sensitive => one.to_text() == other.to_text(),
            _ => fold_case(&one.to_text()) == fold_case(&other.to_text()),
        };
        self.interpreter
            .budget
            .consume(
                Resource::Bytes,
                left.items().len().max(right.items().len()) * left.size_in_bytes().min(right.size_in_bytes()),
            )
            .then_some(())?;
        let is_regex = matches!(operator, "match" | "replace" | "split");
        let regex = if is_regex {
            Some(self.compile_regex(&right.items().first()?.to_text(), is_case_sensitive, left.size_in_bytes())?)
        } else {
            None
        };
        let is_true_for = |item: &Value| {
            let order = || if let Value::Number(number) = item { Some(number.cmp(&right.to_number()?)) } else { None };
            Some(
                is_negated
                    != match operator {
                        "eq" => equals(item, right),
                        "like" => matches_wildcard(&right.to_text(), &item.to_text(), is_case_sensitive),
                        "match" => regex.as_ref()?.is_match(item.to_text().to_str().ok()?),
                        "lt" => order()?.is_lt(),
                        "le" => order()?.is_le(),
                        "gt" => order()?.is_gt(),
                        "ge" => order()?.is_ge(),
                        _ => return None,
                    },
            )
        };
        match (operator, left) {
            ("contains", _) => Some(Value::Bool(is_negated != left.items().iter().any(|item| equals(item, right)))),
            ("in", _) => Some(Value::Bool(is_negated != right.items().iter().any(|item| equals(item, left)))),
            ("replace" | "split", _) => self.replace_or_split(left, &regex?, operator == "split", right.items().get(1)),
            (_, Value::List(items)) => {
                let retained = items.iter().map(|item| Some(is_true_for(item)?.then(|| item.clone())));
                Some(Value::from_items(retained.collect::<Option<Vec<_>>>()?.into_iter().flatten()))
            }
            _ => is_true_for(left).map(Value::Bool),
        }
    }

    fn compile_regex(&self, pattern: &[u8], is_case_sensitive: bool, subject_size: usize) -> Option<Regex> {
        let pattern = pattern.to_str().ok().filter(|pattern| pattern.len() <= MAX_REGEX_BYTES)?;
        // Finding every match can take quadratic time, so a long subject stays unknown.
        let is_within_budget = subject_size <= MAX_NAME_BYTES
            && self.interpreter.budget.consume(Resource::Bytes, subject_size + pattern.len() * 32);
        is_within_budget.then(|| {
            RegexBuilder::new(pattern)
                .case_insensitive(!is_case_sensitive)
                .size_limit(MAX_REGEX_BYTES * 32)
                .build()
                .ok()
        })?
    }

    fn replace_or_split(&self, subject: &Value, regex: &Regex, splits: bool, second: Option<&Value>) -> Option<Value> {
        let replacement = String::from_utf8(second.map(Value::to_text).unwrap_or_default()).ok()?;
        // .NET interprets `$1x` and `$&` differently from the regex crate.
        let is_plain_group = |after: &str| {
            after.starts_with(|first: char| first.is_ascii_digit())
                && !after[1..].starts_with(|next: char| next.is_alphanumeric() || next == '_')
        };
        if splits && second.is_some()
            || replacement.len() > MAX_REGEX_BYTES
            || !replacement.split('$').skip(1).all(is_plain_group)
        {
            return None;
        }
        let mut results = Vec::new();
        for item in subject.to_texts() {
            let item = item.to_str().ok()?;
            if splits {
                results.extend(regex.split(item).map(|part| Value::Text(part.into())));
            } else {
                results.push(Value::Text(regex.replace_all(item, &replacement).as_bytes().to_vec()));
            }
        }
        Some(if splits { Value::List(results) } else { Value::from_output(results) })
    }
}

fn apply_arithmetic(left: &Value, operator: &str, right: &Value) -> Option<Value> {
    let (left, right) = (left.to_number()?, right.to_number()?);
    let result = match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "%" => left.checked_rem(right),
        _ => {
            let steps = Some(left.abs_diff(right)).filter(|&steps| steps < MAX_BRACE_WORDS as u64)? as i64;
            let number = |step| Value::Number(if left <= right { left + step } else { left - step });
            return Some(Value::List((0..=steps).map(number).collect()));
        }
    };
    result.map(Value::Number)
}
