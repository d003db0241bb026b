//! Bare words, strings, here-strings and variables.

use bstr::ByteSlice;

use super::tree::{Expression, Spelling};
use super::{ParseResult, Parser};
use crate::powershell::value::fold_case;
use crate::syntax::ParseError;
use crate::text::{self, Text, UNKNOWN_MARKER};

pub fn ends_word(byte: u8) -> bool {
    b" \t\r\n\x0c;|&(){},".contains(&byte)
}

fn is_variable_byte(byte: u8) -> bool {
    text::is_name_byte(byte) || byte == b'?' || !byte.is_ascii()
}

/// The literal and expanded parts of one string.
#[derive(Default)]
struct StringParts(Vec<Expression>);

impl StringParts {
    fn push(&mut self, bytes: &[u8]) {
        match self.0.last_mut() {
            Some(Expression::Text(text)) => text.extend(bytes),
            _ => self.0.push(Expression::Text(bytes.to_vec())),
        }
    }

    fn finish(mut self) -> Expression {
        match self.0.as_mut_slice() {
            [Expression::Text(text)] => Expression::Text(std::mem::take(text)),
            _ => Expression::Interpolated(self.0),
        }
    }
}

impl Parser<'_> {
    /// One word of a command.
    pub(super) fn parse_word(&mut self) -> ParseResult<(Expression, Spelling)> {
        self.check_length()?;
        let start = self.position;
        let is_expression = match self.rest() {
            [b'"' | b'\'' | b'(' | b'{', ..] | [b'$', b'(', ..] | [b'@', b'(' | b'{' | b'"' | b'\'', ..] => true,
            _ => {
                self.parse_variable().is_some()
                    && self.peek().is_none_or(|next| ends_word(next) || b".[>".contains(&next))
            }
        };
        self.position = start;
        if is_expression {
            let value = self.parse_access()?;
            let is_string = matches!(value, Expression::Text(_) | Expression::Interpolated(_));
            return Ok((value, if is_string { Spelling::Quoted } else { Spelling::Bare }));
        }
        let (mut parts, mut spelling) = (StringParts::default(), Spelling::Bare);
        while let Some(byte) = self.peek().filter(|&byte| !ends_word(byte)) {
            match byte {
                b'\'' => parts.push(&self.parse_single_quoted()?),
                b'"' => self.parse_double_quoted(&mut parts)?,
                b'`' if self.is_at("`\n") || self.is_at("`\r") => break,
                _ => {
                    self.parse_expandable(&mut parts)?;
                    continue;
                }
            }
            spelling = Spelling::Quoted;
        }
        self.require(self.position > start).map(|()| (parts.finish(), spelling))
    }

    pub(super) fn parse_string(&mut self) -> ParseResult<Expression> {
        let mut parts = StringParts::default();
        match self.peek() {
            Some(b'\'') => parts.push(&self.parse_single_quoted()?),
            Some(b'"') => self.parse_double_quoted(&mut parts)?,
            _ => self.parse_here_string(&mut parts)?,
        }
        Ok(parts.finish())
    }

    fn parse_single_quoted(&mut self) -> ParseResult<Text> {
        let mut text = Text::new();
        self.position += 1;
        loop {
            let run = self.take_while(|byte| byte != b'\'');
            self.data_bytes += run.len();
            text.extend(run);
            self.expect("'")?;
            if !self.eat("'") {
                return Ok(text);
            }
            text.push(b'\'');
        }
    }

    fn parse_double_quoted(&mut self, parts: &mut StringParts) -> ParseResult<()> {
        self.position += 1;
        loop {
            if self.eat("\"\"") {
                parts.push(b"\"");
            } else if self.eat("\"") {
                return Ok(());
            } else {
                self.parse_string_part(parts, true)?;
            }
        }
    }

    fn parse_here_string(&mut self, parts: &mut StringParts) -> ParseResult<()> {
        let expands = self.is_at("@\"");
        let terminators = if expands { ["\"@", "\n\"@", "\r\n\"@"] } else { ["'@", "\n'@", "\r\n'@"] };
        self.position += 2;
        self.take_while(|byte| b" \t\r".contains(&byte));
        let has_own_line = self.eat("\n");
        self.require(has_own_line)?;
        if self.eat(terminators[0]) {
            return Ok(());
        }
        while !(self.eat(terminators[1]) || self.eat(terminators[2])) {
            self.parse_string_part(parts, expands)?;
        }
        Ok(())
    }

    fn parse_string_part(&mut self, parts: &mut StringParts, expands: bool) -> ParseResult<()> {
        if expands && (self.is_at("$") || self.is_at("`")) {
            return self.parse_expandable(parts);
        }
        let start = self.position;
        self.parse_literal(parts)?;
        parts.push(self.take_while(|byte| !b"$`\"\r\n".contains(&byte)));
        self.data_bytes += self.position - start;
        Ok(())
    }

    /// Consumes one byte and the identifier bytes after it.
    fn parse_literal(&mut self, parts: &mut StringParts) -> ParseResult<()> {
        let start = self.position;
        self.require(self.peek().is_some())?;
        self.position += 1;
        self.take_while(text::is_name_byte);
        parts.push(&self.code[start..self.position]);
        Ok(())
    }

    /// One escape, variable, subexpression or run of plain text.
    fn parse_expandable(&mut self, parts: &mut StringParts) -> ParseResult<()> {
        if self.is_at("$(") {
            parts.0.push(Expression::Group(self.parse_enclosed("$(", ")")?));
        } else if let Some(name) = self.parse_variable() {
            self.check_length()?;
            parts.0.push(Expression::Variable(name));
        } else if self.eat("`u{") {
            let digits = self.take_while(|byte| byte.is_ascii_hexdigit()).to_str_lossy();
            let character = u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32);
            parts.push(character.unwrap_or(UNKNOWN_MARKER.into()).to_string().as_bytes());
            self.expect("}")?;
        } else if self.eat("`") {
            let byte = self.peek().ok_or(ParseError::Syntax)?;
            self.position += 1;
            parts.push(&[b"0abefnrtv".find_byte(byte).map_or(byte, |index| b"\0\x07\x08\x1b\x0c\n\r\t\x0b"[index])]);
        } else {
            return self.parse_literal(parts);
        }
        Ok(())
    }

    pub(super) fn parse_variable(&mut self) -> Option<String> {
        match self.rest() {
            [b'$', b'{', rest @ ..] => {
                let name = &rest[..rest.iter().take(256).position(|&byte| byte == b'}')?];
                self.position += name.len() + 3;
                Some(normalize_variable_name(name))
            }
            [b'$', special @ (b'$' | b'^' | b'?'), ..] => {
                self.position += 2;
                Some(char::from(*special).into())
            }
            [b'$', first, ..] if is_variable_byte(*first) => {
                self.position += 1;
                Some(self.parse_variable_name())
            }
            _ => None,
        }
    }

    pub(super) fn expect_variable(&mut self) -> ParseResult<String> {
        self.parse_variable().ok_or(ParseError::Syntax)
    }

    pub(super) fn parse_variable_name(&mut self) -> String {
        let start = self.position;
        self.take_while(is_variable_byte);
        if matches!(self.rest(), [b':', next, ..] if is_variable_byte(*next)) {
            self.position += 1;
            self.take_while(is_variable_byte);
        }
        normalize_variable_name(&self.code[start..self.position])
    }
}

/// Only the names of environment variables keep their case.
fn normalize_variable_name(name: &[u8]) -> String {
    match name.split_at_checked(4) {
        Some((drive, name)) if drive.eq_ignore_ascii_case(b"env:") => format!("env:{}", name.as_bstr()),
        _ => fold_case(name),
    }
}
