//! Lists the candidates of a finished ddmin run, so that the benchmark's peers can do the very same work:
//! `cargo run --release --example candidates RUN_DIR`
//!
//! It prints a line of JSON for each reduced sample. `questions` are what the model was asked, the original first, each
//! with its score if it kept the label. `gated` are the texts that met the gate, and `gate_seconds` is its time on
//! them.

use std::collections::{HashMap, HashSet};
use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use distract_core::{Gate, UnitIndex};
use distract_ddmin::{Ddmin, Reducer};
use distract_stage::Case;
use distract_store::{Outcome, Predicted, Run, Step};
use serde_json::{Value, json};

fn question(case: &Case, kept: &[UnitIndex], code: &str, score: Option<f64>) -> Value {
    let query = case.query(kept, code, None);
    let (originals, candidates): (Vec<UnitIndex>, Vec<usize>) =
        query.candidates.iter().filter_map(|unit| Some((*unit, kept.binary_search(unit).ok()?))).unzip();
    let tokens = if candidates.is_empty() { Vec::new() } else { query.units };
    json!({
        "code": code,
        "tokens": tokens,
        "candidates": candidates,
        "originals": originals,
        "name": query.name,
        "score": score,
    })
}

/// Follows the trace again. `scores` are those of the accepted tests.
fn follow(case: &Case, label: &str, gate: Gate, scores: &HashMap<u64, f64>) -> Result<Value> {
    let original = case.original();
    let keeper = case.gatekeeper(gate).context("the gate has changed")?;
    let first = case.input(&original).context("the original lacks a pinned unit")?;
    let mut questions = vec![question(case, &original, &first.code, scores.get(&1).copied())];
    let mut asked = HashSet::from([first.key]);
    let mut gated = Vec::new();
    let mut time = Duration::ZERO;
    let mut accepted = keeper.last_passed();
    let mut search = Ddmin::new(original.clone());
    let mut tested = HashSet::from([original]);
    while let Some(kept) = search.candidate() {
        let is_new = tested.insert(kept.clone());
        let score = scores.get(&(tested.len() as u64)).copied().filter(|_| is_new);
        search.verdict(score.is_some());
        let Some(input) = case.input(&kept).filter(|_| is_new) else { continue };
        if gate != Gate::None {
            let text = case.gate_text(&kept);
            let start = Instant::now();
            let passed = keeper.check(&text, &accepted);
            time += start.elapsed();
            gated.push(text);
            let Some(passed) = passed else { continue };
            if score.is_some() {
                accepted = passed;
            }
        }
        if asked.insert(input.key) {
            questions.push(question(case, &kept, &input.code, score));
        }
    }
    Ok(json!({
        "id": case.id,
        "label": label,
        "query": case.query,
        "questions": questions,
        "gated": gated,
        "gate_seconds": time.as_secs_f64(),
    }))
}

fn main() -> Result<()> {
    let run = Run::open(std::env::args().nth(1).context("usage: candidates RUN_DIR")?)?;
    for shard in run.shards() {
        let (cases, joined) = Case::load_joined(&run, shard)?;
        let predictions = joined.one_each::<Predicted>()?;
        let outcomes = joined.one_each::<Outcome>()?;
        let steps = joined.many_each::<Step>()?;
        for (position, mut case) in cases.into_iter().enumerate() {
            let predicted = &predictions[position];
            let Some(label) = &predicted.label else { continue };
            let Some(gate) = outcomes[position].gate else { continue };
            case.clip(predicted.visible.unwrap_or(u32::MAX));
            let scores: HashMap<u64, f64> = steps[position].iter().map(|step| (step.test, step.score)).collect();
            let line = follow(&case, label, gate, &scores)?;
            stdout().write_all(format!("{line}\n").as_bytes())?;
        }
    }
    Ok(())
}
