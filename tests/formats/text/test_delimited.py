import bz2
import gzip
import random
import tracemalloc
import zlib
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

PAIR = "n int, s text"
CLEAN = [(1, "a"), (2, "é")]


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def test_text_and_csv_have_their_own_nulls(lake):
    assert lake.read('|\n\\N|\\N\n1|"a"\n', "text", PAIR) == [(None, ""), (None, None), (1, '"a"')]
    assert lake.read("|\n1|\\N\n", "text", PAIR, null_string="") == [(None, None), (1, "\\N")]
    assert lake.read('n,s\n,\n1,""\n2,\\N\n', "csv", PAIR) == [(None, None), (1, ""), (2, "\\N")]
    assert lake.read('n,s\nNA,"NA"\n,\n', "csv", PAIR, null_string="NA") == [(None, "NA"), (None, "")]


def test_an_empty_line_is_a_value_only_in_a_table_of_one_column(lake):
    assert lake.read("a\n\nb\n", "text", "s text") == [("a",), ("",), ("b",)]
    assert lake.read("s\r\na\r\n\r\n", "csv", "s text") == [("a",), (None,)]


def test_a_row_of_delimiters_is_empty_where_it_cannot_be_nulls(lake):
    assert lake.read("n,s\n1,a\n,\n2,é\n , \n", "csv", "n int not null, s text") == CLEAN
    assert lake.read("1|a\n|\n2|é\n", "text", PAIR, empty_rows="skip") == CLEAN


def test_spaces_are_data_unless_the_header_has_them_too(lake):
    assert lake.read("n,s\n1, a\n", "csv", PAIR) == [(1, " a")]


@pytest.mark.parametrize(
    "data",
    [
        "n,s\r\n1,a\r\n2,é",
        "n,s\r1,a\r2,é\r",
        "\ufeffn,s\n\n1,a\n  \n,,,\n2,é\n\n\n",
        "n,s\n1,a\n2,é\n".encode("utf-16"),
        "n;s\n1;a\n2;é\n",
        "sep=\t\nn\ts\n1\ta\n2\té\n",
        "Sales report\n\nn,s\n1,a\n2,é\n",
        "Sales report,\n,\nn,s\n1,a\n2,é\n",
        '" N ","S"\n"1","a"\n 2 ,"é"\n',
        "n,s,\n1,a,\n2,é,\n",
        'n, s\n1, a\n2, "é"\n',
        'n, s\n1, a\n2,"é"\n',
        "n,s\n1,a,\n2,é,\n",
        gzip.compress(b"n,s\n1,") + gzip.compress("a\n2,é\n".encode()),
        bz2.compress(b"n,s\n1,") + bz2.compress("a\n2,é\n".encode()),
        zstd(b"n,s\n1,") + zstd("a\n2,é\n".encode()),
    ],
    ids=lambda value: None if isinstance(value, bytes) else repr(value),
)
@pytest.mark.parametrize("columns", [PAIR, None])
def test_csv_as_people_save_it(lake, data, columns):
    assert lake.read(data, "csv", columns) == CLEAN
    assert lake.names == ["n", "s"]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("1|a|\n2|é|\n", {}),
        ("1|a|\n2|é\n", {"trailing_delimiter": True}),
        ("1::a\r\n2::é\r\n", {"delimiter": "::"}),
        ("1¦a\n2¦é\n", {"delimiter": "¦"}),
        ('a "title\n\n1|a\n2|é\n', {"skip_rows": 2}),
        ("s|x|n\na|?|1\né|?|2\n", {"header": True}),
        ("1|a\n2|é\n".encode("cp1252"), {"encoding": "cp1252"}),
        ("1\x01a\x01extra\n2\x01é\n", {"dialect": "hive"}),
    ],
)
def test_text_options(lake, data, options):
    assert lake.read(data, "text", PAIR, **options) == CLEAN


def test_dialects(lake):
    hive = "1\x01a\x02\\N\x02\x012\x023\n2\n3\x01\x01\\N\n"
    rows = [(1, ["a", None, ""], [2, 3]), (2, None, None), (3, [], None)]
    assert lake.read(hive, "text", "n int, s text[], k int[]", dialect="hive") == rows
    assert lake.read("1|a\\|b\\\nc\\\\\n2|\\N\n3|\n", "text", PAIR, dialect="vertica") == [
        (1, "a|b\nc\\"),
        (2, "N"),
        (3, None),
    ]
    assert lake.read("1\ta\\tb\\\\n\n2\t\\N\n", "text", PAIR, dialect="postgres") == [
        (1, "a\tb\\n"),
        (2, None),
    ]
    assert lake.read('n,s\n1,"a\\"b\\c"\n2,\\\n', "csv", PAIR, escape="\\") == [(1, 'a"b\\c'), (2, "\\")]


