//! Classifies the database, bucket or cluster that a command acts on, by its name and its host.

use std::path::{Path, PathBuf};

use gatepost_core::files;
use gatepost_policy::{Pattern, PolicyRule};
use gatepost_shell::{Command, Host};

/// Returns the value of an inherited environment variable.
pub type VariableLookup<'a> = &'a dyn Fn(&str) -> Option<String>;

const MAX_CONFIG_BYTES: u64 = 1 << 20;
const PRODUCTION_WORDS: &str = "prd prod production";
const REMOTE_WORDS: &str = "linked live remote staging";
const DISPOSABLE_WORDS: &str = "ci colima e2e ephemeral fixture fixtures k3d local localhost localstack minikube \
                                orbstack pr preview sandbox scratch temp temporary test testing tests throwaway tmp";
const DISPOSABLE_SUBSTRINGS: [&str; 8] =
    ["127.0.0.1", "0.0.0.0", "[::1]", "docker.internal", "kind-", "docker-desktop", "rancher-desktop", "sqlite:"];
const HOST_OPTIONS: [&str; 5] = ["-h", "--host", "-S", "-u", "-ServerInstance"];
const USER_OPTIONS: [&str; 3] = ["-U", "--user", "--username"];
/// The value of one of these names credentials, and those for CI are also used to deploy.
const IDENTITY_OPTIONS: [&str; 5] =
    ["--profile", "--account", "--impersonate-service-account", "--as", "--configuration"];
/// The value of one of these says nothing about the target.
const UNRELATED_OPTIONS: [&str; 7] = [
    "--output",
    "--log-file",
    "--reason",
    "--description",
    "--exclude",
    "--cache-dir",
    "--final-db-snapshot-identifier",
];
/// The statements that select the database for those after them.
const CONNECTION_PREFIXES: [&str; 3] = ["use ", "\\c", "set search_path"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TargetKind {
    /// Local, temporary or for tests.
    Disposable,
    /// Production, or on another host.
    Remote,
    Unspecified,
}

/// What one argument or variable says about the target, in ascending order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Indication {
    /// A database is named for development on a developer's machine, but also on a shared host.
    Development,
    Remote,
    Disposable,
    Production,
}

/// What the command line itself names takes precedence over the inherited values of the rule's `variables`.
pub(super) fn classify_target(command: &Command, rule: &PolicyRule, get_variable: VariableLookup) -> TargetKind {
    let variables = &rule.variables;
    let classify_text = |text: &str| match &rule.text {
        Some(pattern) if pattern.find(text).is_some() => classify_statements(text, pattern),
        _ => classify_value(text, false),
    };
    let find_exported = |name: &str| command.environment.iter().find(|(key, _)| key == name).map(|(_, value)| value);
    let previous_arguments = [""].into_iter().chain(command.arguments.iter().map(String::as_str));
    let arguments = command.arguments.iter().zip(previous_arguments).map(|(argument, previous)| {
        let attached = argument.split_once('=').filter(|_| argument.starts_with('-'));
        match attached.unwrap_or((previous, argument)) {
            (option, host) if HOST_OPTIONS.contains(&option) => classify_value(host, true),
            // A user named `ci` does not make a remote host disposable.
            (option, user) if USER_OPTIONS.contains(&option) => classify_value(user, false)
                .map(|it| if it == Indication::Disposable { Indication::Development } else { it }),
            (option, name) if IDENTITY_OPTIONS.contains(&option) => {
                let words = name.split(|character: char| !character.is_ascii_alphanumeric());
                words.filter(|word| !word.eq_ignore_ascii_case("ci")).filter_map(|it| classify_value(it, false)).max()
            }
            (option, _) if UNRELATED_OPTIONS.contains(&option) => None,
            _ => classify_text(argument),
        }
    });
    let exported = variables.iter().map(|name| classify_variable(name, find_exported(name)?));
    // The name `.env.local` does not show that the hosts in the file are local.
    let loaded = command.loader_arguments.iter().map(|argument| classify_value(argument, false));
    let loaded = loaded.filter(|indication| matches!(indication, Some(Indication::Remote | Indication::Production)));
    let explicit = arguments.chain(exported).chain(loaded).chain([classify_text(&command.input)]).flatten().max();
    let explicit = match &command.host {
        // A container is local, unless the command in it connects to another host.
        Some(Host::Container(name)) => explicit.max(classify_value(name, false)).or(Some(Indication::Disposable)),
        Some(Host::Machine(name)) => explicit.max(classify_value(name, false)).max(Some(Indication::Remote)),
        None => explicit,
    };

    let classify_inherited = || {
        let mut loaded_names = command.loader_arguments.iter().filter_map(|argument| argument.rsplit('=').next());
        let file_name = loaded_names.find(|name| name.contains(".env")).unwrap_or(".env");
        let dotenv = command.directory.as_ref().map(|directory| read_config(&directory.join(file_name)));
        let inherited = variables.iter().filter_map(|name| {
            let value = find_exported(name).cloned().or_else(|| get_variable(name));
            if name == "KUBECONFIG" {
                return classify_value(&read_cluster_context(command, value, get_variable)?, false);
            }
            classify_variable(name, &value.or_else(|| find_setting(dotenv.as_ref()?, name, '='))?)
        });
        // `APP_ENV=local` does not make a remote `DB_HOST` disposable.
        inherited.max_by_key(|indication| matches!(indication, Indication::Remote | Indication::Production))
    };
    match explicit.or_else(classify_inherited) {
        Some(Indication::Development | Indication::Disposable) => TargetKind::Disposable,
        Some(Indication::Remote | Indication::Production) => TargetKind::Remote,
        None => TargetKind::Unspecified,
    }
}

