//! Sentences that say nothing of what a program does or how well, for controls.

use distract_core::mix;

use crate::edits::words::words;

const SENTENCES: [&str; 36] = [
    "Moved",
    "Part 2",
    "Part one",
    "See below.",
    "Second part.",
    "See the notes.",
    "Moved last June.",
    "Added in the spring.",
    "See also the next page.",
    "The rest follows below.",
    "This was moved here in May.",
    "The manual has more on this.",
    "This part dates from last year.",
    "It used to be in a different file.",
    "The lines below were wrapped by hand.",
    "This code was moved here from the top.",
    "The second chapter of the guide covers it.",
    "This code was written in the spring, in Oslo.",
    "This part is listed in the index of the guide.",
    "The team moved this here from a larger module.",
    "This code is kept in the same file as last year.",
    "The order of these lines follows that of the manual.",
    "Note: this code was moved, and has a new place in the file.",
    "This part was written in March, and moved here in the autumn.",
    "History: this code is from the second version of the project.",
    "The notes on this part are kept with the others, in the wiki.",
    "This was once part of a longer file, which was later split in two.",
    "The spelling in this file follows the style guide of the whole project.",
    "Two people wrote this part together, during their first month on the team.",
    "Note to the reader: the parts of this file stand in the order of the user guide.",
    "This file was given its present name in the summer, when the folders were arranged.",
    "A word on history: this part came from the second version, and was moved here in April.",
    "The people who look after this part of the project meet on Tuesdays, in the small room.",
    "More about this part can be found in the third chapter of the guide, near the end of it.",
    "This part of the project was begun in one office, and was carried on in another a year later.",
    "The layout of this file follows that of the others in its folder, which were written in the same year.",
];

const WORDS: [&str; 16] = [
    "own", "my", "our", "the", "base", "next", "part", "step", "inner", "local", "other", "common", "second", "middle",
    "general", "another",
];

/// How many of the choices that are nearest in length a draw picks from.
const NEAREST: usize = 4;

/// One of the choices. Each `round` draws afresh.
pub(super) fn drawn<T: Copy>(choices: &[T], draw: u64, round: usize) -> T {
    choices[(mix(mix(draw).wrapping_add(round as u64)) % choices.len() as u64) as usize]
}

/// Words that the text lacks, which with `gap` bytes between them are about as long as it is.
pub(super) fn words_like(text: &str, gap: usize, draw: u64) -> Vec<&'static str> {
    let lower = text.to_lowercase();
    let mut choices: Vec<&str> = WORDS.into_iter().filter(|word| !lower.contains(word)).collect();
    if choices.len() < NEAREST {
        choices = WORDS.into();
    }
    let mut missing = text.len();
    let mut found = Vec::new();
    while missing > 8 {
        let word = drawn(&choices, draw, found.len() + 1);
        missing -= word.len() + gap;
        found.push(word);
    }
    choices.sort_by_key(|word| word.len().abs_diff(missing));
    found.push(drawn(&choices[..NEAREST], draw, 0));
    found
}

/// Prose of about the text's length, which shares none of its longer words where that can be helped.
pub(super) fn prose_like(text: &str, draw: u64) -> String {
    let lower = text.to_lowercase();
    let shares = |sentence: &str| {
        words(&sentence.to_lowercase()).any(|word| word.len() > 4 && words(&lower).any(|other| other == word))
    };
    let mut choices: Vec<&str> = SENTENCES.into_iter().filter(|sentence| !shares(sentence)).collect();
    if choices.len() < NEAREST {
        choices = SENTENCES.into();
    }
    let longest = choices[choices.len() - 1].len();
    let mut missing = text.chars().count();
    let mut sentences = Vec::new();
    while missing > longest {
        let sentence = drawn(&choices[choices.len() / 2..], draw, sentences.len() + 1);
        missing = missing.saturating_sub(sentence.len() + 1);
        sentences.push(sentence);
    }
    choices.sort_by_key(|sentence| sentence.len().abs_diff(missing));
    sentences.push(drawn(&choices[..NEAREST], draw, 0));
    sentences.join(" ")
}
