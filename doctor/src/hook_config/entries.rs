//! Checks, using the client's rules, whether one settings file runs gatepost's hook command.

use std::path::Path;

use gatepost_clients::Event;
use gatepost_clients::settings::{self, Settings};
use gatepost_core::text;
use gatepost_hook_config::entries::ClientHookConfig;
use serde_json::Value;

pub(super) fn find_problems(file: &Path, hook_config: &ClientHookConfig) -> Vec<String> {
    let settings = match hook_config.client.read_settings(file) {
        Ok(Some(settings)) => settings,
        Ok(None) => {
            return vec![format!("{} is missing; run `{}`", text::format_path(file), hook_config.install_command())];
        }
        Err(error) => return vec![error.to_string()],
    };
    if let Some(plugin) = hook_config.build_plugin() {
        let is_current =
            hook_config.client.parse_settings(plugin.as_bytes()).is_ok_and(|expected| expected == settings);
        let (file, command) = (text::format_path(file), hook_config.install_command());
        let problem = format!("{file} is not the plugin that this build, clone and policy need; run `{command}`");
        return Vec::from_iter((!is_current).then_some(problem));
    }
    let mut problems = Vec::from_iter(
        hook_config
            .client
            .find_invalid_key(&settings)
            .map(|key| format!("\"{key}\" is malformed, so the client drops the file's hooks; correct it")),
    );
    let mut events_by_problem: Vec<(String, Vec<&str>)> = Vec::new();
    for &(event, name) in hook_config.client.profile().events {
        let Some(problem) = find_event_problem(&settings, event, name, hook_config) else { continue };
        match events_by_problem.iter_mut().find(|(existing, _)| *existing == problem) {
            Some((_, events)) => events.push(name),
            None => events_by_problem.push((problem, vec![name])),
        }
    }
    problems.extend(events_by_problem.into_iter().map(|(problem, events)| format!("{}: {problem}", events.join(", "))));
    if let Some(first) = problems.first_mut() {
        *first = format!("in {}, {first}", text::format_path(file));
    }
    problems
}

fn find_event_problem(settings: &Settings, event: Event, name: &str, hook_config: &ClientHookConfig) -> Option<String> {
    let client = hook_config.client;
    if let Some(index) = settings::get_event_items(settings, name).iter().position(|item| !client.is_well_formed(item))
    {
        return Some(format!(
            "entry {} is malformed, so the client drops gatepost's entry beside it; correct it",
            index + 1
        ));
    }
    let (mut gatepost_entries, expected) =
        (settings::list_gatepost_entries(settings), hook_config.build_hook(event, name));
    gatepost_entries.retain(|entry| entry.event == name);
    let problem = if gatepost_entries.is_empty() {
        "gatepost's entry is missing".to_owned()
    } else if let Some(entry) = gatepost_entries.iter().find(|entry| *entry.hook != expected) {
        describe_difference(entry.hook, &expected, hook_config)
    } else {
        let tools = [client.profile().checked_tools, client.profile().reading_tools];
        let mut subjects = if event.is_tool_event() { tools.concat() } else { Vec::new() };
        // Only a matcher for all names covers this one.
        subjects.push(if event.is_tool_event() { "unknown tools" } else { "every case" });
        let is_covered = |tool: &&str| {
            let mut matchers = gatepost_entries.iter().map(|entry| entry.matcher.as_str().unwrap_or_default());
            matchers.any(|matcher| matches_tool(matcher, tool))
        };
        let uncovered: Vec<_> = subjects.iter().copied().filter(|tool| !is_covered(tool)).collect();
        if uncovered.is_empty() {
            return None;
        }
        format!("the matcher does not cover {}", uncovered.join(", "))
    };
    Some(format!("{problem}; run `{}`", hook_config.install_command()))
}

fn describe_difference(hook: &Value, expected: &Value, hook_config: &ClientHookConfig) -> String {
    let (command, git_directory) =
        (settings::get_hook_command(hook), text::quote_shell_path(hook_config.get_git_directory()));
    if command.starts_with("git_dir=") && !command.starts_with(&format!("git_dir={git_directory};")) {
        return "gatepost's command names another directory, as after a clone is moved or copied".to_owned();
    }
    let mut keys = [hook, expected].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    let key = keys.find(|key| hook[key] != expected[key]).map_or("command", String::as_str);
    format!("the {} of gatepost's entry is not what this build and policy need", text::quote_name(key))
}

/// Plain names joined by `|` or `,` match exactly, and anything else is a regular expression.
fn matches_tool(matcher: &str, tool: &str) -> bool {
    if matcher.is_empty() || matcher == "*" {
        true
    } else if let Some((names, exclusions)) = matcher.split_once("|^(?!").filter(|_| matcher.ends_with("$).*")) {
        // The form of `build_pre_tool_matcher`. The `regex` crate has no lookahead.
        matches_tool(names, tool) || !exclusions.trim_end_matches("$).*").split("$)(?!").any(|name| name == tool)
    } else if matcher.chars().all(|character| character.is_ascii_alphanumeric() || "_|, ".contains(character)) {
        matcher.split(['|', ',']).any(|name| name.trim() == tool)
    } else {
        regex::Regex::new(matcher).is_ok_and(|pattern| pattern.is_match(tool))
    }
}
