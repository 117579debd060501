// Sorting for every table, and a filter for the long ones.
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const folded = (text) => text.trim().toLowerCase();

for (const listing of document.querySelectorAll(".listing")) {
  const body = listing.querySelector("tbody");
  const input = listing.querySelector("input");
  const rows = [...body.rows];
  const words = new Map(
    rows.map((row) => [row, [...row.querySelectorAll("th, [data-find]")].map((cell) => folded(cell.textContent))]),
  );

  const show = () => {
    const wanted = folded(input?.value ?? "");
    const exact = (row) => words.get(row).includes(wanted);
    const found = rows.filter((row) => words.get(row).some((word) => word.includes(wanted)));
    body.replaceChildren(...found.filter(exact), ...found.filter((row) => !exact(row)));
    listing.querySelector("[role=status]").textContent = found.length ? "" : `Nothing matches “${input.value.trim()}”.`;
    listing.querySelector(".box").scrollTop = 0;
  };

  if (input) {
    input.hidden = false;
    input.addEventListener("input", show);
    // Going back to the page refills the box, after this script has run and with no input event.
    addEventListener("pageshow", () => setTimeout(show));
  }
  for (const head of listing.querySelectorAll("thead th")) {
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of head.parentNode.cells) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((first, second) => {
        const [a, b] = [first, second].map((row) => row.cells[head.cellIndex]);
        if (!head.cellIndex) return sign * byName(a.textContent, b.textContent);
        return isNaN(a.dataset.key) - isNaN(b.dataset.key) || sign * (a.dataset.key - b.dataset.key);
      });
      show();
    });
  }
}
