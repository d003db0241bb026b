//! Counts the tests in the JUnit XML that one run wrote. A file from before the run does not count.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gatepost_core::paths::RepoPath;
use gatepost_core::{Context, Error, Result, files, text};
use gatepost_policy::InnerPath;
use quick_xml::events::{BytesStart, Event};

const MAX_REPORT_BYTES: u64 = 64 << 20;

/// The attributes of a `testcase`, each with its values, by which CTest, GoogleTest and others mark a test as not run.
const SKIPPED_ATTRIBUTES: [(&str, &[&str]); 4] = [
    ("status", &["notrun", "disabled", "skipped", "ignored", "pending", "untested"]),
    ("result", &["skipped", "suppressed"]),
    ("ignored", &["true"]),
    ("executed", &["false"]),
];
const FAILED_ATTRIBUTES: [(&str, &[&str]); 1] = [("status", &["fail", "failed", "failure", "error"])];

/// Whether `path` is the report file, or an XML file directly in the report directory.
pub(crate) fn is_report_file(InnerPath(report): &InnerPath, path: &RepoPath) -> bool {
    path == report || (*path == report.join(path.file_name()) && path.as_bytes().ends_with(b".xml"))
}

pub(super) struct Report<'a> {
    name: &'a RepoPath,
    path: PathBuf,
    previous_change_ids: BTreeMap<PathBuf, String>,
}

#[derive(Debug, Default)]
pub struct TestCounts {
    pub executed: u64,
    failed: u64,
}

impl<'a> Report<'a> {
    pub fn before_run(root: &Path, InnerPath(name): &'a InnerPath) -> Result<Self> {
        let path = name.to_absolute(root);
        Ok(Self { name, previous_change_ids: collect_change_ids(&path)?, path })
    }

    pub fn count_tests(&self) -> Result<TestCounts> {
        let mut written = collect_change_ids(&self.path)?;
        written.retain(|file, change_id| self.previous_change_ids.get(file) != Some(change_id));
        if written.is_empty() {
            return Err(Error::invalid_input(format!("this run wrote no report at {}", self.name)));
        }
        let mut counts = TestCounts::default();
        let counted =
            written.keys().try_for_each(|file| counts.add_report(&files::read_prefix(file, MAX_REPORT_BYTES + 1)?));
        counted.map(|()| counts).map_err(|error| error.with_context(format_args!("the report {}", self.name)))
    }
}

fn collect_change_ids(report: &Path) -> Result<BTreeMap<PathBuf, String>> {
    let children = files::list_directory(report)?.into_iter().map(|name| report.join(name));
    let candidates = children.filter(|file| file.extension().is_some_and(|kind| kind == "xml")).chain([report.into()]);
    candidates.filter(|file| file.is_file()).map(|file| Ok((file.clone(), files::compute_change_id(&file)?))).collect()
}

fn has_any_attribute(element: &BytesStart, attributes: &[(&str, &[&str])]) -> bool {
    attributes.iter().any(|&(name, values)| {
        let attribute = element.try_get_attribute(name).ok().flatten();
        attribute.is_some_and(|attribute| values.iter().any(|value| attribute.value.eq_ignore_ascii_case(value)))
    })
}

impl TestCounts {
    /// Counts `testcase` elements, because tools disagree on the totals in the attributes.
    pub fn add_report(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.len() as u64 > MAX_REPORT_BYTES {
            return Err(Error::limit_exceeded("it is over the limit of 64 MiB"));
        }
        let xml = text::decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
        let mut reader = quick_xml::Reader::from_str(&xml);
        reader.config_mut().expand_empty_elements = true;
        let (mut depth, mut is_in_case, mut is_skipped, mut has_failed) = (0_usize, false, false, false);
        loop {
            match reader.read_event().context(|| "it is not XML")? {
                Event::Start(element) => {
                    depth += 1;
                    match element.local_name().as_ref() {
                        "testcase" => {
                            is_in_case = true;
                            is_skipped = has_any_attribute(&element, &SKIPPED_ATTRIBUTES);
                            has_failed = has_any_attribute(&element, &FAILED_ATTRIBUTES);
                        }
                        "skipped" | "disabled" | "ignored" => is_skipped = true,
                        "failure" | "error" if is_in_case => has_failed = true,
                        "failure" | "error" => self.failed += 1,
                        _ => {}
                    }
                }
                Event::End(element) => {
                    depth = depth.saturating_sub(1);
                    if element.local_name().as_ref() == "testcase" && std::mem::take(&mut is_in_case) {
                        self.executed += u64::from(has_failed || !is_skipped);
                        self.failed += u64::from(has_failed);
                    }
                }
                Event::Eof if depth > 0 => return Err(Error::invalid_input("the XML is truncated")),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    pub fn describe_failure(&self, min_count: u64) -> Option<String> {
        if self.failed > 0 {
            return Some(format!("its report shows {}", text::format_count(self.failed as usize, "failure")));
        }
        (self.executed < min_count).then(|| format!("minCount is {min_count}"))
    }
}
