//! Parses git's command line: global options, aliases and the subcommand.

pub mod action;
mod checkout;
mod config;
mod context;
mod history;
mod index;
mod plumbing;
mod reads;
mod refs;
mod repositories;
mod stash;
mod subcommands;

use bstr::ByteSlice;

use crate::Effect;
use crate::options::Options;
use crate::programs;
use crate::run::{Interpreter, ShellState};
use crate::stream::Stream;
use crate::text::{self, Text};
use action::{Action, Word};
use context::GitContext;

/// The input of a subcommand's parser.
struct SubcommandCall<'c, 'm> {
    interpreter: &'c mut Interpreter<'m>,
    context: &'c GitContext,
    args: &'c [Text],
    options: Options<'c>,
}

fn to_word(text: &[u8]) -> Word {
    text::as_known(text).map_or(Word::Unknown, |known| Word::Known(known.into()))
}

fn to_words(texts: &[&[u8]]) -> Vec<Word> {
    texts.iter().copied().map(to_word).collect()
}

impl SubcommandCall<'_, '_> {
    fn operand(&self, index: usize) -> Option<Word> {
        self.options.operands.get(index).copied().map(to_word)
    }

    fn uses_alternate_index(&self) -> bool {
        self.context.state.get_exported("GIT_INDEX_FILE").is_some() || self.options.has("index-output")
    }

    /// The operands from `first` on, and the pathspecs of `--pathspec-from-file`.
    fn collect_pathspecs(&mut self, first: usize) -> Vec<Word> {
        let mut paths = to_words(self.options.operands.get(first..).unwrap_or_default());
        if let Some(name) = self.options.value("pathspec-from-file") {
            paths.extend(self.read_pathspec_file(name, self.options.has("pathspec-file-nul")));
        }
        paths
    }

    fn read_pathspec_file(&mut self, file: &[u8], ends_with_nul: bool) -> Vec<Word> {
        let list = self.interpreter.read_file(&self.context.state, file);
        list.split_str(if ends_with_nul { "\0" } else { "\n" }).filter(|path| !path.is_empty()).map(to_word).collect()
    }
}

/// Reports a git `action` that another program performs.
pub fn report_action(interpreter: &mut Interpreter, state: &ShellState, action: Action) {
    let call = GitContext::new(state).build_call(interpreter, action, false);
    interpreter.report_effect(Effect::Git(call));
}

pub fn run_git(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let context = GitContext::new(state);
    dispatch_subcommand(interpreter, context, args, &mut Vec::new());
}

/// `expanded` lists the aliases expanded so far, to detect cycles.
fn dispatch_subcommand(
    interpreter: &mut Interpreter,
    mut context: GitContext,
    args: &[Text],
    expanded: &mut Vec<Text>,
) {
    let (verb, args) = context.read_global_options(interpreter, args).split_first().unzip();
    let (verb, args) = (verb.map_or(b"help".as_slice(), Vec::as_slice), args.unwrap_or_default());
    let first_effect = interpreter.effects.len();
    let (action, skips_hooks) = if let Some((table, parse)) = subcommands::find_subcommand(verb) {
        let options = Options::parse(table, args);
        let skips_hooks = options.has("no-verify");
        let (action, output) = interpreter.capture_output(|interpreter| match options.asks_for_help {
            true => Action::Read,
            false => parse(&mut SubcommandCall { interpreter, context: &context, args, options }),
        });
        interpreter.output.append(if output.is_empty() { Stream::unknown() } else { output });
        let reads = reads::list_printed_reads(interpreter, &context, verb, args);
        interpreter.output.reads.extend(reads);
        if let Some(reader) = (verb == b"grep").then(|| programs::parse_git_grep(args)).flatten() {
            reader.record_output(interpreter, &context.state, b".");
        }
        let skips_hooks = skips_hooks && action != Action::Read;
        (action, skips_hooks)
    } else if let Some(alias) =
        context.find_alias(interpreter, verb).filter(|_| !expanded.iter().any(|name| name == verb))
    {
        expanded.push(verb.to_vec());
        interpreter.with_depth_limit(|interpreter| match alias.strip_prefix(b"!") {
            Some(code) => run_shell_alias(interpreter, &context, code, args),
            None => dispatch_subcommand(interpreter, context, &[&text::split_quoted(&alias), args].concat(), expanded),
        });
        return;
    } else {
        interpreter.record_unknown_call(args);
        (if text::is_known(verb) { Action::Extension } else { Action::Unknown }, false)
    };
    // Order the call before the writes and commands that it causes.
    let mut call = context.build_call(interpreter, action, skips_hooks);
    if matches!(verb, b"checkout" | b"read-tree" | b"reset" | b"restore" | b"switch") {
        call.settings.extend(args.iter().take_while(|arg| *arg != b"--").filter_map(|arg| parse_recurse_option(arg)));
    }
    let nested_effect_count = interpreter.effects.len() - first_effect;
    interpreter.report_effect(Effect::Git(call));
    interpreter.effects[first_effect..].rotate_left(nested_effect_count);
}

/// The setting that `--recurse-submodules`, its negation or an abbreviation of either stands for.
fn parse_recurse_option(arg: &[u8]) -> Option<(String, Option<String>)> {
    let is_enabled = arg.starts_with(b"--rec");
    (is_enabled || arg.starts_with(b"--no-rec")).then(|| ("submodule.recurse".to_owned(), Some(is_enabled.to_string())))
}

fn run_shell_alias(interpreter: &mut Interpreter, context: &GitContext, code: &[u8], args: &[Text]) {
    let code = if args.is_empty() { code.to_vec() } else { [code, b" \"$@\""].concat() };
    let state = context.build_child_state(interpreter);
    interpreter.run_in_new_shell(&state, &code, &[&[b"git".to_vec()], args].concat());
}
