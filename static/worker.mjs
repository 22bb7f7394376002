// Runs Pyodide off the page's thread. Messages are answered one at a time, in order.

const LOAD_LIMIT_MS = 120_000;
let pyodide, call, addresses, answering;
const unpacked = new Set();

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
  const print = { batched: (text) => postMessage({ id: answering, printed: text }) };
  pyodide.setStdout(print);
  pyodide.setStderr(print);
}

async function answer({ id, view, args, files, archive }) {
  if (archive) {
    args.task = `/tasks/${archive.split("/").pop()}`;
    await unpack(archive, args.task);
  }
  if (/\bnumpy\b/.test(args.source ?? "")) {
    await unpack(addresses.numpy, pyodide.pyimport("site").getsitepackages()[0]);
    pyodide.pyimport("importlib").invalidate_caches();
  }
  answering = id;
  return JSON.parse(call(view, JSON.stringify(args), Object.entries(files)));
}

let queue = Promise.resolve();
export function receive({ data }) {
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