def test_postgres_escapes_and_end_mark(lake, small_pieces):
    data = "1\t\\101\\x41\\x4g\\xg\\303\\251\\8\n\\.\n\n\n"
    assert lake.read(data + "ignored\n", "text", PAIR, dialect="postgres") == [(1, "AA\x04gxgé8")]
    assert lake.read("a\n" * 500 + "\\.\n\n", "text", "s text", dialect="postgres") == [("a",)] * 500
    told = lake.refusal("a\n\\.\n" + "a\n" * 500, "text", "s text", dialect="postgres")
    assert "line 2: rows follow the end-of-data marker" in told
    assert "not alone on its line" in lake.refusal("a\\.b\n", "text", "s text", dialect="postgres")


def test_a_backslash_before_a_quote_is_never_misread(lake, small_pieces):
    assert lake.read('n,s\n1,"the \\"big\\" one"\n', "csv", PAIR) == [(1, 'the "big" one')]
    late = "n,s\n" + "1,a\n" * 40 + '1,"the \\"big\\" one"\n'
    assert "line 42: text follows the quote" in lake.refusal(late, "csv", PAIR)


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
@pytest.mark.parametrize("count", [0, 1, 300])
def test_footer_rows(lake, small_pieces, count, end):
    data = gzip.compress(("n,s\n" + "1,a\n" * count + "\nTotal" + end).encode())
    assert lake.read(data, "csv", PAIR, skip_footer_rows=2) == [(1, "a")] * count


def test_missing_values_are_null_outside_strings(lake):
    assert lake.read("-|-\n-999|a\n1|a\n", "text", PAIR, missing_values=["-", "-999"]) == [
        (None, "-"),
        (None, "a"),
        (1, "a"),
    ]


def test_a_union_in_hives_text(lake):
    options = {"dialect": "hive", "hive_types": {"u": "uniontype<int,array<string>>"}}
    assert lake.read("0\x025\n1\x02a\x03b\n\\N\n", "text", "u jsonb", **options) == [
        ('{"tag": 0, "value": 5}',),
        ('{"tag": 1, "value": ["a", "b"]}',),
        (None,),
    ]


@pytest.mark.parametrize("first_line", [b"", b"1|a\n"])
def test_an_endless_line_is_refused_in_little_memory(lake, first_line):
    lake.write("t/data", gzip.compress(first_line) + gzip.compress(b"|" * 2**22) * 300)
    lake.table("text", PAIR)
    tracemalloc.start()
    try:
        assert lake.error().sqlstate == "54000"
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", ["snappy", "lz4"])
def test_damaged_hadoop_blocks(lake, suffix):
    chunk = pa.compress(b"1|a\n" * 9, "lz4_raw" if suffix == "lz4" else suffix, asbytes=True)
    data = (36).to_bytes(4) + len(chunk).to_bytes(4) + chunk
    lake.write(f"t/data.{suffix}", data * 2)
    lake.table("text", PAIR)
    assert lake.rows() == [(1, "a")] * 18
    for damaged in (data[:-1], data + b"\0", (35).to_bytes(4) + data[4:], (37).to_bytes(4) + data[4:]):
        lake.write(f"t/data.{suffix}", damaged)
        assert lake.error().sqlstate == "XX001"


def test_hadoops_default_codec(lake):
    lake.write("t/000000_0.deflate", zlib.compress(b"1|a\n"))
    assert lake.read(gzip.compress(b""), "text", PAIR) == [(1, "a")]


