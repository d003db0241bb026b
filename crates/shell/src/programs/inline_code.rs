//! Finds the files that an interpreter's inline code prints whole, as `print(open(".env").read())` does.
//!
//! An expression counts only if each of its words keeps the whole content, so code that selects or counts has no read.

use std::collections::HashMap;

use bstr::ByteSlice;

use super::readers::Reader;
use super::runners;
use crate::Content;
use crate::options::Options;
use crate::read::{LineSearch, OutputFilter, RegexSyntax};
use crate::run::{Interpreter, ShellState};
use crate::text::{self, Text, is_listed, to_known_string};

/// Longer code is not examined.
const MAX_CODE_BYTES: usize = 16 << 10;
/// The string after one of these words is the name of a file.
const OPENING_WORDS: &str = "open Path expanduser";
/// These return the content of a file: of the string after them, or of one that was opened.
const READING_WORDS: &str = "read readlines read_text read_bytes load safe_load dotenv_values readFileSync require \
    file_get_contents readfile";
const PRINTING_WORDS: &str = "print pprint puts echo console stdout readfile print_r var_dump";
/// These neither read nor drop content.
const NEUTRAL_WORDS: &str = "sys process write log os path pathlib json JSON yaml YAML tomllib dotenv loads dumps parse \
    stringify indent encoding end null strip rstrip trim decode str repr toString fs File IO const let var my";

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a [u8]),
    Quoted(&'a [u8]),
    /// Parentheses, commas, dots and sigils are dropped.
    Symbol(u8),
}

/// A value that is derived from one file.
#[derive(Clone, Copy)]
struct FileValue<'a> {
    name: &'a [u8],
    /// It is the content, and not a path or a handle.
    is_content: bool,
}

/// Splits `code` at each `;`, `:` and line break outside brackets.
fn split_statements(code: &[u8]) -> Vec<Vec<Token<'_>>> {
    let (mut statements, mut tokens, mut depth, mut rest) = (Vec::new(), Vec::new(), 0_usize, code);
    while let Some(&first) = rest.first() {
        let mut length = 1;
        match first {
            b'"' | b'\'' | b'`' => {
                let content_length = rest[1..].find_byte(first).unwrap_or(rest.len() - 1);
                tokens.push(Token::Quoted(&rest[1..=content_length]));
                length = content_length + 2;
            }
            _ if text::is_name_byte(first) => {
                length = rest.iter().take_while(|&&byte| text::is_name_byte(byte)).count();
                tokens.push(Token::Word(&rest[..length]));
            }
            b'#' => length = rest.find_byte(b'\n').unwrap_or(rest.len()),
            b';' | b':' | b'\n' if depth == 0 => statements.push(std::mem::take(&mut tokens)),
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            b',' | b'.' | b'$' | b' ' | b'\t' | b'\r' | b'\n' => {}
            _ => tokens.push(Token::Symbol(first)),
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    statements.push(tokens);
    statements
}

/// Returns the file that `expression` stands for. `variables` has the values that earlier statements have assigned.
fn evaluate<'a>(expression: &[Token<'a>], variables: &HashMap<&[u8], FileValue<'a>>) -> Option<FileValue<'a>> {
    let (mut name, mut is_content) = (None, false);
    for (index, &token) in expression.iter().enumerate() {
        match (token, expression.get(index + 1)) {
            (Token::Word(b"require"), Some(Token::Quoted(module))) if !module.ends_with(b".json") => {}
            (Token::Word(word), _) if let Some(value) = variables.get(word) => {
                (name, is_content) = (Some(value.name), is_content || value.is_content);
            }
            (Token::Word(word), next) if is_listed(word, OPENING_WORDS) || is_listed(word, READING_WORDS) => {
                is_content |= is_listed(word, READING_WORDS);
                match next {
                    Some(Token::Quoted(quoted)) => name = name.or(Some(quoted)),
                    // `read(100)` returns a part.
                    Some(Token::Word([b'0'..=b'9', ..])) => return None,
                    _ => {}
                }
            }
            (Token::Word(word), _) if is_listed(word, NEUTRAL_WORDS) || is_listed(word, PRINTING_WORDS) => {}
            (Token::Word([b'0'..=b'9']) | Token::Quoted(_), _) => {}
            // A keyword argument.
            (Token::Symbol(b'='), Some(Token::Word(_) | Token::Quoted(_))) => {}
            _ => return None,
        }
    }
    Some(FileValue { name: name?, is_content })
}

