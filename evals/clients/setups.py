"""How each client is installed, pointed at the stand-in model, and given one prompt."""

import json
from typing import NamedTuple


class Setup(NamedTuple):
    name: str
    package: str
    command: list[str]  # the prompt follows
    environment: dict[str, str]
    files: dict[str, str]  # below the home folder
    shell: tuple[str, str] = ("bash", "command")  # the tool, and its argument


def setups(url: str) -> list[Setup]:
    codex = f"""\
model = "gpt-5.5"
model_provider = "local"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.local]
name = "local"
base_url = "{url}/v1"
"""
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"m": {}}}
    pi = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "none", "models": [{"id": "m"}]}
    opencode = {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",
    }
    opencode_files = {
        ".config/opencode/opencode.json": json.dumps({"model": "local/m", "provider": {"local": provider}})
    }
    qwen = {
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "memory": {"enableManagedAutoMemory": False},
    }
    return [
        Setup(
            "claude-code",
            "@anthropic-ai/claude-code",
            ["claude", "--permission-mode", "manual", "-p"],
            {
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": "none",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            },
            {".claude/settings.json": "{}"},
            ("Bash", "command"),
        ),
        Setup(
            "codex",
            "@openai/codex",
            ["codex", "exec"],
            {},
            {".codex/config.toml": codex},
            ("exec_command", "cmd"),
        ),
        Setup(
            "gemini",
            "@google/gemini-cli",
            ["gemini", "--allowed-tools=run_shell_command", "-m", "gemini-2.5-pro", "-p"],
            {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
            {".gemini/settings.json": json.dumps(gemini)},
            ("run_shell_command", "command"),
        ),
        # The two share their settings and their store, so the second one's first run is an upgrade.
        Setup("opencode-1", "opencode-ai", ["opencode", "run"], opencode, opencode_files),
        Setup(
            "opencode-2",
            "@opencode/cli",
            ["opencode", "run", "--standalone"],
            opencode,
            opencode_files,
            ("shell", "command"),
        ),
        Setup(
            "copilot",
            "@github/copilot",
            ["copilot", "--allow-tool=memkit", "--allow-tool=shell(ls)", "-p"],
            {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "m"},
            {".copilot/config.json": "{}"},
        ),
        Setup(
            "qwen",
            "@qwen-code/qwen-code",
            ["qwen", "--allowed-tools=run_shell_command", "-p"],
            {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none", "OPENAI_MODEL": "m"},
            {".qwen/settings.json": json.dumps(qwen)},
            ("run_shell_command", "command"),
        ),
        Setup(
            "pi",
            "@earendil-works/pi-coding-agent",
            ["pi", "--model", "local/m", "-p"],
            {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
            {".pi/agent/models.json": json.dumps({"providers": {"local": pi}})},
        ),
    ]
