// The live log of a run. It fetches only what is new, and keeps a window of the lines in the page.
import { Lines } from "./log-lines.js";

const WINDOW = 2000;
const POLL_MILLISECONDS = 1000;
const MOST_HIGHLIGHTS = 2000;
const part = (name) => document.getElementById(`log-${name}`);
const [view, search, target, attempt] = ["lines", "search", "target", "attempt"].map(part);

let lines, painters, finished, reading;
// The place in `lines.matching` of the first line in the page.
let first = 0;

const end = () => first + view.childElementCount;
const selecting = () => !getSelection().isCollapsed && view.contains(getSelection().anchorNode);
const atBottom = () => view.scrollHeight - view.scrollTop - view.clientHeight < 8;

function showFrom(place, scrollToEnd) {
  first = Math.max(0, Math.min(place, lines.matching.length - WINDOW));
  painters = new Map();
  view.replaceChildren(...lines.draw(first, first + WINDOW, painters));
  view.scrollTop = scrollToEnd ? view.scrollHeight : 0;
  describe();
}

const showEnd = () => showFrom(Infinity, true);

// A reader at the end follows the output. For any other, nothing moves.
function receive(text) {
  const following = end() === lines.matching.length && atBottom() && !selecting();
  const dropped = lines.dropped;
  const unchanged = lines.add(text);
  const total = lines.matching.length;
  if (lines.dropped > dropped || (following && total - unchanged >= WINDOW)) return showEnd();
  while (end() > Math.max(unchanged, first)) view.lastChild.remove();
  view.append(...lines.draw(end(), following ? total : first + WINDOW, painters));
  if (following) {
    for (; view.childElementCount > WINDOW; first++) view.firstChild.remove();
    view.scrollTop = view.scrollHeight;
  }
  describe();
}

function describe() {
  const total = lines.matching.length;
  const filtered = search.value || target.value;
  const number = (count) => count.toLocaleString("en-GB");
  const amount = `${number(total)} ${filtered ? "matching " : ""}line${total === 1 ? "" : "s"}`;
  const shown = total > WINDOW ? `${number(first + 1)} to ${number(end())} of ${amount}` : amount;
  part("status").textContent = finished ? shown : `${shown} so far`;
  part("paging").hidden = total <= WINDOW;
  part("cut").hidden = lines.firstCut === null;
  if (lines.dropped) part("skipped").hidden = false;
  view.dataset.empty = filtered ? "No line matches." : finished ? "Nothing was printed." : "No output yet.";
  view.style.setProperty("--digits", String(lines.dropped + lines.all.length).length);
  highlight();
}

function highlight() {
  if (!CSS.highlights) return;
  const found = new Highlight();
  const words = new RegExp(search.value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  const texts = document.createTreeWalker(view, NodeFilter.SHOW_TEXT);
  while (search.value && found.size < MOST_HIGHLIGHTS && texts.nextNode()) {
    const node = texts.currentNode;
    for (const { index, 0: text } of node.data.matchAll(words)) {
      const range = { startContainer: node, startOffset: index, endContainer: node, endOffset: index + text.length };
      if (found.add(new StaticRange(range)).size >= MOST_HIGHLIGHTS) break;
    }
  }
  CSS.highlights.set("log-search", found);
}

function applyFilter() {
  lines.filter(search.value, target.value);
  showFrom(search.value ? 0 : Infinity, !search.value);
}

// The targets are known only once the run has started, and then the grid lists them.
function offerTargets() {
  if (target.length > 1) return;
  for (const { title } of document.querySelectorAll(".target-grid a")) {
    target.add(new Option(title, title, false, title === target.dataset.chosen));
  }
  target.hidden = target.length === 1;
}

function offerAttempts(count) {
  while (attempt.length <= count) attempt.add(new Option(`Attempt ${attempt.length}`, attempt.length));
  attempt.hidden = count < 2;
}

// Nothing while the server cannot be reached; the page's live region says so.
async function fetchPiece(after) {
  const query = new URLSearchParams({ after, attempt: attempt.value });
  try {
    const reply = await fetch(`${view.parentElement.dataset.url}?${query}`, { redirect: "error" });
    return reply.ok ? await reply.json() : null;
  } catch {
    return null;
  }
}

async function read() {
  const mine = (reading = Symbol());
  [lines, finished] = [new Lines(), false];
  part("skipped").hidden = true;
  applyFilter();
  for (let after = ""; ; ) {
    const piece = document.hidden ? null : await fetchPiece(after);
    if (reading !== mine) return;
    if (piece) {
      ({ after, finished } = piece);
      if (piece.skipped) part("skipped").hidden = false;
      offerAttempts(piece.attempts);
      if (piece.text) receive(piece.text);
      if (finished) return describe();
    }
    if (!piece?.more) await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

const moves = {
  first: () => showFrom(0, false),
  earlier: () => showFrom(first - WINDOW, first > 0),
  later: () => showFrom(first + WINDOW, end() === lines.matching.length),
  last: showEnd,
  cut() {
    showFrom(lines.firstCut - WINDOW / 2, false);
    view.scrollTop = view.querySelector(".cut").offsetTop - view.offsetTop - view.clientHeight / 2;
  },
};

if (view) {
  let typing;
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(applyFilter, 150);
  });
  target.addEventListener("change", applyFilter);
  attempt.addEventListener("change", read);
  view.parentElement.addEventListener("click", (event) => moves[event.target.closest("[data-log]")?.dataset.log]?.());
  document.addEventListener("htmx:afterSettle", offerTargets);
  offerTargets();
  read();
}