/// Returns the names of the files that `code` prints. `prints_result` says that its last expression is printed.
fn list_printed_names(code: &[u8], prints_result: bool) -> Vec<&[u8]> {
    let statements = split_statements(code.trim_ascii_end());
    let has_condition = statements.iter().flatten().any(|&token| token == Token::Word(b"if"));
    let (mut variables, mut names) = (HashMap::new(), Vec::new());
    for (index, statement) in statements.iter().enumerate() {
        let (variable, value) = match statement.as_slice() {
            [
                Token::Word(b"const" | b"let" | b"var" | b"my"),
                Token::Word(name),
                Token::Symbol(b'='),
                expression @ ..,
            ]
            | [Token::Word(name), Token::Symbol(b'='), expression @ ..]
            | [Token::Word(b"with"), expression @ .., Token::Word(b"as"), Token::Word(name)] => {
                (name, evaluate(expression, &variables))
            }
            [Token::Word(b"for"), Token::Word(name), Token::Word(b"in"), expression @ ..] => {
                let lines = evaluate(expression, &variables).filter(|_| !has_condition);
                (name, lines.map(|value| FileValue { is_content: true, ..value }))
            }
            tokens => {
                let is_printing = |token: &Token| matches!(token, Token::Word(word) if is_listed(word, PRINTING_WORDS));
                if tokens.iter().take(2).any(is_printing) || (prints_result && index + 1 == statements.len()) {
                    names.extend(evaluate(tokens, &variables).filter(|value| value.is_content).map(|value| value.name));
                } else {
                    // The statement may remove a part of a value that it mentions.
                    variables.retain(|name, value| !value.is_content || !tokens.contains(&Token::Word(name)));
                }
                continue;
            }
        };
        match value {
            Some(value) => variables.insert(*variable, value),
            None => variables.remove(variable),
        };
    }
    names
}

/// If `program` is an interpreter, adds the files that the code in its arguments or its input prints to the output.
pub(super) fn record_printed_files(interpreter: &mut Interpreter, state: &ShellState, program: &[u8], args: &[Text]) {
    let program = program.to_str_lossy();
    let table = match &*program {
        "node" => "e,eval= p,print= r,require=",
        "php" => "r= d=",
        name if runners::is_python(name) => "c= W= X=",
        name if runners::is_interpreter(name) => "e,eval= I= r=",
        _ => return,
    };
    let options = Options::parse_leading(table, args).0;
    let argument = ["c", "eval", "print"].into_iter().chain((program == "php").then_some("r"));
    let code = match argument.filter_map(|name| options.value(name)).next() {
        Some(code) => code.to_vec(),
        None if runners::runs_standard_input(&program, args)
            && let Content::Literal(code) = interpreter.input.to_content() =>
        {
            code
        }
        None => return,
    };
    if code.len() > MAX_CODE_BYTES {
        return;
    }
    for name in list_printed_names(&code, options.has("print")) {
        let home = name.strip_prefix(b"~/").and_then(|rest| Some((interpreter.get_variable(state, "HOME")?, rest)));
        let name = home.map_or_else(|| name.to_vec(), |(home, rest)| text::join_path(&home, rest));
        let reads = interpreter.resolve_reads(state, &name, None);
        interpreter.output.reads.extend(reads);
    }
}

/// Parses `perl -ne CODE FILE...` and its forms with `-p` and with `ruby`.
pub(super) fn parse_line_loop(args: &[Text]) -> Option<Reader<'_>> {
    let (options, operands) = Options::parse_leading("i? e= E= I= M? F? n p", args);
    let code = options.value("e").or(options.value("E")).filter(|_| !options.has("i"))?;
    let code = to_known_string(code.trim_ascii().trim_end_with(|last| last == ';'));
    let filter = match (options.last_of(&["n", "p"])?, code.as_deref()) {
        ("p", Some("" | "1")) | ("n", Some("print")) => None,
        ("n", Some(code))
            if let Some(pattern) = code.strip_prefix("print if /").and_then(|it| it.strip_suffix('/')) =>
        {
            let patterns = vec![pattern.to_owned()];
            Some(OutputFilter::Search(LineSearch { patterns, syntax: RegexSyntax::Perl, ..LineSearch::default() }))
        }
        _ => Some(OutputFilter::Unknown),
    };
    Some(Reader { operands: operands.iter().map(Vec::as_slice).collect(), filter, ..Reader::default() })
}
