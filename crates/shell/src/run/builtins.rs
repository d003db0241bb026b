//! The commands that change the shell's own state.

use std::mem;
use std::rc::Rc;

use bstr::ByteSlice;

use super::shell_state::{Jump, Variable};
use super::{Interpreter, ShellState, Status, conditions, directories, scripts};
use crate::options::Options;
use crate::programs;
use crate::stream::Stream;
use crate::text::{self, Text};

type Builtin = fn(&mut Interpreter, ShellState, &[Text]) -> Vec<ShellState>;

pub fn find_builtin(name: &[u8]) -> Option<Builtin> {
    Some(match name {
        b"cd" => directories::run_cd,
        b"pushd" => directories::run_pushd,
        b"popd" => directories::run_popd,
        b"[" | b"test" => conditions::run_test,
        b":" | b"true" | b"false" | b"wait" | b"sleep" => |_, state, _| state.finish_with(Status::Unknown),
        b"." | b"source" => scripts::run_source,
        b"eval" => scripts::run_eval,
        b"command" | b"builtin" => run_command,
        b"exec" => run_exec,
        b"export" => |interpreter, state, args| run_declare(interpreter, state, args, Scope::Exported),
        b"local" | b"declare" | b"typeset" => {
            |interpreter, state, args| run_declare(interpreter, state, args, Scope::Local)
        }
        b"readonly" => |interpreter, state, args| run_declare(interpreter, state, args, Scope::Global),
        b"unset" => run_unset,
        b"set" => run_set,
        b"shopt" => run_shopt,
        b"shift" => run_shift,
        b"read" => run_read,
        b"mapfile" | b"readarray" => run_mapfile,
        b"printf" => run_printf,
        b"let" | b"getopts" => invalidate_variables,
        b"trap" => run_trap,
        b"exit" => |_, state, args| start_jump(state, Jump::Exit, args),
        b"return" => |_, state, args| start_jump(state, Jump::Return, args),
        b"break" => |_, state, args| start_jump(state, Jump::Break(parse_count(args)), &[]),
        b"continue" => |_, state, args| start_jump(state, Jump::Continue(parse_count(args)), &[]),
        _ => return None,
    })
}

/// Whether the command's `NAME=value` arguments are expanded as assignments are.
pub fn is_declaration(name: &[u8]) -> bool {
    matches!(name, b"export" | b"local" | b"declare" | b"typeset" | b"readonly")
}

fn parse_count(args: &[Text]) -> usize {
    args.first().and_then(|arg| text::parse_number(arg)).unwrap_or(1)
}

fn start_jump(mut state: ShellState, jump: Jump, args: &[Text]) -> Vec<ShellState> {
    state.jump = Some(jump);
    state.finish_with(Status::from_success(
        args.first().and_then(|code| text::parse_number::<u8>(code)).map(|code| code == 0),
    ))
}

fn run_command(interpreter: &mut Interpreter, state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let (options, words) = Options::parse_leading("v V", args);
    if options.has_any(&["v", "V"]) {
        interpreter.print_unknown();
        return state.finish_with(Status::Unknown);
    }
    interpreter
        .with_depth_limit(|interpreter| interpreter.run_builtin_or_program(state.clone(), words))
        .unwrap_or_else(|| state.finish_with(Status::Unknown))
}

fn run_exec(interpreter: &mut Interpreter, state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let (_, words) = Options::parse_leading("a=", args);
    if words.is_empty() {
        interpreter.print_unknown();
        return state.finish_with(Status::Success);
    }
    interpreter.run_program(&state, words);
    start_jump(state, Jump::Exit, &[])
}

#[derive(PartialEq)]
enum Scope {
    Local,
    Global,
    Exported,
}

fn run_declare(interpreter: &mut Interpreter, mut state: ShellState, args: &[Text], scope: Scope) -> Vec<ShellState> {
    let options = Options::parse("x n g f F p i A", args);
    if options.operands.is_empty() && !options.has_any(&["f", "F"]) {
        let reads = interpreter.list_environment_reads(&state, scope == Scope::Local && !options.has("x"));
        interpreter.output.reads.extend(reads);
    }
    for name in options.operands.iter().filter(|_| options.has("p")).map(|name| name.to_str_lossy()) {
        let reads = interpreter.list_variable_reads(&name, &interpreter.get_values(&state, &name).unwrap_or_default());
        interpreter.output.reads.extend(reads);
    }
    for operand in options.operands.iter().filter(|_| !options.has_any(&["f", "F", "p"])) {
        let assignment = text::parse_assignment(operand);
        let name = assignment.map_or_else(|| operand.to_str_lossy(), |(name, _)| name.into());
        if scope == Scope::Local && !options.has("g") {
            state.shadowed_variables.push((name.to_string(), state.variables.get(&*name).cloned()));
        }
        let values = match assignment {
            _ if scope != Scope::Exported && options.has_any(&["n", "i", "A"]) => vec![text::unknown()],
            Some((_, value)) => vec![value.to_vec()],
            None if scope == Scope::Local && !options.has("x") => Vec::new(),
            None => interpreter.get_values(&state, &name).unwrap_or_default(),
        };
        if scope == Scope::Exported || options.has("x") {
            state.set_variable(&name, Variable { values, exported: !options.has("n") });
        } else {
            interpreter.assign_variable(&mut state, &name, values);
        }
    }
    state.finish_with(Status::Success)
}

fn run_unset(_: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let options = Options::parse("f", args);
    for name in &options.operands {
        if options.has("f") {
            Rc::make_mut(&mut state.functions).remove(*name);
        } else {
            state.unset(&name.to_str_lossy());
        }
    }
    state.finish_with(Status::Success)
}

