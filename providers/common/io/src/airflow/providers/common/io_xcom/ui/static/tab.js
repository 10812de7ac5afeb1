// Lists a task instance's XComs, a card for each, and within it a card for each of its parts.

import { airflowUrl, follow, followInstance, followTheme } from "./airflow.js";
import { element, note } from "./elements.js";
import { previewOf } from "./preview.js";

const OPEN_AT_FIRST = 3;
const FEEDBACK_MS = 1500;
const FORMAT_NAMES = new Map(
  Object.entries({ bytes: "Bytes", folder: "Folder", json: "JSON", jsonl: "JSON Lines", npy: "NumPy", parquet: "Parquet" }),
);
const SIGNED_OUT = "You are not signed in. Sign in to Airflow, then reload this page.";
const FORBIDDEN = "You do not have permission to read the XComs of this Dag.";
const SIGN_IN_FROM_PYTHON = `from getpass import getpass

from airflow.providers.common.io_xcom import Client

client = Client(${JSON.stringify(airflowUrl)}, username=input("Username: "), password=getpass())
`;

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

async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // The clipboard API exists only over HTTPS and on localhost.
    const [holder, focused] = [document.body.appendChild(element("pre", "", text)), document.activeElement];
    getSelection().selectAllChildren(holder);
    const copied = document.execCommand("copy");
    holder.remove();
    focused.focus();
    if (!copied) throw new Error("The browser refused to copy.");
  }
}

function factsOf(file) {
  const format = FORMAT_NAMES.get(file.format) ?? (file.extension || "File");
  const facts = [
    file.size === null && "written by the stock backend",
    // The size of a value with parts is known only once they are.
    file.size !== null && (!file.has_members || file.count !== undefined) && sizeText(file.size),
    file.count !== undefined && counted(file.count, "file"),
    file.rows !== null && !file.has_members && counted(file.rows, "row"),
    file.column_count && !file.has_members && counted(file.column_count, "column"),
  ];
  return [
    element("li", "format", file.compression ? `${format} · ${file.compression}` : format),
    ...facts.filter(Boolean).map((fact) => element("li", "", fact)),
  ];
}

function linkTo(url, text) {
  const link = Object.assign(element("a", "", text), { href: url });
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    follow({ href: url });
  };
  return link;
}

/** `which` is the key, and the member's number if this is a part or a folder's file. */
function cardOf(instance, title, file, which, startsOpen) {
  const card = document.querySelector("#xcom").content.firstElementChild.cloneNode(true);
  const names = ["key", "facts", "path", "problem", "preview", "python", "copy", "download"];
  const [toggle, facts, path, problem, body, python, copy, download] = names.map((name) => card.querySelector(`.${name}`));
  const report = (message) => Object.assign(problem, { textContent: message, hidden: !message });
  const ask = async (route) => (await request(urlOf(instance, route, which))).json();
  const copies = (button, text) => {
    const label = button.textContent;
    if (!text) button.remove();
    button.onclick = async () => {
      button.textContent = await copyText(text).then(() => "Copied", () => "Not copied");
      setTimeout(() => (button.textContent = label), FEEDBACK_MS);
    };
  };

  card.setAttribute("aria-label", title);
  toggle.textContent = title;
  copies(python, !file.refusal && file.python && SIGN_IN_FROM_PYTHON + `value = ${file.python}`);
  copies(copy, file.path);
  if (!file.path) {
    toggle.disabled = true;
    toggle.removeAttribute("aria-expanded");
    download.remove();
    if (file.refusal) report(file.refusal);
    else facts.append(element("li", "", "In the database, with no file. ", linkTo(instance.xcomTab, "See it on the XCom tab"), "."));
    return card;
  }
  facts.append(...factsOf(file));
  path.textContent = file.path;

  const listing = file.has_members && ask("members");
  if (listing) {
    const show = ({ count, size }) => facts.replaceChildren(...factsOf({ ...file, count, size }));
    listing.then(show, (error) => report(error.message));
  }
  const ownPreview = async () => {
    if (file.format === "folder") return [];
    const preview = await ask("preview");
    // Columns can be kept in the store, and then they arrive with the preview.
    if (!listing) facts.replaceChildren(...factsOf({ ...file, column_count: preview.types?.length }));
    return previewOf(preview);
  };
  const parts = async () => {
    if (!listing) return [];
    const { count, members } = await listing.catch(() => ask("members"));
    const cards = [...members.entries()]
      .filter(([, member]) => member.place)
      .map(([member, part], n) => cardOf(instance, part.place, part, { ...which, member }, n < OPEN_AT_FIRST));
    const rest = `First ${members.length} of ${counted(count, "file")}. Download gives them all.`;
    return [element("div", "parts", ...cards), ...(members.length < count ? [note(rest)] : [])];
  };
  const setOpen = (open) => {
    body.hidden = !open;
    toggle.setAttribute("aria-expanded", open);
  };
  toggle.onclick = async () => {
    setOpen(body.hidden);
    if (body.hasChildNodes()) return;
    report("");
    body.append(note("Loading…"));
    try {
      body.replaceChildren(...(await Promise.all([ownPreview(), parts()])).flat());
    } catch (error) {
      body.replaceChildren();
      setOpen(false);
      report(error.message);
    }
  };

  if (listing) download.textContent = "Download all";
  download.onclick = async (event) => {
    if (download.ariaDisabled === "true" || event.detail > 1) return;
    download.ariaDisabled = "true";
    try {
      // A browser shows no reason for a refused download, so ask first, and leave the streaming to it.
      const url = urlOf(instance, "download", which);
      await (await request(url)).body.cancel();
      if (card.isConnected) follow({ href: url, download: "" });
    } catch (error) {
      report(error.message);
    }
    download.ariaDisabled = "false";
  };
  if (startsOpen) toggle.click();
  return card;
}

function nameOf({ dagId, query }, iteration = null) {
  const facts = [
    ["Task", query.task_id],
    ["map index", Number(query.map_index) < 0 ? null : query.map_index],
    ["iteration", iteration],
    ["run", query.run_id],
    ["Dag", dagId],
  ];
  return facts
    .filter(([, value]) => value !== null)
    .flatMap(([label, value], n) => [`${n ? ", " : ""}${label} `, element("b", "", String(value))]);
}

let latest;

async function show(instance) {
  const [name, status, list] = ["#instance", "#status", "main"].map((selector) => document.querySelector(selector));
  const say = (message, className = "") => Object.assign(status, { textContent: message, className, hidden: !message });
  latest = instance;
  list.replaceChildren();
  name.replaceChildren(...(instance ? nameOf(instance) : []));
  say(instance ? "Loading…" : "Open this tab from the page of a task instance.");
  if (!instance) return;
  try {
    const { xcoms, iteration } = await (await request(urlOf(instance, "xcoms"))).json();
    if (instance !== latest) return;
    name.replaceChildren(...nameOf(instance, iteration));
    const filesFirst = [...xcoms.filter((xcom) => xcom.path), ...xcoms.filter((xcom) => !xcom.path)];
    list.append(...filesFirst.map((xcom, n) => cardOf(instance, xcom.key, xcom, { key: xcom.key }, n < OPEN_AT_FIRST)));
    say(xcoms.length ? "" : "This task instance has no XComs.");
  } catch (error) {
    if (instance === latest) say(error.message, "problem");
  }
}

followTheme();
followInstance(show);
