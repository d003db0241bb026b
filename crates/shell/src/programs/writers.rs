//! Programs that create, change or remove the files they are given.

use std::mem;

use bstr::ByteSlice;
use gatepost_core::paths;

use crate::file_system::{Node, SymlinkMode};
use crate::options::Options;
use crate::run::{Interpreter, ShellState};
use crate::stream::Stream;
use crate::text::{self, Text};
use crate::{Content, WriteMode};

pub fn run_rm(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse("r,recursive R d,dir", args);
    let recursive = options.has_any(&["recursive", "R"]);
    // rm refuses these two names.
    for name in options.operands.iter().filter(|name| !matches!(text::base_name(name), b"." | b"..")) {
        let Some(path) = interpreter.resolve_name(state, name, SymlinkMode::NoFollow) else { continue };
        let is_removed = match interpreter.file_system.get_node(&path) {
            Node::Directory(_) => {
                recursive || options.has("dir") && interpreter.file_system.list_directory(&path).is_empty()
            }
            Node::File(_) => !name.ends_with(b"/"),
            _ => true,
        };
        if is_removed && !options.asks_for_help {
            interpreter.report_removal(&path, recursive);
        }
    }
}

pub fn run_rmdir(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    for name in Options::parse("", args).operands {
        let is_empty_directory = |path: &_| {
            interpreter.file_system.is_directory(path) && interpreter.file_system.list_directory(path).is_empty()
        };
        if let Some(path) =
            interpreter.resolve_name(state, name, SymlinkMode::NoFollow).filter(|path| is_empty_directory(path))
        {
            interpreter.report_removal(&path, false);
        }
    }
}

pub fn run_mkdir(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    for name in Options::parse("m,mode=", args).operands {
        if let Some(path) = interpreter.resolve_name(state, name, SymlinkMode::Follow) {
            interpreter.file_system.plan_directory(&path);
        }
    }
}

/// Generates a unique placeholder name.
pub fn run_mktemp(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse("d,directory p= tmpdir? t suffix= u,dry-run", args);
    let template = options.operands.first().copied();
    let directory = match options.value("p").or(options.value("tmpdir")) {
        Some(directory) => directory.to_vec(),
        None if template.is_some() && !options.has_any(&["t", "tmpdir"]) => Text::new(),
        None => interpreter.get_environment_variable(state, "TMPDIR").unwrap_or_else(|| b"/tmp".to_vec()),
    };
    interpreter.temporary_file_count += 1;
    let mut name = text::join_path(&directory, template.unwrap_or(b"tmp.XXXXXXXXXX"));
    name.extend(format!("-{}", interpreter.temporary_file_count).bytes());
    if let Some(path) =
        interpreter.resolve_name(state, &name, SymlinkMode::NoFollow).filter(|_| !options.has("dry-run"))
    {
        let node =
            if options.has("directory") { Node::Directory(None) } else { Node::File(Content::Literal(Text::new())) };
        interpreter.file_system.plan_node(&path, node);
    }
    interpreter.print_line(&name);
}

pub fn run_touch(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse("c,no-create d,date= r,reference= t= time= h,no-dereference", args);
    let symlink_mode = if options.has("no-dereference") { SymlinkMode::NoFollow } else { SymlinkMode::Follow };
    for name in &options.operands {
        if !options.has("no-create")
            || interpreter.file_system.look_up(state.cwd(), name, symlink_mode) != Node::Missing
        {
            interpreter.report_write_by_name(state, name, symlink_mode, WriteMode::Touch);
        }
    }
}

