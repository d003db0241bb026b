//! The `evidence` gate checks that each required check has passed on exactly the content that is committed or pushed.
//!
//! It fails closed. It cannot see what a check depends on besides the files that it covers: ignored files, installed
//! tools, the environment or the network. For a push it checks the tips, not their ancestors.

use std::cell::OnceCell;

use gatepost_core::Result;
use gatepost_core::paths::{self, RepoPath};
use gatepost_evidence::run::{ReusePolicy, RunObserver, Runner};
use gatepost_evidence::{CheckDefinition, Content, EvidenceStatus, History, Outcome, Source, Store, Subject};
use gatepost_policy::{Before, Policy};
use gatepost_repo::{ExcludedHistory, ObjectId, Repo};
use gatepost_verdict::{Actor, Evaluation, Finding, FindingLocation, Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::{RefUpdate, RepositoryContext};
use crate::gate::{GateChecks, VerificationTarget};
use crate::output::GateOutput;
use crate::rule_test::{EvidenceScenario, Policies, RuleTest, TestCase};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    Missing,
    Failed,
    Flaky,
    Waived,
    CoversNothing,
}

impl Rule {
    fn severity(self) -> Severity {
        if matches!(self, Self::Waived | Self::CoversNothing) { Severity::Note } else { Severity::Deny }
    }
}

pub(crate) struct EvidenceGate;

impl GateChecks for EvidenceGate {
    /// A client's hook has too short a timeout to run a check, so this only looks up the results.
    fn check_stop(&self, context: &RepositoryContext, check: CheckDefinition, content: &Content) -> GateOutput {
        let evaluation = EvidenceCheck::new(context, &load_history).evaluate_content(&[check], content, None);
        evaluation.unwrap_or_else(Evaluation::from).into()
    }

    fn verify_content(
        &self,
        context: &RepositoryContext,
        target: VerificationTarget,
        observer: RunObserver,
    ) -> GateOutput {
        let load_or_run: HistoryLoader = &|store, definition, content| {
            let runner = Runner { store, actor: context.actor, reuse: ReusePolicy::Verdicts, observer };
            load_or_run_check(&runner, definition, content)
        };
        let check = EvidenceCheck::new(context, load_or_run);
        match target {
            VerificationTarget::Index => check.evaluate_commit().into(),
            VerificationTarget::Push(updates) => check.evaluate_push(updates).into(),
        }
    }

    fn build_rule_tests(&self, _: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().copied().map(build_rule_test).chain([build_push_rule_test()]).collect()
    }
}

/// Returns the subject of a check on some content, and the results that are recorded for it.
type HistoryLoader<'a> = &'a dyn for<'p> Fn(&Store, CheckDefinition<'p>, &Content) -> Result<(Subject<'p>, History)>;

fn load_history<'p>(
    store: &Store,
    definition: CheckDefinition<'p>,
    content: &Content,
) -> Result<(Subject<'p>, History)> {
    let subject = store.build_subject(definition, content)?;
    store.load_history(&subject).map(|history| (subject, history))
}

/// Like [`load_history`], but first runs an `auto` check that has neither a result nor a waiver.
fn load_or_run_check<'p>(
    runner: &Runner,
    definition: CheckDefinition<'p>,
    content: &Content,
) -> Result<(Subject<'p>, History)> {
    let (subject, history) = load_history(runner.store, definition, content)?;
    if !definition.check.auto
        || history.compute_status() != EvidenceStatus::Missing
        || history.effective_waiver(definition.check).is_some()
    {
        return Ok((subject, history));
    }
    runner.verify(definition, &mut content.clone()).map(|verified| (verified.subject, verified.history))
}

struct EvidenceCheck<'a> {
    repo: &'a Repo,
    policy: &'a Policy,
    load_history: HistoryLoader<'a>,
}

impl<'a> EvidenceCheck<'a> {
    fn new(context: &RepositoryContext<'a>, load_history: HistoryLoader<'a>) -> Self {
        Self { repo: context.repo, policy: &context.effective_policy.policy, load_history }
    }

    fn evaluate_commit(&self) -> Evaluation {
        let definitions = self.list_required_checks(Before::Commit);
        if definitions.is_empty() {
            return Evaluation::default();
        }
        let result =
            Content::from_index(self.repo).and_then(|content| self.evaluate_content(&definitions, &content, None));
        result.unwrap_or_else(Evaluation::from)
    }

