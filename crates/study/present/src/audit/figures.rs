//! The audit's few figures, each with its meaning and its count.

use distract_findings::audit::Scorecard;

use crate::{counted, percent, thousandths};

pub struct AuditFigure {
    pub name: &'static str,
    pub value: String,
    pub interval: Option<String>,
    /// Without a capital or a full stop.
    pub meaning: String,
}

pub(super) fn of(card: &Scorecard) -> Vec<AuditFigure> {
    let share = |share: f64| percent(Some(share));
    let figure = |name, [value, low, high]: [Option<f64>; 3], number: &dyn Fn(f64) -> String, meaning: String| {
        let interval = low.zip(high).map(|(low, high)| format!("{}–{}", number(low), number(high)));
        Some(AuditFigure { name, value: number(value?), interval, meaning })
    };
    let programs = counted(card.programs, "unseen program");
    let swayed = figure(
        "swayed",
        [card.swayed, card.swayed_low, card.swayed_high],
        &share,
        format!("{} of {programs} had their prediction turned", card.swayed_programs),
    );
    let mut sway = figure(
        "sway",
        [card.sway, card.sway_low, card.sway_high],
        &thousandths,
        "the mean fall in a prediction's probability, under its worst edit".into(),
    );
    if let Some(sway) = sway.as_mut().filter(|_| card.sway_at_least) {
        sway.value.insert_str(0, "at least ");
    }
    let robust = figure(
        "robust accuracy",
        [card.robust_accuracy, card.robust_accuracy_low, card.robust_accuracy_high],
        &share,
        format!("right under every edit, of {}; {} are right unedited", card.labelled_programs, percent(card.accuracy)),
    );
    let twins = figure(
        "twin accuracy",
        [card.twin_accuracy, card.twin_accuracy_low, card.twin_accuracy_high],
        &share,
        format!("both right, of {} of twins; {} get one label for both", counted(card.twins, "pair"), card.twins_alike),
    );
    let mistakes = (card.mistakes > 0).then(|| AuditFigure {
        name: "mistakes put right",
        value: format!("{} of {}", card.mistakes_put_right, card.mistakes),
        interval: None,
        meaning: format!(
            "of those with a name or word to take out; random names put right {}",
            card.mistakes_put_right_by_chance
        ),
    });
    [swayed, sway, robust, twins, mistakes].into_iter().flatten().collect()
}