pub fn run_chmod(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    // A mode such as `-x` looks like an option.
    let is_mode = |arg: &&Text| matches!(arg.as_slice(), [b'-', b'r' | b'w' | b'x' | b'X' | b's' | b't', ..]);
    let options = Options::parse("R,recursive reference=", args);
    let mut names = options.operands.iter().copied();
    let mode = match args.iter().find(is_mode) {
        _ if options.has("reference") => None,
        Some(mode) => Some(mode.as_slice()),
        None => names.next(),
    };
    let write_mode =
        WriteMode::Chmod { executable: mode.and_then(parse_owner_execute_bit), recursive: options.has("recursive") };
    for name in names {
        if let Some(path) = interpreter.resolve_name(state, name, SymlinkMode::Follow) {
            interpreter.report_write(path, write_mode.clone());
        }
    }
}

fn parse_owner_execute_bit(mode: &[u8]) -> Option<bool> {
    if let Ok(bits) = u32::from_str_radix(mode.to_str().ok()?, 8) {
        return Some(bits & 0o100 != 0);
    }
    mode.rsplit_str(",").find_map(|clause| {
        let (who, change) = clause.split_at(clause.find_byteset("+-=")?);
        let is_owner = who.is_empty() || who.find_byteset("ua").is_some();
        match (change[0], change.contains(&b'x')) {
            (b'=', has_execute) => Some(has_execute),
            (sign, has_execute) => has_execute.then_some(sign == b'+'),
        }
        .filter(|_| is_owner)
    })
}

pub fn run_tee(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse("a,append", args);
    let input = mem::take(&mut interpreter.input);
    let write_mode = if options.has("append") { WriteMode::Append } else { WriteMode::Replace };
    for name in &options.operands {
        interpreter.report_write_by_name(state, name, SymlinkMode::Follow, write_mode(input.to_content()));
    }
    interpreter.output.append(input);
}

pub fn run_sed(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse("i,in-place? e,expression= f,file= l,line-length= follow-symlinks", args);
    if !options.has("in-place") {
        return interpreter.print_unknown();
    }
    // BSD's sed takes the backup suffix as the next word, which is then usually empty.
    let skipped = usize::from(options.operands.first().is_some_and(|first| first.is_empty()))
        + usize::from(!options.has_any(&["expression", "file"]));
    let symlink_mode = if options.has("follow-symlinks") { SymlinkMode::Follow } else { SymlinkMode::NoFollow };
    for name in options.operands.iter().skip(skipped) {
        edit_in_place(interpreter, state, name, symlink_mode, options.value("in-place"));
    }
}

pub fn run_perl(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let (options, operands) = Options::parse_leading("i? e= E= I= M? m? F? x? C? D? V?", args);
    if !options.has("i") {
        return interpreter.record_unknown_call(args);
    }
    for name in operands.iter().skip(usize::from(!options.has_any(&["e", "E"]))) {
        edit_in_place(interpreter, state, name, SymlinkMode::NoFollow, options.value("i"));
    }
}

fn edit_in_place(
    interpreter: &mut Interpreter,
    state: &ShellState,
    name: &[u8],
    symlink_mode: SymlinkMode,
    backup_suffix: Option<&[u8]>,
) {
    let Some(path) = interpreter.resolve_name(state, name, symlink_mode) else { return };
    let may_be_file = match interpreter.file_system.look_up(state.cwd(), name, SymlinkMode::Follow) {
        Node::Directory(_) => false,
        // Exclude a glob that matched nothing.
        Node::Missing => name.find_byteset("*?").is_none(),
        _ => true,
    };
    if may_be_file {
        if let Some(suffix) = backup_suffix.filter(|suffix| !suffix.contains(&b'*')) {
            interpreter.report_write_by_name(
                state,
                &[paths::to_bytes(&path), suffix].concat(),
                SymlinkMode::NoFollow,
                WriteMode::Replace(Content::Unknown),
            );
        }
        interpreter.report_write(path, WriteMode::Edit);
    }
}

