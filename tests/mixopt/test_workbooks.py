"""xlsx, xls and ods. Every table here is synthetic."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from mixopt.data.reader import Field, read_table
from mixopt.errors import MixoptError
from mixopt.problems.spec.data_source import DataSource

FIELDS = [Field("cement", "amount", "kg/m3"), Field("age", "age", "days"), Field("strength", "result", "MPa")]
ROWS = [["Cement", "Age", "Strength"], [350, 7, 30.5], [300, 28, 35.25]]


def save(path, sheets, edit=None):
    if path.suffix == ".xls":
        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for i, row in enumerate(rows):
                for j, cell in enumerate(row):
                    sheet.write(i, j, cell)
        book.save(path)
    else:
        with pd.ExcelWriter(path, engine="odf" if path.suffix == ".ods" else "openpyxl") as writer:
            for name, rows in sheets.items():
                pd.DataFrame([dict(enumerate(row)) for row in rows]).to_excel(
                    writer, sheet_name=name, header=False, index=False
                )
    if edit:
        book = openpyxl.load_workbook(path)
        edit(book.active)
        book.save(path)
    return path


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def read(path, fields=FIELDS, **settings):
    return read_table(None, fields, DataSource(file=path, **settings))


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_the_table_is_found_among_sheets_and_titles(tmp_path, suffix):
    offset = [["Trials"], [None], *([None, *row] for row in ROWS)]
    sheets = {"Cover": [["Report"]], "Prices": [["Item", "Price"], ["Cement", 0.1]], "Tests": offset}
    path = save(tmp_path / f"a.{suffix}", sheets).rename(tmp_path / "misnamed.csv")
    table = read(path)
    assert table.to_frame().to_numpy().tolist() == ROWS[1:]
    assert table.to_frame().index.tolist() == [4, 5]
    assert "Read sheet 'Tests' and not 'Prices'." in table.notes


def test_sheets_that_fit_alike_must_be_chosen_or_joined(tmp_path):
    path = save(tmp_path / "a.xlsx", {"May": ROWS, "June": [ROWS[0][::-1], [50, 56, 400]]})
    with pytest.raises(MixoptError, match="'May', 'June' all fit"):
        read(path)
    with pytest.raises(MixoptError, match="no sheet 'Jun'; did you mean 'June'"):
        read(path, sheet="Jun")
    assert read(path, sheet=2).to_frame().to_numpy().tolist() == [[400, 56, 50]]
    joined = read(path, sheet=["may", "June"]).to_frame()
    assert joined["cement"].to_dict() == {
        "2 of sheet 'May'": 350,
        "3 of sheet 'May'": 300,
        "2 of sheet 'June'": 400,
    }


def test_an_error_cell_is_never_a_zero(tmp_path):
    path = save(tmp_path / "a.xlsx", {"a": [*ROWS, ["#REF!", 28, 40]]})
    with pytest.raises(MixoptError, match=r"row 4, column 'Cement'.*#REF!"):
        read(path, blanks_are_zero=True)
    table = read(save(path, {"a": [*ROWS, [320, 28, "#DIV/0!"]]}))
    assert np.isnan(table.to_frame()["strength"][4])
    assert "spreadsheet error" in table.notes[0]


def test_a_number_turned_into_a_date_is_named(tmp_path):
    with pytest.raises(MixoptError, match=r"row 4, column 'Strength': 2024-05-30.*is a date"):
        read(save(tmp_path / "a.xlsx", {"a": [*ROWS, [320, 28, datetime.date(2024, 5, 30)]]}))


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    path = save(tmp_path / "a.xlsx", {"a": ROWS}, lambda sheet: sheet.merge_cells("A2:A3"))
    assert read(path, blanks_are_zero=True).to_frame()["cement"].tolist() == [350, 350]


def test_a_cell_shown_as_a_percentage_is_one(tmp_path):
    def as_percent(sheet):
        sheet["B2"].number_format = "0.0%"

    rows, ash = {"a": [["Cement", "Ash (%)"], [350, 0.125]]}, [Field("ash", "number", "%")]
    assert read(save(tmp_path / "a.xlsx", rows, as_percent), ash).to_frame()["ash"].item() == 12.5
    path = rewrite(
        save(tmp_path / "a.ods", rows), "content.xml", lambda xml: xml.replace(b'"float"', b'"percentage"')
    )
    assert read(path, ash).to_frame()["ash"].item() == 12.5


@pytest.mark.parametrize(("shown", "expected"), [("0%", 12.5), ("0.0%", 12.5), ('0.000"%"', 0.125)])
def test_a_percentage_in_xls_is_one_too(tmp_path, shown, expected):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for j, (header, cell, style) in enumerate([("Cement", 350, "0"), ("Ash (%)", 0.125, shown)]):
        sheet.write(0, j, header)
        sheet.write(1, j, cell, xlwt.easyxf(num_format_str=style))
    book.save(tmp_path / "a.xls")
    assert read(tmp_path / "a.xls", [Field("ash", "number", "%")]).columns["ash"].item() == expected


def test_a_far_cell_is_refused_and_far_formatting_is_not(tmp_path):
    def colour(sheet):
        sheet["XFD1048576"].number_format = "0.00"

    assert len(read(save(tmp_path / "a.xlsx", {"a": ROWS}, colour)).to_frame()) == 2
    with pytest.raises(MixoptError, match="spans more than"):
        read(save(tmp_path / "b.xlsx", {"a": ROWS}, lambda sheet: sheet.cell(400_000, 900, 1)))
    # The library would allocate these 90 million cells, which are within its own limit.
    with pytest.raises(MixoptError, match="spans more than 10,000,000 cells"):
        read(save(tmp_path / "c.xlsx", {"a": ROWS}, lambda sheet: sheet.cell(100_000, 900, 1)))
    repeat = b'<table:table-row table:number-rows-repeated="900000000">'
    path = rewrite(
        save(tmp_path / "a.ods", {"a": ROWS}),
        "content.xml",
        lambda xml: xml.replace(b"<table:table-row>", repeat),
    )
    with pytest.raises(MixoptError, match="spans more than"):
        read(path)


def test_a_file_that_unpacks_too_far_is_refused(tmp_path):
    path = save(tmp_path / "a.xlsx", {"a": ROWS})
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/pad.xml", "w") as pad,
    ):
        for _ in range(257):
            pad.write(bytes(2**20))
    with pytest.raises(MixoptError, match="unpacks to more than 256 MiB"):
        read(path)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_cut_file_is_refused(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", {"a": ROWS})
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(MixoptError, match="cannot be opened as a workbook"):
        read(path)
