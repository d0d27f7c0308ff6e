// Building elements, and asking the server. Text only ever enters the page as text nodes and values.

export const $ = id => document.getElementById(id);
export const count = number => number.toLocaleString("en");
export const pause = milliseconds => new Promise(done => setTimeout(done, milliseconds));

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(child => child !== null && child !== false));
  return element;
}

export const shown = score => score.toFixed(2);

export function say(id, message) {
  Object.assign($(id), {textContent: message || "", hidden: !message});
}

export class Offline extends Error {}

export async function request(path, body) {
  const posting = {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  const response = await fetch(`api/${path}`, body === undefined ? {} : posting).catch(() => null);
  if (!response) throw new Offline("The playground does not answer. Is `hf-ssn ui` still running?");
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error || `The playground failed with status ${response.status}. Its terminal may say why.`);
}

// A dropped connection is tried again for as long as the answer is `wanted`. Null if it no longer is.
export async function ask(path, body, wanted = () => true) {
  while (wanted()) {
    try {
      const answer = await (await request(path, body)).json();
      $("connection").hidden = true;
      return wanted() ? answer : null;
    } catch (error) {
      if (!(error instanceof Offline)) {
        $("connection").hidden = true;
        if (wanted()) throw error;
      } else {
        $("connection").hidden = false;
        await pause(1000);
      }
    }
  }
  return null;
}

// Each call gives a test of whether it is still the latest, so that a slow answer never replaces a newer one.
export function latest() {
  let last = 0;
  return () => {
    const own = ++last;
    return () => own === last;
  };
}
