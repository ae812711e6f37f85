"""Tells a secret from what else stands in its place: code, placeholders, paths and words.

Each check takes the candidate and the text of the match before it, which holds its name.
"""

import base64
import re

from memkit.redaction.labels import PASSWORD_LABEL

# Compiled on first use: a hook redacts each rule that it gives, and seldom meets a value.
_BLANK = r"""(?ix) \.\.\. | … | \*\*\* | ••• | \$\{ | \{\{ | \$\([a-z] | \#\{ | %\(\w+\) | \{\w*\} | redacted
    | ^(?: <.*> | <[a-z_-]+ | \[.*\] | \{.* | %\w+% | %[sdvqr] | \$\w+:\w+ | \^[a-z0-9-]+ | x{3,} | \W+ )$"""
_STAND_IN = r"""(?ix) xxxxx | placeholder | change[-_]?(?:me|this) | replace[-_]?(?:me|with|this)
    | ^(?: [a-z_-]{1,12}[-_]x*
         | (?:\D*[-_ ])?(?:your|insert|example|dummy|fake|sample|here|masked|hidden)(?:[-_ ]\D*)?
         | (?:my|the|a|some|new|old|test|db|user|your)?[-_ ]?
           (?:pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api[-_ ]?)?key|value|string)
         | none|null|nil|true|false|undefined|empty|unset|required|optional|test|todo|n/a|bearer|basic
         | flag|option|argument|parameter|instead|hashed|encrypted|missing|incorrect|invalid
         | include|omit|same-origin|str|bytes|text|foo|bar|yes|no
       )$"""
