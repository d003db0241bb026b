//! Programs that print the files they are given, or their input. Only what is read is modeled, not their output.

use bstr::ByteSlice;

use super::{inline_code, runners, searchers};
use crate::options::Options;
use crate::read::{DirectorySearch, FileRead, FileReads, OutputFilter, RegexSyntax};
use crate::run::{Interpreter, ShellState};
use crate::text::{self, Text, to_known_string};

/// A call that prints its `operands`, or its input if it has none.
#[derive(Default)]
pub(crate) struct Reader<'a> {
    pub operands: Vec<&'a [u8]>,
    pub filter: Option<OutputFilter>,
    /// `Some` if a directory among the operands is searched.
    pub search: Option<DirectorySearch>,
    /// It prints the names of the files instead of their content, as `grep -l` does.
    pub prints_names: bool,
}

impl Reader<'_> {
    /// Adds the files that the call prints or names to the output. `default_operand` applies if it has no operand.
    pub fn record_output(mut self, interpreter: &mut Interpreter, state: &ShellState, default_operand: &'static [u8]) {
        if self.operands.is_empty() {
            self.operands.push(default_operand);
        }
        let reads = self.operands.iter().flat_map(|name| interpreter.resolve_reads(state, name, self.search.as_ref()));
        let reads = interpreter.apply_filter(reads, self.filter.as_slice());
        if self.prints_names {
            return interpreter.output.listed_files.extend(reads);
        }
        interpreter.output.reads.extend(reads);
        if self.operands == [b"-"] {
            let filter_names = |mut listed: FileRead| {
                listed.search.as_mut()?.name_filters.extend(self.filter.clone());
                Some(listed)
            };
            let listed = interpreter.apply_filter(interpreter.input.listed_files.iter().cloned(), &[]);
            interpreter.output.listed_files.extend(listed.into_iter().filter_map(filter_names));
        }
    }
}

/// Returns `None` if the call prints no content.
type ReaderParser = for<'a> fn(&'a [Text]) -> Option<Reader<'a>>;

fn find_parser(name: &[u8]) -> Option<ReaderParser> {
    Some(match name {
        b"cat" | b"tac" | b"less" | b"more" | b"strings" | b"nl" | b"uniq" | b"column" | b"paste" | b"fold"
        | b"expand" | b"comm" | b"bat" | b"batcat" | b"base64" | b"xxd" | b"od" | b"hexdump" => {
            |args| Some(Reader { operands: Options::parse("", args).operands, ..Reader::default() })
        }
        b"cp" | b"install" => parse_copy_to_output,
        b"dd" => parse_dd,
        b"perl" | b"ruby" => inline_code::parse_line_loop,
        b"tr" => |_| Some(Reader::default()),
        b"sort" => |args| parse_unfiltered("o,output= k,key= t,field-separator= c,check", &["output", "check"], args),
        b"diff" | b"sdiff" => |args| parse_unfiltered("q,brief U= C= x,exclude=", &["brief"], args),
        b"head" => |args| parse_head_or_tail(args, false),
        b"tail" => |args| parse_head_or_tail(args, true),
        b"cut" => parse_cut,
        b"sed" | b"gsed" => parse_sed,
        b"awk" | b"gawk" | b"mawk" => parse_awk,
        b"jq" | b"yq" => parse_jq,
        b"grep" | b"ggrep" => |args| searchers::parse_grep(args, RegexSyntax::Basic),
        b"egrep" => |args| searchers::parse_grep(args, RegexSyntax::Extended),
        b"fgrep" => |args| searchers::parse_grep(args, RegexSyntax::Literal),
        b"rg" => searchers::parse_ripgrep,
        _ => return None,
    })
}

pub fn is_reader(name: &[u8]) -> bool {
    find_parser(name).is_some()
}

/// Returns the filter that the program `name` applies to its input, if it reads no file.
pub(super) fn parse_input_filter(name: &[u8], args: &[Text]) -> Option<OutputFilter> {
    let reader = find_parser(name)?(args)?;
    reader
        .filter
        .filter(|_| !reader.prints_names && reader.operands.is_empty() && (reader.search.is_none() || name == b"rg"))
}

/// Adds the files that the program `name` prints or names to the output.
pub fn record_printed_files(interpreter: &mut Interpreter, state: &ShellState, name: &[u8], args: &[Text]) {
    let inner = runners::find_inner_command(&name.to_str_lossy(), args);
    let (name, args) =
        inner.as_deref().and_then(<[Text]>::split_first).map_or((name, args), |(name, args)| (name.as_slice(), args));
    if name == b"printenv" {
        return record_printed_variables(interpreter, state, &Options::parse("", args).operands);
    }
    inline_code::record_printed_files(interpreter, state, name, args);
    if let Some(reader) = find_parser(name).and_then(|parse| parse(args)) {
        // ripgrep searches the working directory unless its input is a pipe or a file.
        let is_searching = reader.search.is_some() && (name != b"rg" || interpreter.input.is_inherited);
        reader.record_output(interpreter, state, if is_searching { b"." } else { b"-" });
    }
}

/// Adds the sources of the exported variables `names` to the output, or of all if `names` is empty.
pub(super) fn record_printed_variables(interpreter: &mut Interpreter, state: &ShellState, names: &[&[u8]]) {
    let mut reads =
        if names.is_empty() { interpreter.list_environment_reads(state, false) } else { FileReads::default() };
    for name in names.iter().map(|name| name.to_str_lossy()) {
        if state.variables.get(&*name).is_none_or(|variable| variable.exported) {
            let values = interpreter.get_values(state, &name).unwrap_or_default();
            reads.extend(interpreter.list_variable_reads(&name, &values));
        }
    }
    interpreter.output.reads.extend(reads);
}

