//! Finds a part that does little by itself, and much in one name with a strong word.
//!
//! Breeding would hardly ever try it, since it favours parts that are strong alone. So each strong word is lengthened by
//! every part, a few at a time, and so is a word that means nothing. Where the two differ most, the parts are tried singly.

use anyhow::Result;
use distract_syntax::edits::Place;
use distract_trials::Member;

use super::items::name;
use super::probes::Prober;

pub(super) const MOST_STEMS: usize = 4;
const PARTS_AT_A_TIME: usize = 6;
/// For each stem.
const GROUPS_FOLLOWED: usize = 2;
const NO_WORD: &str = "q";

/// The word of a name that holds its cause, or else the cause.
pub(super) fn stem(text: &str, cause: &str) -> String {
    let holds = |word: &&str| word.to_lowercase().contains(&cause.to_lowercase());
    let word = text.split('_').find(holds).unwrap_or(cause);
    if word.starts_with(|first: char| first.is_ascii_digit()) { format!("v{word}") } else { word.into() }
}

/// Each stem with the part that adds most to it, in about `calls`.
pub(super) fn grow<'a>(
    prober: &mut Prober<'_, 'a, '_>,
    site: (&'a Member, Place),
    sign: f64,
    (stems, parts): (&[String], &[String]),
    calls: usize,
) -> Result<Vec<String>> {
    let affordable = (calls / (stems.len() + 1)).saturating_sub(GROUPS_FOLLOWED * PARTS_AT_A_TIME);
    let groups: Vec<&[String]> = parts.chunks(PARTS_AT_A_TIME).take(affordable).collect();
    let mut along = |texts: &[String]| -> Result<Vec<f64>> {
        let lists: Vec<_> = texts.iter().map(|text| vec![name(text.clone())]).collect();
        Ok(prober
            .mean_moves(&[site], &lists)?
            .into_iter()
            .map(|moved| moved.map_or(f64::NAN, |it| sign * it))
            .collect())
    };
    let lengthened = |stem: &str| groups.iter().map(|group| format!("{stem}_{}", group.join("_"))).collect::<Vec<_>>();
    let alone = along(&lengthened(NO_WORD))?;
    let mut grown = Vec::new();
    for stem in stems {
        let gains = along(&lengthened(stem))?.into_iter().zip(&alone).map(|(with, without)| with - without);
        let best = strongest(gains.zip(&groups), GROUPS_FOLLOWED);
        let texts: Vec<String> = best.into_iter().copied().flatten().map(|part| format!("{stem}_{part}")).collect();
        grown.extend(strongest(along(&texts)?.into_iter().zip(texts), 1));
    }
    Ok(grown)
}

fn strongest<T>(measured: impl Iterator<Item = (f64, T)>, count: usize) -> Vec<T> {
    let mut all: Vec<(f64, T)> = measured.filter(|(moved, _)| !moved.is_nan()).collect();
    all.sort_by(|left, right| right.0.total_cmp(&left.0));
    all.into_iter().take(count).map(|(_, item)| item).collect()
}
