//! `gatepost config`.

use std::path::Path;

use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_core::{Context, Error, ErrorKind, Result, files, paths, text};
use gatepost_policy::{self as policy, EffectivePolicy};
use gatepost_repo::Repo;
use gatepost_verdict::Exit;
use serde_json::{Value, json};

use super::{open_current_repo, run_if_person};

#[derive(clap::Args)]
pub struct Config {
    /// Use this clone's local policy, which overrides gatepost.json and is never committed
    #[arg(long)]
    local: bool,
    /// Remove the key
    #[arg(long, conflicts_with = "value", requires = "key")]
    unset: bool,
    /// A key such as directPush or ascii.level; without one, the whole policy is printed
    key: Option<String>,
    /// A string, or JSON for a list or an object
    #[arg(allow_hyphen_values = true)]
    value: Option<String>,
}

impl Config {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        // The last part may be a pattern with dots of its own, as in `ascii.paths.*.ps1`.
        let parts: Vec<_> = self.key.iter().flat_map(|key| key.splitn(3, '.')).collect();
        if self.value.is_none() && !self.unset {
            return self.print_value(&repo, &parts);
        }
        if self.local {
            let file = policy::get_local_path(&repo.state());
            return run_if_person(repo.location(), "change this clone's own policy", || {
                self.update_key(&file, read_keys(&file)?, &parts)
            });
        }
        let root = repo
            .location()
            .root
            .as_ref()
            .ok_or_else(|| Error::usage("there is no worktree here").hint("use --local"))?;
        let file = paths::resolve_path(&root.join(policy::FILE_NAME));
        let exit = self.update_key(
            &file,
            if file.exists() { read_keys(&file)? } else { policy::read_inherited_keys(root)? },
            &parts,
        )?;
        console::print_stderr(format_args!(
            "gatepost: agents follow {} once it is committed on trunk",
            policy::FILE_NAME
        ));
        Ok(exit)
    }

    fn print_value(&self, repo: &Repo, parts: &[&str]) -> Result<Exit> {
        let keys = if self.local {
            read_keys(&policy::get_local_path(&repo.state()))?
        } else {
            EffectivePolicy::load(repo, actor::detect_actor(repo.location()))?.to_resolved_json(repo)?
        };
        match parts.iter().try_fold(&keys, |value, part| value.get(part)) {
            Some(Value::String(word)) => console::print_stdout(word),
            Some(value) => console::print_json(value)?,
            None => {
                // An unknown key is a usage error (exit 2). A valid but unset key exits 1.
                let unknown_key_error = policy::validate_keys("the policy", &nest_value(parts, Value::Null))
                    .err()
                    .filter(|error| error.kind() == ErrorKind::UnknownKey);
                return unknown_key_error.map_or(Ok(Exit::Refused), Err);
            }
        }
        Ok(Exit::Clean)
    }

    fn update_key(&self, file: &Path, mut keys: Value, parts: &[&str]) -> Result<Exit> {
        let Some((last, parents)) = parts.split_last() else { return Err(Error::usage("no key was given")) };
        let parent =
            parents.iter().try_fold(&mut keys, |value, part| value.get_mut(part)).and_then(Value::as_object_mut);
        match (&self.value, parent) {
            (None, parent) => drop(parent.and_then(|parent| parent.shift_remove(*last))),
            (Some(argument), Some(parent)) => drop(parent.insert((*last).to_owned(), parse_value(parts, argument)?)),
            (Some(argument), None) => policy::merge_keys(&mut keys, nest_value(parts, parse_value(parts, argument)?)),
        }
        let bytes = serialize_policy(&keys)?;
        policy::parse_policy(&text::format_path(file), &bytes)?;
        files::replace_file(file, &bytes).map(|()| Exit::Clean)
    }
}

pub(super) fn serialize_policy(keys: &Value) -> Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(keys).context(|| "cannot encode the policy")? + "\n").into_bytes())
}

/// Reads the keys of `file` without validating them, so that this command can fix an invalid policy.
fn read_keys(file: &Path) -> Result<Value> {
    files::read_file(file)?.map_or(Ok(json!({})), |bytes| policy::parse_json(&text::format_path(file), &bytes))
}

fn nest_value(parts: &[&str], value: Value) -> Value {
    parts.iter().rfold(value, |inner, part| json!({ *part: inner }))
}

/// Parses `argument` as the first value that is valid for the key: a string, a JSON value, or a one-element list.
fn parse_value(parts: &[&str], argument: &str) -> Result<Value> {
    let looks_like_json = argument.trim_start().starts_with(['[', '{', '"']);
    let parsed = serde_json::from_str::<Value>(argument).context(|| "the value is not valid JSON");
    let candidates = match parsed {
        _ if looks_like_json => vec![parsed?],
        Ok(scalar) if !scalar.is_null() => vec![json!(argument), scalar, json!([argument])],
        _ => vec![json!(argument), json!([argument])],
    };
    let check =
        |value: &Value| policy::validate_keys(&text::quote_name(parts.join(".")), &nest_value(parts, value.clone()));
    match candidates.iter().find(|value| check(value).is_ok()) {
        Some(value) => Ok(value.clone()),
        None => Err(candidates
            .iter()
            .find_map(|value| check(value).err())
            .unwrap_or_else(|| Error::usage("no value was given"))),
    }
}
