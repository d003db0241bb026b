//! Package and environment runners, such as `npx` and `uv run`.
//!
//! A runner may change the directory and the environment, so the command that it runs is recorded without effects.

use bstr::ByteSlice;

use crate::options::Options;
use crate::text::{self, Text};

const NODE_OPTIONS: &str = "p,package= c,call= w,workspace= F,filter= C,dir= cwd= prefix= registry= cache=";
const PYTHON_OPTIONS: &str = "p,python= with= from= spec= project= directory= package= extra= group= env-file= index= \
                              e,env= n,name= C=";

/// Returns the command that `program` runs, if it is a runner.
pub fn find_inner_command(program: &str, arguments: &[Text]) -> Option<Vec<Text>> {
    let skip_options = |table, words| Options::parse_leading(table, words).1;
    let skip_verb = |table, verbs: &[&str]| {
        let (verb, rest) = skip_options(table, arguments).split_first()?;
        verbs.iter().any(|known| known.as_bytes() == verb).then(|| skip_options(table, rest))
    };
    let words = match program {
        "npx" | "pnpx" | "bunx" | "corepack" => skip_options(NODE_OPTIONS, arguments),
        "npm" | "bun" => skip_verb(NODE_OPTIONS, &["exec", "x"])?,
        "pnpm" | "yarn" => skip_verb(NODE_OPTIONS, &["exec", "dlx"])?,
        "uvx" => skip_options(PYTHON_OPTIONS, arguments),
        "uv" | "poetry" | "pipenv" | "pdm" | "pipx" | "hatch" | "conda" | "mamba" | "micromamba" | "pixi" => {
            skip_verb(PYTHON_OPTIONS, &["run"])?
        }
        "bundle" | "composer" | "rbenv" | "pyenv" | "asdf" => skip_verb("", &["exec"])?,
        "direnv" => skip_verb("", &["exec"])?.get(1..)?,
        "k0s" | "k3s" | "microk8s" if arguments.first()? == b"kubectl" => arguments,
        "cross-env" => &arguments[arguments.iter().position(|word| text::parse_assignment(word).is_none())?..],
        "cmd" => match arguments.split_first().filter(|(option, _)| option.eq_ignore_ascii_case(b"/c"))?.1 {
            [line] => return Some(line.fields().map(Text::from).collect()),
            words => words,
        },
        // `bash deploy.sh` is a call of `deploy.sh`. With `-c`, `-n` or `-s`, the first operand is no script that runs.
        "bash" | "dash" | "sh" | "zsh" => {
            let is_flag =
                |word: &&Text| word.strip_prefix(b"-").is_some_and(|it| it.find_not_byteset("euvx").is_none());
            let words = &arguments[arguments.iter().take_while(is_flag).count()..];
            return words.first().filter(|script| !script.starts_with(b"-")).map(|_| words.to_vec());
        }
        _ if is_python(program) => {
            let index = arguments.iter().position(|word| word == b"-m" || !word.starts_with(b"-"))?;
            arguments.get(index + 1..).filter(|_| arguments[index] == b"-m")?
        }
        _ => split_loader_arguments(program, arguments)?.1,
    };
    let (package, rest) = words.split_first()?;
    // `npx vercel@latest` runs `vercel`.
    let name = package.rsplit_once_str("@").map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(package);
    Some([name.to_vec()].into_iter().chain(rest.iter().cloned()).collect())
}

/// If `program` loads variables or credentials for a command, returns its own arguments and that command.
pub fn split_loader_arguments<'a>(program: &str, arguments: &'a [Text]) -> Option<(&'a [Text], &'a [Text])> {
    let is_loader =
        matches!(program, "aws-vault" | "doppler" | "dotenv" | "dotenv-cli" | "dotenvx" | "infisical" | "mise" | "op");
    let index = arguments.iter().position(|word| is_loader && word == b"--")?;
    Some((&arguments[..index], &arguments[index + 1..]))
}

/// Whether `program` runs code that the analysis does not interpret. Shells are interpreted instead.
pub fn is_interpreter(program: &str) -> bool {
    is_python(program) || ["fish", "node", "perl", "php", "ruby"].contains(&program)
}

/// Whether `program` is an interpreter that reads its code from standard input.
pub fn runs_standard_input(program: &str, arguments: &[Text]) -> bool {
    is_interpreter(program) && arguments.first().is_none_or(|first| first == b"-" || first == b"--")
}

pub fn is_python(program: &str) -> bool {
    program == "py" || program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.') == "python"
}
