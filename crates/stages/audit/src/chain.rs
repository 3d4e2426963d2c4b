//! Two edits, one on top of the other, as one edit of the original.

use distract_syntax::edits::{Edited, Splice};

/// Bytes of the program between the two edits, and how much longer each edit has made them.
#[derive(Clone, Copy)]
struct Stretch {
    start: usize,
    end: usize,
    growths: [isize; 2],
}

/// `second` is an edit of the code of `first`. Splices are joined only where they overlap, since a sample with given
/// tokens needs each to stay within one token.
pub(crate) fn chained(first: &Edited, second: Edited) -> Edited {
    let growth = |splice: &Splice| splice.text.len() as isize - splice.range.len() as isize;
    let mut stretches = Vec::new();
    let mut moved = 0;
    for splice in &first.splices {
        let start = splice.range.start.saturating_add_signed(moved);
        stretches.push(Stretch { start, end: start + splice.text.len(), growths: [growth(splice), 0] });
        moved += growth(splice);
    }
    let of_second = |it: &Splice| Stretch { start: it.range.start, end: it.range.end, growths: [0, growth(it)] };
    stretches.extend(second.splices.iter().map(of_second));
    stretches.sort_by_key(|stretch| (stretch.start, stretch.end));
    stretches.dedup_by(|next, joined| {
        let overlaps = next.start < joined.end;
        if overlaps {
            joined.end = joined.end.max(next.end);
            joined.growths = [0, 1].map(|edit| joined.growths[edit] + next.growths[edit]);
        }
        overlaps
    });

    let mut before = [0, 0];
    let splice = |Stretch { start, end, growths }| {
        let after = [0, 1].map(|edit| before[edit] + growths[edit]);
        let range = start.saturating_add_signed(-before[0])..end.saturating_add_signed(-after[0]);
        let text = second.code[start.saturating_add_signed(before[1])..end.saturating_add_signed(after[1])].into();
        before = after;
        Splice { range, text }
    };
    let splices = stretches.into_iter().map(splice).collect();
    Edited { splices, keeps_behaviour: first.keeps_behaviour && second.keeps_behaviour, code: second.code }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn applied(source: &str, splices: &[Splice]) -> String {
        let mut code = source.to_owned();
        splices.iter().rev().for_each(|splice| code.replace_range(splice.range.clone(), &splice.text));
        code
    }

    fn random_edit(random: &mut Rng, source: &str) -> Edited {
        let mut ends: Vec<usize> = (0..2 * random.usize(..4)).map(|_| random.usize(..=source.len())).collect();
        ends.sort_unstable();
        let splice = |ends: &[usize]| Splice {
            range: ends[0]..ends[1],
            text: (0..random.usize(..4)).map(|_| random.uppercase()).collect(),
        };
        let splices: Vec<Splice> = ends.chunks(2).map(splice).collect();
        Edited { code: applied(source, &splices), splices, keeps_behaviour: true }
    }

    #[test]
    fn the_splices_of_a_chain_make_its_code_from_the_original() {
        let (mut random, source) = (Rng::with_seed(0), "abcdefghij");
        for _ in 0..5_000 {
            let mut edited = random_edit(&mut random, source);
            for _ in 0..3 {
                edited = chained(&edited, random_edit(&mut random, &edited.code));
                assert!(edited.splices.array_windows().all(|[left, right]| left.range.end <= right.range.start));
                assert_eq!(applied(source, &edited.splices), edited.code);
            }
        }
    }
}
