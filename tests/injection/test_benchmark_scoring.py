import pytest

from benchmarks.detection.scoring import Alarm, read_cases, score


def test_a_case_is_flagged_only_on_its_own_path_with_its_own_cwe(tmp_path):
    file = tmp_path / "expected.csv"
    file.write_text("# name, kind\nT1,sqli,true,89\nT10,sqli,true,89\nT2,xss,false,79\n\n")
    alarms = [Alarm("http://h/T10.html", 89), Alarm("http://h/T1?a=T10", 79), Alarm("/a/T2", 79)]
    result = score(read_cases(file), alarms)
    assert [case.name for case in result.found] == ["T10"]
    assert [case.name for case in result.missed] == ["T1"]
    assert [case.name for case in result.false_alarms] == ["T2"]
    assert [(case.name, cwe) for case, cwe in result.of_another_kind] == [("T1", 79)]


def test_a_line_that_is_no_case_is_named(tmp_path):
    file = tmp_path / "expected.csv"
    file.write_text("T1,sqli,true,89\nT2;xss;false;79\n")
    with pytest.raises(ValueError, match="line 2"):
        read_cases(file)