_VARIABLE = r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|\d)(?:$|[-.:/\[])"
_PATH_OR_URL = r"(?:~|\.{1,2})/|[A-Za-z]:\\|[a-z][a-z0-9+]*://|/[a-z_.-]+(?:/[a-z_.-]{2}|/?$)|/home/|arn:"
_FILE = r"[\w./-]+\.(?:json|ya?ml|toml|txt|pem|key|env|py|[jt]sx?|go|rs|md|sh)(?::\d+)*"
# A version, a measurement, a share or a time.
_QUANTITY = r"[~^v]?\d+(?:\.\d+)+(?:-[a-z]+[\d.]*|[a-z%]{1,2})?|\d+/\d+|\d{4}-\d\d-\d\dT[\d:.+Z-]+"
_EXPRESSION = (
    r"(?:\[\d*\]|[&*!@(\[-])*((?:[A-Za-z_$][\w$]*(?:\??\.|::|->))*[A-Za-z_$][\w$]*)([(\[<{|].*)?[?!]?"
)
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_JOINED = r"(?:[+.%]|\|\|)\$?[A-Za-z_][A-Za-z_.]*(?:$|[-+.,;()\[|])"  # to the string before it
_MIXED_CASE = r"(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9][A-Za-z0-9!@#$%^&*?+~]*"
_CONSTANT = r"[A-Z]+(?:_[A-Z0-9]+)+"
# Words of the trade that hold a digit, as whole parts of a name.
_TERM_WITH_DIGIT = (
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(?:u?int|float|sha|utf|base|argon|pbkdf|md|aes|buffer)-?\d{1,3}"
    r"(?:_t|id)?|[uif](?:8|16|32|64|128)|s3|ec2|k8s|auth0|oauth[12]|x509|ed25519|v\d(?:(?:alpha|beta)\d)?)(?![a-z\d])"
)
_SECRET_TYPE = r"\d[A-Za-z]*(?:PrivateKey|Token|Credential|Bearer)"
_PUBLIC_NAME = (
    r"(?i)(?:next|page|continuation|cache|idempotency|public|pub|publishable|site|primary|foreign|sort|partition"
    r"|row|object|s3|file|storage|lookup|routing|dedupe?|hash|lock|query)_?(?:key|token)"
)
# A setting about a secret: whether to use one, how many, or which way to sign in.
_SETTING_NAME = (
    r"(?i)(?:\b|_)(?:use|force|require|enable|disable|skip|has|allow|show|max|min|num)"
    r"_?(?:password|token|secret|auth|credentials|api_?key)\W"
)
_SETTING_VALUE = (
    r"(?i)enabled?|disabled?|always|never|auto|default|unknown|inherit|anonymous"
    r"|oauth|oidc|saml|ldap|kerberos|publickey|keychain|keyring|github|gitlab|gitea|gcloud"
)
_NAME_OF_A_SECRET = r"(?i)(?:existing|imagepull)_?secret"
_SECRET_WORD = r"(?i)pass|pwd|secret|token|key"
_PASSWORD_NAME = r"(?i)pass|pwd?\b|_pw"
_SHELL_NAME = r"[A-Z][A-Z0-9_]*=$"
_LONGER_THAN_A_WORD = 16
_QUOTES = ('"', "'", "`")


def _is_blank(value: str) -> bool:
    """Whether it is only a gap for a secret: a variable, a template's field, a row of stars, or a mark."""
    return bool(re.search(_BLANK, value) or re.match(_VARIABLE, value))


def is_wordy(value: str) -> bool:
    """Whether it is made of words, as a name in code is. Random text falls into pieces of a letter or two."""
    pieces = re.findall(_WORD, value)
    in_words = sum(len(piece) for piece in pieces if _is_word(piece))
    return in_words >= 0.7 * sum(map(len, pieces))


def _is_word(piece: str) -> bool:
    return (
        2 < len(piece) < 24
        and bool(re.search("(?i)[aeiouy]", piece))
        and not re.search("(?i)[^aeiouy]{5}|q[^ul]|[jvxz]{2}", piece)
    )


def is_random(value: str) -> bool:
    return value.isascii() and " " not in value and len(set(value)) > 5 and not is_wordy(value)


def _is_code(value: str) -> bool:
    if value.startswith(("(", "[", "<")) and is_wordy(value):
        return True
    match = re.fullmatch(_EXPRESSION, value)
    if not match:
        return False
    name, call = re.sub(_TERM_WITH_DIGIT, "Term", match[1]), match[2]
    if re.search(_SECRET_TYPE, name) or (call and name.islower() and call.startswith("(")):
        return True
    if re.fullmatch(r"&?[a-z]\w*\.[A-Z]\w*\{(?:[A-Za-z]\w*)?", value):  # a struct of another Go package
        return True
    if not call and re.search(r"[a-z]\d{2,}$", name) and not re.search(_SECRET_WORD, name):
        return False
    if call or re.search(r"\.|::|->", name):
        return is_wordy(name) or is_wordy(value) or (len(name) < 16 and not re.search(r"\d", name))
    return not re.search(r"\d", name) and (is_wordy(name) or (len(name) < 10 and name == match[1]))


def _is_reference(value: str) -> bool:
    """Whether it stands for a secret or speaks of one: a blank, a stand-in, a place, a number or a label."""
    if _is_blank(value) or re.search(_STAND_IN, value) or re.match(_PATH_OR_URL, value):
        return True
    return any(re.fullmatch(whole, value) for whole in (_FILE, _QUANTITY, _TERM_WITH_DIGIT, PASSWORD_LABEL))


def key_body(value: str, before: str) -> bool:
    """Accept what has a maker's prefix, unless the rest is filler or a name made of words."""
    if re.search(r"(?i)[-_.]x{12,}$|[-_]your[-_]", value):
        return False
    words = re.split(r"[-_./:]", value)
    return len(words) < 3 or not all(
        re.fullmatch(r"[A-Z]?[a-z]{0,14}\d?|[A-Z]{1,14}|\d{1,2}", word) for word in words
    )


def anything(value: str, before: str) -> bool:
    return True


def literal(value: str, before: str) -> bool:
    """Accept anything but a blank, in places where nothing but a secret can stand."""
    return not _is_blank(value)


def argument(value: str, before: str) -> bool:
    """Judge a value after a flag and a space, where prose about the flag can follow as well."""
    if (
        _is_reference(value)
        or re.fullmatch(r"-[\w-]?[a-z-]*(?:=.*)?", value)
        or re.fullmatch(_CONSTANT, value)
        or len(value) < 4
    ):
        return False
    if before.endswith(("=", *_QUOTES)):
        return True
    if len(value) >= _LONGER_THAN_A_WORD:
        return value.isascii()
    return value.isascii() and not (re.fullmatch(r"[A-Za-z/-]+[.:)]*", value) and _is_plain_word(value))


def _is_plain_word(value: str) -> bool:
    return is_wordy(value) or value.islower() or value.isupper()


def credential(value: str, before: str) -> bool:
    """Judge a value after `Bearer` and the like."""
    if before.rstrip().lower().endswith("basic") and encoded_login(value, before):
        return True
    if _is_reference(value) or re.fullmatch(_CONSTANT, value):
        return False
    return len(value) >= 6 and (not _is_code(value) and (is_random(value) or _has_digit_and_letter(value)))


def authorization(value: str, before: str) -> bool:
    """Judge an Authorization header's value. After a scheme, even words are a credential."""
    has_scheme = before.lower().endswith(("bearer ", "token "))
    is_text = len(value) >= _LONGER_THAN_A_WORD and not re.search(r"[._A-Z]", value)
    return credential(value, before) or (has_scheme and is_text and not _is_reference(value))


def encoded_login(value: str, before: str) -> bool:
    try:
        login = base64.b64decode(value + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def _has_digit_and_letter(value: str) -> bool:
    return bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))


