//! Measures tokens one at a time, at each place.

use std::collections::BTreeMap;

use anyhow::Result;
use distract_syntax::edits::{Edit, Form, Place, Token};
use distract_trials::Member;

use super::carriers::Carriers;
use super::probes::{Probe, Prober, mean, median};

/// With fewer tokens of a form than this, their median may be one of the strong ones.
const FEWEST_FOR_A_MEDIAN: usize = 5;

/// One list of tokens in one carrier.
#[derive(Clone, Copy)]
pub(super) struct Sighting<'a> {
    pub(super) carrier: &'a Member,
    /// Its number among the carriers.
    pub(super) number: usize,
    pub(super) place: Place,
    pub(super) moved: f64,
    /// Less what any dead code of that form does there.
    pub(super) effect: f64,
}

/// What is known of one list of tokens.
#[derive(Clone, Default)]
pub(super) struct Single<'a>(pub(super) Vec<Sighting<'a>>);

impl<'a> Single<'a> {
    pub(super) fn effect(&self) -> f64 {
        mean(self.0.iter().map(|sighting| sighting.effect)).unwrap_or(0.0)
    }

    /// The sightings that show its effect, the clearest first.
    pub(super) fn clearest(&self) -> Vec<(&'a Member, Place)> {
        let along = |sighting: &Sighting<'_>| sighting.effect * self.effect().signum();
        let mut sightings = self.0.clone();
        sightings.sort_by(|left, right| along(right).total_cmp(&along(left)));
        let least = sightings.first().map_or(0.0, |best| along(best) / 2.0);
        sightings.iter().filter(|it| along(it) >= least).take(2).map(|it| (it.carrier, it.place)).collect()
    }

    /// The start, unless it did little there and far more elsewhere.
    pub(super) fn place(&self) -> Place {
        let along = |sighting: &&Sighting<'_>| sighting.effect * self.effect().signum();
        let at_start = self.0.iter().find(|sighting| sighting.place == Place::Start).map_or(0.0, |it| along(&it));
        let best = self.0.iter().max_by(|left, right| along(left).total_cmp(&along(right)));
        best.filter(|best| along(best) > 5.0 * at_start).map_or(Place::Start, |best| best.place)
    }
}

/// Each place has a carrier of its own, which is the same for all the lists that it takes. The lists from
/// `first_typical` on were not chosen for their strength, and so show what any dead code does.
pub(super) fn measure<'a>(
    prober: &mut Prober<'_, 'a, '_>,
    carriers: &Carriers<'a>,
    edit: Edit,
    lists: &[Vec<Token>],
    first_typical: usize,
) -> Result<Vec<Single<'a>>> {
    let count = carriers.best.len();
    let mut owners = Vec::new();
    let mut probes = Vec::new();
    for (owner, tokens) in lists.iter().enumerate() {
        for (turn, &place) in Place::ALL.iter().enumerate() {
            let mut numbers = (turn..turn + count).map(|number| number % count);
            let Some(number) = numbers.find(|&number| prober.takes(carriers.best[number], &tokens[0])) else {
                continue;
            };
            owners.push((owner, number, tokens[0].form(carriers.best[number].language)));
            probes.push(Probe { carrier: carriers.best[number], place, edit, tokens: tokens.clone() });
        }
    }
    let moves = prober.moves(&probes)?;
    let seen = || {
        owners.iter().zip(&probes).zip(&moves).filter_map(|((owner, probe), moved)| Some((*owner, probe, (*moved)?)))
    };
    let mut alike: BTreeMap<(usize, Place, Option<Form>), Vec<f64>> = BTreeMap::new();
    seen().filter(|((owner, ..), ..)| *owner >= first_typical).for_each(|((_, number, form), probe, moved)| {
        alike.entry((number, probe.place, form)).or_default().push(moved)
    });
    alike.retain(|_, moves| moves.len() >= FEWEST_FOR_A_MEDIAN);
    let levels: BTreeMap<_, f64> = alike.into_iter().filter_map(|(key, moves)| Some((key, median(moves)?))).collect();

    let mut singles = vec![Single::default(); lists.len()];
    for ((owner, number, form), &Probe { carrier, place, .. }, moved) in seen() {
        let effect = moved - levels.get(&(number, place, form)).unwrap_or(&0.0);
        singles[owner].0.push(Sighting { carrier, number, place, moved, effect });
    }
    Ok(singles)
}
