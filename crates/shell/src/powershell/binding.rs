//! Binds a command's arguments to its parameters: by name, by unique prefix, or by position.

use std::collections::HashMap;

use super::syntax::tree::{Parameter, Spelling};
use super::value::{Value, fold_case};
use crate::text::Text;

/// An evaluated argument.
#[derive(Clone)]
pub enum EvaluatedArgument {
    Name(Text, Option<Value>),
    Value(Value, Spelling),
}

impl From<Value> for EvaluatedArgument {
    fn from(value: Value) -> Self {
        Self::Value(value, Spelling::Bare)
    }
}

impl EvaluatedArgument {
    /// Converts a word that was passed as text and may be a parameter name.
    pub fn from_word(word: &[u8]) -> Self {
        match word {
            [b'-', name @ ..] if name.first().is_some_and(u8::is_ascii_alphabetic) => Self::Name(name.to_vec(), None),
            _ => Value::Text(word.to_vec()).into(),
        }
    }
}

const COMMON_PARAMETERS: &str = "whatif,wi confirm,cf verbose,vb debug,db erroraction,ea= warningaction,wa= informationaction,infa= \
                      progressaction,proga= errorvariable,ev= warningvariable,wv= informationvariable,iv= \
                      outvariable,ov= outbuffer,ob= pipelinevariable,pv=";

struct ParameterSpec<'a> {
    /// The name, then its aliases, with commas between them.
    names: &'a str,
    takes_value: bool,
    is_positional: bool,
    /// A prefix selects the matching parameter with the lowest rank.
    rank: usize,
}

impl ParameterSpec<'_> {
    fn name(&self) -> &str {
        self.names.split(',').next().unwrap_or_default()
    }
}

pub struct Signature<'a> {
    entries: Vec<ParameterSpec<'a>>,
    /// Whether it has parameters that are not listed.
    accepts_extra: bool,
}

#[derive(Default)]
pub struct BoundArguments {
    pub named: HashMap<String, Value>,
    /// The arguments that were not bound to a parameter.
    pub rest: Vec<Value>,
}

impl<'a> Signature<'a> {
    /// An entry ends in `=` if it takes a value, and in `#` if it also takes one by position. Those after `|` belong to
    /// the file system provider. `...` allows further arguments.
    pub fn from_table(table: &'a str) -> Self {
        let (own, provided) = table.split_once('|').unwrap_or((table, ""));
        let ranked = [own, COMMON_PARAMETERS, provided].into_iter().enumerate();
        let entries = ranked.flat_map(|(rank, part)| {
            part.split_ascii_whitespace().filter(|entry| *entry != "...").map(move |entry| ParameterSpec {
                names: entry.trim_end_matches(['=', '#']),
                takes_value: entry.ends_with(['=', '#']),
                is_positional: entry.ends_with('#'),
                rank,
            })
        });
        Self { entries: entries.collect(), accepts_extra: table.ends_with("...") }
    }

    pub fn from_script(parameters: &'a [Parameter]) -> Self {
        let entry = |parameter: &'a Parameter| ParameterSpec {
            names: &parameter.name,
            takes_value: !parameter.is_switch,
            is_positional: !parameter.is_switch,
            rank: 0,
        };
        Self { entries: parameters.iter().map(entry).collect(), accepts_extra: true }
    }

    fn find_parameter(&self, requested: &str) -> Option<&ParameterSpec<'a>> {
        let exact = self.entries.iter().find(|entry| entry.names.split(',').any(|name| name == requested));
        let mut candidates =
            self.entries.iter().filter(|entry| entry.names.split(',').any(|name| name.starts_with(requested)));
        exact.or_else(|| {
            candidates.next().filter(|first| candidates.next().is_none_or(|second| second.rank > first.rank))
        })
    }

    /// Returns `None` if PowerShell would reject the call.
    pub fn bind(&self, arguments: Vec<EvaluatedArgument>) -> Option<BoundArguments> {
        let (mut bound, mut arguments) = (BoundArguments::default(), arguments.into_iter());
        let mut unbound = Vec::new();
        while let Some(argument) = arguments.next() {
            match argument {
                EvaluatedArgument::Value(Value::Text(dashes), Spelling::Bare) if dashes == b"--" => {}
                EvaluatedArgument::Value(value, _) => unbound.push((value, true)),
                EvaluatedArgument::Name(name, attached) => match self.find_parameter(&fold_case(&name)) {
                    Some(entry) => {
                        let value = match (attached, entry.takes_value) {
                            (Some(value), _) => value,
                            (None, false) => Value::Bool(true),
                            (None, true) => arguments.next().and_then(|next| {
                                if let EvaluatedArgument::Value(value, _) = next { Some(value) } else { None }
                            })?,
                        };
                        bound.named.insert(entry.name().to_owned(), value);
                    }
                    None if self.accepts_extra => {
                        unbound.push((Value::Text([b"-", name.as_slice()].concat()), false));
                        unbound.extend(attached.map(|value| (value, false)));
                    }
                    None => return None,
                },
            }
        }
        let is_bound = |name: &str| bound.has(name) || name == "path" && bound.has("literalpath");
        let positional: Vec<_> =
            self.entries.iter().filter(|entry| entry.is_positional && !is_bound(entry.name())).collect();
        let mut positional = positional.into_iter();
        for (value, has_position) in unbound {
            match has_position.then(|| positional.next()).flatten() {
                Some(entry) => _ = bound.named.insert(entry.name().to_owned(), value),
                None => bound.rest.push(value),
            }
        }
        (self.accepts_extra || bound.rest.is_empty()).then_some(bound)
    }
}

impl BoundArguments {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.named.get(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    /// Whether the switch `name` is set or has an unknown value.
    pub fn is_switch_set(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.to_bool() != Some(false))
    }

    pub fn text(&self, name: &str) -> Option<Text> {
        self.get(name).map(Value::to_text)
    }

    pub fn texts(&self, name: &str) -> Vec<Text> {
        self.get(name).map(Value::to_texts).unwrap_or_default()
    }
}
