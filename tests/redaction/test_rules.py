"""What is replaced, and what is left alone."""

from random import Random

import pytest

from memkit.redaction import Redactor, scanner
from memkit.redaction.rules import RULES
from tests.kit.fake_secrets import KEYS, KINDS, fake

redactor = Redactor()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_replaced_and_the_words_around_it_stay(kind):
    random = Random(kind)
    for _ in range(5):
        secret = fake(kind, random)
        redacted = redactor.redact(f"before é\n{secret.text}\nand after")
        assert not secret.survives_in(redacted)
        assert redacted.startswith("before é\n") and redacted.endswith("\nand after")
        assert redactor.findings(redacted) == []


@pytest.mark.parametrize("setting", ["密钥{}。", "a\\n{}", "x%3D{}", "\x1b[1m{}\x1b[0m", "my_{}", "\ud83d{}"])
def test_a_key_is_found_after_anything_but_a_letter(setting):
    for kind in KEYS:
        key = fake(kind, Random(1))
        assert not key.survives_in(redactor.redact(setting.format(key.text))), kind
    key = fake("GitHub classic", Random(1))
    assert redactor.redact(setting.format(key.text)) == setting.format("‹redacted:github-token›")


@pytest.mark.parametrize(
    ("setting", "secret"),
    [
        ("postgres://u:{}@h", "pw"),
        ("amqp://guest:{}@broker/", "p@ss"),
        ("PASSWORD={}", "hunter"),
        ("PGPASSWORD={} psql", "open_sesame"),
        ('password = "{}"', "correct horse battery"),
        ('{{"password": "{}", "n": 1}}', 'a\\"b9z'),
        ("db:\n  password: {}\n  port: 1", "swordfish"),
        ("host=db user=app password={} dbname=shop", "swordfish"),
        ("https://h/login?password={}&next=home", "hunter2"),
        ("**Password:** {}", "hunter2"),
        ("run --token {} --verbose", "abc123"),
        ('["run", "--password", "{}"]', "hunter"),
        ("curl https://h \\\n  -u 'me:{}'", "two words"),
        ("redis-cli -h cache -a {} ping", "hunter2"),
        ("sshpass -p {} ssh h", "hunter2"),
        ("The password for the staging box is {}.", "hunter2"),
        ("log in with password {} please", "hunter22"),
        ("密码是 {}", "hunter2"),
        ("postgres://u:{}@h/db", "pa/ss9"),
        ("root:{}@tcp(db:3306)/shop", "hunter2"),
        ("PASS={}", "hunter22"),
        ("password: |\n  {}", "hunter22"),
        ("run --password {} -v", "swordfish"),
        ("run --token {}", "words-joined-by-hyphens"),
        ("Authorization: Bearer {}", "wordsruntogetherhere"),
        ("use the key {} there", "Zq8" * 3 + "Lm2" * 3 + "Xv9"),
        ("secret=$A&password={}", "hunter2"),
    ],
)
def test_exactly_the_secret_is_replaced(setting, secret):
    text = setting.format(secret)
    assert [text[found.start : found.end] for found in redactor.findings(text)] == [secret]


@pytest.mark.parametrize(
    "text",
    [
        "commit " + "3f9a1c0d" * 5,
        "session 1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed",
        "/srv/app/secrets/token_store.py:120: error",
        "auth/token.go:42:13: undefined",
        "max_tokens=4096",
        "CACHE_KEY=" + "3f9a1c0d" * 5,
        "the key is 1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed",
        "next_token=abc123def456",
        "ACCESS_TOKEN='access_token'",
        "add a --password option",
        "password = get_password()",
        "token: ${TOKEN}",
        "token: ${{ secrets.DEPLOY_TOKEN }}",
        "PASSWORD=$DB_PASSWORD",
        "PASSWORD=$(cat file)",
        'API_KEY="your-api-key-here"',
        "API_KEY=<key>",
        "password: ********",
        "password: string;",
        "    password: SecretStr",
        "private_key: Ed25519PrivateKey",
        "connect(user=user, password=password)",
        "password = form.password2",
        "token = tokens[0]",
        'secret = os.environ["SECRET"]',
        'credentials = base64.b64encode(f"{a}:{b}")',
        'input("Password: ") + ask("Again: ")',
        '"password": "Enter your password"',
        "private_key: ~/.ssh/id_ed25519",
        "PWD=/home/dev/shop",
        "--- PASS: TestToken2 (0.01s)",
        "Authorization: Bearer $TOKEN",
        "Authorization: Bearer YOUR_TOKEN",
        "the Bearer authentication scheme",
        "postgres://app:${PASSWORD}@db/shop",
        "http://localhost:3000/@scope/name",
        "ssh://git@example.com:22/shop.git",
        "pass the --token flag, or --password instead",
        "docker login --password-stdin",
        "docker run -u 1000:1000 -p 80:80 image",
        "mysql -u root -p shop",
        "the password is stored in the keychain",
        "the key is 256-bit",
        "sk-learn-compatible-estimator-wrapper",
        "task-management-system-overview-2",
        "ghp_" + "x" * 36,
        "a file starts with -----BEGIN " + "PRIVATE KEY----- and goes on",
    ],
)
def test_ordinary_text_is_returned_as_it_is(text):
    assert redactor.redact(text) is text


def test_a_key_that_was_cut_off_does_not_take_the_next_lines():
    key = fake("OpenSSH key, cut off", Random(1)).text
    for rest in ("\n/usr/local/lib/python3/site", "\nPermission denied", "\n" + "3f9a1c0d" * 5):
        assert redactor.redact(key + rest) == "‹redacted:private-key›" + rest
    assert redactor.redact(key[:-20] + "…") == "‹redacted:private-key›…"


def test_a_key_without_its_first_lines_or_with_line_numbers():
    key = fake("RSA key", Random(1))
    lines = key.text.split("\n")
    numbered = "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines))
    for text in ("\n".join(lines[2:]), numbered, "\r\n".join(lines), " ".join(lines)):
        assert not key.survives_in(redactor.redact(text))


@pytest.mark.parametrize("seam", ['""', "''", '" + "', '"\n    "'])
def test_a_key_in_two_strings(seam):
    key = fake("Anthropic", Random(1)).text
    for cut in (4, 13, 60):
        assert redactor.redact(f"({key[:cut]}{seam}{key[cut:]})") == "(‹redacted:anthropic-key›)"


def test_the_first_pass_hides_nothing_that_a_rule_would_find():
    random = Random(2)
    for kind in KINDS:
        data = f"x {fake(kind, random).text} y".encode()
        by_every_rule = set(scanner.secrets(data, range(len(RULES) + 1)))
        assert by_every_rule and set(scanner.secrets(data, scanner.hints(data))) == by_every_rule


def test_makers_keys_are_named():
    random = Random(3)
    kinds = {found.kind for kind in KEYS for found in redactor.findings(fake(kind, random).text)}
    assert len(kinds) >= 60
