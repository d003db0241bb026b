//! Runs push rule tests with real `git push`, to a bare repository in the scratch directory.

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_gates::rule_test::{Push, PushHistory, RuleTest, TestCase};
use gatepost_verdict::Actor;

use super::{HookResult, ScratchRepository, TestOutcome};

pub(super) fn run_tests(scratch: &ScratchRepository, rule_tests: &[&RuleTest]) -> Result<Vec<TestOutcome>> {
    let remote = ScratchRemote::new(scratch)?;
    let mut outcomes = Vec::new();
    for (index, rule_test) in rule_tests.iter().enumerate() {
        if let TestCase::Push { violation, negative_control } = &rule_test.test_case {
            outcomes.push(TestOutcome {
                violation: remote.attempt_push(violation, rule_test.actor, &format!("violation-{index}"))?,
                negative_control: remote.attempt_push(
                    negative_control,
                    rule_test.actor,
                    &format!("negative-control-{index}"),
                )?,
            });
        }
    }
    Ok(outcomes)
}

struct ScratchRemote<'a> {
    scratch: &'a ScratchRepository,
    directory: std::path::PathBuf,
}

impl<'a> ScratchRemote<'a> {
    fn new(scratch: &'a ScratchRepository) -> Result<Self> {
        let directory = scratch.directory.root().join("remote.git");
        // With shared objects, a remote ref can be set without a push.
        scratch
            .git(scratch.directory.root())
            .args(["clone", "--quiet", "--bare", "--shared", "--template="])
            .arg(&scratch.push_test_root)
            .arg(&directory)
            .run()?;
        Ok(Self { scratch, directory })
    }

    /// Runs a git plumbing command and returns the object id that it prints.
    fn run_plumbing(&self, args: &[&str], input: &str) -> Result<String> {
        Ok(self
            .scratch
            .git(&self.scratch.push_test_root)
            .args(args)
            .input(input)
            .run()?
            .trim()
            .to_str_lossy()
            .into_owned())
    }

    /// Creates a child of `parent` with the initial commit's tree.
    fn create_commit(&self, parent: &str, message: &str) -> Result<String> {
        self.run_plumbing(&["commit-tree", "HEAD^{tree}", "-p", parent], message)
    }

    fn attempt_push(&self, push: &Push, actor: Actor, name: &str) -> Result<HookResult> {
        let (scratch, root, branch) = (
            self.scratch,
            &self.scratch.push_test_root,
            if push.history == PushHistory::Mirrored {
                push.destination.clone()
            } else {
                format!("refs/heads/self-test-{name}")
            },
        );
        let is_forced = matches!(push.history, PushHistory::OwnRewritten | PushHistory::OthersOverwritten);
        let update_ref = |directory, name: &str, id: &str| scratch.git(directory).args(["update-ref", name, id]).run();
        let mut parent = self.run_plumbing(&["rev-parse", "HEAD"], "")?;
        let remote_tip =
            if is_forced { self.create_commit(&parent, &format!("Earlier {name}"))? } else { parent.clone() };
        update_ref(&self.directory, &push.destination, &remote_tip)?;
        if push.history == PushHistory::OwnRewritten {
            update_ref(root, &branch, &remote_tip)?;
        }
        if let Some(content) = &push.transient_content {
            let blob = self.run_plumbing(&["hash-object", "-w", "--stdin"], content)?;
            let tree = self.run_plumbing(&["mktree"], &format!("100644 blob {blob}\ttransient.txt\n"))?;
            parent = self.run_plumbing(&["commit-tree", &tree, "-p", &parent], "Transient")?;
        }
        update_ref(root, &branch, &self.create_commit(&parent, name)?)?;
        let force = if is_forced { "+" } else { "" };
        let refspec = format!("{force}{branch}:{}", push.destination);
        scratch.run_hooked_command(scratch.git(root).args(["push", "--quiet"]).arg(&self.directory).arg(refspec), actor)
    }
}
