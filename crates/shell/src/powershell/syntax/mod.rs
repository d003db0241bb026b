//! Parses PowerShell into a syntax tree, in one pass and with bounded stack use.

mod commands;
mod expressions;
mod statements;
pub mod tree;
mod words;

use std::collections::HashSet;
use std::rc::Rc;

use bstr::ByteSlice;

use crate::limits::{MAX_CODE_BYTES, MAX_NESTING};
use crate::syntax::ParseError;
use crate::text;
use tree::Script;

type ParseResult<T> = Result<T, ParseError>;

pub struct Program {
    /// The complete statements before the first error.
    pub script: Script,
    pub error: Option<ParseError>,
    /// Whether anything in it may have effects.
    pub has_effects: bool,
}

pub fn parse(code: &[u8]) -> Program {
    let mut parser = Parser { code, shared: code.into(), ..Parser::default() };
    let mut script = Script::default();
    let result = parser.parse_script_body(&mut script).and_then(|()| parser.require(parser.peek().is_none()));
    Program { script, error: result.err(), has_effects: parser.effect_call_count > 0 }
}

#[derive(Default)]
struct Parser<'a> {
    code: &'a [u8],
    shared: Rc<[u8]>,
    position: usize,
    depth: usize,
    /// The bytes of comments and strings so far, which do not count as code.
    data_bytes: usize,
    /// How many calls so far may have effects.
    effect_call_count: usize,
    functions: HashSet<String>,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        self.code.get(self.position..).unwrap_or_default()
    }

    fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    fn is_at(&self, token: &str) -> bool {
        self.rest().starts_with(token.as_bytes())
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_present = self.is_at(token);
        self.position += if is_present { token.len() } else { 0 };
        is_present
    }

    fn take_while(&mut self, predicate: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|&&byte| predicate(byte)).count();
        self.position += length;
        &rest[..length]
    }

    fn require(&self, condition: bool) -> ParseResult<()> {
        if condition { Ok(()) } else { Err(ParseError::Syntax) }
    }

    /// Consumes `token`, possibly after line breaks, or fails.
    fn expect(&mut self, token: &str) -> ParseResult<()> {
        self.skip_lines();
        let is_present = self.eat(token);
        self.require(is_present)
    }

    /// Consumes the keyword `word` if it is next, possibly after line breaks.
    fn eat_keyword(&mut self, word: &str) -> bool {
        let before = (self.position, self.data_bytes);
        self.skip_lines();
        let token = self.take_while(|byte| text::is_name_byte(byte) || b"-./\\".contains(&byte));
        let is_present = token.eq_ignore_ascii_case(word.as_bytes());
        if !is_present {
            (self.position, self.data_bytes) = before;
        }
        is_present
    }

    /// Skips blanks, comments and continued lines.
    fn skip_blanks(&mut self) {
        loop {
            self.take_while(|byte| b" \t\r\x0c".contains(&byte));
            let start = self.position;
            if self.is_at("<#") {
                self.position += self.rest().find("#>").map_or(self.rest().len(), |end| end + 2);
            } else if self.is_at("#") {
                self.take_while(|byte| byte != b'\n');
            } else if !(self.eat("`\n") || self.eat("`\r\n") || self.eat("` ")) {
                return;
            }
            self.data_bytes += self.position - start;
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.skip_blanks();
        }
    }

    fn skip_separators(&mut self) {
        self.skip_lines();
        while self.eat(";") {
            self.skip_lines();
        }
    }

    fn check_length(&self) -> ParseResult<()> {
        if self.position.saturating_sub(self.data_bytes) > MAX_CODE_BYTES { Err(ParseError::TooLong) } else { Ok(()) }
    }

    /// All recursion goes through this function, which enforces `MAX_NESTING`.
    fn parse_nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        if self.depth >= MAX_NESTING {
            return Err(ParseError::TooDeep);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}
