//! `distract explain`.

use std::fs;
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use clap::ColorChoice;
use distract_library::{Override, Snippet};

use crate::arguments::ExplainArguments;
use crate::progress::Terminal;

pub(crate) fn explain(arguments: ExplainArguments) -> Result<()> {
    let ExplainArguments { file, model, query, function, language, json, html, color, tuning } = arguments;
    let place = file.display().to_string();
    let text = fs::read_to_string(&file).with_context(|| format!("cannot read {place}"))?;
    let snippet = Snippet { place, text, language, function, query };
    let mut overrides: Vec<Override> = model.iter().map(|source| Override::new("model.source", source)).collect();
    overrides.extend(tuning.overrides);
    let explanation = distract_library::explain(&snippet, overrides, None, html.as_deref(), &Terminal::new())?;

    let in_colour = match color {
        ColorChoice::Auto => io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()),
        choice => choice == ColorChoice::Always,
    };
    let text = if json { format!("{:#}\n", explanation.json()) } else { explanation.text(in_colour) };
    Ok(io::stdout().write_all(text.as_bytes())?)
}