/// Adds what the command `words` prints or names to the output, if the files `listed` are added to its arguments.
pub(super) fn record_reads_of_listed_files(interpreter: &mut Interpreter, words: &[Text], listed: &FileReads) {
    if let Some(reader) = words.split_first().and_then(|(name, args)| find_parser(text::base_name(name))?(args)) {
        let reads = interpreter.apply_filter(listed.iter().cloned(), reader.filter.as_slice());
        let output = &mut interpreter.output;
        if reader.prints_names { &mut output.listed_files } else { &mut output.reads }.extend(reads);
    }
}

fn parse_copy_to_output(args: &[Text]) -> Option<Reader<'_>> {
    let mut operands = Options::parse("m,mode=", args).operands;
    operands.pop_if(|target| text::is_output_device(target))?;
    Some(Reader { operands, ..Reader::default() })
}

fn parse_dd(args: &[Text]) -> Option<Reader<'_>> {
    let get_setting = |name: &str| args.iter().rev().find_map(|arg| arg.strip_prefix(name.as_bytes()));
    let filter = get_setting("count=").or(get_setting("skip=")).map(|_| OutputFilter::Unknown);
    let reader = Reader { operands: Vec::from_iter(get_setting("if=")), filter, ..Reader::default() };
    get_setting("of=").is_none_or(text::is_output_device).then_some(reader)
}

fn parse_unfiltered<'a>(table: &'static str, silencing_options: &[&str], args: &'a [Text]) -> Option<Reader<'a>> {
    let options = Options::parse(table, args);
    (!options.has_any(silencing_options)).then(|| Reader { operands: options.operands, ..Reader::default() })
}

fn build_reader<'a>(operands: &[&'a [u8]], filter: Option<OutputFilter>) -> Option<Reader<'a>> {
    Some(Reader { operands: operands.to_vec(), filter: filter.or(Some(OutputFilter::Unknown)), ..Reader::default() })
}

fn parse_head_or_tail(args: &[Text], is_tail: bool) -> Option<Reader<'_>> {
    let options = Options::parse("n,lines= c,bytes= s,sleep-interval= pid=", args);
    let short_count =
        args.first().and_then(|arg| arg.strip_prefix(b"-")).filter(|it| it.iter().all(u8::is_ascii_digit));
    let count = options.value("bytes").or(options.value("lines")).or(short_count).unwrap_or(b"10");
    let filter = match (text::parse_number(count), is_tail, options.has("bytes")) {
        (Some(count), false, false) => OutputFilter::from_line_range(1, Some(count)),
        (Some(count), false, true) => OutputFilter::FirstBytes(count),
        (Some(first_line), true, false) if count.starts_with(b"+") => OutputFilter::from_line_range(first_line, None),
        (Some(count), true, false) => OutputFilter::LastLines(count),
        (Some(byte_count), true, true) if !count.starts_with(b"+") => OutputFilter::LastBytes(byte_count),
        // A negative count, a unit or a byte offset selects most of a small file.
        _ => OutputFilter::from_line_range(1, None),
    };
    build_reader(&options.operands, Some(filter))
}

fn parse_cut(args: &[Text]) -> Option<Reader<'_>> {
    let options = Options::parse("d,delimiter= f,fields= c,characters= b,bytes= complement output-delimiter=", args);
    let delimiter = options.value("delimiter").and_then(<[u8]>::first).map_or('\t', |&byte| char::from(byte));
    let list = ["fields", "characters", "bytes"].into_iter().find_map(|name| options.value(name));
    let filter = list.and_then(to_known_string).filter(|_| !options.has("complement"));
    let delimiter = options.has("fields").then_some(delimiter);
    build_reader(&options.operands, filter.map(|list| OutputFilter::Cut { delimiter, list }))
}

fn parse_sed(args: &[Text]) -> Option<Reader<'_>> {
    let options = Options::parse("i,in-place? e,expression= f,file= n,quiet silent E,regexp-extended r", args);
    if options.has("in-place") {
        return None;
    }
    let mut scripts: Vec<_> = options.values("expression").collect();
    let (script_operand, operands) =
        options.operands.split_at_checked(usize::from(!options.has_any(&["expression", "file"])))?;
    scripts.extend(script_operand);
    let syntax = if options.has_any(&["regexp-extended", "r"]) { RegexSyntax::Extended } else { RegexSyntax::Basic };
    let script = to_known_string(&scripts.join(&b'\n')).filter(|_| !options.has("file"));
    let is_quiet = options.has_any(&["quiet", "silent"]);
    build_reader(operands, script.map(|script| OutputFilter::Sed { script, is_quiet, syntax }))
}

fn parse_awk(args: &[Text]) -> Option<Reader<'_>> {
    let options = Options::parse("F,field-separator= v,assign= f,file= i,include=", args);
    let (program, operands) = options.operands.split_at_checked(usize::from(!options.has("file")))?;
    let separator = options.value("field-separator").and_then(to_known_string);
    let program = program.first().and_then(|program| to_known_string(program));
    (!options.has("include")).then_some(())?;
    build_reader(operands, program.map(|program| OutputFilter::Awk { program, separator }))
}

fn parse_jq(args: &[Text]) -> Option<Reader<'_>> {
    let options = Options::parse("n,null-input i,inplace indent= arg= argjson=", args);
    (!options.has_any(&["null-input", "inplace"])).then_some(())?;
    let (query, operands) = options.operands.split_first().map_or((&b"."[..], &[][..]), |(query, rest)| (*query, rest));
    build_reader(operands, to_known_string(query).map(OutputFilter::JsonQuery))
}
