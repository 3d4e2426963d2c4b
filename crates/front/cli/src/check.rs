//! `distract check`.

use std::io::{self, Write};

use anyhow::Result;
use distract_library::{Limits, Progress};

use crate::arguments::CheckArguments;
use crate::progress::Terminal;

pub(crate) fn check(CheckArguments { run, max_swayed, max_sway, baseline, junit, json }: CheckArguments) -> Result<()> {
    let check = distract_library::check(&run, &Limits { max_swayed, max_sway, baseline }, junit.as_deref())?;
    let terminal = Terminal::new();
    check.warnings.iter().for_each(|warning| terminal.warn(warning));
    // A closed pipe must not hide the verdict.
    let written = if json { writeln!(io::stdout(), "{:#}", check.json()) } else { write!(io::stdout(), "{check}") };
    check.verdict()?;
    Ok(written?)
}
