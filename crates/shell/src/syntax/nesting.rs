//! Splits tokens into complete commands, and stops before one that would exceed the parser's limits.

use brush_parser::Token;

use super::ParseError;
use crate::limits::{MAX_EXPRESSION_WORDS, MAX_NESTING, MAX_SUBSCRIPT_BRACKETS, MAX_WEIGHTED_TOKENS};
use crate::text::is_name_byte;

pub fn split_complete_commands(tokens: Vec<Token>) -> (Vec<Vec<Token>>, Option<ParseError>) {
    let (mut commands, mut current) = (Vec::new(), Vec::<Token>::new());
    // The closing token of each open construct, and the token count of the open `[[`.
    let (mut closers, mut test_length) = (Vec::new(), 0);
    let mut weight = 0_usize;
    for mut token in tokens {
        let (is_command, in_test) = (starts_command(&current), closers.contains(&"]]"));
        let previous = current.last().map_or("", Token::to_str);
        match token.to_str() {
            "\n" if closers.is_empty() && ends_command(&current) => {
                commands.push(std::mem::take(&mut current));
                continue;
            }
            "(" => {
                closers.push(")");
                // Arithmetic is already lifted, and the parser would treat `( (` as arithmetic.
                if previous == "(" && !in_test {
                    current.push(build_newline_token(&token));
                }
            }
            end @ (")" | "]]") => {
                // The parser would treat `esac )` as another pattern.
                let ends_case = closers.pop_if(|closer| *closer == end).is_some() && previous == "esac";
                current.extend(ends_case.then(|| build_newline_token(&token)));
            }
            _ if in_test || !is_command => {}
            "{" => closers.push("}"),
            "[[" => closers.push("]]"),
            "if" => closers.push("fi"),
            "case" => closers.push("esac"),
            "for" | "while" | "until" => closers.push("done"),
            "select" => {
                closers.push("done");
                token = Token::Word("for".into(), token.location().clone());
            }
            // The grammar recurses on `coproc`, and dropping it does not change which commands run.
            "coproc" => continue,
            word if matches!(previous, ";" | "\n" | "&" | ";;" | ")" | "}" | "fi" | "done" | "esac") => {
                _ = closers.pop_if(|closer| *closer == word)
            }
            _ => {}
        }
        test_length = if in_test { test_length + 1 } else { 0 };
        weight += 1 << closers.iter().filter(|closer| **closer == "esac").count();
        if closers.len() > MAX_NESTING
            || weight > MAX_WEIGHTED_TOKENS
            || test_length > MAX_EXPRESSION_WORDS
            || has_deep_subscript(&token)
        {
            return (commands, Some(ParseError::TooDeep));
        }
        // The parser panics on a descriptor's number that overflows.
        if let Token::Word(word, _) = &mut token
            && word.len() > 9
            && word.bytes().all(|byte| byte.is_ascii_digit())
        {
            word.push_str("''");
        }
        current.push(token);
    }
    commands.push(current);
    (commands, None)
}

fn build_newline_token(before: &Token) -> Token {
    Token::Operator("\n".into(), before.location().clone())
}

/// Whether the next word may be a keyword. False positives, as after `echo then`, are harmless.
fn starts_command(before: &[Token]) -> bool {
    match before {
        [] => true,
        [.., Token::Operator(operator, _)] => !operator.contains(['<', '>']),
        [.., keyword, _] if keyword.to_str() == "function" => true,
        [.., keyword, option] if keyword.to_str() == "time" && option.to_str() == "-p" => true,
        [.., last] => matches!(
            last.to_str(),
            "!" | "{"
                | "}"
                | "do"
                | "done"
                | "elif"
                | "else"
                | "esac"
                | "fi"
                | "if"
                | "then"
                | "time"
                | "until"
                | "while"
        ),
    }
}

fn ends_command(tokens: &[Token]) -> bool {
    let mut last = tokens.iter().rev().map(Token::to_str);
    !matches!(
        (last.next(), last.next()),
        (Some("&&" | "||" | "|" | "|&" | "\n"), _) | (Some(")"), Some("(")) | (_, Some("function"))
    )
}

fn has_deep_subscript(token: &Token) -> bool {
    let subscript = token.to_str().trim_start_matches(|first| u8::try_from(first).is_ok_and(is_name_byte));
    subscript.len() < token.to_str().len()
        && subscript.starts_with('[')
        && subscript.matches(['[', '(']).count() > MAX_SUBSCRIPT_BRACKETS
}