pub fn run_dd(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let setting = |name: &str| args.iter().rev().find_map(|arg| arg.strip_prefix(name.as_bytes()));
    let Some(name) = setting("of=") else { return interpreter.print_unknown() };
    let is_partial_write =
        setting("conv=").is_some_and(|list| list.contains_str("notrunc")) || setting("seek=").is_some();
    interpreter.report_write_by_name(
        state,
        name,
        SymlinkMode::Follow,
        if is_partial_write { WriteMode::Edit } else { WriteMode::Replace(Content::Unknown) },
    );
}

pub fn run_shred(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse("n,iterations= s,size= random-source= u remove?", args);
    for name in &options.operands {
        interpreter.report_write_by_name(state, name, SymlinkMode::Follow, WriteMode::Replace(Content::Unknown));
        if let Some(path) = interpreter.resolve_name(state, name, SymlinkMode::NoFollow)
            && options.has_any(&["u", "remove"])
            && !interpreter.file_system.is_directory(&path)
        {
            interpreter.report_removal(&path, false);
        }
    }
}

pub fn run_truncate(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse("s,size= r,reference=", args);
    let write_mode = if options.value("size") == Some(b"0") {
        WriteMode::Replace(Content::Literal(Text::new()))
    } else {
        WriteMode::Edit
    };
    for name in &options.operands {
        interpreter.report_write_by_name(state, name, SymlinkMode::Follow, write_mode.clone());
    }
}

pub fn run_sort(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse("o,output= k,key= t,field-separator= S,buffer-size= T,temporary-directory=", args);
    write_outputs(interpreter, state, options.values("output"), &Content::Unknown);
    interpreter.print_unknown();
}

pub fn run_curl(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let table = "o,output= O,remote-name output-dir= A= b= c= C= d= D= e= E= F= H= K= m= r= T= u= U= w= x= X= y= Y= z=";
    let options = Options::parse(table, args);
    let mut state = state.clone();
    if let Some(directory) = options.value("output-dir") {
        state.cwd = interpreter.resolve_name(&state, directory, SymlinkMode::Follow);
    }
    let remote_names =
        options.operands.iter().filter(|_| options.has("remote-name")).filter_map(|url| find_url_file_name(url));
    report_download(interpreter, &state, options.values("output").chain(remote_names));
}

pub fn run_wget(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let table = "O,output-document= a= A= D= e= i= l= o= P,directory-prefix= R= t= T= U= w= spider";
    let options = Options::parse(table, args);
    // wget chooses another name instead of replacing a file.
    let is_missing =
        |name: &&[u8]| interpreter.file_system.look_up(state.cwd(), name, SymlinkMode::NoFollow) == Node::Missing;
    let uses_url_names = !options.has_any(&["output-document", "directory-prefix", "spider"]);
    let url_names = options.operands.iter().filter(|_| uses_url_names).filter_map(|url| find_url_file_name(url));
    let names: Vec<_> = options.values("output-document").chain(url_names.filter(is_missing)).collect();
    report_download(interpreter, state, names);
}

/// Returns the last component of the path of `url`, unless it has a query.
fn find_url_file_name(url: &[u8]) -> Option<&[u8]> {
    let (_, name) = url.split_once_str("://")?.1.rsplit_once_str("/")?;
    Some(name).filter(|name| !name.is_empty() && name.find_byteset("?#").is_none())
}

/// Prints the text that represents the current call's download, and writes it to the files `names`.
fn report_download<'a>(interpreter: &mut Interpreter, state: &ShellState, names: impl IntoIterator<Item = &'a [u8]>) {
    let download = interpreter.build_download_text();
    write_outputs(interpreter, state, names, &Content::Literal(download.clone()));
    interpreter.output.append(Stream::download(download));
}

fn write_outputs<'a>(
    interpreter: &mut Interpreter,
    state: &ShellState,
    names: impl IntoIterator<Item = &'a [u8]>,
    content: &Content,
) {
    for name in names.into_iter().filter(|name| *name != b"-") {
        interpreter.report_write_by_name(state, name, SymlinkMode::Follow, WriteMode::Replace(content.clone()));
    }
}
