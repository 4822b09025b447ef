"""CSV files in the encodings that spreadsheets write."""

import pytest

from mixopt.errors import Place
from mixopt.tables.text_files import read_text

HEADERS = [
    ("cp1252", "cement;water;strength N/mm²"),
    ("cp1252", "cement (kg/m³);T °C;strength (N/mm²)"),
    ("cp1252", "Zement;Wasser;Körnung;Prüfalter;Größtkorn;Druckfestigkeit N/mm²"),
    ("cp1252", "ciment;âge;résistance (N/mm²);béton"),
    ("cp1252", "cimento;água;resistência à compressão"),
    ("cp1252", "cemento;árido;años;µm"),
    ("cp1251", "цемент;вода;песок;прочность, МПа"),
    ("gbk", "水泥;水;砂;粉煤灰;抗压强度"),
    ("gbk", "水泥(kg/m3);水;龄期;强度(MPa)"),
    ("utf-8", "cement;popiół lotny;セメント;N/mm²"),
    ("utf-8-sig", "cement;water;strength N/mm²"),
    ("utf-16", "cement;water;strength N/mm²"),
]


@pytest.mark.parametrize("rows", [3, 1030])
@pytest.mark.parametrize(("encoding", "header"), HEADERS)
def test_headers_read_as_written(encoding, header, rows):
    names = header.split(";")
    lines = [";".join(str(100 + 7 * row % 90 + j) for j in range(len(names))) for row in range(rows)]
    grid = read_text(Place("lab.csv"), "\r\n".join([header, *lines]).encode(encoding))
    assert list(grid.rows[0]) == names
