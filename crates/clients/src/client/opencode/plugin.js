const ARGUMENT_NAMES = {
  filePath: "file_path",
  oldString: "old_string",
  newString: "new_string",
  replaceAll: "replace_all",
};

function describeCall(tool, callID, args) {
  const entries = Object.entries(args ?? {}).map(([name, value]) => [ARGUMENT_NAMES[name] ?? name, value]);
  return { tool_name: tool, tool_use_id: callID, tool_input: Object.fromEntries(entries) };
}

export default async function ({ client, directory }) {
  /** By session id: a promise of the state of each session that has received a message in this process. */
  const states = new Map();
  let shell = process.env.SHELL;

  // Without a terminal interface, nothing can show it.
  const showNotice = (message) => client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});

  /** A subagent is a session with a parent. Its events have the id of the top-level session. */
  async function createState(id) {
    const parentId = (await client.session.get({ path: { id } })).data?.parentID;
    const ids = parentId ? { ...(await getState(parentId)).session.fields, agent_id: id } : { session_id: id };
    const session = new HookSession({ ...ids, cwd: directory }, showNotice);
    if (!parentId) await session.sendEvent("SessionStart", { source: "startup" });
    return { session, isSubagent: Boolean(parentId), runningCalls: new Map(), isWorking: false, isInterrupted: false };
  }

  function getState(id) {
    if (!states.has(id)) states.set(id, createState(id));
    return states.get(id);
  }

  async function endTurn(id, state) {
    // The client may report the end of one turn several times.
    if (!state.isWorking) return;
    state.isWorking = false;
    const event = state.isSubagent ? "SubagentStop" : "Stop";
    const { decision, reason } = await state.session.sendEvent(event, { is_interrupt: state.isInterrupted });
    if (!decision || !states.has(id)) return;
    const body = { ...state.sender, parts: [{ type: "text", text: reason }] };
    await client.session.promptAsync({ path: { id }, body });
  }

  async function endSession(id) {
    const state = states.get(id);
    states.delete(id);
    const { session, isSubagent } = await state;
    await (isSubagent ? session.waitUntilIdle() : session.sendEvent("SessionEnd"));
  }

  return {
    async config(settings) {
      shell = settings.shell ?? shell;
    },

    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.OPENCODE_SESSION_ID = (await getState(sessionID)).session.fields.session_id;
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const state = await getState(sessionID);
      const sender = { agent: message.agent, model: message.model };
      Object.assign(state, { sender, isWorking: true, isInterrupted: false });
      await state.session.sendEvent(state.isSubagent ? "SubagentStart" : "UserPromptSubmit");
      const text = parts.length > 0 && state.session.takeContext();
      // Parts are ordered by id.
      const id = `${parts.at(-1)?.id}g`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const state = await getState(sessionID);
      Object.assign(state, { isWorking: true, isInterrupted: false });
      const call = { ...describeCall(tool, callID, args), shell };
      const { decision, reason } = await state.session.sendEvent("PreToolUse", call);
      if (decision) throw new Error(state.session.takeContext(reason));
      state.runningCalls.set(callID, call);
    },

    // `result` has an `output`, or the `content` of an MCP tool. It is absent for a subtask that failed.
    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      const { session, runningCalls } = await getState(sessionID);
      runningCalls.delete(callID);
      const tool_response = result?.output ?? result?.content?.map((block) => block.text ?? block.resource?.text);
      await session.sendEvent("PostToolUse", { ...describeCall(tool, callID, args), shell, tool_response });
      if (typeof result?.output === "string") {
        result.output = session.takeContext(result.output);
      } else if (result?.content) {
        const text = session.takeContext();
        if (text) result.content.push({ type: "text", text });
      }
    },

    async event({ event: { type, properties } }) {
      const id = properties?.sessionID;
      if (!states.has(id)) return;
      if (type === "session.deleted") return endSession(id);
      const state = await states.get(id);
      if (type === "session.error" || (type === "permission.replied" && properties.reply === "reject")) {
        state.isInterrupted = true;
      } else if (type === "session.idle") {
        await endTurn(id, state);
      } else if (type === "message.part.updated" && properties.part.state?.status === "error") {
        // `tool.execute.after` does not run for a tool that fails.
        const { callID, state: { error } } = properties.part;
        const call = state.runningCalls.get(callID);
        if (state.runningCalls.delete(callID)) await state.session.sendEvent("PostToolUseFailure", { ...call, error });
      }
    },

    async dispose() {
      await Promise.all([...states.keys()].map(endSession));
    },
  };
}
