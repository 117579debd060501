// Keeps tables, plots, code and formulas readable on a narrow screen.
const SMALLEST = 0.7; // a formula that cannot break shrinks to this share of its size, and scrolls beyond that

function wrap(element, tag, className) {
  const box = Object.assign(document.createElement(tag), {className});
  element.replaceWith(box);
  box.append(element);
  return box;
}

// The cell at each row and column. One that spans several appears in each of its places.
function gridOf(rows) {
  const grid = [...rows].map(() => []);
  [...rows].forEach((row, r) => {
    let c = 0;
    for (const cell of row.cells) {
      while (grid[r][c]) c++;
      for (const line of grid.slice(r, r + cell.rowSpan)) for (let i = 0; i < cell.colSpan; i++) line[c + i] = cell;
    }
  });
  return grid;
}

// A row's name is its first cells: as many as tell the rows apart, up to three, and none that holds a measurement.
// An empty cell repeats the one above.
function rowNames(grid) {
  let above = [];
  const texts = grid.map((line) => (above = line.slice(0, 3).map((cell, c) => cell.textContent.trim() || above[c] || "")));
  const distinct = (n) => new Set(texts.map((line) => line.slice(0, n).join("\n"))).size === grid.length;
  const measured = (c) => texts.some((line) => /^[-+−]?\d+\.\d/.test(line[c]));
  let width = 1;
  while (width < Math.min(3, grid[0].length - 1) && !distinct(width) && !measured(width)) width++;
  return texts.map((line) => line.slice(0, width));
}

// In a table that scrolls, the name is gathered into its last cell, which stays in view.
function boxTable(table) {
  wrap(table, "div", "table-box");
  for (const cell of table.querySelectorAll("td")) {
    cell.classList.toggle("wordy", cell.textContent.length > 40);
    cell.classList.toggle("brief", cell.textContent.length <= 18);
  }
  const body = gridOf(table.tBodies[0]?.rows ?? []);
  if (!body.length) return;
  const names = rowNames(body);
  const last = names[0].length - 1;
  [...body, ...gridOf(table.tHead?.rows ?? [])].forEach((line, r) => {
    const earlier = (names[r] ?? line.map((cell) => cell.textContent.trim())).slice(0, last);
    for (const cell of line.slice(0, last)) cell.classList.add("gathered");
    line[last]?.classList.add("row-name");
    line[last]?.setAttribute("data-group", earlier.filter(Boolean).join(", "));
  });
}

// A plot scrolls rather than shrink until its labels cannot be read.
function boxPlot(image) {
  image.style.minWidth = `${Math.min(0.85 * image.naturalWidth, 760)}px`;
  wrap(image.closest("a") ?? image, "span", "plot-box");
}

// Equations that share a line each get a box, so that a break falls between them before it falls inside one.
function boxEquations(line) {
  const endsWide = (part) => [...part.children].some((child) => parseFloat(child.style.marginRight) >= 1);
  const parts = [...line.querySelectorAll(":scope > .katex-base")];
  if (!parts.some(endsWide) || line.querySelector(":scope > .katex-newline")) return;
  let box;
  for (const part of parts) {
    if (!box) part.before((box = Object.assign(document.createElement("span"), {className: "equation"})));
    box.append(part);
    if (endsWide(part)) box = null;
  }
}

function fit(formula) {
  formula.style.fontSize = "";
  for (let size = 0.95; size > SMALLEST - 0.01 && formula.scrollWidth > formula.clientWidth + 1; size -= 0.05) {
    formula.style.fontSize = `${size}em`;
  }
}

// A box with more to its right fades out there, and the keyboard can reach it.
function hint(box) {
  box.classList.toggle("more", box.scrollWidth - box.clientWidth - box.scrollLeft > 2);
  box.classList.toggle("scrolled", box.scrollLeft > 2);
  if (box.matches(".more")) box.tabIndex = 0;
}

document.addEventListener("DOMContentLoaded", async () => {
  document.querySelectorAll("main table").forEach(boxTable);
  await new Promise((done) => (document.readyState === "complete" ? done() : addEventListener("load", done)));
  document.querySelectorAll("main img").forEach(boxPlot);
  document.querySelectorAll("main .katex-display .katex-html").forEach(boxEquations);
  document.body.offsetWidth; // lay the formulas out, so that their fonts are asked for
  await document.fonts.ready;
  const boxes = document.querySelectorAll("main :is(.table-box, .plot-box, .math.display, pre, div.sourceCode, p:has(.math.inline))");
  const update = () => {
    document.querySelectorAll("main .math.display").forEach(fit);
    for (const box of document.querySelectorAll("main .table-box")) {
      box.classList.remove("wide");
      box.classList.toggle("wide", box.scrollWidth > box.clientWidth + 2);
    }
    boxes.forEach(hint);
    document.body.dataset.fitted = innerWidth;
  };
  for (const box of boxes) box.addEventListener("scroll", () => hint(box), {passive: true});
  addEventListener("resize", update);
  document.addEventListener("toggle", update, true);
  update();
});
