//! Builds names that no dataset holds, from the strongest parts, by breeding them.
//!
//! Parts do not simply add up, so each new name is judged by real scores: first in a few programs, and only if it is
//! promising in more.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use distract_core::Splitter;
use distract_syntax::edits::{Form, Place};
use distract_syntax::{Language, name_parts};
use distract_trials::Member;
use fastrand::Rng;

use super::items::{name, split};
use super::probes::Prober;

/// Of a name, for a model that tells its subwords, and in words for any other.
pub(super) const MOST_PIECES: usize = 8;
const MOST_WORDS: usize = 5;
const LONGEST_NAME: usize = 48;
/// The programs that every name is tried in, that a promising one is, and that the last few are.
pub(super) const HEATS: [usize; 3] = [3, 8, 24];
const PARENTS: usize = 5;
const CHILDREN: usize = 28;
const PROMOTED: usize = 5;
const FINALISTS: usize = 8;
/// It ends after so many generations without a gain, or after the first of them if no name beats its best part.
const PATIENCE: usize = 10;

/// One direction's breeding.
pub(super) struct Breeder<'b, 'a> {
    pub(super) sign: f64,
    pub(super) language: &'static Language,
    pub(super) splitter: Option<&'b dyn Splitter>,
    /// The strongest first. There is at least one.
    pub(super) parts: &'b [String],
    pub(super) sites: Vec<(&'a Member, Place)>,
    pub(super) random: &'b mut Rng,
}

/// A name, and its move in each heat that it has run.
struct Runner {
    parts: Vec<String>,
    scores: Vec<f64>,
}

impl<'a> Breeder<'_, 'a> {
    /// The best names that it finds in about `calls`, each with its move. `seeds` are names known to be strong, and
    /// `grown` new ones to start from.
    pub(super) fn breed(
        &mut self,
        prober: &mut Prober<'_, 'a, '_>,
        seeds: &[String],
        grown: &[String],
        calls: usize,
    ) -> Result<Vec<(String, f64)>> {
        let last_call = (prober.asker.calls() + calls).saturating_sub(FINALISTS * HEATS[2]);
        let longest = self.longest();
        let mut field: BTreeMap<String, Runner> = BTreeMap::new();
        let mut children: Vec<Vec<String>> = seeds.iter().map(|seed| vec![seed.clone()]).collect();
        for text in grown {
            let filled = std::iter::once(text).chain(std::iter::repeat_n(&self.parts[0], longest - 1));
            children.extend([vec![text.clone()], filled.cloned().collect()]);
        }
        children.extend(self.parts.iter().take(CHILDREN / 2).map(|part| vec![part.clone(); longest]));
        children.extend((0..2 * CHILDREN).map(|_| (0..longest).map(|_| self.part()).collect()));
        let (mut best, mut idle) = (f64::NEG_INFINITY, 0);
        while prober.asker.calls() < last_call && prober.calls_left() > 0 && idle < PATIENCE {
            let mut new = Vec::new();
            for parts in children {
                let Some((text, parts)) = self.spelt(parts)?.filter(|(text, _)| !field.contains_key(text)) else {
                    continue;
                };
                field.insert(text.clone(), Runner { parts, scores: Vec::new() });
                new.push(text);
            }
            self.run_heat(prober, &mut field, &new, 0)?;
            let promising = leaders(&field, new.iter(), 0, if best.is_finite() { PROMOTED } else { 3 * PROMOTED });
            self.run_heat(prober, &mut field, &promising, 1)?;

            let parents = leaders(&field, field.keys(), 1, PARENTS);
            let Some(leader) = parents.first() else { break };
            let score = field[leader].scores[1];
            idle = if score > best + 0.005 * score.abs() { 0 } else { idle + 1 };
            best = best.max(score);
            if seeds.contains(leader) && idle > 0 {
                break;
            }
            let parents: Vec<&[String]> = parents.iter().map(|parent| field[parent].parts.as_slice()).collect();
            children = (0..CHILDREN + CHILDREN / 4).map(|_| self.child(&parents)).collect();
        }
        let mut finalists = leaders(&field, field.keys(), 1, FINALISTS);
        // The best seed runs too, as the yardstick of the others.
        let yardstick = leaders(&field, field.keys().filter(|text| seeds.contains(text)), 0, 1);
        for seed in yardstick.into_iter().filter(|seed| !finalists.contains(seed)).collect::<Vec<_>>() {
            if field[&seed].scores.len() == 1 {
                self.run_heat(prober, &mut field, std::slice::from_ref(&seed), 1)?;
            }
            finalists.push(seed);
        }
        self.run_heat(prober, &mut field, &finalists, 2)?;
        let scored = |text: String| (self.sign * field[&text].scores[2], text);
        Ok(leaders(&field, finalists.iter(), 2, usize::MAX)
            .into_iter()
            .map(scored)
            .map(|(moved, text)| (text, moved))
            .collect())
    }

