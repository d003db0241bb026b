//! Brace expansion: `a{b,c}` and `{1..3}`.

use crate::limits::{MAX_BRACE_DELIMITERS, MAX_BRACE_WORDS, MAX_NAME_BYTES, MAX_NESTING};

/// Expands the braces in a lifted `word`. Returns `None` if a limit is exceeded.
pub fn expand_braces(word: &str) -> Option<Vec<String>> {
    let (mut expanded, mut pending) = (Vec::new(), vec![word.to_owned()]);
    while let Some(word) = pending.pop() {
        let delimiters = find_delimiters(&word);
        if delimiters.len() > MAX_BRACE_DELIMITERS {
            return None;
        }
        match (0..delimiters.len()).find_map(|first| parse_group(&word, &delimiters[first..])) {
            None => expanded.push(word),
            Some((_, alternatives, _))
                if word.len() > MAX_NAME_BYTES
                    || expanded.len() + pending.len() + alternatives.len() > MAX_BRACE_WORDS =>
            {
                return None;
            }
            Some((before, alternatives, after)) => {
                pending.extend(alternatives.iter().rev().map(|alternative| format!("{before}{alternative}{after}")));
            }
        }
    }
    Some(expanded)
}

/// Returns the index and byte of each unquoted brace and comma.
fn find_delimiters(word: &str) -> Vec<(usize, u8)> {
    let (mut delimiters, mut closing_byte, mut bytes) = (Vec::new(), None, word.bytes().enumerate().peekable());
    while let Some((index, byte)) = bytes.next() {
        match (byte, closing_byte) {
            (b'\\', None | Some(b'"')) => _ = bytes.next(),
            (_, Some(end)) => closing_byte = closing_byte.filter(|_| byte != end),
            (b'\'' | b'"', None) => closing_byte = Some(byte),
            (b'$', None) => closing_byte = bytes.next_if(|(_, next)| *next == b'{').map(|_| b'}'),
            (b'{' | b',' | b'}', None) => delimiters.push((index, byte)),
            _ => {}
        }
    }
    delimiters
}

/// Returns the prefix, alternatives and suffix of the brace group that `delimiters[0]` opens.
fn parse_group<'a>(word: &'a str, delimiters: &[(usize, u8)]) -> Option<(&'a str, Vec<String>, &'a str)> {
    let &[(open, b'{'), ref delimiters @ ..] = delimiters else { return None };
    let (mut alternatives, mut start, mut depth) = (Vec::new(), open + 1, 0);
    for &(index, delimiter) in delimiters {
        match (delimiter, depth) {
            (b'{', _) => depth += 1,
            (b'}', 1..) => depth -= 1,
            (b',', 0) => alternatives.push(word[std::mem::replace(&mut start, index + 1)..index].to_owned()),
            (b'}', 0) if alternatives.is_empty() => {
                return Some((&word[..open], expand_sequence(&word[start..index])?, &word[index + 1..]));
            }
            (b'}', 0) => {
                alternatives.push(word[start..index].to_owned());
                return Some((&word[..open], alternatives, &word[index + 1..]));
            }
            _ => {}
        }
    }
    None
}

fn expand_sequence(expression: &str) -> Option<Vec<String>> {
    let (first, rest) = expression.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = i64::from(step.parse::<i32>().ok()?).abs().max(1);
    let range = |first: i64, last: i64| {
        let count = ((last - first).abs() / step).min(MAX_BRACE_WORDS as i64);
        (0..=count).map(move |index| first + index * step * (last - first).signum())
    };
    if let (&[first], &[last]) = (first.as_bytes(), last.as_bytes())
        && first.is_ascii_alphabetic()
        && last.is_ascii_alphabetic()
    {
        let letters = range(first.into(), last.into()).map(|code| char::from(code as u8));
        return Some(letters.filter(char::is_ascii_alphabetic).map(String::from).collect());
    }
    let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { first.len().max(last.len()).min(MAX_NESTING) } else { 0 };
    let numbers = range(first.parse::<i32>().ok()?.into(), last.parse::<i32>().ok()?.into());
    Some(numbers.map(|number| format!("{number:0width$}")).collect())
}
