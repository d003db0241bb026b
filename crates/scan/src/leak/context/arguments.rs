//! Passwords that are arguments: of a command, of a function that logs in, or of an SQL statement.

use std::ops::Range;

use super::ScannedText;
use super::chosen_password::{is_mixed_password, is_stored_password, mentions_disposable_host, mentions_local_host};
use crate::leak::forms::{ValueMatch, assignment, is_boundary, password};
use crate::line_context;

pub(super) const PROGRAMS: &str = "curl |mysql |mysqldump |mysqladmin |mariadb |sshpass |docker login |podman login |\
    az login |mongo |mongosh |mongodump |redis-cli |sqlcmd |ldapsearch |smbclient |lftp |psexec|ConvertTo-SecureString |\
    mongorestore |helm registry login |htpasswd -|net use |stats auth |nickserv identify |chpasswd|sudo -S |\
    keytool |jarsigner |xfreerdp |rdesktop |ipmitool |mosquitto_pub |mosquitto_sub |ncftpput |ncftpget |mongoexport |mongoimport ";
/// MySQL's history file encodes a space as `\040`.
pub(super) const SQL_KEYWORDS: &str =
    "identified |identified\\040|password '|password n'|password = '|password='|password = n'|password=n'|password('";
pub(super) const FUNCTIONS: &str = "mysql_connect(|mysqli_connect(|new mysqli(|new PDO(|.getConnection(|DBI->connect(|.login(|Credential(|Credentials(|BasicAuth(|auth=(";

const MAX_COMMAND_BYTES: usize = 600;

/// Matches the password in the command that starts with `program` at `offset`.
pub(super) fn match_command(scanned: &ScannedText, offset: usize, program: &str) -> Option<ValueMatch> {
    let text = scanned.text;
    if !is_boundary(&text.as_bytes()[..offset]) {
        return None;
    }
    if let Some((line_start, line)) = slice_positional_command(text, offset, program) {
        let last_word = split_words(line, &[' ', '\t', '\r']).last()?;
        let password = line[last_word.clone()].rsplit(':').next()?;
        let is_password = !line[last_word.clone()].starts_with(['/', '\\'])
            && match program {
                "chpasswd" => password.len() < last_word.len(),
                "sudo -S " => line.contains("echo "),
                // Without `-b`, the last word is the user.
                "htpasswd -" => line.split(" -").any(|options| line_context::first_word(options).contains('b')),
                _ => true,
            };
        return match_argument(scanned, line, line_start, last_word.end - password.len()..last_word.end)
            .filter(|_| is_password);
    }
    // The second field separates the user from the password, if one argument has both.
    let (options, user_separator) = match program.trim_end() {
        "curl" => ("-u --user -U --proxy-user", Some(':')),
        "lftp" => ("-u", Some(',')),
        "smbclient" => ("-U --user", Some('%')),
        "redis-cli" => ("-a", None),
        "sqlcmd" | "ipmitool" | "mosquitto_pub" | "mosquitto_sub" => ("-P", None),
        "keytool" | "jarsigner" => ("-storepass -keypass", None),
        "xfreerdp" => ("/p:", None),
        "ldapsearch" => ("-w", None),
        "ConvertTo-SecureString" => ("-String", None),
        _ => ("-p", None),
    };
    let start = offset + program.len();
    let command = slice_command(text, start, program);
    // With another source for the password, a later `-p` belongs to the command that sshpass runs.
    if program == "sshpass " && ["-e", "-f", "-d"].iter().any(|option| command.starts_with(option)) {
        return None;
    }
    let mut words = split_words(command, &[' ', '\t', '\r', '\n', '\\']);
    let mut argument = if options == "-String" && !command.starts_with('-') {
        words.next()?
    } else {
        let (word, option) = words.by_ref().find_map(|word| {
            Some((word.clone(), options.split(' ').find(|option| is_option(&command[word.clone()], option))?))
        })?;
        let attached = command[word.start + option.len()..word.end].trim_start_matches(['=', '"', '\'']);
        match attached.trim_end_matches(['"', '\'']).len() {
            // After a bare `-p`, MySQL prompts for the password, and the next word is the database.
            0 if program.starts_with("mysql") || program.starts_with("mariadb") => return None,
            0 => words.next()?,
            length => word.end - attached.len()..word.end - attached.len() + length,
        }
    };
    if let Some(separator) = user_separator {
        let (user, password) = command[argument.clone()].split_once(separator)?;
        // Some APIs take a key as the user, with an empty password.
        if password.is_empty() && user.len() >= 20 && assignment::is_plausible_secret(user) {
            argument.end -= 1;
        } else {
            argument.start += user.len() + 1;
        }
    }
    match_argument(scanned, command, start, argument)
}

/// If `program` takes the password or `user:password` as a last word, returns the offset and text of those words.
fn slice_positional_command<'a>(text: &'a str, offset: usize, program: &str) -> Option<(usize, &'a str)> {
    let start = offset + program.len();
    match program {
        "chpasswd" | "sudo -S " => {
            let before = line_context::slice_before(text, offset);
            Some((offset - before.len(), before.rsplit_once('|').map_or("", |(input, _)| input)))
        }
        "htpasswd -" | "net use " | "stats auth " => Some((start, slice_command(text, start, program))),
        // IRC clients separate commands with `;`.
        "nickserv identify " => Some((start, slice_command(text, start, program).split(';').next()?)),
        _ => None,
    }
}

