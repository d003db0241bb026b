//! Runs `awk` programs of the form `[CONDITION && ...] [{print FIELDS}]`.

use super::pattern::{RegexSyntax, compile_regex, split_at_delimiter, translate_pattern};

/// Returns the fields that `program` prints of `input`, or `None` if it has another form.
pub(super) fn run_program(program: &str, separator: Option<&str>, input: &str) -> Option<String> {
    let (mut action, mut conditions) = (program.trim(), Vec::new());
    while action.starts_with(['/', '!', 'N', '$']) {
        let (condition, rest) = parse_condition(action)?;
        conditions.push(condition);
        action = rest.trim_start().trim_start_matches("&&").trim_start();
    }
    let field_numbers = parse_printed_fields(action.trim())?;
    let separator = match separator {
        Some(separator) if separator.len() == 1 => regex_lite::escape(separator),
        separator => separator.unwrap_or("\\s+").to_owned(),
    };
    let separator = compile_regex(&separator, false)?;
    let print_fields = |fields: Vec<&str>| {
        field_numbers.iter().filter_map(|&number| fields.get(number).copied()).collect::<Vec<_>>().join(" ") + "\n"
    };
    let records =
        input.lines().map(|line| Vec::from_iter([line].into_iter().chain(separator.split(line.trim_start()))));
    let selected =
        records.zip(1..).filter(|(fields, number)| conditions.iter().all(|accepts| accepts(*number, fields)));
    Some(selected.map(|(fields, _)| print_fields(fields)).collect())
}

/// Tests a line's number and fields. Field 0 is the whole line.
type Condition = Box<dyn Fn(usize, &[&str]) -> bool>;

/// Parses `/PATTERN/`, `!/PATTERN/` or a test of `NR` or of a field at the start of `source`. Also returns the rest.
fn parse_condition(source: &str) -> Option<(Condition, &str)> {
    let Some(comparison) = source.strip_prefix("NR") else { return parse_field_condition(source) };
    let (operator, rest) = comparison.split_at(comparison.find(|it: char| it.is_ascii_digit())?);
    let (operand, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
    let compare: fn(&usize, &usize) -> bool = match operator.trim() {
        "==" => usize::eq,
        "!=" => usize::ne,
        ">" => usize::gt,
        _ => return None,
    };
    let operand = operand.parse().ok()?;
    Some((Box::new(move |line_number, _| compare(&line_number, &operand)), rest))
}

/// Parses `$N ~ /PATTERN/`, `$N == "TEXT"` and their negations. A pattern alone tests field 0.
fn parse_field_condition(source: &str) -> Option<(Condition, &str)> {
    let (test, operand) = source.split_at(source.find(['/', '"'])?);
    let (field_number, operator) = match test.strip_prefix('$') {
        Some(test) => {
            let (digits, operator) = test.split_at(test.find(|it: char| !it.is_ascii_digit())?);
            (digits.parse::<usize>().ok()?, operator)
        }
        None => (0, test),
    };
    let (pattern, rest) = match operator.trim() {
        "==" | "!=" => {
            let (literal, rest) = operand.strip_prefix('"')?.split_once('"')?;
            (format!("^{}$", regex_lite::escape(literal)), rest)
        }
        "" | "!" | "~" | "!~" => {
            let (pattern, rest) = split_at_delimiter(operand.strip_prefix('/')?, '/')?;
            (translate_pattern(pattern, RegexSyntax::Extended), rest)
        }
        _ => return None,
    };
    let (regex, is_negated) = (compile_regex(&pattern, false)?, operator.contains('!'));
    let accepts = move |_, fields: &[&str]| regex.is_match(fields.get(field_number).unwrap_or(&"")) != is_negated;
    Some((Box::new(accepts), rest))
}

/// Field 0 is the whole line.
fn parse_printed_fields(action: &str) -> Option<Vec<usize>> {
    let arguments = match action {
        "" | "1" => "",
        _ => action.strip_prefix('{')?.strip_suffix('}')?.trim().strip_prefix("print")?,
    };
    if arguments.contains(['(', '>', '|', '?', ';', '{']) {
        return None;
    }
    let parse_number = |rest: &str| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    if arguments.is_empty() { Some(vec![0]) } else { arguments.split('$').skip(1).map(parse_number).collect() }
}
