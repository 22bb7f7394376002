// What every page does: sort its tables, and open a chart in Plotly on request.

import { page } from "./page-state.mjs";

// The rows of each sorted table body, in the order that they were drawn.
const drawnOrder = new Map();

function unsort() {
  for (const [body, rows] of drawnOrder) body.append(...rows);
  drawnOrder.clear();
  for (const heading of document.querySelectorAll("[aria-sort]")) heading.removeAttribute("aria-sort");
}

function sort() {
  unsort();
  const order = page.state.sort;
  if (!order) return;
  const direction = order.startsWith("-") ? -1 : 1;
  for (const button of document.querySelectorAll(`[data-sort="${CSS.escape(order.replace("-", ""))}"]`)) {
    const heading = button.parentElement;
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const key = ({ cells }) => cells[heading.cellIndex].dataset.key ?? cells[heading.cellIndex].textContent;
    const compare = (first, second) => {
      const [a, b] = [key(first), key(second)];
      if (a === "" || b === "") return (a === "") - (b === "");
      return direction * (Number.isNaN(a - b) ? a.localeCompare(b) : a - b);
    };
    for (const body of heading.closest("table").tBodies) {
      drawnOrder.set(body, [...body.rows]);
      body.append(...[...body.rows].filter((row) => !row.classList.contains("group")).sort(compare));
    }
  }
}

document.addEventListener("click", async ({ target }) => {
  const column = target.closest("[data-sort]")?.dataset.sort;
  if (column) page.set({ sort: page.state.sort === column ? `-${column}` : column });
  const plot = target.closest("[data-plot]")?.dataset.plot;
  if (plot) (await import("./explore.mjs")).explore(JSON.parse(plot));
});

if (document.querySelector("[data-sort], [data-practice]")) {
  document.addEventListener("showing", unsort);
  document.addEventListener("shown", sort);
  page.onChange((changed) => changed.includes("sort") && sort());
  sort();
  document.querySelector("details [aria-sort]")?.closest("details")?.setAttribute("open", "");
}