fn is_option(word: &str, option: &str) -> bool {
    word.strip_prefix(option).is_some_and(|rest| !option.starts_with("--") || rest.is_empty() || rest.starts_with('='))
}

/// Returns the command from `start` to the end of its last continuation line, or to the next command.
fn slice_command<'a>(text: &'a str, start: usize, program: &str) -> &'a str {
    let window = &text[start..text.floor_char_boundary(start + MAX_COMMAND_BYTES)];
    // Another occurrence of `program` is matched separately.
    let window = window.split(program).next().unwrap_or(window);
    let is_end = |&(index, character): &(usize, char)| match character {
        '\n' => !window[..index].trim_end_matches('\r').ends_with('\\'),
        ';' => window[index..].starts_with("; "),
        ' ' => window[index..].starts_with(" | ") || window[index..].starts_with(" && "),
        _ => false,
    };
    &window[..window.char_indices().find(is_end).map_or(window.len(), |(index, _)| index)]
}

/// Returns the range of each word of `text`. The range of a quoted word excludes the quotes.
fn split_words<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut position = 0;
    std::iter::from_fn(move || {
        let rest = text[position..].trim_start_matches(separators);
        let start = text.len() - rest.len();
        let first = rest.chars().next()?;
        if matches!(first, '"' | '\'') {
            position = start + rest[1..].find(first)? + 2;
            return Some(start + 1..position - 1);
        }
        position = start + rest.find(separators).unwrap_or(rest.len());
        Some(start..start + text[start..position].trim_end_matches(['"', '\'', '`', ';']).len())
    })
}

/// `argument` is a range of `statement`, which starts at offset `start` of the scanned text.
fn match_argument(scanned: &ScannedText, statement: &str, start: usize, argument: Range<usize>) -> Option<ValueMatch> {
    let password = &statement[argument.clone()];
    let is_generated = || is_stored_password(password) && password::is_strong_password(password);
    // A command in a user's own file is no sample, whatever its host.
    let is_personal = scanned.is_personal_file()
        && (is_mixed_password(password)
            || (is_stored_password(password) && password.bytes().all(|byte| byte.is_ascii_alphanumeric())));
    (is_personal || ((is_mixed_password(password) || is_generated()) && has_real_host(scanned, statement, password)))
        .then(|| ValueMatch::new_allowed_in_fixtures(start + argument.start..start + argument.end))
}

fn has_real_host(scanned: &ScannedText, statement: &str, password: &str) -> bool {
    !mentions_disposable_host(statement)
        || (!mentions_local_host(statement) && scanned.is_real_despite_example_host(password))
}

/// Matches the password in `user:password@tcp(host)`, which Go's MySQL driver takes. The `@` is at `offset`.
pub(super) fn match_mysql_dsn(scanned: &ScannedText, offset: usize) -> Option<ValueMatch> {
    let login = line_context::slice_before(scanned.text, offset).rsplit(['"', '\'', '`', ' ', '=', '/']).next()?;
    let (user, password) = login.split_once(':')?;
    let host = line_context::slice_after(scanned.text, offset).split(')').next()?;
    (user != password && host.contains('.') && is_stored_password(password) && has_real_host(scanned, host, password))
        .then(|| ValueMatch::new_allowed_in_fixtures(offset - password.len()..offset))
}

/// Matches the password among the positional arguments of `function`, which is at `offset`.
pub(super) fn match_call(scanned: &ScannedText, offset: usize, function: &str) -> Option<ValueMatch> {
    let start = offset + function.len();
    let arguments = line_context::slice_after(scanned.text, start);
    let index = match function {
        // sbt also takes a realm and a host.
        "Credentials(" if scanned.path.ends_with(".sbt") => 3,
        ".login(" | "Credential(" | "Credentials(" | "BasicAuth(" | "auth=(" => 1,
        _ => 2,
    };
    let argument = split_words(arguments, &[' ', ',']).nth(index)?;
    let before = &arguments[..argument.start];
    if !before.ends_with(['"', '\'']) || before.matches(',').count() < index || before.contains(')') {
        return None;
    }
    match_argument(scanned, arguments, start, argument)
}

/// Matches the password after the `IDENTIFIED` or `PASSWORD` keyword at `offset`.
pub(super) fn match_sql(scanned: &ScannedText, offset: usize) -> Option<ValueMatch> {
    let text = scanned.text;
    let clause = line_context::slice_after(text, offset);
    let (keywords, rest) = clause.split_at(clause.find(['\'', '"'])?);
    let normalize_sql = |sql: &str| sql.to_ascii_lowercase().replace("\\040", " ");
    let (value_start, keywords) = (offset + keywords.len(), normalize_sql(keywords));
    if keywords.starts_with("identified") && !keywords.ends_with(" by ") {
        return None;
    }
    let password = split_words(rest, &[]).next()?;
    let matched = match_argument(scanned, rest, value_start, password)?;
    let before = normalize_sql(&text[text.floor_char_boundary(offset.saturating_sub(160))..offset]);
    let statement = before.rsplit(';').next()?;
    let verbs = [
        "create user",
        "alter user",
        "create role",
        "alter role",
        "create login",
        "alter login",
        "grant ",
        "set password",
    ];
    verbs.iter().any(|verb| statement.contains(verb)).then_some(matched)
}
