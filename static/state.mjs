// A form's values as a view's state, kept in the page's address.

const fields = (form) => [...form.elements].filter((field) => field.name && field.type !== "file");
const stops = (field) => [...(document.getElementById(field.dataset.stops)?.options ?? [])];

function valueOf(field, initial = false) {
  if (field.type === "checkbox" || field.type === "radio") {
    return (initial ? field.defaultChecked : field.checked) ? field.value : undefined;
  }
  if (field.options) {
    const preset = [...field.options].find((option) => option.defaultSelected) ?? field.options[0];
    return initial ? preset?.value : field.value;
  }
  const value = initial ? field.defaultValue : field.value;
  return stops(field)[value]?.dataset.value ?? value;
}

export function readState(form, initial = false) {
  const pairs = fields(form).map((field) => [field.name, valueOf(field, initial)]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
}

// Sets the form from the address. A value that a field doesn't offer is ignored.
export function restoreState(form) {
  const asked = new URLSearchParams(location.search);
  for (const field of fields(form)) {
    const value = asked.get(field.name);
    if (value === null) continue;
    if (field.type === "checkbox" || field.type === "radio") field.checked = field.value === value;
    else if (field.dataset.stops) {
      field.value = stops(field).find((stop) => stop.dataset.value === value)?.value ?? field.value;
    } else if (field.options) {
      if ([...field.options].some((option) => option.value === value)) field.value = value;
    } else if (field.type !== "range" || Number.isFinite(parseFloat(value))) field.value = value;
  }
}

let pending;
let timer;

// Changing the address is slow, and browsers limit it, so a drag writes it at its start and its end.
export function setAddress(changes) {
  pending ??= new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) pending.searchParams.delete(name);
    else pending.searchParams.set(name, value);
  }
  const write = () => {
    timer = undefined;
    if (pending) history.replaceState(null, "", pending.search + location.hash || location.pathname);
    pending = undefined;
  };
  if (timer) clearTimeout(timer);
  else write();
  timer = setTimeout(write, 200);
}

export function saveState(form) {
  const state = readState(form);
  const initial = readState(form, true);
  const kept = (name) => state[name] !== initial[name] || "pinned" in form.dataset;
  const entries = fields(form).map(({ name }) => [name, kept(name) ? (state[name] ?? (name in initial ? "" : undefined)) : undefined]);
  setAddress(Object.fromEntries(entries));
}

export function showReadouts(form) {
  for (const field of fields(form).filter(({ type }) => type === "range")) {
    const label = stops(field)[field.value]?.dataset.label ?? field.value;
    const readout = document.querySelector(`[data-readout="${field.name}"]`);
    if (readout) readout.textContent = label;
    field.setAttribute("aria-valuetext", label);
  }
}
