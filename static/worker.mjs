// Runs Pyodide off the page's thread. Messages are answered one at a time, in order.

const LOAD_LIMIT_MS = 120_000;
const PRINTED_LIMIT = 20_000;
let pyodide, call, addresses, answering, printed;
const decoder = new TextDecoder();
const unpacked = new Set();
const sentAhead = new Map();

async function download(address) {
  const name = new URL(address).pathname.split("/").pop();
  const response = await fetch(address).catch(() => {
    throw new Error(`${name} could not be downloaded. Check your connection, then reload the page.`);
  });
  if (!response.ok) {
    throw new Error(
      `${name} is missing from this site (HTTP ${response.status}). Reload the page; ` +
        "if you host the site, build it again and publish every file.",
    );
  }
  return response;
}

const bytes = async (address) => new Uint8Array(await (await download(address)).arrayBuffer());

async function unpack(address, folder) {
  if (unpacked.has(address)) return;
  pyodide.unpackArchive(await bytes(address), "zip", { extractDir: folder });
  unpacked.add(address);
}

// Pyodide logs some failed loads and then waits for ever, so ask what is wrong beside it.
async function diagnose(runtime) {
  const types = { "pyodide.asm.wasm": "wasm", "pyodide.mjs": "javascript", "pyodide.asm.mjs": "javascript" };
  for (const name of [...Object.keys(types), "python_stdlib.zip", "pyodide-lock.json"]) {
    const response = await download(runtime + name);
    const type = response.headers.get("content-type") ?? "no type";
    await response.body?.cancel();
    if (name in types && !type.includes(types[name])) {
      const wanted = name.endsWith(".wasm") ? "application/wasm" : "text/javascript";
      throw new Error(`The server sent ${name} as ${type}. Set it to send ${wanted}.`);
    }
  }
}

// Python's import can't wait for a promise, so this blocks unless the page has sent the library ahead.
function library(name) {
  if (sentAhead.has(name)) return sentAhead.get(name);
  postMessage({ fetching: name });
  const request = new XMLHttpRequest();
  request.open("GET", addresses.libraries[name], false);
  request.responseType = "arraybuffer";
  try {
    request.send();
  } finally {
    postMessage({ fetched: name, bytes: request.status === 200 ? request.response : undefined });
  }
  return new Uint8Array(request.response);
}

// Past the limit nothing is sent, so that a printing loop can't keep the page from hearing Stop.
function print(written) {
  if (printed <= PRINTED_LIMIT) {
    const text = decoder.decode(written, { stream: true });
    const kept = text.slice(0, PRINTED_LIMIT - printed);
    printed += text.length;
    const cut = `\n[Only the first ${PRINTED_LIMIT.toLocaleString("en")} characters are shown.]`;
    postMessage({ id: answering, printed: printed > PRINTED_LIMIT ? kept + cut : kept });
  }
  return written.length;
}

async function start(given) {
  addresses = given;
  const trouble = new Promise((resolve) => {
    for (const level of ["warn", "error"]) {
      const log = console[level];
      console[level] = (...parts) => {
        log(...parts);
        diagnose(given.runtime).catch(resolve);
      };
    }
    addEventListener("unhandledrejection", (event) => resolve(event.reason));
    const slow = new Error("Python took over two minutes to load. Check your connection, then reload.");
    setTimeout(() => resolve(slow), LOAD_LIMIT_MS);
  }).then((error) => Promise.reject(error));
  const loading = import(given.runtime + "pyodide.mjs").then(({ loadPyodide }) =>
    loadPyodide({ indexURL: given.runtime }),
  );
  let archive;
  try {
    [pyodide, archive] = await Promise.race([Promise.all([loading, bytes(given.scoring)]), trouble]);
  } catch (error) {
    await diagnose(given.runtime);
    throw error;
  }
  pyodide.FS.writeFile("/scoring.zip", archive);
  pyodide.pyimport("sys").path.insert(0, "/scoring.zip");
  call = pyodide.pyimport("observerbench.views.bridge").call;
  pyodide.pyimport("observerbench.views.libraries").install_on_import(Object.keys(given.libraries), library);
  pyodide.setStdout({ write: print });
  pyodide.setStderr({ write: print });
}

async function answer({ id, view, args, files, mounts, archive }) {
  for (const [folder, file] of mounts) {
    if (pyodide.FS.analyzePath(folder).exists) continue;
    pyodide.FS.mkdirTree(folder);
    pyodide.FS.mount(pyodide.FS.filesystems.WORKERFS, { files: [file] }, folder);
  }
  if (archive) {
    args.task = `/tasks/${archive.split("/").pop()}`;
    await unpack(archive, args.task);
  }
  [answering, printed] = [id, 0];
  return JSON.parse(call(view, JSON.stringify(args), Object.entries(files)));
}

let queue = Promise.resolve();
export function receive({ data }) {
  if (data.library) return sentAhead.set(data.library, new Uint8Array(data.bytes));
  queue = queue.then(async () => {
    try {
      const reply = data.start ? await start(data.start) : await answer(data);
      postMessage({ id: data.id, ...reply });
    } catch (error) {
      // A Python traceback ends with the line that says what happened.
      postMessage({ id: data.id, error: String(error.message ?? error).trim().split("\n").pop() });
    }
  });
}
