//! `test`, `[` and `[[`. Comparisons of known values and tests of existing files are evaluated; other results are unknown.

use brush_parser::ast::{BinaryPredicate, ExtendedTestExpr, UnaryPredicate};

use super::{Interpreter, ShellState, Status};
use crate::file_system::{Node, SymlinkMode};
use crate::limits::MAX_NAME_BYTES;
use crate::read_only;
use crate::text::{self, Text};

/// After this many calls, a file test is not evaluated.
const MAX_CALLS_BEFORE_FILE_TEST: usize = 64;

/// Whether `pattern` matches `value`, or `None` if that is unknown.
pub fn match_pattern(pattern: &[u8], value: &[u8]) -> Option<bool> {
    if pattern == b"*" {
        return Some(true);
    }
    // A parenthesis may belong to an extended pattern.
    let is_plain = !pattern.contains(&b'(') && pattern.len().max(value.len()) <= MAX_NAME_BYTES;
    Some(text::matches_pattern(text::as_known(pattern).filter(|_| is_plain)?, text::as_known(value)?))
}

fn compare_numbers(left: &[u8], operator: &[u8], right: &[u8]) -> Option<bool> {
    let order = text::parse_number::<i64>(left)?.cmp(&text::parse_number(right)?);
    Some(match operator {
        b"-eq" => order.is_eq(),
        b"-ne" => order.is_ne(),
        b"-lt" => order.is_lt(),
        b"-le" => order.is_le(),
        b"-gt" => order.is_gt(),
        b"-ge" => order.is_ge(),
        _ => return None,
    })
}

pub fn run_test(interpreter: &mut Interpreter, state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let words: Option<Vec<_>> = args.iter().map(|arg| text::as_known(arg)).collect();
    let words = words.unwrap_or_default();
    let outcome = match *words.strip_suffix(&[b"]".as_slice()]).unwrap_or(&words) {
        [b"-z", value] => Some(value.is_empty()),
        [b"-n", value] => Some(!value.is_empty()),
        [operator, name] => interpreter.evaluate_file_test(&state, operator, name),
        [b"!", operator @ [b'-', _], name] => interpreter.evaluate_file_test(&state, operator, name).map(|it| !it),
        [left, b"=" | b"==", right] => Some(left == right),
        [left, b"!=", right] => Some(left != right),
        [left, operator, right] => compare_numbers(left, operator, right),
        _ => None,
    };
    state.finish_with(Status::from_success(outcome))
}

impl Interpreter<'_> {
    /// Has a result only for a file that exists, and that no earlier call can have removed.
    fn evaluate_file_test(&self, state: &ShellState, operator: &[u8], name: &[u8]) -> Option<bool> {
        let calls = &self.command_log.commands;
        if calls.len() > MAX_CALLS_BEFORE_FILE_TEST || !calls.iter().all(|call| read_only::keeps_files(&call.program)) {
            return None;
        }
        let path = self.resolve_name(state, name, SymlinkMode::Follow)?;
        let node = Some(self.file_system.get_node(&path)).filter(|node| node.is_unchanged(&path))?;
        match operator {
            b"-e" => Some(true),
            b"-f" => Some(matches!(node, Node::File(_))),
            b"-d" => Some(matches!(node, Node::Directory(_))),
            b"-s" => (path.metadata().ok()?.len() > 0).then_some(true),
            _ => None,
        }
    }

    pub(super) fn evaluate_extended_test(&mut self, state: &mut ShellState, test: &ExtendedTestExpr) -> Option<bool> {
        self.with_depth_limit(|interpreter| match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                let short_circuit_value = matches!(test, ExtendedTestExpr::Or(..));
                let sides =
                    [interpreter.evaluate_extended_test(state, left), interpreter.evaluate_extended_test(state, right)];
                if sides.contains(&Some(short_circuit_value)) {
                    Some(short_circuit_value)
                } else {
                    sides[0].and(sides[1])
                }
            }
            ExtendedTestExpr::Not(inner) => interpreter.evaluate_extended_test(state, inner).map(|outcome| !outcome),
            ExtendedTestExpr::Parenthesized(inner) => interpreter.evaluate_extended_test(state, inner),
            ExtendedTestExpr::UnaryTest(predicate, word) => {
                let value = interpreter.expand_value(state, &word.value);
                let is_empty = text::as_known(&value)?.is_empty();
                match predicate {
                    UnaryPredicate::StringHasZeroLength => Some(is_empty),
                    UnaryPredicate::StringHasNonZeroLength => Some(!is_empty),
                    _ => interpreter.evaluate_file_test(state, predicate.to_string().as_bytes(), &value),
                }
            }
            ExtendedTestExpr::BinaryTest(predicate, left, right) => {
                let (value, pattern) =
                    (interpreter.expand_value(state, &left.value), interpreter.expand_pattern(state, &right.value));
                match predicate {
                    BinaryPredicate::StringExactlyMatchesPattern => match_pattern(&pattern, &value),
                    BinaryPredicate::StringDoesNotExactlyMatchPattern => {
                        match_pattern(&pattern, &value).map(|is_match| !is_match)
                    }
                    _ => compare_numbers(&value, predicate.to_string().as_bytes(), &pattern),
                }
            }
        })?
    }
}
