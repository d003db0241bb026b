//! The `placeholder` gate checks added lines for unfinished work: temporary markers, a model's elision comments,
//! untracked markers, unfilled fields and unresolved items in specifications.
//!
//! It fails closed. It cannot see a stub that carries no marker, nor whether the issue that a marker names exists.

use gatepost_core::{Result, text};
use gatepost_policy as policy;
use gatepost_scan::Text;
use gatepost_scan::placeholder::{self, Options, Rule};
use gatepost_verdict::{Actor, Gate, RuleId, Severity};
use strum::VariantArray;

use crate::content::{Document, MatchSink, RuleMatch};
use crate::gate::{ContentCheck, GateChecks};
use crate::rule_test::{Policies, RuleTest, SPECS_DIRECTORY, TestCase};

pub(crate) struct PlaceholderGate;

impl GateChecks for PlaceholderGate {
    fn content_check(&self) -> Option<ContentCheck> {
        Some(check_document)
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS
            .iter()
            .map(|&rule| build_rule_test(rule, policies))
            .chain([build_never_deferred_test(policies)])
            .collect()
    }
}

/// People leave these markers on purpose. From an agent they indicate requested work that it did not do.
fn is_refused_to_agents_only(rule: Rule) -> bool {
    matches!(rule, Rule::Untracked | Rule::UnfilledField)
}

/// The rule defined by the policy's `neverDefer` words. No exception suppresses it.
const NEVER_DEFERRED: RuleId = RuleId { gate: Gate::Placeholder, name: "never-deferred" };

fn check_document(document: &Document, sink: &mut MatchSink) -> Result<()> {
    let (settings, path) = (&document.settings.effective_policy.policy.placeholder, document.path());
    // The policy file necessarily contains its own markers.
    let is_policy = path.as_bytes() == policy::FILE_NAME.as_bytes();
    let options = Options {
        markers: if is_policy { &[] } else { &settings.markers },
        is_spec: settings.specs.matches(path),
        is_template: settings.templates.matches(path),
        had_fields: &|| {
            document.parent_versions().iter().any(|text| placeholder::uses_fields(&Text::decode(text.as_bytes())))
        },
        question_exists: &|id| document.open_questions().contains(id),
    };
    placeholder::scan(path.as_bytes(), document.text, &options, &mut |placeholder_match| {
        let severity = if !document.settings.is_strict && is_refused_to_agents_only(placeholder_match.rule) {
            Severity::Note
        } else {
            Severity::Deny
        };
        sink.report_match(
            RuleMatch::new(
                RuleId::new(Gate::Placeholder, placeholder_match.rule),
                severity,
                placeholder_match.line,
                placeholder_match.column,
            ),
            || (placeholder_match.message, None),
        );
    });
    settings.never_defer.iter().filter(|_| !is_policy).for_each(|word| check_never_deferred(document, sink, word));
    Ok(())
}

fn check_never_deferred(document: &Document, sink: &mut MatchSink, word: &str) {
    let is_word_character = |character: char| character.is_alphanumeric() || character == '_';
    let lines = Some(document.text.as_str()).filter(|text| text.contains(word)).into_iter().flat_map(str::lines);
    for (number, line) in (1..).zip(lines) {
        let is_whole_word = |&(offset, _): &(usize, _)| {
            !line[..offset].ends_with(is_word_character) && !line[offset + word.len()..].starts_with(is_word_character)
        };
        if let Some((offset, _)) = line.match_indices(word).find(is_whole_word) {
            let rule_match =
                RuleMatch::new(NEVER_DEFERRED, Severity::Deny, number, line[..offset].chars().count() as u32 + 1);
            let message =
                || (format!("the policy never lets {} be deferred; resolve it", text::quote_name(word)), None);
            sink.report_match(RuleMatch { is_suppressible: false, ..rule_match }, message);
        }
    }
}

fn build_never_deferred_test(policies: &Policies) -> RuleTest {
    let test_case = match policies.person.policy.placeholder.never_defer.first() {
        None => TestCase::NotApplicable("the policy lists nothing under neverDefer".to_owned()),
        Some(word) => {
            let deferred = |word| format!("# {word} (#12) gatepost{}allow it can wait", ':');
            TestCase::from_file_contents("doctor", NEVER_DEFERRED, "py", &deferred(word.as_str()), &deferred("TODO"))
        }
    };
    RuleTest { rule: NEVER_DEFERRED, actor: Actor::Person, severity: Severity::Deny, test_case }
}

fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let id = RuleId::new(Gate::Placeholder, rule);
    let actor = if is_refused_to_agents_only(rule) { Actor::Agent } else { Actor::Person };
    // `~` keeps the markers out of this file.
    let code_case = |violation: &str, negative_control| {
        TestCase::from_file_contents("doctor", id, "py", &violation.replace('~', ""), negative_control)
    };
    let spec_case = |violation: &str, negative_control: &str| {
        if policies.for_actor(actor).policy.placeholder.specs.is_empty() {
            return TestCase::NotApplicable("the policy lists no specifications".to_owned());
        }
        TestCase::from_file_contents(SPECS_DIRECTORY, id, "md", violation, negative_control)
    };
    let build_question_table = |row| format!("## Open Questions\n\n| ID | Question | Status |\n|---|---|---|\n{row}\n");
    let question_table = build_question_table("| OQ-1 | How long is the timeout? | Open |");
    let test_case = match rule {
        Rule::Temporary => code_case("debug = True  # DO NOT ~COMMIT", "# a failed step does not commit"),
        Rule::Elision => code_case("# ..~. rest of the ~code unchanged", "def later(): ..."),
        Rule::Untracked => code_case("# TO~DO: handle errors", "# TODO(#12): handle errors"),
        Rule::UnfilledField => code_case("name = \"{~{PROJECT_NAME}}\"", "name = \"${{ PROJECT_NAME }}\""),
        Rule::SpecOpenQuestion => spec_case("The timeout is an OPEN QUESTION.", &question_table),
        Rule::SpecMissingCell => spec_case(&build_question_table("| OQ-2 | | Open |"), &question_table),
        Rule::SpecTbd => spec_case(
            "The timeout is TBD.",
            &format!("The timeout is TBD (needs load figures, OQ-1).\n\n{question_table}"),
        ),
    };
    RuleTest { rule: id, actor, severity: Severity::Deny, test_case }
}
