"""Texts that make a careless scanner take quadratic time: each is one piece, repeated."""

PIECES = {
    "near JWTs": "eyJ" + "a" * 12,
    "key prefixes": "sk-ab-",
    "names": "token=",
    "refused values": "password=${A}",
    "open quotes": 'secret="a ',
    "one long word": "a_token_",
    "key headers": "-----BEGIN " + "PRIVATE KEY-----\n",
    "key footers": "A" * 59 + "-----END " + "PRIVATE KEY-----",
    "URLs": "a://b:",
    "curl": "curl -u ",
    "mysql": "mysql -p$A ",
    "cookies": "cookie: a=b;",
    "sentences": "password is ",
    "Russian sentences": "пароль от ",
    "Spanish labels": "clave=",
    "Chinese labels": "密码是a",
    "backslashes": "\\",
    "joined strings": 'a"+"',
    "open tags": "<private>",
    "mentioned tags": "`<private>` ",
    "secrets": "PASSWORD=a1b2c3 é\n",
}


def hostile(piece: str, size: int) -> str:
    return piece * (size // len(piece))
