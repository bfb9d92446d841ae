// Keeps a page current, and adds keyboard shortcuts. Every page also works without this script.
//
// Twice a second it asks for its own address again. The server answers from memory, with 304 if nothing has changed.
"use strict";

const period = 500;
let etag = "";
let timer;
let request = new AbortController();

// Makes a node equal to a new one by changing only what differs, which keeps the focus, the selection and scrolling.
function morph(node, wanted) {
  if (node.nodeName !== wanted.nodeName || node.id !== wanted.id) {
    node.replaceWith(wanted);
  } else if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
  } else if (!node.isEqualNode(wanted)) {
    morphAttributes(node, wanted);
    morphChildren(node, wanted);
  }
}

function morphAttributes(node, wanted) {
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // It is the user who opens and closes a details element.
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}

// Pairs children by their id, and those without one by their order. So a focused row stays the same object's.
function morphChildren(node, wanted) {
  const children = [...wanted.childNodes];
  const ids = new Set(children.map((child) => child.id));
  const byId = new Map();
  const others = [];
  for (const old of [...node.childNodes]) {
    if (!old.id) others.push(old);
    else if (ids.has(old.id)) byId.set(old.id, old);
    else old.remove();
  }
  children.forEach((child, i) => {
    const old = child.id ? byId.get(child.id) : others[0]?.nodeName === child.nodeName && others.shift();
    if (node.childNodes[i] !== (old || child)) node.insertBefore(old || child, node.childNodes[i] ?? null);
    if (old) morph(old, child);
  });
  while (node.childNodes.length > children.length) node.lastChild.remove();
}

function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const focused = document.activeElement;
  document.title = page.title;
  morph(document.getElementById("page"), page.getElementById("page"));
  // A node that has been moved has lost the focus.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

async function refresh() {
  clearTimeout(timer);
  request.abort();
  request = new AbortController();
  const signal = request.signal;
  try {
    const response = await fetch(location.href, {
      headers: { "If-None-Match": etag },
      signal: AbortSignal.any([signal, AbortSignal.timeout(5000)]),
    });
    // Only pages have an ETag. A refusal comes from a later run of the command, which has another token.
    const isPage = response.headers.has("ETag");
    if (isPage && response.status !== 304) show(await response.text());
    etag = response.headers.get("ETag") ?? "";
    document.body.dataset.link = isPage ? "live" : "lost";
  } catch {
    if (signal.aborted) return;
    document.body.dataset.link = "lost";
  }
  if (!document.hidden) timer = setTimeout(refresh, period);
}

// Searches while the user types, and keeps the search in the address, so that a link to the page includes it.
document.addEventListener("input", (event) => {
  const query = new URLSearchParams([...new FormData(event.target.form)].filter(([, value]) => value));
  history.replaceState(null, "", location.pathname + (query.size ? "?" + query : "") + location.hash);
  refresh();
});

function moveFocus(step) {
  const rows = [...document.querySelectorAll("a.row-link")];
  const next = rows.indexOf(document.activeElement) + step;
  rows[Math.max(0, Math.min(next, rows.length - 1))]?.focus();
}

const shortcuts = {
  "/": () => document.querySelector("input[type=search]")?.focus(),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  u: () => [...document.querySelectorAll(".trail a")].pop()?.click(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input")) {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.target.closest("section").querySelector("a.row-link")?.focus();
  } else if (shortcuts[event.key]) {
    shortcuts[event.key]();
  } else {
    return;
  }
  event.preventDefault();
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
