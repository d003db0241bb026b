//! The text that `gh` and `glab` send to a code host.

use bstr::ByteSlice;

use crate::options::Options;
use crate::run::{Interpreter, ShellState};
use crate::stream::Stream;
use crate::text::{self, Text};
use crate::{Content, Effect, Publication};

const GH_TABLE: &str = "R,repo= b,body= t,title= n,notes= d,desc? subject= comment? F,body-file= notes-file= \
                        a,add? B,base= H,head= l,label= f,filename?";
const GLAB_TABLE: &str = "R,repo= m,message= t,title= d,description= N,notes= F,notes-file= l,label= f,filename?";
const API_TABLE: &str = "f,raw-field= F,field= input= H,header= X,method= q,jq= hostname=";
const SUBJECTS: [&[u8]; 7] = [b"pr", b"mr", b"issue", b"release", b"gist", b"snippet", b"discussion"];
const VERBS: [&[u8]; 11] =
    [b"create", b"new", b"comment", b"note", b"edit", b"update", b"review", b"close", b"reopen", b"merge", b"upload"];

pub(super) fn run_glab(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    report_publication(interpreter, state, "glab", args);
    interpreter.record_unknown_call(args);
}

/// Reports what the call of `program`, `gh` or `glab`, publishes.
pub(super) fn report_publication(interpreter: &mut Interpreter, state: &ShellState, program: &str, args: &[Text]) {
    let is_api_call = args.first().is_some_and(|arg| arg == b"api");
    let command_table = if program == "gh" { GH_TABLE } else { GLAB_TABLE };
    let options = Options::parse(if is_api_call { API_TABLE } else { command_table }, args);
    let (command_words, (texts, file_names)) = match *options.operands {
        _ if options.asks_for_help => return,
        _ if is_api_call => (&options.operands[..1], list_api_fields(&options)),
        [subject, verb, ..] if SUBJECTS.contains(&subject) && VERBS.contains(&verb) => {
            (&options.operands[..2], list_command_fields(&options))
        }
        _ => return,
    };
    let mut stream = Stream::default();
    for text in texts {
        stream.append(Stream::literal([text, b"\n"].concat()));
    }
    for name in file_names {
        stream.append(interpreter.open_stream(state, name));
    }
    let text = if let Content::Literal(text) = stream.to_content() { text } else { Text::new() };
    if !text.is_empty() || !stream.reads.is_empty() {
        let command = format!("{program} {}", command_words.join(&b' ').as_bstr());
        let text = text.replace([text::UNKNOWN_MARKER], "\n");
        interpreter.report_effect(Effect::Publish(Publication { command, text, reads: stream.reads }));
    }
}

/// The literal texts, and the names of the files whose content is sent.
type Fields<'a> = (Vec<&'a [u8]>, Vec<&'a [u8]>);

fn list_api_fields<'a>(options: &Options<'a>) -> Fields<'a> {
    let (mut texts, mut file_names): Fields =
        (options.values("raw-field").collect(), options.values("input").collect());
    for field in options.values("field") {
        match field.split_once_str("=").and_then(|(_, value)| value.strip_prefix(b"@")) {
            Some(name) => file_names.push(name),
            None => texts.push(field),
        }
    }
    // These endpoints exist to receive a credential.
    let stores_secret = options
        .operands
        .iter()
        .any(|endpoint| endpoint.split_str("/").any(|segment| matches!(segment, b"secrets" | b"variables" | b"hooks")));
    if stores_secret { Fields::default() } else { (texts, file_names) }
}

/// An option such as `--comment` has a value for some verbs only, so every operand counts as text too.
fn list_command_fields<'a>(options: &Options<'a>) -> Fields<'a> {
    let mut file_names: Vec<_> = options.values("body-file").chain(options.values("notes-file")).collect();
    let texts = options.parsed.iter().filter_map(|(_, value)| *value).chain(options.operands[2..].iter().copied());
    let texts = texts.filter(|text| !file_names.contains(text) && !text.iter().all(u8::is_ascii_digit)).collect();
    match *options.operands {
        [b"gist" | b"snippet", b"create" | b"new", ref names @ ..] => {
            file_names.extend(names);
            // Without a file, the input is published.
            file_names.push(b"-");
        }
        [b"gist", b"edit", _, ref names @ ..] | [b"release", b"create" | b"upload", _, ref names @ ..] => {
            file_names.extend(names)
        }
        _ => {}
    }
    (texts, file_names)
}
