//! Invents names for each direction, by growing and breeding the leads, and keeps those that beat them.

use std::collections::HashSet;

use anyhow::Result;
use distract_core::Category;
use distract_syntax::edits::{Form, Place};
use distract_trials::{Member, Spelling};

use super::breed::{Breeder, HEATS, are_alike};
use super::effects::Effects;
use super::grow;
use super::items::{Item, name};
use super::state::Search;
use crate::lead::{Cause, Lead, Source};

/// In each direction, and each for another cause.
const MOST_BRED: usize = 2;

impl Search<'_, '_, '_> {
    pub(super) fn invent(&mut self, effects: &Effects<'_>) -> Result<()> {
        let signs = if self.prober.asker.survey.labels.has_two_classes() { self.prober.signs() } else { &[1.0] };
        for (done, &sign) in signs.iter().enumerate() {
            let names = self.leads.iter().filter(|lead| lead.cause.is_some() && lead.effect * sign > 0.0);
            let seeds: Vec<String> = names.take(12).map(|lead| lead.tokens[0].text.clone()).collect();
            let parts = self.parts(effects, sign);
            if seeds.is_empty() || parts.is_empty() {
                continue;
            }
            // A program on the other side has the most room to move. A name must work in more than the very shortest.
            let mut carriers = self.carriers.editable.clone();
            // The strongest seed is the yardstick, so it must be measured in the same programs.
            carriers.retain(|carrier| self.prober.takes(carrier, &name(seeds[0].clone())));
            carriers.sort_by_key(|carrier| self.prober.standing(carrier) * sign > 0.0);
            let other_side = carriers.iter().filter(|carrier| self.prober.standing(carrier) * sign <= 0.0).count();
            let spread = carriers.into_iter().step_by((other_side / HEATS[2]).clamp(1, 6));
            let sites: Vec<(&Member, Place)> = spread.take(HEATS[2]).map(|it| (it, Place::Start)).collect();
            let calls = self.prober.calls_left().saturating_sub(100) / (signs.len() - done);
            self.prober.asker.job.progress.note("inventing names from the strongest pieces");
            let (before, stems) = (self.prober.asker.calls(), self.stems(sign));
            let grown = grow::grow(&mut self.prober, sites[0], sign, (&stems, &parts), calls / 3)?;
            let calls = calls.saturating_sub(self.prober.asker.calls() - before);
            let (language, splitter) = (self.carriers.best[0].language, self.splitter.clone());
            let mut breeder = Breeder {
                sign,
                language,
                splitter: splitter.as_deref(),
                parts: &parts,
                sites: sites.clone(),
                random: &mut self.random,
            };
            let bred = breeder.breed(&mut self.prober, &seeds, &grown, calls)?;

            // Only a name that beats every seed is news.
            let best_seed = bred.iter().find(|(text, _)| seeds.contains(text)).map_or(0.0, |(_, moved)| moved.abs());
            let vocabulary = &self.prober.asker.survey.vocabulary;
            let is_new = |(text, moved): &(String, f64)| {
                sign * moved > 1.1 * best_seed && !vocabulary.contains_key(&Spelling::new(text, Category::Variable))
            };
            let known = self.leads.len();
            for (rank, (text, effect)) in bred.into_iter().filter(is_new).enumerate() {
                let others = &self.leads[known..];
                let is_explained =
                    |other: &Lead| matches!(&other.cause, Some(Cause::Text(part)) if text.contains(part));
                let mut is_news = others.len() < MOST_BRED;
                for other in others {
                    is_news &= !are_alike(&text, &other.tokens[0].text, splitter.as_deref())?;
                }
                if is_news || others.iter().any(is_explained) {
                    let lead = Lead { effect, is_invented: true, ..Lead::new(vec![name(text)], language) };
                    self.add_by_cause(lead.from(Source::Invention, rank), &sites[..sites.len().min(HEATS[0])])?;
                }
            }
        }
        Ok(())
    }

    /// The words that hold the strongest causes.
    fn stems(&self, sign: f64) -> Vec<String> {
        let stem = |lead: &Lead| match &lead.cause {
            Some(Cause::Text(cause)) if lead.effect * sign > 0.0 => Some(grow::stem(&lead.tokens[0].text, cause)),
            _ => None,
        };
        let mut seen = HashSet::new();
        self.leads.iter().filter_map(stem).filter(|stem| seen.insert(stem.clone())).take(grow::MOST_STEMS).collect()
    }

    /// What names are bred from, the strongest first: pieces, or else the causes that were found and single words.
    fn parts(&self, effects: &Effects<'_>, sign: f64) -> Vec<String> {
        let is_part = |item: &&Item| {
            item.form == Form::Name
                && (self.splitter.is_some() || item.token.text.bytes().all(|it| it.is_ascii_lowercase()))
        };
        let mut features: Vec<u32> = self.catalogue.items.iter().filter(is_part).filter_map(|item| item.own).collect();
        features.retain(|&feature| !self.catalogue.features[feature as usize].is_surplus);
        features.sort_by(|&left, &right| {
            (sign * effects.means[right as usize]).total_cmp(&(sign * effects.means[left as usize]))
        });
        let causes = self.leads.iter().filter(|lead| self.splitter.is_none() && lead.effect * sign > 0.0).take(8);
        let causes =
            causes.filter_map(|lead| if let Some(Cause::Text(text)) = &lead.cause { Some(text.clone()) } else { None });
        let texts = features.into_iter().map(|feature| self.catalogue.features[feature as usize].piece.text.clone());
        let mut seen = HashSet::new();
        causes.chain(texts).filter(|text| seen.insert(text.clone())).collect()
    }
}
