//! Programs whose output often becomes a path, a script or a file's content.

use bstr::ByteSlice;
use gatepost_core::paths;

use crate::file_system::{Node, SymlinkMode};
use crate::limits::MAX_FILE_BYTES;
use crate::options::Options;
use crate::read::{DirectorySearch, FileRead};
use crate::run::{Interpreter, ShellState};
use crate::stream::Stream;
use crate::text::{self, Text, UNKNOWN_MARKER};

pub fn run_echo(interpreter: &mut Interpreter, _: &ShellState, args: &[Text]) {
    let is_option =
        |arg: &&Text| arg.len() > 1 && arg[0] == b'-' && arg[1..].iter().all(|letter| b"neE".contains(letter));
    let (flags, words) = args.split_at(args.iter().take_while(is_option).count());
    let (options, mut line) = (Options::parse("n e E", flags), words.join(&b' '));
    if options.last_of(&["e", "E"]) == Some("e") {
        line = text::unescape(&line);
    }
    line.extend((!options.has("n")).then_some(b'\n'));
    interpreter.print(line);
}

/// Returns the output of `printf`. Only conversions without flags or a width are evaluated.
pub fn format_printf(args: &[Text]) -> Text {
    let Some((format, values)) = args.split_first() else { return Text::new() };
    let (mut out, mut values) = (Text::new(), values.iter());
    loop {
        let (mut rest, unused) = (format.as_slice(), values.len());
        while let Some((before, after)) = rest.split_once_str("%") {
            out.extend(text::unescape(before));
            let length = after.iter().position(|byte| byte.is_ascii_alphabetic() || *byte == b'%');
            let (conversion, after) = after.split_at(length.map_or(after.len(), |length| length + 1));
            let value = if conversion == b"%" { conversion } else { values.next().map_or(&[][..], Vec::as_slice) };
            match conversion {
                b"s" | b"%" => out.extend(value),
                b"d" if text::parse_number::<i64>(value).is_some() && !value.starts_with(b"0") => out.extend(value),
                b"b" => out.extend(text::unescape(value)),
                _ => out.push(UNKNOWN_MARKER),
            }
            rest = after;
        }
        out.extend(text::unescape(rest));
        if values.len() == 0 || values.len() == unused {
            return out;
        }
        if out.len() > MAX_FILE_BYTES {
            return text::unknown();
        }
    }
}

pub fn run_cat(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    if args.iter().any(|arg| arg.starts_with(b"-") && arg != b"-" && arg != b"--") {
        return interpreter.print_unknown();
    }
    let names = args.iter().map(Vec::as_slice).filter(|arg| *arg != b"--");
    for name in names.chain(args.is_empty().then_some(b"-".as_slice())) {
        let stream = interpreter.open_stream(state, name);
        interpreter.output.append(stream);
    }
}

/// Only the forms that print bare names.
pub fn run_ls(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let (flags, mut names): (Vec<_>, Vec<_>) = args.iter().cloned().partition(|arg| arg.starts_with(b"-"));
    let options = Options::parse("a,all A,almost-all", &flags);
    if let Some(cwd) = state.cwd.clone().filter(|_| names.is_empty()) {
        let skips_hidden = !options.has_any(&["all", "almost-all"]);
        let search = DirectorySearch { skips_hidden, exclude_globs: vec!["*/*".to_owned()], ..Default::default() };
        interpreter.output.listed_files.insert(FileRead { search: Some(search), ..FileRead::new(cwd) });
    }
    if flags.iter().any(|flag| flag != b"-1" && flag != b"-d") {
        return interpreter.print_unknown();
    }
    let (cwd, lists_directories) = (state.cwd.clone(), flags.iter().all(|flag| flag != b"-d"));
    if names.is_empty() {
        names.push(b".".to_vec());
    }
    interpreter.output.append(Stream::deferred(move |file_system| {
        let mut lines = Vec::new();
        for name in &names {
            let Some(path) = file_system.resolve_name(cwd.as_deref(), name, SymlinkMode::Follow) else {
                return text::unknown();
            };
            match file_system.get_node(&path) {
                Node::Missing => {}
                Node::Directory(_) if lists_directories && names.len() > 1 => return text::unknown(),
                Node::Directory(_) if lists_directories => {
                    let entries = file_system.list_directory(&path).into_iter().map(|entry| entry.into_encoded_bytes());
                    lines.extend(entries.filter(|entry| !entry.starts_with(b".")));
                }
                _ => lines.push(name.clone()),
            }
        }
        lines.iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect()
    }));
}

pub fn run_pwd(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    match state.cwd() {
        Some(_) if args.iter().any(|arg| arg == b"-P") => run_realpath(interpreter, state, &[b".".to_vec()]),
        Some(cwd) => interpreter.print_line(paths::to_bytes(cwd)),
        None => interpreter.print_unknown(),
    }
}

pub fn run_dirname(interpreter: &mut Interpreter, _: &ShellState, args: &[Text]) {
    for name in Options::parse("", args).operands {
        let parent = text::as_known(name).map(paths::from_bytes).map(|path| path.parent().unwrap_or(&path).to_owned());
        match parent.as_deref().map(paths::to_bytes) {
            Some(b"") => interpreter.print_line(b"."),
            Some(parent) => interpreter.print_line(parent),
            None => interpreter.print_unknown(),
        }
    }
}

pub fn run_basename(interpreter: &mut Interpreter, _: &ShellState, args: &[Text]) {
    let options = Options::parse("a,multiple s,suffix= z,zero", args);
    let (name, suffix): (_, &[u8]) = match *options.operands {
        [name] if options.parsed.is_empty() => (text::base_name(name), b""),
        [name, suffix] if options.parsed.is_empty() && text::is_known(suffix) => (text::base_name(name), suffix),
        _ => return interpreter.print_unknown(),
    };
    interpreter.print_line(name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name));
}

pub fn run_realpath(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse("relative-to= relative-base= s,strip z,zero", args);
    for name in &options.operands {
        match interpreter.resolve_name(state, name, SymlinkMode::Follow).filter(|_| options.parsed.is_empty()) {
            Some(path) => interpreter.print_line(paths::to_bytes(&path)),
            None => interpreter.print_unknown(),
        }
    }
}

pub fn run_readlink(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    if Options::parse("f,canonicalize e,canonicalize-existing m,canonicalize-missing", args).parsed.is_empty() {
        interpreter.print_unknown();
    } else {
        run_realpath(interpreter, state, args);
    }
}

/// The directory is unknown, but the name is sufficient for `$(which git) reset`.
pub fn run_which(interpreter: &mut Interpreter, _: &ShellState, args: &[Text]) {
    for name in Options::parse("", args).operands {
        interpreter.print_line(&text::join_path(&[UNKNOWN_MARKER], name));
    }
}
