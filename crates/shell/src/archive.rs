//! The calls of `tar` and `unzip` that replace existing files. Only the archive says which, so they have no effects.

use std::path::PathBuf;

use gatepost_core::paths;

use crate::Command;
use crate::options::{self, Options};
use crate::text::{self, Text};

const TAR_OPTIONS: &str = "x,extract get f,file= C,directory= strip-components= exclude= k,keep-old-files skip-old-files \
    keep-newer-files backup? O,to-stdout to-command= one-top-level? transform= xform= wildcards T,files-from= \
    X,exclude-from= I,use-compress-program= b,blocking-factor= owner= group= mode=";
const UNZIP_OPTIONS: &str = "o d= P= c j l n p t v Z";
/// With these, existing files are kept, or the names in the archive do not say which are replaced.
const UNEVALUATED_TAR_OPTIONS: [&str; 11] = [
    "keep-old-files",
    "skip-old-files",
    "keep-newer-files",
    "backup",
    "to-stdout",
    "to-command",
    "one-top-level",
    "transform",
    "xform",
    "files-from",
    "exclude-from",
];

/// A call that unpacks an archive file over the files in `directory`.
#[derive(Debug)]
pub struct Extraction {
    pub directory: PathBuf,
    /// The program and the arguments that print the name of each extracted member, and write nothing.
    pub listing_command: (&'static str, Vec<PathBuf>),
    /// The leading components that are removed from each name.
    pub stripped_count: usize,
}

impl Extraction {
    /// Reads no file.
    pub fn from_command(command: &Command) -> Option<Self> {
        let parse = match command.program.as_str() {
            "tar" | "gtar" | "bsdtar" => Self::parse_tar,
            "unzip" => Self::parse_unzip,
            _ => return None,
        };
        let cwd = command.directory.as_ref().filter(|_| command.host.is_none())?;
        let args = command.arguments.iter().map(|argument| text::as_known(argument.as_bytes()).map(Text::from));
        parse(args.collect::<Option<_>>()?, &|name| cwd.join(paths::from_bytes(name)))
    }

    fn parse_tar(args: Vec<Text>, resolve: &dyn Fn(&[u8]) -> PathBuf) -> Option<Self> {
        let args = expand_traditional_options(args);
        let options = Options::parse(TAR_OPTIONS, &args);
        if !options.has_any(&["extract", "get"]) || options.has_any(&UNEVALUATED_TAR_OPTIONS) {
            return None;
        }
        let mut arguments = vec!["-tf".into(), resolve(options.value("file").filter(|name| *name != b"-")?)];
        arguments.extend(options.values("exclude").map(|glob| paths::from_bytes(&[b"--exclude=", glob].concat())));
        arguments.extend(options.has("wildcards").then(|| "--wildcards".into()));
        arguments.extend([&b"--"[..]].into_iter().chain(options.operands.iter().copied()).map(paths::from_bytes));
        Some(Self {
            directory: resolve(options.value("directory").unwrap_or(b".")),
            listing_command: ("tar", arguments),
            stripped_count: options.value("strip-components").map_or(Some(0), text::parse_number)?,
        })
    }

    /// Without `-o`, `unzip` prompts before it replaces a file.
    fn parse_unzip(args: Vec<Text>, resolve: &dyn Fn(&[u8]) -> PathBuf) -> Option<Self> {
        let options = Options::parse(UNZIP_OPTIONS, &args);
        if !options.has("o") || options.has_any(&["c", "j", "l", "n", "p", "t", "v", "Z"]) {
            return None;
        }
        // The operands after `-x` are the members to exclude.
        let exclusion_index = args.iter().position(|arg| arg == b"-x").unwrap_or(args.len());
        let included_count = Options::parse(UNZIP_OPTIONS, &args[..exclusion_index]).operands.len();
        let (included, excluded) = options.operands.split_at_checked(included_count)?;
        let (archive, members) = included.split_first()?;
        let to_argument = |name: &&[u8]| (!name.starts_with(b"-")).then(|| paths::from_bytes(name));
        let mut arguments = vec!["-Z1".into(), resolve(archive)];
        arguments.extend(members.iter().filter_map(to_argument));
        arguments.extend((!excluded.is_empty()).then(|| "-x".into()));
        arguments.extend(excluded.iter().filter_map(to_argument));
        Some(Self {
            directory: resolve(options.value("d").unwrap_or(b".")),
            listing_command: ("unzip", arguments),
            stripped_count: 0,
        })
    }
}

/// Converts `xfC ARCHIVE DIRECTORY` to `-x -f ARCHIVE -C DIRECTORY`: the values follow the word, in its order.
fn expand_traditional_options(args: Vec<Text>) -> Vec<Text> {
    let (mut expanded, mut args) = (Vec::new(), args.into_iter().peekable());
    for letter in args.next_if(|first| !first.starts_with(b"-")).unwrap_or_default() {
        expanded.push(vec![b'-', letter]);
        if options::requires_value(TAR_OPTIONS, letter) {
            expanded.extend(args.next());
        }
    }
    expanded.extend(args);
    expanded
}
