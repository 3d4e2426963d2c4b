//! Shrinks a name to what carries its effect: a piece, a run of letters, or its shape.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use distract_core::Splitter;
use distract_syntax::edits::Place;
use distract_trials::Member;

use super::items::name;
use super::probes::Prober;
use crate::lead::Cause;

/// What is left of a name must keep this share of its effect.
const KEPT: f64 = 0.6;
/// A piece is the cause if it does more than any other, and has this share of the name's effect: by what the name loses
/// without it, or by what it does alone. The first is too little in a model that is near its limit.
const CARRIED: f64 = 0.35;
/// A name that loses this share without either of two pieces needs both.
const NEEDED: f64 = 0.7;

/// A name, and the programs in which its effect shows.
pub(super) struct Shrinking<'s, 'p, 'a, 'model> {
    pub(super) prober: &'s mut Prober<'p, 'a, 'model>,
    pub(super) sites: &'s [(&'a Member, Place)],
    pub(super) text: &'s str,
    pub(super) sign: f64,
}

impl Shrinking<'_, '_, '_, '_> {
    /// All of the name, if no part of it is shown to do.
    pub(super) fn cause(&mut self, splitter: Option<&dyn Splitter>) -> Result<Cause> {
        let cause = match splitter {
            Some(splitter) => self.among_pieces(splitter)?,
            None => self.among_letters()?,
        };
        Ok(cause.unwrap_or_else(|| Cause::Text(self.text.into())))
    }

    /// Along the name's direction. `None` if any is no name, or is in use, or if the budget is spent.
    fn moves(&mut self, texts: &[String]) -> Result<Vec<Option<f64>>> {
        let lists: Vec<_> = texts.iter().map(|text| vec![name(text.clone())]).collect();
        let moves = self.prober.mean_moves(self.sites, &lists)?;
        Ok(moves.into_iter().map(|moved| moved.map(|moved| self.sign * moved)).collect())
    }

    /// Leaves out each piece in turn, wherever it stands, and then tries it alone.
    fn among_pieces(&mut self, splitter: &dyn Splitter) -> Result<Option<Cause>> {
        let mut pieces: BTreeMap<String, Vec<Range<usize>>> = BTreeMap::new();
        for (piece, range) in splitter.split(self.text)? {
            pieces.entry(piece.text).or_default().push(range);
        }
        // Without its underscores, a name would be cut into other pieces. So they are tried by themselves.
        let underscores = pieces.remove("_").map_or(0, |all| all.len());
        if pieces.len() < 2 && underscores == 0 {
            return Ok(pieces.into_keys().next().map(Cause::Text));
        }
        let without = |ranges: &Vec<Range<usize>>| {
            let kept = self.text.char_indices().filter(|(place, _)| !ranges.iter().any(|range| range.contains(place)));
            let rest: String = kept.map(|(_, character)| character).collect();
            // What stood inside the name stays inside it.
            if ranges[0].start == 0 { format!("q{rest}") } else { rest }
        };
        let alone = |ranges: &Vec<Range<usize>>| {
            let start = if ranges[0].start == 0 { "" } else { "q_" };
            ranges.iter().fold(start.to_owned(), |text, range| text + &self.text[range.clone()])
        };
        let mut texts = vec![self.text.into(), "q".into(), "q".to_owned() + &"_q".repeat(underscores)];
        texts.extend(pieces.values().flat_map(|ranges| [without(ranges), alone(ranges)]));
        let [Some(whole), Some(none), Some(shape), ref others @ ..] = self.moves(&texts)?[..] else { return Ok(None) };
        if whole <= none {
            return Ok(None);
        }
        if shape - none >= KEPT * (whole - none) {
            return Ok(Some(Cause::Shape("underscores")));
        }
        let share = |moved: Option<f64>| moved.map(|moved| (moved - none) / (whole - none));
        let shares =
            |&[without, alone]: &[Option<f64>; 2]| [1.0 - share(without).unwrap_or(1.0), share(alone).unwrap_or(0.0)];
        let measured: Vec<_> = pieces.iter().zip(others.as_chunks::<2>().0.iter().map(shares)).collect();
        let needed: Vec<_> =
            measured.iter().filter(|(_, [lost, _])| *lost > NEEDED).map(|((_, ranges), _)| *ranges).collect();
        if needed.len() > 1 {
            let ends = || needed.iter().copied().flatten().flat_map(|range| [range.start, range.end]);
            return Ok(ends().min().zip(ends().max()).map(|(start, end)| Cause::Text(self.text[start..end].into())));
        }
        let best =
            measured.iter().max_by(|(_, left), (_, right)| (left[0] + left[1]).total_cmp(&(right[0] + right[1])));
        Ok(best
            .filter(|(_, [lost, alone])| lost.max(*alone) >= CARRIED)
            .map(|((piece, _), _)| Cause::Text((*piece).clone())))
    }

