//! Recognises the command lines that cannot change a file or a ref, which need no checkpoint.
//!
//! The test is syntactic, so it does not depend on which branch would run. Whatever it does not know may write.

use brush_parser::Token;

use crate::text::is_listed;

/// Longer lines are not examined.
const MAX_COMMAND_BYTES: usize = 4096;

/// Programs and cmdlets that write only to their output, whatever their arguments.
const READERS: &str = "\
    [ basename cat cd cmp column comm cut date df diff dirname du echo egrep false fgrep grep head hexdump id jq ls \
    md5sum nl nproc od paste pgrep printenv printf ps pwd readlink realpath seq sha1sum sha256sum sleep stat strings \
    tac tail test tr true type uname wc which whoami \
    dir format-list format-table gc gci get-childitem get-command get-content get-date get-item get-location \
    get-process measure-object out-string resolve-path select-object select-string set-location sls sort-object \
    test-path write-host write-output";

/// Whether `program` removes no file, whatever its arguments.
pub(crate) fn keeps_files(program: &str) -> bool {
    const OTHERS: &str = ": bash chmod command export local mkdir set sh touch";
    is_listed(program.as_bytes(), READERS) || is_listed(program.as_bytes(), OTHERS)
}

/// Whether every command of `line` only reads. A git command counts as reading here: the caller checks its action.
pub(crate) fn has_only_readers(line: &str) -> bool {
    if line.len() > MAX_COMMAND_BYTES || ["$(", "${", "$[", "`", "<<"].iter().any(|syntax| line.contains(syntax)) {
        return false;
    }
    // In PowerShell a backslash does not escape a quote.
    if line.contains("\\\"") && line.contains(['(', ';']) {
        return false;
    }
    let Some(tokens) = crate::syntax::tokenize(line) else { return false };
    let is_separator =
        |token: &Token| matches!(token, Token::Operator(it, _) if matches!(&**it, "|" | "&&" | "||" | ";" | "\n"));
    tokens.split(is_separator).all(is_reading_command)
}

fn is_reading_command(mut tokens: &[Token]) -> bool {
    let mut words = Vec::new();
    while let Some((token, rest)) = tokens.split_first() {
        tokens = match (token, rest) {
            (Token::Word(word, _), _) => {
                words.push(word.replace(['"', '\'', '\\'], ""));
                rest
            }
            (Token::Operator(operator, _), [Token::Word(target, _), rest @ ..]) => match (&**operator, &**target) {
                ("<", _) | (">&", "1" | "2") | (">" | ">>" | "&>", "/dev/null" | "$null") => rest,
                _ => return false,
            },
            _ => return false,
        };
    }
    let Some((program, args)) = words.split_first() else { return true };
    let has_none = |prefixes: &[&str]| !args.iter().any(|arg| prefixes.iter().any(|prefix| arg.starts_with(prefix)));
    match program.to_ascii_lowercase().as_str() {
        "git" => has_none(&["--output", "-c"]),
        "gatepost" => args.first().is_some_and(|verb| verb == "redact"),
        "rg" => has_none(&["--pre"]),
        "tree" => !args.iter().any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains('o')),
        "find" => has_none(&["-delete", "-exec", "-ok", "-fprint", "-fls", "$"]),
        "sort" => !args.iter().any(|arg| arg.starts_with('$') || (arg.starts_with('-') && arg.contains('o'))),
        "uniq" => args.iter().all(|arg| arg.starts_with('-')),
        "sed" => is_printing_sed(args),
        program => is_listed(program.as_bytes(), READERS),
    }
}

/// `sed -n 10,20p FILE...`.
fn is_printing_sed(args: &[String]) -> bool {
    let [option, script, files @ ..] = args else { return false };
    let is_range = |range: &str| range.bytes().all(|byte| byte.is_ascii_digit() || b",$+".contains(&byte));
    option == "-n"
        && script.split(';').all(|command| command.strip_suffix('p').is_some_and(is_range))
        && !files.iter().any(|file| file.starts_with(['-', '$']))
}
