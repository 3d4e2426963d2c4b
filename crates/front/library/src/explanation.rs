//! One sample's findings, as text or JSON.

use std::collections::HashMap;

use distract_core::{UnitIndex, excerpt, listed};
use distract_findings::{Direction, Move, Recurrence, Trace};
use distract_store::Status;
use serde_json::{Value, json};

/// What sways a model about one function.
pub struct Explanation {
    pub(crate) trace: Trace,
    pub(crate) source: String,
    pub(crate) threshold: f64,
}

/// A stretch of an explanation's text.
pub struct Passage {
    pub text: String,
    /// For a distractor, the way in which its removal moves the score.
    pub direction: Option<Direction>,
}

impl Passage {
    fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), direction: None }
    }

    fn marked(text: impl Into<String>, direction: Direction) -> Self {
        Self { text: text.into(), direction: Some(direction) }
    }

    /// Orange or blue, and underlined for an increase, so that the two differ in more than colour.
    fn for_terminal(self, in_colour: bool) -> String {
        let text = self.text;
        match (self.direction, in_colour) {
            (None, _) => text,
            (Some(Direction::Increase), true) => format!("\x1b[1;4;38;5;208m{text}\x1b[0m"),
            (Some(Direction::Decrease), true) => format!("\x1b[1;38;5;33m{text}\x1b[0m"),
            (Some(Direction::Increase), false) => format!("[+{text}+]"),
            (Some(Direction::Decrease), false) => format!("[-{text}-]"),
        }
    }
}

/// Code with its layout, but no other control characters.
fn shown(code: &str) -> String {
    let escape = |character: char| match character {
        '\n' | '\t' => character.to_string(),
        _ => excerpt(&character.to_string(), 1),
    };
    code.replace("\r\n", "\n").chars().map(escape).collect()
}

/// A step that moves the score by the threshold or more.
struct DrasticStep<'a> {
    direction: Direction,
    step: Move<'a>,
}

/// Why a unit is marked. Neighbours with the same reason share one mark.
#[derive(PartialEq)]
struct Blame {
    step: u32,
    direction: Direction,
}

impl Explanation {
    fn drastic(&self) -> impl Iterator<Item = DrasticStep<'_>> {
        let moves = self.trace.moves();
        moves.filter_map(|step| Some(DrasticStep { direction: Direction::of(step.change, self.threshold)?, step }))
    }

    fn texts(&self, units: &[UnitIndex]) -> Vec<&str> {
        units.iter().map(|&index| self.trace.units[index as usize].text.as_str()).collect()
    }

    /// The source, with each run of distractors of one step marked as one.
    fn code(&self) -> Vec<Passage> {
        let mut blames = HashMap::new();
        for DrasticStep { direction, step } in self.drastic() {
            blames.extend(step.causes().iter().map(|&unit| (unit as usize, Blame { step: step.step.step, direction })));
        }
        let units = &self.trace.units;
        let indices: Vec<usize> = (0..units.len()).collect();
        let mut code = Vec::new();
        let mut covered = 0;
        for run in indices.chunk_by(|left, right| blames.get(left) == blames.get(right)) {
            let Some(Blame { direction, .. }) = blames.get(&run[0]) else { continue };
            let start = units[run[0]].start as usize;
            let end = units[run[run.len() - 1]].end as usize;
            code.push(Passage::plain(shown(&self.source[covered..start])));
            code.push(Passage::marked(shown(&self.source[start..end]), *direction));
            covered = end;
        }
        code.push(Passage::plain(shown(&self.source[covered..]).trim_end()));
        code
    }

    fn drastic_steps(&self) -> Vec<Passage> {
        let threshold = self.threshold;
        if self.drastic().next().is_none() {
            let steps = self.trace.steps.len() - 1;
            return vec![Passage::plain(format!(
                "None of the {steps} steps moves the score by {threshold} or more.\n"
            ))];
        }
        let mut passages = vec![
            Passage::plain("Drastic steps, whose removal "),
            Passage::marked("raises", Direction::Increase),
            Passage::plain(" or "),
            Passage::marked("lowers", Direction::Decrease),
            Passage::plain(format!(" the score by {threshold} or more\n")),
        ];
        for DrasticStep { direction, step } in self.drastic() {
            let rebound = if step.is_rebound() { ", a rebound" } else { "" };
            let scores = format!("{:.3} to {:.3} ({:+.3}{rebound})", step.previous_score, step.step.score, step.change);
            passages.extend([
                Passage::plain(format!(" {:3}  {scores}  ", step.step.step)),
                Passage::marked(excerpt(&self.texts(step.causes()).join(" "), 60), direction),
                Passage::plain(format!("\n      {}\n", step.verdict())),
            ]);
        }
        passages
    }

    /// Where the reduction ended.
    fn outcome(&self) -> String {
        let Trace { outcome, steps, .. } = &self.trace;
        let (units, kept) = self.trace.sizes();
        let mut text = String::new();
        if !outcome.flips.is_empty() {
            text += &format!("\nThe label flips without any one of: {}\n", listed(self.texts(&outcome.flips)));
        }
        if let Some(minimal) = &outcome.minimal {
            let title =
                if outcome.status == Status::Minimal { "Minimal program" } else { "Smallest within the budget" };
            let score = steps[steps.len() - 1].score;
            let program = shown(minimal.trim_end());
            text += &format!("\n{title}: {kept} of {units} units, with the score {score:.3}\n{program}\n");
        }
        if outcome.ungated {
            text += "\nThe original fails the gate, so it was reduced without one.\n";
        }
        if outcome.clipped {
            text += &format!("\nThe model saw only the first {units} units.\n");
        }
        text
    }

    /// The whole text, for a terminal or a page to mark in its own way.
    pub fn passages(&self) -> Vec<Passage> {
        let Trace { sample, prediction, steps, .. } = &self.trace;
        let id = excerpt(&sample.sample_id, 200);
        let label = excerpt(prediction.label.as_deref().unwrap_or(""), 200);
        let heading = format!("{id}: predicted \"{label}\", with the score {:.3}\n\n", steps[0].score);
        let mut passages = vec![Passage::plain(heading)];
        passages.extend(self.code());
        passages.push(Passage::plain("\n\n"));
        passages.extend(self.drastic_steps());
        passages.push(Passage::plain(self.outcome()));
        passages
    }

    /// As `distract explain` prints it.
    pub fn text(&self, in_colour: bool) -> String {
        self.passages().into_iter().map(|passage| passage.for_terminal(in_colour)).collect()
    }

    /// Everything about the reduction, as `distract explain --json` prints it.
    pub fn json(&self) -> Value {
        let Trace { sample, prediction, outcome, steps, units, .. } = &self.trace;
        let distractor = |DrasticStep { direction, step }: DrasticStep<'_>| {
            json!({
                "step": step.step.step, "direction": direction, "previous_score": step.previous_score,
                "score": step.step.score, "change": step.change, "change_from_original": step.change_from_original,
                "rebound": step.is_rebound(), "removed": step.step.removed, "tokens": self.texts(&step.step.removed),
                "cause_tokens": self.texts(step.causes()), "effect": step.effect,
            })
        };
        json!({
            "sample_id": sample.sample_id, "label": prediction.label, "score": steps[0].score,
            "threshold": self.threshold, "code": self.source, "units": units, "steps": steps,
            "distractors": self.drastic().map(distractor).collect::<Vec<_>>(),
            "stability": Recurrence::of(&self.trace, self.threshold), "minimal": outcome.minimal, "outcome": outcome,
        })
    }
}
