//! Output generated from the command and policy definitions: completions, the manual and the schema.

use std::path::PathBuf;

use clap::Command;
use gatepost_console as console;
use gatepost_core::{Context, Result, files};
use gatepost_policy as policy;
use gatepost_verdict::Exit;

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct Manual {
    /// Write man pages into this directory, instead of printing Markdown
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

impl Completions {
    pub fn run(self) -> Result<Exit> {
        for mut program in crate::list_programs() {
            let (name, mut script) = (program.get_name().to_owned(), Vec::new());
            clap_complete::generate(self.shell, &mut program, name, &mut script);
            console::print_stdout(String::from_utf8_lossy(&script).replace('\t', "    "));
            // A zsh or PowerShell completion file covers only one program.
            if self.shell == clap_complete::Shell::Zsh || self.shell == clap_complete::Shell::PowerShell {
                break;
            }
        }
        Ok(Exit::Clean)
    }
}

impl Manual {
    pub fn run(self) -> Result<Exit> {
        let mut pages = Vec::new();
        for program in crate::list_programs() {
            let mut program = program.disable_help_subcommand(true);
            program.build();
            collect_commands(program, &mut pages);
        }
        let Some(directory) = self.man else {
            console::print_stdout("# Commands\n\n`gatepost manual` prints this page.");
            for mut page in pages {
                let (title, help) =
                    (page.get_bin_name().unwrap_or(page.get_name()).to_owned(), page.render_long_help().to_string());
                let help: Vec<_> = help.lines().map(str::trim_end).collect();
                console::print_stdout(format_args!("\n## {title}\n\n```text\n{}\n```", help.join("\n")));
            }
            return Ok(Exit::Clean);
        };
        for page in pages {
            let (page, mut roff) = (clap_mangen::Man::new(page), Vec::new());
            page.render(&mut roff).context(|| "cannot make a man page")?;
            files::replace_file(&directory.join(page.get_filename()), &roff)?;
        }
        Ok(Exit::Clean)
    }
}

fn collect_commands(command: Command, pages: &mut Vec<Command>) {
    let children: Vec<_> = command.get_subcommands().filter(|child| !child.is_hide_set()).cloned().collect();
    pages.push(command);
    children.into_iter().for_each(|child| collect_commands(child, pages));
}

pub fn print_schema() -> Result<Exit> {
    console::print_json(&policy::generate_schema()).map(|()| Exit::Clean)
}
