//! The option grammar that git and GNU programs share: clusters, abbreviations, `--no-` and `--`.
//!
//! A table is a string, so it needs no initialization. An entry is `x`, `long` or `x,long`, followed by `=` if it
//! requires a value or `?` if it may have an attached one. Options are queried by the entry's last name. A table lists
//! the relevant options, those that require a value, and those whose name is a prefix of another's. Any other option
//! is treated as a flag.

use bstr::ByteSlice;

use crate::text::Text;

#[derive(Clone, Copy)]
struct OptionSpec {
    short: Option<u8>,
    name: &'static str,
    needs_value: bool,
    takes_value: bool,
}

fn parse_table(table: &'static str) -> impl Iterator<Item = OptionSpec> {
    table.split_ascii_whitespace().map(|entry| {
        let names = entry.trim_end_matches(['=', '?']);
        let (short, name) = match names.as_bytes() {
            [short] => (Some(*short), names),
            [short, b',', ..] => (Some(*short), &names[2..]),
            _ => (None, names),
        };
        OptionSpec { short, name, needs_value: entry.ends_with('='), takes_value: names.len() < entry.len() }
    })
}

/// Whether the short option `letter` of `table` requires a value.
pub fn requires_value(table: &'static str, letter: u8) -> bool {
    parse_table(table).any(|entry| entry.short == Some(letter) && entry.needs_value)
}

/// Returns the entry for a long option, and `false` if it is negated. An ambiguous abbreviation selects the first
/// match, because it may be unique in another version of the program.
fn find_long_option(table: &'static str, requested: &[u8]) -> Option<(OptionSpec, bool)> {
    let search = |is_match: fn(&[u8], &[u8]) -> bool| {
        parse_table(table).filter(|entry| entry.name.len() > 1).find_map(|entry| {
            let name = entry.name.as_bytes();
            let negated = requested.strip_prefix(b"no-").is_some_and(|requested| is_match(name, requested))
                || name.strip_prefix(b"no-").is_some_and(|name| is_match(name, requested));
            if is_match(name, requested) { Some((entry, true)) } else { negated.then_some((entry, false)) }
        })
    };
    search(|name, requested| name == requested).or_else(|| search(|name, requested| name.starts_with(requested)))
}

#[derive(Default)]
pub struct Options<'a> {
    /// In order, without those that a later negation cancelled.
    pub parsed: Vec<(&'static str, Option<&'a [u8]>)>,
    pub operands: Vec<&'a [u8]>,
    /// How many operands came before `--`.
    pub separator: Option<usize>,
    /// `--help`, or an `-h` that the table does not define.
    pub asks_for_help: bool,
    negated: Vec<&'static str>,
}

impl<'a> Options<'a> {
    /// Parses options and operands in any order.
    pub fn parse(table: &'static str, args: &'a [Text]) -> Self {
        let (mut options, mut rest) = (Self::default(), args);
        loop {
            rest = options.read_leading(table, rest);
            match rest.split_first() {
                Some((operand, after)) if options.separator.is_none() => {
                    options.operands.push(operand);
                    rest = after;
                }
                _ => break,
            }
        }
        options.operands.extend(rest.iter().map(Vec::as_slice));
        options
    }

    /// Parses the options before the first operand. Also returns the remaining arguments.
    pub fn parse_leading(table: &'static str, args: &'a [Text]) -> (Self, &'a [Text]) {
        let mut options = Self::default();
        let rest = options.read_leading(table, args);
        (options, rest)
    }

    fn read_leading(&mut self, table: &'static str, args: &'a [Text]) -> &'a [Text] {
        let mut args = args.iter();
        while let Some(arg @ [b'-', _, ..]) = args.as_slice().first().map(Vec::as_slice) {
            args.next();
            let mut next = || args.next().map(Vec::as_slice);
            match arg {
                b"--" | b"--end-of-options" => {
                    self.separator = Some(self.operands.len());
                    break;
                }
                b"--help" => self.asks_for_help = true,
                [_, b'-', long @ ..] => self.read_long(table, long, &mut next),
                _ => self.read_cluster(table, &arg[1..], &mut next),
            }
        }
        args.as_slice()
    }

    fn read_long(&mut self, table: &'static str, long: &'a [u8], next: impl FnOnce() -> Option<&'a [u8]>) {
        let (name, value) = long.split_once_str("=").map_or((long, None), |(name, value)| (name, Some(value)));
        match find_long_option(table, name) {
            Some((entry, true)) if entry.needs_value => self.parsed.push((entry.name, value.or_else(next))),
            Some((entry, true)) => self.parsed.push((entry.name, value)),
            Some((entry, false)) => {
                self.parsed.retain(|(name, _)| *name != entry.name);
                self.negated.push(entry.name);
            }
            None => {}
        }
    }

    fn read_cluster(&mut self, table: &'static str, letters: &'a [u8], next: impl FnOnce() -> Option<&'a [u8]>) {
        for (index, &letter) in letters.iter().enumerate() {
            match parse_table(table).find(|entry| entry.short == Some(letter)) {
                Some(entry) if entry.takes_value => {
                    let attached = Some(&letters[index + 1..]).filter(|value| !value.is_empty());
                    let value = if entry.needs_value { attached.or_else(next) } else { attached };
                    return self.parsed.push((entry.name, value));
                }
                Some(entry) => self.parsed.push((entry.name, None)),
                None => self.asks_for_help |= letters == b"h",
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.has_any(&[name])
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        self.last_of(names).is_some()
    }

    /// Returns whichever of the mutually overriding options `names` came last.
    pub fn last_of(&self, names: &[&str]) -> Option<&'static str> {
        self.parsed.iter().rev().map(|(name, _)| *name).find(|name| names.contains(name))
    }

    pub fn count(&self, name: &str) -> usize {
        self.parsed.iter().filter(|(requested, _)| *requested == name).count()
    }

    pub fn is_negated(&self, name: &str) -> bool {
        self.negated.contains(&name) && !self.has(name)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.parsed.iter().filter(move |(requested, _)| *requested == name).filter_map(|(_, value)| *value)
    }

    pub fn value(&self, name: &str) -> Option<&'a [u8]> {
        self.values(name).last()
    }
}
