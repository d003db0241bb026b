//! PowerShell's objects, as far as effects depend on them.

use std::rc::Rc;

use bstr::ByteSlice;

use super::syntax::tree::Script;
use crate::text::{self, Text};

/// Lists do not contain lists and tables do not contain tables, so the depth of a value is bounded.
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    /// Any number of objects of any kind.
    Unknown,
    #[default]
    Null,
    Bool(bool),
    Number(i64),
    /// May contain `UNKNOWN_MARKER`.
    Text(Text),
    /// A file or directory, identified by its absolute path.
    Item(Text),
    List(Vec<Value>),
    Table(Vec<(Text, Value)>),
    Script(Rc<Script>),
}

/// Lowercases `name` for case-insensitive comparison.
pub fn fold_case(name: &[u8]) -> String {
    name.to_str_lossy().to_lowercase()
}

impl Value {
    pub fn from_output(mut items: Vec<Self>) -> Self {
        if items.len() > 1 { Self::List(items) } else { items.pop().unwrap_or_default() }
    }

    pub fn from_bool(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, Self::Bool)
    }

    pub fn from_count(count: usize) -> Self {
        count.try_into().map_or(Self::Unknown, Self::Number)
    }

    pub fn from_items(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(
            items.into_iter().flat_map(|item| if let Self::List(inner) = item { inner } else { vec![item] }).collect(),
        )
    }

    pub fn from_lines(text: &[u8]) -> Self {
        let line = |line: &[u8]| if line == [text::UNKNOWN_MARKER] { Self::Unknown } else { Self::Text(line.to_vec()) };
        Self::List(text.lines().map(line).collect())
    }

    /// Sets a key of a table. Anything else becomes unknown.
    pub fn insert(&mut self, key: Text, value: Self) {
        let has_nested_table = value.items().iter().any(|item| matches!(item, Self::Table(_)));
        match self {
            Self::Table(entries) if text::is_known(&key) => {
                entries.retain(|(existing_key, _)| !existing_key.eq_ignore_ascii_case(&key));
                entries.push((key, if has_nested_table { Self::Unknown } else { value }));
            }
            _ => *self = Self::Unknown,
        }
    }

    pub fn items(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn into_items(self) -> Vec<Self> {
        match self {
            Self::Null => Vec::new(),
            Self::List(items) => items,
            _ => vec![self],
        }
    }

    pub fn to_text(&self) -> Text {
        match self {
            Self::Null => Text::new(),
            Self::Bool(truth) => if *truth { "True" } else { "False" }.into(),
            Self::Number(number) => number.to_string().into(),
            Self::Text(text) | Self::Item(text) => text.clone(),
            Self::List(_) => self.to_texts().join(&b' '),
            Self::Unknown | Self::Table(_) | Self::Script(_) => text::unknown(),
        }
    }

    pub fn to_texts(&self) -> Vec<Text> {
        self.items().iter().map(Self::to_text).collect()
    }

    /// As the console shows it. A file is shown as a row of a table.
    pub fn to_display_text(&self) -> Text {
        if matches!(self, Self::Item(_)) { text::unknown() } else { self.to_text() }
    }

    pub fn to_number(&self) -> Option<i64> {
        if *self == Self::Null { Some(0) } else { text::parse_number(&self.to_text()) }
    }

    pub fn is_known(&self) -> bool {
        self.items().iter().all(|item| match item {
            Self::Text(text) => text::is_known(text),
            _ => *item != Self::Unknown,
        })
    }

    pub fn to_bool(&self) -> Option<bool> {
        match self.items() {
            [] | [Self::Null] => Some(false),
            [Self::Bool(truth)] => Some(*truth),
            [Self::Number(number)] => Some(*number != 0),
            [Self::Text(text)] if text::is_known(text) => Some(!text.is_empty()),
            _ => self.is_known().then_some(true),
        }
    }

    /// The approximate memory use of a copy.
    pub fn size_in_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) | Self::Item(text) => text.len(),
                Self::List(items) => items.iter().map(Self::size_in_bytes).sum(),
                Self::Table(entries) => entries.iter().map(|(key, value)| key.len() + value.size_in_bytes()).sum(),
                _ => 0,
            }
    }
}
