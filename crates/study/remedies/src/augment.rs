//! Copies of a sample with the findings edited in, each beside a copy with a control.
//!
//! The controls teach a model that it is the edit which means nothing, and not just these few tokens.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use distract_core::{Sample, seeded_rank};
use distract_findings::interventions::Edit;
use distract_syntax::edits::{Draft, Editor, Form, Obstacle, Subject, Token};

use crate::draft::Reading;
use crate::findings::{Findings, token_of};

pub struct Augmenter {
    lessons: Vec<Lesson>,
    seed: u64,
}

/// A finding, and how it is put into programs.
struct Lesson {
    token: Token,
    edit: Edit,
    controls: Vec<String>,
}

#[derive(Debug)]
pub struct EditedCopy {
    pub sample: Sample,
    pub edit: Edit,
    /// What was put in. `None` for a control that is a dead statement without the finding's token.
    pub token: Option<String>,
    pub is_control: bool,
}

impl Augmenter {
    pub fn new(findings: &Findings, seed: u64) -> Result<Self> {
        let controls = findings.controls()?;
        // A token that sways the model where programs hold it is taught by putting it into others.
        let put_in = |edit: Edit| if edit.takes_out() { Edit::INSERT } else { edit };
        let distinct: BTreeSet<(Token, Edit)> =
            findings.replicated.iter().map(|finding| (token_of(finding), put_in(finding.edit))).collect();
        let lesson = |(token, edit): (Token, Edit)| Lesson {
            // A token that was only removed has had no stand-ins, and borrows those of the others.
            controls: match controls.get(&token.text) {
                Some(own) => own.iter().cloned().collect(),
                None => controls.values().flatten().cloned().chain(["v".into()]).collect(),
            },
            token,
            edit,
        };
        Ok(Self { lessons: distinct.into_iter().map(lesson).collect(), seed })
    }

    /// `pairs` copies with a finding, each followed by its control. The sample's id and the seed decide them all. An
    /// error says why the sample takes no finding.
    pub fn copies(&self, sample: &Sample, reading: Reading, pairs: usize) -> Result<Vec<EditedCopy>> {
        let lot = |purpose: String| seeded_rank(self.seed, &format!("{purpose} of {}", sample.sample_id));
        let mut order: Vec<&Lesson> = self.lessons.iter().collect();
        order.sort_by_cached_key(|lesson| lot(format!("{} {}", lesson.edit, lesson.token.text)));

        let mut copies = Vec::new();
        let mut first_obstacle = None;
        // The findings take turns, and one that does not fit this sample drops out.
        let mut turn = 0;
        while copies.len() < 2 * pairs && !order.is_empty() {
            turn %= order.len();
            match order[turn].pair(sample, reading, lot(format!("copy {}", copies.len()))) {
                Ok(pair) => {
                    copies.extend(pair);
                    turn += 1;
                }
                Err(obstacle) => {
                    first_obstacle.get_or_insert(obstacle);
                    order.remove(turn);
                }
            }
        }
        match first_obstacle {
            Some(obstacle) if copies.is_empty() => Err(obstacle),
            _ => Ok(copies),
        }
    }
}

impl Lesson {
    fn pair(&self, original: &Sample, reading: Reading, draw: u64) -> Result<[EditedCopy; 2]> {
        let language = reading.language;
        let statement = self.edit.statement(std::slice::from_ref(&self.token), language);
        let has_stand_ins = self.token.form(language) != Some(Form::Statement);
        let is_whole = self.token.needs_whole_statement(language);
        let subject =
            Subject { whole_statement: statement.filter(|_| is_whole), ..Subject::of(vec![self.token.clone()]) };
        let stand_ins = |attempt: usize| {
            let lot = seeded_rank(draw, &attempt.to_string()) % self.controls.len() as u64;
            Some(vec![Token { text: self.controls[lot as usize].clone(), category: self.token.category }])
        };
        let copy = |is_control: bool| {
            let mut token = Some(self.token.text.clone());
            let mut edit = |editor: &Editor| {
                let draft = Draft::new(self.edit, editor, &subject, has_stand_ins.then_some(&stand_ins), draw)?;
                let (edited, control) = draft.with_closest_control(editor, |_| anyhow::Ok(None))?;
                if is_control {
                    token = control.stand_ins.into_iter().next();
                }
                Ok(Some(if is_control { control.edited } else { edited }))
            };
            let mut sample = original.clone();
            ensure!(reading.edit(&mut sample, &mut edit)?, Obstacle::NoPlace);
            reading.follow_pins(original, &mut sample)?;
            Ok(EditedCopy { sample, edit: self.edit, token, is_control })
        };
        Ok([copy(false)?, copy(true)?])
    }
}
