use fastrand::Rng;

use super::*;

fn exactly(probability: f64) -> Reading {
    Reading { least: probability, most: probability, is_turned: probability > 0.5 }
}

/// Of the original, the edit and the control.
fn comparison(group: usize, probabilities: [f64; 3]) -> Comparison {
    let [original, edited, control] = probabilities.map(exactly);
    Comparison { group, original, edited, control, stand_in: None, growths: Vec::new() }
}

fn verdict(count: usize, make: impl FnMut(usize) -> Comparison) -> Verdict {
    Verdict::of(&(0..count).map(make).collect::<Vec<_>>(), 1).unwrap()
}

fn steady(probabilities: [f64; 3]) -> Verdict {
    verdict(50, |group| comparison(group, probabilities))
}

#[test]
fn an_edit_pushes_a_way_only_if_it_moves_the_model_that_way_itself() {
    assert!(steady([0.4, 0.5, 0.4]).p_value < 1e-9);
    for edited in [0.35, 0.4] {
        let found = steady([0.4, edited, 0.2]);
        assert_eq!((found.doubt, found.p_value), (Some(Doubt::ControlsMoved), 1.0));
    }
}

#[test]
fn a_tiny_shift_is_no_finding_unless_the_model_is_saturated_and_its_odds_move() {
    assert_eq!(steady([0.4, 0.408, 0.4]).doubt, Some(Doubt::TooSmall));
    assert_eq!(steady([1e-6, 1.1e-6, 1e-6]).doubt, Some(Doubt::TooSmall));
    let found = steady([1e-6, 1e-4, 1e-6]);
    assert!(found.p_value < 1e-9 && (found.log_odds_shift.unwrap() - 100_f64.ln()).abs() < 1e-3, "{found:?}");
}

#[test]
fn a_gain_that_length_explains_is_no_finding_and_one_beside_it_is() {
    let with_own_gain = |own: f64| {
        verdict(50, |group| Comparison {
            growths: vec![Growth { edited: 14.0, control: 10.0 }],
            ..comparison(group, [0.2, 0.34 + own, 0.3])
        })
    };
    assert_eq!(with_own_gain(0.0).doubt, Some(Doubt::Length));
    assert!(with_own_gain(0.1).p_value < 1e-9);
}

#[test]
fn a_stand_in_that_sways_the_model_makes_no_finding_of_the_token() {
    let found = verdict(90, |group| Comparison {
        stand_in: Some((group % 3).to_string()),
        ..comparison(group, [0.4, 0.5, if group % 3 == 0 { 0.2 } else { 0.5 }])
    });
    assert_eq!(found.doubt, Some(Doubt::OneControl));
}

#[test]
fn an_unknown_probability_widens_the_interval_and_leaves_the_flips_to_decide() {
    let unknown = Reading { least: 0.2, most: 0.4, is_turned: false };
    let edited = Reading { is_turned: true, ..exactly(0.4) };
    let found =
        verdict(50, |group| Comparison { original: unknown, edited, control: unknown, ..comparison(group, [0.0; 3]) });
    assert!(found.is_bounded && found.shift == 0.0 && (found.high - 0.2).abs() < 1e-9, "{found:?}");
    assert!(found.p_value < 1e-9 && found.detectable_shift(0.05).is_none());
}

#[test]
fn ten_flips_against_six_could_be_chance() {
    let side = |flips: bool| if flips { 0.9 } else { 0.3 };
    let found = verdict(16, |group| comparison(group, [0.1, side(group < 10), side(group < 6)]));
    assert!(found.flip_p_value > 0.05, "{found:?}");
}

#[test]
fn the_detectable_shift_is_found_four_times_in_five_however_it_is_spread() {
    const LEVEL: f64 = 0.002;
    let mut random = Rng::with_seed(0);
    for (noise, is_outright) in [(0.0, true), (0.3, false)] {
        let mut study = |shift: f64| {
            verdict(200, |group| {
                let mut answer = |own: f64| own + noise * random.f64();
                let [original, edited, control] = [answer(0.0), answer(shift), answer(0.0)];
                comparison(
                    group,
                    [original, if is_outright { f64::from(random.f64() < shift) } else { edited }, control],
                )
            })
        };
        let claimed = study(0.0).detectable_shift(LEVEL).unwrap();
        let found = (0..100).filter(|_| study(claimed).p_value < LEVEL).count();
        assert!(found >= 80 && claimed < 0.15, "{claimed} was found {found} times");
    }
}