@pytest.mark.parametrize(
    ("text", "type", "options", "value"),
    [
        ("2020/01/31", "date", {}, date(2020, 1, 31)),
        ("31.01.2020", "date", {}, date(2020, 1, 31)),
        ("1/31/2020", "date", {}, date(2020, 1, 31)),
        ("Jan 31, 2020", "date", {}, date(2020, 1, 31)),
        ("3-7-2005", "date", {"date_format": "%m-%d-%Y"}, date(2005, 3, 7)),
        ("3-7-2005", "date", {"date_format": "DD-MM-YYYY"}, date(2005, 7, 3)),
        ("2005-03-07", "date", {"date_format": "DD-MM-YYYY"}, date(2005, 3, 7)),
        ("07MAR69", "date", {"date_format": "ddMMMyy"}, date(1969, 3, 7)),
        ("7/3/2005 8:30", "timestamp", {"date_format": "d/M/yyyy"}, datetime(2005, 3, 7, 8, 30)),
        ("3/7/05 12:05 am", "timestamp", {"timestamp_format": "M/d/yy h:mm a"}, datetime(2005, 3, 7, 0, 5)),
        ("-1,5", "numeric(4,2)", {"decimal_separator": ","}, Decimal("-1.50")),
        ("1.234,5", "float8", {"decimal_separator": ",", "thousands_separator": "."}, 1234.5),
        ("1,234,567", "int", {"thousands_separator": ","}, 1234567),
    ],
)
def test_spellings(lake, text, type, options, value):
    assert lake.read(f"{text}\n\\N\n", "text", f"v {type}", **options) == [(value,), (None,)]


@pytest.mark.parametrize(
    ("data", "format", "columns", "options", "told"),
    [
        (
            "1|a\n\nx|b\n",
            "text",
            PAIR,
            {},
            '22P02 | t/data, line 3, column n: invalid input syntax for type integer: "x"',
        ),
        ('n,s\n1,"a\nb"\n99999999999,c\n', "csv", PAIR, {}, "22003 | t/data, line 4, column n"),
        ("1|abc\n", "text", "n int, s varchar(2)", {}, "22001 | t/data, line 1, column s"),
        ("1|a\n2\n", "text", PAIR, {}, '22P04 | t/data, line 2: missing data for column "s"'),
        ("1|a\n2|b|\n", "text", PAIR, {}, "trailing_delimiter"),
        ("1\ta\n", "text", PAIR, {}, 'The delimiter may be "\\t"'),
        ("a|b\nx|y\n", "text", "a text, b text", {}, "header: true"),
        ("1,a\n", "csv", PAIR, {}, 'line 1: the header has no column "n"'),
        ("1,a\n2,b\n", "csv", None, {}, "may have no header"),
        ("n,s,s\n1,a,b\n", "csv", PAIR, {}, 'does not tell which column is "s"'),
        (
            'n,s\n1,a\n2,"b\n3,c\n',
            "csv",
            PAIR,
            {"on_error": "skip"},
            "line 3: a quote or escape is still open",
        ),
        ('n,s\n1,5" disk\n2,3" disk\n', "csv", PAIR, {}, "line 2: a quote inside a field"),
        (b"1|a\n2|\xe9\n", "text", PAIR, {}, "22021 | t/data, line 2, column s"),
        (b"1|a\0\n", "text", PAIR, {}, "22021 | t/data, line 1, column s"),
        ("1|a\n".encode("utf-16-le"), "text", PAIR, {}, "encoding: utf-16"),
        (
            "3-7-2005\n",
            "text",
            "d date",
            {},
            '"3-7-2005" can mean more than one date: set the option date_format',
        ),
        ("13/01/05\n", "text", "d date", {}, "date_format"),
        ("today\n", "text", "d date", {}, "22007"),
        ("2-30-2005\n", "text", "d date", {"date_format": "MM-DD-YYYY"}, 'out of range: "2-30-2005"'),
        ("1,5\n", "text", "x float8", {}, "decimal_separator"),
        ("1.234\n", "text", "x float8", {"decimal_separator": ","}, '"1.234"'),
        ("12,34\n", "text", "x int", {"thousands_separator": ","}, '"12,34"'),
        (gzip.compress(b"1|a\n" * 999)[:-9], "text", PAIR, {}, "XX001 | t/data is damaged or truncated"),
        (bz2.compress(b"1|a\n" * 999)[:-9], "text", PAIR, {}, "XX001"),
        (zstd(b"1|a\n" * 999)[:-2], "text", PAIR, {}, "XX001"),
        (b"PAR1\x15\x04", "text", "s text", {}, "set format: parquet"),
        (b"PK\x03\x04", "csv", PAIR, {}, "0A000 | t/data is a zip archive"),
    ],
    ids=lambda value: None if isinstance(value, bytes) else repr(value)[:24],
)
def test_bad_input_is_refused_with_its_place(lake, data, format, columns, options, told):
    assert told in lake.refusal(data, format, columns, **options)


