/** Finds the clone's git directory: the recorded one, or else that of `directory`, as in a container. */
async function findCloneDirectory(directory) {
  const isRecordedPresent = config.gitDirectory && fs.existsSync(path.join(config.gitDirectory, "gatepost"));
  return isRecordedPresent ? config.gitDirectory : findGitDirectory(directory);
}

function findCloneGate(gitDirectory) {
  const hooks = path.join(gitDirectory, "hooks");
  const preferred = path.join(hooks, "gatepost", "bin", config.gateName);
  const isLinked = !fs.existsSync(preferred) && fs.lstatSync(hooks, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLinked ? path.join(gitDirectory, "gatepost", "bin", config.gateName) : preferred;
}

/** Resolves to the gate's reply to `payload`, or to `undefined` if the gate is missing or fails. */
async function runGate(payload) {
  try {
    const gate = config.userGate ?? findCloneGate(await findCloneDirectory(payload.cwd));
    // An empty file would run as a shell script that passes every call.
    if (fs.statSync(gate).size === 0) return undefined;
    const cwd = fs.existsSync(payload.cwd) ? payload.cwd : undefined;
    const output = await runProgram(gate, config.arguments, JSON.stringify(payload), cwd);
    return output === undefined ? undefined : JSON.parse(output || "{}");
  } catch {
    return undefined;
  }
}

/** The reply that stands for the gate's when that cannot run. */
async function selectFailureReply(payload) {
  const gitDirectory = await findCloneDirectory(payload.cwd);
  const isExempt =
    process.env[config.overrideVariable] ||
    (config.userGate && !(gitDirectory && isInstalled(gitDirectory))) ||
    (gitDirectory && fs.existsSync(path.join(gitDirectory, "gatepost", "off")));
  return isExempt ? {} : (config.failureReplies[payload.hook_event_name] ?? {});
}

async function requestReply(payload) {
  return (await runGate(payload)) ?? selectFailureReply(payload);
}
