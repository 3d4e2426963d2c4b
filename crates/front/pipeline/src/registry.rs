//! The stages that there are. What each says that it reads decides their order.

use std::fmt;

use distract_stage::{Outline, StageDefinition};
use distract_store::Stage;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::section::Section;

/// Stages, each with its settings, and each after those that it reads. The default holds ours, with their defaults.
#[derive(Clone)]
pub struct Registry {
    pub(crate) sections: Vec<Section>,
}

impl Default for Registry {
    fn default() -> Self {
        Self::in_order(vec![
            Section::of::<distract_ingest::Ingest>(),
            Section::of::<distract_tokenize::Tokenize>(),
            Section::of::<distract_infer::Infer>(),
            Section::of::<distract_reduce::Reduce>(),
            Section::of::<distract_confirm::Confirm>(),
            Section::of::<distract_aggregate::Aggregate>(),
            Section::of::<distract_intervene::Intervene>(),
            Section::of::<distract_audit::Audit>(),
            Section::of::<distract_report::Report>(),
        ])
    }
}

impl Registry {
    /// With one more stage.
    pub fn with<Definition: StageDefinition + 'static>(mut self) -> Self {
        self.sections.push(Section::of::<Definition>());
        Self::in_order(self.sections)
    }

    /// Where what they read leaves a choice, the one that is listed first runs first.
    fn in_order(mut waiting: Vec<Section>) -> Self {
        let mut sections = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |next: &Section| !waiting.iter().any(|other| names(&next.outline, &other.outline));
            let next = waiting.iter().position(is_ready).expect("no stages read each other in a circle");
            sections.push(waiting.remove(next));
        }
        Self { sections }
    }

    pub fn outlines(&self) -> impl DoubleEndedIterator<Item = Outline> {
        self.sections.iter().map(|section| section.outline)
    }

    pub fn stages(&self) -> Vec<Stage> {
        self.outlines().map(|outline| outline.stage).collect()
    }

    pub fn named(&self, name: &str) -> Option<Stage> {
        self.stages().into_iter().find(|stage| stage.as_str() == name)
    }

    /// Whether `reader` reads `source`, itself or through other stages.
    pub fn reads(&self, reader: Stage, source: Stage) -> bool {
        reader != source && self.reaches(reader, source)
    }

    /// Whether `stage` is `last`, or one that it reads.
    pub fn reaches(&self, last: Stage, stage: Stage) -> bool {
        let mut reached: Vec<Outline> = Vec::new();
        for outline in self.outlines().rev() {
            if outline.stage == last || reached.iter().any(|reader| names(reader, &outline)) {
                reached.push(outline);
            }
        }
        reached.iter().any(|outline| outline.stage == stage)
    }

    /// Whether `reader` is `source`, or cannot run without it.
    pub(crate) fn needs(&self, reader: Stage, source: Stage) -> bool {
        let needed = self.section(reader).map_or(&[][..], |section| section.outline.needs);
        reader == source || needed.iter().any(|&needed| self.needs(needed, source))
    }

    pub(crate) fn section(&self, stage: Stage) -> Option<&Section> {
        self.sections.iter().find(|section| section.outline.stage == stage)
    }

    /// The sections that the manifest has, by name.
    fn present(&self) -> impl Iterator<Item = (&'static str, Value)> {
        self.sections.iter().filter(|section| section.is_present).map(|section| (section.name(), section.to_json()))
    }
}

/// Whether `reader` itself says that it reads `source`.
fn names(reader: &Outline, source: &Outline) -> bool {
    reader.needs.contains(&source.stage)
        || reader.uses.contains(&source.stage)
        || (reader.shows_run && !source.shows_run)
}

impl Serialize for Registry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.present())
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.present()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_reaches_itself_and_those_that_it_reads() {
        let registry = Registry::default();
        assert!(registry.reaches(Stage::REDUCE, Stage::INGEST) && registry.reaches(Stage::REDUCE, Stage::REDUCE));
        assert!(!registry.reaches(Stage::REDUCE, Stage::CONFIRM));
        assert!(!registry.reaches(Stage::REPORT, Stage::new("absent")));
    }

    #[test]
    fn a_stage_runs_after_all_that_it_reads_however_they_are_listed() {
        let ours = Registry::default();
        let order = Registry::in_order(ours.sections.iter().rev().cloned().collect()).stages();
        for (position, &earlier) in order.iter().enumerate() {
            assert!(!order[position..].iter().any(|&later| ours.reads(earlier, later)), "{order:?}");
        }
    }

    #[test]
    fn each_name_is_registered_once_and_each_stage_that_is_read_is_there() {
        let registry = Registry::default();
        let stages = registry.stages();
        assert_eq!(stages.iter().collect::<std::collections::HashSet<_>>().len(), stages.len());
        assert!(registry.outlines().flat_map(|own| [own.needs, own.uses].concat()).all(|read| stages.contains(&read)));
    }
}
