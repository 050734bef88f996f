import { logIn } from "../api.js";
import { fill, h } from "../dom.js";
import { refusal } from "../parts.js";

/** @param {() => void} done */
export function login(done) {
  const role = h("input", { id: "role", required: true, autocomplete: "username", autocapitalize: "off", spellcheck: "false" });
  const password = h("input", { id: "password", type: "password", required: true, autocomplete: "current-password" });
  const outcome = h("div", { class: "stack" });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    logIn(role.value, password.value).then(done, (error) => {
      fill(outcome, refusal(error));
      password.select();
    });
  };
  return h("main", { class: "login", "data-view": "login" },
    h("form", { class: "card", submit },
      h("h1", { class: "brand" }, h("img", { src: "logo.svg", alt: "" }), "Log in to cassd"),
      h("p", {}, "Use a CQL role. The console shows what that role may read."),
      h("label", { class: "field" }, h("span", {}, "Role"), role),
      h("label", { class: "field" }, h("span", {}, "Password"), password),
      outcome,
      h("button", { class: "primary" }, "Log in")));
}
