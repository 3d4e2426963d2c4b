//! What `distract status` and `distract run --dry-run` print.

use distract_core::excerpt;
use distract_library::{
    Cost, Estimate, InterveneCalls, Manifest, Run, StageCost, StageStatus, model_stages, table, title,
};
use indicatif::HumanCount;
use serde_json::json;

const CAVEAT: &str = "This is rough: a made-up model was asked in the server's place, and subwords are guessed from \
                      bytes.\nA stage is counted in full, though some of its answers may be stored.\n";

pub(crate) fn text(manifest: &Manifest, run: &Run, stages: &[StageStatus]) -> String {
    let row = |status: &StageStatus| {
        let reason = excerpt(status.reason.as_deref().unwrap_or_default(), 300);
        vec![status.stage.to_string(), status.state.to_string(), reason]
    };
    title(manifest, run) + &table(stages.iter().map(row), usize::MAX)
}

pub(crate) fn json(manifest: &Manifest, run: &Run, stages: &[StageStatus]) -> String {
    let status = json!({
        "name": manifest.name,
        "out": run.path().to_string_lossy(),
        "up_to_date": stages.iter().all(|status| status.up_to_date),
        "stages": stages,
        "model_stages": model_stages(manifest),
    });
    format!("{status:#}\n")
}

pub(crate) fn intervene_calls(InterveneCalls { search, test }: InterveneCalls) -> String {
    let search = match search {
        0 => "There is no search, since intervene.tokens is 0".into(),
        most => format!("The search takes at most {} model calls (intervene.budget)", HumanCount(most as u64)),
    };
    let [least, most] = [test.start(), test.end()].map(|&calls| rounded(calls as u64));
    format!("\n{search}.\nThe test takes roughly {least} to {most}, by what is found, and fewer on a small dataset.\n")
}

pub(crate) fn estimate(estimate: &Estimate) -> String {
    match estimate {
        Estimate::Costs(costs) => format!("\nWhat the server would be asked\n{}{CAVEAT}", cost_table(costs)),
        Estimate::NeedsDataset => {
            "\nFor an estimate of the requests, first get the dataset with `distract fetch`.\n".into()
        }
        Estimate::NeedsCommand(stage) => {
            format!("\nThere is no estimate of the requests, since it would have to run {stage}.command.\n")
        }
    }
}

fn cost_table(costs: &[StageCost]) -> String {
    let figures = |cost: &Cost| [cost.requests, cost.subwords_read, cost.subwords_written];
    let row = |name: &str, figures: [u64; 3]| [name.into()].into_iter().chain(figures.map(rounded)).collect();
    let mut rows = vec![["", "requests", "subwords read", "subwords written"].map(String::from).to_vec()];
    rows.extend(costs.iter().map(|own| row(own.stage.as_str(), figures(&own.cost))));
    rows.push(row("in all", std::array::from_fn(|column| costs.iter().map(|own| figures(&own.cost)[column]).sum())));
    table(rows, 1)
}

/// To two significant digits, since more would claim too much.
fn rounded(count: u64) -> String {
    let unit = 10u64.pow(count.max(10).ilog10() - 1);
    HumanCount((count + unit / 2) / unit * unit).to_string()
}
