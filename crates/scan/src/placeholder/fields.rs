//! Template fields such as `{{PROJECT_NAME}}` that nobody filled in.

use std::ops::Range;

use super::mention::is_in_code_span;
use super::{OffsetFinding, Options, Rule, Source, format_excerpt};
use crate::language::{self, Language};
use crate::line_context::{self, is_listed, last_word};
use crate::regions::{RegionCursor, RegionKind};

pub(super) fn find_unfilled_fields(source: &Source, options: &Options, findings: &mut Vec<OffsetFinding>) {
    let mut fields = find_field_ranges(source.text).peekable();
    if fields.peek().is_none() || options.is_template || is_template(source.path) {
        return;
    }
    let mut regions = RegionCursor::new(source.text, source.language);
    let mut unfilled = fields.filter(|field| !is_intentional(source, &mut regions, field)).peekable();
    if unfilled.peek().is_none() || (options.had_fields)() {
        return;
    }
    findings.extend(unfilled.map(|field| {
        let message = format!("unfilled field {}; fill it in", format_excerpt(&source.text[field.clone()]));
        OffsetFinding::new(field.start, Rule::UnfilledField, message)
    }));
}

/// Returns the range of each `{{FIELD}}` in `text`, braces included.
pub(super) fn find_field_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    memchr::memmem::find_iter(text.as_bytes(), b"{{").filter_map(|start| {
        let inside = text[start + 2..].trim_start_matches(' ');
        let rest = inside.trim_start_matches(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
        let is_name = inside.len() - rest.len() >= 2 && inside.starts_with(|c: char| c.is_ascii_uppercase());
        let rest = rest.trim_start_matches(' ').strip_prefix("}}")?;
        (is_name && !text[..start].ends_with(['$', '{', '\\'])).then_some(start..text.len() - rest.len())
    })
}

fn is_template(path: &[u8]) -> bool {
    const WORDS: &str = "template templates tmpl tpl skeleton skel scaffold scaffolding boilerplate cookiecutter \
                         stubs snippets prompts partials layouts";
    const EXTENSIONS: &str = "j2 jinja jinja2 hbs handlebars mustache liquid njk twig tera gotmpl vue in example sample \
                              dist stub http rest bru hurl just justfile prompt postman_collection";
    let name = language::get_file_name(path);
    String::from_utf8_lossy(path).split(|c: char| !c.is_alphanumeric()).any(|word| is_listed(word, WORDS))
        || name.split('.').skip(1).any(|extension| is_listed(extension, EXTENSIONS))
        || is_listed(name, "justfile")
}

/// Whether the braces are language syntax, or the surrounding text quotes or substitutes `field`.
fn is_intentional(source: &Source, regions: &mut RegionCursor, field: &Range<usize>) -> bool {
    let text = source.text;
    let (before, after) = (line_context::slice_before(text, field.start), line_context::slice_after(text, field.end));
    let region = regions.advance_to(field.start);
    match region.kind {
        RegionKind::Quoted(_) if source.language.is_tokenised() => {
            is_format_string(text, &region.range) || is_search_pattern(before)
        }
        // A nested initialiser, or an object in a JSX attribute.
        RegionKind::Plain if source.language == Language::CLike => true,
        RegionKind::Plain if source.language == Language::JavaScriptLike => {
            before.ends_with('=') || is_search_pattern(before)
        }
        _ => is_in_code_span(before, after) || is_search_pattern(before),
    }
}

fn is_format_string(text: &str, string: &Range<usize>) -> bool {
    const CALLS: &str = "format formatdoc format_args print println eprint eprintln write writeln writedoc panic \
                         unreachable todo unimplemented bail anyhow ensure assert assert_eq error warn info debug trace \
                         appendformat writeline";
    let preceding =
        &text[text.ceil_char_boundary(string.start.saturating_sub(line_context::MAX_CONTEXT_BYTES))..string.start];
    let has_prefix = preceding.ends_with('$')
        || preceding.ends_with("$@")
        || preceding.ends_with("@$")
        || is_listed(last_word(preceding), "f rf fr");
    let is_argument = || {
        let call = preceding.rsplit_once('(').filter(|(_, arguments)| !arguments.contains([')', ';']));
        call.is_some_and(|(callee, _)| match callee.strip_suffix('!') {
            Some(name) => is_listed(last_word(name), CALLS),
            // Other languages have a plain `print`, which formats nothing.
            None => is_listed(last_word(callee), "format appendformat"),
        })
    };
    has_prefix
        || line_context::slice_after(text, string.end).trim_start_matches(')').starts_with(".format")
        || is_argument()
}

/// Whether `before` opens the first argument of a search or replace call, or the pattern of a `sed` command.
fn is_search_pattern(before: &str) -> bool {
    let is_sed = before.strip_suffix(['/', '|', '#', '@']).is_some_and(|preceding| last_word(preceding) == "s");
    let callee = last_word(before.trim_end_matches(['"', '\'', '`', '/']).trim_end_matches(['(', ' ']));
    is_sed || is_listed(callee, "replace replaceall replacen gsub sub str_replace contains includes")
}
