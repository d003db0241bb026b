//! Rule tests: a planted violation that the rule must report, and a negative control that must pass.
//!
//! Rule tests are data. The doctor runs them through the installed hooks, and the test suite runs the doctor.

use gatepost_evidence::Outcome;
use gatepost_policy::{Before, EffectivePolicy, Number};
use gatepost_verdict::{Actor, RuleId, Severity};

/// The directory for the rule tests' specifications. The doctor's scratch policy lists it.
pub const SPECS_DIRECTORY: &str = "doctor-specs";

/// The one path that the doctor's scratch policy protects.
pub const PROTECTED_FILE: &str = "protected.txt";

/// The name and directory of the only sequence in the doctor's scratch policy, if the real policy has work items.
pub const SEQUENCE_NAME: &str = "doctor";

/// The effective policies for a person and for an agent in one clone.
pub struct Policies<'a> {
    pub person: &'a EffectivePolicy,
    pub agent: &'a EffectivePolicy,
    pub trunk: &'a str,
    /// The home directory of the user that runs the rule tests.
    pub home_directory: &'a str,
}

impl Policies<'_> {
    /// Finds a branch that rule tests can push to.
    pub(crate) fn find_unprotected_branch(&self) -> Option<&'static str> {
        let names = ["refs/heads/doctor-topic", "refs/heads/feature/doctor", "refs/heads/users/doctor/topic"];
        names.into_iter().find(|name| !self.person.policy.protects_ref(self.trunk.as_bytes(), name.as_bytes()))
    }

    pub fn for_actor(&self, actor: Actor) -> &EffectivePolicy {
        match actor {
            Actor::Person => self.person,
            Actor::Agent => self.agent,
        }
    }
}

pub struct RuleTest {
    pub rule: RuleId,
    pub actor: Actor,
    /// The expected severity of the violation's finding.
    pub severity: Severity,
    pub test_case: TestCase,
}

impl RuleTest {
    pub(crate) fn for_agents(rule: RuleId, severity: Severity, test_case: TestCase) -> Self {
        Self { rule, actor: Actor::Agent, severity, test_case }
    }

    /// The rule id, or the gate and the trigger if the test uses a non-default trigger.
    pub fn title(&self) -> String {
        match &self.test_case {
            TestCase::Message { .. } => format!("{} in a message", self.rule.gate),
            TestCase::Push { violation, .. } if violation.transient_content.is_some() => {
                format!("{} in a push", self.rule.gate)
            }
            TestCase::Evidence { violation, .. } if violation.before == Before::Push => {
                format!("{} in a push", self.rule.gate)
            }
            _ => self.rule.to_string(),
        }
    }
}

pub enum TestCase {
    Commit {
        violation: TestFile,
        negative_control: TestFile,
    },
    Push {
        violation: Push,
        negative_control: Push,
    },
    Edit {
        violation: Edit,
        negative_control: Edit,
    },
    /// Two tool calls, with optional policy keys that apply to both.
    Calls {
        violation: Call,
        negative_control: Call,
        policy_keys: Option<&'static str>,
    },
    CommitAttempts {
        violation: CommitAttempt,
        negative_control: CommitAttempt,
    },
    Evidence {
        violation: EvidenceScenario,
        negative_control: EvidenceScenario,
    },
    /// The texts of two commit messages.
    Message {
        violation: String,
        negative_control: String,
    },
    /// The policy does not use the rule, for this reason.
    NotApplicable(String),
}

/// A new file to commit.
pub struct TestFile {
    pub path: String,
    /// For a link, its target. For a gitlink, the text of `.gitmodules`.
    pub content: Vec<u8>,
    pub kind: gatepost_repo::Kind,
}

impl TestFile {
    pub(crate) fn new(path: String, content: impl Into<Vec<u8>>) -> Self {
        Self { path, content: content.into(), kind: gatepost_repo::Kind::File }
    }

    pub(crate) fn with_kind(self, kind: gatepost_repo::Kind) -> Self {
        Self { kind, ..self }
    }
}

/// A separate commit, made after `precondition` (a claim, an allocation or a scope) is set up.
pub struct CommitAttempt {
    pub precondition: Precondition,
    pub subject: String,
    pub files: Vec<TestFile>,
}

pub enum Precondition {
    Nothing,
    /// A claim by the committing worktree if `is_own_worktree`, or else by another.
    Claim {
        key: String,
        is_own_worktree: bool,
    },
    Number(Number),
    Scope(&'static [&'static str]),
}

impl CommitAttempt {
    pub(crate) fn new(subject: &str, paths: &[impl AsRef<str>]) -> Self {
        let empty = Self { precondition: Precondition::Nothing, subject: subject.to_owned(), files: Vec::new() };
        paths.iter().fold(empty, |attempt, path| attempt.with_file(path.as_ref(), &format!("{subject}\n")))
    }

