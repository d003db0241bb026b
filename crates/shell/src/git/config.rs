//! `git config`, in its old syntax with options and its new one with subcommands.

use super::SubcommandCall;
use super::action::{Action, ConfigChange, ConfigFile};
use crate::file_system::SymlinkMode;
use crate::options::Options;
use crate::text;

pub const OPTION_TABLE: &str = "global system local worktree f,file= blob= t,type= default= value= comment= url= \
    unset unset-all add replace-all remove-section rename-section e,edit \
    get get-all get-regexp get-urlmatch get-color get-colorbool l,list";

/// A key with its section and name in lower case. A subsection keeps its case, as in git.
pub fn normalize_key(raw: &[u8]) -> String {
    let raw = text::to_starred_string(raw);
    match raw.rsplit_once('.') {
        Some((section, name)) => format!("{}.{}", normalize_section(section.as_bytes()), name.to_ascii_lowercase()),
        None => raw.to_ascii_lowercase(),
    }
}

fn normalize_section(raw: &[u8]) -> String {
    let mut section = text::to_starred_string(raw);
    let end = section.find('.').unwrap_or(section.len());
    section[..end].make_ascii_lowercase();
    section
}

pub fn parse_config(call: &mut SubcommandCall) -> Action {
    // Options end at the first operand, so a value may start with a dash.
    let subcommands = ["get", "list", "set", "unset", "remove-section", "rename-section", "edit"];
    let (mut options, mut operands) = Options::parse_leading(OPTION_TABLE, call.args);
    let subcommand =
        subcommands.into_iter().find(|name| operands.first().is_some_and(|first| first == name.as_bytes()));
    if subcommand.is_some() {
        let (more, rest) = Options::parse_leading(OPTION_TABLE, &operands[1..]);
        options.parsed.extend(more.parsed);
        operands = rest;
    }
    let reads = ["get", "get-all", "get-regexp", "get-urlmatch", "get-color", "get-colorbool", "list"];
    let writes = ["unset", "unset-all", "remove-section", "rename-section", "edit"];
    let change = match (subcommand.or(options.last_of(&reads)).or(options.last_of(&writes)).unwrap_or("set"), operands)
    {
        ("set", [name, new, ..]) => {
            if normalize_key(name).starts_with("alias.") {
                call.interpreter.new_aliases.push((normalize_key(name), new.clone()));
            }
            ConfigChange::Set { key: normalize_key(name), value: text::to_known_string(new) }
        }
        ("unset" | "unset-all", [name, ..]) => ConfigChange::Unset { key: normalize_key(name) },
        ("remove-section", [name]) => ConfigChange::RemoveSection { section: normalize_section(name) },
        ("rename-section", [from, to]) => {
            ConfigChange::RenameSection { from: normalize_section(from), to: normalize_section(to) }
        }
        ("edit", _) => ConfigChange::Edit,
        _ => return Action::Read,
    };
    let state = &call.context.state;
    let file = match (
        options.last_of(&["global", "system", "local", "worktree"]),
        options.value("file").or(state.get_exported("GIT_CONFIG")),
    ) {
        (Some("global"), _) => ConfigFile::Global,
        (Some("system"), _) => ConfigFile::System,
        (Some("worktree"), _) => ConfigFile::Worktree,
        (None, Some(name)) => ConfigFile::Named(call.interpreter.resolve_name(state, name, SymlinkMode::Follow)),
        _ => ConfigFile::Local,
    };
    Action::Config { file, change }
}
