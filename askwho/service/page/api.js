// Requests to the service. Paths are relative to /v1/, and a failure is an Error whose message can be shown.

import { queryString } from "./navigation.js";

const UNREACHABLE = "askwho cannot be reached. Check your connection and that the service is running, then try again.";
const WRONG_TOKEN = "That token is not right.";
// An HTTP header cannot carry any other character.
const HEADER_TEXT = /^[\x20-\x7e\xa0-\xff]*$/;

const asSentence = (text) => text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1)).replace(/(?<![.?!])$/, ".");

async function send(method, path, body, token) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  try {
    return await fetch(`v1/${path}`, { method, headers, body: JSON.stringify(body) });
  } catch {
    throw new Error(UNREACHABLE);
  }
}

async function checkToken(token) {
  if (!HEADER_TEXT.test(token)) throw new Error(`${WRONG_TOKEN} It has a character that no token has, such as a curly quote.`);
  if ((await send("GET", "community", undefined, token)).status === 401) throw new Error(WRONG_TOKEN);
}

let unlocking = null;

/** Asks for the token until the service accepts one. All requests that were refused wait for the same answer. */
function unlock() {
  const dialog = document.getElementById("token");
  const [form, problem] = [dialog.querySelector("form"), dialog.querySelector(".problem")];
  return (unlocking ??= new Promise((resolve) => {
    dialog.onclose = () => unlocking && dialog.showModal();
    form.onsubmit = async (event) => {
      event.preventDefault();
      const token = form.elements.token.value.trim();
      try {
        await checkToken(token);
      } catch (error) {
        Object.assign(problem, { textContent: error.message, hidden: false });
        return form.elements.token.select();
      }
      sessionStorage.setItem("token", token);
      unlocking = null;
      problem.hidden = true;
      form.reset();
      dialog.close();
      resolve();
    };
    dialog.showModal();
  }));
}

/** Sends a request and returns the reply's JSON. An error from the service has the HTTP `status`. */
export async function call(method, path, body) {
  const reply = await send(method, path, body, sessionStorage.getItem("token"));
  if (reply.status === 401) {
    await unlock();
    return call(method, path, body);
  }
  // A proxy's error page, or a reply that was cut off, is not JSON.
  const answer = await reply.json().catch(() => undefined);
  if (reply.ok && answer !== undefined) return answer;
  const detail = answer?.detail ?? `askwho could not answer (status ${reply.status}). Try again in a moment.`;
  throw Object.assign(new Error(asSentence(detail)), { status: reply.status });
}

export const get = (path, params) => call("GET", path + queryString(params));
export const post = (path, body) => call("POST", path, body);
export const put = (path, body) => call("PUT", path, body);

/**
 * Returns a function that passes on a promise's outcome only if it has been given no later promise.
 * An overtaken promise never settles, so the code that awaits it does not run.
 *
 *     const newest = latestOnly();
 *     const found = await newest(get("people", { q }));
 */
export function latestOnly() {
  let latest;
  return (promise) => {
    latest = promise;
    return new Promise((resolve, reject) => {
      promise.then((value) => latest === promise && resolve(value), (error) => latest === promise && reject(error));
    });
  };
}
