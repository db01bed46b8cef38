import pytest
from hypothesis import given
from hypothesis import strategies as st

from relook import RelookError
from relook.archive.manifest import read_manifest
from relook.settings import read_clock

CLEAN = "path,code,withdrawal_start\nSäle/a.mp4,P-01,310.5\nb.mp4,007,\n"


def read(folder, text, encoding="utf-8"):
    (folder / "m.csv").write_bytes(text.encode(encoding))
    return [(e.path.relative_to(folder).as_posix(), *e[1:]) for e in read_manifest(folder / "m.csv")]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("ä", "a\N{COMBINING DIAERESIS}"), "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("310.5", "310,5") + ";;\n", "utf-8"),
        (
            'Trial\n\nStudy Code, Notes, Withdrawal (s), File\nP-01,"a, b",5:10.5,Säle\\a.mp4\n007,,NA,b.mp4',
            "utf-8",
        ),
    ],
)
def test_a_manifest_means_the_same_however_it_was_saved(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == [("Säle/a.mp4", "P-01", 310.5), ("b.mp4", "007", None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("withdrawal_start", "withdrawl_start"), "no such column as 'withdrawl_start'"),
        (CLEAN.replace("withdrawal_start", "withdrawal (min)"), "must be in seconds"),
        (CLEAN.replace("007", "p-01"), "line 3: the code p-01 is given twice"),
        (CLEAN.replace("007", "../up"), "line 3: '../up' cannot name a folder"),
        (CLEAN.replace("310.5", "310,5"), "line 2: has more cells"),
        (CLEAN.replace("310.5", "soon"), "line 2: write the withdrawal's start as"),
        (CLEAN.replace("310.5", "0.00358796"), "line 2: write the withdrawal's start as"),
        (CLEAN.replace("007", "Inputs.CSV"), "line 3: the code Inputs.CSV is the name of a table"),
        (CLEAN.replace("007", "findings.csv"), "line 3: the code findings.csv is the name of a table"),
        (CLEAN.replace("310.5", '"310.5'), "line 2: a quote is not closed"),
        (CLEAN.partition("\n")[2], "must name the columns"),
    ],
)
def test_what_is_doubtful_is_named(tmp_path, text, cause):
    with pytest.raises(RelookError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@given(name=st.text("aäàåæçéèñøôßüÉÖµ°–’€œ", min_size=1, max_size=6))  # noqa: RUF001
def test_accents_come_through(tmp_path_factory, encoding, name):
    rows = read(tmp_path_factory.getbasetemp(), f"path,code\r\n{name}.mp4,Zoë\r\n", encoding)
    assert rows == [(f"{name}.mp4", "Zoë", None)]


@given(cells=st.sets(st.integers(0, 15), min_size=1, max_size=3), is_closing=st.booleans())
def test_stray_quotes_lose_no_row(tmp_path_factory, cells, is_closing):
    table = [cell for row in range(4) for cell in (f"{row}.mp4", f"P{row}", "5", "note")]
    for cell in cells:
        table[cell] = f'{table[cell]}"' if is_closing and cell == max(cells) else f'"{table[cell]}'
    text = "path,code,withdrawal,notes\n" + "".join(
        ",".join(table[at : at + 4]) + "\n" for at in (0, 4, 8, 12)
    )
    try:
        assert len(read(tmp_path_factory.getbasetemp(), text)) == 4
    except RelookError as error:
        assert "line " in str(error)


def test_a_note_may_have_line_breaks(tmp_path):
    text = 'path,code,notes\na.mp4,P1,"two polyps,\nboth small, both taken"\nb.mp4,P2,\n'
    assert read(tmp_path, text) == [("a.mp4", "P1", None), ("b.mp4", "P2", None)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("~a.mp4", "~a.mp4"),
        ("~no one/a.mp4", "~no one/a.mp4"),
        ("~/a.mp4", "h/a.mp4"),
        ("~\\a.mp4", "h/a.mp4"),
    ],
)
def test_a_tilde_is_a_home_folder_only_where_there_is_one(tmp_path, monkeypatch, written, meant):
    monkeypatch.setenv("HOME", str(tmp_path / "h"))
    assert read(tmp_path, f"path,code\n{written},P1\n") == [(meant, "P1", None)]


@pytest.mark.parametrize("written", ["5:100", "5:60", "5:7", "1:60:00", "1:100:00", "1:05:300", "1:2:03:04"])
def test_a_clock_has_sixty_minutes_and_seconds(written):
    assert read_clock(written) is None


@given(seconds=st.integers(0, 20_000))
def test_times_may_be_written_as_a_clock(tmp_path_factory, seconds):
    minutes, rest = divmod(seconds, 60)
    for written in (f"{minutes}:{rest:02}", f"{minutes // 60:02}:{minutes % 60:02}:{rest:02}"):
        assert read(tmp_path_factory.getbasetemp(), CLEAN.replace("310.5", written))[0][2] == seconds
