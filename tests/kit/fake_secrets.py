"""Fake secrets, made from a seed so that nothing shaped like a key is ever committed.

In a template `<a36>` is 36 random characters of alphabet `a`, and `<p>` is a password.
"""

import base64
import re
import string
from random import Random
from typing import NamedTuple

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _ALNUM,
    "b": _ALNUM + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "u": _ALNUM + "_-",
    "U": string.ascii_uppercase + "234567",
    "B": "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L",
}
_FIELD = re.compile(r"<(?:([a-zA-Z])(\d+)|p)>")
_WORDS = ["harbor", "violet", "Maple", "Tundra", "copper", "Falcon", "lantern", "Orchid", "pebble", "Walrus"]

# Keys that are known by their shape alone.
KEYS = {
    "Anthropic": "sk-ant-api03-<u93>AA",
    "Anthropic OAuth": "sk-ant-oat01-<u95>",
    "OpenAI project": "sk-proj-<u74>T3BlbkFJ<u74>",
    "OpenAI legacy": "sk-<a20>T3BlbkFJ<a20>",
    "OpenRouter": "sk-or-v1-<h64>",
    "DeepSeek": "sk-<h32>",
    "Hugging Face": "hf_<a34>",
    "Groq": "gsk_<a52>",
    "xAI": "xai-<a80>",
    "Perplexity": "pplx-<a48>",
    "Replicate": "r8_<a37>",
    "Cerebras": "csk-<l48>",
    "NVIDIA": "nvapi-<u64>",
    "Together": "tgp_v1_<u43>",
    "LangSmith": "lsv2_pt_<h32>_<h10>",
    "Pinecone": "pcsk_<a6>_<a63>",
    "Tavily": "tvly-dev-<a32>",
    "ElevenLabs": "sk_<h48>",
    "GitHub classic": "ghp_<a36>",
    "GitHub app": "ghs_<a36>",
    "GitHub fine-grained": "github_pat_<a22>_<a59>",
    "GitLab": "glpat-<u20>",
    "GitLab routable": "glpat-<u34>.01.<l9>",
    "GitLab runner": "glrt-<u20>",
    "Atlassian": "ATATT3<u177>=<U8>",
    "npm": "npm_<a36>",
    "PyPI": "pypi-AgEIcHlwaS5vcmc<u150>",
    "RubyGems": "rubygems_<h48>",
    "NuGet": "oy2<l43>",
    "Docker": "dckr_pat_<u27>",
    "Artifactory": "AKCp<a69>",
    "CircleCI": "CCIPAT_<a22>_<h40>",
    "Buildkite": "bkua_<h40>",
    "SonarQube": "squ_<h40>",
    "Postman": "PMAK-<h24>-<h34>",
    "AWS key id": "AKIA<U16>",
    "AWS session": "IQoJb3JpZ2luX2Vj<b300>",
    "AWS Bedrock": "ABSKQmVkcm9ja0FQSUtleS<b110>",
    "Google API": "AIza<u35>",
    "Google OAuth secret": "GOCSPX-<u28>",
    "Google access": "ya29.<u160>",
    "Azure client secret": "<a3>8Q~<u34>",
    "Alibaba": "LTAI<a20>",
    "DigitalOcean": "dop_v1_<h64>",
    "Cloudflare": "cfut_<a40><h8>",
    "Heroku": "HRKU-AA<u58>",
    "Fly.io": "fm2_<b120>",
    "Netlify": "nfp_<a36>",
    "Vercel": "vcp_<a56>",
    "Tailscale": "tskey-auth-<a12>CNTRL-<a32>",
    "Pulumi": "pul-<h40>",
    "Terraform": "<a14>.atlasv1.<a67>",
    "Vault": "hvs.<u95>",
    "Doppler": "dp.st.dev.<a43>",
    "1Password": "ops_eyJ<a260>",
    "age": "AGE-SECRET-KEY-1<B58>",
    "Databricks": "dapi<h32>",
    "Supabase": "sbp_<h40>",
    "PlanetScale": "pscale_tkn_<u43>",
    "Stripe": "sk_live_<a99>",
    "Stripe webhook": "whsec_<a32>",
    "Square": "sq0csp-<u43>",
    "Shopify": "shpat_<h32>",
    "Slack bot": "xoxb-<d12>-<d13>-<a24>",
    "Slack app": "xapp-1-A<U10>-<d13>-<h64>",
    "Discord": "MTI<a23>.<u6>.<u38>",
    "Telegram": "<d10>:AA<u33>",
    "Twilio": "SK<h32>",
    "SendGrid": "SG.<u22>.<u43>",
    "Mailchimp": "<h32>-us14",
    "Brevo": "xkeysib-<h64>-<a16>",
    "Sentry": "sntryu_<h64>",
    "Grafana": "glsa_<a32>_<h8>",
    "New Relic": "NRAK-<U27>",
    "Dynatrace": "dt0c01.<U24>.<U64>",
    "Linear": "lin_api_<a40>",
    "Notion": "ntn_<d11><a35>",
    "Figma": "figd_<u40>",
    "Airtable": "pat<a14>.<h64>",
    "JWT": base64.b64encode(b'{"alg":"HS256","typ":"JWT"}').decode() + ".eyJ<u60>.<u43>",
}


