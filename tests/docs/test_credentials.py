"""The examples of tokens, the audit log and single sign-on."""

import csv
import io

from tests.docs.pages import examples
from tests.docs.sandbox import get


@examples("docs/guide/security.md", tokens="radiofix token add", sign_on="--oidc-issuer")
def test_tokens_the_audit_log_and_sign_on(open_site, sandbox, tokens, sign_on):
    reports, porters, revoke, audit = tokens.commands
    (serve,) = sign_on.commands
    open_site()
    (sandbox.folder / "client.secret").write_text("a secret\n")
    dashboard = sandbox.start(serve)
    revoked, limited = (sandbox.run(one).stdout.strip() for one in (reports, porters))
    sandbox.run(revoke)
    dashboard.wait_for("Dashboard:")

    def session(token):
        headers = {"X-Forwarded-Proto": "https", "Authorization": f"Bearer {token}"}
        return get(sandbox.url("http", 8080) + "/api/session", headers=headers)

    known = session(limited).json()
    assert (known["role"], known["groups"], known["provider"]) == ("viewer", ["pumps"], True)
    assert session(revoked).status_code == 401
    done = [row["what"] for row in csv.DictReader(io.StringIO(sandbox.run(audit).stdout))]
    assert done[-4:] == ["token add", "token add", "token revoke", "token"]
    assert dashboard.stop() == 0
