import math
import os
import threading

import numpy as np
import pandas as pd
import pytest

from ospace.records.errors import InputError
from ospace.records.table import Texts, read_table, write_table

CLEAN = "t,id,x\n0.5,007,1.25\n1.5,Zoë,-2\n"


def read(source, **options):
    table = read_table(source, times=["t"], texts=["id"], numbers=["x"], **options)
    return table.numbers["t"].tolist(), table.texts["id"].values().tolist(), table.numbers["x"].tolist()


def saved(folder, text, name="table.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


EXPECTED = ([0.5, 1.5], ["007", "Zoë"], [1.25, -2.0])
SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": "t;id;x\n0,5;007;1,25\n1,5;Zoë;-2\n",
    "quoted decimal commas": 't,id,x\n"0,5",007,"1,25"\n"1,5",Zoë,-2\n',
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": "  t   id     x\n0.5  007  1.25\n1.5  Zoë    -2\n",
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": "Title\r\r" + CLEAN.replace("\n", "\r"),
    "mixed line ends": "t,id,x\r\n0.5,007,1.25\n1.5,Zoë,-2\r\n",
    "mixed line ends, the other way": "t,id,x\n0.5,007,1.25\r\n1.5,Zoë,-2",
    "header's case, spacing and units": CLEAN.replace("t,id,x", " T (s), ID ,X [m]"),
    "numpy's header": "# " + CLEAN,
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": 't, "id", x\n0.5, "007", 1.25\n1.5, "Zoë", -2\n',
    "other columns": 'x,note,id,,t\n1.25,"a, b\nc",007,,0.5\n-2,5" tall,Zoë,,1.5\n',
    "empty rows": "t,id,x\n\n0.5,007,1.25\n,,\n \n1.5,Zoë,-2\n\n",
    "titles": 'Export of "Hall 2", x; y\n\n,,\nid\n' + CLEAN,
    "a title with one quote": '"Hall 2\r\n\r\n' + CLEAN.replace("\n", "\r\n"),
    "a title of two lines in one cell": '"Hall 2\nMonday",,\n' + CLEAN,
    "separator at each end of line": CLEAN.replace("\n", ",\n"),
    "other spellings of numbers": "t,id,x\n5e-1,007,+1.25\n1.50,Zoë,\u22122\n",
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=list(SAVED_AS))
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    assert read(saved(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("t,id\n1,a\n", "no column 'x'.*with the columns t, id, x"),
        ("t,id,x,x\n1,a,2,3\n", "2 columns named 'x'"),
        ("Title\n\nt,id,x\n1,a,2\n\n2,a,two\n", "line 6: x is 'two'"),
        ("t,id,x\n1,a,2\n2,a\n", "line 3: x is empty"),
        ("t,id,x\n1,a,inf\n", "line 2: x is 'inf'"),
        ("t,id,x\n1,a,2\n2,a,2,5\n", "line 3: there are more cells"),
        ("t,id,x\n1,a,2\n2,a,2,,,5\n", "line 3: there are more cells"),
        ("t,id,x\n01/02/03 10:00,a,2\n", "line 2: t is '01/02/03 10:00'"),
        ('t,id,x\n1,a,987\n2,a,"1,234"\n', "line 3: .*decimals or thousands"),
        ("t;id;x\n1;a;0.5\n2;a;1,25\n", "line 3: .*decimals or thousands"),
        ('t,id,x,note\n1,a,2,fine\n2,a,2,"never closed\n3,a,2,fine\n', "line 3: .*quote"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (("t,id,x\n" + "1,a,2\n" * 9000 + "1,ë,2\n").encode("cp1252"), "not UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read(saved(tmp_path, text))


def test_iso_times_become_unix_seconds(tmp_path):
    times = ["2001-09-09T01:46:40Z", "2001-09-09 03:46:40.25+02:00", "2001-09-09 01:46:41"]
    path = saved(tmp_path, "t,id,x\n" + "".join(f"{t},a,0.5\n" for t in times))
    assert read(path)[0] == [1e9, 1e9 + 0.25, 1e9 + 1]


@pytest.mark.parametrize(
    "name", ["a*.csv", "a?.csv", "a[b].csv", "it's.csv", 'a".csv', "x=9.csv.gz", "{ab}.csv"]
)
def test_a_path_is_only_ever_a_name(tmp_path, name):
    saved(tmp_path, "t,id,x\n9,decoy,9\n", "ab.csv")
    assert read(saved(tmp_path, CLEAN, name)) == EXPECTED


def test_an_address_is_a_file_that_does_not_exist():
    with pytest.raises(InputError, match="No such file"):
        read("http://127.0.0.1:1/table.csv")


def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert read(pipe) == EXPECTED


def test_a_data_frame_may_hold_times_whole_number_ids_and_an_index():
    frame = pd.DataFrame({"T": pd.to_datetime([1, 2], unit="s"), "tag": [7.0, 8.0], "x": ["1.5", "2"]})
    assert read(frame.set_index("T"), columns={"id": "tag"}) == ([1, 2], ["7", "8"], [1.5, 2])
    with pytest.raises(InputError, match="row 2: x is"):
        read(frame.assign(x=[1, None]), columns={"id": "tag"})


def test_what_is_written_reads_back_exactly(tmp_path):
    ids = ["007", "7", "1e3", "NA", "null", 'say "hi"', "a,b;c", "Zoë", "#1", "'", "\\", "=1+1"]
    t = np.random.default_rng(0).normal(size=len(ids)) * 10.0 ** np.arange(-6, 6)
    x = np.where(t > 0, t, np.nan)
    write_table(path := tmp_path / "out.csv", {"t": t, "id": Texts(ids, np.arange(len(ids))), "x": x})
    assert pd.read_csv(path, dtype=str, keep_default_na=False)["id"].tolist() == ids
    times, names, lengths = read(path, blank=["x"])
    assert (times, names) == (t.tolist(), ids)
    assert list(map(math.isnan, lengths)) == (t <= 0).tolist()
