//! Parses bash into a syntax tree, with bounded time and stack use.
//!
//! The grammar is brush-parser's. It recurses and backtracks without limit, so [`lift`] first takes nested text out of
//! the code, and [`nesting`] measures what is left.

mod lift;
mod nesting;

use brush_parser::ast::CompoundList;
use brush_parser::word::{self, WordPiece};
use brush_parser::{ParserOptions, Token};

pub use lift::{Lifted, lift_code, lift_document, parse_lifted_index};

use crate::limits::{MAX_CODE_BYTES, MAX_NESTING};

/// Why a source text could not be parsed completely.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ParseError {
    Syntax,
    TooDeep,
    TooLong,
}

impl ParseError {
    pub fn describe(self, source_name: &str) -> String {
        match self {
            Self::Syntax => format!("part of {source_name}: a syntax error, or syntax that is not understood"),
            Self::TooDeep => {
                format!("part of {source_name}: nested too deeply (the limit for most forms is {MAX_NESTING})")
            }
            Self::TooLong => format!("part of {source_name}: over {MAX_CODE_BYTES} bytes of code"),
        }
    }
}

fn build_parser_options() -> ParserOptions {
    // The parser's own tilde rule panics on a long number.
    ParserOptions { tilde_expansion_at_word_start: false, ..ParserOptions::default() }
}

/// Parses lifted code. Like bash, it keeps the complete commands before the first error.
pub fn parse(code: &str) -> (Vec<CompoundList>, Option<ParseError>) {
    let Some(tokens) = tokenize(code) else { return (Vec::new(), Some(ParseError::Syntax)) };
    let (commands, error) = nesting::split_complete_commands(tokens);
    let mut lists = Vec::new();
    for tokens in &commands {
        match parse_tokens(tokens) {
            Some(parsed) => lists.extend(parsed),
            None => return (lists, Some(ParseError::Syntax)),
        }
    }
    (lists, error)
}

pub fn tokenize(code: &str) -> Option<Vec<Token>> {
    brush_parser::uncached_tokenize_str(code, &build_parser_options().tokenizer_options()).ok()
}

fn parse_tokens(tokens: &[Token]) -> Option<Vec<CompoundList>> {
    Some(brush_parser::parse_tokens(tokens, &build_parser_options()).ok()?.complete_commands)
}

/// The quoted parts and expansions of a lifted word.
pub fn parse_word_pieces(word: &str) -> Option<Vec<WordPiece>> {
    Some(word::parse(word, &build_parser_options()).ok()?.into_iter().map(|located| located.piece).collect())
}

/// Like [`parse_word_pieces`], for a lifted here-document, in which quotes are literal.
pub fn parse_document_pieces(document: &str) -> Option<Vec<WordPiece>> {
    Some(
        word::parse_heredoc(document, &build_parser_options()).ok()?.into_iter().map(|located| located.piece).collect(),
    )
}
