// Puts the HTML that Python rendered into the page's [data-region] elements.

// Changes only what differs, so focus, open details and transitions survive a redraw.
function patch(old, fresh) {
  const children = [...fresh.childNodes];
  while (old.childNodes.length > children.length) old.lastChild.remove();
  children.forEach((child, index) => {
    const present = old.childNodes[index];
    if (!present) old.append(child);
    else if (present.nodeName !== child.nodeName) present.replaceWith(child);
    else if (child.nodeType !== Node.ELEMENT_NODE) {
      if (present.nodeValue !== child.nodeValue) present.nodeValue = child.nodeValue;
    } else if (!present.isEqualNode(child)) {
      for (const { name } of [...present.attributes]) {
        if (name !== "open" && !child.hasAttribute(name)) present.removeAttribute(name);
      }
      for (const { name, value } of child.attributes) {
        if (present.getAttribute(name) !== value) present.setAttribute(name, value);
      }
      patch(present, child);
    }
  });
}

export const region = (name) => document.querySelector(`[data-region="${name}"]`);

// What each region was last given, so that an unchanged one is not parsed again.
const given = new WeakMap();

export function show(regions) {
  document.dispatchEvent(new CustomEvent("showing"));
  const parser = document.createElement("template");
  for (const [name, html] of Object.entries(regions)) {
    const element = region(name);
    if (element?.hasAttribute("data-stale")) element.removeAttribute("data-stale");
    if (!element || given.get(element) === html) continue;
    parser.innerHTML = html;
    patch(element, parser.content);
    for (const inner of element.querySelectorAll("[data-region]")) given.delete(inner);
    given.set(element, html);
  }
  document.dispatchEvent(new CustomEvent("shown", { detail: Object.keys(regions) }));
}

// Marks regions as not yet describing the page's state. show() takes the mark off again.
export function markStale(names, stale = true) {
  for (const name of names) region(name)?.toggleAttribute("data-stale", stale);
}

// Shows a message as text in an element; no message clears it.
export function showMessage(element, message, tone = "error") {
  given.delete(element);
  if (!message) return element.replaceChildren();
  const notice = document.createElement("div");
  notice.className = `notice message ${tone}`;
  notice.textContent = message;
  element.replaceChildren(notice);
}
