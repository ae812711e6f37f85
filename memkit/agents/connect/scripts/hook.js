// Written by `memkit connect`, which replaces it; `memkit disconnect` removes it.
import { spawn } from "node:child_process";

const [PROGRAM, ...ARGUMENTS] = ["memkit", "hook"];
const TIME_LIMIT_MS = 5000;
const ERROR_CHARACTERS = 8000;

/** Send memkit one event. Resolves to the text to inject, or to "" whatever goes wrong. */
function hook(name, fields) {
  return new Promise((resolve) => {
    try {
      const child = spawn(PROGRAM, ARGUMENTS, { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
      const chunks = [];
      const finish = () => {
        clearTimeout(timer);
        resolve(contextIn(Buffer.concat(chunks).toString()));
      };
      const timer = setTimeout(() => {
        child.kill("SIGKILL");
        child.stdout?.destroy();
        finish();
      }, TIME_LIMIT_MS);
      child.on("error", finish).on("close", finish);
      child.stdout.on("data", (chunk) => chunks.push(chunk));
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ hook_event_name: name, ...fields }));
    } catch {
      resolve("");
    }
  });
}

function contextIn(output) {
  try {
    const text = JSON.parse(output).hookSpecificOutput.additionalContext;
    return typeof text === "string" ? text : "";
  } catch {
    return "";
  }
}

/** The fields of a finished call, or nothing if it neither ran a command nor changed a file. */
function finishedCall(tool, input, failure) {
  const isShell = ["bash", "powershell", "shell"].includes(tool);
  if (!isShell && !["edit", "write", "patch", "apply_patch"].includes(tool)) return undefined;
  return { tool_name: isShell ? "Bash" : tool, tool_input: input, error: String(failure).slice(-ERROR_CHARACTERS) };
}

/** A fault in a handler must never reach the agent. */
function guarded(handler) {
  return async (...values) => {
    try {
      return await handler(...values);
    } catch {
      return undefined;
    }
  };
}
