// Lists a task instance's stored XComs. Whatever the server sends is inserted as text, never as markup.

import { followInstance, followTheme, save } from "./airflow.js";

const OPEN_AT_FIRST = 3;
const FEEDBACK_MS = 1500;
const FORMAT_NAMES = { bytes: "Bytes", file: "File", json: "JSON", jsonl: "JSON Lines", npy: "NumPy", parquet: "Parquet" };
const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;
const SIGNED_OUT = "You are not signed in. Sign in to Airflow, then reload this page.";
const FORBIDDEN = "You do not have permission to read the XComs of this Dag.";

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function sizeText(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB` : counted(bytes, "byte");
}

function urlOf(instance, route, extra = {}) {
  const query = new URLSearchParams({ ...instance.query, ...extra });
  return new URL(`dags/${encodeURIComponent(instance.dagId)}/${route}?${query}`, location.href).href;
}

async function request(url) {
  const response = await fetch(url).catch(() => {
    throw new Error("Airflow's API server cannot be reached.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  // Airflow answers 403 also to a token that it does not know.
  if (response.status === 401 || (response.status === 403 && /token/i.test(detail))) throw new Error(SIGNED_OUT);
  if (response.status === 403) throw new Error(FORBIDDEN);
  throw new Error(typeof detail === "string" ? detail : `The API server answered with status ${response.status}.`);
}

async function copyText(node) {
  try {
    await navigator.clipboard.writeText(node.textContent);
  } catch {
    // The clipboard API exists only over HTTPS and on localhost.
    getSelection().selectAllChildren(node);
    if (!document.execCommand("copy")) throw new Error("The browser refused to copy. The path is selected.");
    getSelection().removeAllRanges();
  }
}

function factsOf(xcom) {
  const format = Object.hasOwn(FORMAT_NAMES, xcom.format) ? FORMAT_NAMES[xcom.format] : xcom.format;
  const facts = [
    xcom.size === null ? "written by the stock backend" : sizeText(xcom.size),
    xcom.rows !== null && counted(xcom.rows, "row"),
    xcom.column_count && counted(xcom.column_count, "column"),
  ];
  return [
    element("li", "format", xcom.compression ? `${format} · ${xcom.compression}` : format),
    ...facts.filter(Boolean).map((fact) => element("li", "", fact)),
  ];
}

function tableOf({ columns, rows }, types) {
  const align = columns.map((_, n) => (rows.every((row) => row[n] === null || NUMBER.test(row[n])) ? "number" : ""));
  const heading = (name, n) => {
    const type = element("span", "type", types.get(name) ?? "");
    type.title = type.textContent;
    return Object.assign(element("th", align[n], element("span", "name", name), type), { scope: "col" });
  };
  const cell = (text, n) => {
    const node = element("td", text === null ? `${align[n]} null` : align[n], text ?? "null");
    return Object.assign(node, { title: text ?? "" });
  };
  const table = element(
    "table",
    "",
    element("thead", "", element("tr", "", ...columns.map(heading))),
    element("tbody", "", ...rows.map((row) => element("tr", "", ...row.map(cell)))),
  );
  // The keyboard can scroll only what it can focus.
  return Object.assign(element("div", "scroller", table), { tabIndex: 0 });
}

function previewOf(xcom, preview) {
  const types = new Map(preview.types ?? []);
  const shown = new Set(preview.columns);
  const others = [...types].filter(([name]) => !shown.has(name)).map((pair) => pair.join(" "));
  const count = preview.rows.length;
  const extent = count < xcom.rows ? `First ${count} of ${counted(xcom.rows, "row")}.` : `${counted(count, "row")} shown.`;
  const notes = [
    [count ? extent : !preview.note && "No rows.", preview.note].filter(Boolean).join(" "),
    others.length && `Columns not shown: ${others.join(", ")}`,
  ];
  return [
    ...(preview.columns.length ? [tableOf(preview, types)] : []),
    ...notes.filter(Boolean).map((note) => element("p", "note", note)),
  ];
}

function cardOf(instance, xcom, startsOpen) {
  const card = document.querySelector("#xcom").content.firstElementChild.cloneNode(true);
  const [toggle, facts, path, problem, body, copy, download] = ["key", "facts", "path", "problem", "preview", "copy", "download"]
    .map((name) => card.querySelector(`.${name}`));
  const report = (message) => Object.assign(problem, { textContent: message, hidden: !message });
  const reporting = (action) => () => {
    report("");
    action().catch((error) => report(error.message));
  };

  card.setAttribute("aria-label", xcom.key);
  toggle.textContent = xcom.key;
  if (xcom.refusal) {
    toggle.disabled = true;
    for (const part of [path, copy, download]) part.remove();
    report(xcom.refusal);
    return card;
  }
  facts.append(...factsOf(xcom));
  path.textContent = xcom.path;

  const setOpen = (open) => {
    body.hidden = !open;
    toggle.setAttribute("aria-expanded", open);
  };
  toggle.onclick = reporting(async () => {
    setOpen(body.hidden);
    if (body.hasChildNodes()) return;
    body.append(element("p", "note", "Loading…"));
    try {
      const preview = await (await request(urlOf(instance, "preview", { key: xcom.key }))).json();
      body.replaceChildren(...previewOf(xcom, preview));
      // Columns can be kept in the store, and then they arrive with the preview.
      facts.replaceChildren(...factsOf({ ...xcom, column_count: preview.types?.length }));
    } catch (error) {
      body.replaceChildren();
      setOpen(false);
      throw error;
    }
  });
  copy.onclick = reporting(async () => {
    await copyText(path);
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy path"), FEEDBACK_MS);
  });
  download.onclick = reporting(async () => {
    const url = urlOf(instance, "download", { key: xcom.key });
    // A browser shows no reason for a refused download, so ask first, and leave the streaming to it.
    download.disabled = true;
    const response = await request(url).finally(() => (download.disabled = false));
    await response.body.cancel();
    save(url);
  });
  if (startsOpen) toggle.click();
  return card;
}

let latest;

async function show(instance) {
  const [status, list] = ["#status", "main"].map((selector) => document.querySelector(selector));
  const say = (message, className = "") => Object.assign(status, { textContent: message, className, hidden: !message });
  latest = instance;
  list.replaceChildren();
  say("Loading…");
  try {
    const { xcoms } = await (await request(urlOf(instance, "xcoms"))).json();
    if (instance !== latest) return;
    list.append(...xcoms.map((xcom, n) => cardOf(instance, xcom, n < OPEN_AT_FIRST)));
    say(xcoms.length ? "" : "This task instance has no XComs stored in files.");
  } catch (error) {
    if (instance === latest) say(error.message, "problem");
  }
}

followTheme();
followInstance(show);
