//! The scratch directory for self-tests, and its repositories, which use copies of the installed files.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gatepost_clients::Client;
use gatepost_clients::actor::AGENT_VARIABLE;
use gatepost_core::{Context, Error, Result, files, record};
use gatepost_gates::rule_test::{PROTECTED_FILE, SEQUENCE_NAME, SPECS_DIRECTORY, TestFile};
use gatepost_gates::{leak, rule, system};
use gatepost_hook_config::build::Binary;
use gatepost_hook_config::entries::{ClientHookConfig, HookScope};
use gatepost_hook_config::git::{self, Hook, Route};
use gatepost_hook_config::{manager, shim};
use gatepost_policy::{self as policy, DetectedDefaults, EffectivePolicy, Glob, Globs, Primary, TrunkChoice};
use gatepost_repo::Repo;
use gatepost_repo::git::Git;
use gatepost_repo::location::Location;
use gatepost_repo::scratch::ScratchDirectory;
use gatepost_repo::state::StateDirectory;
use gatepost_verdict::Actor;
use serde_json::json;
use strum::VariantArray;

use super::HookResult;
use crate::hook_config::Installation;

pub(super) struct ScratchRepository {
    pub directory: ScratchDirectory,
    pub trunk: String,
    /// The real clone's state directory, to which the client's hook command refers.
    pub installed_state: StateDirectory,
    /// Rules are tested in the default client's protocol, which can express all of them.
    pub hook_config: ClientHookConfig,
    /// One repository per kind of test, so that the kinds can run in parallel.
    pub commit_test_root: PathBuf,
    pub push_test_root: PathBuf,
    pub edit_test_root: PathBuf,
    pub call_test_root: PathBuf,
    pub attempt_test_root: PathBuf,
    pub evidence_test_root: PathBuf,
    pub checkpoint_test_root: PathBuf,
}

impl ScratchRepository {
    /// Copies all binaries before any test starts, because a file that is open for writing cannot be executed.
    pub fn new(repo: &Repo, installation: &Installation) -> Result<Self> {
        let directory = ScratchDirectory::new()?;
        for name in [system::TEST_DATA_FILE, system::TEST_CACHE_FILE] {
            files::replace_file(&directory.home().join(name), b"data\n")?;
        }
        let [commit_test_root, push_test_root, edit_test_root, call_test_root, attempt_test_root, evidence_test_root] =
            ["commits", "pushes", "edits", "calls/primary", "attempts", "evidence"]
                .map(|name| directory.root().join(name));
        let scratch_repository = Self {
            trunk: installation.user_policy.resolve_trunk(repo)?.name.to_str_lossy().into_owned(),
            installed_state: repo.state(),
            hook_config: ClientHookConfig {
                client: Client::DEFAULT,
                scope: HookScope::Clone(installation.agent_policy.policy.on_failure),
                state: repo.state(),
            },
            checkpoint_test_root: directory.root().join("checkpoints"),
            directory,
            commit_test_root,
            push_test_root,
            edit_test_root,
            call_test_root,
            attempt_test_root,
            evidence_test_root,
        };
        let binaries_by_root: [(_, &[_]); 7] = [
            (&scratch_repository.checkpoint_test_root, &[]),
            (&scratch_repository.evidence_test_root, &[Binary::Commit, Binary::Push]),
            (&scratch_repository.attempt_test_root, &[Binary::Commit]),
            (&scratch_repository.commit_test_root, &[Binary::Commit]),
            (&scratch_repository.push_test_root, &[Binary::Push]),
            (&scratch_repository.edit_test_root, &[]),
            (&scratch_repository.call_test_root, &[Binary::Commit, Binary::Push]),
        ];
        for (root, binaries) in binaries_by_root {
            let location = scratch_repository.create_repository(root, installation)?;
            for &binary in binaries.iter().filter(|_| installation.are_git_hooks_intact) {
                scratch_repository.install_hooks(repo.location(), &location, installation.route, binary)?;
            }
        }
        Ok(scratch_repository)
    }

    /// Creates a repository with the agent policy committed on trunk and the user policy in the worktree.
    pub fn create_repository(&self, root: &Path, installation: &Installation) -> Result<Location> {
        let policy_file = root.join(policy::FILE_NAME);
        files::replace_file(&policy_file, &serialize_test_policy(&installation.agent_policy, &self.trunk)?)?;
        self.git(root).args(["init", "--quiet", "--template=", "--initial-branch", &self.trunk]).run()?;
        let (committed, private) = leak::build_test_support_files();
        files::replace_file(&root.join(&committed.path), &committed.content)?;
        self.git(root).args(["add", "."]).run()?;
        self.git(root).args(["commit", "--quiet", "--message=Start"]).run()?;
        files::replace_file(&policy_file, &serialize_test_policy(&installation.user_policy, &self.trunk)?)?;

        let location =
            Location { common_dir: root.join(".git"), git_dir: root.join(".git"), root: Some(root.to_owned()) };
        let detected_defaults = DetectedDefaults {
            trunk: TrunkChoice::Branch(self.trunk.clone()),
            ..installation.user_policy.detected_defaults.clone()
        };
        record::store_record(&location.state().detected_defaults_path(), &detected_defaults)?;
        files::replace_file(&location.state().join(&private.path), &private.content)?;
        files::copy_file(&self.installed_state.receipt_path(), &location.state().receipt_path())?;
        Ok(location)
    }

