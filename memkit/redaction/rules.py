"""The rules: makers' keys, and secrets that are known by what stands around them.

Patterns are RE2, run on UTF-8 bytes. The secret is the group that took part in the match.
"""

from collections.abc import Callable
from typing import NamedTuple

from memkit.redaction import labels, values
from memkit.redaction.providers import BASE64, PROVIDERS, SIGNED_WITHIN


class Rule(NamedTuple):
    kind: str
    # The hints of all rules are looked for in one pass, and a rule runs only where its own is found.
    # A hint is a part of its pattern, so that no secret can hide from that pass.
    hint: str
    after: str
    check: Callable[[str, str], bool]
    before: str = ""
    reach: int = 0  # if set, the secret is any word on the hint's line within so many bytes of it

    @property
    def pattern(self) -> str:
        return f"{self.before}(?:{self.hint}){self.after}"


# A word also starts after a spelled-out newline, a percent code or a terminal colour.
_START = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m)"
_QUOTE = r"""\\?["']"""
_QUOTED = r"""(?:[rbuf@]?"((?:[^"\\\n]|\\.)*)"|[rbu]?'([^'\n]*)'|\\"([^"\\\n]*)\\"|`([^`\s]*)`)"""
# Without quotes a value ends at a space or a backslash, and does not end in punctuation.
_BARE = r"""[^\s"'`\\,;=][^\s"'`\\]*[^\s"'`\\,;.:)\]}]"""
# In a query or a connection string, it ends where the next name starts.
_FIELD = r"""([^\s"'`\\,;=&][^\s"'`\\,;&]*)[,;&][A-Za-z_][\w-]+[=:]"""
_VALUE = rf"(?:{_QUOTED}|(?:{_QUOTE})?(?:{_FIELD}|({_BARE})))"
_TOKEN = r"([A-Za-z0-9_~+/-][A-Za-z0-9_.~+/|:-]*[A-Za-z0-9_~+/-]=*)"
_IS = rf"""(?:{_QUOTE}|\*\*|`)?\]?[ \t]*(?::=|=>|[:=]|：)"""
# In prose a value may be in any quotes, hold Latin or Cyrillic letters, and run straight into Chinese.
_LETTER = r"[\xc3-\xd3][\x80-\xbf]"
_IN_PROSE = rf"""((?:[^\s"'`\\\x80-\xff]|{_LETTER})+(?:[^\s"'`\\,;.:)\]}}\x80-\xff]|{_LETTER}))"""
_SPACE = r"(?:[ \t]|\xc2\xa0|\xe2\x80\xaf|\xe3\x80\x80)*"
_SAID = rf"{_SPACE}(?:{_QUOTED}|(?:{_QUOTE}|“|„|‘|«|「|『)?{_SPACE}{_IN_PROSE})"
_LABELLED = rf"(?:{_QUOTE}|\*\*|`)?\]?{_SPACE}(?::=|=>|[:=]|：|＝)(?:\*\*)?"
_NEXT_LINE = r"\r?\n[ \t>]*"
_SAME_COMMAND = r"(?:[^\n|;&]|\\\r?\n)*?"
_ARGUMENT_GAP = r"""(?:=|[ \t]+)"""

_PASSWORD = "pass(?:word|wd|phrase|code)|[_.-]pwd?|[_.]pass|(?-i:[a-z]Pass|Pwd|pwd)"
_KEY = (
    "secret|token|credentials?|secret_key_base|[_.]auth"
    "|(?:api|app|access|secret|private|account|auth|client|encryption|signing|master|license|subscription"
    "|service|service_role|admin|session|shared|preshared)[_ -]?key(?:-data)?"
)
_NAME = rf"(?i:{_PASSWORD}|{_KEY})(?:_?[0-9]|_(?:PROD|DEV|TEST|STAGING|LIVE|OLD|NEW))?"

