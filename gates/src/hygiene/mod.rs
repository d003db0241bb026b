//! The `hygiene` gate checks for what breaks a repository for everyone who clones it: conflict markers, large new
//! files, names that some systems cannot check out, and gitlinks and symbolic links that work in one checkout only.
//!
//! It fails closed. It cannot see an old file that grows.

mod local_entries;

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_repo::{Kind, NewName};
use gatepost_scan::conflict;
use gatepost_verdict::{Actor, Gate, RuleId, Severity};
pub(crate) use local_entries::{EMBEDDED_REPOSITORY_MESSAGE, check_link};
use strum::VariantArray;

use crate::content::{Document, MAX_NEW_FILE_BYTES, MatchSink, RuleMatch};
use crate::gate::{ContentCheck, GateChecks};
use crate::rule_test::{Policies, RuleTest, TestCase, TestFile};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    ConflictMarker,
    LargeFile,
    CaseCollision,
    WindowsName,
    EmbeddedRepository,
    LocalLink,
}

impl Rule {
    pub(crate) fn id(self) -> RuleId {
        RuleId::new(Gate::Hygiene, self)
    }
}

pub(crate) struct HygieneGate;

impl GateChecks for HygieneGate {
    fn content_check(&self) -> Option<ContentCheck> {
        Some(check_document)
    }

    fn build_rule_tests(&self, _: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().copied().map(build_rule_test).collect()
    }
}

fn check_document(document: &Document, sink: &mut MatchSink) -> Result<()> {
    conflict::scan(document.text, &mut |line| {
        let message = || ("a conflict marker; finish resolving the conflict".to_owned(), None);
        sink.report_match(RuleMatch::new(Rule::ConflictMarker.id(), Severity::Deny, line, 1), message);
    });
    Ok(())
}

pub(crate) fn check_new_file_size(size: u64) -> Option<(Rule, String)> {
    let advice = "would stay in every clone for good; keep it in LFS, or out of git";
    (size > MAX_NEW_FILE_BYTES)
        .then(|| (Rule::LargeFile, format!("a new file over {} MiB ({size} bytes) {advice}", MAX_NEW_FILE_BYTES >> 20)))
}

pub(crate) fn check_name(name: &NewName) -> impl Iterator<Item = (Rule, String)> {
    let collision = name.case_conflict.as_ref().map(|conflicting_name| {
        format!(
            "differs from {conflicting_name} only by case or Unicode normalization, so macOS or Windows keeps just one"
        )
    });
    let windows_error =
        find_windows_name_error(name.path.file_name()).map(|reason| format!("Windows cannot check this out: {reason}"));
    [(Rule::CaseCollision, collision), (Rule::WindowsName, windows_error)]
        .into_iter()
        .filter_map(|(rule, message)| Some((rule, message?)))
}

fn find_windows_name_error(name: &[u8]) -> Option<String> {
    let stem = name.split_str(".").next().unwrap_or_default().trim_ascii_end().to_ascii_uppercase();
    let is_device = matches!(
        &stem[..],
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | b"CONIN$"
            | b"CONOUT$"
            | [b'C', b'O', b'M', b'1'..=b'9']
            | [b'L', b'P', b'T', b'1'..=b'9']
    );
    if let Some(byte) = name.iter().find(|byte| **byte < b' ' || br#"<>:"|?*\"#.contains(byte)) {
        Some(format!("a name may not contain '{}'", byte.escape_ascii()))
    } else if is_device {
        Some(format!("{} names a device", stem.as_bstr()))
    } else if matches!(name, [.., b'.' | b' ']) && !matches!(name, b"." | b"..") {
        Some("a name may not end with a dot or a space".to_owned())
    } else {
        (!name.is_utf8()).then(|| "a name must be valid Unicode".to_owned())
    }
}

fn build_rule_test(rule: Rule) -> RuleTest {
    let id = rule.id();
    let file_with_name = |name: &str| TestFile::new(format!("doctor/{name}"), "a name\n");
    // Zeros are the cheapest content for git and the scans.
    let file_with_size = |name: &str, size: u64| TestFile::new(format!("doctor/{name}"), vec![0; size as usize]);
    let test_case = match rule {
        Rule::ConflictMarker => {
            let conflict = format!("{} HEAD\nours\n=======\ntheirs\n{} topic", "<".repeat(7), ">".repeat(7));
            TestCase::from_file_contents("doctor", id, "rst", &conflict, "Heading\n=======")
        }
        Rule::LargeFile => TestCase::Commit {
            violation: file_with_size("over.bin", MAX_NEW_FILE_BYTES + 1),
            negative_control: file_with_size("under.bin", MAX_NEW_FILE_BYTES),
        },
        Rule::CaseCollision => TestCase::Commit {
            violation: TestFile::new(gatepost_policy::FILE_NAME.to_uppercase(), "a name\n"),
            negative_control: file_with_name(&gatepost_policy::FILE_NAME.to_uppercase()),
        },
        Rule::WindowsName => {
            TestCase::Commit { violation: file_with_name("aux.c"), negative_control: file_with_name("auxiliary.c") }
        }
        Rule::EmbeddedRepository => {
            let gitlink =
                |path: &str, gitmodules: &str| TestFile::new(path.to_owned(), gitmodules).with_kind(Kind::Submodule);
            TestCase::Commit {
                violation: gitlink("doctor/embedded", ""),
                negative_control: gitlink(
                    "doctor/library",
                    "[submodule \"library\"]\npath = doctor/library\nurl = ../library\n",
                ),
            }
        }
        Rule::LocalLink => {
            let link = |path: &str, target: &str| TestFile::new(path.to_owned(), target).with_kind(Kind::Symlink);
            TestCase::Commit {
                violation: link("doctor/node_modules", "../../other/node_modules"),
                negative_control: link("doctor/link.c", "auxiliary.c"),
            }
        }
    };
    RuleTest { rule: id, actor: Actor::Person, severity: Severity::Deny, test_case }
}
