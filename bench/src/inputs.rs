//! What the benchmark runs on: generated repositories, and a tree of real source files.

use std::fmt::{self, Write};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use gatepost_fixtures::{Checkout, TestEnvironment};

use crate::timing::{self, Measurement};

const TREE_BYTES: u64 = 24_000_000;
/// In the temporary directory. Increase its number after a change to what is generated.
const CACHE_NAME: &str = "gatepost-bench-inputs-1";

#[derive(Clone, Copy)]
pub enum Size {
    Mid,
    Big,
    Tiny,
}

impl Size {
    pub fn file_count(self) -> usize {
        [2_000, 100_000, 20][self as usize]
    }

    /// Ten files, spread over the repository. They have 300 lines each.
    pub fn edited_files(self) -> impl Iterator<Item = String> {
        (0..10).map(move |tenth| format_file_name(tenth * self.file_count() / 10))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["mid", "big", "tiny"][*self as usize])
    }
}

fn format_file_name(number: usize) -> String {
    format!("package{}/module{}/file{number}.rs", number / 500, number / 20 % 25)
}

/// Adds `count` commits to `branch`, each of which writes one of 200 small files.
pub fn add_commits(repo: &Checkout, branch: &str, count: usize) {
    let mut stream = format!("reset refs/heads/{branch}\nfrom HEAD^0\n");
    for number in 0..count {
        let (committer, text) =
            (format!("Test <test@example.invalid> {} +0000", number + 1), format_source_line(number) + "\n");
        let _ = write!(stream, "commit refs/heads/{branch}\ncommitter {committer}\ndata 7\nChange\n");
        let _ = writeln!(stream, "M 644 inline past/{}/{}.rs\ndata {}\n{text}", number % 10, number % 200, text.len());
    }
    repo.sh("git fast-import --quiet").input(stream).assert_success();
}

pub fn format_source_line(number: usize) -> String {
    format!("    let value_{number} = compute(input, {number});")
}

/// Writes `count` files of `line_count` lines each below `directory`, 100 in each subdirectory.
pub fn write_files(repo: &Checkout, directory: &str, count: usize, line_count: usize) {
    for number in 0..count {
        let text: String = (number..number + line_count).map(|line| format_source_line(line) + "\n").collect();
        repo.write(format!("{directory}/{}/{number}.rs", number / 100), text);
    }
}

/// Adds a worktree that has only the directories of `files` on disk, for a peer whose other files nothing reads.
pub fn add_sparse_worktree(repo: &Checkout, name: &str, files: &[String]) -> Checkout {
    let worktree = repo.environment.create_directory(name);
    let script = r#"git worktree add -q --no-checkout "$WORKTREE" && cd "$WORKTREE" &&
        git sparse-checkout set $(dirname $FILES) && git reset -q --hard"#;
    repo.sh(script).env("WORKTREE", &worktree.root).env("FILES", files.join(" ")).assert_success();
    worktree
}

pub struct Inputs {
    pub environment: TestEnvironment,
    /// Keeps the generated inputs between runs.
    cache: Checkout,
    _cache_lock: File,
}

impl Inputs {
    pub fn new(environment: TestEnvironment) -> Self {
        let cache = environment.create_directory(std::env::temp_dir().canonicalize().unwrap().join(CACHE_NAME));
        let _cache_lock = File::create(cache.path("lock")).expect("the cache is writable");
        _cache_lock.try_lock().expect("no other benchmark is running");
        Self { environment, cache, _cache_lock }
    }

