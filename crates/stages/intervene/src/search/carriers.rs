//! The *carriers*: the few programs that probes are made of. Short ones cost least, and unsure ones show a move best.

use std::collections::BTreeMap;

use anyhow::Result;
use distract_core::Category;
use distract_syntax::edits::{Edit, Place, Token};
use distract_trials::Member;

use super::probes::{Probe, Prober};

/// The carriers are chosen among so many of the shortest programs that can be edited.
const SHORTEST: usize = 24;
const CARRIERS: usize = 8;
/// So many are read to find those.
const MOST_READ: usize = 400;
/// The most tokens in one probe. More would drown each other.
const POOL_SIZES: [usize; 8] = [96, 64, 48, 32, 16, 8, 4, 2];

pub(super) struct Carriers<'a> {
    /// The best, with their labels in turn. There is at least one.
    pub(super) best: Vec<&'a Member>,
    /// All that take a token, the shortest first.
    pub(super) editable: Vec<&'a Member>,
    /// The most names that fit into one probe.
    pub(super) capacity: usize,
}

impl<'a> Carriers<'a> {
    /// `None` if no program takes a token. It also settles the prober's edit.
    pub(super) fn choose(prober: &mut Prober<'_, 'a, '_>) -> Result<Option<Self>> {
        let mut members: Vec<&Member> = prober.asker.survey.search.iter().collect();
        members.sort_by_key(|member| (member.is_long, member.characters));
        members.truncate(MOST_READ);
        prober.asker.load(members.iter().copied())?;
        let takes = |prober: &Prober<'_, 'a, '_>, edit: Edit, place, member: &Member| {
            let Ok(editable) = prober.asker.editable(member) else { return false };
            edit.make(&editable.editor, &names(1), place, 0)
                .is_ok_and(|edited| member.is_long || editable.apply(&edited).is_ok())
        };
        let able =
            |edit| members.iter().copied().filter(|it| takes(prober, edit, Place::Start, it)).collect::<Vec<_>>();
        let found =
            [Edit::INSERT, Edit::RENAME].into_iter().map(|edit| (edit, able(edit))).find(|(_, able)| !able.is_empty());
        let Some((edit, editable)) = found else { return Ok(None) };
        prober.edit = edit;

        // The very shortest have no middle.
        let has_all_places = |member: &&Member| Place::ALL.iter().all(|&place| takes(prober, edit, place, member));
        let mut shortest: Vec<&Member> = editable.iter().copied().filter(has_all_places).take(SHORTEST).collect();
        if shortest.len() < CARRIERS {
            shortest = editable.iter().copied().take(SHORTEST).collect();
        }
        let is_sure = |member: &&Member| member.score == 1.0;
        let turns = if shortest.iter().all(is_sure) { turns(prober, &shortest)? } else { BTreeMap::new() };
        shortest.sort_by_cached_key(|member| {
            // Whole steps of log-odds, so that among programs that are about as unsure the shorter wins.
            (std::cmp::Reverse(turns.get(&member.id)), prober.standing(member).abs() as u64)
        });
        let mut seen: BTreeMap<&str, usize> = BTreeMap::new();
        let mut by_turn: Vec<(usize, &Member)> = Vec::new();
        for member in shortest {
            let turn = seen.entry(&member.label).or_default();
            by_turn.push((*turn, member));
            *turn += 1;
        }
        by_turn.sort_by_key(|&(turn, _)| turn);
        let best: Vec<&Member> = by_turn.into_iter().map(|(_, member)| member).take(CARRIERS).collect();

        let mut capacity = 1;
        for size in POOL_SIZES.into_iter().filter(|_| edit == Edit::INSERT) {
            if prober.moves(&[prober.probe(best[0], Place::Start, names(size))])?[0].is_some() {
                // In a long program, they must leave the model some code to read.
                capacity = if best[0].is_long { size.min(best[0].units / 12).max(1) } else { size };
                break;
            }
        }
        Ok(Some(Self { best, editable, capacity }))
    }
}

/// How often a few common tokens turn each program. A model that answers only 0 or 1 shows nothing in the others.
fn turns<'a>(prober: &mut Prober<'_, 'a, '_>, members: &[&'a Member]) -> Result<BTreeMap<String, usize>> {
    const POOLS: usize = 4;
    const SIZE: usize = 6;
    let mut words: Vec<_> =
        prober.asker.survey.vocabulary.values().filter(|it| it.token.category == Category::Variable).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.samples));
    let mut probes: Vec<Probe<'a>> = Vec::new();
    for &member in members {
        let free: Vec<Token> =
            words.iter().map(|it| it.token.clone()).filter(|it| prober.takes(member, it)).take(POOLS * SIZE).collect();
        probes.extend(free.chunks(SIZE).map(|tokens| prober.probe(member, Place::Start, tokens.to_vec())));
    }
    let mut turns: BTreeMap<String, usize> = members.iter().map(|member| (member.id.clone(), 0)).collect();
    for (probe, moved) in probes.iter().zip(prober.moves(&probes)?) {
        // One that every probe turns tells the tokens apart no better than one that none does.
        turns
            .entry(probe.carrier.id.clone())
            .and_modify(|count| *count += usize::from(moved.is_some_and(|it| it != 0.0)));
    }
    turns.values_mut().for_each(|count| *count = usize::from((1..POOLS).contains(count)));
    Ok(turns)
}

/// Names of an ordinary length, which no program holds.
fn names(count: usize) -> Vec<Token> {
    (0..count).map(|number| Token { text: format!("item_q{number}"), category: Category::Variable }).collect()
}
