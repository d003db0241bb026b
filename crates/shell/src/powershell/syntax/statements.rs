//! Blocks, and the statements that begin with a keyword.

use std::rc::Rc;

use super::tree::{Block, Loop, Parameter, Script, Statement};
use super::words::ends_word;
use super::{ParseResult, Parser};
use crate::powershell::value::fold_case;
use crate::run::Jump;
use crate::text;

impl Parser<'_> {
    pub(super) fn parse_script_body(&mut self, script: &mut Script) -> ParseResult<()> {
        while self.eat_keyword("using") {
            self.take_while(|byte| !b";\n".contains(&byte));
            self.skip_separators();
        }
        let before = (self.position, self.data_bytes);
        self.parse_attributes()?;
        if self.eat_keyword("param") {
            script.parameters = self.parse_parameters()?;
        } else {
            (self.position, self.data_bytes) = before;
        }
        loop {
            self.skip_separators();
            if self.eat_keyword("begin") {
                script.begin = self.parse_braced_block()?;
            } else if self.eat_keyword("process") {
                script.process = self.parse_braced_block()?;
            } else if self.eat_keyword("end") || self.eat_keyword("clean") {
                script.end.extend(self.parse_braced_block()?);
            } else {
                return self.parse_statements(&mut script.end);
            }
        }
    }

    pub(super) fn parse_script_block(&mut self) -> ParseResult<Script> {
        self.expect("{")?;
        let (mut script, start) = (Script::default(), self.position);
        self.parse_nested(|parser| parser.parse_script_body(&mut script))?;
        script.source = (self.shared.clone(), start..self.position);
        self.expect("}").map(|()| script)
    }

    fn parse_attributes(&mut self) -> ParseResult<Vec<String>> {
        let mut names = Vec::new();
        self.skip_lines();
        while self.is_at("[") {
            names.push(self.parse_type_name()?);
            self.skip_lines();
        }
        Ok(names)
    }

    fn parse_parameters(&mut self) -> ParseResult<Vec<Parameter>> {
        self.expect("(")?;
        self.parse_until_parenthesis(|parser| {
            let is_switch = parser.parse_attributes()?.iter().any(|name| name == "switch");
            let name = parser.expect_variable()?;
            parser.skip_lines();
            let default =
                parser.eat("=").then(|| parser.parse_nested(|parser| parser.parse_expression(false))).transpose()?;
            Ok(Parameter { name, is_switch, default })
        })
    }

    /// Parses up to a closing bracket or the end. After an error, `block` has the statements before it.
    fn parse_statements(&mut self, block: &mut Block) -> ParseResult<()> {
        loop {
            self.skip_separators();
            if matches!(self.peek(), None | Some(b')' | b'}')) {
                return Ok(());
            }
            block.push(self.parse_statement()?);
        }
    }

    pub(super) fn parse_enclosed(&mut self, open: &str, close: &str) -> ParseResult<Block> {
        self.expect(open)?;
        let mut block = Block::new();
        self.parse_nested(|parser| parser.parse_statements(&mut block))?;
        self.expect(close).map(|()| block)
    }

    fn parse_braced_block(&mut self) -> ParseResult<Block> {
        self.parse_enclosed("{", "}")
    }

    /// One statement, if there is any before the next separator.
    pub(super) fn parse_optional_statement(&mut self) -> ParseResult<Block> {
        self.skip_blanks();
        if matches!(self.peek(), None | Some(b'\n' | b';' | b')' | b'}')) {
            return Ok(Block::new());
        }
        Ok(vec![self.parse_nested(Self::parse_statement)?])
    }

    fn parse_statement(&mut self) -> ParseResult<Statement> {
        self.check_length()?;
        if self.eat(":") {
            self.take_while(text::is_name_byte);
            self.skip_lines();
        }
        let start = self.position;
        Ok(match fold_case(self.take_while(|byte| !ends_word(byte))).as_str() {
            "if" => self.parse_if()?,
            "switch" => self.parse_switch()?,
            "foreach" => self.parse_foreach()?,
            "for" => self.parse_for_loop()?,
            "while" => Statement::Loop(Loop {
                condition: self.parse_enclosed("(", ")")?,
                body: self.parse_braced_block()?,
                ..Loop::default()
            }),
            "do" => self.parse_do_loop()?,
            "try" => self.parse_try()?,
            "trap" => {
                Statement::Try { body: Block::new(), catches: vec![self.parse_handler()?], finally: Block::new() }
            }
            "function" => self.parse_function(false)?,
            "filter" => self.parse_function(true)?,
            "class" | "enum" => self.skip_type_definition()?,
            "return" => Statement::Jump(Jump::Return, self.parse_optional_statement()?),
            "exit" => Statement::Jump(Jump::Exit, self.parse_optional_statement()?),
            "throw" => Statement::Jump(Jump::Throw, self.parse_optional_statement()?),
            "break" => Statement::Jump(Jump::Break(1), self.parse_optional_statement()?),
            "continue" => Statement::Jump(Jump::Continue(1), self.parse_optional_statement()?),
            _ => {
                self.position = start;
                self.parse_chain()?
            }
        })
    }

    fn parse_if(&mut self) -> ParseResult<Statement> {
        let mut arms = Vec::new();
        while arms.is_empty() || self.eat_keyword("elseif") {
            arms.push((Some(self.parse_enclosed("(", ")")?), self.parse_braced_block()?));
        }
        if self.eat_keyword("else") {
            arms.push((None, self.parse_braced_block()?));
        }
        Ok(Statement::If(arms))
    }

    fn parse_switch(&mut self) -> ParseResult<Statement> {
        let mut operator = "eq";
        self.skip_lines();
        while self.eat("-") {
            match self.take_while(text::is_name_byte).first().map(u8::to_ascii_lowercase) {
                Some(b'w') => operator = "like",
                Some(b'r') => operator = "match",
                _ => {}
            }
            self.skip_lines();
        }
        let (subject, mut arms) = (self.parse_enclosed("(", ")")?, Vec::new());
        self.expect("{")?;
        loop {
            self.skip_separators();
            if self.eat("}") {
                return Ok(Statement::Switch { subject, operator, arms });
            }
            let pattern = if self.eat_keyword("default") { None } else { Some(self.parse_word()?.0) };
            arms.push((pattern, self.parse_braced_block()?));
        }
    }

    fn parse_foreach(&mut self) -> ParseResult<Statement> {
        self.expect("(")?;
        self.parse_attributes()?;
        let variable = self.expect_variable()?;
        let has_in = self.eat_keyword("in");
        self.require(has_in)?;
        self.skip_lines();
        let items = self.parse_optional_statement()?;
        self.expect(")")?;
        Ok(Statement::ForEach { variable, items, body: self.parse_braced_block()? })
    }

    fn parse_for_loop(&mut self) -> ParseResult<Statement> {
        self.expect("(")?;
        let mut part = || {
            self.skip_lines();
            let part = self.parse_optional_statement();
            self.eat(";");
            part
        };
        let (start, condition, step) = (part()?, part()?, part()?);
        self.expect(")")?;
        Ok(Statement::Loop(Loop { start, condition, step, body: self.parse_braced_block()?, ..Loop::default() }))
    }

    fn parse_do_loop(&mut self) -> ParseResult<Statement> {
        let body = self.parse_braced_block()?;
        let is_until = self.eat_keyword("until");
        let has_test = is_until || self.eat_keyword("while");
        self.require(has_test)?;
        let condition = self.parse_enclosed("(", ")")?;
        Ok(Statement::Loop(Loop { body, condition, is_until, tests_last: true, ..Loop::default() }))
    }

    fn parse_try(&mut self) -> ParseResult<Statement> {
        let (body, mut catches) = (self.parse_braced_block()?, Vec::new());
        while self.eat_keyword("catch") {
            catches.push(self.parse_handler()?);
        }
        let finally = if self.eat_keyword("finally") { self.parse_braced_block()? } else { Block::new() };
        Ok(Statement::Try { body, catches, finally })
    }

    fn parse_handler(&mut self) -> ParseResult<Block> {
        while !self.parse_attributes()?.is_empty() && self.eat(",") {}
        self.parse_braced_block()
    }

    fn parse_function(&mut self, is_filter: bool) -> ParseResult<Statement> {
        self.skip_lines();
        let name = fold_case(self.take_while(|byte| !ends_word(byte)));
        self.skip_lines();
        let name = name.rsplit(':').next().unwrap_or_default().to_owned();
        self.functions.insert(name.clone());
        let parameters = if self.is_at("(") { self.parse_parameters()? } else { Vec::new() };
        let mut script = self.parse_script_block()?;
        script.parameters.extend(parameters);
        if is_filter {
            script.process.append(&mut script.end);
        }
        Ok(Statement::Function(name, Rc::new(script)))
    }

    /// The methods of a class are not analyzed.
    fn skip_type_definition(&mut self) -> ParseResult<Statement> {
        self.take_while(|byte| byte != b'{');
        self.take_balanced(b'{', b'}').map(|_| Statement::Chain(Vec::new()))
    }
}
