import numpy as np
import pytest
from pages import Page, number, synthetic_problem, synthetic_tests

import mixopt


def test_the_taylor_diagram_and_the_boxes_show_the_held_out_predictions(tmp_path):
    problem = synthetic_problem(responses={"strength": {"unit": "MPa", "model": "knn", "tuner": "random"}})
    comparison = mixopt.compare(problem, synthetic_tests(35), models=["knn", "linear"])
    figures = comparison.figures()
    for place, model in enumerate(comparison.leaderboard["model"]):
        own = comparison.predictions.query("model == @model and split == 'unseen_mixes'")
        errors = own["measured"] - own["predicted"]
        point = next(trace for trace in figures["strength_taylor"].data if trace.name == model)
        x, y = point.x[0], point.y[0]
        assert np.hypot(x, y) == pytest.approx(own["predicted"].std(ddof=0))
        assert x / np.hypot(x, y) == pytest.approx(own["predicted"].corr(own["measured"]))
        assert np.hypot(x - own["measured"].std(ddof=0), y) == pytest.approx(errors.std(ddof=0))
        assert figures["strength_residuals"].data[1].median[place] == pytest.approx(errors.median())
    assert figures["strength_tuning_knn"].data[1].y[-1] == comparison.tuning["error"].min()
    comparison.save(tmp_path)
    page = Page((tmp_path / "compare.html").read_text("utf-8"))
    rmse = comparison.leaderboard.set_index("model")["rmse"]["linear"]
    assert number(page.row("leaderboard-strength", "linear")[0]) == pytest.approx(rmse, abs=0.01)


def test_a_comparison_in_which_nothing_could_be_fitted_says_why(tmp_path):
    comparison = mixopt.compare(synthetic_problem(), synthetic_tests(8), models=["cubic"])
    comparison.save(tmp_path)
    assert comparison.figures() == {}
    assert (
        comparison.leaderboard["reason"][0] in Page((tmp_path / "compare.html").read_text("utf-8")).text[""]
    )


@pytest.mark.parametrize("pair", [("cement", "water"), ("curing", "slag")])
def test_the_figures_of_an_explanation_match_its_tables(pair, tmp_path):
    problem = synthetic_problem(conditions={"age": 28, "curing": {"choices": ["moist", "<b>x</b>"]}})
    models = mixopt.fit(problem, data=synthetic_tests(curing=("moist", "<b>x</b>")))
    explanation = mixopt.explain(problem, models, row=4, pair=pair)
    explained, figures = explanation["strength"], explanation.figures()
    steps = figures["strength_waterfall"].data[-1]
    assert (steps.base[0], steps.base[-1] + steps.x[-1]) == pytest.approx(
        (explained.base, explained.predicted)
    )
    grid = explained.pair.pivot_table("strength", pair[1], pair[0], sort=False)
    assert figures["strength_contour"].data[0].z == pytest.approx(grid.to_numpy())
    assert ("strength_surface" in figures) == (pair[0] != "curing")
    assert "&lt;b&gt;x&lt;/b&gt;" in figures["strength_sweep_curing"].layout.xaxis.ticktext
    assert figures["strength_sweep_cement"].layout.xaxis.title.text == "Cement (kg/m³)"
    explanation.save(tmp_path)
    page = Page((tmp_path / "explain.html").read_text("utf-8"))
    assert number(page.row("anova-strength", "model")[3]) == pytest.approx(
        explained.anova.table["F"][0], rel=1e-3
    )
