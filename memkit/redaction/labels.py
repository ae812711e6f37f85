"""What people call a password or a key in other languages, as parts of RE2 patterns."""

_PASSWORDS = """passwort, kennwort, mot de passe, motdepasse, mot_de_passe, contraseña, contrasena,
    contrasenya, palavra-passe, wachtwoord, hasło, haslo, lösenord, passord, adgangskode, kodeord, salasana,
    jelszó, şifre, şifresi, parolă, kata sandi, mật khẩu, пароль, парола, лозинка, κωδικός, συνθηματικό,
    סיסמה, סיסמא, كلمة المرور, كلمة السر, رمز عبور, گذرواژه, पासवर्ड, รหัสผ่าน,
    密码, 密碼, 口令, パスワード, 暗証番号, 비밀번호, 패스워드, 암호"""
# These also end other words, as senha does resenha.
_SHORT_PASSWORDS = "senha|clave|heslo|parola|sifre|mdp"
_KEYS = """api-schlüssel, geheimnis, clé api, clé d'api, clé secrète, jeton, secreto, segredo, chave de api,
    токен, секрет, ключ api, api-ключ, ключ доступа,
    密钥, 秘钥, 金鑰, 令牌, トークン, APIキー, シークレット, 토큰, API 키"""


def _in_any_case(listed: str) -> str:
    """Join the words into a pattern. Rules run on bytes, where only ASCII letters have a case."""
    words = [word.strip() for word in listed.split(",")]
    forms = (form for word in words if not word.isascii() for form in (word.capitalize(), word.upper()))
    return f"(?i:{'|'.join(dict.fromkeys([*words, *forms]))})"


PASSWORD_LABEL = rf"{_in_any_case(_PASSWORDS)}|(?:\b|_)(?i:{_SHORT_PASSWORDS})|[a-z](?:Senha|Clave|Heslo)"
KEY_LABEL = _in_any_case(_KEYS)

# "The password for the database is": what may stand between a label and its value.
OF_WHAT = (
    "(?: (?:for|für|von|vom|zum|zur|des|der|de|du|del|della|do|da|di|para|pour|per|voor|van|dla|till|pro"
    r"|untuk|от|для|до|к|на|від)(?: [^\s:=]+){1,3}?)?"
)
IS = (
    " (?:ist|lautet|war|est|c'est|es|era|é|è|is|to|jest|je|är|er|on|adalah|là|это|був|был|είναι|هي|هو|היא)"
    "(?: (?:jetzt|nun|maintenant|ahora|agora|теперь))? | (?:-|–|—|теперь) "
    "|是|为|為|改为|改成|设为|は|는|은|คือ"
)
