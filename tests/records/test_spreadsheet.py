import pytest
from hypothesis import given
from hypothesis import strategies as st

from ospace.records.spreadsheet import as_given, as_text


@pytest.mark.parametrize("cell", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "\r-A1"])
def test_a_formula_is_written_behind_an_apostrophe(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["ana", "", "-12", "+1.5", "a=b", "'t Hooft"])
def test_other_text_and_plain_numbers_are_left_alone(cell):
    assert as_text(cell) == cell


@given(st.text("'=+-@ \t1.a", max_size=5))
def test_reading_back_gives_the_original_text(cell):
    assert as_given(as_text(cell)) == cell
