// Shows one view at a time, and follows links and the history.

DRAW.findings = () => {
  const links = [...document.querySelectorAll("#finding-list a")];
  const chosen = links.find((link) => link.dataset.rank === place.finding) ?? links[0];
  if (!chosen) return;
  links.forEach((link) => link.setAttribute("aria-current", link === chosen));
  document.querySelectorAll(".finding").forEach((article) => (article.hidden = article.dataset.rank !== chosen.dataset.rank));
  const frame = byId("finding-list");
  frame.scrollTop = Math.min(Math.max(frame.scrollTop, chosen.offsetTop + chosen.offsetHeight - frame.clientHeight), chosen.offsetTop);
};

function drawPage() {
  document.querySelectorAll(".view").forEach((view) => (view.hidden = view.id !== place.view));
  for (const link of document.querySelectorAll("header nav a")) {
    link.setAttribute("aria-current", link.getAttribute("href") === `#${place.view}` ? "page" : "false");
  }
  DRAW[place.view]?.();
}

// A link to a bare view keeps the reader's choices in it. One with choices of its own starts afresh.
function follow(link) {
  const address = link.getAttribute("href");
  const target = placeAt(address);
  go(address.includes("?") ? target : { view: target.view });
  if (link.closest("#finding-list")) {
    const claim = document.querySelector(".finding:not([hidden]) .lead");
    claim.scrollIntoView({ block: "nearest" });
  } else if (!link.closest("header")) {
    scrollTo(0, 0);
    byId(place.view).querySelector("h2").focus({ preventScroll: true });
  }
}

function followAddress() {
  place = placeAt(location.hash);
  drawPage();
}

// The page's own text is escaped for HTML, and not for an address.
for (const link of document.querySelectorAll("a[data-token]")) {
  link.setAttribute("href", addressOf({ ...DEFAULT_PLACE, view: "samples", token: link.dataset.token }));
}
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link);
});
addEventListener("popstate", followAddress);
followAddress();
