//! Pipelines, assignments, commands and their arguments.

use super::tree::{Argument, Expression, Head, Redirect, Spelling, Stage, Statement};
use super::words::ends_word;
use super::{ParseResult, Parser};
use crate::powershell::calls::may_have_effects;
use crate::powershell::value::fold_case;
use crate::run::Status;

impl Parser<'_> {
    pub(super) fn parse_chain(&mut self) -> ParseResult<Statement> {
        let mut stages = match self.parse_stage()? {
            Stage { head: Head::Value(target), redirects, has_effects } => match self.parse_assignment_operator() {
                Some(operator) => {
                    self.skip_lines();
                    let operator = Some(operator).filter(|operator| !operator.is_empty());
                    return Ok(Statement::Assign { target, operator, value: self.parse_optional_statement()? });
                }
                None => vec![Stage { head: Head::Value(target), redirects, has_effects }],
            },
            stage => vec![stage],
        };
        let (mut pipelines, mut required_status) = (Vec::new(), None);
        loop {
            let (end, data_bytes) = (self.position, self.data_bytes);
            if self.is_at("&&") || self.is_at("||") {
                pipelines.push((required_status, std::mem::take(&mut stages)));
                required_status = Some(if self.is_at("&&") { Status::Success } else { Status::Failure });
                self.position += 2;
            } else {
                // A pipe may begin the next line.
                self.skip_lines();
                if !self.eat("|") {
                    (self.position, self.data_bytes) = (end, data_bytes);
                    break;
                }
            }
            self.skip_lines();
            stages.push(self.parse_stage()?);
        }
        let has_ended = self.eat("&") || matches!(self.peek(), None | Some(b'\n' | b';' | b')' | b'}'));
        self.require(has_ended)?;
        pipelines.push((required_status, stages));
        Ok(Statement::Chain(pipelines))
    }

    fn parse_assignment_operator(&mut self) -> Option<&'static str> {
        let found = ["=", "+=", "-=", "*=", "/=", "%=", "??="].into_iter().find(|operator| self.eat(operator))?;
        found.strip_suffix('=')
    }

    fn parse_stage(&mut self) -> ParseResult<Stage> {
        let (initial_effect_calls, mut redirects) = (self.effect_call_count, Vec::new());
        let head = if self.starts_expression() {
            let value = self.parse_expression(true)?;
            while self.parse_redirect(&mut redirects)? {}
            Head::Value(value)
        } else {
            self.parse_call(&mut redirects)?
        };
        Ok(Stage { head, redirects, has_effects: self.effect_call_count > initial_effect_calls })
    }

    fn starts_expression(&self) -> bool {
        match self.peek() {
            // `7z` is a command.
            Some(b'0'..=b'9') => self.number_length().is_some(),
            first => first.is_some_and(|first| b"$(@\"'[{!,+-".contains(&first)),
        }
    }

    fn parse_call(&mut self, redirects: &mut Vec<Redirect>) -> ParseResult<Head> {
        let is_dot_sourced = matches!(self.rest(), [b'.', b' ' | b'\t' | b'$' | b'"' | b'\'' | b'(' | b'{', ..]);
        self.position += usize::from(is_dot_sourced || self.is_at("&"));
        self.skip_blanks();
        let (name, mut arguments) = (self.parse_word()?.0, Vec::new());
        let has_effects = match &name {
            Expression::Text(name) => may_have_effects(name) || self.functions.contains(&fold_case(name)),
            _ => true,
        };
        self.effect_call_count += usize::from(has_effects);
        let mut has_dashes = false;
        loop {
            if self.parse_redirect(redirects)? {
                continue;
            }
            if matches!(self.peek(), None | Some(b'\n' | b';' | b'|' | b'&' | b')' | b'}')) {
                return Ok(Head::Call { name, is_dot_sourced, arguments });
            }
            match self.parse_argument()? {
                // After `--`, a name and its value are two plain words.
                Argument::Name(name, Some(value)) if has_dashes => {
                    let name = Expression::Text([b"-", name.as_slice(), b":"].concat());
                    arguments.extend([name, value].map(|word| Argument::Value(word, Spelling::Quoted)));
                }
                argument => {
                    has_dashes |=
                        matches!(&argument, Argument::Value(Expression::Text(word), Spelling::Bare) if word == b"--");
                    arguments.push(argument);
                }
            }
        }
    }

    fn parse_redirect(&mut self, redirects: &mut Vec<Redirect>) -> ParseResult<bool> {
        self.skip_blanks();
        let (length, takes_output) = match self.rest() {
            [b'>', ..] => (1, true),
            [stream @ (b'1'..=b'6' | b'*'), b'>', ..] => (2, b"1*".contains(stream)),
            _ => return self.require(!self.is_at("<")).map(|()| false),
        };
        self.position += length;
        if !(self.eat("&1") || self.eat("&2")) {
            let appends = self.eat(">");
            self.skip_blanks();
            redirects.push(Redirect { target: self.parse_word()?.0, appends, takes_output });
        }
        Ok(true)
    }

    fn parse_argument(&mut self) -> ParseResult<Argument> {
        self.check_length()?;
        let start = self.position;
        match self.rest() {
            [b'-', b'-', b'%', b' ' | b'\t', ..] => {
                self.position += 3;
                return Ok(Argument::Verbatim(self.parse_verbatim()));
            }
            [b'@', first, ..] if first.is_ascii_alphabetic() || *first == b'_' => {
                self.position += 1;
                return Ok(Argument::Splat(self.parse_variable_name()));
            }
            [b'-', first, ..] if first.is_ascii_alphabetic() || b"_?".contains(first) => {
                let name = self.take_while(|byte| !ends_word(byte) && !b".[:'\"`".contains(&byte))[1..].to_vec();
                if self.eat(":") {
                    self.skip_blanks();
                    return Ok(Argument::Name(name, Some(self.parse_word_list()?.0)));
                } else if !self.is_at("'") && !self.is_at("\"") {
                    return Ok(Argument::Name(name, None));
                }
                self.position = start;
            }
            _ => {}
        }
        self.parse_word_list().map(|(value, spelling)| Argument::Value(value, spelling))
    }

    fn parse_verbatim(&mut self) -> Vec<u8> {
        let is_quoted = std::cell::Cell::new(false);
        let should_continue = |byte| {
            is_quoted.set(is_quoted.get() != (byte == b'"'));
            !b"\r\n".contains(&byte) && (is_quoted.get() || byte != b'|')
        };
        let start = self.position;
        let text = self.take_while(should_continue);
        let length = bstr::ByteSlice::find(text, " && ").unwrap_or(text.len());
        self.position = start + length;
        text[..length].to_vec()
    }

    /// Parses one word, or a comma-separated list of words.
    fn parse_word_list(&mut self) -> ParseResult<(Expression, Spelling)> {
        let first = self.parse_word()?;
        self.skip_blanks();
        if !self.is_at(",") {
            return Ok(first);
        }
        let (mut items, mut spelling) = (vec![first.0], Spelling::Commas);
        while self.eat(",") {
            let after_comma = self.position;
            self.skip_lines();
            if self.position > after_comma {
                spelling = Spelling::SpacedCommas;
            }
            items.push(self.parse_word()?.0);
            self.skip_blanks();
        }
        Ok((Expression::List(items), spelling))
    }
}
