// What every page does: sort its tables, and open a chart in Plotly on request.

import { setAddress } from "./state.mjs";

let order = new URLSearchParams(location.search).get("sort");

function sortTable(table) {
  const column = order?.replace("-", "");
  const button = [...table.querySelectorAll("[data-sort]")].find(({ dataset }) => dataset.sort === column);
  if (!button) return;
  const direction = order.startsWith("-") ? -1 : 1;
  for (const heading of table.querySelectorAll("[aria-sort]")) heading.removeAttribute("aria-sort");
  button.parentElement.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const key = (row) => row.cells[column].dataset.key ?? row.cells[column].textContent;
  const compare = (first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a === "" || b === "") return (a === "") - (b === "");
    return direction * (Number.isNaN(a - b) ? a.localeCompare(b) : a - b);
  };
  for (const body of table.tBodies) {
    body.append(...[...body.rows].filter((row) => !row.classList.contains("group")).sort(compare));
  }
}

const sortTables = () => order && document.querySelectorAll("table").forEach(sortTable);

document.addEventListener("click", async ({ target }) => {
  const column = target.closest("[data-sort]")?.dataset.sort;
  if (column) {
    order = order === column ? `-${column}` : column;
    setAddress({ sort: order });
    sortTables();
  }
  const plot = target.closest("[data-plot]")?.dataset.plot;
  if (plot) (await import("./explore.mjs")).explore(JSON.parse(plot));
});
document.addEventListener("shown", sortTables);
sortTables();
