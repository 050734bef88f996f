import { h } from "./dom.js";

const themes = ["auto", "light", "dark"];

/** A button that goes round the themes. "auto" follows the system. */
export function themeButton() {
  const button = h("button", { class: "quiet" });
  const root = document.documentElement;
  /** @param {string} theme */
  const apply = (theme) => {
    root.dataset.theme = theme;
    button.textContent = `Theme: ${theme}`;
  };
  button.addEventListener("click", () => {
    const next = themes[(themes.indexOf(root.dataset.theme ?? "") + 1) % themes.length];
    localStorage.setItem("theme", next);
    apply(next);
  });
  apply(themes.find((theme) => theme === localStorage.getItem("theme")) ?? themes[0]);
  return button;
}
