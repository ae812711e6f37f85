export default function (pi) {
  let opening = "";

  const on = (name, handler) => pi.on(name, guarded(handler));

  function send(name, { cwd, sessionManager }, fields = {}) {
    const session = { session_id: sessionManager.getSessionId(), transcript_path: sessionManager.getSessionFile() };
    return hook(name, { ...session, cwd, ...fields });
  }

  on("session_start", (event, context) => {
    // pi says "startup" for a continued session too.
    const resumed = context.sessionManager.getEntries().some((entry) => entry.type === "message");
    opening = send("SessionStart", context, { source: resumed ? "resume" : "startup", unattended: context.hasUI === false });
  });

  on("session_compact", (event, context) => {
    opening = send("SessionStart", context, { source: "compact" });
  });

  on("before_agent_start", async ({ prompt, systemPrompt }, context) => {
    const standing = await opening;
    const content = await send("UserPromptSubmit", context, { prompt });
    return {
      // The system prompt is rebuilt for each turn, so the text goes in every time.
      ...(standing && { systemPrompt: `${systemPrompt}\n\n${standing}` }),
      ...(content && { message: { customType: "memkit", content, display: false } }),
    };
  });

  on("tool_result", async ({ toolName, isError, input, content }, context) => {
    const call = finishedCall(toolName, input, isError ? content.map((block) => block.text ?? "").join("\n") : "");
    const text = call && (await send(call.error ? "PostToolUseFailure" : "PostToolUse", context, call));
    return text ? { content: [...content, { type: "text", text }] } : undefined;
  });

  const captures = { session_before_compact: "PreCompact", agent_settled: "Stop", session_shutdown: "SessionEnd" };
  for (const [event, name] of Object.entries(captures)) {
    on(event, async (_, context) => void (await send(name, context)));
  }
}
