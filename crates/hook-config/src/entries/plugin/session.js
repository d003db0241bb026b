import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";

/** Runs `file` without a shell. Resolves to its standard output, or to `undefined` if it fails. */
function runProgram(file, args, input = "", cwd = path.dirname(process.execPath)) {
  const options = { cwd, timeout: config.timeoutSeconds * 1000, maxBuffer: Infinity, windowsHide: true };
  return new Promise((resolve) => {
    const child = execFile(file, args, options, (error, output) => resolve(error ? undefined : output));
    // A program that exits before it has read `input` is evaluated by its exit status.
    child.stdin.on("error", () => {}).end(input);
  }).catch(() => undefined);
}

/** Resolves to the common git directory of the clone that contains `directory`, if there is one. */
async function findGitDirectory(directory) {
  const query = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
  const output = await runProgram("git", ["-C", directory, "-c", "safe.bareRepository=explicit", ...query]);
  return output?.replace(/\n$/, "");
}

function isInstalled(gitDirectory) {
  return fs.existsSync(path.join(gitDirectory, "gatepost", "receipt.json"));
}

/** Sends the events of one session or subagent in order, and collects the replies' text for the model. */
class HookSession {
  #queue = Promise.resolve();
  #context = [];

  /** `fields` are part of every payload. `showNotice` shows a text to the person. */
  constructor(fields, showNotice) {
    this.fields = fields;
    this.showNotice = showNotice;
  }

  /** Resolves to the reply, which has a `decision` and a `reason` unless it is a pass. */
  sendEvent(event, fields = {}) {
    const send = async () => {
      const reply = await requestReply({ ...this.fields, ...fields, hook_event_name: event });
      if (reply.context) this.#context.push(reply.context);
      if (reply.systemMessage) this.showNotice(reply.systemMessage);
      return reply;
    };
    return (this.#queue = this.#queue.then(send, send));
  }

  /** Returns `texts`, followed by the text that the model has not received yet. */
  takeContext(...texts) {
    return [...texts, ...this.#context.splice(0)].join("\n\n");
  }

  waitUntilIdle() {
    return this.#queue;
  }
}
