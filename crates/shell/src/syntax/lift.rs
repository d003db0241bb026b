//! Extracts substitutions, arithmetic and here-documents from code, and replaces each with a numbered variable.
//!
//! The parser then never sees them nested, and never parses a commit message as code.

use std::rc::Rc;

use bstr::ByteSlice;

use super::ParseError;
use crate::limits::{MAX_CODE_BYTES, MAX_NESTING};
use crate::text::{self, Text, UNKNOWN_MARKER};

const LIFTED_VARIABLE_PREFIX: &str = "__gatepost_lifted_";

#[derive(Clone)]
pub enum Lifted {
    /// The lifted code of `$(...)`.
    Output(Rc<str>),
    /// The lifted code of `<(...)` or `>(...)`.
    Process(Rc<str>),
    /// A lifted `${...}` with an operator.
    Parameter(Rc<str>),
    /// The remaining variants are raw text: as in bash, a syntax error in them is detected only on expansion.
    Backquoted(Rc<[u8]>),
    Arithmetic(Rc<[u8]>),
    HereDocument {
        body: Rc<[u8]>,
        expands: bool,
    },
}

/// Returns the index in a variable name that [`lift_code`] generated.
pub fn parse_lifted_index(name: &str) -> Option<usize> {
    name.strip_prefix(LIFTED_VARIABLE_PREFIX)?.parse().ok()
}

/// Returns `code` without its nested text, which is appended to `lifted`. On an error, returns the lines before it.
pub fn lift_code(code: &[u8], lifted: &mut Vec<Lifted>) -> (String, Option<ParseError>) {
    let (mut lifter, mut out) = (Lifter { rest: code, lifted, depth: 0, complete_length: 0 }, Text::new());
    let error = lifter.read_code(&mut out).err();
    if error.is_some() {
        out.truncate(lifter.complete_length);
    }
    (text::to_parser_source(&out), error)
}

/// Like [`lift_code`], for the body of a here-document.
pub fn lift_document(body: &[u8], lifted: &mut Vec<Lifted>) -> Result<String, ParseError> {
    let mut out = Text::new();
    Lifter { rest: body, lifted, depth: 0, complete_length: 0 }.read_expansions_until(None, true, &mut out)?;
    Ok(text::to_parser_source(&out))
}

struct Lifter<'a> {
    rest: &'a [u8],
    lifted: &'a mut Vec<Lifted>,
    depth: usize,
    /// The length of the output up to the last whole line.
    complete_length: usize,
}

/// A here-document whose body starts on the next line.
struct PendingHereDocument {
    index: usize,
    delimiter: Text,
    strips_tabs: bool,
    expands: bool,
}

#[derive(PartialEq)]
enum OpenConstruct {
    Parenthesis,
    Case,
}

fn ends_word(byte: u8) -> bool {
    b" \t\n;&|()<>".contains(&byte)
}

fn last_word(code: &[u8]) -> &[u8] {
    code.trim_end_with(|blank| blank == ' ' || blank == '\t').rsplit(|&byte| ends_word(byte)).next().unwrap_or_default()
}

