// The page of `distract compare`, as readers use it. tests/browsing.rs describes the runs.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { forEachReader } = require("./reader.js");
const { assertAllRules, assertSaves, assertThemeSwitches } = require("./rules.js");

const PAGE = "compared/index.html";

forEachReader({
  async "it names each run's model and data"(reader) {
    await reader.open(PAGE);
    const [first, second] = await reader.texts(".run");
    assert.match(first, /^swayed\s+The model is .*mock_model\.py --unless zebra.*the data is .*data\.jsonl/s);
    assert.match(second, /^steady\s+The model is .*mock_model\.py --scatter.*the data is .*data\.jsonl/s);
  },

  async "it leads with a picture of where the runs differ, and no table"(reader) {
    await reader.open(PAGE);
    assert.equal(await reader.text("figcaption"), "How far each finding moves the model, in each run");
    assert.ok(await reader.isOnScreen(".chart .row:nth-of-type(2)"));
    const [before, after] = (await reader.texts("[data-name=findings] .value")).map(Number);
    assert.ok(before > 0.2 && Math.abs(after) < 0.1, `${before} and ${after}`);
    assert.match(await reader.text("#differences"), /Of 6 findings in swayed, 0 held up in steady\.\s+On the same 80 samples.*gain is more than chance/s);
    assert.match(await reader.text("[data-name=accuracy] .value"), /^\+20\.0 \(\+[\d.]+ to \+[\d.]+\)$/);
    assert.deepEqual(await reader.texts("table"), []);
  },

  async "it explains the shared counts"(reader) {
    await reader.open(PAGE);
    assert.match(await reader.text(".chart[data-name=shared_distractors]"), /in both.*only swayed.*only steady.*is shared if both runs/s);
    await reader.press(".chart[data-name=shared_distractors] .term", "distractor");
    assert.ok(await reader.isOnScreen("#definition"));
  },

  async "all of it can be read, and is accessible"(reader) {
    await reader.open(PAGE);
    await reader.press("summary");
    await assertAllRules(reader, PAGE);
    assert.equal((await reader.texts(".exhibit .note")).length, (await reader.texts("table")).length);
    assert.match(await reader.text("table[data-name=beyond_chance]"), /\bnone\b/);
    assert.equal(await assertSaves(reader, ".chart"), fs.readFileSync("compared/charts/findings.svg", "utf8"));
    await assertThemeSwitches(reader);
  },
});
