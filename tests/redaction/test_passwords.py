"""A password with its purpose beside it goes whole, and code that only speaks of one stays."""

import pytest

from indexer.syntax.escaping import escape_prose
from memkit.redaction import Redactor

redactor = Redactor()

# These say what the value is, so that even a weak password goes.
PLAIN = r"""the password for the old billing service's root user is {}
My password on db01.internal was {}, I think
the wifi password should be {}
change the root password to {}
password for the shared QA tablet: {}
try {} as the root password
{} is my password
use `{}` as password
sign in with kim@example.org / {} and open the cart
Login: admin/{}
the credentials are deploy:{}
staging creds: `ops` / `{}`
echo {} | sudo -k -S apt update
printf '%s\n' "{}" | docker login -u ci --password-stdin
sudo -S reboot <<< '{}'
echo "deploy:{}" | sudo chpasswd
echo -n {} | npx wrangler secret put DB_PASS
gh secret set SMTP_PASS -R acme/shop -b {}
az keyvault secret set --vault-name kv --name db --value "{}"
aws secretsmanager create-secret --name db --secret-string '{}'
dotnet user-secrets set "Db:Password" "{}"
htpasswd -Bbc /etc/nginx/.htpasswd kim {}
net user kim {} /add
sqlcmd -S db -U sa -P '{}'
ldapsearch -x -D cn=admin -w {} -b dc=acme
keytool -list -keystore app.jks -storepass {}
7z a -p{} out.7z docs
smbclient //nas/share -U kim%{}
sqlplus scott/{}@orcl
ConvertTo-SecureString "{}" -AsPlainText -Force
await page.getByLabel('Password').fill('{}')
cy.get('input[name="password"]').type('{}')
driver.find_element(By.ID, "password").send_keys("{}")
fill_in 'Password', with: '{}'
kubectl create secret generic db --from-literal=password={}"""
# These only mention one, so the value must look like nothing else.
LOOSE = """I changed the password yesterday and now it's {}.
{} should work, that's the admin password
you can log in using {}
the passphrase (see the vault, or just type {}) unlocks it
client.login("kim", "{}")
| password | {} |
Das Passwort habe ich auf {} geändert"""


def found_in(text):
    return [text[found.start : found.end] for found in redactor.findings(text)]


@pytest.mark.parametrize("setting", PLAIN.splitlines() + LOOSE.splitlines())
def test_exactly_the_password_goes(setting):
    for secret in ("Xk3fQp9LmZt2", "Winter2031!", *(["hunter22"] if setting in PLAIN else [])):
        text = setting.replace("{}", secret)
        assert found_in(text) == [secret]
        assert not redactor.findings(escape_prose(redactor.redact(text)))


@pytest.mark.parametrize(
    ("setting", "secret"),
    [
        ("mysql://app:{}@db.internal:3306/shop", "9x/k@y#Lm2"),
        ("amqp://app:{}@broker/vhost", "a@b/c@d1"),
        ("pip install git+https://kim:{}@example.com/acme/shop@main", "hunter22"),
        ("DB_PASSWORD={}", "Xk3,fQ=p9;Lm"),
        ("echo '{}' | sudo -S true", "correct horse 9"),
        ('use "{}" as the passphrase', "correct horse battery"),
        ("the password is {} and then enter", "Xk3f.Qp9,Lm)Zt2"),
        ("sshpass -p {} ssh host", "Xk3f,Qp9=Lm"),
    ],
)
def test_a_password_with_odd_signs_goes_whole(setting, secret):
    assert found_in(setting.format(secret)) == [secret]


CODE = r"""url := base + "?password="+userPassword+"&next=1"
$dsn = 'password='.$secret.';host=db';
echo "$SUDO_PASSWORD" | sudo -S true
gh secret set DB_PASSWORD --body "$(cat pw.txt)"
gh secret set DB_PASSWORD < pw.txt
await page.fill('#password', process.env.E2E_PASSWORD)
fields = ["password", "password2", "email"]
use Argon2id as the password hash, not PBKDF2WithHmacSHA256
use sha256 for the password digest
The password is hashed with Ed25519KeyPair and base64UrlEncode
Log in with Web3Auth / OAuth2
login: src/auth2.ts
sign in with google/github
the login page broke in 3f9a1c0d7b2e and PR#1234
open http://localhost:5173/login?next=/@kim
zip -r out.zip docs
the password for each user is stored in users_v2"""


@pytest.mark.parametrize("text", CODE.splitlines())
def test_code_and_talk_about_passwords_stay(text):
    assert redactor.redact(text) == text
