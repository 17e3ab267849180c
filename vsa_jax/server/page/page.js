// Whatever a user or a model wrote enters the page as a text node, never as markup.

const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
const [main, message, key, reading] = [document.querySelector("main"), byId("message"), byId("key"), byId("reading")];
const FIELDS = ["reasoning_content", "content"];

let history = [];
let running = null;

class Reply {
  constructor(parent, intervene) {
    this.intervene = intervene;
    this.text = { reasoning_content: "", content: "" };
    this.traces = [];
    this.marks = new Map();
    this.node = parent.appendChild(copyOf("reply"));
    this.node.classList.toggle("alone", !intervene);
    this.part("h3").textContent = intervene ? "With the block" : "The model alone";
  }

  part(selector) {
    return this.node.querySelector(selector);
  }

  async write(messages, signal) {
    try {
      const body = JSON.stringify({ messages, stream: true, intervene: this.intervene });
      for await (const chunk of events(await call("chat/completions", { method: "POST", body, signal }))) {
        following(() => this.take(chunk.choices[0]));
      }
    } catch (error) {
      following(() => (signal.aborted ? this.note("Stopped.") : this.fail(error)));
    }
    this.node.setAttribute("aria-busy", "false");
  }

  take({ delta, computed, traces, finish_reason }) {
    for (const field of FIELDS) this.text[field] += delta[field] ?? "";
    // A whole-turn answer is announced with no place. The last chunk gives it one.
    if (computed?.field) this.traces.push(computed);
    if (finish_reason) {
      this.traces = traces;
      const count = traces.length === 1 ? "1 value" : `${traces.length} values`;
      if (this.intervene) this.note(traces.length ? `${count} computed.` : "Nothing was computed: this is the model's own reply.");
      if (finish_reason === "length") this.note("Cut off at the limit on tokens.");
    }
    this.part("details").hidden = !this.text.reasoning_content;
    for (const field of FIELDS) this.draw(field);
  }

  // Marks stay in place as the text grows, so that one that has the focus keeps it.
  draw(field) {
    const target = this.part(`.${field}`);
    const characters = Array.from(this.text[field]); // places count code points
    const pieces = [];
    let done = 0;
    for (const trace of this.traces.filter((own) => own.field === field && own.end <= characters.length)) {
      const place = `${field} ${trace.start} ${trace.end}`;
      if (!this.marks.has(place)) this.marks.set(place, mark(characters.slice(trace.start, trace.end).join(""), trace));
      pieces.push(new Text(characters.slice(done, trace.start).join("")), this.marks.get(place));
      done = trace.end;
    }
    pieces.push(new Text(characters.slice(done).join("")));
    pieces.forEach((piece, index) => {
      const old = target.childNodes[index];
      if (!old) target.append(piece);
      else if (!old.isEqualNode(piece)) old.replaceWith(piece);
    });
    while (target.childNodes.length > pieces.length) target.lastChild.remove();
  }

  note(text) {
    this.part(".note").append(`${text} `);
  }

  fail(error) {
    this.failed = true;
    Object.assign(this.part(".error"), { hidden: false, textContent: error.message });
  }
}

function mark(text, trace) {
  const node = Object.assign(document.createElement("mark"), { textContent: text, tabIndex: 0 });
  node.setAttribute("aria-description", `Computed: ${trace.equation}`);
  node.dataset.equation = trace.equation;
  return node;
}

// What was read, beside the mark that is pointed at, or else the one that has the focus.
function showReading() {
  const node = document.querySelector("mark:hover") ?? document.querySelector("mark:focus");
  reading.hidden = !node;
  if (!node) return;
  reading.querySelector("code").textContent = node.dataset.equation;
  const box = node.getBoundingClientRect();
  const [width, height, gap] = [reading.offsetWidth, reading.offsetHeight, 8];
  reading.style.left = `${Math.max(gap, Math.min(box.left, innerWidth - width - gap))}px`;
  reading.style.top = `${box.bottom + height + 2 * gap < innerHeight ? box.bottom + gap : box.top - height - gap}px`;
}

// Scrolls with the text, unless the reader has scrolled away from it.
function following(change) {
  const atEnd = main.scrollHeight - main.scrollTop - main.clientHeight < 40;
  change();
  if (atEnd) main.scrollTop = main.scrollHeight;
}

async function call(path, options = {}) {
  const token = key.value.trim();
  if (/[^ -~]/.test(token)) throw new Error("An API key holds only plain ASCII characters.");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached. Is it still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  if (response.status === 401) showKey(true);
  const advice = { invalid_api_key: " Enter it above.", context_length_exceeded: " Shorten it, or start a new chat." };
  throw new Error(error ? error.message + (advice[error.code] ?? "") : `The server answered with status ${response.status}.`);
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("The connection broke before the reply had ended.");
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const data of blocks.map((block) => block.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const chunk = JSON.parse(data);
      if (chunk.error) throw new Error(chunk.error.message);
      yield chunk;
    }
  }
}

async function ask(question) {
  if (running || !question.trim()) return;
  const chat = history;
  const asked = { role: "user", content: question };
  const turn = byId("turns").appendChild(copyOf("turn"));
  turn.querySelector(".question").textContent = question;
  const replies = [new Reply(turn.querySelector(".replies"), true)];
  if (byId("compare").checked) replies.push(new Reply(turn.querySelector(".replies"), false));
  message.value = "";
  main.scrollTop = main.scrollHeight;
  setRunning(new AbortController());
  await Promise.all(replies.map((reply) => reply.write([...chat, asked], running.signal)));
  setRunning(null);
  const [{ failed, text }] = replies;
  if (failed) message.value ||= question;
  else if (text.content) chat.push(asked, { role: "assistant", content: text.content });
  byId("spoken").textContent = text.content;
}

function setRunning(controller) {
  running = controller;
  // The button that has the focus is about to go.
  if (document.activeElement.matches("#send, #stop, #examples *") && matchMedia("(hover)").matches) message.focus();
  byId("send").hidden = Boolean(running);
  byId("stop").hidden = !running;
}

function showKey(shown) {
  byId("key-form").hidden = !shown;
  byId("show-key").setAttribute("aria-expanded", shown);
  if (shown) key.focus();
}

async function showModel() {
  try {
    byId("model").textContent = (await (await call("models")).json()).data[0].id;
    return true;
  } catch (error) {
    byId("model").textContent = key.value ? error.message : "";
    return false;
  }
}

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  ask(message.value);
});
message.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  ask(message.value);
});
byId("key-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!(await showModel())) return;
  showKey(false);
  message.focus();
});
byId("clear").addEventListener("click", () => {
  running?.abort();
  history = [];
  byId("turns").replaceChildren();
  message.focus();
});
byId("stop").addEventListener("click", () => running?.abort());
byId("show-key").addEventListener("click", () => showKey(byId("key-form").hidden));
for (const example of byId("examples").children) example.addEventListener("click", () => ask(example.textContent));
for (const name of ["pointerover", "focusin", "focusout", "scroll"]) addEventListener(name, showReading, true);
addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  if (reading.hidden) running?.abort();
  reading.hidden = true;
});
showModel();
