//! Operators, casts, members and literals.

use std::rc::Rc;

use super::tree::{Expression, Step};
use super::{ParseResult, Parser};
use crate::powershell::dotnet;
use crate::powershell::value::fold_case;
use crate::syntax::ParseError;
use crate::text;

fn get_precedence(operator: &str) -> usize {
    match operator {
        "and" | "or" | "xor" => 0,
        "band" | "bor" | "bxor" => 1,
        "+" | "-" => 3,
        "*" | "/" | "%" => 4,
        "f" => 5,
        ".." => 6,
        _ => 2,
    }
}

impl<'a> Parser<'a> {
    /// `allows_lists` is false in a method's argument list, where commas separate arguments.
    pub(super) fn parse_expression(&mut self, allows_lists: bool) -> ParseResult<Expression> {
        let condition = self.parse_operations(0, allows_lists)?;
        if self.is_at("??") || !self.eat("?") {
            return Ok(condition);
        }
        self.parse_nested(|parser| {
            let then = parser.parse_expression(allows_lists)?;
            parser.expect(":")?;
            Ok(Expression::Ternary(Box::new([condition, then, parser.parse_expression(allows_lists)?])))
        })
    }

    /// Parses the operators with a precedence of at least `min_precedence`.
    fn parse_operations(&mut self, min_precedence: usize, allows_lists: bool) -> ParseResult<Expression> {
        let (first, mut rest) = (self.parse_list(allows_lists)?, Vec::new());
        while let Some((operator, length)) =
            self.peek_operator().filter(|(operator, _)| get_precedence(operator) >= min_precedence)
        {
            self.position += length;
            let next_precedence = get_precedence(&operator) + 1;
            rest.push((operator, self.parse_operations(next_precedence, allows_lists)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Operations(Box::new(first), rest) })
    }

    fn peek_operator(&self) -> Option<(String, usize)> {
        match self.rest() {
            [b'-', rest @ ..] if rest.first().is_some_and(u8::is_ascii_alphabetic) => {
                let length = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
                Some((fold_case(&rest[..length]), length + 1))
            }
            [_, b'=', ..] | [b'*', b'>', ..] | [b'?', b'?', b'=', ..] => None,
            _ => {
                let symbol = ["+", "-", "*", "/", "%", "..", "??"].into_iter().find(|symbol| self.is_at(symbol))?;
                Some((symbol.into(), symbol.len()))
            }
        }
    }

    fn parse_list(&mut self, allows_lists: bool) -> ParseResult<Expression> {
        let mut items = Vec::new();
        loop {
            let item = self.parse_unary()?;
            self.skip_blanks();
            let has_more = allows_lists && self.eat(",");
            if !has_more && items.is_empty() {
                return Ok(item);
            }
            items.push(item);
            if !has_more {
                return Ok(Expression::List(items));
            }
        }
    }

    fn parse_unary(&mut self) -> ParseResult<Expression> {
        self.check_length()?;
        self.skip_lines();
        let is_next = |operator: &&str| {
            self.rest().get(..operator.len()).is_some_and(|next| next.eq_ignore_ascii_case(operator.as_bytes()))
        };
        if let Some(operator) =
            ["-not", "-bnot", "-join", "-split", "++", "--", "!", "-", "+", ","].into_iter().find(is_next)
        {
            self.position += operator.len();
            return Ok(Expression::Unary(operator, Box::new(self.parse_nested(Self::parse_unary)?)));
        }
        let operand = if self.is_at("[") {
            let name = self.parse_type_name()?;
            if !self.is_at("::") {
                self.skip_blanks();
                if self.peek().is_some_and(|next| b"$(@\"'[{".contains(&next) || next.is_ascii_digit()) {
                    return Ok(Expression::Cast(name, Box::new(self.parse_nested(Self::parse_unary)?)));
                }
            }
            self.parse_access_steps(Expression::Type(name))?
        } else {
            self.parse_access()?
        };
        Ok(match ["++", "--"].into_iter().find(|operator| self.eat(operator)) {
            Some(operator) => Expression::Unary(operator, Box::new(operand)),
            None => operand,
        })
    }

    /// A type or an attribute, without `System.`.
    pub(super) fn parse_type_name(&mut self) -> ParseResult<String> {
        let name = fold_case(self.take_balanced(b'[', b']')?);
        Ok(name.strip_prefix("system.").unwrap_or(&name).to_owned())
    }

    /// Returns the unparsed text between `open` and the matching `close`.
    pub(super) fn take_balanced(&mut self, open: u8, close: u8) -> ParseResult<&'a [u8]> {
        let (start, mut depth) = (self.position, 0_usize);
        self.require(self.peek() == Some(open))?;
        loop {
            self.check_length()?;
            self.skip_blanks();
            let byte = self.peek().ok_or(ParseError::Syntax)?;
            if b"'\"".contains(&byte) {
                self.position += 1;
                self.take_while(|inner| inner != byte);
            }
            self.position += 1;
            depth = depth + usize::from(byte == open) - usize::from(byte == close);
            if depth == 0 {
                return Ok(&self.code[start + 1..self.position - 1]);
            }
        }
    }

