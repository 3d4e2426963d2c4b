// The rankings against chance, and their menus.

const MENUS = ["kind", "evidence", "scope"];
const EVIDENCE = {
  any: "every token of a drastic step",
  alone: "only steps of one token",
  shared: "only steps of several tokens",
  "no rebound": "only rises that end above the original",
  cause: "only tokens that were not cleared",
};
const SCOPES = {
  all: "all samples",
  gated: "samples reduced under the gate",
  ungated: "samples reduced without the gate",
  whole: "samples that the model read whole",
  clipped: "samples that the model read in part",
  correct: "samples predicted correctly",
  wrong: "samples predicted wrongly",
};
const MOVED = { increase: "raised", decrease: "lowered" };

const reachesZero = (row) => row.low === 0 || row.lift === 0;

// A logarithmic scale that holds every value but 0.
function liftScale(rows) {
  const powers = rows.flatMap((row) => [row.lift, row.low, row.high]).filter((value) => value > 0).map(Math.log2);
  const lowest = Math.min(0, ...powers);
  const highest = Math.max(1, ...powers);
  const step = Math.ceil((highest - lowest) / MOST_INTERVALS);
  const first = Math.floor(lowest / step) * step;
  const last = Math.ceil(highest / step) * step;
  const across = (value) => (value > 0 ? (Math.log2(value) - first) / (last - first) : 0);
  const ticks = [];
  for (let power = first; power <= last; power += step) {
    ticks.push({ across: across(2 ** power), text: power < 0 ? `1/${2 ** -power}` : `${2 ** power}×`, isChance: power === 0 });
  }
  return { across, ticks };
}

function drawLift(row, direction, { across, ticks }) {
  const middle = ROW_HEIGHT / 2;
  const colour = COLOURS[direction];
  const marks = ticks.map((tick) => line([tick.across, 0], [tick.across, ROW_HEIGHT], tick.isChance ? COLOURS.faint : COLOURS.rule));
  if (row.low !== null) marks.push(line([across(row.low), middle], [across(row.high), middle], colour, "stroke-width:2"));
  if (reachesZero(row)) marks.push(shape("path", { d: `M-7 ${middle}l8-5v10z`, style: `fill:${colour}` }));
  if (row.lift > 0) marks.push(dot([across(row.lift), middle], colour, { isFilled: row.discovery }));

  const { kind, evidence, scope } = place;
  const singled = { [kind === "tokens" ? "token" : "category"]: row.name, direction };
  const range = row.low === null ? "too few" : `${row.low.toFixed(1)}–${row.high.toFixed(1)}`;
  const label = [element("code", {}, excerpt(row.name, 24)), " ", element("small", {}, `${row.observed} of ${row.removals}`)];
  return element(
    "a",
    { class: "row", href: addressOf({ ...DEFAULT_PLACE, view: "samples", kind, evidence, scope, ...singled }) },
    element("span", { class: "label" }, ...label),
    shape("svg", { height: ROW_HEIGHT, "aria-hidden": true }, ...marks),
    element(row.discovery ? "b" : "span", { class: "value" }, `${row.lift.toFixed(1)}× (${range})`),
  );
}

function drawRanking(direction, ranking, scale) {
  const title = `How often a removal ${MOVED[direction]} the score sharply`;
  if (!ranking) return element("div", {}, element("h3", {}, title), element("p", { class: "note" }, "Nothing to rank."));
  const rows = ranking.rows.map((row) => drawLift(row, direction, scale));
  const choice = (menu) => byId(menu).selectedOptions[0].text;
  const notes = [
    `Counting ${choice("evidence")},`,
    `in ${choice("scope")}.`,
    `“${ranking.rows[0].observed} of ${ranking.rows[0].removals}” is how many of its removals did so. Lines are 95% intervals.`,
    `Only a filled dot is beyond chance.${ranking.length > rows.length ? ` These are the first ${rows.length} of ${ranking.length}.` : ""}`,
  ];
  if (ranking.rows.some(reachesZero)) notes.push("An arrow means 0, which this scale cannot reach.");
  const body = element("div", { class: "rows" }, ...rows, drawTicks(scale.ticks));
  return drawChart({ name: `${place.kind}_${direction}`, title, axis: "times as often as similar removals", notes, body });
}

function drawRankings() {
  for (const menu of MENUS) byId(menu).value = place[menu];
  const chosen = data.rankings.lists.filter((ranking) => MENUS.every((menu) => ranking[menu] === place[menu]));
  const discoveries = chosen.reduce((sum, ranking) => sum + ranking.discoveries, 0);
  const verdicts = ["None of these is beyond chance.", "One of these is beyond chance."];
  byId("verdict").textContent = chosen.length ? (verdicts[discoveries] ?? `${discoveries} of these are beyond chance.`) : "";
  explainTerms(byId("verdict"));
  const scale = liftScale(chosen.flatMap((ranking) => ranking.rows));
  const draw = (direction) => drawRanking(direction, chosen.find((ranking) => ranking.direction === direction), scale);
  byId("lifts").replaceChildren(draw("increase"), draw("decrease"));
}

function fillMenus() {
  const option = (value, name) => element("option", { value }, name);
  const kinds = Object.keys(EVIDENCE).filter((kind) => kind === "any" || data.rankings.lists.some((it) => it.evidence === kind));
  byId("evidence").append(...kinds.map((kind) => option(kind, EVIDENCE[kind])));
  const scopes = data.rankings.scopes.filter((scope) => scope.value !== "all");
  byId("scope").append(option("all", SCOPES.all), ...scopes.map(({ value, name }) => option(value, SCOPES[value] ?? name)));
  for (const menu of MENUS) {
    // The examples of a row belong to the ranking that it was in.
    byId(menu).onchange = () => go({ [menu]: byId(menu).value, token: null, category: null, direction: null });
  }
}
