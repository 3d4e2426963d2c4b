//! Measures the gate on the very candidates of a finished run:
//! `cargo run --release --example gate_cost RUN_DIR`

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use distract_cases::Case;
use distract_core::Gate;
use distract_ddmin::{Ddmin, Reducer};
use distract_store::{Outcome, Run, Step};
use distract_syntax::Gatekeeper;

fn main() -> Result<()> {
    let run = Run::open(std::env::args().nth(1).context("usage: gate_cost RUN_DIR")?)?;
    let (mut candidates, mut passed, mut time) = (0u32, 0u32, Duration::ZERO);
    for shard in run.shards() {
        let steps = run.read::<Step>(shard)?;
        for (case, outcome) in Case::load(&run, shard)?.iter().zip(run.read::<Outcome>(shard)?) {
            let Some(gate) = outcome.gate.filter(|&gate| gate != Gate::None && !outcome.clipped) else { continue };
            let original = case.gate_text(&case.original());
            let keeper = Gatekeeper::new(case.program.language(), gate, &original).context("the gate has changed")?;
            let accepted: Vec<u64> =
                steps.iter().filter(|step| step.sample_id == case.id).map(|step| step.test).collect();
            let (mut search, mut tested) = (Ddmin::new(case.original()), HashSet::from([case.original()]));
            while let Some(kept) = search.candidate() {
                let text = case.gate_text(&kept);
                let is_new = tested.insert(kept);
                if is_new {
                    let start = Instant::now();
                    passed += u32::from(keeper.passes(&text));
                    time += start.elapsed();
                    candidates += 1;
                }
                search.verdict(is_new && accepted.contains(&(tested.len() as u64)));
            }
        }
    }
    let each = time.checked_div(candidates).context("the run has no gated candidates")?;
    println!(
        "{candidates} candidates, of which {:.1}% pass: {each:.1?} each",
        100.0 * f64::from(passed) / f64::from(candidates)
    );
    Ok(())
}
