//! Finds a discard in the part of a command line that the shell analysis skipped at a limit or a syntax error.
//!
//! The text is split at shell operators without regard to quoting, and each fragment that names git or a removal is
//! analyzed alone. That is imprecise, so the result can only lead to a question.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use gatepost_clients::Dialect;
use gatepost_gates::discard::may_discard;
use gatepost_shell::{Effect, Effects};

use crate::agent::analyze_command_until;

const TIMEOUT: Duration = Duration::from_millis(500);
/// Words that can precede the program's name.
const PREFIXES: [&str; 13] =
    ["!", "{", "command", "do", "elif", "else", "env", "if", "sudo", "then", "time", "until", "while"];
const REMOVAL_PROGRAMS: [&str; 6] = ["rm", "unlink", "remove-item", "ri", "del", "rd"];

/// Whether `command` may contain a discard that is missing from `analysis`, its result in `cwd`.
pub fn has_skipped_discard(dialect: Dialect, command: &str, cwd: &Path, analysis: &Effects) -> bool {
    if analysis.unchecked.is_empty() {
        return false;
    }
    let (deadline, mut seen) = (Instant::now() + TIMEOUT, HashSet::new());
    let is_analyzed = |effect: &Effect| {
        analysis.effects.iter().any(|other| match (effect, other) {
            (Effect::Git(call), Effect::Git(other)) => call.action == other.action,
            _ => effect == other,
        })
    };
    let unquoted = command.replace(['"', '\''], "");
    unquoted.split(['\n', ';', '&', '|', '(', ')', '`']).any(|fragment| {
        let is_prefix = |word: &&str| PREFIXES.contains(word) || word.contains('=');
        let words: Vec<_> = fragment.split_whitespace().skip_while(is_prefix).take_while(|word| *word != "}").collect();
        let is_removal = is_removal(&words);
        if !(is_removal || words.first().is_some_and(|word| get_program_name(word) == "git")) || !seen.insert(fragment)
        {
            return false;
        }
        let Effects { mut effects, unchecked, .. } = analyze_command_until(dialect, &words.join(" "), cwd, deadline);
        effects.retain(may_discard);
        // A removal without effects has operands that depend on the rest of the line.
        !unchecked.is_empty() || (is_removal && effects.is_empty()) || !effects.iter().all(is_analyzed)
    })
}

fn is_removal(words: &[&str]) -> bool {
    let is_removal_program = |word: &&str| REMOVAL_PROGRAMS.contains(&get_program_name(word).as_str());
    let Some((program, arguments)) = words.split_first() else { return false };
    match get_program_name(program).as_str() {
        "find" | "xargs" => arguments.iter().any(|word| *word == "-delete" || is_removal_program(word)),
        "rsync" => arguments.iter().any(|word| word.starts_with("--del")),
        _ => is_removal_program(program),
    }
}

fn get_program_name(word: &str) -> String {
    word.rsplit(['/', '\\']).next().unwrap_or(word).to_ascii_lowercase().trim_end_matches(".exe").to_owned()
}