    fn evaluate_push(&self, updates: &[RefUpdate]) -> Evaluation {
        let (mut evaluation, mut checked_tips) = (Evaluation::default(), Vec::new());
        let definitions = self.list_required_checks(Before::Push);
        for update in updates.iter().filter(|_| !definitions.is_empty()) {
            if let Some(tip) = evaluation
                .record_if_error(self.find_tip_to_check(update))
                .flatten()
                .filter(|tip| !checked_tips.contains(tip))
            {
                checked_tips.push(tip);
                let finding_path = RepoPath::new(update.destination.clone());
                let result = Content::from_commit(self.repo, tip)
                    .and_then(|tip| self.evaluate_content(&definitions, &tip, Some(finding_path)));
                evaluation.extend(result.unwrap_or_else(Evaluation::from));
            }
        }
        evaluation
    }

    fn list_required_checks(&self, before: Before) -> Vec<CheckDefinition<'a>> {
        CheckDefinition::list_all(self.policy)
            .filter(|definition| definition.check.is_required_before(before))
            .collect()
    }

    /// Skips notes refs, which hold no code, and tags on a commit that a remote already has.
    fn find_tip_to_check(&self, update: &RefUpdate) -> Result<Option<ObjectId>> {
        let Some(new) = update.new.filter(|_| !update.destination.starts_with(b"refs/notes/")) else { return Ok(None) };
        let Some(tip) = self.repo.peel_tags(new)?.commit else { return Ok(None) };
        let is_tag = update.destination.starts_with(b"refs/tags/");
        Ok((!is_tag || !self.repo.list_commits(&[tip], ExcludedHistory::WithRemotes(&[]))?.is_empty()).then_some(tip))
    }

    fn evaluate_content(
        &self,
        definitions: &[CheckDefinition],
        content: &Content,
        finding_path: Option<RepoPath>,
    ) -> Result<Evaluation> {
        let (store, on_disk, mut evaluation) = (Store::open(self.repo)?, OnceCell::new(), Evaluation::default());
        // For each finding that a run would fix: its index, its check, and the `gatepost verify` option for its content.
        let mut to_run = Vec::new();
        for &definition in definitions {
            let lookup_result =
                (self.load_history)(&store, definition, content).map_err(|error| error.with_context(definition.name));
            let Some((subject, history)) = evaluation.record_if_error(lookup_result) else { continue };
            let (name, option) = (definition.name, || self.build_verify_option(&store, &subject, content, &on_disk));
            let build_finding = |rule: Rule, description: String, suggested_command| Finding {
                rule: RuleId::new(Gate::Evidence, rule),
                severity: rule.severity(),
                location: FindingLocation::from_path(
                    finding_path.clone().unwrap_or_else(|| RepoPath::new(name.to_string())),
                ),
                message: format!("the check {name} {description}"),
                suggested_command,
                fingerprint: None,
            };
            if subject.hash.covers_no_files() {
                evaluation.findings.push(build_finding(
                    Rule::CoversNothing,
                    "has paths that cover no file".to_owned(),
                    None,
                ));
            }
            let new_finding =
                match (history.compute_status(), history.effective_waiver(definition.check), history.last_verdict()) {
                    (EvidenceStatus::Passed, ..) => continue,
                    (_, Some(waiver), _) => build_finding(Rule::Waived, format!("was {waiver}"), None),
                    (EvidenceStatus::Flaky, ..) => {
                        let status_command = format!("gatepost verify --status{} {name}", option());
                        build_finding(
                            Rule::Flaky,
                            describe_flakiness(&subject, &history, &option()),
                            Some(status_command),
                        )
                    }
                    (.., verdict) => {
                        to_run.push((evaluation.findings.len(), name, option()));
                        match verdict {
                            Some(run) => {
                                build_finding(Rule::Failed, format!("on content {} {run}", subject.hash), None)
                            }
                            None => build_finding(
                                Rule::Missing,
                                describe_missing_evidence(&store, &subject, &history),
                                None,
                            ),
                        }
                    }
                };
            evaluation.findings.push(new_finding);
        }
        for (index, _, option) in &to_run {
            let same_content = to_run.iter().filter(|(.., other)| other == option);
            let names: String = same_content.map(|(_, name, _)| format!(" {name}")).collect();
            evaluation.findings[*index].suggested_command = Some(format!("gatepost verify{option}{names}"));
        }
        Ok(evaluation)
    }

    /// Returns the `gatepost verify` option that selects `content`. Prefers the worktree, whose build caches are warm.
    fn build_verify_option(
        &self,
        store: &Store,
        subject: &Subject,
        content: &Content,
        on_disk: &OnceCell<Option<Content>>,
    ) -> String {
        let on_disk = on_disk.get_or_init(|| Content::from_worktree(self.repo, self.policy).ok());
        let has_same_content = |disk: &Content| {
            disk.find_covered_sparse_path(subject.definition).is_none()
                && store
                    .build_subject(subject.definition, disk)
                    .is_ok_and(|disk_subject| disk_subject.hash == subject.hash)
        };
        let location = self.repo.location();
        // Under `commit -a` and `commit PATH` the index is temporary, and only its tree remains after the refusal.
        let is_persistent_index = std::path::absolute(location.index_path())
            .is_ok_and(|index| paths::resolve_path(&index) == location.git_dir.join("index"));
        match content.source {
            _ if on_disk.as_ref().is_some_and(has_same_content) => String::new(),
            Source::Revision(commit) => format!(" --rev {}", commit.to_hex_with_len(12)),
            _ if is_persistent_index => " --staged".to_owned(),
            _ => format!(" --rev {}", content.tree),
        }
    }
}

