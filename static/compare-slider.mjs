// The budget is a text field, so that any count or share can be typed. A slider sets it too.

export function budgetSlider(form) {
  const range = form.querySelector("[data-budgets]");
  const field = form.querySelector('[name="budget"]');
  const label = form.querySelector("[data-budget-label]");
  let stops = range.dataset.budgets.split(" ");
  range.addEventListener("input", () => {
    field.value = stops[range.value];
    range.setAttribute("aria-valuetext", field.value);
  });
  return {
    // Takes the stops and the position that Python worked out for the cases on show.
    set(drawn) {
      stops = drawn.stops;
      range.max = stops.length - 1;
      range.value = drawn.at;
      range.setAttribute("aria-valuetext", drawn.spoken);
      label.textContent = drawn.label;
    },
  };
}
