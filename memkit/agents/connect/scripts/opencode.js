export const Memkit = async ({ client, directory }) => {
  const sessions = new Map();
  const pending = new Set();

  function send(name, id, fields = {}) {
    const reply = hook(name, { session_id: id, cwd: directory, ...fields });
    pending.add(reply);
    return reply.finally(() => pending.delete(reply));
  }

  /** What is known of a session, or nothing if it is a sub-agent's. A resumed one announces no event. */
  async function main(id) {
    if (!id) return undefined;
    if (!sessions.has(id)) {
      const found = await guarded(() => client.session.get({ path: { id } }))();
      if (!sessions.has(id)) sessions.set(id, { source: "resume", isChild: Boolean(found?.data?.parentID) });
    }
    return sessions.get(id).isChild ? undefined : sessions.get(id);
  }

  function opening(id, session) {
    session.opening ??= send("SessionStart", id, { source: session.source });
    return session.opening;
  }

  return {
    event: guarded(async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        sessions.set(properties.info.id, { source: "startup", isChild: Boolean(properties.info.parentID) });
      }
      const session = sessions.get(properties.sessionID);
      if (!session?.opening) return;
      if (type === "session.idle") await send("Stop", properties.sessionID);
      if (type === "session.compacted") {
        session.opening = send("SessionStart", properties.sessionID, { source: "compact" });
      }
    }),

    // The system prompt is not logged and is rebuilt for each request, so the text goes in every time.
    "experimental.chat.system.transform": guarded(async ({ sessionID }, output) => {
      const session = await main(sessionID);
      const text = session && (await opening(sessionID, session));
      if (text) output.system.push(text);
    }),

    "chat.message": guarded(async ({ sessionID }, { message, parts }) => {
      const session = await main(sessionID);
      if (!session) return;
      await opening(sessionID, session);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = await send("UserPromptSubmit", sessionID, { prompt: typed.map((part) => part.text).join("\n") });
      // Parts are ordered by id.
      const id = `${parts.at(-1).id}m`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    }),

    "tool.execute.after": guarded(async ({ tool, sessionID, args }, result) => {
      const call = finishedCall(tool, args, result.metadata?.exit ? result.output : "");
      if (!call || !(await main(sessionID))) return;
      const text = await send(call.error ? "PostToolUseFailure" : "PostToolUse", sessionID, call);
      if (text) result.output += `\n\n${text}`;
    }),

    "experimental.session.compacting": guarded(async ({ sessionID }) => {
      if (await main(sessionID)) await send("PreCompact", sessionID);
    }),

    dispose: guarded(async () => {
      await Promise.all(pending);
      const started = [...sessions].filter(([, session]) => session.opening);
      await Promise.all(started.map(([id]) => send("SessionEnd", id)));
    }),
  };
};
