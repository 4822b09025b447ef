"""explain.html: what each response's model has learnt."""

from typing import TYPE_CHECKING

from mixopt.report.explanation_charts import MAX_SWEEPS, Figures
from mixopt.report.page import Element, bullets, frame_table, grid, render, section, table, tag
from mixopt.report.units import Units, brief
from mixopt.report.view import capital, spoken
from mixopt.results.explanation import ExplanationTables, ResponseExplanation

if TYPE_CHECKING:
    from mixopt.surrogates.estimators.anova import Anova

MAX_SUSPECTS = 50
STATISTICS = {
    "r2": "R²",
    "adjusted_r2": "Adjusted R²",
    "predicted_r2": "Predicted R²",
    "press": "PRESS",
    "cv_percent": "Coefficient of variation, %",
}


def explanation_page(explanation: ExplanationTables) -> bytes:
    problem = explanation.problem
    sections = [
        _response(name, explained, Units(problem, explanation.dimensions))
        for name, explained in explanation.items()
    ]
    if explanation.notes:
        sections.append(section("notes", "Notes", bullets(explanation.notes)))
    title = "What the models have learnt" + (f": {problem.title}" if problem.title else "")
    lead = tag("p", "These describe the models' predictions. They show association in the data, not cause.")
    return render(title, {"stated": [tag("header", tag("h1", title), lead), sections]})


def _response(response: str, explained: ResponseExplanation, units: Units) -> Element:
    charts = Figures(response, explained, units).all()
    sweeps = [each for name, each in charts.items() if name.startswith("sweep_")]
    cut = f"The {MAX_SWEEPS} most important inputs are swept here; the tables have all {len(explained.importance)}."
    return section(
        f"response-{response}",
        f"{capital(spoken(response))} ({spoken(explained.model)})",
        grid(charts["importance"], charts["shap"]),
        grid(charts.get("waterfall"), charts.get("connection_weights")),
        [grid(*sweeps[start : start + 3], fill=3 * (len(sweeps) > 3)) for start in range(0, len(sweeps), 3)],
        tag("p.note", cut) if len(explained.importance) > MAX_SWEEPS else None,
        grid(charts.get("contour"), charts.get("surface")),
        grid(charts.get("crossed_sweeps"), charts.get("correlations")),
        explained.anova and _anova(response, explained.anova),
        _suspects(response, explained),
    )


def _anova(response: str, anova: "Anova") -> list:
    statistics = [
        [STATISTICS.get(key, capital(spoken(key))), brief(value)] for key, value in anova.statistics.items()
    ]
    left_out = f"Left out, as the runs cannot tell them from the rest: {', '.join(anova.left_out)}."
    coefficients = anova.coefficients.rename(columns={"low": "95% low", "high": "95% high"})
    return [
        frame_table(
            f"anova-{response}",
            "Analysis of variance",
            anova.table,
            "Sums of squares are partial (type III).",
        ),
        frame_table(
            f"coefficients-{response}", "Coefficients", coefficients, left_out if anova.left_out else None
        ),
        grid(
            table(f"fit-{response}", "Fit", ["Statistic", "Value"], statistics),
            frame_table(
                f"coding-{response}",
                "Coding",
                anova.coding,
                "Coded = (real \N{MINUS SIGN} centre) / half range.",
            ),
        ),
        tag("p", "Coded: ", tag("code", f"{response} = {anova.coded_equation}")),
        tag("p", "In real units: ", tag("code", f"{response} = {anova.real_equation}")),
    ]


def _suspects(response: str, explained: ResponseExplanation) -> Element | None:
    if (suspects := explained.suspects) is None:
        return None
    if not len(suspects):
        return tag("p", "No row of the data is suspect.")
    note = "None was dropped." + f" These are the first {MAX_SUSPECTS} of {len(suspects)}." * (
        len(suspects) > MAX_SUSPECTS
    )
    unit = f" ({explained.unit})" if explained.unit else ""
    shown = suspects[:MAX_SUSPECTS].rename(columns={name: name + unit for name in ("measured", "predicted")})
    return frame_table(f"suspects-{response}", "Suspect rows", shown, note)
