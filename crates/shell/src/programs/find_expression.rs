//! The expression of `find`, and its value for one file.

use std::cmp::Ordering;
use std::fs::Metadata;
use std::path::Path;

use gatepost_core::time::Timestamp;

use crate::file_system::{FileSystemOverlay, Node, SymlinkMode};
use crate::limits::MAX_EXPRESSION_WORDS;
use crate::text::{self, Text};

#[derive(Clone)]
pub enum Expression {
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Not(Box<Expression>),
    Name {
        pattern: Text,
        whole_path: bool,
        ignores_case: bool,
    },
    Type(Text),
    Empty,
    Constant(bool),
    /// Whether the file's `quantity` has this `ordering` relative to `count`.
    Comparison {
        quantity: Quantity,
        ordering: Ordering,
        count: u64,
    },
    /// Whether the file was modified after the file of this name.
    Newer(Text),
    /// A test that is not evaluated, such as `-perm`.
    Undecided,
    Prune,
    /// An index into [`Search::actions`].
    Action(usize),
}

/// What `-mtime`, `-mmin` and `-size` compare.
#[derive(Clone, Copy)]
pub enum Quantity {
    AgeInDays,
    AgeInMinutes,
    Size { unit_bytes: u64 },
}

impl Quantity {
    /// An age is rounded down, and a size up.
    fn measure(self, metadata: &Metadata) -> Option<u64> {
        let age_seconds = Timestamp::from(metadata.modified().ok()?).elapsed().as_secs();
        Some(match self {
            Self::AgeInDays => age_seconds / 86_400,
            Self::AgeInMinutes => age_seconds / 60,
            Self::Size { unit_bytes } => metadata.len().div_ceil(unit_bytes),
        })
    }
}

/// Parses the `operand` of `test`, such as `+7` or `-10M`.
fn parse_comparison(test: &[u8], operand: &[u8]) -> Option<Expression> {
    let (ordering, operand) = match operand {
        [b'+', rest @ ..] => (Ordering::Greater, rest),
        [b'-', rest @ ..] => (Ordering::Less, rest),
        _ => (Ordering::Equal, operand),
    };
    let (digits, suffix) = operand.split_at(operand.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let quantity = match (test, suffix) {
        (b"-mtime", b"") => Quantity::AgeInDays,
        (b"-mmin", b"") => Quantity::AgeInMinutes,
        (b"-size", b"c") => Quantity::Size { unit_bytes: 1 },
        (b"-size", b"" | b"b") => Quantity::Size { unit_bytes: 512 },
        (b"-size", b"k") => Quantity::Size { unit_bytes: 1 << 10 },
        (b"-size", b"M") => Quantity::Size { unit_bytes: 1 << 20 },
        (b"-size", b"G") => Quantity::Size { unit_bytes: 1 << 30 },
        _ => return None,
    };
    Some(Expression::Comparison { quantity, ordering, count: text::parse_number(digits)? })
}

#[derive(Clone)]
pub enum Action {
    Print(u8),
    PrintUnknown,
    Delete,
    Execute { words: Vec<Text>, batched: bool, in_directory: bool },
}

impl Action {
    pub fn is_removal(&self) -> bool {
        match self {
            Self::Execute { words, .. } => {
                words.first().is_some_and(|name| matches!(text::base_name(name), b"rm" | b"unlink" | b"shred"))
            }
            action => matches!(action, Self::Delete),
        }
    }
}

#[derive(Clone)]
pub struct Search {
    pub expression: Expression,
    pub actions: Vec<Action>,
    pub min_depth: usize,
    pub max_depth: usize,
}

impl Search {
    pub fn parse(words: &[Text]) -> Option<Self> {
        let mut search =
            Self { expression: Expression::Undecided, actions: Vec::new(), min_depth: 0, max_depth: usize::MAX };
        let mut rest = Some(words).filter(|words| words.len() <= MAX_EXPRESSION_WORDS)?;
        search.expression = search.parse_alternatives(&mut rest)?;
        if search.actions.is_empty() {
            search.expression =
                Expression::All(vec![search.expression.clone(), search.add_action(Action::Print(b'\n'))]);
        }
        rest.is_empty().then_some(search)
    }

    fn parse_alternatives(&mut self, words: &mut &[Text]) -> Option<Expression> {
        let (mut any, mut all) = (Vec::new(), Vec::new());
        while let Some(word) = words.first().filter(|word| *word != b")") {
            match word.as_slice() {
                b"-o" | b"-or" => any.push(Expression::All(std::mem::take(&mut all))),
                b"-a" | b"-and" => {}
                _ => {
                    all.push(self.parse_primary(words)?);
                    continue;
                }
            }
            words.split_off_first();
        }
        any.push(Expression::All(all));
        Some(Expression::Any(any))
    }

    fn add_action(&mut self, action: Action) -> Expression {
        self.actions.push(action);
        Expression::Action(self.actions.len() - 1)
    }

    fn parse_primary(&mut self, words: &mut &[Text]) -> Option<Expression> {
        let word = words.split_off_first()?.as_slice();
        Some(match word {
            b"!" | b"-not" => Expression::Not(Box::new(self.parse_primary(words)?)),
            b"(" => {
                let inner = self.parse_alternatives(words)?;
                words.split_off_first().map(|_| inner)?
            }
            b"-name" | b"-iname" | b"-path" | b"-ipath" | b"-wholename" => {
                let (pattern, ignores_case) = (words.split_off_first()?, word.starts_with(b"-i"));
                let pattern = if ignores_case { pattern.to_ascii_lowercase() } else { pattern.clone() };
                Expression::Name { pattern, whole_path: !matches!(word, b"-name" | b"-iname"), ignores_case }
            }
            b"-type" => Expression::Type(words.split_off_first()?.clone()),
            b"-newer" => Expression::Newer(words.split_off_first()?.clone()),
            b"-maxdepth" | b"-mindepth" => {
                let depth = if word == b"-maxdepth" { &mut self.max_depth } else { &mut self.min_depth };
                *depth = text::parse_number(words.split_off_first()?)?;
                Expression::Constant(true)
            }
            b"-true" | b"-depth" | b"-xdev" | b"-mount" | b"-noleaf" | b"-daystart" => Expression::Constant(true),
            b"-false" => Expression::Constant(false),
            b"-empty" => Expression::Empty,
            b"-prune" => Expression::Prune,
            b"-delete" => self.add_action(Action::Delete),
            b"-print" => self.add_action(Action::Print(b'\n')),
            b"-print0" => self.add_action(Action::Print(0)),
            b"-ls" => self.add_action(Action::PrintUnknown),
            b"-printf" => words.split_off_first().map(|_| self.add_action(Action::PrintUnknown))?,
            b"-exec" | b"-execdir" | b"-ok" | b"-okdir" => {
                let ends = |end: &usize| words[*end] == b";" || words[*end] == b"+" && words[*end - 1] == b"{}";
                let end = (1..words.len()).find(ends)?;
                let (last, command) = words.split_off(..=end)?.split_last()?;
                let batched = last == b"+";
                let run = self.add_action(Action::Execute {
                    words: command.to_vec(),
                    batched,
                    in_directory: word.ends_with(b"dir"),
                });
                // The command's status is a test for what follows.
                if batched { run } else { Expression::All(vec![run, Expression::Undecided]) }
            }
            b"-readable" | b"-writable" | b"-executable" | b"-nouser" | b"-nogroup" => Expression::Undecided,
            b"-quit" | b"-follow" => return None,
            [b'-', ..] => parse_comparison(word, words.split_off_first()?).unwrap_or(Expression::Undecided),
            _ => return None,
        })
    }
}

/// Evaluates an expression for one file.
pub struct FileEvaluator<'a> {
    pub file_system: &'a FileSystemOverlay<'a>,
    pub cwd: Option<&'a Path>,
    pub name: &'a [u8],
    pub path: &'a Path,
    pub node: &'a Node,
    pub pruned: bool,
    /// The actions that are reached, and whether that is certain.
    pub reached: Vec<(usize, bool)>,
}

