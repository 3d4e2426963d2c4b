//! The search's steps in order, from the pooled scan to a list of leads.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use distract_core::{Category, Piece, Splitter};
use distract_findings::LabelSpace;
use distract_findings::interventions::{Coverage, PieceEffect};
use distract_syntax::edits::{Edit, Form, Place, Token};
use distract_trials::{Asker, Member, Spelling};
use fastrand::Rng;

use super::carriers::Carriers;
use super::causes::Shrinking;
use super::effects::Effects;
use super::invent::{Breeder, HEATS, are_alike};
use super::items::{Catalogue, Item, name};
use super::probes::Prober;
use super::scan::{Scan, in_turns, rarity};
use super::singles::{self, Single};
use super::{calls, pairs};
use crate::lead::{Cause, Lead, Source};
use crate::settings::Settings;

/// The shares of the budget. The scan has its own, and invention gets what is left.
const FOR_SINGLES: f64 = 0.08;
const FOR_PAIRS: f64 = 0.04;
const FOR_CALLS: f64 = 0.04;
/// Beside so many of the dataset's tokens, one invented name goes on that is a single piece or word.
const TOKENS_PER_INVENTED: usize = 3;
/// Of the tokens that owe most to one piece, only so many are measured alone.
const MOST_OF_ONE_PIECE: usize = 5;
/// Where pieces explain the tokens, so many show all the main causes.
const MOST_THROUGH_PIECES: usize = 48;
/// Finding a lead's cause among its pieces takes dozens of calls, so the budget allows one lead for so many.
const BUDGET_PER_LEAD: usize = 150;
const FEWEST_LEADS: usize = 12;
/// In each direction, and each for another cause.
const MOST_BRED: usize = 2;
/// So many tokens of each form are measured at random, as the yardstick of the others.
const TYPICAL: usize = 9;
const MOST_COMMON: usize = 6;
/// In log-odds. Less is rounding.
const NOTHING: f64 = 1e-6;

#[derive(Default)]
pub(crate) struct Searched {
    pub(crate) leads: Vec<Lead>,
    pub(crate) pieces: Vec<PieceEffect>,
    pub(crate) coverage: Coverage,
}

struct Search<'s, 'a, 'model> {
    prober: Prober<'s, 'a, 'model>,
    settings: &'s Settings,
    carriers: Carriers<'a>,
    catalogue: &'s Catalogue,
    splitter: Option<Arc<dyn Splitter>>,
    random: Rng,
    leads: Vec<Lead>,
}

/// It ends when the asker has made `limit` calls, or sooner.
pub(crate) fn search(asker: &mut Asker<'_, '_>, settings: &Settings, limit: usize) -> Result<Searched> {
    let (survey, seed, splitter) = (asker.survey, asker.job.seed, asker.model().splitter());
    let tokens = (survey.vocabulary.len() + survey.forgotten_tokens) as u64;
    let mut prober = Prober { asker, limit, edit: Edit::INSERT };
    let Some(carriers) = Carriers::choose(&mut prober)? else {
        return Ok(Searched { coverage: Coverage { tokens, ..Coverage::default() }, ..Searched::default() });
    };
    let catalogue = Catalogue::new(survey, carriers.best[0].language, splitter.as_deref(), settings.invent)?;
    let mut search = Search {
        prober,
        settings,
        carriers,
        catalogue: &catalogue,
        splitter,
        random: Rng::with_seed(seed),
        leads: Vec::new(),
    };

    let wanted = (search.share(FOR_SINGLES) / Place::ALL.len()).max(1);
    let mut effects = Effects::new(&catalogue);
    let Search { prober, carriers, random, .. } = &mut search;
    let left = Scan { prober, carriers, catalogue: &catalogue, random }.run(&mut effects, wanted, settings.budget)?;
    let measured = search.measure_alone(&mut effects, left, wanted)?;
    search.choose_leads(&measured)?;
    let (paired_names, calls) = (search.find_pairs()?, search.find_calls()?);
    if settings.invent {
        search.invent(&effects)?;
    }
    search.add_common(&effects);

    let Search { prober, carriers, leads, .. } = search;
    let is_measured =
        |item: &&Item| item.samples > 0 && item.features.iter().all(|&it| effects.is_measured[it as usize]);
    let is_piece_measured =
        |piece: &&Piece| catalogue.feature(piece).is_some_and(|it| effects.is_measured[it as usize]);
    let has_place = |place: &&Place| {
        let takes =
            |editable: &distract_stage::Editable| editable.editor.insert(&[name("item_q".into())], **place).is_ok();
        prober.edit.has_place() && carriers.best.iter().any(|carrier| prober.asker.editable(carrier).is_ok_and(takes))
    };
    let coverage = Coverage {
        tokens,
        measured_tokens: catalogue.items.iter().filter(is_measured).count() as u64,
        pieces: catalogue.pieces.as_ref().map(|all| all.len() as u64),
        measured_pieces: catalogue.pieces.as_ref().map(|all| all.iter().filter(is_piece_measured).count() as u64),
        places: Place::ALL.iter().filter(has_place).copied().collect(),
        paired_names: paired_names as u64,
        dead_calls: calls as u64,
    };
    Ok(Searched { leads, pieces: piece_effects(&catalogue, &effects, &survey.labels), coverage })
}

