//! `distract clean`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use distract_library::{Registry, Run, table};
use indicatif::DecimalBytes;

pub(crate) fn clean(run: &Run, dry_run: bool) -> Result<()> {
    let shown = run.path().display();
    ensure!(run.record()?.is_some(), "{shown} is not a run's folder; name one that `distract run` wrote");
    let _lock = if dry_run { None } else { Some(run.lock(&Registry::default().stages())?) };
    let mut rows = Vec::new();
    let mut total = 0;
    for (what, folder) in [("the model's answers", run.answers()), ("results of other settings", run.shelves())] {
        let bytes = folder.bytes()?;
        rows.push(vec![what.into(), DecimalBytes(bytes).to_string()]);
        total += bytes;
        if !dry_run {
            folder.remove()?;
        }
    }
    let heading = if dry_run { "can be freed" } else { "freed" };
    rows.push(vec![heading.into(), DecimalBytes(total).to_string()]);
    Ok(io::stdout().write_all(table(rows, 1).as_bytes())?)
}
