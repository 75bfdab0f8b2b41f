"""The options for signing in through OpenID Connect."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiofix_schemas.errors import RadiofixError

if TYPE_CHECKING:
    from radiofix_dashboard.provider import Provider

_option = partial(typer.Option, rich_help_panel="Signing in through OpenID Connect")


@dataclass(frozen=True)
class SignOnOptions:
    """The provider, and what its people may do."""

    oidc_issuer: Annotated[str | None, _option(metavar="URL", help="The provider.")] = None
    oidc_client: Annotated[str | None, _option(metavar="ID", help="The client id.")] = None
    oidc_secret_file: Annotated[
        Path | None, _option(metavar="FILE", help="A file that holds the client's secret.")
    ] = None
    oidc_claim: Annotated[
        str, _option(metavar="NAME", help="That gives roles, such as realm_access.roles.")
    ] = "groups"
    oidc_role: Annotated[
        list[str] | None,
        _option(
            metavar="VALUE=ROLE",
            help="What a value of the claim gives: editor, viewer, or viewer:GROUP,GROUP."
            " May be repeated.",
        ),
    ] = None
    oidc_scope: Annotated[
        list[str] | None,
        _option(metavar="NAME", help="To ask for beside openid, profile and email."),
    ] = None
    oidc_minutes: Annotated[
        int, _option(min=1, max=1_440, metavar="N", help="After which the provider is asked again.")
    ] = 60

    def provider(self) -> "Provider | None":
        """None if no option was given."""
        from radiofix_dashboard.provider import Grant, Provider

        if self == SignOnOptions():
            return None
        if not (self.oidc_issuer and self.oidc_client and self.oidc_role):
            raise RadiofixError("signing in takes --oidc-issuer, --oidc-client and --oidc-role")
        file = self.oidc_secret_file
        secret = file.read_text("utf-8-sig", errors="replace").strip() if file else None
        if secret == "":
            raise RadiofixError(f"{file} is empty, and should hold the client's secret")
        return Provider(
            issuer=self.oidc_issuer,
            client=self.oidc_client,
            secret=secret,
            claim=self.oidc_claim,
            grants=[*map(Grant.parse, self.oidc_role)],
            scopes=self.oidc_scope or (),
            minutes=self.oidc_minutes,
        )