    /// Copies the shims but not the hooks that they chain to, so that no user hook can run.
    fn install_hooks(&self, real: &Location, scratch: &Location, route: Route, binary: Binary) -> Result<()> {
        files::copy_file(&binary.installed_path(&self.installed_state), &binary.installed_path(&scratch.state()))?;
        let set_config = |key: &str, value: &std::ffi::OsStr| {
            self.git(&scratch.git_dir).args(["config", key]).arg(value).run().map(drop)
        };
        for &hook in Hook::VARIANTS.iter().filter(|hook| hook.binary() == binary) {
            let (name, section) = (hook.to_string(), hook.config_section());
            files::copy_file(
                &manager::find_shim(&route.shim_directory(real), hook),
                &route.shim_directory(scratch).join(&name),
            )?;
            if route == Route::Config {
                set_config(&format!("{section}.command"), shim::build_config_command(hook).as_ref())?;
                set_config(&format!("{section}.event"), name.as_ref())?;
            }
        }
        if route == Route::Forwarding {
            set_config("core.hooksPath", git::get_gatepost_hooks_directory(&scratch.state()).as_os_str())
        } else {
            Ok(())
        }
    }

    pub fn git(&self, directory: &Path) -> Git {
        self.directory.git(directory)
    }

    /// Sets the index to HEAD plus `test_files`, without checking them out: some file systems reject their names.
    pub fn stage_files(&self, root: &Path, test_files: &[&TestFile]) -> Result<()> {
        let sources: Vec<_> =
            (0..test_files.len()).map(|index| root.join(".git/test-files").join(index.to_string())).collect();
        sources
            .iter()
            .zip(test_files)
            .try_for_each(|(source, test_file)| files::replace_file(source, &test_file.content))?;
        let blobs = self.git(root).args(["hash-object", "-w", "--no-filters", "--"]).args(&sources).run()?;
        let entries = blobs
            .lines()
            .zip(test_files)
            .map(|(blob, test_file)| format!("100644 {}\t{}\n", blob.as_bstr(), test_file.path));
        self.git(root).args(["read-tree", "HEAD"]).run()?;
        let call = self.git(root).args(["-c", "core.protectNTFS=false", "-c", "core.ignoreCase=false"]);
        call.args(["update-index", "--add", "--index-info"]).input(entries.collect::<String>()).run().map(drop)
    }

    /// Runs a git command that a hook may block.
    pub fn run_hooked_command(&self, git: Git, actor: Actor) -> Result<HookResult> {
        let output = if actor == Actor::Agent { git.env(AGENT_VARIABLE, "1") } else { git }.output()?;
        let stderr = output.stderr.to_str_lossy().into_owned();
        if stderr.contains("was ignored because it's not set as executable") {
            return Err(
                Error::new("programs cannot run from the temporary directory").hint("set TMPDIR to one where they can")
            );
        }
        Ok(HookResult { was_blocked: !output.status.success(), was_asked: false, output: stderr })
    }
}

/// Serializes the policy without the keys that depend on this clone's paths or contain a command.
fn serialize_test_policy(effective_policy: &EffectivePolicy, trunk: &str) -> Result<Vec<u8>> {
    let mut policy = effective_policy.policy.clone();
    policy.trunk = TrunkChoice::Branch(trunk.to_owned());
    policy.exclude.clear();
    policy.checks.clear();
    // A team's rule could refuse another rule's negative control.
    policy.rules = serde_json::from_str(rule::SELF_TEST_RULES).context(|| "cannot build the test rules")?;
    policy.caches.0.clear();
    policy.setup_hook = None;
    // The tests need sessions that write in the primary. The test for this key overrides it.
    policy.primary = Primary::Shared;
    policy.protected_paths = Globs(Vec::from_iter(Glob::try_from(PROTECTED_FILE.to_owned()).ok()));
    (policy.leak.words_file, policy.leak.min_words) = (None, 0);
    policy.ascii.paths.0.clear();
    policy.placeholder.templates.0.clear();
    policy.placeholder.specs = Globs(Vec::from_iter(Glob::try_from(format!("/{SPECS_DIRECTORY}")).ok()));
    (policy.doc_paths, policy.coordination.remote) = (None, None);
    // A file name or subject that matches the user's patterns cannot be generated, so replace the patterns.
    if !(policy.sequences.is_empty() && policy.claim_patterns.is_empty()) {
        let sequence = json!({ "dir": SEQUENCE_NAME, "indexFile": format!("{SEQUENCE_NAME}/index.md"), "indexRowPattern": r"^- (\d+)" });
        policy.sequences =
            serde_json::from_value(json!({ SEQUENCE_NAME: sequence })).context(|| "cannot build the test sequence")?;
        policy.claim_patterns.clear();
    }
    serde_json::to_vec(&policy).context(|| "cannot encode the policy")
}
