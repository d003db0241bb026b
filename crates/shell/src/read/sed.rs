//! Runs the `sed` commands `p`, `d`, `q` and `s`, with line and pattern addresses.

use regex_lite::Regex;

use super::pattern::{RegexSyntax, compile_regex, split_at_delimiter, translate_pattern};
use crate::limits::MAX_FILE_BYTES;

enum Address {
    Line(usize),
    LastLine,
    Pattern(Regex),
}

enum Action {
    Print,
    Delete,
    Quit,
    Substitute { regex: Regex, replacement: String, is_global: bool, prints: bool },
}

struct Command {
    start: Option<Address>,
    end: Option<Address>,
    is_negated: bool,
    is_in_range: bool,
    action: Action,
}

/// Returns the output of `script` for `input`, or `None` if it has another command.
pub(super) fn run_script(script: &str, is_quiet: bool, syntax: RegexSyntax, input: &str) -> Option<String> {
    let (mut parser, mut commands) = (Parser { rest: script, syntax }, Vec::new());
    while !parser.skip_separators().is_empty() {
        commands.push(parser.parse_command()?);
    }
    let (line_count, mut output) = (input.lines().count(), String::new());
    'lines: for (index, line) in input.lines().enumerate() {
        let (mut line, mut should_quit) = (line.to_owned(), false);
        for command in &mut commands {
            (line.len().max(output.len()) <= 2 * MAX_FILE_BYTES).then_some(())?;
            if !command.select_line(&line, index + 1, line_count) {
                continue;
            }
            match &command.action {
                Action::Print => output.extend([&line, "\n"]),
                Action::Delete => continue 'lines,
                Action::Quit => should_quit = true,
                Action::Substitute { regex, replacement, is_global, prints } if regex.is_match(&line) => {
                    line = regex.replacen(&line, usize::from(!is_global), replacement.as_str()).into_owned();
                    output.extend(prints.then(|| format!("{line}\n")));
                }
                Action::Substitute { .. } => {}
            }
        }
        output.extend((!is_quiet).then(|| line + "\n"));
        if should_quit {
            break;
        }
    }
    Some(output)
}

impl Command {
    /// Returns whether the command applies to `line`, and advances its range.
    fn select_line(&mut self, line: &str, number: usize, line_count: usize) -> bool {
        let matches = |address: &Address| match address {
            Address::Line(expected) => number == *expected,
            Address::LastLine => number == line_count,
            Address::Pattern(regex) => regex.is_match(line),
        };
        let is_selected = self.is_in_range || self.start.as_ref().is_none_or(matches);
        self.is_in_range = is_selected
            && match &self.end {
                Some(Address::Line(last)) => number < *last,
                Some(end) => !(self.is_in_range && matches(end)),
                None => false,
            };
        is_selected != self.is_negated
    }
}

struct Parser<'a> {
    rest: &'a str,
    syntax: RegexSyntax,
}

impl<'a> Parser<'a> {
    fn skip_separators(&mut self) -> &str {
        self.rest = self.rest.trim_start_matches([';', ' ', '\n']);
        self.rest
    }

    fn consume(&mut self, expected: char) -> bool {
        self.rest.trim_start_matches(' ').strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, predicate: fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|it| !predicate(it)).unwrap_or(self.rest.len()));
        taken
    }

    fn take_until(&mut self, delimiter: char) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = split_at_delimiter(self.rest, delimiter)?;
        Some(taken)
    }

    /// The outer `None` is an error, and the inner one means that there is no address.
    fn parse_address(&mut self) -> Option<Option<Address>> {
        if self.consume('/') {
            let source = translate_pattern(self.take_until('/')?, self.syntax);
            return Some(Some(Address::Pattern(compile_regex(&source, self.consume('I'))?)));
        }
        if self.consume('$') {
            return Some(Some(Address::LastLine));
        }
        Some(self.take_while(|it| it.is_ascii_digit()).parse().ok().map(Address::Line))
    }

    fn parse_command(&mut self) -> Option<Command> {
        let start = self.parse_address()?;
        let end = if self.consume(',') { Some(self.parse_address()??) } else { None };
        let is_negated = self.consume('!');
        let action = match ['p', 'd', 'q', 's'].into_iter().find(|&name| self.consume(name))? {
            'p' => Action::Print,
            'd' => Action::Delete,
            'q' => Action::Quit,
            _ => self.parse_substitution()?,
        };
        Some(Command { start, end, is_negated, is_in_range: false, action })
    }

    fn parse_substitution(&mut self) -> Option<Action> {
        let delimiter = self.rest.chars().next().filter(|&delimiter| self.consume(delimiter))?;
        let source = translate_pattern(self.take_until(delimiter)?, self.syntax);
        let replacement = translate_replacement(self.take_until(delimiter)?);
        let flags = self.take_while(|flag| "gpiI".contains(flag));
        let regex = compile_regex(&source, flags.contains(['i', 'I']))?;
        Some(Action::Substitute { regex, replacement, is_global: flags.contains('g'), prints: flags.contains('p') })
    }
}

fn translate_replacement(replacement: &str) -> String {
    let (mut translated, mut characters) = (String::new(), replacement.chars());
    while let Some(character) = characters.next() {
        match (character, if character == '\\' { characters.next() } else { None }) {
            ('&', _) => translated.push_str("${0}"),
            (_, Some(group @ '0'..='9')) => translated.extend(['$', '{', group, '}']),
            ('$', _) | (_, Some('$')) => translated.push_str("$$"),
            (literal, None) | (_, Some(literal)) => translated.push(literal),
        }
    }
    translated
}
