//! The git commands that print files which git does not track: the clone's config, and operands of `--no-index`.

use gatepost_core::paths;

use super::context::GitContext;
use crate::options::Options;
use crate::read::{FileRead, FileReads, OutputFilter, RegexSyntax};
use crate::run::Interpreter;
use crate::text::{Text, to_known_string};

/// Returns the reads that the subcommand `verb` prints.
pub(super) fn list_printed_reads(
    interpreter: &Interpreter,
    context: &GitContext,
    verb: &[u8],
    args: &[Text],
) -> FileReads {
    if verb == b"diff" && args.iter().any(|arg| arg == b"--no-index") {
        let options = Options::parse("quiet s,no-patch stat? numstat shortstat name-only name-status", args);
        let prints_patch =
            !options.has_any(&["quiet", "no-patch", "stat", "numstat", "shortstat", "name-only", "name-status"]);
        let names = options.operands.iter().filter(|_| prints_patch);
        return names.flat_map(|name| interpreter.resolve_reads(&context.state, name, None)).collect();
    }
    let build_read = |script| {
        let filter = OutputFilter::Sed { script, is_quiet: true, syntax: RegexSyntax::Extended };
        let config_path = paths::resolve_path(&context.find_common_dir(interpreter)?.join("config"));
        Some(FileRead::new(config_path).with_filters(&[filter]))
    };
    build_config_script(verb, args).and_then(build_read).into_iter().collect()
}

/// Returns a `sed -n` script that selects the lines of the clone's config whose values the subcommand prints.
fn build_config_script(verb: &[u8], args: &[Text]) -> Option<String> {
    const PRINT_URLS: &str = r"/^\s*(push)?url\s*=/p";
    let options = match verb {
        b"remote" => Options::parse("v,verbose", args),
        b"config" => Options::parse("l,list global system name-only f,file= blob=", args),
        _ => return None,
    };
    let remote_name = match (verb, options.operands.as_slice()) {
        (b"remote", []) if options.has("verbose") => return Some(PRINT_URLS.to_owned()),
        (b"remote", [b"get-url" | b"show", name]) => *name,
        (b"remote", _) => return None,
        _ if options.has_any(&["global", "system", "name-only", "file", "blob"]) => return None,
        (_, [b"list"]) => return Some("p".to_owned()),
        (_, []) if options.has("list") => return Some("p".to_owned()),
        (_, [key] | [b"get", key]) if !args.iter().any(|arg| arg.starts_with(b"--unset")) => {
            key.strip_prefix(b"remote.")?.strip_suffix(b".url")?
        }
        _ => return None,
    };
    let remote_name = regex_lite::escape(&to_known_string(remote_name)?);
    Some(format!(r#"/^\[remote "{remote_name}"/,/^\[/!d; {PRINT_URLS}"#))
}