    /// An empty Rust program, started through `sh -c`.
    pub fn baseline(&self) -> Measurement<'_> {
        let script = std::env::current_exe().expect("the benchmark has a path").with_file_name("gatepost-floor");
        timing::measure_command(move || {
            self.environment.build_command(&self.environment.root, "sh").args(["-c".as_ref(), script.as_os_str()])
        })
    }

    pub fn has_program(&self, program: &str) -> bool {
        self.environment.create_directory("").sh(&format!("command -v {program}")).run().exit_code == Some(0)
    }

    /// A clone with no state. All clones of big share one directory, so each replaces the previous one.
    pub fn create_clone(&self, size: Size, purpose: &str) -> Checkout {
        let origin = self.get_or_generate(&format!("origin-{size}.git"), |origin| Self::generate_origin(origin, size));
        let clone = match size {
            Size::Big => self.cache.create_subdirectory("big/clone"),
            _ => self.environment.create_directory(format!("{purpose}-{size}")),
        };
        // With the previous clone's index, git rewrites only the files that differ. If the index had the same mtime as
        // its files, git would reread every file on each command.
        let script = r#"set -e; rm -rf .new; git clone -q --no-checkout "$ORIGIN" .new
            [ ! -e .git/index ] || mv .git/index .new/.git; rm -rf .git; mv .new/.git .
            git reset -q --hard; git clean -qffdx; sleep 1; git status -s; sync -f ."#;
        clone.sh(script).env("ORIGIN", origin).assert_success();
        clone
    }

    /// Returns the directory `name` in the cache. If it is missing, `generate` fills it first.
    fn get_or_generate(&self, name: &str, generate: impl FnOnce(&Checkout)) -> PathBuf {
        let directory = self.cache.path(name);
        if !directory.exists() {
            let partial = self.environment.create_directory("partial");
            generate(&partial);
            fs::rename(partial.root, &directory).expect("the cache is writable");
        }
        directory
    }

    fn generate_origin(origin: &Checkout, size: Size) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut stream =
            "commit refs/heads/main\ncommitter Test <test@example.invalid> 0 +0000\ndata 5\nStart\n".to_owned();
        for number in 0..size.file_count() {
            let lines = if number % (size.file_count() / 10) == 0 { 300 } else { random.usize(5..60) };
            let text: String = [format!("// File {number}\n")]
                .into_iter()
                .chain((1..lines).map(|line| format_source_line(line) + "\n"))
                .collect();
            let _ = writeln!(stream, "M 644 inline {}\ndata {}\n{text}", format_file_name(number), text.len());
        }
        origin.sh("git init -q --bare && git fast-import --quiet").input(stream).assert_success();
    }

    /// Copies 24 MB of the sources of gatepost's own dependencies into `target`.
    pub fn copy_source_tree(&self, target: &Checkout) {
        target
            .sh(r#"cp -R "$TREE/." ."#)
            .env("TREE", self.get_or_generate("tree", Self::generate_tree))
            .assert_success();
    }

    fn generate_tree(tree: &Checkout) {
        let listing = Command::new(env!("CARGO"))
            .args(["metadata", "--locked", "--format-version=1"])
            .output()
            .expect("cargo runs");
        let metadata: serde_json::Value = serde_json::from_slice(&listing.stdout).expect("cargo prints JSON");
        let packages =
            metadata["packages"].as_array().into_iter().flatten().filter(|package| !package["source"].is_null());
        let mut remaining_bytes = TREE_BYTES;
        for directory in packages.filter_map(|package| Path::new(package["manifest_path"].as_str()?).parent()) {
            copy_sources(directory, &tree.root.join(directory.file_name().unwrap_or_default()), &mut remaining_bytes);
        }
    }
}

fn copy_sources(from: &Path, to: &Path, remaining_bytes: &mut u64) {
    let mut entries: Vec<_> =
        fs::read_dir(from).expect("sources are readable").flatten().map(|entry| entry.path()).collect();
    entries.sort();
    for path in entries {
        let (target, size) =
            (to.join(path.file_name().unwrap_or_default()), path.metadata().map_or(0, |file| file.len()));
        if path.is_dir() {
            copy_sources(&path, &target, remaining_bytes);
        } else if path.extension().is_some_and(|kind| kind == "rs" || kind == "md")
            && size <= (*remaining_bytes).min(200_000)
        {
            fs::create_dir_all(to).and_then(|()| fs::copy(&path, target)).expect("the tree is writable");
            *remaining_bytes -= size;
        }
    }
}
