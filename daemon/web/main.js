// Shows the view that the URL names, once the user has signed in.
import { Api } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { name } from "./lib/format.js";
import { href, Page } from "./lib/page.js";
import { empty, panel } from "./lib/panel.js";
import { notePlace, returnToPlace } from "./lib/place.js";
import { session } from "./lib/session.js";
import { heading, link, menu } from "./lib/widgets.js";
import { TABS, VIEWS } from "./views.js";
import { build } from "./views/build.js";
import { signIn } from "./views/sign_in.js";

const THEME_KEY = "fleetprof-theme";
const THEMES = ["auto", "light", "dark"];

const header = h("header");
const main = h("main", { tabindex: -1 });
let visit = new AbortController();

function themeButton() {
  const button = h("button", { class: "quiet", "data-key": "theme" });
  let index = Math.max(THEMES.indexOf(localStorage.getItem(THEME_KEY) || ""), 0);
  const apply = () => {
    document.documentElement.dataset.theme = THEMES[index];
    fill(button, `Theme: ${THEMES[index]}`);
  };

  button.addEventListener("click", () => {
    index = (index + 1) % THEMES.length;
    localStorage.setItem(THEME_KEY, THEMES[index]);
    apply();
  });
  apply();
  return button;
}

/** @param {Page} page */
function showHeader(page) {
  const { caller } = session;

  fill(header,
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to content"),
    h("a", { class: "brand", href: href("") },
      h("img", { src: "web/icon.svg", alt: "" }), "fleetprof"),
    caller && menu("Main", VIEWS, page.path, href),
    h("div", { class: "account" },
      caller && h("span", { class: "hint" }, name(caller.actor), ` · ${caller.role}`),
      themeButton(),
      session.token &&
        h("button", { class: "quiet", onclick: () => session.signOut() }, "Sign out")));
}

/** @param {Page} page */
function render(page) {
  const view = VIEWS.find(({ path }) => path === page.path);

  if (view) {
    page.title(view.title);
    return view.render(page);
  }
  if (page.path === "build" || TABS.some(({ path }) => path === page.path)) {
    return build(page, TABS);
  }
  page.title("No such view");
  return [heading("No such view"),
    empty("Nothing has this address.", ["Start again from the ", link(href(""), "overview"), "."])];
}

/** @param {string} [notice] why the user must sign in again */
function show(notice) {
  notePlace();
  visit.abort();
  visit = new AbortController();
  const page = new Page(visit.signal);

  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  showHeader(page);
  if (!session.token) {
    fill(main, signIn(page, notice, () => show()));
  } else if (session.caller) {
    fill(main, render(page));
  } else {
    fill(main, panel(page, "Signing in…", async () => {
      session.caller = await new Api(page.signal).get("whoami");
      showHeader(page);
      return render(page);
    }));
  }
  // A screen reader starts on the new view, and so does Tab.
  const start = main.querySelector("[autofocus]");
  (start instanceof HTMLElement ? start : main).focus({ preventScroll: true });
  returnToPlace(page.signal);
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const box = main.querySelector("input[type=search]");
  const typing = event.target instanceof Element && event.target.matches("input, select");

  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey &&
    box instanceof HTMLElement) {
    event.preventDefault();
    box.focus();
  }
}

document.body.append(header, main);
addEventListener("hashchange", () => show());
addEventListener("keydown", focusSearch);
session.addEventListener("end", (event) => show(/** @type {CustomEvent} */ (event).detail));
show();
