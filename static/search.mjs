// The manual's search box. Its index and libraries are fetched from this site on first use.

const SHOWN = 8;
const BEFORE = 50;
const LENGTH = 150;
const WORD = /[\p{L}\p{N}]+/gu;
// Words that only make a question a question, which the library's list of stop words lacks.
const ASKING = ["does", "why", "when", "mean", "means", "s", "t", "want", "need", "use", "work"];
const WEIGHTS = { term: 1.2, title: 1.5, section: 1 };
const form = document.querySelector("form[role=search]");
const box = form.elements.q;
const [status, list] = ["[role=status]", "ol"].map((part) => form.querySelector(part));
const address = (name) => new URL(form.dataset[name], location.href).href;
let finder;

// Gives a function from a query to its results, best first.
async function openFinder() {
  const [{ default: MiniSearch }, { stemmer }, { eng }, sections] = await Promise.all([
    ...["minisearch", "stemmer", "stopword"].map((library) => import(address(library))),
    fetch(address("sections")).then((reply) => reply.json()),
  ]);
  const stopWords = new Set([...eng, ...ASKING]);
  stopWords.delete("make"); // it tells the guide "Make a plan" from the term "Plan"
  const tokenize = (text) => text.match(WORD) ?? [];
  const processTerm = (word) => (stopWords.has(word.toLowerCase()) ? null : stemmer(word));
  const gist = (text) => [...new Set(tokenize(text).map(processTerm).filter(Boolean))].sort().join(" ");
  const fields = ["page", "heading", "text"];
  const searchOptions = {
    boost: { heading: 2 },
    boostDocument: (id, term, { kind }) => WEIGHTS[kind],
    // The last word may be unfinished, and a long one misspelt.
    prefix: (term, place, terms) => place === terms.length - 1,
    fuzzy: (term) => term.length > 4 && 1,
    weights: { prefix: 0.3, fuzzy: 0.15 },
  };
  const index = new MiniSearch({ fields, storeFields: [...fields, "kind"], tokenize, processTerm, searchOptions });
  index.addAll(sections);

  return (query) => {
    // The index splits a flag or a name from code into words, so look for it whole.
    const codes = query.match(/--[\w-]+|\w+(?:[_.]\w+)+/g) ?? [];
    const asked = gist(query);
    const results = index.search(query).map((result) => {
      const { kind, heading, text, terms } = result;
      const code = codes.find((one) => `${heading} ${text}`.includes(one));
      const word = tokenize(text).find((one) => terms.includes(processTerm(one)));
      const named = kind !== "section" && gist(heading) === asked;
      return { ...result, marked: code ?? word ?? "", first: code ? 2 : Number(named) };
    });
    return results.sort((one, other) => other.first - one.first);
  };
}

function resultItem({ id, kind, page, heading, text, marked }) {
  const item = form.querySelector("template").content.cloneNode(true);
  const link = item.querySelector("a");
  link.href = address("root") + id;
  link.textContent = kind === "title" ? page : `${page}: ${heading}`;
  const at = text.indexOf(marked);
  // A definition or a page's opening is shown from its start.
  const start = kind === "section" && at > BEFORE ? text.indexOf(" ", at - BEFORE) + 1 : 0;
  const end = text.indexOf(" ", start + LENGTH);
  const shown = text.slice(start, end < 0 ? undefined : end);
  const place = shown.indexOf(marked);
  const [from, to] = place < 0 ? [0, 0] : [place, place + marked.length];
  const mark = item.querySelector("mark");
  mark.textContent = shown.slice(from, to);
  mark.before((start ? "…" : "") + shown.slice(0, from));
  mark.after(shown.slice(to) + (end < 0 ? "" : "…"));
  return item;
}

async function search() {
  const query = box.value.trim();
  let found = [];
  let said = "";
  if (query) {
    try {
      found = (await (finder ??= openFinder()))(query);
      said = found.length
        ? `The best ${Math.min(SHOWN, found.length)} of ${found.length} matching sections`
        : `Nothing in the manual matches “${query}”.`;
    } catch {
      finder = null;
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
