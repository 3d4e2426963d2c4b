// The charts that are drawn in the browser. They have the classes of those that come with the page.

const SVG = "http://www.w3.org/2000/svg";
const ROW_HEIGHT = 26;
// So few leave room for a scale's numbers on a phone.
const MOST_INTERVALS = 5;
// The second colour of each is for a saved file, which has no theme.
const COLOURS = {
  increase: "var(--vermilion,#d55e00)",
  decrease: "var(--blue,#0072b2)",
  ink: "var(--ink,#1b1f27)",
  faint: "var(--faint,#5d6573)",
  rule: "var(--rule,#dde0e6)",
  paper: "var(--paper,#fff)",
};

const shape = (tag, attributes, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);
const percent = (share) => `${(100 * share).toFixed(2)}%`;
// A bidirectional override would reorder the code around it.
const plain = (text) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
const excerpt = (text, length) => {
  const characters = [...plain(text).replace(/\s+/g, " ")];
  return characters.slice(0, length).join("") + (characters.length > length ? "…" : "");
};

// A point is [share of the width, pixels from the top].
function line([x1, y1], [x2, y2], colour, style = "") {
  return shape("line", { x1: percent(x1), y1, x2: percent(x2), y2, style: `stroke:${colour};${style}` });
}

function dot([x, y], colour, { radius = 3.5, isFilled = true } = {}) {
  const style = `stroke:${colour};stroke-width:1.5;fill:${isFilled ? colour : COLOURS.paper}`;
  return shape("circle", { cx: percent(x), cy: y, r: radius, style });
}

function drawTicks(ticks) {
  const numbers = ticks.map(({ across, text }) => shape("text", { x: percent(across), y: 15, "text-anchor": "middle" }, text));
  return shape("svg", { class: "ticks", height: 20, "aria-hidden": true }, ...numbers);
}

// `body` holds rows or a plot, and then its ticks. `notes` are lines short enough for a file.
function drawChart({ name, title, axis, notes, body }) {
  const save = (event) => {
    event.target.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(fileOf({ title, axis, notes, body }))}`;
  };
  const link = element("a", { class: "save", download: `${name}.svg`, href: "data:,", click: save, contextmenu: save }, "Save as SVG");
  body.append(element("p", { class: "axis" }, axis));
  const note = element("p", { class: "note" }, element("span", {}, notes.join(" ")), " ", link);
  explainTerms(note);
  return element("figure", { class: "chart", "data-name": name }, element("figcaption", {}, title), body, note);
}

// The same marks at a fixed width, with the words around them as SVG text.
function fileOf({ title, axis, notes, body }) {
  const width = 720;
  const hasRows = body.matches(".rows");
  const frame = hasRows ? { x: 290, width: 290 } : { x: 56, width: 640 };
  const parts = [];
  let top = 12;
  const write = (text, attributes) => parts.push(shape("text", { x: 12, y: top + 17, ...attributes }, text));
  write(title, { "font-size": 14, "font-weight": "bold" });
  top += ROW_HEIGHT + 4;
  for (const drawing of body.querySelectorAll(":scope > svg, .row > svg")) {
    const row = drawing.closest(".row");
    if (row) {
      write(row.querySelector(".label").textContent, { "font-family": "monospace" });
      write(row.querySelector(".value").textContent, { x: width - 12, "text-anchor": "end" });
    }
    parts.push(fill(drawing.cloneNode(true), { ...frame, y: top, overflow: "visible" }, []));
    top += Number(drawing.getAttribute("height"));
  }
  write(axis, { x: frame.x + frame.width / 2, "text-anchor": "middle" });
  top += 8;
  for (const note of notes) {
    top += 18;
    write(note, { style: `fill:${COLOURS.faint}` });
  }
  const height = top + ROW_HEIGHT + 8;
  const paper = shape("rect", { width, height, style: `fill:${COLOURS.paper}` });
  const attributes = { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": "sans-serif", "font-size": 12 };
  const file = shape("svg", attributes, shape("title", {}, title), paper, ...parts);
  for (const node of file.querySelectorAll("[style]")) {
    node.setAttribute("style", node.getAttribute("style").replace(/var\(--\w+,(#\w+)\)/g, "$1"));
  }
  // XML has no way to write these.
  return new XMLSerializer().serializeToString(file).toWellFormed().replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
}