impl<'a> Lifter<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(count.min(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn skip_blanks(&mut self) {
        self.take(self.rest.find_not_byteset(" \t").unwrap_or(self.rest.len()));
    }

    fn at_word(&self, word: &str) -> bool {
        self.rest.strip_prefix(word.as_bytes()).is_some_and(|after| after.first().copied().is_none_or(ends_word))
    }

    fn emit_placeholder(&mut self, lifted: Lifted, out: &mut Text) {
        out.extend(format!("${{{LIFTED_VARIABLE_PREFIX}{}}}", self.lifted.len()).bytes());
        self.lifted.push(lifted);
    }

    /// Skips a two-byte opening token, and returns the output of `read` for the enclosed text.
    fn read_nested(
        &mut self,
        read: impl FnOnce(&mut Self, &mut Text) -> Result<(), ParseError>,
    ) -> Result<String, ParseError> {
        if self.depth >= MAX_NESTING {
            return Err(ParseError::TooDeep);
        }
        let mut inner = Text::new();
        self.take(2);
        self.depth += 1;
        read(self, &mut inner)?;
        self.depth -= 1;
        Ok(text::to_parser_source(&inner))
    }

    /// Reads to the end of the text or, when nested, past the closing parenthesis.
    fn read_code(&mut self, out: &mut Text) -> Result<(), ParseError> {
        let (mut open, mut pending) = (Vec::new(), Vec::new());
        loop {
            let starts_word = out.last().copied().is_none_or(ends_word) && !out.ends_with(b"\\ ");
            match self.rest {
                _ if open.len() > MAX_NESTING => return Err(ParseError::TooDeep),
                _ if out.len() > MAX_CODE_BYTES => return Err(ParseError::TooLong),
                [] => return if self.depth == 0 { Ok(()) } else { Err(ParseError::Syntax) },
                [b'#', ..] if starts_word => _ = self.take(self.rest.find_byte(b'\n').unwrap_or(self.rest.len())),
                [b'\n', ..] => {
                    out.extend(self.take(1));
                    pending.drain(..).for_each(|document| self.read_document_body(&document));
                    if self.depth == 0 {
                        self.complete_length = out.len();
                    }
                }
                [b'<', b'<', b'<', ..] => out.extend(self.take(3)),
                [b'<', b'<', ..] => pending.push(self.read_document_start(out)?),
                [b'<' | b'>', b'(', ..] => {
                    let code = self.read_nested(Self::read_code)?;
                    self.emit_placeholder(Lifted::Process(code.into()), out);
                }
                [b'(', b'(', ..] if let Some(expression) = find_arithmetic_expression(self.rest) => {
                    self.lift_arithmetic_command(expression, out)
                }
                [b'(', ..] => {
                    open.push(OpenConstruct::Parenthesis);
                    out.extend(self.take(1));
                }
                [b')', ..] if open.is_empty() && self.depth > 0 => {
                    self.take(1);
                    return Ok(());
                }
                [b')', ..] => {
                    open.pop_if(|open| *open == OpenConstruct::Parenthesis);
                    out.extend(self.take(1));
                }
                _ => {
                    // A pattern of `case` ends in a parenthesis that closes nothing.
                    if starts_word && self.at_word("case") {
                        let is_command = matches!(last_word(out), b"" | b"{" | b"do" | b"then" | b"else");
                        open.extend(is_command.then_some(OpenConstruct::Case));
                    } else if starts_word && self.at_word("esac") {
                        open.pop_if(|open| *open == OpenConstruct::Case);
                    }
                    self.read_word_part(false, out)?;
                }
            }
        }
    }

    /// Reads one byte, quoted string or expansion.
    fn read_word_part(&mut self, quoted: bool, out: &mut Text) -> Result<(), ParseError> {
        match self.rest {
            [b'\\', b'\n', ..] => _ = self.take(2),
            [b'\\', ..] => out.extend(self.take(2)),
            [b'\'', after @ ..] if !quoted => {
                out.extend(self.take(after.find_byte(b'\'').ok_or(ParseError::Syntax)? + 2))
            }
            [b'$', b'\'', after @ ..] if !quoted => out.extend(self.take(find_unescaped(after, b'\'')? + 3)),
            [b'"', ..] if !quoted => {
                out.extend(self.take(1));
                self.read_expansions_until(Some(b'"'), true, out)?;
            }
            [b'`', after @ ..] => {
                let length = find_unescaped(after, b'`')?;
                self.take(length + 2);
                self.emit_placeholder(Lifted::Backquoted(remove_backquote_escapes(&after[..length]).into()), out);
            }
            [b'$', b'$', ..] => {
                self.take(2);
                out.push(UNKNOWN_MARKER);
            }
            [b'$', b'[', ..] => {
                self.take(1);
                out.push(UNKNOWN_MARKER);
            }
            [b'$', b'(', ..] => {
                let lifted = match find_arithmetic_expression(&self.rest[1..]) {
                    Some(expression) => {
                        self.take(expression.len() + 5);
                        Lifted::Arithmetic(expression.into())
                    }
                    None => Lifted::Output(self.read_nested(Self::read_code)?.into()),
                };
                self.emit_placeholder(lifted, out);
            }
            [b'$', b'{', ..] => {
                let inside =
                    self.read_nested(|lifter, inner| lifter.read_expansions_until(Some(b'}'), false, inner))?;
                self.emit_placeholder(Lifted::Parameter(format!("${{{inside}").into()), out);
            }
            _ => out.extend(self.take(1)),
        }
        Ok(())
    }

    /// Reads up to and including `end`, or to the end of the text.
    fn read_expansions_until(&mut self, end: Option<u8>, quoted: bool, out: &mut Text) -> Result<(), ParseError> {
        while self.rest.first().copied() != end {
            if self.rest.is_empty() {
                return Err(ParseError::Syntax);
            }
            self.read_word_part(quoted, out)?;
        }
        out.extend(self.take(1));
        Ok(())
    }

    /// Lifts `((...))`. `for ((...))` becomes a loop over one unknown word.
    fn lift_arithmetic_command(&mut self, expression: &[u8], out: &mut Text) {
        self.take(expression.len() + 4);
        let is_loop = last_word(out) == b"for";
        out.extend(if is_loop { &b" _ in "[..] } else { b" " });
        self.emit_placeholder(Lifted::Arithmetic(expression.into()), out);
        self.skip_blanks();
        out.push(if is_loop && self.at_word("do") { b';' } else { b' ' });
    }

    /// Turns `<<WORD` into a here-string of the lifted body.
    fn read_document_start(&mut self, out: &mut Text) -> Result<PendingHereDocument, ParseError> {
        let strips_tabs = self.rest.starts_with(b"<<-");
        self.take(2 + usize::from(strips_tabs));
        self.skip_blanks();
        let mut word = Text::new();
        while self.rest.first().is_some_and(|&byte| !ends_word(byte)) {
            let length = match self.rest {
                [quote @ (b'\'' | b'"'), after @ ..] => after.find_byte(*quote).ok_or(ParseError::Syntax)? + 2,
                [b'\\', ..] => 2,
                _ => 1,
            };
            word.extend(self.take(length));
        }
        let delimiter = text::split_quoted(&word).pop().ok_or(ParseError::Syntax)?;
        let pending =
            PendingHereDocument { index: self.lifted.len(), expands: delimiter == word, delimiter, strips_tabs };
        out.extend(b"<<< ");
        self.emit_placeholder(Lifted::HereDocument { body: Rc::default(), expands: false }, out);
        Ok(pending)
    }

    fn read_document_body(&mut self, document: &PendingHereDocument) {
        let mut body = Text::new();
        while let Some(line) = self.rest.lines_with_terminator().next() {
            let tabs = line.iter().take_while(|&&byte| document.strips_tabs && byte == b'\t').count();
            match line[tabs..].strip_prefix(document.delimiter.as_slice()) {
                Some(b"" | b"\n") => _ = self.take(line.len()),
                Some([b')', ..]) if self.depth > 0 => _ = self.take(tabs + document.delimiter.len()),
                _ => {
                    body.extend(&self.take(line.len())[tabs..]);
                    continue;
                }
            }
            break;
        }
        self.lifted[document.index] = Lifted::HereDocument { body: body.into(), expands: document.expands };
    }
}

/// Returns the index of the first `end` that is not escaped with a backslash.
fn find_unescaped(text: &[u8], end: u8) -> Result<usize, ParseError> {
    let mut index = 0;
    while *text.get(index).ok_or(ParseError::Syntax)? != end {
        index += 1 + usize::from(text[index] == b'\\');
    }
    Ok(index)
}

fn remove_backquote_escapes(code: &[u8]) -> Text {
    let (mut out, mut bytes) = (Text::new(), code.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        out.push(bytes.next_if(|next| byte == b'\\' && b"\\`$".contains(next)).unwrap_or(byte));
    }
    out
}

/// The expression in the `((...))` that starts `text`.
fn find_arithmetic_expression(text: &[u8]) -> Option<&[u8]> {
    let (inside, mut depth) = (text.strip_prefix(b"((")?, 0);
    for (index, byte) in inside.iter().enumerate() {
        match byte {
            b'(' if depth == MAX_NESTING => return None,
            b'(' => depth += 1,
            b')' if depth == 0 => return (inside.get(index + 1) == Some(&b')')).then(|| &inside[..index]),
            b')' => depth -= 1,
            _ => {}
        }
    }
    None
}