    pub(crate) fn with_file(mut self, path: &str, content: &str) -> Self {
        self.files.push(TestFile::new(path.to_owned(), content));
        self
    }

    pub(crate) fn with_precondition(self, precondition: Precondition) -> Self {
        Self { precondition, ..self }
    }
}

impl TestCase {
    pub(crate) fn from_calls(violation: Call, negative_control: Call) -> Self {
        Self::Calls { violation, negative_control, policy_keys: None }
    }

    pub(crate) fn with_policy(mut self, policy: &'static str) -> Self {
        if let Self::Calls { policy_keys, .. } = &mut self {
            *policy_keys = Some(policy);
        }
        self
    }

    /// Creates a commit test case with two files of the same `extension`, named after `rule`.
    pub(crate) fn from_file_contents(
        directory: &str,
        rule: RuleId,
        extension: &str,
        violation: &str,
        negative_control: &str,
    ) -> Self {
        let build_file = |role, text| {
            TestFile::new(format!("{directory}/{}-{}-{role}.{extension}", rule.gate, rule.name), format!("{text}\n"))
        };
        Self::Commit {
            violation: build_file("violation", violation),
            negative_control: build_file("near-miss", negative_control),
        }
    }
}

/// A push to a ref that the remote already has.
pub struct Push {
    pub destination: String,
    pub history: PushHistory,
    /// Text that one outgoing commit adds, bypassing the hooks, and the next commit removes.
    pub transient_content: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PushHistory {
    FastForward,
    /// A fast-forward from a local ref of the same name.
    Mirrored,
    /// Forced, over a commit that the local branch once had.
    OwnRewritten,
    /// Forced, over a commit that was fetched and never merged.
    OthersOverwritten,
}

/// An edit made while another live session has changed line [`Edit::PEERS_LINE`] of a file.
#[derive(Debug, Clone, Copy)]
pub struct Edit {
    pub in_peers_worktree: bool,
    pub in_peers_file: bool,
    pub line: u32,
}

impl Edit {
    pub const PEERS_LINE: u32 = 5;
    pub const LINE_COUNT: u32 = 20;
}

/// A call that is put to the agent hook and never carried out.
///
/// The scratch repository has three worktrees side by side. In `primary` the caller has changed `own.txt`, a busy
/// session `held.txt` and nobody known `unowned.txt`. `peer` is a busy session's home, and made the newest stash entry;
/// the person made the other in `primary`. The busy session in `primary` made the tip of branch `resident`. `linked` is
/// the other caller's home, where it has changed `linked.txt` and made a `huge.bin` that no snapshot can hold.
#[derive(Debug, Clone)]
pub enum Call {
    /// A shell command, by the caller in the primary or by the one in `linked`.
    Shell {
        in_primary: bool,
        command: String,
    },
    /// A command in `linked`, while git's hooks cannot run.
    HooksDisabled(&'static str),
    /// A command in `linked`, while it has this scope.
    Scoped {
        globs: &'static [&'static str],
        command: &'static str,
    },
    /// A command in `linked`, while it has this untracked file.
    WithFile {
        path: &'static str,
        content: String,
        command: &'static str,
    },
    /// A command in `linked` has finished with this output.
    Finished(String),
    /// `kill PID` in `linked`, for a process that the doctor starts.
    Kill(ProcessStarter),
    /// A session starts in this directory of the primary.
    Start(&'static str),
    Dispatch {
        is_isolated: bool,
    },
}

/// Whose environment a process starts with.
#[derive(Debug, Clone, Copy)]
pub enum ProcessStarter {
    Caller,
    Peer,
    Person,
}

impl Call {
    pub(crate) fn in_primary(command: &str) -> Self {
        Self::Shell { in_primary: true, command: command.to_owned() }
    }

    pub(crate) fn in_linked(command: &str) -> Self {
        Self::Shell { in_primary: false, command: command.to_owned() }
    }
}

/// A commit or a push under a doctor-generated policy with one check.
pub struct EvidenceScenario {
    pub before: Before,
    /// The command, for the hook to run.
    pub auto: Option<&'static str>,
    pub paths: &'static str,
    /// The recorded runs. With `is_stale`, they are for content that differs by one byte.
    pub runs: &'static [Outcome],
    pub is_stale: bool,
    pub is_waived: bool,
}

impl EvidenceScenario {
    pub const FILE: &'static str = "covered.txt";

    pub(crate) fn with_runs(runs: &'static [Outcome]) -> Self {
        Self { before: Before::Commit, auto: None, paths: Self::FILE, runs, is_stale: false, is_waived: false }
    }

    pub(crate) fn passed() -> Self {
        Self::with_runs(&[Outcome::Passed])
    }
}
