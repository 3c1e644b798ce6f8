import { make } from "../dom.js";

export function render(container) {
  container.append(make("h1", {}, "Questions"));
}
