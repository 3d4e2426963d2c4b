//! Finds two common names that work only together.
//!
//! The names are dealt into hands, and every two hands share a probe. Where each name works by itself, a probe's move is
//! the sum of its hands'. One that is far from that sum is halved, until two names are left.

use anyhow::Result;
use distract_syntax::edits::{Place, Token};
use distract_trials::Member;
use fastrand::Rng;

use super::carriers::Carriers;
use super::probes::{Prober, median};

pub(super) const MOST_NAMES: usize = 256;
const LARGEST_HAND: usize = 16;
const FEWEST_HANDS: usize = 8;
/// A deal misses the pairs within a hand, and those with a name that its carrier holds.
const DEALS: usize = 3;
const FOLLOWED_EACH_DEAL: usize = 3;
/// In log-odds.
const SMALLEST_SURPRISE: f64 = 0.1;
/// A surprise must be so many times the usual one.
const OUTLYING: f64 = 8.0;

pub(super) struct Found {
    pub(super) names: [Token; 2],
    pub(super) effect: f64,
}

/// `names` are the commonest first. Also says how many of them were tried.
pub(super) fn find<'a>(
    prober: &mut Prober<'_, 'a, '_>,
    carriers: &Carriers<'a>,
    names: &[Token],
    calls: usize,
    random: &mut Rng,
) -> Result<(Vec<Found>, usize)> {
    let size = LARGEST_HAND.min(carriers.capacity / 2).min(names.len() / FEWEST_HANDS);
    let hands = (2 * calls / DEALS).isqrt();
    if size == 0 || hands < FEWEST_HANDS {
        return Ok((Vec::new(), 0));
    }
    let names = &names[..names.len().min(size * hands).min(MOST_NAMES)];
    let mut found: Vec<Found> = Vec::new();
    for &carrier in carriers.best.iter().cycle().take(DEALS) {
        let mut free: Vec<Token> = names.iter().filter(|name| prober.takes(carrier, name)).cloned().collect();
        random.shuffle(&mut free);
        let hands: Vec<&[Token]> = free.chunks(size).collect();
        for (one, other, surprise) in surprises(prober, carrier, &hands)? {
            let Some(mut pair) = shrink(prober, carrier, [hands[one], hands[other]], surprise)? else { continue };
            pair.names.sort();
            if found.iter().all(|known| known.names != pair.names) {
                found.push(pair);
            }
        }
    }
    Ok((found, names.len()))
}

/// The two hands of each probe that is far from the sum of their parts, with how far.
fn surprises<'a>(
    prober: &mut Prober<'_, 'a, '_>,
    carrier: &'a Member,
    hands: &[&[Token]],
) -> Result<Vec<(usize, usize, f64)>> {
    let both: Vec<(usize, usize)> = (0..hands.len()).flat_map(|one| (0..one).map(move |other| (one, other))).collect();
    let lists: Vec<Vec<Token>> = both.iter().map(|&(one, other)| [hands[one], hands[other]].concat()).collect();
    let moves = prober.mean_moves(&[(carrier, Place::Start)], &lists)?;
    let mut rests: Vec<(usize, usize, f64)> =
        both.into_iter().zip(moves).filter_map(|((one, other), moved)| Some((one, other, moved?))).collect();
    // Median polish: unlike a mean, a hand's median is not drawn toward the one probe that surprises.
    for hand in (0..hands.len()).cycle().take(8 * hands.len()) {
        let is_its = |rest: &(usize, usize, f64)| rest.0 == hand || rest.1 == hand;
        let part = median(rests.iter().filter(|rest| is_its(rest)).map(|rest| rest.2).collect()).unwrap_or(0.0);
        rests.iter_mut().filter(|rest| is_its(rest)).for_each(|rest| rest.2 -= part);
    }
    let usual = median(rests.iter().map(|rest| rest.2.abs()).collect()).unwrap_or(0.0);
    rests.retain(|rest| prober.strength(rest.2) > SMALLEST_SURPRISE.max(OUTLYING * usual));
    rests.sort_by(|left, right| right.2.abs().total_cmp(&left.2.abs()));
    rests.truncate(FOLLOWED_EACH_DEAL);
    Ok(rests)
}

/// `None` if the surprise is spread over many names, or if one of the last two does much of it alone.
fn shrink<'a>(
    prober: &mut Prober<'_, 'a, '_>,
    carrier: &'a Member,
    mut hands: [&[Token]; 2],
    surprise: f64,
) -> Result<Option<Found>> {
    // What two hands do together beyond what each does alone, and the larger of those.
    let mut joint = |[one, other]: [&[Token]; 2]| {
        let moves =
            prober.mean_moves(&[(carrier, Place::Start)], &[[one, other].concat(), one.to_vec(), other.to_vec()])?;
        let [Some(both), Some(one), Some(other)] = moves[..] else { return anyhow::Ok((0.0, 0.0)) };
        Ok(((both - one - other) * surprise.signum(), one.abs().max(other.abs())))
    };
    for side in 0..2 {
        while hands[side].len() > 1 {
            let (first, second) = hands[side].split_at(hands[side].len() / 2);
            let other = hands[1 - side];
            hands[side] = if joint([first, other])?.0 >= joint([second, other])?.0 { first } else { second };
        }
    }
    let (beyond, alone) = joint(hands)?;
    let is_pair = beyond > surprise.abs() / 2.0 && beyond > 2.0 * alone;
    Ok(is_pair.then(|| Found { names: hands.map(|hand| hand[0].clone()), effect: beyond * surprise.signum() }))
}
