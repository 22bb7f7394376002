// The manual's search box. Its index and library are fetched from this site on first use.

const SHOWN = 8;
const AROUND = 70;
const form = document.querySelector("form[role=search]");
const box = form.elements.q;
const [status, list] = ["[role=status]", "ol"].map((part) => form.querySelector(part));
const address = (name) => new URL(form.dataset[name], location.href).href;
let index;

async function openIndex() {
  const [{ default: MiniSearch }, sections] = await Promise.all([
    import(address("library")),
    fetch(address("sections")).then((reply) => reply.json()),
  ]);
  const fields = ["page", "heading", "text"];
  const searchOptions = { boost: { heading: 3 }, combineWith: "AND", prefix: true, fuzzy: 0.15 };
  const opened = new MiniSearch({ fields, storeFields: fields, searchOptions });
  opened.addAll(sections);
  return opened;
}

function resultItem({ id, page, heading, text, terms }) {
  const item = form.querySelector("template").content.cloneNode(true);
  const link = item.querySelector("a");
  link.href = address("root") + id;
  link.textContent = page === heading ? page : `${page}: ${heading}`;
  const term = [box.value.trim().toLowerCase(), ...terms].find((one) => text.toLowerCase().includes(one)) ?? "";
  const start = text.toLowerCase().indexOf(term);
  const end = start + term.length;
  const mark = item.querySelector("mark");
  mark.textContent = text.slice(start, end);
  mark.before((start > AROUND ? "…" : "") + text.slice(Math.max(0, start - AROUND), start));
  mark.after(text.slice(end, end + AROUND) + (end + AROUND < text.length ? "…" : ""));
  return item;
}

async function search() {
  const query = box.value.trim();
  let found = [];
  let said = "";
  if (query) {
    try {
      found = (await (index ??= openIndex())).search(query);
      // The index splits a flag into words, so sections that spell it out go first.
      const spells = ({ heading, text }) => `${heading} ${text}`.toLowerCase().includes(query.toLowerCase());
      found.sort((one, other) => spells(other) - spells(one));
      said = found.length
        ? `${Math.min(SHOWN, found.length)} of ${found.length} matching sections`
        : `Nothing in the manual matches “${query}”.`;
    } catch {
      index = null;
      said = "The search could not be loaded. Check your connection, then reload the page.";
    }
  }
  if (query !== box.value.trim()) return;
  status.textContent = said;
  list.replaceChildren(...found.slice(0, SHOWN).map(resultItem));
}

function followAddress() {
  box.value = new URLSearchParams(location.search).get("q") ?? "";
  search();
}

box.addEventListener("input", () => {
  const here = new URL(location);
  here.search = box.value ? new URLSearchParams({ q: box.value }) : "";
  history.replaceState(null, "", here);
  search();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  list.querySelector("a")?.focus();
});
addEventListener("popstate", followAddress);
followAddress();