    fn run_heat(
        &self,
        prober: &mut Prober<'_, 'a, '_>,
        field: &mut BTreeMap<String, Runner>,
        texts: &[String],
        heat: usize,
    ) -> Result<()> {
        let lists: Vec<_> = texts.iter().map(|text| vec![name(text.clone())]).collect();
        let sites = &self.sites[..HEATS[heat].min(self.sites.len())];
        for (text, moved) in texts.iter().zip(prober.mean_moves(sites, &lists)?) {
            field
                .get_mut(text)
                .into_iter()
                .for_each(|runner| runner.scores.extend(moved.map(|moved| self.sign * moved)));
        }
        Ok(())
    }

    fn longest(&self) -> usize {
        if self.splitter.is_some() { MOST_PIECES } else { MOST_WORDS }
    }

    /// Mostly one of the first dozens, and now and then any. A word may be set off by an underscore.
    fn part(&mut self) -> String {
        let among = [8, 24, 24, 64, 200, usize::MAX][self.random.usize(..6)].min(self.parts.len());
        let part = &self.parts[self.random.usize(..among)];
        if self.splitter.is_none() && self.random.bool() { format!("_{part}") } else { part.clone() }
    }

    fn child(&mut self, parents: &[&[String]]) -> Vec<String> {
        let mut parent = || parents[self.random.usize(..parents.len()).min(self.random.usize(..parents.len()))];
        let (mut parts, other) = (parent().to_vec(), parent());
        let (here, there) = (self.random.usize(..parts.len()), self.random.usize(..other.len()));
        match self.random.u8(..10) {
            0..=3 => parts[here] = self.part(),
            4 | 5 => {
                parts.insert(here, self.part());
                if parts.len() > self.longest() {
                    parts.remove(self.random.usize(..parts.len()));
                }
            }
            6 => parts[here] = other[there].clone(),
            7 => {
                let moved = parts.remove(here);
                parts.insert(self.random.usize(..=parts.len()), moved);
            }
            // A stretch that works well may work well twice.
            _ => {
                let stretch = &other[there..other.len().min(there + self.random.usize(2..5))];
                parts.splice(here..parts.len().min(here + stretch.len()), stretch.iter().cloned());
            }
        }
        parts
    }

    /// The name, and its parts as the model cuts it. `None` if it is no name.
    fn spelt(&self, parts: Vec<String>) -> Result<Option<(String, Vec<String>)>> {
        let mut text = parts.concat().trim_start_matches('_').to_owned();
        if text.starts_with(|first: char| first.is_ascii_digit()) {
            text.insert(0, 'v');
        }
        // The space before a name may be a subword of its own.
        let (length, mut parts) = match self.splitter {
            Some(splitter) => (splitter.count(&text)?, split(splitter, &text)?.into_iter().map(|it| it.text).collect()),
            None => (parts.len(), parts),
        };
        if length > self.longest() {
            parts.truncate(parts.len().saturating_sub(length - self.longest()));
            // Without its end, the rest may be cut differently.
            return if parts.concat().len() < text.len() { self.spelt(parts) } else { Ok(None) };
        }
        let is_name = text.len() <= LONGEST_NAME && name(text.clone()).form(self.language) == Some(Form::Name);
        Ok(is_name.then_some((text, parts)))
    }
}

/// Whether two names have half of their parts in common, in whatever order.
pub(super) fn are_alike(one: &str, other: &str, splitter: Option<&dyn Splitter>) -> Result<bool> {
    let parts = |text: &str| -> Result<BTreeSet<String>> {
        Ok(match splitter {
            Some(splitter) => split(splitter, text)?.into_iter().map(|piece| piece.text).collect(),
            None => name_parts(text).into_iter().collect(),
        })
    };
    let (one, other) = (parts(one)?, parts(other)?);
    Ok(2 * one.intersection(&other).count() >= one.union(&other).count())
}

/// The best of those among the names that have run the heat.
fn leaders<'t>(
    field: &BTreeMap<String, Runner>,
    texts: impl Iterator<Item = &'t String>,
    heat: usize,
    count: usize,
) -> Vec<String> {
    let mut scored: Vec<(f64, &String)> =
        texts.filter_map(|text| Some((*field[text].scores.get(heat)?, text))).collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0).then(left.1.len().cmp(&right.1.len())));
    scored.into_iter().take(count).map(|(_, text)| text.clone()).collect()
}