_WORD = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`;|&<>]+))"""  # of a shell
_ARGUMENTS = rf"(?:{_SAME_COMMAND}[ \t])??"
# Each program that takes a password as an argument, with what stands before the password.
_COMMANDS = {
    "sshpass|(?:docker|podman|az|oc|registry|cf|ibmcloud) login|mongo(?:sh|dump|restore)": "-p ?",
    "redis-cli|valkey-cli": "(?:-a|AUTH) ",
    r"sqlcmd|bcp|mosquitto_[ps]ub|(?:un)?zip|ipmitool": "-P ?",
    r"ldap(?:search|add|modify|delete|whoami)|add-(?:generic|internet)-password": "-w ",
    r"7z[az]?|(?:un)?rar": "-p",
    "ssh-keygen": "-[NP] ",
    "openssl enc": "-k ",
    "keytool|jarsigner": "-(?:src|dest)?(?:store|key)pass ",
    "gh secret set": "(?:-b ?|--body[ =])",
    "secret set|put-secret-value|create-secret|put-parameter": "--(?:value|secret-string)[ =]",
    "ConvertTo-SecureString": "(?:-String )?",
}
# Each is followed by a user's name and then the password.
_LOGIN_COMMANDS = (
    r"htpasswd(?: -\w+)* -\w*b\w*(?: -\w+)*(?: \S*[./]\S*)?|net user|rabbitmqctl (?:add_user|change_password)"
    r"|user-secrets set"
)
_READS_PASSWORD = (
    r"sudo(?: -\w+)* (?:-[a-zA-Z]*S\b|--stdin)|--password-stdin|passwd --stdin|--passphrase-fd|kinit"
    "|secret (?:set|put|create)|secrets (?:create|versions add)|vercel env add|auth login --with-token"
)
_ECHO = r"""(?:echo|printf)(?: -[en]+| ["']?%s(?:\\n)?["']?)* """
_OF_WHAT = r"(?:(?:for|of|on|to|in|at) (?:[\w.@/'-]+ ){1,7}?)?"
_USER_AND = r"""`?[\w.@+-]+`?(?: ?[/:] ?| and )`?([^\s"'`/]*[^\s"'`/,;.:)])"""
_SIGNING_IN = r"(?i:\b(?:log|logg[a-z]+|sign[a-z]*)[ -]?(?:in|on)(?:to)?\b|\bcred(?:ential)?s\b)"

_PEM_LABEL = "[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# Between a key's lines: string syntax, quote and diff signs, and a viewer's line numbers.
_PEM_GAP = r"""(?:[\s"',+>|#\\-]|\\[nr]|\d+(?:→|[:\t|]))+"""
_PEM_FIELDS = rf"(?:{_PEM_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\^]*)*"
_PEM_LINES = rf"(?:{_PEM_GAP}{BASE64}{{60,}}=*)*"
_PEM_LAST_LINES = rf"(?:{_PEM_GAP}{BASE64}{{16,}}=*)*(?:{_PEM_GAP}[A-Za-z0-9+/=]+){{0,2}}(?:{_PEM_GAP})?"
# Where a key was cut off, a short line is part of it only if no word, path or hash is spelled so.
_PEM_CUT = rf"{_PEM_GAP}{BASE64}*(?:[A-Z]\d[a-zA-Z]|[a-z][A-Z][a-z]?[A-Z]){BASE64}*=*"
_PEM_BODY = (
    rf"{_PEM_FIELDS}(?:{_PEM_GAP})?{BASE64}{{16,}}=*"
    rf"(?:{_PEM_LAST_LINES}-{{4,5}} ?END {_PEM_LABEL}|{_PEM_LINES}(?:{_PEM_CUT})?)"
)

KEY_RULES = [
    Rule(kind, sign, f"(?:{rest}))", values.key_body, before=f"{_START}({lead}")
    for kind, lead, sign, rest in [*((kind, "", *shape) for kind, *shape in PROVIDERS), *SIGNED_WITHIN]
]

CONTEXT_RULES = [
    Rule("private-key", f"BEGIN {_PEM_LABEL}", f"{_PEM_BODY})", values.anything, before="(-{4,5} ?"),
    Rule(
        "private-key",
        f"END {_PEM_LABEL}",
        ")",
        values.anything,
        before=rf"({BASE64}{{60,}}=*{_PEM_LAST_LINES}",
    ),
    Rule(
        "private-key",
        r"Private-Lines: \d+",
        rf"\s+({BASE64}{{20,}}=*{_PEM_LINES}(?:{_PEM_CUT})?)",
        values.anything,
    ),
    Rule(
        "private-key",
        f"BEGIN {_PEM_LABEL}",
        rf"(?:{_NEXT_LINE}[\w+/=-]+)+{_NEXT_LINE}-{{4,5}} ?END {_PEM_LABEL})",
        values.anything,
        before="(-{4,5} ?",
    ),
    Rule(
        "webhook",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/"
        r"|webhook\.office\.com/webhookb2/",
        r"([\w/@-]{30,})",
        values.key_body,
    ),
    Rule(
        "aws-secret",
        "AKIA|ASIA",
        rf"""[A-Z0-9]{{16}}[\s,:;"'|]+({BASE64}{{40}})(?:[^A-Za-z0-9+/]|$)""",
        values.credential,
    ),
    Rule("password", r"""://[^\s/:"'`]*:""", r"""([^\s/"`\\]+)@[\w\[$<{]""", values.literal),
    # A password may hold slashes and an @, unless a port comes first or a host follows the @.
    Rule(
        "password",
        r"://[\w.-]*:",
        r"""(\d*[^\s\d/?#@"'`][^\s@"'`]*(?:@[^\s@"'`.:]*[^\s@"'`/])*)@\w""",
        values.literal,
    ),
    Rule("password", r"@tcp\(", "", values.literal, before=r"""\w:([^\s:"'`]+)"""),
    Rule(
        "token", r"(?::|:x-oauth-basic)?@[\w-]+\.", "", values.random_value, before=r"https?://([\w-]{20,})"
    ),
    Rule(
        "token",
        r"(?i:[?&](?:sig|signature|x-amz-signature|x-goog-signature|key|auth|code|jwt|sessionid)=)",
        r"([\w%+/.~-]{16,}=*)",
        values.credential,
    ),
    Rule(
        "token",
        rf"(?i:authorization)(?:{_IS}|{_QUOTE},)",
        rf"[ \t]*(?:{_QUOTE}|`)?(?:(?:[A-Za-z-]{{3,12}}|AWS4-HMAC-SHA256) +)?{_TOKEN}",
        values.authorization,
    ),
    Rule("token", "[Bb]earer ", _TOKEN, values.random_value),
    Rule(
        "cookie",
        rf"(?i:cookie){_IS}|--cookie[ =]|[ \t]-b[ \t]",
        rf"""[ \t]*(?:{_QUOTE})?([\w.-]+=[^\s"'`;\\]*(?:; ?[\w.-]+=[^\s"'`;\\]*)*)""",
        values.cookie,
    ),
    Rule(
        "secret",
        rf"{_NAME}{_IS}",
        rf"(?:\*\*)?[ \t]*(?:(?:&?str|[Ss]tring|SecretStr)[ \t]*=[ \t]*)?{_VALUE}",
        values.assigned,
        before=r"\w*",
    ),
    Rule("secret", "PASSWORD=", r"""([^\s"'`\\]+)(?m:\r?$)""", values.assigned, before=r"(?m:^|export )\w*"),
    # A password of letters alone could be a variable, except on a line of its own or in a connection string.
    Rule(
        "password",
        "(?i:password)(?:: |=)",
        r"([A-Za-z]{6,})(?m:\r?$)",
        values.plain_word,
        before=r"(?m:^)[ \t>-]*[\w.]*",
    ),
    Rule(
        "password",
        "(?i:password|pwd)=",
        r"([A-Za-z]{4,})(?:[\s;&\"']|$)",
        values.plain_word,
        before=r"(?i:user|user id|uid|username)=[\w.@-]+[ ;&]",
    ),
    Rule(
        "secret",
        f"(?:[A-Z0-9]_(?:KEY|PAT|SALT)|[a-z0-9](?:_key|Key)){_IS}",
        rf"[ \t]*{_VALUE}",
        values.random_value,
        before=r"\w*",
    ),
    # Makers' keys whose sign is too short to tell them from a name or a hash.
    Rule("vault-token", r"\bs\.[A-Za-z0-9]{24}\b", ")", values.opaque, before="("),
    Rule("clickhouse-key", r"\b4b1d", r"[A-Za-z0-9]{38})\b", values.opaque, before="("),
    Rule("octopus-key", r"\bAPI-", r"[A-Z0-9]{26,32})\b", values.random_value, before="("),
    Rule("facebook-token", r"\d\|", r"([\w-]{27,40})\b", values.opaque, before=r"\b\d{14,15}"),
    Rule("secret", rf"(?:SECRET|TOKEN|API_KEY)_[A-Z0-9_]+{_IS}", rf"[ \t]*{_VALUE}", values.opaque),
    Rule("password", r"PASSWORD_[A-Z0-9_]+=|\b(?:PASS=|PW=|pass[:=]|pw[:=])", rf" ?{_VALUE}", values.named),
    Rule(
        "secret",
        rf"(?i:\bkey{_IS}|(?:key|token|secret) )[ \t|]*(?:{_QUOTE}|`)?([\w+/-]{{20,}}=*)",
        "",
        values.opaque,
    ),
    Rule("secret", rf"{_NAME}{_IS}(?: [|>]-?)?\r?\n", rf"[ \t]+{_VALUE}(?m:,?\r?$)", values.named),
    Rule("password", r"(?:set_?[Pp]assword\(|auth=\(.\w+., ?)", _QUOTED, values.literal),
    # A name and its value as two arguments, two lines of a list, or an XML element.
    Rule("secret", rf"{_NAME}{_QUOTE},", rf"[ \t]*{_QUOTED}\)", values.random_value),
    Rule(
        "secret",
        rf"{_NAME}(?:{_QUOTE})?,?\s[\s>]*(?:{_QUOTE})?value{_IS}",
        rf"[ \t]*{_VALUE}",
        values.assigned,
    ),
    Rule("secret", rf"{_NAME}>", r"([^\s<>]+)</", values.assigned),
    Rule("secret", r'"auth": ?"', rf'({BASE64}{{8,}}=*)"', values.encoded_login),
    Rule(
        "secret",
        rf"(?:set|ENV|setenv|setx) [\w./:-]*{_NAME}",
        rf"[ \t]+{_VALUE}",
        values.spoken,
    ),
    Rule(
        "secret",
        rf"(?:--(?:[a-z]+-)*|\B-)(?i:pass|{_PASSWORD}|{_KEY}|requirepass)",
        f"(?:{_ARGUMENT_GAP}{_VALUE}|{_QUOTE}, ?{_QUOTED})",
        values.argument,
    ),
    Rule(
        "password",
        "curl(?:.exe)? ",
        rf"{_ARGUMENTS}(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])"
        r"""(?:"[^\s:"]*:([^"\n]+)"|'[^\s:']*:([^'\n]+)'|[^\s:"']*:([^\s"'`]+))""",
        values.literal,
    ),
    Rule("password", r"(?:mysql|mariadb)[a-z-]* ", rf"{_ARGUMENTS}-p{_VALUE}", values.literal),
    *(
        Rule("password", rf"\b(?:{program}) ", f"{_ARGUMENTS}{flag}{_WORD}", values.argument)
        for program, flag in _COMMANDS.items()
    ),
    Rule("password", _LOGIN_COMMANDS, rf" [^\s-]\S* {_WORD}", values.argument),
    Rule(
        "password",
        r"smbclient |sqlplus |lftp |\bhttps? -a",
        rf"{_ARGUMENTS}\w+[%/,:]([^\s\"'`@]+)",
        values.said,
    ),
    Rule("password", _READS_PASSWORD, "", values.argument, before=rf"{_ECHO}{_WORD} ?\|[^\n|;&]*?"),
    Rule("password", _READS_PASSWORD, rf"{_SAME_COMMAND}<<< ?{_WORD}", values.argument),
    Rule("password", "chpasswd", "", values.literal, before=r"""\w:([^\s"']+)["']? ?\| ?(?:sudo )?"""),
    # A browser test types into the field that the selector names.
    Rule(
        "password",
        r"""(?i:password)(?:[_-]?(?i:input|field|confirm\w*))?(?:\\?["'/]i?|\])*"""
        r"""(?:\)+\.(?:fill|type|send_?[kK]eys|setValue)\(|, (?:with: )?)""",
        _QUOTED,
        values.typed,
    ),
    Rule("password", "--password ", r"([A-Za-z]{4,})(?: -|(?m:\r?$))", values.plain_word),
    Rule("password", "-pass(?:in|out)? pass:", _VALUE, values.literal),
    Rule("password", r"(?i:identified (?:with \w+ )?by|password) '", r"([^'\s]+)'", values.literal),
    Rule(
        "password",
        r"\spassword[ \t]",
        r"[ \t]*(\S+)",
        values.literal,
        before=r"(?:machine \S+|default)[\s>]+login \S+[\s>]*",
    ),
    Rule(
        "secret",
        r"(?i:pass(?:word|phrase|code)|\bpw|secret|token|(?:api|access|secret|private|my) key) ",
        rf"{_OF_WHAT}(?:is|was|to|(?:should|will|would) be)\b(?: now| still| set to)?:?{_SAID}",
        values.spoken,
    ),
    Rule("secret", "(?i:password|api key) ", _VALUE, values.named),
    Rule("password", labels.PASSWORD_LABEL, f"{_LABELLED}{_SAID}", values.after_label, before=r"\w*"),
    Rule(
        "password",
        labels.PASSWORD_LABEL,
        f"(?:{labels.OF_WHAT}(?:{labels.IS})(?::|：)?|{labels.OF_WHAT} ?:| ){_SAID}",
        values.in_sentence,
    ),
    Rule(
        "password",
        "(?i:password) ",
        rf"(?:è|-|–|—|->|→|(?:for|of)(?: \S+){{1,7}}? ?[:=]) {_SAID}",
        values.said,
    ),
    Rule(
        "password",
        r" (?:as|(?:as|is|for) (?:the|my|your|our|its|a)(?: [\w-]+){0,3}) (?i:pass(?:word|phrase))",
        "",
        values.said,
        before=rf"(?:^|\s)(?:{_QUOTED}|(\S+))",
    ),
    Rule(
        "password",
        _SIGNING_IN,
        rf"(?: \S+){{0,4}}?(?::| as| with| are| is| using) {_USER_AND}",
        values.said,
    ),
    Rule("password", f"(?i:{_PASSWORD})|{labels.PASSWORD_LABEL}|{_SIGNING_IN}", "", values.strong, reach=80),
    Rule("secret", labels.KEY_LABEL, f"(?:{_LABELLED}|{labels.IS}){_SAID}", values.after_key_label),
]

RULES = KEY_RULES + CONTEXT_RULES