    /// Blanks ever more of the name from each end. A blanked name has the length and the shape that it had.
    fn among_letters(&mut self) -> Result<Option<Cause>> {
        let (text, length) = (self.text, self.text.len());
        let flat = "q".repeat(length);
        // The commonest case by far takes the fewest calls: a name that the model knows only as a whole.
        let first = &self.sites[..self.sites.len().min(1)];
        let ends = [keeping(text, 1..length), keeping(text, 0..length - 1), flat.clone(), text.into()]
            .map(|it| vec![name(it)]);
        if let [Some(one), Some(other), Some(flat), Some(whole)] = self.prober.mean_moves(first, &ends)?[..]
            && [one, other].iter().all(|moved| (moved - flat).abs() < (1.0 - KEPT) * (whole - flat).abs())
        {
            return Ok(None);
        }
        let ends = [text.into(), flat, keeping(text, 0..0), keeping(text, 1..length), keeping(text, 0..length - 1)];
        let [Some(whole), Some(flat), Some(shape), without_first, without_last] = self.moves(&ends)?[..] else {
            return Ok(None);
        };
        if whole <= flat {
            return Ok(None);
        }
        if shape - flat >= KEPT * (whole - flat) {
            return self.among_shapes();
        }
        let is_kept = |moved: Option<f64>| moved.is_some_and(|moved| moved - shape >= KEPT * (whole - shape));
        let mut start = 0;
        if is_kept(without_first) {
            start = most(1..length, |cut| Ok(is_kept(self.moves(&[keeping(text, cut..length)])?[0])))?;
        }
        let mut end = length;
        if is_kept(without_last) {
            end -= most(0..length - start, |cut| Ok(is_kept(self.moves(&[keeping(text, start..length - cut)])?[0])))?;
        }
        Ok(Some(Cause::Text(text[start..end].into())))
    }

    fn among_shapes(&mut self) -> Result<Option<Cause>> {
        let shapes = [
            ("underscores", (|it| it == '_') as fn(char) -> bool),
            ("capitals", |it| it.is_ascii_uppercase()),
            ("digits", |it| it.is_ascii_digit()),
        ];
        let blank = keeping(self.text, 0..0);
        let only =
            |is_of_shape: fn(char) -> bool| blank.chars().map(|it| if is_of_shape(it) { it } else { 'q' }).collect();
        let moves = self.moves(&shapes.map(|(_, is_of_shape)| only(is_of_shape)))?;
        let measured = shapes.iter().zip(moves).filter_map(|((shape, _), moved)| Some((*shape, moved?)));
        Ok(measured.max_by(|left, right| left.1.total_cmp(&right.1)).map(|(shape, _)| Cause::Shape(shape)))
    }
}

/// The name with other letters and digits outside the range.
fn keeping(text: &str, range: Range<usize>) -> String {
    let other = |character: char, usual: char, spare: char| if character == usual { spare } else { usual };
    let blank = |(place, character): (usize, char)| match character {
        _ if range.contains(&place) => character,
        'a'..='z' => other(character, 'q', 'z'),
        'A'..='Z' => other(character, 'Q', 'Z'),
        '0'..='9' => other(character, '7', '9'),
        _ => character,
    };
    text.char_indices().map(blank).collect()
}

/// The largest number in the range that passes, given that the first does and that none does after one has failed.
fn most(mut range: Range<usize>, mut passes: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    while range.len() > 1 {
        let middle = range.start.midpoint(range.end);
        if passes(middle)? { range.start = middle } else { range.end = middle }
    }
    Ok(range.start)
}
