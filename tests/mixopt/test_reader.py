"""Delimited text and DataFrames. Every table here is synthetic."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixopt.data.reader import Field, read_table
from mixopt.errors import MixoptError
from mixopt.problems.spec.data_source import DataSource
from mixopt.tables import grid

AMOUNTS = [Field(name, "amount", "kg/m3") for name in ("cement", "water", "gravel")]
AGE, STRENGTH = Field("age", "age", "days"), Field("strength", "result", "MPa")
FIELDS = [*AMOUNTS, AGE, STRENGTH]
HEAD = "mix,cement,water,gravel,age,strength\n"
BODY = "A,350,175.5,1050,28,41.2\nB,300,180,1040,7,25.125\nC,400,160,980.5,28,55\nD,320,170,1100,3,18\n"
CLEAN = HEAD + BODY
VALUES = [
    [350, 175.5, 1050, 28, 41.2],
    [300, 180, 1040, 7, 25.125],
    [400, 160, 980.5, 28, 55],
    [320, 170, 1100, 3, 18],
]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, fields=FIELDS, **settings):
        path = tmp_path / "tests.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(None, fields, DataSource(file=path, **settings))

    return read


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "separator hint": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "commas in headers too": EUROPEAN.replace("cement", "cement, kg/m3").replace("water", "water, kg/m3"),
    "thousands points": EUROPEAN.replace("1050", "1.050").replace("1040", "1.040"),
    "thousands spaces": EUROPEAN.replace("1050", "1\N{NO-BREAK SPACE}050"),
    "thousands commas": CLEAN.replace("1050", '"1,050"'),
    "Swiss thousands": CLEAN.replace("1050", "1'050"),
    "one decimal comma": CLEAN.replace("175.5", '"175,5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": EUROPEAN.replace("cement", "cement (kg/m³)").replace("strength", "strength N/mm²").encode("cp1252"),
    "titles": "Trial mixes at 28 days (psi)\nProject:,Bridge 7\nDate:,2024\n\n" + CLEAN,
    "title on the header": "Results (psi),,,,,\n" + CLEAN,
    "unit row": HEAD + "-,kg/m3,L/m3,(kg/m³),d,MPa\n" + BODY,
    "headings": ",Amounts (kg/m3),,,Test,\n" + CLEAN,
    "header in two halves": "mix,Amounts,,,age,strength\n,cement,water,gravel,,\n" + BODY,
    "case and spaces": " Mix , CEMENT ,Water (kg/m^3),Gravel_kg_m3, Age [days] ,Strength_MPa\n" + BODY,
    "blank rows and columns": "\n" + CLEAN.replace("\n", ",,\n").replace("\nC", "\n,,,\n \nC"),
    "header again": CLEAN.replace("\nC", "\n" + HEAD.upper() + "C"),
    "section title": CLEAN.replace("\nC", "\nSecond series\nC"),
    "totals": CLEAN + "Total,1370,685.5,4170.5,66,139.3\nAverage,342.5,171,1042,16,35\nStd. dev.,43,8,49,13,16\n",
    "totals without a label": CLEAN + ",1370,685.5,4170.5,66,139.325\n",
    "footer": CLEAN + "\nNote: cured in water, tested wet\n",
    "signature": CLEAN + "Tested by:,AB,Year:,2024\n",
    "units in cells": CLEAN.replace(",7,", ",7 days,").replace(",3,", ",72 h,").replace(",55", ",55 MPa"),
    "scatter in cells": CLEAN.replace("41.2", "41.2 ± 1.3"),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(read, form):
    frame = read(FORMS[form]).to_frame()
    assert list(frame) == [field.name for field in FIELDS]
    np.testing.assert_allclose(frame, VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("180", ""), "row 3, column 'water': the cell is empty.*blanks_are_zero"),
        (CLEAN.replace("180", "n/a"), "row 3, column 'water': 'n/a' is not a number"),
        (CLEAN.replace("175.5", "about 175"), "row 2, column 'water': 'about 175'"),
        (CLEAN.replace("180", "1_80"), "'1_80' is not a number"),
        (CLEAN.replace("180", "inf"), "'inf' is not a number"),
        (CLEAN.replace("180", "#REF!"), "spreadsheet error #REF!"),
        (CLEAN.replace("180", "-180"), "row 3.*cannot be negative"),
        (CLEAN.replace("180", "45%"), "row 2.*no unit, while row 3 is in %"),
        (CLEAN.replace(",7,", ",,"), "row 3, column 'age'.*every row needs its age"),
        (CLEAN.replace("41.2", "<5"), "row 2, column 'strength': '<5'"),
        (CLEAN.replace("1040", "1,040"), "row 3: it has 7 cells and the header has 6"),
        (CLEAN.replace("B,", '"B,'), "row 3: a quotation mark"),
        (CLEAN.replace("B,", '",').replace("C,", '",'), "row 3: a stray quotation mark"),
        (CLEAN.replace("cement", "cement (%)"), "is in %, but cement is in kg/m3"),
        (CLEAN.replace("gravel", "gravel (L)"), "is in L, but gravel is in kg/m3"),
        (CLEAN.replace("strength", "strength (kN)"), "is in kN, but strength is in MPa"),
        (CLEAN.replace("mix", "water").replace("A,", "1,"), "'water' could be"),
        (CLEAN + "mix,water,cement,age,gravel,slump\nE,170,330,28,1000,90\n", "row 6.*another table"),
        (CLEAN.replace("\nC", "\n,,,,,psi\nC"), "row 4.*another table"),
        (
            CLEAN.replace("cement", "cement (lb/yd3)"),
            "'water' has no unit, while other amounts are in pounds",
        ),
        (
            CLEAN.replace("strength", "strength 28d"),
            "measured at 28 days, but the column 'age' gives other ages",
        ),
        (BODY, "no row of headers"),
        (HEAD, "no rows of numbers"),
        ("", "is empty"),
        ("<html><table>", "HTML"),
        (bytes(range(256)) * 8, "not a table"),
        ("Cube test report\n\nClient,Acme\nCement,350\nWater,175\nStrength,41\n", "not a table of mixes"),
        ("Material,M1,M2,M3\nCement,350,300,400\nWater,175,180,160\nStrength,41,25,55\n", "transpose"),
    ],
)
def test_refusals_name_the_place_and_the_cause(read, content, message):
    with pytest.raises(MixoptError, match=message) as error:
        read(content)
    assert "tests.csv" in str(error.value)


@pytest.mark.parametrize("written", ["1.050", "1,050"])
def test_an_ambiguous_number_is_never_guessed(read, written):
    content = f"cement;gravel\n350;{written}\n300;980\n"
    with pytest.raises(MixoptError, match=r"row 2, column 'gravel'.*1\.05 or 1050.*decimal ="):
        read(content)
    for mark in ".,":
        assert read(content, decimal=mark).to_frame()["gravel"][2] == (1.05 if mark in written else 1050)


@given(
    st.lists(st.tuples(st.integers(0, 10**8), st.integers(0, 4)), min_size=1, max_size=6),
    st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'")]),
)
def test_numbers_are_read_rightly_or_not_at_all(numbers, marks):
    values = [digits / 10**places for digits, places in numbers]
    spelling = str.maketrans({".": marks[0], ",": marks[1]})
    cells = [f"{digits / 10**places:,.{places}f}".translate(spelling) for digits, places in numbers]
    table = read_table(pd.DataFrame({"cement": cells}), AMOUNTS, DataSource(decimal=marks[0]))
    assert table.to_frame()["cement"].tolist() == pytest.approx(values)


def test_skipped_rows_are_counted_and_the_rest_keep_their_numbers(read):
    table = read(
        "Title\n"
        + CLEAN.replace("\nC", f"\n\n{HEAD}C").replace("25.125", "-")
        + "E,,,,,\nF,300,,,,\nSum,1,2,3,4,5\n"
    )
    assert table.to_frame().index.tolist() == [3, 4, 7, 8]
    assert table.to_frame()["strength"].isna().tolist() == [False, True, False, False]
    notes = " ".join(table.notes)
    for expected in (
        "(1): above",
        "(5): empty",
        "(6): the header",
        "(9): no numbers",
        "(10): no result",
        "(11): totals",
    ):
        assert expected in notes
    assert "for strength only" in notes


def test_a_category_called_average_is_no_summary(read):
    content = "quality,cement,strength\naverage,350,40\ngood,360,45\naverage,300,30\n"
    assert len(read(content).to_frame()) == 3


def test_units_are_converted_with_a_note(read):
    fields = [AMOUNTS[0], Field("temp", "number", "C"), STRENGTH, Field("slump", "result", "mm")]
    table = read("Cement (lb/yd³),Temp °F,Strength (ksi),Slump (in)\n600,68,4,4\n", fields)
    np.testing.assert_allclose(table.to_frame(), [[355.96585, 20, 27.579028, 101.6]], rtol=1e-7)
    assert "strength: converted from ksi to MPa." in table.notes


def test_a_class_of_ash_is_no_temperature_and_a_size_is_no_unit(read):
    fields = [Field("ash", "amount", "kg/m3"), Field("stone", "amount", "kg/m3")]
    columns = {"ash": "Fly ash (F)", "stone": "Gravel 20 mm"}
    assert read(
        "Fly ash (F),Gravel 20 mm\n80,1000\n", fields, columns=columns
    ).to_frame().to_numpy().tolist() == [[80, 1000]]


def test_percentages_follow_what_is_wanted(read):
    fields = [Field("water / binder", "number"), Field("slag.CaO", "number"), Field("ash", "amount", "parts")]
    for content in (
        "water/binder,slag CaO,ash\n45%,41%,20%\n",
        "Water/Binder (%),slag.CaO (%),ash (%)\n45,41,20\n",
    ):
        np.testing.assert_allclose(read(content, fields).to_frame(), [[0.45, 41, 20]])


def test_parts_share_one_unit(read):
    fields = [Field(name, "amount", "parts") for name in ("cement", "admixture")]
    np.testing.assert_allclose(read("cement (kg),admixture (g)\n10,50\n", fields).to_frame(), [[10, 0.05]])
    with pytest.raises(MixoptError, match="is in %, but admixture is in kg"):
        read("cement (kg),admixture (%)\n10,1\n", fields)


@pytest.mark.parametrize(
    "head",
    [
        "cement,slump,strength_7d,strength_28d\n",
        "cement,slump,7-day Strength (MPa),28-day Strength (MPa)\n",
        "cement,slump,Strength 7,Strength 28\n",
        "cement,slump,Strength (MPa),\n,,7 days,28 days\n",
        "cement,slump,Strength (MPa),\n,,7,28\n",
    ],
)
def test_one_column_for_each_age_becomes_one_row_for_each(read, head):
    content, slump = head + "350,100,30,41\n300,120,,33\n", Field("slump", "result", "mm")
    frame = read(content, [*FIELDS, slump]).to_frame()
    assert frame.to_numpy().tolist() == [[350, 7, 30, 100], [350, 28, 41, 100], [300, 28, 33, 120]]
    assert frame.index[0] == frame.index[1]
    with pytest.raises(MixoptError, match=r"a column for each age.*Add age = 28"):
        read(content, [*AMOUNTS, STRENGTH])
    named = read(content, [Field("strength_28d", "result", "MPa")]).to_frame()
    assert named["strength_28d"].tolist() == [41, 33]


def test_replicates_are_averaged_at_each_age(read):
    head = "cement,Strength (psi),,,\n,7 d,,28 d,\n,1,2,1,2\n"
    table = read(head + "350,3000,3200,5000,\n")
    np.testing.assert_allclose(table.to_frame(), [[350, 7, 21.37375], [350, 28, 34.47379]], rtol=1e-6)
    assert any("is the mean of" in note for note in table.notes)


@pytest.mark.parametrize("head", ["cement,Strength (MPa),,\n", "cement,Strength (MPa),,\n,I,II,III\n"])
def test_a_header_merged_over_specimens_names_them_all(read, head):
    assert read(head + "350,40,41,45\n").to_frame()["strength"].item() == 42


def test_a_mean_takes_the_unit_of_its_specimens_and_its_scatter_is_ignored(read):
    content = "cement,Strength1 (psi),Strength2 (psi),Strength (mean),Strength SD\n350,3900,4100,4000,141\n"
    assert read(content).to_frame()["strength"].item() == pytest.approx(27.579028)


def test_unlike_columns_are_not_averaged_unasked(read):
    content = "cement,strength 1,strength 2\n350,10,20\n"
    with pytest.raises(MixoptError, match="differ too much"):
        read(content)
    assert (
        read(content, columns={"strength": ["strength 1", "strength 2"]}).to_frame()["strength"].item() == 15
    )


def test_cubes_and_cylinders_are_kept_apart(read):
    wide, cube = (
        "cement,Cube strength,Cylinder strength\n350,45,37\n",
        Field("strength", "result", "MPa", "cube"),
    )
    long = "cement,Specimen,strength\n350,150 mm cube,45\n350,Cylinder,37\n"
    for content in (wide, long):
        with pytest.raises(MixoptError, match="both cubes and cylinders"):
            read(content)
    assert read(wide, [cube]).to_frame()["strength"].tolist() == [45]
    assert read(long, where={"specimen": "cylinder"}).to_frame()["strength"].tolist() == [37]
    assert len(read(long, ignore="Specimen").to_frame()) == 2
    with pytest.raises(MixoptError, match='cylinders, but strength has specimen = "cube"'):
        read(long, [cube], where={"specimen": "cylinder"})


def test_a_column_of_units_is_heeded(read):
    with pytest.raises(MixoptError, match="'Unit' says ksi"):
        read("cement,strength,Unit\n350,41,MPa\n300,4.5,ksi\n")


def test_gaps_are_filled_only_as_asked(read):
    content = "cement,water,age,strength\n350,-,7,30\n,,28,failed\n"
    with pytest.raises(MixoptError, match=r"row 3.*fill_down"):
        read(content.replace("failed", "41"), blanks_are_zero=True)
    frame = read(content, blanks_are_zero=True, fill_down=True, missing=["Failed"]).to_frame()
    np.testing.assert_array_equal(frame, [[350, 0, 7, 30], [350, 0, 28, np.nan]])


def test_one_of_two_tables_can_be_chosen(read):
    content = CLEAN + "mix,water,cement,age,gravel,strength\nE,170,330,28,1000,39\n"
    np.testing.assert_allclose(read(content, last_row=5).to_frame(), VALUES)
    np.testing.assert_allclose(read(content, header_row=6).to_frame(), [[330, 170, 1000, 28, 39]])


def test_labels_lose_their_slips_and_keep_their_meaning(read):
    content = (
        "cement,cure\n1, Air \n2,Air.\n3,\N{FULLWIDTH LATIN CAPITAL LETTER A}ir\n4,Na\n5,none\n6,'-5 C\n"
    )
    assert read(content, [Field("cure", "category")]).to_frame()["cure"].tolist() == ["Air"] * 3 + [
        "Na",
        "none",
        "-5 C",
    ]


def test_settings_for_the_test_results_do_not_bend_other_mixes(tmp_path):
    path = tmp_path / "mixes.csv"
    path.write_text("cement,water\n350,1.125\n")
    data = DataSource(
        file="lab.xlsx", sheet="2024", header_row=4, decimal=",", where={"lab": "A"},
        columns={"cement": "OPC"}, units={"cement": "lb/yd3"},
    )  # fmt: skip
    assert read_table(path, AMOUNTS, data).to_frame().to_dict("list") == {"cement": [350], "water": [1.125]}


def test_a_frame_keeps_its_labels_and_is_not_changed():
    frame = pd.DataFrame(
        {"Cement (lb/yd3)": [600.0, 500.0], "water (kg)": ["175,5", "180"]}, index=["b", "b"]
    )
    before = frame.copy()
    read = read_table(frame, AMOUNTS, DataSource()).to_frame()
    assert read.index.tolist() == ["b", "b"]
    assert read["water"].tolist() == [175.5, 180]
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(MixoptError, match="the table, row 1, column 'cement'"):
        read_table(pd.DataFrame({"cement": pd.array([350, None], dtype="Int64")}), AMOUNTS, DataSource())


@pytest.mark.parametrize("header", [0, [0, 1]])
def test_a_frame_keeps_the_units_under_its_header(tmp_path, header):
    (tmp_path / "a.csv").write_text("cement,strength\nkg/m3,psi\n350,4000\n")
    frame = read_table(pd.read_csv(tmp_path / "a.csv", header=header), FIELDS, DataSource()).to_frame()
    np.testing.assert_allclose(frame, [[350, 27.579028]], rtol=1e-7)


def test_limits_on_size(read, tmp_path):
    with pytest.raises(MixoptError, match="500,000 rows"):
        read("a,b\n" + "1,2\n" * (grid.MAX_ROWS + 1))
    with pytest.raises(MixoptError, match="1,000 columns"):
        read("a," * 2000 + "\n" + "1," * 2000)
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(grid.MAX_BYTES + 1)
    for name, message in (("big.csv", "larger than 64 MiB"), ("none.csv", "No such file"), ("", "directory")):
        with pytest.raises(MixoptError, match=message):
            read_table(tmp_path / name, FIELDS, DataSource())
