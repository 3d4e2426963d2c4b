//! What the `audit` stage has found, as a scorecard. The terminal, the page and a notebook all show these words.

mod figures;
mod probes;

use std::collections::BTreeMap;

use distract_findings::audit::Audit;

pub use self::figures::AuditFigure;
pub use self::probes::Probes;
use crate::{Grid, Sentence, counted, whole_percent};

/// A run's audit, ready to be put into words.
pub struct AuditAnswer<'a> {
    audit: &'a Audit,
    pub probes: Probes<'a>,
}

impl<'a> AuditAnswer<'a> {
    pub fn new(audit: &'a Audit, label_names: &'a BTreeMap<String, String>) -> Self {
        Self { audit, probes: Probes { audit, label_names } }
    }

    /// The answer in one line, without a full stop.
    pub fn headline(&self) -> String {
        let card = &self.audit.scorecard;
        let all = counted(card.programs, "prediction");
        match card.swayed {
            None => "No program could be audited".into(),
            Some(_) if card.unedited_programs == card.programs => "No program could take an edit".into(),
            Some(_) if card.swayed_programs == 0 => format!("The harmless edits that were tried turn none of {all}"),
            Some(share) => format!("Harmless edits turn {} of {all} ({})", card.swayed_programs, whole_percent(share)),
        }
    }

    /// Those that some program bears on.
    pub fn figures(&self) -> Vec<AuditFigure> {
        figures::of(&self.audit.scorecard)
    }

    pub fn figure_grid(&self) -> Grid {
        let row = |AuditFigure { name, value, interval, meaning }| {
            vec![name.into(), value, interval.unwrap_or_default(), meaning]
        };
        Grid::new("audit", &["figure", "value", "95% interval", "which is"], 4, self.figures().into_iter().map(row))
    }

    /// The figures, the probes that held, and an example of each, as far as there are any.
    pub fn scorecard(&self) -> Vec<Grid> {
        let grids = [self.figure_grid(), self.probes.strongest_grid(), self.probes.example_grid()];
        grids.into_iter().filter(|grid| !grid.is_empty()).collect()
    }

    /// How much was tested, and what was not.
    pub fn notes(&self) -> Vec<Sentence> {
        let mut notes = self.probes.notes();
        if let unedited @ 1.. = self.audit.scorecard.unedited_programs {
            let unedited = counted(unedited, "program");
            notes.push(Sentence::new(format!("{unedited} could take no edit, which counts as not swayed.")));
        }
        notes
    }
}
