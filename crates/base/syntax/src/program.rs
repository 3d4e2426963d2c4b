//! A sample and its units. `split` makes one, and `render` turns its candidates into text.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use distract_core::{Scheme, Unit, UnitIndex};

use crate::Language;
use crate::parser::Parsed;

/// A sample split into units.
#[derive(Debug, Clone)]
pub struct Program {
    pub(crate) language: &'static Language,
    pub(crate) scheme: Scheme,
    pub(crate) source: String,
    pub(crate) units: Vec<Unit>,
    pub(crate) last_gaps: OnceLock<Vec<LastGaps>>,
}

/// The last units, up to some unit and with it, that have a gap of each sort before them. Where there is none, 0.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct LastGaps {
    pub(crate) with_line_break: UnitIndex,
    pub(crate) not_empty: UnitIndex,
}

impl Program {
    pub(crate) fn new(language: &'static Language, scheme: Scheme, source: String, units: Vec<Unit>) -> Self {
        Self { language, scheme, source, units, last_gaps: OnceLock::new() }
    }

    /// A program whose units were split earlier, perhaps by another tool.
    pub fn from_units(language: &'static Language, scheme: Scheme, source: String, units: Vec<Unit>) -> Result<Self> {
        let mut covered = 0;
        for (index, unit) in units.iter().enumerate() {
            ensure!(
                unit.start >= covered && source.get(unit.range()) == Some(&unit.text),
                "unit {index} is not bytes {}..{} of the source, or overlaps the unit before it",
                unit.start,
                unit.end
            );
            covered = unit.end;
        }
        let program = Self::new(language, scheme, source, units);
        let gives_back_source = match scheme {
            // Whatever lies between these is rendered with them.
            Scheme::Token => true,
            Scheme::Given => program.render(&program.all()) == program.source,
            Scheme::Letters | Scheme::Char | Scheme::Line => {
                program.units.iter().map(|unit| unit.text.len()).sum::<usize>() == program.source.len()
            }
        };
        ensure!(program.units.is_empty() || gives_back_source, "its {scheme} units do not give back its source");
        Ok(program)
    }

    pub fn language(&self) -> &'static Language {
        self.language
    }

    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The text that the units' spans refer to: the sample's code, or its given tokens joined by one space.
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn units(&self) -> &[Unit] {
        &self.units
    }

    pub fn into_parts(self) -> (String, Vec<Unit>) {
        (self.source, self.units)
    }

    /// The candidate that keeps everything.
    pub fn all(&self) -> Vec<UnitIndex> {
        (0..self.units.len() as UnitIndex).collect()
    }

    pub fn texts(&self, kept: &[UnitIndex]) -> Vec<&str> {
        kept.iter().map(|&index| self.units[index as usize].text.as_str()).collect()
    }

    /// The units that lie wholly inside each named node, without repeats. Code with errors has the nodes that the
    /// parser could recover.
    pub fn nodes(&self) -> Vec<Range<UnitIndex>> {
        let laid_out = self.laid_out();
        let Some(parsed) = Parsed::best(self.language, &laid_out.text) else { return Vec::new() };
        let mut nodes = Vec::new();
        parsed.walk(|node, _| {
            if node.is_named() && parsed.is_in_sample(node) {
                let bytes = parsed.range_of(node);
                let first = laid_out.ranges.partition_point(|unit| unit.start < bytes.start);
                let end = laid_out.ranges.partition_point(|unit| unit.end <= bytes.end);
                nodes.push(first as UnitIndex..end as UnitIndex);
            }
            true
        });
        nodes.retain(|node| !node.is_empty());
        nodes.sort_by_key(|node| (node.start, node.end));
        nodes.dedup();
        nodes
    }
}
