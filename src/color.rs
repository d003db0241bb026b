//! The `--color` option, which every program takes.

use gatepost_console::ColorChoice;

#[derive(clap::Args)]
pub struct ColorOption {
    /// Colour the output: auto, always or never
    #[arg(long, global = true, value_name = "WHEN", hide_possible_values = true, display_order = 900)]
    color: Option<clap::ColorChoice>,
}

impl ColorOption {
    pub fn apply_choice(&self) {
        match self.color.unwrap_or_default() {
            clap::ColorChoice::Auto => ColorChoice::Auto,
            clap::ColorChoice::Always => ColorChoice::Always,
            clap::ColorChoice::Never => ColorChoice::Never,
        }
        .write_global();
    }
}
