//! A key of a rule whose value is one pattern or a list of patterns.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::Globs;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a pattern or a list of patterns")]
pub(crate) enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl OneOrMore {
    pub fn parse<T: TryFrom<String>>(self) -> Result<Vec<T>, T::Error> {
        match self {
            Self::One(source) => source.try_into().map(|pattern| vec![pattern]),
            Self::More(sources) => sources.into_iter().map(T::try_from).collect(),
        }
    }
}

pub(crate) fn deserialize_list<'de, D: Deserializer<'de>, T: TryFrom<String, Error = String>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    OneOrMore::deserialize(deserializer)?.parse().map_err(D::Error::custom)
}

pub(crate) fn deserialize_globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Globs>, D::Error> {
    let sources = Option::<OneOrMore>::deserialize(deserializer)?;
    sources.map(|sources| sources.parse().map(Globs).map_err(D::Error::custom)).transpose()
}