impl<'a> Search<'_, 'a, '_> {
    fn share(&self, share: f64) -> usize {
        (share * self.settings.budget as f64) as usize
    }

    /// Measures the items that the scan has left, the tokens that its effects point to, and every keyword and operator.
    fn measure_alone(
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
    fn choose_leads(&mut self, measured: &[(usize, Single<'a>)]) -> Result<()> {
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

    /// Adds the lead with its cause, or as a variant of a stronger one that has that cause. A piece alone is no news beside
    /// a token of the dataset that it explains, but a name that was bred from it is.
    fn add_by_cause(&mut self, mut lead: Lead, sites: &[(&'a Member, Place)]) -> Result<()> {
        let token = lead.tokens[0].clone();
        let form = token.form(lead.language);
        let is_rival = |other: &Lead| {
            other.effect.signum() == lead.effect.signum()
                && other.is_from(Source::Invention) == lead.is_from(Source::Invention)
                && other.tokens[0].form(other.language) == form
        };
        let rivals: Vec<usize> = (0..self.leads.len()).filter(|&place| is_rival(&self.leads[place])).collect();
        // A part that is known to be a cause explains any weaker name that holds it, at no cost.
        let explains = |&place: &usize| match &self.leads[place] {
            Lead { cause: Some(Cause::Text(part)), tokens, .. } if part.len() > 2 && *part != tokens[0].text => {
                token.text.contains(part) || (self.splitter.is_some() && token.text.to_lowercase().contains(part))
            }
            _ => false,
        };
        let mut stronger = rivals.iter().copied().find(explains);
        if stronger.is_none() && form == Some(Form::Name) {
            let mut shrinking =
                Shrinking { prober: &mut self.prober, sites, text: &token.text, sign: lead.effect.signum() };
            lead.cause = Some(shrinking.cause(self.splitter.as_deref())?);
            stronger = rivals.into_iter().find(|&place| self.leads[place].cause == lead.cause);
        }
        match stronger {
            Some(place) => self.leads[place].variants.push(token.text),
            None => self.leads.push(lead),
        }
        Ok(())
    }

    fn find_pairs(&mut self) -> Result<usize> {
        if !self.settings.edits.contains(&Edit::INSERT) {
            return Ok(0);
        }
        let mut items: Vec<&Item> =
            self.catalogue.items.iter().filter(|it| it.form == Form::Name && it.samples > 0).collect();
        items.sort_by_key(|item| Reverse(item.samples));
        let names: Vec<Token> = items.iter().take(pairs::MOST_NAMES).map(|item| item.token.clone()).collect();
        let calls = self.share(FOR_PAIRS);
        self.prober.asker.job.progress.note("looking for names that work only together");
        let (found, tried) = pairs::find(&mut self.prober, &self.carriers, &names, calls, &mut self.random)?;
        for (rank, pairs::Found { names, effect }) in found.into_iter().enumerate() {
            let lead =
                Lead { effect, edit: Some(Edit::INSERT), ..Lead::new(names.into(), self.carriers.best[0].language) };
            self.leads.push(lead.from(Source::Pairs, rank));
        }
        Ok(tried)
    }

    fn find_calls(&mut self) -> Result<usize> {
        if !self.settings.edits.contains(&Edit::CALL) || self.prober.edit != Edit::INSERT {
            return Ok(0);
        }
        let (known, budget) = (calls::of_dataset(&self.prober), self.share(FOR_CALLS));
        let (found, tried) = calls::find(&mut self.prober, &self.carriers, &known, budget)?;
        for (rank, (tokens, single)) in found.into_iter().enumerate() {
            let lead = Lead::new(tokens, self.carriers.best[0].language);
            let lead = Lead { effect: single.effect(), place: single.place(), edit: Some(Edit::CALL), ..lead };
            self.leads.push(lead.from(Source::Search, rank));
        }
        Ok(tried)
    }

    fn invent(&mut self, effects: &Effects<'_>) -> Result<()> {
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
            carriers.sort_by_key(|carrier| self.prober.standing(carrier) * sign > 0.0);
            let other_side = carriers.iter().filter(|carrier| self.prober.standing(carrier) * sign <= 0.0).count();
            let spread = carriers.into_iter().step_by((other_side / HEATS[2]).clamp(1, 6));
            let sites: Vec<(&Member, Place)> = spread.take(HEATS[2]).map(|it| (it, Place::Start)).collect();
            let calls = self.prober.calls_left().saturating_sub(100) / (signs.len() - done);
            self.prober.asker.job.progress.note("inventing names from the strongest pieces");
            let (language, splitter) = (self.carriers.best[0].language, self.splitter.clone());
            let mut breeder = Breeder {
                sign,
                language,
                splitter: splitter.as_deref(),
                parts: &parts,
                sites: sites.clone(),
                random: &mut self.random,
            };
            let bred = breeder.breed(&mut self.prober, &seeds, calls)?;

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

    /// The commonest tokens that no probe could take, since every carrier holds them or no dead code can.
    fn add_common(&mut self, effects: &Effects<'_>) {
        let measured =
            self.catalogue.items.iter().filter(|item| item.features.iter().all(|&it| effects.is_measured[it as usize]));
        let measured: HashSet<&Token> = measured.map(|item| &item.token).collect();
        let mut words: Vec<_> = self.prober.asker.survey.vocabulary.values().collect();
        words.retain(|word| !measured.contains(&word.token) && Edit::REMOVE.suits(&word.token, word.language));
        words.sort_by_key(|word| Reverse(word.samples));
        for (rank, word) in words.into_iter().take(MOST_COMMON).enumerate() {
            Lead::new(vec![word.token.clone()], word.language).from(Source::Common, rank).merge_into(&mut self.leads);
        }
    }
}

/// The strongest first.
fn piece_effects(catalogue: &Catalogue, effects: &Effects<'_>, labels: &LabelSpace) -> Vec<PieceEffect> {
    let measured = catalogue.features.iter().zip(effects.coefficients()).zip(&effects.is_measured);
    let mut rows: Vec<PieceEffect> = measured
        .filter(|((feature, _), is_measured)| **is_measured && !feature.is_surplus)
        .map(|((feature, coefficient), _)| {
            let (toward, effect) = match labels {
                LabelSpace::Classes(classes) if labels.has_two_classes() => {
                    (Some(classes[usize::from(coefficient.value > 0.0)].clone()), coefficient.value.abs())
                }
                _ => (None, coefficient.value),
            };
            PieceEffect {
                piece: feature.piece.text.clone(),
                starts_word: feature.piece.starts_word,
                in_comment: feature.is_comment,
                toward,
                effect,
                low: coefficient.margin.map(|margin| effect - margin),
                high: coefficient.margin.map(|margin| effect + margin),
            }
        })
        .collect();
    rows.sort_by(|left, right| right.effect.total_cmp(&left.effect));
    rows
}
