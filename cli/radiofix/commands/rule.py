"""`radiofix rule`: the rules by which a site raises alerts."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix.output import OutputOption, write_private_text
from radiofix_broker.commands import App
from radiofix_schemas.rules import MAX_FILE_BYTES, RuleFile

app = App(help="Import, export and list the rules that raise alerts.")


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rules, in JSON.")],
    where: SiteOptions,
    replace: Annotated[bool, typer.Option("--replace", help="Remove all other rules.")] = False,
) -> None:
    """Store a file's rules, in place of any with the same names."""
    from radiofix_site.alerts.rules import save_rules
    from radiofix_site.health.rules import why_not_each
    from radiofix_site.modelling.models import ActiveModels

    with file.open("rb") as opened:
        rules = RuleFile.parse(opened.read(MAX_FILE_BYTES + 1), str(file)).rules
    with where.open() as store:
        save_rules(store, rules, alone=replace)
        typer.echo(f"Rules imported: {len(rules)}.")
        for name, why in why_not_each(store, ActiveModels(store).all().values()).items():
            typer.echo(f"{name} cannot fire yet: {why.cause}; {why.fix}.", err=True)


@app.command()
def export(where: SiteOptions, output: OutputOption = None) -> None:
    """Write the rules as the file that `import` reads."""
    with where.open(create=False) as store:
        write_private_text(output, [RuleFile(rules=store.rules.all()).text()])


@app.command("list")
def list_(where: SiteOptions) -> None:
    """Show each rule, and its open alerts."""
    from radiofix_site.health.rules import why_not_each
    from radiofix_site.modelling.models import ActiveModels

    with where.open(create=False) as store:
        rules, doubtful = store.rules.all(), why_not_each(store, ActiveModels(store).all().values())
        raised = [one.fired for one in store.alerts.all() if not one.cleared]
    for rule in rules:
        typer.echo(f"{rule.name}: {rule}")
        if why := doubtful.get(rule.name):
            typer.echo(f"  cannot fire: {why.cause}; {why.fix}")
        for alert in (one for one in raised if one.rule == rule.name):
            typer.echo(f"  open: {alert.text}")
    if not rules:
        typer.echo("There are no rules; add some in the dashboard, or `rule import`.", err=True)


@app.command()
def remove(
    names: Annotated[list[str], typer.Argument(metavar="NAME...")], where: SiteOptions
) -> None:
    """Remove rules. Their open alerts clear."""
    from radiofix_site.alerts.rules import save_rules

    with where.open(create=False) as store:
        save_rules(store, [], remove=names)
    typer.echo(f"Removed {', '.join(names)}.")