    /// A value with its members and indexes.
    pub(super) fn parse_access(&mut self) -> ParseResult<Expression> {
        let value = match self.rest() {
            [b'"' | b'\'', ..] | [b'@', b'"' | b'\'', ..] => self.parse_string()?,
            [b'(', ..] => Expression::Group(self.parse_enclosed("(", ")")?),
            [b'$', b'(', ..] => Expression::Group(self.parse_enclosed("$(", ")")?),
            [b'@', b'(', ..] => Expression::Array(self.parse_enclosed("@(", ")")?),
            [b'@', b'{', ..] => self.parse_table()?,
            [b'{', ..] => Expression::Script(Rc::new(self.parse_script_block()?)),
            [b'$', ..] => Expression::Variable(self.expect_variable()?),
            rest => {
                let length = self.number_length().ok_or(ParseError::Syntax)?;
                self.position += length;
                text::parse_number(&rest[..length]).map_or(Expression::Unknown, Expression::Number)
            }
        };
        self.parse_access_steps(value)
    }

    pub(super) fn number_length(&self) -> Option<usize> {
        let rest = self.rest();
        let is_part = |&index: &usize| match rest[index..] {
            [b'.', next, ..] => next.is_ascii_digit() && (index == 0 || rest[index - 1] != b'.'),
            [byte, ..] => byte.is_ascii_alphanumeric(),
            [] => false,
        };
        let number = fold_case(&rest[..(0..rest.len()).take_while(is_part).count()]);
        let units = ["kb", "mb", "gb", "tb", "pb", "l", "d"];
        let digits = units.iter().find_map(|unit| number.strip_suffix(unit)).unwrap_or(&number);
        (number.starts_with("0x") || digits.parse::<f64>().is_ok()).then_some(number.len())
    }

    fn parse_access_steps(&mut self, value: Expression) -> ParseResult<Expression> {
        let mut steps = Vec::new();
        loop {
            self.check_length()?;
            let starts_member = |byte: &u8| byte.is_ascii_alphabetic() || b"_$'\"(".contains(byte);
            self.position += match self.rest() {
                [b'.', next, ..] if starts_member(next) => 1,
                [b':', b':', next, ..] | [b'?', b'.', next, ..] if starts_member(next) => 2,
                [b'[', ..] => {
                    self.position += 1;
                    steps.push(Step::Index(self.parse_nested(|parser| parser.parse_expression(true))?));
                    self.expect("]")?;
                    continue;
                }
                _ if steps.is_empty() => return Ok(value),
                _ => return Ok(Expression::Access(Box::new(value), steps)),
            };
            steps.push(self.parse_member()?);
        }
    }

    fn parse_member(&mut self) -> ParseResult<Step> {
        let name = match self.peek() {
            Some(b'$') if !self.is_at("$(") => Expression::Variable(self.expect_variable()?),
            Some(b'$') => Expression::Group(self.parse_enclosed("$(", ")")?),
            Some(b'(') => Expression::Group(self.parse_enclosed("(", ")")?),
            Some(b'\'' | b'"') => self.parse_string()?,
            _ => Expression::Text(self.take_while(text::is_name_byte).to_vec()),
        };
        let arguments = if self.eat("(") {
            self.parse_until_parenthesis(|parser| parser.parse_nested(|parser| parser.parse_expression(false)))?
        } else if self.is_at("{") && matches!(&name, Expression::Text(name) if dotnet::takes_block(&fold_case(name))) {
            vec![Expression::Script(Rc::new(self.parse_script_block()?))]
        } else {
            return Ok(Step::Property(name));
        };
        self.effect_call_count +=
            usize::from(matches!(&name, Expression::Text(name) if dotnet::may_have_effects(&fold_case(name))));
        Ok(Step::Method(name, arguments))
    }

    /// Parses comma-separated items and the closing parenthesis.
    pub(super) fn parse_until_parenthesis<T>(
        &mut self,
        item: impl Fn(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        let mut items = Vec::new();
        loop {
            self.check_length()?;
            self.skip_lines();
            if self.eat(")") {
                return Ok(items);
            } else if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
    }

    fn parse_table(&mut self) -> ParseResult<Expression> {
        self.position += 2;
        let mut entries = Vec::new();
        loop {
            self.skip_separators();
            if self.eat("}") {
                return Ok(Expression::Table(entries));
            }
            let key = match self.take_while(|byte| text::is_name_byte(byte) || byte == b'-') {
                [] => self.parse_nested(Self::parse_access)?,
                name => Expression::Text(name.to_vec()),
            };
            self.expect("=")?;
            self.skip_lines();
            self.check_length()?;
            entries.push((key, self.parse_optional_statement()?));
        }
    }
}