def cookie(value: str, before: str) -> bool:
    values = (pair.partition("=")[2] for pair in value.split(";"))
    return any(len(part) >= 8 and credential(part, "") for part in values)


def spoken(value: str, before: str) -> bool:
    """Judge a value after "the password is", where most often a description follows."""
    if _is_reference(value) or re.fullmatch(_CONSTANT, value) or len(value) < 6 or not value.isascii():
        return False
    if not re.search(_PASSWORD_NAME, before):
        return len(value) >= 16 and is_random(value) and not _is_code(value)
    if before.endswith(('"', "'")) or (
        before.endswith("is `") and value.isalpha() and plain_word(value, before)
    ):
        return True
    if value.isalpha() and value.islower() and len(value) >= _LONGER_THAN_A_WORD:
        return True
    if _is_code(value) or re.fullmatch(r"\d+-[a-z-]+|[\d,.]+[-+][\d,.]*", value):
        return False
    return bool(re.search(r"\d|[A-Za-z][!@#$%^&*]", value)) or is_random(value)


def assigned(value: str, before: str) -> bool:
    """Judge a value after a name such as `DB_PASSWORD` or `apiKey`, and `=` or `:`."""
    if len(value) < 4 or _is_reference(value) or (re.fullmatch(_CONSTANT, value) and is_wordy(value)):
        return False
    quoted = before.endswith(_QUOTES)
    in_shell = bool(re.search(_SHELL_NAME, before.rstrip("\\\"'")))
    if quoted and (value != value.strip() or value[0] in ",;:)" or re.match(_JOINED, value)):
        return False  # the quote closed a string, as in input("Password: ") or "password="+word
    if not quoted and _is_code(value) and not (in_shell and _is_shell_word(value)):
        return False
    if re.search(_SETTING_NAME, before) and (value.isalpha() or value.isdigit()) and len(value) < 16:
        return False
    if re.search(_PASSWORD_NAME, before):
        return _is_password(value, quoted or in_shell)
    if (
        re.search(_PUBLIC_NAME, before)
        or re.search(_NAME_OF_A_SECRET, before)
        or re.fullmatch(_SETTING_VALUE, value)
    ):
        return False
    return _is_key(value, before, in_shell)


def _is_key(value: str, before: str, in_shell: bool) -> bool:
    if " " in value or not value.isascii() or value.lower() in before.lower():
        return False
    if in_shell:
        return len(value) >= 6
    if re.search("(?i)secret|api", before) and before.endswith(_QUOTES) and len(value) >= 12:
        return True
    return (len(value) >= 8 and _has_digit_and_letter(value)) or (len(value) >= 16 and is_random(value))


