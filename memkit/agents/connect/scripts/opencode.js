/** The sessions of one folder, for either version. `lookUp` gives OpenCode's record of a session. */
function sessionsIn(directory, lookUp) {
  const known = new Map();
  const pending = new Set();

  function send(name, id, fields = {}) {
    const reply = hook(name, { session_id: id, cwd: directory, ...fields });
    pending.add(reply);
    return reply.finally(() => pending.delete(reply));
  }

  /** What is known of a session, or nothing if it is a sub-agent's. A resumed one announces no event. */
  async function main(id) {
    if (!id) return undefined;
    if (!known.has(id)) {
      const found = await guarded(lookUp)(id);
      const source = found?.tokens?.output === 0 ? "startup" : "resume";
      if (!known.has(id)) known.set(id, { source, isChild: Boolean(found?.parentID) });
    }
    return known.get(id).isChild ? undefined : known.get(id);
  }

  /** The text for the system prompt, which is not logged and is rebuilt for each request. */
  async function opening(id) {
    const session = await main(id);
    return session && (session.opening ??= send("SessionStart", id, { source: session.source }));
  }

  return {
    opening,
    created: ({ id, parentID }) => known.set(id, { source: "startup", isChild: Boolean(parentID) }),
    async prompted(id, prompt) {
      await opening(id);
      return (await main(id)) && send("UserPromptSubmit", id, { prompt });
    },
    async called(id, tool, input, failure) {
      const call = finishedCall(tool, input, failure);
      return call && (await main(id)) && send(call.error ? "PostToolUseFailure" : "PostToolUse", id, call);
    },
    compacting: async (id) => void ((await main(id)) && (await send("PreCompact", id))),
    compacted(id) {
      if (known.get(id)?.opening) known.get(id).opening = send("SessionStart", id, { source: "compact" });
    },
    stopped: async (id) => void (known.get(id)?.opening && (await send("Stop", id))),
    async close() {
      await Promise.all(pending);
      const started = [...known].filter(([, session]) => session.opening);
      await Promise.all(started.map(([id]) => send("SessionEnd", id)));
    },
  };
}

/** The plugin for OpenCode 1. */
async function server({ client, directory }) {
  const sessions = sessionsIn(directory, async (id) => (await client.session.get({ path: { id } })).data);
  return {
    event: guarded(async ({ event: { type, properties } }) => {
      if (type === "session.created") sessions.created(properties.info);
      if (type === "session.idle") await sessions.stopped(properties.sessionID);
      if (type === "session.compacted") sessions.compacted(properties.sessionID);
    }),
    "experimental.chat.system.transform": guarded(async ({ sessionID }, output) => {
      const text = await sessions.opening(sessionID);
      if (text) output.system.push(text);
    }),
    "chat.message": guarded(async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = await sessions.prompted(sessionID, typed.map((part) => part.text).join("\n"));
      // Parts are ordered by id.
      const id = `${parts.at(-1).id}m`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    }),
    "tool.execute.after": guarded(async ({ tool, sessionID, args }, result) => {
      const text = await sessions.called(sessionID, tool, args, result.metadata?.exit ? result.output : "");
      if (text) result.output += `\n\n${text}`;
    }),
    "experimental.session.compacting": guarded(({ sessionID }) => sessions.compacting(sessionID)),
    dispose: guarded(sessions.close),
  };
}

/** The plugin for OpenCode 2. Late releases of version 1 call it too, without a location. */
async function setup(context) {
  if (!context.location) return undefined;
  const sessions = sessionsIn(context.location.directory, (sessionID) => context.session.get({ sessionID }));
  const on = (domain, name, handler) => domain.hook(name, guarded(handler));
  // By the prompt's id. It joins the prompt in each request, and so is neither shown nor logged.
  const recalled = new Map();

  await on(context.session, "prompt", async ({ sessionID, messageID, prompt }) => {
    const text = await sessions.prompted(sessionID, prompt.text);
    if (text) recalled.set(messageID, text);
  });
  await on(context.session, "context", async ({ sessionID, system, messages }) => {
    const text = await sessions.opening(sessionID);
    if (text) system.push({ type: "text", text });
    messages.forEach((message, place) => {
      if (!recalled.has(message.id)) return;
      const content = [...message.content, { type: "text", text: recalled.get(message.id) }];
      messages[place] = { ...message, content };
    });
  });
  await on(context.session, "compaction", ({ sessionID }) => sessions.compacting(sessionID));
  await on(context.tool, "execute.after", async (call) => {
    if (call.status !== "completed") return;
    const { content = [], metadata } = call.result;
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const failure = metadata?.exit ? blocks.map((block) => block.text ?? "").join("\n") : "";
    const text = await sessions.called(call.sessionID, call.tool, call.input, failure);
    if (text) call.result = { ...call.result, content: [...blocks, { type: "text", text }] };
  });
  // Shows the tools up front. In the settings file, this key is one that version 1 does not know.
  await guarded(() => context.mcp.transform((all) => all.update("memkit", (own) => (own.codemode ??= false))))();

  const listening = new AbortController();
  guarded(async () => {
    for await (const { type, data } of context.event.subscribe({ signal: listening.signal })) {
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) sessions.stopped(data.sessionID);
      if (type === "session.compaction.ended") sessions.compacted(data.sessionID);
    }
  })();
  return guarded(async () => {
    listening.abort();
    await sessions.close();
  });
}

// Early releases of version 1 load this name, and log that the default export is no function.
export { server as Memkit };
export default { id: "memkit", server, setup };