fn describe_missing_evidence(store: &Store, subject: &Subject, history: &History) -> String {
    let reasons = [
        Some(format!("has no pass for content {}", subject.hash)),
        history.describe_ignored_record(),
        history.runs.last().map(|run| format!("its last run {}", run.outcome)),
        store.diff_from_last_pass(subject).map(|drift| drift.to_string()),
    ];
    reasons.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn describe_flakiness(subject: &Subject, history: &History, option: &str) -> String {
    let runs: Vec<_> = history.runs.iter().map(|run| run.outcome.to_string()).collect();
    let CheckDefinition { name, check, .. } = subject.definition;
    let waiver = format!(", or a person can run `gatepost waive{option} {name} --reason \"why\"`");
    let waiver = if check.waivable { &waiver[..] } else { "" };
    format!("is flaky on content {}: it {}; fix the cause{waiver}", subject.hash, runs.join(", then "))
}

fn build_rule_test(rule: Rule) -> RuleTest {
    let with_auto_command = |command| EvidenceScenario { auto: Some(command), ..EvidenceScenario::with_runs(&[]) };
    let (violation, negative_control) = match rule {
        Rule::Missing => {
            (EvidenceScenario { is_stale: true, ..EvidenceScenario::passed() }, EvidenceScenario::passed())
        }
        Rule::Failed => (with_auto_command("exit 1"), with_auto_command("exit 0")),
        Rule::Flaky => (
            EvidenceScenario::with_runs(&[Outcome::Failed, Outcome::Passed]),
            EvidenceScenario::with_runs(&[Outcome::CouldNotRun, Outcome::Passed]),
        ),
        Rule::Waived => (
            EvidenceScenario { is_waived: true, ..EvidenceScenario::with_runs(&[Outcome::Failed]) },
            EvidenceScenario::passed(),
        ),
        Rule::CoversNothing => {
            (EvidenceScenario { paths: "misspelt", ..EvidenceScenario::passed() }, EvidenceScenario::passed())
        }
    };
    let test_case = TestCase::Evidence { violation, negative_control };
    RuleTest { rule: RuleId::new(Gate::Evidence, rule), actor: Actor::Person, severity: rule.severity(), test_case }
}

/// Tests the same gate through the pre-push hook.
fn build_push_rule_test() -> RuleTest {
    let push = |is_stale| EvidenceScenario { before: Before::Push, is_stale, ..EvidenceScenario::passed() };
    RuleTest {
        test_case: TestCase::Evidence { violation: push(true), negative_control: push(false) },
        ..build_rule_test(Rule::Missing)
    }
}