def _is_shell_word(value: str) -> bool:
    """Whether a name after `NAME=` is text. It is, unless it is a variable for a secret."""
    return value.isalpha() or (value.isidentifier() and not re.search(_SECRET_WORD, value))


def plain_word(value: str, before: str) -> bool:
    return not (_is_reference(value) or re.search(_SECRET_WORD, value) or re.search(_SETTING_NAME, before))


def _is_password(value: str, is_literal: bool) -> bool:
    if " " in value:  # a passphrase, unless it is a label or a message
        return not re.search(r"(?i)pass|required|invalid|must|enter|[.:?]$", value) and value.isascii()
    if is_literal:
        return value.isascii() or bool(re.search("[A-Za-z0-9]", value))
    return len(value) >= 6 and bool(
        re.search(r"\d|[A-Za-z][!@#$%^&*]|^\w+-\w+-\w", value) or is_random(value)
    )


def random_value(value: str, before: str) -> bool:
    """Accept a long random value, after a name that is only sometimes a secret's."""
    if len(value) < 16 or re.search(_PUBLIC_NAME, before):
        return False
    return is_random(value) and not _is_reference(value) and not _is_code(value)


def opaque(value: str, before: str) -> bool:
    """Accept a random value of mixed case, after a word that as often names a hash or an id."""
    is_mixed = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return is_mixed and random_value(value, before)


def named(value: str, before: str) -> bool:
    """Judge a value straight after the word, as in "log in with password ..."."""
    return len(value) >= 8 and _has_digit_and_letter(value) and spoken(value, before)


def after_label(value: str, before: str) -> bool:
    """Judge a value after another language's word for password, and `=` or `:`."""
    if " " in value or not value.isascii():  # most often a message, in a language that memkit cannot read
        return in_sentence(value, before)
    name = "PASSWORD=" if re.search(_SHELL_NAME, before) else "password: "
    return assigned(value, name + (before[-1] if before.endswith(_QUOTES) else ""))


def in_sentence(value: str, before: str) -> bool:
    """Judge a value in a sentence about a password. No word of any language is taken for one."""
    if " " in value or len(value) < 6 or _is_reference(value):
        return False
    if not value.isascii():
        return bool(re.search(r"[^\W\d]\d", value))
    is_word = re.fullmatch(r"(?:[A-Z]?[a-z]++[-/']?)++[!?]*", value)
    return not is_word and spoken(value, "password ")


def after_key_label(value: str, before: str) -> bool:
    """Judge a value after another language's word for a token or a key."""
    return assigned(value, "token: ")


def said(value: str, before: str) -> bool:
    """Judge a word that a sentence calls a password. One in double or single quotes may be any text."""
    is_quoted = before.endswith(('"', "'")) and spoken(value, 'password "') and value[0].isalnum()
    return (is_quoted and not value.isidentifier()) or (
        in_sentence(value, before) and not re.search(_TERM_WITH_DIGIT, value)
    )


def typed(value: str, before: str) -> bool:
    """Judge a string that code puts after the name of a password's field."""
    is_name = re.search(r"(?i)^\D*pass\D*\d?$|[.:/\\]", value)
    return _has_digit_and_letter(value) and in_sentence(value, before) and not is_name


def strong(value: str, before: str) -> bool:
    """Accept a word near the mention of a password, if it is made as nothing but a password is."""
    if not re.fullmatch(_MIXED_CASE, value) or _is_reference(value):
        return False
    if re.fullmatch(r"[A-Z][a-z]{3,}(?:20\d\d|123\d*|[@#]\d{3,})", value):
        return True
    if re.search(r"\w[!@#$%&*]", value):
        return not re.search(r"[@#]v?\d+$|%[0-9A-F]{2}", value)  # an issue, a version or a percent code
    return len(value) <= 32 and is_random(re.sub(_TERM_WITH_DIGIT, "Term", value))
