// All that the tab takes from the Airflow page around it. Opened on its own, it is its own page.

const page = window.frameElement ? window.parent : window;

const COLORS = {
  "--bg-muted": "bg-muted",
  "--bg-subtle": "bg-subtle",
  "--border": "border",
  "--border-strong": "border-emphasized",
  "--error": "fg-error",
  "--fg": "fg",
  "--fg-muted": "fg-muted",
};
const ADDRESS_CHECK_MS = 250;

/** Use the page's colors and font, now and after each switch. That covers a deployment's own theme too. */
export function followTheme() {
  if (page === window) return;
  const root = page.document.documentElement;
  const style = document.documentElement.style;
  const apply = () => {
    const theirs = page.getComputedStyle(root);
    style.colorScheme = root.classList.contains("dark") ? "dark" : "light";
    style.fontFamily = page.getComputedStyle(page.document.body).fontFamily;
    for (const [name, token] of Object.entries(COLORS)) {
      style.setProperty(name, theirs.getPropertyValue(`--chakra-colors-${token}`));
    }
  };
  const observer = new MutationObserver(apply);
  observer.observe(root, { attributeFilter: ["class", "style"] });
  addEventListener("pagehide", () => observer.disconnect());
  apply();
}

/** Call back with the task instance's address, now and whenever another loop iteration is chosen. */
export function followInstance(show) {
  let shown;
  const check = () => {
    const instance = currentInstance();
    if (shown === JSON.stringify(instance)) return;
    shown = JSON.stringify(instance);
    show(instance);
  };
  check();
  // Airflow neither passes the iteration to a plugin's frame nor reloads the frame for it.
  setInterval(check, ADDRESS_CHECK_MS);
}

function currentInstance() {
  // URLSearchParams would take the plus sign of a time zone for a space.
  const [dagId, taskId, mapIndex, ...runId] = (location.search.slice(1) + location.hash).split("/").map(unquoted);
  const query = { task_id: taskId ?? "", run_id: runId.join("/") };
  // The placeholder stays as it is for a task that is not mapped.
  if (/^\d+$/.test(mapIndex)) query.map_index = mapIndex;
  const address = new URLSearchParams(page.location.search);
  for (const name of ["region_id", "region_index"]) {
    if (address.has(name)) query[name] = address.get(name);
  }
  return { dagId, query };
}

function unquoted(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Start a download from the page, since Airflow's frames can do so only from 3.3. */
export function save(url) {
  Object.assign(page.document.createElement("a"), { href: url, download: "" }).click();
}