def _pem(label: str, newline: str = "\n", *, ended: bool = True) -> str:
    lines = [f"-----BEGIN {label} KEY-----", *["<b64>"] * 6]
    return newline.join([*lines, "<b22>==", f"-----END {label} KEY-----"] if ended else lines)


# Secrets that are known by what stands around them.
IN_CONTEXT = {
    "RSA key": _pem("RSA PRIVATE"),
    "OpenSSH key, cut off": _pem("OPENSSH PRIVATE", ended=False),
    "key in JSON": '{"private_key": "' + _pem("PRIVATE", "\\n") + '\\n"}',
    "Slack webhook": "https://hooks.slack.com/services/T<U10>/B<U10>/<a24>",
    "Discord webhook": "https://discord.com/api/webhooks/<d18>/<u68>",
    "AWS secret": "aws_secret_access_key = <b40>",
    "AWS pair": "AKIA<U16>,<b40>",
    "Azure storage": "AccountName=shop;AccountKey=<b86>==;EndpointSuffix=core.windows.net",
    "signed URL": "https://files.example.com/a.zip?sv=2024&sig=<a43>%3D",
    "Bearer header": "Authorization: Bearer <a40>",
    "Basic header": 'curl -H "Authorization: Basic <b28>" https://example.com',
    "API key header": "X-Api-Key: <h32>",
    "cookie": "Cookie: theme=dark; sid=<a32>",
    "database URL": "postgres://shop:<p>@db.example.com:5432/shop",
    "Redis URL": "redis://:<a24>@cache.example.com",
    "git URL": "https://<h40>@git.example.com/shop.git",
    "env password": "DB_PASSWORD=<p>",
    "env token": "export DEPLOY_TOKEN='<h40>'",
    "env key": "MAPS_KEY=<a32>",
    "JSON": '{"user": "shop", "password": "<p>"}',
    "JSON in a string": '"{\\"client_secret\\": \\"<u32>\\"}"',
    "YAML": "smtp:\n  password: <p>",
    "Kubernetes env": "- name: DB_PASSWORD\n  value: <p>",
    "Python": 'api_key: str = "<a32>"',
    "Go": 'authToken := "<h32>"',
    "XML": "<password><p></password>",
    "npmrc": "//registry.example.com/:_authToken=<h8>-<h4>-<h4>-<h4>-<h12>",
    "connection string": "Server=db;User Id=sa;Password=<p>;",
    "--token": "deploy --token <a24>",
    "--password": "deploy --password=<p>",
    "curl -u": "curl -s -u admin:<p> https://example.com",
    "mysql -p": "mysql -u root -p<p> shop",
    "docker login": "docker login -u shop -p <p>",
    "SQL": "ALTER USER shop WITH PASSWORD '<p>';",
    "netrc": "machine example.com login shop password <p>",
    "sentence": "my password is <p>",
    "joined strings": 'key = "ghp_<a10>" + "<a26>"',
}
KINDS = KEYS | IN_CONTEXT


class Fake(NamedTuple):
    kind: str
    text: str
    hidden: list[str]  # the random parts

    def survives_in(self, text: str) -> bool:
        """Whether either end of a random part can be read: a secret that is half replaced is missed."""
        return any(part[:12] in text or part[-12:] in text for part in self.hidden if len(part) >= 8)


def fake(kind: str, random: Random) -> Fake:
    hidden = []

    def fill(field: re.Match[str]) -> str:
        alphabet, length = field.groups()
        part = "".join(random.choices(_ALPHABETS[alphabet], k=int(length))) if length else _password(random)
        hidden.append(part)
        return part

    return Fake(kind, _FIELD.sub(fill, KINDS[kind]), hidden)


def _password(random: Random) -> str:
    """As a generator would make it, or a person."""
    if random.random() < 0.5:
        return "".join(random.choices(_ALNUM + "!%*_-", k=random.randint(12, 24)))
    return random.choice("-_.").join(random.sample(_WORDS, 2)) + str(random.randint(10, 9999)) + "!"
