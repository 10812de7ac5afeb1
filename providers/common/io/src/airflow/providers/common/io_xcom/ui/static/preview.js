// Draws a preview: a table whose cells expand, or a document's tree, and what was left out.

import { element, note } from "./elements.js";

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;
// A cell that is longer than this may be clipped by its column.
const FITTING_CHARACTERS = 30;
const OPEN_DEPTH = 3;

function expandable(short, long) {
  const button = Object.assign(element("button", "", short), { type: "button", ariaExpanded: "false" });
  button.onclick = (event) => {
    // A click also ends the selecting of text.
    if (event.detail === 1 && !getSelection().isCollapsed && button.contains(getSelection().anchorNode)) return;
    const opens = button.ariaExpanded === "false";
    Object.assign(button, { ariaExpanded: String(opens), textContent: opens ? long : short });
  };
  return button;
}

function tableOf({ columns, rows, expanded }, types) {
  const align = columns.map((_, n) => (rows.every((row) => !row[n] || NUMBER.test(row[n])) ? "number" : ""));
  const longer = new Map(expanded.map(([row, column, text]) => [`${row} ${column}`, text]));
  const heading = (name, n) => {
    const type = element("span", "type", types.get(name) ?? "");
    type.title = type.textContent;
    return Object.assign(element("th", align[n], element("span", "name", name), type), { scope: "col" });
  };
  const cell = (text, row, column) => {
    if (text === null) return element("td", `${align[column]} null`, "null");
    const long = longer.get(`${row} ${column}`) ?? (text.length > FITTING_CHARACTERS || text.includes("\n") ? text : null);
    return element("td", align[column], long === null ? text : expandable(text, long));
  };
  return element(
    "table",
    "",
    element("thead", "", element("tr", "", ...columns.map(heading))),
    element("tbody", "", ...rows.map((cells, row) => element("tr", "", ...cells.map((text, n) => cell(text, row, n))))),
  );
}

/** A line that ends in a bracket opens a branch, and one that starts with a bracket closes it. */
function treeOf(lines) {
  const branches = [element("div", "tree")];
  for (const text of lines.map((line) => line.trimStart())) {
    if (/^[\]}]/.test(text)) {
      branches.at(-1).firstChild.dataset.closer = text;
      branches.pop().append(element("div", "closer", text));
    } else if (/[[{]$/.test(text)) {
      const branch = element("details", "", element("summary", "", text));
      // Deeper down, the first item of a list shows what the others are like.
      branch.open = branches.length < OPEN_DEPTH || text.length > 1 || branches.at(-1).children.length === 1;
      branches.at(-1).append(branch);
      branches.push(branch);
    } else {
      branches.at(-1).append(element("div", "", text));
    }
  }
  return branches[0];
}

export function previewOf(preview) {
  const types = new Map(preview.types ?? []);
  const shown = new Set(preview.columns);
  const others = [...types].filter(([name]) => !shown.has(name)).map((pair) => pair.join(" "));
  const notes = [
    [preview.extent, preview.note].filter(Boolean).join(" "),
    !preview.tree && others.length && `Columns not shown: ${others.join(", ")}`,
  ];
  const content = preview.tree ? treeOf(preview.tree) : preview.columns.length && tableOf(preview, types);
  // The keyboard can scroll only what it can focus.
  const scroller = content && Object.assign(element("div", "scroller", content), { tabIndex: 0 });
  return [scroller, ...notes.map((text) => text && note(text))].filter(Boolean);
}