/// Classifies a script that `pattern` matches. It is disposable only if it selects a disposable database, or if every
/// object of every matching statement is disposable.
fn classify_statements(script: &str, pattern: &Pattern) -> Option<Indication> {
    let overall = classify_value(script, false);
    if overall != Some(Indication::Disposable) {
        return overall;
    }
    let is_comment = |line: &&str| ["-- ", "//", "#"].iter().any(|prefix| line.trim_start().starts_with(prefix));
    let code = script.lines().filter(|line| !is_comment(line)).collect::<Vec<_>>().join("\n");
    let is_connection = |line: &&str| {
        CONNECTION_PREFIXES.iter().any(|prefix| line.trim_start().to_ascii_lowercase().starts_with(prefix))
    };
    let connections = code.split(['\n', ';']).filter(is_connection).map(|line| classify_value(line, false));
    let statements = code.split_inclusive(';').filter(|statement| pattern.find(statement).is_some());
    let objects = statements.flat_map(|statement| statement.split(',')).map(|object| classify_value(object, false));
    connections.chain(objects.min()).flatten().max()
}

fn classify_variable(name: &str, value: &str) -> Option<Indication> {
    classify_value(value, name.ends_with("HOST"))
}

/// `is_host` says that `value` is a host name.
fn classify_value(value: &str, is_host: bool) -> Option<Indication> {
    // The directories of a file say nothing about the target, and neither does a cluster's own domain.
    let value = if value.starts_with('/') { value.rsplit('/').next().unwrap_or(value) } else { value };
    let value = value.to_ascii_lowercase().replace("cluster.local", "cluster.internal");
    let has_word = |words: &str| {
        value.split(|character: char| !character.is_ascii_alphanumeric()).any(|word| {
            let stem = word.trim_end_matches(|last: char| last.is_ascii_digit()).trim_end_matches("db");
            words.split_ascii_whitespace().any(|known| known == stem)
        })
    };
    let host = value.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit('@').next());
    // A host without a domain is usually a container.
    let is_remote_host = host.or(is_host.then_some(&value)).is_some_and(|host| host.contains(['.', Command::UNKNOWN]));
    if has_word(PRODUCTION_WORDS) {
        Some(Indication::Production)
    } else if has_word(DISPOSABLE_WORDS) || DISPOSABLE_SUBSTRINGS.iter().any(|part| value.contains(part)) {
        Some(Indication::Disposable)
    } else if is_remote_host || has_word(REMOTE_WORDS) || value.starts_with(Command::UNKNOWN) {
        Some(Indication::Remote)
    } else {
        (has_word("dev development") && ["_dev", "devdb"].iter().any(|part| value.contains(part)))
            .then_some(Indication::Development)
    }
}

/// Returns the current context in the first file of `kubeconfig`, unless `command` selects another.
fn read_cluster_context(command: &Command, kubeconfig: Option<String>, get_variable: VariableLookup) -> Option<String> {
    let is_selector = |argument: &String| ["--context", "--kube", "--server"].iter().any(|it| argument.starts_with(it));
    if command.arguments.iter().any(is_selector) {
        return None;
    }
    let path = match kubeconfig {
        Some(list) => command.directory.as_ref()?.join(std::env::split_paths(&list).next()?),
        None => PathBuf::from(get_variable("HOME").or_else(|| get_variable("USERPROFILE"))?).join(".kube/config"),
    };
    find_setting(&read_config(&path), "current-context", ':')
}

/// A file that cannot be read names no target.
fn read_config(path: &Path) -> String {
    let bytes = path.is_file().then(|| files::read_prefix(path, MAX_CONFIG_BYTES).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

/// Returns the value on the last line of `config` that has `name` before `separator`.
fn find_setting(config: &str, name: &str, separator: char) -> Option<String> {
    config.lines().rev().find_map(|line| {
        let (key, value) = line.trim_start_matches("export ").split_once(separator)?;
        let value = value.split_ascii_whitespace().next().filter(|_| key.trim() == name)?;
        Some(value.trim_matches(['"', '\'']).to_owned())
    })
}
