"""Secrets after labels in other languages, and code that only looks like a secret."""

import string
from random import Random

import pytest

from memkit.redaction import Redactor

redactor = Redactor()

LABELLED = """Kennwort = {} | DB_PASSWORT={} | Das Passwort für die Datenbank lautet {}.
    | Das Passwort ist „{}“. | Mot de passe\xa0: « {} » | le mot de passe est {} | CONTRASEÑA: {}
    | a senha do banco é {} | "dbSenha": "{}" | la password è {} | het wachtwoord is {} | hasło to {}
    | **Şifre:** {} | ПАРОЛЬ: {} | пароль от базы — {} | пароль {} | 密码是{}，请登录 | 密码＝{}
    | 密钥：“{}” | パスワードは{}です | 비밀번호는 {}입니다 | كلمة المرور: {} | mật khẩu: {}
    | password for the db: {} | the password is “{}” | токен: {}"""


@pytest.mark.parametrize("setting", [setting.strip() for setting in LABELLED.split("|")])
def test_exactly_the_value_after_a_label_is_replaced(setting):
    for secret in ("hunter22", "Xk3fQp9LmZt2!7"):
        text = setting.format(secret)
        assert [text[found.start : found.end] for found in redactor.findings(text)] == [secret]


def test_a_password_may_hold_letters_of_its_language():
    assert redactor.redact("пароль: Привет2024!") == "пароль: ‹redacted:password›"


ORDINARY = """opts.Auth = &githttp.BasicAuth{Username: user}
token := oauth2.Token{AccessToken: raw}
secret := &v1alpha1.Secret{}
secret := [32]byte{}
secretKey: s3SecretKey,
token = sha256Hex
secret: ArrayBuffer|Uint8Array
signing_key: ed25519.Ed25519PublicKey
existingSecret: postgres-credentials-v2
RELEASE_FORCE_TOKEN=bitbucket make release
REQUIRE_PASSWORD=sometimes
PROXY_AUTH=disabled
MAX_TOKEN=100000
forward_pass: 12.5ms
tests_pass: 120/120
"generate-password": "^1.7.1",
object_key = "3f9a1c0d7b2e4a6f8c1d3e5f"
s.handleIncomingRequestV2x
"password": "Contraseña"
"passwort": "Passwort vergessen"
Das Passwort ist zurückgesetzt!
Das Passwort ist 8-stellig
Das Passwort ist SHA-256 gehasht
Пароль: 8-значный
mot de passe : obligatoire
密码：至少8位
パスワード：8文字以上
const senha = gerarSenha(12);
resenha: 5estrelas"""


@pytest.mark.parametrize("text", ORDINARY.splitlines())
def test_code_and_messages_stay_as_they_are(text):
    assert redactor.redact(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "POSTGRES_PASSWORD=gitlab",
        "FORCE_PASSWORD=hunter22",
        "existingPassword: hunter22",
        "password: aV1bXq",
        "password: s3cretPassword",
    ],
)
def test_what_spares_code_does_not_spare_a_weak_password(text):
    assert redactor.redact(text).endswith("‹redacted:secret›")


@pytest.mark.parametrize(
    ("start", "length"),
    [
        ("pnu_", 36),
        ("EZTK", 54),
        ("duffel_test_", 43),
        ("rdme_", 70),
        ("fio-u-", 64),
        ("s.", 24),
        ("4b1d", 38),
        ("vendor_key = ", 24),
    ],
)
def test_more_shapes_of_key(start, length):
    body = "".join(Random(start).choices(string.ascii_letters + string.digits, k=length - 1)) + "7"
    redacted = redactor.redact(f"I tried {start}{body} and it worked.")
    assert body[-12:] not in redacted and redacted.endswith("› and it worked.")
