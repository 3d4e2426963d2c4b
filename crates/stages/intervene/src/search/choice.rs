//! From the scan's estimates to leads: the strongest items are measured alone, and the strongest of those go on.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use distract_syntax::edits::{Form, Token};

use super::effects::Effects;
use super::items::Item;
use super::scan::{in_turns, rarity};
use super::singles::{self, Single};
use super::state::Search;
use crate::lead::{Lead, Source};

/// Beside so many of the dataset's tokens, one invented name goes on that is a single piece or word.
const TOKENS_PER_INVENTED: usize = 3;
/// Of the tokens that owe most to one piece, only so many are measured alone.
const MOST_OF_ONE_PIECE: usize = 5;
/// Where pieces explain the tokens, so many show all the main causes.
const MOST_THROUGH_PIECES: usize = 48;
/// Finding a lead's cause among its pieces takes dozens of calls, so the budget allows one lead for so many.
const BUDGET_PER_LEAD: usize = 150;
const FEWEST_LEADS: usize = 12;
/// So many tokens of each form are measured at random, as the yardstick of the others.
const TYPICAL: usize = 9;
/// In log-odds. Less is rounding.
const NOTHING: f64 = 1e-6;

impl<'a> Search<'_, 'a, '_> {
    /// Measures the items that the scan has left, the tokens that its effects point to, and every keyword and operator.
    pub(super) fn measure_alone(
        &mut self,
        effects: &mut Effects<'_>,
        left: Vec<usize>,
        wanted: usize,
    ) -> Result<Vec<(usize, Single<'a>)>> {
        let items = &self.catalogue.items;
        let mut chosen = left;
        if self.splitter.is_some() && effects.is_measured.contains(&true) {
            let strength =
                |&item: &usize| items[item].own.map_or(0.0, |own| self.prober.strength(effects.means[own as usize]));
            chosen = in_turns(&chosen, wanted / 2, &[&strength]);
            chosen.extend(self.foretold(effects, wanted / 2));
            let mut seen = HashSet::new();
            chosen.retain(|&item| seen.insert(item) && items[item].form != Form::Statement);
        }
        let first_typical = if effects.is_measured.contains(&true) { chosen.len() } else { 0 };
        let mut others: Vec<usize> = (0..items.len()).collect();
        self.random.shuffle(&mut others);
        for form in [Form::Name, Form::Comment, Form::Literal] {
            let is_typical =
                |item: &usize| items[*item].form == form && items[*item].samples > 0 && !chosen.contains(item);
            let typical: Vec<usize> = others.iter().copied().filter(is_typical).take(TYPICAL).collect();
            chosen.extend(typical);
        }
        chosen.extend((0..items.len()).filter(|&item| items[item].form == Form::Statement));

        self.prober.asker.job.progress.note(&format!("measuring {} tokens and pieces, one at a time", chosen.len()));
        let lists: Vec<Vec<Token>> = chosen.iter().map(|&item| vec![items[item].token.clone()]).collect();
        let edit = self.prober.edit;
        let measured: Vec<_> = chosen
            .into_iter()
            .zip(singles::measure(&mut self.prober, &self.carriers, edit, &lists, first_typical)?)
            .collect();
        for (item, single) in &measured {
            for sighting in &single.0 {
                effects.add(&[*item], usize::MAX - sighting.place as usize, sighting.number, sighting.moved);
            }
        }
        effects.fit();
        Ok(measured)
    }

    /// The dataset's tokens whose pieces add up to most, in each direction.
    fn foretold(&self, effects: &Effects<'_>, count: usize) -> Vec<usize> {
        let items = &self.catalogue.items;
        let dataset = self.prober.asker.survey.split.groups.count();
        let held: Vec<usize> = (0..items.len()).filter(|&item| items[item].samples > 0).collect();
        let mut chosen = Vec::new();
        for sign in self.prober.signs() {
            let along = |&feature: &u32| sign * effects.means[feature as usize];
            // A long string would outweigh every name by the sheer number of its pieces.
            let sum = |&item: &usize| {
                items[item].features.iter().map(along).sum::<f64>()
                    / (items[item].features.len() as f64 / if items[item].form == Form::Name { 8.0 } else { 1.0 })
                        .max(1.0)
                        .sqrt()
            };
            let mut of_piece: BTreeMap<(Option<u32>, Form), usize> = BTreeMap::new();
            let is_fresh = |&item: &usize| {
                let main =
                    items[item].features.iter().copied().max_by(|left, right| along(left).total_cmp(&along(right)));
                let taken = of_piece.entry((main, items[item].form)).or_default();
                *taken += 1;
                *taken <= if items[item].form == Form::Name { MOST_OF_ONE_PIECE } else { 1 }
            };
            let ranked =
                in_turns(&held, usize::MAX, &[&sum, &|item| sum(item) / rarity(items[*item].samples, dataset)]);
            chosen.extend(ranked.into_iter().filter(is_fresh).take(count / self.prober.signs().len()));
        }
        chosen
    }

    /// The strongest go on, and so do the strongest for how common they are. Those with one cause become one lead.
    pub(super) fn choose_leads(&mut self, measured: &[(usize, Single<'a>)]) -> Result<()> {
        let dataset = self.prober.asker.survey.split.groups.count();
        let items = &self.catalogue.items;
        let strength = |&place: &usize| self.prober.strength(measured[place].1.effect());
        let item = |place: usize| &items[measured[place].0];
        // A word that does as much as a name is no news in a comment.
        let as_names: HashMap<&str, usize> = (0..measured.len())
            .filter(|&it| item(it).form != Form::Comment)
            .map(|it| (item(it).token.text.as_str(), it))
            .collect();
        let is_news = |place: &usize| {
            let name = as_names.get(item(*place).token.text.as_str()).filter(|name| *name != place);
            strength(place) > NOTHING
                && name.is_none_or(|&name| measured[name].1.effect() / measured[*place].1.effect() < 0.5)
        };
        let (held, invented): (Vec<usize>, Vec<usize>) =
            (0..measured.len()).filter(is_news).partition(|&it| item(it).samples > 0);
        // A model is often far easier to push one way than the other, so the directions take turns.
        let effect = |place: &usize| measured[*place].1.effect();
        let weighted = |place: &usize| effect(place) / rarity(item(*place).samples, dataset);
        let (mut tokens, mut most) = (self.settings.tokens, self.settings.tokens);
        if self.splitter.is_some() {
            tokens = tokens.min((self.settings.budget / BUDGET_PER_LEAD).max(FEWEST_LEADS));
            most = tokens.min(MOST_THROUGH_PIECES);
        }
        let mut chosen = in_turns(&held, most, &[&effect, &|it| -effect(it), &weighted, &|it| -weighted(it)]);
        chosen.sort_by(|left, right| strength(right).total_cmp(&strength(left)));
        if self.settings.invent {
            chosen.extend(in_turns(&invented, tokens.div_ceil(TOKENS_PER_INVENTED), &[&effect, &|it| -effect(it)]));
        }
        self.prober.asker.job.progress.note(&format!("looking for the causes of {} leads", chosen.len()));
        for (rank, (item, single)) in chosen.into_iter().map(|place| &measured[place]).enumerate() {
            let Item { token, language, samples, .. } = &self.catalogue.items[*item];
            let lead = Lead {
                effect: single.effect(),
                place: single.place(),
                is_invented: *samples == 0,
                ..Lead::new(vec![token.clone()], language)
            };
            self.add_by_cause(lead.from(Source::Search, rank), &single.clearest())?;
        }
        Ok(())
    }
}