impl FileEvaluator<'_> {
    /// Returns the value of `expression`, or `None` if it is unknown.
    pub fn evaluate(&mut self, expression: &Expression, mut is_certain: bool) -> Option<bool> {
        match expression {
            Expression::All(parts) | Expression::Any(parts) => {
                let short_circuit_value = matches!(expression, Expression::Any(_));
                let mut value = Some(!short_circuit_value);
                for part in parts {
                    match self.evaluate(part, is_certain) {
                        Some(outcome) if outcome == short_circuit_value => return Some(short_circuit_value),
                        Some(_) => {}
                        None => (value, is_certain) = (None, false),
                    }
                }
                value
            }
            Expression::Not(inner) => self.evaluate(inner, is_certain).map(|value| !value),
            Expression::Name { pattern, whole_path, ignores_case } => {
                let name = if *whole_path { self.name } else { text::base_name(self.name) };
                let name = if *ignores_case { &name.to_ascii_lowercase() } else { name };
                Some(text::matches_pattern(text::as_known(pattern)?, name))
            }
            Expression::Type(letters) => Some(text::as_known(letters)?.contains(match self.node {
                Node::Directory(_) => &b'd',
                Node::Symlink(_) => &b'l',
                _ => &b'f',
            })),
            Expression::Empty if matches!(self.node, Node::Directory(_)) => {
                Some(self.file_system.list_directory(self.path).is_empty())
            }
            Expression::Empty => Some(self.path.symlink_metadata().ok()?.len() == 0),
            Expression::Comparison { quantity, ordering, count } => {
                Some(quantity.measure(&read_metadata(self.node, self.path)?)?.cmp(count) == *ordering)
            }
            Expression::Newer(name) => {
                let reference = self.file_system.resolve_name(self.cwd, name, SymlinkMode::Follow)?;
                let reference_mtime =
                    read_metadata(&self.file_system.get_node(&reference), &reference)?.modified().ok()?;
                Some(read_metadata(self.node, self.path)?.modified().ok()? > reference_mtime)
            }
            Expression::Constant(value) => Some(*value),
            Expression::Undecided => None,
            Expression::Prune => {
                self.pruned = true;
                Some(true)
            }
            Expression::Action(index) => {
                self.reached.push((*index, is_certain));
                Some(true)
            }
        }
    }
}

/// What an earlier command of the line writes has no metadata yet.
fn read_metadata(node: &Node, path: &Path) -> Option<Metadata> {
    node.is_unchanged(path).then(|| path.metadata().ok())?
}
