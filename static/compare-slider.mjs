// The budget is a text field, so that any count or share can be typed. A slider sets it too.

export function budgetSlider(form, onMove) {
  const range = form.querySelector("[data-budgets]");
  const label = form.querySelector("[data-budget-label]");
  let stops = range.dataset.budgets.split(" ");
  range.addEventListener("input", () => {
    range.setAttribute("aria-valuetext", stops[range.value]);
    onMove(stops[range.value]);
  });
  return {
    // Takes the stops and the position that Python worked out for the cases on show.
    set(drawn) {
      stops = drawn.stops ?? stops;
      range.max = stops.length - 1;
      range.value = drawn.at;
      range.setAttribute("aria-valuetext", drawn.spoken);
      label.textContent = drawn.label;
    },
  };
}
