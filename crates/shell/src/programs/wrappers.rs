//! Programs that run another program.

use bstr::ByteSlice;

use super::readers;
use crate::file_system::SymlinkMode;
use crate::limits::Resource;
use crate::options::Options;
use crate::run::{Interpreter, ShellState};
use crate::stream::Stream;
use crate::text::{self, Text};

/// Runs a wrapper with no relevant effects, which takes `operand_count` operands before the command.
pub fn run_simple_wrapper(
    interpreter: &mut Interpreter,
    state: &ShellState,
    args: &[Text],
    table: &'static str,
    operand_count: usize,
) {
    interpreter.run_program(state, Options::parse_leading(table, args).1.get(operand_count..).unwrap_or_default());
}

pub fn run_env(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let (options, rest) =
        Options::parse_leading("i,ignore-environment u,unset= C,chdir= S,split-string= a,argv0=", args);
    let mut state = state.clone();
    let has_dash = rest.first().is_some_and(|arg| arg == b"-");
    let rest = &rest[usize::from(has_dash)..];
    if has_dash || options.has("ignore-environment") {
        state.clear_environment();
    }
    options.values("unset").for_each(|name| state.unset(&name.to_str_lossy()));
    let words: Vec<_> =
        options.values("split-string").flat_map(text::split_quoted).chain(rest.iter().cloned()).collect();
    run_with_assignments(interpreter, state, options.value("chdir"), &words);
}

pub fn run_sudo(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let table = "u,user= g,group= D,chdir= h,host= p,prompt= C,close-from= R,chroot= T,command-timeout= U,other-user= \
                 r,role= t,type= l,list e,edit";
    let (options, words) = Options::parse_leading(table, args);
    if !options.has_any(&["list", "edit"]) {
        let mut state = state.clone();
        state.export("SUDO_USER", &text::unknown());
        run_with_assignments(interpreter, state, options.value("chdir"), words);
    }
}

fn run_with_assignments(
    interpreter: &mut Interpreter,
    mut state: ShellState,
    directory: Option<&[u8]>,
    mut words: &[Text],
) {
    if let Some(directory) = directory {
        state.cwd = interpreter.resolve_name(&state, directory, SymlinkMode::Follow);
    }
    while let Some((name, value)) = words.first().and_then(|word| text::parse_assignment(word)) {
        state.export(name, value);
        words = &words[1..];
    }
    if words.is_empty() {
        readers::record_printed_variables(interpreter, &state, &[]);
        interpreter.print_unknown();
    }
    interpreter.run_program(&state, words);
}

pub fn run_flock(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    match Options::parse_leading("w,timeout= wait= E,conflict-exit-code=", args).1 {
        [_, option, code] if option == b"-c" || option == b"--command" => {
            interpreter.run_in_new_shell(&state.build_child(), code, &[])
        }
        [_, words @ ..] => _ = interpreter.run_program(state, words),
        [] => {}
    }
}

pub fn run_xargs(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let table = "0,null a,arg-file= d,delimiter= E= e,eof? I= i,replace? L= l,max-lines? n,max-args= P,max-procs= \
                 s,max-chars= r,no-run-if-empty process-slot-var=";
    let (options, words) = Options::parse_leading(table, args);
    if !words.first().is_some_and(|name| super::may_have_effects(name)) {
        match words.first() {
            Some(name) if readers::is_reader(text::base_name(name)) => {
                let mut listed = interpreter.input.listed_files.clone();
                if listed.is_empty() {
                    let names = read_batches(interpreter, state, &options).concat();
                    listed.extend(names.iter().flat_map(|name| interpreter.resolve_reads(state, name, None)));
                }
                readers::record_reads_of_listed_files(interpreter, words, &listed);
            }
            Some(name) if name != b"echo" => {}
            _ => interpreter.output.reads.extend(interpreter.input.reads.iter().cloned()),
        }
        interpreter.record_command(state, &[words, &[text::unknown()]].concat());
        return interpreter.record_unknown_call(words);
    }
    let marker = find_replacement_marker(&options);
    for batch in read_batches(interpreter, state, &options) {
        interpreter.input = Stream::default();
        match marker {
            Some(marker) => run_with_replacement(interpreter, state, words, marker, &batch.join(&b' ')),
            None => _ = interpreter.run_program(state, &[words, &batch].concat()),
        }
    }
}

fn find_replacement_marker<'a>(options: &Options<'a>) -> Option<&'a [u8]> {
    options.value("I").or(options.value("replace")).or(options.has("replace").then_some(b"{}"))
}

/// Returns the arguments that `xargs` adds to each of its calls.
fn read_batches(interpreter: &mut Interpreter, state: &ShellState, options: &Options) -> Vec<Vec<Text>> {
    let input = interpreter.read_file(state, options.value("arg-file").unwrap_or(b"-"));
    let by_line = options.has_any(&["L", "max-lines"]);
    let delimiter = options.value("delimiter").map(text::unescape).or(options.has("null").then(|| vec![0]));
    let lines: Vec<Vec<Text>> = match &delimiter {
        Some(delimiter) => {
            let items = input.split(|byte| Some(byte) == delimiter.first());
            items.filter(|item| !item.is_empty()).map(|item| vec![item.to_vec()]).collect()
        }
        None => input.lines().map(text::split_quoted).filter(|line| !line.is_empty()).collect(),
    };
    match options.value("max-args").and_then(text::parse_number::<usize>) {
        _ if find_replacement_marker(options).is_some() || by_line => lines,
        Some(size) => lines.concat().chunks(size.max(1)).map(<[Text]>::to_vec).collect(),
        None if lines.is_empty() && options.has("no-run-if-empty") => Vec::new(),
        None => vec![lines.concat()],
    }
}

/// Runs `words` with each `marker` replaced by `item`.
pub fn run_with_replacement(
    interpreter: &mut Interpreter,
    state: &ShellState,
    words: &[Text],
    marker: &[u8],
    item: &[u8],
) {
    let size = words.iter().map(|word| word.len() + word.find_iter(marker).count() * item.len()).sum();
    if interpreter.budget.consume(Resource::Bytes, size) {
        interpreter.run_program(state, &words.iter().map(|word| word.replace(marker, item)).collect::<Vec<_>>());
    }
}
