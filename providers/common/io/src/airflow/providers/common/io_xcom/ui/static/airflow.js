// All that the tab takes from the Airflow page around it. Opened on its own, it is its own page.

const page = window.frameElement ? window.parent : window;

/** Airflow's address, with any path prefix and no slash at its end. */
export const airflowUrl = new URL("..", location.href).href.slice(0, -1);

const COLORS = {
  "--bg-muted": "bg-muted",
  "--bg-subtle": "bg-subtle",
  "--border": "border",
  "--border-strong": "border-emphasized",
  "--error": "fg-error",
  "--fg": "fg",
  "--fg-muted": "fg-muted",
};
const ADDRESS_CHECK_MS = 100;
const INSTANCE_PAGE = /^\/dags\/([^/]+)\/runs\/(.+)\/tasks\/([^/]+)(?:\/mapped\/(-?\d+))?(?=\/plugin\/)/;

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

/**
 * Call back with the task instance that the page names, or with null, now and whenever that changes.
 *
 * The frame's own address would not do: going back in the browser's history can change one and not the other.
 */
export function followInstance(show) {
  let shown;
  const check = () => {
    const instance = currentInstance();
    if (shown === JSON.stringify(instance)) return;
    shown = JSON.stringify(instance);
    show(instance);
  };
  check();
  // Only some browsers tell when a page changes its address.
  page.navigation?.addEventListener("currententrychange", check);
  addEventListener("pagehide", () => page.navigation?.removeEventListener("currententrychange", check));
  setInterval(check, ADDRESS_CHECK_MS);
}

function currentInstance() {
  const found = INSTANCE_PAGE.exec((page.location.origin + page.location.pathname).slice(airflowUrl.length));
  if (!found) return null;
  const [dagId, runId, taskId] = found.slice(1, 4).map(unquoted);
  const [address, region] = [new URLSearchParams(page.location.search), {}];
  for (const name of ["region_id", "region_index"]) {
    if (address.has(name)) region[name] = address.get(name);
  }
  return {
    dagId,
    query: { run_id: runId, task_id: taskId, map_index: found[4] ?? -1, ...region },
    xcomTab: `${airflowUrl}${found[0]}/xcom?${new URLSearchParams(region)}`.replace(/\?$/, ""),
  };
}

function unquoted(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Follow a link from the page. Airflow's frames may not lead it elsewhere, and can download only from 3.3. */
export function follow(link) {
  Object.assign(page.document.createElement("a"), link).click();
}
