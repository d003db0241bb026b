//! Restores one scenario of `fixtures/golden/`, whose README describes the format.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use gatepost_fixtures::Checkout;
use hmac_sha256::{HMAC, Hash};
use serde::Deserialize;

use super::cases::Case;
use crate::create_environment;
use crate::distribution::read_project_file;

const SECONDS_PER_HOUR: u64 = 3600;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct StoredFile {
    path: PathBuf,
    mode: String,
    mtime: u64,
    #[serde(default)]
    directory: bool,
    symlink: Option<PathBuf>,
    text: Option<String>,
    hex: Option<String>,
    sealed_name: Option<String>,
}

pub(super) struct Fixture {
    pub repo: Checkout,
    scenario: &'static str,
    start_seconds: u64,
    /// The processes that the stored sessions and locks refer to, by placeholder name.
    processes: BTreeMap<String, Child>,
}

impl Fixture {
    pub fn restore(scenario: &'static str) -> Self {
        Self::restore_with_age(scenario, 1)
    }

    /// The scenario starts on the hour, so that all of its timestamps have the same date.
    pub fn restore_with_age(scenario: &'static str, age_hours: u64) -> Self {
        let current_hour = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / SECONDS_PER_HOUR;
        let start_seconds = (current_hour - age_hours) * SECONDS_PER_HOUR;
        let mut fixture = Self {
            repo: create_environment().create_directory("repo"),
            scenario,
            start_seconds,
            processes: BTreeMap::new(),
        };
        let listing = fixture.expand_template("files.template");
        let files: Vec<StoredFile> = listing.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let paths: Vec<_> = files.iter().map(|file| fixture.create_file(file)).collect();
        for (file, path) in files.iter().zip(paths).filter(|(file, _)| file.symlink.is_none()) {
            fs::File::open(&path).unwrap().set_modified(UNIX_EPOCH + Duration::from_micros(file.mtime)).unwrap();
            let mode = u32::from_str_radix(&file.mode, 8).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        fixture
    }

    /// Replaces the stubs of the hook binaries, as a user does after upgrading.
    #[must_use]
    pub fn upgrade(mut self) -> Self {
        self.repo = self.repo.clone().with_gatepost_installed();
        self
    }

    #[track_caller]
    pub fn assert_cases(&mut self) {
        let cases: Vec<Case> = serde_json::from_str(&self.expand_template("cases.template")).unwrap();
        assert!(!cases.is_empty());
        cases.iter().for_each(|case| case.assert_output(&self.repo.environment.create_directory(&case.directory)));
    }

    fn create_file(&self, file: &StoredFile) -> PathBuf {
        let mut path = self.repo.environment.root.join(&file.path);
        match file {
            StoredFile { directory: true, .. } => fs::create_dir_all(&path),
            StoredFile { symlink: Some(target), .. } => symlink(target, &path),
            StoredFile { hex: Some(hex), .. } => fs::write(&path, decode_hex(hex)),
            StoredFile { text: Some(body), sealed_name: Some(name), .. } => {
                path.push(compute_digest(&self.compute_seal(name, "")) + ".json");
                fs::write(&path, format!(r#"{{"version":1,"seal":"{}","body":{body}}}"#, self.compute_seal(name, body)))
            }
            _ => fs::write(&path, file.text.as_ref().unwrap()),
        }
        .unwrap();
        path
    }

    /// The seal of an evidence record as version 0.2.0 computes it.
    fn compute_seal(&self, name: &str, body: &str) -> String {
        let secret = fs::read(self.repo.environment.home().join(".local/state/gatepost/seal.key")).unwrap();
        let clone_key = HMAC::mac(self.repo.path(".git").to_str().unwrap(), secret);
        encode_hex(&HMAC::mac(format!("{name}\0{body}"), clone_key))
    }

    fn expand_template(&mut self, file_name: &str) -> String {
        let template = read_project_file(&format!("fixtures/golden/0.2.0/{}/{file_name}", self.scenario));
        let parts = template.split("@@").enumerate();
        parts
            .map(|(index, part)| if index % 2 == 0 { part.to_owned() } else { self.expand_placeholder(part) })
            .collect()
    }

    fn expand_placeholder(&mut self, placeholder: &str) -> String {
        let read_trimmed = |path: &str| fs::read_to_string(path).unwrap_or_default().trim().to_owned();
        let root = self.repo.environment.root.to_str().unwrap().to_owned();
        match placeholder.split_once(':').unwrap_or((placeholder, "")) {
            ("ANY", _) => "@@ANY@@".to_owned(),
            ("ROOT", _) => root,
            ("ROOT_SLUG", _) => root.replace(|character: char| !character.is_ascii_alphanumeric(), "-"),
            ("TIME", offset) => (self.start_seconds * 1_000_000 + offset.parse::<u64>().unwrap()).to_string(),
            ("DATE", _) => {
                self.repo.sh(&format!("date -ud @{} +%F", self.start_seconds)).assert_success().stdout.trim().to_owned()
            }
            ("PID", name) => self.get_or_start_process(name).to_string(),
            ("START", name) => {
                let stat = read_trimmed(&format!("/proc/{}/stat", self.get_or_start_process(name)));
                stat.rsplit_once(") ").unwrap().1.split(' ').nth(19).unwrap().to_owned()
            }
            ("MACHINE", _) => {
                compute_digest(&(read_trimmed("/etc/machine-id") + &read_trimmed("/proc/sys/kernel/hostname")))
            }
            ("BOOT", _) => read_trimmed("/proc/sys/kernel/random/boot_id"),
            ("NAMESPACE", _) => Path::new("/proc/self/ns/pid").read_link().unwrap().display().to_string(),
            _ => panic!("unknown placeholder {placeholder}"),
        }
    }

    fn get_or_start_process(&mut self, name: &str) -> u32 {
        let start_process = || self.repo.environment.build_command(&self.repo.environment.root, "cat").spawn();
        self.processes.entry(name.to_owned()).or_insert_with(start_process).id()
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        // `wait` closes the input of `cat`, which then exits.
        self.processes.values_mut().for_each(|process| _ = process.wait());
    }
}

fn compute_digest(text: &str) -> String {
    encode_hex(&Hash::hash(text.as_bytes())[..12])
}

fn encode_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn decode_hex(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|index| u8::from_str_radix(&hex[index..index + 2], 16).unwrap()).collect()
}
