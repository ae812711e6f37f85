"""How each client is installed, pointed at the stand-in model, and given a prompt."""

import json
from typing import NamedTuple

from evals.clients.model import Json

QUESTION, CHOICE, MEANING = "Which queue should it use?", "Beanstalk", "small and long in service"
_OPTIONS = [{"label": CHOICE, "description": MEANING}, {"label": "Kafka", "description": "large"}]
_FORM = {
    "properties": {"queue": {"type": "string", "oneOf": [{"const": "b", "title": f"{CHOICE}: {MEANING}"}]}}
}


class Dialog(NamedTuple):
    calls: list[tuple[str, Json]]  # a pattern for each tool's name, and its arguments
    flags: tuple[str, ...] = ()
    key: str = ""  # that opens it


def _dialog(tool: str, **fields: object) -> Dialog:
    question = {"question": QUESTION, "header": "Queue", "options": _OPTIONS, **fields}
    return Dialog([(f" {tool}", {"questions": [question]})])


# Only Codex's later models ask, and they take the answer while they work.
_CODEX_DIALOG = Dialog(
    [
        ("_input_async", {"questions": [{"title": QUESTION, "options": [f"{CHOICE}: {MEANING}", "Kafka"]}]}),
        (" sleep", {"duration_ms": 60_000}),
    ],
    ("-m", "gpt-6-sol"),
    "S-Left",
)


class Setup(NamedTuple):
    name: str
    package: str
    command: list[str]  # for a terminal
    headless: str  # the word that makes it a headless run; the prompt follows
    ready: str  # on the screen once it takes a prompt
    environment: dict[str, str]
    files: dict[str, str]  # below the home folder; PROJECT stands for the project's folder
    dialog: Dialog | None
    shell: tuple[str, str] = ("bash", "command")  # the tool, and its argument


def setups(url: str) -> list[Setup]:
    codex = f"""\
model = "gpt-5.5"
model_provider = "local"
check_for_update_on_startup = false
analytics.enabled = false
features.daemon_auto_start = false
notice.model_migrations = {{ "gpt-5.5" = "gpt-6-sol" }}
projects."PROJECT".trust_level = "trusted"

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
    claude = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["none"]},
        "projects": {"PROJECT": {"hasTrustDialogAccepted": True}},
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
            ["claude", "--permission-mode", "manual"],
            "-p",
            "❯",
            {
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": "none",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            },
            {".claude/settings.json": "{}", ".claude.json": json.dumps(claude)},
            _dialog("AskUserQuestion", multiSelect=False),
            ("Bash", "command"),
        ),
        Setup(
            "codex",
            "@openai/codex",
            ["codex"],
            "exec",
            "for shortcuts",
            {},
            {".codex/config.toml": codex},
            _CODEX_DIALOG,
            ("exec_command", "cmd"),
        ),
        Setup(
            "gemini",
            "@google/gemini-cli",
            ["gemini", "--allowed-tools=run_shell_command", "-m", "gemini-2.5-pro"],
            "-p",
            "Type your message",
            {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
            {".gemini/settings.json": json.dumps(gemini)},
            _dialog("ask_user", type="choice"),
            ("run_shell_command", "command"),
        ),
        # The two share their settings and their store, so the second one's first run is an upgrade.
        Setup(
            "opencode-1",
            "opencode-ai",
            ["opencode"],
            "run",
            "ctrl.p",
            opencode,
            opencode_files,
            _dialog("question"),
        ),
        Setup(
            "opencode-2",
            "@opencode/cli",
            ["opencode", "--standalone"],
            "run",
            "ctrl.p",
            opencode,
            opencode_files,
            _dialog("question"),
            ("shell", "command"),
        ),
        Setup(
            "copilot",
            "@github/copilot",
            ["copilot", "--allow-tool=memkit", "--allow-tool=shell(ls)"],
            "-p",
            "/ commands",
            {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "m"},
            {".copilot/config.json": json.dumps({"trustedFolders": ["PROJECT"]})},
            Dialog([(" ask_user", {"message": QUESTION, "requestedSchema": _FORM})]),
        ),
        Setup(
            "qwen",
            "@qwen-code/qwen-code",
            ["qwen", "--allowed-tools=run_shell_command"],
            "-p",
            "Type your message",
            {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none", "OPENAI_MODEL": "m"},
            {".qwen/settings.json": json.dumps(qwen)},
            _dialog("ask_user_question"),
            ("run_shell_command", "command"),
        ),
        Setup(
            "pi",
            "@earendil-works/pi-coding-agent",
            ["pi", "--model", "local/m"],
            "-p",
            r"%/\d+k",
            {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
            {".pi/agent/models.json": json.dumps({"providers": {"local": pi}})},
            None,
        ),
    ]
