"""Figures in the wrong unit, and complaints in the file's own words."""

import pytest

import mixopt


def problem(cement=(), sand=(), **keys):
    materials = {
        "cement": {"kind": "cement", "range": [300, 400], **dict(cement)},
        "water": {"kind": "water", "range": [150, 200]},
        "sand": {"kind": "fine_aggregate", **dict(sand)},
    }
    return mixopt.Problem.model_validate({"minimize": ["co2"], "materials": materials, **keys})


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"cement": {"co2": 860}}, '"860 /t"'),
        ({"sand": {"co2": 4.8}}, '"4.8 /t"'),
        ({"cement": {"density": 196}}, '"196 lb/ft3"'),
        ({"cement": {"cost": 130}}, '"130 /t"'),
    ],
)
def test_a_figure_in_another_unit_is_refused(keys, advice):
    with pytest.raises(mixopt.MixoptError, match=advice) as error:
        mixopt.solve(problem(**keys), evaluations=300)
    assert error.value.place.key.startswith("materials.")


@pytest.mark.parametrize(("co2", "total"), [("860 /t", 258), ("20 /kg", 6000)])
def test_a_stated_unit_and_any_one_currency_are_believed(co2, total):
    stated = problem({"co2": co2, "cost": 1500}, {"co2": 0, "cost": 200})
    assert mixopt.solve(stated, evaluations=300).mixes["co2"].item() == pytest.approx(total, abs=0.1)


def test_an_empty_file_is_named(tmp_path):
    (tmp_path / "p.toml").write_text("# to do\n")
    with pytest.raises(mixopt.MixoptError, match=r"p\.toml: it is empty"):
        mixopt.load(tmp_path / "p.toml")


def test_true_and_false_are_choices(tmp_path):
    rows = [
        f"{c},175,{2130 - 0.84 * c},{s},{c / 10 + 8 * (s == 'TRUE')}"
        for c in range(300, 401, 10)
        for s in ("TRUE", "FALSE")
    ]
    (tmp_path / "lab.csv").write_text("\n".join(["cement,water,sand,steamed,strength", *rows]))
    stated = problem(
        data={"file": tmp_path / "lab.csv"},
        conditions={"steamed": {"choices": [True, False]}},
        responses={"strength": {"model": "linear", "inputs": ["cement", "steamed"]}},
    )
    mixes = [{"cement": 350, "water": 175, "sand": 1836, "steamed": each} for each in (True, False)]
    assert mixopt.describe(stated, mixes)["strength"].tolist() == pytest.approx([43, 35], abs=0.5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: problem(search=3), "search: it should be a table of keys and values, not 3"),
        (
            lambda: problem(data={"columns": {"cement": 3}}),
            "data.columns.cement: it should be text in quotes or a list, not 3",
        ),
        (lambda: setattr(problem().search, "confidence", 3), "confidence: it should be below 1, not 3"),
        (lambda: mixopt.Material(kind="cement", step=True), "step: it should be a number, not true"),
    ],
)
def test_complaints_are_in_our_words(make, message):
    with pytest.raises(mixopt.MixoptError) as error:
        make()
    assert str(error.value) == message
