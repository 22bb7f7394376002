// The one owner of a page's state. The address, the controls, the links and the figures follow it.

const isSwitch = (field) => field.type === "checkbox" || field.type === "radio";
const stops = (field) => [...(document.getElementById(field.dataset.stops)?.options ?? [])];
// Python draws such a field, so what it offers, and its default, change with the view.
const isDrawn = (field) => field.closest("[data-region]");

function valueOf(field) {
  if (isSwitch(field)) return field.checked ? field.value : "";
  return stops(field)[field.value]?.dataset.value ?? field.value;
}

function defaultOf(field) {
  if (isSwitch(field)) return field.defaultChecked ? field.value : "";
  if (field.options) return ([...field.options].find((one) => one.defaultSelected) ?? field.options[0])?.value;
  return stops(field)[field.defaultValue]?.dataset.value ?? field.defaultValue;
}

// Returns whether the field could take the value.
function put(field, value) {
  if (isSwitch(field)) return (field.checked = field.value === value) || value === "";
  if (valueOf(field) !== value) {
    field.value = field.dataset.stops ? stops(field).findIndex((stop) => stop.dataset.value === value) : value;
  }
  if (field.type === "range") {
    const label = stops(field)[field.value]?.dataset.label ?? field.value;
    const readout = document.querySelector(`[data-readout="${CSS.escape(field.name)}"]`);
    if (readout && readout.textContent !== label) readout.textContent = label;
    field.setAttribute("aria-valuetext", label);
  }
  return valueOf(field) === value;
}

class PageState {
  #forms = [];
  #defaults = {};
  // What differs from the defaults: exactly what the address holds.
  #given = Object.fromEntries(new URLSearchParams(location.search));
  #listeners = [];
  #timer;

  constructor() {
    addEventListener("popstate", () => {
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.#become(this.#offered(Object.fromEntries(new URLSearchParams(location.search))));
    });
    // A field may stand outside its form and name it instead.
    document.addEventListener("input", ({ target }) => {
      if (this.#fields().includes(target)) this.set({ [target.name]: valueOf(target) });
    });
    document.addEventListener("shown", () => this.#follow());
    this.#follow();
    for (const name of ["click", "change"]) addEventListener(name, () => this.#writeAddress());
  }

  // Every value, as text. It keeps what the address gives for fields that are not drawn yet.
  get state() {
    return { ...this.#defaults, ...this.#given };
  }

  // The part of the state that is in the address.
  get given() {
    return { ...this.#given };
  }

  // Adds a form's named fields to the page's controls. With data-pinned, even a default that was
  // chosen stays in the address.
  attach(form) {
    this.#forms.push(form);
    for (const field of this.#fields([form]).filter((one) => !isDrawn(one))) {
      this.#defaults[field.name] ||= defaultOf(field);
    }
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("reset", (event) => {
      event.preventDefault();
      this.set(Object.fromEntries(this.#fields([form]).map(({ name }) => [name, undefined])));
    });
    this.#become(this.#offered(this.#given), true);
    return this;
  }

  // `listener` gets the names that changed, whether by a control, by set() or by Back.
  onChange(listener) {
    this.#listeners.push(listener);
  }

  // An undefined value goes back to its default. `quietly` tells no listener.
  set(changes, { quietly = false } = {}) {
    const pinned = this.#fields(this.#forms.filter(({ dataset }) => "pinned" in dataset)).map(({ name }) => name);
    const differs = ([name, value]) => pinned.includes(name) || value !== this.#defaults[name];
    const entries = Object.entries({ ...this.#given, ...changes }).filter(([, value]) => value != null);
    const texts = entries.map(([name, value]) => [name, String(value)]);
    this.#become(Object.fromEntries(texts.filter(differs)), quietly);
  }

  #fields(forms = this.#forms) {
    return forms.flatMap((form) => [...form.elements]).filter((field) => field.name && field.type !== "file");
  }

  // Leaves out the values that the controls don't offer.
  #offered(asked) {
    const fixed = this.#fields().filter((field) => !isDrawn(field));
    const offers = ([name, value]) => {
      const named = fixed.filter((field) => field.name === name);
      return !named.length || named.some((field) => put(field, value));
    };
    return Object.fromEntries(Object.entries(asked).filter(offers));
  }

  #become(given, quietly = false) {
    const [before, givenBefore] = [this.state, this.#given];
    this.#given = given;
    const after = this.state;
    this.#follow();
    // Changing the address is slow, and browsers limit it, so a drag writes it at its start and its end.
    if (!this.#timer) this.#writeAddress();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#writeAddress(), 200);
    const differs = (name) => before[name] !== after[name] || givenBefore[name] !== given[name];
    const changed = Object.keys({ ...before, ...after }).filter(differs);
    if (changed.length && !quietly) for (const listener of this.#listeners) listener(changed);
  }

  #follow() {
    const state = this.state;
    for (const field of this.#fields()) {
      const value = state[field.name];
      const beingTyped = field === document.activeElement && ["text", "number"].includes(field.type);
      if (value === undefined && beingTyped) continue;
      if (value === undefined || !put(field, value)) put(field, isSwitch(field) ? (value ?? defaultOf(field)) : defaultOf(field));
    }
    // data-keeps lists the settings that a link takes along; with no list, it takes those of the
    // page's controls, and with "*" all that the address holds.
    for (const link of document.querySelectorAll("a[data-keeps]")) {
      const { keeps } = link.dataset;
      const kept = ([name]) => keeps === "*" || (keeps ? keeps.split(" ").includes(name) : name in this.#defaults);
      const query = String(new URLSearchParams(Object.entries(this.#given).filter(kept)));
      const href = link.getAttribute("href").split("?")[0] + (query && `?${query}`);
      if (href !== link.getAttribute("href")) link.setAttribute("href", href);
    }
  }

  #writeAddress() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#forms.length && !this.#listeners.length) return;
    const query = String(new URLSearchParams(this.#given));
    if (query !== location.search.slice(1)) {
      history.replaceState(history.state, "", location.pathname + (query && `?${query}`) + location.hash);
    }
  }
}

export const page = new PageState();
