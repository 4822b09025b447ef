"""A result as a notebook shows it: small, and with no script."""

from typing import TYPE_CHECKING

from mixopt.report.page import Writer, bullets, table, tag, with_unit
from mixopt.report.units import own_system
from mixopt.report.view import Subject, View

if TYPE_CHECKING:
    from mixopt.results.result import Result


def notebook_html(result: "Result") -> str:
    subject, shown, best = Subject(result), result.highlights(), result.recommended
    view = View(subject, own_system(result.problem))
    readings = [name for name, each in subject.readings.items() if not each.side or subject.has_bounds(each)]
    others = [
        name for name in ("co2", "cost", *(goal.column for goal in subject.goals)) if subject.is_known(name)
    ]
    rows = []
    for name in dict.fromkeys(
        [*result.problem.variables, *readings, *(n for n in others if n not in subject.readings)]
    ):
        texts = view.texts(name)
        cells = [tag("b", texts[mix]) if mix == best else texts[mix] for mix in shown]
        rows.append([with_unit(view.name(name), view.scale(name).label), *cells])
    head = ["mix", *(f"{mix} (recommended)" if mix == best else str(mix) for mix in shown)]
    count = f"{len(shown)} of {subject.count} mixes on the front" if subject.count > 1 else "the best mix"
    summary = table("mixopt-result", f"{result.problem.title or 'Mix design'}: {count}", head, rows)
    statement = (result.certificate or {}).get("statement")
    return Writer().html(tag("div", summary, statement and tag("p", statement), bullets(result.notes)))