def test_a_row_past_the_limit_is_refused(lake, small_pieces, monkeypatch):
    monkeypatch.setattr("gateway.formats.text.reading.MAX_ROW_BYTES", 1000)
    assert "54000 | t/data, line 2" in lake.refusal("1|a\n2|" + "x" * 5000, "text", PAIR)


def test_only_the_needed_columns_are_converted(lake):
    assert lake.read("x|a\n", "text", PAIR, "SELECT s FROM t") == [("a",)]


@pytest.mark.parametrize(
    ("on_error", "rows"), [("skip", [(1, "a")]), ("null", [(1, "a"), (None, "b"), (3, None)])]
)
def test_on_error_counts_each_time_that_it_reads(lake, on_error, rows):
    for _ in range(2):
        assert lake.read("1|a\nx|b\n3\n", "text", PAIR, on_error=on_error) == rows
        lake.session.fetch("SET gateway.cache = off")
        assert lake.rows() == rows
        assert lake.scan.rows_rejected == 2
    assert lake.rows("SELECT count(*) FROM t") == [(len(rows),)]
    notices = [event.message for event in lake.session.query("SELECT * FROM t") if hasattr(event, "message")]
    (notice,) = notices + [each.message for each in lake.session.take_notices()]
    assert "s.t: 2 bad rows" in notice
    assert "line 2, column n" in notice


def random_rows(seed):
    rng = random.Random(seed)
    alphabet = ["a", "é", " ", ",", "|", '"', "\\", "\n", "\r\n", "\\N", ":", "x" * 70]

    def text():
        return None if rng.random() < 0.1 else "".join(rng.choices(alphabet, k=rng.choice([0, 1, 2, 5, 40])))

    return [(text(), n, text()) for n in range(150)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("copy", "format", "options"),
    [
        ("FORMAT csv, HEADER", "csv", {}),
        (
            "FORMAT csv, FORCE_QUOTE *, DELIMITER '|', NULL 'a'",
            "csv",
            {"header": False, "delimiter": "|", "null_string": "a"},
        ),
        ("FORMAT csv, HEADER, ESCAPE '\\'", "csv", {"escape": "\\"}),
        ("FORMAT text, DELIMITER '|'", "text", {"dialect": "postgres", "delimiter": "|"}),
    ],
)
def test_what_postgresql_copies_out_reads_back_in_pieces(
    lake, postgres, small_pieces, seed, copy, format, options
):
    rows = random_rows(seed)
    statement = (
        f"COPY (SELECT * FROM unnest(%s::text[], %s::int[], %s::text[]) t(a, n, b)) TO STDOUT ({copy})"
    )
    with postgres.cursor().copy(statement, [list(column) for column in zip(*rows, strict=True)]) as output:
        data = b"".join(output)
    assert lake.read(data, format, "a text, n int, b text", **options) == rows
    assert lake.scan.stripes_read > 20 or "escape" in options


@pytest.mark.parametrize("delimiter", ["|", "|:"])
def test_escaped_line_breaks_do_not_split_pieces(lake, small_pieces, delimiter):
    rows = [(n, (text or "").replace("\r", "") or None) for text, n, _ in random_rows(7)]
    escapes = str.maketrans({special: "\\" + special for special in "\\|\n"})
    data = "".join(f"{n}{delimiter}{(text or '').translate(escapes)}\n" for n, text in rows)
    assert lake.read(data, "text", PAIR, dialect="vertica", delimiter=delimiter) == rows


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_line_number_counts_the_earlier_pieces(lake, small_pieces, compress):
    data = b"n,s\r\n" + b'1,"a\r\nb"\r\n' * 400 + b"x,c\r\n" + b"1,a\r\n" * 400
    assert "line 802, column n" in lake.refusal(compress(data), "csv", PAIR)


def test_inferred_csv_columns(lake):
    data = "Id,Zip,Price,Rate,On,Day,At,,Id,Empty\n1,007,1.50,1e-3,true,2020-01-31,2020-01-31 10:00Z,x,2,\n"
    lake.read(data, "csv")
    assert [(field.name, str(field.type)) for field in lake.database.lake.find("s", "t").fields] == [
        *(
            ("id", "bigint"),
            ("zip", "text"),
            ("price", "numeric"),
            ("rate", "double precision"),
            ("on", "boolean"),
        ),
        *(
            ("day", "date"),
            ("at", "timestamp with time zone"),
            ("column8", "text"),
            ("id_2", "bigint"),
            ("empty", "text"),
        ),
    ]
