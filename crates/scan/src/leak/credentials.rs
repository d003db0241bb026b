//! Finds credentials: dispatches each anchor match to the matcher for its form.

use super::anchors::{AnchorTable, split_at_byte};
use super::catalog::{self, PrefixRow};
use super::context::{self, ScannedText, Syntax};
use super::forms::{ValueMatch, assignment, header, jwt, token, url};
use super::kind::{CredentialKind, Form};
use super::report::{Candidate, Source};
use super::table::KINDS;

pub(super) type KindMatch = (&'static CredentialKind, ValueMatch);

#[derive(Clone, Copy)]
enum AnchorTarget {
    /// A literal of the kind at this index of `KINDS`.
    Kind(u16),
    Prefix(PrefixRow),
    /// The last word of a secret's name.
    Name,
    /// The last word of a name that denotes a secret only in some contexts.
    ContextualName,
    Url,
}

#[allow(long_running_const_eval, reason = "the evaluation is linear in the size of prefixes.txt")]
static ANCHORS: AnchorTable<AnchorTarget> = {
    let mut table = AnchorTable::new();
    let mut index = 0;
    while index < KINDS.len() {
        table.insert_all(KINDS[index].anchors().as_bytes(), AnchorTarget::Kind(index as u16));
        index += 1;
    }
    assert!(catalog::PREFIX_ROWS.len() <= u16::MAX as usize, "PrefixRow::offset is too narrow for prefixes.txt");
    let (mut rows, mut index) = (catalog::PREFIX_ROWS.as_bytes(), 0);
    while !rows.is_empty() {
        let (line, rest) = split_at_byte(rows, b'\n');
        if catalog::is_row(line) {
            let (has_head, literals) = catalog::extract_literals(line);
            let row = PrefixRow { index, offset: (catalog::PREFIX_ROWS.len() - rows.len()) as u16, has_head };
            table.insert_all(literals, AnchorTarget::Prefix(row));
            index += 1;
        }
        rows = rest;
    }
    table.insert_all(assignment::NAME_SUFFIXES.as_bytes(), AnchorTarget::Name);
    table.insert_all(context::NAME_SUFFIXES.as_bytes(), AnchorTarget::ContextualName);
    table.insert_all(url::ANCHOR.as_bytes(), AnchorTarget::Url);
    table
};

/// Reports each credential in `text`. `path` is empty unless `text` is the content of a file.
pub(super) fn find_candidates(path: &[u8], text: &str, on_candidate: &mut dyn FnMut(Candidate<'static>)) {
    let scanned = ScannedText::new(path, text);
    let mut report = |matched: Option<KindMatch>, has_precedence: bool| {
        if let Some((kind, ValueMatch { range, normalized, public_prefix, is_allowed_in_fixtures })) = matched {
            on_candidate(Candidate {
                normalized,
                public_prefix,
                is_allowed_in_fixtures,
                has_precedence,
                ..Candidate::new(Source::Kind(kind), range)
            });
        }
    };
    ANCHORS.for_each_match(text.as_bytes(), |offset, literal, target| match target {
        AnchorTarget::Name => {
            report(match_assignment(text, offset + literal.len()), true);
            for item in assignment::list_assigned_items(text, offset + literal.len()) {
                report(item.match_any_kind(), true);
            }
            report(context::match_name(&scanned, offset + literal.len()), false);
        }
        AnchorTarget::ContextualName => report(context::match_name(&scanned, offset + literal.len()), false),
        AnchorTarget::Url => match match_url(text, offset) {
            None => report(Syntax::Url.match_at(&scanned, offset, literal), false),
            matched => report(matched, true),
        },
        AnchorTarget::Prefix(row) => report(match_prefix(row, text, offset, literal), false),
        AnchorTarget::Kind(index) => match &KINDS[usize::from(index)] {
            CredentialKind { form: Form::Context(syntax), .. } => {
                report(syntax.match_at(&scanned, offset, literal), false);
            }
            kind => report(match_kind(kind, text, offset, literal).map(|value| (kind, value)), true),
        },
    });
    context::match_file(&scanned, &mut |matched| report(Some(matched), false));
}

fn match_kind(kind: &CredentialKind, text: &str, offset: usize, literal: &'static str) -> Option<ValueMatch> {
    match &kind.form {
        Form::Header(scheme) => header::match_at(*scheme, text, offset),
        _ if !text[offset..].starts_with(literal) => None,
        Form::Token(token) => token.match_at(text, offset, literal),
        Form::Block(block) => block.match_at(text, offset),
        Form::Jwt => jwt::match_at(text, offset),
        Form::Named(_) | Form::Issuer(_) | Form::Context(_) | Form::Url(_) | Form::Generic => None,
    }
}

fn match_prefix(row: PrefixRow, text: &str, offset: usize, literal: &'static str) -> Option<KindMatch> {
    let (before, rest) = text.as_bytes().split_at(offset);
    if !row.may_match(before, rest.strip_prefix(literal.as_bytes())?) {
        return None;
    }
    let value = row.parse_token().match_at(text, offset, literal)?;
    (!token::is_coincidence(text, &value.range, literal)).then(|| (row.load_kind(), value))
}

fn match_assignment(text: &str, name_end: usize) -> Option<KindMatch> {
    assignment::find_assigned_secret(text, name_end)?.match_any_kind()
}

fn match_url(text: &str, anchor_offset: usize) -> Option<KindMatch> {
    let password = url::match_at(text, anchor_offset)?;
    let kind = url::split_scheme(&text[..anchor_offset]).find_map(|scheme| {
        KINDS.iter().find(|kind| {
            matches!(kind.form, Form::Url(schemes) if schemes.split('|').any(|known| known.eq_ignore_ascii_case(scheme)))
        })
    })?;
    Some((kind, password))
}
