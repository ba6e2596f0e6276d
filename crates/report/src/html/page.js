// Search, filters, keys and the theme. The page can be read without any of it.

/** More matches than this are counted, and shown once the search is narrower. */
const MOST_SHOWN = 500;

/** @param {Element} section */
function makeSearchable(section) {
  const tools = /** @type {HTMLElement} */ (section.querySelector(".tools"));
  const search = /** @type {HTMLInputElement} */ (tools.querySelector("input"));
  const count = /** @type {HTMLOutputElement} */ (tools.querySelector("output"));
  const buttons = [...tools.querySelectorAll("button")];
  const rows = [...section.querySelectorAll("details")];
  /** @type {string[]} */
  let texts = [];

  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = buttons.filter((it) => it.ariaPressed === "true").map((it) => it.value);
    const isOn = words.length + chosen.length > 0;
    if (words.length && !texts.length) {
      texts = rows.map((row) => (row.textContent ?? "").toLowerCase());
    }
    let found = 0;
    rows.forEach((row, n) => {
      const isChosen = !chosen.length || chosen.includes(row.dataset.standing ?? "");
      const matches = isChosen && words.every((word) => texts[n].includes(word));
      found += Number(matches);
      row.hidden = isOn && (!matches || found > MOST_SHOWN);
    });
    section.querySelector(".list")?.classList.toggle("filtered", isOn);
    const limit = found > MOST_SHOWN ? `; the first ${MOST_SHOWN} are shown` : "";
    count.value = isOn ? `${found} of ${rows.length}${limit}` : "";
  };

  for (const button of buttons) {
    button.addEventListener("click", () => {
      button.ariaPressed = String(button.ariaPressed !== "true");
      filter();
    });
  }
  search.addEventListener("input", filter);
  section.addEventListener("clear", () => {
    for (const button of buttons) button.ariaPressed = "false";
    search.value = "";
    search.blur();
    filter();
  });
  tools.hidden = false;
}

/** @param {number} step */
function move(step) {
  const rows = /** @type {HTMLElement[]} */ ([
    ...document.querySelectorAll(".list details:not([hidden]) > summary"),
  ]);
  const at = rows.indexOf(/** @type {HTMLElement} */ (document.activeElement));
  rows[at < 0 ? 0 : at + step]?.focus();
}

const sections = [...document.querySelectorAll(".cases")];
sections.forEach(makeSearchable);

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") {
    for (const section of sections) section.dispatchEvent(new Event("clear"));
  } else if (event.key === (isTyping ? "Enter" : "j")) {
    move(1);
  } else if (!isTyping && event.key === "k") {
    move(-1);
  } else if (!isTyping && event.key === "/") {
    (document.activeElement?.closest(".cases") ?? sections[0])?.querySelector("input")?.focus();
  } else {
    return;
  }
  event.preventDefault();
});

const theme = /** @type {HTMLElement} */ (document.getElementById("theme"));
let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
theme.hidden = false;
theme.addEventListener("click", () => {
  isDark = !isDark;
  document.documentElement.style.colorScheme = isDark ? "dark" : "light";
});