/// Applies the options that `set` and a new shell share. Returns the letters that were switched on, and the operands.
pub(super) fn apply_shell_options<'a>(state: &mut ShellState, args: &'a [Text]) -> (Text, &'a [Text]) {
    let (mut letters, mut args) = (Text::new(), args.iter());
    while let Some([sign @ (b'-' | b'+'), cluster @ ..]) = args.as_slice().first().map(Vec::as_slice) {
        args.next();
        match cluster {
            b"" | b"-" => {
                letters.push(b'-');
                break;
            }
            b"-rcfile" | b"-init-file" => _ = args.next(),
            [b'-', ..] => {}
            _ => {
                for letter in cluster {
                    let name: &[u8] = match letter {
                        b'a' => b"allexport",
                        b'e' => b"errexit",
                        b'f' => b"noglob",
                        b'o' | b'O' => args.next().map_or(&[], Vec::as_slice),
                        _ => b"",
                    };
                    state.set_option(name, *sign == b'-');
                    letters.extend((*sign == b'-').then_some(letter));
                }
            }
        }
    }
    (letters, args.as_slice())
}

fn run_set(interpreter: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    if args.is_empty() {
        let reads = interpreter.list_environment_reads(&state, true);
        interpreter.output.reads.extend(reads);
    }
    let (letters, operands) = apply_shell_options(&mut state, args);
    if letters.contains(&b'-') || !operands.is_empty() {
        Rc::make_mut(&mut state.arguments).splice(1.., operands.iter().cloned());
    }
    state.finish_with(Status::Success)
}

fn run_shopt(_: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let options = Options::parse("s u", args);
    if let Some(switch) = options.last_of(&["s", "u"]) {
        options.operands.iter().for_each(|name| state.set_option(name, switch == "s"));
    }
    state.finish_with(Status::Unknown)
}

fn run_shift(_: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    // An unknown last argument may expand to several words, so it is never shifted out.
    let ends_with_unknown = state.arguments.last().is_some_and(|last| *last == text::unknown());
    let end = parse_count(args).saturating_add(1).min(state.arguments.len() - usize::from(ends_with_unknown));
    Rc::make_mut(&mut state.arguments).drain(1..end.max(1));
    state.finish_with(Status::Unknown)
}

fn run_read(interpreter: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let options = Options::parse("a= d= i= n= N= p= t= u=", args);
    let delimiter = options.value("d").map_or(b'\n', |argument| argument.first().copied().unwrap_or(0));
    let input = if options.has_any(&["n", "N", "u"]) {
        text::unknown()
    } else {
        interpreter.input.read_text(&interpreter.file_system)
    };
    let (line, rest) = input.split_once_str(&[delimiter]).map_or((&*input, None), |(line, rest)| (line, Some(rest)));
    let is_known = text::is_known(line);
    if is_known {
        interpreter.input = Stream::literal(rest.unwrap_or_default().to_vec());
    }
    let separators = state.field_separators();
    let is_separator = |byte: &u8| separators.contains(byte);
    let trim = |text| <[u8]>::trim_with(text, |blank| blank.is_ascii_whitespace() && is_separator(&(blank as u8)));
    if let Some(array) = options.value("a") {
        let fields = line.split(is_separator).filter(|field| !field.is_empty()).map(Text::from).collect();
        interpreter.assign_variable(&mut state, &array.to_str_lossy(), fields);
    }
    let names = if options.operands.is_empty() { vec![b"REPLY".as_slice()] } else { options.operands };
    let mut unread = trim(line);
    for (index, name) in names.iter().enumerate() {
        let mut parts = unread.splitn(if index + 1 == names.len() { 1 } else { 2 }, is_separator);
        let value = parts.next().filter(|_| is_known).map_or_else(text::unknown, Text::from);
        interpreter.assign_variable(&mut state, &name.to_str_lossy(), vec![value]);
        unread = trim(parts.next().unwrap_or_default());
    }
    state.finish_with(Status::from_success(is_known.then_some(rest.is_some())))
}

fn run_mapfile(interpreter: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let options = Options::parse("t d= n= O= s= u= C= c=", args);
    let is_plain = matches!(options.parsed.as_slice(), [("t", _)]);
    let input =
        if is_plain { mem::take(&mut interpreter.input).read_text(&interpreter.file_system) } else { text::unknown() };
    let name = options.operands.first().map_or("MAPFILE".into(), |name| name.to_str_lossy());
    interpreter.assign_variable(&mut state, &name, input.lines().map(Text::from).collect());
    state.finish_with(Status::Success)
}

fn run_printf(interpreter: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    let (options, operands) = Options::parse_leading("v=", args);
    let formatted = programs::format_printf(operands);
    match options.value("v") {
        Some(name) => interpreter.assign_variable(&mut state, &name.to_str_lossy(), vec![formatted]),
        None => interpreter.print(formatted),
    }
    state.finish_with(Status::LikelySuccess)
}

/// For commands that assign unevaluated values to the variables named in `args`.
fn invalidate_variables(_: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    state.invalidate_arithmetic_targets(&[args.join(&b' '), b" =".to_vec()].concat());
    state.finish_with(Status::Unknown)
}

fn run_trap(_: &mut Interpreter, mut state: ShellState, args: &[Text]) -> Vec<ShellState> {
    if let (_, [code, signals @ ..]) = Options::parse_leading("", args)
        && signals.iter().any(|signal| signal.eq_ignore_ascii_case(b"EXIT") || signal == b"0")
    {
        state.exit_trap = (code != b"-").then(|| code.as_slice().into());
    }
    state.finish_with(Status::Success)
}
