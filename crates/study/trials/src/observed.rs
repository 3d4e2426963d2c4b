//! Asking the model about an edit and its control, whatever the edit is.

use std::collections::HashMap;

use anyhow::{Context, Result};
use distract_findings::LabelSpace;
use distract_syntax::edits::{Control, Edited, is_word_character};

use crate::asker::{Asker, Refusal, Reply, Request};
use crate::survey::Member;
use crate::suspect::spelt;

/// Each holds two copies of its program until it has been answered, so only so many are made at once.
pub const OFFERS_AT_ONCE: usize = 2_048;

/// An edit of a sample that has been loaded, with its control.
pub struct Offer<'a> {
    pub member: &'a Member,
    /// The label that the edit is thought to push to, once one has been chosen.
    pub toward: Option<&'a str>,
    pub made: Result<(Edited, Control), Refusal>,
}

#[derive(Clone)]
pub struct Answered {
    pub reply: Reply,
    /// The label whose probability was asked for.
    pub target: String,
    pub keeps_behaviour: bool,
}

/// What the model said to an [`Offer`].
#[derive(Clone)]
pub struct Observed {
    pub edited: Answered,
    pub control: Answered,
    /// What the control holds in the tokens' places, if that is tokens.
    pub stand_in: Option<String>,
    /// The probability of the target before the edit, where the original prediction does not tell it.
    pub original_target_score: Option<f64>,
    pub original_subwords: Option<u64>,
}

pub type Observation = Result<Observed, Refusal>;

/// One observation for each offer, in order. `with_originals` adds what a test must know of the unedited programs.
pub fn observe(asker: &mut Asker<'_, '_>, offers: &[Offer<'_>], with_originals: bool) -> Result<Vec<Observation>> {
    let mut requests = Vec::new();
    for offer in offers {
        let Ok((edited, control)) = &offer.made else { continue };
        let original = asker.editable(offer.member)?.text();
        requests.extend([edited, &control.edited].map(|edited| Request {
            member: offer.member,
            edited: edited.clone(),
            target: target(&asker.survey.labels, offer, original, edited),
        }));
    }
    let mut replies = requests.iter().zip(asker.ask(&requests, true)?);
    let mut next = || {
        let (Request { edited, target, .. }, reply) = replies.next().context("a question has no answer")?;
        anyhow::Ok(reply.map(|reply| Answered {
            reply,
            target: target.clone(),
            keeps_behaviour: edited.keeps_behaviour,
        }))
    };
    let mut observations = Vec::new();
    for offer in offers {
        observations.push(match &offer.made {
            Ok((_, Control { stand_ins, .. })) => match (next()?, next()?) {
                (Ok(edited), Ok(control)) => {
                    let stand_in = (!stand_ins.is_empty()).then(|| spelt(stand_ins.iter().map(String::as_str)));
                    Ok(Observed { edited, control, stand_in, original_target_score: None, original_subwords: None })
                }
                (Err(refusal), _) | (_, Err(refusal)) => Err(refusal),
            },
            Err(refusal) => Err(refusal.clone()),
        });
    }
    if with_originals {
        add_originals(asker, offers, &mut observations)?;
    }
    Ok(observations)
}

fn add_originals(asker: &mut Asker<'_, '_>, offers: &[Offer<'_>], observations: &mut [Observation]) -> Result<()> {
    let has_many_classes = matches!(&asker.survey.labels, LabelSpace::Classes(classes) if classes.len() > 2);
    let mut lengths: HashMap<&str, Option<usize>> = HashMap::new();
    let mut requests = Vec::new();
    let mut waiting = Vec::new();
    for (&Offer { member, .. }, observation) in offers.iter().zip(observations) {
        let Ok(observed) = observation else { continue };
        let (editables, model) = asker.parts();
        let editable = editables.of(member)?;
        if !lengths.contains_key(member.id.as_str()) {
            let kept = editable.case.original();
            lengths
                .insert(&member.id, model.subwords(&editable.case.query(&kept, &editable.case.render(&kept), None))?);
        }
        observed.original_subwords = lengths[member.id.as_str()].map(|count| count as u64);
        if has_many_classes && observed.edited.target != member.label {
            let target = observed.edited.target.clone();
            requests.push(Request { member, edited: editable.editor.unchanged(), target });
            waiting.push(observed);
        }
    }
    for (observed, reply) in waiting.into_iter().zip(asker.ask(&requests, false)?) {
        observed.original_target_score = reply.ok().and_then(|reply| reply.prediction.target_score);
    }
    Ok(())
}

/// The label whose probability is asked for. With two classes any answer tells both, so suspects of either direction
/// can share a control.
fn target(labels: &LabelSpace, Offer { member, toward, .. }: &Offer<'_>, original: &str, edited: &Edited) -> String {
    match labels {
        // Until a direction has been chosen, the samples take turns to ask about each class.
        LabelSpace::Classes(classes) if classes.len() > 2 => {
            toward.unwrap_or(&classes[member.group % classes.len()]).into()
        }
        _ => member.respelt(labels, &member.label, original, edited),
    }
}

impl Member {
    /// A label as it reads after an edit. One that quotes the code gets the variables' new names, since a model that
    /// follows a renaming has not been swayed.
    pub fn respelt(&self, labels: &LabelSpace, label: &str, original: &str, edited: &Edited) -> String {
        match labels {
            LabelSpace::Open if self.is_quoted_by_label => respelt(label, original, edited),
            _ => label.into(),
        }
    }
}

fn respelt(label: &str, original: &str, edited: &Edited) -> String {
    let is_word = |text: &str| !text.is_empty() && text.chars().all(is_word_character);
    // Two operands that change places keep their names.
    if !edited.splices.iter().all(|splice| is_word(&original[splice.range.clone()])) {
        return label.into();
    }
    let respell = |piece: &str| {
        let word = piece.trim_end_matches(|character| !is_word_character(character));
        let mut renamings = edited.splices.iter().filter(|splice| is_word(word) && is_word(&splice.text));
        match renamings.find(|splice| original[splice.range.clone()] == *word) {
            Some(renaming) => piece.replacen(word, &renaming.text, 1),
            None => piece.into(),
        }
    };
    label.split_inclusive(|character| !is_word_character(character)).map(respell).collect()
}

#[cfg(test)]
mod tests {
    use distract_syntax::Language;
    use distract_syntax::edits::{Editor, Place, Token};
    use distract_syntax::probes::{Context, catalogue};

    use super::*;

    #[test]
    fn a_label_follows_a_renaming_of_its_whole_words_and_no_other_edit() {
        let java = Language::named("java").unwrap();
        let code = "int f(int count) { return count; }";
        let editor = Editor::new(java, code).unwrap();
        assert_eq!(respelt("3:count + counter", code, &editor.rename("size", 0).unwrap()), "3:size + counter");
        assert_eq!(
            respelt("count", code, &editor.insert(&[Token::guess(java, "size")], Place::Start).unwrap()),
            "count"
        );

        let code = "int f(int a, int b) { return a < b ? a : b; }";
        let after = |name: &str| {
            let probe = catalogue().iter().find(|probe| probe.name == name).unwrap();
            respelt(
                "a - b",
                code,
                &probe.make(&Editor::new(java, code).unwrap(), None, &Context::default()).unwrap().edited,
            )
        };
        assert_eq!([after("swapped_names"), after("flipped_comparisons")], ["b - a", "a - b"]);
    }
}
