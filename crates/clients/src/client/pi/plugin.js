import { homedir } from "node:os";
import { fileURLToPath } from "node:url";

/** Expands the forms of a path that pi's tools accept: a file URL, `~`, and `/c/x` on Windows. */
function expandPath(name) {
  if (name.startsWith("file://")) return fileURLToPath(name);
  if (process.platform !== "win32") return name.replace(/^~(?=\/|$)/, homedir);
  return name.replace(/^~(?=[\\/]|$)/, homedir).replace(/^(?:\/mnt|\/cygdrive)?\/([a-z])(?:\/|$)/i, "$1:/");
}

function describeCall({ toolName, toolCallId, input }) {
  const tool_input = { ...input };
  if (["read", "write", "edit", "grep"].includes(toolName) && input.path) tool_input.path = expandPath(input.path);
  if (toolName === "edit" && Array.isArray(input.edits)) {
    tool_input.edits = input.edits.map((edit) => ({ old_string: edit.oldText, new_string: edit.newText }));
  }
  return { tool_name: toolName, tool_use_id: toolCallId, tool_input };
}

export default function (pi) {
  let session;
  let hasSentStop = false;

  // pi creates a new instance of the extension for each session.
  const getSession = ({ sessionManager, cwd, ui }) =>
    (session ??= new HookSession({ session_id: sessionManager.getSessionId(), cwd }, (text) =>
      ui.notify(text, "warning"),
    ));

  pi.on("session_start", async ({ reason }, context) => {
    await getSession(context).sendEvent("SessionStart", { source: reason === "new" ? "clear" : reason });
  });

  pi.on("session_shutdown", async ({ reason }, context) => {
    if (reason === "reload") return;
    await getSession(context).sendEvent("SessionEnd", { reason: reason === "new" ? "clear" : reason });
  });

  pi.on("before_agent_start", async (_event, context) => {
    await getSession(context).sendEvent("UserPromptSubmit");
    const content = session.takeContext();
    if (content) return { message: { customType: "gatepost", content, display: false } };
  });

  pi.on("tool_call", async (event, context) => {
    const { decision, reason } = await getSession(context).sendEvent("PreToolUse", describeCall(event));
    if (!decision) return;
    if (decision === "ask" && context.hasUI && (await context.ui.confirm("Allow this call?", reason))) return;
    return { block: true, reason: session.takeContext(reason) };
  });

  pi.on("tool_result", async (event, context) => {
    const { content, structuredContent, isError, parentToolCallId } = event;
    const fields = { ...describeCall(event), tool_response: content.map((block) => block.text) };
    await getSession(context).sendEvent(isError ? "PostToolUseFailure" : "PostToolUse", fields);
    // The result of a nested call goes to a script, not to the model.
    const text = !parentToolCallId && session.takeContext();
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });

  pi.on("agent_before_settle", async (event, context) => {
    if (event.outcome !== "completed" || event.continue) return;
    const { decision, reason } = await getSession(context).sendEvent("Stop");
    hasSentStop = !decision;
    const entry = { type: "custom_message", customType: "gatepost", content: reason, display: true };
    if (decision) return { entries: [...event.entries, entry], continue: true };
  });

  pi.on("agent_settled", async (_event, context) => {
    if (!hasSentStop) await getSession(context).sendEvent("Stop", { is_interrupt: true });
    hasSentStop = false;
  });
}
