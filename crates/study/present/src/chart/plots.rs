//! Charts with two scales.

use distract_findings::Direction;

use super::drawing::{Body, Captions, Chart, LegendEntry};
use super::marks::{Colour, Mark, Stroke, at};

const PLOT_HEIGHT: f64 = 190.0;
/// A sample's code must fit on the screen under it.
const TRACE_HEIGHT: f64 = 96.0;
/// It leaves room for the highest level's number.
const TOP: f64 = 8.0;

/// One line of [`Chart::thresholds`].
pub struct Series {
    pub name: &'static str,
    pub direction: Option<Direction>,
    /// One for each threshold.
    pub shares: Vec<f64>,
}

impl Chart {
    /// `counts` are the steps in equal bins from −1 to 1. Most steps hardly move, so the scale is logarithmic.
    pub fn distribution(counts: &[u64], threshold: f64) -> Self {
        let decades = counts.iter().max().and_then(|most| most.checked_ilog10()).unwrap_or(0) + 1;
        // The scale starts below 1, so that a single step has a bar.
        let down = |count: u64| down(((count as f64).log10() + 0.3) / (f64::from(decades) + 0.3));
        let across = |change: f64| (change + 1.0) / 2.0;
        let mut marks = Vec::new();
        for count in (0..=decades).map(|power| 10_u64.pow(power)) {
            marks.extend(level(down(count), count.to_string()));
        }
        let width = 2.0 / counts.len() as f64;
        for (bin, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            let middle = (bin as f64 + 0.5) * width - 1.0;
            marks.push(Mark::Bar {
                top_left: at(across(middle - 0.42 * width), down(count)),
                bottom_right: at(across(middle + 0.42 * width), PLOT_HEIGHT),
                colour: Colour::of(Direction::of(middle, threshold)),
            });
        }
        marks.extend([-threshold, threshold].map(|edge| dashed(across(edge))));
        let tick = |change: f64| Mark::Tick { across: across(change), text: change.to_string().replace('-', "−") };
        Self {
            name: "changes".into(),
            captions: Captions {
                title: "How far steps lower (left) or raise (right) the score".into(),
                axis: "change in score from the step before".into(),
                note: format!("Steps beyond the dashed lines, at ±{threshold}, are drastic."),
            },
            body: Body::Plot { vertical_axis: "steps (log scale)", height: PLOT_HEIGHT, marks },
            legend: Vec::new(),
            ticks: [-1.0, -0.5, 0.0, 0.5, 1.0].map(tick).into(),
        }
    }

    /// Shares of the samples, at each of some `thresholds`. The run's own is `threshold`.
    pub fn thresholds(thresholds: &[f64], series: &[Series], threshold: f64) -> Self {
        let largest = thresholds.iter().copied().fold(threshold, f64::max);
        let tenths = (largest.max(0.5) * 10.0).ceil();
        let across = |threshold: f64| threshold * 10.0 / tenths;
        let mut marks = vec![dashed(across(threshold))];
        for quarter in 0..=4 {
            marks.extend(level(down(f64::from(quarter) / 4.0), format!("{}%", 25 * quarter)));
        }
        let mut legend = Vec::new();
        for &Series { name, direction, ref shares } in series {
            let colour = Colour::of(direction);
            let is_filled = direction != Some(Direction::Decrease);
            let dot = |centre| Mark::Dot { centre, colour, is_filled };
            let points: Vec<_> =
                thresholds.iter().zip(shares).map(|(&threshold, &share)| at(across(threshold), down(share))).collect();
            marks.extend(points.windows(2).map(|ends| Mark::Line {
                from: ends[0],
                to: ends[1],
                colour,
                stroke: Stroke::Thick,
            }));
            marks.extend(points.into_iter().map(dot));
            legend.push(LegendEntry::new(name, colour, is_filled));
        }
        let tick = |tenth: u32| {
            let threshold = f64::from(tenth) / 10.0;
            Mark::Tick { across: across(threshold), text: threshold.to_string() }
        };
        Self {
            name: "thresholds".into(),
            captions: Captions {
                title: "How many samples have a drastic step, as the threshold rises".into(),
                axis: "threshold: the least change in score that counts as drastic".into(),
                note: format!("The dashed line is this run's threshold, {threshold}."),
            },
            body: Body::Plot { vertical_axis: "samples with", height: PLOT_HEIGHT, marks },
            legend,
            ticks: (0..=tenths as u32).map(tick).collect(),
        }
    }

    /// The chart of a sample's scores, with a slot for them and one for the steps' numbers. A page has too many samples
    /// to hold a chart for each.
    pub fn empty_trace(threshold: f64) -> Self {
        let height = TRACE_HEIGHT - TOP;
        let levels =
            [0.0, 0.5, 1.0].into_iter().flat_map(|score| level(TRACE_HEIGHT - height * score, score.to_string()));
        let marks = levels.chain([Mark::Slot { top: TOP, height }]).collect();
        Self {
            name: "trace".into(),
            captions: Captions {
                title: "The score at each step, from the original (left) on".into(),
                axis: "step".into(),
                note: format!("Coloured steps moved it by {threshold} or more."),
            },
            body: Body::Plot { vertical_axis: "score", height: TRACE_HEIGHT, marks },
            legend: Vec::new(),
            ticks: vec![Mark::Slot { top: 0.0, height: 20.0 }],
        }
    }
}

/// From a share of the plot's height to pixels below its top.
fn down(share: f64) -> f64 {
    PLOT_HEIGHT - (PLOT_HEIGHT - TOP) * share
}

/// A rule across the plot, with its number on the left.
fn level(down: f64, text: String) -> [Mark; 2] {
    let rule = Mark::Line { from: at(0.0, down), to: at(1.0, down), colour: Colour::RULE, stroke: Stroke::Thin };
    [rule, Mark::Level { down, text }]
}

fn dashed(across: f64) -> Mark {
    Mark::Line { from: at(across, TOP), to: at(across, PLOT_HEIGHT), colour: Colour::INK, stroke: Stroke::Dashed }
}
